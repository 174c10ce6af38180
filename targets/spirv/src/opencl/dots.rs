//! The integer dot products of `cl_khr_integer_dot_product`, as plain arithmetic that any device has.

use super::builtins::{Call, Expanded};
use gisel::{Type, emit};

const BYTES: Type = Type::I8.vector(4);

pub fn integer_dot(call: &mut Call) -> Expanded {
    let rest = call.name.strip_prefix("dot")?;
    let (saturates, rest) = rest.strip_prefix("_acc_sat").map_or((false, rest), |rest| (true, rest));
    let (given, signs) = match rest {
        "" => (BYTES, [call.subject.is_signed, call.subject.next_is_signed]),
        "_4x8packed_uu_uint" => (Type::I32, [false, false]),
        "_4x8packed_us_int" => (Type::I32, [false, true]),
        "_4x8packed_su_int" => (Type::I32, [true, false]),
        "_4x8packed_ss_int" => (Type::I32, [true, true]),
        _ => return None,
    };
    let b = &mut *call.b;
    let wanted = &[given, given, Type::I32][..2 + usize::from(saturates)];
    if !call.arguments.iter().map(|&x| b.ty(x)).eq(wanted.iter().copied()) {
        return None;
    }
    let [x, y] = [0, 1].map(|at| {
        let bytes = if given == BYTES { call.arguments[at] } else { b.bitcast(BYTES, call.arguments[at]) };
        b.resize(Type::I32.vector(4), bytes, signs[at])
    });
    let products = emit!(b, lanes(mul(x, y)));
    let sum = products.into_iter().reduce(|sum, product| b.add(sum, product))?;
    Some(Some(match call.arguments.get(2) {
        None => sum,
        Some(&start) if signs.contains(&true) => b.saddsat(sum, start),
        Some(&start) => b.uaddsat(sum, start),
    }))
}
