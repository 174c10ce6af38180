//! `gisel run`: links an image into this process and becomes its program.

#![allow(unsafe_code)]

use crate::report::Failure;
use gisel::native::Image;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Calls `linked` once the code is in memory, and then runs it. It only returns if it cannot.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub fn main(
    image: &Image,
    name: &Path,
    libraries: &[PathBuf],
    arguments: &[OsString],
    linked: impl FnOnce(),
) -> Result<(), Failure> {
    use gisel::Definition;
    use std::ffi::{c_char, c_int};
    type Main = extern "C" fn(c_int, *const *mut c_char, *const *mut c_char) -> c_int;
    unsafe extern "C" {
        static environ: *const *mut c_char;
    }

    let module = image.module();
    let is_function = |id| module[id].is_function() || matches!(module[id].definition, Definition::Alias(..));
    let mut linker = gisel_x86_64::Linker::new();
    for library in libraries {
        // A bare name means the file here if there is one, and is otherwise searched for as the dynamic linker does.
        let path = if library.exists() { Path::new(".").join(library) } else { library.clone() };
        // SAFETY: the user asked for this library's code to run.
        unsafe { linker.load(path) }.map_err(|error| Failure::System(error.to_string()))?;
    }
    let mut jit = linker.link(image)?;
    // SAFETY: C's `main` may take fewer parameters than these, and the process ends before the code is dropped.
    let main = unsafe { jit.function::<Main>("main") }.filter(|_| module.find("main").is_some_and(is_function));
    let main = main.ok_or_else(|| gisel::Error::invalid("the module defines no function `main`"))?;
    linked();

    let words = [name.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str));
    let words = words.map(|word| [word.as_encoded_bytes(), b"\0"].concat().leak().as_mut_ptr().cast());
    let argv: &[*mut c_char] = words.chain([std::ptr::null_mut()]).collect::<Vec<_>>().leak();
    // SAFETY: running the user's program is what was asked for. It gets the signal handlers that a new process has.
    unsafe {
        for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
            libc::signal(signal, libc::SIG_DFL);
        }
        jit.initialize_with(argv);
        libc::exit(main(argv.len() as c_int - 1, argv.as_ptr(), environ))
    }
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
pub fn main(_: &Image, _: &Path, _: &[PathBuf], _: &[OsString], _: impl FnOnce()) -> Result<(), Failure> {
    Err(Failure::System("the JIT runs only on x86-64 Linux".into()))
}
