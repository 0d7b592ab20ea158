//! What the columnar formats share: which leaf columns are read, and visiting their texts in the order of a record.

use std::collections::HashSet;

use smallvec::SmallVec;

use super::json::{Origin, Walk, keys_collide};
use crate::corpus::examiner::{Examiner, Place};
use crate::corpus::fields::{Path, Scope, Shape, extended, name_taken};
use crate::corpus::file::Flush;
use crate::corpus::io::check_text;
use crate::corpus::operations::{Answer, Product};
use crate::corpus::tally::Position;
use crate::corpus::{Fault, Remedy, Result};
use crate::stop::append;

/// More hits than this wait for their turn to be written.
const HELD_HITS: usize = 1 << 16;

/// A step from a record towards a leaf. A map counts as a list of objects with a `key` and a `value`.
#[derive(Clone)]
pub enum Step {
    /// To a member, with its place among its siblings.
    Key(String, u32),
    /// To each element of a list.
    Element,
}

/// What a leaf's values are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Strings.
    Text,
    /// The keys of a map, which must stay distinct.
    Keys,
    /// Bytes. They are text if a field names them, or if they look it: old writers do not mark their strings.
    Binary,
    /// JSON documents.
    Json,
    /// An encoding that holds strings verbatim, but cannot be edited.
    Opaque,
    /// A type that holds texts in a way that is not read.
    Unreadable,
    /// Nulls alone.
    Null,
    /// No text.
    Other,
}

/// A leaf column that is read.
pub struct Leaf<'a> {
    /// The way to it.
    pub steps: Vec<Step>,
    /// What it holds.
    pub content: Content,
    scope: Scope<'a>,
    /// The name of the column that its segments go to, beside its last key.
    pub segments_name: Option<&'a str>,
}

impl<'a> Leaf<'a> {
    /// `None` if the job does not read the leaf. Notes in the tally that it exists, and examines the names on its way.
    ///
    /// `seen` holds the paths whose last names were examined already.
    pub fn select(
        examiner: &mut Examiner<'a>,
        steps: &[Step],
        content: Content,
        seen: &mut HashSet<String>,
    ) -> Result<Option<Self>> {
        let (mut scope, mut segments_name, mut path) = (examiner.job.fields.scope(), None, String::new());
        for step in steps {
            let key = step.key();
            examiner.log.tally.fields_met |= scope.meet(if key.is_some() { Shape::Object } else { Shape::List })?;
            (scope, path) = (key.map_or(scope.element(), |key| scope.member(key.as_bytes())), extended(&path, key));
            if let Some(key) = key {
                segments_name = scope.segments_name();
                if seen.insert(path.clone()) && matches!(scope, Scope::Everything) {
                    examiner.examine_name(key.as_bytes(), &path, "the name of the column")?;
                }
            }
        }
        let shape = match content {
            Content::Unreadable if !matches!(scope, Scope::Outside) => {
                return Err(Fault::data(format!("the column {path} holds text in a type that cannot be read"))
                    .with(Remedy::Fields));
            }
            Content::Json if !scope.is_text() && examiner.job.operation.product() != Product::Segmented => Shape::Null,
            Content::Null => Shape::Null,
            Content::Other => Shape::Other("no text"),
            _ => Shape::Text,
        };
        examiner.log.tally.fields_met |= scope.meet(shape)?;
        examiner.log.tally.see_field(path);
        let is_read = content != Content::Other
            && !matches!(scope, Scope::Outside)
            && (scope.is_text() || content == Content::Json);
        Ok(is_read.then(|| Self { steps: steps.into(), content, scope, segments_name }))
    }

    /// Such as `messages[].content`.
    pub fn path(&self) -> String {
        self.steps.iter().fold(String::new(), |path, step| extended(&path, step.key()))
    }

    /// Where its last key is among the steps. Only lists follow it.
    pub fn last_key(&self) -> usize {
        self.steps.iter().rposition(|step| step.key().is_some()).expect("a record is an object")
    }

    /// Refuses a split if the name for the segments is among these of the leaf's siblings.
    pub fn check_name<'n>(&self, mut siblings: impl Iterator<Item = &'n str>) -> Result<&'a str> {
        let name = self.segments_name.expect("a split names its fields");
        if siblings.any(|sibling| sibling == name) { Err(name_taken(name)) } else { Ok(name) }
    }

    /// Whether some value that `bytes` holds verbatim needs examining.
    #[inline]
    pub fn may_matter(&self, examiner: &Examiner, bytes: &[u8]) -> bool {
        self.content == Content::Json || examiner.sieve.is_none_or(|sieve| sieve.catches(bytes))
    }

    /// What becomes of an entry of the leaf's dictionary, which no row need use. `None` if it goes.
    pub fn entry<'s>(&self, examiner: &'s mut Examiner, entry: &'s [u8]) -> Result<Option<&'s [u8]>> {
        if matches!(self.content, Content::Json | Content::Opaque) || !self.is_text(entry) {
            return Ok(Some(entry));
        }
        Ok(match examiner.consult(entry)? {
            Answer::Replace(edited) => Some(edited),
            Answer::Drop(_) => None,
            _ => Some(entry),
        })
    }

    fn is_text(&self, value: &[u8]) -> bool {
        self.content != Content::Binary || matches!(self.scope, Scope::Named(_)) || check_text(value).is_ok()
    }
}

