//! The primitives that move lanes and bits between values.

use super::{Datum, Flow, Interpreter, Step, value};
use crate::Result;
use num_bigint::BigUint;

/// Lays the operands end to end and cuts them into the results. A lane that takes a bit of poison is poison.
pub fn regroup(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    let [to, from] = step.types();
    let lanes: Vec<&Option<BigUint>> = step.values.iter().flat_map(|datum| &datum.0).collect();
    let lane = |index: u32| {
        let (start, end) = (index * to.bits(), (index + 1) * to.bits());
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
