//! How the loops of a reducible function nest.

use gisel::{Block, FlowGraph, Function};

/// For each block, the header of the innermost loop around it, leaving out the one that it heads.
pub fn headers(function: &Function, graph: &FlowGraph) -> Vec<Option<Block>> {
    // Inner loops come first, and each then stands as its header. `outer` leads to the outermost header so far.
    let (mut headers, mut outer) = (vec![None; function.block_count()], vec![None::<Block>; function.block_count()]);
    for &header in graph.order().iter().rev() {
        let is_latch = |from: &Block| graph.position(*from) >= graph.position(header);
        let mut pending: Vec<Block> = graph.predecessors(header).iter().copied().filter(is_latch).collect();
        while let Some(mut block) = pending.pop() {
            while block != header {
                let Some(next) = outer[block.index()].replace(header) else {
                    headers[block.index()] = Some(header);
                    pending.extend(graph.predecessors(block));
                    break;
                };
                block = next;
            }
        }
    }
    headers
}

/// For each block, whether there is a way from it out of the function.
pub fn ends(function: &Function, graph: &FlowGraph) -> Vec<bool> {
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
