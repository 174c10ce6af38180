//! The encodings of pointers, and of the loads, stores and atomics that go through them.

use super::declarations::class_of;
use super::{Encoder, Word};
use crate::instructions::Id;
use crate::opcodes::WHOLE;
use gisel::{Error, Slot, SymbolId, Type};
use gisel_shader::ShaderStage;
use rspirv::spirv::{BuiltIn, Capability, Decoration, MemoryAccess, Op, Scope, StorageClass};

/// What a typed pointer points to.
#[derive(Clone, Copy)]
pub(super) struct Pointee {
    pub class: StorageClass,
    pub ty: u32,
}

/// Adds a variable of type `ty` to the function.
pub fn local(e: &mut Encoder, ty: u32) -> u32 {
    let pointer = e.declarations.pointer(StorageClass::Function, ty);
    let id = e.declarations.fresh();
    e.frame.locals.push(Op::Variable, &[&[pointer, id, StorageClass::Function as u32]]);
    id
}

pub fn slot(e: &mut Encoder, result: Id, slot: Slot) {
    let id = e.frame.slots.get(&slot).copied().unwrap_or_else(|| {
        let own = &e.function.slots()[slot.index()];
        let size = u32::try_from(own.ty.size).unwrap_or_else(|_| {
            e.fail(Error::unsupported("this object is larger than the limit of 4 GiB"));
            0
        });
        let byte = e.declarations.ty(Type::I8);
        let ty = e.declarations.array(byte, size.max(1));
        let id = local(e, ty);
        e.declarations.decorate(id, Decoration::Alignment, &[own.align.bytes()]);
        *e.frame.slots.entry(slot).or_insert(id)
    });
    if class_of(e.function.ty(result.0)) != StorageClass::Function {
        e.fail(Error::unsupported("a stack slot is in address space 0"));
    }
    e.define(Op::Bitcast, result, &[id]);
}

pub fn address(e: &mut Encoder, result: Id, symbol: SymbolId, offset: i64) {
    let Some((id, class)) = super::globals::global(e, symbol) else { return };
    let ty = e.function.ty(result.0);
    let byte = e.declarations.ty(Type::I8);
    let bytes = e.declarations.pointer(class, byte);
    let mut id = e.temporary(Op::Bitcast, bytes, &[id]);
    if offset != 0 {
        let offset = e.declarations.scalar(ty.as_int(), offset as u64);
        id = e.temporary(Op::PtrAccessChain, bytes, &[id, offset]);
    }
    convert(e, result, id, class);
}

pub fn cast(e: &mut Encoder, result: Id, pointer: Id) {
    let id = pointer.word(e);
    convert(e, result, id, class_of(e.function.ty(pointer.0)));
}

fn convert(e: &mut Encoder, result: Id, pointer: u32, from: StorageClass) {
    use StorageClass::{Generic, UniformConstant};
    match (from, class_of(e.function.ty(result.0))) {
        (from, to) if from == to => e.alias(result, pointer),
        (from, Generic) if from != UniformConstant => e.define(Op::PtrCastToGeneric, result, &[pointer]),
        (Generic, to) if to != UniformConstant => e.define(Op::GenericCastToPtr, result, &[pointer]),
        (from, to) => {
            e.fail(Error::unsupported(format!("a pointer to {from:?} memory cannot become one to {to:?} memory")))
        }
    }
}

pub fn checked_cast(e: &mut Encoder, result: Id, pointer: Id) {
    let operands = [pointer.word(e), class_of(e.function.ty(result.0)) as u32];
    e.define(Op::GenericCastToPtrExplicit, result, &operands);
}

pub fn scoped(e: &mut Encoder, result: Id, pointer: Id, scope: Id) {
    let pointer = pointer.word(e);
    let scope = scope.word(e);
    e.frame.scopes.insert(result.0, scope);
    e.alias(result, pointer);
}

pub fn chain(e: &mut Encoder, result: Id, symbol: SymbolId, indices: impl Iterator<Item = Id>) {
    let Some(variable) = e.variable(symbol) else { return };
    let pointee = Pointee { class: variable.class, ty: variable.element };
    let indices = indices.map(|index| index.word(e)).collect::<Vec<_>>();
    let id = variable.chain(e, pointee.ty, &indices);
    e.frame.chains.insert(result.0, pointee);
    e.alias(result, id);
}

/// A pointer into `symbol`, along `indices`. Each comes with its number, if it is a constant.
fn descend(e: &mut Encoder, result: Id, symbol: SymbolId, indices: &[(u32, Option<u32>)]) {
    let Some(variable) = e.variable(symbol) else { return };
    let picks = usize::from(variable.resource.is_some_and(|resource| resource.count != 1));
    let mut numbers = indices.iter().skip(picks).map(|index| index.1);
    let Some(ty) = numbers.try_fold(variable.single, |ty, number| e.declarations.inner(ty, number)) else {
        return e.fail(e.module[symbol].error(Error::invalid, "has no such member"));
    };
    let id = variable.chain(e, ty, &indices.iter().map(|index| index.0).collect::<Vec<_>>());
    e.frame.chains.insert(result.0, Pointee { class: variable.class, ty });
    e.alias(result, id);
}

pub fn member(e: &mut Encoder, result: Id, symbol: SymbolId, indices: impl Iterator<Item = Id>) {
    let indices: Vec<_> = indices.map(|index| (index.word(e), e.constant(index))).collect();
    descend(e, result, symbol, &indices);
}

