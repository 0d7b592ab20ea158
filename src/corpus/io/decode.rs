//! From a file's bytes to UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use flate2::bufread::GzDecoder;

use super::Encoding;
use crate::corpus::Fault;

const ARCHIVE_BUFFER: usize = 1 << 17;
/// What the first read asks for. It takes a small file whole.
const HEAD_BYTES: usize = 1 << 13;

/// Each packing's first bytes. `?` stands for any byte.
const MAGICS: [(&[u8], Encoding); 6] = [
    (b"\x1F\x8B", Encoding::Gzip),
    (b"\x28\xB5\x2F\xFD", Encoding::Zstd),
    // A skippable frame, which pzstd writes first.
    (b"\x50\x2A\x4D\x18", Encoding::Zstd),
    (b"\xFD7zXZ\0", Encoding::Xz),
    (b"BZh?1AY&SY", Encoding::Bzip2),
    // An empty one.
    (b"BZh?\x17\x72\x45\x38\x50\x90", Encoding::Bzip2),
];

/// A stream of bytes.
pub type Stream = Box<dyn Read + Send>;

/// How a file that starts with `head` is compressed. `None` if more must be read to tell.
pub fn packing_of(head: &[u8]) -> Option<Encoding> {
    let agrees = |magic: &[u8]| magic.iter().zip(head).all(|(&wanted, &byte)| wanted == byte || wanted == b'?');
    let Some((magic, packing)) = MAGICS.iter().find(|(magic, _)| agrees(magic)) else { return Some(Encoding::Plain) };
    (head.len() >= magic.len()).then_some(*packing)
}

/// Reads on into `head` until `is_enough`, or to the end.
pub fn read_head(stream: &mut impl Read, head: &mut Vec<u8>, is_enough: impl Fn(&[u8]) -> bool) -> io::Result<()> {
    while !is_enough(head) {
        let filled = head.len();
        head.resize(filled + HEAD_BYTES, 0);
        let count = stream.read(&mut head[filled..])?;
        head.truncate(filled + count);
        if count == 0 {
            break;
        }
    }
    Ok(())
}

/// Unpacks what is compressed, which its first bytes tell. `head` was read from `raw` already.
pub fn unpacked(mut head: Vec<u8>, mut raw: impl Read + Send + 'static) -> io::Result<Stream> {
    read_head(&mut raw, &mut head, |head| packing_of(head).is_some())?;
    let (packing, raw) = (packing_of(&head).unwrap_or(Encoding::Plain), Cursor::new(head).chain(raw));
    let buffered = |raw| BufReader::with_capacity(ARCHIVE_BUFFER, raw);
    Ok(match packing {
        Encoding::Plain | Encoding::Printable => Box::new(raw),
        Encoding::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(buffered(raw))))),
        Encoding::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(buffered(raw))),
        Encoding::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(raw))),
        Encoding::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(buffered(raw))?;
            decoder.window_log_max(31)?;
            Box::new(decoder)
        }
    })
}

/// The text without its byte order mark, decoded as that says, and whether it had one.
pub fn decoded(mut stream: Stream) -> io::Result<(Stream, bool)> {
    let mut head = Vec::new();
    read_head(&mut stream, &mut head, |head| head.len() >= 3 || head.first().is_some_and(u8::is_ascii))?;
    let (encoding, mark_len) = encoding_rs::Encoding::for_bom(&head).unwrap_or((UTF_8, 0));
    let mut head = Cursor::new(head);
    head.set_position(mark_len as u64);
    let text: Stream = if encoding == UTF_8 {
        Box::new(head.chain(stream))
    } else {
        let source = BufReader::with_capacity(ARCHIVE_BUFFER, head.chain(stream));
        Box::new(Utf16 { source, decoder: Some(encoding.new_decoder_without_bom_handling()), is_broken: false })
    };
    Ok((text, mark_len > 0))
}

/// Reads every member, and like `gzip -d` the zeros that tape and block tools pad them with.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let mut rest = self.0.take().expect("a member").into_inner();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            self.0 = (!rest.fill_buf()?.is_empty()).then(|| GzDecoder::new(rest));
        }
        Ok(0)
    }
}

/// Fails at a broken character, which the usual readers replace. A read needs room for four bytes.
struct Utf16<R> {
    source: R,
    /// `None` at the end.
    decoder: Option<Decoder>,
    /// Set until the text before the broken character is read, so that the fault gets the right line.
    is_broken: bool,
}

impl<R: BufRead> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.is_broken {
                return Err(Fault::data("this is not valid UTF-16: a character is broken").carried());
            }
            let Some(decoder) = &mut self.decoder else { return Ok(0) };
            let bytes = self.source.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, taken, written) = decoder.decode_to_utf8_without_replacement(bytes, buffer, is_last);
            self.source.consume(taken);
            match result {
                DecoderResult::Malformed(..) => self.is_broken = true,
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
    }
}
