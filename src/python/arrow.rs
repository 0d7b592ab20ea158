//! Arrow columns in and out, through the PyCapsule interface.

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{ArrayReader, ArrayRef, make_array};
use arrow_schema::DataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::guards::{Host, Replacements, Strings};
use super::splitter::Splitter;
use super::{detach_if_long, thread_count};
use crate::arrow::{self, Chunks, TextColumn};
use crate::error::{Error, Result};
use crate::guard::{Between, Edges, Edit, Occurrences};

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

/// A column of texts, borrowed from its library. Each call returns the chunks of a new column, at least one.
#[pyclass(frozen, module = "toksplit._core")]
pub struct ArrowColumn(pub TextColumn);

#[pymethods]
impl ArrowColumn {
    #[new]
    fn new(column: &Bound<PyAny>) -> PyResult<Self> {
        let imported = if let Some(export) = column.getattr_opt(pyo3::intern!(column.py(), "__arrow_c_array__"))? {
            let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
            let (schema, array) = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
            // SAFETY: by the interface, capsules with these names hold these structs, and the consumer may take them.
            let (schema, array) = unsafe {
                (FFI_ArrowSchema::from_raw(schema.cast().as_ptr()), FFI_ArrowArray::from_raw(array.cast().as_ptr()))
            };
            let data_type = DataType::try_from(&schema).map_err(Error::from)?;
            // SAFETY: the producer made the array and its schema together. `TextColumn` checks the rest.
            let import = || unsafe { from_ffi(array, &schema) }.map(make_array);
            TextColumn::new(data_type, std::iter::once_with(import))
        } else if let Some(export) = column.getattr_opt("__arrow_c_stream__")? {
            let capsule: Bound<PyCapsule> = export.call0()?.cast_into()?;
            let stream = capsule.pointer_checked(Some(STREAM))?;
            // SAFETY: as above.
            let reader = unsafe { ArrayStreamReader::from_raw(stream.cast().as_ptr()) }.map_err(Error::from)?;
            TextColumn::new(reader.field().data_type().clone(), reader)
        } else {
            let name = column.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "expected an Arrow column, such as a pyarrow array or a Polars series, not {name}"
            )));
        };
        imported?.map(Self).ok_or_else(|| {
            // The library's own name for the type is the one that its user knows.
            let own = column.getattr("type").or_else(|_| column.getattr("dtype"));
            let name = own.map_or_else(|_| column.get_type().to_string(), |own| own.to_string());
            PyTypeError::new_err(format!("expected a column of strings or binary, not of {name}"))
        })
    }

    fn split(&self, py: Python, splitter: &Splitter, threads: Option<isize>) -> PyResult<Vec<Chunk>> {
        self.run(py, threads, |threads| arrow::split(&splitter.core, &self.0, threads))
    }

    fn spans(&self, py: Python, splitter: &Splitter, threads: Option<isize>) -> PyResult<Vec<Chunk>> {
        self.run(py, threads, |threads| arrow::spans(&splitter.core, &self.0, threads))
    }

    fn count(&self, py: Python, splitter: &Splitter, threads: Option<isize>) -> PyResult<Vec<Chunk>> {
        self.run(py, threads, |threads| arrow::count(&splitter.core, &self.0, threads))
    }

    fn contains(&self, py: Python, splitter: &Splitter, threads: Option<isize>) -> PyResult<Vec<Chunk>> {
        self.run(py, threads, |threads| arrow::contains(splitter.occurrences(), &self.0, threads))
    }

    fn scrub(
        &self,
        splitter: &Splitter,
        replacement: Bound<PyAny>,
        force: bool,
        threads: Option<isize>,
    ) -> PyResult<Vec<Chunk>> {
        splitter.occurrences().check_removal(force)?;
        let replacement = self.host().accept(replacement)?;
        self.rewrite(replacement.py(), splitter.occurrences(), Edit::Scrub(self.host().text(&replacement)?), threads)
    }

    fn escape(&self, splitter: &Splitter, separator: Bound<PyAny>, threads: Option<isize>) -> PyResult<Vec<Chunk>> {
        let separator = self.host().accept(separator)?;
        self.rewrite(
            separator.py(),
            splitter.markers(),
            Edit::Escape(self.host().text(&separator)?).checked()?,
            threads,
        )
    }

    fn replace(
        &self,
        splitter: &Splitter,
        replacements: &Bound<PyAny>,
        threads: Option<isize>,
    ) -> PyResult<Vec<Chunk>> {
        let Some(mapping) = Replacements::read(splitter, replacements, self.host())? else {
            let name = replacements.get_type().name()?;
            return Err(PyTypeError::new_err(format!("for a column, replacements must be a mapping, not {name}")));
        };
        self.rewrite(replacements.py(), splitter.occurrences(), Edit::ByToken(&mapping.table()?), threads)
    }

    fn between(
        &self,
        splitter: &Splitter,
        open: &Bound<PyAny>,
        close: &Bound<PyAny>,
        include_close: bool,
        inside: bool,
        threads: Option<isize>,
    ) -> PyResult<Vec<Chunk>> {
        let (py, open, close) = (open.py(), Strings::read(open)?, Strings::read(close)?);
        let between =
            Between::new(&open.delimiters(splitter)?, &close.delimiters(splitter)?, Edges { include_close, inside });
        self.run(py, threads, |threads| arrow::between(splitter.occurrences(), &between, &self.0, threads))
    }
}

impl ArrowColumn {
    fn host(&self) -> Host {
        if self.0.is_string() { Host::Utf8 } else { Host::Bytes }
    }

    fn rewrite(
        &self,
        py: Python,
        occurrences: &Occurrences,
        edit: Edit,
        threads: Option<isize>,
    ) -> PyResult<Vec<Chunk>> {
        self.run(py, threads, |threads| arrow::rewrite(occurrences, edit, &self.0, threads))
    }

    fn run(
        &self,
        py: Python,
        threads: Option<isize>,
        call: impl FnOnce(usize) -> Result<Chunks> + Send,
    ) -> PyResult<Vec<Chunk>> {
        let bytes = self.0.bytes();
        let threads = thread_count(threads, bytes)?;
        let Chunks { arrays, data_type } = detach_if_long(py, bytes, || call(threads))?;
        Ok(arrays.into_iter().map(|array| Chunk { array, data_type: data_type.clone() }).collect())
    }
}

/// One array, for an Arrow library to take.
#[pyclass(frozen, module = "toksplit._core")]
pub struct Chunk {
    array: ArrayRef,
    data_type: DataType,
}

#[pymethods]
impl Chunk {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer ignore the request.
        drop(requested_schema);
        let field = arrow_schema::Field::new("", self.data_type.clone(), true);
        let schema = FFI_ArrowSchema::try_from(field).map_err(Error::from)?;
        let array = FFI_ArrowArray::new(&self.array.to_data());
        Ok((PyCapsule::new_with_value(py, schema, SCHEMA)?, PyCapsule::new_with_value(py, array, ARRAY)?))
    }
}
