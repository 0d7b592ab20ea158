//! Files that have no name until they are complete, which Linux can make.
//!
//! One takes a single change to its folder, where a renamed file takes three. Those changes cannot run side by side,
//! so with many small outputs they are most of the time.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

/// A file in `folder` with no name. `None` if this system or that file system cannot make one.
#[cfg(target_os = "linux")]
pub fn create(folder: &Path, options: &OpenOptions) -> Option<File> {
    use std::os::unix::fs::OpenOptionsExt;
    static CAN_NAME: once_cell::race::OnceBool = once_cell::race::OnceBool::new();

    CAN_NAME.get_or_init(|| Path::new("/proc/self/fd").is_dir()).then_some(())?;
    options.clone().create_new(false).custom_flags(libc::O_TMPFILE).open(Path::new(".").join(folder)).ok()
}

/// Gives such a file its name, unless that is taken.
#[cfg(target_os = "linux")]
pub fn name(file: &File, path: &Path) -> io::Result<()> {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;

    let (from, to) = (
        CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?,
        CString::new(path.as_os_str().as_encoded_bytes())?,
    );
    // SAFETY: both are C strings that outlive the call.
    let status =
        unsafe { libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Always `None`.
#[cfg(not(target_os = "linux"))]
pub fn create(_: &Path, _: &OpenOptions) -> Option<File> {
    None
}

/// Never called.
#[cfg(not(target_os = "linux"))]
pub fn name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