impl Step {
    /// `None` for an element.
    pub fn key(&self) -> Option<&str> {
        if let Self::Key(key, _) = self { Some(key) } else { None }
    }
}

/// The index in each list on the way to a value.
pub type Indices = SmallVec<u32, 2>;

/// One value of a leaf.
pub struct Cell<'t> {
    /// Its row in the batch.
    pub row: usize,
    /// The index of its leaf.
    pub leaf: usize,
    /// Where it is in its row.
    pub indices: Indices,
    /// The format's own number for it, which rises within its leaf.
    pub slot: usize,
    /// The value.
    pub text: &'t [u8],
}

/// Some rows, gathered leaf by leaf.
pub struct Batch<'t> {
    cells: Vec<Cell<'t>>,
    has_text: Vec<bool>,
}

/// What becomes of a batch.
pub struct Changes {
    /// For each row.
    pub is_dropped: Vec<bool>,
    /// For each leaf.
    pub leaves: Vec<LeafChanges>,
}

/// What becomes of one leaf's values.
#[derive(Default)]
pub struct LeafChanges {
    /// The new texts, by rising slot.
    pub replaced: Vec<(usize, Vec<u8>)>,
    /// The segments of every value, one after another.
    pub segments: SegmentColumns,
}

impl LeafChanges {
    /// Whether the slots did rise. Only Arrow's list views can break that.
    pub fn is_in_order(&self) -> bool {
        self.replaced.is_sorted_by(|a, b| a.0 < b.0) && self.segments.values.is_sorted_by(|a, b| a.0 < b.0)
    }
}

/// Segments as columns.
#[derive(Default)]
pub struct SegmentColumns {
    /// For each value by rising slot, that slot and how many segments there are up to its last.
    pub values: Vec<(usize, usize)>,
    /// The segments' texts, end to end.
    pub bytes: Vec<u8>,
    /// Where each of those ends.
    pub text_ends: Vec<usize>,
    /// Whether each is a token.
    pub is_token: Vec<bool>,
    /// Each one's id.
    pub ids: Vec<Option<i64>>,
    /// Where each starts, in code points.
    pub starts: Vec<i64>,
    /// Where each ends.
    pub ends: Vec<i64>,
}

impl<'t> Batch<'t> {
    /// With no cells yet.
    pub fn new(examiner: &Examiner, rows: usize) -> Self {
        Self { cells: Vec::new(), has_text: vec![examiner.job.fields.reads_all(); rows] }
    }

    /// Adds a value that is not null.
    #[inline]
    pub fn add(
        &mut self,
        examiner: &Examiner,
        leaf: &Leaf,
        row: usize,
        text: &'t [u8],
        cell: impl FnOnce() -> Cell<'t>,
    ) {
        self.has_text[row] |= leaf.scope.is_text();
        // A key that stays may collide with one that changes.
        if (leaf.content == Content::Keys || leaf.may_matter(examiner, text)) && leaf.is_text(text) {
            self.cells.push(cell());
        }
    }

    /// Examines the cells as they stand in their records. `first_row` is the batch's place in the file, from 1.
    pub fn examine<'e>(
        mut self,
        examiner: &mut Examiner<'e>,
        leaves: &[Leaf],
        first_row: u64,
        flush: Flush<'_, 'e>,
    ) -> Result<Changes> {
        if leaves.len() > 1 {
            self.cells.sort_by(|a, b| a.row.cmp(&b.row).then_with(|| order(a, leaves).cmp(order(b, leaves))));
        }
        let leaf_changes = leaves.iter().map(|_| LeafChanges::default()).collect();
        let mut changes = Changes { is_dropped: vec![false; self.has_text.len()], leaves: leaf_changes };
        let mut rest = &self.cells[..];
        for (row, mut has_text) in self.has_text.iter().copied().enumerate() {
            let cells = rest
                .split_off(..rest.iter().take_while(|cell| cell.row == row).count())
                .expect("no more than there are");
            let (position, mut has_new_key) =
                (Position { record: examiner.log.record(), line: first_row + row as u64 }, false);
            for cell in cells {
                let (leaf, known) = (&leaves[cell.leaf], changes.leaves[cell.leaf].replaced.len());
                has_text |= changes
                    .take(examiner, &mut Here { position, leaf, cell })
                    .map_err(|fault| fault.at(position.line))?;
                has_new_key |= leaf.content == Content::Keys && changes.leaves[cell.leaf].replaced.len() > known;
            }
            if has_new_key {
                check_keys(examiner, cells, leaves).map_err(|fault| fault.at(position.line))?;
            }
            examiner.log.end_record(has_text);
            if examiner.log.hits.as_ref().is_some_and(|hits| hits.len() > HELD_HITS) || examiner.listing.len() > 1 << 20
            {
                flush(examiner)?;
            }
        }
        examiner.job.control.check().map(|()| changes)
    }
}

