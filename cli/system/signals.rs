//! Signals that would end a compile badly: one that leaves a temporary file, and the SIGBUS of an input that shrinks.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Runs `work` while signals from outside wait. A thread that it starts never takes them.
pub fn deferred<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: zeros are a valid set, and these calls only change sets and this thread's mask.
    let before = unsafe {
        let [mut held, mut before]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigfillset(&mut held);
        for fault in [libc::SIGBUS, libc::SIGSEGV, libc::SIGILL, libc::SIGFPE] {
            libc::sigdelset(&mut held, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
        before
    };
    let result = work();
    // SAFETY: this restores the mask.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    result
}

/// The addresses of each input, with the message for when they no longer hold its text.
static INPUTS: OnceLock<Vec<(Range<usize>, String)>> = OnceLock::new();

/// Makes a read past the end of a mapped input that has shrunk print its message and exit with 1.
pub fn watch(inputs: Vec<(Range<usize>, String)>) {
    INPUTS.get_or_init(|| inputs);
    // SAFETY: zeros are a valid action, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = (on_bus_error as *const ()).expose_provenance();
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *const libc::siginfo_t, _: *mut c_void) {
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the kernel describes the signal, and each of these calls may be made in a handler.
    unsafe {
        let address = (*info).si_addr().addr();
        match INPUTS.get().into_iter().flatten().find(|(addresses, _)| addresses.contains(&address)) {
            // Another thread is about to end the process, and this one faults again until then.
            Some(_) if IS_REPORTED.swap(true, Relaxed) => {}
            Some((_, message)) => {
                libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
                libc::_exit(1);
            }
            None => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    }
}
