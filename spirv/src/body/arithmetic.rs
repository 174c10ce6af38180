//! Operations on scalars and vectors. Most are an opcode that names them in its declaration.

use super::Body;
use crate::words::Instruction;
use gisel::dsl::Properties;
use gisel::{Error, FloatPredicate, IntPredicate, Opcode, Operand, Result, Type, Value, emit};
use gisel_shader::opcodes::MathOps;
use rspirv::spirv::Op;

fn int_predicate(op: Op) -> Option<IntPredicate> {
    use IntPredicate::*;
    Some(match op {
        Op::IEqual => Eq,
        Op::INotEqual => Ne,
        Op::UGreaterThan => Ugt,
        Op::UGreaterThanEqual => Uge,
        Op::ULessThan => Ult,
        Op::ULessThanEqual => Ule,
        Op::SGreaterThan => Sgt,
        Op::SGreaterThanEqual => Sge,
        Op::SLessThan => Slt,
        Op::SLessThanEqual => Sle,
        _ => return None,
    })
}

fn float_predicate(op: Op) -> Option<FloatPredicate> {
    use FloatPredicate::*;
    Some(match op {
        Op::FOrdEqual => Oeq,
        Op::FOrdNotEqual => One,
        Op::FOrdGreaterThan => Ogt,
        Op::FOrdGreaterThanEqual => Oge,
        Op::FOrdLessThan => Olt,
        Op::FOrdLessThanEqual => Ole,
        Op::FUnordEqual => Ueq,
        Op::FUnordNotEqual => Une,
        Op::FUnordGreaterThan => Ugt,
        Op::FUnordGreaterThanEqual => Uge,
        Op::FUnordLessThan => Ult,
        Op::FUnordLessThanEqual => Ule,
        _ => return None,
    })
}

impl Body<'_, '_, '_, '_> {
    pub(super) fn arithmetic(&mut self, own: &Instruction) -> Result<bool> {
        if let Some(opcode) = self.r.declared.core(own.op) {
            let types = if own.id == 0 { Vec::new() } else { self.r.ty(own.ty)?.leaf_types()? };
            let results = self.declared(opcode, &types, own.operands)?;
            return if own.id == 0 { Ok(true) } else { self.define(own, results) };
        }
        let result = match own.op {
            Op::LogicalEqual => {
                let [x, y] = self.values(own)?;
                let b = &mut self.b;
                emit!(b, not(xor(x, y)))
            }
            op if let Some(predicate) = int_predicate(op) => {
                let [x, y] = self.values(own)?;
                self.b.icmp(predicate, x, y)
            }
            op if let Some(predicate) = float_predicate(op) => {
                let [x, y] = self.values(own)?;
                self.b.fcmp(predicate, x, y)
            }
            Op::Not | Op::LogicalNot | Op::SNegate => {
                let [x] = self.values(own)?;
                if own.op == Op::SNegate { self.b.neg(x) } else { self.b.not(x) }
            }
            Op::UConvert | Op::SConvert => {
                self.integer(own.word(0)?, self.result_type(own)?, own.op == Op::SConvert)?
            }
            Op::FConvert => {
                let ([x], ty) = (self.values(own)?, self.result_type(own)?);
                if ty.bits() > self.b.ty(x).bits() { self.b.fpext(ty, x) } else { self.b.fptrunc(ty, x) }
            }
            Op::Bitcast => {
                let (ty, [x]) = (self.result_type(own)?, self.values(own)?);
                self.b.reinterpret(ty, x)
            }
            Op::VectorTimesScalar => {
                let [vector, factor] = self.values(own)?;
                self.scaled_by(vector, factor)
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(own)?
            }
            _ => return Ok(false),
        };
        self.define(own, [result])
    }

    pub(super) fn scaled_by(&mut self, vector: Value, factor: Value) -> Value {
        let factors = self.b.splat(self.b.ty(vector), factor);
        self.b.fmul(vector, factors)
    }

    /// Builds `opcode` on `ids`. SPIR-V lets a count or an offset of bits have any width, and be one for all lanes.
    pub(super) fn declared(&mut self, opcode: Opcode, types: &[Type], ids: &[u32]) -> Result<Vec<Value>> {
        if ids.len() != opcode.operand_count() {
            return Err(Error::invalid(format!("this takes {} operands", opcode.operand_count())));
        }
        let has_one_type = opcode.is(Properties::LANEWISE) && opcode.declaration().parameters.len() == 1;
        let mut operands = Vec::<Operand>::new();
        let mut first = None;
        for &id in ids {
            let mut value = self.value(id)?;
            let (own, wanted) = (self.b.ty(value), *first.get_or_insert(self.b.ty(value)));
            if has_one_type && own != wanted && own.is_int() && wanted.is_int() {
                value = self.b.resize(own.with_element(wanted.element()), value, false);
                value = if own.is_vector() { value } else { self.b.splat(wanted, value) };
            }
            operands.push(value.into());
        }
        Ok(match (first, types) {
            // A count of bits may have another width than what it counts.
            (Some(own), &[ty]) if has_one_type && own != ty && own.is_int() && ty.is_int() => {
                let [count] = self.b.build(opcode, [own], &operands);
                vec![self.b.resize(ty, count, false)]
            }
            _ => self.b.build_many(opcode, types, &operands),
        })
    }

    fn integer_dot(&mut self, own: &Instruction) -> Result<Value> {
        let (ty, [x, y]) = (self.result_type(own)?, self.values(own)?);
        let signs = match own.op {
            Op::SDot | Op::SDotAccSat => [true; 2],
            Op::UDot | Op::UDotAccSat => [false; 2],
            _ => [true, false],
        };
        let b = &mut self.b;
        if !ty.is_int() || ty.is_vector() || b.ty(x) != b.ty(y) || !b.ty(x).is_int() {
            return Err(Error::invalid("an integer dot product takes two of one type, and gives a scalar"));
        }
        let is_packed = !b.ty(x).is_vector();
        let sum = match signs {
            [true, true] if is_packed => emit!(b, resize(ty, sdot4add(0, x, y), true)),
            [false, false] if is_packed => emit!(b, resize(ty, udot4add(0, x, y), false)),
            _ => {
                let [x, y] = [(x, signs[0]), (y, signs[1])].map(|(own, signed)| {
                    let lanes = if is_packed { b.bitcast(Type::I8.vector(4), own) } else { own };
                    b.resize(b.ty(lanes).with_element(ty), lanes, signed)
                });
                b.idot(x, y)
            }
        };
        if matches!(own.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        let accumulator = self.value(own.word(2)?)?;
        Ok(if signs[0] { self.b.saddsat(sum, accumulator) } else { self.b.uaddsat(sum, accumulator) })
    }
}
