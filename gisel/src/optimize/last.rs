//! What is settled once nothing more is inlined: the questions to the optimizer, the marks on calls, and the canary.

use super::edit::instructions;
use super::fold::{Branches, fold_constants};
use super::log::deed;
use super::passes::Context;
use crate::analysis::memory::Place;
use crate::dsl::{Argument, Field, Properties};
use crate::generic::*;
use crate::{
    Attributes, Block, Builder, Flags, FlowGraph, Function, Inst, Liberties, Module, PassingFlags, Traits, Type, Value,
};

/// The result of `inst`, if it is a question to the optimizer whose answer is known.
pub(super) fn answer(module: &Module, b: &mut Builder, inst: Inst) -> Option<Value> {
    let opcode = b.function.opcode(inst);
    let subject = b.function.used_values(inst).next()?;
    if opcode == G_IS_CONSTANT {
        b.function.small_constant(subject).map(|_| b.int(Type::I1, 1))
    } else if opcode == G_OBJECT_SIZE {
        let place = Place::new(b.function, subject, 0);
        let size = place.object_size(module, b.function)?;
        Some(b.int(Type::I64, size.saturating_sub(place.offset as u64) as i64))
    } else {
        None
    }
}

/// Gives each question that is left the answer that nothing is known. Tells whether there was one.
pub(super) fn give_up_queries(function: &mut Function, context: &mut Context) -> bool {
    if !function.may_have(Properties::QUERY) {
        return false;
    }
    let mut queries = instructions(function);
    queries.retain(|&(_, inst)| function.opcode(inst).is(Properties::QUERY));
    for &(block, inst) in &queries {
        let first = function.inst_count();
        let mut b = Builder::new(function);
        b.before(block, inst);
        let (mut answers, [ty, _]) = (Vec::new(), b.function.type_parameters(inst));
        let Some(lower) = b.function.opcode(inst).declaration().lower else { continue };
        lower(&mut b, inst, ty, &mut answers);
        for (at, answer) in function.result_range(inst).zip(answers) {
            function.replace(Value::read(function.pool[at]), answer);
        }
        function.remove(block, inst);
        context.log.note_made(function, inst, deed!(NUMBER, "the answer has not been found"), first);
    }
    function.apply_replacements();
    !queries.is_empty()
}

/// Gives up the questions of a function that gets no value numbering, and drops the code that those answers rule out,
/// which may name what is defined nowhere. Tells whether there was one.
pub(crate) fn drop_queries(function: &mut Function, context: &mut Context) -> bool {
    let has_queries = give_up_queries(function, context);
    if has_queries {
        fold_constants(function, Branches::Fold);
    }
    has_queries
}

/// Makes the branches to cold calls unlikely, and lets the calls ahead of a return be jumps.
pub(super) fn mark_calls(function: &mut Function, context: &mut Context, flow: &FlowGraph) {
    let module = context.module;
    let has_tail_calls = module.liberties.contains(Liberties::TAIL_CALLS) && needs_no_frame(function);
    let calls_cold = |function: &Function, block: Block| {
        let callees = function.insts(block).filter(|&inst| function.opcode(inst) == G_CALL);
        callees.filter_map(|call| function.named_callee(call)).any(|id| module[id].traits.contains(Traits::COLD))
    };
    for &block in flow.order() {
        let Some(last) = function.last(block) else { continue };
        let opcode = function.opcode(last);
        if opcode == G_BRCOND && !function.flags(last).contains(Flags::LIKELY) {
            let (condition, yes, no) = G_BRCOND::operands(function, last, false);
            let [yes_is_cold, no_is_cold] =
                [yes, no].map(|to| flow.predecessors(to).len() == 1 && calls_cold(function, to));
            if yes_is_cold != no_is_cold {
                let mut b = Builder::new(function);
                b.before(block, last);
                b.brcond_expecting(condition, yes, no, Some(no_is_cold));
                function.remove(block, last);
            }
        } else if let Some(call) =
            function.previous(last).filter(|&own| has_tail_calls && function.opcode(own) == G_CALL)
            && (opcode == G_RETURN || opcode == G_BR)
        {
            function.set_flags(call, function.flags(call) | Flags::TAIL);
        }
    }
}

/// Whether no callee can be handed an address in the frame of `function`.
fn needs_no_frame(function: &Function) -> bool {
    let parameters = function.first(Function::ENTRY).map_or(&[][..], |entry| function.results(entry));
    !function.attributes.intersects(Attributes::KEEPS_FRAME | Attributes::SETJMP | Attributes::VARIADIC)
        && !has_stack_memory(function)
        && !parameters.iter().any(|&own| Argument::read(own).1.flags.contains(PassingFlags::BYVAL))
}

/// Whether `function` may have a slot or an allocation.
pub(super) fn has_stack_memory(function: &Function) -> bool {
    let is_tied = |inst| function.opcode(inst).is(Properties::FRAME) && function.opcode(inst) != G_LANDINGPAD;
    function.slots().iter().any(|slot| slot.ty.size > 0)
        || function.may_have(Properties::FRAME)
            && function.blocks().flat_map(|block| function.insts(block)).any(is_tied)
}

/// Whether `function` has a canary, and something for it to guard.
pub(super) fn needs_canary(function: &Function) -> bool {
    let has = |attribute| function.attributes.contains(attribute);
    has(Attributes::STACK_PROTECTOR) && (!has(Attributes::PROTECTS_SLOTS) || has_stack_memory(function))
}

pub(super) fn drop_idle_canary(function: &mut Function) {
    if !needs_canary(function) {
        function.attributes -= Attributes::STACK_PROTECTOR | Attributes::PROTECTS_SLOTS;
    }
}
