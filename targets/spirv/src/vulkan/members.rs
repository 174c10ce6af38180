//! Accesses to blocks by their members, so that the output declares each block as its source did.
//!
//! An offset is a sum of scaled indices, which the strides of the block's type turn back into an access chain. A block
//! that some access reaches in another way, such as through a pointer to another type, loses its members.

use super::holds;
use crate::opcodes::*;
use gisel::dsl::Field;
use gisel::optimize::edit::{each_body, instructions, rewrite};
use gisel::shader::{BlockType, Storage};
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{ResourceKind, Sum};
use std::collections::BTreeSet;

/// Rewrites the accesses to those of `blocks` that can keep their members, and gives the others.
pub fn keep(module: &mut Module, blocks: BTreeSet<SymbolId>) -> Result<BTreeSet<SymbolId>> {
    let (mut kept, mut flat): (BTreeSet<_>, BTreeSet<_>) = blocks.into_iter().partition(|&id| can_declare(&module[id]));
    for function in module.symbols().filter_map(|(id, _)| module.function(id)) {
        for (_, inst) in instructions(function) {
            if let Some(access) = Access::of(module, function, inst, &kept).filter(|access| !access.is_expressible()) {
                kept.remove(&access.variable);
                flat.insert(access.variable);
            }
        }
    }
    for &id in &flat {
        module[id].shader_mut().members = None;
    }
    each_body(module, |module, function| {
        rewrite(function, |b, inst| Ok(Access::of(module, b.function(), inst, &kept).map(|own| own.rewrite(b, inst))))
    })?;
    Ok(flat)
}

/// The target has no 8-bit types.
fn can_declare(symbol: &Symbol) -> bool {
    matches!(&symbol.shader().members, Some(ty @ BlockType::Struct { .. }) if !holds(ty, |ty| ty.bits() < 16))
}

struct Access<'m> {
    opcode: Opcode,
    variable: SymbolId,
    block: &'m BlockType,
    /// The index into an array of blocks.
    which: Option<Value>,
    offset: Sum,
    /// The bytes of the elements that a structured buffer is counted in, and otherwise 1.
    stride: i64,
    ty: Type,
}

