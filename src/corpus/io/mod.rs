//! Bytes in and out: compression, byte order marks, and blocks.

mod output;
mod reader;
mod source;

pub use output::{Encoder, Encoding, Output};
pub use reader::{Block, LineCounter, Reader};
