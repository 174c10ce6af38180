//! A program's definitions take the place of its libraries' own: `operator new`, `malloc`, `opterr` and any other.
//!
//! The dynamic linker looks in the executable first. It knows nothing of JIT code and has bound the libraries already,
//! so their bindings are made again here. Their symbol tables change too, for the libraries that are loaded later.

use crate::imports::{Imports, RUNTIME_NAMES};
use crate::libraries::{self, DynamicSymbol, Library};
use crate::{Jit, failure, startup};
use gisel::native::Image;
use gisel::{Result, Symbol, Visibility};
use rustc_hash::FxHashMap;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::OnceLock;

/// The functions of the allocator that the dynamic linker holds in variables, and not in relocations.
const DYNAMIC_LINKER_ALLOCATOR: [&[u8]; 4] = [b"malloc", b"calloc", b"realloc", b"free"];
/// More than glibc's cache of the stacks of threads holds.
const OVERSIZED_STACK: usize = 64 << 20;

/// A symbol that the program and a library both define.
struct Replaced {
    original: usize,
    replacement: usize,
}

static REPLACED: OnceLock<FxHashMap<&'static [u8], Replaced>> = OnceLock::new();

/// New bytes for a place in a library.
struct Write {
    /// The index of the library.
    library: usize,
    address: usize,
    bytes: Vec<u8>,
}

impl Write {
    fn word(library: usize, address: usize, value: usize) -> Write {
        Write { library, address, bytes: value.to_le_bytes().into() }
    }
}

/// The program's definitions of the symbols that one library names, by their indices in its symbol table.
type Definitions<'m> = FxHashMap<usize, (&'m Symbol, usize)>;

/// The changes that the libraries need.
pub struct Interposition {
    libraries: Vec<Library>,
    writes: Vec<Write>,
    replaced: FxHashMap<&'static [u8], Replaced>,
}

fn is_operator_new(name: &[u8]) -> bool {
    name.starts_with(b"_Znwm") || name.starts_with(b"_Znam")
}

fn allocates(name: &[u8]) -> bool {
    is_operator_new(name) || name.ends_with(b"alloc") || name.ends_with(b"memalign")
}

fn is_platform(library: &Library) -> bool {
    let file = library.path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    library.is_dynamic_linker() || RUNTIME_NAMES.iter().chain(&["libc.so.6"]).any(|name| name.as_bytes() == file)
}

/// # Safety
/// `address` must be that of a mapped word.
unsafe fn word_at(address: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { with_exposed_provenance::<usize>(address).read_unaligned() }
}

impl Interposition {
    /// Finds what `jit`, which is `image` linked with `imports`, replaces. Nothing changes yet. `address_relocations`
    /// are the types of the dynamic relocations that can be bound again.
    pub fn plan(imports: &Imports, image: &Image, jit: &Jit, address_relocations: &[u32]) -> Result<Interposition> {
        // The executable is not a part of the program, and neither is the kernel's library, which has no file.
        let libraries =
            libraries::loaded().into_iter().skip(1).filter(|library| library.path.to_bytes().contains(&b'/'));
        let mut plan =
            Interposition { libraries: libraries.collect(), writes: Vec::new(), replaced: FxHashMap::default() };
        for index in 0..plan.libraries.len() {
            let definitions = plan.replace_symbols(index, imports, image, jit)?;
            if !definitions.is_empty() {
                plan.rebind_relocations(index, imports, &definitions, address_relocations)?;
            }
        }
        plan.rebind_dynamic_linker();
        Ok(plan)
    }

