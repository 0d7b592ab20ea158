//! Whole vocabularies, which stay in Rust while Python asks for the few pieces that it needs.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};

use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};

use super::TokenMapError;
use crate::vocabulary::{self, Piece, gguf, json, sentencepiece};

type ByKey<T> = HashMap<String, T>;

/// The vocabulary of a `tokenizer.json`, a GGUF file or a SentencePiece model.
#[pyclass(frozen, module = "toksplit._core")]
pub struct Pieces(vocabulary::Pieces);

#[pymethods]
impl Pieces {
    fn __len__(&self) -> usize {
        self.0.iter().len()
    }

    /// The id, text and kind of each piece that has one of `kinds`.
    fn of_kinds(&self, kinds: Vec<u8>) -> PyResult<Vec<(u32, &str, u8)>> {
        let broken = |id| TokenMapError::new_err(format!("the token with id {id} is not UTF-8"));
        let wanted = self.0.iter().filter(|piece| kinds.contains(&piece.kind));
        wanted.map(|Piece { id, text, kind }| Ok((id, str::from_utf8(text).map_err(|_| broken(id))?, kind))).collect()
    }

    /// The text of the piece with this id, if there is one and it is UTF-8.
    fn text(&self, id: u64) -> Option<&str> {
        str::from_utf8(self.0.iter().find(|piece| u64::from(piece.id) == id)?.text).ok()
    }

    /// The id of each of `contents`, if it is a piece.
    fn ids(&self, contents: Vec<PyBackedStr>) -> Vec<Option<u32>> {
        self.0.ids(&contents.iter().map(|content| content.as_bytes()).collect::<Vec<_>>())
    }
}

/// The pieces, the strings and the whole numbers in the header of an open GGUF file, of which `head` is read already.
#[pyfunction]
pub fn read_gguf(head: &[u8], file: Bound<PyAny>) -> PyResult<(Pieces, ByKey<String>, ByKey<u64>)> {
    let mut file = File { file, error: None };
    let header = gguf::read(BufReader::with_capacity(1 << 18, head.chain(&mut file)));
    let header = header.map_err(|error| file.error.unwrap_or_else(|| error.into()))?;
    Ok((Pieces(header.pieces), header.strings, header.numbers))
}

/// The pieces of a SentencePiece model, and its ids for the unknown piece, the start and the end.
#[pyfunction]
pub fn read_sentencepiece(data: &[u8]) -> PyResult<(Pieces, [u64; 3])> {
    let model = sentencepiece::read(data)?;
    Ok((Pieces(model.pieces), model.role_ids))
}

/// The start and the end of the `model` or `vocab` in a JSON object, and the pieces of that `model`.
#[pyfunction]
pub fn outline_json(document: &[u8]) -> PyResult<(usize, usize, Pieces)> {
    let json::Outline { bulk, pieces } = json::outline(document)?;
    Ok((bulk.start, bulk.end, Pieces(pieces)))
}

/// A Python file. What its `read` raises is kept, to be raised as it is.
struct File<'py> {
    file: Bound<'py, PyAny>,
    error: Option<PyErr>,
}

impl Read for File<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.file.call_method1("read", (buffer.len(),)).and_then(|block| Ok(block.extract::<PyBackedBytes>()?)) {
            Ok(block) => (&block[..]).read(buffer),
            Err(error) => {
                self.error = Some(error);
                Err(io::ErrorKind::Other.into())
            }
        }
    }
}
