//! Puts a copy of a body in the place of a call.

use super::invoke_of;
use super::unwinding::{Site, Unwinding};
use crate::dsl::{Argument, Field};
use crate::generic::{G_CALL, G_ENTRY, G_RETURN};
use crate::lists::Few;
use crate::optimize::copy::Copier;
use crate::optimize::last::needs_canary;
use crate::{
    Align, Attributes, Block, Builder, DataType, Flags, Function, Inst, Module, Opcode, Operand, PassingFlags, Type,
    Value,
};

/// The attributes that a caller takes on with the code of a callee. The others describe how that is entered and left.
const INHERITED: Attributes = Attributes::STRICTFP
    .union(Attributes::DAZ)
    .union(Attributes::FRAME_POINTER)
    .union(Attributes::NOIMPLICITFLOAT)
    .union(Attributes::NO_JUMP_TABLES)
    .union(Attributes::NOREDZONE)
    .union(Attributes::REALIGN)
    .union(Attributes::PROBED)
    .union(Attributes::NOPLT)
    .union(Attributes::SEGMENTS)
    .union(Attributes::STACK_MAPS)
    .union(Attributes::KEEPS_FRAME);

#[derive(Default)]
pub struct Splicer {
    pub copier: Copier,
    /// The calls in the last copy, in order.
    pub calls: Vec<(Block, Inst)>,
    /// The block and the values of each of its returns.
    returns: Vec<(Block, Few<Value>)>,
    unwinding: Unwinding,
}

impl Splicer {
    /// Replaces `call`, which is in `block`, by `callee`. That may cut `block` behind the call, so of several calls in a
    /// block the last comes first. `implicit` has the operands of [`InlineWith`](super::Decision::InlineWith).
    pub fn splice(
        &mut self,
        module: &Module,
        function: &mut Function,
        block: Block,
        call: Inst,
        callee: &Function,
        implicit: Option<(Opcode, Value)>,
    ) {
        inherit(function, callee);
        self.copier.start(callee, function, Some(function.location(call)));
        self.calls.clear();
        self.returns.clear();
        let mut b = Builder::new(function);
        b.before(block, call);
        for (parameter, at) in callee.parameters().zip(b.function.operand_range(call).skip(1)) {
            let argument = b.function.pool[at];
            self.copier.bind(parameter, pass(&mut b, argument));
        }
        let invoke = invoke_of(b.function, call);
        let returns_at_once = callee.last(Function::ENTRY).is_some_and(|last| callee.opcode(last) == G_RETURN);
        if returns_at_once && invoke.is_none() {
            self.copy_block(module, &mut b, callee, Function::ENTRY, None, implicit);
        } else {
            b.before = b.function.next(call);
            let tail = b.split();
            let site = invoke.map(|invoke| self.unwinding.start(b.function, tail, invoke));
            self.copy_blocks(module, &mut b, callee, tail, site, implicit);
        }
        self.give_results(&mut b, call);
        function.remove(block, call);
        self.copier.finish(callee, function);
    }

    /// Brings the phis and the uses of results up to date, after any number of calls have been replaced.
    pub fn finish(&mut self, function: &mut Function) {
        self.unwinding.finish(function);
        function.apply_replacements();
    }

    /// Copies all of `callee` behind the current block. It returns to `tail`, where `b` then stands.
    fn copy_blocks(
        &mut self,
        module: &Module,
        b: &mut Builder,
        callee: &Function,
        tail: Block,
        site: Option<Site>,
        implicit: Option<(Opcode, Value)>,
    ) {
        for block in callee.blocks() {
            self.copier.blocks[block.index()] = b.new_block();
        }
        b.br(self.copier.blocks[Function::ENTRY.index()]);
        for block in callee.blocks() {
            b.switch_to(self.copier.blocks[block.index()]);
            self.copy_block(module, b, callee, block, site, implicit);
            if self.returns.last().is_some_and(|last| last.0 == b.block) {
                b.br(tail);
            }
        }
        b.before(tail, b.function.first(tail).unwrap_or_default());
    }

    fn copy_block(
        &mut self,
        module: &Module,
        b: &mut Builder,
        callee: &Function,
        block: Block,
        site: Option<Site>,
        implicit: Option<(Opcode, Value)>,
    ) {
        for inst in callee.insts(block) {
            let opcode = callee.opcode(inst);
            if opcode == G_ENTRY {
                continue;
            } else if let Some((_, value)) = implicit.filter(|implicit| implicit.0 == opcode) {
                let copy = self.copier.value(callee, callee.result(inst), b.function);
                b.function.replace(copy, value);
            } else if opcode == G_RETURN {
                let values =
                    callee.used_values(inst).map(|value| self.copier.value(callee, value, b.function)).collect();
                self.returns.push((b.block, values));
                b.location = self.copier.location(callee, inst);
            } else {
                let copy = self.copier.copy(callee, inst, b.function, (b.block, b.before));
                if opcode == G_CALL {
                    // Its slots are the caller's now.
                    b.function.set_flags(copy, callee.flags(inst) - Flags::TAIL);
                    self.calls.push((b.block, copy));
                }
                if let Some(site) = site
                    && self.unwinding.reroute(module, b, site, (callee, inst), copy)
                {
                    return;
                }
            }
        }
    }

    /// Replaces the results of `call` by what the returns give. `b` stands where those meet.
    fn give_results(&mut self, b: &mut Builder, call: Inst) {
        for (index, at) in b.function.result_range(call).enumerate() {
            let result = Value::read(b.function.pool[at]);
            let value = match &self.returns[..] {
                [] => b.undefined(b.ty(result)),
                [(_, values)] => values[index],
                all => {
                    b.phi(b.ty(result), &all.iter().map(|(from, values)| (values[index], *from)).collect::<Few<_>>())
                }
            };
            b.function.replace(result, value);
        }
    }
}

fn inherit(function: &mut Function, callee: &Function) {
    function.attributes |= callee.attributes & INHERITED;
    if needs_canary(callee) {
        let is_unprotected = !function.attributes.contains(Attributes::STACK_PROTECTOR);
        let is_for_slots = is_unprotected || function.attributes.contains(Attributes::PROTECTS_SLOTS);
        function
            .attributes
            .set(Attributes::PROTECTS_SLOTS, is_for_slots && callee.attributes.contains(Attributes::PROTECTS_SLOTS));
        function.attributes |= Attributes::STACK_PROTECTOR;
        if let Some(options) = callee.options.as_ref().filter(|_| is_unprotected) {
            std::sync::Arc::make_mut(function.options.get_or_insert_default()).guard = options.guard.clone();
        }
    }
}

/// The value that the callee gets for `argument`. For `byval` it is the address of a copy.
fn pass(b: &mut Builder, argument: Operand) -> Value {
    let Argument(value, passing) = Argument::read(argument);
    if !passing.flags.contains(PassingFlags::BYVAL) {
        return value;
    }
    let align = Align::new(passing.align().into()).unwrap_or(Align::ONE);
    let slot = b.function.add_slot(DataType::array(Type::I8.into(), passing.size().into()), align);
    let copy = b.frame_index(b.ty(value), slot);
    let size = b.int(Type::I32, passing.size().into());
    b.memcpy(copy, value, size);
    copy
}
