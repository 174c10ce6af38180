//! Vectors of i1 as masks that fill their lanes, where the target has no registers for conditions on such lanes.

use super::Combiner;
use super::idioms::{has, ty};
use super::shuffles::repeated;
use super::widths::saturate;
use crate::IntPredicate::{Eq, Ne, Sge, Sle, Slt};
use crate::dsl::Field;
use crate::generic::*;
use crate::interpret::Datum;
use crate::lower::simd;
use crate::optimize::edit::{expand, incoming};
use crate::{Block, Inst, Opcode, Type, Value, emit};
use rustc_hash::FxHashMap;

/// How many instructions deep a condition is followed, where it has no mask yet.
const DEPTH: u32 = 4;
/// How many operands of a phi are searched for a compare.
const FOLLOWED: usize = 4;

opcodes_derive::combine! {
    pub(super) static RULES;

    r @ (G_SEXT c) if has_mask(c, r) || is_spread(c, r) => self::mask(c, ty(r));
    r @ (G_ZEXT c) if has_mask(c, r) => and(self::mask(c, ty(r)), 1);
    r @ (G_SELECT c @ (G_ICMP p @ {Ne | Sle | Sge} x y) yes no) if has_mask(c, r) =>
        select(icmp(p.inverse(), x, y), no, yes);
    r @ (G_SELECT c yes no) if has_mask(c, r) => simd::blend(self::mask(c, ty(r).as_int()), yes, no);
    r @ (G_MASKED_LOAD address c otherwise) if has_access(c, r) => self::load_where(address, c, otherwise);
    (G_MASKED_STORE x address c) if has_access(c, x) => self::store_where(x, address, c);
    (G_BITCAST c): i2 | i4 | i8 | i16 | i32 | i64 if has_signs(c) => self::signs(c);
    (G_EXTRACT_VECTOR_ELT c (const n: u8)): i1 if has_signs(c) && u32::from(n) < ty(c).lanes() =>
        icmp(Ne, and(self::signs(c), 1i64 << n), 0);
    (G_VECREDUCE_OR c) if has_signs(c) => icmp(Ne, self::signs(c), 0);
    (G_VECREDUCE_AND c) if has_signs(c) => icmp(Eq, self::signs(c), -1);
    (G_ICMP_MASK {Slt} m @ (G_ICMP_MASK _ _ _) (const 0)) => m;
    r @ (G_SIGN_BITS (G_ICMP_MASK {Slt} x (const 0))) => sign_bits(ty(r), x);
    (G_ADD x (G_AND m @ (G_ICMP_MASK _ _ _) (splat 1))) => sub(x, m);

    // Their meanings select by compares, and so are best made of masks.
    for OP in [G_UADDSAT, G_USUBSAT] {
        r @ (OP _ _) if lacks(OP, r) && lacks(G_UMIN, r) => self::meaning(r);
    }
    for OP in [G_SADDSAT, G_SSUBSAT, G_SCMP, G_UCMP, G_UADDO, G_SADDO, G_USUBO, G_SSUBO] {
        r @ (OP x _) if lacks(OP, r) && packs(ty(x)) => self::meaning(r);
    }
    for OP in [G_UMULO, G_SMULO] {
        r @ (OP _ _) if lacks(OP, r) && ty(r).bits() < 64 => self::meaning(r);
    }
    for OP in [G_FPTOSI_SAT, G_FPTOUI_SAT] {
        r @ (OP x) if lacks(OP, r) && ty(r).bits() < 64 && has(G_FADD, ty(x)) => self::meaning(r);
    }
}

/// Whether vector registers hold the lanes of `result`, and `opcode` has no instruction for them.
fn lacks(c: &Combiner, opcode: Opcode, result: Value) -> bool {
    let ty = c.ty(result);
    ty.lanes() > 1 && packs(c, ty) && !has(c, opcode, ty)
}

/// The results of the instruction that gives `first`, by its declared meaning.
fn meaning(c: &mut Combiner, first: Value) -> Vec<Value> {
    c.function.definition(first).and_then(|inst| expand(c, inst)).unwrap_or_default()
}

/// What [`source`] gives for a condition that comes from scalars, and spreads as well over any lanes.
const ANY_LANES: Type = Type::TOKEN;

