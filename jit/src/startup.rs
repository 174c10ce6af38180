//! What runs before `main` and after it, in the order that glibc and GCC's start files give a linked program.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut, with_exposed_provenance, with_exposed_provenance_mut};

unsafe extern "C" {
    fn __cxa_atexit(function: *const c_void, argument: *const c_void, dso_handle: *const c_void) -> c_int;
    pub fn __cxa_at_quick_exit(function: *const c_void, dso_handle: *const c_void) -> c_int;
    fn __cxa_finalize(dso_handle: *const c_void);
    static environ: *const *mut c_char;
}

/// Stands in for `atexit`, behind a stub that supplies the second argument.
pub unsafe extern "C" fn atexit(function: *const c_void, dso_handle: *const c_void) -> c_int {
    // SAFETY: the module passes what `atexit` takes, and its handlers run before its code is freed.
    unsafe { __cxa_atexit(function, null(), dso_handle) }
}

/// # Safety
/// `F` must be a function pointer, and `address` that of such a function.
pub unsafe fn function<F: Copy>(address: usize) -> F {
    const { assert!(size_of::<F>() == size_of::<*const ()>(), "`F` must be a function pointer") };
    // SAFETY: the sizes agree, and the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&with_exposed_provenance::<()>(address)) }
}

/// The address of a module's [`Stub::Outermost`](crate::Stub::Outermost), which keeps unwinding from the frames of
/// Rust.
#[derive(Clone, Copy)]
pub struct Outermost(pub usize);

impl Outermost {
    /// Calls a constructor, a destructor or `main`, which may take fewer parameters than it is given.
    ///
    /// # Safety
    /// The function must be sound, and `argv` must be C strings followed by a null pointer.
    pub unsafe fn call(self, callee: usize, argv: &[*mut c_char]) -> c_int {
        type Stub = unsafe extern "C" fn(c_int, *const *mut c_char, *const *mut c_char, usize) -> c_int;
        let argc = argv.len() as c_int - 1;
        // SAFETY: the stub has that type, and the caller vouches for the rest.
        unsafe { function::<Stub>(self.0)(argc, argv.as_ptr(), environ, callee) }
    }
}

/// The functions of `.fini_array`. The address of this record identifies them to `__cxa_atexit`.
pub struct Destructors {
    outermost: Outermost,
    /// What identifies the handlers that the module's code registers.
    dso_handle: usize,
    with_priority: Vec<usize>,
    without_priority: Vec<usize>,
    is_registered: bool,
}

impl Destructors {
    /// The record, unless there are no functions.
    pub fn new(
        outermost: Outermost,
        dso_handle: usize,
        with_priority: Vec<usize>,
        without_priority: Vec<usize>,
    ) -> Option<Box<Destructors>> {
        if with_priority.is_empty() && without_priority.is_empty() {
            return None;
        }
        Some(Box::new(Destructors { outermost, dso_handle, with_priority, without_priority, is_registered: false }))
    }

    /// The handlers that the destructors without a priority register run ahead of those with one, as in `crtbegin.o`.
    unsafe extern "C" fn run(&self) {
        // SAFETY: whoever initialized the module has vouched for its code, and only that code uses its handle.
        unsafe {
            for &destructor in self.without_priority.iter().rev() {
                self.outermost.call(destructor, &[null_mut()]);
            }
            __cxa_finalize(with_exposed_provenance(self.dso_handle));
            for &destructor in self.with_priority.iter().rev() {
                self.outermost.call(destructor, &[null_mut()]);
            }
        }
    }
}

/// The functions of a module that the loader calls.
pub struct Startup {
    /// What identifies the handlers that its code registers.
    pub dso_handle: usize,
    pub outermost: Outermost,
    /// The GOT entries that hold the resolvers of indirect functions.
    pub resolvers: Vec<usize>,
    /// The functions of `.preinit_array`.
    pub preinitializers: Vec<usize>,
    pub constructors: Vec<usize>,
    pub destructors: Option<Box<Destructors>>,
}

impl Startup {
    /// Runs what comes before `main`, once, and has the destructors run at exit.
    ///
    /// # Safety
    /// The module's code must be sound, and `argv` must be C strings followed by a null pointer.
    pub unsafe fn run(&mut self, argv: &'static [*mut c_char]) {
        for entry in self.resolvers.drain(..).map(with_exposed_provenance_mut::<usize>) {
            // SAFETY: the entry is writable and holds a resolver, for which the caller vouches.
            unsafe {
                let resolver = function::<extern "C" fn() -> usize>(entry.read());
                entry.write(resolver());
            }
        }
        for preinitializer in self.preinitializers.drain(..) {
            // SAFETY: the caller vouches for the code and the arguments.
            unsafe { self.outermost.call(preinitializer, argv) };
        }
        if let Some(destructors) = self.destructors.as_deref_mut()
            && !destructors.is_registered
        {
            destructors.is_registered = true;
            let record = std::ptr::from_ref(destructors).cast();
            // SAFETY: `Startup::finish` withdraws the handler before its argument is freed.
            unsafe { __cxa_atexit(Destructors::run as *const c_void, record, record) };
        }
        for constructor in self.constructors.drain(..) {
            // SAFETY: the caller vouches for the code and the arguments.
            unsafe { self.outermost.call(constructor, argv) };
        }
    }

    /// Runs now what would run at exit for the module.
    pub fn finish(&self) {
        let dso_handle = with_exposed_provenance(self.dso_handle);
        // SAFETY: only code that the user chose to run has registered anything under these addresses.
        unsafe {
            __cxa_finalize(dso_handle);
            if let Some(destructors) = self.destructors.as_deref() {
                __cxa_finalize(std::ptr::from_ref(destructors).cast());
                __cxa_finalize(dso_handle);
            }
        }
    }
}
