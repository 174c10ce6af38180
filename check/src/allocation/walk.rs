//! The walk over both functions side by side, to a fixed point.
//!
//! Moves, constants, copies, phis and plain jumps are *silent*: each function runs its own. Every other instruction
//! must come in both, in the same order on every path. A *node* is a pair of those that follows a branch. Blocks are
//! thus never matched, and allocation may split edges and may merge, copy, skip and reorder blocks.
//!
//! The allocated function runs its silent instructions first. They only pass contents on, so it makes no difference to
//! them when the phis give those contents new names.
//!
//! The facts at a node can only shrink. An operand that is missing once is therefore missing at the fixed point too,
//! and is reported at once.

use super::contents::Contents;
use super::moves::is_constant;
use super::pair::Pair;
use super::report::{Point, Problem};
use super::setjmp::Owners;
use gisel::dsl::Properties;
use gisel::generic::G_PHI;
use gisel::native::pseudo::Invoke;
use gisel::{Block, Function, Inst};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

/// An instruction of the original, and the one that stands for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Node {
    old: Point,
    new: Point,
}

/// Where the silent instructions of one function lead.
struct Arrival {
    /// There is none after a loop that is all silent.
    point: Option<Point>,
    has_jumped: bool,
}

pub struct Walk<'w, 'a> {
    pair: &'w Pair<'a>,
    owners: Option<&'w mut Owners>,
    /// For each labelled block of the original, where its labels are now.
    labels: FxHashMap<Block, Vec<Block>>,
    is_laid_out: Vec<bool>,
    states: FxHashMap<Node, Contents>,
    /// The nodes whose state has changed, each with the rank of its block in the original's reverse postorder.
    pending: BTreeSet<(Option<usize>, Node)>,
    /// The blocks that the current run of silent instructions has jumped to.
    visited: FxHashSet<Block>,
}

impl<'w, 'a> Walk<'w, 'a> {
    pub fn new(pair: &'w Pair<'a>, owners: Option<&'w mut Owners>) -> Result<Walk<'w, 'a>, Problem> {
        let moved: FxHashMap<_, _> = pair.after.labels.iter().copied().collect();
        let mut labels: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
        for &(symbol, block) in &pair.before.labels {
            let lost = || Problem::new(format!("the label @{} is gone", pair.module[symbol].name().escape_ascii()));
            labels.entry(block).or_default().push(*moved.get(&symbol).ok_or_else(lost)?);
        }
        let mut is_laid_out = vec![false; pair.after.block_count()];
        for block in pair.after.blocks() {
            is_laid_out[block.index()] = true;
        }
        let (states, pending, visited) = Default::default();
        Ok(Walk { pair, owners, labels, is_laid_out, states, pending, visited })
    }

    pub fn run(mut self) -> Result<(), Problem> {
        let mut contents = Contents::default();
        let new = self.run_allocated(Function::ENTRY, self.pair.after.first(Function::ENTRY), &mut contents)?;
        let old = self.run_original(Function::ENTRY, self.pair.before.first(Function::ENTRY), &mut contents);
        if let Some(node) = self.meet_up(&old, &new, &contents)? {
            self.join(node, contents);
        }
        // Whole sweeps visit a loop's header once for all its back edges.
        let mut next = self.pending.first().copied();
        while let Some(current @ (_, node)) = next {
            self.pending.remove(&current);
            self.visit(node)?;
            next = self.pending.range((Excluded(current), Unbounded)).next().or(self.pending.first()).copied();
        }
        Ok(())
    }

    /// Runs both functions from `node` until either branches.
    fn visit(&mut self, mut node: Node) -> Result<(), Problem> {
        let Pair { before, after, .. } = self.pair;
        let mut contents = self.states[&node].clone();
        loop {
            let Node { old, new } = node;
            self.step(node, &mut contents).map_err(|problem| problem.at(Some(old), Some(new)))?;
            if before.opcode(old.inst).is(Properties::TERMINATOR) {
                return self.branch(node, &contents);
            }
            let new = self.run_allocated(new.block, after.next(new.inst), &mut contents)?;
            let old = self.run_original(old.block, before.next(old.inst), &mut contents);
            let Some(next) = self.meet_up(&old, &new, &contents)? else { return Ok(()) };
            if old.has_jumped || new.has_jumped {
                self.join(next, contents);
                return Ok(());
            }
            node = next;
        }
    }

    fn step(&mut self, Node { old, new }: Node, contents: &mut Contents) -> Result<(), Problem> {
        let pair = self.pair;
        pair.run_original(old.inst, new.inst, contents)?;
        if let Some(owners) = &mut self.owners {
            for place in pair.after.results(new.inst).iter().filter_map(|&result| pair.place(result)) {
                owners.note_write(place);
            }
            // A target's own `setjmp` need not be a call, but it has an effect.
            let opcode = pair.after.opcode(new.inst);
            if opcode.is(Properties::CALL | Properties::WRITES) && !opcode.is(Properties::TERMINATOR) {
                owners.return_again(contents);
            }
        }
        Ok(())
    }

    /// Follows each edge from the terminators at `node`.
    fn branch(&mut self, node: Node, contents: &Contents) -> Result<(), Problem> {
        let Pair { before, after, original, .. } = self.pair;
        let at_node = |problem: Problem| problem.at(Some(node.old), Some(node.new));
        for (old, new) in self.edges(node).map_err(at_node)? {
            self.check_target(new).map_err(at_node)?;
            let mut contents = contents.clone();
            let new = self.run_allocated(new, after.first(new), &mut contents)?;
            contents = original.cross(node.old.block, old, &contents);
            let old = self.run_original(old, before.first(old), &mut contents);
            if let Some(next) = self.meet_up(&old, &new, &contents)? {
                self.join(next, contents);
            }
        }
        Ok(())
    }

