//! Where LLVM's `preserve_none` convention puts arguments.
//!
//! Integers of 32 and 64 bits take twelve registers, starting with those that other functions give back. Everything else
//! is placed as under System V, in the registers that are still free. That includes the narrower integers.

use super::places::{ARGUMENTS, ArgumentPlaces, Class, class};
use crate::features::SOFT_FLOAT;
use crate::registers::*;
use gisel::dsl::{Argument, Field};
use gisel::generic::G_CALL;
use gisel::native::calls::{Piece, Place, Places};
use gisel::{
    Builder, Error, Flags, Function, Inst, PassingFlags, Query, Register, RegisterSet, Result, Selector, Type, Value,
};

const WIDE_ARGUMENTS: [Register; 12] = {
    let [r12, r13, r14, r15] = RegisterSet::range(12, 15).to_array();
    [r12, r13, r14, r15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX]
};

/// The mark of an argument that is narrow before it is extended. No call in this convention is variadic, so the flag
/// has no other use there.
const NARROW: PassingFlags = PassingFlags::UNNAMED;

fn is_narrow(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector() && ty.bits() <= Type::I16.bits()
}

/// LLVM passes the pointer of a `byval` argument itself, while it has a register for that.
pub fn is_indirect(piece: &Piece, place: Place) -> bool {
    piece.is(PassingFlags::BYVAL) && matches!(place, Place::Register(_))
}

/// With soft float, a float of 16 bits has become an i16 by now, and LLVM gives the two different registers.
pub fn check_types(s: &mut Selector) {
    let (function, inst) = (s.function(), s.inst());
    let passed = if function.opcode(inst) == G_CALL { &function.operands(inst)[1..] } else { function.results(inst) };
    let is_doubtful = |Argument(value, passing)| {
        function.ty(value) == Type::I16 && !passing.flags.intersects(PassingFlags::SIGNEXT | PassingFlags::ZEROEXT)
    };
    if s.has(SOFT_FLOAT.bits()) && passed.iter().map(|&own| Argument::read(own)).any(is_doubtful) {
        s.fail(Error::unsupported(
            "with soft float, a preserve_none function cannot take a value of 16 bits that is not extended",
        ));
    }
}

/// The place of `piece`. It adds the register to those that are `taken`.
pub fn next(taken: &mut RegisterSet, usual: &mut ArgumentPlaces, places: &mut Places, piece: &Piece) -> Result<Place> {
    let choices = if is_narrow(piece.ty) || piece.is(NARROW) { &ARGUMENTS[..] } else { &WIDE_ARGUMENTS };
    match choices.iter().find(|&&own| !taken.contains(own)).filter(|_| class(piece.ty) == Class::Integer) {
        _ if places.is_variadic => Err(Error::unsupported("a preserve_none function cannot take variable arguments")),
        Some(&free) => {
            *taken |= free;
            Ok(Place::Register(free))
        }
        None => {
            places.integers = ARGUMENTS.len();
            Ok(usual.next(places, piece))
        }
    }
}

fn arguments(function: &Function, call: Inst) -> impl Iterator<Item = Argument> {
    function.operands(call)[1..].iter().map(|&operand| Argument::read(operand))
}

fn lacks_mark(function: &Function, Argument(value, passing): Argument) -> bool {
    is_narrow(function.ty(value)) && !passing.flags.contains(NARROW)
}

/// Whether a call in this convention has a narrow argument with no mark.
#[inline]
pub fn needs_marks(query: &Query) -> bool {
    let (function, call) = (query.function(), query.inst());
    function.flags(call).contains(Flags::PRESERVE_NONE)
        && arguments(function, call).any(|own| lacks_mark(function, own))
}

pub fn add_marks(b: &mut Builder, call: Inst, _: Type, results: &mut Vec<Value>) {
    let function = b.function();
    let marked = |argument: Argument| {
        let Argument(value, mut passing) = argument;
        passing.flags.set(NARROW, is_narrow(function.ty(value)) || passing.flags.contains(NARROW));
        (value, passing)
    };
    let typed = |&result| {
        let Argument(value, passing) = Argument::read(result);
        (function.ty(value), passing)
    };
    let (callee, flags) = (Value::read(function.operands(call)[0]), function.flags(call));
    let passed: Vec<_> = arguments(function, call).map(marked).collect();
    let returned: Vec<_> = function.results(call).iter().map(typed).collect();
    b.set_flags(flags);
    let new = b.call_with(callee, passed, returned);
    results.extend(b.function().results(new).iter().filter_map(|own| own.value()));
}
