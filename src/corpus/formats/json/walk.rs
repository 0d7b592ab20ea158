//! One pass over a JSON value: finds its texts, and copies everything around them as it stands.

use std::collections::HashMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::broken;
use crate::corpus::examiner::{Examiner, Place};
use crate::corpus::fields::{Path, Scope, Shape, extended, name_taken};
use crate::corpus::io::LineCounter;
use crate::corpus::operations::{Answer, Product};
use crate::corpus::sieve::Marks;
use crate::corpus::tally::Position;
use crate::corpus::{Fault, Remedy, Result, Tally};
use crate::json::{Key, Scanner, SyntaxError, join_surrogates, write_string};

/// For the message that a field is missing, a block's first record shows its fields, and this many that have no text.
const SAMPLED_RECORDS: u64 = 16;
/// A string with a token within this many bytes of its start is decoded at once, and not skipped over first.
const NEAR: usize = 16;
/// How often an edit may join surrogates to a new token before the text is refused.
const MAX_REJOINS: usize = 16;

/// Why a walk ended early.
pub enum Stop {
    /// The JSON is broken.
    Syntax(SyntaxError),
    /// Something else is wrong at this byte.
    Fault(usize, Fault),
}

impl Stop {
    /// `line_at` gives the line of a byte.
    pub fn into_fault(self, line_at: impl FnOnce(usize) -> u64) -> Fault {
        match self {
            Self::Syntax(error) => broken(&error).at(line_at(error.at)),
            Self::Fault(at, fault) => fault.at(line_at(at)),
        }
    }
}

impl From<SyntaxError> for Stop {
    fn from(error: SyntaxError) -> Self {
        Self::Syntax(error)
    }
}

/// Where the walked bytes are in their file.
pub enum Origin<'a> {
    /// They are a block of records.
    Block(LineCounter<'a>),
    /// They are one field of a table's record.
    Cell(Position, Path),
}

/// A step from a record towards the value at hand.
enum Crumb<'a> {
    Key(Key<'a>),
    Index(usize),
}

/// Walks the values in some bytes.
pub struct Walk<'a, 'e> {
    /// Takes the texts.
    pub examiner: &'a mut Examiner<'e>,
    bytes: &'a [u8],
    origin: Origin<'a>,
    out: &'a mut Vec<u8>,
    product: Product,
    marks: Marks<'e>,
    crumbs: SmallVec<Crumb<'a>, 8>,
    /// The bytes up to here are in the output, or left out of it.
    copied: usize,
    decoded: Vec<u8>,
    segments: Vec<u8>,
    /// Whether the value at hand has text in a field that is read.
    pub has_text: bool,
    /// Whether the value at hand is to be dropped.
    pub is_dropped: bool,
}

impl<'a, 'e> Walk<'a, 'e> {
    /// Appends the product to `out`.
    pub fn new(
        examiner: &'a mut Examiner<'e>,
        bytes: &'a [u8],
        origin: Origin<'a>,
        out: &'a mut Vec<u8>,
    ) -> Result<Self> {
        let (product, marks) = (examiner.job.operation.product(), Marks::new(examiner.sieve, bytes)?);
        let (crumbs, copied, decoded, segments, has_text, is_dropped) = Default::default();
        Ok(Self {
            examiner,
            bytes,
            origin,
            out,
            product,
            marks,
            crumbs,
            copied,
            decoded,
            segments,
            has_text,
            is_dropped,
        })
    }

    /// Reads a record, and returns whether it survives.
    #[inline]
    pub fn record(&mut self, scanner: &mut Scanner<'a>) -> Result<bool, Stop> {
        scanner.peek();
        let (start, written, scope) = (scanner.at(), self.out.len(), self.examiner.job.fields.scope());
        (self.has_text, self.is_dropped) = (matches!(scope, Scope::Everything), false);
        if self.product == Product::Segmented {
            self.copied = start;
        }
        self.value(scanner, scope, None)?;
        if self.product == Product::Segmented {
            self.copy_until(scanner.at());
            if memchr::memchr2(b'\n', b'\r', &self.bytes[start..scanner.at()]).is_some() {
                join_lines(self.out, written);
            }
            self.out.push(b'\n');
        }

        let log = &mut self.examiner.log;
        log.end_record(self.has_text);
        let is_first = log.tally.records == 1 && matches!(scope, Scope::Named(_));
        if is_first || (!self.has_text && log.tally.records_without_field <= SAMPLED_RECORDS) {
            sample_fields(&mut Scanner::new(self.bytes, start), "", &mut log.tally)?;
        }
        Ok(!self.is_dropped)
    }

    /// Reads all of the bytes as one value that is no record of its own.
    pub fn document(&mut self, scope: Scope) -> Result<(), Stop> {
        let mut scanner = Scanner::new(self.bytes, 0);
        self.value(&mut scanner, scope, None)?;
        Ok(scanner.finish()?)
    }

