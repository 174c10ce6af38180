//! The generic opcodes that only this target has: resources and stages as DXIL sees them, in scalars.
//!
//! A `ptr` is a handle, or a record of the several results of one operation. Neither ever reaches a phi.

#![allow(clippy::too_many_arguments, reason = "a store has an operand for each lane")]

use crate::instructions::Filter;
use gisel::{AtomicOp, SymbolId, Type, enumeration, opcodes};
use gisel_shader::opcodes::*;

enumeration! {
    /// The types that DXIL's operations are overloaded on.
    Scalar { I1, I16, I32, I64, F16, F32, F64 }
}

impl Scalar {
    const TYPES: [Type; 7] = [Type::I1, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

    pub fn of(ty: Type) -> Option<Scalar> {
        Scalar::TYPES.iter().position(|&own| own == ty).map(|at| Scalar::ALL[at])
    }

    pub fn ty(self) -> Type {
        Scalar::TYPES[self as usize]
    }
}

opcodes! {
    pub static OPCODES: trait DxilOps;

    /// The handle of the resource at `register`, which is one of those of `variable`.
    G_RESOURCE(variable: SymbolId, register: i32) -> ptr { opaque }
    /// An operand that DXIL wants to be undefined.
    G_UNUSED<T: Int | Float>() -> T { opaque }
    /// Result `at` of an operation that has several.
    G_FIELD<T: Int | Float>(record: ptr, at: u8) -> T { opaque }

    /// The lanes of `mask` at `offset` in element `index`. In a buffer of bytes, `index` is the offset.
    G_RAW_LOAD(buffer: ptr, index: i32, offset: i32, mask: u8, lane: Scalar) -> ptr {
        opaque, reads,
        require([1, 3, 7, 15].contains(&mask), "the mask names the first one to four lanes"),
    }
    /// Writes the lanes of `mask` there.
    G_RAW_STORE<T: Int | Float>(x: T, y: T, z: T, w: T, buffer: ptr, index: i32, offset: i32, mask: u8) {
        opaque, writes,
        require([1, 3, 7, 15].contains(&mask), "the mask names the first one to four lanes"),
    }
    /// Element `index` of a typed buffer.
    G_TYPED_LOAD(buffer: ptr, index: i32, lane: Scalar) -> ptr { opaque, reads }
    /// Writes it.
    G_TYPED_STORE<T: Int | Float>(x: T, y: T, z: T, w: T, buffer: ptr, index: i32) { opaque, writes }
    /// The sixteen bytes in `row` of a constant buffer.
    G_ROW_LOAD(buffer: ptr, row: i32, lane: Scalar) -> ptr { opaque }
    /// [`G_UPDATE`] in a buffer.
    G_BUFFER_UPDATE<T: Int>(op: AtomicOp, buffer: ptr, index: i32, offset: i32, value: T) -> T { opaque, reads, writes }
    /// [`G_EXCHANGE`] in a buffer.
    G_BUFFER_EXCHANGE<T: Int>(buffer: ptr, index: i32, offset: i32, expected: T, new: T) -> T { opaque, reads, writes }
    /// The sizes of a resource.
    G_DIMENSIONS(resource: ptr) -> ptr { opaque }
    /// [`G_COUNT`] with a handle.
    G_BUFFER_COUNT(buffer: ptr, delta: gisel::dsl::Number) -> i32 { opaque, reads, writes }

    /// The operation `how` at four coordinates, with three integers and the floats that it takes after them.
    G_FILTER_IMAGE(
        how: Filter, lane: Scalar, texture: ptr, sampler: ptr, u: f32, v: f32, w: f32, q: f32, i: i32, j: i32, k: i32,
        floats: ..f32,
    ) -> ptr { opaque, reads }
    /// The level of detail at a position.
    G_LEVEL_AT(texture: ptr, sampler: ptr, u: f32, v: f32, w: f32, clamps: i1) -> f32 { opaque, reads }
    /// One texel of a level, or one sample of a texel.
    G_LOAD_IMAGE(texture: ptr, level: i32, u: i32, v: i32, w: i32, lane: Scalar) -> ptr { opaque, reads }
    /// Writes a texel.
    G_STORE_IMAGE<T: Int | Float>(r: T, g: T, b: T, a: T, texture: ptr, u: i32, v: i32, w: i32) { opaque, writes }
    /// Writes one sample of it.
    G_STORE_SAMPLE<T: Int | Float>(r: T, g: T, b: T, a: T, texture: ptr, u: i32, v: i32, w: i32, sample: i32) {
        opaque, writes,
    }
    /// [`G_IMAGE_UPDATE`] with a handle.
    G_UPDATE_IMAGE(op: AtomicOp, texture: ptr, u: i32, v: i32, w: i32, value: i32) -> i32 { opaque, reads, writes }
    /// [`G_IMAGE_EXCHANGE`] with a handle.
    G_EXCHANGE_IMAGE(texture: ptr, u: i32, v: i32, w: i32, expected: i32, new: i32) -> i32 { opaque, reads, writes }
    /// The sizes of a level, and then the number of levels.
    G_LEVEL_DIMENSIONS(texture: ptr, level: i32) -> ptr { opaque }

    /// [`G_TEXEL`] with a handle.
    G_TEXTURE_LOAD(texture: ptr, level: i32, u: i32, v: i32, lane: Scalar) -> ptr { opaque, reads }
    /// Writes it.
    G_TEXTURE_STORE<T: Int | Float>(x: T, y: T, z: T, w: T, texture: ptr, u: i32, v: i32) { opaque, writes }
    /// [`G_SAMPLE`] with handles.
    G_FILTERED(texture: ptr, sampler: ptr, u: f32, v: f32) -> ptr { opaque, reads, writes }
    /// [`G_SAMPLE_LEVEL`] with handles.
    G_FILTERED_LEVEL(texture: ptr, sampler: ptr, u: f32, v: f32, level: f32) -> ptr { opaque, reads }

    /// One lane of an input. Each of its parts has four numbers.
    G_INPUT_LANE<T: Int | Float>(variable: SymbolId, lane: u8) -> T { opaque }
    /// Gives one lane of an output its value.
    G_OUTPUT_LANE<T: Int | Float>(value: T, variable: SymbolId, lane: u8) { opaque, writes }
    /// [`G_INPUT_AT_CENTROID`] for one lane.
    G_LANE_AT_CENTROID<F: Float>(variable: SymbolId, lane: u8) -> F { opaque }
    /// [`G_INPUT_AT_SAMPLE`] for one lane.
    G_LANE_AT_SAMPLE<F: Float>(variable: SymbolId, lane: u8, sample: i32) -> F { opaque }
    /// [`G_INPUT_AT_OFFSET`] for one lane, in sixteenths of a pixel.
    G_LANE_AT_OFFSET<F: Float>(variable: SymbolId, lane: u8, x: i32, y: i32) -> F { opaque }
    /// One lane of an input as a vertex of the primitive gave it.
    G_LANE_AT_VERTEX<T: Int | Float>(variable: SymbolId, lane: u8, vertex: u8) -> T { opaque }
    /// The number of the sample, which the signature has as `variable`.
    G_SAMPLE_INDEX(variable: SymbolId) -> i32 { opaque }
    /// Where a sample lies, from the centre of its pixel.
    G_SAMPLE_OFFSET(sample: i32) -> ptr { opaque }
    /// The samples of the pixel that the primitive covers.
    G_COVERAGE() -> i32 { opaque }
    /// Whether it covers the whole pixel, in the lowest bit.
    G_INNER_COVERAGE() -> i32 { opaque }
    /// The number of the view.
    G_VIEW() -> i32 { opaque }

    /// `x` as an f16, in the low bits.
    G_FLOAT_TO_HALF(x: f32) -> i32 { opaque }
    /// The two words of an f64.
    G_WORDS(x: f64) -> ptr { opaque }
    /// The four words of [`G_WAVE_BALLOT`].
    G_BALLOT(x: i1) -> ptr { opaque, writes }

    /// Element `index` of a typed buffer, and whether its memory is mapped.
    G_CHECKED_TEXEL<T: Int | Float>(buffer: ptr, index: i32) -> (T, i1) {
        reads,
        builder = none,
        llvm = "llvm.dx.resource.load.typedbuffer",
        eval = checked_read(T, buffer_length(buffer), index, 0),
    }
    /// The same at `offset` in an element of a structured buffer.
    G_CHECKED_ELEMENT<T: Int | Float>(buffer: ptr, index: i32, offset: i32) -> (T, i1) {
        reads,
        builder = none,
        llvm = "llvm.dx.resource.load.rawbuffer",
        eval = checked_read(T, buffer_length(buffer), index, offset),
    }
    /// Either, in the buffer that has this `length`. Recovering the pointer of that finds the buffer.
    G_CHECKED_READ<T: Int | Float>(length: i32, index: i32, offset: i32) -> (T, i1) { opaque, reads }
    /// Whether the load that gave `record` has only read mapped memory.
    G_IS_MAPPED(record: ptr) -> i1 { opaque }

    /// The dot product of three lanes, given one by one.
    G_DOT3<F: Float + Scalar>(ax: F, ay: F, az: F, bx: F, by: F, bz: F) -> F {
        llvm = "llvm.dx.dot3",
        eval = fadd(dot2(ax, ay, bx, by), fmul(az, bz)),
    }
    /// The dot product of four lanes, given one by one.
    G_DOT4<F: Float + Scalar>(ax: F, ay: F, az: F, aw: F, bx: F, by: F, bz: F, bw: F) -> F {
        builder = none,
        llvm = "llvm.dx.dot4",
        eval = fadd(dot3(ax, ay, az, bx, by, bz), fmul(aw, bw)),
    }
}
