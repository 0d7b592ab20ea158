//! The stretches of a text from an opening string to a closing token.

use std::ops::Range;

use super::for_each_bare;
use crate::error::{Error, Result};
use crate::split::Splitter;
use crate::text::{Unit, encode};

pub struct Between<'a> {
    splitter: &'a Splitter,
    opener: u32,
    /// What must follow the opening token, compared raw.
    header: &'a str,
    closers: &'a [u32],
    include_close: bool,
}

impl<'a> Between<'a> {
    pub fn new(splitter: &'a Splitter, open: &'a str, closers: &'a [u32], include_close: bool) -> Result<Self> {
        let mut first = None;
        for_each_bare(splitter, open.as_bytes(), |span| _ = first.get_or_insert(span))?;
        let Some(first) = first.filter(|span| span.start == 0) else {
            return Err(Error::Input(format!("open must start with a selected token, but {open:?} does not")));
        };
        Ok(Self { splitter, opener: first.token, header: &open[first.end..], closers, include_close })
    }

    pub fn find<U: Unit>(&self, text: &[U]) -> Result<Vec<Range<usize>>> {
        let Some(header) = encode::<U>(self.header) else { return Ok(Vec::new()) };
        let mut stretches = Vec::new();
        let mut opened = None;
        for_each_bare(self.splitter, text, |span| {
            if let Some(start) = opened {
                if span.start < start || !self.closers.contains(&span.token) {
                    return;
                }
                stretches.push(start..if self.include_close { span.end } else { span.start });
                opened = None;
                // A token that both opens and closes works like a quotation mark, unless a header tells them apart.
                if header.is_empty() {
                    return;
                }
            }
            if span.token == self.opener && text[span.end..].starts_with(&header) {
                opened = Some(span.end + header.len());
            }
        })?;
        stretches.extend(opened.map(|start| start..text.len()));
        Ok(stretches)
    }
}
