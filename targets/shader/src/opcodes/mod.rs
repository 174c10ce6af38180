//! The opcodes that only shaders have, with their builder methods.

mod control;
mod graphics;
mod handles;
mod invocation;
mod math;
mod memory;

pub use control::*;
pub use gisel::optimize::ssa::{G_GET, G_SET, VARIABLES, VariableOps};
pub use graphics::*;
pub use handles::*;
pub use invocation::*;
pub use math::*;
pub use memory::*;

pub(crate) fn every() -> impl Iterator<Item = gisel::Opcode> {
    [INVOCATION, MEMORY, HANDLES, GRAPHICS, MATH, CONTROL, VARIABLES].into_iter().flatten().copied()
}
