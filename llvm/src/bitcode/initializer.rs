//! The values of constants outside bodies: what a linker can compute, and the contents of variables.

use super::Scope;
use super::codes::constant as code;
use super::constants::{Constant, Contents};
use super::names::{CASTS, INTEGER_OPERATIONS};
use super::stream::damaged;
use crate::translate::constant::{ElementSum, Initializer, Operator, Scalar, Sum, check_depth, uncomputable};
use crate::translate::debug::Literal;
use crate::translate::types::{self, Ty};
use gisel::{BigUint, DataType, Error, Location, Result, Shape, SymbolId, Type};

/// How many constants one expression may consist of. They can share operands, so their number has no other bound.
pub const MAX_EXPRESSION: u32 = 1 << 14;

#[cold]
pub fn too_large(at: Location) -> Error {
    Error::unsupported(format!("a constant expression has at most {MAX_EXPRESSION} parts")).at(at)
}

#[cold]
pub fn mistyped(at: Location) -> Error {
    damaged("this constant does not fit its type", at)
}

/// The name that the block with `number` has in a `blockaddress`.
pub fn block_name(number: u64) -> Vec<u8> {
    number.to_string().into()
}

impl<'m> Scope<'m> {
    #[inline]
    pub fn constant(&self, id: u64, at: Location) -> Result<Constant<'m>> {
        self.constants.get(id).ok_or_else(|| damaged("there is no such constant", at))
    }

    #[inline]
    pub fn type_of(&self, constant: Constant) -> Result<Ty<'m>> {
        let layout = self.translator.layout();
        match constant.contents {
            Contents::Symbol(_) | Contents::Intrinsic(_) | Contents::Omitted => match constant.ty {
                0 => Ok(Ty::Value(layout.pointer())),
                space => layout.pointer_into(space as u32, constant.at).map(Ty::Value),
            },
            _ => self.types.ty(constant.ty, constant.at),
        }
    }

    pub fn value_type_of(&self, constant: Constant) -> Result<Type> {
        if let Ty::Value(ty) = self.type_of(constant)? { Ok(ty) } else { Err(mistyped(constant.at)) }
    }

    /// The function and the block that `constant` is the address of, if it is one.
    pub fn block_address(&self, constant: Constant) -> Option<(SymbolId, Vec<u8>)> {
        let (code::BLOCK_ADDRESS, &[_, function, block]) = constant.record()? else { return None };
        let Contents::Symbol(function) = self.constants.get(function)?.contents else { return None };
        Some((function, block_name(block)))
    }

    /// The symbol that the address `id` is counted from.
    pub fn symbol(&self, id: u64, at: Location) -> Result<Option<SymbolId>> {
        Ok(self.sum(self.constant(id, at)?)?.symbol())
    }

    /// An address, or an integer that is computed from addresses.
    pub fn sum(&self, constant: Constant) -> Result<Sum> {
        self.nested_sum(constant, 0, &mut 0).map(|(sum, _)| sum)
    }

    /// The same with its type, for a constant that lies `depth` levels deep in an expression. It counts the `parts`.
    fn nested_sum(&self, constant: Constant, depth: u32, parts: &mut u32) -> Result<(Sum, Type)> {
        let at = constant.at;
        check_depth(depth, at)?;
        *parts += 1;
        if *parts > MAX_EXPRESSION {
            return Err(too_large(at));
        }
        let ty = self.value_type_of(constant)?;
        let mut inner = |id| self.nested_sum(self.constant(id, at)?, depth + 1, parts);
        let sum = match (constant.contents, constant.record()) {
            (Contents::Symbol(symbol), _) => Sum::address(symbol),
            (Contents::Null | Contents::Undefined, _) => Sum::default(),
            (_, Some((code::LOCAL_EQUIVALENT | code::NO_CFI, &[_, symbol]))) => inner(symbol)?.0,
            (_, Some((code::CAST, &[cast, _, operand]))) => match CASTS.get(cast as usize).copied() {
                Some("ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" | "trunc") => {
                    let (sum, from) = inner(operand)?;
                    sum.cast(from, ty, at)?
                }
                _ => return Err(uncomputable(at)),
            },
            (_, Some((code::BINARY, &[operation, left, right, ..]))) if ty.is_int() => {
                let operator = match INTEGER_OPERATIONS.get(operation as usize).copied() {
                    Some("add") => Operator::Add,
                    Some("sub") => Operator::Sub,
                    Some("xor") => Operator::Xor,
                    Some("mul") => Operator::Mul,
                    _ => return Err(uncomputable(at)),
                };
                inner(left)?.0.binary(operator, inner(right)?.0, ty, at)?
            }
            _ if let Some(expression) = constant.element_expression() => {
                let mut element =
                    ElementSum::new(self.types.sized(expression.source, at)?, inner(expression.base)?.0, at);
                for &[_, index] in expression.indices {
                    let (index, index_type) = inner(index)?;
                    element.index(index, index_type, at)?;
                }
                element.finish(ty)
            }
            _ if let Some((function, block)) = self.block_address(constant) => {
                Sum::address(self.translator.label(function, &block, at)?)
            }
            _ => Sum::number(&constant.bits(ty).filter(|_| !ty.is_vector()).ok_or_else(|| uncomputable(at))?, ty),
        };
        Ok((sum, ty))
    }

    /// What `constant` is to debug information.
    #[inline]
    pub fn literal(&self, constant: Constant) -> Literal {
        let Some(ty) = self.value_type_of(constant).ok().filter(|ty| !ty.is_vector()) else { return Literal::Unknown };
        match constant.contents {
            Contents::Undefined => Literal::Unknown,
            Contents::Null => Literal::Number(0, ty.bits()),
            Contents::Integer(number @ 0..) => Literal::Number(number as u128, ty.bits()),
            _ if let Some(bits) = constant.bits(ty) => Literal::of_bits(&bits, ty),
            _ => self.sum(constant).map_or(Literal::Unknown, |sum| sum.literal(ty)),
        }
    }

    fn scalar(&self, constant: Constant, ty: Type) -> Result<Scalar> {
        match constant.bits(ty) {
            Some(bits) => Ok(Scalar::Bits(bits)),
            None => Ok(Scalar::Sum(self.sum(constant)?, constant.at)),
        }
    }

    fn lanes(&self, constant: Constant, ty: Type) -> Result<Vec<Scalar>> {
        let lane = |&id| self.scalar(self.constant(id, constant.at)?, ty.element());
        let lanes = match constant.record() {
            Some((code::AGGREGATE, lanes)) => lanes.iter().map(lane).collect::<Result<_>>()?,
            Some((code::DATA, lanes)) => lanes.iter().map(|&bits| Scalar::Bits(BigUint::from(bits))).collect(),
            _ => {
                let splat = constant.bits(ty.element()).ok_or_else(|| uncomputable(constant.at))?;
                vec![Scalar::Bits(splat); ty.lanes() as usize]
            }
        };
        if lanes.len() == ty.lanes() as usize { Ok(lanes) } else { Err(mistyped(constant.at)) }
    }

    /// The members of an array or a struct of type `ty` that lists them, each with its offset and its type.
    pub fn members<'a>(
        &self,
        constant: Constant<'a>,
        ty: &'a DataType,
    ) -> Result<impl Iterator<Item = (u64, (u64, &'a DataType))> + use<'a>> {
        let count = match &ty.shape {
            Shape::Array(_, count) => *count,
            Shape::Struct(fields) => fields.len() as u64,
            Shape::Value(_) => return Err(mistyped(constant.at)),
        };
        match constant.record() {
            Some((code::AGGREGATE | code::DATA, members)) if members.len() as u64 == count => {
                Ok(members.iter().copied().zip(types::members(ty)))
            }
            _ => Err(mistyped(constant.at)),
        }
    }

    /// Writes `constant`, which should have the type `ty`, `into` an initializer at `offset`.
    pub fn initializer(&self, constant: Constant, ty: &DataType, into: &mut Initializer, offset: u64) -> Result<()> {
        let at = constant.at;
        match (constant.contents, &ty.shape) {
            (Contents::Null | Contents::Undefined, _) => Ok(()),
            _ if ty.size == 0 => Ok(()),
            (Contents::Integer(number), &Shape::Value(ty @ (Type::I8 | Type::I16 | Type::I32 | Type::I64))) => {
                into.bytes(offset, &number.to_le_bytes()[..ty.bytes() as usize], at)
            }
            (_, &Shape::Value(ty)) if self.value_type_of(constant)? != ty => Err(mistyped(at)),
            (_, &Shape::Value(ty)) if ty.is_vector() => into.vector(offset, ty, self.lanes(constant, ty)?, at),
            (_, &Shape::Value(ty)) => into.scalar(offset, ty, self.scalar(constant, ty)?, at),
            _ if let Some(bytes) = constant.bytes() => {
                if bytes.len() as u64 == ty.size {
                    into.bytes(offset, bytes, at)
                } else {
                    Err(mistyped(at))
                }
            }
            _ => {
                into.check_size(at)?;
                let is_data = matches!(constant.record(), Some((code::DATA, _)));
                for (member, (inner, ty)) in self.members(constant, ty)? {
                    let offset = offset.saturating_add(inner);
                    if is_data {
                        into.bytes(
                            offset,
                            member.to_le_bytes().get(..ty.size as usize).ok_or_else(|| mistyped(at))?,
                            at,
                        )?;
                    } else {
                        self.initializer(self.constant(member, at)?, ty, into, offset)?;
                    }
                }
                Ok(())
            }
        }
    }
}