/// The type of the compares that the condition `c` is made of, if it is made of nothing else.
fn source(c: &Combiner, condition: Value, depth: u32) -> Option<Type> {
    if let Some(&mask) = c.masks.get(&condition) {
        return Some(c.ty(mask));
    }
    let inst = c.function.definition(condition).filter(|_| depth > 0 && c.ty(condition).is_mask())?;
    if c.function.has_effects(inst) {
        return None;
    }
    let opcode = c.function.opcode(inst);
    let values = c.function.operands(inst).iter().filter_map(|own| own.value());
    let ty = c.ty(values.clone().next()?);
    if [G_ICMP, G_FCMP, G_TRUNC].contains(&opcode) {
        return (ty.lanes() > 1 && packs(c, ty)).then(|| ty.as_int());
    }
    let has_bits = opcode == G_BITCAST && ty.is_int() && !ty.is_vector() && ty.bits() <= 64;
    if has_bits || repeated(c.function, condition).is_some() {
        return Some(ANY_LANES);
    }
    let mut parts = values.filter(|&part| !is_fixed(c, part)).map(|part| source(c, part, depth - 1));
    let is_logic = [G_AND, G_OR, G_XOR, G_SELECT, G_FREEZE, G_SHUFFLE_VECTOR].contains(&opcode);
    let first = parts.next().filter(|_| is_logic)??;
    let found = parts.try_fold(first, |found, part| part.map(|own| if found == ANY_LANES { own } else { found }))?;
    match found {
        ANY_LANES => (opcode != G_SHUFFLE_VECTOR).then_some(found),
        _ => Some(found.element().vector(c.ty(condition).lanes())).filter(|ty| ty.lanes() > 1),
    }
}

fn is_fixed(c: &Combiner, condition: Value) -> bool {
    c.function.constant_bits(condition).is_some() || c.function.is_undefined(condition)
}

/// Follows `inst`, which gives conditions, with their mask, unless they are best left to mask registers. The mask is
/// dropped again if no rule comes to use it.
pub(super) fn spread_after(c: &mut Combiner, inst: Inst) {
    let condition = c.function.result(inst);
    if let Some(own) = source(c, condition, DEPTH).filter(|&own| !takes_masks(c, own))
        && !c.masks.contains_key(&condition)
    {
        c.builder.before = c.function.next(inst);
        let mask = spread(c, inst, own);
        c.masks.insert(condition, mask);
        c.has_rewritten_vector = true;
    }
}

fn packs(c: &Combiner, ty: Type) -> bool {
    (8..=64).contains(&ty.bits())
        && ty.bits().is_power_of_two()
        && c.is_legal(G_ICMP_MASK, Type::int(ty.bits()).vector(simd::REGISTER / ty.bits()))
}

/// Whether `x` is a vector whose compares give masks in ordinary lanes.
pub(super) fn compares_to_lanes(c: &Combiner, x: Value) -> bool {
    let ty = c.ty(x);
    ty.lanes() > 1 && packs(c, ty) && !takes_masks(c, ty.as_int())
}

fn has_mask(c: &Combiner, condition: Value, result: Value) -> bool {
    c.ty(condition).is_vector()
        && c.ty(condition).bits() == 1
        && packs(c, c.ty(result))
        && source(c, condition, DEPTH).is_some_and(|own| !(takes_masks(c, own) && takes_masks(c, c.ty(result))))
}

/// Whether the registers that hold `ty` are compared into mask registers, and selected by those.
fn takes_masks(c: &Combiner, ty: Type) -> bool {
    if ty == ANY_LANES {
        return true;
    }
    let widest = ty.total_bits().next_power_of_two().clamp(simd::REGISTER, 4 * simd::REGISTER);
    [simd::REGISTER, widest].into_iter().any(|bits| c.has_packed(G_SELECT, ty.as_int(), bits))
}

/// Whether `condition` is one compare of lanes as wide as those of `result`, so that no mask register would help.
fn is_spread(c: &Combiner, condition: Value, result: Value) -> bool {
    c.ty(condition).is_mask() && source(c, condition, 1) == Some(c.ty(result))
}

