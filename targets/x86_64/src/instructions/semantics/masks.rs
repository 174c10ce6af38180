//! The instructions that give or take a mask.

use super::vector::{PREDICATES, lanes_of};
use crate::features::AVX512BW;
use crate::registers::{Order, Scale};
use gisel::dsl::Machine;
use gisel::{IntPredicate, Type, Value, emit};

/// The first `lanes` bits of a mask register, as a vector.
pub fn mask(m: &mut Machine, lanes: u32, register: Value) -> Value {
    m.low(Type::I1.vector(lanes), register)
}

/// The bits of a mask register that a move takes along.
pub fn kept_bits(m: &mut Machine, register: Value) -> Value {
    let ty = if m.has(AVX512BW.bits()) { Type::I64 } else { Type::I16 };
    m.low(ty, register)
}

pub fn compare_into_mask(m: &mut Machine, bits: u32, x: Value, y: Value, order: Order, is_signed: bool) -> Value {
    let [x, y] = [x, y].map(|register| lanes_of(m, Type::int(bits), register));
    let fits = |&&own: &&IntPredicate| {
        Order::of(own) == order && (own.is_signed() == is_signed || matches!(order, Order::Eq | Order::Ne))
    };
    match IntPredicate::ALL.iter().find(fits) {
        Some(&predicate) => m.icmp(predicate, x, y),
        None => emit!(m, int(ty(x).with_element(Type::I1), -i64::from(order == Order::True))),
    }
}

/// Reserved numbers promise nothing.
pub fn compare_floats_into_mask(m: &mut Machine, lane: Type, x: Value, y: Value, number: u8) -> Value {
    let [x, y] = [x, y].map(|register| lanes_of(m, lane, register));
    if number < 32 { m.fcmp(PREDICATES[usize::from(number % 16)], x, y) } else { m.undefined(Type::I64) }
}

pub fn choose(m: &mut Machine, bits: u32, register: Value, yes: Value, no: Value) -> Value {
    let [yes, no] = [yes, no].map(|own| lanes_of(m, Type::int(bits), own));
    emit!(m, select(self::mask(ty(yes).lanes(), register), yes, no))
}

pub fn gather(
    m: &mut Machine,
    bits: [u32; 2],
    old: Value,
    base: Value,
    indices: Value,
    scale: Scale,
    k: Value,
) -> Value {
    let (indices, old) = (lanes_of(m, Type::int(bits[0]), indices), lanes_of(m, Type::int(bits[1]), old));
    emit!(m, gather(low(Type::PTR, base), indices, scale as u8, self::mask(ty(old).lanes(), k), old))
}

pub fn scatter(m: &mut Machine, bits: [u32; 2], x: Value, base: Value, indices: Value, scale: Scale, k: Value) {
    let (indices, x) = (lanes_of(m, Type::int(bits[0]), indices), lanes_of(m, Type::int(bits[1]), x));
    emit!(m, scatter(x, low(Type::PTR, base), indices, scale as u8, self::mask(ty(x).lanes(), k)));
}
