//! Constants in a body. Each use builds one anew, and a constant expression becomes instructions.

use super::BodyParser;
use crate::bitcode::codes::constant as code;
use crate::bitcode::constants::{Constant, Contents};
use crate::bitcode::initializer::{MAX_EXPRESSION, mistyped, too_large};
use crate::translate::body::{ElementAddress, Local};
use crate::translate::constant::check_depth;
use crate::translate::types::Ty;
use gisel::{DataType, Error, Flags, Result, Shape, Type, Value};

/// The lane of a mask that selects nothing.
const UNDEFINED_LANE: i32 = -1;

impl BodyParser<'_> {
    /// The constant `id`, which is a scalar or a vector.
    #[inline(never)]
    pub fn constant_value(&mut self, id: u64) -> Result<Value> {
        let constant = self.scope.constant(id, self.at)?;
        let ty = self.scope.value_type_of(constant)?;
        Ok(match constant.contents {
            Contents::Symbol(symbol) => self.body.address_of(ty, symbol),
            Contents::Undefined => self.body.undefined(ty),
            Contents::Null if ty == Type::TOKEN => self.body.undefined(ty),
            Contents::Null if ty.is_vector() => self.body.zero(ty),
            Contents::Null if !ty.is_float() => self.integer(ty, 0),
            Contents::Integer(number) if ty.is_int() && !ty.is_vector() => self.integer(ty, number),
            Contents::Intrinsic(_) | Contents::Omitted => {
                return Err(Error::invalid("this uses the address of something that has no symbol").at(self.at));
            }
            _ => return self.nested_constant(constant, ty),
        })
    }

    #[inline]
    fn integer(&mut self, ty: Type, number: i64) -> Value {
        if ty == Type::I1 { self.body.boolean(number != 0) } else { self.body.int(ty, number) }
    }

    /// The number of the scalar type `ty` that has `bits`, as a lane or an element.
    fn datum(&mut self, ty: Type, bits: u64) -> Value {
        if ty.is_float() {
            return self.body.bits(ty, &(bits & u64::MAX >> u64::BITS.saturating_sub(ty.bits())).into());
        }
        let unused = u64::BITS - ty.bits().clamp(1, u64::BITS);
        self.integer(ty, (bits as i64) << unused >> unused)
    }

    fn nested_constant(&mut self, constant: Constant, ty: Type) -> Result<Value> {
        self.parts = if self.depth == 0 { 0 } else { self.parts + 1 };
        self.depth += 1;
        check_depth(self.depth, self.at)?;
        if self.parts > MAX_EXPRESSION {
            return Err(too_large(self.at));
        }
        let value = self.built_constant(constant, ty)?;
        self.depth -= 1;
        if self.body.ty(value) == ty { Ok(value) } else { Err(mistyped(constant.at)) }
    }

    fn built_constant(&mut self, constant: Constant, ty: Type) -> Result<Value> {
        if let Some(bits) = constant.bits(ty.element()).filter(|_| ty != Type::TOKEN) {
            let lane = match i64::try_from(&bits) {
                Ok(number) if ty.is_int() && ty.bits() > u64::BITS => self.body.int(ty.element(), number),
                _ => self.body.bits(ty.element(), &bits),
            };
            return if ty.is_vector() {
                self.vector(ty, &vec![0; ty.lanes() as usize], |_, _| Ok(lane))
            } else {
                Ok(lane)
            };
        }
        Ok(match constant.record().ok_or_else(|| mistyped(constant.at))? {
            (code::DATA, lanes) => self.vector(ty, lanes, |parser, bits| Ok(parser.datum(ty.element(), bits)))?,
            (code::AGGREGATE, lanes) => self.vector(ty, lanes, Self::constant_value)?,
            (code::LOCAL_EQUIVALENT | code::NO_CFI, &[_, symbol]) => self.constant_value(symbol)?,
            _ if let Some((function, block)) = self.scope.block_address(constant) => {
                let label = self.scope.translator.label(function, &block, constant.at)?;
                self.body.address_of(ty, label)
            }
            _ if let Some(expression) = constant.element_expression() => {
                let source = self.scope.types.sized(expression.source, constant.at)?;
                let mut element = ElementAddress::new(source, self.constant_value(expression.base)?);
                for &[_, index] in expression.indices {
                    self.constant_index(&mut element, index)?;
                }
                self.body.element_address(element, self.at)?
            }
            (code, operands) => self.expression(code, operands, ty)?,
        })
    }

    fn vector(&mut self, ty: Type, lanes: &[u64], lane: impl Fn(&mut Self, u64) -> Result<Value>) -> Result<Value> {
        self.body.count_lanes(ty, self.at)?;
        let lanes: Vec<Value> = lanes.iter().map(|&own| lane(self, own)).collect::<Result<_>>()?;
        let are_lanes =
            lanes.len() == ty.lanes() as usize && lanes.iter().all(|&own| self.body.ty(own) == ty.element());
        if ty.is_vector() && are_lanes { Ok(self.body.vector(ty, &lanes)) } else { Err(mistyped(self.at)) }
    }

    fn expression(&mut self, code: u32, operands: &[u64], ty: Type) -> Result<Value> {
        let none = Flags::empty();
        Ok(match (code, operands) {
            (code::CAST, &[cast, _, x]) => {
                let x = self.constant_value(x)?;
                self.build_cast(cast, 0, x, ty)?
            }
            (code::BINARY, &[operation, x, y, ref flags @ ..]) => {
                let [x, y] = self.constant_values([x, y])?;
                self.build_binary(operation, flags.first().copied().unwrap_or(0), x, y)?
            }
            (code::COMPARE, &[_, x, y, predicate]) => {
                let [x, y] = self.constant_values([x, y])?;
                self.build_comparison(predicate, 0, x, y)?
            }
            (code::UNARY, &[_, x]) => {
                let x = self.constant_value(x)?;
                self.body.fneg(none, x)
            }
            (code::SELECT, &[condition, yes, no]) => {
                let [condition, yes, no] = self.constant_values([condition, yes, no])?;
                match self.body.select(none, condition, &Ty::Value(ty), Local::Value(yes), Local::Value(no), self.at)? {
                    Local::Value(value) => value,
                    _ => return Err(mistyped(self.at)),
                }
            }
            (code::EXTRACT_ELEMENT, &[_, vector, _, index]) => {
                let [vector, index] = self.constant_values([vector, index])?;
                self.body.extract_element(vector, index)
            }
            (code::INSERT_ELEMENT, &[vector, lane, _, index]) => {
                let [vector, lane, index] = self.constant_values([vector, lane, index])?;
                self.body.insert_element(vector, lane, index)
            }
            (code::SHUFFLE, &[x, y, mask]) | (code::RESIZING_SHUFFLE, &[_, x, y, mask]) => {
                let [x, y] = self.constant_values([x, y])?;
                let mask = self.mask(mask)?;
                self.body.shuffle_vector(x, y, &mask)
            }
            _ => return Err(Error::unsupported("this kind of constant is not supported").at(self.at)),
        })
    }

    fn constant_values<const N: usize>(&mut self, ids: [u64; N]) -> Result<[Value; N]> {
        let mut values = [Value::default(); N];
        for (value, id) in values.iter_mut().zip(ids) {
            *value = self.constant_value(id)?;
        }
        Ok(values)
    }

    /// The lanes of the mask `id` of a shuffle.
    pub fn mask(&mut self, id: u64) -> Result<Vec<i32>> {
        let constant = self.scope.constant(id, self.at)?;
        let ty = self.scope.value_type_of(constant)?;
        self.body.count_lanes(ty, self.at)?;
        let lane = |&id: &u64| match self.scope.constant(id, self.at)?.contents {
            Contents::Null => Ok(0),
            Contents::Integer(number) => Ok(number as i32),
            Contents::Undefined => Ok(UNDEFINED_LANE),
            _ => Err(mistyped(self.at)),
        };
        let mask: Vec<i32> = match (constant.contents, constant.record()) {
            (Contents::Null | Contents::Undefined, _) => vec![0; ty.lanes() as usize],
            (Contents::Integer(number), _) => vec![number as i32; ty.lanes() as usize],
            (_, Some((code::DATA, lanes))) => lanes.iter().map(|&lane| lane as i32).collect(),
            (_, Some((code::AGGREGATE, lanes))) => lanes.iter().map(lane).collect::<Result<_>>()?,
            _ => Vec::new(),
        };
        if mask.len() == ty.lanes() as usize { Ok(mask) } else { Err(mistyped(self.at)) }
    }

    /// The scalars and the vectors in `constant`, which should be an aggregate of type `ty`.
    pub fn constant_leaves(&mut self, constant: Constant, ty: &DataType) -> Result<Vec<Value>> {
        let types = self.body.aggregate_types(ty, self.at)?;
        match constant.contents {
            Contents::Null => return Ok(types.into_iter().map(|ty| self.body.zero(ty)).collect()),
            Contents::Undefined => return Ok(types.into_iter().map(|ty| self.body.undefined(ty)).collect()),
            _ if let Some(bytes) = constant.bytes() => return Ok(self.body.bytes(bytes)),
            _ => {}
        }
        let is_data = matches!(constant.record(), Some((code::DATA, _)));
        let mut values = Vec::new();
        for (member, (_, ty)) in self.scope.members(constant, ty)? {
            match ty.shape {
                Shape::Value(ty) if is_data => values.push(self.datum(ty.element(), member)),
                Shape::Value(_) => values.push(self.constant_value(member)?),
                _ => values.extend(self.constant_leaves(self.scope.constant(member, self.at)?, ty)?),
            }
        }
        Ok(values)
    }
}
