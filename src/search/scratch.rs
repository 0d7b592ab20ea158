//! A list on the stack that costs nothing to make, and takes items without a branch.

use std::mem::MaybeUninit;
use std::ops::Deref;

#[repr(C, align(64))]
pub struct Scratch<T, const N: usize> {
    items: [MaybeUninit<T>; N],
    len: usize,
}

impl<T: Copy, const N: usize> Scratch<T, N> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { items: [const { MaybeUninit::uninit() }; N], len: 0 }
    }

    /// Replaces the contents with those of `items` that come with `true`.
    #[inline(always)]
    pub fn keep(&mut self, items: impl Iterator<Item = (T, bool)>) -> &[T] {
        let mut len = 0;
        for (item, keep) in items {
            self.items[len].write(item);
            len += usize::from(keep);
        }
        self.len = len;
        self
    }

    /// Replaces the contents with `convert` of each of `source`.
    #[inline(always)]
    pub fn fill<S: Copy>(&mut self, source: &[S], convert: impl Fn(S) -> T) -> &[T] {
        for (slot, &item) in self.items[..source.len()].iter_mut().zip(source) {
            slot.write(convert(item));
        }
        self.len = source.len();
        self
    }

    #[inline(always)]
    pub fn push_if(&mut self, item: T, keep: bool) {
        self.items[self.len].write(item);
        self.len += usize::from(keep);
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T, const N: usize> Deref for Scratch<T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: every method writes an item before `len` grows past it.
        unsafe { std::slice::from_raw_parts(self.items.as_ptr().cast(), self.len) }
    }
}
