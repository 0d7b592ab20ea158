//! Bytes in and out: sources, compression, byte order marks, blocks, and outputs that appear whole.

mod decode;
mod output;
mod reader;
mod source;
mod target;
mod unnamed;

pub use decode::{packing_of, read_head, unpacked};
pub use output::{Encoder, Encoding, Output};
pub use reader::{BLOCK_BYTES, Block, LineCounter, Reader, check_text};
pub use source::{Input, Object, Source};
pub use target::{Draft, Drafts, Likeness, Target, is_stream, remove_abandoned, stamp_of};
