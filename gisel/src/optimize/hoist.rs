//! Moves what a loop computes anew in each round ahead of it.
//!
//! A definition dominates its uses, so it lies outside a loop around one of them just if it comes before the header in
//! the preorder of the dominator tree.

use super::edit::{may_speculate, redirect};
use super::log::deed;
use super::passes::Context;
use crate::analysis::loops::Loops;
use crate::analysis::memory::{Aliases, Place, writes_memory};
use crate::dsl::Properties;
use crate::generic::{G_BR, G_BRINDIRECT, G_CALL, G_LANDINGPAD, G_PHI};
use crate::lists::refill;
use crate::{Block, Builder, FlowGraph, Function, Inst};
use smallvec::SmallVec;

/// How many loops an instruction may leave.
const MAX_LEVELS: usize = 6;
/// A load stays in a loop that has more writes than this.
const MAX_WRITES: usize = 16;
/// A loop with more instructions than this has too few registers for what only some of its rounds need.
const SMALL_LOOP: usize = 100;

/// What is known of a loop, with the loops in it.
#[derive(Clone, Default)]
struct Summary {
    /// The one block that leads into it, if code can go there or on that edge.
    entry: Option<Block>,
    latch: Block,
    size: usize,
    has_call: bool,
    /// Its writes, up to one too many.
    writes: SmallVec<[Inst; 4]>,
}

#[derive(Default)]
pub(super) struct Hoister {
    summaries: Vec<Summary>,
    /// For each value, twice the rank of the block that defines it. What has been hoisted has one less than its header.
    ranks: Vec<u32>,
}

impl Hoister {
    pub fn run(
        &mut self,
        function: &mut Function,
        context: &mut Context,
        flow: &mut FlowGraph,
        loops: &Loops,
        aliases: &mut Aliases,
    ) {
        if loops.all.is_empty() {
            return;
        }
        aliases.compute(function, flow.order());
        self.summarize(function, flow, loops);
        refill(&mut self.ranks, function.value_count(), 0);
        let blocks = function.block_count();
        for &block in flow.preorder() {
            let innermost = loops.innermost(block);
            // Whether the next instruction runs whenever the loop is entered.
            let mut is_certain = innermost.is_some_and(|index| loops.all[index].header == block);
            let mut next = function.first(block);
            while let Some(inst) = next {
                next = function.next(inst);
                is_certain &= !function.has_effects(inst);
                let site = Site { function, context, flow, loops, aliases, block, inst, is_certain };
                let mut rank = 2 * flow.dominators.rank(block);
                if let Some(left) = innermost.and_then(|index| self.outermost_left(&site, index)) {
                    let header = loops.all[left].header;
                    let preheader = self.preheader(function, left, header);
                    context.log.note(function, inst, deed!(HOIST, "its loop does not change it"));
                    function.remove(block, inst);
                    function.hoist(preheader, inst);
                    rank = 2 * flow.dominators.rank(header) - 1;
                }
                function.defined_values(inst).for_each(|value| self.ranks[value.index()] = rank);
            }
        }
        if function.block_count() > blocks {
            function.apply_splits();
            flow.compute(function);
        }
    }

    fn summarize(&mut self, function: &Function, flow: &FlowGraph, loops: &Loops) {
        refill(&mut self.summaries, loops.all.len(), Summary::default());
        for &block in flow.order() {
            let Some(summary) = loops.innermost(block).map(|index| &mut self.summaries[index]) else { continue };
            for inst in function.insts(block) {
                summary.size += 1;
                summary.has_call |= function.opcode(inst) == G_CALL;
                summary
                    .writes
                    .extend((summary.writes.len() <= MAX_WRITES && writes_memory(function, inst)).then_some(inst));
            }
        }
        for (index, own) in loops.all.iter().enumerate() {
            let is = |inst: Option<Inst>, opcode| inst.is_some_and(|inst| function.opcode(inst) == opcode);
            let can_split = |&from: &Block| {
                !is(function.last(from), G_BRINDIRECT) && !is(function.first_after_phis(own.header), G_LANDINGPAD)
            };
            self.summaries[index].entry = loops.entry(flow, index).filter(can_split);
            self.summaries[index].latch = flow.predecessors(own.header).last().copied().unwrap_or(own.header);
            if let Some(Ok([inner, outer])) = own.parent.map(|parent| self.summaries.get_disjoint_mut([index, parent]))
            {
                outer.size += inner.size;
                outer.has_call |= inner.has_call;
                outer.writes.extend(inner.writes.iter().copied().take(MAX_WRITES + 1 - outer.writes.len()));
            }
        }
    }

    /// The outermost loop that the instruction of `site` can leave, from the loop `innermost` on.
    #[inline]
    fn outermost_left(&self, site: &Site, innermost: usize) -> Option<usize> {
        let Site { function, flow, loops, inst, .. } = *site;
        if function.has_effects(inst) || function.opcode(inst) == G_PHI {
            return None;
        }
        let latest = function.used_values(inst).map(|value| self.ranks[value.index()]).max().unwrap_or(0);
        let (mut from, mut left) = (site.block, None);
        for index in std::iter::successors(Some(innermost), |&index| loops.all[index].parent).take(MAX_LEVELS) {
            let (header, summary) = (loops.all[index].header, &self.summaries[index]);
            let pays = || flow.dominates(from, summary.latch) || !summary.has_call && summary.size <= SMALL_LOOP;
            if latest >= 2 * flow.dominators.rank(header) || !pays() || !site.may_leave(summary, index == innermost) {
                break;
            }
            left = summary.entry.map(|_| index).or(left);
            from = header;
        }
        left
    }

    /// A block whose only successor is `header`, and that is the only way into its loop.
    fn preheader(&mut self, function: &mut Function, index: usize, header: Block) -> Block {
        let entry = self.summaries[index].entry.unwrap_or_default();
        let Some(last) = function.last(entry).filter(|&last| function.opcode(last) != G_BR) else { return entry };
        let mut b = Builder::new(function);
        b.before(entry, last);
        let edge = b.split_edge(entry, header);
        redirect(function, entry, |to| if to == header { edge } else { to });
        self.summaries[index].entry = Some(edge);
        edge
    }
}

/// An instruction in a loop.
#[derive(Clone, Copy)]
struct Site<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    flow: &'a FlowGraph,
    loops: &'a Loops,
    aliases: &'a Aliases,
    block: Block,
    inst: Inst,
    is_certain: bool,
}

impl Site<'_> {
    /// Whether it means the same ahead of the loop that has `summary`, given that its operands are there.
    fn may_leave(&self, summary: &Summary, is_innermost: bool) -> bool {
        let Site { function, inst, aliases, context: &Context { module, .. }, .. } = *self;
        let is_certain = self.is_certain && is_innermost;
        let Some(place) = Place::read_by(function, inst) else {
            return may_speculate(function, inst)
                || is_certain && !function.opcode(inst).is(Properties::READS | Properties::OPAQUE);
        };
        (is_certain || place.is_dereferenceable(module, function))
            && summary.writes.len() <= MAX_WRITES
            && !summary.writes.iter().any(|&write| aliases.may_change(module, function, write, place))
    }
}
