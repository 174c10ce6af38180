//! Block layout, after allocation.
//!
//! Equal [tails](super::tails) are merged and jumps to jumps are threaded. The blocks are then joined into chains along
//! their most frequent edges, as Pettis and Hansen do, and the chains of rare blocks go last. Finally a short block
//! that ends in a computed jump is copied into its predecessors, and innermost loops are aligned.

use super::flow::Flow;
use super::{Budget, NONE, repeats, tails};
use crate::analysis::cfg::Cfg;
use crate::dsl::Properties;
use crate::lists::{Few, refill};
use crate::tables::Branches;
use crate::{Block, Builder, Function, Inst, Opcode, Operand};

/// The most instructions that are copied to give a block a computed jump of its own, which predicts better.
const MAX_DISPATCH: usize = 12;
/// The most jumps in a row that are threaded. The bound also ends a cycle of jumps.
const MAX_HOPS: usize = 7;

// The factors on the frequency of an edge that decide which edges fall through.
/// It is the only edge from its block, so falling through saves the whole jump.
const ONLY_SUCCESSOR: f32 = 1.5;
/// It is the only edge to its block.
const ONLY_PREDECESSOR: f32 = 1.2;
/// Its blocks were made one after the other, which breaks ties.
const SOURCE_ORDER: f32 = 1.01;
/// An edge does not join two chains if one of its blocks runs this many times as often as it does.
const MAX_FREQUENCY_RATIO: f32 = 30.0;

#[derive(Clone, Copy)]
struct WeightedEdge {
    weight: f32,
    from: u32,
    to: u32,
}

/// The chains of blocks, by rank, and the memory of the steps on the way.
#[derive(Default)]
pub struct State {
    edges: Vec<WeightedEdge>,
    /// The block after each in its chain, or `NONE`.
    next: Vec<u32>,
    /// For a block at either end of its chain, the block at the other.
    other_end: Vec<u32>,
    is_head: Vec<bool>,
    repeats: repeats::State,
}

pub fn run(
    function: &mut Function,
    branches: Branches,
    copies: &[Opcode],
    cfg: &mut Cfg,
    flow: &mut Flow,
    state: &mut State,
) {
    let blocks: Few<Block> = function.blocks().collect();
    thread_jumps(function, &blocks, branches.jump);
    tails::merge(function, &blocks, branches.jump);
    let blocks: Few<Block> = function.blocks().collect();
    thread_jumps(function, &blocks, branches.jump);
    cfg.compute(function);
    if flow.compute(function, cfg, &mut Budget(usize::MAX)).is_none() {
        return;
    }
    repeats::drop(function, flow, copies, &mut state.repeats);
    state.weigh_edges(flow);
    state.join_chains(flow);
    let mut order = state.order(flow);
    duplicate_dispatch(function, &order, branches.jump);
    align_loops(function, flow, &order, branches.align);
    order.extend(keep_unreachable_labels(function, cfg, branches.jump));
    function.set_layout(&order);
}

/// Where `inst` goes, if it is a plain jump.
#[inline]
pub fn destination(function: &Function, inst: Option<Inst>, jump: Opcode) -> Option<Block> {
    let inst = inst.filter(|&inst| function.opcode(inst) == jump)?;
    function.operands(inst)[0].block()
}

/// Makes each branch to a block that only jumps go to the destination of that jump.
fn thread_jumps(function: &mut Function, blocks: &[Block], jump: Opcode) {
    for &block in blocks {
        let Some(last) = function.last(block) else { continue };
        if function.opcode(last).is(Properties::COMPUTED) {
            continue;
        }
        for at in function.operand_range(last) {
            let Operand::Block(mut target) = function.pool[at] else { continue };
            for _ in 0..MAX_HOPS {
                let Some(further) = destination(function, function.first(target), jump) else { break };
                target = further;
            }
            function.pool[at] = Operand::Block(target);
        }
    }
}

/// Replaces each jump to a short block that ends in a computed jump with a copy of that block.
fn duplicate_dispatch(function: &mut Function, blocks: &[Block], jump: Opcode) {
    for &block in blocks {
        let Some(last) = function.last(block) else { continue };
        let Some(dispatch) = destination(function, Some(last), jump) else { continue };
        let is_computed = function.last(dispatch).is_some_and(|last| function.opcode(last).is(Properties::COMPUTED));
        if !is_computed || function.insts(dispatch).nth(MAX_DISPATCH).is_some() {
            continue;
        }
        function.remove(block, last);
        for inst in function.insts(dispatch).collect::<Vec<_>>() {
            let opcode = function.opcode(inst);
            let results = function.results(inst).to_vec();
            // The original still names the targets.
            let operands: Vec<_> =
                function.operands(inst).iter().copied().take_while(|operand| operand.block().is_none()).collect();
            let mut b = Builder::new(function);
            b.block = block;
            b.push(opcode, &results, &operands);
        }
    }
}

