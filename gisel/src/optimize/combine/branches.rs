//! Rewrites of control flow, for targets with cheap branches.

use crate::dsl::Field;
use crate::generic::*;
use crate::{Block, Builder, Flags, Function, Inst, Operand, Value, dsl};

/// How deep in a condition `and` and `or` become branches.
const DEPTH: u32 = 3;
/// A return of nothing looks for its predecessors only if it is in one of this many last blocks, so that many returns
/// do not make the search quadratic.
const LAST_BLOCKS: usize = 8;

/// Tells whether it changed any edge.
pub fn run(function: &mut Function) -> bool {
    let blocks: Vec<Block> = function.blocks().collect();
    let mut changed = false;
    let mut b = Builder::new(function);
    for &block in &blocks {
        let Some(last) = b.function.last(block) else { continue };
        b.location = b.function.location(last);
        if b.function.opcode(last) == G_RETURN {
            changed |= return_after_calls(&mut b, block, last, &blocks);
        } else if b.function.opcode(last) == G_BRCOND {
            let (condition, yes, no) = G_BRCOND::operands(b.function, last, false);
            if yes != no && sides(b.function, plain(b.function, condition).0).is_some() {
                let expected = b.function.flags(last).contains(Flags::LIKELY).then_some(true);
                b.function.remove(block, last);
                b.switch_to(block);
                let targets = [b.edge(block, no), b.edge(block, yes)];
                branch(&mut b, condition, targets, expected, DEPTH);
                changed = true;
            }
        }
    }
    function.apply_splits();
    changed
}

/// `condition` without a `not` around it, and whether it had one.
fn plain(function: &Function, condition: Value) -> (Value, bool) {
    let negation = function.definition(condition).filter(|&inst| function.opcode(inst) == G_XOR);
    let operands = negation.map(|inst| G_XOR::operands(function, inst, false));
    operands
        .filter(|&(_, ones)| function.small_constant(ones) == Some(-1))
        .map_or((condition, false), |(inner, _)| (inner, true))
}

/// The two conditions that `condition` joins, and the outcome of the first that decides it alone.
fn sides(function: &Function, condition: Value) -> Option<(Value, Value, bool)> {
    let inst = function.definition(condition)?;
    let opcode = function.opcode(inst);
    let operand = |at: usize| Value::read(function.operands(inst)[at]);
    match opcode {
        _ if opcode == G_AND || opcode == G_OR => Some((operand(0), operand(1), opcode == G_OR)),
        _ if opcode != G_SELECT => None,
        _ if function.small_constant(operand(2)) == Some(0) => Some((operand(0), operand(1), false)),
        _ => (function.small_constant(operand(1)) == Some(-1)).then(|| (operand(0), operand(2), true)),
    }
}

/// Goes to the target that `condition` indexes.
fn branch(b: &mut Builder, condition: Value, mut targets: [Block; 2], expected: Option<bool>, depth: u32) {
    let (condition, is_negated) = plain(b.function, condition);
    let expected = expected.map(|outcome| outcome != is_negated);
    targets.swap(0, is_negated.into());
    if let Some((first, second, deciding)) = sides(b.function, condition).filter(|_| depth > 0) {
        let next = b.new_block();
        let mut early = targets;
        early[usize::from(!deciding)] = next;
        branch(b, first, early, expected.filter(|&outcome| outcome != deciding), depth - 1);
        b.switch_to(next);
        return branch(b, second, targets, expected, depth - 1);
    }
    b.brcond_expecting(condition, targets[1], targets[0], expected);
}

/// Gives each tail call that branches to the bare return `ret` a return of its own.
fn return_after_calls(b: &mut Builder, block: Block, ret: Inst, blocks: &[Block]) -> bool {
    let function = &*b.function;
    let returned = function.operands(ret).to_vec();
    let phi = function.previous(ret);
    let incoming: Vec<(Option<Value>, Block)> = match (&returned[..], phi) {
        ([], None) if blocks.iter().rev().take(LAST_BLOCKS).any(|&own| own == block) => {
            blocks.iter().map(|&from| (None, from)).collect()
        }
        (&[value], Some(phi)) if function.phis(block).eq([phi]) && value.value() == Some(function.result(phi)) => {
            function.operands(phi).chunks(2).map(|pair| (pair[0].value(), Block::read(pair[1]))).collect()
        }
        _ => return false,
    };
    let mut kept = Vec::new();
    for &(value, from) in &incoming {
        let function = &*b.function;
        let jump = function.last(from).filter(|&last| function.operands(last) == [Operand::Block(block)]);
        let call =
            jump.and_then(|jump| function.previous(jump)).filter(|&call| function.flags(call).contains(Flags::TAIL));
        match jump.zip(call).filter(|&(_, call)| value.is_none_or(|value| function.definition(value) == Some(call))) {
            Some((jump, _)) => {
                b.function.remove(from, jump);
                b.switch_to(from);
                b.ret_with(value.map(|value| (value, dsl::Argument::read(returned[0]).1)));
            }
            None => kept.push((value.unwrap_or_default(), from)),
        }
    }
    if let Some(phi) = phi {
        b.set_incoming(b.function.result(phi), &kept);
    }
    kept.len() < incoming.len()
}
