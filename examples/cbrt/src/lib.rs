//! The cube root, added to gisel from outside. `docs/add-an-opcode.md` walks through this file.

use gisel::{Builder, Plugin, Value, emit, opcodes, select};
use gisel_spirv::machine::{Cl, ExtInst1};

opcodes! {
    /// The opcodes of this crate.
    pub static OPCODES: trait Roots;

    /// The cube root of `x`.
    G_FCBRT<F: Float>(x: F) -> F {
        lanewise, strict, approximate, llvm = "llvm.cbrt", libm = "cbrt",
        primitive = |lane| lane.root(3), lower = self::by_logarithm(x),
    }
}

/// For targets with no math library. One step of Newton's method restores the digits that the logarithm loses.
fn by_logarithm(b: &mut Builder, x: Value) -> Value {
    let guess = emit!(b, fcopysign(fexp2(fdiv(flog2(fabs(x)), 3)), x));
    let better = emit!(b, fsub(guess, fdiv(fsub(guess, fdiv(x, fmul(guess, guess))), 3)));
    emit!(b, select(isnormal(guess), better, guess))
}

select! {
    static OPENCL;
    (G_FCBRT x) => ExtInst1(Cl::cbrt as u32, x);
}

/// What any target needs.
pub fn plugin() -> Plugin {
    Plugin::new().with_opcodes(OPCODES)
}

/// The same for OpenCL, which has an instruction.
pub fn opencl_plugin() -> Plugin {
    plugin().with_select(OPENCL)
}
