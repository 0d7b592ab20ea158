//! The only search of one text, between a format and an operation.

use std::io::Write;

use super::fields::Path;
use super::hits::Hits;
use super::operations::{Answer, Search};
use super::sieve::Sieve;
use super::tally::Position;
use super::{Fault, Job, Result, Tally};
use crate::split::{Span, SpanList};

/// Where a text is in its file. It is asked only about texts that hold a token.
pub trait Place {
    /// The position of a byte of the text. The offsets rise from call to call.
    fn position(&mut self, offset: usize) -> Position;

    /// Writes the text's field to an empty path.
    fn field(&self, _path: &mut Path) {}
}

/// Takes a block's texts, tallies their tokens, and gets the operation's answers.
pub struct Examiner<'a> {
    /// What is being done.
    pub job: &'a Job<'a>,
    /// `None` if every text must be examined.
    pub sieve: Option<&'a Sieve<'a>>,
    /// What the block held so far. The format ends the records.
    pub log: Log,
    /// The texts that were displayed.
    pub listing: Vec<u8>,
    found: SpanList,
    buffer: Vec<u8>,
}

/// What a block held.
pub struct Log {
    /// The sums.
    pub tally: Tally,
    /// `None` if they are not wanted.
    pub hits: Option<Hits>,
    file: usize,
    path: Path,
}

impl<'a> Examiner<'a> {
    /// For one thread's blocks of one file.
    pub fn new(job: &'a Job<'a>, sieve: Option<&'a Sieve<'a>>, file: usize, wants_hits: bool) -> Self {
        let (tally, listing, found, buffer, path) = Default::default();
        Self {
            job,
            sieve,
            log: Log { tally, hits: wants_hits.then(Hits::default), file, path },
            listing,
            found,
            buffer,
        }
    }

    /// What becomes of a text of the record at hand. A display is dealt with here, and counts as kept.
    #[inline]
    pub fn examine<'s>(&'s mut self, text: &'s [u8], place: &mut impl Place) -> Result<Answer<'s>> {
        self.search(text).map_err(|fault| fault.at(place.position(0).line))?;
        let line = self.found.first().map(|first| place.position(first.start).line);
        if line.is_some() {
            self.log.note(text, &self.found, place);
        }
        let mut line = || line.unwrap_or_else(|| place.position(0).line);
        match answer(self.job, text, &self.found, &mut self.buffer).map_err(|fault| fault.at(line()))? {
            Answer::Display(shown) => {
                write!(self.listing, "\x1b[2m{}:\x1b[0m ", line()).expect("a Vec takes any write");
                self.listing.extend_from_slice(shown);
                self.listing.push(b'\n');
                Ok(Answer::Keep)
            }
            other => Ok(other),
        }
    }

    /// What becomes of a text that belongs to no record, such as an entry of a dictionary. It is not tallied.
    pub fn consult<'s>(&'s mut self, text: &'s [u8]) -> Result<Answer<'s>> {
        self.search(text)?;
        answer(self.job, text, &self.found, &mut self.buffer)
    }

    /// Examines a text that belongs to the file as a whole, and that cannot change: the `kind` of the field `path`.
    pub fn examine_name(&mut self, name: &[u8], path: &str, kind: &str) -> Result<()> {
        struct Name<'a>(&'a str);

        impl Place for Name<'_> {
            fn position(&mut self, _: usize) -> Position {
                Position { record: 0, line: 0 }
            }

            fn field(&self, path: &mut Path) {
                path.key(self.0.as_bytes());
            }
        }

        match self.examine(name, &mut Name(path))? {
            Answer::Replace(_) | Answer::Drop(_) => {
                Err(Fault::data(format!("{kind} {path:?} holds a token. Rename it")))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn search(&mut self, text: &[u8]) -> Result<()> {
        self.found.clear();
        Ok(match self.job.operation.search() {
            Search::Occurrences(occurrences) => occurrences.find(text, &mut self.found),
            Search::Tokens(splitter) => splitter.split(text, &mut self.found),
        }?)
    }
}

impl Log {
    /// Tallies the tokens of one text.
    #[inline]
    pub fn note(&mut self, text: &[u8], found: &[Span], place: &mut impl Place) {
        self.path.clear();
        place.field(&mut self.path);
        if !self.path.general.is_empty() {
            self.tally.add_to_field(&self.path.general, found.len() as u64);
        }
        if let Some(hits) = &mut self.hits {
            hits.start_text(&self.path.exact);
        }
        for span in found {
            let position = place.position(span.start);
            self.tally.add(text, span, self.file, position);
            if let Some(hits) = &mut self.hits {
                hits.add(position, span.token);
            }
        }
    }

    /// Ends the record at hand. `has_text` is whether any of its named fields held text.
    #[inline]
    pub fn end_record(&mut self, has_text: bool) {
        self.tally.records += 1;
        self.tally.records_without_field += u64::from(!has_text);
    }

    /// The number of the record at hand.
    #[inline]
    pub fn record(&self) -> u64 {
        self.tally.records + 1
    }

    /// Counts a line that is passed over.
    pub fn skip_broken(&mut self, line: u64, cause: impl ToString) {
        self.tally.add_broken(self.file, line, cause);
    }
}

#[inline]
fn answer<'s>(job: &'s Job, text: &'s [u8], found: &'s [Span], buffer: &'s mut Vec<u8>) -> Result<Answer<'s>> {
    if found.is_empty() && matches!(job.operation.search(), Search::Occurrences(_)) {
        return Ok(Answer::Keep);
    }
    buffer.clear();
    Ok(job.operation.answer(text, found, buffer)?)
}
