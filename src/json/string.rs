//! The escapes in a JSON string. Decoded text is UTF-8, in which a lone surrogate is coded like any code point.

use std::io::Write;

use super::stops::{SURROGATE_LEAD, Stops, next_stop};

/// The code point of the escape that `bytes` starts with, and the escape's length.
#[inline(always)]
pub fn read_escape(bytes: &[u8]) -> Option<(u32, usize)> {
    let byte = match *bytes.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'n' => b'\n',
        b't' => b'\t',
        b'r' => b'\r',
        b'b' => 8,
        b'f' => 12,
        _ => {
            let unit = read_utf16(bytes)?;
            return Some(match unit {
                0xD800..0xDC00 if let Some(low @ 0xDC00..0xE000) = read_utf16(&bytes[6..]) => {
                    (0x1_0000 + ((unit - 0xD800) << 10) + (low - 0xDC00), 12)
                }
                _ => (unit, 6),
            });
        }
    };
    Some((byte.into(), 2))
}

#[inline(always)]
fn read_utf16(bytes: &[u8]) -> Option<u32> {
    /// A digit's value, or all ones.
    const HEX: [i8; 256] = {
        let (mut table, mut byte) = ([-1; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                table[byte] = value as i8;
            }
            byte += 1;
        }
        table
    };
    let [b'\\', b'u', digits @ ..] = bytes.first_chunk::<6>()? else { return None };
    digits.iter().fold(0, |unit, &digit| unit << 4 | i32::from(HEX[usize::from(digit)])).try_into().ok()
}

#[inline(always)]
pub fn push_code_point(code: u32, out: &mut Vec<u8>) {
    let tail = |shift: u32| 0x80 | (code >> shift & 0x3F) as u8;
    match code {
        ..0x80 => out.push(code as u8),
        0x80..0x800 => out.extend([0xC0 | (code >> 6) as u8, tail(0)]),
        0x800..0x1_0000 => out.extend([0xE0 | (code >> 12) as u8, tail(6), tail(0)]),
        _ => out.extend([0xF0 | (code >> 18) as u8, tail(12), tail(6), tail(0)]),
    }
}

/// Any bytes with the escapes in them decoded.
pub fn unescaped(mut bytes: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::new();
    while let Some(at) = memchr::memchr(b'\\', bytes) {
        let (code, len) = read_escape(&bytes[at..]).unwrap_or((b'\\'.into(), 1));
        decoded.extend_from_slice(&bytes[..at]);
        push_code_point(code, &mut decoded);
        bytes = &bytes[at + len..];
    }
    [&decoded, bytes].concat()
}

/// `text` as it would read back from JSON, if that differs: two lone surrogates side by side make one character.
pub fn join_surrogates(text: &[u8]) -> Option<Vec<u8>> {
    let is_pair = |at: usize| matches!(text[at..], [_, 0xA0..=0xAF, _, SURROGATE_LEAD, 0xB0..=0xBF, ..]);
    memchr::memchr_iter(SURROGATE_LEAD, text).find(|&at| is_pair(at))?;
    let (mut written, mut joined) = (Vec::new(), Vec::new());
    write_string(text, &mut written);
    super::Scanner::new(&written, 0).string(&mut joined).expect("it was written as JSON");
    Some(joined)
}

/// Appends `text` as a JSON string.
pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    let mut at = 0;
    out.push(b'"');
    loop {
        let stop = next_stop(text, at, Stops::EscapesAndSurrogates);
        out.extend_from_slice(&text[at..stop]);
        let mut len = 1;
        match text[stop..] {
            [] => return out.push(b'"'),
            [byte @ (b'"' | b'\\'), ..] => out.extend([b'\\', byte]),
            [b'\n', ..] => out.extend(*b"\\n"),
            [b'\t', ..] => out.extend(*b"\\t"),
            [b'\r', ..] => out.extend(*b"\\r"),
            [SURROGATE_LEAD, second @ 0xA0..=0xBF, third, ..] => {
                write_utf16(0xD000 | u32::from(second & 0x3F) << 6 | u32::from(third & 0x3F), out);
                len = 3;
            }
            [SURROGATE_LEAD, ..] => out.push(SURROGATE_LEAD),
            [control, ..] => write_utf16(control.into(), out),
        }
        at = stop + len;
    }
}

#[cold]
fn write_utf16(unit: u32, out: &mut Vec<u8>) {
    write!(out, "\\u{unit:04x}").expect("a Vec takes any write");
}
