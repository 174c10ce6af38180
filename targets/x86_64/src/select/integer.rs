//! Integer arithmetic and extensions.

use super::condition::{flags, is_variable};
use super::memory::address;
use crate::features::*;
use crate::instructions::*;
use crate::registers::Cond;
use gisel::IntPredicate::{Ugt, Ult};
use gisel::generic::*;
use gisel::{Address, Base, Flags, Selector, Value, select};

select! {
    pub static RULES;

    /// The register from which a shift reads its count, of which it only sees the lowest bits.
    shared fn count32 -> Value {
        (G_AND n (const 31)) => count32(n);
        (G_ZEXT n: i8 | i16) => n;
        n => n;
    }
    shared fn count64 -> Value {
        (G_AND n (const 63)) => count64(n);
        (G_ZEXT n: i8 | i16 | i32) => count64(n);
        n => n;
    }

    (G_CONSTANT bits): i1 | i8 | i16 | i32 => MovImm(bits.small().unwrap_or(0) & 0xffff_ffff);
    (G_CONSTANT bits): i64 | ptr => MovImm(bits.small().unwrap_or(0));
    (G_IMPLICIT_DEF): i1 | i8 | i16 | i32 | i64 | ptr => Undefined();

    (G_AND a (const 0xff)): i16 | i32 | i64 => Movzx8(a);
    (G_AND a (const 0xffff)): i32 | i64 => Movzx16(a);
    (G_AND a (const 0xffff_ffff)): i64 => Movzx32(a);
    (G_AND a (const n: u32)): i64 => And32ri(a, n as i32);
    (G_ASHR (G_SHL a (const 32)) (const 32)): i64 => Movsx32To64(a);
    (G_ASHR (G_SHL a (const 16)) (const 16)): i32 => Movsx16To32(a);
    (G_ASHR (G_SHL a (const 24)) (const 24)): i32 => Movsx8To32(a);
    (G_UMULH a (const n)): i32 => Shr64ri(Imul64rr(Movzx32(a), MovImm(n & 0xffff_ffff)), 32);
    (G_SMULH a (const n: i32)): i32 => Shr64ri(Imul64ri(Movsx32To64(a), n), 32);
    for (N, narrow) in [(8, i8), (16, i16)] {
        (G_LSHR (G_LOAD p _) (const n)): narrow => Shr32ri(Load~N(address(p)), n as u8 % N);
        for (OP, Op) in [(G_LSHR, Shr), (G_ASHR, Sar)] {
            (OP a (const n)): narrow => Op~N~ri(a, n as u8 % N);
            (OP a n): narrow => Op~N~rc(a, n);
        }
        (G_FSHL a _ (const n)): narrow => Rol~N~ri(a, n as u8 % N);
    }
    for (N, whole, any) in [(32, i32, i1 | i8 | i16 | i32), (64, i64, i64)] {
        (G_SUB (const 0) a): any => Neg~N(a);
        (G_XOR a (const -1)): any => Not~N(a);
        (G_AND (G_XOR (G_SHL (const -1) n) (const -1)) a): whole if BMI2 => Bzhi~N(a, n);
        (G_AND (G_XOR a (const -1)) b): any if BMI => Andn~N(a, b);
        (G_AND (G_ADD a (const -1)) b): whole if BMI && a == b => Blsr~N(a);
        (G_MUL a (const n @ (3 | 5 | 9))): any => Lea~N(Address::new(Base::Value(a)).indexed(a, (n - 1).ilog2()));
        (G_MUL a (const n: i32)): any => Imul~N~ri(a, n);
        (G_SHL a (const 1)): any => Sum~N~rr(a, a);
        for (OP, Op) in [(G_ADD, Adc), (G_SUB, Sbb)] {
            (OP a (G_ZEXT (G_ICMP {Ult} x: whole y))): whole if is_variable(y) => { Cmp~N~rr(x, y); Op~N~ri(a, 0) };
            (OP a (G_ZEXT (G_ICMP {Ugt} x: whole y))): whole if is_variable(y) => { Cmp~N~rr(y, x); Op~N~ri(a, 0) };
        }
        (G_ADD (G_SHL i (const by @ 1..=3)) a): any => Lea~N(Address::new(Base::Value(a)).indexed(i, by as u32));
        (G_ADD a (const n: i32)): any => Sum~N~ri(a, n);
        (G_SUB a (const n @ -0x7fff_ffff..0x8000_0000)): any => Sum~N~ri(a, -n as i32);
        for (OP, Op) in [(G_AND, And), (G_OR, Or), (G_XOR, Xor)] {
            (OP a (const n: i32)): any => Op~N~ri(a, n);
        }
        for (OP, Op, Plain) in [
            (G_ADD, Add, Sum), (G_SUB, Sub, Sub), (G_AND, And, And), (G_OR, Or, Or), (G_XOR, Xor, Xor),
            (G_MUL, Imul, Imul),
        ] {
            (OP a (G_LOAD p _)): whole => Op~N~rm(a, address(p));
            (OP a b): any => Plain~N~rr(a, b);
        }
        (G_UMULH a b): whole if BMI2 => Mulx~N(a, b).1;
        (G_UMULH a b): whole => MulWide~N(a, b).1;
        (G_SMULH a b): whole => ImulWide~N(a, b).1;
        for (OP, Op, overflow) in [(G_UADDO, Add, B), (G_SADDO, Add, O), (G_USUBO, Sub, B), (G_SSUBO, Sub, O)] {
            (OP a: whole (const n: i32)) => (Op~N~ri(a, n), Set(Cond::overflow));
            (OP a: whole b) => (Op~N~rr(a, b), Set(Cond::overflow));
        }
        for (OP, Op) in [(G_UADDE, Adc), (G_USUBE, Sbb)] {
            (OP a: whole (const n: i32) carry) => { SetCarry(carry); (Op~N~ri(a, n), Set(Cond::B)) };
            (OP a: whole b carry) => { SetCarry(carry); (Op~N~rr(a, b), Set(Cond::B)) };
        }
        (G_SMULO a: whole b) => (Imul~N~rr(a, b), Set(Cond::O));
        (G_UMULO a: whole b) => (MulWide~N(a, b).0, Set(Cond::O));
        (G_ABS a): whole => Cmov~N~rr(Neg~N(a), a, Cond::S);

        (G_UDIV a b): whole => Div~N(a, b).0;
        (G_UREM a b): whole => Div~N(a, b).1;
        (G_SDIV a b): whole => Idiv~N(a, b).0;
        (G_SREM a b): whole => Idiv~N(a, b).1;

        for (OP, Op) in [(G_SHL, Shl), (G_LSHR, Shr), (G_ASHR, Sar)] {
            (OP a (const n)): any => Op~N~ri(a, n as u8 % N);
            (OP a n): any if BMI2 => Op~x~N(a, count~N(n));
            (OP a n): any => Op~N~rc(a, count~N(n));
        }
        (G_FSHL a b (const n)): whole if BMI2 && a == b => Rorx~N(a, (n as u8).wrapping_neg() % N);
        (G_FSHL a b (const n)): whole if a == b => Rol~N~ri(a, n as u8 % N);
        (G_FSHL a b (const n)): whole => Shld~N~ri(a, b, n as u8 % N);
        (G_FSHL a b n): whole if a == b => Rol~N~rc(a, count~N(n));
        (G_FSHL a b n): whole => Shld~N~rc(a, b, n);
        (G_FSHR a b (const n)): whole => Shrd~N~ri(b, a, n as u8 % N);
        (G_FSHR a b n): whole if a == b => Ror~N~rc(a, count~N(n));
        (G_FSHR a b n): whole => Shrd~N~rc(b, a, n);

        (G_BSWAP a): whole => Bswap~N(a);
        (G_CTPOP a): whole => Popcnt~N(a);
        (G_CTLZ a): whole if LZCNT => Lzcnt~N(a);
        (G_CTLZ a): whole if is_exact() => Xor32ri(Bsr~N(a), N - 1);
        (G_CTLZ a): whole => Xor32ri(Cmov32rr(Bsr~N(a), MovImm(2 * N - 1), Cond::E), N - 1);
        // Before BMI, `tzcnt` runs as `bsf`, which only differs on zero.
        (G_CTTZ a): whole if BMI || is_exact() => Tzcnt~N(a);
        (G_CTTZ a): whole => Cmov32rr(Bsf~N(a), MovImm(N), Cond::E);

        (G_SEXT a: i1): any => Neg~N(And32ri(a, 1));
        for (M, narrow) in [(8, i8), (16, i16)] {
            (G_SEXT (G_LOAD p _): narrow): any => LoadSigned~M~To~N(address(p));
            (G_SEXT a: narrow): any => Movsx~M~To~N(a);
        }
    }
    for (OP, First, Next) in [(G_ADD_PAIR, Add, Adc), (G_SUB_PAIR, Sub, Sbb)] {
        (OP a b (const m: i32) (const n: i32)) => (First~64~ri(a, m), Next~64~ri(b, n));
        (OP a b (G_LOAD p _) (const n: i32)) => (First~64~rm(a, address(p)), Next~64~ri(b, n));
        (OP a b c (const n: i32)) => (First~64~rr(a, c), Next~64~ri(b, n));
        (OP a b c d) => (First~64~rr(a, c), Next~64~rr(b, d));
    }
    (G_UMUL_PAIR a (G_LOAD p _)) if BMI2 => Mulx64m(a, address(p));
    (G_UMUL_PAIR a b) if BMI2 => Mulx64(a, b);
    (G_UMUL_PAIR a b) => MulWide64(a, b);
    (G_SMUL_PAIR a b) => ImulWide64(a, b);
    (G_BSWAP a): i16 => Rol16ri(a, 8);
    (G_SEXT (G_LOAD p _)): i64 => LoadSigned32To64(address(p));
    (G_SEXT a): i64 => Movsx32To64(a);

    for OP in [G_TRUNC, G_ANYEXT, G_PTRTOINT, G_INTTOPTR, G_FREEZE] {
        (OP a) => a;
    }
    (G_ZEXT c @ &(G_ICMP _ _ _)) => Movzx8(Set(flags(c)));
    (G_ZEXT (const 0)): i32 | i64 => MovImm(0);
    (G_ZEXT a: i1) => And32ri(a, 1);
    for (N, ty) in [(8, i8), (16, i16), (32, i32)] {
        (G_ZEXT (G_LOAD p _): ty) => Load~N(address(p));
        (G_ZEXT a: ty) if is_zero_above(a, N) => a;
        (G_ZEXT a: ty) => Movzx~N(a);
    }
}

fn is_zero_above(s: &Selector, value: Value, bits: u32) -> bool {
    s.is_zero_above(value, bits)
}

fn is_exact(s: &Selector) -> bool {
    s.function().flags(s.inst()).contains(Flags::EXACT)
}
