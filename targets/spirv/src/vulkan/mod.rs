//! Brings a shader to Vulkan's model, after the passes that all shader targets share.
//!
//! A buffer that has no [members](members) becomes an array of one scalar, so that each access is a typed access chain
//! whatever its layout was.

mod images;
mod members;
mod types;

pub use types::holds;

use crate::opcodes::OwnOps;
use gisel::dsl::Field;
use gisel::optimize::clean_up;
use gisel::optimize::edit::{each_body, instructions, rewrite};
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{ResourceKind, ShaderStage, Storage, entry_points};
use std::collections::BTreeSet;

pub fn prepare(program: &impl Program) -> Result<Module> {
    let mut module = gisel_shader::prepare(program)?;
    let kind = |module: &Module, id| match Storage::of(&module[id]) {
        Ok(Storage::Resource(resource)) => Some(resource.kind),
        _ => None,
    };
    let mut buffers = BTreeSet::new();
    for (id, entry) in entry_points(&module)? {
        let Definition::Function(mut function) = std::mem::replace(&mut module[id].definition, Definition::Deferred)
        else {
            continue;
        };
        if function.stage() == Stage::Read {
            let is_typed = |id| kind(&module, id) == Some(ResourceKind::Typed);
            let rewritten = rewrite(&mut function, |b, inst| match grid(b, inst, entry.threads) {
                None => texel(b, inst, is_typed),
                size => Ok(size),
            });
            rewritten.map_err(|error| error.in_function(module[id].name()))?;
            rewrite(&mut function, |b, inst| Ok(discard(b, inst).or_else(|| fence(b, inst, entry.stage))))?;
            if instructions(&function).iter().any(|own| function.opcode(own.1) == G_DESCRIPTOR) {
                let rewritten = rewrite(&mut function, |b, inst| images::rewrite(&module, b, inst));
                rewritten.map_err(|error| error.in_function(module[id].name()))?;
                clean_up(&mut function);
            }
            types::split_wide_accesses(&module, &mut function)?;
            let flat = [ResourceKind::Structured, ResourceKind::Bytes, ResourceKind::Uniform].map(Some);
            buffers.extend(gisel_shader::variables(&function).into_iter().filter(|&id| {
                flat.contains(&kind(&module, id)) || matches!(Storage::of(&module[id]), Ok(Storage::Push))
            }));
        }
        module[id].definition = Definition::Function(function);
    }
    let flat = members::keep(&mut module, buffers)?;
    gisel_shader::flatten(&mut module, &Vec::from_iter(flat))?;
    each_body(&mut module, |_, function| {
        if function.stage() == Stage::Read {
            function.features = Some(types::features(function)).filter(|list| !list.is_empty()).map(Into::into);
        }
        crate::lower::refuse_strict(function)
    })?;
    Ok(module)
}

/// The measures of the grid that follow from the size of a workgroup, which is a constant.
fn grid(b: &mut Builder, inst: Inst, threads: Option<[u32; 3]>) -> Option<Vec<Value>> {
    let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
    if ![G_GRID_OFFSET, G_GROUP_SIZE, G_GRID_SIZE].contains(&opcode) {
        return None;
    }
    let (axis,) = G_GROUP_SIZE::operands(b.function(), inst, false);
    let size = i64::from(threads?[usize::from(axis)]);
    let measure = match opcode {
        _ if opcode == G_GRID_OFFSET => b.int(ty, 0),
        _ if opcode == G_GROUP_SIZE => b.int(ty, size),
        _ => emit!(b, mul(group_count(ty, axis), size)),
    };
    Some(vec![measure])
}

/// An access to a typed buffer, as one to four lanes of 32 bits.
fn texel(b: &mut Builder, inst: Inst, is_typed: impl Fn(SymbolId) -> bool) -> Result<Option<Vec<Value>>> {
    let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
    let Some(at) = [G_READ, G_WRITE].iter().position(|&own| own == opcode) else { return Ok(None) };
    let operands = b.function().operands(inst).to_vec();
    let id = SymbolId::read(operands[at]);
    let which = Value::read(operands[at + 1]);
    let index = Value::read(operands[at + 2]);
    if !is_typed(id) {
        return Ok(None);
    } else if ty.lanes() > 4 || ![Type::I32, Type::F16, Type::F32].contains(&ty.element()) {
        return Err(Error::unsupported(format!(
            "a texel has up to four lanes of i32, f16 or f32, so it cannot be {ty}"
        )));
    }
    let lane = if ty.is_int() { Type::I32 } else { Type::F32 };
    let is_half = ty.element() == Type::F16;
    if opcode == G_WRITE {
        let value = Value::read(operands[0]);
        let lanes = emit!(b, lanes(if is_half { fpext(ty.with_element(lane), value) } else { value }));
        let padded: Vec<Value> = lanes.into_iter().cycle().take(4).collect();
        emit!(b, set_buffer_texel(build_vector(&padded), id, which, index));
        return Ok(Some(Vec::new()));
    }
    let whole = b.buffer_texel(lane.vector(4), id, which, index);
    let value = match ty.lanes() {
        _ if !ty.is_vector() => b.lane(whole, 0),
        4 => whole,
        lanes => b.shuffle_vector(whole, whole, &[0, 1, 2][..lanes as usize]),
    };
    Ok(Some(vec![if is_half { b.fptrunc(ty, value) } else { value }]))
}

/// A conditional discard, as a branch around a plain one.
fn discard(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    (b.function().opcode(inst) == G_DISCARD_IF).then(|| {
        let (condition,) = G_DISCARD_IF::operands(b.function(), inst, false);
        let dropped = b.new_block();
        let tail = b.split();
        b.brcond(condition, dropped, tail);
        b.switch_to(dropped);
        b.discard();
        b.br(tail);
        b.before(tail, inst);
        Vec::new()
    })
}

/// Only a compute shader has a workgroup, so a fence in another stage is for the whole device.
fn fence(b: &mut Builder, inst: Inst, stage: ShaderStage) -> Option<Vec<Value>> {
    (b.function().opcode(inst) == G_GROUP_FENCE && stage != ShaderStage::Compute).then(|| {
        b.fence(Ordering::AcqRel);
        Vec::new()
    })
}
