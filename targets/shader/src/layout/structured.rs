//! The packing of structured buffers and push constants: C's, with each vector aligned as one of its lanes.

use super::{Budget, Field, Layout, bounded, round_up};
use gisel::{DataType, Shape, Type};
use std::rc::Rc;

/// The layout of the type `ty`, or what is wrong with a buffer that has it.
pub fn structured(ty: &DataType) -> Result<Layout, String> {
    part(ty, &mut Budget::new())
}

fn part(ty: &DataType, budget: &mut Budget) -> Result<Layout, String> {
    budget.spend()?;
    bounded(ty.size)?;
    let layout = match &ty.shape {
        Shape::Value(value) if [16, 32, 64].contains(&value.bits()) => Layout::value(*value),
        // HLSL has no other scalars.
        Shape::Value(_) => {
            return Err("has bit-fields or an empty struct, which clang 22 does not lay out as HLSL does".into());
        }
        Shape::Array(element, count) => {
            let inner = part(element, budget)?;
            let stride = inner.size;
            Layout::array(inner, bounded(*count)?, bounded(element.size)?, stride)
        }
        Shape::Struct(members) => {
            let mut fields = Vec::new();
            let mut end = 0;
            let mut slack = 0;
            for (from, member) in members.iter() {
                let is_bytes = matches!(&member.shape, Shape::Array(byte, _) if byte.shape == Shape::Value(Type::I8));
                let is_padding = is_bytes && member.size == slack;
                slack = missing_lanes(member);
                if is_padding {
                    continue;
                }
                let layout = Rc::new(part(member, budget)?);
                let to = round_up(end, layout.align);
                end = to + layout.size;
                fields.push(Field { from: bounded(*from)?, to, layout });
            }
            let align = fields.iter().map(|field| field.layout.align).max().unwrap_or(1);
            Layout::structure(fields, round_up(end, align))
        }
    };
    bounded(layout.size as u64).map(|_| layout)
}

/// The bytes that clang adds after a field of type `ty`, where the data layout gives a vector of three only three
/// lanes.
fn missing_lanes(ty: &DataType) -> u64 {
    match &ty.shape {
        Shape::Value(value) if value.lanes() == 3 => (4 * u64::from(value.element().bytes())).saturating_sub(ty.size),
        Shape::Array(element, count) => missing_lanes(element).saturating_mul(*count),
        _ => 0,
    }
}
