//! From uses to live ranges. The form is SSA, so a value is live on every path back from a use to its one definition.

use super::{Budget, Flow, Liveness, NONE, Span};
use crate::lists::refill;

/// How far a value lives in one block.
#[derive(Clone, Copy)]
pub struct Reach {
    value: u32,
    end: u32,
}

impl Liveness {
    /// Makes the live range of each value, by walking back from its uses to its definition.
    pub(super) fn trace(&mut self, flow: &Flow, budget: &mut Budget) -> Option<()> {
        self.spans.clear();
        refill(&mut self.reaches, flow.order.len(), Reach { value: NONE, end: 0 });
        // The blocks at whose start the current value is live.
        let mut ranks: Vec<u32> = Vec::new();
        for (number, info) in (0..).zip(&self.values) {
            let definition = info.definition;
            self.reaches[definition.rank as usize] = Reach { value: number, end: definition.position + 1 };
            let mut extend = |ranks: &mut Vec<u32>, rank: u32, end: u32| {
                let reach = &mut self.reaches[rank as usize];
                if reach.value == number {
                    reach.end = reach.end.max(end);
                } else {
                    *reach = Reach { value: number, end };
                    ranks.push(rank);
                }
            };
            ranks.clear();
            for site in self.uses.of(number) {
                extend(&mut ranks, site.rank, site.position + 1);
            }
            let mut done = 0;
            while let Some(&rank) = ranks.get(done) {
                for &from in flow.predecessors.of(rank) {
                    extend(&mut ranks, from, self.starts[from as usize + 1]);
                }
                done += 1;
            }
            budget.spend(ranks.len())?;

            ranks.push(definition.rank);
            ranks.sort_unstable();
            let spans = &mut self.spans.items;
            let first = spans.len();
            for &rank in &ranks {
                let start = if rank == definition.rank { definition.position } else { self.starts[rank as usize] };
                let end = self.reaches[rank as usize].end;
                match spans[first..].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => spans.push(Span { start, end, owner: number }),
                }
            }
            self.spans.end_list();
        }
        Some(())
    }
}
