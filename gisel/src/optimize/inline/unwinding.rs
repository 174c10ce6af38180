//! Where the exceptions go that leave a body which is inlined at an invoke.
//!
//! Its calls become invokes of the caller's pad. Its own pads get the clauses of that one after theirs, and each
//! `G_RESUME` becomes a jump to the code behind those clauses. A `G_RESUME` has no selector to pass on, so a body with
//! one is only inlined where the caller's pad ignores its own.

use super::invoke_of;
use crate::dsl::Field;
use crate::generic::*;
use crate::lists::Few;
use crate::optimize::edit::{incoming, redirect};
use crate::{Block, Builder, Flags, Function, Inst, Module, Opcode, Operand, Traits, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// An invoke whose call is being replaced.
#[derive(Clone, Copy)]
pub struct Site {
    /// The block that has its terminator, and that the phis of the pad will name.
    tail: Block,
    pad: Block,
}

/// The new ways to one pad. Each has the tail whose values it brings to the phis, and its own block.
#[derive(Default)]
struct Ways {
    invokes: Vec<(Block, Block)>,
    /// These have the exception too.
    resumes: Vec<(Block, Block, Value)>,
}

#[derive(Default)]
pub struct Unwinding {
    pads: BTreeMap<Block, Ways>,
}

fn is_clause(opcode: Opcode) -> bool {
    [G_CATCH, G_CATCH_ALL, G_FILTER, G_CLEANUP].contains(&opcode)
}

/// The `G_LANDINGPAD` that starts `block`.
pub fn landing_pad(function: &Function, block: Block) -> Option<Inst> {
    function.first_after_phis(block).filter(|&first| function.opcode(first) == G_LANDINGPAD)
}

fn clauses(function: &Function, pad: Block) -> Few<Inst> {
    let later = std::iter::successors(landing_pad(function, pad), |&inst| function.next(inst)).skip(1);
    later.take_while(|&inst| is_clause(function.opcode(inst))).collect()
}

impl Unwinding {
    /// Turns `invoke`, which is all that `tail` has, into a jump.
    pub fn start(&mut self, function: &mut Function, tail: Block, invoke: Inst) -> Site {
        let (normal, pad) = G_INVOKE::operands(function, invoke, false);
        let mut b = Builder::new(function);
        b.before(tail, invoke);
        b.br(normal);
        function.remove(tail, invoke);
        Site { tail, pad }
    }

    /// Leads what `copy` may throw to `site`. It is the last instruction so far, and the copy of `original`. Tells whether
    /// its block is complete.
    pub fn reroute(
        &mut self,
        module: &Module,
        b: &mut Builder,
        site: Site,
        original: (&Function, Inst),
        copy: Inst,
    ) -> bool {
        let (callee, inst) = original;
        let opcode = callee.opcode(inst);
        let never_throws = || callee.named_callee(inst).is_some_and(|id| module[id].traits.contains(Traits::NOUNWIND));
        let ends_clauses = || !callee.next(inst).is_some_and(|next| is_clause(callee.opcode(next)));
        b.location = b.function.location(copy);
        if opcode == G_CALL && invoke_of(callee, inst).is_none() && !never_throws() {
            let (from, rest) = (b.block, b.new_block());
            b.flags = Flags::LIKELY;
            b.invoke(rest, site.pad);
            b.flags = Flags::empty();
            b.switch_to(rest);
            b.function.edits.splits.push((from, rest));
            self.pads.entry(site.pad).or_default().invokes.push((site.tail, from));
        } else if (opcode == G_LANDINGPAD || is_clause(opcode)) && ends_clauses() {
            for clause in clauses(b.function, site.pad) {
                let operands: Few<Operand> = b.function.operands(clause).into();
                b.push(b.function.opcode(clause), &[], &operands);
            }
        } else if opcode == G_RESUME {
            let exception = Value::read(b.function.operands(copy)[0]);
            b.function.remove(b.block, copy);
            self.pads.entry(site.pad).or_default().resumes.push((site.tail, b.block, exception));
            // It takes the place of the `G_UNREACHABLE` that follows.
            b.br(site.pad);
            return true;
        }
        false
    }

    /// Applies the splits of `function`, and gives the phis of the pads their new entries.
    pub fn finish(&mut self, function: &mut Function) {
        let mut b = Builder::new(function);
        let pads = std::mem::take(&mut self.pads);
        let rests: Vec<Option<Block>> = pads.iter().map(|(&pad, ways)| cut_behind_clauses(&mut b, pad, ways)).collect();
        b.function.apply_splits();
        for ((pad, ways), rest) in pads.into_iter().zip(rests) {
            for phi in b.function.phis(pad).collect::<Few<_>>() {
                let mut all: Vec<_> = incoming(b.function, phi).collect();
                let values: FxHashMap<Block, Value> = all.iter().map(|&(value, from)| (from, value)).collect();
                all.extend(ways.invokes.iter().map(|(tail, from)| (values[tail], *from)));
                b.set_incoming(b.function.result(phi), &all);
                if let Some(rest) = rest {
                    join_behind(
                        &mut b,
                        phi,
                        pad,
                        rest,
                        ways.resumes.iter().map(|(tail, from, _)| (values[tail], *from)),
                    );
                }
            }
            if let Some((landing, rest)) = landing_pad(b.function, pad).zip(rest) {
                join_behind(
                    &mut b,
                    landing,
                    pad,
                    rest,
                    ways.resumes.iter().map(|&(_, from, exception)| (exception, from)),
                );
            }
        }
    }
}

/// If `ways` has resumes, cuts `pad` behind its clauses, makes those go there, and gives the new block.
fn cut_behind_clauses(b: &mut Builder, pad: Block, ways: &Ways) -> Option<Block> {
    let landing = landing_pad(b.function, pad).filter(|_| !ways.resumes.is_empty())?;
    let last = clauses(b.function, pad).last().copied().unwrap_or(landing);
    b.before(pad, b.function.next(last)?);
    let rest = b.split();
    b.br(rest);
    for &(_, from, _) in &ways.resumes {
        redirect(b.function, from, |_| rest);
    }
    Some(rest)
}

/// Makes the first result of `inst`, which is in `pad`, that of a phi in `rest`, where it meets the `others`.
fn join_behind(b: &mut Builder, inst: Inst, pad: Block, rest: Block, others: impl Iterator<Item = (Value, Block)>) {
    let result = b.function.result(inst);
    let own = b.function.add_value(b.ty(result));
    b.function.set_result(inst, own);
    let entries = others.chain([(own, pad)]).flat_map(|(value, from)| [value.into(), Operand::Block(from)]);
    b.before(rest, b.function.first(rest).unwrap_or_default());
    b.push(G_PHI, &[result.into()], &entries.collect::<Vec<_>>());
}
