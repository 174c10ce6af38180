//! What runs before `main` and after it, in the order that glibc and GCC's start files give a linked program.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

unsafe extern "C" {
    pub fn __cxa_atexit(function: *const c_void, argument: *const c_void, owner: *const c_void) -> c_int;
    pub fn __cxa_at_quick_exit(function: *const c_void, owner: *const c_void) -> c_int;
    fn __cxa_finalize(owner: *const c_void);
    static environ: *const *mut c_char;
}

/// Calls `function` with the other three, from a frame that has no unwind table. To an exception or to `pthread_exit`
/// the stack ends there, as it does below `main`, so neither reaches the frames of Rust.
#[unsafe(naked)]
unsafe extern "C" fn call_outermost(_: c_int, _: *const *mut c_char, _: *const *mut c_char, function: usize) -> c_int {
    std::arch::naked_asm!("push rax", "call rcx", "pop rcx", "ret")
}

/// Calls a constructor or `main`, which may take fewer parameters than it is given.
///
/// # Safety
/// The function must be sound, and `argv` must be C strings followed by a null pointer.
pub unsafe fn enter(function: usize, argv: &[*mut c_char]) -> c_int {
    // SAFETY: the caller vouches for both.
    unsafe { call_outermost(argv.len() as c_int - 1, argv.as_ptr(), environ, function) }
}

/// The addresses of a module's functions that no code calls.
pub struct Startup {
    /// The words that hold the resolvers of indirect functions.
    pub resolvers: Vec<usize>,
    /// The functions of `.preinit_array`.
    pub early: Vec<usize>,
    pub constructors: Vec<usize>,
    pub destructors: Option<Box<Destructors>>,
}

/// The functions of `.fini_array`. Their own address identifies them to `__cxa_atexit`.
pub struct Destructors {
    /// What identifies the handlers that the module's code registers.
    owner: usize,
    with_priority: Vec<usize>,
    plain: Vec<usize>,
    is_registered: bool,
}

impl Destructors {
    pub fn new(owner: usize, with_priority: Vec<usize>, plain: Vec<usize>) -> Option<Box<Destructors>> {
        let has_any = !(with_priority.is_empty() && plain.is_empty());
        has_any.then(|| Box::new(Destructors { owner, with_priority, plain, is_registered: false }))
    }

    /// The handlers that the plain destructors register run ahead of those with a priority, as `crtbegin.o` has it.
    unsafe extern "C" fn run(&self) {
        // SAFETY: a destructor takes nothing, and whoever initialized the module has vouched for it.
        let call = |&address| unsafe {
            enter(address, &[std::ptr::null_mut()]);
        };
        self.plain.iter().rev().for_each(call);
        // SAFETY: only the module's code registers anything under this address.
        unsafe { __cxa_finalize(with_exposed_provenance(self.owner)) };
        self.with_priority.iter().rev().for_each(call);
    }
}

/// # Safety
/// `F` must be a function pointer, and `address` that of such a function.
pub unsafe fn function<F: Copy>(address: usize) -> F {
    const { assert!(size_of::<F>() == size_of::<*const ()>(), "`F` must be a function pointer") };
    // SAFETY: the sizes agree, and the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&with_exposed_provenance::<()>(address)) }
}

impl Startup {
    /// Runs what comes before `main`, once, and has the destructors run at exit.
    ///
    /// # Safety
    /// The module's code must be sound, and `argv` must be C strings followed by a null pointer.
    pub unsafe fn run(&mut self, argv: &'static [*mut c_char]) {
        for word in self.resolvers.drain(..).map(with_exposed_provenance_mut::<extern "C" fn() -> usize>) {
            // SAFETY: the word is writable and holds a resolver, for which the caller vouches.
            unsafe { word.cast::<usize>().write((*word)()) };
        }
        // SAFETY: the address is that of a constructor, for which the caller vouches.
        let construct = |address| unsafe {
            enter(address, argv);
        };
        self.early.drain(..).for_each(construct);
        if let Some(destructors) = self.destructors.as_deref_mut().filter(|own| !own.is_registered) {
            destructors.is_registered = true;
            let this = std::ptr::from_ref(destructors).cast();
            // SAFETY: `Startup::finish` withdraws the handler before its argument is freed.
            unsafe { __cxa_atexit(Destructors::run as *const c_void, this, this) };
        }
        self.constructors.drain(..).for_each(construct);
    }

    /// Runs now what would run at exit for the module that `owner` identifies.
    pub fn finish(&self, owner: *const c_void) {
        // SAFETY: only code that the user chose to run has registered anything under these addresses.
        unsafe {
            __cxa_finalize(owner);
            if let Some(destructors) = self.destructors.as_deref() {
                __cxa_finalize(std::ptr::from_ref(destructors).cast());
                __cxa_finalize(owner);
            }
        }
    }
}
