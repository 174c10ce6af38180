//! The pages that all small modules of the process share, whichever JIT they are in.
//!
//! The arena is a list of regions, and each has executable pages and then writable ones. A module gets a piece of both
//! kinds from one region, so its code reaches its variables. The mappings are private and anonymous, as `fork`, the
//! breakpoints of a debugger and perf's map file all need them to be. There are only two for a region, so the kernel's
//! limit on their number is no limit on modules.

use super::free_list::FreeList;
use super::{cannot_map, pages, publish};
use crate::lock;
use gisel::Result;
use memmap2::MmapOptions;
use std::io;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Mutex;

/// The size of each half of a region.
const HALF: usize = 16 << 20;
/// Free memory goes back to the system in blocks of this size, or in pages if those are larger.
const BLOCK: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Half {
    Code,
    Data,
}

impl Half {
    /// What the start and the size of each piece are multiples of.
    fn granule(self) -> usize {
        match self {
            Half::Code => 16,
            Half::Data => 8,
        }
    }
}

struct Region {
    start: usize,
    halves: [FreeList; 2],
}

static REGIONS: Mutex<Vec<Region>> = Mutex::new(Vec::new());

impl Region {
    fn map() -> io::Result<Region> {
        let mut memory = MmapOptions::new().len(2 * HALF).no_reserve_swap().map_anon()?;
        // SAFETY: nothing uses these pages yet.
        if unsafe { libc::mprotect(memory.as_mut_ptr().cast(), HALF, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let start = memory.as_mut_ptr().expose_provenance();
        std::mem::forget(memory);
        Ok(Region { start, halves: [start, start + HALF].map(|half| FreeList::new(half..half + HALF)) })
    }

    fn take(&mut self, sizes: [usize; 2], align: usize) -> Option<[usize; 2]> {
        let [code, data] = &mut self.halves;
        let code_start = code.take(sizes[0], align.max(Half::Code.granule()), Half::Code.granule())?;
        if sizes[1] == 0 {
            return Some([code_start, code_start + sizes[0]]);
        }
        let data_start = data.take(sizes[1], align.max(Half::Data.granule()), Half::Data.granule());
        if data_start.is_none() {
            code.give(code_start..code_start + sizes[0]);
        }
        Some([code_start, data_start?])
    }
}

/// Some bytes of the arena, which are given back when this is dropped.
pub struct Piece {
    start: usize,
    size: u32,
}

/// A piece of code and one of data that lie near one another, each of at most a few hundred KiB.
pub fn allocate(code_size: usize, data_size: usize, align: usize) -> Result<(Piece, Piece)> {
    let sizes =
        [code_size.max(1).next_multiple_of(Half::Code.granule()), data_size.next_multiple_of(Half::Data.granule())];
    let mut regions = lock(&REGIONS);
    let starts = match regions.iter_mut().find_map(|region| region.take(sizes, align)) {
        Some(starts) => starts,
        None => {
            let mut region = Region::map().map_err(cannot_map)?;
            let starts = region.take(sizes, align);
            regions.push(region);
            starts.ok_or_else(|| cannot_map(io::ErrorKind::OutOfMemory.into()))?
        }
    };
    let [code, data] = [0, 1].map(|half| Piece { start: starts[half], size: sizes[half] as u32 });
    Ok((code, data))
}

impl Piece {
    /// A piece that has no bytes.
    pub const NONE: Piece = Piece { start: 0, size: 0 };

    pub fn start(&self) -> usize {
        self.start
    }

    /// Takes its first `size` bytes away, which are whole granules.
    pub fn split_off_front(&mut self, size: usize) -> Piece {
        assert!(size <= self.size as usize);
        let front = Piece { start: self.start, size: size as u32 };
        self.start += size;
        self.size -= size as u32;
        front
    }

    /// Gives up the ownership of its bytes, for [`Piece::from_raw`] to take it again.
    pub fn into_raw(self) -> usize {
        std::mem::ManuallyDrop::new(self).start
    }

    /// # Safety
    /// The bytes must be those of a piece that was given up.
    pub unsafe fn from_raw(start: usize, size: usize) -> Piece {
        Piece { start, size: size as u32 }
    }

    /// Fills a piece of code that no thread runs yet.
    pub fn write_code(&mut self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.size as usize);
        // The lock keeps two threads from replacing one page at once.
        let _regions = lock(&REGIONS);
        // SAFETY: the bytes are this piece's, and the pages are the arena's.
        unsafe { publish::write(self.start, bytes) }.map_err(cannot_map)
    }

    /// Fills a piece of data.
    pub fn write_data(&mut self, bytes: &[u8]) {
        assert!(bytes.len() <= self.size as usize);
        // SAFETY: the bytes are this piece's, and writable.
        unsafe { with_exposed_provenance_mut::<u8>(self.start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        if self.size == 0 {
            return;
        }
        let (start, end) = (self.start, self.start + self.size as usize);
        let mut regions = lock(&REGIONS);
        let Some(region) = regions.iter_mut().find(|own| (own.start..own.start + 2 * HALF).contains(&start)) else {
            return;
        };
        let half = (start - region.start) / HALF;
        let free = region.halves[half].give(start..end);
        // The first block of each half is kept, so that a JIT which has little code makes no system call here.
        let block = BLOCK.max(pages::size());
        let kept_end = region.start + half * HALF + block;
        let first = (start / block * block).max(free.start.max(kept_end).next_multiple_of(block));
        let last = end.next_multiple_of(block).min(free.end / block * block);
        if first < last {
            // SAFETY: these blocks are free.
            unsafe { libc::madvise(with_exposed_provenance_mut(first), last - first, libc::MADV_DONTNEED) };
        }
    }
}
