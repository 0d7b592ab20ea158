//! How files hold records. A format yields each record's texts and writes what it is told; it knows no operation.
//!
//! A new format is a module with a `process` function, and a row in [`FORMATS`].

mod arrow;
mod columns;
mod csv;
mod json;
mod parquet;
mod text;

use super::file::FileRun;
use super::io::{Encoding, Input, Output};
use super::operations::Product;
use super::{Fault, Result};

/// One kind of file.
pub struct Format {
    /// What users call it.
    pub name: &'static str,
    endings: &'static [&'static str],
    /// Whether it is no text, so that only its own name suits a copy, and no terminal can show one.
    pub is_binary: bool,
    /// Whether it is compressed inside, and so never in an archive.
    pub is_packed: bool,
    /// Whether two files make a valid one when they are joined.
    pub is_joinable: bool,
    /// Whether a folder that holds one is a dataset.
    pub makes_dataset: bool,
    /// Whether its records can take segments in. Otherwise those make a file of JSON Lines.
    pub holds_segments: bool,
    pub(super) process: fn(&mut FileRun, Input, &mut Output) -> Result<()>,
}

/// The first is also for any file whose name says nothing.
pub static FORMATS: [Format; 6] = [
    TEXT,
    Format { name: "jsonl", endings: &["jsonl", "ndjson"], makes_dataset: true, process: json::process_lines, ..JSON },
    JSON,
    Format { name: "csv", endings: &["csv", "tsv"], is_joinable: false, process: csv::process, ..TEXT },
    Format { name: "parquet", endings: &["parquet", "pq"], is_packed: true, process: parquet::process, ..ARROW },
    ARROW,
];

const TEXT: Format = Format {
    name: "text",
    endings: &["txt", "text"],
    is_binary: false,
    is_packed: false,
    is_joinable: true,
    makes_dataset: false,
    holds_segments: false,
    process: text::process,
};
const JSON: Format = Format { name: "json", endings: &["json"], holds_segments: true, process: json::process, ..TEXT };
const ARROW: Format = Format {
    name: "arrow",
    endings: &["arrow", "arrows", "feather"],
    is_binary: true,
    is_packed: false,
    is_joinable: false,
    makes_dataset: true,
    holds_segments: true,
    process: arrow::process,
};

const COMPRESSIONS: [(&str, Encoding); 6] = [
    ("gz", Encoding::Gzip),
    ("gzip", Encoding::Gzip),
    ("zst", Encoding::Zstd),
    ("zstd", Encoding::Zstd),
    ("xz", Encoding::Xz),
    ("bz2", Encoding::Bzip2),
];
const OTHER_ARCHIVES: [&str; 6] = ["7z", "br", "lz4", "tar", "tgz", "zip"];

/// What the endings of a file's name say, in any letter case.
pub struct Named<'a> {
    /// `None` if they name none.
    pub format: Option<&'static Format>,
    /// The compression.
    pub encoding: Encoding,
    /// The last ending before that of the compression.
    ending: &'a [u8],
}

impl<'a> Named<'a> {
    /// Takes a path or a URL.
    pub fn of(name: &'a [u8]) -> Self {
        let file = name.rsplit(|&byte| std::path::is_separator(byte.into())).next().unwrap_or(name);
        let stem = file.iter().position(|&byte| byte == b'.').map_or(file.len(), |dot| dot + 1);
        let mut endings = file[stem..].rsplit(|&byte| byte == b'.').peekable();
        let is = |ending: &[u8], known: &str| ending.eq_ignore_ascii_case(known.as_bytes());

        let compression = COMPRESSIONS.iter().find(|(known, _)| endings.next_if(|ending| is(ending, known)).is_some());
        let ending = endings.next().unwrap_or_default();
        let named = |ending: &[u8]| FORMATS.iter().find(|format| format.endings.iter().any(|known| is(ending, known)));
        // pandas' manual names Parquet files after their codec, as in `a.parquet.snappy`.
        let format =
            named(ending).or_else(|| endings.next().and_then(named).filter(|f| f.is_packed && is_codec(ending)));
        Self { format, encoding: compression.map_or(Encoding::Plain, |&(_, encoding)| encoding), ending }
    }

    /// The format to read a file of this name as.
    pub fn input_format(&self) -> Result<&'static Format> {
        if self.format.is_none()
            && OTHER_ARCHIVES.iter().any(|known| self.ending.eq_ignore_ascii_case(known.as_bytes()))
        {
            return Err(Fault::data("of all archives, only gzip, zstd, xz and bzip2 are supported"));
        }
        Ok(self.format.unwrap_or(&FORMATS[0]))
    }

    /// Refuses a name that would mislead about the output of an `input` of some format.
    pub(super) fn check_output(&self, input: &Format, product: Product) -> Result<()> {
        self.input_format().map_err(|fault| Fault::data(format!("the output cannot be written: {fault}")))?;
        let Some(wanted) =
            self.format.filter(|wanted| wanted.name != input.name || !(product.is_copy() || input.holds_segments))
        else {
            return Ok(());
        };
        if !wanted.is_joinable || (!input.is_joinable && product.is_copy()) {
            return Err(Fault::data(format!("{} input is not written as {}", input.name, wanted.name)));
        }
        Ok(())
    }
}

fn is_codec(ending: &[u8]) -> bool {
    ["snappy", "brotli", "br", "lz4"].iter().any(|codec| ending.eq_ignore_ascii_case(codec.as_bytes()))
}
