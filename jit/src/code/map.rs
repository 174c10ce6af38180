//! The map from an address to the unit of code that has it.
//!
//! A radix tree gives each 4 KiB of addresses a list of the units there, from the highest down. Only the lowest of them
//! can start further down, so a unit needs just one link: that in the list where it starts. Writers take a lock, and each
//! of their steps is one store. What they unlink is freed once no reader is under way and no [`Site`](super::Site) has it.

use super::Table;
use crate::lock;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex};

/// The bits of an address that one list covers, and those that each of the three levels takes. Together they are all
/// that Linux gives to a mapping which asks for no more.
const GRANULE_BITS: u32 = 12;
const LEVEL_BITS: u32 = 12;
const FAN_OUT: usize = 1 << LEVEL_BITS;

/// The code of one module or thunk.
pub struct Unit {
    below: AtomicPtr<Unit>,
    pub start: usize,
    size: usize,
    pub table: Table,
}

type Level<T> = [AtomicPtr<T>; FAN_OUT];

static ROOT: Level<Level<Level<Unit>>> = [const { AtomicPtr::new(null_mut()) }; FAN_OUT];
static READERS: AtomicUsize = AtomicUsize::new(0);
/// The units that are unlinked and not yet freed. Its lock is that of all writers.
static UNLINKED: Mutex<Vec<Arc<Unit>>> = Mutex::new(Vec::new());

/// The level that `link` leads to. A writer passes `creates`.
fn level<T>(link: &AtomicPtr<Level<T>>, creates: bool) -> Option<&'static Level<T>> {
    if creates && link.load(SeqCst).is_null() {
        // SAFETY: zeros are null pointers.
        link.store(Box::into_raw(unsafe { Box::new_zeroed().assume_init() }), SeqCst);
    }
    // SAFETY: a level is never freed.
    unsafe { link.load(SeqCst).as_ref() }
}

/// The start of the list of `granule`.
fn head(granule: usize, creates: bool) -> Option<&'static AtomicPtr<Unit>> {
    let middle = level(ROOT.get(granule >> (2 * LEVEL_BITS))?, creates)?;
    let last = level(&middle[(granule >> LEVEL_BITS) % FAN_OUT], creates)?;
    Some(&last[granule % FAN_OUT])
}

/// The link, from `link` on, to the first unit that starts at `address` or below, and what it holds.
///
/// # Safety
/// The caller must be a writer or be counted among the readers, for as long as it uses the result.
unsafe fn seek(mut link: &AtomicPtr<Unit>, address: usize) -> (&AtomicPtr<Unit>, *mut Unit) {
    loop {
        let next = link.load(SeqCst);
        // SAFETY: the caller keeps the unit from being freed.
        match unsafe { next.as_ref() } {
            Some(unit) if unit.start > address => link = &unit.below,
            _ => return (link, next),
        }
    }
}

/// The unit that has `address`. Dropping the result never frees it.
pub fn find(address: usize) -> Option<Arc<Unit>> {
    let head = head(address >> GRANULE_BITS, false)?;
    READERS.fetch_add(1, SeqCst);
    // SAFETY: this reader is counted, and the pointer is that of an `Arc` which is not freed meanwhile.
    let found = unsafe {
        let (_, next) = seek(head, address);
        next.as_ref().is_some_and(|unit| address - unit.start < unit.size).then(|| {
            Arc::increment_strong_count(next);
            Arc::from_raw(next)
        })
    };
    READERS.fetch_sub(1, SeqCst);
    found
}

/// The address of the entry in an unwind table that covers `address`, and the start of the code that it covers.
pub fn unwind_entry(address: usize) -> Option<(usize, usize)> {
    let unit = find(address)?;
    let (start, entry) = unit.table.frame((address - unit.start) as u32)?;
    Some((unit.start + entry as usize, unit.start + start as usize))
}

/// Keeps a unit in the map until it is dropped.
pub struct Registration(Arc<Unit>);

impl Registration {
    /// Enters the `size` bytes from `start` on, which no other unit has.
    pub fn new(start: usize, size: usize, table: Table) -> Registration {
        let registration = Registration(Arc::new(Unit { below: AtomicPtr::default(), start, size, table }));
        let _writer = lock(&UNLINKED);
        registration.each_link(|link, next, is_first| {
            if is_first {
                registration.0.below.store(next, SeqCst);
            }
            link.store(Arc::as_ptr(&registration.0).cast_mut(), SeqCst);
        });
        registration
    }

    /// Visits the place of the unit in each of its lists, and says which is the one where it starts.
    fn each_link(&self, mut visit: impl FnMut(&AtomicPtr<Unit>, *mut Unit, bool)) {
        let Unit { start, size, .. } = *self.0;
        let first = start >> GRANULE_BITS;
        for granule in first..=(start + size.max(1) - 1) >> GRANULE_BITS {
            let Some(head) = head(granule, true) else { return };
            // SAFETY: the callers are writers.
            let (link, next) = unsafe { seek(head, start) };
            visit(link, next, granule == first);
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut unlinked = lock(&UNLINKED);
        self.each_link(|link, _, is_first| {
            link.store(if is_first { self.0.below.load(SeqCst) } else { null_mut() }, SeqCst);
        });
        if READERS.load(SeqCst) == 0 {
            unlinked.retain(|unit| Arc::strong_count(unit) > 1);
            if Arc::strong_count(&self.0) == 1 {
                return;
            }
        }
        unlinked.push(Arc::clone(&self.0));
    }
}
