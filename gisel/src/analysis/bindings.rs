//! Where the bindings of variables hold: from a change up to the next, and on through the blocks that only paths with
//! that same binding reach. A block whose code is all outside the scope of the variable ends the search.

use super::cfg::Cfg;
use crate::debug::{Body, Piece, Position, Span};
use crate::{Block, Function};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// The steps that any function may take, and those for each point besides. After them, a binding ends with its block.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_POINT: usize = 200;
/// A variable in more pieces than this is lost, since each change is compared with each piece.
const MAX_PIECES: usize = 128;

/// An assignment to a piece of a variable, which takes effect at a point.
#[derive(Clone, Copy)]
pub struct Change {
    /// The variable.
    pub variable: u32,
    /// The piece of it.
    pub piece: Piece,
    /// The block.
    pub block: Block,
    /// The point in that block.
    pub point: u32,
    /// The binding from there on, unless the piece is lost.
    pub binding: Option<u32>,
}

#[derive(Clone, Default)]
struct Node {
    points: Range<u32>,
    /// Its position in reverse post-order.
    rank: u32,
    predecessors: SmallVec<[Block; 2]>,
    /// The [numbers](Nest) of the scopes that it has lines in, in order.
    scopes: SmallVec<[u32; 4]>,
    /// The binding of the current piece at the block's start and at its end, and whether the block changes that.
    entry: Option<u32>,
    exit: Option<u32>,
    has_changes: bool,
    is_touched: bool,
    is_queued: bool,
}

impl Node {
    /// Whether it has a line in one of `scopes`, or no line at all.
    fn may_be_in(&self, scopes: &Range<u32>) -> bool {
        let first = self.scopes.get(self.scopes.partition_point(|&own| own < scopes.start));
        self.scopes.is_empty() || first.is_some_and(|&own| own < scopes.end)
    }
}

/// For each scope, its number in pre-order, up to the first number that is not within it.
struct Nest(Vec<Range<u32>>);

impl Nest {
    fn new(body: &Body) -> Nest {
        let inner = || body.scopes.iter().map(|scope| scope.start.scope as usize).enumerate().skip(1);
        let mut sizes = vec![1; body.scopes.len()];
        for (index, outer) in inner().rev() {
            sizes[outer] += sizes[index];
        }
        // A range grows by that of each scope within it.
        let mut ranges = vec![0..1; body.scopes.len()];
        for (index, outer) in inner() {
            let start = ranges[outer].end;
            ranges[outer].end += sizes[index];
            ranges[index] = start..start + 1;
        }
        Nest(ranges)
    }
}

struct Flow {
    cfg: Cfg,
    nodes: Vec<Node>,
    touched: Vec<Block>,
    queue: BinaryHeap<Reverse<u32>>,
    steps: usize,
}

/// Adds the spans for `changes` to `body`. They are in the order of their points, and `blocks` has the first point of
/// each block in that order too.
pub fn add_spans(function: &Function, body: &mut Body, blocks: &[(Block, u32)], changes: &mut [Change]) {
    if changes.is_empty() {
        return;
    }
    let nest = Nest::new(body);
    let mut flow = Flow::new(function, blocks, &body.points, &nest);
    let mut pieces = Vec::new();
    let mut own = Vec::new();
    let mut reaches: FxHashMap<(Block, u32), Vec<Range<u32>>> = FxHashMap::default();
    changes.sort_by_key(|change| change.variable);
    for changes in changes.chunk_by(|one, other| one.variable == other.variable) {
        pieces.clear();
        pieces.extend(changes.iter().filter(|change| change.binding.is_some()).map(|change| change.piece));
        pieces.sort_unstable();
        pieces.dedup();
        let scopes = &nest.0[body.variables[changes[0].variable as usize].scope as usize];
        for &piece in pieces.iter().filter(|_| pieces.len() <= MAX_PIECES) {
            own.clear();
            let as_seen =
                |change: &Change| Change { binding: change.binding.filter(|_| change.piece == piece), ..*change };
            own.extend(changes.iter().filter(|change| change.piece.overlaps(piece)).map(as_seen));
            match &own[..] {
                // The parameters of an inlined call are all bound in one block, and so they reach the same points.
                &[Change { block, point, binding: Some(binding), .. }] => {
                    let reach = reaches.entry((block, scopes.start)).or_insert_with(|| flow.reach(own[0], scopes));
                    let end = flow.nodes[block.index()].points.end;
                    let next = reach.iter().find(|points| points.start == end).map_or(end, |points| points.end);
                    let others = reach.iter().filter(|points| points.start != end).cloned();
                    let all = others.chain((point < next).then_some(point..next));
                    body.spans.extend(all.map(|points| Span { binding, points }));
                }
                _ => flow.follow(&own, scopes, &mut body.spans),
            }
        }
    }
}

