//! `gisel run`: links an image into this process and becomes its program.

#![allow(unsafe_code)]

use crate::report::Failure;
use gisel::native::Image;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The action for SIGPIPE that the process inherited. It is read before Rust's runtime replaces it.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod broken_pipe {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static INHERITED: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

    #[used]
    #[unsafe(link_section = ".init_array")]
    static CONSTRUCTOR: extern "C" fn() = save;

    extern "C" fn save() {
        // SAFETY: zeros are a valid action, and the call changes nothing else.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action);
            INHERITED.store(action.sa_sigaction, Relaxed);
        }
    }

    pub fn restore() {
        // SAFETY: a new process has either the default action or none.
        unsafe { libc::signal(libc::SIGPIPE, INHERITED.load(Relaxed)) };
    }
}

/// Calls `linked` once the code is in memory, and then runs it. It only returns if it cannot.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub fn main(
    image: &Image,
    name: &Path,
    libraries: &[PathBuf],
    perf_map: bool,
    arguments: &[OsString],
    linked: impl FnOnce(),
) -> Result<(), Failure> {
    let mut linker = gisel_x86_64::Linker::new();
    linker.debugger(!image.module().debug.units.is_empty()).perf_map(perf_map);
    for library in libraries {
        // A bare name means the file here if there is one, and is otherwise searched for as the dynamic linker does.
        let path = if library.exists() { Path::new(".").join(library) } else { library.clone() };
        // SAFETY: the user asked for this library's code to run.
        unsafe { linker.load(path) }.map_err(|error| Failure::System(error.to_string()))?;
    }
    let executable = linker.link_executable(image)?;
    linked();
    broken_pipe::restore();
    // SAFETY: running the user's program is what was asked for, and the threads of the compile have ended.
    match unsafe { executable.run(name.as_os_str(), arguments) }? {}
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
pub fn main(_: &Image, _: &Path, _: &[PathBuf], _: bool, _: &[OsString], _: impl FnOnce()) -> Result<(), Failure> {
    Err(Failure::System("the JIT runs only on x86-64 Linux".into()))
}
