//! Dominance, by the Semi-NCA algorithm on flat arrays.
//!
//! Every input is verified, so this is on the hot path. petgraph's `simple_fast` builds a hash set for each block and
//! is quadratic on deep loop nests; the tests use it as the oracle.

use crate::analysis::cfg::Cfg;
use crate::lists::refill;
use crate::{Block, Function};

const NONE: u32 = u32::MAX;

/// What is known of one reachable block. Nodes are numbered, and refer to each other, in depth-first preorder.
#[derive(Clone, Copy)]
struct Node {
    block: Block,
    /// The parent in the search tree, which path compression moves upwards.
    ancestor: u32,
    semi: u32,
    /// The lowest semidominator on the compressed path.
    lowest: u32,
    dominator: u32,
    /// The head of the list of incoming edges.
    incoming: u32,
    /// The node's subtree in the dominator tree is the interval of `size` numbers from `start`.
    start: u32,
    size: u32,
    used: u32,
}

#[derive(Default)]
pub(crate) struct Dominators {
    numbers: Vec<u32>,
    nodes: Vec<Node>,
    /// An edge's source, and the next edge into the same node.
    edges: Vec<(u32, u32)>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut dominators = Dominators::default();
        dominators.compute(cfg);
        dominators
    }

    pub fn compute(&mut self, cfg: &Cfg) {
        self.search(cfg);
        let Dominators { numbers, nodes, edges, stack } = self;
        for at in (1..nodes.len()).rev() {
            let mut edge = nodes[at].incoming;
            while let Some(&(mut from, next)) = edges.get(edge as usize) {
                let source = from as usize;
                while from as usize > at && nodes[from as usize].ancestor as usize > at {
                    stack.push((from, nodes[from as usize].ancestor));
                    from = nodes[from as usize].ancestor;
                }
                while let Some((child, parent)) = stack.pop() {
                    let parent = nodes[parent as usize];
                    let child = &mut nodes[child as usize];
                    child.ancestor = parent.ancestor;
                    child.lowest = child.lowest.min(parent.lowest);
                }
                nodes[at].semi = nodes[at].semi.min(nodes[source].lowest);
                edge = next;
            }
            nodes[at].lowest = nodes[at].semi;
        }
        for at in 1..nodes.len() {
            while nodes[at].dominator > nodes[at].semi {
                nodes[at].dominator = nodes[nodes[at].dominator as usize].dominator;
            }
        }
        for at in (1..nodes.len()).rev() {
            let Node { dominator, size, .. } = nodes[at];
            nodes[dominator as usize].size += size;
        }
        for at in cfg.post_order().iter().rev().skip(1).map(|block| numbers[block.index()] as usize) {
            let Node { dominator, size, .. } = nodes[at];
            let parent = &mut nodes[dominator as usize];
            let start = parent.start + parent.used;
            parent.used += size;
            nodes[at].start = start;
        }
    }

    fn search(&mut self, cfg: &Cfg) {
        self.numbers.clear();
        self.numbers.resize(cfg.block_count(), NONE);
        self.nodes.clear();
        self.edges.clear();
        self.stack.push((Function::ENTRY.0, 0));
        while let Some((block, from)) = self.stack.pop() {
            if self.numbers[block as usize] == NONE {
                let at = self.nodes.len() as u32;
                self.numbers[block as usize] = at;
                let ancestor = from;
                let dominator = from;
                let incoming = NONE;
                self.nodes.push(Node {
                    block: Block(block),
                    ancestor,
                    semi: at,
                    lowest: at,
                    dominator,
                    incoming,
                    start: 0,
                    size: 1,
                    used: 1,
                });
                self.stack.extend(cfg.successors(Block(block)).map(|successor| (successor.0, at)));
            }
            let node = &mut self.nodes[self.numbers[block as usize] as usize];
            self.edges.push((from, std::mem::replace(&mut node.incoming, self.edges.len() as u32)));
        }
    }

    /// The immediate dominator of `block`. The entry and unreachable blocks have none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        let node = self.nodes.get(self.numbers[block.index()] as usize).filter(|_| block != Function::ENTRY)?;
        Some(self.nodes[node.dominator as usize].block)
    }

    /// Puts the reachable blocks in `order`, which is a preorder of the tree. Siblings are in reverse postorder, so
    /// only the edges that close a cycle lead backwards.
    pub fn preorder(&self, order: &mut Vec<Block>) {
        refill(order, self.nodes.len(), Function::ENTRY);
        for node in &self.nodes {
            order[node.start as usize] = node.block;
        }
    }

    /// Where the preorder has `block`, which is reachable.
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[self.numbers[block.index()] as usize].start
    }

    /// Whether every path from the entry to `block` passes `dominator`. That holds if there is no such path.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let node = |block: Block| self.nodes.get(self.numbers[block.index()] as usize);
        node(block)
            .is_none_or(|inner| node(dominator).is_some_and(|outer| inner.start.wrapping_sub(outer.start) < outer.size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Type};

    #[test]
    fn agrees_with_petgraph_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut function = Function::new(&[Type::I32], &[]);
            let mut b = Builder::new(&mut function);
            let blocks: Vec<Block> = (0..random.usize(1..24)).map(|_| b.new_block()).collect();
            let key = b.parameter(0);
            for &block in [Function::ENTRY].iter().chain(&blocks) {
                b.switch_to(block);
                let cases: Vec<_> = (0..random.i64(0..3)).map(|n| (n, blocks[random.usize(..blocks.len())])).collect();
                b.switch(key, blocks[random.usize(..blocks.len())], &cases);
            }
            let (mut cfg, mut ours) = (Cfg::default(), Dominators::default());
            cfg.compute(&function);
            ours.compute(&cfg);
            let oracle = petgraph::algo::dominators::simple_fast(cfg.graph(), 0);
            for block in function.blocks() {
                assert_eq!(ours.parent(block), oracle.immediate_dominator(block.0).map(Block));
            }
            for (a, b) in function.blocks().flat_map(|a| function.blocks().map(move |b| (a, b))) {
                let expected = oracle.dominators(b.0).is_none_or(|mut chain| chain.any(|block| block == a.0));
                assert_eq!(ours.dominates(a, b), expected, "{a:?} over {b:?}");
            }
        }
    }
}
