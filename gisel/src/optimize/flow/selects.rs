//! Turns a branch around a few cheap instructions into selects.

use super::Tidier;
use super::join::jump_target;
use crate::generic::{G_BRCOND, G_FCMP, G_SELECT};
use crate::lists::Few;
use crate::optimize::edit::{incoming, may_speculate};
use crate::optimize::log::deed;
use crate::optimize::passes::Context;
use crate::{Block, Builder, Flags, FlowGraph, Function, Inst, Tables, Type, Value};

/// The most instructions in each arm, which will then always run.
const MAX_ARM: usize = 2;
const MAX_SELECTS: usize = 2;
/// A join with more ways in than this is left alone, since each change takes as long as its phis are.
const MAX_ENTRIES: usize = 16;

/// A branch whose two ways meet at once.
struct Diamond {
    head: Block,
    branch: Inst,
    condition: Value,
    /// The block from which each way enters the join: an arm, or else the head.
    sides: [Block; 2],
    join: Block,
}

impl Tidier {
    /// Gives the number of branches that it has replaced.
    pub fn make_selects(&mut self, function: &mut Function, context: &mut Context, flow: &mut FlowGraph) -> usize {
        self.find_labels(function);
        let mut changes = 0;
        for &head in flow.cfg.post_order() {
            if let Some(diamond) =
                self.diamond(function, context.tables, flow, head).filter(|own| own.is_cheap(function, context.tables))
            {
                let first = function.inst_count();
                diamond.flatten(function);
                context.log.note_made(
                    function,
                    diamond.branch,
                    deed!(FLOW, "both its ways are cheap, so they are selected"),
                    first,
                );
                changes += 1;
            }
        }
        if changes > 0 {
            self.prune(function, flow);
        }
        changes
    }

    fn diamond(&self, function: &Function, tables: &Tables, flow: &FlowGraph, head: Block) -> Option<Diamond> {
        let branch = function
            .last(head)
            .filter(|&last| function.opcode(last) == G_BRCOND && !function.flags(last).contains(Flags::LIKELY))?;
        let (condition, yes, no) = G_BRCOND::operands(function, branch, false);
        let after = |arm: Block| {
            let next = jump_target(function, arm)
                .filter(|_| flow.predecessors(arm) == [head] && !self.is_labelled[arm.index()])?;
            let mut body = function.insts(arm).take_while(|&inst| Some(inst) != function.last(arm)).enumerate();
            body.all(|(count, inst)| count < MAX_ARM && is_cheap(function, tables, inst)).then_some(next)
        };
        let (sides, join) = match (after(yes), after(no)) {
            _ if yes == no => return None,
            (Some(one), Some(other)) if one == other => ([yes, no], one),
            (Some(join), _) if join == no => ([yes, head], join),
            (_, Some(join)) if join == yes => ([head, no], join),
            _ => return None,
        };
        (flow.predecessors(join).len() <= MAX_ENTRIES).then_some(Diamond { head, branch, condition, sides, join })
    }
}

fn is_cheap(function: &Function, tables: &Tables, inst: Inst) -> bool {
    let is_word = |ty: Type| ty == Type::TOKEN || tables.bank(ty).is_some() && !ty.is_float() && !ty.is_vector();
    let types = function.type_parameters(inst);
    let has_no_expansion =
        function.opcode(inst).declaration().eval.is_none() || tables.may_be_legal(function.opcode(inst), types[0]);
    may_speculate(function, inst) && types.into_iter().all(is_word) && has_no_expansion
}

impl Diamond {
    /// What `phi` gets from each side.
    fn values(&self, function: &Function, phi: Inst) -> [Value; 2] {
        self.sides.map(|side| incoming(function, phi).find(|own| own.1 == side).unwrap_or_default().0)
    }

    fn is_cheap(&self, function: &Function, tables: &Tables) -> bool {
        let compared = function.definition(self.condition).filter(|&inst| function.opcode(inst) == G_FCMP);
        let compared = compared.map(|inst| function.type_parameters(inst)[0]);
        // A float is selected cheaply only by a mask that a compare of its own type gives.
        let can_select =
            |ty: Type| !ty.is_vector() && tables.may_be_legal(G_SELECT, ty) && (!ty.is_float() || compared == Some(ty));
        let mut differing =
            function.phis(self.join).map(|phi| self.values(function, phi)).filter(|own| own[0] != own[1]).enumerate();
        differing.all(|(count, values)| count < MAX_SELECTS && can_select(function.ty(values[0])))
    }

    fn flatten(&self, function: &mut Function) {
        let Diamond { head, branch, condition, sides, join } = *self;
        for arm in sides.into_iter().filter(|&side| side != head) {
            while let Some(inst) = function.first(arm).filter(|&first| Some(first) != function.last(arm)) {
                function.remove(arm, inst);
                function.hoist(head, inst);
            }
        }
        let mut b = Builder::new(function);
        b.before(head, branch);
        for phi in b.function.phis(join).collect::<Few<_>>() {
            let [yes, no] = self.values(b.function, phi);
            let value = if yes == no { yes } else { b.select(condition, yes, no) };
            let others = incoming(b.function, phi).filter(|own| !sides.contains(&own.1));
            let all: Few<_> = others.chain([(value, head)]).collect();
            b.set_incoming(b.function.result(phi), &all);
        }
        b.br(join);
        function.remove(head, branch);
    }
}
