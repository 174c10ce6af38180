//! What the instructions compute, after Intel's manual, for the `meaning` in their rows. Rules are proved against this.
//!
//! The first argument is the operand size in bits. Flags that an instruction leaves undefined are unspecified here, and
//! so are all flags after an instruction that does not mention them.

use crate::registers::Cond;
use gisel::IntPredicate::*;
use gisel::dsl::Machine;
use gisel::{Address, FloatPredicate, Type, Value, emit};

/// A register, an immediate or a place in memory.
pub trait Source: Copy {
    fn get(self, m: &mut Machine, ty: Type) -> Value;
}

impl Source for Value {
    fn get(self, m: &mut Machine, ty: Type) -> Value {
        m.low(ty, self)
    }
}

impl Source for Address {
    fn get(self, m: &mut Machine, ty: Type) -> Value {
        m.read(ty, self)
    }
}

impl Source for i32 {
    fn get(self, m: &mut Machine, ty: Type) -> Value {
        m.int(ty, self.into())
    }
}

fn get(m: &mut Machine, bits: u32, source: impl Source) -> Value {
    source.get(m, Type::int(bits))
}

/// Writing 32 bits of a register clears the rest.
fn put(m: &mut Machine, x: Value) -> Value {
    if m.ty(x) == Type::I32 { m.zext(Type::I64, x) } else { x }
}

/// The state is the carry, zero, sign, overflow and parity flags.
const FLAGS: Type = Type::I1.vector(5);

/// Sets the carry, zero, sign, overflow and parity flags, each to an i1. `None` leaves one unspecified.
pub fn set_flags(m: &mut Machine, flags: [Option<Value>; 5]) {
    let flags = flags.map(|flag| flag.unwrap_or_else(|| m.undefined(Type::I1)));
    emit!(m, set_state(build_vector(&flags)));
}

fn arithmetic(m: &mut Machine, result: Value, carry: Value, overflow: Value) -> Value {
    let zero = m.icmp(Eq, result, 0);
    let sign = m.icmp(Slt, result, 0);
    set_flags(m, [Some(carry), Some(zero), Some(sign), Some(overflow), None]);
    put(m, result)
}

/// Whether the flags meet `condition`, as an i1.
pub fn holds(m: &mut Machine, condition: Cond) -> Value {
    let flags = m.state(FLAGS);
    let [carry, zero, sign, overflow, parity] = [0, 1, 2, 3, 4].map(|at| m.lane(flags, at));
    let less = m.xor(sign, overflow);
    let below_or_equal = m.or(carry, zero);
    let even = [overflow, carry, zero, below_or_equal, sign, parity, less, m.or(less, zero)][condition as usize / 2];
    if condition as usize % 2 == 1 { m.not(even) } else { even }
}

macro_rules! binary {
    ($($name:ident($m:ident, $n:ident, $a:ident, $b:ident) = $body:expr;)*) => {$(
        pub fn $name($m: &mut Machine, $n: u32, $a: impl Source, $b: impl Source) -> Value {
            let ($a, $b) = (get($m, $n, $a), get($m, $n, $b));
            emit!($m, $body)
        }
    )*};
}

binary! {
    add(m, n, a, b) = self::arithmetic(add(a, b), uaddo(a, b).1, saddo(a, b).1);
    sub(m, n, a, b) = self::arithmetic(sub(a, b), icmp(Ult, a, b), ssubo(a, b).1);
    and(m, n, a, b) = self::logic(and(a, b));
    or(m, n, a, b) = self::logic(or(a, b));
    xor(m, n, a, b) = self::logic(xor(a, b));
    andn(m, n, a, b) = self::logic(and(not(a), b));
    sum(m, n, a, b) = self::put(add(a, b));
    imul(m, n, a, b) = self::product(smulo(a, b));
    shl(m, n, a, b) = self::shifted(n, shl(resize(Type::I64, a, false), self::count(b)));
    shr(m, n, a, b) = self::shifted(n, lshr(resize(Type::I64, a, false), self::count(b)));
    sar(m, n, a, b) = self::shifted(n, ashr(resize(Type::I64, a, true), self::count(b)));
    rol(m, n, a, b) = self::put(fshl(a, a, b));
    ror(m, n, a, b) = self::put(fshr(a, a, b));
    bzhi(m, n, a, b) = self::put(select(icmp(Ult, and(b, 255), n), and(a, not(shl(int(ty(a), -1), and(b, 255)))), a));
}

