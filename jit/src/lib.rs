//! The JIT linker of gisel: it links an [`Image`] into the memory of this process, for any native target on 64-bit
//! Linux.
//!
//! A module's code, constants and variables share one mapping, so they reach each other directly. Imports are reached
//! through the module's global offset table (GOT) and procedure linkage table (PLT), so they may lie at any distance.
//! The mapping is written first and made executable afterwards, and is never both writable and executable.
//!
//! This crate knows no instruction set. A target implements [`JitTarget`], and names its instance of [`Linker`], as
//! `gisel_x86_64::Linker` does.

#![cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
#![allow(unsafe_code)]

mod imports;
mod interpose;
mod layout;
mod libraries;
mod link;
mod pages;
mod program;
mod sections;
mod startup;
mod target;
#[cfg(test)]
mod tests;
mod tls;
mod writer;

pub use program::Executable;
pub use target::{Hole, JitTarget, Referent, Stub};

use gisel::native::Image;
use gisel::{Error, ErrorKind, Result};
use imports::Imports;
use libloading::os::unix::Library;
use rustc_hash::FxHashMap;
use std::ffi::{OsStr, c_char};
use std::marker::PhantomData;
use std::sync::Arc;

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Link, message)
}

/// Links images of the target `T` for this process. An import is looked for in what was defined here, in the libraries
/// that were loaded here, and then in the process, libm, libgcc, libmvec, libatomic and libstdc++.
pub struct Linker<T> {
    imports: Imports,
    target: PhantomData<fn() -> T>,
}

impl<T: JitTarget> Default for Linker<T> {
    fn default() -> Self {
        Linker { imports: Imports::new(T::VERSIONED_SYMBOLS), target: PhantomData }
    }
}

impl<T> Clone for Linker<T> {
    fn clone(&self) -> Self {
        Linker { imports: self.imports.clone(), target: PhantomData }
    }
}

impl<T: JitTarget> Linker<T> {
    /// A linker that knows the platform's libraries.
    pub fn new() -> Self {
        Linker::default()
    }

    /// Gives imports of `name` the address `address`.
    pub fn define(&mut self, name: impl AsRef<[u8]>, address: *const ()) -> &mut Self {
        self.imports.defined.insert(name.as_ref().into(), address.expose_provenance());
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

    /// Places `image`, which must have been compiled for `T`, in executable memory. None of it runs yet.
    pub fn link(&self, image: &Image) -> Result<Jit> {
        if image.architecture() != T::ARCHITECTURE {
            return Err(failure(format!("this linker is for {:?}, not {:?}", T::ARCHITECTURE, image.architecture())));
        }
        link::link::<T>(&self.imports, image, pages::size())
    }
}

/// A linked module. Dropping it runs what it has registered for exit, and frees its code.
pub struct Jit {
    // Fields are dropped in order, so the unwind table is withdrawn before it is unmapped.
    _unwind_table: link::UnwindTable,
    memory: pages::Mapping,
    symbols: FxHashMap<Box<[u8]>, usize>,
    startup: startup::Startup,
    _thread_locals: Option<Arc<tls::Template>>,
    _libraries: Vec<Arc<Library>>,
}

impl Jit {
    /// The address of the function or the variable `name`, unless it is imported, private or thread-local.
    pub fn address(&self, name: impl AsRef<[u8]>) -> Option<*const ()> {
        self.symbols.get(name.as_ref()).map(|&address| std::ptr::with_exposed_provenance(address))
    }

    /// The function `name`, as the function pointer `F`.
    ///
    /// # Safety
    /// `F` must be an `extern "C"` pointer with the function's signature, and must not be called once this is dropped.
    pub unsafe fn function<F: Copy>(&self, name: impl AsRef<[u8]>) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        self.symbols.get(name.as_ref()).map(|&address| unsafe { startup::function(address) })
    }

    /// Runs the module's resolvers and constructors, and has its destructors run when it is dropped or the process
    /// exits.
    ///
    /// # Safety
    /// This runs the module's code, which must be sound.
    pub unsafe fn initialize(&mut self) {
        // SAFETY: the caller vouches for the code, and the list is empty.
        unsafe { self.initialize_with(const { &[std::ptr::null_mut()] }) }
    }

    /// Like [`Jit::initialize`], and passes the constructors `argv` and the environment, as glibc does.
    ///
    /// # Safety
    /// The module's code must be sound, and `argv` must be C strings followed by a null pointer.
    pub unsafe fn initialize_with(&mut self, argv: &'static [*mut c_char]) {
        // SAFETY: the caller vouches for both.
        unsafe { self.startup.run(argv) }
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        self.startup.finish(self.memory.start());
    }
}
