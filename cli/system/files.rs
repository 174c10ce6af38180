//! Descriptors, and the identity of files.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;

const NO_TIMEOUT: libc::c_int = -1;

/// Another descriptor for the open file `number`, with the same position.
pub fn duplicate(number: i32) -> io::Result<File> {
    // SAFETY: the call fails on a number that is not open, and otherwise gives a descriptor that nothing else owns.
    match unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 0) } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: as above.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

/// Leaves `file` open in the programs that this process starts.
pub fn bequeath(file: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: the call only clears the flags of an open descriptor.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFD, 0) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    a.dev() == b.dev() && a.ino() == b.ino()
}

pub fn wait_until_writable(file: &File) {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: the list has one entry.
    unsafe { libc::poll(&mut request, 1, NO_TIMEOUT) };
}
