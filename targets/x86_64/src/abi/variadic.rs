//! Variable arguments.

use super::places::{Class, class};
use super::{SystemV, Win64, win64};
use crate::emit::frame::{GENERAL_SAVE_SIZE, SAVE_AREA, SAVE_AREA_SIZE};
use crate::instructions::*;
use crate::registers::XMM_BYTES;
use gisel::generic::{G_VAARG, G_VACOPY};
use gisel::native::calls;
use gisel::{Address, Align, Attributes, Base, Builder, Function, Inst, IntPredicate, Selector, Type, Value, emit};

// The fields of a `va_list`, by the ABI's names: the offsets in the save area of the next general and the next vector
// register, the address of the next stack argument, and the address of the save area.
const GP_OFFSET: i32 = 0;
const FP_OFFSET: i32 = 4;
const OVERFLOW_ARG_AREA: i32 = 8;
const REG_SAVE_AREA: i32 = 16;
const LIST_SIZE: i64 = 24;

const WORD: i32 = crate::emit::frame::WORD as i32;
const VECTOR: i32 = XMM_BYTES as i32;

/// Whether the lists of `function` are Microsoft's, which are only a pointer to the next argument.
fn has_plain_lists(function: &Function) -> bool {
    function.attributes.contains(Attributes::WIN64)
}

pub fn start_list(s: &mut Selector, list: Value) {
    if has_plain_lists(s.function()) {
        let offset = win64::first_unnamed(calls::named_parameters::<Win64>(s));
        let first = Lea64(s, Address::new(Base::Incoming).plus(offset as i32));
        return Store64(s, Address::new(Base::Value(list)), first);
    }
    let named = calls::named_parameters::<SystemV>(s);
    let list = Address::new(Base::Value(list));
    Store32i(s, list.plus(GP_OFFSET), WORD * named.integers as i32);
    Store32i(s, list.plus(FP_OFFSET), GENERAL_SAVE_SIZE + VECTOR * named.floats as i32);
    let overflow_area = Address::new(Base::Incoming).plus(named.stack as i32);
    for (field, address) in [(OVERFLOW_ARG_AREA, overflow_area), (REG_SAVE_AREA, SAVE_AREA)] {
        let address = Lea64(s, address);
        Store64(s, list.plus(field), address);
    }
}

pub fn copy_list(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    if has_plain_lists(b.function()) {
        let (to, from) = G_VACOPY::operands(b.function(), inst, false);
        return emit!(b, store(load(Type::PTR, from, Align::ONE), to, Align::ONE));
    }
    calls::copy_list::<LIST_SIZE>(b, inst, ty, results);
}

pub fn next_argument(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (list,) = G_VAARG::operands(b.function(), inst, false);
    if has_plain_lists(b.function()) {
        let next = b.load(Type::PTR, list, Align::ONE);
        emit!(b, store(offset(next, WORD.into()), list, Align::ONE));
        let address = if ty.bytes() as i32 > WORD { b.load(Type::PTR, next, Align::ONE) } else { next };
        return results.push(b.load(ty, address, Align::ONE));
    }
    let size = WORD.max(Align::of(ty).bytes() as i32);
    // The field that counts the registers of this class, the room that the value takes there, and where they end.
    let (field, step, end) = match class(ty) {
        Class::Integer if size <= 2 * WORD => (GP_OFFSET, size, GENERAL_SAVE_SIZE),
        Class::Vector if size <= VECTOR => (FP_OFFSET, VECTOR, SAVE_AREA_SIZE),
        _ => (GP_OFFSET, 1, 0),
    };
    let unaligned = Align::ONE;
    let cursor = b.offset(list, field.into());
    let overflow = b.offset(list, OVERFLOW_ARG_AREA.into());
    let used = b.load(Type::I32, cursor, unaligned);
    let stack = b.load(Type::PTR, overflow, unaligned);
    let is_saved = b.icmp(IntPredicate::Sle, used, end - step);
    let save_area = emit!(b, load(Type::PTR, offset(list, REG_SAVE_AREA.into()), unaligned));
    let saved = emit!(b, ptr_add(save_area, zext(Type::I64, used)));
    let aligned = emit!(b, ptrmask(offset(stack, (size - 1).into()), int(Type::I64, (-size).into())));
    emit!(b, store(select(is_saved, add(used, step), used), cursor, unaligned));
    emit!(b, store(select(is_saved, stack, offset(aligned, size.into())), overflow, unaligned));
    results.push(emit!(b, load(ty, select(is_saved, saved, aligned), unaligned)));
}
