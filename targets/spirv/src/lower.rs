//! The expansions that the legalizer's table names.

use gisel::FloatPredicate::{Oeq, Olt, One, Ord};
use gisel::IntPredicate::Ne;
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::*;
use gisel_shader::opcodes::*;

pub fn refuse_strict(function: &Function) -> Result<()> {
    match function.attributes.contains(Attributes::STRICTFP) {
        true => Err(Error::unsupported("SPIR-V has no floating-point environment, so code cannot be strict")),
        false => Ok(()),
    }
}

/// Fails for a call that an expansion made.
pub fn refuse_routine(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let function = b.function();
    let address = function.definition(G_CALL::operands(function, inst, false).0);
    let name = match address.map(|address| function.operands(address)) {
        Some(&[Operand::External(name)]) => function.external_name(name),
        _ => "a routine",
    };
    let error = Error::unsupported(format!("this needs `{name}`, and SPIR-V has no runtime library"));
    b.fail(error.with_help("its float formats are f16, f32 and f64, and its atomics have 32 or 64 bits"));
}

pub fn remainder_by_division(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x, y) = G_SREM::operands(b.function(), inst, false);
    results.push(emit!(b, sub(x, mul(sdiv(x, y), y))));
}

pub fn compare_addresses(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_ICMP::operands(b.function(), inst, false);
    results.push(emit!(b, icmp(predicate, to_bits(x), to_bits(y))));
}

/// The search for a bit gives −1 if there is none.
pub fn count_zeros(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (x,) = G_CTLZ::operands(b.function(), inst, false);
    let is_leading = b.function().opcode(inst) == G_CTLZ;
    results.push(emit!(
        b,
        if is_leading { sub(int(ty, 31), first_bit_uhigh(ty, x)) } else { umin(first_bit_low(ty, x), 32) }
    ));
}

pub fn lowest_bit(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x,) = G_TRUNC::operands(b.function(), inst, false);
    results.push(emit!(b, icmp(Ne, and(x, 1), 0)));
}

/// This needs no capability for 16-bit types.
pub fn low_half(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x,) = G_HALF_TO_FLOAT::operands(b.function(), inst, false);
    results.push(emit!(b, lane(unpack_halves(x), 0)));
}

pub fn compare_order(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_FCMP::operands(b.function(), inst, false);
    let is_unordered = emit!(b, if x == y { isnan(x) } else { or(isnan(x), isnan(y)) });
    results.push(if predicate == Ord { b.not(is_unordered) } else { is_unordered });
}

pub fn compare_quietly(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (predicate, x, y) = G_FCMPS::operands(b.function(), inst, false);
    results.push(b.fcmp(predicate, x, y));
}

/// GLSL's `Pow` is only defined for a base above zero.
pub fn power(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (x, y) = G_FPOW::operands(b.function(), inst, false);
    let base = b.fabs(x);
    let one = b.float(ty, 1.0);
    let infinity = b.float(ty, f64::INFINITY);
    b.set_flags(Flags::AFN);
    let general = b.fpow(base, y);
    b.set_flags(Flags::empty());
    let is_whole = emit!(b, fcmp(Oeq, ftrunc(y), y));
    let half = b.fmul(y, 0.5);
    let is_extreme = emit!(b, or(or(fcmp(Oeq, base, 0), isinf(x)), isinf(y)));
    let extreme = emit!(b, select(xor(fcmp(Olt, base, one), fcmp(Olt, y, 0)), float(ty, 0.0), infinity));
    let magnitude = emit!(b, select(fcmp(Oeq, base, one), one, select(is_extreme, extreme, general)));
    let signed = emit!(b, select(and(is_whole, fcmp(One, ftrunc(half), half)), fcopysign(magnitude, x), magnitude));
    let is_complex = emit!(b, and(and(fcmp(Olt, x, 0), not(is_whole)), not(is_extreme)));
    let checked = emit!(b, select(or(is_complex, or(isnan(x), isnan(y))), float(ty, f64::NAN), signed));
    results.push(emit!(b, select(or(fcmp(Oeq, x, one), fcmp(Oeq, y, 0)), one, checked)));
}

pub fn in_base_two(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    use std::f64::consts::{LOG2_10, LOG10_2};
    let (x,) = G_FLOG10::operands(b.function(), inst, false);
    let is_logarithm = b.function().opcode(inst) == G_FLOG10;
    b.set_flags(b.function().flags(inst));
    results.push(emit!(b, if is_logarithm { fmul(flog2(x), LOG10_2) } else { fexp2(fmul(x, LOG2_10)) }));
}

/// Booleans have no size, so memory holds them as the bits of an integer.
pub fn boolean_access(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let bits = Type::int(ty.total_bits());
    let padded = Type::int(8 * ty.bytes());
    if b.function().opcode(inst) == G_LOAD {
        let (address, align) = G_LOAD::operands(b.function(), inst, false);
        results.push(emit!(b, reinterpret(ty, resize(bits, load(padded, address, align), false))));
    } else {
        let (value, address, align) = G_STORE::operands(b.function(), inst, false);
        emit!(b, store(resize(padded, reinterpret(bits, value), false), address, align));
    }
}

/// Reads a measure of the grid at the width of its built-in variable.
pub fn position<const BITS: u32>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let opcode = b.function().opcode(inst);
    let axis = b.function().operands(inst)[0];
    let [own] = b.build(opcode, [Type::int(BITS)], &[axis]);
    results.push(b.resize(ty, own, false));
}

pub fn local_index(b: &mut Builder, _: Inst, _: Type, results: &mut Vec<Value>) {
    let ty = Type::I32;
    let row = emit!(b, add(mul(local_id(ty, 2), group_size(ty, 1)), local_id(ty, 1)));
    results.push(emit!(b, add(mul(row, group_size(ty, 0)), local_id(ty, 0))));
}

/// The cases are held with their signs extended, so they stay as they are.
pub fn wider_switch(b: &mut Builder, inst: Inst, ty: Type, _: &mut Vec<Value>) {
    if ty.bits() > 64 {
        b.fail(Error::unsupported(format!("SPIR-V cannot switch on {ty}")));
        return;
    }
    let mut operands = b.function().operands(inst).to_vec();
    operands[0] = b.sext(Type::int(ty.bits().next_multiple_of(32)), Value::read(operands[0])).into();
    b.push(G_SWITCH, &[], &operands);
}
