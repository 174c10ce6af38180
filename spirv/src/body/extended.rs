//! The instructions of GLSL.std.450 that are not one opcode with the same operands.

use super::{Body, Pointer};
use crate::module::Item;
use crate::words::Instruction;
use gisel::generic::{G_FFREXP, G_FMODF};
use gisel::{Align, Definition, Error, Flags, Result, Type, Value, emit};
use gisel_shader::opcodes::GraphicsOps;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

impl Body<'_, '_, '_, '_> {
    pub(super) fn extended(&mut self, own: &Instruction) -> Result<bool> {
        if !matches!(own.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            return Ok(false);
        }
        match self.r.item(own.word(0)?)? {
            Item::NonSemantic => return Ok(true),
            Item::Glsl => {}
            _ => return Err(Error::invalid("this names no set of instructions")),
        }
        let name = own.enumerant(1, "instruction of GLSL.std.450", Glsl::from_u32)?;
        let call = Instruction { operands: own.rest(2), ..*own };
        // These are undefined wherever C's functions need their special cases.
        if matches!(name, Glsl::Pow | Glsl::Atan2) {
            self.b.set_flags(self.b.flags() | crate::entry::UNFUSED);
        }
        let results = match name {
            _ if let Some(opcode) = self.r.declared.glsl(name as u32) => {
                self.declared(opcode, &self.r.ty(own.ty)?.leaf_types()?, call.operands)?
            }
            Glsl::Determinant => vec![self.determinant(call.word(0)?)?],
            Glsl::MatrixInverse => self.inverse(call.word(0)?)?,
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => {
                let ([x], ty) = (self.values(&call)?, self.result_type(own)?);
                vec![self.b.bitcast(ty, x)]
            }
            Glsl::Modf | Glsl::Frexp => {
                let place = self.place(call.word(1)?)?;
                let opcode = if name == Glsl::Modf { G_FMODF } else { G_FFREXP };
                let both = self.declared(opcode, &[self.result_type(own)?, place.ty.value()?], &call.operands[..1])?;
                self.store(&place, &both[1..], Flags::empty())?;
                vec![both[0]]
            }
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                vec![self.interpolate(name, &call)?]
            }
            other => return Err(Error::unsupported(format!("{other:?} of GLSL.std.450 is not supported"))),
        };
        self.define(own, results)
    }

    /// It fills a copy of the whole input, and reads that where the pointer leads. Promotion leaves what is read.
    fn interpolate(&mut self, how: Glsl, call: &Instruction) -> Result<Value> {
        let place = self.place(call.word(0)?)?;
        let Pointer::Input(variable, offset) = place.pointer else {
            return Err(Error::unsupported("only an input that is named in the same function can be interpolated"));
        };
        let at = match how {
            Glsl::InterpolateAtSample => Some(self.integer(call.word(1)?, Type::I32, false)?),
            Glsl::InterpolateAtOffset => Some(self.value(call.word(1)?)?),
            _ => None,
        };
        let symbol = &self.r.module[variable];
        let (parts, Definition::Data(data)) = (gisel_shader::parts(symbol)?, &symbol.definition) else {
            return Err(symbol.error(Error::invalid, "is no variable"));
        };
        let b = &mut self.b;
        b.set_flags(Flags::empty());
        let copy = b.stack_slot(data.ty.clone());
        for (number, part) in (0..).zip(&parts).filter(|own| own.1.ty.is_float()) {
            let value = match at {
                Some(sample) if how == Glsl::InterpolateAtSample => {
                    b.input_at_sample(part.ty, variable, number, sample)
                }
                Some(offset) => b.input_at_offset(part.ty, variable, number, offset),
                None => b.input_at_centroid(part.ty, variable, number),
            };
            emit!(b, store(value, offset(copy, part.offset as i64), Align::of(part.ty.element())));
        }
        let ty = place.ty.value()?;
        let value = emit!(b, load(ty, ptr_add(copy, offset), Align::of(ty.element())));
        self.r.spend(parts.len() as u32)?;
        Ok(value)
    }
}
