//! A batch as JSON Lines.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::corpus::Result;

/// Appends a line for each row.
pub fn write_lines(batch: RecordBatch, out: &mut Vec<u8>) -> Result<()> {
    let records = StructArray::from(batch);
    let field = Arc::new(Field::new("", records.data_type().clone(), false));
    let options = EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(AsPythonDoes));
    let mut encoder = make_encoder(&field, &records, &options)?;
    for row in 0..records.len() {
        encoder.encode(row, out);
        out.push(b'\n');
    }
    Ok(())
}

/// Writes bytes as base64, and keeps `NaN` and `Infinity` where the crate would write null.
#[derive(Debug)]
struct AsPythonDoes;

impl EncoderFactory for AsPythonDoes {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let write: Box<dyn Fn(usize) -> String> = match array.data_type() {
            DataType::Binary => Box::new(|row| base64(array.as_binary::<i32>().value(row))),
            DataType::LargeBinary => Box::new(|row| base64(array.as_binary::<i64>().value(row))),
            DataType::BinaryView => Box::new(|row| base64(array.as_binary_view().value(row))),
            DataType::FixedSizeBinary(_) => Box::new(|row| base64(array.as_fixed_size_binary().value(row))),
            DataType::Float32 => Box::new(|row| float(array.as_primitive::<Float32Type>().value(row).into())),
            DataType::Float64 => Box::new(|row| float(array.as_primitive::<Float64Type>().value(row))),
            kind if kind.is_temporal() => {
                let times = checked_times(field, array)?;
                Box::new(move |row| times[row].clone())
            }
            DataType::Map(entries, _)
                if let DataType::Struct(pair) = entries.data_type()
                    && !pair[0].data_type().is_string() =>
            {
                return Err(no_json(field, "a map whose keys are not strings"));
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(Box::new(ByRow(write)), array.nulls().cloned())))
    }
}

/// Each row of a column of times, as JSON. For one that it cannot show, the crate would write its error as the value.
fn checked_times(field: &FieldRef, array: &dyn Array) -> Result<Vec<String>, ArrowError> {
    let options = EncoderOptions::default();
    let mut encoder = make_encoder(field, array, &options)?;
    let json = |row| {
        let mut json = Vec::new();
        if array.is_valid(row) {
            encoder.encode(row, &mut json);
        }
        let json = String::from_utf8(json).ok().filter(|json| !json.starts_with("\"ERROR"));
        json.ok_or_else(|| no_json(field, "a time out of range, such as infinity"))
    };
    (0..array.len()).map(json).collect()
}

fn no_json(field: &Field, what: &str) -> ArrowError {
    ArrowError::JsonError(format!("{:?} holds {what}. Write the segments in the input's own format", field.name()))
}

struct ByRow<'a>(Box<dyn Fn(usize) -> String + 'a>);

impl Encoder for ByRow<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0(row).as_bytes());
    }
}

fn base64(bytes: &[u8]) -> String {
    format!("\"{}\"", BASE64_STANDARD.encode(bytes))
}

fn float(value: f64) -> String {
    format!("{value:?}").replace("inf", "Infinity")
}
