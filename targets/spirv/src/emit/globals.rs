//! The global variables of kernels, as bytes with pointers among them.

use super::Encoder;
use super::variables::Variable;
use crate::opencl::{STORAGE_CLASSES, address_bits};
use gisel::shader::Storage;
use gisel::{Data, DataRelocation, DataType, Definition, Error, Result, Shape, Symbol, SymbolId, Type};
use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashSet;

/// The most bytes in one array of an initializer, which is one instruction.
const RUN: u64 = 1 << 15;

/// The id and the storage class of the variable `symbol`.
pub fn global(e: &mut Encoder, symbol: SymbolId) -> Option<(u32, StorageClass)> {
    declare_with_pointees(e, symbol).map_err(|error| e.fail(error)).ok()?;
    e.variables.get(&symbol).map(|variable| (variable.id, variable.class))
}

fn data(symbol: &Symbol) -> Result<&Data> {
    match &symbol.definition {
        Definition::Data(data) => Ok(data),
        _ => Err(symbol.error(Error::unsupported, "is not a variable that this module defines, so it has no address")),
    }
}

/// An initializer can only name what comes before it.
fn declare_with_pointees(e: &mut Encoder, root: SymbolId) -> Result<()> {
    let mut pending = vec![(root, false)];
    let mut started = FxHashSet::default();
    while let Some((id, is_ready)) = pending.pop() {
        if is_ready {
            declare(e, id)?;
        } else if !e.variables.contains_key(&id) {
            if !started.insert(id) {
                return Err(e.module[id].error(Error::unsupported, "has an initializer that leads back to itself"));
            }
            pending.push((id, true));
            pending.extend(data(&e.module[id])?.relocations.iter().map(|relocation| (relocation.symbol, false)));
        }
    }
    Ok(())
}

fn declare(e: &mut Encoder, id: SymbolId) -> Result<()> {
    let symbol = &e.module[id];
    let data = data(&e.module[id])?;
    let class = match symbol.shader().address_space {
        _ if symbol.shader().storage == Some(Storage::Workgroup) => StorageClass::Workgroup,
        space @ 1..=3 => STORAGE_CLASSES[space as usize],
        _ => return Err(symbol.error(Error::unsupported, "needs the address space 1, 2 or 3")),
    };
    let is_zero = data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    if data.ty.size > u32::MAX.into() {
        return Err(symbol.error(Error::unsupported, "is larger than the limit of 4 GiB"));
    } else if class == StorageClass::Workgroup && !is_zero {
        return Err(symbol.error(Error::unsupported, "is shared by a workgroup, so it cannot have an initializer"));
    }
    let (ty, initializer) = match class {
        StorageClass::Workgroup => {
            let byte = e.declarations.ty(Type::I8);
            (e.declarations.array(byte, data.ty.size.max(1) as u32), None)
        }
        _ => contents(e, symbol, data).map(|(ty, initializer)| (ty, Some(initializer)))?,
    };
    let d = &mut e.declarations;
    let pointer = d.pointer(class, ty);
    let own = d.fresh();
    d.globals.push(Op::Variable, &[&[pointer, own, class as u32], initializer.as_slice()]);
    d.name(own, symbol.name());
    d.decorate(own, Decoration::Alignment, &[symbol.align.unwrap_or(data.ty.align).bytes()]);
    if data.constant {
        d.decorate(own, Decoration::Constant, &[]);
    }
    e.variables.insert(id, Variable { id: own, class, single: ty, element: ty, resource: None });
    Ok(())
}

/// The type and the initializer of a variable: one array, or a packed struct of arrays and pointers.
fn contents(e: &mut Encoder, symbol: &Symbol, data: &Data) -> Result<(u32, u32)> {
    let mut relocations = data.relocations.clone();
    let mut at = 0;
    let mut types = Vec::new();
    let mut parts = Vec::new();
    relocations.sort_by_key(|relocation| relocation.offset);
    for relocation in relocations.into_iter().map(Some).chain([None]) {
        let end = relocation.map_or(data.ty.size.max(1), |relocation| relocation.offset);
        while at < end {
            let rest = data.bytes.get(at as usize..).unwrap_or_default();
            let count = if rest.is_empty() { end - at } else { RUN.min(end - at) };
            let byte = e.declarations.ty(Type::I8);
            let d = &mut e.declarations;
            types.push(d.array(byte, count as u32));
            parts.push(d.initializer(Type::I8, count as u32, &rest[..rest.len().min(count as usize)]));
            at += count;
        }
        let Some(relocation) = relocation else { break };
        let pointer = (at == end).then(|| pointer(e, &data.ty, relocation)).flatten();
        let (ty, part) =
            pointer.ok_or_else(|| symbol.error(Error::unsupported, "holds an address in a way that SPIR-V cannot"))?;
        types.push(ty);
        parts.push(part);
        at += u64::from(relocation.size);
    }
    if let ([ty], [part]) = (&types[..], &parts[..]) {
        return Ok((*ty, *part));
    }
    let ty = e.declarations.decorated_type(Op::TypeStruct, &types, Decoration::CPacked, &[]);
    let op = if data.relocations.is_empty() { Op::ConstantComposite } else { Op::SpecConstantComposite };
    Ok((ty, e.declarations.constant_of(op, ty, &parts)))
}

/// The type and the constant of an address in a variable of type `whole`.
fn pointer(e: &mut Encoder, whole: &DataType, relocation: DataRelocation) -> Option<(u32, u32)> {
    let mut part = whole;
    let mut at = relocation.offset;
    let wanted = loop {
        (part, at) = match &part.shape {
            Shape::Value(ty) => break *ty,
            Shape::Array(element, _) => (&**element, at.checked_rem(element.size)?),
            Shape::Struct(fields) => {
                let (start, field) = &fields[fields.partition_point(|field| field.0 <= at).checked_sub(1)?];
                (field, at - start)
            }
        };
    };
    let target = *e.variables.get(&relocation.symbol)?;
    let bits = address_bits(e.module);
    let d = &mut e.declarations;
    if relocation.minus.is_some() || u32::from(relocation.size) * 8 != bits {
        return None;
    }
    let byte = d.ty(Type::I8);
    let mut ty = d.pointer(target.class, byte);
    // The offset counts arrays of one byte, since rspirv cannot read a constant chain that has no index.
    let unit = d.array(byte, 1);
    let base = if relocation.addend == 0 { ty } else { d.pointer(target.class, unit) };
    let mut id = d.constant_of(Op::SpecConstantOp, base, &[Op::Bitcast as u32, target.id]);
    if relocation.addend != 0 {
        let offset = d.scalar(Type::int(bits), relocation.addend as u64);
        let zero = d.word(0);
        id = d.constant_of(Op::SpecConstantOp, ty, &[Op::PtrAccessChain as u32, id, offset, zero]);
    }
    if wanted.is_pointer() && super::declarations::class_of(wanted) == StorageClass::Generic {
        ty = d.ty(wanted.element());
        id = d.constant_of(Op::SpecConstantOp, ty, &[Op::PtrCastToGeneric as u32, id]);
    }
    Some((ty, id))
}
