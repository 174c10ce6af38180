//! The memory of modules.
//!
//! Mapping a page, touching it and unmapping it is a fifth of the time that a small function takes. So when a module of
//! one page is dropped, its page is kept for the next.

use memmap2::{Mmap, MmapMut};
use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::sync::Mutex;

static SPARE: Mutex<Option<MmapMut>> = Mutex::new(None);

/// The size of the system's pages. It takes no lock, so a signal handler may ask.
pub fn size() -> usize {
    // SAFETY: this only reads what the kernel has passed to the process.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps `length` writable bytes of zeros.
pub fn allocate(length: usize) -> io::Result<MmapMut> {
    if length == size()
        && let Ok(mut spare) = SPARE.try_lock()
        && let Some(mut page) = spare.take()
    {
        page.fill(0);
        return Ok(page);
    }
    MmapMut::map_anon(length)
}

/// The mapping of a linked module.
pub struct Mapping {
    start: usize,
    /// This is only missing while the mapping is dropped.
    memory: Option<Mmap>,
}

impl Mapping {
    /// Makes all of `memory` executable, and none of it writable.
    pub fn executable(memory: MmapMut) -> io::Result<Mapping> {
        Ok(Mapping { start: memory.as_ptr().expose_provenance(), memory: Some(memory.make_exec()?) })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn bytes(&self) -> &[u8] {
        self.memory.as_deref().unwrap_or_default()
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

impl Drop for Mapping {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take()
            && memory.len() == size()
            && let Ok(mut spare) = SPARE.try_lock()
            && spare.is_none()
        {
            *spare = memory.make_mut().ok();
        }
    }
}
