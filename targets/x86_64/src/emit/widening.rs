//! Floats on their way between XMM registers and the x87.
//!
//! The x87 would quiet a signalling NaN, so where a float only crosses its stack, NaNs and infinities move as bits.
//! Those two sequences overwrite `r11`.

use super::frame::SCRATCH;
use super::{Encoder, asm, jumps, transfers};
use crate::registers::*;
use gisel::{Address, Type};

/// Where an f80 has its sign and its exponent.
fn top(slot: X87) -> Address {
    Address::from(slot).plus(8)
}

fn exponent_bits(ty: Type) -> i8 {
    (ty.bits() - ty.format().precision) as i8
}

/// Runs `special` if the zero flag is set, and else `usual`.
fn either(e: &mut Encoder, special: impl FnOnce(&mut Encoder), usual: impl FnOnce(&mut Encoder)) {
    let done = e.out.label();
    jumps::only_if(e, Cond::E, |e| {
        special(e);
        e.out.jump(jumps::ALWAYS, done);
    });
    usual(e);
    e.out.bind(done);
}

/// Widens `a`, which has the type `ty`.
pub fn widen(e: &mut Encoder, d: X87, a: Xmm, ty: Type) {
    let (width, rest) = (exponent_bits(ty), 64 - ty.bits() as i8);
    // The float is at the top of the scratch word.
    transfers::to_general(e, 64, number(R11), a);
    asm!(e; shl r11, rest; mov [SCRATCH], r11);
    asm!(e; not r11; add r11, r11; shr r11, 64 - width);
    let special = |e: &mut Encoder| {
        asm!(e; mov r11, [SCRATCH]; shl r11, width; mov [d], r11);
        asm!(e; mov r11, [SCRATCH]; shr r11, 48; or r11d, 0x7fff; mov [top(d)], r11w);
    };
    either(e, special, |e| match ty {
        Type::F32 => asm!(e; fld DWORD [SCRATCH.plus(4)]; fstp TWORD [d]),
        _ => asm!(e; fld QWORD [SCRATCH]; fstp TWORD [d]),
    });
}

/// Narrows `a` to the type `ty`, which it was widened from.
pub fn narrow(e: &mut Encoder, d: Xmm, a: X87, ty: Type) {
    let (width, rest) = (exponent_bits(ty), 64 - ty.bits() as i8);
    asm!(e; movzx r11d, WORD [top(a)]; not r11d; test r11d, 0x7fff);
    let special = |e: &mut Encoder| {
        // The integer bit is set, and spreads into the exponent.
        asm!(e; mov r11, [a]; sar r11, width - 1; bt WORD [top(a)], 15; rcr r11, 1);
        asm!(e; shr r11, rest);
        transfers::from_general(e, 64, d, number(R11));
    };
    either(e, special, |e| round(e, d, a, ty.bits()));
}

/// Converts `a`, a float of 32 or 64 `bits`, as the x87 does.
pub fn extend(e: &mut Encoder, d: X87, a: Xmm, bits: u32) {
    transfers::store_scalar(e, bits, SCRATCH, a);
    match bits {
        32 => asm!(e; fld DWORD [SCRATCH]; fstp TWORD [d]),
        _ => asm!(e; fld QWORD [SCRATCH]; fstp TWORD [d]),
    }
}

pub fn round(e: &mut Encoder, d: Xmm, a: X87, bits: u32) {
    match bits {
        32 => asm!(e; fld TWORD [a]; fstp DWORD [SCRATCH]),
        _ => asm!(e; fld TWORD [a]; fstp QWORD [SCRATCH]),
    }
    transfers::load_scalar(e, bits, d, SCRATCH);
}
