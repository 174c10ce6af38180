//! Which of the optional types an entry point needs.

use crate::features::*;
use crate::profile::Model;
use crate::resources::Binding;
use gisel::optimize::edit::instructions;
use gisel::*;
use gisel_shader::opcodes::*;
use rustc_hash::FxHashMap;

pub fn features(function: &Function, bindings: &FxHashMap<SymbolId, Binding>, model: Model) -> Result<Features> {
    let mut features = Features::new(model);
    for (_, inst) in instructions(function) {
        let (opcode, operands, location) = (function.opcode(inst), function.operands(inst), function.location(inst));
        if function.flags(inst).contains(Flags::STRICT) {
            return Err(
                Error::unsupported("DXIL has no rounding modes and no exception flags for strict code").at(location)
            );
        }
        let values = function.results(inst).iter().chain(operands).filter_map(|operand| operand.value());
        let lanes = values.map(|value| function.ty(value).element());
        let binding =
            operands.iter().find_map(|operand| if let Operand::Symbol(id) = operand { bindings.get(id) } else { None });
        let is_checked = opcode == crate::opcodes::G_CHECKED_READ;
        let is_buffer_access = is_checked || binding.is_some() && (opcode == G_READ || opcode == G_WRITE);
        let is_wide = !is_buffer_access && gisel_shader::is_wide(function, inst);

        // Raw memory can be reached by words. Other 16-bit data is visible outside the shader.
        let has_short = lanes.clone().any(|lane| lane == Type::I16);
        let is_exposed = is_checked
            || [G_INPUT, G_OUTPUT, G_INPUT_PART, G_OUTPUT_PART, G_WAVE_FOLD].contains(&opcode)
            || binding.is_some_and(|own| own.texel.is_some());
        let needs_16 = if lanes.clone().any(|lane| lane == Type::F16) {
            Some("f16")
        } else if binding.and_then(Binding::stride).is_some_and(|stride| !stride.is_multiple_of(4)) {
            Some("a buffer whose elements are not whole words")
        } else {
            (has_short && is_exposed).then_some("i16 outside the shader")
        };
        if let Some(what) = needs_16.filter(|_| !features.contains(SM6_2)) {
            let error = Error::unsupported(format!("{what} needs shader model 6.2, and this is 6.{model}"));
            return Err(error.at(location).with_help("compile for `shadermodel6.2` or later"));
        }
        let prefers_16 = has_short && is_buffer_access && features.contains(SM6_2);
        features = features.with(INT64, is_wide).with(NATIVE16, needs_16.is_some() || prefers_16);
    }
    Ok(features)
}
