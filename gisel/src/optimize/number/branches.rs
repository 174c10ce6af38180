//! Branches that are decided, or that have a simpler form.

use super::{Exits, Walk};
use crate::IntPredicate::Eq;
use crate::dsl::Field;
use crate::generic::*;
use crate::optimize::fold::case_for;
use crate::optimize::log::deed;
use crate::{Block, Flags, Function, Inst, Traits, Value};

impl Walk<'_> {
    /// Tells whether another terminator has taken the place of `inst`.
    pub(super) fn simplify_branch(&mut self, inst: Inst) -> bool {
        let opcode = self.combiner.function.opcode(inst);
        if opcode == G_BRCOND {
            self.simplify_conditional(inst)
        } else if opcode == G_SWITCH {
            self.simplify_switch(inst)
        } else if opcode == G_BR {
            self.end_at_trap(inst)
        } else {
            opcode == G_INVOKE && self.simplify_invoke(inst)
        }
    }

    /// A front end may let the block of a trap go on, as if that returned.
    fn end_at_trap(&mut self, jump: Inst) -> bool {
        let b = &mut self.combiner.builder;
        if !b.function.previous(jump).is_some_and(|own| [G_TRAP, G_UBSANTRAP].contains(&b.function.opcode(own))) {
            return false;
        }
        b.before(self.block, jump);
        b.unreachable();
        self.state.exits[self.block.index()] = Exits::None;
        self.has_changed_edges = true;
        self.remove(jump, deed!(NUMBER, "the trap ahead of it never returns"))
    }

    fn simplify_conditional(&mut self, inst: Inst) -> bool {
        let function = &mut *self.combiner.builder.function;
        let (condition, yes, no) = G_BRCOND::operands(function, inst, false);
        match self.state.facts.truth(function, self.flow, self.block, condition) {
            Some(holds) => self.jump(inst, if holds { yes } else { no }),
            None if yes == no || is_never_reached(function, no) => self.jump(inst, yes),
            None if is_never_reached(function, yes) => self.jump(inst, no),
            None => {
                if let Some(inner) =
                    negated(function, condition).filter(|_| !function.flags(inst).contains(Flags::LIKELY))
                {
                    function.overwrite(inst, G_BRCOND, &[inner.into(), Block::operand(no), Block::operand(yes)]);
                }
                false
            }
        }
    }

    fn simplify_switch(&mut self, inst: Inst) -> bool {
        let function = &*self.combiner.builder.function;
        let (value, default, cases) = G_SWITCH::operands(function, inst, false);
        let target = |value| Some(case_for(function, inst, function.small_constant(value)?));
        let known = self.state.facts.number(self.flow, self.block, value).map(|key| case_for(function, inst, key));
        if let Some(only) = target(value).or(known) {
            return self.jump(inst, only);
        }
        let (condition, yes, no) = match *cases.of(function) {
            [] => return self.jump(inst, default),
            _ if let Some(select) = self.combiner.fold(value, G_SELECT)
                && let (condition, x, y) = G_SELECT::operands(function, select, false)
                && let Some((yes, no)) = target(x).zip(target(y)) =>
            {
                (Ok(condition), yes, no)
            }
            [key, only] => (Err(key), Block::read(only), default),
            [key, one, _, other] if is_never_reached(function, default) => {
                (Err(key), Block::read(one), Block::read(other))
            }
            _ => {
                self.state.facts.pass_switch(function, inst);
                return false;
            }
        };
        let b = &mut self.combiner.builder;
        let first = b.function.inst_count();
        b.before(self.block, inst);
        let condition = condition.unwrap_or_else(|key| {
            let [key] = b.build(G_CONSTANT, [b.ty(value)], &[key]);
            b.icmp(Eq, value, key)
        });
        b.brcond(condition, yes, no);
        self.has_changed_edges = true;
        self.give_way(inst, deed!(NUMBER, "it has only two ways to go"), first)
    }

    fn simplify_invoke(&mut self, inst: Inst) -> bool {
        let function = &*self.combiner.builder.function;
        let callee = function.previous(inst).and_then(|call| function.named_callee(call));
        let normal = Block::read(function.operands(inst)[0]);
        callee.is_some_and(|id| self.module[id].traits.contains(Traits::NOUNWIND)) && self.jump(inst, normal)
    }

    fn jump(&mut self, inst: Inst, target: Block) -> bool {
        let b = &mut self.combiner.builder;
        let first = b.function.inst_count();
        b.before(self.block, inst);
        b.br(target);
        self.state.exits[self.block.index()] = Exits::Only(target);
        self.has_changed_edges = true;
        self.give_way(inst, deed!(NUMBER, "it always goes one way"), first)
    }
}

fn is_never_reached(function: &Function, block: Block) -> bool {
    function.first(block).is_some_and(|first| function.opcode(first) == G_UNREACHABLE)
}

fn negated(function: &Function, condition: Value) -> Option<Value> {
    let inst = function.definition(condition).filter(|&inst| function.opcode(inst) == G_XOR)?;
    let (inner, ones) = G_XOR::operands(function, inst, false);
    (function.small_constant(ones) == Some(-1)).then_some(inner)
}
