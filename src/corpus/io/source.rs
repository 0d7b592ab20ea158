//! Where a file's bytes come from: a stream, or ranges of them.

use std::fs::{File, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::corpus::pipeline::lock;
use crate::corpus::{Fault, Result};

/// What one request takes of an object that is read in sequence.
const REQUEST_BYTES: u64 = 8 << 20;
/// An object this small costs less as one request than as several.
const SMALL_OBJECT: u64 = 128 << 10;

/// Where a file is.
pub enum Source {
    /// Standard input.
    Stdin,
    /// On this machine.
    Path(PathBuf),
    /// Anywhere else.
    Object(Arc<dyn Object>),
}

/// Bytes of a known size that can be read in any order.
pub trait Object: Send + Sync {
    /// How many there are.
    fn size(&self) -> u64;

    /// Those in `range`, which lies within the size.
    fn fetch(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// Fails if the object was replaced while it was read, so that its ranges may not belong together.
    fn check_unchanged(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Object for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        Ok(self.slice(range.start as usize..range.end as usize))
    }
}

/// An open file. Its errors carry [`Fault::Read`].
pub struct Input {
    kind: Kind,
    progress: Arc<AtomicU64>,
}

enum Kind {
    File {
        file: Mutex<File>,
        size: u64,
        permissions: Permissions,
    },
    Live(Mutex<Box<dyn Read + Send>>),
    /// With the place of the next read in sequence, and what was fetched from there on.
    Object {
        object: Arc<dyn Object>,
        position: u64,
        fetched: Bytes,
    },
}

impl Input {
    /// `progress` counts the bytes that are read.
    pub fn open(source: &Source, progress: Arc<AtomicU64>) -> Result<Self> {
        let live = |stream: Box<dyn Read + Send>| Kind::Live(Mutex::new(stream));
        let kind = match source {
            Source::Stdin => live(Box::new(io::stdin())),
            Source::Object(object) => Kind::of(object.clone()),
            Source::Path(path) => {
                let file = File::open(path).map_err(Fault::Read)?;
                match file.metadata().map_err(Fault::Read)? {
                    status if status.is_file() => {
                        Kind::File { file: Mutex::new(file), size: status.len(), permissions: status.permissions() }
                    }
                    _ => live(Box::new(file)),
                }
            }
        };
        Ok(Self { kind, progress })
    }

    /// `None` for a pipe or a terminal.
    pub fn size(&self) -> Option<u64> {
        match &self.kind {
            Kind::File { size, .. } => Some(*size),
            Kind::Object { object, .. } => Some(object.size()),
            Kind::Live(_) => None,
        }
    }

    /// Whether the bytes arrive in their own time, so that nothing should wait for a full block.
    pub fn is_live(&self) -> bool {
        self.size().is_none()
    }

    /// Those of a local file.
    pub fn permissions(&self) -> Option<&Permissions> {
        if let Kind::File { permissions, .. } = &self.kind { Some(permissions) } else { None }
    }

    /// Makes [`Self::range`] work. That takes a pipe into memory, after the `head` that was read from it.
    pub fn seekable(mut self, mut head: Vec<u8>) -> Result<Self> {
        let whole = match &self.kind {
            Kind::Live(_) => self.read_to_end(&mut head).map(|_| Bytes::from(head))?,
            Kind::Object { object, .. } if object.size() <= SMALL_OBJECT => self.range(0..object.size())?,
            _ => return Ok(self),
        };
        Ok(Self { kind: Kind::of(Arc::new(whole)), ..self })
    }

    /// Exactly the bytes in `range`. Any thread may ask.
    pub fn range(&self, range: Range<u64>) -> Result<Bytes> {
        if range.start > range.end || self.size().is_none_or(|size| range.end > size) {
            return Err(Fault::data("the file is cut off or damaged: it points past its own end"));
        }
        let len = (range.end - range.start) as usize;
        let bytes = match &self.kind {
            _ if len == 0 => Bytes::new(),
            Kind::File { file, .. } => {
                let mut bytes = Vec::new();
                bytes.try_reserve_exact(len).map_err(|_| Fault::OutOfMemory)?;
                let mut file = lock(file);
                let read = file
                    .seek(SeekFrom::Start(range.start))
                    .and_then(|_| (&*file).take(len as u64).read_to_end(&mut bytes));
                read.map(|_| bytes.into()).map_err(Fault::Read)?
            }
            Kind::Object { object, .. } => object.fetch(range).map_err(Fault::Read)?,
            Kind::Live(_) => unreachable!("it has no size"),
        };
        if bytes.len() != len {
            return Err(Fault::Read(io::Error::other(format!("a read of {len} bytes gave {}", bytes.len()))));
        }
        self.progress.fetch_add(len as u64, Relaxed);
        Ok(bytes)
    }
}

impl Kind {
    fn of(object: Arc<dyn Object>) -> Self {
        Self::Object { object, position: 0, fetched: Bytes::new() }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ahead = match &self.kind {
            Kind::Object { object, position, fetched } if fetched.is_empty() && *position < object.size() => {
                Some(self.range(*position..object.size().min(position + REQUEST_BYTES)).map_err(Fault::carried)?)
            }
            _ => None,
        };
        let count = match &mut self.kind {
            Kind::Object { position, fetched, .. } => {
                *fetched = ahead.unwrap_or_else(|| std::mem::take(fetched));
                let taken = fetched.split_to(buffer.len().min(fetched.len()));
                buffer[..taken.len()].copy_from_slice(&taken);
                *position += taken.len() as u64;
                return Ok(taken.len());
            }
            Kind::File { file, .. } => read_once(&mut *lock(file), buffer),
            Kind::Live(stream) => read_once(&mut *lock(stream), buffer),
        }?;
        self.progress.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.kind {
            Kind::File { file, .. } => lock(file).seek(to),
            Kind::Live(_) => Err(io::ErrorKind::NotSeekable.into()),
            Kind::Object { object, position, fetched } => {
                let target = match to {
                    SeekFrom::Start(at) => Some(at),
                    SeekFrom::End(offset) => object.size().checked_add_signed(offset),
                    SeekFrom::Current(offset) => position.checked_add_signed(offset),
                };
                let target = target.ok_or(io::ErrorKind::InvalidInput)?;
                let skipped = target.checked_sub(*position).filter(|&skipped| skipped <= fetched.len() as u64);
                (*position, *fetched) = (target, skipped.map(|at| fetched.slice(at as usize..)).unwrap_or_default());
                Ok(target)
            }
        }
    }
}

fn read_once(stream: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map_err(|error| Fault::Read(error).carried()),
        }
    }
}
