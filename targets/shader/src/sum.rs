//! Byte offsets as sums of scaled indices, which is what turns them back into the indices of arrays.

use gisel::generic::*;
use gisel::*;

/// How far the analysis looks through arithmetic, which bounds its time and its recursion.
const DEPTH: u32 = 4;

/// `constant + value * stride + ...`, modulo 2^32.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    /// The part that is known.
    pub constant: i64,
    /// Integers of any width, each with its stride.
    pub terms: Vec<(Value, i64)>,
}

fn wrap(number: i64) -> i64 {
    (number as i32).into()
}

pub(crate) fn gcd(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}

/// The opcode and the two first operands of the definition of `value`.
fn operation(function: &Function, value: Value) -> Option<(Opcode, Value, Value)> {
    let inst = function.definition(value)?;
    let operands = function.operands(inst);
    let first = operands.first()?.value()?;
    Some((function.opcode(inst), first, operands.get(1).and_then(|operand| operand.value()).unwrap_or(first)))
}

impl Sum {
    /// The integer `offset`, taken apart.
    pub fn of(function: &Function, offset: Value) -> Sum {
        let mut sum = Sum::default();
        sum.gather(function, offset, 1, DEPTH);
        sum
    }

    /// The same, for an offset that [`Sum::value`] has built from any number of terms that a pointer carries.
    pub fn of_built(function: &Function, offset: Value) -> Sum {
        let mut sum = Sum::default();
        sum.gather(function, offset, 1, 2 * DEPTH + 2);
        sum
    }

    fn gather(&mut self, function: &Function, value: Value, stride: i64, depth: u32) {
        let ty = function.ty(value);
        if let Some(known) = function.small_constant(value) {
            self.constant = wrap(self.constant.wrapping_add(known.wrapping_mul(stride)));
            return;
        }
        // What has been scaled is an index. It stays whole, unless taking it apart may remove wide arithmetic.
        let opens = depth > 0 && ty.bits() >= 32;
        let adds = opens && (stride == 1 || ty.bits() > 32);
        let mut inner = |value, factor: i64| self.gather(function, value, wrap(stride.wrapping_mul(factor)), depth - 1);
        match operation(function, value).map(|(opcode, a, b)| (opcode, a, b, function.small_constant(b))) {
            Some((op, a, b, _)) if adds && (op == G_ADD || op == G_SUB) => {
                inner(a, 1);
                inner(b, if op == G_SUB { -1 } else { 1 });
            }
            Some((op, a, _, Some(factor))) if adds && op == G_MUL => inner(a, factor),
            Some((op, a, _, Some(count @ 0..32))) if adds && op == G_SHL => inner(a, 1 << count),
            Some((op, a, ..)) if opens && (op == G_ZEXT || op == G_SEXT) && function.ty(a).bits() >= 32 => inner(a, 1),
            _ => self.add_term(value, stride),
        }
    }

    /// Adds `value * stride`.
    pub fn add_term(&mut self, value: Value, stride: i64) {
        if stride != 0 {
            self.terms.push((value, stride));
        }
    }

    /// This sum, `bytes` further on.
    pub fn plus(&self, bytes: i64) -> Sum {
        Sum { constant: wrap(self.constant.wrapping_add(bytes)), terms: self.terms.clone() }
    }

    /// The greatest number that divides every stride, which is 0 if there are no terms.
    pub fn step(&self) -> i64 {
        self.terms.iter().fold(0, |all, term| gcd(all, term.1))
    }

    /// The greatest power of two that is known to divide the sum.
    pub fn alignment(&self, function: &Function) -> Align {
        let scaled = |&(value, stride): &(Value, i64)| stride.trailing_zeros() + trailing_zeros(function, value, DEPTH);
        let zeros = self.terms.iter().map(scaled).fold(self.constant.trailing_zeros().min(4), u32::min);
        Align::MAX.at(1 << zeros)
    }

    /// The sum as an i32.
    pub fn value(&self, b: &mut Builder) -> Value {
        let mut total = None;
        for &(value, stride) in &self.terms {
            let index = narrow(b, value, DEPTH);
            let term = match stride {
                1 => index,
                2.. if stride.count_ones() == 1 => b.shl(index, stride.ilog2()),
                _ => b.mul(index, stride),
            };
            total = Some(total.map_or(term, |total| b.add(total, term)));
        }
        match (total, self.constant) {
            (Some(total), 0) => total,
            (Some(total), constant) => b.add(total, constant),
            (None, constant) => b.int(Type::I32, constant),
        }
    }

    /// The sum divided by `divisor`, which is positive, and rounded down.
    pub fn quotient(&self, b: &mut Builder, divisor: i64) -> Value {
        if self.step() % divisor == 0 {
            let terms = self.terms.iter().map(|&(value, stride)| (value, stride / divisor)).collect();
            return Sum { constant: self.constant.div_euclid(divisor), terms }.value(b);
        }
        let total = self.value(b);
        if divisor.count_ones() == 1 { b.lshr(total, divisor.ilog2()) } else { b.udiv(total, divisor) }
    }

    /// What [`Sum::quotient`] leaves.
    pub fn remainder(&self, b: &mut Builder, divisor: i64) -> Value {
        if self.step() % divisor == 0 {
            return b.int(Type::I32, self.constant.rem_euclid(divisor));
        }
        let total = self.value(b);
        if divisor.count_ones() == 1 { b.and(total, divisor - 1) } else { b.urem(total, divisor) }
    }
}

fn trailing_zeros(function: &Function, value: Value, depth: u32) -> u32 {
    let inner = |value| trailing_zeros(function, value, depth - 1);
    match (function.small_constant(value), operation(function, value).filter(|_| depth > 0)) {
        (Some(known), _) => known.trailing_zeros().min(32),
        (_, Some((op, a, b))) if op == G_AND || op == G_MUL => inner(a).max(inner(b)),
        (_, Some((op, a, b))) if [G_ADD, G_SUB, G_OR, G_XOR, G_ZEXT, G_SEXT].contains(&op) => inner(a).min(inner(b)),
        (_, Some((op, _, b))) if op == G_SHL => function.small_constant(b).map_or(0, |count| count as u32 & 31),
        _ => 0,
    }
}

/// `value` as an i32, computed in 32 bits where that gives the same.
fn narrow(b: &mut Builder, value: Value, depth: u32) -> Value {
    let function = b.function();
    let is_wide = b.ty(value).bits() > 32;
    let is_small = |count| function.small_constant(count).is_some_and(|count| (0..32).contains(&count));
    match (function.small_constant(value), operation(function, value).filter(|_| is_wide && depth > 0)) {
        (Some(known), _) => b.int(Type::I32, known),
        (_, Some((op, a, _))) if op == G_ZEXT || op == G_SEXT => b.resize(Type::I32, a, op == G_SEXT),
        (_, Some((op, x, y)))
            if [G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR].contains(&op) || op == G_SHL && is_small(y) =>
        {
            let operands = [x, y].map(|operand| narrow(b, operand, depth - 1).into());
            b.build(op, [Type::I32], &operands)[0]
        }
        _ if is_wide
            && depth > 0
            && let Some(inst) = function.definition(value).filter(|&inst| function.opcode(inst) == G_SELECT) =>
        {
            let (condition, yes, no) = G_SELECT::operands(function, inst, false);
            emit!(b, select(condition, self::narrow(yes, depth - 1), self::narrow(no, depth - 1)))
        }
        _ => b.resize(Type::I32, value, true),
    }
}
