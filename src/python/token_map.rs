//! What a splitter shares with its selections: the tokens, and the one Python object for each.

use std::sync::OnceLock;

use ahash::AHashMap;
use once_cell::race::OnceBox;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::definition;
use crate::split::{Release, Span, Splitter};
use crate::token::{Token, arrange, check_count};
use crate::vector::Level;

const KNOWN_KEYS: usize = 8;

#[pyclass(frozen, module = "toksplit._core")]
pub struct TokenMap {
    /// With every token selected.
    pub whole: Splitter,
    token_type: Py<PyAny>,
    objects: Box<[OnceLock<Py<PyAny>>]>,
    tuple: OnceLock<Py<PyTuple>>,
    by_content: OnceBox<AHashMap<Box<str>, u32>>,
    /// The first few objects that were looked up, with their indices. `replace` gets the same keys for every row.
    known_keys: [OnceBox<(Py<PyAny>, u32)>; KNOWN_KEYS],
}

#[pymethods]
impl TokenMap {
    #[new]
    #[pyo3(signature = (entries, normalizer, token_type, follows_v1 = false))]
    fn new(
        entries: &Bound<PyAny>,
        normalizer: Option<&str>,
        token_type: Bound<PyAny>,
        follows_v1: bool,
    ) -> PyResult<Self> {
        let mut tokens = Vec::new();
        for entry in entries.try_iter()? {
            tokens.push(definition::read(&entry?, &token_type)?);
            check_count(tokens.len())?;
        }
        let level = Level::from_env()?;
        let build = || Splitter::new(arrange(tokens), normalizer, level);
        let whole = entries.py().detach(build)?.with_release(if follows_v1 { Release::V1 } else { Release::V0 });
        let objects = whole.tokens().iter().map(|_| OnceLock::new()).collect();
        Ok(Self {
            whole,
            token_type: token_type.unbind(),
            objects,
            tuple: OnceLock::new(),
            by_content: OnceBox::new(),
            known_keys: Default::default(),
        })
    }

    fn __len__(&self) -> usize {
        self.objects.len()
    }

    /// The object for the token at `index`.
    #[inline(always)]
    pub fn token<'py>(&self, py: Python<'py>, index: u32) -> PyResult<Bound<'py, PyAny>> {
        self.made_token(py, index).map_or_else(|| self.make_token(py, index as usize), Ok)
    }

    fn tokens(&self, py: Python) -> PyResult<&Py<PyTuple>> {
        if let Some(tuple) = self.tuple.get() {
            return Ok(tuple);
        }
        let tokens: Vec<_> = (0..self.objects.len() as u32).map(|i| self.token(py, i)).collect::<PyResult<_>>()?;
        let tuple = PyTuple::new(py, tokens)?.unbind();
        Ok(self.tuple.get_or_init(|| tuple))
    }

    /// The index of the token with this content.
    pub fn index(&self, content: &Bound<PyAny>) -> PyResult<u32> {
        match self.find(content.extract()?) {
            Some(index) => Ok(index),
            None => Err(PyValueError::new_err(format!("{} is not in the map", content.repr()?))),
        }
    }

    fn __contains__(&self, content: &str) -> bool {
        self.find(content).is_some()
    }

    /// The indices of the tokens that are, or are not, special and markers. `None` asks nothing.
    #[pyo3(signature = (*, special = None, markers = None))]
    fn having(&self, special: Option<bool>, markers: Option<bool>) -> Vec<u32> {
        let fits = |token: &Token| {
            special.is_none_or(|special| token.flags.special == special)
                && markers.is_none_or(|markers| token.is_marker() == markers)
        };
        (0..).zip(self.whole.tokens()).filter(|(_, token)| fits(token)).map(|(index, _)| index).collect()
    }

    /// Whether there is a normalizer, and a token that needs it.
    #[getter]
    fn has_normalizer(&self) -> bool {
        self.whole.has_normalizer()
    }

    /// Whether the rules are those of `tokenizers` 1.x.
    #[getter]
    fn follows_v1(&self) -> bool {
        self.whole.release() == Release::V1
    }

    /// For each token, the dict that makes it again.
    fn definitions<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        self.whole.tokens().iter().map(|token: &Token| definition::arguments(py, token)).collect()
    }
}

impl TokenMap {
    #[inline(always)]
    pub fn level(&self) -> Level {
        self.whole.level()
    }

    /// The object for the token at `index`, if it has been made. This runs no Python code.
    #[inline(always)]
    pub fn made_token<'py>(&self, py: Python<'py>, index: u32) -> Option<Bound<'py, PyAny>> {
        Some(self.objects[index as usize].get()?.bind(py).clone())
    }

    /// Makes the objects that `spans` need.
    pub fn make_tokens(&self, py: Python, spans: &[Span]) -> PyResult<()> {
        for span in spans {
            if self.objects[span.token as usize].get().is_none() {
                self.make_token(py, span.token as usize)?;
            }
        }
        Ok(())
    }

    /// As [`Self::index`], and quicker for an object that it has seen. On a short row, hashing the keys of a mapping
    /// would take longer than the search.
    #[inline(always)]
    pub fn key_index(&self, key: &Bound<PyAny>) -> PyResult<u32> {
        for slot in &self.known_keys {
            match slot.get() {
                Some((known, index)) if known.is(key) => return Ok(*index),
                // A subclass could refer back to this map, and never be collected.
                None if key.is_exact_instance_of::<PyString>() => {
                    let index = self.index(key)?;
                    let _ = slot.set(Box::new((key.clone().unbind(), index)));
                    return Ok(index);
                }
                _ => {}
            }
        }
        self.index(key)
    }

    /// The index of the token with this content, if there is one.
    #[inline]
    pub fn find(&self, content: &str) -> Option<u32> {
        let contents = || self.whole.tokens().iter().map(|token| token.content.clone());
        self.by_content.get_or_init(|| Box::new(contents().zip(0..).collect())).get(content).copied()
    }

    #[cold]
    fn make_token<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        // Made outside the cell's lock, because Python code may switch to a thread that forks.
        let arguments = definition::arguments(py, &self.whole.tokens()[index])?;
        let object = self.token_type.call(py, (), Some(&arguments))?;
        Ok(self.objects[index].get_or_init(|| object).bind(py).clone())
    }
}
