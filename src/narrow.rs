//! Copying units to a narrower kind, in loops that the compiler vectorises even for short texts.

use std::mem::MaybeUninit;

use crate::text::Unit;

/// Evaluates `$body` with the constant `$window` as large as `$len` allows.
macro_rules! by_length {
    ($len:expr, $window:ident => $body:expr) => {
        by_length!(@arms $len, $window, $body, 64.. => 64, 16.. => 16, 4.. => 4, _ => 1)
    };
    (@arms $len:expr, $window:ident, $body:expr, $($lengths:pat => $size:literal),*) => {
        match $len {$($lengths => {
            const $window: usize = $size;
            $body
        })*}
    };
}

/// Every bit that is set in some unit.
#[inline(always)]
pub fn union<U: Unit>(units: &[U]) -> u32 {
    let or = |a: U, b: U| U::truncate(a.code() | b.code());
    by_length!(units.len(), N => {
        let mut lanes = [U::zeroed(); N];
        for_each_window::<N>(units.len(), #[inline(always)] |at| {
            let window = &units[at..][..N];
            for lane in 0..N { lanes[lane] = or(lanes[lane], window[lane]); }
        });
        let mut bits = U::zeroed();
        for lane in lanes {
            bits = or(bits, lane);
        }
        bits.code()
    })
}

/// Writes the low bits of each unit to the slot at its place.
#[inline(always)]
pub fn narrow<U: Unit, Narrow: Unit>(units: &[U], slots: &mut [MaybeUninit<Narrow>]) {
    by_length!(units.len(), N => for_each_window::<N>(units.len(), #[inline(always)] |at| {
        let window: [U; N] = *units[at..].first_chunk().expect("a window");
        let mut narrowed = [Narrow::zeroed(); N];
        for lane in 0..N { narrowed[lane] = Narrow::truncate(window[lane].code()); }
        slots[at..][..N].write_copy_of_slice(&narrowed);
    }));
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
