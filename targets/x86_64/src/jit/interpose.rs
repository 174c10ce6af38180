//! A program's definitions take the place of its libraries' own: `operator new`, `malloc`, `opterr` and any other.
//!
//! The dynamic linker looks in the executable first. It knows nothing of JIT code and has bound the libraries already,
//! so their bindings are made again here. Their symbol tables change too, for the libraries that are loaded later.

use super::libraries::{self, Library};
use super::relocations::{R_64, R_GLOB_DAT, R_JUMP_SLOT};
use super::{Jit, Linker, PLATFORM_NAMES, failure};
use gisel::native::Image;
use gisel::{Result, Symbol, Visibility};
use libc::Elf64_Sym;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::offset_of;
use std::ptr::{null, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::OnceLock;

const STT_FUNC: u8 = 2;
const STT_TLS: u8 = 6;
const STT_GNU_IFUNC: u8 = 10;

/// The functions of the allocator that the dynamic linker holds in variables, and not in relocations.
const DYNAMIC_LINKERS: [&[u8]; 4] = [b"malloc", b"calloc", b"realloc", b"free"];
/// More than glibc's cache of the stacks of threads holds.
const OVERSIZED_STACK: usize = 64 << 20;

/// A symbol that the program and a library both define.
struct Replaced {
    original: usize,
    replacement: usize,
}

static REPLACED: OnceLock<FxHashMap<&'static [u8], Replaced>> = OnceLock::new();

/// The changes that the libraries need.
pub struct Interposition {
    libraries: Vec<Library>,
    /// The index of a library, an address in it, and the new bytes.
    writes: Vec<(usize, usize, Vec<u8>)>,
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
    PLATFORM_NAMES.iter().chain(&["libc.so.6", "ld-linux-x86-64.so.2"]).any(|name| name.as_bytes() == file)
}

/// # Safety
/// `address` must be that of a mapped word.
unsafe fn word_at(address: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { with_exposed_provenance::<usize>(address).read_unaligned() }
}

impl Interposition {
    /// Finds what `jit`, which is `image` as `linker` linked it, replaces. Nothing changes yet.
    pub fn plan(linker: &Linker, image: &Image, jit: &Jit) -> Result<Interposition> {
        // The executable is not a part of the program, and neither is the kernel's library, which has no file.
        let libraries = libraries::loaded().into_iter().skip(1).filter(|own| own.path.to_bytes().contains(&b'/'));
        let mut plan =
            Interposition { libraries: libraries.collect(), writes: Vec::new(), replaced: FxHashMap::default() };
        for index in 0..plan.libraries.len() {
            plan.library(index, linker, image, jit)?;
        }
        plan.dynamic_linker();
        Ok(plan)
    }

    fn library(&mut self, index: usize, linker: &Linker, image: &Image, jit: &Jit) -> Result<()> {
        let (library, module) = (&self.libraries[index], image.module());
        let is_exported = |own: &Symbol| !own.is_internal() && own.visibility != Visibility::Hidden;
        let mut bound: FxHashMap<u64, (&Symbol, usize)> = FxHashMap::default();
        for (number, (entry, theirs, name)) in (0..).zip(library.symbols()) {
            // A local or a protected symbol binds within its library.
            let is_open = theirs.st_info >> 4 != 0 && theirs.st_other & 3 == 0;
            let ours = module.find(name).filter(|&id| is_open && image.placement(id).is_some());
            let Some(ours) = ours.map(|id| &module[id]).filter(|own| is_exported(own)) else { continue };
            let Some(address) = jit.address(name).filter(|_| theirs.st_info & 0xf != STT_TLS) else {
                let problem = format!("is a thread-local variable that the JIT cannot share with {:?}", library.path);
                return Err(ours.error(failure, &problem));
            };
            let replacement = address.expose_provenance();
            bound.insert(number, (ours, replacement));
            if theirs.st_shndx == 0 {
                continue;
            }
            self.replaced.extend(linker.find(name).map(|original| (name, Replaced { original, replacement })));
            let value = replacement.wrapping_sub(library.base);
            self.writes.push((index, entry + offset_of!(Elf64_Sym, st_value), value.to_le_bytes().into()));
            if theirs.st_info & 0xf == STT_GNU_IFUNC {
                self.writes.push((
                    index,
                    entry + offset_of!(Elf64_Sym, st_info),
                    vec![theirs.st_info & 0xf0 | STT_FUNC],
                ));
            }
        }
        if bound.is_empty() {
            return Ok(());
        }
        let constructed = self.libraries.iter().find(|own| !is_platform(own) && own.has_constructors());
        for relocation in library.relocations() {
            let Some(&(ours, replacement)) = bound.get(&(relocation.r_info >> 32)) else { continue };
            let (kind, slot) = (relocation.r_info as u32, library.base + relocation.r_offset as usize);
            if !matches!(kind, R_64 | R_GLOB_DAT | R_JUMP_SLOT) {
                return Err(ours.error(failure, &format!("cannot be bound again in {:?}", library.path)));
            }
            // A slot that is bound lazily tells whether the function has been called. The program would be asked to
            // free the blocks that it gave.
            let may_have_run = allocates(ours.name()) && (is_operator_new(ours.name()) || !is_platform(library));
            if let Some(constructed) = constructed.filter(|_| may_have_run)
                // SAFETY: the dynamic linker has written this word.
                && linker.find(ours.name()) == Some(unsafe { word_at(slot) })
            {
                let problem =
                    format!("replaces an allocator that the constructors of {:?} have used", constructed.path);
                return Err(ours.error(failure, &problem).with_help("link the program with that library"));
            }
            let value = replacement.wrapping_add(relocation.r_addend as usize);
            self.writes.push((index, slot, value.to_le_bytes().into()));
        }
        Ok(())
    }

    /// glibc frees blocks that its dynamic linker has allocated, so both must use the same allocator.
    fn dynamic_linker(&mut self) {
        // SAFETY: any key may be asked for.
        let base = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
        let Some(index) = self.libraries.iter().position(|library| library.base == base) else { return };
        for replaced in DYNAMIC_LINKERS.iter().filter_map(|name| self.replaced.get(name)) {
            let words = self.libraries[index].relro().step_by(size_of::<usize>());
            // SAFETY: the range is mapped.
            let words = words.filter(|&word| unsafe { word_at(word) } == replaced.original);
            self.writes.extend(words.map(|word| (index, word, replaced.replacement.to_le_bytes().into())));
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
        for (index, address, bytes) in &self.writes {
            let library = &self.libraries[*index];
            // SAFETY: the caller vouches for the threads, and the bytes are what the dynamic linker would have bound.
            unsafe { library.overwrite(*address, bytes) }
                .map_err(|error| failure(format!("cannot bind {:?} to the program: {error}", library.path)))?;
        }
        Ok(())
    }
}

/// Has glibc free what it holds for the compile, which it would otherwise hand to the program's `free` later.
unsafe fn release_blocks() {
    // The stack of a thread that has ended waits in a cache, with blocks of its own, until a larger one pushes it out.
    std::thread::Builder::new().stack_size(OVERSIZED_STACK).spawn(|| {}).map(|thread| thread.join()).ok();
    // SAFETY: that function takes nothing and runs this thread's destructors, which the caller allows.
    unsafe {
        let destructors = libc::dlsym(libc::RTLD_DEFAULT, c"__call_tls_dtors".as_ptr());
        if !destructors.is_null() {
            super::startup::function::<extern "C" fn()>(destructors.expose_provenance())();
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
