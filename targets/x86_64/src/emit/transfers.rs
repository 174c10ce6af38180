//! The moves to and from vector registers that longer sequences share. Each has its VEX form in a function with AVX.

use super::{Encoder, Rm, asm};
use crate::features::AVX512BW;
use crate::registers::Xmm;
use gisel::Address;

/// Loads the `bytes` of a whole register.
pub fn load(e: &mut Encoder, bytes: u32, d: u8, m: Address) {
    asm!(e; vex("(E)VEX.0F.WIG 10 /r", bits = 8 * bytes, reg = d, rm = m) else movups Rx(d), [m]);
}

pub fn store(e: &mut Encoder, bytes: u32, m: Address, a: u8) {
    asm!(e; vex("(E)VEX.0F.WIG 11 /r", bits = 8 * bytes, reg = a, rm = m) else movups [m], Rx(a));
}

/// Loads 32 or 64 `bits`, and clears those above.
pub fn load_scalar(e: &mut Encoder, bits: u32, d: Xmm, m: Address) {
    match bits {
        32 => asm!(e; vex("(E)VEX.128.66.0F.W0 6E /r", reg = d, rm = m, bytes = 4) else movd Rx(d), [m]),
        _ => asm!(e; vex("(E)VEX.128.F3.0F.WIG/W1 7E /r", reg = d, rm = m, bytes = 8) else movq Rx(d), [m]),
    }
}

pub fn store_scalar(e: &mut Encoder, bits: u32, m: Address, a: Xmm) {
    match bits {
        32 => asm!(e; vex("(E)VEX.128.66.0F.W0 7E /r", reg = a, rm = m, bytes = 4) else movd [m], Rx(a)),
        _ => asm!(e; vex("(E)VEX.128.66.0F.WIG/W1 D6 /r", reg = a, rm = m, bytes = 8) else movq [m], Rx(a)),
    }
}

pub fn from_general(e: &mut Encoder, bits: u32, d: Xmm, a: u8) {
    match bits {
        32 => asm!(e; vex("(E)VEX.128.66.0F.W0 6E /r", reg = d, rm = a) else movd Rx(d), Rd(a)),
        _ => asm!(e; vex("(E)VEX.128.66.0F.W1 6E /r", reg = d, rm = a) else movq Rx(d), Rq(a)),
    }
}

pub fn to_general(e: &mut Encoder, bits: u32, d: u8, a: Xmm) {
    match bits {
        32 => asm!(e; vex("(E)VEX.128.66.0F.W0 7E /r", reg = a, rm = d) else movd Rd(d), Rx(a)),
        _ => asm!(e; vex("(E)VEX.128.66.0F.W1 7E /r", reg = a, rm = d) else movq Rq(d), Rx(a)),
    }
}

/// Clears a whole vector register.
pub fn clear(e: &mut Encoder, d: u8) {
    asm!(e; vex("(E)VEX.0F.WIG 57 /r", bits = 128, reg = d, vvvv = d, rm = d) else xorps Rx(d), Rx(d));
}

/// Clears `d` ahead of an instruction that only writes a part of it, which then need not wait for the old value.
pub fn after_clearing(e: &mut Encoder, d: Xmm, instruction: impl FnOnce(&mut Encoder)) {
    clear(e, d.into());
    instruction(e);
}

/// Moves all the bits that a mask register has: 64 with AVX-512BW, and otherwise 16.
pub fn to_mask(e: &mut Encoder, d: u8, from: impl Into<Rm>) {
    match e.has(AVX512BW) {
        true => asm!(e; "VEX.L0.0F.W1 90 /r", reg = d, rm = from),
        false => asm!(e; "VEX.L0.0F.W0 90 /r", reg = d, rm = from),
    }
}

pub fn store_mask(e: &mut Encoder, m: Address, a: u8) {
    match e.has(AVX512BW) {
        true => asm!(e; "VEX.L0.0F.W1 91 /r", reg = a, rm = m),
        false => asm!(e; "VEX.L0.0F.W0 91 /r", reg = a, rm = m),
    }
}
