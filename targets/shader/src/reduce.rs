//! Making control flow reducible.
//!
//! A cycle with several entries gets a new header, which every edge to those entries passes and which picks the entry
//! by a number. No block is copied, so growth is linear and convergent operations stay where they are.

use gisel::optimize::ssa::{self, Variables};
use gisel::optimize::{clean_up, edit};
use gisel::*;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether each cycle has a single entry.
pub fn is_reducible(flow: &FlowGraph) -> bool {
    let is_natural = |from, to| flow.position(to) > flow.position(from) || flow.dominates(to, from);
    flow.order().iter().all(|&from| flow.successors(from).all(|to| is_natural(from, to)))
}

/// Gives each cycle of `function` a single entry.
pub fn make_reducible(function: &mut Function) -> Result<()> {
    if is_reducible(&FlowGraph::new(function)) {
        return Ok(());
    }
    clean_up(function);
    let flow = FlowGraph::new(function);
    let mut variables = Variables::default();
    let groups = entry_groups(&flow, ssa::linear_budget(function))?;
    let mut b = Builder::new(function);
    let mut detours = FxHashMap::default();
    for entries in groups {
        let header = b.new_block();
        let label = variables.fresh();
        let cases: Vec<(i64, Block)> = (0..).zip(entries).collect();
        // Only one edge is taken at a time, so the entries share their variables, and the header gets few phis.
        let mut shared = FxHashMap::default();
        for &(number, entry) in &cases {
            for &from in flow.predecessors(entry) {
                let detour = b.new_block();
                b.switch_to(detour);
                emit!(b, set(int(Type::I32, number), label));
                b.br(header);
                detours.insert((from, entry), detour);
            }
            let mut counts = FxHashMap::<Type, u32>::default();
            let variable = |ty| {
                let ordinal = *counts.entry(ty).and_modify(|count| *count += 1).or_default();
                *shared.entry((ty, ordinal)).or_insert_with(|| variables.fresh())
            };
            ssa::demote_phis(b.function_mut(), entry, variable, |from| detours[&(from, entry)]);
        }
        b.switch_to(header);
        emit!(b, switch(get(Type::I32, label), cases[0].1, &cases[1..]));
    }
    for &from in flow.order() {
        edit::redirect(function, from, |to| detours.get(&(from, to)).copied().unwrap_or(to));
    }
    variables.repair(function);
    if !ssa::to_phis(function, ssa::linear_budget(function)) {
        return Err(crate::growth::too_many_phis());
    }
    clean_up(function);
    Ok(())
}

/// The entries of each cycle that has several, at every depth. A block costs one of `budget` for each cycle around it.
fn entry_groups(flow: &FlowGraph, mut budget: usize) -> Result<Vec<Vec<Block>>> {
    let mut groups = Vec::new();
    let mut regions = vec![flow.order().to_vec()];
    while let Some(region) = regions.pop() {
        let too_deep = || Error::unsupported("loops nest too deep to give each a single entry");
        budget = budget.checked_sub(region.len()).ok_or_else(too_deep)?;
        let mut graph = DiGraph::<Block, ()>::new();
        let nodes: FxHashMap<Block, NodeIndex> = region.iter().map(|&block| (block, graph.add_node(block))).collect();
        for from in &region {
            graph.extend_with_edges(flow.successors(*from).filter_map(|to| Some((nodes[from], *nodes.get(&to)?))));
        }
        for cycle in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
            let inside: FxHashSet<Block> = cycle.iter().map(|&node| graph[node]).collect();
            let is_entry = |block: &Block| flow.predecessors(*block).iter().any(|from| !inside.contains(from));
            let (entries, rest): (Vec<_>, Vec<_>) = cycle.into_iter().map(|node| graph[node]).partition(is_entry);
            if entries.len() > 1 {
                groups.push(entries);
            }
            regions.push(rest);
        }
    }
    Ok(groups)
}