/// The bits of the widest register that divides `ty`, and that the target loads and stores under a mask.
fn access_bits(c: &Combiner, ty: Type) -> Option<u32> {
    let fits = |&bits: &u32| ty.total_bits().is_multiple_of(bits) && c.has_packed(G_LOAD_WHERE, ty.as_int(), bits);
    [2 * simd::REGISTER, simd::REGISTER].into_iter().find(fits)
}

fn has_access(c: &Combiner, condition: Value, value: Value) -> bool {
    has_mask(c, condition, value) && access_bits(c, c.ty(value)).is_some()
}

/// The address and the mask of each register of an access to a `ty`.
fn accesses(c: &mut Combiner, ty: Type, address: Value, condition: Value) -> (Value, Vec<(Value, Value)>) {
    let bits = access_bits(c, ty).unwrap_or(simd::REGISTER);
    let whole = mask(c, condition, ty.as_int());
    let part = |number: u32| (c.offset(address, (number * bits / 8).into()), simd::chunk(c, whole, number, bits));
    (whole, (0..ty.total_bits() / bits).map(part).collect())
}

fn load_where(c: &mut Combiner, address: Value, condition: Value, otherwise: Value) -> Value {
    let ty = c.ty(otherwise);
    let (whole, parts) = accesses(c, ty, address, condition);
    let parts: Vec<Value> = parts.into_iter().map(|(address, mask)| c.builder.load_where(address, mask)).collect();
    let loaded = emit!(c, reinterpret(ty, simd::join(ty.as_int(), &parts)));
    let is_zero = c.function.is_undefined(otherwise) || c.function.small_constant(otherwise) == Some(0);
    if is_zero { loaded } else { simd::blend(c, whole, loaded, otherwise) }
}

fn store_where(c: &mut Combiner, x: Value, address: Value, condition: Value) {
    let (_, parts) = accesses(c, c.ty(x), address, condition);
    let bits = c.to_bits(x);
    for (number, (address, mask)) in (0..).zip(parts) {
        let size = c.ty(mask).total_bits();
        let part = simd::chunk(c, bits, number, size);
        c.builder.store_where(part, address, mask);
    }
}

/// The type of a compare that `condition` depends on, if the target keeps its result in ordinary lanes.
fn compared(c: &Combiner, condition: Value, depth: u32) -> Option<Type> {
    let inst = c.function.definition(condition).filter(|_| depth > 0 && c.ty(condition).is_mask())?;
    let operands = c.function.operands(inst).iter().filter_map(|own| own.value()).take(FOLLOWED);
    let mut alike = operands.map(|operand| c.function.resolve(operand)).filter(|&own| c.ty(own) == c.ty(condition));
    let own = source(c, condition, 1).filter(|&own| !takes_masks(c, own));
    own.or_else(|| alike.find_map(|operand| compared(c, operand, depth - 1)))
}

/// Makes a phi of conditions in `block` one of masks, with an extension on each edge and a compare after it.
pub(super) fn widen_phis(c: &mut Combiner, block: Block) {
    let is_condition = |&phi: &Inst| c.ty(c.function.result(phi)).is_mask();
    for phi in c.function.phis(block).filter(is_condition).collect::<Vec<_>>() {
        let old = c.function.result(phi);
        let mut edges: Vec<(Value, Block)> = incoming(c.function, phi).collect();
        let invokes =
            |&(_, from): &(Value, Block)| c.function.last(from).is_some_and(|own| c.function.opcode(own) == G_INVOKE);
        let Some(ty) = compared(c, old, DEPTH).filter(|_| !edges.iter().any(invokes)) else { continue };
        // Several edges from one block must bring the same value.
        let mut extended = FxHashMap::default();
        for (value, from) in &mut edges {
            c.reopen(*from);
            *value = *extended.entry(*from).or_insert_with(|| c.sext(ty, *value));
        }
        c.before(block, phi);
        let wide = c.phi(ty, &edges);
        let Some(first) = c.function.insts(block).find(|&inst| c.function.opcode(inst) != G_PHI) else { continue };
        c.before(block, first);
        let condition = c.icmp(Slt, wide, 0);
        c.masks.insert(condition, wide);
        c.builder.function.remove(block, phi);
        c.builder.function.replace(old, condition);
    }
}

