//! From each block's output to one file.

use std::io::{self, Write};

use flate2::{Compress, Compression, Crc, FlushCompress};
use liblzma::stream::{Check, MtStreamBuilder};
use liblzma::write::XzEncoder;
use zstd::zstd_safe::CParameter;

use super::Draft;
use crate::corpus::terminal::{Layout, write_printable};
use crate::corpus::{Fault, Result};

const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
const LAST_DEFLATE_BLOCK: [u8; 2] = [3, 0];
/// These two bound zstd's memory, which grows with their product.
const ZSTD_JOB_BYTES: u32 = 2 << 20;
const MAX_ZSTD_THREADS: usize = 16;
/// These bound xz's, at some 35 MiB a thread.
const XZ_PRESET: u32 = 2;
const MAX_XZ_THREADS: usize = 4;

/// How bytes are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// As they are.
    Plain,
    /// With control characters escaped, for a terminal.
    Printable,
    /// Blocks are deflated apart and joined to one member, because some readers stop after the first.
    Gzip,
    /// One frame.
    Zstd,
    /// One stream.
    Xz,
    /// One stream.
    Bzip2,
}

impl Encoding {
    /// No compressed file has fewer bytes.
    pub const SHORTEST_ARCHIVE: u64 = 8;

    /// The name of the compression, if it is one.
    pub fn compression(self) -> Option<&'static str> {
        match self {
            Self::Plain | Self::Printable => None,
            Self::Gzip => Some("gzip"),
            Self::Zstd => Some("zstd"),
            Self::Xz => Some("xz"),
            Self::Bzip2 => Some("bzip2"),
        }
    }
}

/// The part of an encoding that runs on every thread.
#[derive(Default)]
pub struct Encoder {
    deflater: Option<Compress>,
    checksum: Crc,
    spare: Vec<u8>,
}

impl Encoder {
    /// Prepares `block` for [`Output::write_encoded`].
    pub fn encode(&mut self, encoding: Encoding, block: &mut Vec<u8>) -> Result<()> {
        self.spare.clear();
        match encoding {
            Encoding::Plain | Encoding::Zstd | Encoding::Xz | Encoding::Bzip2 => return Ok(()),
            Encoding::Printable => write_printable(block, Layout::Kept, &mut self.spare),
            Encoding::Gzip => {
                self.checksum.reset();
                self.checksum.update(block);
                let deflater = self.deflater.get_or_insert_with(|| Compress::new(Compression::default(), false));
                deflater.reset();
                // The flush is complete once it leaves room to spare.
                while self.spare.is_empty() || self.spare.len() == self.spare.capacity() {
                    self.spare.reserve(block.len() / 2 + 1024);
                    let rest = &block[deflater.total_in() as usize..];
                    deflater
                        .compress_vec(rest, &mut self.spare, FlushCompress::Sync)
                        .map_err(|e| Fault::Write(e.into()))?;
                }
            }
        }
        std::mem::swap(block, &mut self.spare);
        Ok(())
    }
}

/// One output file. As a [`Write`], it encodes on the caller's thread, and its errors carry [`Fault::Write`].
pub struct Output<'a> {
    encoding: Encoding,
    writer: Writer<'a>,
    encoder: Encoder,
    ends_within_line: bool,
    /// A library's buffer that is dropped writes what it holds, and ignores a failure.
    lost_write: Option<io::Error>,
}

