//! Removal of what the other passes leave behind: unreachable code, phis of one value, repeated and unused results.

use gisel::dsl::{Field, Properties};
use gisel::generic::*;
use gisel::*;
use rustc_hash::FxHashMap;

/// Removes what `function` does not need. It never touches an instruction that has effects.
pub fn clean(function: &mut Function) {
    let flow = FlowGraph::new(function);
    empty_unreachable(function, &flow);
    merge_equal(function, &flow);
    function.apply_replacements();
    let all = crate::instructions(function);
    let mut live = vec![false; function.value_count()];
    let mut pending: Vec<Inst> = all.iter().map(|pair| pair.1).filter(|&inst| function.has_effects(inst)).collect();
    while let Some(inst) = pending.pop() {
        for value in function.operands(inst).iter().filter_map(|operand| operand.value()) {
            if !std::mem::replace(&mut live[value.index()], true) {
                pending.extend(function.definition(value));
            }
        }
    }
    for (block, inst) in all {
        if !function.has_effects(inst)
            && !function.results(inst).iter().any(|&result| live[Value::read(result).index()])
        {
            function.remove(block, inst);
        }
    }
}

fn empty_unreachable(function: &mut Function, flow: &FlowGraph) {
    if flow.order().len() == function.block_count() {
        return;
    }
    for (block, inst) in crate::instructions(function) {
        if flow.position(block).is_none() {
            function.remove(block, inst);
            if function.first(block).is_none() {
                let mut b = Builder::new(function);
                b.switch_to(block);
                b.unreachable();
            }
        } else if function.opcode(inst) == G_PHI {
            let live = |pair: &&[Operand]| flow.position(Block::read(pair[1])).is_some();
            let kept: Vec<Operand> = function.operands(inst).chunks(2).filter(live).flatten().copied().collect();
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

/// What was extended, if `inst` truncates it back. Dropping both may spare a shader its only 64-bit integer.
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
        for inst in function.insts(block).collect::<Vec<_>>() {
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
                let keys: Vec<Key> = operands.map(|operand| key(function, operand)).collect();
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
