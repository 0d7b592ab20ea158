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
        // SAFETY: this reads CPython's bit fields. The tests split a `str` of each width to check their layout.
        Ok(match unsafe { string.data() }? {
            PyStringData::Ucs1(units) if is_ascii(string)? => Text::Ascii(units),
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

#[inline(always)]
fn is_ascii(string: &Bound<PyString>) -> PyResult<bool> {
    #[cfg(not(Py_3_14))]
    // SAFETY: the object is a `str`, and `data` has made it ready.
    return Ok(unsafe { pyo3::ffi::PyUnicode_IS_ASCII(string.as_ptr()) } != 0);
    #[cfg(Py_3_14)]
    // A subclass could answer wrongly. Taking ASCII for Latin-1 is only slower.
    return Ok(string.is_exact_instance_of::<PyString>()
        && string.call_method0(pyo3::intern!(string.py(), "isascii"))?.is_truthy()?);
}
