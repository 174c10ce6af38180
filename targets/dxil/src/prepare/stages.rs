//! Inputs, outputs and textures, lane by lane.

use super::*;

pub fn input(_: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable,) = G_INPUT::operands(b.function(), inst, false);
    let [ty, _] = b.function().type_parameters(inst);
    if ty == Type::I1 {
        return Ok(Some(vec![emit!(b, icmp(IntPredicate::Ne, input_lane(Type::I32, variable, 0), 0))]));
    }
    let lanes: Vec<Value> = (0..ty.lanes()).map(|lane| b.input_lane(ty.element(), variable, lane as u8)).collect();
    Ok(Some(vec![if ty.is_vector() { b.build_vector(&lanes) } else { lanes[0] }]))
}

pub fn output(_: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (value, variable) = G_OUTPUT::operands(b.function(), inst, false);
    for (at, lane) in b.lanes(value).into_iter().enumerate() {
        b.output_lane(lane, variable, at as u8);
    }
    Ok(Some(Vec::new()))
}

fn texture(r: &Rewriter, b: &mut Builder, variable: SymbolId) -> Result<(Binding, Value)> {
    r.handle(b, variable, None).ok_or_else(|| r.refuse(variable, "is not a resource"))
}

/// The texel in `record`. Lanes that the texture lacks are those of opaque black.
fn whole_texel(b: &mut Builder, binding: Binding, lane: Type, record: Value) -> Vec<Value> {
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

pub fn group_size(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (axis,) = G_GROUP_SIZE::operands(b.function(), inst, false);
    let [ty, _] = b.function().type_parameters(inst);
    Ok(r.entry.threads.map(|threads| vec![b.int(ty, threads[usize::from(axis)].into())]))
}
