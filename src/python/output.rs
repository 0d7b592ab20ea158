//! Strings and lists for Python. Making them is most of the time that `split` takes.

use std::mem::MaybeUninit;
use std::ops::Range;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use super::token_map::TokenMap;
use crate::narrow::{narrow, union};
use crate::split::{Part, Span, for_each_part};
use crate::text::{Latin1, Text, Unit};
use crate::vector::vectorize;

/// The list that `split` returns for `range` of a text. `source` is the object that the text came from.
#[inline(always)]
pub fn parts<'py>(
    map: &TokenMap,
    source: &Bound<'py, PyAny>,
    text: Text,
    spans: &[Span],
    range: Range<usize>,
) -> PyResult<Bound<'py, PyList>> {
    let py = source.py();
    if spans.is_empty() && !range.is_empty() && range.len() == text.units() && is_reusable(source, text) {
        return PyList::new(py, [source]);
    }
    loop {
        match list_of_parts(py, map, text, spans, range.clone()) {
            Ok(list) => return Ok(list),
            Err(Unfinished::Failed(error)) => return Err(error),
            Err(Unfinished::NewToken) => map.make_tokens(py, spans)?,
        }
    }
}

/// Why a list was given up.
enum Unfinished {
    /// A token has no object yet. Making one runs Python code, which must not meet a half-filled list. This is so rare
    /// that starting again costs less than looking first.
    NewToken,
    Failed(PyErr),
}

#[inline(always)]
fn list_of_parts<'py>(
    py: Python<'py>,
    map: &TokenMap,
    text: Text,
    spans: &[Span],
    range: Range<usize>,
) -> Result<Bound<'py, PyList>, Unfinished> {
    let mut list = ListBuilder::new(py, part_count(spans, range.clone())).map_err(Unfinished::Failed)?;
    macro_rules! fill {
        ($text:expr) => {
            for_each_part(
                spans,
                range,
                #[inline(always)]
                |Part { start, end, token }| {
                    list.push(match token {
                        Some(token) => map.made_token(py, token).ok_or(Unfinished::NewToken)?,
                        None => new_text(py, $text.slice(start..end)).map_err(Unfinished::Failed)?,
                    });
                    Ok(())
                },
            )
        };
    }
    // One loop for each kind, so that none asks again for each part.
    match text {
        Text::Bytes(units) => fill!(Text::Bytes(units)),
        Text::Ascii(units) => fill!(Text::Ascii(units)),
        Text::Latin1(units) => vectorize!(map.level(), fill!(Text::Latin1(units))),
        Text::Ucs2(units) => vectorize!(map.level(), fill!(Text::Ucs2(units))),
        Text::Ucs4(units) => vectorize!(map.level(), fill!(Text::Ucs4(units))),
    }?;
    Ok(list.finish())
}

/// Whether `source` itself can stand for `text` in a result.
#[inline(always)]
pub fn is_reusable(source: &Bound<PyAny>, text: Text) -> bool {
    let is_plain = source.is_exact_instance_of::<PyString>() || source.is_exact_instance_of::<PyBytes>();
    is_plain && source.len().is_ok_and(|len| len == text.units())
}

#[inline(always)]
fn part_count(spans: &[Span], range: Range<usize>) -> usize {
    let mut count = 0;
    let Ok(()) = for_each_part::<!>(spans, range, |_| {
        count += 1;
        Ok(())
    });
    count
}

/// A copy of `text` as `bytes` or as a `str`.
#[inline(always)]
pub fn new_text<'py>(py: Python<'py>, text: Text) -> PyResult<Bound<'py, PyAny>> {
    match text {
        Text::Bytes(units) => {
            // SAFETY: the pointer and the length are one slice's. The call returns a new reference, or null.
            unsafe {
                let bytes = ffi::PyBytes_FromStringAndSize(units.as_ptr().cast(), units.len() as isize);
                Bound::from_owned_ptr_or_err(py, bytes)
            }
        }
        Text::Ascii(units) => new_str(py, units, 0),
        Text::Latin1(units) => new_str(py, units, union(units)),
        Text::Ucs2(units) => new_str(py, units, union(units)),
        Text::Ucs4(units) => new_str(py, units, union(units)),
    }
}

/// A `str` at the narrowest width that holds `bits`, which CPython relies on to compare strings.
#[inline(always)]
fn new_str<'py, U: Unit>(py: Python<'py>, units: &[U], bits: u32) -> PyResult<Bound<'py, PyAny>> {
    if let [unit] = units {
        // SAFETY: the call returns a new reference, mostly to a cached string, or null.
        return unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_FromOrdinal(unit.code() as i32)) };
    }
    match bits {
        ..0x100 => copy_str::<U, Latin1>(py, units, bits),
        0x100..0x1_0000 => copy_str::<U, u16>(py, units, bits),
        _ => copy_str::<U, u32>(py, units, char::MAX.into()),
    }
}

#[inline(always)]
fn copy_str<'py, U: Unit, Narrow: Unit>(py: Python<'py>, units: &[U], widest: u32) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the call returns a new reference, or null.
    let string = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_New(units.len() as isize, widest)) }?;
    // SAFETY: the string is new, has room for this many units, and `widest` gave it the width of `Narrow`.
    let slots: &mut [MaybeUninit<Narrow>] =
        unsafe { std::slice::from_raw_parts_mut(ffi::PyUnicode_DATA(string.as_ptr()).cast(), units.len()) };
    if size_of::<U>() == size_of::<Narrow>() {
        slots.write_copy_of_slice(bytemuck::cast_slice(units));
    } else {
        narrow(units, slots);
    }
    Ok(string)
}

/// A list of known length, filled in order. Unlike `PyList::new`, it inlines into vectorised code.
///
/// No Python code may run until it is full: `gc.get_objects` would show that code the empty slots.
struct ListBuilder<'py> {
    list: Bound<'py, PyList>,
    filled: usize,
    len: usize,
}

impl<'py> ListBuilder<'py> {
    #[inline(always)]
    fn new(py: Python<'py>, len: usize) -> PyResult<Self> {
        // SAFETY: the call returns a new list, or null. A list may be dropped with some of its slots still empty.
        let list = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyList_New(len as isize))?.cast_into_unchecked() };
        Ok(Self { list, filled: 0, len })
    }

    #[inline(always)]
    fn push(&mut self, item: Bound<'py, PyAny>) {
        assert!(self.filled < self.len);
        // SAFETY: the slot is in bounds and still empty. It takes over the reference.
        unsafe { ffi::PyList_SET_ITEM(self.list.as_ptr(), self.filled as isize, item.into_ptr()) };
        self.filled += 1;
    }

    #[inline(always)]
    fn finish(self) -> Bound<'py, PyList> {
        assert!(self.filled == self.len);
        self.list
    }
}
