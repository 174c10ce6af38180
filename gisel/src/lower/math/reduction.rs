//! Takes whole quarter turns off an angle of any size, with no loss.

use super::pair::{Pair, Wide};
use crate::FloatPredicate::Ogt;
use crate::IntPredicate::Ne;
use crate::lower::words::Words;
use crate::{Builder, Type, Value, emit};
use std::f64::consts;

/// The implicit bit of an f64's significand, in its high word.
const LEADING_BIT: u32 = 1 << 20;

/// An angle up to two to this power is near.
const NEAR: i32 = 20;
/// π/2 as three pieces of 33 bits, whose products with a count below 2^20 are exact, and the rest.
const PIECES: [f64; 4] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32];
const QUARTER_TURN: Wide = (consts::FRAC_PI_2, 6.123233995736766e-17);
/// The bits of a digit.
const DIGIT: u32 = 24;
/// The last place of a sum with this is 1.
const ROUNDER: f64 = (1u64 << 52) as f64;

/// The bits of 2/π after 34 zeros. The bit at `exponent - NEAR` is the first that counts for an angle with that
/// exponent: those ahead of it only give whole turns.
const TWO_OVER_PI: [u32; 38] = [
    0x00000000, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea, 0xf7aef158,
    0x6dc91b8e, 0x909374b8, 0x01924bba, 0x82746487, 0x3f877ac7, 0x2c4a69cf, 0xba208d7d, 0x4baed121, 0x3a671c09,
    0xad17df90, 0x4e64758e, 0x60d4ce7d, 0x272117e2, 0xef7e4a0e, 0xc7fe25ff, 0xf7816603, 0xfbcbc462, 0xd6829b47,
    0xdb4d9fb3, 0xc9f2c26d, 0xd3d18fd9, 0xa797fa8b, 0x5d49eeb1, 0xfaf97c5e, 0xcf41ce7d, 0xe294a4ba, 0x9afed7ec,
    0x47e35742, 0x1580cc11,
];

/// The f64 `x`, which is not negative, as what is left within an eighth of a turn, and a number of quarter turns that
/// is right modulo 4.
pub fn reduce(b: &mut Builder, x: Value) -> (Pair, Value) {
    let near = by_pieces(b, x);
    let is_far = b.fcmp(Ogt, x, f64::from(1 << NEAR));
    let [head, tail, quarters] = b.replace_if(is_far, near, |b| by_window(b, x));
    (Pair { head, tail }, quarters)
}

/// The method of Cody and Waite.
fn by_pieces(b: &mut Builder, x: Value) -> [Value; 3] {
    // This rounds the count, and leaves it in the low word.
    let shifted = emit!(b, fadd(fmul(x, consts::FRAC_2_PI), ROUNDER));
    let count = b.fsub(shifted, ROUNDER);
    let words = Words::of(b, shifted);
    let [first, second, third, fourth] = PIECES.map(|piece| b.fmul(count, -piece));
    let left = b.fadd(x, first);
    let coarse = Pair::sum(b, left, second);
    let fine = Pair::sum(b, coarse.head, third);
    [fine.head, emit!(b, fadd(fadd(coarse.tail, fine.tail), fourth)), words.low.unwrap_or(words.high)]
}

/// The method of Payne and Hanek, in digits whose products are exact. No f64 is within 2^-62 of a quarter turn, so the
/// 192 bits of a window are enough.
fn by_window(b: &mut Builder, x: Value) -> [Value; 3] {
    let words = Words::of(b, x);
    let start = emit!(b, sub(words.exponent(b), NEAR));
    let window = window(b, start);
    let window = digits(b, &window);
    let zero = b.int(Type::I32, 0);
    let high = emit!(b, or(and(words.high, LEADING_BIT - 1), LEADING_BIT));
    let significand = digits(b, &[zero, high, words.low.unwrap_or(zero)]);

    // The product, from its last column. A carry is rounded to the nearest, so the digits that stay do not cancel.
    let unit = |column: usize| libm::exp2(-22.0 - f64::from(DIGIT) * column as f64);
    let mut carry = b.float(Type::F64, 0.0);
    let mut quarters = zero;
    let mut kept = Vec::new();
    for column in (0..window.len() - 1).rev() {
        let factors = significand[1..].iter().rev().zip(&window[column..]);
        let products: Vec<Value> = factors.map(|(&own, &other)| b.fmul(own, other)).collect();
        let whole = products[1..].iter().fold(products[0], |sum, &product| b.fadd(sum, product));
        let scaled = b.fmul(whole, unit(column));
        let sum = b.fadd(scaled, carry);
        let rounder = ROUNDER * column.checked_sub(1).map_or(1.0, unit);
        let shifted = b.fadd(sum, rounder);
        carry = b.fsub(shifted, rounder);
        kept.push(b.fsub(sum, carry));
        if column == 0 {
            quarters = Words::of(b, shifted).low.unwrap_or(zero);
        }
    }

    let nothing = b.float(Type::F64, 0.0);
    let fraction = kept.into_iter().fold(Pair::of(b, nothing), |later, digit| Pair::of(b, digit).plus(b, later));
    let quarter_turn = Pair::constant(b, Type::F64, QUARTER_TURN);
    let angle = fraction.times(b, quarter_turn);
    let angle = Pair::ordered_sum(b, angle.head, angle.tail);
    [angle.head, angle.tail, quarters]
}

/// Six words of [`TWO_OVER_PI`] from the bit at `start`, which is below 1,024. Each of its bits halves the choice.
fn window(b: &mut Builder, start: Value) -> Vec<Value> {
    let mut words = TWO_OVER_PI.map(|word| b.int(Type::I32, word.into())).to_vec();
    for step in [16, 8, 4, 2, 1] {
        let skips = emit!(b, icmp(Ne, and(start, step * 32), 0));
        words = words.iter().zip(&words[step as usize..]).map(|(&own, &later)| b.select(skips, later, own)).collect();
    }
    let (left, right) = emit!(b, (and(start, 31), and(xor(start, 31), 31)));
    words.windows(2).map(|two| emit!(b, or(shl(two[0], left), lshr(lshr(two[1], 1), right)))).collect()
}

/// The bits of `words` as digits in f64. The most significant come first in both.
fn digits(b: &mut Builder, words: &[Value]) -> Vec<Value> {
    let digit = |start: u32| {
        let word = start as usize / 32;
        let offset = start % 32;
        let mut bits = b.shl(words[word], offset);
        if offset + DIGIT > 32 {
            bits = emit!(b, or(bits, lshr(words[word + 1], 32 - offset)));
        }
        emit!(b, sitofp(Type::F64, lshr(bits, 32 - DIGIT)))
    };
    (0..32 * words.len() as u32).step_by(DIGIT as usize).map(digit).collect()
}
