//! Inputs, outputs and the short forms for textures, lane by lane.

use super::*;
use gisel::shader::Interpolation;
use gisel_shader::{Port, Storage};

/// The variable that `inst` names, and the number of the first lane of the part that it reaches.
fn first_lane(function: &Function, inst: Inst) -> (SymbolId, u32) {
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    let at = usize::from(opcode.has_operand("value"));
    (SymbolId::read(operands[at]), if opcode.has_operand("part") { 4 * u32::read(operands[at + 1]) } else { 0 })
}

pub fn input(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
    let (variable, first) = first_lane(b.function(), inst);
    let symbol = &r.module[variable];
    if ty == Type::I1 {
        return Ok(Some(vec![emit!(b, icmp(IntPredicate::Ne, input_lane(Type::I32, variable, 0), 0))]));
    }
    // The parts of the first vertex stand for those of all three.
    let is_per_vertex = symbol.shader().qualifiers.interpolation == Interpolation::PerVertex;
    let of_vertex = match is_per_vertex {
        true => Some(
            4 * gisel_shader::parts(symbol)?.iter().filter(|part| part.path.first() == Some(&0)).count().max(1) as u32,
        ),
        false => None,
    };
    let is_flat = matches!(symbol.shader().storage, Some(Storage::Input(Port::Location { flat: true, .. })));
    let at = b.function().operands(inst).get(2).map(|&own| Value::read(own));
    let snapped =
        at.filter(|_| opcode == G_INPUT_AT_OFFSET).map(|offset| [0, 1].map(|axis| sixteenths(b, offset, axis)));
    let lane = |number: u32| match (of_vertex, at, snapped) {
        (Some(each), ..) => b.lane_at_vertex(ty.element(), variable, (number % each) as u8, (number / each) as u8),
        _ if is_flat || opcode == G_INPUT || opcode == G_INPUT_PART => {
            b.input_lane(ty.element(), variable, number as u8)
        }
        (.., Some([x, y])) => b.lane_at_offset(ty.element(), variable, number as u8, x, y),
        (_, Some(sample), _) => b.lane_at_sample(ty.element(), variable, number as u8, sample),
        _ => b.lane_at_centroid(ty.element(), variable, number as u8),
    };
    let lanes: Vec<Value> = (first..first + ty.lanes()).map(lane).collect();
    Ok(Some(vec![if ty.is_vector() { b.build_vector(&lanes) } else { lanes[0] }]))
}

/// One axis of an offset in a pixel, on the grid that Direct3D has.
fn sixteenths(b: &mut Builder, offset: Value, axis: u32) -> Value {
    emit!(b, fptosi(Type::I32, fclamp(ffloor(fmul(lane(offset, axis), 16)), -8, 7)))
}

pub fn output(_: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable, first) = first_lane(b.function(), inst);
    let value = Value::read(b.function().operands(inst)[0]);
    for (number, lane) in (first..).zip(b.lanes(value)) {
        b.output_lane(lane, variable, number as u8);
    }
    Ok(Some(Vec::new()))
}

fn texture(r: &Rewriter, b: &mut Builder, variable: SymbolId) -> Result<(Binding, Value)> {
    r.handle(b, variable, None).ok_or_else(|| r.refuse(variable, "is not a resource"))
}

/// The texel in `record`. Lanes that the texture lacks are those of opaque black.
pub fn whole_texel(b: &mut Builder, binding: Binding, lane: Type, record: Value) -> Vec<Value> {
    let mut lanes = fields(b, lane, record, binding.texel.map_or(4, Type::lanes));
    lanes.extend((lanes.len()..4).map(|at| i32::from(at == 3).into_value(b, lane)));
    vec![b.build_vector(&lanes)]
}

pub fn texel(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable, position, level) = G_TEXEL::operands(b.function(), inst, false);
    let [ty, _] = b.function().type_parameters(inst);
    let (binding, handle) = texture(r, b, variable)?;
    let level = if binding.resource.writable { b.unused(Type::I32) } else { level };
    let overload = scalar(ty.element())?;
    let record = emit!(b, texture_load(handle, level, lane(position, 0), lane(position, 1), overload));
    Ok(Some(whole_texel(b, binding, ty.element(), record)))
}

pub fn set_texel(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (value, variable, position) = G_SET_TEXEL::operands(b.function(), inst, false);
    let (_, handle) = texture(r, b, variable)?;
    let [x, y, z, w] = [0, 1, 2, 3].map(|at| b.lane(value, at));
    emit!(b, texture_store(x, y, z, w, handle, lane(position, 0), lane(position, 1)));
    Ok(Some(Vec::new()))
}

pub fn sample(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let operands = b.function().operands(inst).to_vec();
    let (binding, handle) = texture(r, b, SymbolId::read(operands[0]))?;
    let (_, sampler) = texture(r, b, SymbolId::read(operands[1]))?;
    let [u, v] = [0, 1].map(|at| b.lane(Value::read(operands[2]), at));
    let record = match operands.get(3) {
        Some(&level) => b.filtered_level(handle, sampler, u, v, Value::read(level)),
        None => b.filtered(handle, sampler, u, v),
    };
    Ok(Some(whole_texel(b, binding, Type::F32, record)))
}
