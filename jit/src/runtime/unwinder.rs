//! Shows JIT code to the unwinder, which exceptions, panics and backtraces go through.
//!
//! libgcc has `__register_frame` for this. Up to GCC 12 that keeps a list, which the unwinder walks under one lock for
//! every frame of every exception in the process, and each withdrawal walks it too. So the JIT registers nothing if it
//! can. libgcc calls its own `_Unwind_Find_FDE` through its GOT, so that a program can replace it, and the JIT puts a
//! search of its [map](crate::code) there, which passes other addresses on. Only a libgcc that is linked statically, or
//! that binds the call to itself, gets the tables one by one.

use crate::{code, libraries};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, OnceLock};

/// What `_Unwind_Find_FDE` tells of an entry.
#[repr(C)]
struct Bases {
    text: *mut c_void,
    data: *mut c_void,
    function: usize,
}

type Find = unsafe extern "C" fn(usize, *mut Bases) -> *const u8;
pub type Visit = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void) -> c_int;

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

unsafe extern "C-unwind" {
    pub fn _Unwind_Backtrace(visit: Visit, data: *mut c_void) -> c_int;
}

/// Where an entry has the size of its code: after its own length, its CIE and its start, which have 4 bytes each.
const SIZE_FIELD: usize = 12;
/// The answer with which a visitor ends a backtrace.
const URC_NORMAL_STOP: c_int = 4;

/// The search that was in the GOT before.
static NEXT: OnceLock<Find> = OnceLock::new();
static HAS_BEEN_ASKED: AtomicBool = AtomicBool::new(false);
static IS_HOOKED: LazyLock<bool> = LazyLock::new(|| hook().is_some());

unsafe extern "C" fn find(address: usize, bases: *mut Bases) -> *const u8 {
    if !HAS_BEEN_ASKED.load(SeqCst) {
        HAS_BEEN_ASKED.store(true, SeqCst);
    }
    // SAFETY: the code is on a stack, so its table is mapped, and the unwinder passes room for the bases.
    unsafe {
        if let Some((entry, function)) = code::unwind_entry(address)
            && address - function < with_exposed_provenance::<u32>(entry + SIZE_FIELD).read_unaligned() as usize
        {
            bases.write(Bases { text: null_mut(), data: null_mut(), function });
            return with_exposed_provenance(entry);
        }
        NEXT.get().map_or(null(), |next| next(address, bases))
    }
}

/// Makes the unwinder look up one frame.
fn exercise() {
    unsafe extern "C-unwind" fn stop(_: *mut c_void, _: *mut c_void) -> c_int {
        URC_NORMAL_STOP
    }
    // SAFETY: the visitor reads nothing.
    unsafe { _Unwind_Backtrace(stop, null_mut()) };
}

fn hook() -> Option<()> {
    // A lazy binding that came later would overwrite the hook.
    exercise();
    let all = libraries::loaded();
    let unwinder = all.iter().find(|library| library.contains(_Unwind_Backtrace as *const () as usize))?;
    let symbol = unwinder.symbols().position(|symbol| symbol.name == b"_Unwind_Find_FDE")?;
    let slot = unwinder.relocations().find(|relocation| relocation.symbol == symbol)?.address;
    let own = all.iter().find(|library| library.contains(find as *const () as usize))?;
    // SAFETY: the slot holds such a search, and the new one does the same for all that is not JIT code. The library that
    // has it is loaded already, and now stays so.
    unsafe {
        libc::dlopen(own.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        let word = AtomicUsize::from_ptr(with_exposed_provenance_mut(slot));
        NEXT.get_or_init(|| crate::startup::function(word.load(SeqCst)));
        unwinder.while_writable(slot, size_of::<usize>(), || word.store(find as *const () as usize, SeqCst)).ok()?;
    }
    exercise();
    HAS_BEEN_ASKED.load(SeqCst).then_some(())
}

/// The address of an `.eh_frame` that libgcc has in its own list until this is dropped.
pub struct UnwindTable(usize);

impl UnwindTable {
    /// Registers the table at `address`, unless the unwinder finds it through the map.
    ///
    /// # Safety
    /// A complete table must lie there for as long as the result lives.
    pub unsafe fn register(address: usize) -> Option<UnwindTable> {
        if *IS_HOOKED {
            return None;
        }
        // SAFETY: the caller vouches for the table.
        unsafe { __register_frame(with_exposed_provenance(address)) };
        Some(UnwindTable(address))
    }
}

impl Drop for UnwindTable {
    fn drop(&mut self) {
        // SAFETY: the table is registered, and still mapped.
        unsafe { __deregister_frame(with_exposed_provenance(self.0)) };
    }
}
