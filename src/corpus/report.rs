//! What a run found. It is the same however the blocks fell to the threads.

use std::collections::{BTreeSet, HashMap};

use super::{Fields, Result};
use crate::split::{Span, Splitter};
use crate::text::char_start;

const EXAMPLES_PER_TOKEN: u64 = 2;
const MAX_EXAMPLES: usize = 1000;
const CONTEXT_BYTES: usize = 30;
const MAX_FIELDS_SEEN: usize = 50;

#[derive(Default)]
pub struct Report {
    /// Records, or lines of text.
    pub records: u64,
    /// Those of them that hold a token.
    pub affected: u64,
    /// By token index. Only a scan fills it.
    pub counts: Vec<u64>,
    pub examples: Vec<Example>,
    /// A bit for each of the wanted fields that some record has.
    pub fields_found: u64,
    /// A sample of the fields that the records have instead.
    pub fields_seen: BTreeSet<String>,
    /// Whether the output has no line break at its end.
    pub ends_within_line: bool,
    /// The first and the last affected line of each block. A long line may be in several.
    pub(super) line_ranges: Vec<(u64, u64)>,
}

pub struct Example {
    pub token: u32,
    pub line: u64,
    /// The text before the token, the token as it was written, and the text after it.
    pub context: [String; 3],
    position: u64,
}

impl Report {
    pub fn new(splitter: &Splitter) -> Self {
        Self { counts: vec![0; splitter.tokens().len()], ..Self::default() }
    }

    /// Counts one occurrence in `text`. Its `position` orders it among the others of the file.
    #[inline(always)]
    pub fn add(&mut self, text: &[u8], span: &Span, position: u64, line: impl FnOnce() -> u64) {
        let count = &mut self.counts[span.token as usize];
        *count += 1;
        if *count <= EXAMPLES_PER_TOKEN && self.examples.len() < MAX_EXAMPLES {
            self.examples.push(Example { token: span.token, line: line(), context: context(text, span), position });
        }
    }

    pub fn merged(reports: impl IntoIterator<Item = Self>) -> Self {
        let mut reports = reports.into_iter();
        let mut whole = reports.next().unwrap_or_default();
        for part in reports {
            whole.records += part.records;
            whole.affected += part.affected;
            whole.counts.iter_mut().zip(part.counts).for_each(|(sum, count)| *sum += count);
            whole.examples.extend(part.examples);
            whole.fields_found |= part.fields_found;
            whole.fields_seen.extend(part.fields_seen);
            whole.line_ranges.extend(part.line_ranges);
        }
        let mut ranges = std::mem::take(&mut whole.line_ranges);
        ranges.sort_unstable();
        whole.affected -= ranges.windows(2).filter(|pair| pair[0].1 == pair[1].0).count() as u64;

        let mut shown = HashMap::new();
        whole.examples.sort_by_key(|example| example.position);
        whole.examples.retain(|e| *shown.entry(e.token).and_modify(|n| *n += 1).or_insert(1) <= EXAMPLES_PER_TOKEN);
        whole.examples.truncate(MAX_EXAMPLES);
        whole
    }

    pub(super) fn wants_fields(&self) -> bool {
        self.fields_seen.len() < MAX_FIELDS_SEEN
    }

    pub(super) fn check_fields(&self, fields: &Fields) -> Result<()> {
        let seen: Vec<&str> = self.fields_seen.iter().map(String::as_str).take(MAX_FIELDS_SEEN).collect();
        if self.records == 0 { Ok(()) } else { Ok(fields.check(self.fields_found, &seen)?) }
    }
}

#[cold]
fn context(text: &[u8], span: &Span) -> [String; 3] {
    let start = char_start(text, span.start.saturating_sub(CONTEXT_BYTES));
    let end = char_start(text, text.len().min(span.end + CONTEXT_BYTES)).max(span.end);
    [start..span.start, span.start..span.end, span.end..end].map(|range| String::from_utf8_lossy(&text[range]).into())
}
