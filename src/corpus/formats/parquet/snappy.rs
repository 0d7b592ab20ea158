//! Compressing a rewritten chunk with the pieces of the old one. Compression is most of the time of a rewrite.
//!
//! Snappy's writers pack 64 KiB at a time, and such a fragment refers to nothing outside itself. So where a new page
//! holds an old fragment's bytes, at any place, its old packed form can stand there. Few texts change, so most do.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::corpus::pipeline::lock;

const FRAGMENT: usize = 1 << 16;
/// How far from its expected place a fragment is looked for.
const SLACK: isize = 1 << 15;
/// A fragment is looked for by this many of its first bytes, and compared in at most so many places.
const ANCHOR: usize = 64;
const ATTEMPTS: usize = 4;

/// The old pages in their order, from the reader that unpacks them to the writer.
pub type OldPages = Arc<Mutex<VecDeque<OldPage>>>;

/// A page in both of its forms.
pub struct OldPage {
    unpacked: Bytes,
    packed: Bytes,
    /// The fragments that were used or passed over.
    spent: usize,
    /// The bounds of the fragments in `packed`, once one is needed. Empty if its writer made none.
    bounds: Option<Vec<usize>>,
}

impl OldPage {
    /// `packed` must have been unpacked to `unpacked`.
    pub fn new(unpacked: Bytes, packed: Bytes) -> Self {
        Self { unpacked, packed, spent: 0, bounds: None }
    }

    fn packed_fragment(&mut self, index: usize) -> Option<&[u8]> {
        let bounds = self.bounds.get_or_insert_with(|| fragment_bounds(&self.packed).unwrap_or_default());
        self.packed.get(*bounds.get(index)?..*bounds.get(index + 1)?)
    }
}

/// Compresses the pages of one chunk, in their order.
pub struct Repacker {
    old: OldPages,
    encoder: snap::raw::Encoder,
    /// Where the next old fragment should start in the next page, if nothing has changed since the last match.
    expected: isize,
}

impl Repacker {
    /// With the pages of the chunk that is replaced.
    pub fn new(old: OldPages) -> Self {
        Self { old, encoder: snap::raw::Encoder::new(), expected: 0 }
    }

    /// The packed form of a new page.
    pub fn pack(&mut self, page: &[u8]) -> Result<Vec<u8>, snap::Error> {
        let (mut out, mut done, mut old_pages) = (length_header(page.len()), 0, lock(&self.old));
        while let Some(old) = old_pages.front_mut().filter(|_| self.expected < page.len() as isize) {
            let (index, start) = (old.spent, old.spent * FRAGMENT);
            let fragment = old.unpacked.slice(start..old.unpacked.len().min(start + FRAGMENT));
            let near = (self.expected - SLACK).max(done as isize) as usize..(self.expected + SLACK).max(0) as usize;
            if let Some(at) = find(page, near, &fragment)
                && let Some(packed) = old.packed_fragment(index)
            {
                pack_afresh(&mut self.encoder, &page[done..at], &mut out)?;
                out.extend_from_slice(packed);
                (done, self.expected) = (at + fragment.len(), at as isize);
            }
            self.expected += fragment.len() as isize;
            old.spent += 1;
            if start + fragment.len() == old.unpacked.len() {
                old_pages.pop_front();
            }
        }
        self.expected -= page.len() as isize;
        pack_afresh(&mut self.encoder, &page[done..], &mut out).map(|()| out)
    }
}

/// Where `page` holds `fragment`, starting within `near`.
fn find(page: &[u8], near: Range<usize>, fragment: &[u8]) -> Option<usize> {
    let window = page.get(near.start..page.len().min(near.end + ANCHOR))?;
    let places = memchr::memmem::find_iter(window, fragment.get(..ANCHOR)?).map(|at| near.start + at);
    places.take(ATTEMPTS).find(|&at| page[at..].starts_with(fragment))
}

fn pack_afresh(encoder: &mut snap::raw::Encoder, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), snap::Error> {
    if !bytes.is_empty() {
        let packed = encoder.compress_vec(bytes)?;
        out.extend_from_slice(&packed[header_len(&packed)..]);
    }
    Ok(())
}

/// A stream starts with its unpacked length, seven bits to a byte. The high bit says that another byte follows.
fn length_header(mut len: usize) -> Vec<u8> {
    let mut header = Vec::with_capacity(len / 2 + 5);
    while len >= 0x80 {
        header.push(len as u8 | 0x80);
        len >>= 7;
    }
    header.push(len as u8);
    header
}

fn header_len(packed: &[u8]) -> usize {
    packed.iter().take_while(|&&byte| byte >= 0x80).count() + 1
}

/// Walks a valid stream's elements. `None` if one crosses the edge of a fragment, or copies from before it.
fn fragment_bounds(packed: &[u8]) -> Option<Vec<usize>> {
    let mut at = header_len(packed);
    let (mut bounds, mut filled) = (vec![at], 0);
    while let Some(&tag) = packed.get(at) {
        // The low two bits of a tag are its kind, and up to four bytes follow it, least significant first.
        let following = packed[at + 1..]
            .first_chunk()
            .map_or_else(|| short_number(&packed[at + 1..]), |&bytes| u32::from_le_bytes(bytes));
        let (kind, high, following) = (usize::from(tag & 3), usize::from(tag >> 2), following as usize);
        let (len, size, distance) = if kind == 3 || (kind == 0 && high >= 60) {
            std::hint::cold_path();
            // A long literal has its length in the bytes that follow, and a far copy its distance.
            let bytes = high.saturating_sub(59);
            let len = (following as u64 & ((1 << (8 * bytes)) - 1)) as usize + 1;
            if kind == 0 { (len, 1 + bytes + len, 0) } else { (high + 1, 5, following) }
        } else {
            // A short literal, and copies with one or two bytes of distance. Tables, because no kind is predictable.
            let distances = [0, (high >> 3) << 8 | following & 0xFF, following & 0xFFFF];
            ([high + 1, (high & 7) + 4, high + 1][kind], if kind == 0 { high + 2 } else { kind + 1 }, distances[kind])
        };
        if distance > filled || filled + len > FRAGMENT {
            return None;
        }
        (at, filled) = (at + size, filled + len);
        if filled == FRAGMENT || at == packed.len() {
            bounds.push(at);
            filled = 0;
        }
    }
    Some(bounds)
}

fn short_number(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte))
}
