//! Constants. A function builds each one that it uses, and the same code works out those that the declarations need.

use crate::body;
use crate::module::{Item, Reader};
use crate::options::Specialization;
use crate::types::Ty;
use crate::words::Instruction;
use gisel::{Error, Result, Type};
use rspirv::spirv::Op;
use std::rc::Rc;

#[derive(Clone)]
pub struct Constant<'w> {
    pub ty: Rc<Ty>,
    pub form: Form<'w>,
    /// Whether a pipeline can change it.
    pub is_open: bool,
}

#[derive(Clone, Copy)]
pub enum Form<'w> {
    /// A scalar with these bits.
    Bits(u64),
    /// The float that is nearest to this.
    Real(f64),
    /// The specialization constant of this number, with its default bits.
    Specialized(u32, u64),
    Zero,
    Undefined,
    /// What this instruction makes of so many constants, which are its first operands.
    Derived(Instruction<'w>, usize),
}

impl<'w> Reader<'_, 'w> {
    /// The constant that `own` declares.
    pub fn declare_constant(&mut self, own: &Instruction<'w>) -> Result<Constant<'w>> {
        let ty = self.ty(own.ty)?;
        let form = match own.op {
            Op::ConstantTrue | Op::SpecConstantTrue => self.scalar(own, &ty, 1)?,
            Op::ConstantFalse | Op::SpecConstantFalse => self.scalar(own, &ty, 0)?,
            Op::Constant | Op::SpecConstant => {
                let high = if ty.value()?.bits() > 32 { own.word(1)? } else { 0 };
                self.scalar(own, &ty, u64::from(high) << 32 | u64::from(own.word(0)?))?
            }
            Op::ConstantNull => Form::Zero,
            Op::Undef => Form::Undefined,
            Op::ConstantComposite | Op::SpecConstantComposite => {
                Form::Derived(Instruction { op: Op::CompositeConstruct, ..*own }, own.operands.len())
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                Form::Derived(Instruction { op: Op::CompositeConstructReplicateEXT, ..*own }, 1)
            }
            _ => operation(own)?,
        };
        let mut is_open = matches!(form, Form::Specialized(..));
        if let Form::Derived(derived, count) = form {
            for at in 0..count {
                is_open |= self.constant(derived.word(at)?)?.is_open;
            }
        }
        Ok(Constant { ty, form, is_open })
    }

    fn scalar(&self, own: &Instruction, ty: &Ty, bits: u64) -> Result<Form<'w>> {
        let ty =
            ty.value().ok().filter(|ty| !ty.is_vector()).ok_or_else(|| Error::invalid("this constant is no scalar"))?;
        let is_specializable = matches!(own.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse);
        let Some(id) = self.annotations.get(own.id).spec_id.filter(|_| is_specializable) else {
            return Ok(Form::Bits(bits));
        };
        let Some(&given) = self.options.specialized.get(&id) else { return Ok(Form::Specialized(id, bits)) };
        let least = if ty == Type::I1 { 0 } else { -(1i128 << (ty.bits() - 1)) };
        match given {
            Specialization::Int(number) if ty.is_float() => Ok(Form::Real(number as f64)),
            Specialization::Float(number) if ty.is_float() => Ok(Form::Real(number)),
            Specialization::Int(number) if (least..1 << ty.bits()).contains(&number) => Ok(Form::Bits(number as u64)),
            _ => Err(Error::invalid(format!("specialization constant {id} is an {ty}, so it cannot be {given}"))),
        }
    }

    pub fn constant(&self, id: u32) -> Result<&Constant<'w>> {
        match self.item(id)? {
            Item::Constant(constant) => Ok(constant),
            _ => Err(Error::invalid(format!("%{id} is not a constant"))),
        }
    }

    /// The integer that the constant `id` is. Any specialization constant in it keeps its default from here on.
    pub fn number(&mut self, id: u32) -> Result<u64> {
        let constant = self.constant(id)?;
        let ty = constant.ty.value().ok().filter(|ty| ty.is_int() && !ty.is_vector());
        let ty = ty.ok_or_else(|| Error::invalid(format!("%{id} is not an integer")))?;
        match constant.form {
            Form::Bits(bits) => Ok(bits & u64::MAX >> (64 - ty.bits())),
            _ => Ok(self.numbers(id)?.first().copied().unwrap_or(0)),
        }
    }

    /// The same for each lane of a vector.
    pub fn numbers(&mut self, id: u32) -> Result<Vec<u64>> {
        let ty = self.constant(id)?.ty.value()?;
        self.close(id);
        let bits = body::evaluate(self, id)?.pop().unwrap_or_default();
        let lane =
            |at: u32| (&bits >> (at * ty.bits())).iter_u64_digits().next().unwrap_or(0) & u64::MAX >> (64 - ty.bits());
        Ok((0..ty.lanes()).map(lane).collect())
    }

    /// The length of an array or a side of a workgroup.
    pub fn size(&mut self, id: u32) -> Result<u32> {
        match self.number(id)? {
            size @ 1..=0x7fff_ffff => Ok(size as u32),
            size => Err(Error::invalid(format!("a size is from 1 to 2147483647, and this is {size}"))),
        }
    }

    /// Makes the constant `id` and all that it is made of plain.
    fn close(&mut self, id: u32) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let Some(Item::Constant(constant @ Constant { is_open: true, .. })) = self.items.get_mut(id) else {
                continue;
            };
            constant.is_open = false;
            match constant.form {
                Form::Specialized(_, bits) => constant.form = Form::Bits(bits),
                Form::Derived(derived, count) => pending.extend(&derived.operands[..count]),
                _ => {}
            }
        }
    }
}

/// The instruction inside an `OpSpecConstantOp`.
fn operation<'w>(own: &Instruction<'w>) -> Result<Form<'w>> {
    use Op::*;
    let inner = Instruction { op: own.enumerant(0, "opcode", Op::from_u32)?, operands: own.rest(1), ..*own };
    let count = match inner.op {
        SConvert | UConvert | FConvert | SNegate | Not | LogicalNot | QuantizeToF16 | CompositeExtract => 1,
        IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | ShiftRightLogical | ShiftRightArithmetic
        | ShiftLeftLogical | BitwiseOr | BitwiseXor | BitwiseAnd | VectorShuffle | CompositeInsert | LogicalOr
        | LogicalAnd | LogicalEqual | LogicalNotEqual | IEqual | INotEqual | ULessThan | SLessThan | UGreaterThan
        | SGreaterThan | ULessThanEqual | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual => 2,
        Select => 3,
        other => return Err(Error::unsupported(format!("a shader's constant cannot be made by Op{other:?}"))),
    };
    Ok(Form::Derived(inner, count))
}
