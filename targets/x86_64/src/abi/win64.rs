//! Where Microsoft's convention, which C calls `ms_abi`, puts arguments.
//!
//! Each argument takes one word, and the first four have registers by their positions. The caller leaves room for those
//! four below the others, so a variadic function that stores them there has all its arguments in a row.

use super::places::{Class, class};
use crate::emit::frame::WORD;
use crate::instructions::*;
use crate::registers::*;
use gisel::native::calls::{Call, Piece, Place, Places};
use gisel::{PassingFlags, Register, RegisterSet, Selector};

pub const ARGUMENTS: [Register; 4] = [RCX, RDX, R8, R9];
pub const HOME_AREA: u32 = ARGUMENTS.len() as u32 * WORD;
/// What a function gives back beyond what System V asks for.
pub const ALSO_PRESERVED: RegisterSet =
    RegisterSet::of(&[RSI, RDI]).union(RegisterSet::range(xmm(6).index() as u8, xmm(15).index() as u8));

/// Whatever is larger than a word is passed by its address.
pub fn is_indirect(piece: &Piece) -> bool {
    piece.ty.bytes() > WORD || piece.is(PassingFlags::BYVAL)
}

pub fn next(places: &mut Places, piece: &Piece) -> Place {
    let position = places.integers;
    match class(piece.ty) {
        Class::Integer if piece.is(PassingFlags::NEST) => Place::Register(R10),
        _ if position == ARGUMENTS.len() => places.on_stack(WORD, WORD),
        kind => {
            places.integers += 1;
            let is_float = kind == Class::Vector && !is_indirect(piece);
            Place::Register(if is_float { xmm(position) } else { ARGUMENTS[position] })
        }
    }
}

/// A variadic function looks for floats in the general registers, so those get them too.
pub fn repeat_floats(s: &mut Selector, call: &mut Call) {
    for (position, general) in ARGUMENTS.into_iter().enumerate() {
        if let Some(float) = call.arguments.in_register(xmm(position)) {
            let bits = FromXmm64(s, float);
            call.arguments.add(bits, general);
        }
    }
}

/// Where the variable arguments start among the stack arguments, after those that have taken `named`.
pub fn first_unnamed(named: Places) -> u32 {
    if named.integers < ARGUMENTS.len() { named.integers as u32 * WORD } else { named.stack }
}
