//! Which references outlive each safepoint.

use super::too_large;
use crate::analysis::cfg::Cfg;
use crate::dsl::Field;
use crate::generic::{G_CALL, G_PHI};
use crate::optimize::edit::incoming;
use crate::{Block, Function, Inst, Result, Value};
use std::collections::BTreeSet;
use std::ops::Range;

/// The most references that the edges and the safepoints of one function may have in all.
const MAX_LIVE: usize = 1 << 24;

pub struct Liveness {
    /// The calls that some reference outlives, each with those references.
    pub safepoints: Vec<(Inst, Vec<Value>)>,
    /// For each value, a range of positions in the reverse postorder that covers its life.
    extents: Vec<Option<Range<u32>>>,
    budget: usize,
}

impl Liveness {
    /// Follows the values that `is_tracked` through the blocks of `order`, which is the reverse postorder.
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        order: &[Block],
        is_tracked: impl Fn(Value) -> bool,
    ) -> Result<Liveness> {
        let mut liveness =
            Liveness { safepoints: Vec::new(), extents: vec![None; function.value_count()], budget: MAX_LIVE };
        let live_out = liveness.live_out(function, cfg, order, &is_tracked)?;
        // The walk goes backwards, so positions count down.
        let mut position = u32::MAX;
        for &block in order.iter().rev() {
            let mut live: BTreeSet<Value> = live_out[block.index()].iter().copied().collect();
            position -= 1;
            live.iter().for_each(|&value| liveness.cover(value, position));
            for inst in std::iter::successors(function.last(block), |&inst| function.previous(inst)) {
                // The phis of a block are all defined at one position.
                position -= u32::from(function.opcode(inst) != G_PHI);
                for value in function.results(inst).iter().map(|&result| Value::read(result)) {
                    if live.remove(&value) {
                        liveness.cover(value, position);
                    }
                }
                if function.opcode(inst) == G_CALL && !live.is_empty() {
                    liveness.spend(live.len())?;
                    liveness.safepoints.push((inst, live.iter().copied().collect()));
                }
                let used = function.operands(inst).iter().filter_map(|own| own.value());
                for value in used.filter(|&own| is_tracked(own) && function.opcode(inst) != G_PHI) {
                    live.insert(value);
                    liveness.cover(value, position);
                }
            }
            live.iter().for_each(|&value| liveness.cover(value, position));
        }
        Ok(liveness)
    }

    pub fn extent(&self, value: Value) -> Range<u32> {
        self.extents[value.index()].clone().unwrap_or_default()
    }

    fn cover(&mut self, value: Value, position: u32) {
        self.extents[value.index()].get_or_insert(position..position + 1).start = position;
    }

    fn spend(&mut self, count: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(count).ok_or_else(|| too_large("its stack maps"))?;
        Ok(())
    }

    /// The tracked values that are live at the end of each block. Each is followed from its uses back to its definition.
    fn live_out(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        order: &[Block],
        is_tracked: impl Fn(Value) -> bool,
    ) -> Result<Vec<Vec<Value>>> {
        let mut predecessors = vec![Vec::new(); function.block_count()];
        let mut homes = vec![Function::ENTRY; function.value_count()];
        // Each use has its block, and whether it is at the end of that.
        let mut uses: Vec<(Value, Block, bool)> = Vec::new();
        for &block in order {
            cfg.successors(block).for_each(|successor| predecessors[successor.index()].push(block));
            for inst in function.insts(block) {
                function.results(inst).iter().for_each(|&result| homes[Value::read(result).index()] = block);
                if function.opcode(inst) == G_PHI {
                    uses.extend(
                        incoming(function, inst).filter(|own| is_tracked(own.0)).map(|own| (own.0, own.1, true)),
                    );
                } else {
                    let values = function.operands(inst).iter().filter_map(|own| own.value());
                    uses.extend(values.filter(|&value| is_tracked(value)).map(|value| (value, block, false)));
                }
            }
        }
        uses.sort_unstable();
        uses.dedup();

        let mut live_out = vec![Vec::new(); function.block_count()];
        let mut pending = Vec::new();
        for (value, block, is_at_end) in uses {
            let home = homes[value.index()];
            if is_at_end {
                pending.push(block);
            } else if block != home {
                pending.extend(&predecessors[block.index()]);
            }
            while let Some(block) = pending.pop() {
                self.spend(1)?;
                if live_out[block.index()].last() != Some(&value) {
                    live_out[block.index()].push(value);
                    pending.extend(predecessors[block.index()].iter().filter(|_| block != home));
                }
            }
        }
        Ok(live_out)
    }
}
