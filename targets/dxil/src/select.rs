//! The selector's rules. Within an opcode, the first that matches fires.

use crate::features::*;
use crate::instructions::*;
use crate::opcodes::*;
use gisel::dsl::ty;
use gisel::generic::*;
use gisel::{Flags, FloatPredicate, FpClass, IntPredicate, Selector, Type, Value, select};
use gisel_shader::opcodes::*;
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

/// The field of a loaded record that follows its four lanes.
const STATUS_FIELD: u8 = 4;

select! {
    pub static RULES;

    // Constants. The validator refuses to compute with `undef`.
    (G_CONSTANT bits) => Literal(bits.small().unwrap_or(0));
    (G_FCONSTANT bits) => Literal(bits.small().unwrap_or(0));
    (G_IMPLICIT_DEF) => Literal(0);
    (G_UNUSED) => Undefined();

    // Splitting and widening leave these behind.
    for OP in [G_ADD, G_SUB, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR] {
        (OP a (const 0)) => a;
    }
    (G_AND a (const -1)) => a;
    (G_MUL a (const 1)) => a;
    r @ (G_BITCAST (G_BITCAST a)) if ty(a) == ty(r) => a;

    // Integers.
    for (OP, Op) in [
        (G_ADD, Add), (G_SUB, Sub), (G_MUL, Mul), (G_UDIV, UDiv), (G_SDIV, SDiv), (G_UREM, URem), (G_SREM, SRem),
        (G_SHL, Shl), (G_LSHR, LShr), (G_ASHR, AShr), (G_AND, And), (G_OR, Or), (G_XOR, Xor),
        (G_SMAX, IMax), (G_SMIN, IMin), (G_UMAX, UMax), (G_UMIN, UMin), (G_FMAXNUM, FMax), (G_FMINNUM, FMin),
    ] {
        (OP a b) => Op(a, b);
    }
    (G_ABS a) => IMax(a, Sub(constant(ty(a), 0), a));
    (G_IMAD a b c) => IMad(a, b, c);
    (G_ICMP predicate a b) => ICmp(predicate, a, b);
    (G_SELECT condition yes no) => Select(condition, yes, no);
    // Both searches give −1 for zero.
    (G_CTLZ a) => UMin(FirstbitHi(a), Literal(32));
    (G_CTTZ a) => UMin(FirstbitLo(a), Literal(32));
    (G_SDOT4ADD c a b) => Dot4AddI8Packed(c, a, b);
    (G_UDOT4ADD c a b) => Dot4AddU8Packed(c, a, b);

    // Conversions. DXC never truncates to i1, and not every consumer of DXIL does that right.
    (G_TRUNC a): i1 => ICmp(IntPredicate::Ne, And(a, constant(ty(a), 1)), constant(ty(a), 0));
    (G_AS_DOUBLE low high) => MakeDouble(low, high);

    for (OP, Op) in [
        (G_TRUNC, Trunc), (G_ZEXT, ZExt), (G_ANYEXT, ZExt), (G_SEXT, SExt), (G_FPTOUI, FPToUI), (G_FPTOSI, FPToSI),
        (G_UITOFP, UIToFP), (G_SITOFP, SIToFP), (G_FPTRUNC, FPTrunc), (G_FPEXT, FPExt), (G_BITCAST, BitCast),
        (G_WORDS, SplitDouble), (G_HALF_TO_FLOAT, LegacyF16ToF32), (G_FLOAT_TO_HALF, LegacyF32ToF16),
        (G_BITREVERSE, Bfrev), (G_CTPOP, Countbits), (G_FIRST_BIT_LOW, FirstbitLo), (G_TOP_BIT_UNSIGNED, FirstbitHi),
        (G_TOP_BIT_SIGNED, FirstbitSHi),
        (G_FTAN, Tan), (G_FSIN, Sin), (G_FCOS, Cos), (G_FASIN, Asin), (G_FACOS, Acos), (G_FATAN, Atan),
        (G_FSINH, Hsin), (G_FCOSH, Hcos), (G_FTANH, Htan), (G_FEXP2, Exp), (G_FLOG2, Log), (G_FSQRT, Sqrt),
        (G_RSQRT, Rsqrt), (G_FRAC, Frc), (G_FABS, FAbs), (G_SATURATE, Saturate),
        (G_FROUNDEVEN, RoundNe), (G_FRINT, RoundNe), (G_FNEARBYINT, RoundNe), (G_FFLOOR, RoundNi), (G_FCEIL, RoundPi),
        (G_FTRUNC, RoundZ),
        (G_DDX, DerivCoarseX), (G_DDY, DerivCoarseY), (G_DDX_COARSE, DerivCoarseX), (G_DDY_COARSE, DerivCoarseY),
        (G_DDX_FINE, DerivFineX), (G_DDY_FINE, DerivFineY), (G_DISCARD_IF, Discard),
        (G_THREAD_ID, ThreadId), (G_GROUP_ID, GroupId), (G_LOCAL_ID, ThreadIdInGroup),
        (G_WAVE_ANY, WaveAnyTrue), (G_WAVE_ALL, WaveAllTrue), (G_BALLOT, WaveActiveBallot),
        (G_WAVE_COUNT_BITS, WaveAllBitCount), (G_DIMENSIONS, GetDimensions), (G_WAVE_FIRST, WaveReadLaneFirst),
        (G_SAMPLE_INDEX, SampleIndex), (G_SAMPLE_OFFSET, RenderTargetGetSamplePosition), (G_BR, Br),
    ] {
        (OP a) => Op(a);
    }

    // Floats.
    for (OP, Op) in [(G_FADD, FAdd), (G_FSUB, FSub), (G_FMUL, FMul), (G_FDIV, FDiv), (G_FREM, FRem)] {
        (OP a b) => Op(a, b, math());
    }
    (G_FNEG a) => FSub(constant(ty(a), -0.0), a, math());
    (G_FMA a b c): f64 => Fma(a, b, c);
    (G_FMA a b c) => FMad(a, b, c);
    (G_FMULADD a b c) => FMad(a, b, c);
    for (EXP, up, LOG, down) in [(G_FEXP, LOG2_E, G_FLOG, LN_2), (G_FEXP10, LOG2_10, G_FLOG10, LOG10_2)] {
        (EXP a) => Exp(FMul(a, constant(ty(a), up), math()));
        (LOG a) => FMul(Log(a), constant(ty(a), down), math());
    }
    for OP in [G_FCMP, G_FCMPS] {
        (OP FloatPredicate::False _ _) => Literal(0);
        (OP FloatPredicate::True _ _) => Literal(-1);
        (OP predicate a b) => FCmp(predicate, a, b);
    }
    for (CLASSES, Op) in [(NAN, IsNaN), (INFINITY, IsInf), (FINITE, IsFinite), (NORMAL, IsNormal)] {
        (G_IS_FPCLASS x mask) if mask == FpClass::CLASSES => Op(x);
        (G_IS_FPCLASS x mask) if mask == !FpClass::CLASSES => Xor(Op(x), truth());
    }
    (G_DOT2 ax ay bx by) => Dot2(ax, ay, bx, by);
    (G_DOT3 ax ay az bx by bz) => Dot3(ax, ay, az, bx, by, bz);
    (G_DOT4 ax ay az aw bx by bz bw) => Dot4(ax, ay, az, aw, bx, by, bz, bw);
    (G_DOT2ADD c ax ay bx by) => Dot2AddHalf(c, ax, ay, bx, by);

    // Invocations and waves.
    (G_LOCAL_INDEX) => FlattenedThreadIdInGroup();
    (G_BARRIER Memory::Workgroup) => Barrier(SYNC | SHARED_FENCE);
    (G_BARRIER Memory::Device) => Barrier(SYNC | DEVICE_FENCE);
    (G_BARRIER _) => Barrier(SYNC | SHARED_FENCE | DEVICE_FENCE);
    (G_GROUP_FENCE Memory::Workgroup) => Barrier(SHARED_FENCE);
    (G_GROUP_FENCE Memory::Device) => Barrier(GROUP_FENCE);
    (G_GROUP_FENCE _) => Barrier(SHARED_FENCE | GROUP_FENCE);
    (G_FENCE _) => Fence();
    (G_LANE_INDEX) => WaveGetLaneIndex();
    (G_LANE_COUNT) => WaveGetLaneCount();
    (G_WAVE_IS_FIRST) => WaveIsFirstLane();
    (G_WAVE_READ x lane) => WaveReadLaneAt(x, lane);
    for (OP, How, Sign) in [
        (G_WAVE_SUM, Sum, Signed), (G_WAVE_MIN, Min, Signed), (G_WAVE_MAX, Max, Signed),
        (G_WAVE_UMIN, Min, Unsigned), (G_WAVE_UMAX, Max, Unsigned),
    ] {
        (OP x) => WaveActiveOp(x, Reduction::How, Signedness::Sign);
    }
    for How in [Sum, Product] {
        (G_WAVE_FOLD x Fold::How Scan::Exclusive _) => WavePrefixOp(x, Reduction::How);
    }
    for (Own, How, Sign) in [
        (Sum, Sum, Signed), (Product, Product, Signed), (Min, Min, Signed), (Max, Max, Signed), (Umin, Min, Unsigned),
        (Umax, Max, Unsigned),
    ] {
        (G_WAVE_FOLD x Fold::Own _ _) => WaveActiveOp(x, Reduction::How, Signedness::Sign);
    }
    for How in [And, Or, Xor] {
        (G_WAVE_FOLD x Fold::How _ _) => WaveActiveBit(x, BitOp::How);
    }
    (G_QUAD_READ x lane) => QuadReadLaneAt(x, lane);
    (G_QUAD_SWAP x neighbour) => QuadOp(x, neighbour);

    // Resources.
    (G_RESOURCE variable register) if SM6_6 => AnnotateHandle(CreateHandleFromBinding(variable, register), variable);
    (G_RESOURCE variable register) => CreateHandle(variable, register);
    (G_FIELD record at) => ExtractValue(record, at);
    (G_IS_MAPPED record) => CheckAccessFullyMapped(ExtractValue(record, STATUS_FIELD));
    (G_RAW_LOAD buffer index offset mask lane) if SM6_2 => RawBufferLoad(buffer, index, offset, mask, lane);
    (G_RAW_LOAD buffer index offset _ lane) => BufferLoad(buffer, index, offset, lane);
    (G_RAW_STORE x y z w buffer index offset mask) if SM6_2 => RawBufferStore(buffer, index, offset, x, y, z, w, mask);
    (G_RAW_STORE x y z w buffer index offset mask) => BufferStore(buffer, index, offset, x, y, z, w, mask);
    (G_TYPED_LOAD buffer index lane) => BufferLoad(buffer, index, Undefined(), lane);
    (G_TYPED_STORE x y z w buffer index) => BufferStore(buffer, index, Undefined(), x, y, z, w, Mask::ALL);
    (G_ROW_LOAD buffer row lane) => CBufferLoadLegacy(buffer, row, lane);
    (G_BUFFER_UPDATE op buffer index offset value) => AtomicBinOp(buffer, op, index, offset, value);
    (G_BUFFER_EXCHANGE buffer index offset expected new) => AtomicCompareExchange(buffer, index, offset, expected, new);
    (G_BUFFER_COUNT buffer delta) => BufferUpdateCounter(buffer, delta as u8);
    for (How, Op, MODEL) in [
        (Sample, Sample, SM6_0), (Bias, SampleBias, SM6_0), (Level, SampleLevel, SM6_0), (Grad, SampleGrad, SM6_0),
        (Cmp, SampleCmp, SM6_0), (CmpLevelZero, SampleCmpLevelZero, SM6_0), (CmpLevel, SampleCmpLevel, SM6_7),
        (CmpGrad, SampleCmpGrad, SM6_8), (CmpBias, SampleCmpBias, SM6_8), (Gather, Gather, SM6_0),
        (GatherCmp, GatherCmp, SM6_0),
    ] {
        (G_FILTER_IMAGE Filter::How lane texture sampler u v w q i j k floats) if MODEL =>
            Image~Op(lane, texture, sampler, u, v, w, q, i, j, k, floats);
    }
    (G_LEVEL_AT texture sampler u v w clamps) => CalculateLOD(texture, sampler, u, v, w, clamps);
    (G_LOAD_IMAGE texture level u v w lane) => ImageLoad(texture, level, u, v, w, lane);
    (G_STORE_IMAGE r g b a texture u v w) => ImageStore(texture, u, v, w, r, g, b, a);
    (G_STORE_SAMPLE r g b a texture u v w sample) => ImageStoreSample(texture, u, v, w, r, g, b, a, sample);
    (G_UPDATE_IMAGE op texture u v w value) => ImageAtomicBinOp(texture, op, u, v, w, value);
    (G_EXCHANGE_IMAGE texture u v w expected new) => ImageAtomicCompareExchange(texture, u, v, w, expected, new);
    (G_LEVEL_DIMENSIONS texture level) => ImageDimensions(texture, level);
    (G_TEXTURE_LOAD texture level u v lane) => TextureLoad(texture, level, u, v, lane);
    (G_TEXTURE_STORE x y z w texture u v) => TextureStore(texture, u, v, x, y, z, w);
    (G_FILTERED texture sampler u v) => Sample(texture, sampler, u, v);
    (G_FILTERED_LEVEL texture sampler u v level) => SampleLevel(texture, sampler, u, v, level);

    // Arrays.
    (G_READ array _ index _ _) => Load(GetElementPtr(array, index));
    (G_WRITE value array _ index _ _) => Store(GetElementPtr(array, index), value);
    (G_UPDATE op array _ index _ value _) => AtomicRmw(op, GetElementPtr(array, index), value);
    (G_EXCHANGE array _ index _ expected new _) => ExtractValue(CmpXchg(GetElementPtr(array, index), expected, new), 0);

    // Stages and control.
    (G_INPUT_LANE variable lane) => LoadInput(variable, lane);
    (G_OUTPUT_LANE value variable lane) => StoreOutput(variable, lane, value);
    (G_LANE_AT_CENTROID variable lane) => EvalCentroid(variable, lane);
    (G_LANE_AT_SAMPLE variable lane sample) => EvalSampleIndex(variable, lane, sample);
    (G_LANE_AT_OFFSET variable lane x y) => EvalSnapped(variable, lane, x, y);
    (G_LANE_AT_VERTEX variable lane vertex) => AttributeAtVertex(variable, lane, vertex);
    (G_COVERAGE) => Coverage();
    (G_INNER_COVERAGE) => InnerCoverage();
    (G_VIEW) => ViewID();
    (G_IS_HELPER) => IsHelperLane();
    (G_DISCARD) => Discard(truth());
    (G_BRCOND condition yes no) => CondBr(condition, yes, no);
    (G_SWITCH value default cases) => Switch(value, default, cases);
    (G_ENTRY) => ();
    (G_RETURN _) => Ret();
    (G_UNREACHABLE) => Ret();
}

fn constant(s: &mut Selector, ty: Type, number: impl gisel::Input) -> Value {
    number.into_value(s, ty)
}

fn truth(s: &mut Selector) -> Value {
    s.int(Type::I1, -1)
}

/// DXIL has one flag for all the liberties of fast math. clang's HLSL grants all but contraction by name.
fn math(s: &Selector) -> Math {
    if s.function().flags(s.inst()).contains(Flags::FAST - Flags::CONTRACT) { Math::Fast } else { Math::Precise }
}
