//! Thread-local variables of JIT code. A thread gets its copy of a module's when it first asks for one.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::{Arc, OnceLock, Weak};

/// What each thread's copy starts as.
pub struct Template {
    pub bytes: OnceLock<Vec<u8>>,
    pub size: usize,
    pub align: usize,
    pub this: Weak<Template>,
}

impl Template {
    pub fn new(size: usize, align: usize) -> Arc<Template> {
        Arc::new_cyclic(|this| Template { bytes: OnceLock::new(), size, align, this: this.clone() })
    }
}

/// The dynamic linker numbers libraries below this, where no template can lie.
const LIBRARIES: usize = 1 << 16;

unsafe extern "C" {
    fn __tls_get_addr(variable: *const libc::c_void) -> *mut u8;
}

/// The two words for the variable of a library that this thread has at `address`.
pub fn foreign(address: usize) -> Option<[usize; 2]> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, words: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the dynamic linker describes a loaded library, and `words` is the array below.
        let (info, words) = unsafe { (&*info, &mut *words.cast::<[usize; 2]>()) };
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let offset = words[1].wrapping_sub(info.dlpi_tls_data.addr());
        let found = headers.iter().any(|header| header.p_type == libc::PT_TLS && (offset as u64) < header.p_memsz);
        if found {
            *words = [info.dlpi_tls_modid, offset];
        }
        found.into()
    }
    let mut words = [0, address];
    // SAFETY: `visit` takes what is passed here.
    (unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut words).cast()) } != 0).then_some(words)
}

/// The two words that code passes to `__tls_get_addr`.
#[repr(C)]
pub struct Variable {
    template: *const Template,
    offset: usize,
}

/// A thread's copies, by the address of their template. The weak reference keeps that address from being reused.
type Copies = RefCell<FxHashMap<usize, (Weak<Template>, Vec<u8>)>>;

/// Destructors of C and C++ may read variables after Rust's thread-locals are gone, so a pthread key holds the copies.
fn with_copies<R>(work: impl FnOnce(&Copies) -> R) -> R {
    unsafe extern "C" fn free(copies: *mut libc::c_void) {
        // SAFETY: the key only ever holds the box that is made below.
        drop(unsafe { Box::from_raw(copies.cast::<Copies>()) });
    }
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    // SAFETY: the key is created once, and each thread alone touches its own value.
    unsafe {
        let key = *KEY.get_or_init(|| {
            let mut key = 0;
            assert_eq!(libc::pthread_key_create(&mut key, Some(free)), 0, "the process has no pthread key left");
            key
        });
        if libc::pthread_getspecific(key).is_null() {
            libc::pthread_setspecific(key, Box::into_raw(Box::<Copies>::default()).cast());
        }
        work(&*libc::pthread_getspecific(key).cast())
    }
}

/// Stands in for `__tls_get_addr`.
pub extern "C" fn address(variable: &Variable) -> *mut u8 {
    if variable.template.addr() < LIBRARIES {
        // SAFETY: the words are a library's number and an offset in its variables.
        return unsafe { __tls_get_addr(std::ptr::from_ref(variable).cast()) };
    }
    // SAFETY: the linker wrote the address of a template that lives as long as the calling code.
    let template = unsafe { &*variable.template };
    with_copies(|copies| {
        let mut copies = copies.borrow_mut();
        if !copies.contains_key(&variable.template.addr()) {
            copies.retain(|_, copy| copy.0.strong_count() > 0);
        }
        let (_, copy) = copies.entry(variable.template.addr()).or_insert_with(|| {
            let (mut copy, first) =
                (vec![0; template.size + template.align], template.bytes.get().map_or(&[][..], Vec::as_slice));
            let start = copy.as_ptr().align_offset(template.align);
            copy[start..start + first.len()].copy_from_slice(first);
            (template.this.clone(), copy)
        });
        let start = copy.as_ptr().align_offset(template.align);
        copy.as_mut_ptr().wrapping_add(start + variable.offset)
    })
}
