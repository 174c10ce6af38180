//! The operands of a record: numbers, types, blocks, and values, which are counted back from the next result.
//!
//! A record may list its operands in another order than the text does. It is therefore first taken apart into [`Use`]s,
//! which are then turned into values in the order of the text.

use super::BodyParser;
use crate::translate::body::Local;
use crate::translate::types::Ty;
use gisel::{Block, DataType, Result, Shape, Type, Value};
use std::borrow::Cow;

/// What a number stands for so far, which is nothing for a constant.
#[derive(Clone, Copy, Default)]
pub struct Known {
    pub local: Local,
    /// For an aggregate, the index of its type.
    pub ty: u32,
}

/// The number of a value. One that is defined later comes with the number of its type.
#[derive(Clone, Copy)]
pub struct Use {
    pub id: u32,
    ty: u64,
}

impl<'m> BodyParser<'m> {
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| self.damaged("this record is too short"))
    }

    /// Takes a number, if the record has another.
    #[inline(always)]
    pub fn optional(&mut self) -> Option<u64> {
        self.taken += 1;
        self.lists.operands.get(self.taken - 1).copied()
    }

    #[inline(always)]
    pub fn remaining(&self) -> usize {
        self.lists.operands.len().saturating_sub(self.taken)
    }

    /// Takes the position of one of `all`, which are `what`.
    #[inline]
    pub fn one_of<T: Copy>(&mut self, all: &[T], what: &str) -> Result<T> {
        let number = self.number()?;
        all.get(number as usize).copied().ok_or_else(|| self.damaged(&format!("there is no such {what}")))
    }

    #[inline(always)]
    pub fn ty(&mut self) -> Result<Ty<'m>> {
        self.scope.types.ty(self.number()?, self.at)
    }

    #[inline(always)]
    pub fn value_type(&mut self) -> Result<Type> {
        self.scope.types.value(self.number()?, self.at)
    }

    /// Takes a value whose type the record implies, and gives its number.
    #[inline(always)]
    pub fn relative(&mut self) -> Result<u32> {
        Ok(self.next_value.wrapping_sub(self.number()? as u32))
    }

    /// Takes a value, and its type if it is defined later.
    #[inline(always)]
    pub fn typed(&mut self) -> Result<Use> {
        let id = self.relative()?;
        Ok(Use { id, ty: if id < self.next_value { 0 } else { self.number()? } })
    }

    #[inline(always)]
    pub fn known(&self, id: u32) -> Known {
        self.lists.values.get(id.wrapping_sub(self.first_value) as usize).copied().unwrap_or_default()
    }

    /// Takes a scalar or a vector.
    #[inline(always)]
    pub fn typed_value(&mut self) -> Result<Value> {
        let operand = self.typed()?;
        self.value(operand)
    }

    /// The scalar or the vector that `operand` is.
    #[inline(always)]
    pub fn value(&mut self, operand: Use) -> Result<Value> {
        if let Local::Value(value) = self.known(operand.id).local { Ok(value) } else { self.less_common_value(operand) }
    }

    #[inline(never)]
    fn less_common_value(&mut self, operand: Use) -> Result<Value> {
        if operand.id < self.next_value {
            return self.constant_value(operand.id.into());
        }
        self.value_as(operand.id, self.scope.types.value(operand.ty, self.at)?)
    }

    /// The value `id`, which has the type `ty`.
    #[inline(always)]
    pub fn value_as(&mut self, id: u32, ty: Type) -> Result<Value> {
        let value = match self.known(id).local {
            Local::Value(value) => value,
            _ if id < self.next_value => self.constant_value(id.into())?,
            _ => self.value_stand_in(id, ty)?,
        };
        if self.body.ty(value) == ty { Ok(value) } else { Err(self.damaged("an operand has the wrong type")) }
    }

    /// Takes a value of the same type as `other`.
    #[inline(always)]
    pub fn value_like(&mut self, other: Value) -> Result<Value> {
        let id = self.relative()?;
        self.value_as(id, self.body.ty(other))
    }

    #[inline(never)]
    fn value_stand_in(&mut self, id: u32, ty: Type) -> Result<Value> {
        let local = self.body.stand_in(ty);
        self.add_stand_in(id, Known { local, ty: 0 })?;
        if let Local::Value(value) = local { Ok(value) } else { Err(self.damaged("an operand has the wrong type")) }
    }

    fn add_stand_in(&mut self, id: u32, stand_in: Known) -> Result<()> {
        if id as usize >= self.value_limit || !matches!(self.known(id).local, Local::Nothing) {
            return Err(self.damaged("there is no such value"));
        }
        let index = (id - self.first_value) as usize;
        let values = &mut self.lists.values;
        values.resize(values.len().max(index + 1), Known::default());
        values[index] = stand_in;
        Ok(())
    }

    /// The type of `operand`, which may be of any kind.
    #[inline]
    pub fn type_of(&self, operand: Use) -> Result<Ty<'m>> {
        match self.known(operand.id) {
            Known { local: Local::Value(value), .. } => Ok(Ty::Value(self.body.ty(value))),
            Known { local: Local::Aggregate(_), ty } => Ok(match self.aggregates[ty as usize] {
                Cow::Borrowed(ty) => Ty::Named(ty),
                Cow::Owned(ref ty) => Ty::Literal(Box::new(ty.clone())),
            }),
            _ if operand.id < self.next_value => self.scope.type_of(self.scope.constant(operand.id.into(), self.at)?),
            _ => self.scope.types.ty(operand.ty, self.at),
        }
    }

    /// Takes a value of any type, and gives it with that type.
    #[inline]
    pub fn typed_operand(&mut self) -> Result<(Local, Ty<'m>)> {
        let operand = self.typed()?;
        let ty = self.type_of(operand)?;
        Ok((self.operand(operand.id, &ty)?, ty))
    }

    /// The value `id`, which has the type `ty`.
    #[inline]
    pub fn operand(&mut self, id: u32, ty: &Ty<'m>) -> Result<Local> {
        if let &Ty::Value(ty) = ty {
            return self.value_as(id, ty).map(Local::Value);
        }
        let values = self.leaves(id, ty)?;
        Ok(self.body.aggregate(&values))
    }

    /// The scalars and the vectors in the aggregate `id`, which has the type `ty`.
    pub fn leaves(&mut self, id: u32, ty: &Ty<'m>) -> Result<Vec<Value>> {
        let layout = self.layout(ty)?;
        let types = self.body.aggregate_types(layout, self.at)?;
        let local = self.aggregate(id, ty)?;
        self.body.aggregate_values(local, &types, self.at)
    }

    /// The aggregate `id` as it is, with no check that it has the type `ty`.
    pub fn aggregate(&mut self, id: u32, ty: &Ty<'m>) -> Result<Local> {
        let layout = self.layout(ty)?;
        match self.known(id).local {
            Local::Nothing if id < self.next_value => {
                let values = self.constant_leaves(self.scope.constant(id.into(), self.at)?, layout)?;
                Ok(self.body.aggregate(&values))
            }
            Local::Nothing => {
                let types = self.body.aggregate_types(layout, self.at)?;
                let local = self.body.aggregate_stand_in(&types);
                let known = self.with_type(local, ty);
                self.add_stand_in(id, known)?;
                Ok(local)
            }
            local => Ok(local),
        }
    }

    pub fn layout<'a>(&self, ty: &'a Ty) -> Result<&'a DataType> {
        let layout = ty.aggregate().filter(|layout| !matches!(layout.shape, Shape::Value(_)));
        layout.ok_or_else(|| self.damaged("a value cannot have this type"))
    }

    fn with_type(&mut self, local: Local, ty: &Ty<'m>) -> Known {
        match ty {
            Ty::Named(ty) => self.aggregates.push(Cow::Borrowed(ty)),
            Ty::Literal(ty) => self.aggregates.push(Cow::Owned((**ty).clone())),
            _ => return Known::default(),
        }
        Known { local, ty: self.aggregates.len() as u32 - 1 }
    }

    /// Gives the next number to `local`, unless its type is void.
    #[inline(always)]
    pub fn define(&mut self, local: Local, ty: Ty<'m>) -> Result<()> {
        match (local, &ty) {
            (Local::Value(value), _) => self.define_value(value),
            (_, Ty::Void) => Ok(()),
            _ => {
                let known = self.with_type(local, &ty);
                self.add(known)
            }
        }
    }

    /// Takes the number of a block.
    #[inline(always)]
    pub fn block(&mut self) -> Result<Block> {
        let number = self.number()?;
        self.block_numbered(number)
    }

    #[inline]
    pub fn block_numbered(&mut self, number: u64) -> Result<Block> {
        match self.lists.blocks.get_mut(number as usize) {
            Some(block) => Ok(*block.get_or_insert_with(|| self.body.new_block())),
            None => Err(self.damaged("there is no such block")),
        }
    }
}
