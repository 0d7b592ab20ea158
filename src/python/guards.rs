//! The arguments and the results of the guards.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping, PyString};
use smallvec::SmallVec;

use super::detach_if_long;
use super::input::Input;
use super::output::{is_reusable, new_text};
use super::splitter::Splitter;
use crate::guard::{Delimiter, Edit, Occurrences, Rewriter};
use crate::split::{Span, SpanList};
use crate::text::{Text, Unit};
use crate::{stop, with_units};

/// A short list, as most mappings and lists of delimiters are.
pub type Few<T> = SmallVec<T, 4>;

/// What kind of text a replacement or a separator is written into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    /// A `str`, which takes a `str`.
    Str,
    /// A column of strings, which takes a `str` as UTF-8.
    Utf8,
    /// Bytes, which take that too, and any bytes.
    Bytes,
}

impl Host {
    /// The kind of `text`.
    pub fn of(text: Text) -> Self {
        if matches!(text, Text::Bytes(_)) { Self::Bytes } else { Self::Str }
    }

    /// `object` as a `str` or as `bytes`, whose text cannot change.
    #[inline]
    pub fn accept<'py>(self, object: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if object.is_instance_of::<PyString>() {
            return Ok(object);
        }
        if self == Self::Bytes
            && let Ok(input) = Input::new(&object)
        {
            return new_text(object.py(), input.text());
        }
        let (expected, name) = (if self == Self::Bytes { "text" } else { "a str" }, object.get_type().name()?);
        Err(PyTypeError::new_err(format!("a replacement or a separator must be {expected}, not {name}")))
    }

    /// The text of an object that [`Self::accept`] returned.
    #[inline]
    pub fn text<'a>(self, object: &'a Bound<PyAny>) -> PyResult<Text<'a>> {
        match object.cast::<PyString>() {
            Ok(string) if self == Self::Str => Input::of_str(string),
            Ok(string) => Ok(Text::Bytes(string.to_str()?.as_bytes())),
            Err(_) => Ok(Text::Bytes(object.cast::<PyBytes>()?.as_bytes())),
        }
    }
}

/// A mapping from tokens to their replacements.
pub struct Replacements<'py> {
    entries: Few<(u32, Bound<'py, PyAny>)>,
    host: Host,
}

impl<'py> Replacements<'py> {
    /// `None` if `object` is no mapping.
    #[inline]
    pub fn read(splitter: &Splitter, object: &Bound<'py, PyAny>, host: Host) -> PyResult<Option<Self>> {
        let mut entries = Few::new();
        let mut add = |(key, value): (Bound<PyAny>, _)| {
            entries.push((selected_index(splitter, &key)?, host.accept(value)?));
            PyResult::Ok(())
        };
        if let Ok(dict) = object.cast_exact::<PyDict>() {
            dict.iter().try_for_each(add)?;
        } else if !object.is_callable()
            && let Ok(mapping) = object.cast::<PyMapping>()
        {
            mapping.items()?.iter().try_for_each(|item| add(item.extract()?))?;
        } else {
            return Ok(None);
        }
        Ok(Some(Self { entries, host }))
    }

    /// Whether `object` is a dict that [`Self::read`] would take. This builds nothing, for a text that needs nothing.
    #[inline(always)]
    pub fn is_plainly_valid(splitter: &Splitter, object: &Bound<PyAny>) -> bool {
        let is_valid = |(key, value): (_, Bound<PyAny>)| {
            value.is_instance_of::<PyString>() && selected_index(splitter, &key).is_ok()
        };
        object.cast_exact::<PyDict>().is_ok_and(|dict| dict.iter().all(is_valid))
    }

    /// What [`Edit::ByToken`] takes.
    pub fn table(&self) -> PyResult<Few<(u32, Text<'_>)>> {
        let mut table = Few::new();
        for (token, text) in &self.entries {
            table.push((*token, self.host.text(text)?));
        }
        table.sort_unstable_by_key(|&(token, _)| token);
        Ok(table)
    }
}

#[inline(always)]
fn selected_index(splitter: &Splitter, name: &Bound<PyAny>) -> PyResult<u32> {
    let index = splitter.map().key_index(name)?;
    if !splitter.core.selected()[index as usize] {
        return Err(PyValueError::new_err(format!("{} is not among the selected tokens", name.repr()?)));
    }
    Ok(index)
}

/// The `open` or the `close` of `between`: one string or several.
pub struct Strings<'py>(Few<Bound<'py, PyString>>);

