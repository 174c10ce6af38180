//! Jump threading. A way into a short block gets its own copy of that, if its values for the phis decide the branch.

use super::Tidier;
use super::duplicate::{may_copy, phi_size};
use super::join::{jump_target, targets};
use crate::dsl::{Field, Properties};
use crate::generic::*;
use crate::lists::Few;
use crate::optimize::edit::{incoming, redirect};
use crate::optimize::fold::{Folder, only_successor};
use crate::optimize::log::deed;
use crate::optimize::passes::Context;
use crate::{Block, Builder, FlowGraph, Function, Inst, Value};
use smallvec::SmallVec;

/// The most instructions that are copied, besides the phis and the branch.
const MAX_SIZE: usize = 6;
const MAX_PHIS: usize = 32;

/// The phis that the branch of a block depends on.
type Inputs = SmallVec<[Inst; 2]>;

impl Tidier {
    /// Gives the number of edges that it has threaded.
    pub fn thread(
        &mut self,
        function: &mut Function,
        context: &mut Context,
        flow: &mut FlowGraph,
        folder: &mut Folder,
    ) -> usize {
        self.find_labels(function);
        self.duplicator.start(function);
        let mut changes = 0;
        for &block in flow.order() {
            if function.phis(block).next().is_none() || flow.starts_cycle(block) || self.is_labelled[block.index()] {
                continue;
            }
            let Some((inputs, branch)) = deciding_phis(function, flow, block).zip(function.last(block)) else {
                continue;
            };
            let entries: Few<Block> = incoming(function, inputs[0]).map(|own| own.1).collect();
            for &from in entries.iter().filter(|_| entries.len() > 1) {
                if !self.duplicator.spend(inputs.len() * entries.len()) {
                    break;
                } else if is_decided(function, &inputs, from, branch) && self.copy_for(function, folder, block, from) {
                    context.log.note(
                        function,
                        branch,
                        deed!(FLOW, "one way to it knows where it goes, and now goes there"),
                    );
                    changes += 1;
                }
            }
        }
        if changes > 0 {
            self.prune(function, flow);
            self.duplicator.repair(function, flow);
        }
        changes
    }

    /// Gives `from` its own copy of `block`, unless the pass has done enough.
    fn copy_for(&mut self, function: &mut Function, folder: &mut Folder, block: Block, from: Block) -> bool {
        let duplicator = &mut self.duplicator;
        let Some((branch, entry)) = function.last(block).zip(function.last(from)) else { return false };
        let mut targets: Few<Block> = targets(function, block).collect();
        targets.sort_unstable();
        targets.dedup();
        let phis: usize = targets.iter().chain([&block]).map(|&own| phi_size(function, own)).sum();
        if !duplicator.spend(phis + function.operands(branch).len() + function.operands(entry).len()) {
            return false;
        }
        let mut b = Builder::new(function);
        let copy = b.new_block();
        b.before(from, entry);
        b.switch_to(copy);
        for phi in b.function.phis(block).collect::<Few<_>>() {
            let (old, new) = (b.function.result(phi), value_from(b.function, phi, from));
            duplicator.bind(&mut b, block, old, new);
            b.function.retain_incoming(phi, |own| own != from);
        }
        duplicator.copy_body(&mut b, folder, block);
        let last = duplicator.copy(&mut b, branch);
        if let Some(only) = only_successor(b.function, last) {
            b.function.remove(copy, last);
            b.br(only);
            targets.retain(|own| *own == only);
        }
        for to in targets {
            duplicator.add_edge(function, block, copy, to);
        }
        duplicator.unbind(function, block);
        redirect(function, from, |to| if to == block { copy } else { to });
        true
    }
}

fn value_from(function: &Function, phi: Inst, from: Block) -> Value {
    incoming(function, phi).find(|own| own.1 == from).unwrap_or_default().0
}

/// Whether it pays to copy `branch` for `from`.
fn is_decided(function: &Function, inputs: &Inputs, from: Block, branch: Inst) -> bool {
    let definition = |&phi: &Inst| function.defining_opcode(value_from(function, phi, from));
    let Some(entry) = function.last(from).map(|last| function.opcode(last)) else { return false };
    let is_constant =
        |phi: &Inst| definition(phi).is_some_and(|own| own.is(Properties::FLOATING) && own != G_IMPLICIT_DEF);
    // A branch right behind its compare needs no register for the condition.
    let meets_compare = || {
        let is_direct = function.opcode(branch) == G_BRCOND
            && function.operands(branch)[0].value() == Some(function.result(inputs[0]));
        is_direct && entry == G_BR && definition(&inputs[0]).is_some_and(|own| own == G_ICMP || own == G_FCMP)
    };
    entry != G_BRINDIRECT && (inputs.iter().all(is_constant) || meets_compare())
}

/// The phis of `block` that decide where it leads, if it is short. For a block that only passes them on to the phis of
/// another, they are those that decide where that leads.
fn deciding_phis(function: &Function, flow: &FlowGraph, block: Block) -> Option<Inputs> {
    let Some(next) = jump_target(function, block) else { return phis_of_branch(function, block) };
    let is_bare =
        function.first_after_phis(block) == function.last(block) && function.phis(block).nth(MAX_PHIS).is_none();
    if !is_bare || flow.starts_cycle(next) || flow.predecessors(next).len() > MAX_PHIS {
        return None;
    }
    let own_phi = |phi| {
        function.definition(value_from(function, phi, block)).filter(|own| function.phis(block).any(|phi| phi == *own))
    };
    phis_of_branch(function, next)?.into_iter().map(own_phi).collect()
}

fn phis_of_branch(function: &Function, block: Block) -> Option<Inputs> {
    let branch = function.last(block).filter(|&last| [G_BRCOND, G_SWITCH].contains(&function.opcode(last)))?;
    let insts: Few<Inst> = function.insts(block).take(MAX_PHIS + MAX_SIZE + 2).collect();
    let (&last, body) = insts.split_last()?;
    let size = body.iter().filter(|&&inst| function.opcode(inst) != G_PHI).count();
    if last != branch || size > MAX_SIZE || !body.iter().all(|&inst| may_copy(function, inst)) {
        return None;
    }
    let mut needed: SmallVec<[Value; 8]> = [Value::read(function.operands(branch)[0])][..].into();
    let mut inputs = Inputs::new();
    for &inst in body.iter().rev() {
        let count = needed.len();
        needed.retain(|value| function.definition(*value) != Some(inst));
        match function.opcode(inst) {
            _ if needed.len() == count => {}
            opcode if opcode == G_PHI => inputs.push(inst),
            opcode if opcode.is(Properties::READS) => return None,
            _ => needed.extend(function.used_values(inst).filter(|&value| function.floating(value).is_none())),
        }
    }
    (needed.is_empty() && !inputs.is_empty()).then_some(inputs)
}
