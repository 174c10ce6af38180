//! Inputs and outputs that code reaches by address.
//!
//! Each gets a private copy, which the entry point fills when it starts, or hands over when it returns. So any access
//! works on it, and promotion leaves one instruction for each scalar or vector that is used.

use crate::bindings::unused_name;
use crate::opcodes::GraphicsOps;
use crate::{Storage, interface};
use gisel::generic::{G_GLOBAL_VALUE, G_RETURN};
use gisel::optimize::edit::instructions;
use gisel::*;
use std::collections::BTreeMap;

/// The most types in one input or output, which is more than any stage has room for.
const MAX_TYPES: usize = 1024;
const LOCATION_BYTES: u32 = 16;

/// A scalar or a vector of an input or an output.
pub struct Part {
    /// Its type.
    pub ty: Type,
    /// Where it lies in the variable, in bytes.
    pub offset: u64,
    /// How many locations the parts ahead of it take.
    pub location: u32,
    /// The elements and members that lead to it.
    pub path: Vec<u32>,
}

impl Part {
    /// How many locations it takes.
    pub fn locations(&self) -> u32 {
        self.ty.bytes().div_ceil(LOCATION_BYTES)
    }
}

/// The parts of the input or the output `symbol`, in order.
pub fn parts(symbol: &Symbol) -> Result<Vec<Part>> {
    let too_large = || symbol.error(Error::unsupported, "is too large to pass between stages");
    let mut found = Vec::<Part>::new();
    let mut pending = vec![(&interface::data(symbol)?.ty, 0u64, Vec::new())];
    let mut budget = MAX_TYPES;
    while let Some((ty, offset, path)) = pending.pop() {
        let inner: Vec<(u64, &DataType)> = match &ty.shape {
            &Shape::Value(ty) if !ty.is_int() && !ty.is_float() => {
                return Err(
                    symbol.error(Error::invalid, "passes between stages, so it can only hold integers and floats")
                );
            }
            &Shape::Value(ty) => {
                let location = found.last().map_or(0, |last| last.location + last.locations());
                found.push(Part { ty, offset, location, path });
                continue;
            }
            Shape::Array(element, count) => {
                (0..*count).take(MAX_TYPES + 1).map(|at| (at.saturating_mul(element.size), &**element)).collect()
            }
            Shape::Struct(fields) => fields.iter().map(|field| (field.0, &field.1)).collect(),
        };
        budget = budget.checked_sub(inner.len()).ok_or_else(too_large)?;
        for (at, (start, ty)) in inner.into_iter().enumerate().rev() {
            pending.push((ty, offset.saturating_add(start), [&path[..], &[at as u32]].concat()));
        }
    }
    if found.is_empty() { Err(symbol.error(Error::invalid, "has nothing to pass between stages")) } else { Ok(found) }
}

/// Points each address of an input or an output in the entry point `function` at a copy.
pub(crate) fn copy_addressed(module: &mut Module, function: &mut Function) -> Result<()> {
    let all = instructions(function);
    let mut addresses = BTreeMap::<SymbolId, Vec<Inst>>::new();
    for value in all.iter().flat_map(|own| function.operands(own.1)).filter_map(|operand| operand.value()) {
        if let Some(inst) = function.floating(value).filter(|&inst| function.opcode(inst) == G_GLOBAL_VALUE)
            && let (id, _) = G_GLOBAL_VALUE::operands(function, inst, false)
            && let Some(Storage::Input(_) | Storage::Output(_)) = module[id].shader().storage
        {
            addresses.entry(id).or_default().push(inst);
        }
    }
    let start = all.get(1).copied();
    let returns = Vec::from_iter(all.into_iter().filter(|own| function.opcode(own.1) == G_RETURN));
    for (id, uses) in addresses {
        let parts = parts(&module[id])?;
        let ty = interface::data(&module[id])?.ty.clone();
        // clang writes a matrix as an array of its elements, and gives any aggregate one location.
        if module[id].shader().address_space != 0 && !matches!(ty.shape, Shape::Value(_)) {
            let problem =
                "is an array, a matrix or a struct, and from clang only scalars and vectors pass between stages";
            return Err(module[id].error(Error::unsupported, problem));
        }
        let name = unused_name(module, &format!("{}.copy", String::from_utf8_lossy(module[id].name())));
        let copy = Storage::Private.declare(module, &name, ty)?;
        for inst in uses {
            function.overwrite(inst, G_GLOBAL_VALUE, &[Operand::Symbol(copy), function.operands(inst)[1]]);
        }
        let is_input = matches!(Storage::of(&module[id])?, Storage::Input(_));
        let mut b = Builder::new(function);
        for &(block, inst) in if is_input { start.as_slice() } else { &returns } {
            b.before(block, inst);
            b.set_location(module[id].location);
            for (number, part) in (0..).zip(&parts) {
                let address = b.global_value(Type::PTR, copy, part.offset as i64);
                let align = Align::of(part.ty.element());
                match (is_input, part.path.is_empty()) {
                    (true, true) => emit!(b, store(input(part.ty, id), address, align)),
                    (true, false) => emit!(b, store(input_part(part.ty, id, number), address, align)),
                    (false, true) => emit!(b, output(load(part.ty, address, align), id)),
                    (false, false) => emit!(b, output_part(load(part.ty, address, align), id, number)),
                }
            }
        }
    }
    Ok(())
}
