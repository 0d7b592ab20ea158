//! What some records held, and the only code that adds two of those up.

use ahash::{AHashMap, RandomState};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::split::Span;
use crate::text::char_start;

const EXAMPLES_PER_TOKEN: u64 = 2;
const MAX_EXAMPLES: usize = 1000;
const CONTEXT_BYTES: usize = 30;
const MAX_PATHS: usize = 1000;
const OTHER_PATHS: &str = "*";
const MAX_BROKEN_LINES: usize = 5;
const MAX_FIELDS_SEEN: usize = 50;

/// The sums for a block, a file or a run. Files and tokens are known by their indices.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// Files that were read to their end.
    pub files: u64,
    /// Records, or lines of text.
    pub records: u64,
    /// Those of them that hold a token.
    pub records_affected: u64,
    /// Those with no text in any named field.
    pub records_without_field: u64,
    /// Lines that were passed over.
    pub records_broken: u64,
    /// The file, the line and the cause, for the first few of those.
    pub broken_lines: Vec<(usize, u64, String)>,
    /// Occurrences by token.
    pub counts: IndexMap<u32, u64, RandomState>,
    /// Occurrences by field path.
    pub fields: IndexMap<String, u64, RandomState>,
    /// The first occurrences of each token.
    pub examples: Vec<Example>,
    /// A bit for each named field that some record has.
    pub fields_met: u64,
    /// A sample of the fields that records have in place of the named ones.
    pub fields_seen: Vec<String>,
    /// The first and the last affected record, from 1. A long line of text can be in several tallies.
    affected: Option<(u64, u64)>,
}

/// One occurrence, with the text around it.
#[derive(Serialize, Deserialize)]
pub struct Example {
    token: u32,
    file: usize,
    line: u64,
    before: String,
    text: String,
    after: String,
}

/// Where an occurrence is.
#[derive(Clone, Copy)]
pub struct Position {
    /// From 1 within its tally. 0 is a table's header, which is no record.
    pub record: u64,
    /// The line, or the row of a table, from 1 within its file.
    pub line: u64,
}

impl Tally {
    /// Counts one occurrence in `text`.
    #[inline(always)]
    pub fn add(&mut self, text: &[u8], span: &Span, file: usize, Position { record, line }: Position) {
        let count = self.counts.entry(span.token).or_default();
        *count += 1;
        if *count <= EXAMPLES_PER_TOKEN && self.examples.len() < MAX_EXAMPLES {
            self.examples.push(Example::new(text, span, file, line));
        }
        if record != 0 && self.affected.is_none_or(|(_, last)| last != record) {
            self.records_affected += 1;
            self.affected = Some((self.affected.map_or(record, |(first, _)| first), record));
        }
    }

    /// Counts occurrences under their field's path.
    pub fn add_to_field(&mut self, path: &str, occurrences: u64) {
        match self.fields.get_mut(path) {
            Some(count) => *count += occurrences,
            None => _ = self.fields.insert(path.into(), occurrences),
        }
    }

    /// Counts a line that was passed over.
    pub fn add_broken(&mut self, file: usize, line: u64, cause: impl ToString) {
        self.records_broken += 1;
        if self.broken_lines.len() < MAX_BROKEN_LINES {
            self.broken_lines.push((file, line, cause.to_string()));
        }
    }

    /// Whether [`Self::see_field`] has room.
    pub fn wants_fields(&self) -> bool {
        self.fields_seen.len() < MAX_FIELDS_SEEN
    }

    /// Notes a field that a record has.
    pub fn see_field(&mut self, path: String) {
        if self.wants_fields() && !self.fields_seen.contains(&path) {
            self.fields_seen.push(path);
        }
    }

    /// Adds what came next in the input.
    pub fn append(&mut self, mut later: Self) {
        if let Some((first, last)) = later.affected.map(|(first, last)| (self.records + first, self.records + last)) {
            later.records_affected -= u64::from(self.affected.is_some_and(|(_, own_last)| own_last == first));
            self.affected = Some((self.affected.map_or(first, |(own_first, _)| own_first), last));
        }
        self.files += later.files;
        self.records += later.records;
        self.records_affected += later.records_affected;
        self.records_without_field += later.records_without_field;
        self.records_broken += later.records_broken;
        self.broken_lines.extend(later.broken_lines.into_iter().take(MAX_BROKEN_LINES - self.broken_lines.len()));
        self.fields_met |= later.fields_met;
        later.fields_seen.into_iter().for_each(|path| self.see_field(path));

        let mut added = AHashMap::new();
        for example in later.examples {
            let earlier = self.counts.get(&example.token).copied().unwrap_or(0);
            if self.examples.len() < MAX_EXAMPLES && earlier < EXAMPLES_PER_TOKEN {
                let rank = added.entry(example.token).or_insert(earlier);
                *rank += 1;
                self.examples.extend((*rank <= EXAMPLES_PER_TOKEN).then_some(example));
            }
        }
        for (token, count) in later.counts {
            *self.counts.entry(token).or_default() += count;
        }
        for (path, count) in later.fields {
            let has_room = self.fields.len() < MAX_PATHS || self.fields.contains_key(&path);
            self.add_to_field(if has_room { &path } else { OTHER_PATHS }, count);
        }
    }
}

impl Example {
    #[cold]
    fn new(text: &[u8], span: &Span, file: usize, line: u64) -> Self {
        let start = char_start(text, span.start.saturating_sub(CONTEXT_BYTES));
        let end = char_start(text, text.len().min(span.end + CONTEXT_BYTES)).max(span.end);
        let [before, text, after] = [start..span.start, span.start..span.end, span.end..end]
            .map(|range| String::from_utf8_lossy(&text[range]).into());
        Self { token: span.token, file, line, before, text, after }
    }
}
