//! What a target supplies to the linker: its relocations, its stubs, its thread-local sequences and its cache flush.

use crate::failure;
use crate::memory::arena::Piece;
use gisel::Result;
use gisel::native::Architecture;
use std::ffi::{CStr, c_void};

/// The part of the linker that depends on the instruction set.
///
/// Every thread-local variable of JIT code is reached in the general-dynamic model. Its GOT entry holds the two words
/// that `__tls_get_addr` takes, and the linker binds that name to a routine of its own, which follows the C convention.
pub trait JitTarget {
    /// The machine whose images it links.
    const ARCHITECTURE: Architecture;

    /// The types of the dynamic relocations that store a symbol's address plus an addend in a word: the absolute one,
    /// and those of GOT and PLT slots. These are rebound when a program's definition replaces a library's.
    const ADDRESS_RELOCATIONS: &[u32];

    /// Symbols that the platform's libraries export only under an old version, which a plain search does not see.
    /// Each entry has the start of their names, and that version.
    const VERSIONED_SYMBOLS: &[(&str, &CStr)] = &[];

    /// A call reaches any address that is nearer than this with no PLT entry.
    const CALL_REACH: usize = 0;

    /// What the JIT needs beyond linking. Without it, a JIT can add and redefine functions, and refuses to declare one,
    /// to remove one, to compile one at its first call, and to catch traps.
    const RUNTIME: Option<&'static Runtime> = None;

    /// What an ELF relocation of type `kind` refers to, or `None` if the JIT cannot apply it.
    fn referent(kind: u32) -> Option<Referent>;

    /// Applies a relocation. `address` is that of its [`Referent`] plus its addend.
    fn patch(hole: Hole<'_>, address: usize) -> Result<()>;

    /// Rewrites the sequence around a relocation of [`Referent::ThreadLocal`] into one that calls `tls_get_addr` with
    /// the address `got_entry`. The compiled sequence must leave room for that, and must count as a call.
    fn patch_thread_local(hole: Hole<'_>, got_entry: usize, tls_get_addr: usize) -> Result<()>;

    /// Writes `stub` at the start of `code`, which has [`Stub::size`] bytes and is aligned to 16. The stub will run at
    /// `address`.
    fn write_stub(stub: Stub, code: &mut [u8], address: usize) -> Result<()>;

    /// Makes the instructions in `code`, which has just become executable, visible to instruction fetch.
    fn flush_instruction_cache(code: &[u8]);
}

/// The code and the access to registers that a JIT needs of its machine at run time.
pub struct Runtime {
    /// An instruction that raises `SIGILL`.
    pub trap: &'static [u8],
    /// Gives a thunk that calls [`compile_lazily`](crate::compile_lazily) with an address inside itself, and then jumps to
    /// `entry`. It keeps every register that may hold an argument in any convention, and it may run at any address.
    pub lazy_thunk: fn(entry: usize) -> [u8; Runtime::THUNK_SIZE],
    /// Saves what a C function has to give back, fills in the checkpoint, and calls `body` with `data`. Panics pass it.
    pub call_with_checkpoint: unsafe extern "C-unwind" fn(
        body: unsafe extern "C-unwind" fn(*mut c_void),
        data: *mut c_void,
        checkpoint: *mut Checkpoint,
    ),
    /// The address of the instruction that a signal has interrupted.
    pub program_counter: fn(&libc::ucontext_t) -> usize,
    /// Makes the return from a signal handler look like that of the `body` of a checkpoint.
    pub resume: unsafe fn(&mut libc::ucontext_t, &Checkpoint),
}

impl Runtime {
    /// The size and the alignment of a thunk.
    pub const THUNK_SIZE: usize = 32;
}

/// Where a thread goes on after a trap.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Checkpoint {
    /// The stack pointer.
    pub stack: usize,
    /// The address of the instruction.
    pub code: usize,
}

/// A [`JitTarget`] as a value, so that a [`Jit`](crate::Jit) needs no type parameter.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub architecture: Architecture,
    pub call_reach: usize,
    pub runtime: Option<&'static Runtime>,
    pub referent: fn(u32) -> Option<Referent>,
    pub patch: fn(Hole<'_>, usize) -> Result<()>,
    pub patch_thread_local: fn(Hole<'_>, usize, usize) -> Result<()>,
    pub write_stub: fn(Stub, &mut [u8], usize) -> Result<()>,
    pub flush_instruction_cache: fn(&[u8]),
}

impl Machine {
    pub fn of<T: JitTarget>() -> &'static Machine {
        &const {
            Machine {
                architecture: T::ARCHITECTURE,
                call_reach: T::CALL_REACH,
                runtime: T::RUNTIME,
                referent: T::referent,
                patch: T::patch,
                patch_thread_local: T::patch_thread_local,
                write_stub: T::write_stub,
                flush_instruction_cache: T::flush_instruction_cache,
            }
        }
    }

    pub fn runtime(&self) -> Result<&'static Runtime> {
        self.runtime.ok_or_else(|| failure(format!("the JIT has no run-time support for {:?}", self.architecture)))
    }

