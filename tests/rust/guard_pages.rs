//! A text that touches an unmapped page on either side: any read past it is a crash.

use toksplit::split::Splitter;
use toksplit::text::{Latin1, Unit, encode};
use toksplit::token::Token;
use toksplit::vector::Level;

use crate::properties::split;

/// A multiple of every page size in use.
const SIZE: usize = 1 << 16;

fn guarded_bytes() -> &'static mut [u8] {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new and never freed, and only its middle third, made writable here, is handed out.
    unsafe {
        let whole = libc::mmap(std::ptr::null_mut(), 3 * SIZE, libc::PROT_NONE, flags, -1, 0);
        assert_ne!(whole, libc::MAP_FAILED);
        assert_eq!(libc::mprotect(whole.add(SIZE), SIZE, libc::PROT_READ | libc::PROT_WRITE), 0);
        std::slice::from_raw_parts_mut(whole.add(SIZE).cast(), SIZE)
    }
}

fn check<U: Unit>(splitter: &Splitter, tail: &str, tokens: usize, memory: &mut [u8]) {
    let memory: &mut [U] = bytemuck::cast_slice_mut(memory);
    for padding in (0..200).chain(4050..4200) {
        let text = encode::<U>(&(".".repeat(padding) + tail)).unwrap();
        for start in [0, memory.len() - text.len()] {
            memory[start..start + text.len()].copy_from_slice(&text);
            assert_eq!(split(splitter, &memory[start..start + text.len()]).len(), tokens);
        }
    }
}

#[test]
fn no_read_passes_the_text() {
    let long = format!("<{}>", "é".repeat(90));
    let tokens =
        ["<", "<s>", "<t>", &long].map(|text| Token { content: text.into(), id: None, flags: Default::default() });
    let memory = guarded_bytes();
    for level in Level::available() {
        let splitter = Splitter::new(tokens.to_vec(), None, level).unwrap();
        for (tail, count) in [("", 0), ("<", 1), ("<s", 1), ("<s><t>", 2), (&long, 1), (&long[..long.len() - 1], 1)] {
            check::<u8>(&splitter, tail, count, memory);
            check::<Latin1>(&splitter, tail, count, memory);
            check::<u16>(&splitter, tail, count, memory);
            check::<u32>(&splitter, tail, count, memory);
        }
    }
}
