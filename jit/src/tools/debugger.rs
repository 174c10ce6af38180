//! gdb's interface for JITs, which LLDB follows too.
//!
//! The debugger finds the two symbols below by their names. It stops in the function, and then reads the object file that
//! the descriptor points to. One that attaches later walks the descriptor's list.

use crate::lock;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

const JIT_REGISTER_FN: u32 = 1;
const JIT_UNREGISTER_FN: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

// Both are weak, since the process may have another JIT, or another version of this one, that defines them too. The
// descriptor starts with its version, which is 1.
std::arch::global_asm!(
    ".ifndef __jit_debug_descriptor",
    ".pushsection .data.__jit_debug_descriptor, \"aw\", %progbits",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".size __jit_debug_descriptor, {size}",
    ".balign 8",
    "__jit_debug_descriptor: .long 1",
    ".zero {size} - 4",
    ".popsection",
    ".pushsection .text.__jit_debug_register_code, \"ax\", %progbits",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".endif",
    size = const size_of::<Descriptor>(),
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

/// The lock of the descriptor and of all entries.
static LIST: Mutex<()> = Mutex::new(());

/// An object file that debuggers know of until this is dropped.
pub struct Announcement {
    entry: NonNull<Entry>,
    _object: Box<[u8]>,
}

// SAFETY: the entry is only reached under the lock.
unsafe impl Send for Announcement {}

/// # Safety
/// The lock must be held.
unsafe fn notify(action: u32, entry: *mut Entry) {
    // SAFETY: the caller vouches for the lock.
    unsafe {
        __jit_debug_descriptor.action = action;
        __jit_debug_descriptor.relevant = entry;
        __jit_debug_register_code();
    }
}

impl Announcement {
    /// Announces the ELF `object`, whose sections have the addresses that they have in memory.
    pub fn new(object: Box<[u8]>) -> Announcement {
        let _list = lock(&LIST);
        // SAFETY: the lock is held, and each entry of the list is alive.
        unsafe {
            let next = __jit_debug_descriptor.first;
            let entry = Entry { next, previous: null_mut(), object: object.as_ptr(), size: object.len() as u64 };
            let entry = NonNull::from(Box::leak(Box::new(entry)));
            if let Some(next) = next.as_mut() {
                next.previous = entry.as_ptr();
            }
            __jit_debug_descriptor.first = entry.as_ptr();
            notify(JIT_REGISTER_FN, entry.as_ptr());
            Announcement { entry, _object: object }
        }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _list = lock(&LIST);
        // SAFETY: the same, and this entry came from a box.
        unsafe {
            let Entry { next, previous, .. } = *self.entry.as_ptr();
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            notify(JIT_UNREGISTER_FN, self.entry.as_ptr());
            drop(Box::from_raw(self.entry.as_ptr()));
        }
    }
}
