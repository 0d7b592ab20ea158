//! The texts in nested Arrow arrays, and those arrays with other texts.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Int64Array, LargeBinaryArray, ListArray, RecordBatch, StructArray, make_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, SchemaRef};
use arrow_select::filter::filter_record_batch;
use indexmap::IndexSet;

use super::convert::{renumbered, retyped};
use super::hidden::without_hidden_text;
use super::nesting::{for_each_value, hides_text, way_down};
use super::schema::{self, element};
use crate::arrow::TextArray;
use crate::corpus::examiner::Examiner;
use crate::corpus::file::Flush;
use crate::corpus::formats::columns::{Batch, Cell, Content, Indices, Leaf, LeafChanges, SegmentColumns, Step};
use crate::corpus::operations::Product;
use crate::corpus::pipeline::lock;
use crate::corpus::{Fault, Result};

/// A schema, and what a job does with it.
pub struct Table<'a> {
    leaves: Vec<Leaf<'a>>,
    /// The schema of the product.
    pub new_schema: SchemaRef,
    /// Whether the product is written as JSON, in which binary texts must be strings.
    pub is_for_json: bool,
    /// For each leaf, its last dictionary. The batches of a file share one, and must share its edited form too.
    dictionaries: Vec<Mutex<Option<Dictionary>>>,
}

struct Dictionary {
    old: ArrayData,
    new: ArrayRef,
    /// For each old entry, the key of the new one.
    keys: Vec<usize>,
}

impl<'a> Table<'a> {
    /// Finds the leaves that the job reads.
    pub fn new(examiner: &mut Examiner<'a>, schema: SchemaRef, is_for_json: bool) -> Result<Self> {
        let (mut leaves, mut root) = (Vec::new(), Field::new_struct("", schema.fields().clone(), false));
        let mut seen = HashSet::new();
        for_each_leaf(&root, &mut Vec::new(), false, &mut |steps, content| {
            leaves.extend(Leaf::select(examiner, steps, content, &mut seen)?);
            Ok(())
        })?;
        for leaf in leaves.iter().filter(|_| is_for_json) {
            root = schema::change_at(&root, &leaf.steps, &mut |field| {
                Ok(field.clone().with_data_type(DataType::LargeUtf8))
            })?;
        }
        let DataType::Struct(fields) = root.data_type() else { unreachable!("it was made one") };
        let schema = arrow_schema::Schema::new(fields.clone()).with_metadata(schema.metadata().clone());
        let text_type = |leaf: &Leaf| {
            if leaf.content == Content::Binary && !is_for_json { DataType::Binary } else { DataType::Utf8 }
        };
        let new_schema = Arc::new(schema::changed(examiner, &schema, &leaves, text_type)?);
        Ok(Self { dictionaries: leaves.iter().map(|_| Mutex::default()).collect(), leaves, new_schema, is_for_json })
    }

    /// The batch as the product has it.
    pub fn process(
        &self,
        examiner: &mut Examiner<'a>,
        batch: RecordBatch,
        first_row: u64,
        flush: Flush<'_, 'a>,
    ) -> Result<RecordBatch> {
        let (records, product) = (StructArray::from(batch.clone()), examiner.job.operation.product());
        let ways: Vec<_> = self.leaves.iter().map(|leaf| way_down(&records, &leaf.steps)).collect();
        let arrays: Vec<_> = ways.iter().map(|way| way.last().expect("the records at least")).collect();
        let texts = arrays.iter().map(|array| TextArray::read(array)).collect::<Result<Vec<_>, _>>()?;

        let mut cells = Batch::new(examiner, records.len());
        for (index, (leaf, (way, texts))) in self.leaves.iter().zip(ways.iter().zip(&texts)).enumerate() {
            for row in 0..records.len() {
                for_each_value(way, row, &mut Indices::new(), &mut |slot, indices| {
                    let Some(text) = texts.get(slot) else { return };
                    cells.add(examiner, leaf, row, text, || Cell {
                        row,
                        leaf: index,
                        indices: indices.clone(),
                        slot,
                        text,
                    });
                });
            }
        }
        let changes = cells.examine(examiner, &self.leaves, first_row, flush)?;
        if matches!(product, Product::Nothing | Product::Listing) {
            return Ok(batch);
        }

        let mut news = Vec::new();
        for (index, own) in changes.leaves.into_iter().enumerate() {
            if !own.is_in_order() {
                let path = self.leaves[index].path();
                return Err(Fault::data(format!(
                    "the lists of {path} share or reorder their elements, so they cannot be edited"
                )));
            }
            news.push(self.changed_leaf(examiner, index, arrays[index], &texts[index], own)?);
        }
        let kind = DataType::Struct(self.new_schema.fields().clone());
        let edits: Vec<_> = self.leaves.iter().zip(&news).map(|(leaf, new)| (&leaf.steps[..], new)).collect();
        let columns = StructArray::from(rebuilt(records.into_data(), &kind, &edits)?).into_parts().1;
        let options = arrow_array::RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let batch = RecordBatch::try_new_with_options(self.new_schema.clone(), columns, &options)?;
        if self.is_for_json {
            return Ok(batch);
        }
        let survivors = if changes.is_dropped.contains(&true) {
            schema::check_droppable(self.new_schema.metadata().get("pandas"))?;
            filter_record_batch(&batch, &changes.is_dropped.iter().map(|is_dropped| Some(!is_dropped)).collect())?
        } else {
            batch
        };
        let columns = survivors.columns().iter().map(|column| without_hidden_text(column, &vec![true; column.len()]));
        let options = options.with_row_count(Some(survivors.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.new_schema.clone(), columns.collect::<Result<_>>()?, &options)?)
    }

