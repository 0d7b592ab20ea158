//! A caller's text, borrowed in place.

use bytemuck::cast_slice;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyBytes, PyString};

use crate::text::Text;

pub enum Input<'a> {
    Immutable(Text<'a>),
    Buffer(PyUntypedBuffer),
}

impl<'a> Input<'a> {
    #[inline(always)]
    pub fn new(object: &'a Bound<PyAny>) -> PyResult<Self> {
        if let Ok(string) = object.cast::<PyString>() {
            return Ok(Self::Immutable(Self::of_str(string)?));
        }
        match object.cast::<PyBytes>() {
            Ok(bytes) => Ok(Self::Immutable(Text::Bytes(bytes.as_bytes()))),
            Err(_) => Ok(Self::Buffer(Self::buffer(object)?)),
        }
    }

    /// The units of a `str`, at its own width.
    #[inline(always)]
    pub fn of_str(string: &'a Bound<PyString>) -> PyResult<Text<'a>> {
        // SAFETY: CPython itself tells the width and the place of the units, which last as long as the string.
        Ok(match unsafe { string.data() }? {
            PyStringData::Ucs1(units) if is_ascii(string, units) => Text::Ascii(units),
            PyStringData::Ucs1(units) => Text::Latin1(cast_slice(units)),
            PyStringData::Ucs2(units) => Text::Ucs2(units),
            PyStringData::Ucs4(units) => Text::Ucs4(units),
        })
    }

    #[cold]
    fn buffer(object: &Bound<PyAny>) -> PyResult<PyUntypedBuffer> {
        let cause = match PyUntypedBuffer::get(object) {
            Ok(buffer) if buffer.item_size() != 1 => " of items wider than a byte",
            Ok(buffer) if !buffer.is_c_contiguous() => " that is not contiguous",
            Ok(buffer) => return Ok(buffer),
            Err(error) if error.is_instance_of::<PyTypeError>(object.py()) => "",
            Err(error) => return Err(error),
        };
        let name = object.get_type().name()?;
        Err(PyTypeError::new_err(format!("a text must be str or bytes-like, not {name}{cause}")))
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Immutable(text) => *text,
            Self::Buffer(buffer) if buffer.len_bytes() == 0 => Text::Bytes(&[]),
            Self::Buffer(buffer) => {
                // SAFETY: the buffer is contiguous, and cannot move or shrink while it is held. Another thread may
                // write to it, which garbles the result but no more: the core checks every index into a text.
                Text::Bytes(unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.len_bytes()) })
            }
        }
    }
}

/// Whether CPython keeps `string` as plain ASCII. A subclass is missed, but taking ASCII for Latin-1 is only slower.
///
/// The flag for this has no stable place, and calling `isascii` is slow beside a short row's search. But only such a
/// string has its units right behind the smallest header, which `cpython/unicodeobject.h` calls "compact ascii".
#[inline(always)]
fn is_ascii(string: &Bound<PyString>, units: &[u8]) -> bool {
    units.as_ptr().addr() == string.as_ptr().addr() + size_of::<pyo3::ffi::PyASCIIObject>()
}
