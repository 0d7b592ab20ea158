//! The extension module `toksplit._core`: conversions between Python objects and the core, and its allocator.

#[cfg(target_os = "linux")]
mod allocator;
mod arrow;
mod batch;
mod corpus;
mod definition;
mod guards;
mod input;
mod output;
mod spans;
mod splitter;
mod stream;
mod token_map;
mod vocabulary;

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::parallel::share_count;
use crate::stop;
use crate::vector::Level;

/// From this many units on, a call lets other Python threads run. Below it, getting the GIL back could cost more.
const LONG_TEXT: usize = 1 << 17;

pyo3::create_exception!(toksplit, TokenMapError, PyValueError, "A token map that cannot be used.");

pyo3::create_exception!(
    toksplit._core,
    OrdinaryTokensError,
    PyValueError,
    "A scrub that needs `force`. The message has the cause on its first line, and the remedy on its second."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::TokenMap(message) => TokenMapError::new_err(message),
            Error::Input(message) => PyValueError::new_err(message),
            Error::OrdinaryTokens(cause) => OrdinaryTokensError::new_err(format!(
                "{cause}.\nScrub fewer with select(markers=True) or select([...]), or scrub them too with force=True"
            )),
            Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
            Error::Interrupted => Python::attach(PyErr::fetch),
        }
    }
}

/// Runs `work` on a text of `units`. If that is long, other Python threads run meanwhile, and Ctrl-C can stop it.
#[inline(always)]
fn detach_if_long<T: Send>(py: Python, units: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if units < LONG_TEXT { stop::caught(work) } else { py.detach(|| stop::watched(signal_raised, work)) }
}

/// Runs Python's signal handlers. What one raises stays set on this thread, for `Error::Interrupted` to fetch.
fn signal_raised() -> bool {
    Python::attach(|py| py.check_signals().map_err(|error| error.restore(py)).is_err())
}

/// How many threads to use on a job of `units`, given the caller's `threads` argument.
fn thread_count(threads: Option<isize>, units: usize) -> PyResult<usize> {
    match threads {
        Some(threads @ 1..) => Ok(threads as usize),
        Some(threads) => Err(PyValueError::new_err(format!("threads must be at least 1, or None, not {threads}"))),
        // Asking the system takes longer than a small job.
        None if share_count(units, 2) == 1 => Ok(1),
        None => Ok(core_count()),
    }
}

/// The cores that this process may use.
#[pyfunction]
fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Where the core last panicked, and why.
#[pyfunction]
fn last_panic() -> String {
    stop::last_panic()
}

/// The vector levels that this processor has, fastest first.
#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    Level::available().into_iter().map(Level::name).collect()
}

#[pymodule(gil_used = false)]
mod _core {
    #[pymodule_export]
    use super::{
        OrdinaryTokensError, TokenMapError,
        arrow::ArrowColumn,
        core_count,
        corpus::{
            FileFault, Format, Job, TextFile, all_formats, check_fields_met, compression_of, is_stream, merge_tallies,
            named_format, printable, remove_abandoned, stamp_of, write_file,
        },
        definition::check_definition,
        last_panic, simd_levels,
        spans::Spans,
        splitter::Splitter,
        stream::Stream,
        token_map::TokenMap,
        vocabulary::{Pieces, outline_json, read_gguf, read_sentencepiece},
    };
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        crate::stop::keep_panics();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
