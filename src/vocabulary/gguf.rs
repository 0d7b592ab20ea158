//! The header of a GGUF file: typed keys and values, which all come before the tensors.

use std::collections::HashMap;
use std::io::{self, BufRead, ErrorKind, Read};

use super::{Pieces, check_entries, cut_off, damaged};
use crate::error::{Error, Result};

const MAX_HEADER_BYTES: u64 = 512 << 20;
/// The format's own limit on a key. A longer value, such as a whole `tokenizer.json`, is passed over.
const MAX_KEPT_BYTES: u64 = 65_535;
const MAX_KEYS: u64 = 1 << 16;

const STRING: u64 = 8;
const ARRAY: u64 = 9;

/// What a header says, without its floats and the arrays that are not the vocabulary.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Empty in a file with no vocabulary, such as a later shard.
    pub pieces: Pieces,
    /// The short strings, by key.
    pub strings: HashMap<String, String>,
    /// The whole numbers, by key. A negative one reads as large.
    pub numbers: HashMap<String, u64>,
}

/// Reads from the start of a file to the end of its keys, and no further.
pub fn read(file: impl BufRead) -> Result<Header> {
    let mut reader = Reader { file, left: MAX_HEADER_BYTES, text: Vec::new() };
    if reader.number(4)? != u64::from(u32::from_le_bytes(*b"GGUF")) {
        return Err(damaged("it does not start with GGUF"));
    }
    match reader.number(4)? as u32 {
        2 | 3 => {}
        version if matches!(version.swap_bytes(), 2 | 3) => return Err(unsupported("a big-endian GGUF file")),
        version => return Err(unsupported(&format!("GGUF version {version}"))),
    }
    let (_tensors, keys) = (reader.count()?, reader.count()?);
    if keys > MAX_KEYS {
        return Err(damaged(&format!("it has {keys} keys, past the limit of {MAX_KEYS}")));
    }
    let mut header = Header::default();
    for _ in 0..keys {
        reader.entry(&mut header)?;
    }
    let Pieces { ends, kinds, .. } = &header.pieces;
    if !kinds.is_empty() && kinds.len() < ends.len() {
        return Err(damaged("it has fewer token types than tokens"));
    }
    Ok(header)
}

struct Reader<R> {
    file: R,
    /// How many more bytes the header may have.
    left: u64,
    text: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    fn entry(&mut self, header: &mut Header) -> Result<()> {
        let key = self.string()?.ok_or_else(|| damaged("a key is too long"))?;
        let key = String::from_utf8_lossy(key).into_owned();
        match self.number(4)? {
            STRING => {
                let value = self.string()?.map(|value| String::from_utf8_lossy(value).into_owned());
                header.strings.extend(value.map(|value| (key, value)));
            }
            ARRAY => self.array(&key, &mut header.pieces)?,
            kind if is_whole_number(kind) => _ = header.numbers.insert(key, self.number(width(kind)?)?),
            kind => self.skip(width(kind)?)?,
        }
        Ok(())
    }

    fn array(&mut self, key: &str, pieces: &mut Pieces) -> Result<()> {
        let (kind, count) = (self.number(4)?, self.count()?);
        match key {
            "tokenizer.ggml.tokens" if kind == STRING && pieces.ends.is_empty() => (0..count).try_for_each(|_| {
                pieces.push_text(self.string()?.ok_or_else(|| damaged("a token is too long"))?);
                Ok(())
            }),
            "tokenizer.ggml.token_type" if is_whole_number(kind) && pieces.kinds.is_empty() => {
                (0..count).try_for_each(|_| self.number(width(kind)?).map(|kind| pieces.push_kind(kind)))
            }
            "tokenizer.ggml.tokens" | "tokenizer.ggml.token_type" => {
                Err(damaged(&format!("{key} has the wrong type, or comes twice")))
            }
            _ if kind == STRING => (0..count).try_for_each(|_| self.string().map(drop)),
            _ => self.skip(count * width(kind)?),
        }
    }

    /// `None` for one that is too long to keep.
    fn string(&mut self) -> Result<Option<&[u8]>> {
        let len = self.number(8)?;
        if len > MAX_KEPT_BYTES {
            return self.skip(len).map(|()| None);
        }
        self.spend(len)?;
        self.text.resize(len as usize, 0);
        self.file.read_exact(&mut self.text).map_err(unreadable)?;
        Ok(Some(&self.text))
    }

    fn count(&mut self) -> Result<u64> {
        self.number(8).and_then(|count| check_entries(count).map(|()| count))
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        self.spend(width)?;
        let mut bytes = [0; 8];
        self.file.read_exact(&mut bytes[..width as usize]).map_err(unreadable)?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn skip(&mut self, len: u64) -> Result<()> {
        self.spend(len)?;
        let skipped = io::copy(&mut self.file.by_ref().take(len), &mut io::sink()).map_err(unreadable)?;
        if skipped < len { Err(cut_off()) } else { Ok(()) }
    }

    fn spend(&mut self, len: u64) -> Result<()> {
        let left = self.left.checked_sub(len);
        self.left = left.ok_or_else(|| damaged("a length takes its header past the limit of 512 MiB"))?;
        Ok(())
    }
}

fn is_whole_number(kind: u64) -> bool {
    matches!(kind, 0..=5 | 10 | 11)
}

/// The bytes in a value of a fixed size. Arrays of arrays are refused, as in llama.cpp.
fn width(kind: u64) -> Result<u64> {
    match kind {
        0 | 1 | 7 => Ok(1),
        2 | 3 => Ok(2),
        4..=6 => Ok(4),
        10..=12 => Ok(8),
        _ => Err(damaged(&format!("a value has the unexpected type {kind}"))),
    }
}

fn unsupported(what: &str) -> Error {
    Error::TokenMap(format!("this is {what}. Only little-endian files of versions 2 and 3 are read"))
}

fn unreadable(error: io::Error) -> Error {
    if error.kind() == ErrorKind::UnexpectedEof { cut_off() } else { Error::TokenMap(error.to_string()) }
}
