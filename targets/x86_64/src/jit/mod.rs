//! The JIT: an image, linked into the memory of this process.
//!
//! Code, constants and variables share one mapping, so they reach each other directly. Everything else is reached
//! through a table of addresses and a stub for each, so it may lie at any distance. The mapping is written first and
//! made executable afterwards, never both.

#![allow(unsafe_code)]

mod interpose;
mod layout;
mod libraries;
mod link;
mod pages;
mod program;
mod relocations;
mod startup;
mod threads;

pub use program::Executable;

use dynasmrt::ExecutableBuffer;
use gisel::native::Image;
use gisel::{Error, ErrorKind, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};
use rustc_hash::FxHashMap;
use std::ffi::c_char;
use std::sync::{Arc, LazyLock};

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

/// The process, and then the libraries that compiled code calls. Each is opened when a search first gets to it, and one
/// that is not installed only matters if it is needed.
static PLATFORM: [LazyLock<Option<Library>>; 6] = [
    LazyLock::new(|| Some(Library::this())),
    LazyLock::new(|| runtime(PLATFORM_NAMES[0])),
    LazyLock::new(|| runtime(PLATFORM_NAMES[1])),
    LazyLock::new(|| runtime(PLATFORM_NAMES[2])),
    LazyLock::new(|| runtime(PLATFORM_NAMES[3])),
    LazyLock::new(|| runtime(PLATFORM_NAMES[4])),
];
const PLATFORM_NAMES: [&str; 5] = ["libm.so.6", "libgcc_s.so.1", "libmvec.so.1", "libatomic.so.1", "libstdc++.so.6"];

fn runtime(name: &str) -> Option<Library> {
    // SAFETY: these are the C and C++ runtimes' own libraries, which are safe to load at any time.
    unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_LOCAL) }.ok()
}

/// libgcc only exports what `__builtin_cpu_supports` reads under an old version, which a plain search does not see.
fn retired(name: &[u8]) -> Option<usize> {
    let name = std::ffi::CString::new(name).ok().filter(|_| name.starts_with(b"__cpu_"))?;
    // SAFETY: both strings end in a NUL, and the symbol is only read as an address.
    let address = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), c"GCC_4.8.0".as_ptr()) };
    (!address.is_null()).then(|| address.expose_provenance())
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Link, message)
}

/// Links images for this process. An import is looked for in what was defined here, in the libraries that
/// were loaded here, and then in the process, libm, libgcc, libmvec, libatomic and libstdc++.
#[derive(Clone, Default)]
pub struct Linker {
    defined: FxHashMap<Box<[u8]>, usize>,
    libraries: Vec<Arc<Library>>,
}

impl Linker {
    /// A linker that knows the platform's libraries.
    pub fn new() -> Linker {
        Linker::default()
    }

    /// Gives imports of `name` the address `address`.
    pub fn define(&mut self, name: impl AsRef<[u8]>, address: *const ()) -> &mut Linker {
        self.defined.insert(name.as_ref().into(), address.expose_provenance());
        self
    }

    /// Loads the shared library at `path`, whose symbols then serve imports.
    ///
    /// # Safety
    /// This runs the library's constructors, which must be sound.
    pub unsafe fn load(&mut self, path: impl AsRef<std::ffi::OsStr>) -> Result<&mut Linker> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(Some(path.as_ref()), RTLD_LAZY | RTLD_GLOBAL) };
        let cause =
            |error: libloading::Error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        self.libraries
            .push(Arc::new(library.map_err(|error| failure(format!("cannot load a library: {}", cause(error))))?));
        Ok(self)
    }

    /// Places `image`, which was compiled for [`X86_64`](crate::X86_64), in executable memory. None of it runs yet.
    pub fn link(&self, image: &Image) -> Result<Jit> {
        link::link(self, image)
    }

    /// The address of `name` in the libraries that were loaded here.
    fn find_loaded(&self, name: &[u8]) -> Option<usize> {
        self.libraries.iter().find_map(|library| search(library, name))
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        let in_platform = || PLATFORM.iter().find_map(|library| search(library.as_ref()?, name));
        let own = self.defined.get(name).copied().or_else(|| self.find_loaded(name));
        own.or_else(in_platform).or_else(|| retired(name))
    }
}

fn search(library: &Library, name: &[u8]) -> Option<usize> {
    // SAFETY: the symbol is only read as an address.
    Some(unsafe { library.get::<*const ()>(name) }.ok()?.into_raw().expose_provenance())
}

/// A linked module. Dropping it runs what it has registered for exit, and frees its code.
pub struct Jit {
    memory: ExecutableBuffer,
    /// The offset of the unwind table.
    frames: usize,
    symbols: FxHashMap<Box<[u8]>, usize>,
    startup: startup::Startup,
    _threads: Option<Arc<threads::Template>>,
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

    /// Runs the module's resolvers and constructors, and has its destructors run when it is dropped or the process exits.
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
        self.startup.finish(self.memory.as_ptr().cast());
        // SAFETY: linking registered this table.
        unsafe { __deregister_frame(self.memory.as_ptr().add(self.frames)) };
        pages::give_back(std::mem::take(&mut self.memory));
    }
}
