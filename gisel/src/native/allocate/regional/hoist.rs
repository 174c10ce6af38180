//! Moves constants out of loops, and shares them within a block. One that then gets no register is rematerialized at
//! its uses, so this costs nothing.

use super::flow::Flow;
use crate::dsl::Properties;
use crate::generic::G_PHI;
use crate::{Address, Base, Block, Function, Inst, Operand};
use rustc_hash::FxHashMap;

/// How many times as often as the preheader a block has to run for its constants to move there.
const MIN_GAIN: f32 = 2.0;
/// The selector makes a constant just ahead of its one use, so only this many of the latest are remembered.
const RECENT_CONSTANTS: usize = 4;

/// Whether `inst` can be repeated anywhere in place of keeping its result.
pub fn is_constant(function: &Function, inst: Inst) -> bool {
    let needs_no_register = |operand: &Operand| match operand {
        Operand::Address(address) => address.index().is_none() && !matches!(address.base(), Base::Value(_)),
        Operand::Clobber(_) => false,
        other => other.value().is_none(),
    };
    let opcode = function.opcode(inst);
    let is_repeatable = match function.operands(inst) {
        [Operand::Address(address)] if matches!(address.base(), Base::Literal(_)) => true,
        operands => opcode.is(Properties::CHEAP) && operands.iter().all(needs_no_register),
    };
    // Wherever it is repeated, it must be able to write any one register and no other.
    is_repeatable && matches!(function.results(inst), [Operand::Value(_)]) && opcode.clobbers().any().is_empty()
}

/// Moves constants to the preheaders of their innermost loops, where equal ones are merged.
pub fn constants(function: &mut Function, flow: &Flow) {
    let mut hoisted = FxHashMap::default();
    let mut recent = Vec::new();
    for (rank, &block) in flow.order.iter().enumerate() {
        let Some(preheader) = colder_preheader(flow, rank) else {
            share(function, block, &mut recent);
            continue;
        };
        recent.clear();
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            if is_constant(function, inst) {
                if recent.len() == RECENT_CONSTANTS {
                    recent.remove(0);
                }
                recent.push(inst);
                continue;
            }
            while let Some(at) = recent.iter().position(|&constant| is_worth_hoisting(function, constant, inst)) {
                let constant = recent.remove(at);
                let value = function.result(constant);
                let form = (function.opcode(constant).index(), function.operands(constant).first().copied());
                let bank = function.bank(value).map(std::ptr::from_ref);
                let first = *hoisted.entry((preheader, form, bank)).or_insert(value);
                // The type says how much of a register must survive a partial clobber.
                if function.ty(value).total_bits() > function.ty(first).total_bits() {
                    function.set_type(first, function.ty(value));
                }
                function.remove(block, constant);
                if first == value {
                    function.hoist(preheader, constant);
                }
                function.replace(value, first);
            }
        }
    }
}

/// Makes the readers of equal constants from symbols and literals in `block` read the first, up to the next call.
fn share(function: &mut Function, block: Block, recent: &mut Vec<Inst>) {
    recent.clear();
    let mut next = function.first(block);
    while let Some(inst) = next {
        next = function.next(inst);
        let opcode = function.opcode(inst);
        if opcode.is(Properties::CALL) {
            recent.clear();
        }
        let is_far = |address: Address| matches!(address.base(), Base::Symbol(_) | Base::Literal(_));
        if !matches!(*function.operands(inst), [Operand::Address(address)] if is_far(address))
            || !is_constant(function, inst)
            || !next.is_some_and(|user| is_worth_hoisting(function, inst, user))
        {
            continue;
        }
        let form = |own| (function.opcode(own), function.operands(own), function.ty(function.result(own)));
        let bank = |own| function.bank(function.result(own)).map(std::ptr::from_ref);
        if let Some(&first) = recent.iter().find(|&&own| form(own) == form(inst) && bank(own) == bank(inst)) {
            function.replace(function.result(inst), function.result(first));
            function.remove(block, inst);
        } else {
            recent.truncate(RECENT_CONSTANTS - 1);
            recent.insert(0, inst);
        }
    }
}

/// The one block that leads into the innermost loop around the block `rank`, if it runs much less often.
fn colder_preheader(flow: &Flow, rank: usize) -> Option<Block> {
    let innermost = flow.loops.get(flow.innermost[rank] as usize).filter(|found| !found.is_irreducible)?;
    let mut outside = flow.predecessors.of(innermost.ranks.start).iter().filter(|from| !innermost.ranks.contains(from));
    let preheader = *outside.next()? as usize;
    if outside.next().is_some() || flow.frequencies[rank] < MIN_GAIN * flow.frequencies[preheader] {
        return None;
    }
    Some(flow.order[preheader])
}

/// Whether `user` reads `constant` from any register. A phi, a tied operand or a fixed one would only copy it, which
/// still spares a literal its load. A constant with several operands stays, since equal ones are recognized by their first.
fn is_worth_hoisting(function: &Function, constant: Inst, user: Inst) -> bool {
    let value = function.result(constant);
    let opcode = function.opcode(user);
    let is_literal = matches!(function.operands(constant), [Operand::Address(address)] if matches!(address.base(), Base::Literal(_)));
    let mut is_read = false;
    for (at, operand) in function.operands(user).iter().enumerate() {
        if (is_literal || function.tied(user) != Some(at)) && !matches!(operand, Operand::Fixed(..)) {
            operand.each_value(|read| is_read |= read == value);
        }
    }
    is_read && opcode != G_PHI && function.operands(constant).len() <= 1
}
