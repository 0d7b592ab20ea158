//! A list on the stack that costs nothing to make, and takes items without a branch.

use std::mem::MaybeUninit;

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
    pub fn push_if(&mut self, item: T, keep: bool) {
        self.items[self.len].write(item);
        self.len += usize::from(keep);
    }

    /// Appends the first `count` of `items`.
    #[inline(always)]
    pub fn push_first<const M: usize>(&mut self, items: [T; M], count: usize) {
        self.items[self.len..][..M].write_copy_of_slice(&items);
        self.len += count.min(M);
    }

    /// Appends `convert` of each of `source`.
    #[inline(always)]
    pub fn extend<S: Copy>(&mut self, source: &[S], convert: impl Fn(S) -> T) {
        for (slot, &item) in self.items[self.len..][..source.len()].iter_mut().zip(source) {
            slot.write(convert(item));
        }
        self.len += source.len();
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
