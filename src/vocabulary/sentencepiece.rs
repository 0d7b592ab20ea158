//! A SentencePiece model: the few fields of its protobuf that name tokens.

use super::{NORMAL, Pieces, check_entries, cut_off, damaged};
use crate::error::Result;

/// A model's pieces, and the ids that its trainer gave to the roles. An id past the pieces stands for none.
#[derive(Debug, PartialEq, Eq)]
pub struct Model {
    /// The vocabulary.
    pub pieces: Pieces,
    /// The ids of the unknown piece, and of those that begin and end a sentence.
    pub role_ids: [u64; 3],
}

/// Reads a whole `ModelProto`.
pub fn read(mut file: &[u8]) -> Result<Model> {
    let (mut pieces, mut role_ids) = (Pieces::default(), None);
    while let Some(field) = next_field(&mut file)? {
        match field {
            (1, Value::Bytes(piece)) => read_piece(piece, &mut pieces)?,
            (2, Value::Bytes(trainer)) => role_ids = Some(read_role_ids(trainer)?),
            _ => {}
        }
    }
    // A protobuf has no end mark, but the trainer's settings follow the last piece.
    Ok(Model { pieces, role_ids: role_ids.ok_or_else(cut_off)? })
}

fn read_piece(mut message: &[u8], pieces: &mut Pieces) -> Result<()> {
    let (mut text, mut kind) = (&[][..], NORMAL);
    while let Some(field) = next_field(&mut message)? {
        match field {
            (1, Value::Bytes(bytes)) => text = bytes,
            (3, Value::Number(number)) => kind = number,
            _ => {}
        }
    }
    pieces.push_kind(kind);
    pieces.push_text(text);
    check_entries(pieces.ends.len() as u64)
}

fn read_role_ids(mut message: &[u8]) -> Result<[u64; 3]> {
    let mut ids = [0, 1, 2];
    while let Some(field) = next_field(&mut message)? {
        if let (number @ 40..=42, Value::Number(id)) = field {
            ids[number as usize - 40] = id;
        }
    }
    Ok(ids)
}

enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    Float,
}

/// Takes a field from the front of a message, and gives its number and value.
fn next_field<'a>(message: &mut &'a [u8]) -> Result<Option<(u64, Value<'a>)>> {
    if message.is_empty() {
        return Ok(None);
    }
    let key = varint(message)?;
    let value = match key & 7 {
        0 => Value::Number(varint(message)?),
        1 => take(message, 8).map(|_| Value::Float)?,
        2 => varint(message).and_then(|len| take(message, len)).map(Value::Bytes)?,
        5 => take(message, 4).map(|_| Value::Float)?,
        _ => return Err(damaged("a field has an unknown type")),
    };
    Ok(Some((key >> 3, value)))
}

fn take<'a>(message: &mut &'a [u8], len: u64) -> Result<&'a [u8]> {
    usize::try_from(len).ok().and_then(|len| message.split_off(..len)).ok_or_else(cut_off)
}

fn varint(message: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = message.split_off_first().ok_or_else(cut_off)?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(damaged("a number is too long"))
}
