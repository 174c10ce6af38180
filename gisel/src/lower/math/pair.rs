//! Numbers held as the sum of two floats, which gives about one and a half times the format's precision.

use crate::lower::words::Words;
use crate::{Builder, Type, Value, emit};

/// The number `head + tail`, where `tail` is much the smaller.
#[derive(Clone, Copy)]
pub struct Pair {
    pub head: Value,
    pub tail: Value,
}

/// The nearest f64 to a constant, and the nearest to what that leaves.
pub type Wide = (f64, f64);

/// The upper half of the significand of `x`. The product of two of these is exact.
fn upper(b: &mut Builder, x: Value) -> Value {
    let words = Words::of(b, x);
    let kept = -1i32 << b.ty(x).format().precision.div_ceil(2);
    match words.low {
        Some(low) => Words { low: Some(b.and(low, kept)), ..words }.float(b),
        None => Words { high: b.and(words.high, kept), ..words }.float(b),
    }
}

impl Pair {
    pub fn of(b: &mut Builder, head: Value) -> Pair {
        Pair { head, tail: b.float(b.ty(head), 0.0) }
    }

    pub fn constant(b: &mut Builder, ty: Type, (high, low): Wide) -> Pair {
        let head = if ty == Type::F32 { f64::from(high as f32) } else { high };
        Pair { head: b.float(ty, head), tail: b.float(ty, high - head + low) }
    }

    /// `x + y`, exactly.
    pub fn sum(b: &mut Builder, x: Value, y: Value) -> Pair {
        let head = b.fadd(x, y);
        let taken = b.fsub(head, x);
        Pair { head, tail: emit!(b, fadd(fsub(x, fsub(head, taken)), fsub(y, taken))) }
    }

    /// `large + small`, exactly, where `large` is zero or has the greater exponent.
    pub fn ordered_sum(b: &mut Builder, large: Value, small: Value) -> Pair {
        let head = b.fadd(large, small);
        Pair { head, tail: emit!(b, fsub(small, fsub(head, large))) }
    }

    /// The nearest float.
    pub fn round(self, b: &mut Builder) -> Value {
        b.fadd(self.head, self.tail)
    }

    pub fn select(b: &mut Builder, condition: Value, yes: Pair, no: Pair) -> Pair {
        Pair { head: b.select(condition, yes.head, no.head), tail: b.select(condition, yes.tail, no.tail) }
    }

    /// The same number, with a head of half the precision.
    fn shorten(self, b: &mut Builder) -> Pair {
        let head = upper(b, self.head);
        Pair { head, tail: emit!(b, fadd(fsub(self.head, head), self.tail)) }
    }

    /// The sum with a number of no greater exponent.
    pub fn plus(self, b: &mut Builder, small: Pair) -> Pair {
        let Pair { head, tail } = Pair::ordered_sum(b, self.head, small.head);
        Pair { head, tail: emit!(b, fadd(fadd(tail, small.tail), self.tail)) }
    }

    pub fn times(self, b: &mut Builder, other: Pair) -> Pair {
        let x = self.shorten(b);
        let y = other.shorten(b);
        let whole = self.round(b);
        Pair { head: b.fmul(x.head, y.head), tail: emit!(b, fadd(fmul(x.tail, y.head), fmul(whole, y.tail))) }
    }

    /// The quotient, whose accuracy does not depend on that of the target's division.
    pub fn over(self, b: &mut Builder, divisor: Pair) -> Pair {
        let y = divisor.shorten(b);
        let whole = divisor.round(b);
        let head = emit!(b, self::upper(fdiv(self.head, whole)));
        let left = emit!(b, fadd(fsub(fsub(self.head, fmul(head, y.head)), fmul(head, y.tail)), self.tail));
        Pair { head, tail: b.fdiv(left, whole) }
    }
}
