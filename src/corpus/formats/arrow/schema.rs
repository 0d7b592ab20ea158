//! Arrow schemas as an operation changes them. Parquet files carry one too.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use indexmap::IndexSet;

use crate::corpus::examiner::Examiner;
use crate::corpus::formats::columns::{Leaf, Step};
use crate::corpus::operations::Product;
use crate::corpus::{Fault, Result};

/// Where Polars keeps the values that an `Enum` allows, each as its length, a semicolon and itself.
const POLARS_ENUM: [&str; 2] = ["_PL_ENUM_VALUES2", "_PL_ENUM_VALUES"];

/// The schema of the product. `text_type` gives the type of a leaf's segments' texts.
pub fn changed(
    examiner: &mut Examiner,
    schema: &Schema,
    leaves: &[Leaf],
    text_type: impl Fn(&Leaf) -> DataType,
) -> Result<Schema> {
    let mut root = Field::new_struct("", schema.fields().clone(), false);
    // From the last, so that an added field moves none that is still to come.
    for leaf in leaves.iter().rev() {
        match examiner.job.operation.product() {
            Product::Edited => root = change_at(&root, &leaf.steps, &mut |field| edit_enum(examiner, leaf, field))?,
            Product::Segmented => {
                let (above, below) = leaf.steps.split_at(leaf.last_key());
                root = change_at(&root, above, &mut |owner| with_segments(owner, leaf, below, text_type(leaf)))?;
            }
            _ => {}
        }
    }
    Ok(Schema::new(members(&root)?.clone()).with_metadata(schema.metadata().clone()))
}

/// Refuses to drop a row if pandas has stored a named index as a mere range, in its `metadata`, which would be lost.
pub fn check_droppable(metadata: Option<&String>) -> Result<()> {
    let metadata: serde_json::Value = metadata.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let Some(name) = metadata["index_columns"][0].get("name").filter(|name| !name.is_null()) else { return Ok(()) };
    let cause =
        format!("pandas has stored the index {name} as a range, which cannot lose a row. Save it with index=True");
    Err(Fault::data(cause))
}

/// `list<struct<text, is_token, id, start, end>>`
pub fn segments_type(text_type: DataType) -> DataType {
    let types = [text_type, DataType::Boolean, DataType::Int64, DataType::Int64, DataType::Int64];
    let fields = SEGMENT_FIELDS.into_iter().zip(types).map(|(name, kind)| Field::new(name, kind, true));
    DataType::new_list(DataType::Struct(fields.collect()), true)
}

/// The names of a segment's fields.
pub const SEGMENT_FIELDS: [&str; 5] = ["text", "is_token", "id", "start", "end"];

/// The field of a list's elements or of a map's entries.
pub fn element(kind: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match kind {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            Some(item)
        }
        _ => None,
    }
}

/// The same kind of list as `kind`, of other elements.
pub fn with_element(kind: &DataType, item: Field) -> DataType {
    use DataType::*;
    let item = Arc::new(item);
    match *kind {
        LargeList(_) => LargeList(item),
        ListView(_) => ListView(item),
        LargeListView(_) => LargeListView(item),
        FixedSizeList(_, size) => FixedSizeList(item, size),
        Map(_, is_sorted) => Map(item, is_sorted),
        _ => List(item),
    }
}

/// `field` with `change` applied at the end of `steps`.
pub fn change_at(field: &Field, steps: &[Step], change: &mut dyn FnMut(&Field) -> Result<Field>) -> Result<Field> {
    let kind = match steps.first() {
        None => return change(field),
        Some(Step::Element) => {
            let item = element(field.data_type()).ok_or_else(disagrees)?;
            let item = change_at(item, &steps[1..], change)?;
            if matches!(field.data_type(), DataType::Map(..)) && members(&item)?.len() > 2 {
                return Err(Fault::data(format!("the segments of the map {} have no place in its type", field.name())));
            }
            with_element(field.data_type(), item)
        }
        Some(&Step::Key(_, place)) => {
            let mut members = members(field)?.to_vec();
            let member = members.get_mut(place as usize).ok_or_else(disagrees)?;
            *member = Arc::new(change_at(member, &steps[1..], change)?);
            DataType::Struct(members.into())
        }
    };
    Ok(field.clone().with_data_type(kind))
}

/// `steps` lead from `owner` to the leaf.
fn with_segments(owner: &Field, leaf: &Leaf, steps: &[Step], text_type: DataType) -> Result<Field> {
    let (mut members, Step::Key(_, place)) = (members(owner)?.to_vec(), &steps[0]) else {
        unreachable!("the last key")
    };
    let name = leaf.check_name(members.iter().map(|member| member.name().as_str()))?;
    let texts = members.get(*place as usize).ok_or_else(disagrees)?;
    let to_segments = &mut |text: &Field| Ok(Field::new(text.name(), segments_type(text_type.clone()), true));
    let mirrored = change_at(texts, &steps[1..], to_segments)?;
    members.insert(*place as usize + 1, Arc::new(Field::new(name, mirrored.data_type().clone(), true)));
    Ok(owner.clone().with_data_type(DataType::Struct(members.into())))
}

/// Polars reads a value that its `Enum` does not allow as null.
fn edit_enum(examiner: &mut Examiner, leaf: &Leaf, field: &Field) -> Result<Field> {
    let mut field = field.clone();
    for key in POLARS_ENUM {
        let Some(mut rest) = field.metadata().get(key).map(String::as_str) else { continue };
        let mut values = IndexSet::new();
        while let Some((len, after)) = rest.split_once(';') {
            let value;
            (value, rest) = len.parse().ok().and_then(|len| after.split_at_checked(len)).ok_or_else(disagrees)?;
            values.extend(
                leaf.entry(examiner, value.as_bytes())?.map(|edited| String::from_utf8_lossy(edited).into_owned()),
            );
        }
        let values: String = values.iter().map(|value| format!("{};{value}", value.len())).collect();
        field.metadata_mut().insert(key.to_owned(), values);
    }
    Ok(field)
}

fn members(field: &Field) -> Result<&Fields> {
    if let DataType::Struct(members) = field.data_type() { Ok(members) } else { Err(disagrees()) }
}

fn disagrees() -> Fault {
    Fault::data("the file's Arrow schema does not agree with its columns, so it cannot be kept")
}
