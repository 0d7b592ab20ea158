//! Where an output goes. A file has its real name only once it is complete.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use flate2::Crc;

use super::unnamed;
use crate::corpus::pipeline::lock;
use crate::corpus::{Fault, Result};

/// A smaller file is not synced, which would cost far more than writing it. Its stamp is its checksum instead, so
/// that it is not trusted if a power cut empties it.
const SYNCED_BYTES: u64 = 1 << 20;
const PARTIAL: &str = ".toksplit.partial";
const MAX_LINKS: usize = 40;

type Create = Box<dyn Fn() -> io::Result<Box<dyn Draft>> + Send + Sync>;

/// Where an output goes.
pub enum Target {
    /// Standard output.
    Stdout,
    /// On this machine.
    Path(PathBuf),
    /// Anywhere else: its name, and how to start it.
    Object(Vec<u8>, Create),
}

/// What an output has in common with its input.
#[derive(Clone, Copy, Default)]
pub struct Likeness<'a> {
    /// A local output is readable by nobody who cannot read a file with these.
    pub permissions: Option<&'a Permissions>,
    /// Whether it will be done in a moment, so that nobody would watch it grow.
    pub is_small: bool,
}

/// An output that is being written. Dropping it leaves nothing behind.
pub trait Draft: Write + Send {
    /// Makes it appear. Returns what tells it from any other output of its name, or `None` for a stream.
    fn commit(self: Box<Self>) -> io::Result<Option<String>>;
}

/// The partial files of a run, so that they can be removed even while their threads wait for input.
#[derive(Default)]
pub struct Drafts(Mutex<(HashSet<PathBuf>, bool)>);

impl Drafts {
    /// Removes them all, and refuses any more.
    pub fn discard_all(&self) {
        let (partials, is_closed) = &mut *lock(&self.0);
        *is_closed = true;
        partials.drain().for_each(|partial| _ = fs::remove_file(partial));
    }

    fn add(&self, partial: &Path) -> io::Result<()> {
        let (partials, is_closed) = &mut *lock(&self.0);
        partials.insert(partial.into());
        if *is_closed { Err(ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}

impl Target {
    /// Its ending may say the format and the compression.
    pub fn name(&self) -> &[u8] {
        match self {
            Self::Stdout => b"",
            Self::Path(path) => path.as_os_str().as_encoded_bytes(),
            Self::Object(name, _) => name,
        }
    }

    /// Starts the output.
    pub fn create<'a>(&self, input: Likeness, drafts: &'a Drafts) -> Result<Box<dyn Draft + 'a>> {
        let create = || -> io::Result<Box<dyn Draft + 'a>> {
            match self {
                Self::Stdout => Ok(Box::new(Direct(io::stdout()))),
                Self::Object(_, create) => create(),
                Self::Path(path) => match resolve(path)? {
                    Some((path, old)) => Ok(Box::new(Partial::new(path, input, old, drafts)?)),
                    None => Ok(Box::new(Direct(File::options().append(true).open(path)?))),
                },
            }
        };
        create().map_err(Fault::Write)
    }
}

/// Whether `path` is a device, a pipe or an open descriptor, which is appended to and cannot be replaced.
pub fn is_stream(path: &Path) -> bool {
    matches!(resolve(path), Ok(None))
}

/// The file that `path` leads to, with its permissions if it exists. `None` for a stream.
fn resolve(path: &Path) -> io::Result<Option<(PathBuf, Option<Permissions>)>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if path.starts_with("/dev/fd")
            || (path.starts_with("/proc") && path.parent().is_some_and(|p| p.ends_with("fd")))
        {
            return Ok(None);
        }
        match fs::symlink_metadata(&path) {
            Ok(status) if status.is_symlink() => path = path.with_file_name(fs::read_link(&path)?),
            Ok(status) => return Ok(status.is_file().then(|| (path, Some(status.permissions())))),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some((path, None))),
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

struct Direct<W>(W);

impl<W: Write> Write for Direct<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A reader at the other end of a pipe should see each block at once.
        self.0.write_all(bytes).and_then(|()| self.0.flush()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write + Send> Draft for Direct<W> {
    fn commit(self: Box<Self>) -> io::Result<Option<String>> {
        Ok(None)
    }
}

/// A hidden file beside the target. It stays locked, which tells it from one that a killed run left.
struct Partial<'a> {
    file: File,
    /// `None` while it has no name at all, and once it has its real one.
    partial: Option<PathBuf>,
    target: PathBuf,
    size: u64,
    checksum: Crc,
    drafts: &'a Drafts,
}

