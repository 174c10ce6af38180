//! Moves constants out of loops. One that then gets no register is made again where it is used, so this costs nothing.

use super::flow::Flow;
use crate::dsl::Properties;
use crate::generic::G_PHI;
use crate::{Base, Function, Inst, Operand};
use rustc_hash::FxHashMap;

/// Whether `inst` can be repeated anywhere in place of keeping its result.
pub fn is_constant(function: &Function, inst: Inst) -> bool {
    let is_fixed = |operand: &Operand| match operand {
        Operand::Address(address) => address.index().is_none() && !matches!(address.base(), Base::Value(_)),
        other => other.value().is_none(),
    };
    match function.operands(inst) {
        [Operand::Address(address)] if matches!(address.base(), Base::Literal(_)) => function.results(inst).len() == 1,
        operands => function.opcode(inst).is(Properties::CHEAP) && operands.iter().all(is_fixed),
    }
}

pub fn constants(function: &mut Function, flow: &Flow) {
    let (mut hoisted, mut candidates) = (FxHashMap::default(), Vec::new());
    for (rank, &block) in flow.order.iter().enumerate() {
        let Some(own) = flow.loops.get(flow.innermost[rank] as usize) else { continue };
        let mut outside = flow.predecessors.of(own.ranks.start).iter().filter(|from| !own.ranks.contains(from));
        let (Some(&before), None, false) = (outside.next(), outside.next(), own.irreducible) else { continue };
        if flow.frequencies[rank] < 2.0 * flow.frequencies[before as usize] {
            continue;
        }
        // The selector makes a constant just ahead of its one use. A call or a phi would only have to copy it.
        let (mut next, before) = (function.first(block), flow.order[before as usize]);
        candidates.clear();
        while let Some(inst) = next {
            next = function.next(inst);
            if is_constant(function, inst) {
                candidates.drain(..candidates.len().saturating_sub(3));
                candidates.push(inst);
            } else if function.opcode(inst) != G_PHI {
                for constant in candidates
                    .extract_if(.., |&mut constant| reads_in_place(function, inst, constant))
                    .collect::<Vec<_>>()
                {
                    let (value, key) = (function.result(constant), function.operands(constant).first().copied());
                    function.remove(block, constant);
                    let first = *hoisted.entry((before, function.opcode(constant).index(), key)).or_insert(value);
                    if first == value {
                        function.insert(before, constant, function.last(before));
                    }
                    function.replace(value, first);
                }
            }
        }
    }
}

fn reads_in_place(function: &Function, user: Inst, constant: Inst) -> bool {
    let (value, tied, mut found) = (function.result(constant), function.opcode(user).declaration().tied, false);
    for (at, operand) in function.operands(user).iter().enumerate() {
        operand.each_value(|own| found |= own == value && tied != Some(at) && !matches!(operand, Operand::Fixed(..)));
    }
    found && function.operands(constant).len() < 2
}