    fn changed_leaf(
        &self,
        examiner: &mut Examiner,
        index: usize,
        array: &ArrayRef,
        texts: &TextArray,
        changes: LeafChanges,
    ) -> Result<NewLeaf> {
        let mut new = NewLeaf { texts: array.clone(), segments: None };
        if examiner.job.operation.product() == Product::Segmented {
            let is_binary = self.leaves[index].content == Content::Binary && !self.is_for_json;
            new.segments = Some(segment_lists(
                changes.segments,
                array.len(),
                if is_binary { DataType::Binary } else { DataType::Utf8 },
            )?);
            if self.is_for_json {
                new.texts = retyped((0..array.len()).map(|slot| texts.get(slot)).collect(), &DataType::LargeUtf8)?;
            }
        } else if let Some(dictionary) = array.as_any_dictionary_opt() {
            new.texts = self.edited_dictionary(examiner, index, dictionary)?;
        } else if !changes.replaced.is_empty() {
            let mut replaced = changes.replaced.iter().peekable();
            let text = |slot| replaced.next_if(|(at, _)| *at == slot).map(|(_, text)| &text[..]).or(texts.get(slot));
            new.texts = retyped((0..array.len()).map(text).collect(), array.data_type())?;
        }
        Ok(new)
    }

    /// The entries keep their order, which may be the order of the type. But two may become one.
    fn edited_dictionary(
        &self,
        examiner: &mut Examiner,
        index: usize,
        array: &dyn arrow_array::AnyDictionaryArray,
    ) -> Result<ArrayRef> {
        let (old, mut last) = (array.values().to_data(), lock(&self.dictionaries[index]));
        if !last.as_ref().is_some_and(|last| last.old.ptr_eq(&old)) {
            let (texts, mut entries, mut keys) = (TextArray::read(array.values())?, IndexSet::new(), Vec::new());
            for slot in 0..old.len() {
                keys.push(
                    match texts.get(slot).map(|entry| self.leaves[index].entry(examiner, entry)).transpose()? {
                        // Only rows that are dropped use it, so any key will do.
                        Some(None) => 0,
                        entry => entries.insert_full(entry.flatten().map(<[u8]>::to_vec)).0,
                    },
                );
            }
            entries.extend((entries.is_empty() && !old.is_empty()).then(|| Some(Vec::new())));
            let new = retyped(entries.into_iter().collect(), old.data_type())?;
            *last = Some(Dictionary { old, new, keys });
        }
        let Dictionary { new, keys, .. } = last.as_ref().expect("it was just made");
        Ok(make_array(
            renumbered(array.keys(), keys)
                .into_builder()
                .data_type(array.data_type().clone())
                .child_data(vec![new.to_data()])
                .build()?,
        ))
    }
}

/// What a leaf becomes.
struct NewLeaf {
    texts: ArrayRef,
    segments: Option<ArrayRef>,
}

