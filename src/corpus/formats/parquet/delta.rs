//! Checking the counts in pages of delta-coded texts. The crate allocates what they say, and aborts if it cannot.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

/// Whether a page lists more lengths than it has values. Any other damage is left for the crate to find.
pub fn has_too_many_lengths(page: &Page, column: &ColumnDescriptor) -> bool {
    let has_too_many =
        |mut bytes: &[u8]| header(&mut bytes).is_some_and(|(.., count)| count > page.num_values().into());
    match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => values(page, column).is_some_and(has_too_many),
        // The lengths of the shared starts come first, and then those of the rests.
        Encoding::DELTA_BYTE_ARRAY => {
            values(page, column).is_some_and(|bytes| has_too_many(bytes) || after_list(bytes).is_some_and(has_too_many))
        }
        _ => false,
    }
}

/// What follows a data page's levels.
fn values<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<&'a [u8]> {
    let mut rest = &page.buffer()[..];
    match *page {
        Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
            let levels = [(column.max_rep_level(), rep_level_encoding), (column.max_def_level(), def_level_encoding)];
            for (max, encoding) in levels.into_iter().filter(|&(max, _)| max > 0) {
                let len = match encoding {
                    Encoding::RLE => 4 + u64::from(u32::from_le_bytes(*rest.first_chunk()?)),
                    _ => (u64::from(page.num_values()) * u64::from(max.ilog2() + 1)).div_ceil(8),
                };
                take(&mut rest, len)?;
            }
            Some(rest)
        }
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            rest.get(rep_levels_byte_len as usize..)?.get(def_levels_byte_len as usize..)
        }
        Page::DictionaryPage { .. } => None,
    }
}

/// Reads the start of a list of numbers: how many a block holds, in how many miniblocks, and how many there are.
fn header(bytes: &mut &[u8]) -> Option<(u64, u64, u64)> {
    Some((varint(bytes)?, varint(bytes)?, varint(bytes)?))
}

/// What follows the list of numbers that `bytes` starts with.
fn after_list(mut bytes: &[u8]) -> Option<&[u8]> {
    let (block, miniblocks, count) = header(&mut bytes)?;
    let (miniblock, mut left) = (block.checked_div(miniblocks)?, count.saturating_sub(1));
    // The first number stands alone. Each block has its least difference, a width for each miniblock, and their bits.
    varint(&mut bytes)?;
    while left > 0 {
        varint(&mut bytes)?;
        for &width in take(&mut bytes, miniblocks)? {
            if left > 0 {
                take(&mut bytes, miniblock.checked_mul(width.into())? / 8)?;
                left = left.saturating_sub(miniblock);
            }
        }
    }
    Some(bytes)
}

/// Seven bits to a byte, the lowest first. The high bit says that another byte follows.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().position(|&byte| byte < 0x80)?;
    Some(bytes.split_off(..=last)?.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F)))
}

fn take<'a>(bytes: &mut &'a [u8], len: u64) -> Option<&'a [u8]> {
    bytes.split_off(..usize::try_from(len).ok()?)
}
