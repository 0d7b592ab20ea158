//! The way through structs and lists, from a row to the values in it.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, make_array};
use arrow_schema::DataType;

use super::schema::element;
use crate::corpus::formats::columns::{Indices, Step};

/// Whether a type that is not walked, such as a union, has texts somewhere in it.
pub fn hides_text(kind: &DataType) -> bool {
    let holds = |kind: &DataType| crate::arrow::text_type(kind).is_some() && !kind.is_null() || hides_text(kind);
    match kind {
        DataType::Union(members, _) => members.iter().any(|(_, member)| holds(member.data_type())),
        DataType::Struct(members) => members.iter().any(|member| holds(member.data_type())),
        DataType::RunEndEncoded(_, values) => holds(values.data_type()),
        DataType::Dictionary(_, values) => holds(values),
        other => element(other).is_some_and(|item| holds(item.data_type())),
    }
}

/// The arrays from the records down to a leaf.
pub fn way_down(records: &StructArray, steps: &[Step]) -> Vec<ArrayRef> {
    let mut way: Vec<ArrayRef> = vec![Arc::new(records.clone())];
    for step in steps {
        let last = way.last().expect("the records at least");
        way.push(match step {
            Step::Key(_, place) => last.as_struct().column(*place as usize).clone(),
            Step::Element => make_array(last.to_data().child_data()[0].clone()),
        });
    }
    way
}

/// Calls `visit` with the slot and the indices of each value of the leaf under `slot` of the first array.
pub fn for_each_value(way: &[ArrayRef], slot: usize, indices: &mut Indices, visit: &mut impl FnMut(usize, &Indices)) {
    let [array, below @ ..] = way else { unreachable!("a way has an end") };
    if below.is_empty() {
        return visit(slot, indices);
    }
    if array.is_null(slot) {
        return;
    }
    let Some(elements) = elements_of(array, slot) else { return for_each_value(below, slot, indices, visit) };
    for (index, slot) in (0..).zip(elements) {
        indices.push(index);
        for_each_value(below, slot, indices, visit);
        indices.pop();
    }
}

/// The slots of a list's elements in its child. `None` for a struct.
pub fn elements_of(array: &ArrayRef, slot: usize) -> Option<Range<usize>> {
    let (start, len) = match array.data_type() {
        DataType::List(_) => {
            (array.as_list::<i32>().value_offsets()[slot].into(), array.as_list::<i32>().value_length(slot).into())
        }
        DataType::LargeList(_) => {
            (array.as_list::<i64>().value_offsets()[slot], array.as_list::<i64>().value_length(slot))
        }
        DataType::ListView(_) => {
            (array.as_list_view::<i32>().value_offset(slot).into(), array.as_list_view::<i32>().value_size(slot).into())
        }
        DataType::LargeListView(_) => {
            (array.as_list_view::<i64>().value_offset(slot), array.as_list_view::<i64>().value_size(slot))
        }
        DataType::FixedSizeList(_, size) => (slot as i64 * i64::from(*size), i64::from(*size)),
        DataType::Map(..) => (array.as_map().value_offsets()[slot].into(), array.as_map().value_length(slot).into()),
        _ => return None,
    };
    Some(start as usize..(start + len) as usize)
}