    /// Points the symbols that the library at `index` defines at the program's definitions of the same names.
    fn replace_symbols<'m>(
        &mut self,
        index: usize,
        imports: &Imports,
        image: &'m Image,
        jit: &Jit,
    ) -> Result<Definitions<'m>> {
        let library = &self.libraries[index];
        let module = image.module();
        let mut definitions = Definitions::default();
        for (number, theirs) in library.symbols().enumerate().filter(|(_, theirs)| theirs.is_preemptible()) {
            let Some(id) = module.find(theirs.name) else { continue };
            let ours = &module[id];
            if image.placement(id).is_none() || ours.is_internal() || ours.visibility == Visibility::Hidden {
                continue;
            }
            let Some(address) = jit.address(theirs.name).filter(|_| !theirs.is_thread_local()) else {
                let problem = format!("is a thread-local variable that the JIT cannot share with {:?}", library.path);
                return Err(ours.error(failure, &problem));
            };
            let replacement = address.expose_provenance();
            definitions.insert(number, (ours, replacement));
            if !theirs.is_defined() {
                continue;
            }
            if let Some(original) = imports.find(theirs.name) {
                self.replaced.insert(theirs.name, Replaced { original, replacement });
            }
            let value = replacement.wrapping_sub(library.base);
            self.writes.push(Write::word(index, theirs.address + DynamicSymbol::VALUE, value));
            if let Some(info) = theirs.info_as_plain_function() {
                self.writes.push(Write {
                    library: index,
                    address: theirs.address + DynamicSymbol::INFO,
                    bytes: vec![info],
                });
            }
        }
        Ok(definitions)
    }

    /// Applies the relocations of the library at `index` again, with the program's `definitions`.
    fn rebind_relocations(
        &mut self,
        index: usize,
        imports: &Imports,
        definitions: &Definitions,
        address_relocations: &[u32],
    ) -> Result<()> {
        let library = &self.libraries[index];
        let constructed = self.libraries.iter().find(|other| !is_platform(other) && other.has_constructors());
        for relocation in library.relocations() {
            let Some(&(ours, replacement)) = definitions.get(&relocation.symbol) else { continue };
            if !address_relocations.contains(&relocation.kind) {
                return Err(ours.error(failure, &format!("cannot be bound again in {:?}", library.path)));
            }
            // A slot that is bound lazily tells whether the function has been called. The program would be asked to
            // free the blocks that it gave.
            let may_have_run = allocates(ours.name()) && (is_operator_new(ours.name()) || !is_platform(library));
            if may_have_run
                && let Some(constructed) = constructed
                // SAFETY: the dynamic linker has written this word.
                && imports.find(ours.name()) == Some(unsafe { word_at(relocation.address) })
            {
                let problem =
                    format!("replaces an allocator that the constructors of {:?} have used", constructed.path);
                return Err(ours.error(failure, &problem).with_help("link the program with that library"));
            }
            self.writes.push(Write::word(index, relocation.address, replacement.wrapping_add(relocation.addend)));
        }
        Ok(())
    }

    /// glibc frees blocks that its dynamic linker has allocated, so both must use the same allocator.
    fn rebind_dynamic_linker(&mut self) {
        let Some(index) = self.libraries.iter().position(Library::is_dynamic_linker) else { return };
        for replaced in DYNAMIC_LINKER_ALLOCATOR.iter().filter_map(|name| self.replaced.get(name)) {
            for address in self.libraries[index].relro().step_by(size_of::<usize>()) {
                // SAFETY: the range is mapped.
                if unsafe { word_at(address) } == replaced.original {
                    self.writes.push(Write::word(index, address, replaced.replacement));
                }
            }
        }
    }

    /// Makes the changes, which last as long as the process.
    ///
    /// # Safety
    /// No other thread may be running, and this one must not use a thread-local variable that has a destructor again.
    pub unsafe fn apply(self) -> Result<()> {
        if self.replaced.contains_key(&b"free"[..]) {
            // SAFETY: the caller vouches for the threads.
            unsafe { release_blocks() };
        }
        REPLACED.get_or_init(|| self.replaced);
        for write in &self.writes {
            let library = &self.libraries[write.library];
            // SAFETY: the caller vouches for the threads, and the bytes are what the dynamic linker would have bound.
            unsafe { library.overwrite(write.address, &write.bytes) }
                .map_err(|error| failure(format!("cannot bind {:?} to the program: {error}", library.path)))?;
        }
        Ok(())
    }
}

/// Has glibc free what it holds for the compile, which it would otherwise hand to the program's `free` later.
unsafe fn release_blocks() {
    // The stack of a thread that has ended waits in a cache, with blocks of its own, until a larger one pushes it out.
    if let Ok(thread) = std::thread::Builder::new().stack_size(OVERSIZED_STACK).spawn(|| {}) {
        thread.join().ok();
    }
    // SAFETY: that function takes nothing and runs this thread's destructors, which the caller allows.
    unsafe {
        let destructors = libc::dlsym(libc::RTLD_DEFAULT, c"__call_tls_dtors".as_ptr());
        if !destructors.is_null() {
            startup::function::<extern "C" fn()>(destructors.expose_provenance())();
        }
        // The first call takes the last message, and the second frees it.
        libc::dlerror();
        libc::dlerror();
    }
}

/// Stands in for `dlsym`, which refuses `RTLD_NEXT` from code that it does not know.
pub unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the program passes what `dlsym` takes.
    unsafe { look_up(handle, name, |handle| libc::dlsym(handle, name)) }
}

/// The same for `dlvsym`.
pub unsafe extern "C" fn dlvsym(handle: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void {
    // SAFETY: the program passes what `dlvsym` takes.
    unsafe { look_up(handle, name, |handle| libc::dlvsym(handle, name, version)) }
}

/// What `search` would find if the libraries still had their own symbols and came after the program.
unsafe fn look_up(
    handle: *mut c_void,
    name: *const c_char,
    search: impl Fn(*mut c_void) -> *mut c_void,
) -> *mut c_void {
    let found = search(if handle == libc::RTLD_NEXT { libc::RTLD_DEFAULT } else { handle });
    // SAFETY: the caller passes a string.
    let replaced = REPLACED.get().and_then(|all| all.get(unsafe { CStr::from_ptr(name) }.to_bytes()));
    // SAFETY: opening the executable runs no code.
    let is_global = || handle == libc::RTLD_DEFAULT || handle == unsafe { libc::dlopen(null(), libc::RTLD_LAZY) };
    match replaced.filter(|replaced| replaced.replacement == found.addr()) {
        Some(replaced) if handle == libc::RTLD_NEXT || !is_global() => with_exposed_provenance_mut(replaced.original),
        _ => found,
    }
}