impl<'a> Partial<'a> {
    fn new(target: PathBuf, input: Likeness, old: Option<Permissions>, drafts: &'a Drafts) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            options.mode(input.permissions.into_iter().chain(&old).fold(0o666, |mode, other| mode & other.mode()));
        }
        let start = |file, partial, target| Self { file, partial, target, size: 0, checksum: Crc::new(), drafts };
        if input.is_small
            && old.is_none()
            && let Some(file) = target.parent().and_then(|folder| unnamed::create(folder, &options))
        {
            return Ok(start(file, None, target));
        }
        let partial = partial_beside(&target);
        let file = options.open(&partial).or_else(|error| match target.parent() {
            Some(folder) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(folder).and_then(|()| options.open(&partial))
            }
            _ => Err(error),
        })?;
        // Where files cannot be locked, nobody else can lock this one to remove it either.
        let _ = file.lock();
        let (added, draft) = (drafts.add(&partial), start(file, Some(partial), target));
        added.map(|()| draft)
    }

    fn rename(&mut self) -> io::Result<()> {
        let partial = match &self.partial {
            Some(partial) => partial,
            None if unnamed::name(&self.file, &self.target).is_ok() => return Ok(()),
            // Another run has made the target meanwhile, and only a rename can replace it.
            None => {
                let partial = self.partial.insert(partial_beside(&self.target));
                let _ = self.file.lock();
                self.drafts.add(partial).and_then(|()| unnamed::name(&self.file, partial))?;
                partial
            }
        };
        fs::rename(partial, &self.target)?;
        lock(&self.drafts.0).0.remove(partial);
        self.partial = None;
        Ok(())
    }
}

/// Unique, because another run, or a task that Ray took for lost, may be writing the same output.
fn partial_beside(target: &Path) -> PathBuf {
    target.with_file_name(format!(".{:016x}{PARTIAL}", ahash::RandomState::new().hash_one(std::process::id())))
}

impl Write for Partial<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.size += count as u64;
        if self.size < SYNCED_BYTES {
            self.checksum.update(&bytes[..count]);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Partial<'_> {
    fn commit(mut self: Box<Self>) -> io::Result<Option<String>> {
        let stamp = if self.size < SYNCED_BYTES {
            content_stamp(&self.checksum)
        } else {
            self.file.sync_data()?;
            time_stamp(&self.file.metadata()?)?
        };
        self.rename().map(|()| Some(stamp))
    }
}

impl Drop for Partial<'_> {
    fn drop(&mut self) {
        if let Some(partial) = &self.partial {
            lock(&self.drafts.0).0.remove(partial);
            let _ = fs::remove_file(partial);
        }
    }
}

/// What [`Draft::commit`] returned for this file, if it has not changed since.
pub fn stamp_of(path: &Path) -> io::Result<String> {
    let status = fs::metadata(path)?;
    if status.len() >= SYNCED_BYTES || !status.is_file() {
        return time_stamp(&status);
    }
    let mut checksum = Crc::new();
    checksum.update(&fs::read(path)?);
    Ok(content_stamp(&checksum))
}

fn content_stamp(checksum: &Crc) -> String {
    format!("{} crc {}", checksum.amount(), checksum.sum())
}

fn time_stamp(status: &fs::Metadata) -> io::Result<String> {
    Ok(format!(
        "{} time {}",
        status.len(),
        status.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()
    ))
}

/// Removes the partial files that killed runs left in `folder`.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_str().is_some_and(|name| name.starts_with('.') && name.ends_with(PARTIAL))
            && let Ok(file) = File::open(entry.path())
            && is_abandoned(&file)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_abandoned(file: &File) -> bool {
    /// A live run locks its file at once, but not in the same step as it creates it.
    const GRACE: std::time::Duration = std::time::Duration::from_millis(100);
    let is_unlocked = || file.try_lock_shared().is_ok() && file.unlock().is_ok();
    let is_new = file
        .metadata()
        .is_ok_and(|s| s.len() == 0 && s.modified().is_ok_and(|at| !at.elapsed().is_ok_and(|age| age > GRACE)));
    if is_new && is_unlocked() {
        std::thread::sleep(GRACE);
    }
    is_unlocked()
}
