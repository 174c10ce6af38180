//! Thread-local variables of JIT code. A thread gets its copy of a module's when it first asks for one.
//!
//! It may ask at any time: in a signal handler, inside the program's own `malloc`, or in the last destructor before it
//! ends. So nothing here takes a lock or calls an allocator, and nothing runs at a thread's exit. The copy of a thread
//! that the kernel no longer knows goes to the next thread that needs one, and all are freed with their module.

use crate::libraries;
use crate::memory::pages;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, compiler_fence};
use std::sync::{Arc, OnceLock};

/// The dynamic linker numbers libraries below this, where no template can lie.
const LIBRARY_NUMBERS: usize = 1 << 16;
/// The number of copies that a thread finds without a search.
const CACHE_SIZE: usize = 32;
/// How many copies a thread tries to inherit before it maps a new one.
const PROBES: usize = 4;
/// The status with which the dynamic linker ends a process that it cannot serve.
const OUT_OF_MEMORY_STATUS: c_int = 127;

/// Numbers for templates and threads, which are never zero and never used twice.
static SERIALS: AtomicU64 = AtomicU64::new(1);

/// What each thread's copy starts as, and the copies.
pub struct Template {
    /// The first bytes. The others are zeros.
    contents: OnceLock<Vec<u8>>,
    size: usize,
    align: usize,
    serial: u64,
    /// The newest copy. The list only grows.
    copies: AtomicPtr<Header>,
    /// The copy that was last tried for inheriting.
    probed: AtomicPtr<Header>,
}

/// The start of the mapping that holds a copy.
struct Header {
    next: AtomicPtr<Header>,
    /// The serial number of its thread.
    owner: AtomicU64,
    /// The [`Task`] of its thread.
    task: AtomicU64,
    variables: *mut u8,
}

/// A thread as the kernel knows it, in one word: the ID of its process above its own.
#[derive(Clone, Copy)]
struct Task(u64);

impl Task {
    fn current() -> Task {
        // SAFETY: the call has no arguments and cannot fail.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
        Task(u64::from(std::process::id()) << u32::BITS | thread)
    }

    fn process(self) -> u64 {
        self.0 >> u32::BITS
    }

    fn has_ended(self) -> bool {
        let thread = u64::from(self.0 as u32);
        // SAFETY: signal 0 only asks whether the thread exists.
        let status = unsafe { libc::syscall(libc::SYS_tgkill, self.process(), thread, 0) };
        status != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    }
}

/// The serial number of a template, and a thread's copy of its variables.
struct CacheEntry {
    template: AtomicU64,
    variables: AtomicPtr<u8>,
}

/// A thread's own state. Its fields are atomic for the sake of signal handlers, and it needs no destructor.
struct Thread {
    serial: AtomicU64,
    /// The number of times that the cache has changed.
    changes: AtomicU64,
    cache: [CacheEntry; CACHE_SIZE],
}

thread_local! {
    static THREAD: Thread = const {
        let cache = [const { CacheEntry { template: AtomicU64::new(0), variables: AtomicPtr::new(null_mut()) } }; CACHE_SIZE];
        Thread { serial: AtomicU64::new(0), changes: AtomicU64::new(0), cache }
    };
}

impl Template {
    pub fn new(size: usize, align: usize) -> Arc<Template> {
        Arc::new(Template {
            contents: OnceLock::new(),
            size,
            align,
            serial: SERIALS.fetch_add(1, Relaxed),
            copies: AtomicPtr::default(),
            probed: AtomicPtr::default(),
        })
    }

    /// Sets the first bytes of each copy. They are only known once the GOT, which points at the template, is filled.
    pub fn set_contents(&self, bytes: &[u8]) {
        self.contents.get_or_init(|| bytes.to_vec());
    }

    fn mapping_size(&self) -> usize {
        size_of::<Header>() + self.align + self.size
    }

    fn follow(&self, link: &AtomicPtr<Header>) -> Option<&Header> {
        // SAFETY: a copy is complete before it is linked, and lives as long as its template.
        unsafe { link.load(Acquire).as_ref() }
    }

    fn copies(&self) -> impl Iterator<Item = &Header> {
        std::iter::successors(self.follow(&self.copies), |copy| self.follow(&copy.next))
    }

    /// Finds or makes the variables of `thread`, which is the current one, and enters them in its cache.
    #[cold]
    fn enter(&self, thread: &Thread) -> *mut u8 {
        with_signals_blocked(|| {
            let serial = thread.serial.load(Relaxed);
            let variables = match serial {
                1.. if let Some(copy) = self.copies().find(|copy| copy.owner.load(Relaxed) == serial) => copy.variables,
                _ => self.acquire(thread).variables,
            };
            let entry = &thread.cache[self.serial as usize % CACHE_SIZE];
            entry.template.store(self.serial, Relaxed);
            entry.variables.store(variables, Relaxed);
            thread.changes.fetch_add(1, Relaxed);
            variables
        })
    }

