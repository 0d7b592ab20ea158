//! Files, for the command line and for `iter_split`.

use std::fs::File;
use std::io::{self, Cursor, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyInterruptedError, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString};

use super::arrow::ArrowColumn;
use super::splitter::Splitter;
use crate::corpus::io::{Block, Encoding, Output, Reader};
use crate::corpus::terminal::{Layout, write_printable};
use crate::corpus::{self, Example, Fields, Format, Report, Task};
use crate::split::SpanList;
use crate::text::whole_chars;

pyo3::create_exception!(
    toksplit._core,
    CorpusError,
    PyValueError,
    "A fault in a file. It names the file and the line."
);

/// One task, to be run on many files.
#[pyclass(frozen, module = "toksplit._core")]
pub struct Job {
    splitter: Py<Splitter>,
    task: Task,
    fields: Fields,
    progress: Arc<AtomicU64>,
    is_cancelled: AtomicBool,
}

#[derive(FromPyObject)]
enum Source {
    Memory(pyo3::pybacked::PyBackedBytes),
    Path(PathBuf),
}

#[pymethods]
impl Job {
    #[new]
    fn new(splitter: Py<Splitter>, task: &str, fields: Vec<String>, replacement: &str, force: bool) -> PyResult<Self> {
        let task = match task {
            "scan" => Task::Scan,
            "split" => Task::Split,
            "show" => Task::Show { color: true },
            "show-plain" => Task::Show { color: false },
            "scrub" => {
                splitter.get().occurrences().check_removal(force)?;
                Task::Scrub { replacement: replacement.into() }
            }
            other => return Err(unknown("task", other)),
        };
        Ok(Self { splitter, task, fields: Fields::new(fields)?, progress: Arc::default(), is_cancelled: false.into() })
    }

    /// The bytes of input that were read so far, as they are stored.
    #[getter]
    fn progress(&self) -> u64 {
        self.progress.load(Ordering::Relaxed)
    }

    /// Counts input that was read outside the core. Raises if the job is cancelled.
    fn advance(&self, bytes: u64) -> PyResult<()> {
        self.progress.fetch_add(bytes, Ordering::Relaxed);
        if self.is_cancelled.load(Ordering::Relaxed) { Err(raise("", corpus::CorpusError::Cancelled)) } else { Ok(()) }
    }

    /// Makes each run stop at its next block.
    fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// For each field, its keys, with `None` for each `[]`.
    fn steps(&self) -> PyResult<Vec<Vec<Option<&str>>>> {
        self.fields.paths.iter().map(|path| Ok(Fields::steps(path)?)).collect()
    }

    /// Raises unless a file that has the job's fields `found`, and the fields `seen` in all, has what it needs.
    fn check_fields(&self, found: Vec<String>, seen: Vec<String>) -> PyResult<()> {
        let found = self.fields.paths.iter().rfold(0, |bits, path| bits << 1 | u64::from(found.contains(path)));
        Ok(self.fields.check(found, &seen.iter().map(String::as_str).collect::<Vec<_>>())?)
    }