pub fn part(e: &mut Encoder, result: Id, symbol: SymbolId, number: u32) {
    let parts = gisel_shader::parts(&e.module[symbol]).unwrap_or_default();
    let Some(part) = parts.get(number as usize) else {
        return e.fail(e.module[symbol].error(Error::invalid, "has no such part"));
    };
    let indices: Vec<_> = part.path.iter().map(|&index| (e.declarations.word(index), Some(index))).collect();
    descend(e, result, symbol, &indices);
}

pub fn numbered(e: &mut Encoder, result: Id, number: u32, like: Id) {
    let ty = e.type_of(like);
    let id = e.frame.numbered.get(&number).copied().unwrap_or_else(|| local(e, ty));
    e.frame.numbered.insert(number, id);
    e.frame.chains.insert(result.0, Pointee { class: StorageClass::Function, ty });
    e.alias(result, id);
}

pub fn length(e: &mut Encoder, result: Id, buffer: SymbolId, which: Id, member: u32) {
    let Some(variable) = e.variable(buffer) else { return };
    let block = variable.pick(e, which);
    e.define(Op::ArrayLength, result, &[block, member]);
}

pub fn builtin(e: &mut Encoder, result: Id, builtin: u32, axis: u8) {
    let own = e.function.ty(result.0);
    let is = |names: [BuiltIn; 2]| names.iter().any(|&name| name as u32 == builtin);
    let is_of_lane = is([BuiltIn::SubgroupSize, BuiltIn::SubgroupLocalInvocationId]);
    if !is_of_lane {
        e.only_in(ShaderStage::Compute);
    }
    if e.is_shader && (is_of_lane || is([BuiltIn::SubgroupId, BuiltIn::NumSubgroups])) {
        e.declarations.require(Capability::GroupNonUniform);
    }
    let d = &mut e.declarations;
    let is_flat = e.frame.stage == Some(ShaderStage::Fragment);
    let ty = d.ty(if axis < WHOLE { own.vector(3) } else { own });
    let id = *e.builtins.entry((builtin, is_flat)).or_insert_with(|| {
        let pointer = d.pointer(StorageClass::Input, ty);
        let id = d.fresh();
        d.globals.push(Op::Variable, &[&[pointer, id, StorageClass::Input as u32]]);
        d.decorate(id, Decoration::BuiltIn, &[builtin]);
        if is_flat {
            d.decorate(id, Decoration::Flat, &[]);
        }
        if !e.is_shader {
            d.decorate(id, Decoration::Constant, &[]);
        }
        id
    });
    e.frame.demands.interface.insert(id);
    let whole = e.temporary(Op::Load, ty, &[id]);
    if axis < WHOLE { e.define(Op::CompositeExtract, result, &[whole, axis.into()]) } else { e.alias(result, whole) }
}

/// `pointer`, ready to reach a value of the type of `value`.
fn typed(e: &mut Encoder, pointer: Id, value: Id) -> (u32, Pointee) {
    if let Some(&pointee) = e.frame.chains.get(&pointer.0) {
        return (pointer.word(e), pointee);
    }
    let pointee = Pointee { class: class_of(e.function.ty(pointer.0)), ty: e.type_of(value) };
    let ty = e.declarations.pointer(pointee.class, pointee.ty);
    (e.converted(pointer, ty), pointee)
}

/// `head`, and the memory operands if there are any.
fn with_memory_operands(head: &[u32], volatile: u8, align: u32) -> Vec<u32> {
    let mut access = MemoryAccess::empty();
    access.set(MemoryAccess::VOLATILE, volatile != 0);
    access.set(MemoryAccess::ALIGNED, align != 0);
    head.iter().copied().chain([access.bits(), align].into_iter().filter(|&word| word != 0)).collect()
}

pub fn load(e: &mut Encoder, result: Id, pointer: Id, volatile: u8, align: u32) {
    let (pointer, pointee) = typed(e, pointer, result);
    e.define_from(Op::Load, result, pointee.ty, &with_memory_operands(&[pointer], volatile, align));
}

fn check_writable(e: &mut Encoder, pointee: Pointee) {
    if pointee.class == StorageClass::UniformConstant {
        e.fail(Error::invalid("constant memory cannot be written, and has no atomics"));
    }
}

pub fn store(e: &mut Encoder, pointer: Id, x: Id, volatile: u8, align: u32) {
    let (pointer, pointee) = typed(e, pointer, x);
    check_writable(e, pointee);
    let x = e.converted(x, pointee.ty);
    e.code.push(Op::Store, &[&with_memory_operands(&[pointer, x], volatile, align)]);
}

pub fn atomic(e: &mut Encoder, op: Op, result: Option<Id>, pointer: Id, semantics: &[u32], values: &[Id]) {
    let Some(like) = result.or(values.first().copied()) else { return };
    let given = e.frame.scopes.get(&pointer.0).copied();
    let (pointer, pointee) = typed(e, pointer, like);
    check_writable(e, pointee);
    if e.function.ty(like.0) == Type::I64 {
        e.declarations.require(Capability::Int64Atomics);
    }
    let scope = if pointee.class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::Device };
    let mut operands = vec![pointer, given.unwrap_or_else(|| e.declarations.word(scope as u32))];
    operands.extend(semantics.iter().map(|&bits| e.declarations.word(bits)));
    operands.extend(values.iter().map(|&value| e.converted(value, pointee.ty)));
    match result {
        Some(result) => e.define_from(op, result, pointee.ty, &operands),
        None => e.code.push(op, &[&operands]),
    }
}
