//! Constants as the values of a function, and as bits.

use super::{Body, Leaves, Local, Pointer};
use crate::constants::{Constant, Form};
use crate::module::Reader;
use crate::types::{Kind, Layout, Ty, in_memory};
use gisel::optimize::{Branches, fold_constants};
use gisel::{BigUint, Error, Function, Result, Type, verify_function};
use gisel_shader::opcodes::InvocationOps;
use std::rc::Rc;

/// The bits of each leaf of the constant `id`, which no pipeline can change. What is undefined is zero.
pub fn evaluate(reader: &mut Reader, id: u32) -> Result<Vec<BigUint>> {
    let ty = reader.constant(id)?.ty.clone();
    let mut function = Function::new(&[], &ty.leaf_types()?);
    // This may interrupt a function, whose values are not those of this one.
    let interrupted = std::mem::replace(&mut reader.locals, std::mem::take(&mut reader.spare_locals));
    let mut body = Body::new(reader, &mut function);
    let built = body.constant(id).map(|local| body.b.ret(&local.leaves));
    reader.spare_locals = std::mem::replace(&mut reader.locals, interrupted);
    built?;
    verify_function(&reader.module, &function)?;
    fold_constants(&mut function, Branches::Keep);
    let leaves = function.last(Function::ENTRY).map_or(&[][..], |last| function.operands(last));
    let bits = |leaf| function.constant_bits(leaf).or_else(|| function.is_undefined(leaf).then(BigUint::default));
    let all = leaves.iter().map(|leaf| leaf.value().and_then(bits)).collect::<Option<_>>();
    all.ok_or_else(|| Error::invalid(format!("the constant %{id} has no defined value")))
}

/// The same constant as packed memory holds it. The bytes after these are zero.
pub fn bytes(reader: &mut Reader, id: u32) -> Result<Vec<u8>> {
    let Constant { ty, form, .. } = reader.constant(id)?.clone();
    let mut bytes = Vec::new();
    if !matches!(form, Form::Zero | Form::Undefined) {
        let leaves = evaluate(reader, id)?;
        bytes.resize(ty.size as usize, 0);
        pack(&ty, &mut leaves.iter(), &mut bytes)?;
    }
    Ok(bytes)
}

fn pack(ty: &Ty, leaves: &mut std::slice::Iter<BigUint>, bytes: &mut [u8]) -> Result<()> {
    match &ty.kind {
        _ if ty.leaves == 0 => {}
        &(Kind::Scalar { ty, .. } | Kind::Vector { ty, .. }) => {
            let bits = leaves.next().cloned().unwrap_or_default();
            for (at, lane) in (0..ty.lanes()).zip(bytes.chunks_mut(in_memory(ty).element().bytes() as usize)) {
                let own =
                    (&bits >> (at * ty.bits())).iter_u64_digits().next().unwrap_or(0) & u64::MAX >> (64 - ty.bits());
                lane.copy_from_slice(&own.to_le_bytes()[..lane.len()]);
            }
        }
        Kind::Struct(fields) => {
            for field in fields {
                pack(&field.ty, leaves, &mut bytes[field.place(Layout::Packed)?.0 as usize..])?;
            }
        }
        _ => {
            let (element, count, stride) = ty.elements(Layout::Packed)?;
            (0..u64::from(count)).try_for_each(|at| pack(element, leaves, &mut bytes[(at * stride) as usize..]))?;
        }
    }
    Ok(())
}

impl Body<'_, '_, '_, '_> {
    /// Builds the constant `root` in the entry block, after those that it is made of.
    pub(super) fn constant(&mut self, root: u32) -> Result<Rc<Local>> {
        let (block, flags, location) = (self.b.current_block(), self.b.flags(), self.b.location());
        let mut pending = vec![(root, false)];
        self.b.switch_to(Function::ENTRY);
        self.b.set_flags(gisel::Flags::empty());
        while let Some((id, is_ready)) = pending.pop() {
            let Constant { ty, form, .. } = self.r.constant(id)?.clone();
            match form {
                _ if self.r.locals.get(id).is_some() => {}
                Form::Derived(derived, _) if is_ready => {
                    self.instruction(&derived).map_err(|error| error.at(derived.location))?
                }
                Form::Derived(derived, count) => {
                    pending.push((id, true));
                    pending.extend(derived.operands[..count].iter().map(|&operand| (operand, false)));
                }
                _ => {
                    let leaves = self.plain(&ty, form)?;
                    self.r.locals.insert(id, Rc::new(Local { ty, leaves, pointer: Pointer::Plain }));
                }
            }
        }
        self.b.switch_to(block);
        self.b.set_flags(flags);
        self.b.set_location(location);
        self.r.locals.get(root).cloned().ok_or_else(|| Error::invalid(format!("the constant %{root} has no value")))
    }

    pub(super) fn plain(&mut self, ty: &Ty, form: Form) -> Result<Leaves> {
        self.r.spend(ty.leaves)?;
        let b = &mut self.b;
        let leaf = |ty: Type| match form {
            Form::Bits(bits) => b.int(ty, bits as i64),
            Form::Real(number) => b.float(ty, number),
            Form::Specialized(id, bits) => {
                let default = b.int(ty, bits as i64);
                b.specialized(id, default)
            }
            Form::Undefined => b.undefined(ty),
            _ => b.int(ty, 0),
        };
        Ok(ty.leaf_types()?.into_iter().map(leaf).collect())
    }
}
