//! Variables as flat arrays of one scalar, which can serve any mixture of accesses.
//!
//! If every access has the same scalar in its lanes, that is the element. Otherwise it is a word, and accesses are cut
//! and joined by their bytes.

use crate::opcodes::*;
use crate::{Resource, ResourceKind, Storage, Sum, interface};
use gisel::dsl::Field;
use gisel::optimize::edit::{each_body, instructions, rewrite};
use gisel::optimize::{assemble, clean_up};
use gisel::*;
use rustc_hash::FxHashMap;

const ELEMENTS: [Type; 6] = [Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

struct Array {
    /// The scalar of all accesses so far, or a word.
    element: Option<Type>,
    /// The size of an element before.
    stride: i64,
    /// Whether other invocations may write the rest of a word meanwhile.
    is_shared: bool,
}

/// Where the variable stands among the operands of `inst`, and its array.
fn subject<'a>(
    arrays: &'a mut FxHashMap<SymbolId, Array>,
    function: &Function,
    inst: Inst,
) -> Option<(usize, &'a mut Array)> {
    let opcode = function.opcode(inst);
    // A counter is apart from the elements of its buffer.
    if !MEMORY.contains(&opcode) || opcode == G_COUNT {
        return None;
    }
    let at = function.operands(inst).iter().position(|operand| matches!(operand, Operand::Symbol(_)))?;
    Some((at, arrays.get_mut(&SymbolId::read(function.operands(inst)[at]))?))
}

/// The offset in bytes that `inst` reaches, and its alignment.
fn place(function: &Function, inst: Inst, at: usize, stride: i64) -> (Sum, Align) {
    let operands = &function.operands(inst)[at..];
    let element = Value::read(operands[2]);
    let mut sum = Sum::of(function, Value::read(operands[3]));
    match function.small_constant(element) {
        Some(known) => sum = sum.plus(known.wrapping_mul(stride)),
        None => sum.add_term(element, stride),
    }
    let is_atomic = function.opcode(inst).has_operand("ordering");
    let given = if is_atomic { Align::of(function.type_parameters(inst)[0]) } else { Align::read(operands[4]) };
    let align = sum.alignment(function).max(given);
    (sum, align)
}

/// Gives each of `variables` the type `[n x scalar]`, and makes each access to them an access to one element.
///
/// A buffer that was addressed by byte becomes a structured one. Uniform buffers and push constants have words.
pub fn flatten(module: &mut Module, variables: &[SymbolId]) -> Result<()> {
    let mut arrays = FxHashMap::default();
    for &id in variables {
        let storage = Storage::of(&module[id])?;
        let data = interface::data(&module[id])?;
        let kind = if let Storage::Resource(resource) = storage { Some(resource.kind) } else { None };
        if !data.relocations.is_empty() {
            return Err(module[id].error(Error::unsupported, "holds an address, which a shader cannot keep in memory"));
        } else if data.ty.size >= 1 << 31 {
            return Err(module[id].error(Error::unsupported, "is larger than the limit of 2 GiB"));
        } else if storage == Storage::Workgroup && data.bytes.iter().any(|&byte| byte != 0) {
            return Err(
                module[id].error(Error::unsupported, "is shared by a workgroup, so it cannot have an initializer")
            );
        }
        let stride = match &data.ty.shape {
            Shape::Array(element, _) if kind == Some(ResourceKind::Structured) => element.size as i64,
            _ => 1,
        };
        let element = (kind == Some(ResourceKind::Uniform) || storage == Storage::Push).then_some(Type::I32);
        arrays.insert(id, Array { element, stride, is_shared: !matches!(storage, Storage::Local | Storage::Private) });
    }
    for function in module.symbols().filter_map(|(id, _)| module.function(id)) {
        for (_, inst) in instructions(function).into_iter().filter(|pair| function.opcode(pair.1) != G_LENGTH) {
            let Some((at, array)) = subject(&mut arrays, function, inst) else { continue };
            let own = function.type_parameters(inst)[0].element();
            let fits = ELEMENTS.contains(&own) && place(function, inst, at, array.stride).1 >= Align::of(own);
            array.element = Some(match array.element {
                Some(earlier) if fits && earlier != own && earlier.bits() == own.bits() => own.as_int(),
                earlier if fits && earlier.is_none_or(|earlier| earlier == own) => own,
                _ => Type::I32,
            });
        }
    }
    each_body(module, |_, function| {
        let mut changed = false;
        rewrite(function, |b, inst| {
            let Some((at, array)) = subject(&mut arrays, b.function(), inst) else { return Ok(None) };
            changed = true;
            access(b, inst, at, array).map(Some)
        })?;
        if changed {
            clean_up(function);
        }
        Ok(())
    })?;
    for (id, array) in arrays {
        let symbol = &mut module[id];
        let element = array.element.unwrap_or(Type::I32);
        let storage = Storage::of(symbol)?;
        let is_endless = matches!(storage, Storage::Resource(resource) if resource.kind != ResourceKind::Uniform);
        if let Definition::Data(data) = &mut symbol.definition {
            let count = if is_endless { 0 } else { data.ty.size.div_ceil(element.bytes().into()).max(1) };
            data.ty = DataType::array(element.into(), count);
        }
        if let Storage::Resource(mut resource @ Resource { kind: ResourceKind::Bytes, .. }) = storage {
            resource.kind = ResourceKind::Structured;
            Storage::Resource(resource).assign(symbol);
        }
    }
    Ok(())
}

