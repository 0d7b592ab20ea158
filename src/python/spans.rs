//! The result of `spans`: three columns of integers that also act as a sequence of tuples.

use std::ffi::c_int;

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMemoryView, PySlice, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit, ffi, intern};

use super::splitter::Splitter;
use crate::split::{Span, SpanColumns};

/// A sequence of `(start, end, token)`.
#[pyclass(frozen, sequence, module = "toksplit")]
pub struct Spans {
    splitter: Py<Splitter>,
    columns: SpanColumns,
}

impl Spans {
    pub fn new(splitter: &Bound<Splitter>, columns: SpanColumns) -> Self {
        Self { splitter: splitter.clone().unbind(), columns }
    }

    fn tuple<'py>(&self, py: Python<'py>, at: usize) -> PyResult<Bound<'py, PyTuple>> {
        let Span { start, end, token } = self.columns.get(at);
        (start, end, self.splitter.get().map().token(py, token)?).into_pyobject(py)
    }

    fn list<'py>(&self, py: Python<'py>, places: impl Iterator<Item = usize>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, places.map(|at| self.tuple(py, at)).collect::<PyResult<Vec<_>>>()?)
    }

    fn whole_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.list(py, 0..self.__len__())
    }

    fn view<'py>(this: &Bound<'py, Self>, pick: Pick, format: &str) -> PyResult<Bound<'py, PyAny>> {
        let column = Bound::new(this.py(), Column { spans: this.clone().unbind(), pick })?;
        PyMemoryView::from(&column)?.call_method1(intern!(this.py(), "cast"), (format,))
    }
}

#[pymethods]
impl Spans {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.splitter)
    }

    /// Where each span starts, as 64-bit integers.
    #[getter]
    fn starts<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::view(this, |columns| bytemuck::cast_slice(&columns.starts), "q")
    }

    /// Where each span ends, as 64-bit integers.
    #[getter]
    fn ends<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::view(this, |columns| bytemuck::cast_slice(&columns.ends), "q")
    }

    /// Each span's index into `splitter.tokens`, as 32-bit integers.
    #[getter]
    fn indices<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::view(this, |columns| bytemuck::cast_slice(&columns.tokens), "i")
    }

    fn __len__(&self) -> usize {
        self.columns.starts.len()
    }

    fn __getitem__<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, len) = (index.py(), self.__len__() as isize);
        if let Ok(slice) = index.cast::<PySlice>() {
            let slice = slice.indices(len)?;
            let places = (0..slice.slicelength as isize).map(|count| (slice.start + count * slice.step) as usize);
            return Ok(self.list(py, places)?.into_any());
        }
        match index.extract::<isize>()? {
            at if (-len..len).contains(&at) => Ok(self.tuple(py, at.rem_euclid(len) as usize)?.into_any()),
            _ => Err(PyIndexError::new_err("span index out of range")),
        }
    }

    fn __iter__(this: Py<Self>) -> SpanIterator {
        SpanIterator { places: 0..this.get().__len__(), spans: this }
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> PyResult<bool> {
        match other.cast::<Self>() {
            Ok(spans) => self.whole_list(other.py())?.eq(spans.get().whole_list(other.py())?),
            Err(_) => self.whole_list(other.py())?.eq(other),
        }
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let shown = self.__len__().min(10);
        let more = if shown < self.__len__() { format!(" and {} more", self.__len__() - shown) } else { String::new() };
        Ok(format!("Spans({}{more})", self.list(py, 0..shown)?.repr()?))
    }

    /// The place of the first span that equals `span`.
    fn index(&self, span: &Bound<PyAny>) -> PyResult<usize> {
        self.whole_list(span.py())?.index(span)
    }

    /// How many spans equal `span`.
    fn count(&self, span: &Bound<PyAny>) -> PyResult<usize> {
        self.whole_list(span.py())?.as_sequence().count(span)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let SpanColumns { starts, ends, tokens } = &self.columns;
        (py.get_type::<Self>().getattr("_restore")?, (&self.splitter, starts, ends, tokens)).into_bound_py_any(py)
    }

    #[classmethod]
    fn _restore(
        _class: &Bound<PyType>,
        splitter: &Bound<Splitter>,
        starts: Vec<i64>,
        ends: Vec<i64>,
        tokens: Vec<i32>,
    ) -> PyResult<Self> {
        let known = 0..splitter.get().core.tokens().len() as i32;
        if starts.len() != ends.len() || starts.len() != tokens.len() || !tokens.iter().all(|t| known.contains(t)) {
            return Err(PyValueError::new_err("the pickled spans are damaged"));
        }
        Ok(Self::new(splitter, SpanColumns { starts, ends, tokens }))
    }
}

#[pyclass(module = "toksplit._core")]
struct SpanIterator {
    spans: Py<Spans>,
    places: std::ops::Range<usize>,
}

#[pymethods]
impl SpanIterator {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.spans)
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.places.next().map(|at| self.spans.get().tuple(py, at)).transpose()
    }
}

type Pick = fn(&SpanColumns) -> &[u8];

/// Lends one column's bytes to a `memoryview`.
#[pyclass(frozen, module = "toksplit._core")]
struct Column {
    spans: Py<Spans>,
    pick: Pick,
}

#[pymethods]
impl Column {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.spans)
    }

    unsafe fn __getbuffer__(this: Bound<Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Self { spans, pick } = this.get();
        let bytes = pick(&spans.get().columns);
        let (data, len) = (bytes.as_ptr().cast_mut().cast(), bytes.len() as isize);
        // SAFETY: Python passes a valid view. It is read-only and holds `this`, which keeps the frozen spans alive.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), data, len, 1, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
