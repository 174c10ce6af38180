//! Integer arithmetic and extensions.

use super::condition::flags;
use super::memory::address;
use crate::features::*;
use crate::instructions::*;
use crate::registers::Cond;
use gisel::generic::*;
use gisel::{Flags, Selector, select};

select! {
    pub static RULES;

    (G_CONSTANT bits): i1 | i8 | i16 | i32 | i64 | ptr if bits.small() == Some(0) => Zero();
    (G_CONSTANT bits): i1 | i8 | i16 | i32 => MovImm(bits.small().unwrap_or(0) & 0xffff_ffff);
    (G_CONSTANT bits): i64 | ptr => MovImm(bits.small().unwrap_or(0));
    (G_IMPLICIT_DEF): i1 | i8 | i16 | i32 | i64 | ptr => Zero();

    for (N, whole, any) in [(32, i32, i1 | i8 | i16 | i32), (64, i64, i64)] {
        (G_SUB (const 0) a): any => Neg~N(a);
        (G_XOR a (const -1)): any => Not~N(a);
        for (OP, Op) in [(G_ADD, Add), (G_SUB, Sub), (G_AND, And), (G_OR, Or), (G_XOR, Xor), (G_MUL, Imul)] {
            (OP a (const n: i32)): any => Op~N~ri(a, n);
            (OP a (G_LOAD p _)): whole => Op~N~rm(a, address(p));
            (OP a b): any => Op~N~rr(a, b);
        }
        (G_UMULH a b): whole => MulWide~N(a, b).1;
        (G_SMULH a b): whole => ImulWide~N(a, b).1;
        for (OP, Op, overflow) in [(G_UADDO, Add, B), (G_SADDO, Add, O), (G_USUBO, Sub, B), (G_SSUBO, Sub, O), (G_SMULO, Imul, O)] {
            (OP a: whole b) => (Op~N~rr(a, b), Set(Cond::overflow));
        }

        (G_UDIV a (const n: u32)): whole if n.is_power_of_two() => Shr~N~ri(a, n.ilog2() as u8);
        (G_UREM a (const n @ 1..0x8000_0000)): whole if n & (n - 1) == 0 => And~N~ri(a, n as i32 - 1);
        (G_SDIV a (const n: u32)): whole if n.is_power_of_two() && is_exact() => Sar~N~ri(a, n.ilog2() as u8);
        (G_UDIV a b): whole => Div~N(a, b).0;
        (G_UREM a b): whole => Div~N(a, b).1;
        (G_SDIV a b): whole => Idiv~N(a, b).0;
        (G_SREM a b): whole => Idiv~N(a, b).1;

        for (OP, Op) in [(G_SHL, Shl), (G_LSHR, Shr), (G_ASHR, Sar)] {
            (OP a (const n)): any => Op~N~ri(a, n as u8 % N);
            (OP a n): any => Op~N~rc(a, n);
        }
        (G_FSHL a b (const n)): whole if a == b => Rol~N~ri(a, n as u8 % N);
        (G_FSHL a b (const n)): whole => Shld~N~ri(a, b, n as u8 % N);
        (G_FSHL a b n): whole if a == b => Rol~N~rc(a, n);
        (G_FSHL a b n): whole => Shld~N~rc(a, b, n);
        (G_FSHR a b (const n)): whole => Shrd~N~ri(b, a, n as u8 % N);
        (G_FSHR a b n): whole if a == b => Ror~N~rc(a, n);
        (G_FSHR a b n): whole => Shrd~N~rc(b, a, n);

        (G_BSWAP a): whole => Bswap~N(a);
        (G_CTPOP a): whole => Popcnt~N(a);
        (G_CTLZ a): whole if LZCNT => Lzcnt~N(a);
        (G_CTLZ a): whole => Xor32ri(Cmov(Bsr~N(a), MovImm(2 * N - 1), Cond::E), N - 1);
        (G_CTTZ a): whole if BMI => Tzcnt~N(a);
        (G_CTTZ a): whole => Cmov(Bsf~N(a), MovImm(N), Cond::E);
    }

    for OP in [G_TRUNC, G_ANYEXT, G_PTRTOINT, G_INTTOPTR, G_FREEZE] {
        (OP a) => a;
    }
    (G_ZEXT c @ (G_ICMP _ _ _)) => Movzx8(Set(flags(c)));
    (G_ZEXT a: i1) => And32ri(a, 1);
    (G_SEXT a: i1) => Neg64(And32ri(a, 1));
    for (N, ty) in [(8, i8), (16, i16), (32, i32)] {
        (G_ZEXT (G_LOAD p _): ty) => Load~N(address(p));
        (G_SEXT (G_LOAD p _): ty) => LoadSigned~N(address(p));
        (G_ZEXT a: ty) => Movzx~N(a);
        (G_SEXT a: ty) => Movsx~N(a);
    }
}

fn is_exact(s: &Selector) -> bool {
    s.function().flags(s.inst()).contains(Flags::EXACT)
}
