//! The opcodes that this target's own passes make. Their numbers are those of the SPIR-V specification.

use gisel::dsl::Argument;
use gisel::{AtomicOp, Ordering, SymbolId, opcodes};

/// In place of an axis, this stands for all of a built-in variable that is a scalar.
pub const WHOLE: u8 = 3;

opcodes! {
    pub static OWN: trait OwnOps;

    /// A texel of a typed buffer, as four lanes.
    G_BUFFER_TEXEL<V: Int | Float + Vector>(buffer: SymbolId, which: i32, index: i32) -> V { opaque, reads }

    /// Writes a texel of a typed buffer.
    G_SET_BUFFER_TEXEL<V: Int | Float + Vector>(value: V, buffer: SymbolId, which: i32, index: i32) { opaque, writes }

    /// The member of a block that `indices` lead to.
    G_MEMBER_READ<T: Int | Float>(variable: SymbolId, indices: ..i32) -> T { opaque, reads }

    /// Writes it.
    G_MEMBER_WRITE<T: Int | Float>(value: T, variable: SymbolId, indices: ..i32) { opaque, writes }

    /// Combines it with `value` atomically, and gives the old one.
    G_MEMBER_UPDATE<T: Int + Scalar>(
        op: AtomicOp, value: T, ordering: Ordering, variable: SymbolId, indices: ..i32,
    ) -> T {
        opaque, reads, writes,
    }

    /// Writes `new` atomically if it holds `expected`, and gives the old value.
    G_MEMBER_EXCHANGE<T: Int + Scalar>(
        expected: T, new: T, ordering: Ordering, variable: SymbolId, indices: ..i32,
    ) -> T { opaque, reads, writes }

    /// How many elements `member` has, which runs to the end of its buffer.
    G_MEMBER_LENGTH(variable: SymbolId, which: i32, member: u32) -> i32 { opaque }

    /// The instruction `op` on an image. The image operands of `mask` are the last of `arguments`.
    G_IMAGE(
        op: u32, image: SymbolId, which: i32, sampler: SymbolId, which_sampler: i32, mask: u32, arguments: ..Argument,
    ) -> ..Argument { opaque, reads, writes }

    /// Combines a texel with `value` atomically, and gives the old one.
    G_TEXEL_UPDATE<P: Int>(
        image: SymbolId, which: i32, position: P, sample: i32, op: AtomicOp, value: i32, ordering: Ordering,
    ) -> i32 { opaque, reads, writes, builder = none }

    /// Writes `new` atomically if a texel holds `expected`, and gives the old one.
    G_TEXEL_EXCHANGE<P: Int>(
        image: SymbolId, which: i32, position: P, sample: i32, expected: i32, new: i32, ordering: Ordering,
    ) -> i32 { opaque, reads, writes, builder = none }

    /// An instruction of OpenCL.std.
    G_OPENCL(number: u32, arguments: ..Argument) -> ..Argument { opaque, reads, writes }

    /// The instruction `op` on an image of OpenCL, which comes first and may have a sampler after it. The image
    /// operands of `mask` are the last of `arguments`.
    G_KERNEL_IMAGE(op: u32, mask: u32, arguments: ..Argument) -> ..Argument { opaque, reads, writes, builder = none }

    /// The sampler that OpenCL C makes of the flags `bits`.
    G_KERNEL_SAMPLER<P: Pointer>(bits: u32) -> P { opaque }

    /// A built-in variable, or one lane of it unless `axis` is [`WHOLE`].
    G_BUILTIN<T: Int + Scalar>(builtin: u32, axis: u8) -> T { opaque }

    /// The conversion `op`, in the rounding mode `mode`.
    G_CONVERT<F: Float, T: Int | Float>(op: u32, mode: u32, x: T) -> F { lanewise, opaque }

    /// The generic pointer `x` in the result's address space, or null if it points elsewhere.
    G_CHECKED_CAST<P: Pointer + Scalar, Q: Pointer + Scalar>(x: Q) -> P { opaque }

    /// Copies bytes between any two address spaces.
    G_COPY_BYTES(to: Argument, from: Argument, size: Argument) { opaque, reads, writes }

    /// The reduction or the scan `operation` of `x` by `op`, over the invocations of `scope`.
    G_COLLECTIVE<T: Int | Float + Scalar>(op: u32, scope: u32, operation: u32, x: T) -> T { opaque, writes }

    /// The `x` of one of the invocations of `scope`.
    G_BROADCAST<T: Int | Float + Scalar, I: Int>(scope: u32, x: T, invocation: I) -> T { opaque, writes }

    /// `pointer`, for atomic accesses that have the memory scope `scope`.
    G_SCOPED<P: Pointer + Scalar>(pointer: P, scope: i32) -> P { opaque }

    /// Orders memory as `semantics` says, for the invocations of `scope`.
    G_MEMORY_BARRIER(scope: i32, semantics: i32) { opaque, reads, writes }

    /// Does the same, and waits for the invocations of the scope `execution`.
    G_CONTROL_BARRIER(execution: u32, scope: i32, semantics: i32) { opaque, reads, writes }
}
