//! What the rules of the AVX-512 intrinsics make of their masks, their rounding and the length of their vectors.

use crate::features::{AVX512BW, AVX512VL};
use crate::instructions::*;
use crate::registers::{GPR_BANK, Length, MASK_BANK, XMM_BANK};
use gisel::dsl::{Field, FieldKind, Rest};
use gisel::generic::G_BITCAST;
use gisel::{Function, Inst, Opcode, Operand, Query, Selector, Type, Value};

/// The rounding operand that asks for the current mode.
pub const CURRENT: i64 = 4;

fn longest(function: &Function, inst: Inst) -> u32 {
    let [first, second] = function.type_parameters(inst).map(|ty| if ty.is_vector() { ty.total_bits() } else { 0 });
    first.max(second)
}

pub fn length(s: &Selector) -> Length {
    match longest(s.function(), s.inst()) {
        ..=128 => Length::Xmm,
        129..=256 => Length::Ymm,
        _ => Length::Zmm,
    }
}

/// The rounding of an intrinsic, which only its form on ZMM registers or on scalars names.
pub fn rounding(s: &Selector, operands: Rest) -> u8 {
    operands.of(s.function()).first().map_or(CURRENT, |&own| i64::read(own)) as u8
}

/// Whether `row` takes the instruction: its types are in the row's banks, and the CPU has that length and that
/// rounding.
pub fn is_encoded_by(query: &Query, row: Opcode, is_scalar: bool) -> bool {
    let (function, inst) = (query.function(), query.inst());
    let is_longest = is_scalar || longest(function, inst) == 512;
    let has_rounding = match function.operands(inst)[function.opcode(inst).operand_count()..] {
        [] => true,
        [own] => i64::read(own) == CURRENT || is_longest && (8..=12).contains(&i64::read(own)),
        _ => false,
    };
    let [result, source] = function.type_parameters(inst);
    let gives_mask =
        matches!(row.declaration().results.fixed, [(_, FieldKind::Register(own))] if std::ptr::eq(*own, &MASK_BANK));
    let is_in = |ty: Type, banks: &[&gisel::Bank]| {
        query.bank(ty).is_some_and(|own| banks.iter().any(|bank| bank.registers() == own.registers()))
    };
    let has_banks = is_in(result, &[if gives_mask { &MASK_BANK } else { &XMM_BANK }, &GPR_BANK])
        && (source == Type::TOKEN || is_in(source, &[&XMM_BANK, &GPR_BANK]));
    let is_long_mask = |(name, ty): (&str, Type)| name == "mask" && ty.total_bits() > 16;
    let fields = function.opcode(inst).declaration().operands.fixed.iter().zip(function.operands(inst));
    let needs_long_mask =
        fields.filter_map(|(field, own)| Some((field.0, function.ty(own.value()?)))).any(is_long_mask);
    let has_mask = !needs_long_mask || query.has(AVX512BW.bits());
    has_banks && has_rounding && has_mask && (is_longest || query.has(AVX512VL.bits()))
}

/// The mask register that has `mask`, which is a vector of i1 or an integer.
pub fn in_mask_register(s: &mut Selector, mask: Value) -> Value {
    let source = s.fold_shared(mask, G_BITCAST).map(|inst| Value::read(s.function().operands(inst)[0]));
    match [Some(mask), source].into_iter().flatten().find(|&own| s.ty(own).is_mask()) {
        Some(vector) => vector,
        None if s.ty(mask).bits() <= 16 => ToMask16(s, mask),
        None => ToMask32(s, mask),
    }
}

/// The same, unless every lane is set.
pub fn governing(s: &mut Selector, mask: Value) -> Option<Value> {
    (s.function().small_constant(mask) != Some(-1)).then(|| in_mask_register(s, mask))
}

/// Makes the row that has just given `result` clear the lanes that `mask` does not have.
pub fn zeroing(s: &mut Selector, mask: Option<Value>, result: Value) -> Value {
    append(s, mask.as_slice(), result)
}

/// Makes it keep those of `old` there.
pub fn merging(s: &mut Selector, mask: Option<Value>, old: Value, result: Value) -> Value {
    let is_zero = s.function().small_constant(old) == Some(0) || s.function().is_undefined(old);
    match mask {
        Some(mask) if !is_zero => append(s, &[mask, old], result),
        _ => zeroing(s, mask, result),
    }
}

fn append(s: &mut Selector, further: &[Value], result: Value) -> Value {
    if let Some(inst) = s.function().definition(result) {
        let declared = s.function().operands(inst).iter().copied();
        let operands: Vec<Operand> = declared.chain(further.iter().map(|&own| own.into())).collect();
        s.function_mut().set_operands(inst, &operands);
    }
    result
}
