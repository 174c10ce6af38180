//! Shuffles, by the form of their masks.

use crate::features::*;
use crate::instructions::*;
use crate::shuffle::{self, Form, Plan};
use gisel::generic::*;
use gisel::native::guards::literal;
use gisel::{Selector, Value, select};

/// The order that takes lanes 0, 2, 0 and 2 of four.
const EVEN_TWICE: u8 = 0b10_00_10_00;
/// Those that take lanes 0 and 1, or 2 and 3, twice.
const LOW_PAIRS: u8 = 0b01_00_01_00;
const HIGH_PAIRS: u8 = 0b11_10_11_10;

select! {
    pub static RULES;

    (G_SHUFFLE_VECTOR _ _ _) if has_window_into(1) => Psrldq(narrow()?.first, narrow()?.immediate);
    (G_SHUFFLE_VECTOR _ _ _) if has_window_into(0) => Pslldq(narrow()?.second, 16 - narrow()?.immediate);
    for (FEATURE, plan_of, forms) in [
        (SSE4_1, narrow, [(Form::Blend(2), Pblendw(a, b, n))]),
        (SSSE3, narrow, [(Form::Window, Palignr(b, a, n)), (Form::Bytes, Pshufb128(a, constant(plan.indices(0))))]),
        (SSE2, narrow, [
            (Form::Copy, a),
            (Form::Doublewords, Pshufd(a, n)),
            (Form::Low(1), Punpcklbw(a, b)),
            (Form::Low(2), Punpcklwd(a, b)),
            (Form::Low(4), Punpckldq(a, b)),
            (Form::Low(8), Punpcklqdq(a, b)),
            (Form::High(1), Punpckhbw(a, b)),
            (Form::High(2), Punpckhwd(a, b)),
            (Form::High(4), Punpckhdq(a, b)),
            (Form::High(8), Punpckhqdq(a, b)),
            (Form::Pairs, Shufps128(a, b, n)),
            (Form::LowWords, Pshuflw(a, n)),
            (Form::HighWords, Pshufhw(a, n)),
            (Form::Tail, Psrldq(a, n)),
            (Form::Window, Por128(Psrldq(a, n), Pslldq(b, 16 - n))),
            (Form::Even(1), {
                let low = constant([0xff, 0].repeat(8));
                let first = Pand128(a, low);
                Packuswb128(first, if a == b { first } else { Pand128(b, low) })
            }),
            (Form::Even(2), match a == b {
                true => Pshufd(Pshufhw(Pshuflw(a, EVEN_TWICE), EVEN_TWICE), EVEN_TWICE),
                false => Packssdw128(Psrad128i(Pslld128i(a, 16), 16), Psrad128i(Pslld128i(b, 16), 16)),
            }),
            (Form::Odd(1), Packuswb128(Psrlw128i(a, 8), Psrlw128i(b, 8))),
            (Form::Odd(2), Packssdw128(Psrad128i(a, 16), Psrad128i(b, 16))),
            (Form::Blend(_), Pxor128(Pand128(Pxor128(b, a), constant(plan.choices())), a)),
        ]),
        (AVX2, wide, [
            (Form::Doublewords, Pshufd256(a, n)),
            (Form::Low(1), Punpcklbw256(a, b)),
            (Form::Low(2), Punpcklwd256(a, b)),
            (Form::Low(4), Punpckldq256(a, b)),
            (Form::Low(8), Punpcklqdq256(a, b)),
            (Form::High(1), Punpckhbw256(a, b)),
            (Form::High(2), Punpckhwd256(a, b)),
            (Form::High(4), Punpckhdq256(a, b)),
            (Form::High(8), Punpckhqdq256(a, b)),
            (Form::LowWords, Pshuflw256(a, n)),
            (Form::HighWords, Pshufhw256(a, n)),
            (Form::Tail | Form::Window, Palignr256(b, a, n)),
            (Form::Even(1), {
                let low = wide_constant([0xff, 0].repeat(16));
                Packuswb256(Pand256(a, low), Pand256(b, low))
            }),
            (Form::Even(2), {
                let low = wide_constant([0xff, 0xff, 0, 0].repeat(8));
                Packusdw256(Pand256(a, low), Pand256(b, low))
            }),
            (Form::Odd(1), Packuswb256(Psrlw256i(a, 8), Psrlw256i(b, 8))),
            (Form::Odd(2), Packusdw256(Psrld256i(a, 16), Psrld256i(b, 16))),
            (Form::Blend(2), Pblendw256(a, b, n)),
            (Form::Blend(1), Pxor256(Pand256(Pxor256(b, a), wide_constant(plan.choices())), a)),
            (Form::Bytes, Pshufb256(a, wide_constant(plan.indices(0)))),
            (Form::Merge, Por256(
                Pshufb256(a, wide_constant(plan.indices(0))),
                Pshufb256(b, wide_constant(plan.indices(1))),
            )),
            (Form::Across(8), Permq(a, n)),
            (Form::Across(4), Permd(wide_constant(plan.doublewords()), a)),
        ]),
        (AVX, wide, [
            (Form::Copy, a),
            (Form::Doublewords, Shufps256(a, a, n)),
            (Form::Low(4), Unpcklps256(a, b)),
            (Form::High(4), Unpckhps256(a, b)),
            (Form::Low(8), Shufps256(a, b, LOW_PAIRS)),
            (Form::High(8), Shufps256(a, b, HIGH_PAIRS)),
            (Form::Pairs, Shufps256(a, b, n)),
            (Form::Blend(4), Blendps256(a, b, n)),
            (Form::Halves, Perm2(a, b, n)),
        ]),
        (AVX512F, widest, [
            (Form::Copy, a),
            (Form::Doublewords, Pshufd512(a, n)),
            (Form::Low(4), Punpckldq512(a, b)),
            (Form::Low(8), Punpcklqdq512(a, b)),
            (Form::High(4), Punpckhdq512(a, b)),
            (Form::High(8), Punpckhqdq512(a, b)),
            (Form::Pairs, Shufps512(a, b, n)),
            (Form::Quarters, Shufi64x2(a, b, n)),
        ]),
        (AVX512BW, widest, [
            (Form::Low(1), Punpcklbw512(a, b)),
            (Form::Low(2), Punpcklwd512(a, b)),
            (Form::High(1), Punpckhbw512(a, b)),
            (Form::High(2), Punpckhwd512(a, b)),
            (Form::LowWords, Pshuflw512(a, n)),
            (Form::HighWords, Pshufhw512(a, n)),
            (Form::Tail | Form::Window, Palignr512(b, a, n)),
            (Form::Bytes, Pshufb512(a, Load512(literal(&plan.indices(0))))),
        ]),
    ] {
        for (Kind, sequence) in forms {
            (G_SHUFFLE_VECTOR _ _ _) if FEATURE && plan_of().is_some_and(|plan| matches!(plan.form, Kind)) => {
                let plan = plan_of()?;
                #[allow(unused_variables)]
                let Plan { first: a, second: b, immediate: n, .. } = plan;
                sequence
            };
        }
    }
}

fn narrow(s: &Selector) -> Option<Plan<16>> {
    s.once(|| shuffle::narrow::plan(s.function(), s.inst(), s.has(SSSE3.bits())))
}

/// Whether the shuffle is a window, whose first (0) or second (1) operand is zero.
fn has_window_into(s: &Selector, side: usize) -> bool {
    let is_zero = |plan: Plan<16>| s.function().small_constant([plan.first, plan.second][side]) == Some(0);
    narrow(s).is_some_and(|plan| plan.form == Form::Window && is_zero(plan))
}

fn wide(s: &Selector) -> Option<Plan<32>> {
    s.once(|| shuffle::wide::plan(s.function(), s.inst(), s.has(AVX2.bits())))
}

fn widest(s: &Selector) -> Option<Plan<64>> {
    s.once(|| shuffle::widest::plan(s.function(), s.inst(), s.has(AVX512BW.bits())))
}

fn constant(s: &mut Selector, bytes: Vec<u8>) -> Value {
    let address = s.literal(&bytes);
    Load128(s, address)
}

fn wide_constant(s: &mut Selector, bytes: Vec<u8>) -> Value {
    let address = s.literal(&bytes);
    Load256(s, address)
}