impl<'m> Access<'m> {
    fn of(module: &'m Module, function: &Function, inst: Inst, kept: &BTreeSet<SymbolId>) -> Option<Access<'m>> {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let is_variable = |operand: &Operand| matches!(operand, Operand::Symbol(id) if kept.contains(id));
        let at = operands.iter().position(is_variable).filter(|_| MEMORY.contains(&opcode))?;
        let variable = SymbolId::read(operands[at]);
        let attributes = module[variable].shader();
        let is_array = matches!(attributes.storage, Some(Storage::Resource(resource)) if resource.count != 1);
        let is_structured =
            matches!(attributes.storage, Some(Storage::Resource(own)) if own.kind == ResourceKind::Structured);
        let stride = match &module[variable].definition {
            Definition::Data(data) if is_structured && let Shape::Array(element, _) = &data.ty.shape => {
                element.size as i64
            }
            _ => 1,
        };
        let mut offset = operands.get(at + 3).map(|&own| Sum::of_built(function, Value::read(own))).unwrap_or_default();
        if let Some(element) = operands.get(at + 2).and_then(|own| own.value()).filter(|_| is_structured) {
            match function.small_constant(element) {
                Some(known) => offset = offset.plus(known.wrapping_mul(stride)),
                None => offset.add_term(element, stride),
            }
        }
        Some(Access {
            opcode,
            variable,
            block: attributes.members.as_ref()?,
            which: is_array.then(|| Value::read(operands[at + 1])),
            offset,
            stride,
            ty: function.type_parameters(inst)[0],
        })
    }

    fn is_expressible(&self) -> bool {
        match self.opcode {
            own if own == G_LENGTH => endless_member(self.block).is_some(),
            own => own != G_COUNT && self.chains().is_some(),
        }
    }

    /// The indices of the one member that is reached, or of each of its lanes.
    fn chains(&self) -> Option<Vec<Vec<Sum>>> {
        // A load or a store can take the bits of a float as an integer, and the other way round.
        let puns = [G_READ, G_WRITE].contains(&self.opcode);
        if let Some(whole) = chain(self.block, self.offset.clone(), self.ty, puns) {
            return Some(vec![whole]);
        }
        let lane = self.ty.element();
        let each = |at: u32| chain(self.block, self.offset.plus((at * lane.bytes()).into()), lane, puns);
        (0..self.ty.lanes()).map(each).collect()
    }

    fn rewrite(&self, b: &mut Builder, inst: Inst) -> Vec<Value> {
        let operands = b.function().operands(inst).to_vec();
        if let Some((member, offset, stride)) = endless_member(self.block).filter(|_| self.opcode == G_LENGTH) {
            let elements = b.member_length(self.variable, Value::read(operands[1]), member);
            return vec![
                Sum { constant: offset.into(), terms: vec![(elements, stride.into())] }.quotient(b, self.stride),
            ];
        }
        let chains = self.chains().unwrap_or_default();
        let is_whole = chains.len() == 1;
        let ty = if is_whole { self.ty } else { self.ty.element() };
        let mut results = Vec::new();
        for (lane, chain) in (0..).zip(chains) {
            let (opcode, leading) = match *operands {
                _ if self.opcode == G_READ => (G_MEMBER_READ, Vec::new()),
                [value, ..] if self.opcode == G_WRITE => {
                    (G_MEMBER_WRITE, vec![if is_whole { value } else { b.lane(Value::read(value), lane).into() }])
                }
                [op, .., value, ordering] if self.opcode == G_UPDATE => (G_MEMBER_UPDATE, vec![op, value, ordering]),
                _ => (G_MEMBER_EXCHANGE, operands[operands.len() - 3..].to_vec()),
            };
            let indices = self.which.into_iter().chain(chain.iter().map(|index| index.value(b))).map(Operand::Value);
            let all: Vec<Operand> =
                leading.into_iter().chain([Operand::Symbol(self.variable)]).chain(indices).collect();
            b.set_flags(b.function().flags(inst));
            results.extend(b.build_many(opcode, (opcode != G_MEMBER_WRITE).then_some(ty).as_slice(), &all));
        }
        if results.len() > 1 { vec![b.build_vector(&results)] } else { results }
    }
}

/// The number, the offset and the stride of the array that runs to the end of `block`.
fn endless_member(block: &BlockType) -> Option<(u32, u32, u32)> {
    let BlockType::Struct { members, .. } = block else { return None };
    let last = members.last()?;
    let BlockType::Array { count: 0, stride, .. } = last.ty else { return None };
    Some((members.len() as u32 - 1, last.offset, stride))
}

/// Takes the multiples of `stride` out of `offset`, and gives how many they are.
fn take_index(offset: &mut Sum, stride: u32) -> Sum {
    let stride = i64::from(stride.max(1));
    let terms =
        offset.terms.extract_if(.., |term| term.1 % stride == 0).map(|term| (term.0, term.1 / stride)).collect();
    let constant = offset.constant.div_euclid(stride);
    offset.constant = offset.constant.rem_euclid(stride);
    Sum { constant, terms }
}

/// The indices that lead from `ty` to the `wanted` at `offset`.
fn chain(mut ty: &BlockType, mut offset: Sum, wanted: Type, puns: bool) -> Option<Vec<Sum>> {
    let mut indices = Vec::new();
    let within = |index: Sum, count: u32| (0..count.into()).contains(&index.constant).then_some(index);
    let reached = loop {
        match *ty {
            BlockType::Struct { ref members, .. } => {
                let ahead = members.iter().enumerate().filter(|own| i64::from(own.1.offset) <= offset.constant);
                let (number, member) = ahead.max_by_key(|own| own.1.offset)?;
                indices.push(Sum::default().plus(number as i64));
                offset.constant -= i64::from(member.offset);
                ty = &member.ty;
            }
            BlockType::Array { ref element, stride, .. } => {
                indices.push(take_index(&mut offset, stride));
                ty = element;
            }
            BlockType::Matrix { column, columns, stride, row_major: true } => {
                let row = within(take_index(&mut offset, stride), column.lanes())?;
                indices.extend([within(take_index(&mut offset, column.element().bytes()), columns)?, row]);
                break column.element();
            }
            BlockType::Matrix { column, columns, stride, .. } => {
                indices.push(within(take_index(&mut offset, stride), columns)?);
                break column;
            }
            BlockType::Value { ty, .. } => break ty,
            _ => return None,
        }
    };
    let suits = |own: Type| own == wanted || puns && own.as_int() == wanted.as_int();
    let is_lane = reached.is_vector() && suits(reached.element());
    if is_lane {
        indices.push(within(take_index(&mut offset, wanted.bytes()), reached.lanes())?);
    }
    ((is_lane || suits(reached)) && offset.constant == 0 && offset.terms.is_empty()).then_some(indices)
}
