//! Removal of what other passes leave behind: unreachable code, phis of one value, repeated and unused results.

use super::edit::{incoming, instructions};
use super::log::{Log, deed};
use crate::dsl::{Field, Properties};
use crate::generic::{G_ANYEXT, G_COPY, G_PHI, G_SEXT, G_TRUNC, G_ZEXT};
use crate::lists::refill;
use crate::{Block, Builder, FlowGraph, Function, Inst, Opcode, Operand, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Removes what `function` does not need. It changes no reachable instruction that has effects, and no reachable edge.
///
/// An unreachable block is left with only a `G_UNREACHABLE`. A copy, or a phi of one value, gives way to that value,
/// and an integer result that a dominating instruction has computed gives way to the earlier one. Unused results then
/// go.
pub fn clean_up(function: &mut Function) {
    let flow = FlowGraph::new(function);
    empty_unreachable(function, &flow);
    merge_equal(function, &flow);
    function.apply_replacements();
    remove_unused(function);
}

pub(super) fn remove_unused(function: &mut Function) {
    Sweeper::default().run(function, &mut Log::default());
}

/// The removal of instructions whose results no effect depends on.
#[derive(Default)]
pub(super) struct Sweeper {
    is_live: Vec<bool>,
    pending: Vec<Inst>,
    /// The instructions that have no effects.
    candidates: Vec<(Block, Inst)>,
}

impl Sweeper {
    pub fn run(&mut self, function: &mut Function, log: &mut Log) {
        let Sweeper { is_live, pending, candidates } = self;
        refill(is_live, function.inst_count(), false);
        candidates.clear();
        for block in function.blocks() {
            for inst in function.insts(block) {
                if function.has_effects(inst) {
                    is_live[inst.index()] = true;
                    pending.push(inst);
                } else {
                    candidates.push((block, inst));
                }
            }
        }
        while let Some(inst) = pending.pop() {
            for definition in function.used_values(inst).filter_map(|value| function.definition(value)) {
                if !std::mem::replace(&mut is_live[definition.index()], true) {
                    pending.push(definition);
                }
            }
        }
        for &(block, inst) in candidates.iter().filter(|own| !is_live[own.1.index()]) {
            function.remove(block, inst);
            log.note(function, inst, deed!(FLOW, "nothing uses it"));
        }
    }
}

fn empty_unreachable(function: &mut Function, flow: &FlowGraph) {
    if flow.order().len() == function.block_count() {
        return;
    }
    for (block, inst) in instructions(function) {
        if flow.position(block).is_none() {
            function.remove(block, inst);
            if function.first(block).is_none() {
                let mut b = Builder::new(function);
                b.switch_to(block);
                b.unreachable();
            }
        } else if function.opcode(inst) == G_PHI {
            let live = incoming(function, inst).filter(|&(_, from)| flow.position(from).is_some());
            let kept: Vec<Operand> = live.flat_map(|(value, from)| [value.into(), Operand::Block(from)]).collect();
            function.set_operands(inst, &kept);
        }
    }
}

/// An operand, with a constant as its type and its bits.
type Key = (Type, Operand);

fn key(function: &Function, operand: Operand) -> Key {
    let Operand::Value(value) = operand else { return (Type::TOKEN, operand) };
    let small = function.small_constant(value).map(Operand::Immediate);
    (function.ty(value), small.unwrap_or_else(|| function.resolve(value).into()))
}

/// What was extended, if `inst` truncates it back. Dropping both may spare the function its only wide integer.
fn undone_extension(function: &Function, inst: Inst) -> Option<Value> {
    let source = |inst: Inst, opcodes: &[Opcode]| {
        opcodes.contains(&function.opcode(inst)).then(|| Value::read(function.operands(inst)[0]))
    };
    let narrow = source(function.definition(source(inst, &[G_TRUNC])?)?, &[G_ZEXT, G_SEXT, G_ANYEXT])?;
    (function.ty(narrow) == function.ty(function.result(inst))).then_some(narrow)
}

/// Replaces a phi that has one value, and integer arithmetic that a dominating block has done already.
fn merge_equal(function: &mut Function, flow: &FlowGraph) {
    let mut known: FxHashMap<_, (Block, Value)> = FxHashMap::default();
    for &block in flow.order() {
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            let (opcode, &[Operand::Value(result)]) = (function.opcode(inst), function.results(inst)) else { continue };
            let operands = function.operands(inst).iter().copied();
            let is_pure = !function.has_effects(inst) && !opcode.is(Properties::READS);
            let same = if opcode == G_PHI || opcode == G_COPY {
                let mut others = operands.filter_map(Operand::value).filter(|&value| function.resolve(value) != result);
                others
                    .next()
                    .filter(|first| others.all(|other| key(function, other.into()) == key(function, (*first).into())))
            } else if let Some(narrow) = undone_extension(function, inst) {
                Some(narrow)
            } else if is_pure && function.ty(result).is_int() {
                let keys: SmallVec<[Key; 3]> = operands.map(|operand| key(function, operand)).collect();
                let slot = known.entry((opcode.index(), function.flags(inst), function.ty(result), keys));
                let earlier = slot.or_insert((block, result));
                if !flow.dominates(earlier.0, block) {
                    *earlier = (block, result);
                }
                Some(earlier.1).filter(|&earlier| earlier != result)
            } else {
                None
            };
            if let Some(same) = same {
                function.remove(block, inst);
                function.replace(result, same);
            }
        }
    }
}
