//! Functions that are compiled at their first call.
//!
//! The entry of such a function leads to a thunk, which calls [`compile_lazily`] and then jumps to the entry again. The
//! first thread to get there runs the user's task, and the others wait for it.

use crate::jit::Shared;
use crate::{Jit, Runtime, failure, lock};
use gisel::Result;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};

/// What defines a function, and the JIT in which it does so.
pub struct Task {
    pub jit: Weak<Shared>,
    pub compile: Box<Compile>,
}

type Compile = dyn FnOnce(&Jit) -> Result<()> + Send;

struct Waiting {
    name: Box<[u8]>,
    task: Mutex<Option<Task>>,
}

/// The functions that wait in any JIT, by the addresses of their thunks.
static WAITING: Mutex<BTreeMap<usize, Arc<Waiting>>> = Mutex::new(BTreeMap::new());

/// Keeps the task of a thunk until it is dropped.
pub struct Ticket(usize);

impl Ticket {
    pub fn new(thunk: usize, name: &[u8], task: Task) -> Ticket {
        lock(&WAITING).insert(thunk, Arc::new(Waiting { name: name.into(), task: Mutex::new(Some(task)) }));
        Ticket(thunk)
    }

    pub fn thunk(&self) -> usize {
        self.0
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // The task is the user's, and may own anything, so it is dropped once the lock is free.
        let _waiting = lock(&WAITING).remove(&self.0);
    }
}

/// What the [thunk](Runtime::lazy_thunk) that has `address` calls. Afterwards its function's entry leads elsewhere.
pub extern "C" fn compile_lazily(address: usize) {
    let thunk = address / Runtime::THUNK_SIZE * Runtime::THUNK_SIZE;
    // SAFETY: each thread has its own.
    let errno = unsafe { *libc::__errno_location() };
    let waiting = lock(&WAITING).get(&thunk).cloned();
    if let Some(waiting) = waiting {
        // The other threads wait for this lock.
        let mut slot = lock(&waiting.task);
        if let Some(task) = slot.take() {
            run(task, &waiting.name, thunk);
        }
    }
    // SAFETY: the same.
    unsafe { *libc::__errno_location() = errno };
}

fn run(Task { jit, compile }: Task, name: &[u8], thunk: usize) {
    let lossy = String::from_utf8_lossy(name);
    let Some(jit) = jit.upgrade().map(Jit) else {
        panic!("`{lossy}` is called for the first time while its JIT is dropped, and can no longer be compiled");
    };
    if !jit.state().is_waiting(name, thunk) {
        return;
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| compile(&jit)));
    let outcome = outcome.unwrap_or_else(|_| Err(failure(format!("compiling `{lossy}` has panicked"))));
    let mut state = jit.state();
    let is_undefined = state.is_waiting(name, thunk);
    if is_undefined {
        state.define_as_thunk(name, None, None).expect("a call cannot go on without memory for a trap");
    }
    let missing = || is_undefined.then(|| failure(format!("compiling `{lossy}` has not defined it")));
    if let Some(error) = outcome.err().or_else(missing) {
        state.lazy_error = Some(error);
    }
}