fn access(b: &mut Builder, inst: Inst, at: usize, array: &Array) -> Result<Vec<Value>> {
    let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
    let mut operands = b.function().operands(inst).to_vec();
    let element = array.element.unwrap_or(Type::I32);
    let id = SymbolId::read(operands[at]);
    let which = Value::read(operands[at + 1]);
    let size = i64::from(element.bytes());
    if opcode == G_LENGTH {
        let elements = b.length(id, which);
        return Ok(vec![Sum { constant: 0, terms: vec![(elements, size)] }.quotient(b, array.stride)]);
    }
    let (sum, align) = place(b.function(), inst, at, array.stride);
    let natural = Align::of(element);
    if opcode == G_UPDATE || opcode == G_EXCHANGE {
        if ty != element {
            return Err(Error::unsupported(format!(
                "a shader has no atomics on {ty} in memory that is reached as {element}"
            )));
        }
        operands[at + 2] = sum.quotient(b, size).into();
        operands[at + 3] = b.int(Type::I32, 0).into();
        return Ok(b.build_many(opcode, &[ty], &operands));
    }
    b.set_flags(b.function().flags(inst));
    let mut start = 0;
    let mut pieces = Vec::new();
    while start < i64::from(ty.bytes()) {
        let bytes = 1i64 << (i64::from(ty.bytes()) - start).min(align.bytes().into()).min(size).ilog2();
        let here = sum.plus(start);
        let part = if bytes == size { element } else { Type::int(8 * bytes as u32) };
        let index = here.quotient(b, size);
        let shift = (part != element).then(|| emit!(b, shl(self::remainder(&here), 3)));
        let value = (opcode == G_WRITE).then(|| assemble(b, part, start, &[(0, Value::read(operands[0]))]));
        match (value, shift) {
            (None, None) => pieces.push((start, b.read(element, id, which, index, 0, natural))),
            (None, Some(shift)) => {
                pieces.push((start, emit!(b, trunc(part, lshr(read(element, id, which, index, 0, natural), shift)))))
            }
            (Some(value), None) => b.write(value, id, which, index, 0, natural),
            (Some(value), Some(shift)) => {
                let kept = emit!(b, not(shl(int(element, (1 << part.bits()) - 1), shift)));
                let new = emit!(b, shl(zext(element, value), shift));
                if array.is_shared {
                    b.update(AtomicOp::And, id, which, index, 0, kept, Ordering::Relaxed);
                    b.update(AtomicOp::Or, id, which, index, 0, new, Ordering::Relaxed);
                } else {
                    let word = emit!(b, or(and(read(element, id, which, index, 0, natural), kept), new));
                    b.write(word, id, which, index, 0, natural);
                }
            }
        }
        start += bytes;
    }
    Ok(if opcode == G_READ { vec![assemble(b, ty, 0, &pieces)] } else { Vec::new() })
}

/// Which byte of its word `sum` is.
fn remainder(b: &mut Builder, sum: &Sum) -> Value {
    sum.remainder(b, 4)
}