impl<'py> Strings<'py> {
    /// Takes a `str`, or an iterable of them.
    pub fn read(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let string = |item: Bound<'py, PyAny>| match item.cast_into() {
            Ok(string) => Ok(string),
            Err(error) => Err(PyTypeError::new_err(format!(
                "open and close must each be a str or several, even for a text of bytes: {error}"
            ))),
        };
        Ok(Self(match object.cast::<PyString>() {
            Ok(string) => Few::from([string.clone()]),
            Err(_) => object.try_iter()?.map(|item| string(item?)).collect::<PyResult<_>>()?,
        }))
    }

    /// Fails unless each holds a selected token.
    pub fn delimiters(&self, splitter: &Splitter) -> PyResult<Few<Delimiter<'_>>> {
        let mut delimiters = Few::new();
        for string in &self.0 {
            let string = string.to_str()?;
            // Most are tokens, and looking one up is quicker than searching it.
            delimiters.push(
                match splitter.map().find(string).filter(|&token| splitter.core.selected()[token as usize]) {
                    Some(token) => Delimiter::of_token(token),
                    None => Delimiter::parse(splitter.occurrences(), string)?,
                },
            );
        }
        Ok(delimiters)
    }
}

/// A caller's text, with its occurrences.
pub struct Searched<'a, 'py> {
    source: &'a Bound<'py, PyAny>,
    text: Text<'a>,
    occurrences: &'a Occurrences,
    found: &'a [Span],
}

impl<'a, 'py> Searched<'a, 'py> {
    /// Searches `text`, which is that of `source`. `found` holds the result.
    #[inline(always)]
    pub fn new(
        source: &'a Bound<'py, PyAny>,
        text: Text<'a>,
        occurrences: &'a Occurrences,
        found: &'a mut SpanList,
    ) -> PyResult<Self> {
        detach_if_long(source.py(), text.units(), || with_units!(text, units => occurrences.find(units, found)))?;
        Ok(Self { source, text, occurrences, found })
    }

    /// Whether the text has no occurrence.
    #[inline]
    pub fn is_clean(&self) -> bool {
        self.found.is_empty()
    }

    /// The text as a `str` or as `bytes`: the caller's own object, if it is one.
    #[inline]
    pub fn unchanged(&self) -> PyResult<Bound<'py, PyAny>> {
        if is_reusable(self.source, self.text) {
            Ok(self.source.clone())
        } else {
            new_text(self.source.py(), self.text)
        }
    }

    /// The text, edited.
    #[inline]
    pub fn rewritten(&self, edit: Edit) -> PyResult<Bound<'py, PyAny>> {
        let text = self.text;
        if self.is_clean() {
            return self.unchanged();
        }
        let width = edit.texts().map(Text::width).fold(text.width(), u8::max);
        match text {
            Text::Bytes(units) => self.write(units, edit, |units| Text::Bytes(units)),
            Text::Ascii(units) if width == text.width() => self.write(units, edit, |units| Text::Ascii(units)),
            Text::Latin1(units) if width == text.width() => self.write(units, edit, |units| Text::Latin1(units)),
            Text::Ucs2(units) if width == text.width() => self.write(units, edit, |units| Text::Ucs2(units)),
            Text::Ucs4(units) => self.write(units, edit, |units| Text::Ucs4(units)),
            _ => {
                let mut widened = Vec::new();
                stop::caught(|| {
                    text.append_to(&mut widened);
                    PyResult::Ok(())
                })?;
                self.write(&widened, edit, |units| Text::Ucs4(units))
            }
        }
    }

    /// The text, with what `function` returns for each occurrence's token in its place.
    pub fn replaced_by(&self, splitter: &Splitter, function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, host) = (function.py(), Host::of(self.text));
        let mut results = Few::with_capacity(self.found.len());
        for span in self.found {
            results.push(host.accept(function.call1((splitter.map().token(py, span.token)?,))?)?);
        }
        let mut texts = Few::with_capacity(results.len());
        for result in &results {
            texts.push(host.text(result)?);
        }
        self.rewritten(Edit::InTurn(&texts))
    }

    fn write<U: Unit>(&self, units: &[U], edit: Edit, as_text: fn(&[U]) -> Text) -> PyResult<Bound<'py, PyAny>> {
        let (py, occurrences, found, mut out) = (self.source.py(), self.occurrences, self.found, Vec::new());
        detach_if_long(py, units.len(), || Rewriter::new(occurrences, edit).rewrite(units, found, &mut out))?;
        new_text(py, as_text(&out))
    }
}
