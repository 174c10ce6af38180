//! Shuffles of ZMM registers that need no vector of indices, or only that of `vpshufb`.

use super::{Form, Plan, order, permutes};
use crate::features::AVX512BW;
use gisel::lower::simd;
use gisel::{Builder, Function, Inst, Query, Type, Value};

type Mask = super::Mask<64>;

impl Mask {
    /// The form and its immediate. Those that move less than doublewords need `has_bytes`.
    fn form(self, has_bytes: bool) -> Option<(Form, u8)> {
        let is_unary = !self.reads(1);
        let is_one_instruction = |&(form, _): &(Form, u8)| match form {
            Form::Copy | Form::Doublewords | Form::Pairs | Form::Low(4..) | Form::High(4..) => true,
            Form::Even(_) | Form::Odd(_) | Form::Blend(_) => false,
            _ => has_bytes,
        };
        let repeated = self.repeated().and_then(|mask| mask.form(if is_unary { 16 } else { 32 }));
        let is_paired = is_unary || self.all(|at, byte| at / 32 == byte / Self::SECOND);
        let quarters = || self.lanes(16).filter(|_| is_paired).map(|lanes| (Form::Quarters, order(&lanes)));
        let bytes = || (is_unary && has_bytes && self.stays()).then_some((Form::Bytes, 0));
        repeated.filter(is_one_instruction).or_else(quarters).or_else(bytes)
    }
}

pub fn plan(function: &Function, inst: Inst, has_bytes: bool) -> Option<Plan<64>> {
    let (mask, a, b) = Mask::of(function, inst)?;
    let with = |mask: Mask, first, second| {
        mask.form(has_bytes).map(|(form, immediate)| Plan { form, first, second, immediate, mask })
    };
    with(mask, a, b).or_else(|| with(mask.swapped(), b, a).filter(|_| a != b))
}

pub fn is_native(query: &Query) -> bool {
    plan(query.function(), query.inst(), query.has(AVX512BW.bits())).is_some()
}

/// Whether [`by_sides`] serves the shuffle.
pub fn stays_in_quarters(query: &Query) -> bool {
    query.bank(query.function().type_parameters(query.inst())[0]).is_some()
        && Mask::of(query.function(), query.inst()).is_some_and(|(mask, ..)| mask.stays())
}

/// A `vpshufb` of each operand, and a blend.
pub fn by_sides(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let Some((mask, x, y)) = Mask::of(b.function(), inst) else { return };
    let [x, y] = [(0, x), (1, y)].map(|(side, own)| {
        let bytes = b.reinterpret(Type::I8.vector(64), own);
        mask.side(side).apply(b, bytes, bytes)
    });
    let result = mask.in_place().apply(b, x, y);
    results.push(b.reinterpret(ty, result));
}

/// Whether a shuffle of other lengths is best done in ZMM registers.
pub fn serves_chunks(query: &Query) -> bool {
    let [to, from] = query.function().type_parameters(query.inst());
    let is_long = to.total_bits() > 256 || from.total_bits() > 256 && simd::reads_several(query, 256);
    is_long && [to, from].map(Type::total_bits) != [512; 2] && permutes::has_lanes(query, to.element().bytes() as u8)
}