fn has_signs(c: &Combiner, condition: Value) -> bool {
    c.ty(condition).is_vector()
        && c.ty(condition).lanes() <= 64
        && source(c, condition, DEPTH).is_some_and(|own| !takes_masks(c, own))
}

/// `condition`, which has a [`source`], with each bit spread over a lane of `ty`.
fn mask(c: &mut Combiner, condition: Value, ty: Type) -> Value {
    if c.function.is_undefined(condition) {
        return c.int(ty, 0);
    }
    let (Some(inst), Some(own)) = (c.function.definition(condition), source(c, condition, DEPTH)) else {
        return c.sext(ty, condition);
    };
    let own = if own == ANY_LANES { ty } else { own };
    let made = c.masks.get(&condition).map(|&mask| c.function.resolve(mask));
    let spread = made.unwrap_or_else(|| spread(c, inst, own));
    if ty.bits() >= own.bits().min(32) || !has(c, G_PACK_SIGNED, ty) {
        return c.resize(ty, spread, true);
    }
    let short = c.resize(own.with_element(Type::int(own.bits().min(32))), spread, true);
    saturate(c, ty, short, true)
}

/// The mask of type `own` for the condition that `inst` gives.
fn spread(c: &mut Combiner, inst: Inst, own: Type) -> Value {
    let opcode = c.function.opcode(inst);
    let operands = c.function.operands(inst).to_vec();
    if opcode == G_ICMP {
        let (predicate, x, y) = G_ICMP::operands(c.function, inst, false);
        emit!(c, icmp_mask(predicate, to_bits(x), to_bits(y)))
    } else if opcode == G_FCMP {
        let (predicate, x, y) = G_FCMP::operands(c.function, inst, false);
        c.fcmp_mask(own, predicate, x, y)
    } else if opcode == G_TRUNC {
        emit!(c, icmp_mask(Slt, shl(Value::read(operands[0]), own.bits() - 1), 0))
    } else if opcode == G_BUILD_VECTOR {
        emit!(c, splat_vector(own, sext(own.element(), Value::read(operands[0]))))
    } else if opcode == G_BITCAST {
        spread_bits(c, own, Value::read(operands[0]))
    } else if opcode == G_SHUFFLE_VECTOR {
        let parts = own.element().vector(c.ty(Value::read(operands[0])).lanes());
        let [x, y] = [0, 1].map(|at| mask(c, Value::read(operands[at]), parts));
        c.shuffle_vector(x, y, &operands[2..].iter().map(|&lane| i64::read(lane) as i32).collect::<Vec<_>>())
    } else {
        match operands.iter().map(|&part| mask(c, Value::read(part), own)).collect::<Vec<_>>()[..] {
            [choice, yes, no] => simd::blend(c, choice, yes, no),
            ref parts => c.build_from(opcode, own, parts),
        }
    }
}

/// The mask of type `ty` that has a lane for each bit of the integer `bits`.
fn spread_bits(c: &mut Combiner, ty: Type, bits: Value) -> Value {
    let count = ty.lanes().div_ceil(ty.bits());
    let pieces = if count == 1 {
        emit!(c, splat_vector(ty, resize(ty.element(), bits, false)))
    } else {
        let whole = emit!(c, splat_vector(Type::I64.vector(2), resize(Type::I64, bits, false)));
        let pieces = c.bitcast(ty.element().vector(simd::REGISTER / ty.bits()), whole);
        c.shuffle_vector(pieces, pieces, &(0..ty.lanes()).map(|at| (at / ty.bits()) as i32).collect::<Vec<_>>())
    };
    let places = Datum((0..ty.lanes()).map(|at| Some((1u64 << (at % ty.bits())).into())).collect());
    let places = c.bits(ty, &places.bits(ty).unwrap_or_default());
    emit!(c, icmp_mask(Eq, and(pieces, places), places))
}

/// The integer that has a bit for each lane of `condition`.
fn signs(c: &mut Combiner, condition: Value) -> Value {
    let own = source(c, condition, DEPTH).unwrap_or(Type::INVALID);
    let lanes = c.ty(condition).lanes();
    let spread = mask(c, condition, own);
    emit!(c, resize(Type::int(lanes), sign_bits(if lanes > 32 { Type::I64 } else { Type::I32 }, spread), false))
}
