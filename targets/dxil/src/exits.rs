//! Which blocks can leave their function. The validator refuses a loop that cannot.

use gisel::{FlowGraph, Function};

/// For each block, whether there is a way from it out of the function.
pub fn can_leave(function: &Function, graph: &FlowGraph) -> Vec<bool> {
    let mut pending =
        Vec::from_iter(graph.order().iter().copied().filter(|&own| graph.successors(own).next().is_none()));
    let mut ends = vec![false; function.block_count()];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut ends[block.index()], true) {
            pending.extend(graph.predecessors(block));
        }
    }
    ends
}
