//! The parts of a split text.

use core::fmt::NumBuffer;
use std::ops::Range;

use crate::json::write_string;
use crate::split::{Span, for_each_part};
use crate::text::CharOffsets;
use crate::token::Token;

/// A token, or the plain text between two.
pub struct Segment<'a> {
    /// `None` for plain text.
    pub token: Option<&'a Token>,
    /// The plain text, or the token's content.
    pub text: &'a [u8],
    /// Its place in code points, with the whitespace that a token strips.
    pub chars: Range<usize>,
}

impl<'a> Segment<'a> {
    /// `written` is how the text spells it.
    #[inline]
    pub fn new(token: Option<&'a Token>, written: &'a [u8], chars: Range<usize>) -> Self {
        Self { token, text: token.map_or(written, |token| token.content.as_bytes()), chars }
    }

    /// The token's id, if it is one and has one.
    pub fn id(&self) -> Option<i64> {
        self.token?.id
    }

    /// Appends it as a JSON object.
    #[inline]
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let mut digits = NumBuffer::new();
        out.extend_from_slice(br#"{"text":"#);
        write_string(self.text, out);
        if self.token.is_some() {
            out.extend_from_slice(br#","is_token":true,"id":"#);
            let mut digits = NumBuffer::new();
            out.extend_from_slice(self.id().map_or("null", |id| id.format_into(&mut digits)).as_bytes());
        } else {
            out.extend_from_slice(br#","is_token":false,"id":null"#);
        }
        out.extend_from_slice(br#","start":"#);
        out.extend_from_slice(self.chars.start.format_into(&mut digits).as_bytes());
        out.extend_from_slice(br#","end":"#);
        out.extend_from_slice(self.chars.end.format_into(&mut digits).as_bytes());
        out.push(b'}');
    }
}

/// All segments of one text.
pub struct Segments<'a> {
    /// The map.
    pub tokens: &'a [Token],
    /// The whole text.
    pub text: &'a [u8],
    /// Its tokens.
    pub spans: &'a [Span],
}

impl<'a> Segments<'a> {
    /// Visits them in order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(Segment<'a>)) {
        let (mut offsets, mut start) = (CharOffsets::new(self.text), 0);
        let Ok(()) = for_each_part::<!>(self.spans, 0..self.text.len(), |part| {
            let (token, end) = (part.token.map(|token| &self.tokens[token as usize]), offsets.at(part.end));
            visit(Segment::new(token, &self.text[part.start..part.end], std::mem::replace(&mut start, end)..end));
            Ok(())
        });
    }

    /// Appends them as a JSON array.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        out.push(b'[');
        let first = out.len();
        self.for_each(|segment| {
            out.extend((out.len() > first).then_some(b','));
            segment.write_json(out);
        });
        out.push(b']');
    }
}