enum Writer<'a> {
    Nowhere,
    Direct(Box<dyn Draft + 'a>),
    Gzip(Box<dyn Draft + 'a>, Crc),
    Zstd(zstd::Encoder<'static, Box<dyn Draft + 'a>>),
    Xz(XzEncoder<Box<dyn Draft + 'a>>),
    Bzip2(bzip2::write::BzEncoder<Box<dyn Draft + 'a>>),
}

impl<'a> Output<'a> {
    /// `threads` is how many a compressor may start.
    pub fn new(draft: Box<dyn Draft + 'a>, encoding: Encoding, threads: usize) -> Result<Self> {
        let writer = Writer::new(draft, encoding, threads).map_err(Fault::Write)?;
        Ok(Self { encoding, writer, ..Self::nowhere() })
    }

    /// For an operation that writes nothing.
    pub fn nowhere() -> Self {
        Self {
            encoding: Encoding::Plain,
            writer: Writer::Nowhere,
            encoder: Encoder::default(),
            ends_within_line: false,
            lost_write: None,
        }
    }

    /// What blocks must be encoded with.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether uncompressed output has no line break at its end.
    pub fn ends_within_line(&self) -> bool {
        self.ends_within_line
    }

    /// Takes the block that `encoder` encoded last.
    pub fn write_encoded(&mut self, block: &[u8], encoder: &Encoder) -> Result<()> {
        self.ends_within_line = block.last().map_or(self.ends_within_line, |&last| last != b'\n');
        match &mut self.writer {
            Writer::Nowhere => Ok(()),
            Writer::Direct(draft) => draft.write_all(block),
            Writer::Gzip(draft, checksum) => {
                checksum.combine(&encoder.checksum);
                draft.write_all(block)
            }
            Writer::Zstd(encoder) => encoder.write_all(block),
            Writer::Xz(encoder) => encoder.write_all(block),
            Writer::Bzip2(encoder) => encoder.write_all(block),
        }
        .inspect_err(|error| self.lost_write = Some(io::Error::new(error.kind(), error.to_string())))
        .map_err(Fault::Write)
    }

    /// Completes the file, and returns what [`Draft::commit`] does.
    pub fn finish(self) -> Result<Option<String>> {
        self.lost_write.map_or(Ok(()), |error| Err(Fault::Write(error)))?;
        let draft = match self.writer {
            Writer::Nowhere => return Ok(None),
            Writer::Direct(draft) => Ok(draft),
            Writer::Gzip(mut draft, checksum) => {
                let (sum, size) = (checksum.sum().to_le_bytes(), checksum.amount().to_le_bytes());
                draft.write_all(&[&LAST_DEFLATE_BLOCK[..], &sum, &size].concat()).map(|()| draft)
            }
            Writer::Zstd(encoder) => encoder.finish(),
            Writer::Xz(encoder) => encoder.finish(),
            Writer::Bzip2(encoder) => encoder.finish(),
        };
        draft.and_then(Draft::commit).map_err(Fault::Write)
    }
}

impl<'a> Writer<'a> {
    fn new(mut draft: Box<dyn Draft + 'a>, encoding: Encoding, threads: usize) -> io::Result<Self> {
        Ok(match encoding {
            Encoding::Plain | Encoding::Printable => Self::Direct(draft),
            Encoding::Gzip => {
                draft.write_all(&GZIP_HEADER)?;
                Self::Gzip(draft, Crc::new())
            }
            Encoding::Zstd => {
                let mut encoder = zstd::Encoder::new(draft, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.multithread(threads.min(MAX_ZSTD_THREADS) as u32)?;
                encoder.set_parameter(CParameter::JobSize(ZSTD_JOB_BYTES))?;
                Self::Zstd(encoder)
            }
            Encoding::Xz => {
                let threads = threads.clamp(1, MAX_XZ_THREADS) as u32;
                let stream = MtStreamBuilder::new().preset(XZ_PRESET).check(Check::Crc64).threads(threads).encoder()?;
                Self::Xz(XzEncoder::new_stream(draft, stream))
            }
            Encoding::Bzip2 => Self::Bzip2(bzip2::write::BzEncoder::new(draft, bzip2::Compression::best())),
        })
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut encoder = std::mem::take(&mut self.encoder);
        let written = if matches!(self.encoding, Encoding::Gzip | Encoding::Printable) {
            let mut block = bytes.to_vec();
            encoder.encode(self.encoding, &mut block).and_then(|()| self.write_encoded(&block, &encoder))
        } else {
            self.write_encoded(bytes, &encoder)
        };
        self.encoder = encoder;
        written.map(|()| bytes.len()).map_err(Fault::carried)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
