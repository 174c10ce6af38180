//! Finds the wave operations for which the IR no longer says which lanes run them together.
//!
//! In HLSL, an operation ahead of a `break` sees the lanes that leave the loop in that iteration, and one after the
//! loop sees them all. Both lie outside the cycle, so only a convergence token tells them apart. clang writes none for
//! DXIL's triple, and its optimizer leaves an undefined one where it has deleted the loop.

use super::loops::Loops;
use super::tokens::Tied;
use crate::Storage;
use crate::dependence::Dependents;
use crate::opcodes::*;
use gisel::dsl::{Field, Properties};
use gisel::generic::{G_BRCOND, G_IMPLICIT_DEF, G_PHI};
use gisel::optimize::edit::instructions;
use gisel::*;

/// Refuses such an operation. `has_tokens` says that one without a token sees all the lanes that reach it.
pub fn check_convergence(module: &Module, function: &Function, has_tokens: bool) -> Result<()> {
    let all = instructions(function);
    if !all.iter().any(|own| joins_lanes(function.opcode(own.1))) {
        return Ok(());
    }
    if let Some(&(_, mark)) = all.iter().find(|own| is_lost_mark(function, own.1)) {
        let error =
            Error::unsupported("this wave operation belongs to an iteration of a loop that the optimizer has deleted");
        return Err(error.at(function.location(mark)).with_help("compile without clang's optimizer"));
    }
    if has_tokens {
        return Ok(());
    }
    let flow = FlowGraph::new(function);
    let loops = Loops::find(function, &flow, Tied::default())?;
    let exits = Exits::new(module, function, &flow, &loops);
    // For each block, whether its end may lie ahead of a `break` in the source.
    let mut may_break = vec![false; function.block_count()];
    for &block in flow.order() {
        let mut is_in_doubt =
            flow.dominator(block).is_some_and(|above| may_break[above.index()]) || exits.is_break(block);
        for inst in function.insts(block) {
            let opcode = function.opcode(inst);
            if is_in_doubt && joins_lanes(opcode) {
                let message =
                    "this wave operation may be inside its loop or after it: the IR has no convergence tokens";
                let help = "clang writes them for Vulkan's triple, and `--target dxil` compiles that IR";
                return Err(Error::unsupported(message).at(function.location(inst)).with_help(help));
            }
            // The whole group reaches a barrier together.
            is_in_doubt &= opcode != G_BARRIER && opcode != G_GROUP_SYNC;
        }
        may_break[block.index()] = is_in_doubt;
    }
    Ok(())
}

/// Whether `inst` ties a wave operation, or a loop, to an undefined token.
fn is_lost_mark(function: &Function, inst: Inst) -> bool {
    let is_undefined = |token| function.floating(token).is_some_and(|own| function.opcode(own) == G_IMPLICIT_DEF);
    let mut following = std::iter::successors(function.next(inst), |&own| function.next(own));
    let needs_token = |opcode| joins_lanes(opcode) || opcode == G_CONVERGENCE_LOOP;
    function.opcode(inst) == G_CONVERGE
        && is_undefined(Value::read(function.operands(inst)[0]))
        && following.find(|&own| function.has_effects(own)).is_some_and(|own| needs_token(function.opcode(own)))
}

/// The edges that leave loops.
struct Exits<'a> {
    function: &'a Function,
    flow: &'a FlowGraph,
    loops: &'a Loops,
    /// The values that may differ between the lanes of a wave.
    divergent: Dependents,
    /// The values that come from a wave operation in a loop.
    from_waves: Dependents,
    /// For each header, whether its loop is tested at its end, and the last block that every iteration passes.
    ends: Vec<(bool, Option<Block>)>,
}

