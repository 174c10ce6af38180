//! Variable arguments.

use super::parameters;
use super::places::{ARGUMENTS, Class, VECTOR_ARGUMENTS, class};
use crate::emit::frame::SAVE_AREA;
use crate::instructions::*;
use gisel::generic::{G_VAARG, G_VACOPY};
use gisel::*;

// A `va_list` holds the offsets of the next general and vector register in the save area, the address of the next
// stack argument, and the address of the save area.
const LIST_SIZE: i64 = 24;
const GENERAL_END: i32 = 8 * ARGUMENTS.len() as i32;
const VECTOR_END: i32 = GENERAL_END + 16 * VECTOR_ARGUMENTS as i32;

pub fn start_list(s: &mut Selector, list: Value) {
    if !s.function().attributes.contains(Attributes::VARIADIC) {
        s.fail(Error::invalid("G_VASTART needs a variadic function"));
    }
    let (named, list) = (parameters(s), Address::new(Base::Value(list)));
    Store32i(s, list, 8 * named.integers as i32);
    Store32i(s, list.plus(4), GENERAL_END + 16 * named.vectors as i32);
    for (at, address) in [(8, Address::new(Base::Incoming).plus(named.stack as i32)), (16, SAVE_AREA)] {
        let address = Lea64(s, address);
        Store64(s, list.plus(at), address);
    }
}

pub fn copy_list(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let (to, from) = G_VACOPY::operands(b.function(), inst, false);
    emit!(b, memcpy(to, from, int(Type::I64, LIST_SIZE)));
}

pub fn next_argument(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let ((list,), size) = (G_VAARG::operands(b.function(), inst, false), Align::of(ty).bytes().max(8) as i32);
    let (cursor, step, end) = match class(ty) {
        Class::Integer if size <= 16 => (0, size, GENERAL_END),
        Class::Vector if size <= 16 => (4, 16, VECTOR_END),
        _ => (0, 1, 0),
    };
    let (cursor, overflow, word) = (b.offset(list, cursor), b.offset(list, 8), Align::ONE);
    let (used, stack) = (b.load(Type::I32, cursor, word), b.load(Type::PTR, overflow, word));
    let is_saved = b.icmp(IntPredicate::Sle, used, end - step);
    let saved = emit!(b, ptr_add(load(Type::PTR, offset(list, 16), word), zext(Type::I64, used)));
    let aligned = emit!(b, ptrmask(offset(stack, (size - 1).into()), int(Type::I64, (-size).into())));
    emit!(b, store(select(is_saved, add(used, step), used), cursor, word));
    emit!(b, store(select(is_saved, stack, offset(aligned, size.into())), overflow, word));
    results.push(emit!(b, load(ty, select(is_saved, saved, aligned), word)));
}
