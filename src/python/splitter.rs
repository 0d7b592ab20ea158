//! The base of `toksplit.Splitter`: the calls that must not pay for a Python frame.

use once_cell::race::OnceBox;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString, PyType};

use super::batch::Batch;
use super::input::Input;
use super::output::{is_reusable, new_text, parts};
use super::spans::Spans;
use super::stream::Stream;
use super::token_map::TokenMap;
use super::{detach_if_long, thread_count};
use crate::query::{self, Between, Occurrences, Scrubber};
use crate::split::{self, SpanList};
use crate::text::{Text, Unit, encode};
use crate::{parallel, with_units};

#[pyclass(frozen, subclass, weakref, module = "toksplit._core")]
pub struct Splitter {
    #[pyo3(get, name = "_map")]
    map: Py<TokenMap>,
    pub core: split::Splitter,
    occurrences: OnceBox<Occurrences>,
}

#[pymethods]
impl Splitter {
    #[new]
    fn new(map: Py<TokenMap>, unselected: Vec<usize>) -> Self {
        let core = map.get().whole.with_selection(|index| unselected.binary_search(&index).is_err());
        Self { map, core, occurrences: OnceBox::new() }
    }

    /// The vector instructions in use: "avx512", "avx2", "neon" or "portable".
    #[getter]
    fn simd(&self) -> &'static str {
        self.core.level().name()
    }

    /// The plain parts and the tokens of a text, in order. Whitespace that a token strips is left out.
    fn split<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let input = Input::new(text)?;
        let units = input.text();
        let mut spans = SpanList::new();
        detach_if_long(text.py(), units.units(), || with_units!(units, units => self.core.split(units, &mut spans)))?;
        parts(self.map(), text, units, &spans, 0..units.units())
    }

    /// `(start, end, token)` for each token of a text. A span includes the whitespace that its token strips.
    #[pyo3(signature = (text, *, threads = Some(1)), text_signature = "($self, text, *, threads=1)")]
    fn spans(this: &Bound<Self>, text: &Bound<PyAny>, threads: Option<isize>) -> PyResult<Spans> {
        let (core, input) = (&this.get().core, Input::new(text)?);
        let text = input.text();
        let threads = thread_count(threads, text.units())?;
        let find = || with_units!(text, units => parallel::spans(core, units, threads));
        Ok(Spans::new(this, detach_if_long(this.py(), text.units(), find)?))
    }

    /// Whether a text holds a token. Stops at the first.
    fn contains(&self, py: Python, text: &Bound<PyAny>) -> PyResult<bool> {
        let input = Input::new(text)?;
        let text = input.text();
        Ok(detach_if_long(py, text.units(), || with_units!(text, units => query::contains(&self.core, units)))?)
    }

    /// A `collections.Counter` of the tokens of a text.
    fn count<'py>(&self, py: Python<'py>, text: &Bound<PyAny>) -> PyResult<Bound<'py, PyDict>> {
        static COUNTER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let input = Input::new(text)?;
        let text = input.text();
        let counts = detach_if_long(py, text.units(), || with_units!(text, units => query::count(&self.core, units)))?;
        // `Counter.__init__` only adds its arguments, and takes longer than counting a short text.
        let class = COUNTER.import(py, "collections", "Counter")?;
        let counter = class.call_method1(intern!(py, "__new__"), (class,))?.cast_into::<PyDict>()?;
        for (token, count) in counts {
            counter.set_item(self.map().token(py, token)?, count)?;
        }
        Ok(counter)
    }

    /// A text without any occurrence of a selected token, whatever its flags.
    ///
    /// Tokens that are not special may be ordinary text, so removing them takes `force=True`.
    #[pyo3(
        signature = (text, replacement = None, *, force = false),
        text_signature = "($self, text, replacement='', *, force=False)"
    )]
    fn scrub<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        replacement: Option<&Bound<PyAny>>,
        force: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.occurrences().check_removal(&self.core, force)?;
        let input = Input::new(text)?;
        if let Text::Bytes(units) = input.text() {
            let replacement = replacement.map(replacement_bytes).transpose()?.unwrap_or_default();
            return self.scrub_units(text, units, &replacement, |units| Text::Bytes(units));
        }
        let replacement: &str = replacement.map(|object| object.extract()).transpose()?.unwrap_or_default();
        match input.text() {
            Text::Ascii(units) if replacement.is_ascii() => {
                self.scrub_units(text, units, replacement.as_bytes(), |units| Text::Ascii(units))
            }
            Text::Latin1(units) if let Some(replacement) = encode(replacement) => {
                self.scrub_units(text, units, &replacement, |units| Text::Latin1(units))
            }
            Text::Ucs2(units) if let Some(replacement) = encode(replacement) => {
                self.scrub_units(text, units, &replacement, |units| Text::Ucs2(units))
            }
            other => {
                let replacement: Vec<u32> = replacement.chars().map(u32::from).collect();
                self.scrub_units(text, &other.widened(), &replacement, |units| Text::Ucs4(units))
            }
        }
    }

    /// `(start, end)` for each stretch from after `open` to the next `close`, or to the end of the text.
    ///
    /// `open` is any string that starts with a token. `close` is a token or several.
    #[pyo3(signature = (text, open, close, *, include_close = false))]
    fn between(
        &self,
        text: &Bound<PyAny>,
        open: &str,
        close: &Bound<PyAny>,
        include_close: bool,
    ) -> PyResult<Vec<(usize, usize)>> {
        let closers: Vec<u32> = if close.is_instance_of::<PyString>() {
            vec![self.selected_index(close)?]
        } else {
            close.try_iter()?.map(|name| self.selected_index(&name?)).collect::<PyResult<_>>()?
        };
        let between = Between::new(&self.core, open, &closers, include_close)?;
        let input = Input::new(text)?;
        let text = input.text();
        let stretches = detach_if_long(close.py(), text.units(), || with_units!(text, units => between.find(units)))?;
        Ok(stretches.into_iter().map(|range| (range.start, range.end)).collect())
    }

    /// What `split` returns, for each text.
    #[pyo3(signature = (texts, *, threads = Some(1)), text_signature = "($self, texts, *, threads=1)")]
    fn split_batch<'py>(&self, texts: &Bound<'py, PyAny>, threads: Option<isize>) -> PyResult<Bound<'py, PyList>> {
        Batch::new(self, texts)?.lists(threads)
    }

    /// `{"parts": …, "is_token": …, "ids": …}`, each with a list for each text. -1 stands for no id.
    #[pyo3(signature = (texts, *, threads = Some(1)), text_signature = "($self, texts, *, threads=1)")]
    fn split_columns<'py>(&self, texts: &Bound<'py, PyAny>, threads: Option<isize>) -> PyResult<Bound<'py, PyDict>> {
        Batch::new(self, texts)?.columns(threads)
    }

    /// A new stream, for a text that arrives in chunks.
    fn stream(this: Py<Self>) -> Stream {
        Stream::new(this)
    }
}

