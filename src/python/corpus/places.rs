//! Sources and targets as Python names them: `-`, a local path, or an object that stands for a file in a store.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use crate::corpus::io::{Draft, Object, Source, Target};

/// An object has a `size`, `read(start, end)` and `check_unchanged()`.
pub fn source(place: &Bound<PyAny>) -> PyResult<Source> {
    Ok(match place.cast::<PyString>() {
        Ok(path) if path == "-" => Source::Stdin,
        Ok(path) => Source::Path(path.extract()?),
        Err(_) => {
            Source::Object(Arc::new(Stored { size: place.getattr("size")?.extract()?, object: place.clone().unbind() }))
        }
    })
}

/// An object has a `name`, and `open()` for a draft with `write(bytes)`, `commit()` and `discard()`.
pub fn target(place: &Bound<PyAny>) -> PyResult<Target> {
    match place.cast::<PyString>() {
        Ok(path) if path == "-" => Ok(Target::Stdout),
        Ok(path) => Ok(Target::Path(path.extract()?)),
        Err(_) => {
            let (name, object) = (utf8(place.getattr("name")?.cast()?)?, place.clone().unbind());
            let open = move || {
                Ok(Box::new(Upload(Some(Python::attach(|py| object.call_method0(py, "open"))?))) as Box<dyn Draft>)
            };
            Ok(Target::Object(name, Box::new(open)))
        }
    }
}

/// A name as UTF-8, with the lone surrogates that stand for a file name's other bytes.
pub fn utf8(name: &Bound<PyString>) -> PyResult<Vec<u8>> {
    name.to_str().map(Vec::from).or_else(|_| name.call_method1("encode", ("utf-8", "surrogatepass"))?.extract())
}

struct Stored {
    object: Py<PyAny>,
    size: u64,
}

impl Object for Stored {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, Range { start, end }: Range<u64>) -> io::Result<Bytes> {
        let read =
            |py: Python| Ok::<PyBackedBytes, PyErr>(self.object.call_method1(py, "read", (start, end))?.extract(py)?);
        // A copy can be freed by any thread, at once. Python's own object would wait for one that holds the GIL.
        Python::attach(|py| Ok(Bytes::copy_from_slice(&read(py).map_err(io::Error::other)?)))
    }

    fn check_unchanged(&self) -> io::Result<()> {
        Python::attach(|py| self.object.call_method0(py, "check_unchanged").map(drop).map_err(io::Error::other))
    }
}

/// `None` once it is committed.
struct Upload(Option<Py<PyAny>>);

impl Upload {
    fn draft(&self) -> &Py<PyAny> {
        self.0.as_ref().expect("a commit uses the upload up")
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Never `Interrupted`, which `write_all` would try again without end.
        let write =
            |py: Python| self.draft().call_method1(py, "write", (PyBytes::new(py, bytes),)).map(|_| bytes.len());
        Python::attach(write).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Upload {
    fn commit(mut self: Box<Self>) -> io::Result<Option<String>> {
        let stamp =
            Python::attach(|py| self.draft().call_method0(py, "commit")?.extract(py)).map_err(io::Error::other)?;
        self.0 = None;
        Ok(stamp)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(draft) = self.0.take() {
            // The fault that led here is the one to report.
            Python::attach(|py| drop(draft.call_method0(py, "discard")));
        }
    }
}
