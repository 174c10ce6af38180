//! Writes into executable pages that other threads may be running, without ever making them writable.
//!
//! The kernel does the write, as it does for a debugger's breakpoint, through the process's own `mem` file. That takes a
//! tenth of the time of the other way, which serves where `/proc` is missing or the kernel forbids such writes: the pages
//! are copied, and the copy becomes executable and takes their place in one step.

use super::pages;
use memmap2::MmapMut;
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

const UNOPENED: i32 = -1;
const UNUSABLE: i32 = -2;

/// The descriptor of `/proc/self/mem`.
static MEMORY: AtomicI32 = AtomicI32::new(UNOPENED);

/// Puts `bytes` at `address`.
///
/// # Safety
/// Their pages must be private and executable, and no thread may use those bytes, or write the pages, meanwhile.
pub unsafe fn write(address: usize, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the caller vouches for the bytes.
    unsafe { if through_kernel(address, bytes) { Ok(()) } else { by_replacing(address, bytes) } }
}

/// After a `fork` the file is still the parent's memory, which the child must not be able to write.
extern "C" fn close_memory() {
    if let descriptor @ 0.. = MEMORY.swap(UNOPENED, Relaxed) {
        // SAFETY: the descriptor is this module's.
        unsafe { libc::close(descriptor) };
    }
}

unsafe fn through_kernel(address: usize, bytes: &[u8]) -> bool {
    static WATCH_FORKS: Once = Once::new();
    // SAFETY: the handler only closes a file.
    WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_memory)) });
    if MEMORY.load(Relaxed) == UNOPENED {
        let file = File::options().write(true).open("/proc/self/mem");
        MEMORY.store(file.map_or(UNUSABLE, File::into_raw_fd), Relaxed);
    }
    let descriptor @ 0.. = MEMORY.load(Relaxed) else { return false };
    // SAFETY: the descriptor is open, and stays so.
    let file = std::mem::ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
    // A host that closes all descriptors may have another file there by now, so this checks the result and never closes it.
    // SAFETY: the pages are readable, and nothing else writes them.
    let is_written = file.write_all_at(bytes, address as u64).is_ok()
        && unsafe { std::slice::from_raw_parts(with_exposed_provenance::<u8>(address), bytes.len()) } == bytes;
    if !is_written {
        MEMORY.store(UNUSABLE, Relaxed);
    }
    is_written
}

unsafe fn by_replacing(address: usize, bytes: &[u8]) -> io::Result<()> {
    let page = pages::size();
    let start = address / page * page;
    let size = (address + bytes.len()).next_multiple_of(page) - start;
    let mut copy = MmapMut::map_anon(size)?;
    // SAFETY: the pages are readable, and nothing writes them.
    copy.copy_from_slice(unsafe { std::slice::from_raw_parts(with_exposed_provenance(start), size) });
    copy[address - start..][..bytes.len()].copy_from_slice(bytes);
    let copy = copy.make_exec()?;
    let (from, to) = (copy.as_ptr().cast_mut().cast(), with_exposed_provenance_mut::<libc::c_void>(start));
    // SAFETY: the copy has all that is in use, and a thread that runs it meanwhile waits for the kernel to finish.
    if unsafe { libc::mremap(from, size, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to) } == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    std::mem::forget(copy);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicBool;

    #[test]
    fn replacing_a_page_never_takes_it_from_a_thread_that_reads_it() {
        let memory = MmapMut::map_anon(2 * pages::size()).unwrap().make_exec().unwrap();
        let start = memory.as_ptr().expose_provenance();
        // SAFETY: the pages are this test's.
        let read = |offset| unsafe { with_exposed_provenance::<[u8; 8]>(start + offset).read_volatile() };
        // SAFETY: the same.
        let replace = |offset, bytes: [u8; 8]| unsafe { by_replacing(start + offset, &bytes) }.unwrap();
        replace(0, *b"resident");
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    assert_eq!(&read(0), b"resident");
                }
            });
            // The last of these cross from one page to the next.
            for round in 0..2000u64 {
                let offset = pages::size() - 16 + round as usize % 16;
                replace(offset, round.to_le_bytes());
                assert_eq!(read(offset), round.to_le_bytes());
            }
            is_done.store(true, Relaxed);
        });
    }
}
