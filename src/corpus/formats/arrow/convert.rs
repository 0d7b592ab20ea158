//! The two conversions that rewriting needs. Arrow's general `cast` would be a third of the whole library.

use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BinaryViewArray, LargeBinaryArray, PrimitiveArray,
    downcast_integer_array, make_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;

use crate::corpus::{Fault, Result};

/// The same texts in another of their types. Fails if they do not fit it, or if it wants UTF-8 and they are none.
pub fn retyped(texts: LargeBinaryArray, kind: &DataType) -> Result<ArrayRef> {
    let binary = match kind {
        DataType::Null => return Ok(new_null_array(kind, texts.len())),
        DataType::Utf8View | DataType::BinaryView if texts.value_data().len() <= i32::MAX as usize => {
            BinaryViewArray::from(&texts).into_data()
        }
        // A view's offset is signed, so these take several buffers.
        DataType::Utf8View | DataType::BinaryView => texts.iter().collect::<BinaryViewArray>().into_data(),
        DataType::Utf8 | DataType::Binary => {
            let (offsets, bytes, nulls) = texts.into_parts();
            let narrow: Result<Vec<i32>, _> = offsets.iter().map(|&offset| offset.try_into()).collect();
            let narrow =
                narrow.map_err(|_| Fault::data("a batch's texts would pass the 2 GiB that their type holds"))?;
            BinaryArray::new(OffsetBuffer::new(narrow.into()), bytes, nulls).into_data()
        }
        _ => texts.into_data(),
    };
    Ok(make_array(binary.into_builder().data_type(kind.clone()).build()?))
}

/// A dictionary's keys, each replaced by its entry in `new`. None of those is larger than the key, so they fit.
pub fn renumbered(keys: &dyn Array, new: &[usize]) -> ArrayData {
    fn each<K: ArrowPrimitiveType>(keys: &PrimitiveArray<K>, new: &[usize]) -> ArrayData {
        // A null's key may be anything.
        keys.unary::<_, K>(|key| K::Native::usize_as(new.get(key.as_usize()).copied().unwrap_or(0))).into_data()
    }
    downcast_integer_array!(keys => each(keys, new), other => unreachable!("keys are integers, not {other}"))
}