    /// Processes one input, and appends to `target`. `None` stands for standard input or output.
    #[expect(clippy::too_many_arguments)]
    fn run<'py>(
        &self,
        py: Python<'py>,
        name: &Bound<PyString>,
        source: Option<Source>,
        format: Option<&str>,
        target: Option<PathBuf>,
        encoding: &str,
        threads: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let format = match format {
            None => Format::Unnamed,
            Some("text") => Format::Text,
            Some("jsonl") => Format::JsonLines,
            Some("json") => Format::Json,
            Some(other) => return Err(unknown("format", other)),
        };
        let encoding = match encoding {
            "plain" => Encoding::Plain,
            "printable" => Encoding::Printable,
            "gzip" => Encoding::Gzip,
            "zstd" => Encoding::Zstd,
            other => return Err(unknown("encoding", other)),
        };
        let (splitter, progress) = (self.splitter.get(), self.progress.clone());
        let Self { task, fields, is_cancelled, .. } = self;
        let report = py.detach(|| {
            let reader = match source {
                None => Reader::new(io::stdin(), true, progress),
                Some(Source::Path(path)) => Reader::open(&path, progress),
                Some(Source::Memory(bytes)) => Reader::new(Cursor::new(bytes), false, Arc::default()),
            };
            let reader = reader.map_err(|error| corpus::CorpusError::Input { line: None, cause: error.to_string() })?;
            let destination: Box<dyn Write + Send> = match target {
                Some(path) => Box::new(File::options().append(true).open(path)?),
                None => Box::new(io::stdout()),
            };
            let (splitter, occurrences) = (&splitter.core, splitter.occurrences());
            let job = corpus::Job { splitter, occurrences, task, fields, threads, is_cancelled };
            job.run(reader, format, Output::new(destination, encoding, threads)?)
        });
        self.dict(py, report.map_err(|error| raise(&name.to_string_lossy(), error))?)
    }

    /// Scans a column. Returns the places of the affected texts, and a report whose lines are such places.
    fn scan_column<'py>(
        &self,
        py: Python<'py>,
        column: &ArrowColumn,
        threads: usize,
    ) -> PyResult<(Vec<usize>, Bound<'py, PyDict>)> {
        let splitter = self.splitter.get();
        let shares = py.detach(|| {
            column.0.map(threads, |rows| {
                let (mut affected, mut report, mut spans) = (Vec::new(), Report::new(&splitter.core), SpanList::new());
                for (place, text) in (rows.first..).zip(rows.texts()) {
                    splitter.occurrences().find(text, &mut spans)?;
                    affected.extend((!spans.is_empty()).then_some(place));
                    spans.iter().for_each(|span| report.add(text, span, place as u64, || place as u64));
                }
                Ok((affected, report))
            })
        })?;
        let (affected, reports): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
        Ok((affected.concat(), self.dict(py, Report::merged(reports))?))
    }
}

impl Job {
    fn dict<'py>(&self, py: Python<'py>, report: Report) -> PyResult<Bound<'py, PyDict>> {
        let content = |token: usize| &*self.splitter.get().core.tokens()[token].content;
        let counts = report.counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        let examples = report.examples.into_iter().map(|Example { token, line, context, .. }| {
            let [before, written, after] = context;
            (content(token as usize), line, before, written, after)
        });

        let dict = PyDict::new(py);
        dict.set_item("records", report.records)?;
        dict.set_item("affected", report.affected)?;
        dict.set_item("counts", counts.map(|(token, count)| (content(token), count)).into_py_dict(py)?)?;
        dict.set_item("examples", examples.collect::<Vec<_>>())?;
        dict.set_item("ends_within_line", report.ends_within_line)?;
        Ok(dict)
    }
}

/// The text of a file, unpacked and decoded, as an iterator of `str`.
#[pyclass(frozen, module = "toksplit._core")]
pub struct TextFile {
    name: String,
    state: Mutex<(Reader, Block)>,
}

#[pymethods]
impl TextFile {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        let name = path.display().to_string();
        let reader = py.detach(|| Reader::open(&path, Arc::default())).map_err(|error| os_error(error, &name))?;
        Ok(Self { name, state: Mutex::new((reader, Block::default())) })
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<String>> {
        py.detach(|| {
            let (reader, block) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
            reader.read(block, |bytes, _| Some(whole_chars(bytes).len()))?;
            Ok((!block.bytes.is_empty()).then_some(block.utf8()?.to_owned()))
        })
        .map_err(|error| raise(&self.name, error))
    }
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

fn raise(name: &str, error: corpus::CorpusError) -> PyErr {
    match error {
        corpus::CorpusError::Input { line: Some(line), cause } => {
            CorpusError::new_err(format!("{name}:{line}: {cause}"))
        }
        corpus::CorpusError::Input { line: None, cause } => CorpusError::new_err(format!("{name}: {cause}")),
        corpus::CorpusError::Output(error) => error.into(),
        corpus::CorpusError::Cancelled => PyInterruptedError::new_err("cancelled"),
    }
}

/// An `OSError` of the right subclass, which names the file.
fn os_error(error: io::Error, name: &str) -> PyErr {
    PyOSError::new_err((error.raw_os_error(), error.kind().to_string(), name.to_owned()))
}

fn unknown(kind: &str, name: &str) -> PyErr {
    PyValueError::new_err(format!("there is no {kind} {name:?}"))
}
