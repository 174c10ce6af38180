//! Which of the optional integer types a shader has. Each of them is a capability that a device may lack.

use crate::features;
use gisel::dsl::Field;
use gisel::generic::{G_ADD, G_SUB, G_SWITCH};
use gisel::optimize::edit::{instructions, rewrite};
use gisel::shader::BlockType;
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{ResourceKind, Storage};

/// The feature list of `function`.
pub fn features(function: &Function) -> &'static str {
    let all = instructions(function);
    let has_wide_types =
        all.iter().any(|own| function.type_parameters(own.1).iter().any(|ty| ty.is_int() && ty.bits() > 32));
    let keeps_int64 = !has_wide_types || all.iter().any(|own| needs_int64(function, own.1));
    features::of_shader(all.iter().any(|own| needs_int16(function, own.1)), keeps_int64)
}

/// Whether `inst` has f16, whose bits are i16, or i16 in memory, in a scan or as a specialization constant.
fn needs_int16(function: &Function, inst: Inst) -> bool {
    let lanes = function.type_parameters(inst).map(Type::element);
    let is_kept = [G_SPECIALIZED, G_WAVE_FOLD].contains(&function.opcode(inst));
    let has_variable = || function.operands(inst).iter().any(|operand| matches!(operand, Operand::Symbol(_)));
    lanes.contains(&Type::F16) || lanes[0] == Type::I16 && (is_kept || has_variable())
}

/// Whether `inst` cannot do without i64. An optimizer widens counters, so sums can. The bits of an f64 are an i64.
fn needs_int64(function: &Function, inst: Inst) -> bool {
    let (opcode, lanes) = (function.opcode(inst), function.type_parameters(inst).map(Type::element));
    let is_wide_switch = opcode == G_SWITCH && lanes[0].bits() > 32;
    lanes.contains(&Type::F64)
        || is_wide_switch
        || gisel_shader::is_wide(function, inst) && ![G_ADD, G_SUB].contains(&opcode)
}

/// Makes words of what `function` reads and writes as i64 in buffers, unless it needs that type for something else.
pub fn split_wide_accesses(module: &Module, function: &mut Function) -> Result<()> {
    let is_plain_access = |function: &Function, inst: Inst| {
        let Some(at) = [G_READ, G_WRITE].iter().position(|&own| own == function.opcode(inst)) else { return false };
        let variable = module[SymbolId::read(function.operands(inst)[at])].shader();
        let is_flat = match variable.storage {
            Some(Storage::Resource(resource)) => resource.kind != ResourceKind::Typed,
            storage => storage == Some(Storage::Push),
        };
        is_flat
            && !variable.members.as_ref().is_some_and(|block| holds(block, |ty| ty.element() == Type::I64))
            && function.type_parameters(inst)[0].element() == Type::I64
    };
    let mut wide = instructions(function);
    wide.retain(|own| needs_int64(function, own.1));
    if wide.is_empty() || !wide.iter().all(|own| is_plain_access(function, own.1)) {
        return Ok(());
    }
    rewrite(function, |b, inst| Ok(is_plain_access(b.function(), inst).then(|| by_words(b, inst))))
}

fn by_words(b: &mut Builder, inst: Inst) -> Vec<Value> {
    let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
    let words = Type::I32.vector(2 * ty.lanes());
    let mut operands = b.function().operands(inst).to_vec();
    if opcode == G_WRITE {
        operands[0] = b.bitcast(words, Value::read(operands[0])).into();
    }
    b.set_flags(b.function().flags(inst));
    let read = b.build_many(opcode, (opcode == G_READ).then_some(words).as_slice(), &operands);
    b.set_flags(Flags::empty());
    read.into_iter().map(|read| b.bitcast(ty, read)).collect()
}

/// Whether a scalar, a vector or a matrix column anywhere in `block` has a type that `is_wanted`.
pub fn holds(block: &BlockType, is_wanted: fn(Type) -> bool) -> bool {
    match block {
        BlockType::Value { ty, .. } | BlockType::Matrix { column: ty, .. } => is_wanted(*ty),
        BlockType::Array { element, .. } => holds(element, is_wanted),
        BlockType::Struct { members, .. } => members.iter().any(|member| holds(&member.ty, is_wanted)),
        _ => false,
    }
}
