//! Files, for `toksplit.corpus` and for `iter_split`.

mod job;
mod places;
mod text_file;

use std::io;
use std::path::PathBuf;

pub use job::Job;
use pyo3::exceptions::{PyException, PyInterruptedError, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
pub use text_file::TextFile;

use crate::corpus::formats::{self, FORMATS, Named};
use crate::corpus::io::{Drafts, Likeness, Output, packing_of};
use crate::corpus::terminal::{Layout, write_printable};
use crate::corpus::{self, Fault, Fields, Tally};

pyo3::create_exception!(
    toksplit._core,
    FileFault,
    PyException,
    "Its arguments are the file's index, the side that failed, the line, the cause or its `OSError`, and the remedy."
);

/// What planning needs to know of a format.
#[pyclass(frozen, module = "toksplit._core")]
pub struct Format(&'static formats::Format);

#[pymethods]
impl Format {
    #[getter]
    fn name(&self) -> &'static str {
        self.0.name
    }

    #[getter]
    fn is_joinable(&self) -> bool {
        self.0.is_joinable
    }

    #[getter]
    fn makes_dataset(&self) -> bool {
        self.0.makes_dataset
    }

    #[getter]
    fn holds_segments(&self) -> bool {
        self.0.holds_segments
    }
}

/// Every format. The first is for a file whose name says nothing.
#[pyfunction]
pub fn all_formats() -> Vec<Format> {
    FORMATS.iter().map(Format).collect()
}

/// The format that a file's name says, and whether it says that the file is compressed.
#[pyfunction]
pub fn named_format(name: &Bound<PyString>) -> (Option<Format>, bool) {
    let name = name.to_string_lossy();
    let named = Named::of(name.as_bytes());
    (named.format.map(Format), named.encoding.compression().is_some())
}

/// The compression of a file that starts with `head`, if it is known to have one.
#[pyfunction]
pub fn compression_of(head: &[u8]) -> Option<&'static str> {
    packing_of(head)?.compression()
}

/// The sum of tallies, in the order of their files. Each is JSON.
#[pyfunction]
pub fn merge_tallies(tallies: Vec<String>) -> PyResult<String> {
    let mut total = Tally::default();
    for tally in tallies {
        total.append(serde_json::from_str(&tally).map_err(|error| PyValueError::new_err(error.to_string()))?);
    }
    Ok(to_json(&total))
}

/// Raises if one of `fields` is not among those that a run has `met`.
#[pyfunction]
pub fn check_fields_met(fields: Vec<String>, met: u64, seen: Vec<String>) -> PyResult<()> {
    Fields::new(fields, None)?.check_met(met, &seen).map_err(|fault| raise(None, fault))
}

/// Writes a file whole or not at all, compressed as its name says, and readable by nobody who cannot read `like`.
#[pyfunction]
#[pyo3(signature = (target, chunks, *, like = None))]
pub fn write_file(target: &Bound<PyAny>, chunks: &Bound<PyAny>, like: Option<PathBuf>) -> PyResult<()> {
    let (target, drafts, raise) = (places::target(target)?, Drafts::default(), |fault| raise(None, fault));
    let permissions = like.and_then(|path| path.metadata().ok()).map(|status| status.permissions());
    let draft =
        target.create(Likeness { permissions: permissions.as_ref(), is_small: false }, &drafts).map_err(raise)?;
    let mut output = Output::new(draft, Named::of(target.name()).encoding, 0).map_err(raise)?;
    for chunk in chunks.try_iter()? {
        io::Write::write_all(&mut output, chunk?.cast::<PyBytes>()?.as_bytes()).map_err(|error| raise(error.into()))?;
    }
    output.finish().map(drop).map_err(raise)
}

/// What tells a local output from any other of its name. `None` if it cannot be read.
#[pyfunction]
pub fn stamp_of(path: PathBuf) -> Option<String> {
    corpus::io::stamp_of(&path).ok()
}

/// Whether a path is a device, a pipe or an open descriptor.
#[pyfunction]
pub fn is_stream(path: PathBuf) -> bool {
    corpus::io::is_stream(&path)
}

/// Removes the partial files that killed runs left in a folder.
#[pyfunction]
pub fn remove_abandoned(py: Python, folder: PathBuf) {
    py.detach(|| corpus::io::remove_abandoned(&folder));
}

/// `text` with its control characters escaped, on one line unless `keep_layout`.
#[pyfunction]
#[pyo3(signature = (text, *, keep_layout = false))]
pub fn printable(text: &Bound<PyString>, keep_layout: bool) -> String {
    let mut out = Vec::new();
    let layout = if keep_layout { Layout::Kept } else { Layout::OneLine };
    write_printable(text.to_string_lossy().as_bytes(), layout, &mut out);
    String::from_utf8_lossy(&out).into()
}

fn to_json(tally: &Tally) -> String {
    serde_json::to_string(tally).expect("a tally holds only numbers and strings")
}

fn raise(index: Option<usize>, fault: Fault) -> PyErr {
    let failed = |side, error| FileFault::new_err((index, side, None::<u64>, os_error(error), None::<&str>));
    match fault {
        Fault::Data { line, cause, remedy } => {
            FileFault::new_err((index, "data", line, cause, remedy.map(corpus::Remedy::name)))
        }
        Fault::Read(error) => failed("read", error),
        Fault::Write(error) => failed("write", error),
        Fault::OutOfMemory => PyMemoryError::new_err(fault.to_string()),
        Fault::Cancelled => PyInterruptedError::new_err(fault.to_string()),
    }
}

/// An `OSError` of the right subclass, or what Python raised within the read or the write.
fn os_error(error: io::Error) -> PyErr {
    let Some(code) = error.raw_os_error() else { return error.into() };
    let message = error.to_string().replace(&format!(" (os error {code})"), "");
    // Windows' codes are no errno. Python translates them if they come fourth.
    if cfg!(windows) {
        PyOSError::new_err((0, message, None::<&str>, code))
    } else {
        PyOSError::new_err((code, message))
    }
}
