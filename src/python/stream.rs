//! The object that `Splitter.stream` returns.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use super::detach_if_long;
use super::input::Input;
use super::output::parts;
use super::splitter::Splitter;
use crate::split::{self, Held};
use crate::text::{End, Text};

/// Splits one text that arrives in chunks: all `str`, or all bytes.
#[pyclass(generic, module = "toksplit")]
pub struct Stream {
    splitter: Py<Splitter>,
    state: State,
}

enum State {
    New,
    Bytes(split::Stream<u8>),
    Str(split::Stream<u32>),
    Finished,
}

impl Stream {
    pub fn new(splitter: Py<Splitter>) -> Self {
        Self { splitter, state: State::New }
    }
}

#[pymethods]
impl Stream {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.splitter)
    }

    /// Takes the next chunk, and returns the parts that are now certain.
    fn feed<'py>(&mut self, chunk: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let input = Input::new(chunk)?;
        let text = input.text();
        let is_bytes = matches!(text, Text::Bytes(_));
        if let State::New = self.state {
            self.state = if is_bytes { State::Bytes(Default::default()) } else { State::Str(Default::default()) };
        }
        match &mut self.state {
            State::Bytes(stream) if is_bytes => settle(self.splitter.get(), stream, chunk, text, End::Open),
            State::Str(stream) if !is_bytes => settle(self.splitter.get(), stream, chunk, text, End::Open),
            State::Finished => Err(PyValueError::new_err("the stream is finished. Call stream() for a new one")),
            _ => Err(PyTypeError::new_err("the chunks of one stream must be all str or all bytes")),
        }
    }

    /// Ends the text, and returns the parts that were held back.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let (splitter, none) = (self.splitter.get(), py.None().into_bound(py));
        let rest = match &mut self.state {
            State::Bytes(stream) => settle(splitter, stream, &none, Text::Bytes(&[]), End::Closed)?,
            State::Str(stream) => settle(splitter, stream, &none, Text::Ascii(&[]), End::Closed)?,
            State::New | State::Finished => PyList::empty(py),
        };
        self.state = State::Finished;
        Ok(rest)
    }
}

#[inline(always)]
fn settle<'py, H: Held>(
    splitter: &Splitter,
    stream: &mut split::Stream<H>,
    source: &Bound<'py, PyAny>,
    chunk: Text,
    end: End,
) -> PyResult<Bound<'py, PyList>> {
    let settled = detach_if_long(source.py(), chunk.units(), move || stream.feed(&splitter.core, chunk, end))?;
    parts(splitter.map(), source, settled.text, &settled.spans, settled.stripped..settled.end)
}