    /// Keeps `range` out of a copy.
    pub fn leave_out(&mut self, range: Range<usize>) {
        if self.product.is_copy() {
            self.copy_until(range.start);
            self.copied = range.end;
        }
    }

    /// Whether a copy differs from the bytes so far.
    pub fn is_edited(&self) -> bool {
        self.copied > 0
    }

    /// Completes a copy.
    pub fn finish(mut self) {
        self.leave_out(self.bytes.len()..self.bytes.len());
    }

    fn copy_until(&mut self, end: usize) {
        crate::stop::append(self.out, &self.bytes[self.copied..end]);
        self.copied = end;
    }

    /// `segments` gets a value of the same shape, with a list for each text.
    #[inline]
    fn value(
        &mut self,
        scanner: &mut Scanner<'a>,
        scope: Scope,
        mut segments: Option<&mut Vec<u8>>,
    ) -> Result<(), Stop> {
        if let Scope::Outside = scope {
            return Ok(scanner.skip_value()?);
        }
        let shape = match scanner.peek() {
            Some(b'"') => Shape::Text,
            Some(b'[') => Shape::List,
            Some(b'{') => Shape::Object,
            Some(b'n') => Shape::Null,
            Some(b't' | b'f') => Shape::Other("true or false"),
            _ => Shape::Other("a number"),
        };
        let start = scanner.at();
        match scope.meet(shape) {
            Ok(bits) => self.examiner.log.tally.fields_met |= bits,
            // Broken syntax is the better explanation.
            Err(fault) => return Err(scanner.skip_value().map_or_else(Stop::Syntax, |()| Stop::Fault(start, fault))),
        }
        match shape {
            Shape::Text => self.string(scanner, segments),
            Shape::List => self.list(scanner, scope, segments),
            _ => {
                mirror(&mut segments, "null");
                if shape == Shape::Object { self.object(scanner, scope) } else { Ok(scanner.skip_value()?) }
            }
        }
    }

    fn list(
        &mut self,
        scanner: &mut Scanner<'a>,
        scope: Scope,
        mut segments: Option<&mut Vec<u8>>,
    ) -> Result<(), Stop> {
        mirror(&mut segments, "[");
        let mut index = 0;
        scanner.elements(|scanner| {
            mirror(&mut segments, if index > 0 { "," } else { "" });
            self.crumbs.push(Crumb::Index(index));
            self.value(scanner, scope.element(), segments.as_deref_mut())?;
            self.crumbs.pop();
            index += 1;
            Ok::<_, Stop>(())
        })?;
        mirror(&mut segments, "]");
        Ok(())
    }

    fn object(&mut self, scanner: &mut Scanner<'a>, scope: Scope) -> Result<(), Stop> {
        let start = scanner.at();
        let (mut has_new_key, mut added, mut may_be_taken) = (false, SmallVec::<&str, 2>::new(), false);
        scanner.members(|scanner, key| {
            self.crumbs.push(Crumb::Key(key));
            if let Scope::Everything = scope {
                if key.is_escaped || self.marks.touch(key.place()) {
                    has_new_key |= self.text(&key.text(), key.place(), None)?;
                }
                self.value(scanner, scope, None)?;
            } else {
                let (name, is_segmented) = (key.text(), self.product == Product::Segmented);
                let member = scope.member(&name);
                may_be_taken |= is_segmented && name.ends_with(b"segments");
                match member.segments_name().filter(|_| is_segmented) {
                    Some(name) => added.push(self.add_segments(scanner, member, name).map(|()| name)?),
                    None => self.value(scanner, member, None)?,
                }
            }
            self.crumbs.pop();
            Ok::<_, Stop>(())
        })?;
        if has_new_key {
            self.check_keys(start)?;
        }
        if may_be_taken {
            Scanner::new(self.bytes, start).members(|scanner, key| {
                match added.iter().find(|name| name.as_bytes() == &*key.text()) {
                    Some(name) => Err(Stop::Fault(scanner.at(), name_taken(name))),
                    None => Ok(scanner.skip_value()?),
                }
            })?;
        }
        Ok(())
    }

    fn add_segments(&mut self, scanner: &mut Scanner<'a>, scope: Scope, name: &str) -> Result<(), Stop> {
        let mut segments = std::mem::take(&mut self.segments);
        segments.clear();
        self.value(scanner, scope, Some(&mut segments))?;
        self.copy_until(scanner.at());
        self.out.push(b',');
        write_string(name.as_bytes(), self.out);
        self.out.push(b':');
        self.out.extend_from_slice(&segments);
        self.segments = segments;
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, scanner: &mut Scanner<'a>, segments: Option<&mut Vec<u8>>) -> Result<(), Stop> {
        self.has_text = true;
        let start = scanner.at();
        if !self.marks.touch(start..start + NEAR) {
            let (place, may_hide) = scanner.skip_string(|code| self.marks.minds_escape(code))?;
            if !may_hide && !self.marks.touch(place) {
                return Ok(());
            }
            scanner.go_back(start);
        }
        let mut decoded = std::mem::take(&mut self.decoded);
        let text = scanner.string(&mut decoded)?;
        self.text(text, start..scanner.at(), segments)?;
        self.decoded = decoded;
        Ok(())
    }

