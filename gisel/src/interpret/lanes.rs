//! The primitives that move lanes and bits between values.

use super::{Datum, Flow, Interpreter, Step, value};
use crate::Result;
use num_bigint::BigUint;

/// The `width` bits of `bits` from `start` on. The time that it takes does not depend on the size of `bits`.
pub fn field(bits: &BigUint, start: u32, width: u32) -> BigUint {
    let digits = bits.iter_u64_digits().skip((start / 64) as usize).take((start % 64 + width).div_ceil(64) as usize);
    let window = BigUint::new(digits.flat_map(|digit| [digit as u32, (digit >> 32) as u32]).collect());
    (window >> (start % 64)) & crate::ir::low_bits(width)
}

/// `lanes` of `width` bits laid end to end, unless one is poison. Joining halves keeps that from being quadratic.
pub fn join(lanes: &[Option<BigUint>], width: u32) -> Option<BigUint> {
    match lanes.split_at(lanes.len() / 2) {
        ([], []) => Some(BigUint::ZERO),
        ([], [only]) => only.clone(),
        (low, high) => Some(join(high, width)? << (low.len() as u32 * width) | join(low, width)?),
    }
}

/// Lays the operands end to end and cuts them into the results. A lane that takes a bit of poison is poison.
pub fn regroup(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    let [to, from] = step.types();
    let lanes: Vec<&Option<BigUint>> = step.values.iter().flat_map(|datum| &datum.0).collect();
    let lane = |index: u32| {
        let start = index * to.bits();
        let end = (index + 1) * to.bits();
        let sources = &lanes[(start / from.bits()) as usize..end.div_ceil(from.bits()) as usize];
        let bits = Datum(sources.iter().map(|&lane| lane.clone()).collect()).bits(from)?;
        Some((bits >> (start % from.bits())) & crate::ir::low_bits(to.bits()))
    };
    let result = |at: u32| Datum((at * to.lanes()..(at + 1) * to.lanes()).map(lane).collect());
    Ok(Flow::Values((0..step.result_types().count() as u32).map(result).collect()))
}

pub fn concatenate(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    value(Datum(step.values.iter().flat_map(|datum| datum.0.clone()).collect()))
}

pub fn extract(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    value(Datum(vec![step.number(1).ok().and_then(|index| step.values[0].0.get(index as usize)?.clone())]))
}
