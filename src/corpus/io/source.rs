//! From a file's bytes to UTF-8.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const ARCHIVE_BUFFER: usize = 1 << 17;

/// Unpacks gzip and zstd, known by their first bytes, and decodes what a byte order mark announces.
pub fn decoded(raw: impl Read + Send + 'static, progress: Arc<AtomicU64>) -> io::Result<Box<dyn Read + Send>> {
    let mut raw = Counted { inner: raw, progress };
    let mut magic = Vec::new();
    raw.by_ref().take(4).read_to_end(&mut magic)?;
    let raw = Cursor::new(magic.clone()).chain(raw);
    let unpacked: Box<dyn Read + Send> = match *magic {
        [0x1F, 0x8B, ..] => {
            Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(ARCHIVE_BUFFER, raw)))
        }
        // The second is a skippable frame, which pzstd writes first.
        [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
            let mut decoder = zstd::Decoder::new(raw)?;
            decoder.window_log_max(31)?;
            Box::new(decoder)
        }
        _ => Box::new(raw),
    };
    Ok(Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked)))
}

struct Counted<R> {
    inner: R,
    progress: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| _ = self.progress.fetch_add(count as u64, Ordering::Relaxed))
    }
}
