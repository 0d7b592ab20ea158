//! Why a file could not be processed.

use std::{fmt, io};

use crate::error::Error;

/// The result of work on a file.
pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// What went wrong. The caller knows which file it was.
#[derive(Debug)]
pub enum Fault {
    /// The input's content is at fault.
    Data {
        /// The line, or the row of a table.
        line: Option<u64>,
        /// For the user.
        cause: String,
        /// What could get the user further.
        remedy: Option<Remedy>,
    },
    /// The input could not be opened or read.
    Read(io::Error),
    /// The output could not be written.
    Write(io::Error),
    /// A record or its result does not fit.
    OutOfMemory,
    /// The run was stopped, by its caller or by another file's fault.
    Cancelled,
}

/// An option that bears on a fault. Each front end spells it in its own way.
#[derive(Clone, Copy, Debug)]
pub enum Remedy {
    /// Naming the format.
    Format,
    /// Choosing other fields.
    Fields,
    /// Passing over broken lines.
    SkipBroken,
    /// Dropping records instead of editing them.
    Drop,
}

impl Remedy {
    /// The option's keyword.
    pub fn name(self) -> &'static str {
        match self {
            Self::Format => "format",
            Self::Fields => "fields",
            Self::SkipBroken => "skip_broken",
            Self::Drop => "drop",
        }
    }
}

impl Fault {
    /// A fault in the input, at no known line.
    pub fn data(cause: impl ToString) -> Self {
        Self::Data { line: None, cause: cause.to_string(), remedy: None }
    }

    /// The same fault at this line, unless it has one.
    pub fn at(mut self, place: u64) -> Self {
        if let Self::Data { line, .. } = &mut self {
            line.get_or_insert(place);
        }
        self
    }

    /// The same fault with a remedy.
    pub fn with(mut self, option: Remedy) -> Self {
        if let Self::Data { remedy, .. } = &mut self {
            *remedy = Some(option);
        }
        self
    }

    /// Wraps the fault so that it passes through a library's readers and writers unchanged.
    pub fn carried(self) -> io::Error {
        io::Error::other(self)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data { cause, .. } => f.write_str(cause),
            Self::Read(error) | Self::Write(error) => error.fmt(f),
            Self::OutOfMemory => f.write_str("a record does not fit in memory"),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

impl std::error::Error for Fault {}

impl From<io::Error> for Fault {
    /// Sources and targets carry their own faults, so any other error is a decoder's complaint about the bytes.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| match error.to_string().as_str() {
            "Dictionary mismatch" => Self::data("it needs a zstd dictionary. Unpack it first, with zstd -d -D"),
            complaint => Self::data(format!("the file is cut off or damaged: {complaint}")),
        })
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory => Self::OutOfMemory,
            other => Self::data(other),
        }
    }
}

impl From<arrow_schema::ArrowError> for Fault {
    fn from(error: arrow_schema::ArrowError) -> Self {
        match error {
            arrow_schema::ArrowError::IoError(_, error) => error.into(),
            other => Self::data(format!("this cannot be read or written as Arrow: {other}")),
        }
    }
}

impl From<parquet::errors::ParquetError> for Fault {
    fn from(error: parquet::errors::ParquetError) -> Self {
        let cause = format!("this cannot be read as Parquet: {error}");
        let parquet::errors::ParquetError::External(inner) = error else { return Self::data(cause) };
        inner.downcast::<io::Error>().map_or_else(|_| Self::data(cause), |error| (*error).into())
    }
}
