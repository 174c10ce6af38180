//! A module as the program of this process, which then behaves as if it had been linked and started.

use crate::imports::RUNTIME_NAMES;
use crate::interpose::{self, Interposition};
use crate::link::Placing;
use crate::memory::pages;
use crate::{Jit, JitTarget, Linker};
use gisel::native::Image;
use gisel::{Definition, Error, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use std::convert::Infallible;
use std::ffi::{OsStr, c_char, c_int, c_void};
use std::ptr::null_mut;

unsafe extern "C" {
    static mut program_invocation_name: *mut c_char;
    static mut program_invocation_short_name: *mut c_char;
}

/// A linked module that has a `main`.
pub struct Executable {
    jit: Jit,
    main: usize,
    interposition: Interposition,
}

impl<T: JitTarget> Linker<T> {
    /// Like [`Linker::link`], for a module that is to take over this process. None of it runs yet.
    pub fn link_executable(&self, image: &Image) -> Result<Executable> {
        let module = image.module();
        let mut linker = self.clone();
        for (name, stand_in) in [("dlsym", interpose::dlsym as *const ()), ("dlvsym", interpose::dlvsym as *const ())] {
            if !linker.imports.defined.contains_key(name.as_bytes()) {
                linker.define(name, stand_in);
            }
        }
        let jit = linker.link_at(image, Placing::Program(pages::size()))?;
        let is_function =
            |id| module[id].is_function() || matches!(module[id].definition, Definition::Alias(..) | Definition::Label);
        let main = match jit.address("main") {
            Some(main) if module.find("main").is_some_and(is_function) => main.expose_provenance(),
            _ => return Err(Error::invalid("the module defines no function `main`")),
        };
        if ["dlsym", "dlvsym", "dlopen"].iter().any(|name| module.find(name).is_some()) {
            // The libraries that a program is linked with are open to all its searches.
            for name in RUNTIME_NAMES {
                // SAFETY: this loads nothing, and so runs no code.
                drop(unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL | libc::RTLD_NOLOAD) });
            }
        }
        let interposition = Interposition::plan(&self.imports, image, &jit, T::ADDRESS_RELOCATIONS)?;
        Ok(Executable { jit, main, interposition })
    }
}

impl Executable {
    /// Runs the constructors and `main`, and exits with its status. The program's definitions replace those of its
    /// libraries. `name` and `arguments` become `argv`. It only returns if the program cannot be started.
    /// The action for SIGPIPE, which Rust's runtime ignores, is the caller's to restore.
    ///
    /// # Safety
    /// The module's code must be sound. No other thread may be running, and no library may have been loaded or unloaded
    /// since the module was linked.
    pub unsafe fn run(self, name: &OsStr, arguments: &[impl AsRef<OsStr>]) -> Result<Infallible> {
        let words = [name].into_iter().chain(arguments.iter().map(AsRef::as_ref));
        let argv: &[*mut c_char] = words.map(leak_c_string).chain([null_mut()]).collect::<Vec<_>>().leak();
        let file_name_start =
            name.as_encoded_bytes().iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        // Once a library points at the code, it must stay.
        let jit = std::mem::ManuallyDrop::new(self.jit);
        let outermost = jit.state().uninitialized[0].outermost;
        // SAFETY: the caller vouches for the code and the threads, and the strings live as long as the process.
        unsafe {
            self.interposition.apply()?;
            program_invocation_name = argv[0];
            program_invocation_short_name = argv[0].add(file_name_start);
            // Rust's runtime has set these, and a new process starts without them.
            for signal in [libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
            let no_stack = libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
            libc::sigaltstack(&no_stack, null_mut());
            clear_float_exceptions();
            *libc::__errno_location() = 0;
            jit.initialize_with(argv);
            let status = outermost.call(self.main, argv);
            libc::exit(status)
        }
    }
}

fn leak_c_string(word: &OsStr) -> *mut c_char {
    [word.as_encoded_bytes(), b"\0"].concat().leak().as_mut_ptr().cast()
}

/// Lowers the exception flags that the arithmetic of the compile has raised, and keeps the modes. `feclearexcept` would
/// miss the flags that a machine has beyond the five of IEEE 754.
fn clear_float_exceptions() {
    /// Room for glibc's `femode_t`, which has at most eight bytes.
    type Modes = u64;
    const FE_DFL_ENV: *const c_void = std::ptr::without_provenance(usize::MAX);
    #[link(name = "m")]
    unsafe extern "C" {
        fn fegetmode(modes: *mut Modes) -> c_int;
        fn fesetmode(modes: *const Modes) -> c_int;
        fn fesetenv(environment: *const c_void) -> c_int;
    }
    let mut modes = 0;
    // SAFETY: together these change only the flags, and not the modes that Rust counts on.
    unsafe {
        fegetmode(&mut modes);
        fesetenv(FE_DFL_ENV);
        fesetmode(&modes);
    }
}