/// A key that sorts the cells of one row as its JSON would.
fn order<'a>(cell: &'a Cell, leaves: &'a [Leaf]) -> impl Iterator<Item = u32> {
    let mut indices = cell.indices.iter();
    leaves[cell.leaf].steps.iter().filter_map(move |step| match step {
        Step::Key(_, place) => Some(*place),
        Step::Element => indices.next().copied(),
    })
}

impl Changes {
    /// Examines one cell. Returns whether it is a document with text in a named field.
    fn take(&mut self, examiner: &mut Examiner, here: &mut Here) -> Result<bool> {
        let Here { position, leaf, cell } = *here;
        let own = &mut self.leaves[cell.leaf];
        let is_split = matches!(examiner.job.operation.product(), Product::Segmented | Product::Listing);
        if leaf.content == Content::Json && !(is_split && leaf.scope.is_text()) {
            let (mut path, mut edited) = (Path::default(), Vec::new());
            here.field(&mut path);
            let mut walk = Walk::new(examiner, cell.text, Origin::Cell(position, path), &mut edited)?;
            walk.document(leaf.scope.document()).map_err(|stop| stop.into_fault(|_| position.line))?;
            let has_text = walk.has_text;
            self.is_dropped[cell.row] |= walk.is_dropped;
            if walk.is_edited() {
                walk.finish();
                own.replaced.push((cell.slot, edited));
            }
            return Ok(has_text);
        }
        match examiner.examine(cell.text, here)? {
            Answer::Replace(_) if leaf.content == Content::Opaque => {
                let cause = format!("the column {} holds a token, in an encoding that cannot be edited", leaf.path());
                return Err(Fault::data(cause).with(Remedy::Drop));
            }
            Answer::Replace(edited) => {
                let mut copy = Vec::new();
                append(&mut copy, edited);
                own.replaced.push((cell.slot, copy));
            }
            Answer::Drop(_) => self.is_dropped[cell.row] = true,
            Answer::Segments(segments) => {
                let columns = &mut own.segments;
                segments.for_each(|segment| {
                    append(&mut columns.bytes, segment.text);
                    columns.text_ends.push(columns.bytes.len());
                    columns.is_token.push(segment.token.is_some());
                    columns.ids.push(segment.id());
                    columns.starts.push(segment.chars.start as i64);
                    columns.ends.push(segment.chars.end as i64);
                });
                columns.values.push((cell.slot, columns.starts.len()));
            }
            Answer::Keep | Answer::Display(_) => {}
        }
        Ok(false)
    }
}

/// Refuses a row in which editing has made two keys of one map equal.
#[cold]
fn check_keys(examiner: &mut Examiner, cells: &[Cell], leaves: &[Leaf]) -> Result<()> {
    let mut originals = std::collections::HashMap::new();
    for cell in cells.iter().filter(|cell| leaves[cell.leaf].content == Content::Keys) {
        let edited = leaves[cell.leaf].entry(examiner, cell.text)?.unwrap_or(cell.text);
        let map = (cell.leaf, &cell.indices[..cell.indices.len() - 1]);
        if *originals.entry((map, edited.to_vec())).or_insert(cell.text) != cell.text {
            return Err(keys_collide(edited).with(Remedy::Drop));
        }
    }
    Ok(())
}

/// The place of a cell.
struct Here<'h> {
    position: Position,
    leaf: &'h Leaf<'h>,
    cell: &'h Cell<'h>,
}

impl Place for Here<'_> {
    fn position(&mut self, _: usize) -> Position {
        self.position
    }

    fn field(&self, path: &mut Path) {
        let mut indices = self.cell.indices.iter();
        for step in &self.leaf.steps {
            match step {
                Step::Key(key, _) => path.key(key.as_bytes()),
                Step::Element => path.index(indices.next().map_or(0, |&index| index as usize)),
            }
        }
    }
}