/// Calls `visit` with the way to each leaf under `field`, and what it holds.
fn for_each_leaf(
    field: &Field,
    steps: &mut Vec<Step>,
    is_opaque: bool,
    visit: &mut dyn FnMut(&[Step], Content) -> Result<()>,
) -> Result<()> {
    let extension = field.extension_type_name().unwrap_or("");
    let is_opaque = is_opaque || extension.ends_with("parquet.variant");
    let mut descend = |step, child: &Field| {
        steps.push(step);
        for_each_leaf(child, steps, is_opaque, visit).map(|()| _ = steps.pop())
    };
    match field.data_type() {
        DataType::Struct(members) => {
            (0..).zip(members).try_for_each(|(at, member)| descend(Step::Key(member.name().clone(), at), member))
        }
        DataType::Map(entries, _) if let DataType::Struct(pair) = entries.data_type() => {
            for (at, (name, member)) in (0..).zip(["key", "value"].into_iter().zip(pair)) {
                steps.extend([Step::Element, Step::Key(name.into(), at)]);
                let is_key = at == 0 && member.data_type().is_string();
                for_each_leaf(member, steps, is_opaque, &mut |steps, content| {
                    visit(steps, if is_key { Content::Keys } else { content })
                })?;
                steps.truncate(steps.len() - 2);
            }
            Ok(())
        }
        kind if let Some(item) = element(kind) => descend(Step::Element, item),
        kind => {
            let content = match crate::arrow::text_type(kind) {
                _ if kind.is_null() => Content::Null,
                Some(text) if text.is_string() => {
                    if extension == "arrow.json" {
                        Content::Json
                    } else {
                        Content::Text
                    }
                }
                Some(_) => {
                    if is_opaque {
                        Content::Opaque
                    } else {
                        Content::Binary
                    }
                }
                None if hides_text(kind) => Content::Unreadable,
                None => Content::Other,
            };
            visit(steps, content)
        }
    }
}

/// `data` as an array of `kind`, with new leaves at the ends of some ways down from it.
fn rebuilt(data: ArrayData, kind: &DataType, edits: &[(&[Step], &NewLeaf)]) -> Result<ArrayData> {
    match edits {
        [] => return Ok(data),
        [([], new)] => return Ok(new.texts.to_data()),
        _ => {}
    }
    let mut children = Vec::new();
    for (place, child) in (0..).zip(data.child_data()) {
        let leads_here = |steps: &[Step]| !matches!(steps[0], Step::Key(_, other) if other != place);
        let below: Vec<_> =
            edits.iter().filter(|(steps, _)| leads_here(steps)).map(|&(steps, new)| (&steps[1..], new)).collect();
        let child_kind = |at: usize| match kind {
            DataType::Struct(members) => members[at].data_type(),
            list => element(list).expect("a way leads through structs and lists").data_type(),
        };
        children.push(rebuilt(child.clone(), child_kind(children.len()), &below)?);
        // The segments go beside the leaf's last key, in the same lists as the leaf.
        if let (DataType::Struct(_), [(steps, NewLeaf { segments: Some(segments), .. })]) = (kind, &below[..])
            && steps.iter().all(|step| step.key().is_none())
        {
            let mirror = NewLeaf { texts: segments.clone(), segments: None };
            children.push(rebuilt(child.clone(), child_kind(children.len()), &[(steps, &mirror)])?);
        }
    }
    Ok(data.into_builder().data_type(kind.clone()).child_data(children).build()?)
}

/// A list of segments for each of a leaf's `slots`, or null where it has no text.
fn segment_lists(columns: SegmentColumns, slots: usize, text_type: DataType) -> Result<ArrayRef> {
    let SegmentColumns { values, bytes, text_ends, is_token, ids, starts, ends } = columns;
    let DataType::List(item) = schema::segments_type(text_type.clone()) else { unreachable!("it is a list") };
    let DataType::Struct(fields) = item.data_type().clone() else { unreachable!("of structs") };
    let offsets = OffsetBuffer::new([0].into_iter().chain(text_ends).map(|end| end as i64).collect());
    let texts = retyped(LargeBinaryArray::new(offsets, bytes.into(), None), &text_type)?;
    let [ids, starts, ends] =
        [ids.into(), starts.into(), ends.into()].map(|column: Int64Array| Arc::new(column) as ArrayRef);
    let items =
        StructArray::try_new(fields, vec![texts, Arc::new(BooleanArray::from(is_token)), ids, starts, ends], None)?;

    let (mut lengths, mut is_valid, mut last_end) = (vec![0; slots], vec![false; slots], 0);
    for (slot, end) in values {
        (lengths[slot], is_valid[slot], last_end) = (end - last_end, true, end);
    }
    Ok(Arc::new(ListArray::try_new(
        item,
        OffsetBuffer::from_lengths(lengths),
        Arc::new(items),
        Some(NullBuffer::from(is_valid)),
    )?))
}
