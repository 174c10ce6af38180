//! The vertex and fragment stages, and the short forms for a plain texture of two dimensions.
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

    /// Scalar or vector number `part` of an input that is an array or a struct.
    G_INPUT_PART<T: Int | Float>(variable: SymbolId, part: u32) -> T { opaque }

    /// Gives such a part of an output its value.
    G_OUTPUT_PART<T: Int | Float>(value: T, variable: SymbolId, part: u32) { opaque, writes }

    /// A part of a fragment's input, interpolated at a point that the primitive covers.
    G_INPUT_AT_CENTROID<F: Float>(variable: SymbolId, part: u32) -> F { opaque }

    /// The same at one of the pixel's samples.
    G_INPUT_AT_SAMPLE<F: Float>(variable: SymbolId, part: u32, sample: i32) -> F { opaque }

    /// The same at `offset` from the centre of the pixel. It may be rounded down to sixteenths.
    G_INPUT_AT_OFFSET<F: Float>(variable: SymbolId, part: u32, offset: v2f32) -> F { opaque }

    /// Whether the invocation only runs for the derivatives of its neighbours.
    G_IS_HELPER() -> i1 { opaque, reads, spirv = "OpIsHelperInvocationEXT" }

    /// Drops the fragment, and ends the invocation.
    G_TERMINATE() { opaque, terminator, spirv("OpKill", "OpTerminateInvocation") }

    /// Drops the fragment. The invocation goes on as a helper for derivatives.
    G_DISCARD() { opaque, writes, llvm = "llvm.spv.discard", spirv = "OpDemoteToHelperInvocation" }

    /// Drops the fragment if `condition` holds.
    G_DISCARD_IF(condition: i1) { opaque, writes, llvm = "llvm.dx.discard" }

    for (OP, name, vulkan, dxil) in [
        (G_DDX, "OpDPdx", "llvm.spv.ddx", "llvm.dx.ddx"),
        (G_DDY, "OpDPdy", "llvm.spv.ddy", "llvm.dx.ddy"),
        (G_DDX_COARSE, "OpDPdxCoarse", "llvm.spv.ddx.coarse", "llvm.dx.ddx.coarse"),
        (G_DDY_COARSE, "OpDPdyCoarse", "llvm.spv.ddy.coarse", "llvm.dx.ddy.coarse"),
        (G_DDX_FINE, "OpDPdxFine", "llvm.spv.ddx.fine", "llvm.dx.ddx.fine"),
        (G_DDY_FINE, "OpDPdyFine", "llvm.spv.ddy.fine", "llvm.dx.ddy.fine"),
    ] {
        /// How `x` changes from one pixel to the next, across or down.
        OP<F: Float>(x: F) -> F { lanewise, opaque, writes, llvm(vulkan, dxil), spirv = name, widen(Float) }
    }

    for (OP, intrinsics, name, across, down) in [
        (G_FWIDTH, ["llvm.spv.fwidth"], "OpFwidth", ddx, ddy),
        (G_FWIDTH_COARSE, [], "OpFwidthCoarse", ddx_coarse, ddy_coarse),
        (G_FWIDTH_FINE, [], "OpFwidthFine", ddx_fine, ddy_fine),
    ] {
        /// The sum of the magnitudes of both derivatives.
        OP<F: Float>(x: F) -> F {
            lanewise, writes,
            llvm_names = &intrinsics,
            spirv = name,
            eval = fadd(fabs(across(x)), fabs(down(x))),
        }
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
