//! The variables that are no resources. Each is a flat array of scalars.

use super::*;
use crate::bitcode::{Constant, Global};
use crate::opcodes::Scalar;

const GROUPSHARED: u32 = 3;
const MAX_SHARED_BYTES: u64 = 32768;

/// LLVM and DXIL keep some prefixes for themselves.
pub fn is_reserved(name: &[u8]) -> bool {
    ["dx.", "dxil.", "llvm."].iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

impl Encoder<'_> {
    /// The address of the array `id`.
    pub(super) fn array(&mut self, id: SymbolId) -> Ref {
        if let Some(&known) = self.arrays.get(&id) {
            return known;
        }
        let address = self.declare(&self.module[id]).unwrap_or_else(|error| self.fail(error));
        *self.arrays.entry(id).or_insert(address)
    }

    fn declare(&mut self, symbol: &Symbol) -> Result<Ref> {
        let storage = Storage::of(symbol)?;
        let (data, lane, count) = match (&symbol.definition, storage) {
            (Definition::Data(data), Storage::Local | Storage::Private | Storage::Workgroup)
                if let &Shape::Array(ref element, count @ ..=0x7fff_ffff) = &data.ty.shape
                    && let Shape::Value(lane) = element.shape
                    && Scalar::of(lane).is_some() =>
            {
                (data, lane, count as u32)
            }
            _ => return Err(symbol.error(Error::invalid, "is not a flat array")),
        };
        let ir = &mut self.shader.ir;
        let held = if lane == Type::I16 && !self.features.contains(NATIVE16) { Type::I32 } else { lane };
        let element = ir.value_type(held);
        let is_shared = storage == Storage::Workgroup;
        let whole = ir.ty(bitcode::Type::Array(element, count));
        let pointer = ir.ty(bitcode::Type::Pointer(whole, if is_shared { GROUPSHARED } else { 0 }));
        if storage == Storage::Local {
            let operands = [ir.int(32, 1)][..].into();
            return Ok(self.append(bitcode::Inst { kind: Kind::Alloca, ty: pointer, operands }, true));
        }
        self.shared_bytes += if is_shared { u64::from(count) * u64::from(held.bytes()) } else { 0 };
        if is_shared && !self.stages.contains(Stages::COMPUTE) {
            return Err(symbol.error(Error::unsupported, "is shared by a group, which only a compute shader has"));
        } else if self.shared_bytes > MAX_SHARED_BYTES {
            return Err(symbol.error(
                Error::unsupported,
                &format!("does not fit into the {MAX_SHARED_BYTES} bytes that a group may share"),
            ));
        }
        let initializer = (!is_shared).then(|| {
            let bits = |bytes: &[u8]| bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
            let elements = data.bytes.chunks(lane.bytes() as usize).map(bits).chain(std::iter::repeat(0));
            let is_zero = data.bytes.iter().all(|&byte| byte == 0);
            ir.constant(
                whole,
                if is_zero { Constant::Zero } else { Constant::Data(elements.take(count as usize).collect()) },
            )
        });
        let mut name = symbol.name().to_vec();
        while is_reserved(&name)
            || name == ir.functions[0].name
            || name != symbol.name() && self.module.find(&name).is_some()
        {
            name.insert(0, b'_');
        }
        let constant = data.constant && !is_shared;
        ir.globals.push(Global { name, pointer, constant, initializer, align: held.bytes() });
        Ok(Ref::Global(ir.globals.len() as u32 - 1))
    }
}