    /// A fresh copy for `thread`.
    fn acquire(&self, thread: &Thread) -> &Header {
        if thread.serial.load(Relaxed) == 0 {
            thread.serial.store(SERIALS.fetch_add(1, Relaxed), Relaxed);
        }
        let task = Task::current();
        let copy = (0..PROBES).find_map(|_| self.inherit(task)).unwrap_or_else(|| self.map(task));
        copy.owner.store(thread.serial.load(Relaxed), Relaxed);
        let first = self.contents.get().map_or(&[][..], Vec::as_slice);
        // SAFETY: the variables have room for their first bytes, and no other thread has them.
        unsafe { copy.variables.copy_from_nonoverlapping(first.as_ptr(), first.len()) };
        copy
    }

    /// Takes the next copy in turn for `task` and fills it with zeros, if its thread has ended.
    fn inherit(&self, task: Task) -> Option<&Header> {
        let next = self.follow(&self.probed).and_then(|last| self.follow(&last.next));
        let copy = next.or_else(|| self.follow(&self.copies))?;
        self.probed.store(std::ptr::from_ref(copy).cast_mut(), Release);
        let old = Task(copy.task.load(Relaxed));
        // After a fork, the thread that goes on has new IDs, so those of another process prove nothing.
        let is_abandoned = old.process() == task.process() && old.has_ended();
        if !is_abandoned || copy.task.compare_exchange(old.0, task.0, AcqRel, Relaxed).is_err() {
            return None;
        }
        // Whole pages go back to the kernel, which gives zeros for those that are touched again.
        let head = copy.variables.align_offset(pages::size()).min(self.size);
        // SAFETY: both ranges are this copy's variables, which no other thread has.
        unsafe {
            let is_dropped = libc::madvise(copy.variables.add(head).cast(), self.size - head, libc::MADV_DONTNEED) == 0;
            copy.variables.write_bytes(0, if is_dropped { head } else { self.size });
        }
        Some(copy)
    }

    /// Maps a copy of zeros for `task`. Like the dynamic linker, it can only end the process if there is no memory.
    fn map(&self, task: Task) -> &Header {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and has room for the header and for the variables at their alignment.
        let copy = unsafe {
            let header = libc::mmap(null_mut(), self.mapping_size(), access, kind, -1, 0).cast::<Header>();
            if header.cast() == libc::MAP_FAILED {
                let message = "error: cannot allocate memory for thread-local variables\n";
                libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
                libc::_exit(OUT_OF_MEMORY_STATUS);
            }
            let end = header.add(1).cast::<u8>();
            let variables = end.add(end.align_offset(self.align));
            header.write(Header { next: AtomicPtr::default(), owner: 0.into(), task: task.0.into(), variables });
            &*header
        };
        let push = |newest| {
            copy.next.store(newest, Relaxed);
            Some(std::ptr::from_ref(copy).cast_mut())
        };
        self.copies.fetch_update(AcqRel, Acquire, push).ok();
        copy
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        let mut next = *self.copies.get_mut();
        while !next.is_null() {
            let copy = next;
            // SAFETY: the code that could reach the copy is gone, and its link is read before it is unmapped.
            unsafe {
                next = (*copy).next.load(Relaxed);
                libc::munmap(copy.cast(), self.mapping_size());
            }
        }
    }
}

/// Runs `work` with no signal handler in between, and leaves `errno` as it was.
fn with_signals_blocked<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: zeros are a valid set, and these calls only change this thread's mask and its `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        let [mut all, mut before]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        *libc::__errno_location() = errno;
        result
    }
}

/// The two words of a [`TlsIndex`] for the variable of a library that this thread has at `address`.
pub fn index_in_library(address: usize) -> Option<[usize; 2]> {
    libraries::loaded().iter().find_map(|library| library.tls_index(address))
}

/// The two words that code passes to `__tls_get_addr`.
#[repr(C)]
pub struct TlsIndex {
    /// For a variable of a library, this holds the library's number.
    template: *const Template,
    offset: usize,
}

/// Stands in for `__tls_get_addr`.
pub extern "C" fn get_address(variable: &TlsIndex) -> *mut u8 {
    unsafe extern "C" {
        fn __tls_get_addr(variable: *const c_void) -> *mut u8;
    }
    if variable.template.addr() < LIBRARY_NUMBERS {
        // SAFETY: the words are a library's number and an offset in its variables.
        return unsafe { __tls_get_addr(std::ptr::from_ref(variable).cast()) };
    }
    // SAFETY: the linker wrote the address of a template that lives as long as the calling code.
    let template = unsafe { &*variable.template };
    let variables = THREAD.with(|thread| {
        // A signal handler may replace the entry while it is read.
        let changes = thread.changes.load(Relaxed);
        compiler_fence(SeqCst);
        let entry = &thread.cache[template.serial as usize % CACHE_SIZE];
        let serial = entry.template.load(Relaxed);
        let variables = entry.variables.load(Relaxed);
        compiler_fence(SeqCst);
        let is_cached = serial == template.serial && changes == thread.changes.load(Relaxed);
        if is_cached { variables } else { template.enter(thread) }
    });
    variables.wrapping_add(variable.offset)
}
