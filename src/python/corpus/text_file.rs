//! A file's text, for `iter_split`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use super::os_error;
use crate::corpus::Fault;
use crate::corpus::io::{BLOCK_BYTES, Block, Input, Reader, Source};
use crate::text::whole_chars;

/// The text of a file, unpacked and decoded, as an iterator of `str`.
#[pyclass(frozen, module = "toksplit._core")]
pub struct TextFile {
    name: String,
    state: Mutex<(Reader, Block)>,
}

#[pymethods]
impl TextFile {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        let name = path.display().to_string();
        let reader = py.detach(|| Reader::new(Input::open(&Source::Path(path), Arc::default())?, BLOCK_BYTES));
        let reader = reader.map_err(|fault| raise(py, &name, fault))?;
        Ok(Self { name, state: Mutex::new((reader, Block::default())) })
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<String>> {
        py.detach(|| {
            let (reader, block) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
            reader.read(block, |bytes, _| Some(whole_chars(bytes).len()))?;
            Ok((!block.bytes.is_empty()).then_some(block.text()?.to_owned()))
        })
        .map_err(|fault| raise(py, &self.name, fault))
    }
}

fn raise(py: Python, name: &str, fault: Fault) -> PyErr {
    match fault {
        Fault::Data { line: Some(line), cause, .. } => PyValueError::new_err(format!("{name}:{line}: {cause}")),
        Fault::Read(error) => {
            let error = os_error(error);
            error.value(py).setattr("filename", name).err().unwrap_or(error)
        }
        Fault::OutOfMemory => PyMemoryError::new_err(fault.to_string()),
        other => PyValueError::new_err(format!("{name}: {other}")),
    }
}