pub use {sar as sarx, shl as shlx, shr as shrx};

fn logic(m: &mut Machine, result: Value) -> Value {
    let clear = m.int(Type::I1, 0);
    arithmetic(m, result, clear, clear)
}

fn product(m: &mut Machine, (low, overflow): (Value, Value)) -> Value {
    set_flags(m, [Some(overflow), None, None, Some(overflow), None]);
    put(m, low)
}

/// A shift of fewer than 64 bits reads five bits of its count, even a shift of a byte.
fn count(m: &mut Machine, count: Value) -> Value {
    emit!(m, resize(Type::I64, and(count, if ty(count) == Type::I64 { 63 } else { 31 }), false))
}

fn shifted(m: &mut Machine, bits: u32, wide: Value) -> Value {
    emit!(m, self::put(low(Type::int(bits), wide)))
}

macro_rules! unary {
    ($($name:ident($m:ident, $n:ident, $a:ident) = $body:expr;)*) => {$(
        pub fn $name($m: &mut Machine, $n: u32, $a: impl Source) -> Value {
            let $a = get($m, $n, $a);
            emit!($m, $body)
        }
    )*};
}

unary! {
    movzx(m, n, a) = resize(Type::I64, a, false);
    neg(m, n, a) = self::sub(n, 0, a);
    not(m, n, a) = self::put(not(a));
    bswap(m, n, a) = self::put(bswap(a));
    popcnt(m, n, a) = self::put(ctpop(a));
    lzcnt(m, n, a) = self::put(ctlz(a));
    tzcnt(m, n, a) = self::put(cttz(a));
    bsr(m, n, a) = self::scan(a, sub(int(ty(a), (n - 1).into()), ctlz(a)));
    bsf(m, n, a) = self::scan(a, cttz(a));
    blsr(m, n, a) = self::put(and(a, sub(a, 1)));
}

fn scan(m: &mut Machine, x: Value, position: Value) -> Value {
    let zero = m.icmp(Eq, x, 0);
    set_flags(m, [None, Some(zero), None, None, None]);
    emit!(m, select(zero, undefined(Type::I64), self::put(position)))
}

pub fn movsx(m: &mut Machine, from: u32, to: u32, a: impl Source) -> Value {
    emit!(m, self::put(sext(Type::int(to), self::get(from, a))))
}

pub fn cmov(m: &mut Machine, bits: u32, no: Value, yes: impl Source, condition: Cond) -> Value {
    emit!(m, self::put(select(self::holds(condition), self::get(bits, yes), self::get(bits, no))))
}

pub fn lea(m: &mut Machine, bits: u32, address: Address) -> Value {
    emit!(m, self::put(low(Type::int(bits), pointer(address))))
}

pub fn store(m: &mut Machine, bits: u32, address: Address, x: impl Source) {
    emit!(m, write(address, self::get(bits, x)));
}

pub fn cmp(m: &mut Machine, bits: u32, a: impl Source, b: impl Source) {
    sub(m, bits, a, b);
}

pub fn test(m: &mut Machine, bits: u32, a: impl Source, b: impl Source) {
    and(m, bits, a, b);
}

pub fn bt(m: &mut Machine, bits: u32, a: Value, position: Value) {
    let carry = emit!(m, low(Type::I1, self::shr(bits, a, position)));
    set_flags(m, [Some(carry), None, None, None, None]);
}

