//! Copying units to a narrower kind, in loops that the compiler vectorises even for short texts.

use std::mem::MaybeUninit;

use crate::text::Unit;
use crate::vector::{CACHE_LINE, prefetch};

/// How far beyond the units at hand [`union`] asks for memory.
const AHEAD_BYTES: usize = 1 << 13;

/// Every bit that is set in some unit. It also asks for the text further on.
#[inline(always)]
pub fn union<U: Unit>(units: &[U]) -> u32 {
    match units.len() {
        64.. => union_by::<U, 64>(units),
        16.. => union_by::<U, 16>(units),
        4.. => union_by::<U, 4>(units),
        _ => union_by::<U, 1>(units),
    }
}

/// Writes the low bits of each unit to the slot at its place.
#[inline(always)]
pub fn narrow<U: Unit, Narrow: Unit>(units: &[U], slots: &mut [MaybeUninit<Narrow>]) {
    match units.len() {
        64.. => narrow_by::<U, Narrow, 64>(units, slots),
        16.. => narrow_by::<U, Narrow, 16>(units, slots),
        4.. => narrow_by::<U, Narrow, 4>(units, slots),
        _ => narrow_by::<U, Narrow, 1>(units, slots),
    }
}

#[inline(always)]
fn union_by<U: Unit, const N: usize>(units: &[U]) -> u32 {
    let or = |a: U, b: U| U::truncate(a.code() | b.code());
    let mut lanes = [U::zeroed(); N];
    for_each_window::<N>(
        units.len(),
        #[inline(always)]
        |at| {
            // The next part of the text is copied next. It can arrive while Python finds room for this one.
            for line in 0..N * size_of::<U>() / CACHE_LINE {
                prefetch(units.as_ptr().wrapping_add(at).wrapping_byte_add(AHEAD_BYTES + line * CACHE_LINE));
            }
            for (lane, &unit) in lanes.iter_mut().zip(&units[at..][..N]) {
                *lane = or(*lane, unit);
            }
        },
    );
    // A `fold` here is not inlined, and so not vectorised.
    let mut bits = U::zeroed();
    for lane in lanes {
        bits = or(bits, lane);
    }
    bits.code()
}

#[inline(always)]
fn narrow_by<U: Unit, Narrow: Unit, const N: usize>(units: &[U], slots: &mut [MaybeUninit<Narrow>]) {
    for_each_window::<N>(
        units.len(),
        #[inline(always)]
        |at| {
            let window: [U; N] = *units[at..].first_chunk().expect("a window");
            let mut narrowed = [Narrow::zeroed(); N];
            for (lane, unit) in narrowed.iter_mut().zip(&window) {
                *lane = Narrow::truncate(unit.code());
            }
            slots[at..][..N].write_copy_of_slice(&narrowed);
        },
    );
}

/// Covers `len` units with windows of `N`. The last overlaps the one before, so no slow loop is left for the rest.
#[inline(always)]
fn for_each_window<const N: usize>(len: usize, mut visit: impl FnMut(usize)) {
    let Some(last) = len.checked_sub(N) else { return };
    let mut at = 0;
    while at < last {
        visit(at);
        at += N;
    }
    visit(last);
}