impl Flow {
    fn new(function: &Function, blocks: &[(Block, u32)], points: &[Option<Position>], nest: &Nest) -> Flow {
        let mut cfg = Cfg::default();
        cfg.compute(function);
        let mut nodes = vec![Node::default(); function.block_count()];
        let ends = blocks.iter().skip(1).map(|own| own.1).chain([points.len() as u32]);
        for (&(block, start), end) in blocks.iter().zip(ends) {
            let node = &mut nodes[block.index()];
            node.points = start..end;
            for position in points[start as usize..end as usize].iter().flatten().filter(|own| own.line != 0) {
                let number = nest.0[position.scope as usize].start;
                node.scopes.extend((node.scopes.last() != Some(&number)).then_some(number));
            }
            node.scopes.sort_unstable();
        }
        for (rank, &block) in (0..).zip(cfg.post_order().iter().rev()) {
            nodes[block.index()].rank = rank;
            for successor in cfg.successors(block) {
                nodes[successor.index()].predecessors.push(block);
            }
        }
        let steps = BASE_STEPS + STEPS_PER_POINT * points.len();
        Flow { cfg, nodes, touched: Vec::new(), queue: BinaryHeap::new(), steps }
    }

    /// Adds the spans of the one piece that has `changes`, and that is seen in `scopes`.
    fn follow(&mut self, changes: &[Change], scopes: &Range<u32>, spans: &mut Vec<Span>) {
        self.spread(changes, scopes);
        self.retract();
        self.add_spans(changes, spans);
    }

    /// The points in other blocks at which `change` holds, if it is the only one.
    fn reach(&mut self, change: Change, scopes: &Range<u32>) -> Vec<Range<u32>> {
        let point = self.nodes[change.block.index()].points.end;
        let mut spans = Vec::new();
        self.follow(&[Change { point, ..change }], scopes, &mut spans);
        spans.into_iter().map(|span| span.points).collect()
    }

    fn touch(&mut self, block: Block) -> &mut Node {
        let node = &mut self.nodes[block.index()];
        if !std::mem::replace(&mut node.is_touched, true) {
            self.touched.push(block);
        }
        node
    }

    /// Queues the successors of `block` that come after it.
    fn pass_on(&mut self, block: Block) {
        let rank = self.nodes[block.index()].rank;
        for successor in self.cfg.successors(block).take(self.steps) {
            self.steps -= 1;
            let node = &mut self.nodes[successor.index()];
            if node.rank > rank && !std::mem::replace(&mut node.is_queued, true) {
                self.queue.push(Reverse(node.rank));
            }
        }
    }

    /// Carries the bindings forward to the blocks that may be in `scopes`, as if loops kept them.
    fn spread(&mut self, changes: &[Change], scopes: &Range<u32>) {
        for change in changes {
            let node = self.touch(change.block);
            node.has_changes = true;
            node.exit = change.binding;
        }
        for index in 0..self.touched.len() {
            if self.nodes[self.touched[index].index()].exit.is_some() {
                self.pass_on(self.touched[index]);
            }
        }
        while let Some(Reverse(rank)) = self.queue.pop() {
            let order = self.cfg.post_order();
            let block = order[order.len() - 1 - rank as usize];
            self.nodes[block.index()].is_queued = false;
            let node = &self.nodes[block.index()];
            if !node.may_be_in(scopes) || node.predecessors.len() > self.steps {
                continue;
            }
            let earlier = node.predecessors.iter().map(|own| &self.nodes[own.index()]).filter(|own| own.rank < rank);
            let binding = earlier.map(|own| own.exit).reduce(|one, other| one.filter(|_| one == other)).flatten();
            self.steps -= node.predecessors.len();
            if binding.is_some() {
                let node = self.touch(block);
                node.entry = binding;
                if !node.has_changes {
                    node.exit = binding;
                    self.pass_on(block);
                }
            }
        }
    }

    /// Takes the binding from each block that some path reaches with another.
    fn retract(&mut self) {
        let is_disputed = |block: &Block| {
            let node = &self.nodes[block.index()];
            node.entry.is_some() && node.predecessors.iter().any(|own| self.nodes[own.index()].exit != node.entry)
        };
        let mut lost: Vec<Block> = self.touched.iter().copied().filter(is_disputed).collect();
        while let Some(block) = lost.pop() {
            let node = &mut self.nodes[block.index()];
            if node.entry.take().is_some() && !node.has_changes {
                node.exit = None;
                lost.extend(self.cfg.successors(block));
            }
        }
    }

    /// Turns what is known of the blocks into spans, and forgets it.
    fn add_spans(&mut self, mut changes: &[Change], spans: &mut Vec<Span>) {
        let first = spans.len();
        let mut add = |binding: Option<u32>, points: Range<u32>| match (binding, spans[first..].last_mut()) {
            _ if points.is_empty() => {}
            (Some(binding), Some(last)) if last.binding == binding && last.points.end == points.start => {
                last.points.end = points.end;
            }
            (Some(binding), _) => spans.push(Span { binding, points }),
            (None, _) => {}
        };
        self.touched.sort_unstable_by_key(|block| self.nodes[block.index()].points.start);
        for block in self.touched.drain(..) {
            let node = &mut self.nodes[block.index()];
            let mut binding = node.entry.take();
            let mut start = node.points.start;
            while let Some(change) = changes.first().filter(|change| change.block == block) {
                add(binding, start..change.point);
                (binding, start) = (change.binding, change.point);
                changes = &changes[1..];
            }
            add(binding, start..node.points.end);
            (node.exit, node.has_changes, node.is_touched) = (None, false, false);
        }
    }
}
