//! The slightly wrong forms of a guard that the feature `mutants` compiles. Without it there are none.

use std::cell::Cell;

thread_local! {
    static CURRENT: Cell<Option<u64>> = const { Cell::new(None) };
}

#[doc(hidden)]
pub struct GuardMutant {
    pub number: u64,
    pub guard: &'static str,
}

impl GuardMutant {
    pub const ARE_COMPILED: bool = cfg!(feature = "mutants");

    /// The number of the mutant that stands in for its guard on this thread.
    pub fn current() -> Option<u64> {
        CURRENT.get()
    }

    pub fn set_current(number: Option<u64>) {
        CURRENT.set(number);
    }
}
