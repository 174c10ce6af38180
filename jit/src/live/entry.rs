//! The entry of a function that can be redefined: a PLT entry whose address never changes, and its slot in a GOT.

use crate::memory::arena::{self, Piece};
use crate::target::Machine;
use crate::tools::{Tools, perf};
use crate::{Stub, lock};
use gisel::Result;
use gisel::native::Architecture;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SLOT_SIZE: usize = size_of::<usize>();
/// The least and the most entries that are written together. Each write is a system call.
const MIN_BATCH: usize = 64;
const MAX_BATCH: usize = 4096;

/// The entries that have been written ahead of need, and what they are for.
static SPARE: Mutex<(Architecture, Vec<Entry>)> = Mutex::new((Architecture::Unknown, Vec::new()));

pub struct Entry {
    address: usize,
    /// The distance to the slot, which lies in the same region of the arena.
    slot: u32,
}

impl Entry {
    /// One entry for each of `names`. None may be called before it has been [pointed](Entry::point_at) somewhere.
    pub fn several(machine: &Machine, names: &[&[u8]], tools: Tools) -> Result<Vec<Entry>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let mut spare = lock(&SPARE);
        if spare.0 != machine.architecture {
            *spare = (machine.architecture, Vec::new());
        }
        let spare = &mut spare.1;
        while spare.len() < names.len() {
            Entry::write_batch(machine, (names.len() - spare.len()).clamp(MIN_BATCH, MAX_BATCH), spare)?;
        }
        let entries = spare.split_off(spare.len() - names.len());
        spare.shrink_to(2 * MIN_BATCH);
        if tools.perf_map {
            let stubs = entries.iter().map(|entry| entry.address..entry.address + Stub::PLT_SIZE);
            perf::append(names.iter().copied().zip(stubs), "@plt")?;
        }
        Ok(entries)
    }

    fn write_batch(machine: &Machine, count: usize, entries: &mut Vec<Entry>) -> Result<()> {
        let (mut stubs, mut slots) = arena::allocate(Stub::PLT_SIZE * count, SLOT_SIZE * count, 1)?;
        let mut code = vec![0; Stub::PLT_SIZE * count];
        for (index, bytes) in code.chunks_mut(Stub::PLT_SIZE).enumerate() {
            let stub = Stub::Plt { got_entry: slots.start() + SLOT_SIZE * index };
            (machine.write_stub)(stub, bytes, stubs.start() + Stub::PLT_SIZE * index)?;
        }
        machine.publish(&mut stubs, &code)?;
        for _ in 0..count {
            let address = stubs.split_off_front(Stub::PLT_SIZE).into_raw();
            let slot = slots.split_off_front(SLOT_SIZE).into_raw();
            entries.push(Entry { address, slot: (slot - address) as u32 });
        }
        Ok(())
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// Sends the calls that start from now on to `code`.
    pub fn point_at(&self, code: usize) {
        let slot = with_exposed_provenance_mut(self.address + self.slot as usize);
        // SAFETY: the slot is this entry's, and is only ever accessed as a whole word.
        unsafe { AtomicUsize::from_ptr(slot) }.store(code, SeqCst);
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // SAFETY: these are the pieces that were given up for it.
        unsafe {
            drop(Piece::from_raw(self.address, Stub::PLT_SIZE));
            drop(Piece::from_raw(self.address + self.slot as usize, SLOT_SIZE));
        }
    }
}
