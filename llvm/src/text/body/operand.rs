//! Operands inside a body: names, literals, and constant expressions, which become instructions.

use super::BodyParser;
use super::instruction::is_cast;
use crate::text::literal;
use crate::text::tokens::skip_offset_flags;
use crate::translate::body::Local;
use crate::translate::constant::check_depth;
use crate::translate::types::Ty;
use gisel::text::Scanner;
use gisel::{Block, DataType, IntPredicate, Result, Shape, Type, Value};

impl<'m, 't> BodyParser<'m, 't> {
    #[inline(always)]
    pub fn ty(&mut self) -> Result<Ty<'m>> {
        self.scope.ty(&mut self.s)
    }

    #[inline(always)]
    pub fn value_type(&mut self) -> Result<Type> {
        self.scope.value_type(&mut self.s)
    }

    /// Takes a type and a value of it.
    #[inline(always)]
    pub fn typed(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    /// Takes a comma, a type and a value of it.
    #[inline(always)]
    pub fn next_typed(&mut self) -> Result<Value> {
        self.comma()?;
        self.typed()
    }

    /// Takes a scalar or a vector of type `ty`.
    #[inline(never)]
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        if let Some((Local::Value(value), length)) = self.names.peek_numbered(&self.s)
            && self.body.ty(value) == ty
        {
            self.s.advance(length);
            return Ok(value);
        }
        self.less_common_value(ty)
    }

    #[inline(never)]
    fn less_common_value(&mut self, ty: Type) -> Result<Value> {
        let start = self.s;
        let mistyped = || start.expected(format_args!("a value of type {ty}"));
        if start.peek() == b'%' {
            let local = self.names.take_use(&mut self.s, || Ok(self.body.stand_in(ty)))?;
            let Local::Value(value) = local else { return Err(mistyped()) };
            return match self.body.ty(value) {
                own if own == ty => Ok(value),
                own => Err(start.error(format!("this value has type {own}, not {ty}"))),
            };
        }
        if ty.is_int()
            && !ty.is_vector()
            && let Some(number) = literal::signed(&mut self.s)
        {
            return Ok(self.body.int(ty, number));
        }
        self.depth += 1;
        check_depth(self.depth, start.location())?;
        let value = self.constant(ty)?;
        self.depth -= 1;
        if self.body.ty(value) == ty { Ok(value) } else { Err(mistyped()) }
    }

    fn constant(&mut self, ty: Type) -> Result<Value> {
        let start = self.s;
        if start.peek() == b'@' && ty.is_pointer() && !ty.is_vector() {
            let symbol = self.scope.symbol(&mut self.s)?;
            return Ok(self.body.address_of(ty, symbol));
        }
        Ok(match self.s.word() {
            b"null" if ty.is_pointer() => self.body.int(ty, 0),
            b"none" if ty == Type::TOKEN => self.body.undefined(ty),
            b"zeroinitializer" => self.body.zero(ty),
            b"undef" | b"poison" => self.body.undefined(ty),
            word @ (b"true" | b"false") if ty == Type::I1 => self.body.boolean(word == b"true"),
            b"dso_local_equivalent" | b"no_cfi" => self.value(ty)?,
            b"blockaddress" => {
                let label = self.scope.label(&mut self.s)?;
                self.body.address_of(ty, label)
            }
            b"splat" | b"" if ty.is_vector() => self.vector(ty, start)?,
            word @ [b'a'..=b'z', b'a'..=b'z', ..] => self.expression(word, start)?,
            _ => {
                self.s = start;
                let bits = literal::number(&mut self.s, ty)?;
                self.body.bits(ty, &bits)
            }
        })
    }

    /// Lets `take` read from `s`, which the syntax of brackets has borrowed from this parser.
    pub fn reading<T>(&mut self, s: &mut Scanner<'t>, take: impl FnOnce(&mut Self) -> T) -> T {
        self.s = *s;
        let taken = take(self);
        *s = self.s;
        taken
    }

    /// Takes the vector that starts at `s`.
    fn vector(&mut self, ty: Type, mut s: Scanner<'t>) -> Result<Value> {
        self.body.count_lanes(ty, self.s.location())?;
        let scope = self.scope;
        let lanes = scope.lanes(&mut s, ty, |s| self.reading(s, |parser| parser.value(ty.element())))?;
        self.s = s;
        Ok(self.body.vector(ty, &lanes))
    }

    /// A constant expression is an instruction with its operands in parentheses, each with its type.
    fn expression(&mut self, name: &[u8], start: Scanner) -> Result<Value> {
        let flags = self.flags();
        skip_offset_flags(&mut self.s)?;
        let predicate = if name == b"icmp" { Some(self.predicate(IntPredicate::named)?) } else { None };
        if !self.s.eat(b'(') {
            return Err(start.expected("a value"));
        }
        let value = match name {
            b"getelementptr" => self.element_address()?,
            b"extractelement" => self.extract_element()?,
            b"insertelement" => self.insert_element()?,
            b"shufflevector" => self.shuffle_vector()?,
            b"select" => match self.select(flags)? {
                Local::Value(value) => value,
                _ => return Err(start.expected("a scalar or a vector")),
            },
            _ if is_cast(name) => self.cast(name, start)?,
            _ if let Some(predicate) = predicate => {
                let x = self.typed()?;
                let y = self.next_typed()?;
                self.body.icmp(predicate, x, y)
            }
            _ => {
                let opcode = self.opcode(name, start)?;
                let x = self.typed()?;
                let y = self.next_typed()?;
                self.body.binary(opcode, flags, x, y)
            }
        };
        self.s.expect(b')')?;
        Ok(value)
    }

    /// Takes a value of any type.
    #[inline]
    pub fn operand(&mut self, ty: &Ty) -> Result<Local> {
        if let &Ty::Value(ty) = ty {
            return self.value(ty).map(Local::Value);
        }
        let values = self.leaves(self.aggregate_type(ty)?)?;
        Ok(self.body.aggregate(&values))
    }

    /// The layout of `ty`, which is no scalar or vector, and is the type of the value that is next.
    pub fn aggregate_type<'a>(&self, ty: &'a Ty) -> Result<&'a DataType> {
        ty.aggregate().ok_or_else(|| self.s.error("a value cannot have this type"))
    }

    /// Takes a value of type `ty`, and gives the scalars and the vectors in it.
    pub fn leaves(&mut self, ty: &DataType) -> Result<Vec<Value>> {
        if let Shape::Value(ty) = ty.shape {
            return Ok(vec![self.value(ty)?]);
        }
        let at = self.s.location();
        let types = self.body.aggregate_types(ty, at)?;
        if self.s.peek() == b'%' {
            let local = self.names.take_use(&mut self.s, || Ok(self.body.aggregate_stand_in(&types)))?;
            return self.body.aggregate_values(local, &types, at);
        } else if self.s.keyword("zeroinitializer") {
            return Ok(types.into_iter().map(|ty| self.body.zero(ty)).collect());
        } else if literal::undefined(&mut self.s) {
            return Ok(types.into_iter().map(|ty| self.body.undefined(ty)).collect());
        } else if let Some(bytes) = literal::bytes(&mut self.s, ty)? {
            return Ok(self.body.bytes(&bytes));
        }
        let scope = self.scope;
        let mut s = self.s;
        let mut values = Vec::new();
        scope.members(&mut s, ty, |s, _, member| {
            values.extend(self.reading(s, |parser| parser.leaves(member))?);
            Ok(())
        })?;
        self.s = s;
        Ok(values)
    }

    /// Takes `%label`.
    #[inline]
    pub fn block(&mut self) -> Result<Block> {
        let start = self.s;
        match self.names.take_use(&mut self.s, || Ok(Local::Block(self.body.new_block())))? {
            Local::Block(block) => Ok(block),
            _ => Err(start.expected("a block")),
        }
    }

    /// Takes `label %label`.
    #[inline]
    pub fn target(&mut self) -> Result<Block> {
        if !self.s.phrase("label ") {
            self.s.expect_keyword("label")?;
        }
        self.block()
    }
}
