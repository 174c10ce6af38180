//! What a process needs while JIT code runs on its stack: unwinding, walking that stack, and coming back from a trap.

mod stack;
mod traps;
pub mod unwinder;

pub use stack::{RootSlot, StackFrame, for_each_frame, for_each_root};
pub use traps::Trap;
pub(crate) use traps::catch_traps;
