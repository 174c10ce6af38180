//! Finding the entry points of a module, and checking that its code uses the pipeline's variables as they are declared.

use crate::opcodes::*;
use gisel::optimize::edit::instructions;
use gisel::shader::{EntryPoint, Port, Resource, ResourceKind, Storage};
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
        let (opcode, [ty, _]) = (function.opcode(inst), function.type_parameters(inst));
        let samples = [G_SAMPLE, G_SAMPLE_LEVEL].contains(&opcode);
        if !samples && ![G_INPUT, G_OUTPUT, G_TEXEL, G_SET_TEXEL].contains(&opcode) {
            continue;
        }
        for (position, operand) in function.operands(inst).iter().enumerate() {
            let &Operand::Symbol(id) = operand else { continue };
            let symbol = &module[id];
            let Shape::Value(own) = data(symbol)?.ty.shape else {
                return Err(symbol.error(Error::invalid, &format!("needs a scalar or a vector type for {opcode}")));
            };
            let fits =
                |port| own == ty && if let Port::Builtin(builtin) = port { builtin.ty() == ty } else { ty.bits() > 1 };
            let suits = match Storage::of(symbol)? {
                Storage::Input(port) => opcode == G_INPUT && fits(port),
                Storage::Output(port) => opcode == G_OUTPUT && fits(port),
                Storage::Resource(Resource { kind: ResourceKind::Sampler, count: 1, .. }) => samples && position == 1,
                Storage::Resource(Resource { kind: ResourceKind::Texture, count: 1, writable, .. }) => match samples {
                    true => position == 0 && !writable && own.element() == Type::F32,
                    false => own.element() == ty.element() && (opcode == G_TEXEL || opcode == G_SET_TEXEL && writable),
                },
                _ => false,
            };
            if !suits {
                let name = String::from_utf8_lossy(symbol.name());
                let message = format!("the storage or the type of `{name}` does not suit this {opcode}");
                return Err(Error::invalid(message).at(function.location(inst)));
            }
        }
    }
    Ok(())
}
