//! Shuffles, by the form of their masks.

use crate::features::*;
use crate::instructions::*;
use crate::shuffle::{self, Form, Plan};
use gisel::generic::*;
use gisel::{Selector, Value, select};

select! {
    pub static RULES;

    for (Kind, sequence) in [
        (Form::Window, Palignr(b, a, n)),
        (Form::Bytes, Pshufb128(a, constant(control.to_vec()))),
    ] {
        (G_SHUFFLE_VECTOR _ _ _) if SSSE3 && plan().is_some_and(|plan| matches!(plan.form, Kind)) => {
            #[allow(unused_variables)]
            let Plan { first: a, second: b, immediate: n, control, .. } = plan()?;
            sequence
        };
    }
    for (Kind, sequence) in [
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
        (Form::Window, Orps128(Psrldq(a, n), Pslldq(b, 16 - n))),
        (Form::Even(1), { let low = constant([0xff, 0].repeat(8)); Packuswb128(Andps128(a, low), Andps128(b, low)) }),
        (Form::Even(2), Packssdw128(Psrad128i(Pslld128i(a, 16), 16), Psrad128i(Pslld128i(b, 16), 16))),
        (Form::Blend, Xorps128(Andps128(Xorps128(b, a), constant(control.to_vec())), a)),
    ] {
        (G_SHUFFLE_VECTOR _ _ _) if plan().is_some_and(|plan| matches!(plan.form, Kind)) => {
            #[allow(unused_variables)]
            let Plan { first: a, second: b, immediate: n, control, .. } = plan()?;
            sequence
        };
    }
}

fn plan(s: &Selector) -> Option<Plan> {
    shuffle::plan(s.function(), s.inst(), s.has(SSSE3.bits()))
}

fn constant(s: &mut Selector, bytes: Vec<u8>) -> Value {
    let address = s.literal(&bytes);
    Load128(s, address)
}
