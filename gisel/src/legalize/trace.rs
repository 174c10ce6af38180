//! The record of the legalizer's steps, which also shows a cycle of rules before it fills the memory.

use super::{Decision, Legalizer, Query};
use crate::trace::{Cause, Firing};
use crate::{Error, Inst, Result};

/// How many times one step may be taken again, on the same types, for what it has made itself.
const REPEATS: usize = 16;

impl Legalizer<'_> {
    /// Records that `inst` became the instructions from number `first` on. With no decision, it was split.
    #[cold]
    pub(super) fn note(&mut self, inst: Inst, decision: Option<Decision>, first: usize) -> Result<()> {
        let (function, Some(trace)) = (&*self.b.function, &mut self.trace) else { return Ok(()) };
        let split = (&function.opcode(inst).declaration().source, Cause::Split);
        let (source, cause) = decision.map_or(split, |decision| (decision.source, Cause::Step(decision.action)));
        trace.push(Firing::new(function, inst, source, cause, first));

        let maker = |made: &&Firing| {
            let later = trace.partition_point(|firing| firing.is_before(made.inst));
            trace.get(later).filter(|firing| firing.has_made(made.inst))
        };
        let key = |inst| (function.opcode(inst), function.type_parameters(inst));
        let chain: Vec<&Firing> = std::iter::successors(trace.last(), maker).collect();
        let repeats: Vec<usize> = (0..chain.len()).filter(|&at| key(chain[at].inst) == key(inst)).collect();
        if repeats.len() <= REPEATS {
            return Ok(());
        }
        let line = |firing: &&Firing| {
            let (opcode, [ty, _]) = key(firing.inst);
            format!("\n{} {opcode} on {ty}, by {}", firing.cause, firing.source)
        };
        let cycle: String = chain[1..=repeats[1]].iter().rev().map(line).collect();
        let error = Error::invalid(format!("legalizing {} never ends", function.opcode(inst)));
        Err(error.with_help(format!("these steps form a cycle:{cycle}")))
    }

    /// Records the step that accepts each instruction that is left.
    pub(super) fn note_legal(&mut self) {
        let (function, Some(trace)) = (&*self.b.function, &mut self.trace) else { return };
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            let firing =
                |own: Decision| Firing::new(function, inst, own.source, Cause::Step(own.action), function.inst_count());
            trace.extend(Query::new(self.tables, function, inst).decide().map(firing));
        }
    }
}
