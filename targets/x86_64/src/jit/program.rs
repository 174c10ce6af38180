//! A module as the program of this process, which then behaves as if it had been linked and started.

use super::interpose::{self, Interposition};
use super::startup;
use super::{Jit, Linker, PLATFORM_NAMES};
use gisel::native::Image;
use gisel::{Definition, Error, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use std::convert::Infallible;
use std::ffi::{OsStr, c_char};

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

impl Linker {
    /// Like [`Linker::link`], for a module that is to take over this process. None of it runs yet.
    pub fn link_executable(&self, image: &Image) -> Result<Executable> {
        let (module, mut linker) = (image.module(), self.clone());
        for (name, stand_in) in [("dlsym", interpose::dlsym as *const ()), ("dlvsym", interpose::dlvsym as *const ())] {
            linker.defined.entry(name.as_bytes().into()).or_insert(stand_in.expose_provenance());
        }
        let jit = linker.link(image)?;
        let is_function = |id| module[id].is_function() || matches!(module[id].definition, Definition::Alias(..));
        let main = jit
            .address("main")
            .map(<*const ()>::expose_provenance)
            .filter(|_| module.find("main").is_some_and(is_function));
        let main = main.ok_or_else(|| Error::invalid("the module defines no function `main`"))?;
        if ["dlsym", "dlvsym", "dlopen"].iter().any(|name| module.find(name).is_some()) {
            // The libraries that a program is linked with are open to all its searches.
            for name in PLATFORM_NAMES {
                // SAFETY: this loads nothing, and so runs no code.
                drop(unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL | libc::RTLD_NOLOAD) });
            }
        }
        let interposition = Interposition::plan(self, image, &jit)?;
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
        let words = words.map(|word| [word.as_encoded_bytes(), b"\0"].concat().leak().as_mut_ptr().cast());
        let argv: &[*mut c_char] = words.chain([std::ptr::null_mut()]).collect::<Vec<_>>().leak();
        let folder = name.as_encoded_bytes().iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        // Once a library points at the code, it must stay.
        let mut jit = std::mem::ManuallyDrop::new(self.jit);
        // SAFETY: the caller vouches for the code and the threads, and the strings live as long as the process.
        unsafe {
            self.interposition.apply()?;
            program_invocation_name = argv[0];
            program_invocation_short_name = argv[0].add(folder);
            // Rust's runtime has set these, and a new process starts without them.
            for signal in [libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
            let none = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
            libc::sigaltstack(&none, std::ptr::null_mut());
            *libc::__errno_location() = 0;
            clear_float_exceptions();
            jit.initialize_with(argv);
            libc::exit(startup::enter(self.main, argv))
        }
    }
}

/// Lowers the exception flags that the arithmetic of the compile has raised.
fn clear_float_exceptions() {
    const FLAGS: u32 = 0x3f;
    let mut mxcsr = 0u32;
    // SAFETY: this changes only the flags, and not the modes that Rust counts on.
    unsafe {
        std::arch::asm!(
            "stmxcsr [{mxcsr}]",
            "and dword ptr [{mxcsr}], {kept}",
            "ldmxcsr [{mxcsr}]",
            "fnclex",
            mxcsr = in(reg) &raw mut mxcsr,
            kept = const !FLAGS as i32,
        );
    }
}
