//! Brings a module of kernels to OpenCL's model: builtins become opcodes, and copies keep their address spaces.

mod atomics;
mod builtins;
mod conversions;
mod dots;
mod groups;
mod images;
mod mangling;
mod scopes;

use crate::features::WITHOUT_ADDRESS64;
use crate::opcodes::OwnOps;
use builtins::Builtin;
use gisel::dsl::{Argument, Field};
use gisel::generic::*;
use gisel::optimize::edit::{each_body, rewrite};
use gisel::*;
use gisel_shader::opcodes::G_SYNC_SCOPE;
use gisel_shader::{EntryPoint, ShaderStage, callee};
use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;

/// The storage class of each address space.
pub const STORAGE_CLASSES: [StorageClass; 5] = {
    use StorageClass::*;
    [Function, CrossWorkgroup, UniformConstant, Workgroup, Generic]
};

pub fn address_bits(module: &Module) -> u32 {
    let architecture = module.triple.as_deref().and_then(|triple| triple.split('-').next()).unwrap_or("");
    if architecture == "spir" || architecture.starts_with("spirv32") { 32 } else { 64 }
}

/// Whether other modules may call the function `symbol`. clang gives each kernel a twin that only kernels call.
pub fn is_exported(symbol: &Symbol) -> bool {
    symbol.linkage == Linkage::External && !symbol.name().starts_with(b"__clang_ocl_kern_imp_")
}

/// The types of the parameters and of the results.
type Signature = (Vec<Type>, Vec<Type>);

pub fn prepare(program: &impl Program) -> Result<Module> {
    let mut roots = Vec::new();
    for (id, symbol) in program.module().symbols() {
        if symbol.is_function() {
            match EntryPoint::of(symbol)? {
                Some(entry) if entry.stage != ShaderStage::Kernel => {
                    return Err(symbol.error(Error::unsupported, "is a shader, and the target takes OpenCL kernels"));
                }
                None if !is_exported(symbol) => {}
                _ => roots.push(id),
            }
        }
    }
    if roots.is_empty() {
        return Err(Error::invalid("the module has no kernel, and exports no function"));
    }
    let mut module = gisel_shader::reachable(program, &roots)?;
    let signature =
        |function: &Function| (function.parameters().map(|x| function.ty(x)).collect(), function.returns.clone());
    let defined: FxHashMap<SymbolId, Signature> =
        module.symbols().filter_map(|(id, _)| Some((id, signature(module.function(id)?)))).collect();
    if let Some(&id) = roots.iter().find(|&&id| module[id].shader().entry.is_some() && !defined[&id].1.is_empty()) {
        return Err(module[id].error(Error::invalid, "is a kernel, so it cannot return a value"));
    }
    let mut builtins = FxHashMap::default();
    let bits = address_bits(&module);
    each_body(&mut module, |module, function| {
        if function.stage() != Stage::Read {
            return Ok(());
        }
        function.features = (bits == 32).then(|| WITHOUT_ADDRESS64.into());
        let mut has_loops = false;
        rewrite(function, |b, inst| {
            let opcode = b.function().opcode(inst);
            if opcode == G_CALL {
                let id = callee(b.function(), inst)?;
                let builtin = builtins.entry(id).or_insert_with(|| Builtin::of(&module[id]));
                match builtin {
                    Some(builtin) => builtin.expand(b, inst, Type::int(bits)).map(Some),
                    None => call(b, inst, &module[id], defined.get(&id)),
                }
            } else if opcode == G_SELECT {
                Ok(images::choose(b, inst))
            } else if opcode == G_SYNC_SCOPE {
                scopes::apply_mark(b, inst);
                Ok(Some(Vec::new()))
            } else if [G_MEMCPY, G_MEMMOVE, G_MEMSET].contains(&opcode) {
                has_loops |= opcode != G_MEMCPY;
                Ok(block_operation(b, inst))
            } else {
                Ok((opcode == G_ENTRY).then(|| entry(b, inst)).flatten())
            }
        })?;
        if has_loops {
            gisel_shader::expand_copies(module, function, true)?;
        }
        crate::lower::refuse_strict(function)
    })?;
    Ok(module)
}

