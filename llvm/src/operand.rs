//! Operands inside a body: names, literals, and constant expressions, which become instructions.

use crate::body::{Body, Local};
use crate::constant;
use crate::types::Ty;
use gisel::interpret::Datum;
use gisel::*;

/// How many lanes the constants and the masks of one function may have. A lane counts once for each 64 bits.
const MAX_LANES: usize = 1 << 23;

impl<'m> Body<'m, '_> {
    #[inline(always)]
    pub fn ty(&mut self) -> Result<Ty<'m>> {
        self.m.types.parse(&mut self.s)
    }

    #[inline(always)]
    pub fn value_type(&mut self) -> Result<Type> {
        self.m.types.value(&mut self.s)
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
        let mut after = self.s;
        if after.phrase(", ptr ") && after.peek() == b'%' {
            self.s = after;
            return self.value(self.m.types.pointer(0));
        }
        self.s.expect(b',')?;
        self.typed()
    }

    #[inline(never)]
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let of_type = |body: &Self, local| match local {
            Local::Value(value) if body.b.ty(value) == ty => Some(value),
            _ => None,
        };
        if let Some(value) = self.known(of_type) { Ok(value) } else { self.new_value(ty) }
    }

    #[inline(never)]
    fn new_value(&mut self, ty: Type) -> Result<Value> {
        let start = self.s;
        if start.peek() == b'%' {
            return match self.local(|body| Ok(Local::Value(body.b.function_mut().add_value(ty))))? {
                Local::Value(value) if self.b.ty(value) == ty => Ok(value),
                Local::Value(value) => Err(start.error(format!("this value has type {}, not {ty}", self.b.ty(value)))),
                _ => Err(start.expected(format_args!("a value of type {ty}"))),
            };
        }
        if ty.is_int()
            && !ty.is_vector()
            && let Some(number) = constant::signed(&mut self.s)
        {
            return Ok(self.int(ty, number));
        }
        self.depth += 1;
        let value = constant::check_depth(self.depth, &start).and_then(|()| self.constant(ty))?;
        self.depth -= 1;
        if self.b.ty(value) == ty { Ok(value) } else { Err(start.expected(format_args!("a value of type {ty}"))) }
    }

    pub fn address_of(&mut self, ty: Type, symbol: SymbolId) -> Value {
        if self.m.module[symbol].thread_local {
            self.b.thread_local(ty, symbol)
        } else {
            self.b.global_value(ty, symbol, 0)
        }
    }

    fn constant(&mut self, ty: Type) -> Result<Value> {
        let (m, start) = (self.m, self.s);
        if start.peek() == b'@' && ty.is_pointer() && !ty.is_vector() {
            return constant::symbol(m, &mut self.s).map(|symbol| self.address_of(ty, symbol));
        }
        Ok(match self.s.word() {
            b"null" if ty.is_pointer() => self.int(ty, 0),
            b"none" if ty == Type::TOKEN => self.b.undefined(ty),
            b"zeroinitializer" => self.b.int(ty, 0),
            b"undef" | b"poison" => self.b.undefined(ty),
            word @ (b"true" | b"false") if ty == Type::I1 => self.b.int(ty, (word == b"true").into()),
            b"dso_local_equivalent" | b"no_cfi" => self.value(ty)?,
            b"blockaddress" => constant::label(m, &mut self.s).map(|label| self.b.global_value(ty, label, 0))?,
            b"splat" | b"" if ty.is_vector() => self.vector(ty, start)?,
            word @ [b'a'..=b'z', b'a'..=b'z', ..] => self.expression(word, start)?,
            _ => {
                self.s = start;
                let bits = constant::number(&mut self.s, ty)?;
                self.b.bits(ty, &bits)
            }
        })
    }

    /// Counts a vector constant or a mask, which a few words of text can make very long.
    pub fn spend_lanes(&mut self, ty: Type) -> Result<()> {
        self.lanes += ty.lanes() as usize * ty.bits().div_ceil(u64::BITS) as usize;
        if self.lanes <= MAX_LANES {
            return Ok(());
        }
        let message = format!("the vector constants and masks of this function have more than {MAX_LANES} lanes");
        Err(Error::unsupported(message).at(self.s.location()).with_help("split the function"))
    }

    fn vector(&mut self, ty: Type, mut s: text::Scanner<'_>) -> Result<Value> {
        self.spend_lanes(ty)?;
        let lanes = constant::lanes(self.m, &mut s, ty, |s| {
            self.s = self.s.at(s.offset());
            let lane = self.value(ty.element());
            *s = s.at(self.s.offset());
            lane
        })?;
        self.s = self.s.at(s.offset());
        let function = self.b.function();
        let is_undefined =
            |lane| function.definition(lane).is_some_and(|inst| function.opcode(inst) == generic::G_IMPLICIT_DEF);
        let bits = |&lane: &Value| function.constant_bits(lane).or_else(|| is_undefined(lane).then(BigUint::default));
        Ok(match Datum(lanes.iter().map(bits).collect()).bits(ty) {
            Some(bits) => self.b.bits(ty, &bits),
            None => self.b.build_vector(&lanes),
        })
    }

    /// A constant expression is an instruction with its operands in parentheses, each with its type.
    fn expression(&mut self, word: &[u8], start: text::Scanner) -> Result<Value> {
        let saved = self.b.flags();
        self.b.set_flags(Flags::empty());
        self.flags();
        constant::skip_offset_flags(&mut self.s)?;
        let predicate = (word == b"icmp").then(|| self.predicate(IntPredicate::named)).transpose()?;
        if !self.s.eat(b'(') {
            return Err(start.expected("a value"));
        }
        let value = match (word, predicate) {
            (b"getelementptr", _) => self.element_address()?,
            (b"extractelement" | b"insertelement" | b"shufflevector" | b"select", _) => {
                match self.rare_instruction(word, start)? {
                    Local::Value(value) => value,
                    _ => return Err(start.expected("a scalar or a vector")),
                }
            }
            (_, Some(predicate)) => {
                let (a, b) = (self.typed()?, self.next_typed()?);
                self.b.icmp(predicate, a, b)
            }
            _ if crate::instruction::is_cast(word) => self.cast(word, start)?,
            _ => {
                let (opcode, a, b) = (self.opcode(word, start)?, self.typed()?, self.next_typed()?);
                self.b.build(opcode, [self.b.ty(a)], &[a.into(), b.into()])[0]
            }
        };
        self.b.set_flags(saved);
        self.s.expect(b')').map(|()| value)
    }

    /// Takes a value of any type.
    #[inline]
    pub fn operand(&mut self, ty: &Ty) -> Result<Local> {
        match (ty, ty.aggregate()) {
            (Ty::Value(ty), _) => self.value(*ty).map(Local::Value),
            (_, Some(aggregate)) => self.aggregate(aggregate).map(|values| self.group(ty, &values)),
            _ => Err(self.s.error("a value cannot have this type")),
        }
    }

    pub fn aggregate(&mut self, ty: &DataType) -> Result<Vec<Value>> {
        if let Shape::Value(ty) = ty.shape {
            return Ok(vec![self.value(ty)?]);
        }
        let (m, start) = (self.m, self.s);
        let types: Vec<Type> = self.leaves(ty, &start)?.into_iter().map(|leaf| leaf.1).collect();
        if start.peek() == b'%' {
            let local = self.local(|body| {
                let values: Vec<Value> = types.iter().map(|&ty| body.b.function_mut().add_value(ty)).collect();
                Ok(body.scratch.aggregates.add(&values))
            })?;
            let values = self.values(local);
            let agrees =
                matches!(local, Local::Aggregate(..)) && values.iter().map(|&value| self.b.ty(value)).eq(types);
            return if agrees { Ok(values) } else { Err(start.error("this value has another type")) };
        } else if self.s.keyword("zeroinitializer") {
            return Ok(types.into_iter().map(|ty| self.b.int(ty, 0)).collect());
        } else if self.s.keyword("undef") || self.s.keyword("poison") {
            return Ok(types.into_iter().map(|ty| self.b.undefined(ty)).collect());
        } else if let Some(text) = constant::bytes(&mut self.s, ty)? {
            return Ok(text.iter().map(|&byte| self.b.int(Type::I8, byte.into())).collect());
        }
        let (mut s, mut values) = (start, Vec::new());
        constant::aggregate(m, &mut s, ty, |s, _, member| {
            self.s = *s;
            values.extend(self.aggregate(member)?);
            *s = self.s;
            Ok(())
        })?;
        self.s = s;
        Ok(values)
    }

    /// Takes `%label`.
    #[inline]
    pub fn block(&mut self) -> Result<Block> {
        let start = self.s;
        match self.local(|body| Ok(Local::Block(body.b.new_block())))? {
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
