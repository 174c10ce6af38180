//! The search for a symbol that a module imports: the user's definitions, the user's libraries, and then the platform.

use crate::failure;
use gisel::Result;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};
use rustc_hash::FxHashMap;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr};
use std::sync::{Arc, LazyLock, OnceLock};

/// The libraries that compiled code calls, in the order of the search.
pub const RUNTIME_NAMES: [&str; 5] = ["libm.so.6", "libgcc_s.so.1", "libmvec.so.1", "libatomic.so.1", "libstdc++.so.6"];

static PROCESS: LazyLock<Library> = LazyLock::new(Library::this);
/// Each is opened when a search first gets to it, so one that is not installed only matters if it is needed.
static RUNTIMES: [OnceLock<Option<Library>>; RUNTIME_NAMES.len()] = [const { OnceLock::new() }; _];

/// The places where a linker looks for imports.
#[derive(Clone)]
pub struct Imports {
    /// Each JIT of a linker shares these until it defines more.
    pub defined: Arc<FxHashMap<Box<[u8]>, usize>>,
    pub libraries: Vec<Arc<Library>>,
    versioned: &'static [(&'static str, &'static CStr)],
}

impl Imports {
    pub fn new(versioned: &'static [(&'static str, &'static CStr)]) -> Imports {
        Imports { defined: Arc::default(), libraries: Vec::new(), versioned }
    }

    pub fn define(&mut self, name: &[u8], address: *const ()) {
        Arc::make_mut(&mut self.defined).insert(name.into(), address.expose_provenance());
    }

    /// # Safety
    /// This runs the library's constructors, which must be sound.
    pub unsafe fn load(&mut self, path: &OsStr) -> Result<()> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }.map_err(|error| {
            let cause = error.source().map_or(error.to_string(), ToString::to_string);
            failure(format!("cannot load a library: {cause}"))
        })?;
        self.libraries.push(Arc::new(library));
        Ok(())
    }

    /// The address of `name`, from the first place that has it.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        let defined = self.defined.get(name).copied();
        defined
            .or_else(|| self.find_loaded(name))
            .or_else(|| search(&PROCESS, name))
            .or_else(|| runtimes().find_map(|library| search(library, name)))
            .or_else(|| self.find_versioned(name))
    }

    /// The address of `name` in the libraries that the user has loaded.
    pub fn find_loaded(&self, name: &[u8]) -> Option<usize> {
        self.libraries.iter().find_map(|library| search(library, name))
    }

    /// The address of one `version` of `name`, in the library that has its default one.
    fn find_version(&self, name: &[u8], version: &CStr) -> Option<usize> {
        let (default, name) = (std::ptr::with_exposed_provenance(self.find(name)?), CString::new(name).ok()?);
        // SAFETY: the record is plain data, the strings end in NULs, and the library is loaded already.
        unsafe {
            let mut home: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(default, &mut home) != 0).then_some(())?;
            let library = std::ptr::NonNull::new(libc::dlopen(home.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
            let address = libc::dlvsym(library.as_ptr(), name.as_ptr(), version.as_ptr());
            libc::dlclose(library.as_ptr());
            (!address.is_null()).then(|| address.expose_provenance())
        }
    }

    fn find_versioned(&self, name: &[u8]) -> Option<usize> {
        if let Some(at) = name.iter().position(|&byte| byte == b'@') {
            return self.find_version(&name[..at], &CString::new(&name[at + 1..]).ok()?);
        }
        let (_, version) = self.versioned.iter().find(|(prefix, _)| name.starts_with(prefix.as_bytes()))?;
        let name = CString::new(name).ok()?;
        // SAFETY: both strings end in a NUL, and the symbol is only read as an address.
        let address = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), version.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    }
}

fn runtimes() -> impl Iterator<Item = &'static Library> {
    // SAFETY: these are the C and C++ runtimes' own libraries, which are safe to load at any time.
    let open = |name| unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_LOCAL) }.ok();
    RUNTIMES.iter().zip(RUNTIME_NAMES).filter_map(move |(library, name)| library.get_or_init(|| open(name)).as_ref())
}

fn search(library: &Library, name: &[u8]) -> Option<usize> {
    // SAFETY: the symbol is only read as an address.
    let symbol = unsafe { library.get::<*const ()>(name) }.ok()?;
    Some(symbol.into_raw().expose_provenance())
}
