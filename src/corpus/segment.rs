//! A part of a split text, as JSON.

use std::ops::Range;

use crate::json::write_string;
use crate::split::Splitter;

/// Writes the token, or else `plain`, with its place in code points.
#[inline]
pub fn write_segment(splitter: &Splitter, token: Option<u32>, plain: &[u8], place: Range<usize>, out: &mut Vec<u8>) {
    let mut digits = itoa::Buffer::new();
    out.extend_from_slice(br#"{"text":"#);
    if let Some(token) = token.map(|token| &splitter.tokens()[token as usize]) {
        write_string(token.content.as_bytes(), out);
        out.extend_from_slice(br#","is_token":true,"id":"#);
        out.extend_from_slice(token.id.map_or("null", |id| digits.format(id)).as_bytes());
    } else {
        write_string(plain, out);
        out.extend_from_slice(br#","is_token":false,"id":null"#);
    }
    out.extend_from_slice(br#","start":"#);
    out.extend_from_slice(digits.format(place.start).as_bytes());
    out.extend_from_slice(br#","end":"#);
    out.extend_from_slice(digits.format(place.end).as_bytes());
    out.push(b'}');
}