pub fn shld(m: &mut Machine, bits: u32, a: Value, b: Value, count: impl Source) -> Value {
    emit!(m, self::put(fshl(self::get(bits, a), self::get(bits, b), self::get(bits, count))))
}

pub fn shrd(m: &mut Machine, bits: u32, a: Value, b: Value, count: impl Source) -> Value {
    emit!(m, self::put(fshr(self::get(bits, b), self::get(bits, a), self::get(bits, count))))
}

pub fn multiply(m: &mut Machine, bits: u32, a: Value, b: Value, is_signed: bool) -> (Value, Value) {
    let (a, b) = (get(m, bits, a), get(m, bits, b));
    let (low, high) = if is_signed { (m.smulo(a, b), m.smulh(a, b)) } else { (m.umulo(a, b), m.umulh(a, b)) };
    (product(m, low), put(m, high))
}

pub fn divide(m: &mut Machine, bits: u32, a: Value, b: Value, is_signed: bool) -> (Value, Value) {
    let (a, b) = (get(m, bits, a), get(m, bits, b));
    let (quotient, rest) = if is_signed { (m.sdiv(a, b), m.srem(a, b)) } else { (m.udiv(a, b), m.urem(a, b)) };
    (put(m, quotient), put(m, rest))
}

/// Writes `new` to `address`, and gives what was there.
pub fn exchange(m: &mut Machine, bits: u32, address: Address, new: Value) -> Value {
    let old = get(m, bits, address);
    store(m, bits, address, new);
    put(m, old)
}

/// If the values are equal, it leaves the upper half of `rax` as it is.
pub fn cmpxchg(m: &mut Machine, bits: u32, address: Address, expected: Value, new: Value) -> Value {
    let old = get(m, bits, address);
    cmp(m, bits, expected, old);
    let equal = holds(m, Cond::E);
    emit!(m, write(address, select(equal, self::get(bits, new), old)));
    old
}

pub fn compare_floats(m: &mut Machine, ty: Type, a: Value, b: Value) {
    let a = m.low(ty, a);
    let b = m.low(ty, b);
    let clear = m.int(Type::I1, 0);
    let [carry, zero, parity] =
        [FloatPredicate::Ult, FloatPredicate::Ueq, FloatPredicate::Uno].map(|p| m.fcmp(p, a, b));
    set_flags(m, [carry, zero, clear, clear, parity].map(Some));
}

/// `vfpclass`, with denormals-are-zero off.
pub fn classify(m: &mut Machine, bits: u32, x: Value, categories: u8) -> Value {
    let x = get(m, bits, x);
    let places = if bits == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS } - 1;
    let negative = m.icmp(Slt, x, 0);
    let ones = (1i64 << (bits - 1 - places)) - 1;
    let exponent = emit!(m, and(lshr(x, places), ones));
    let top = m.icmp(Eq, exponent, ones);
    let bottom = m.icmp(Eq, exponent, 0);
    let (round, quiet) = emit!(m, (icmp(Eq, shl(x, bits - places), 0), low(Type::I1, lshr(x, places - 1))));
    let zero = m.and(bottom, round);
    let infinite = m.and(top, round);
    let tests = emit!(
        m,
        [
            and(top, quiet),
            and(zero, not(negative)),
            and(zero, negative),
            and(infinite, not(negative)),
            and(infinite, negative),
            and(bottom, not(round)),
            and(negative, not(or(top, zero))),
            and(top, not(or(round, quiet))),
        ]
    );
    let chosen = (0..8).filter(|bit| categories >> bit & 1 == 1);
    let any = chosen.fold(m.int(Type::I1, 0), |any, bit| m.or(any, tests[bit]));
    m.zext(Type::I64, any)
}

pub fn pshufd(m: &mut Machine, a: Value, order: u8) -> Value {
    let words = m.low(Type::I32.vector(4), a);
    m.shuffle_vector(words, words, &[0, 2, 4, 6].map(|at| i32::from(order >> at & 3)))
}
