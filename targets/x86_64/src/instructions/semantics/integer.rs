//! The instructions on general registers, and the condition flags.
//!
//! The first argument is the operand size in bits. Flags that an instruction leaves undefined are unspecified here, and
//! so are all flags after an instruction that does not mention them.

use crate::features::BMI;
use crate::registers::Cond;
use gisel::IntPredicate::*;
use gisel::dsl::Machine;
use gisel::{Address, Type, Value, emit};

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

pub(super) fn get(m: &mut Machine, bits: u32, source: impl Source) -> Value {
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
    adc(m, n, a, b) = self::carried(uadde(a, b, self::holds(Cond::B)));
    sbb(m, n, a, b) = self::carried(usube(a, b, self::holds(Cond::B)));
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

fn carried(m: &mut Machine, (result, carry): (Value, Value)) -> Value {
    set_flags(m, [Some(carry), None, None, None, None]);
    put(m, result)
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
    tzcnt(m, n, a) = self::put(self::trailing_zeros(a));
    bsr(m, n, a) = self::scan(a, sub(int(ty(a), (n - 1).into()), ctlz(a)));
    bsf(m, n, a) = self::scan(a, cttz(a));
    blsr(m, n, a) = self::put(and(a, sub(a, 1)));
}

/// A CPU without BMI runs `tzcnt` as `bsf`, which has no result for zero.
fn trailing_zeros(m: &mut Machine, x: Value) -> Value {
    let count = m.cttz(x);
    if m.has(BMI.bits()) { count } else { emit!(m, select(icmp(Eq, x, 0), undefined(ty(x)), count)) }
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

pub fn mulx(m: &mut Machine, bits: u32, a: Value, b: impl Source) -> (Value, Value) {
    let (a, b) = (get(m, bits, a), get(m, bits, b));
    let (low, high) = m.umul_pair(a, b);
    (put(m, low), put(m, high))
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

/// The lowest byte of `control` is where the field starts, and the next one is its length.
pub fn bextr(m: &mut Machine, bits: u32, a: Value, control: Value) -> Value {
    let (a, control) = (get(m, bits, a), get(m, bits, control));
    let start = m.and(control, 255);
    emit!(m, self::bzhi(bits, select(icmp(Ult, start, bits), lshr(a, start), 0), lshr(control, 8)))
}

pub fn pdep(m: &mut Machine, bits: u32, a: Value, mask: Value) -> Value {
    let (mut rest, mask) = (get(m, bits, a), get(m, bits, mask));
    let mut result = m.int(Type::int(bits), 0);
    for at in 0..bits {
        let taken = emit!(m, and(lshr(mask, at), 1));
        result = emit!(m, or(result, shl(and(rest, taken), at)));
        rest = m.lshr(rest, taken);
    }
    put(m, result)
}

pub fn pext(m: &mut Machine, bits: u32, a: Value, mask: Value) -> Value {
    let (a, mask) = (get(m, bits, a), get(m, bits, mask));
    let mut result = m.int(Type::int(bits), 0);
    for at in (0..bits).rev() {
        let taken = emit!(m, and(lshr(mask, at), 1));
        result = emit!(m, or(shl(result, taken), and(lshr(a, at), taken)));
    }
    put(m, result)
}
