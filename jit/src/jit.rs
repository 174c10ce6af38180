//! The user's handle on a JIT.

use crate::link::Placing;
use crate::live::epochs::{Current, Epoch};
use crate::live::lazy::Task;
use crate::live::{Calls, State};
use crate::target::Machine;
use crate::{Trap, lock, runtime, startup};
use gisel::native::Image;
use gisel::{Attributes, Error, Result, Signature};
use std::ffi::c_char;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Linked code, to which more can be added. All threads may use it and change it, while others run its code.
///
/// Dropping it runs what its modules have registered for exit, and frees all of them.
pub struct Jit(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    machine: &'static Machine,
    state: Mutex<State>,
    epoch: Current,
}

/// Says that a thread may be running the code of a JIT, so that [`Jit::reclaim`] frees none that it may be in.
#[must_use = "the thread only counts as running for as long as this lives"]
pub struct Running {
    _epoch: Arc<Epoch>,
}

impl Jit {
    pub(crate) fn new(state: State) -> Jit {
        Jit(Arc::new(Shared { machine: state.machine, state: Mutex::new(state), epoch: Current::default() }))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    /// Links `image`, whose imports may be any functions and variables that this JIT has. None of it runs yet, and an error
    /// leaves the JIT as it was.
    ///
    /// A function whose name the JIT has already is redefined: its address stays, and each call that starts from now on gets
    /// the new code. It must have the same signature. A weak definition gives way to the one that is there.
    pub fn add(&self, image: &Image) -> Result<()> {
        self.state().add(image, Calls::ThroughEntries, Placing::Any)
    }

    /// Gives the imports of `name` in later modules the address `address`, unless the JIT defines that name.
    pub fn define(&self, name: impl AsRef<[u8]>, address: *const ()) {
        self.state().imports.define(name.as_ref(), address);
    }

    /// Lets modules call the function `name` before it is added. Until then, a call traps with
    /// [`UNDEFINED_FUNCTION`](gisel::TrapCode::UNDEFINED_FUNCTION). A function that exists stays as it is.
    pub fn declare(&self, name: impl AsRef<[u8]>, signature: &Signature) -> Result<()> {
        self.state().declare(name.as_ref(), signature)
    }

    /// Defines or redefines the function `name` as one that is compiled at its first call.
    ///
    /// `compile` then runs once, on the stack of that call, and must [add](Jit::add) a module that defines the function.
    /// Other threads that call it meanwhile wait. `compile` must not call the function, nor move any object of a collector.
    /// If it fails or panics, the calls trap as those of a [declared](Jit::declare) function do, and
    /// [`Jit::take_lazy_error`] tells why.
    pub fn add_lazily(
        &self,
        name: impl AsRef<[u8]>,
        signature: &Signature,
        compile: impl FnOnce(&Jit) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let task = Task { jit: Arc::downgrade(&self.0), compile: Box::new(compile) };
        self.state().define_as_thunk(name.as_ref(), Some(signature), Some(task)).map(drop)
    }

    /// The error of the latest function that could not be compiled at its first call, if it has not been taken yet.
    pub fn take_lazy_error(&self) -> Option<Error> {
        self.state().lazy_error.take()
    }

    /// Takes the function or the variable `name` away. Code that calls such a function traps from now on, until the name is
    /// defined again. A module is retired once it defines no name and no other refers to a variable of it, unless it has
    /// constructors or destructors.
    pub fn remove(&self, name: impl AsRef<[u8]>) -> Result<()> {
        self.state().remove(name.as_ref())
    }

    /// Counts the current thread as one that runs this JIT's code, until the result is dropped.
    pub fn enter(&self) -> Running {
        Running { _epoch: self.0.epoch.enter() }
    }

    /// Frees the code that redefinitions and removals have retired, but for what a thread that had
    /// [entered](Jit::enter) by then may still be in. It never waits, and tells whether all is freed.
    ///
    /// # Safety
    /// Each thread that is running this JIT's code must have entered. The address of anything that has been removed or
    /// retired must not be used again, but by a thread that got it after entering and has not left since.
    pub unsafe fn reclaim(&self) -> bool {
        let mut state = self.state();
        let (garbage, tools) = (state.retired.take_unreachable(&self.0.epoch), state.tools);
        let is_all = state.retired.is_empty();
        drop(state);
        garbage.into_iter().for_each(|own| own.free(tools));
        is_all
    }

    /// [Enters](Jit::enter) and runs `body`, which ends early if JIT code on this thread traps with a code, or faults in an
    /// access that has one. Calls of this may nest, and panics pass through it.
    ///
    /// The first call installs handlers for `SIGILL`, `SIGSEGV`, `SIGBUS` and `SIGFPE`, which pass all other causes on to
    /// the handlers that were there.
    ///
    /// # Safety
    /// A trap leaves all the frames inside `body` as `longjmp` does, so none of them may have anything to drop.
    ///
    /// # Panics
    /// If the target has no [run-time support](crate::JitTarget::RUNTIME).
    pub unsafe fn catch_traps<R>(&self, body: impl FnOnce() -> R) -> Result<R, Trap> {
        let _running = self.enter();
        let runtime = self.0.machine.runtime().unwrap_or_else(|error| panic!("{error}"));
        // SAFETY: the caller vouches for the frames.
        unsafe { runtime::catch_traps(runtime, body) }
    }

    /// The address of the function or the variable `name`, unless it is imported, private or thread-local. Of several
    /// internal symbols with that name, it is the latest.
    pub fn address(&self, name: impl AsRef<[u8]>) -> Option<*const ()> {
        self.state().address(name.as_ref()).map(std::ptr::with_exposed_provenance)
    }

    /// The signature of the function `name`, unless it is internal or was read after the legalizer.
    pub fn signature(&self, name: impl AsRef<[u8]>) -> Option<Signature> {
        self.state().signature(name.as_ref()).cloned()
    }

    /// The function `name`, as the function pointer `F`. There is none for a `tailcc` function, which only JIT code can call.
    ///
    /// # Safety
    /// `F` must be an `extern "C"` pointer with the function's signature, and must not be called once this is dropped.
    pub unsafe fn function<F: Copy>(&self, name: impl AsRef<[u8]>) -> Option<F> {
        let (state, name) = (self.state(), name.as_ref());
        let pops = state.signature(name).is_some_and(|own| own.attributes().contains(Attributes::TAILCC));
        // SAFETY: the caller vouches for the type.
        state.address(name).filter(|_| !pops).map(|address| unsafe { startup::function(address) })
    }

    /// Runs the resolvers and the constructors of the modules that have been added since the last call, and has their
    /// destructors run when the JIT is dropped or the process exits.
    ///
    /// # Safety
    /// This runs the modules' code, which must be sound.
    pub unsafe fn initialize(&self) {
        // SAFETY: the caller vouches for the code, and the list is empty.
        unsafe { self.initialize_with(const { &[std::ptr::null_mut()] }) }
    }

    /// Like [`Jit::initialize`], and passes the constructors `argv` and the environment, as glibc does.
    ///
    /// # Safety
    /// The modules' code must be sound, and `argv` must be C strings followed by a null pointer.
    pub unsafe fn initialize_with(&self, argv: &'static [*mut c_char]) {
        let _running = self.enter();
        // A constructor may use the JIT, so it runs without the lock.
        let next = || self.state().uninitialized.pop_front();
        while let Some(mut startup) = next() {
            // SAFETY: the caller vouches for both.
            unsafe { startup.run(argv) };
            self.state().initialized.push(startup);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        state.initialized.iter().chain(&state.uninitialized).rev().for_each(|startup| startup.finish());
        let tools = state.tools;
        state.take_all().into_iter().for_each(|own| own.free(tools));
    }
}
