//! The system's allocator, with huge pages for large blocks, as NumPy has for its arrays.
//!
//! Filling a large result costs more in page faults than in work, and threads wait for each other's faults. A huge page
//! takes one fault in place of 512.

use std::alloc::{GlobalAlloc, Layout, System};

/// Two huge pages, so that a block holds at least one wherever it starts.
const LARGE_BYTES: usize = 4 << 20;
/// Where pages are larger, the advice may be refused, which does no harm.
const PAGE_BYTES: usize = 4096;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

struct HugePages;

// SAFETY: each method hands its arguments to `System`, whose contract is the same, and returns what that gives.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // No result starts as zeros, and a block that does may stay mostly untouched.
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE_BYTES && !block.is_null() {
        // From the start of its page, because advice on a part of a mapping splits it, and `realloc` would then copy.
        let head = block.addr() % PAGE_BYTES;
        // SAFETY: this advice changes no contents, and may fail.
        unsafe { libc::madvise(block.wrapping_sub(head).cast(), head + size, libc::MADV_HUGEPAGE) };
    }
    block
}
