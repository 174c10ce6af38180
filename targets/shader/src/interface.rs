//! Finding the entry points of a module, and checking that its code uses the pipeline's variables as they are declared.

use crate::opcodes::*;
use crate::{ImageAccess, parts};
use gisel::dsl::{Field, Properties};
use gisel::optimize::edit::instructions;
use gisel::shader::{EntryPoint, Image, Port, Resource, ResourceKind, Storage};
use gisel::*;

/// The entry points that `module` defines. It is an error to have none.
pub fn entry_points(module: &Module) -> Result<Vec<(SymbolId, EntryPoint)>> {
    let mut entries = Vec::new();
    for (id, symbol) in module.symbols() {
        if symbol.is_function() {
            entries.extend(EntryPoint::of(symbol)?.map(|entry| (id, entry)));
        }
    }
    let help = "give a function the attributes \"stage\"=\"compute\" \"threads\"=\"64,1,1\", or `[numthreads]` in HLSL";
    if entries.is_empty() { Err(Error::invalid("the module has no entry point").with_help(help)) } else { Ok(entries) }
}

/// The contents of the variable `symbol`.
pub(crate) fn data(symbol: &Symbol) -> Result<&Data> {
    match &symbol.definition {
        Definition::Data(data) => Ok(data),
        _ => Err(symbol.error(Error::unsupported, "is not a variable that this module defines")),
    }
}

/// Checks that inputs, outputs, textures and samplers are used as they are declared.
pub(crate) fn check_uses(module: &Module, function: &Function) -> Result<()> {
    for (_, inst) in instructions(function) {
        check_use(module, function, inst).map_err(|error| error.at(function.location(inst)))?;
    }
    Ok(())
}

fn check_use(module: &Module, function: &Function, inst: Inst) -> Result<()> {
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    if let Some(access) = ImageAccess::of(module, function, inst)? {
        return access.check(module, function, inst);
    } else if !GRAPHICS.contains(&opcode) {
        return Ok(());
    }
    let [ty, _] = function.type_parameters(inst);
    let samples = [G_SAMPLE, G_SAMPLE_LEVEL].contains(&opcode);
    for (position, operand) in operands.iter().enumerate() {
        let &Operand::Symbol(id) = operand else { continue };
        let symbol = &module[id];
        let suits = match (Storage::of(symbol)?, &data(symbol)?.ty.shape) {
            (storage @ (Storage::Input(port) | Storage::Output(port)), _) if opcode.has_operand("variable") => {
                let has_direction = matches!(storage, Storage::Output(_)) == opcode.is(Properties::WRITES);
                let part = opcode.has_operand("part").then(|| u32::read(operands[position + 1]));
                has_direction && has_part(symbol, port, part, ty)?
            }
            (Storage::Resource(Resource { kind: ResourceKind::Sampler, count: 1, .. }), _) => samples && position == 1,
            (
                Storage::Resource(Resource {
                    kind: ResourceKind::Texture,
                    count: 1,
                    writable,
                    image: Image::PLANE,
                    ..
                }),
                &Shape::Value(own),
            ) => match samples {
                true => position == 0 && !writable && own.element() == Type::F32,
                false => own.element() == ty.element() && (opcode == G_TEXEL || opcode == G_SET_TEXEL && writable),
            },
            _ => false,
        };
        if !suits {
            let name = String::from_utf8_lossy(symbol.name());
            return Err(Error::invalid(format!("the storage or the type of `{name}` does not suit this {opcode}")));
        }
    }
    Ok(())
}

/// Whether part `number` of the input or the output `symbol`, or else all of it, is a `ty` that `port` can pass.
fn has_part(symbol: &Symbol, port: Port, number: Option<u32>, ty: Type) -> Result<bool> {
    let parts = parts(symbol)?;
    let found = parts.get(number.unwrap_or(0) as usize).filter(|part| number.is_some() || part.path.is_empty());
    Ok(found.is_some_and(|part| part.ty == ty)
        && match (port, &data(symbol)?.ty.shape) {
            (Port::Builtin(builtin), Shape::Value(_)) => builtin.ty() == ty && !builtin.is_array(),
            (Port::Builtin(builtin), Shape::Array(..)) => {
                builtin.ty() == ty && builtin.is_array() && parts[0].path.len() == 1
            }
            (Port::Builtin(_), _) => false,
            (Port::Location { .. }, _) => parts.iter().all(|part| part.ty.bits() > 1),
        })
}