impl Splitter {
    #[inline(always)]
    pub fn map(&self) -> &TokenMap {
        self.map.get()
    }

    pub fn occurrences(&self) -> &Occurrences {
        self.occurrences.get_or_init(|| Box::new(Occurrences::new(&self.core)))
    }

    fn selected_index(&self, name: &Bound<PyAny>) -> PyResult<u32> {
        let index = self.map().index(name)?;
        if !self.core.selected()[index as usize] {
            return Err(PyValueError::new_err(format!("{} is not among the selected tokens", name.repr()?)));
        }
        Ok(index)
    }

    fn scrub_units<'py, U: Unit>(
        &self,
        source: &Bound<'py, PyAny>,
        units: &[U],
        replacement: &[U],
        as_text: fn(&[U]) -> Text,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut scrubber = Scrubber::new(&self.core, self.occurrences(), replacement);
        let mut scrubbed = Vec::new();
        match detach_if_long(source.py(), units.len(), || scrubber.scrub(units, &mut scrubbed))? {
            0 if is_reusable(source, as_text(units)) => Ok(source.clone()),
            0 => new_text(source.py(), as_text(units)),
            _ => new_text(source.py(), as_text(&scrubbed)),
        }
    }
}

/// A replacement for use in bytes: UTF-8 if it is a `str`.
pub fn replacement_bytes(replacement: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    match Input::new(replacement).as_ref().map(Input::text) {
        Ok(Text::Bytes(bytes)) => Ok(bytes.to_vec()),
        Ok(_) => Ok(replacement.extract::<&str>()?.into()),
        Err(_) => {
            Err(PyTypeError::new_err(format!("a replacement must be text, not {}", replacement.get_type().name()?)))
        }
    }
}
