//! The arrays of a result. Each share of the rows becomes one chunk.

use std::sync::Arc;

use arrow_array::{ArrayRef, GenericListArray, Int64Array, OffsetSizeTrait, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Fields};

/// The chunks of a result. Where `data_type` says string, they hold binary of the same layout.
pub struct Chunks {
    /// At least one, in the order of the rows.
    pub arrays: Vec<ArrayRef>,
    /// The type that the caller is told.
    pub data_type: DataType,
}

/// Where each row ends among the items.
pub struct Offsets(pub Vec<usize>);

impl Offsets {
    /// Whether all chunks together pass 32 bits. A caller may join them, so it is not enough that each fits.
    pub fn overflow<'a>(chunks: impl Iterator<Item = &'a Self>) -> bool {
        chunks.filter_map(|offsets| offsets.0.last()).sum::<usize>() > i32::MAX as usize
    }

    pub fn buffer<O: OffsetSizeTrait>(&self) -> OffsetBuffer<O> {
        OffsetBuffer::new([0].iter().chain(&self.0).map(|&offset| O::usize_as(offset)).collect())
    }
}

/// One chunk of a `list<struct>` column.
pub struct Lists {
    pub offsets: Offsets,
    pub nulls: Option<NullBuffer>,
    pub fields: Vec<ArrayRef>,
}

/// A `list<struct>` column with these fields, or a `large_list` if it has to be.
pub fn lists(fields: &[(&str, DataType)], chunks: Vec<Lists>) -> Chunks {
    fn list<O: OffsetSizeTrait>(names: &[(&str, DataType)], chunk: Lists) -> ArrayRef {
        let fields = names.iter().zip(&chunk.fields).map(|((name, _), array)| field(name, array.data_type().clone()));
        let fields: Fields = fields.collect();
        let item = field("item", DataType::Struct(fields.clone()));
        let items = Arc::new(StructArray::new(fields, chunk.fields, None));
        Arc::new(GenericListArray::<O>::new(item, chunk.offsets.buffer(), items, chunk.nulls))
    }
    let item = field("item", DataType::Struct(fields.iter().map(|(name, kind)| field(name, kind.clone())).collect()));
    let is_large = Offsets::overflow(chunks.iter().map(|chunk| &chunk.offsets));
    let list = if is_large { list::<i64> } else { list::<i32> };
    let data_type = if is_large { DataType::LargeList(item) } else { DataType::List(item) };
    Chunks { arrays: chunks.into_iter().map(|chunk| list(fields, chunk)).collect(), data_type }
}

pub fn integers(values: Vec<i64>) -> ArrayRef {
    Arc::new(Int64Array::from(values))
}

fn field(name: &str, data_type: DataType) -> Arc<Field> {
    Arc::new(Field::new(name, data_type, true))
}