impl<'a> Exits<'a> {
    fn new(module: &Module, function: &'a Function, flow: &'a FlowGraph, loops: &'a Loops) -> Exits<'a> {
        let mut homes = vec![None; function.value_count()];
        for (block, inst) in instructions(function) {
            for &own in function.results(inst).iter() {
                homes[Value::read(own).index()] = loops.innermost(block);
            }
        }
        let is_divergent = |block: Block, inst: Inst| {
            let (opcode, operands) = (function.opcode(inst), function.operands(inst));
            let outlives_loop = |value: Value| homes[value.index()].is_some_and(|header| !loops.holds(header, block));
            if is_reduction(opcode) {
                false
            } else if operands.iter().filter_map(|operand| operand.value()).any(outlives_loop) {
                true
            } else if opcode == G_PHI {
                !loops.is_header(block) || flow.predecessors(block).len() > 2
            } else if opcode == G_READ {
                matches!(Storage::of(&module[SymbolId::read(operands[0])]), Ok(Storage::Local | Storage::Private))
            } else {
                let is_shared = [G_GROUP_ID, G_GROUP_SIZE, G_LANE_COUNT, G_LENGTH, G_WAVE_READ].contains(&opcode);
                opcode.is(Properties::OPAQUE | Properties::READS | Properties::WRITES) && !is_shared
            }
        };
        let divergent = Dependents::of(function, is_divergent, |inst| !is_reduction(function.opcode(inst)));
        let is_in_loop = |block, inst| joins_lanes(function.opcode(inst)) && loops.innermost(block).is_some();
        let from_waves = Dependents::of(function, is_in_loop, |_| true);
        let mut ends = vec![(false, None); function.block_count()];
        for &header in flow.order().iter().filter(|&&block| loops.is_header(block)) {
            let latches = Vec::from_iter(flow.predecessors(header).iter().filter(|&&own| flow.dominates(header, own)));
            let leaves = |latch: Block| flow.successors(latch).any(|to| !loops.holds(header, to));
            let only = if let [&only] = latches[..] { Some(only) } else { None };
            ends[header.index()] = (latches.iter().any(|&&latch| leaves(latch)), only);
        }
        Exits { function, flow, loops, divergent, from_waves, ends }
    }

    /// Whether lanes reach `block` in different iterations of a loop, and only by what may be a `break`.
    fn is_break(&self, block: Block) -> bool {
        let entries = self.flow.predecessors(block).iter().filter(|&&from| !self.flow.dominates(block, from));
        let left = |&from: &Block| {
            let header = self.loops.innermost(from).filter(|&header| !self.loops.holds(header, block))?;
            Some((from, header))
        };
        let Some(edges) = entries.map(left).collect::<Option<Vec<_>>>() else { return false };
        edges.iter().any(|&(from, header)| !self.is_uniform(from, header, block))
            && !edges.iter().any(|&(from, header)| self.is_own_test(from, header, block))
    }

    fn condition(&self, block: Block) -> Option<Value> {
        self.function.operands(self.function.last(block)?).first()?.value()
    }

    /// Whether all the lanes that are still in the loop of `header` take the edge from `from` to `to` together.
    fn is_uniform(&self, from: Block, header: Block, to: Block) -> bool {
        let is_in_each_iteration =
            from == header || self.ends[header.index()].1.is_some_and(|end| self.flow.dominates(from, end));
        let leaves_one = self.loops.owner(header).is_none_or(|outer| self.loops.holds(outer, to));
        is_in_each_iteration && leaves_one && self.condition(from).is_some_and(|own| !self.divergent.contains(own))
    }

    /// Whether the edge from `from` to `to` is the failure of the condition of a `for`, a `while` or a `do`.
    fn is_own_test(&self, from: Block, header: Block, to: Block) -> bool {
        let function = self.function;
        let Some(branch) = function.last(from).filter(|&last| function.opcode(last) == G_BRCOND) else { return false };
        let (condition, yes, no) = G_BRCOND::operands(function, branch, false);
        // A condition with `&&` or `||` ends in a phi.
        let is_joined = function.phis(from).any(|phi| function.result(phi) == condition);
        let is_at_top = !self.ends[header.index()].0 && no == to && (from == header || is_joined);
        (is_at_top || yes == header || no == header) && !self.from_waves.contains(condition)
    }
}

/// Whether `opcode` gives each active lane the same result, whatever its operands.
fn is_reduction(opcode: Opcode) -> bool {
    joins_lanes(opcode) && opcode != G_WAVE_IS_FIRST && opcode != G_WAVE_READ
}
