//! The opcodes that only shaders have, with their builder methods.

mod control;
mod graphics;
mod handles;
mod images;
mod invocation;
mod math;
mod memory;
mod packing;

pub use control::*;
pub use gisel::generic::{G_GET, G_SET};
pub use graphics::*;
pub use handles::*;
pub use images::*;
pub use invocation::*;
pub use math::*;
pub use memory::*;
pub use packing::*;

pub(crate) fn every() -> impl Iterator<Item = gisel::Opcode> {
    [INVOCATION, MEMORY, HANDLES, GRAPHICS, IMAGES, MATH, PACKING, CONTROL].into_iter().flatten().copied()
}