    /// The blocks that the two terminators go to in the same cases.
    fn edges(&self, Node { old, new }: Node) -> Result<Vec<(Block, Block)>, Problem> {
        let Pair { before, after, .. } = self.pair;
        let opcode = before.opcode(old.inst);
        // The unwinder comes to the pad from the last call of the block, through the moves that follow that call.
        if opcode == Invoke::OPCODE && has_call(before, old.block) && !has_call(after, new.block) {
            return Err(Problem::new("the call that unwinds is no longer in the block of its invoke"));
        }
        let mut edges = Vec::new();
        if opcode.is(Properties::COMPUTED) {
            // It goes to where a label is, whichever blocks it lists.
            for target in targets(before, old.inst) {
                edges.extend(self.labels.get(&target).into_iter().flatten().map(|&moved| (target, moved)));
            }
        } else if targets(before, old.inst).count() == targets(after, new.inst).count() {
            edges.extend(targets(before, old.inst).zip(targets(after, new.inst)));
        } else {
            return Err(Problem::new("it has another number of successors than the original"));
        }
        edges.sort_unstable();
        edges.dedup();
        Ok(edges)
    }

    fn check_target(&self, block: Block) -> Result<(), Problem> {
        if self.is_laid_out.get(block.index()) == Some(&true) {
            return Ok(());
        }
        Err(Problem::new(format!("it goes to bb.{}, which is not in the layout", block.index())))
    }

    /// Runs the silent instructions of the allocated function, from `next` in `block` on.
    fn run_allocated(
        &mut self,
        mut block: Block,
        mut next: Option<Inst>,
        contents: &mut Contents,
    ) -> Result<Arrival, Problem> {
        let after = self.pair.after;
        self.visited.clear();
        loop {
            let inst = next.ok_or_else(|| Problem::new(format!("bb.{} has no terminator", block.index())))?;
            let point = Point { block, inst };
            let here = |problem: Problem| problem.at(None, Some(point));
            next = after.next(inst);
            if let Some(target) = self.destination(after, inst) {
                self.check_target(target).map_err(here)?;
                if !self.visited.insert(target) {
                    return Ok(Arrival { point: None, has_jumped: true });
                }
                block = target;
                next = after.first(target);
            } else if let Some(place) = self.pair.run_added(inst, contents).map_err(here)? {
                if let Some(owners) = &mut self.owners {
                    owners.note_write(place);
                }
            } else if !self.is_padding(after, inst) {
                return Ok(Arrival { point: Some(point), has_jumped: !self.visited.is_empty() });
            }
        }
    }

    /// The same for the original, where only the phis do anything.
    fn run_original(&mut self, mut block: Block, mut next: Option<Inst>, contents: &mut Contents) -> Arrival {
        let Pair { before, moves, original, .. } = self.pair;
        self.visited.clear();
        loop {
            let inst = next.expect("a block of the original ends in a terminator");
            next = before.next(inst);
            if let Some(target) = self.destination(before, inst) {
                if !self.visited.insert(target) {
                    return Arrival { point: None, has_jumped: true };
                }
                *contents = original.cross(block, target, contents);
                block = target;
                next = before.first(target);
                continue;
            }
            let is_silent = before.opcode(inst) == G_PHI
                || moves.copied(before, inst).is_some()
                || is_constant(before, inst, before.slots().len())
                || self.is_padding(before, inst);
            if !is_silent {
                return Arrival { point: Some(Point { block, inst }), has_jumped: !self.visited.is_empty() };
            }
        }
    }

    /// Where `inst` goes, if it is a plain jump.
    fn destination(&self, function: &Function, inst: Inst) -> Option<Block> {
        let (jump, _) = self.pair.tables.branches()?;
        if function.opcode(inst) == jump { targets(function, inst).next() } else { None }
    }

    fn is_padding(&self, function: &Function, inst: Inst) -> bool {
        self.pair.tables.branches().is_some_and(|(_, align)| function.opcode(inst) == align)
    }

    /// The node that both functions have come to, or none if both loop for ever.
    fn meet_up(&mut self, old: &Arrival, new: &Arrival, contents: &Contents) -> Result<Option<Node>, Problem> {
        if let Some(owners) = &mut self.owners {
            owners.settle(contents);
        }
        match (old.point, new.point) {
            (Some(old), Some(new)) => Ok(Some(Node { old, new })),
            (None, None) => Ok(None),
            (old, new) => Err(Problem::new("only one function gets here, and the other loops for ever").at(old, new)),
        }
    }

    fn join(&mut self, node: Node, contents: Contents) {
        if let Some(known) = self.states.get_mut(&node) {
            if !known.meet(&contents) {
                return;
            }
        } else {
            self.states.insert(node, contents);
        }
        self.pending.insert((self.pair.original.flow.position(node.old.block), node));
    }
}

fn targets(function: &Function, terminator: Inst) -> impl Iterator<Item = Block> {
    function.operands(terminator).iter().filter_map(|operand| operand.block())
}

fn has_call(function: &Function, block: Block) -> bool {
    function.insts(block).any(|inst| function.opcode(inst).is(Properties::CALL))
}
