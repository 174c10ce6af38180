//! The JIT of gisel: it links an [`Image`] into the memory of this process, for any native target on 64-bit Linux.
//!
//! A [`Linker`] makes a [`Jit`], which can take more modules, redefine and free functions, and compile them at their first
//! call, while other threads run its code. [`Site`] tells what is at an address, and [`for_each_root`] shows a collector
//! the references on the stack. `docs/jit.md` is the guide.
//!
//! A module's code reaches its own constants and variables directly, and imports through its global offset table (GOT)
//! and procedure linkage table (PLT), so those may lie at any distance. No page is ever both writable and executable.
//!
//! This crate knows no instruction set. A target implements [`JitTarget`], and names its instance of [`Linker`], as
//! `gisel_x86_64::Linker` does.

#![cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
#![allow(unsafe_code)]

mod code;
mod imports;
mod interpose;
mod jit;
mod layout;
mod libraries;
mod link;
mod live;
mod memory;
mod program;
mod runtime;
mod scope;
mod sections;
mod startup;
mod target;
#[cfg(test)]
mod tests;
mod tls;
mod tools;
mod writer;

pub use code::{Site, SourcePosition};
pub use jit::{Jit, Running};
pub use live::lazy::compile_lazily;
pub use program::Executable;
pub use runtime::{RootSlot, StackFrame, Trap, for_each_frame, for_each_root};
pub use target::{Checkpoint, Hole, JitTarget, Referent, Runtime, Stub};

use gisel::native::Image;
use gisel::{Error, ErrorKind, Result};
use imports::Imports;
use link::Placing;
use live::{Calls, State};
use std::ffi::OsStr;
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};
use target::Machine;
use tools::Tools;

/// No code of the user's runs under a lock of this crate that guards an invariant, so a panic leaves none broken.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Link, message)
}

/// Links images of the target `T` for this process. An import is looked for in what was defined here, in the libraries
/// that were loaded here, and then in the process, libm, libgcc, libmvec, libatomic and libstdc++.
pub struct Linker<T> {
    imports: Imports,
    tools: Tools,
    target: PhantomData<fn() -> T>,
}

impl<T: JitTarget> Default for Linker<T> {
    fn default() -> Self {
        Linker { imports: Imports::new(T::VERSIONED_SYMBOLS), tools: Tools::default(), target: PhantomData }
    }
}

impl<T> Clone for Linker<T> {
    fn clone(&self) -> Self {
        Linker { imports: self.imports.clone(), tools: self.tools, target: PhantomData }
    }
}

impl<T: JitTarget> Linker<T> {
    /// A linker that knows the platform's libraries.
    pub fn new() -> Self {
        Linker::default()
    }

    /// Gives imports of `name` the address `address`.
    pub fn define(&mut self, name: impl AsRef<[u8]>, address: *const ()) -> &mut Self {
        self.imports.define(name.as_ref(), address);
        self
    }

    /// Loads the shared library at `path`, whose symbols then serve imports.
    ///
    /// # Safety
    /// This runs the library's constructors, which must be sound.
    pub unsafe fn load(&mut self, path: impl AsRef<OsStr>) -> Result<&mut Self> {
        // SAFETY: the caller vouches for the library.
        unsafe { self.imports.load(path.as_ref()) }?;
        Ok(self)
    }

    /// Whether gdb and LLDB are told of the code, with its names, its frames and any debug information. At first they are
    /// not, since that keeps an object file for each module.
    pub fn debugger(&mut self, is_told: bool) -> &mut Self {
        self.tools.debugger = is_told;
        self
    }

    /// Whether each function gets a line in `/tmp/perf-PID.map`, where perf looks for names. That file cannot say that an
    /// address has had two, so the addresses of freed code are then never used again.
    pub fn perf_map(&mut self, is_written: bool) -> &mut Self {
        self.tools.perf_map = is_written;
        self
    }

    /// A JIT that has nothing yet, for [`Jit::add`] to fill with images that were compiled for `T`.
    pub fn jit(&self) -> Jit {
        Jit::new(State::new(Machine::of::<T>(), self.imports.clone(), self.tools))
    }

    /// Places `image`, which must have been compiled for `T`, in executable memory. None of it runs yet.
    ///
    /// Its functions are called directly, so they cannot be redefined, as those that are [added](Jit::add) later can.
    pub fn link(&self, image: &Image) -> Result<Jit> {
        self.link_at(image, Placing::Any)
    }

    fn link_at(&self, image: &Image, placing: Placing) -> Result<Jit> {
        let jit = self.jit();
        jit.state().add(image, Calls::Direct, placing)?;
        Ok(jit)
    }
}
