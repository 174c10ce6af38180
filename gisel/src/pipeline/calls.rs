//! The order of inlining. A function takes in only those of lower levels, so all of one level can be done at once.

use crate::analysis::cfg::Graph;
use crate::optimize::policy::Summary;
use crate::{Module, SymbolId};
use petgraph::visit::{DfsPostOrder, IntoNeighbors};
use std::cmp::Reverse;

/// The call graph of the functions that have been kept for the inliner.
pub(super) struct Calls {
    has_one_call: Vec<bool>,
    /// The functions that each names and that may be inlined, as a [`Graph`] has them.
    starts: Vec<u32>,
    candidates: Vec<u32>,
    levels: Vec<Option<u32>>,
    /// The kept functions by level, and then the largest first.
    order: Vec<SymbolId>,
}

impl Calls {
    /// `summaries` has that of each kept function. `references` has what every function calls, and what it uses otherwise.
    pub fn new<'a>(
        module: &Module,
        summaries: &[Option<&Summary>],
        references: impl Iterator<Item = [&'a [SymbolId]; 2]>,
        is_anchored: &[bool],
    ) -> Calls {
        let mut counts = vec![0; summaries.len()];
        let mut is_exposed = is_anchored.to_vec();
        for [callees, others] in references {
            callees.iter().for_each(|id| counts[id.index()] += 1);
            others.iter().for_each(|id| is_exposed[id.index()] = true);
        }
        let has_one_call: Vec<bool> = module
            .symbols()
            .map(|(id, own)| counts[id.index()] == 1 && !is_exposed[id.index()] && own.is_function())
            .collect();
        let is_candidate = |id: &&SymbolId| {
            summaries[id.index()].is_some_and(|own| own.is_candidate(module, **id, has_one_call[id.index()]))
        };
        let (mut starts, mut candidates) = (vec![0], Vec::new());
        for summary in summaries {
            let named = summary.iter().flat_map(|own| own.callees.iter().chain(&own.others));
            candidates.extend(named.filter(is_candidate).map(|id| id.0));
            starts.push(candidates.len() as u32);
        }
        let mut order: Vec<SymbolId> =
            module.symbols().map(|own| own.0).filter(|id| summaries[id.index()].is_some()).collect();
        order.sort_by_key(|id| Reverse(summaries[id.index()].map(|own| own.size)));
        let levels = levels(Graph(&starts, &candidates), &order);
        order.sort_by_key(|id| levels[id.index()]);
        Calls { has_one_call, starts, candidates, levels, order }
    }

    /// Whether one call is all that needs the function `id`.
    pub fn has_one_call(&self, id: SymbolId) -> bool {
        self.has_one_call[id.index()]
    }

    /// The functions that `id` names and that may be inlined, once for each time.
    pub fn candidates(&self, id: SymbolId) -> impl Iterator<Item = SymbolId> {
        Graph(&self.starts, &self.candidates).neighbors(id.0).map(SymbolId)
    }

    /// The functions of each level, from the lowest.
    pub fn levels(&self) -> impl Iterator<Item = &[SymbolId]> {
        self.order.chunk_by(|&one, &next| !self.is_below(one, next))
    }

    pub fn is_below(&self, one: SymbolId, other: SymbolId) -> bool {
        self.levels[one.index()] < self.levels[other.index()]
    }
}

/// How often the bodies that are left refer to each symbol. One that is anchored has a use that never ends.
pub(super) struct Uses(Vec<usize>);

impl Uses {
    pub fn new(is_anchored: &[bool]) -> Uses {
        Uses(is_anchored.iter().map(|&is_anchored| is_anchored.into()).collect())
    }

    pub fn add(&mut self, references: [&[SymbolId]; 2]) {
        references.into_iter().flatten().for_each(|id| self.0[id.index()] += 1);
    }

    /// Ends one use of `id`, and tells whether that was the last.
    pub fn release(&mut self, id: SymbolId) -> bool {
        self.0[id.index()] -= 1;
        self.0[id.index()] == 0
    }
}

/// The level of each node: one above the highest of its successors, apart from those that lead back to it.
///
/// The search starts at each of `starts` in turn, and a cycle is broken at the node where the search has entered it.
fn levels(graph: Graph, starts: &[SymbolId]) -> Vec<Option<u32>> {
    let mut levels: Vec<Option<u32>> = vec![None; graph.0.len()];
    let mut search = DfsPostOrder::empty(graph);
    for start in starts {
        search.move_to(start.0);
        while let Some(node) = search.next(graph) {
            let highest = graph.neighbors(node).filter_map(|next| levels[next as usize]).max();
            levels[node as usize] = Some(highest.map_or(0, |level| level + 1));
        }
    }
    levels
}
