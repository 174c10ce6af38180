//! The signals that ask a driver to stop, while it has a child to stop and files to remove.

use std::ffi::c_int;
use std::process::Child;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
const NONE: i32 = 0;

static CAUGHT: AtomicI32 = AtomicI32::new(NONE);
static CHILD: AtomicI32 = AtomicI32::new(NONE);

/// While this lives, such a signal goes to the child. It ends this process when this is dropped, or if it comes twice.
pub struct Interruptions {
    before: [libc::sigaction; SIGNALS.len()],
}

impl Interruptions {
    pub fn catch() -> Interruptions {
        // SAFETY: zeros are a valid action, and the handler has the signature of a plain one.
        let replace = |signal| unsafe {
            let [mut action, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut before);
            action.sa_sigaction = (on_signal as *const ()).expose_provenance();
            action.sa_flags = libc::SA_RESTART | libc::SA_RESETHAND;
            // A signal that is ignored, as under `nohup`, stays so for the children too.
            if before.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
            before
        };
        Interruptions { before: SIGNALS.map(replace) }
    }

    pub fn caught(&self) -> Option<c_int> {
        Some(CAUGHT.load(SeqCst)).filter(|&signal| signal != NONE)
    }

    /// Names the child that is running. It also gets a signal that came while it was being started.
    pub fn pass_to(&self, child: Option<&Child>) {
        CHILD.store(child.map_or(NONE, |child| child.id() as i32), SeqCst);
        if let Some(signal) = self.caught() {
            on_signal(signal);
        }
    }
}

impl Drop for Interruptions {
    fn drop(&mut self) {
        for (&signal, before) in SIGNALS.iter().zip(&self.before) {
            // SAFETY: this restores the action.
            unsafe { libc::sigaction(signal, before, std::ptr::null_mut()) };
        }
        if let Some(signal) = self.caught() {
            // SAFETY: the signal has the action that it had when the process started.
            unsafe { libc::raise(signal) };
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    CAUGHT.store(signal, SeqCst);
    let child = CHILD.load(SeqCst);
    if child != NONE {
        // SAFETY: the call may be made in a handler, and the process is our own child.
        unsafe { libc::kill(child, signal) };
    }
}
