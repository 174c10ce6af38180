//! Orders allocated blocks so that frequent edges fall through, and rare blocks are out of the way.

use super::flow::Flow;
use super::{Budget, NONE, refill};
use crate::analysis::cfg::Cfg;
use crate::dsl::Properties;
use crate::tables::Branches;
use crate::{Block, Builder, Function, Opcode, Operand};
use std::hash::BuildHasher;

/// The most instructions that are copied to give a block a computed jump of its own, which predicts better.
const DISPATCH: usize = 12;

#[derive(Default)]
pub struct State {
    edges: Vec<(f32, u32, u32)>,
    /// For each block, the one after it, and if it ends its chain at either side the block at the other.
    next: Vec<u32>,
    ends: Vec<u32>,
    is_head: Vec<bool>,
}

pub fn run(function: &mut Function, branches: Branches, cfg: &mut Cfg, flow: &mut Flow, state: &mut State) {
    let blocks: Vec<Block> = function.blocks().collect();
    let destination = |function: &Function, inst: Option<_>| match inst {
        Some(inst) if function.opcode(inst) == branches.jump => function.operands(inst)[0].block(),
        _ => None,
    };
    share_tails(function, &blocks, branches.jump);
    for last in blocks.iter().filter_map(|&block| function.last(block)).collect::<Vec<_>>() {
        for at in
            function.operand_range(last).filter(|_| !function.opcode(last).is(Properties::COMPUTED)).collect::<Vec<_>>()
        {
            let Operand::Block(first) = function.pool[at] else { continue };
            let hops = std::iter::successors(Some(first), |&block| destination(function, function.first(block)));
            function.pool[at] = Operand::Block(hops.take(8).last().unwrap_or(first));
        }
    }
    cfg.compute(function);
    if flow.compute(function, cfg, &mut Budget(usize::MAX)).is_none() {
        return;
    }
    let mut order = state.chain(flow);
    for &block in &order {
        let Some(tail) = destination(function, function.last(block)) else { continue };
        let insts: Vec<_> = function.insts(tail).take(DISPATCH).collect();
        if insts.last().is_some_and(|&last| function.opcode(last).is(Properties::COMPUTED)) {
            function.last(block).into_iter().for_each(|jump| function.remove(block, jump));
            for inst in insts {
                // The original still names the targets.
                let operands: Vec<_> =
                    function.operands(inst).iter().copied().take_while(|own| own.block().is_none()).collect();
                let (opcode, results, mut b) =
                    (function.opcode(inst), function.results(inst).to_vec(), Builder::new(function));
                b.block = block;
                b.push(opcode, &results, &operands);
            }
        }
    }

    let mut is_aligned = vec![false; flow.loops.len()];
    for &block in &order {
        let rank = flow.ranks[block.index()] as usize;
        let own = flow.innermost[rank] as usize;
        let is_innermost =
            own < flow.loops.len() && flow.loops.get(own + 1).is_none_or(|next| next.parent != own as u32);
        if is_innermost && !std::mem::replace(&mut is_aligned[own], true) && flow.frequencies[rank] > 1.0 {
            let mut b = Builder::new(function);
            (b.block, b.before) = (block, b.function.first(block));
            b.push(branches.align, &[], &[]);
        }
    }
    // A label keeps its block, which may only be reached through its address.
    let mut kept: Vec<Block> =
        function.labels.iter().map(|label| label.1).filter(|&block| !cfg.is_reachable(block)).collect();
    kept.sort_unstable();
    kept.dedup();
    for &block in &kept {
        if let Some(jump) = function.last(block).filter(|&last| function.opcode(last) == branches.jump) {
            function.set_operands(jump, &[Operand::Block(block)]);
        }
    }
    order.extend(kept);
    function.set_layout(&order);
}

/// Makes a block that is the same as an earlier one, and goes on to the same place, jump to that one.
fn share_tails(function: &mut Function, blocks: &[Block], jump: Opcode) {
    let mut known = rustc_hash::FxHashMap::default();
    for &block in &blocks[1..] {
        let text = |block| {
            function.insts(block).map(|inst| (function.opcode(inst), function.results(inst), function.operands(inst)))
        };
        let is_joining = function
            .last(block)
            .is_some_and(|last| function.opcode(last) == jump && function.first(block) != Some(last));
        if !is_joining {
            continue;
        }
        let hash = text(block).fold(0, |hash, own| rustc_hash::FxBuildHasher.hash_one((hash, own.0.name(), own.2)));
        let first = *known.entry(hash).or_insert(block);
        if first != block && text(first).eq(text(block)) {
            while let Some(inst) = function.first(block) {
                function.remove(block, inst);
            }
            let mut b = Builder::new(function);
            b.switch_to(block);
            b.push(jump, &[], &[Operand::Block(first)]);
        }
    }
}

impl State {
    /// Joins blocks into chains along the most frequent edges.
    fn chain(&mut self, flow: &Flow) -> Vec<Block> {
        let count = flow.order.len() as u32;
        self.edges.clear();
        for from in 0..count {
            let edges = flow.successors.of(from);
            // Falling through also saves the jump of a block with one successor. A loop that tests at its end keeps its shape.
            for edge in edges.iter().filter(|edge| edges.len() == 1 || edges.len() == 2 && edge.to > from) {
                let saves = if edges.len() == 1 { 1.5 } else { 1.0 };
                let is_alone = flow.predecessors.of(edge.to).len() == 1;
                let was_next = flow.order[edge.to as usize].0 == flow.order[from as usize].0 + 1;
                let weight = saves * if is_alone { 1.2 } else { 1.0 } * if was_next { 1.01 } else { 1.0 };
                self.edges.push((edge.frequency * weight, from, edge.to));
            }
        }
        self.edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        refill(&mut self.next, count as usize, NONE);
        refill(&mut self.is_head, count as usize, true);
        self.ends.clear();
        self.ends.extend(0..count);
        for &(frequency, from, to) in &self.edges {
            let (head, tail) = (self.ends[from as usize], self.ends[to as usize]);
            let is_stray = frequency * 30.0 < flow.frequencies[from as usize].max(flow.frequencies[to as usize]);
            if self.next[from as usize] == NONE && self.is_head[to as usize] && head != to && !is_stray {
                (self.next[from as usize], self.is_head[to as usize]) = (to, false);
                (self.ends[head as usize], self.ends[tail as usize]) = (tail, head);
            }
        }
        let blocks = |head: u32| {
            std::iter::successors(Some(head), |&rank| Some(self.next[rank as usize]).filter(|&next| next != NONE))
        };
        let key = |head: u32| (head > 0 && blocks(head).all(|rank| flow.is_rare(rank)), blocks(head).min());
        let mut heads: Vec<u32> = (0..count).filter(|&rank| self.is_head[rank as usize]).collect();
        heads.sort_by_cached_key(|&head| key(head));
        heads.into_iter().flat_map(blocks).map(|rank| flow.order[rank as usize]).collect()
    }
}
