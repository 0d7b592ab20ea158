//! A list on the stack that costs nothing to make.

use std::mem::MaybeUninit;

use crate::narrow::narrow;
use crate::text::Unit;

#[repr(C, align(64))]
pub struct Scratch<T, const N: usize>([MaybeUninit<T>; N]);

/// Kept apart from its memory, so that its length stays in a register.
pub struct List<'a, T, const N: usize> {
    items: &'a mut [MaybeUninit<T>; N],
    len: usize,
}

impl<T: Copy, const N: usize> Scratch<T, N> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; N])
    }

    #[inline(always)]
    pub fn list(&mut self) -> List<'_, T, N> {
        List { items: &mut self.0, len: 0 }
    }
}

impl<T: Copy, const N: usize> List<'_, T, N> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.items[self.len].write(item);
        self.len += 1;
    }

    /// Appends the first `count` of `items`, or all if they are fewer. It writes all, so all must have room.
    #[inline(always)]
    pub fn push_first<const M: usize>(&mut self, items: [T; M], count: usize) {
        self.items[self.len..][..M].write_copy_of_slice(&items);
        self.len += count.min(M);
    }

    /// Appends the low bits of each of `units`.
    #[inline(always)]
    pub fn extend_narrowed<U: Unit>(&mut self, units: &[U])
    where
        T: Unit,
    {
        narrow(units, &mut self.items[self.len..][..units.len()]);
        self.len += units.len();
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T, const N: usize> std::ops::Deref for List<'_, T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: every method writes an item before `len` grows past it.
        unsafe { std::slice::from_raw_parts(self.items.as_ptr().cast(), self.len) }
    }
}
