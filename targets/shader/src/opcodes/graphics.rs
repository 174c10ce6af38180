//! The vertex and fragment stages, and textures.
//!
//! Derivatives and implicit levels of detail read neighbouring invocations, so they are convergent and `writes`.

use gisel::{SymbolId, opcodes};

opcodes! {
    /// The opcodes of this family.
    pub static GRAPHICS: trait GraphicsOps;

    /// The value of the stage's input `variable`.
    G_INPUT<T: Int | Float>(variable: SymbolId) -> T { opaque }

    /// Gives the stage's output `variable` its value.
    G_OUTPUT<T: Int | Float>(value: T, variable: SymbolId) { opaque, writes }

    /// Drops the fragment. The invocation goes on as a helper for derivatives.
    G_DISCARD() { opaque, writes, llvm = "llvm.spv.discard" }

    /// Drops the fragment if `condition` holds.
    G_DISCARD_IF(condition: i1) { opaque, writes, llvm = "llvm.dx.discard" }

    for (OP, spirv, dxil) in [
        (G_DDX, "llvm.spv.ddx", "llvm.dx.ddx"),
        (G_DDY, "llvm.spv.ddy", "llvm.dx.ddy"),
        (G_DDX_COARSE, "llvm.spv.ddx.coarse", "llvm.dx.ddx.coarse"),
        (G_DDY_COARSE, "llvm.spv.ddy.coarse", "llvm.dx.ddy.coarse"),
        (G_DDX_FINE, "llvm.spv.ddx.fine", "llvm.dx.ddx.fine"),
        (G_DDY_FINE, "llvm.spv.ddy.fine", "llvm.dx.ddy.fine"),
    ] {
        /// How `x` changes from one pixel to the next, across or down.
        OP<F: Float>(x: F) -> F { lanewise, opaque, writes, llvm(spirv, dxil), widen(Float) }
    }

    /// The sum of the magnitudes of both derivatives.
    G_FWIDTH<F: Float>(x: F) -> F {
        lanewise, writes,
        llvm = "llvm.spv.fwidth",
        eval = fadd(fabs(ddx(x)), fabs(ddy(x))),
    }

    /// `texture` filtered at `position`, at the level of detail that the derivatives give.
    G_SAMPLE(texture: SymbolId, sampler: SymbolId, position: v2f32) -> v4f32 { opaque, reads, writes }

    /// `texture` filtered at `position` and `level`.
    G_SAMPLE_LEVEL(texture: SymbolId, sampler: SymbolId, position: v2f32, level: f32) -> v4f32 { opaque, reads }

    /// One texel, as four lanes. A writable texture has only level 0.
    G_TEXEL<V: Int | Float + Vector>(texture: SymbolId, position: v2i32, level: i32) -> V {
        opaque, reads,
        require(V.lanes() == 4 && V.bits() == 32, "a texel is four lanes of 32 bits"),
    }

    /// Writes one texel.
    G_SET_TEXEL<V: Int | Float + Vector>(value: V, texture: SymbolId, position: v2i32) {
        opaque, writes,
        require(V.lanes() == 4 && V.bits() == 32, "a texel is four lanes of 32 bits"),
    }
}
