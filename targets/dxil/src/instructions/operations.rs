//! DXIL's operations. A row has the number, the class, the overloads, the arguments and the type of the result, and
//! then what differs from [`Operation::new`]: the stages, the flags and the attributes.

#![allow(clippy::too_many_arguments, reason = "an operation has an operand for each lane")]

use super::{BitOp, Filter, Mask, Reduction, Signedness, Ssa};
use crate::bitcode::Effect;
use crate::emit::operands::*;
use crate::emit::operation::{Operation, Returns, Stages, op};
use crate::emit::{Row, textures};
use crate::features::{SM6_0, SM6_1, SM6_2, SM6_4, SM6_6, SM6_7, SM6_8};
use crate::flags::ShaderFlags as Flags;
use crate::opcodes::{DxilOps, G_DOT4, Scalar};
use gisel::{AtomicOp, SymbolId, Type, instructions};
use gisel_shader::opcodes::{MathOps, Neighbour};

instructions! {
    pub static OPERATIONS: Row => op!;

    // Floats.
    for (Op, number, op) in [(FAbs, 6, fabs), (Saturate, 7, saturate)] {
        Op(x: Ssa) -> (d: Ssa) { encode(number unary<x: F16 | F32 | F64>(x) -> d: Overload), meaning = op(x) }
    }
    for (Op, number, op) in [(IsNaN, 8, isnan), (IsInf, 9, isinf), (IsFinite, 10, isfinite), (IsNormal, 11, isnormal)] {
        Op(x: Ssa) -> (d: Ssa) { encode(number isSpecialFloat<x: F32>(x) -> d: I1), meaning = op(x) }
    }
    for (Op, number, op) in [
        (Cos, 12, fcos), (Sin, 13, fsin), (Tan, 14, ftan), (Atan, 17, fatan), (Hcos, 18, fcosh), (Hsin, 19, fsinh),
        (Htan, 20, ftanh), (Exp, 21, fexp2), (Frc, 22, frac), (Sqrt, 24, fsqrt), (Rsqrt, 25, rsqrt),
        (RoundNe, 26, froundeven), (RoundNi, 27, ffloor), (RoundPi, 28, fceil), (RoundZ, 29, ftrunc),
    ] {
        Op(x: Ssa) -> (d: Ssa) { encode(number unary<x: F16 | F32>(x) -> d: Overload), meaning = op(x) }
    }
    for (Op, number, op) in [(Acos, 15, facos), (Asin, 16, fasin), (Log, 23, flog2)] {
        Op(x: Ssa) -> (d: Ssa) { encode(number unary<x: F16 | F32>(finite(x)) -> d: Overload), meaning = op(x) }
    }
    for (Op, number, op) in [(FMax, 35, fmaxnum), (FMin, 36, fminnum)] {
        Op(a: Ssa, b: Ssa) -> (d: Ssa) {
            encode(number binary<a: F16 | F32 | F64>(a, b) -> d: Overload),
            meaning = op(a, b),
        }
    }
    FMad(a: Ssa, b: Ssa, c: Ssa) -> (d: Ssa) {
        encode(46 tertiary<a: F16 | F32 | F64>(a, b, c) -> d: Overload),
        meaning = fmuladd(a, b, c),
    }
    Fma(a: Ssa, b: Ssa, c: Ssa) -> (d: Ssa) {
        encode(47 tertiary<a: F64>(a, b, c) -> d: Overload, demands = Flags::DOUBLE_EXTENSIONS),
        meaning = fma(a, b, c),
    }
    Dot2(ax: Ssa, ay: Ssa, bx: Ssa, by: Ssa) -> (d: Ssa) {
        encode(54 dot2<ax: F16 | F32>(ax, ay, bx, by) -> d: Overload),
        meaning = dot2(ax, ay, bx, by),
    }
    Dot3(ax: Ssa, ay: Ssa, az: Ssa, bx: Ssa, by: Ssa, bz: Ssa) -> (d: Ssa) {
        encode(55 dot3<ax: F16 | F32>(ax, ay, az, bx, by, bz) -> d: Overload),
        meaning = dot3(ax, ay, az, bx, by, bz),
    }
    Dot4(ax: Ssa, ay: Ssa, az: Ssa, aw: Ssa, bx: Ssa, by: Ssa, bz: Ssa, bw: Ssa) -> (d: Ssa) {
        encode(56 dot4<ax: F16 | F32>(ax, ay, az, aw, bx, by, bz, bw) -> d: Overload),
        meaning = operation(G_DOT4, &[ax, ay, az, aw, bx, by, bz, bw]),
    }
    Dot2AddHalf(c: Ssa, ax: Ssa, ay: Ssa, bx: Ssa, by: Ssa) -> (d: Ssa) {
        needs = SM6_4,
        encode(162 dot2AddHalf<c: F32>(c, ax, ay, bx, by) -> d: Overload),
        meaning = dot2add(c, ax, ay, bx, by),
    }
    MakeDouble(low: Ssa, high: Ssa) -> (d: Ssa) {
        encode(101 makeDouble<d: F64>(low, high) -> d: Overload),
        meaning = as_double(Type::F64, low, high),
    }
    SplitDouble(x: Ssa) -> (d: Ssa) { encode(102 splitDouble<x: F64>(x) -> d: Words) }
    LegacyF16ToF32(x: Ssa) -> (d: Ssa) {
        encode(131 legacyF16ToF32(x) -> d: F32),
        meaning = half_to_float(Type::F32, x),
    }
    LegacyF32ToF16(x: Ssa) -> (d: Ssa) { encode(130 legacyF32ToF16(x) -> d: I32) }

    // Integers.
    Bfrev(x: Ssa) -> (d: Ssa) { encode(30 unary<x: I16 | I32 | I64>(x) -> d: Overload), meaning = bitreverse(x) }
    for (Op, number, op) in [
        (Countbits, 31, resize(Type::I32, ctpop(x), false)), (FirstbitLo, 32, first_bit_low(Type::I32, x)),
        (FirstbitHi, 33, top_bit_unsigned(Type::I32, x)), (FirstbitSHi, 34, top_bit_signed(Type::I32, x)),
    ] {
        Op(x: Ssa) -> (d: Ssa) { encode(number unaryBits<x: I16 | I32 | I64>(x) -> d: I32), meaning = op }
    }
    for (Op, number, op) in [(IMax, 37, smax), (IMin, 38, smin), (UMax, 39, umax), (UMin, 40, umin)] {
        Op(a: Ssa, b: Ssa) -> (d: Ssa) {
            encode(number binary<a: I16 | I32 | I64>(a, b) -> d: Overload),
            meaning = op(a, b),
        }
    }
    IMad(a: Ssa, b: Ssa, c: Ssa) -> (d: Ssa) {
        encode(48 tertiary<a: I16 | I32 | I64>(a, b, c) -> d: Overload),
        meaning = imad(a, b, c),
    }
    for (Op, number, op) in [(Dot4AddI8Packed, 163, sdot4add), (Dot4AddU8Packed, 164, udot4add)] {
        Op(c: Ssa, a: Ssa, b: Ssa) -> (d: Ssa) {
            needs = SM6_4,
            encode(number dot4AddPacked<c: I32>(c, a, b) -> d: Overload),
            meaning = op(c, a, b),
        }
    }

    // Handles.
    CreateHandle(variable: SymbolId, register: Ssa) -> (d: Ssa) {
        encode(
            57 createHandle(class(variable), id(variable), register, varies(variable, register)) -> d: Handle,
            effect = READS
        ),
    }
    CreateHandleFromBinding(variable: SymbolId, register: Ssa) -> (d: Ssa) {
        needs = SM6_6,
        encode(217 createHandleFromBinding(range(variable), register, varies(variable, register)) -> d: Handle),
    }
    AnnotateHandle(handle: Ssa, variable: SymbolId) -> (d: Ssa) {
        needs = SM6_6,
        encode(216 annotateHandle(handle, properties(variable)) -> d: Handle),
    }

    // Buffers.
    CBufferLoadLegacy(buffer: Ssa, row: Ssa, lane: Scalar) -> (d: Ssa) {
        encode(
            59 cbufferLoadLegacy<lane: F16 | F32 | F64 | I16 | I32 | I64>(buffer, row_of(buffer, row)) -> d: Row,
            effect = READS
        ),
    }
    BufferLoad(buffer: Ssa, index: Ssa, offset: Ssa, lane: Scalar) -> (d: Ssa) {
        reads,
        encode(
            68 bufferLoad<lane: F16 | F32 | I16 | I32>(buffer, index, offset) -> d: Texel,
            demands = Flags::TYPED_LOADS
        ),
    }
    BufferStore(buffer: Ssa, index: Ssa, offset: Ssa, x: Ssa, y: Ssa, z: Ssa, w: Ssa, mask: Mask) {
        writes,
        encode(
            69 bufferStore<x: F16 | F32 | I16 | I32>(
                buffer, index, offset, x, y, z, w, written(buffer, [x, y, z, w], mask)
            )
        ),
    }
    RawBufferLoad(buffer: Ssa, index: Ssa, offset: Ssa, mask: Mask, lane: Scalar) -> (d: Ssa) {
        reads,
        needs = SM6_2,
        encode(
            139 rawBufferLoad<lane: F16 | F32 | F64 | I16 | I32 | I64>(
                buffer, index, offset, mask.0, size(lane)
            ) -> d: Texel
        ),
    }
    RawBufferStore(buffer: Ssa, index: Ssa, offset: Ssa, x: Ssa, y: Ssa, z: Ssa, w: Ssa, mask: Mask) {
        writes,
        needs = SM6_2,
        encode(
            140 rawBufferStore<x: F16 | F32 | F64 | I16 | I32 | I64>(
                buffer, index, offset, x, y, z, w, written(buffer, [x, y, z, w], mask), size(x)
            )
        ),
    }
    BufferUpdateCounter(buffer: Ssa, delta: u8) -> (d: Ssa) {
        reads, writes,
        encode(70 bufferUpdateCounter(buffer, delta) -> d: I32),
    }
    CheckAccessFullyMapped(status: Ssa) -> (d: Ssa) {
        encode(
            71 checkAccessFullyMapped<status: I32>(status) -> d: I1,
            demands = Flags::TILED_RESOURCES,
            effect = READS
        ),
    }
    GetDimensions(buffer: Ssa) -> (d: Ssa) { encode(72 getDimensions(buffer, NO_INT) -> d: Dimensions, effect = READS) }
    AtomicBinOp(buffer: Ssa, op: AtomicOp, index: Ssa, offset: Ssa, value: Ssa) -> (d: Ssa) {
        reads, writes,
        encode(
            78 atomicBinOp<value: I32 | I64>(buffer, op, index, offset, NO_INT, value) -> d: Overload,
            demands = Flags::TYPED_ATOMIC_64
        ),
    }
    AtomicCompareExchange(buffer: Ssa, index: Ssa, offset: Ssa, expected: Ssa, new: Ssa) -> (d: Ssa) {
        reads, writes,
        encode(
            79 atomicCompareExchange<new: I32 | I64>(buffer, index, offset, NO_INT, expected, new) -> d: Overload,
            demands = Flags::TYPED_ATOMIC_64
        ),
    }

    // Textures of any shape. What a shape does not have is undefined.
    for (Op, How, MODEL) in [
        (ImageSample, Sample, SM6_0), (ImageSampleBias, Bias, SM6_0), (ImageSampleLevel, Level, SM6_0),
        (ImageSampleGrad, Grad, SM6_0), (ImageSampleCmp, Cmp, SM6_0), (ImageSampleCmpLevelZero, CmpLevelZero, SM6_0),
        (ImageSampleCmpLevel, CmpLevel, SM6_7), (ImageSampleCmpGrad, CmpGrad, SM6_8),
        (ImageSampleCmpBias, CmpBias, SM6_8), (ImageGather, Gather, SM6_0), (ImageGatherCmp, GatherCmp, SM6_0),
    ] {
        Op(
            lane: Scalar, texture: Ssa, sampler: Ssa, u: Ssa, v: Ssa, w: Ssa, q: Ssa, i: Ssa, j: Ssa, k: Ssa,
            floats: ..Ssa,
        ) -> (d: Ssa) {
            reads,
            needs = MODEL,
            encode = textures::filter(d, Filter::How, lane, [texture, sampler, u, v, w, q, i, j, k], floats),
        }
    }
    CalculateLOD(texture: Ssa, sampler: Ssa, u: Ssa, v: Ssa, w: Ssa, clamps: Ssa) -> (d: Ssa) {
        reads,
        encode(81 calculateLOD<u: F32>(texture, sampler, u, v, w, clamps) -> d: Overload, stages = Stages::QUADS),
    }
    ImageLoad(texture: Ssa, level: Ssa, u: Ssa, v: Ssa, w: Ssa, lane: Scalar) -> (d: Ssa) {
        reads,
        encode(
            66 textureLoad<lane: F32 | I32>(texture, level, u, v, w, NO_INT, NO_INT, NO_INT) -> d: Texel,
            demands = Flags::TYPED_LOADS
        ),
    }
    ImageStore(texture: Ssa, u: Ssa, v: Ssa, w: Ssa, r: Ssa, g: Ssa, b: Ssa, a: Ssa) {
        writes,
        encode(67 textureStore<r: F32 | I32>(texture, u, v, w, r, g, b, a, Mask::ALL)),
    }
    ImageStoreSample(texture: Ssa, u: Ssa, v: Ssa, w: Ssa, r: Ssa, g: Ssa, b: Ssa, a: Ssa, sample: Ssa) {
        writes,
        needs = SM6_7,
        encode(
            225 textureStoreSample<r: F32 | I32>(texture, u, v, w, r, g, b, a, Mask::ALL, sample),
            demands = Flags::ADVANCED_TEXTURES
        ),
    }
    ImageAtomicBinOp(texture: Ssa, op: AtomicOp, u: Ssa, v: Ssa, w: Ssa, value: Ssa) -> (d: Ssa) {
        reads, writes,
        encode(78 atomicBinOp<value: I32>(texture, op, u, v, w, value) -> d: Overload),
    }
    ImageAtomicCompareExchange(texture: Ssa, u: Ssa, v: Ssa, w: Ssa, expected: Ssa, new: Ssa) -> (d: Ssa) {
        reads, writes,
        encode(79 atomicCompareExchange<new: I32>(texture, u, v, w, expected, new) -> d: Overload),
    }
    ImageDimensions(texture: Ssa, level: Ssa) -> (d: Ssa) {
        encode(72 getDimensions(texture, level) -> d: Dimensions, effect = READS),
    }

    // The short forms, for a plain texture of two dimensions.
    Sample(texture: Ssa, sampler: Ssa, u: Ssa, v: Ssa) -> (d: Ssa) {
        reads, writes,
        encode(
            60 sample<u: F32>(texture, sampler, u, v, NO_FLOAT, NO_FLOAT, 0u32, 0u32, NO_INT, NO_FLOAT) -> d: Texel,
            stages = Stages::QUADS,
            effect = READS
        ),
    }
    SampleLevel(texture: Ssa, sampler: Ssa, u: Ssa, v: Ssa, level: Ssa) -> (d: Ssa) {
        reads,
        encode(
            62 sampleLevel<u: F32>(texture, sampler, u, v, NO_FLOAT, NO_FLOAT, 0u32, 0u32, NO_INT, level) -> d: Texel
        ),
    }
    TextureLoad(texture: Ssa, level: Ssa, u: Ssa, v: Ssa, lane: Scalar) -> (d: Ssa) {
        reads,
        encode(
            66 textureLoad<lane: F16 | F32 | I16 | I32>(
                texture, level, u, v, NO_INT, NO_INT, NO_INT, NO_INT
            ) -> d: Texel,
            demands = Flags::TYPED_LOADS
        ),
    }
    TextureStore(texture: Ssa, u: Ssa, v: Ssa, x: Ssa, y: Ssa, z: Ssa, w: Ssa) {
        writes,
        encode(67 textureStore<x: F16 | F32 | I16 | I32>(texture, u, v, NO_INT, x, y, z, w, Mask::ALL)),
    }

    // The vertex and pixel stages.
    LoadInput(variable: SymbolId, lane: u8) -> (d: Ssa) {
        encode(
            4 loadInput<d: F16 | F32 | I16 | I32>(
                port(INPUTS, variable, lane), 0u32, column(INPUTS, variable, lane), NO_INT
            ) -> d: Overload,
            stages = Stages::GRAPHICS
        ),
    }
    StoreOutput(variable: SymbolId, lane: u8, x: Ssa) {
        writes,
        encode(
            5 storeOutput<x: F16 | F32 | I16 | I32>(
                port(OUTPUTS, variable, lane), 0u32, column(OUTPUTS, variable, lane), x
            ),
            stages = Stages::GRAPHICS
        ),
    }
    EvalCentroid(variable: SymbolId, lane: u8) -> (d: Ssa) {
        encode(
            89 evalCentroid<d: F16 | F32>(
                port(INPUTS, variable, lane), 0u32, column(INPUTS, variable, lane)
            ) -> d: Overload,
            stages = Stages::PIXEL
        ),
    }
    EvalSampleIndex(variable: SymbolId, lane: u8, sample: Ssa) -> (d: Ssa) {
        encode(
            88 evalSampleIndex<d: F16 | F32>(
                port(INPUTS, variable, lane), 0u32, column(INPUTS, variable, lane), sample
            ) -> d: Overload,
            stages = Stages::PIXEL
        ),
    }
    EvalSnapped(variable: SymbolId, lane: u8, x: Ssa, y: Ssa) -> (d: Ssa) {
        encode(
            87 evalSnapped<d: F16 | F32>(
                port(INPUTS, variable, lane), 0u32, column(INPUTS, variable, lane), x, y
            ) -> d: Overload,
            stages = Stages::PIXEL
        ),
    }
    AttributeAtVertex(variable: SymbolId, lane: u8, vertex: u8) -> (d: Ssa) {
        needs = SM6_1,
        encode(
            137 attributeAtVertex<d: F16 | F32 | I16 | I32>(
                port(INPUTS, variable, lane), 0u32, column(INPUTS, variable, lane), vertex
            ) -> d: Overload,
            stages = Stages::PIXEL,
            demands = Flags::BARYCENTRICS
        ),
    }
    SampleIndex(variable: SymbolId) -> (d: Ssa) { encode = self::sample_index(d, variable) }
    RenderTargetGetSamplePosition(sample: Ssa) -> (d: Ssa) {
        encode(76 renderTargetGetSamplePosition(sample) -> d: SamplePosition, stages = Stages::PIXEL, effect = READS),
    }
    Coverage() -> (d: Ssa) { encode(91 coverage<d: I32>() -> d: Overload, stages = Stages::PIXEL) }
    InnerCoverage() -> (d: Ssa) {
        encode(92 innerCoverage<d: I32>() -> d: Overload, stages = Stages::PIXEL, demands = Flags::INNER_COVERAGE),
    }
    ViewID() -> (d: Ssa) {
        needs = SM6_1,
        encode(138 viewID<d: I32>() -> d: Overload, stages = Stages::GRAPHICS, demands = Flags::VIEW_ID),
    }
    IsHelperLane() -> (d: Ssa) { reads, needs = SM6_6, encode(221 isHelperLane<d: I1>() -> d: Overload) }
    Discard(condition: Ssa) { writes, encode(82 discard(condition), stages = Stages::PIXEL) }
    for (Op, number) in [(DerivCoarseX, 83), (DerivCoarseY, 84), (DerivFineX, 85), (DerivFineY, 86)] {
        Op(x: Ssa) -> (d: Ssa) {
            writes,
            encode(
                number unary<x: F16 | F32>(finite(x)) -> d: Overload,
                stages = Stages::QUADS,
                effect = Some(Effect::None)
            ),
        }
    }

    // The compute stage.
    for (Op, number, name) in [
        (ThreadId, 93, threadId), (GroupId, 94, groupId), (ThreadIdInGroup, 95, threadIdInGroup),
    ] {
        Op(axis: u8) -> (d: Ssa) {
            encode(number name<d: I32>(u32::from(axis)) -> d: Overload, stages = Stages::COMPUTE),
        }
    }
    FlattenedThreadIdInGroup() -> (d: Ssa) {
        encode(96 flattenedThreadIdInGroup<d: I32>() -> d: Overload, stages = Stages::COMPUTE),
    }
    Barrier(mode: u32) {
        reads, writes,
        encode(80 barrier(mode), stages = Stages::COMPUTE, effect = Some(Effect::Barrier)),
    }
    /// A barrier that waits for no one.
    Fence() { reads, writes, encode(80 barrier(all_memory), effect = Some(Effect::Barrier)), meaning = () }

    // Waves.
    WaveIsFirstLane() -> (d: Ssa) { writes, encode(110 waveIsFirstLane() -> d: I1, demands = Flags::WAVES) }
    WaveGetLaneIndex() -> (d: Ssa) { encode(111 waveGetLaneIndex() -> d: I32, demands = Flags::WAVES, effect = READS) }
    WaveGetLaneCount() -> (d: Ssa) { encode(112 waveGetLaneCount() -> d: I32, demands = Flags::WAVES) }
    for (Op, number, name, Result) in [
        (WaveAnyTrue, 113, waveAnyTrue, I1), (WaveAllTrue, 114, waveAllTrue, I1),
        (WaveActiveBallot, 116, waveActiveBallot, Ballot), (WaveAllBitCount, 135, waveAllOp, I32),
    ] {
        Op(x: Ssa) -> (d: Ssa) { writes, encode(number name(x) -> d: Result, demands = Flags::WAVES) }
    }
    WaveReadLaneAt(x: Ssa, lane: Ssa) -> (d: Ssa) {
        writes,
        encode(
            117 waveReadLaneAt<x: F16 | F32 | F64 | I1 | I16 | I32 | I64>(x, lane) -> d: Overload,
            demands = Flags::WAVES
        ),
    }
    WaveReadLaneFirst(x: Ssa) -> (d: Ssa) {
        writes,
        encode(118 waveReadLaneFirst<x: F16 | F32 | F64 | I1 | I16 | I32 | I64>(x) -> d: Overload,
            demands = Flags::WAVES),
    }
    WaveActiveBit(x: Ssa, how: BitOp) -> (d: Ssa) {
        writes,
        encode(120 waveActiveBit<x: I16 | I32 | I64>(x, how as u8) -> d: Overload, demands = Flags::WAVES),
    }
    WavePrefixOp(x: Ssa, how: Reduction) -> (d: Ssa) {
        writes,
        encode(
            121 wavePrefixOp<x: F16 | F32 | F64 | I16 | I32 | I64>(x, how as u8, 0u8) -> d: Overload,
            demands = Flags::WAVES
        ),
    }
    QuadReadLaneAt(x: Ssa, lane: Ssa) -> (d: Ssa) {
        writes,
        encode(
            122 quadReadLaneAt<x: F16 | F32 | F64 | I16 | I32 | I64>(x, lane) -> d: Overload,
            stages = Stages::PIXEL_OR_COMPUTE,
            demands = Flags::WAVES
        ),
    }
    QuadOp(x: Ssa, neighbour: Neighbour) -> (d: Ssa) {
        writes,
        encode(
            123 quadOp<x: F16 | F32 | F64 | I16 | I32 | I64>(x, neighbour as u8) -> d: Overload,
            stages = Stages::PIXEL_OR_COMPUTE,
            demands = Flags::WAVES
        ),
    }
    WaveActiveOp(x: Ssa, how: Reduction, sign: Signedness) -> (d: Ssa) {
        writes,
        encode(
            119 waveActiveOp<x: F16 | F32 | F64 | I16 | I32 | I64>(x, how as u8, sign as u8) -> d: Overload,
            demands = Flags::WAVES
        ),
    }
}

/// The two signatures of a shader.
const INPUTS: usize = 0;
const OUTPUTS: usize = 1;

/// The specification says that these read memory, although nothing can change their results.
const READS: Option<Effect> = Some(Effect::Reads);
