//! The pages of a module that has a mapping of its own.

use memmap2::{Mmap, MmapMut};
use std::ffi::c_int;
use std::io;
use std::ops::Range;

/// The size of the system's pages. It takes no lock, so a signal handler may ask.
pub fn size() -> usize {
    // SAFETY: this only reads what the kernel has passed to the process.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The mapping of a linked module.
pub struct Mapping(Mmap);

impl Mapping {
    /// Makes all of `memory` executable, and none of it writable.
    pub fn executable(memory: MmapMut) -> io::Result<Mapping> {
        memory.make_exec().map(Mapping)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Sets the access to the bytes at the offsets `range`, which starts on a page.
    ///
    /// # Safety
    /// Nothing may read [`Mapping::bytes`] once the module's code can write there.
    pub unsafe fn protect(&self, range: Range<usize>, access: c_int) -> io::Result<()> {
        let bytes = &self.bytes()[range];
        // SAFETY: the bytes lie in the mapping, and the caller vouches for the rest.
        match unsafe { libc::mprotect(bytes.as_ptr().cast_mut().cast(), bytes.len(), access) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
