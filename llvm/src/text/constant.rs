//! Constants outside bodies, and the brackets of aggregates and vectors, which are the same inside them.

use super::tokens::{global_name, parenthesized, skip_offset_flags};
use super::{Scope, literal};
use crate::translate::constant::{ElementSum, Initializer, Operator, Scalar, Sum, check_depth};
use crate::translate::types::{self, Ty};
use gisel::text::Scanner;
use gisel::{BigUint, DataType, Location, Result, Shape, SymbolId, Type};
use std::borrow::Cow;

impl Scope<'_, '_> {
    /// Takes `@name`.
    #[inline]
    pub fn symbol(&self, s: &mut Scanner) -> Result<SymbolId> {
        let start = *s;
        let name = global_name(s)?;
        let undefined = || start.error(format!("`@{}` is not defined or declared", String::from_utf8_lossy(&name)));
        self.translator.module().find(&name).ok_or_else(undefined)
    }

    /// Takes the `(@function, %block)` of a `blockaddress`.
    pub fn block_name<'s>(&self, s: &mut Scanner<'s>) -> Result<(SymbolId, Cow<'s, [u8]>)> {
        parenthesized(s, |s| {
            let function = self.symbol(s)?;
            s.expect(b',')?;
            Ok((function, s.name(b'%')?))
        })
    }

    /// Takes the same, and gives the block's symbol.
    pub fn label(&self, s: &mut Scanner) -> Result<SymbolId> {
        let at = s.location();
        let (function, block) = self.block_name(s)?;
        self.translator.label(function, &block, at)
    }

    /// Takes a type and an address, and gives the symbol that it is counted from.
    pub fn typed_symbol(&self, s: &mut Scanner) -> Result<Option<SymbolId>> {
        let ty = self.value_type(s)?;
        Ok(self.sum(s, ty, 0)?.symbol())
    }

    /// Takes an address, or an integer that is computed from addresses. It lies `depth` levels deep in other constants.
    pub fn sum(&self, s: &mut Scanner, ty: Type, depth: u32) -> Result<Sum> {
        let start = *s;
        let at = s.location();
        check_depth(depth, at)?;
        if s.peek() == b'@' {
            return self.symbol(s).map(Sum::address);
        } else if literal::zeros(s) {
            return Ok(Sum::default());
        } else if literal::is_number(s) {
            return Ok(Sum::number(&literal::number(s, ty)?, ty));
        }
        match s.word() {
            b"dso_local_equivalent" | b"no_cfi" => self.symbol(s).map(Sum::address),
            b"blockaddress" => self.label(s).map(Sum::address),
            b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"bitcast" | b"addrspacecast" | b"trunc" => {
                parenthesized(s, |s| {
                    let (sum, from) = self.inner_sum(s, depth)?;
                    s.expect_keyword("to")?;
                    self.value_type(s)?;
                    sum.cast(from, ty, at)
                })
            }
            b"add" => self.binary_sum(s, Operator::Add, ty, depth, at),
            b"sub" => self.binary_sum(s, Operator::Sub, ty, depth, at),
            b"xor" => self.binary_sum(s, Operator::Xor, ty, depth, at),
            b"mul" => self.binary_sum(s, Operator::Mul, ty, depth, at),
            b"getelementptr" => self.element_sum(s, ty, depth, at),
            _ => Err(start.expected("a constant")),
        }
    }

    /// Takes an operand of an expression, with its type.
    fn inner_sum(&self, s: &mut Scanner, depth: u32) -> Result<(Sum, Type)> {
        let ty = self.value_type(s)?;
        Ok((self.sum(s, ty, depth + 1)?, ty))
    }

    fn binary_sum(&self, s: &mut Scanner, operator: Operator, ty: Type, depth: u32, at: Location) -> Result<Sum> {
        while s.keyword("nuw") || s.keyword("nsw") {}
        parenthesized(s, |s| {
            let (left, _) = self.inner_sum(s, depth)?;
            s.expect(b',')?;
            let (right, _) = self.inner_sum(s, depth)?;
            left.binary(operator, right, ty, at)
        })
    }

    fn element_sum(&self, s: &mut Scanner, ty: Type, depth: u32, at: Location) -> Result<Sum> {
        skip_offset_flags(s)?;
        parenthesized(s, |s| {
            let source = self.ty(s)?;
            s.expect(b',')?;
            let (base, _) = self.inner_sum(s, depth)?;
            let source = self.layout().sized(&source, at)?;
            let mut element = ElementSum::new(&source, base, at);
            while s.eat(b',') {
                s.keyword("inrange");
                let index_at = s.location();
                let (index, index_type) = self.inner_sum(s, depth)?;
                element.index(index, index_type, index_at)?;
            }
            Ok(element.finish(ty))
        })
    }

    /// Takes an array or a struct in its brackets. `each` takes a member after its type, given its offset and that
    /// type.
    pub fn members<'s>(
        &self,
        s: &mut Scanner<'s>,
        ty: &DataType,
        mut each: impl FnMut(&mut Scanner<'s>, u64, &DataType) -> Result<()>,
    ) -> Result<()> {
        let start = *s;
        let is_packed = s.eat(b'<');
        let [open, close] = if matches!(ty.shape, Shape::Array(..)) { *b"[]" } else { *b"{}" };
        let mut members = types::members(ty);
        s.expect(open)?;
        s.list(close, |s| {
            let member_start = *s;
            let (offset, member) = members.next().ok_or_else(|| s.error("the type has no more members"))?;
            let agrees = match (self.ty(s)?, &member.shape) {
                (Ty::Value(written), Shape::Value(ty)) => written == *ty,
                (_, Shape::Value(_)) => false,
                (written, _) => written.aggregate().is_some_and(|written| written.size == member.size),
            };
            if agrees {
                each(s, offset, member)
            } else {
                Err(member_start.error("this is not the type of this member"))
            }
        })?;
        if members.next().is_some() {
            return Err(start.error("this constant has fewer members than its type"));
        }
        if is_packed { s.expect(b'>') } else { Ok(()) }
    }

    /// Takes the lanes of a vector in their brackets, or a `splat`. `each` takes a lane after its type.
    pub fn lanes<'s, T: Clone>(
        &self,
        s: &mut Scanner<'s>,
        ty: Type,
        mut each: impl FnMut(&mut Scanner<'s>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let start = *s;
        let mut lane = |s: &mut Scanner<'s>| {
            let lane_start = *s;
            if self.value_type(s)? == ty.element() { each(s) } else { Err(lane_start.expected(ty.element())) }
        };
        if s.keyword("splat") {
            return Ok(vec![parenthesized(s, lane)?; ty.lanes() as usize]);
        }
        let mut lanes = Vec::new();
        s.expect(b'<')?;
        s.list(b'>', |s| {
            lanes.push(lane(s)?);
            Ok(())
        })?;
        if lanes.len() != ty.lanes() as usize {
            return Err(start.error(format!("a {ty} has {} lanes", ty.lanes())));
        }
        Ok(lanes)
    }

    fn scalar(&self, s: &mut Scanner, ty: Type, depth: u32) -> Result<Scalar> {
        let at = s.location();
        if literal::zeros(s) {
            Ok(Scalar::Bits(BigUint::ZERO))
        } else if literal::is_number(s) || ty.is_float() {
            literal::number(s, ty).map(Scalar::Bits)
        } else {
            Ok(Scalar::Sum(self.sum(s, ty, depth)?, at))
        }
    }

    /// Takes a constant of type `ty`, and writes it `into` an initializer at `offset`.
    pub fn initializer(
        &self,
        s: &mut Scanner,
        ty: &DataType,
        into: &mut Initializer,
        offset: u64,
        depth: u32,
    ) -> Result<()> {
        check_depth(depth, s.location())?;
        match ty.shape {
            Shape::Value(ty @ (Type::I8 | Type::I16 | Type::I32 | Type::I64))
                if let Some(number) = literal::signed(s) =>
            {
                into.bytes(offset, &number.to_le_bytes()[..ty.bytes() as usize], s.location())
            }
            _ if literal::zeros(s) => Ok(()),
            Shape::Value(ty) if ty.is_vector() => {
                let lanes = self.lanes(s, ty, |s| self.scalar(s, ty.element(), depth))?;
                into.vector(offset, ty, lanes, s.location())
            }
            Shape::Value(ty) => {
                let scalar = self.scalar(s, ty, depth)?;
                into.scalar(offset, ty, scalar, s.location())
            }
            _ => match literal::bytes(s, ty)? {
                Some(bytes) => into.bytes(offset, &bytes, s.location()),
                None => self.members(s, ty, |s, inner, member| {
                    self.initializer(s, member, into, offset.saturating_add(inner), depth + 1)
                }),
            },
        }
    }
}