/// Aligns the block that comes first in `order` of each innermost loop, if it runs more than once in a call and
/// makes no calls itself.
fn align_loops(function: &mut Function, flow: &Flow, order: &[Block], align: Opcode) {
    let mut is_seen = vec![false; flow.loops.len()];
    for &block in order {
        let rank = flow.ranks[block.index()] as usize;
        let index = flow.innermost[rank];
        if index == NONE || is_seen[index as usize] {
            continue;
        }
        is_seen[index as usize] = true;
        let has_inner_loop = flow.loops.get(index as usize + 1).is_some_and(|next| next.parent == index);
        let has_call = || {
            let is_common = |&own: &u32| !flow.is_rare[own as usize];
            let blocks = flow.loops[index as usize].ranks.clone().filter(is_common).map(|own| flow.order[own as usize]);
            blocks.flat_map(|own| function.insts(own)).any(|inst| function.opcode(inst).is(Properties::CALL))
        };
        if !has_inner_loop && flow.frequencies[rank] > 1.0 && !has_call() {
            let mut b = Builder::new(function);
            b.block = block;
            b.before = b.function.first(block);
            b.push(align, &[], &[]);
        }
    }
}

/// Gives the blocks that have labels and that nothing leads to. They stay for their addresses. One that jumps is made
/// to jump to itself, since its destination may be gone.
fn keep_unreachable_labels(function: &mut Function, cfg: &Cfg, jump: Opcode) -> Vec<Block> {
    let labelled = function.labels.iter().map(|&(_, block)| block);
    let mut kept: Vec<Block> = labelled.filter(|&block| !cfg.is_reachable(block)).collect();
    kept.sort_unstable();
    kept.dedup();
    for &block in &kept {
        if let Some(last) = function.last(block)
            && function.opcode(last) == jump
        {
            function.set_operands(last, &[Operand::Block(block)]);
        }
    }
    kept
}

impl State {
    /// Lists the edges that could fall through, the best first.
    fn weigh_edges(&mut self, flow: &Flow) {
        self.edges.clear();
        for from in 0..flow.order.len() as u32 {
            let edges = flow.successors.of(from);
            let factor = |applies: bool, factor: f32| if applies { factor } else { 1.0 };
            // A conditional back edge is left out, so that a loop that tests at its end keeps its shape.
            for edge in edges.iter().filter(|edge| edges.len() == 1 || edges.len() == 2 && edge.to > from) {
                let was_next = flow.order[edge.to as usize].0 == flow.order[from as usize].0 + 1;
                let bonus = factor(edges.len() == 1, ONLY_SUCCESSOR)
                    * factor(flow.predecessors.of(edge.to).len() == 1, ONLY_PREDECESSOR)
                    * factor(was_next, SOURCE_ORDER);
                self.edges.push(WeightedEdge { weight: edge.frequency * bonus, from, to: edge.to });
            }
        }
        self.edges.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    }

    /// Takes each edge in turn that leads from the end of one chain to the start of another.
    fn join_chains(&mut self, flow: &Flow) {
        let count = flow.order.len();
        refill(&mut self.next, count, NONE);
        refill(&mut self.is_head, count, true);
        self.other_end.clear();
        self.other_end.extend(0..count as u32);
        for &WeightedEdge { weight, from, to } in &self.edges {
            let head = self.other_end[from as usize];
            let tail = self.other_end[to as usize];
            let is_minor =
                weight * MAX_FREQUENCY_RATIO < flow.frequencies[from as usize].max(flow.frequencies[to as usize]);
            if self.next[from as usize] == NONE && self.is_head[to as usize] && head != to && !is_minor {
                self.next[from as usize] = to;
                self.is_head[to as usize] = false;
                self.other_end[head as usize] = tail;
                self.other_end[tail as usize] = head;
            }
        }
    }

    /// The blocks, chain by chain. The chains keep the order of their earliest blocks, but the rare ones go last.
    fn order(&self, flow: &Flow) -> Few<Block> {
        let chain = |head: u32| {
            std::iter::successors(Some(head), |&rank| Some(self.next[rank as usize]).filter(|&next| next != NONE))
        };
        let is_rare = |head: u32| head > 0 && chain(head).all(|rank| flow.is_rare[rank as usize]);
        let heads = (0..flow.order.len() as u32).filter(|&rank| self.is_head[rank as usize]);
        let mut ranked: Few<_> = heads.map(|head| (is_rare(head), chain(head).min(), head)).collect();
        ranked.sort_unstable();
        ranked.into_iter().flat_map(|(.., head)| chain(head)).map(|rank| flow.order[rank as usize]).collect()
    }
}
