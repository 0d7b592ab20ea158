//! From each block's output to one file.

use std::io::{self, Write};

use flate2::{Compress, Compression, Crc, FlushCompress};
use zstd::zstd_safe::CParameter;

use crate::corpus::terminal::{Layout, write_printable};

const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
const LAST_DEFLATE_BLOCK: [u8; 2] = [3, 0];
/// These two bound zstd's memory, which grows with their product.
const ZSTD_JOB_BYTES: u32 = 2 << 20;
const MAX_ZSTD_THREADS: usize = 16;

#[derive(Clone, Copy)]
pub enum Encoding {
    Plain,
    /// With control characters escaped, for a terminal.
    Printable,
    /// Blocks are deflated apart and joined to one member, because some readers stop after the first.
    Gzip,
    Zstd,
}

/// The part of an encoding that runs on every thread.
pub struct Encoder {
    encoding: Encoding,
    deflater: Option<Compress>,
    checksum: Crc,
    spare: Vec<u8>,
}

impl Encoding {
    pub fn encoder(self) -> Encoder {
        Encoder { encoding: self, deflater: None, checksum: Crc::new(), spare: Vec::new() }
    }
}

impl Encoder {
    pub fn encode(&mut self, block: &mut Vec<u8>) -> io::Result<()> {
        self.spare.clear();
        match self.encoding {
            Encoding::Plain | Encoding::Zstd => return Ok(()),
            Encoding::Printable => write_printable(block, Layout::Kept, &mut self.spare),
            Encoding::Gzip => {
                self.checksum.reset();
                self.checksum.update(block);
                let deflater = self.deflater.get_or_insert_with(|| Compress::new(Compression::default(), false));
                deflater.reset();
                // The flush is complete once it leaves room to spare.
                while self.spare.is_empty() || self.spare.len() == self.spare.capacity() {
                    self.spare.reserve(block.len() / 2 + 1024);
                    deflater.compress_vec(
                        &block[deflater.total_in() as usize..],
                        &mut self.spare,
                        FlushCompress::Sync,
                    )?;
                }
            }
        }
        std::mem::swap(block, &mut self.spare);
        Ok(())
    }
}

type Destination<'a> = Box<dyn Write + Send + 'a>;

pub struct Output<'a> {
    encoding: Encoding,
    writer: Writer<'a>,
    ends_within_line: bool,
}

enum Writer<'a> {
    Direct(Destination<'a>),
    Gzip(Destination<'a>, Crc),
    Zstd(zstd::Encoder<'static, Destination<'a>>),
}

impl<'a> Output<'a> {
    pub fn new(mut destination: Destination<'a>, encoding: Encoding, threads: usize) -> io::Result<Self> {
        let writer = match encoding {
            Encoding::Plain | Encoding::Printable => Writer::Direct(destination),
            Encoding::Gzip => {
                destination.write_all(&GZIP_HEADER)?;
                Writer::Gzip(destination, Crc::new())
            }
            Encoding::Zstd => {
                let mut encoder = zstd::Encoder::new(destination, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.multithread(threads.min(MAX_ZSTD_THREADS) as u32)?;
                encoder.set_parameter(CParameter::JobSize(ZSTD_JOB_BYTES))?;
                Writer::Zstd(encoder)
            }
        };
        Ok(Self { encoding, writer, ends_within_line: false })
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether uncompressed output has no line break at its end.
    pub fn ends_within_line(&self) -> bool {
        self.ends_within_line
    }

    /// Takes the block that `encoder` encoded last.
    pub fn write(&mut self, block: &[u8], encoder: &Encoder) -> io::Result<()> {
        self.ends_within_line = block.last().map_or(self.ends_within_line, |&last| last != b'\n');
        match &mut self.writer {
            Writer::Direct(destination) => destination.write_all(block).and_then(|()| destination.flush()),
            Writer::Gzip(destination, checksum) => {
                checksum.combine(&encoder.checksum);
                destination.write_all(block)
            }
            Writer::Zstd(encoder) => encoder.write_all(block),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.writer {
            Writer::Direct(destination) => destination,
            Writer::Gzip(mut destination, checksum) => {
                let (sum, size) = (checksum.sum().to_le_bytes(), checksum.amount().to_le_bytes());
                destination.write_all(&[&LAST_DEFLATE_BLOCK[..], &sum, &size].concat())?;
                destination
            }
            Writer::Zstd(encoder) => encoder.finish()?,
        }
        .flush()
    }
}
