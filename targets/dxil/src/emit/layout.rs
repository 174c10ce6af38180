//! The order of the blocks: each after those that branch forward to it, and each loop in one piece.

use crate::instructions::Br;
use gisel::{Block, Error, FlowGraph, Function, Result};
use gisel_shader::Loops;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The reachable blocks of `function`.
pub fn order(function: &Function, graph: &FlowGraph) -> Result<Vec<Block>> {
    check_loops(function, graph)?;
    let is_forward = |from, to| graph.position(from) < graph.position(to);
    let depths = Loops::of(function, graph).depths(graph);
    let mut waiting = vec![0; function.block_count()];
    for &block in graph.order() {
        waiting[block.index()] = graph.predecessors(block).iter().filter(|&&from| is_forward(from, block)).count();
    }
    let mut order = Vec::new();
    let mut ready = BinaryHeap::from([(0, Reverse(Function::ENTRY))]);
    while let Some((_, Reverse(block))) = ready.pop() {
        order.push(block);
        for to in graph.successors(block).filter(|&to| is_forward(block, to)) {
            waiting[to.index()] -= 1;
            if waiting[to.index()] == 0 {
                ready.push((depths[to.index()], Reverse(to)));
            }
        }
    }
    Ok(order)
}

/// The validator wants each loop to have one entry and an exit.
fn check_loops(function: &Function, graph: &FlowGraph) -> Result<()> {
    let ends = crate::exits::can_leave(function, graph);
    for &block in graph.order().iter().rev() {
        let is_side_entry = |to| graph.position(to) <= graph.position(block) && !graph.dominates(to, block);
        let problem = if !ends[block.index()] {
            "never ends"
        } else if graph.successors(block).any(is_side_entry) {
            "has several entries"
        } else {
            continue;
        };
        let location = function.last(block).map(|last| function.location(last)).unwrap_or_default();
        return Err(Error::unsupported(format!("DXIL does not allow this loop, which {problem}")).at(location));
    }
    Ok(())
}

/// A number for each block. One that only the block before it jumps to has the number of that.
pub fn labels(function: &Function, graph: &FlowGraph, order: &[Block]) -> Vec<u32> {
    let mut labels = vec![0; function.block_count()];
    for &[before, block] in order.array_windows() {
        let jumps = function.last(before).is_some_and(|last| function.opcode(last) == Br::OPCODE);
        let continues = jumps && graph.predecessors(block) == [before] && function.phis(block).next().is_none();
        labels[block.index()] = labels[before.index()] + u32::from(!continues);
    }
    labels
}
