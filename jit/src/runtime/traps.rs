//! Turns a trap into a result. The handler of its signal makes the thread go on at the innermost checkpoint.
//!
//! The handlers are installed when the first checkpoint is set. They pass every other signal on to what was there before.

use crate::{Checkpoint, Runtime, Site};
use gisel::TrapCode;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::ptr::null_mut;
use std::sync::{Once, OnceLock};

const SIGNALS: [c_int; 4] = [libc::SIGILL, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE];

/// Why and where JIT code has stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trap {
    /// The code of the trap, or that of the access which has faulted.
    pub code: TrapCode,
    /// The instruction.
    pub site: Site,
    /// For a fault, the address that could not be reached.
    pub address: Option<usize>,
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.code {
            TrapCode::STACK_OVERFLOW => write!(f, "the stack overflows in {}", self.site),
            TrapCode::UNDEFINED_FUNCTION => {
                write!(f, "`{}` has no code", String::from_utf8_lossy(self.site.function()))
            }
            TrapCode(code) => write!(f, "trap {code} in {}", self.site),
        }
    }
}

impl std::error::Error for Trap {}

/// One call of [`catch_traps`].
struct Catcher {
    runtime: &'static Runtime,
    checkpoint: Checkpoint,
    trap: Option<Trap>,
}

thread_local! {
    static INNERMOST: Cell<*mut Catcher> = const { Cell::new(null_mut()) };
}

/// The actions that were there before, in the order of [`SIGNALS`].
static PREVIOUS: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; _];

fn install_handlers() {
    for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
        // SAFETY: zeros are a valid action, and the handler passes on what is not its own.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            previous.get_or_init(|| action);
            action.sa_sigaction = handle as *const () as usize;
            // The handler of a real overflow of the stack, which this one passes on to, needs the other stack.
            action.sa_flags =
                libc::SA_SIGINFO | libc::SA_ONSTACK | action.sa_flags & (libc::SA_NODEFER | libc::SA_RESTART);
            libc::sigaction(signal, &action, null_mut());
        }
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the state of this thread, whose catcher lives until it is unlinked.
    unsafe {
        let is_raised_by_instruction = (*info).si_code > 0;
        if is_raised_by_instruction
            && let Some(catcher) = INNERMOST.get().as_mut()
            && let Some(site) = Site::at((catcher.runtime.program_counter)(&*context.cast()))
            && let Some(code) = site.trap_code()
        {
            let address = matches!(signal, libc::SIGSEGV | libc::SIGBUS).then(|| (*info).si_addr().addr());
            catcher.trap = Some(Trap { code, site, address });
            return (catcher.runtime.resume)(&mut *context.cast(), &catcher.checkpoint);
        }
        let Some(previous) = SIGNALS.iter().position(|&own| own == signal).and_then(|at| PREVIOUS[at].get()) else {
            return;
        };
        match previous.sa_sigaction {
            libc::SIG_IGN if !is_raised_by_instruction => {}
            // The instruction runs again, and then ends the process as it would have.
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if !is_raised_by_instruction {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                crate::startup::function::<extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(handler)(
                    signal, info, context,
                );
            }
            handler => crate::startup::function::<extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Makes the catcher that it holds the innermost again, also when a panic passes.
struct Outer(*mut Catcher);

impl Drop for Outer {
    fn drop(&mut self) {
        INNERMOST.set(self.0);
    }
}

/// Does what [`Jit::catch_traps`](crate::Jit::catch_traps) says.
pub unsafe fn catch_traps<R>(runtime: &'static Runtime, body: impl FnOnce() -> R) -> Result<R, Trap> {
    unsafe extern "C-unwind" fn run(body: *mut c_void) {
        // SAFETY: this is the closure below.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() }
    }
    static INSTALL: Once = Once::new();
    INSTALL.call_once(install_handlers);

    let mut catcher = Catcher { runtime, checkpoint: Checkpoint::default(), trap: None };
    let (mut body, mut result) = (Some(body), None);
    let mut once: &mut dyn FnMut() = &mut || result = body.take().map(|body| body());
    let own = &raw mut catcher;
    let outer = Outer(INNERMOST.replace(own));
    // SAFETY: the pointers outlive the call, and the caller vouches for the frames that a trap leaves.
    unsafe { (runtime.call_with_checkpoint)(run, (&raw mut once).cast(), &raw mut (*own).checkpoint) };
    drop(outer);
    result.ok_or_else(|| catcher.trap.expect("the body has either returned or trapped"))
}