    /// Fills a `piece` of the arena with `code`, and makes that ready to run.
    pub fn publish(&self, piece: &mut Piece, code: &[u8]) -> Result<()> {
        piece.write_code(code)?;
        // SAFETY: the piece has these bytes now, and they never change.
        let written =
            unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(piece.start()), code.len()) };
        (self.flush_instruction_cache)(written);
        Ok(())
    }
}

/// The address that a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Referent {
    /// That of the symbol itself.
    Symbol,
    /// That of the symbol's PLT entry. A function of the module itself may have none, and is then called directly.
    Plt,
    /// That of the symbol's GOT entry.
    Got,
    /// The same as for the relocation before it, whose other half it is.
    Paired,
    /// A thread-local variable, in a sequence that [`JitTarget::patch_thread_local`] has to rewrite, such as one that
    /// counts on a fixed distance from the thread pointer.
    ThreadLocal,
}

/// The place of a relocation, in its section.
#[non_exhaustive]
pub struct Hole<'a> {
    /// The ELF type of the relocation.
    pub kind: u32,
    /// The contents of the whole section.
    pub section: &'a mut [u8],
    /// Where the hole is in `section`.
    pub offset: usize,
    /// Where the hole is in memory, which ELF calls P.
    pub address: usize,
}

impl Hole<'_> {
    /// Fills the hole with `value` as a little-endian number of `size` bytes. Fails if it does not fit as a signed one.
    pub fn put(&mut self, size: usize, value: usize) -> Result<()> {
        put(&mut self.section[self.offset..], size, value)
    }
}

/// Writes `value` to the first `size` of `bytes`, if it fits as a signed number.
pub(crate) fn put(bytes: &mut [u8], size: usize, value: usize) -> Result<()> {
    let unused = usize::BITS - u8::BITS * size as u32;
    if (value as isize) << unused >> unused != value as isize {
        return Err(failure(format!("an address or a distance in the module does not fit its {size} bytes")));
    }
    bytes[..size].copy_from_slice(&value.to_le_bytes()[..size]);
    Ok(())
}

/// A few instructions that the linker adds to a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    /// A PLT entry. It jumps to the address in a GOT entry, and keeps every register that may hold an argument.
    Plt {
        /// The address of that entry.
        got_entry: usize,
    },
    /// A tail call that keeps its first argument and supplies the second. `atexit` learns its module in this way.
    Bind {
        /// The function to jump to, which may lie at any distance.
        function: usize,
        /// Its second argument.
        argument: usize,
    },
    /// A C function that calls its fourth argument with the first three, and returns the result. It has no unwind
    /// table, so to an exception and to `pthread_exit` the stack ends there, as it does below `main`.
    Outermost,
}

impl Stub {
    pub(crate) const PLT_SIZE: usize = 16;
    pub(crate) const OTHER_SIZE: usize = 32;

    /// The number of bytes that the stub may take.
    pub const fn size(self) -> usize {
        match self {
            Stub::Plt { .. } => Stub::PLT_SIZE,
            Stub::Bind { .. } | Stub::Outermost => Stub::OTHER_SIZE,
        }
    }
}
