//! Constants, integers, floats, conversions and vectors.

use super::listed;
use crate::features::*;
use crate::instructions::*;
use crate::opcodes::*;
use gisel::dsl::{Field, Rest, ty};
use gisel::generic::*;
use gisel::{Flags, FloatPredicate as F, FpClass, IntPredicate as I, Operand, Selector, Type, Value, select};
use gisel_shader::opcodes::G_FDOT;

select! {
    pub static RULES;

    (G_CONSTANT bits) => custom(constant(bits));
    (G_FCONSTANT bits) => custom(constant(bits));
    (G_IMPLICIT_DEF) => Undef();
    (G_FREEZE x @ (G_IMPLICIT_DEF)) => int(ty(x), 0);
    (G_FREEZE x) => x;

    (G_XOR x (const -1)) if ty(x).bits() == 1 => LogicalNot(x);
    (G_XOR x (const -1)) => Not(x);
    for (OP, Logical, Bitwise) in [
        (G_AND, LogicalAnd, BitwiseAnd), (G_OR, LogicalOr, BitwiseOr), (G_XOR, LogicalNotEqual, BitwiseXor),
    ] {
        (OP a b) if ty(a).bits() == 1 => Logical(a, b);
        (OP a b) => Bitwise(a, b);
    }
    for (OP, Op) in [
        (G_ADD, IAdd), (G_SUB, ISub), (G_MUL, IMul), (G_UDIV, UDiv), (G_SDIV, SDiv), (G_UREM, UMod), (G_SREM, SRem),
        (G_SHL, ShiftLeftLogical), (G_LSHR, ShiftRightLogical), (G_ASHR, ShiftRightArithmetic),
    ] {
        (OP a b) => Op(a, b);
    }
    (G_UMULH a b) if VULKAN => MulHigh(0, a, b);
    (G_SMULH a b) if VULKAN => MulHigh(1, a, b);
    (G_CTPOP x) if VULKAN => BitCount(x);
    (G_BITREVERSE x) => BitReverse(x);
    (G_SELECT condition yes no) => Select(condition, yes, no);
    for (Predicate, Op) in [
        (Eq, IEqual), (Ne, INotEqual), (Ugt, UGreaterThan), (Uge, UGreaterThanEqual), (Ult, ULessThan),
        (Ule, ULessThanEqual), (Sgt, SGreaterThan), (Sge, SGreaterThanEqual), (Slt, SLessThan), (Sle, SLessThanEqual),
    ] {
        (G_ICMP I::Predicate a b) => Op(a, b);
    }

    for (OP, Op) in [(G_FADD, FAdd), (G_FSUB, FSub), (G_FMUL, FMul), (G_FDIV, FDiv)] {
        (OP a b) => exactly(Op(a, b));
    }
    (G_FNEG x) => FNegate(x);
    (G_FREM a b) if VULKAN => FRem(a, b);
    (G_FDOT a b) => Dot(a, b);
    r @ (G_FCMP F::False _ _) => int(ty(r), 0);
    r @ (G_FCMP F::True _ _) => int(ty(r), -1);
    (G_FCMP F::Ord a b) if OPENCL => Ordered(a, b);
    (G_FCMP F::Uno a b) if OPENCL => Unordered(a, b);
    for (order, Order) in [
        (eq, Equal), (gt, GreaterThan), (ge, GreaterThanEqual), (lt, LessThan), (le, LessThanEqual), (ne, NotEqual),
    ] {
        (G_FCMP F::O~order a b) => FOrd~Order(a, b);
        (G_FCMP F::U~order a b) => FUnord~Order(a, b);
    }
    (G_IS_FPCLASS x FpClass::NAN) => IsNan(x);
    (G_IS_FPCLASS x FpClass::INFINITY) => IsInf(x);
    (G_IS_FPCLASS x FpClass::FINITE) if OPENCL => IsFinite(x);
    (G_IS_FPCLASS x FpClass::NORMAL) if OPENCL => IsNormal(x);

    for (OP, truth) in [(G_ZEXT, 1), (G_ANYEXT, 1), (G_SEXT, -1)] {
        r @ (OP x) if ty(x).bits() == 1 => Select(x, int(ty(r), truth), int(ty(r), 0));
    }
    r @ (G_BITCAST x) if ty(r) == ty(x) => x;
    for (OP, Op) in [
        (G_TRUNC, UConvert), (G_ZEXT, UConvert), (G_ANYEXT, UConvert), (G_SEXT, SConvert), (G_FPEXT, FConvert),
        (G_FPTRUNC, FConvert), (G_SITOFP, ConvertSToF), (G_UITOFP, ConvertUToF), (G_FPTOSI, ConvertFToS),
        (G_FPTOUI, ConvertFToU), (G_BITCAST, Bitcast), (G_PTRTOINT, ConvertPtrToU), (G_INTTOPTR, ConvertUToPtr),
    ] {
        (OP x) => Op(x);
    }
    (G_CONVERT op mode x) => Convert(op, mode, x);

    (G_BUILD_VECTOR lanes) => CompositeConstruct(lanes);
    (G_EXTRACT_VECTOR_ELT v (const lane: u32)) if lane < ty(v).lanes() => CompositeExtract(v, lane);
    (G_EXTRACT_VECTOR_ELT _ (const _)) => Undef();
    (G_EXTRACT_VECTOR_ELT v index) => VectorExtractDynamic(v, index);
    (G_INSERT_VECTOR_ELT v x (const lane: u32)) if lane < ty(v).lanes() => CompositeInsert(x, v, lane);
    (G_INSERT_VECTOR_ELT v _ (const _)) => v;
    (G_SHUFFLE_VECTOR a b mask) => custom(shuffle(a, b, mask));
}

/// The constant that has `bits` in each lane.
fn int(s: &mut Selector, ty: Type, bits: i64) -> Value {
    s.int(ty, bits)
}

/// `x`, which a driver must compute as it stands unless the flags of its instruction say otherwise.
pub fn exactly(s: &mut Selector, x: Value) -> Value {
    let flags = s.function().flags(s.inst());
    if !s.has(VULKAN.bits()) || flags.intersects(Flags::CONTRACT | Flags::REASSOC) {
        return x;
    }
    if flags.contains(Flags::NNAN | Flags::NINF | Flags::NSZ) {
        Unfused(s, x)
    } else {
        NoContraction(s, x)
    };
    x
}

fn constant(s: &mut Selector, bits: gisel::Constant) -> Value {
    let [ty, _] = s.function().type_parameters(s.inst());
    if let Some(bits) = bits.small().filter(|_| !ty.is_vector()) {
        return listed(s, Constant::OPCODE, &[Operand::Immediate(bits)]);
    }
    let all = s.function().bits(ty, bits);
    let lane = |at: u32| Operand::Immediate((&all >> (at * ty.bits())).iter_u64_digits().next().unwrap_or(0) as i64);
    listed(s, Constant::OPCODE, &(0..ty.lanes()).map(lane).collect::<Vec<_>>())
}

/// An undefined lane takes lane 0, since some drivers mishandle SPIR-V's own mark for it.
fn shuffle(s: &mut Selector, a: Value, b: Value, mask: Rest) -> Value {
    let lanes = 0..2 * i64::from(s.ty(a).lanes());
    let lane = |&lane: &Operand| if lanes.contains(&i64::read(lane)) { lane } else { Operand::Immediate(0) };
    let operands: Vec<Operand> =
        [a.into(), b.into()].into_iter().chain(mask.of(s.function()).iter().map(lane)).collect();
    listed(s, VectorShuffle::OPCODE, &operands)
}