    /// Examines one text, which is written at `place`. Returns whether it was replaced.
    fn text(&mut self, text: &[u8], place: Range<usize>, segments: Option<&mut Vec<u8>>) -> Result<bool, Stop> {
        let stop = |fault| Stop::Fault(place.start, fault);
        let mut here = Here {
            origin: &mut self.origin,
            crumbs: &self.crumbs,
            start: place.start,
            record: self.examiner.log.record(),
        };
        match (self.examiner.examine(text, &mut here).map_err(stop)?, segments) {
            (Answer::Replace(edited), _) => {
                crate::stop::append(self.out, &self.bytes[self.copied..place.start]);
                self.copied = place.end;
                match join_surrogates(edited) {
                    None => write_string(edited, self.out),
                    Some(joined) => write_string(&self.settled(joined).map_err(stop)?, self.out),
                }
                return Ok(true);
            }
            (Answer::Drop(_), _) => self.is_dropped = true,
            (Answer::Segments(parts), Some(segments)) => parts.write_json(segments),
            (Answer::Segments(_), None) => {
                return Err(stop(
                    Fault::data("this text is in no object, so its segments have no place").with(Remedy::Fields),
                ));
            }
            (Answer::Keep | Answer::Display(_), _) => {}
        }
        Ok(false)
    }

    /// Edits a text again, in which an edit has joined two surrogates, because their character may complete a token.
    #[cold]
    fn settled(&mut self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        for _ in 0..MAX_REJOINS {
            let Answer::Replace(edited) = self.examiner.consult(&text)? else { return Ok(text) };
            text = join_surrogates(edited).unwrap_or_else(|| edited.to_vec());
        }
        Err(Fault::data("this text nests tokens in lone surrogates too deeply to be edited").with(Remedy::Drop))
    }

    /// Refuses the object at `start` if editing has made two of its keys equal: a reader would lose one's value.
    #[cold]
    fn check_keys(&mut self, start: usize) -> Result<(), Stop> {
        let mut originals = HashMap::new();
        Scanner::new(self.bytes, start).members(|scanner, key| {
            let stop = |fault| Stop::Fault(key.place().start, fault);
            let edited = self.settled(key.text().into()).map_err(stop)?;
            if *originals.entry(edited.clone()).or_insert(key.text()) != key.text() {
                return Err(stop(keys_collide(&edited)));
            }
            Ok(scanner.skip_value()?)
        })
    }
}

/// The fault of an edit that makes two keys or two columns' names equal.
pub fn keys_collide(name: &[u8]) -> Fault {
    Fault::data(format!("two names would both become {:?}", String::from_utf8_lossy(name)))
}

/// The place of the text at hand.
struct Here<'h, 'a> {
    origin: &'h mut Origin<'a>,
    crumbs: &'h [Crumb<'a>],
    start: usize,
    record: u64,
}

impl Place for Here<'_, '_> {
    #[inline]
    fn position(&mut self, _: usize) -> Position {
        match self.origin {
            Origin::Block(lines) => Position { record: self.record, line: lines.line_at(self.start) },
            Origin::Cell(position, _) => *position,
        }
    }

    fn field(&self, path: &mut Path) {
        if let Origin::Cell(_, cell) = &self.origin {
            path.clone_from(cell);
        }
        for crumb in self.crumbs {
            match crumb {
                Crumb::Key(key) => path.key(&key.text()),
                Crumb::Index(index) => path.index(*index),
            }
        }
    }
}

#[inline]
fn mirror(segments: &mut Option<&mut Vec<u8>>, json: &str) {
    if let Some(segments) = segments {
        segments.extend_from_slice(json.as_bytes());
    }
}

/// Puts the JSON in `out[start..]` on one line. Its strings hold no raw line breaks.
fn join_lines(out: &mut Vec<u8>, start: usize) {
    let json = out.split_off(start);
    let mut line_start = 0;
    for end in memchr::memchr2_iter(b'\n', b'\r', &json).chain([json.len()]) {
        out.extend_from_slice(json[line_start..end].trim_ascii_start());
        line_start = end + 1;
    }
}

fn sample_fields(scanner: &mut Scanner, path: &str, tally: &mut Tally) -> Result<(), SyntaxError> {
    let is_wanted = tally.wants_fields() && path.len() < 200;
    match scanner.peek() {
        Some(b'{') if is_wanted => scanner.members(|scanner, key| {
            sample_fields(scanner, &extended(path, Some(&String::from_utf8_lossy(&key.text()))), tally)
        }),
        Some(b'[') if is_wanted => scanner.elements(|scanner| sample_fields(scanner, &extended(path, None), tally)),
        _ => {
            if is_wanted {
                tally.see_field(path.into());
            }
            scanner.skip_value()
        }
    }
}