/// A pointer to the result is a plain parameter, so the function keeps the signature that other modules call.
fn entry(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let parameters: Vec<Argument> = b.function().results(inst).iter().map(|&result| Argument::read(result)).collect();
    let is_result = |passing: Passing| passing.flags.contains(PassingFlags::SRET);
    parameters.iter().find(|parameter| is_result(parameter.1))?;
    let plain = |&Argument(x, passing): &Argument| (b.ty(x), if is_result(passing) { Passing::PLAIN } else { passing });
    let entry = b.entry(parameters.iter().map(plain).collect::<Vec<_>>());
    Some(b.function().results(entry).iter().filter_map(|result| result.value()).collect())
}

/// Checks a call that stays one. Only a kernel's parameter can be a copy, so the caller makes those of other functions.
fn call(b: &mut Builder, inst: Inst, callee: &Symbol, signature: Option<&Signature>) -> Result<Option<Vec<Value>>> {
    let function = b.function();
    let mut operands = b.function().operands(inst).to_vec();
    let fit = |operands: &[Operand], types: &[Type]| {
        operands.iter().map(|&x| function.ty(Value::read(x))).eq(types.iter().copied())
    };
    let name = || String::from_utf8_lossy(callee.name());
    if callee.shader().entry.is_some() || function.flags(inst).contains(Flags::VARIADIC) {
        return Err(Error::unsupported(format!("`{}` is a kernel or variadic, so it cannot be called", name())));
    } else if signature.is_some_and(|own| !fit(&operands[1..], &own.0) || !fit(function.results(inst), &own.1)) {
        return Err(Error::invalid(format!("this call does not have the signature of `{}`", name())));
    } else if signature.is_none() && !matches!(callee.definition, Definition::Imported) {
        return Err(Error::unsupported(format!("`{}` is not a function", name())));
    }
    for at in 1..operands.len() {
        let Argument(value, passing) = Argument::read(operands[at]);
        if passing.flags.contains(PassingFlags::BYVAL) {
            let ty = b.ty(value);
            let size = passing.size().max(1);
            let align = Align::new(passing.align().into()).unwrap_or(Align::ONE);
            let slot = b.function_mut().add_slot(DataType::array(Type::I8.into(), size.into()), align);
            let copy = b.frame_index(ty, slot);
            let size = b.int(ty.as_int(), size.into());
            copy_bytes(b, copy, value, size);
            operands[at] = Operand::Argument(copy, Passing::PLAIN);
            b.function_mut().set_operands(inst, &operands);
        }
    }
    Ok(None)
}

fn copy_bytes(b: &mut Builder, to: Value, from: Value, size: Value) {
    let [to, from, size] = [to, from, size].map(|value| Argument(value, Passing::PLAIN));
    b.copy_bytes(to, from, size);
}

/// Takes off the casts to `ptr` that the generic opcodes need. A plain copy is then one instruction.
fn block_operation(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let function = b.function();
    let opcode = b.function().opcode(inst);
    let (to, from, size) = G_MEMCPY::operands(function, inst, false);
    let uncast = |pointer| match function.definition(pointer).filter(|&cast| function.opcode(cast) == G_ADDRSPACE_CAST)
    {
        Some(cast) => G_ADDRSPACE_CAST::operands(function, cast, false).0,
        None => pointer,
    };
    let to = uncast(to);
    let from = uncast(from);
    if function.small_constant(size) == Some(0) {
        return Some(Vec::new());
    } else if opcode != G_MEMCPY {
        b.function_mut().set_operands(inst, &[to, from, size].map(Operand::Value));
        return None;
    }
    let width = b.ty(to).as_int();
    let size = if b.ty(size) == Type::I32 { size } else { b.resize(width, size, false) };
    copy_bytes(b, to, from, size);
    Some(Vec::new())
}
