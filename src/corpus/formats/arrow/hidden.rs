//! Text that an array stores but no row shows: under a null, or beside what its views point to.
//!
//! It was not searched, and may be that of a token or of a dropped record. So it must reach no output.

use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::DataType;

use super::convert::retyped;
use super::nesting::{elements_of, hides_text};
use super::schema::element;
use crate::arrow::{TextArray, text_type};
use crate::corpus::Result;

/// `array` with such texts made empty. `is_shown` says for each slot whether some row leads to it.
pub fn without_hidden_text(array: &ArrayRef, is_shown: &[bool]) -> Result<ArrayRef> {
    let kind = array.data_type();
    if matches!(kind, DataType::Null | DataType::Dictionary(..)) {
        return Ok(array.clone());
    }
    if text_type(kind).is_some() {
        let texts = TextArray::read(array)?;
        let is_hidden = |slot: usize| (!is_shown[slot] || array.is_null(slot)) && texts.stores_bytes(slot);
        if !matches!(kind, DataType::Utf8View | DataType::BinaryView) && !(0..array.len()).any(is_hidden) {
            return Ok(array.clone());
        }
        let shown = |slot: usize| texts.get(slot).map(|text| if is_shown[slot] { text } else { &[] });
        return retyped((0..array.len()).map(shown).collect(), kind);
    }
    if !hides_text(kind) {
        return Ok(array.clone());
    }
    let (data, mut children) = (array.to_data(), Vec::new());
    // A union or a run-end encoding is not followed, so all of its children count as shown.
    let is_followed = matches!(kind, DataType::Struct(_)) || element(kind).is_some();
    for child in data.child_data() {
        let mut is_child_shown = vec![!is_followed; child.len()];
        for slot in (0..array.len()).filter(|&slot| is_followed && is_shown[slot] && array.is_valid(slot)) {
            is_child_shown[elements_of(array, slot).unwrap_or(slot..slot + 1)].fill(true);
        }
        children.push(without_hidden_text(&make_array(child.clone()), &is_child_shown)?.into_data());
    }
    Ok(make_array(data.into_builder().child_data(children).build()?))
}
