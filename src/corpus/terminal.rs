//! Text for a terminal. Data must never reach it as a control sequence.

use std::io::Write;
use std::ops::Range;

use crate::split::{Span, for_each_part};

/// Whether line breaks and tabs are escaped too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Line breaks and tabs stay.
    Kept,
    /// They are, so the text stays on one line.
    OneLine,
}

/// Appends `text` with its control characters escaped, and those that reorder a line too.
pub fn write_printable(text: &[u8], layout: Layout, out: &mut Vec<u8>) {
    let text = String::from_utf8_lossy(text);
    for (at, c) in text.char_indices() {
        let lays_out = c == '\n' || c == '\t' || text[at..].starts_with("\r\n");
        let reorders = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !(lays_out && layout == Layout::Kept)) {
            out.extend(c.escape_default().map(|ascii| ascii as u8));
        } else {
            out.extend(c.encode_utf8(&mut [0; 4]).bytes());
        }
    }
}

/// Appends `range` of a text, with `spans` in reverse video. Colors tell neighbouring tokens apart.
pub fn write_highlighted(text: &[u8], spans: &[Span], range: Range<usize>, color: bool, out: &mut Vec<u8>) {
    for_each_part(spans, range, |part| {
        let text = &text[part.start..part.end];
        let Some(token) = part.token else {
            write_printable(text, Layout::Kept, out);
            return Ok(());
        };
        if color { write!(out, "\x1b[7;{}m", 31 + token % 6) } else { write!(out, "\x1b[7m") }?;
        write_printable(text, Layout::OneLine, out);
        // A line break in a token is shown as an escape, and then still breaks the line.
        write!(out, "\x1b[0m{}", if text.ends_with(b"\n") { "\n" } else { "" })
    })
    .expect("a Vec takes any write");
}
