//! Parsing a function. An instruction takes one line, and its declaration says how to read each operand.

use super::Scanner;
use super::parse::{Parser, alignment, value_type};
use crate::dsl::{FieldKind, Fields, ImmediateKind};
use crate::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

struct Body<'a, 'v, 't> {
    parser: &'a mut Parser<'v>,
    b: Builder<'a>,
    /// Each value and block by name, with the place of its first use for as long as it has no definition.
    values: FxHashMap<Cow<'t, [u8]>, (Value, Option<Location>)>,
    blocks: FxHashMap<&'t [u8], (Block, Option<Location>)>,
}

/// Takes the lower-case names of flags.
pub(super) fn flags<F: bitflags::Flags + Copy>(s: &mut Scanner) -> F {
    let mut all = F::empty();
    while let Some(flag) = F::FLAGS.iter().find(|flag| s.keyword(&flag.name().to_lowercase())) {
        all.insert(*flag.value());
    }
    all
}

/// The number in a word such as `slot.3`, if the next word starts with `prefix`.
fn numbered(s: &mut Scanner, prefix: &str) -> Option<u32> {
    let number = std::str::from_utf8(s.peek_word())
        .ok()?
        .strip_prefix(prefix)?
        .parse()
        .ok()
        .filter(|&n| n < Value::LIMIT as u32)?;
    s.word();
    Some(number)
}

pub(super) fn function(parser: &mut Parser, s: &mut Scanner) -> Result<Function> {
    let mut function = Function::default();
    if s.rest().starts_with(b"->") {
        s.advance(2);
        s.expect(b'(')?;
        s.list(b')', |s| value_type(s).map(|ty| function.returns.push(ty)))?;
    }
    function.attributes = super::migrate::attributes(s, parser.version);
    if s.keyword("options") {
        function.options = Some(super::options::parse(s)?.into());
    }
    if s.keyword("features") {
        function.features = Some(String::from_utf8_lossy(&s.string()?).into());
    }
    if s.keyword("after") {
        let start = *s;
        function.stage = Stage::named(s.word()).ok_or_else(|| start.expected("the name of a stage"))?;
    }
    s.expect(b'{')?;
    let mut body =
        Body { parser, b: Builder::new(&mut function), values: FxHashMap::default(), blocks: FxHashMap::default() };
    let mut labels = Vec::new();
    while body.declaration(s, &mut labels)? {}
    if s.peek_word().starts_with(b"bb.") {
        body.blocks.insert(s.word(), (Function::ENTRY, None));
        s.expect(b':')?;
    }
    while !s.eat(b'}') {
        if s.peek_word().starts_with(b"bb.") { body.label(s)? } else { body.instruction(s)? }
    }
    for (symbol, mut at) in labels {
        let block = body.block(&mut at)?;
        body.b.function.labels.push((symbol, block));
    }
    let values = body.values.values().filter_map(|entry| entry.1);
    let undefined =
        values.chain(body.blocks.values().filter_map(|entry| entry.1)).min_by_key(|location| location.offset());
    undefined.map_or(Ok(()), |location| Err(Error::invalid("nothing defines this name").at(location)))?;
    Ok(function)
}

impl<'t> Body<'_, '_, 't> {
    /// Takes one of the lines that come before the first block.
    fn declaration(&mut self, s: &mut Scanner<'t>, labels: &mut Vec<(SymbolId, Scanner<'t>)>) -> Result<bool> {
        let start = *s;
        let in_order = |index: u32, count: usize| {
            if index as usize == count { Ok(()) } else { Err(start.expected(format_args!("number {count}"))) }
        };
        if s.keyword("frame") {
            let outgoing = s.expect_keyword("outgoing").and_then(|()| s.number())?;
            let align = s.expect_keyword("align").and_then(|()| s.number())?;
            let registers = |s: &mut Scanner| {
                let mut all = Vec::new();
                s.expect(b'(')?;
                s.list(b')', |s| self.register(s).map(|register| all.push(register)))?;
                Ok(RegisterSet(all.iter().fold(0, |set, register| set | 1 << register.index())))
            };
            let written = s.expect_keyword("writes").and_then(|()| registers(s))?;
            let reserved = if s.keyword("reserves") { registers(s)? } else { RegisterSet::default() };
            self.b.function.frame = Frame { outgoing, align, written, reserved };
        } else if s.keyword("label") {
            let (symbol, ()) = (self.parser.symbol(s)?, s.expect(b'=')?);
            labels.push((symbol, *s));
            s.word();
        } else if let Some(index) = numbered(s, "slot.") {
            in_order(index, self.b.function.slots.len()).and_then(|()| s.expect(b'='))?;
            let (ty, _) = self.parser.data_type(s, 0)?;
            let align = if s.eat(b',') { s.expect_keyword("align").and_then(|()| alignment(s))? } else { ty.align };
            self.b.function.add_slot(ty, align);
        } else if let Some(index) = numbered(s, "literal.") {
            in_order(index, self.b.function.literals.len()).and_then(|()| s.expect(b'='))?;
            self.b.function.literals.push(s.string()?.into());
        }
        Ok(s.offset() > start.offset())
    }

    fn block(&mut self, s: &mut Scanner<'t>) -> Result<Block> {
        if !s.peek_word().starts_with(b"bb.") {
            return Err(s.expected("a block"));
        }
        let location = s.location();
        Ok(self.blocks.entry(s.word()).or_insert_with(|| (self.b.new_block(), Some(location))).0)
    }

    fn label(&mut self, s: &mut Scanner<'t>) -> Result<()> {
        let (start, block) = (*s, self.block(s)?);
        if self.blocks.insert(start.peek_word(), (block, None)).is_some_and(|entry| entry.1.is_none()) {
            return Err(start.error("this block is defined twice"));
        }
        self.b.switch_to(block);
        s.expect(b':')
    }

    fn register(&self, s: &mut Scanner) -> Result<Register> {
        let (start, name) = (*s, s.name(b'$')?);
        let number = self.parser.vocabulary.registers.iter().position(|known| known.as_bytes() == &*name);
        number.map(|number| Register::new(number as u8)).ok_or_else(|| start.expected("a register of the target"))
    }

    fn value(&mut self, s: &mut Scanner<'t>) -> Result<Value> {
        if s.peek() == b'$' {
            return self.register(s).map(Value::physical);
        }
        let location = s.location();
        Ok(self
            .values
            .entry(s.name(b'%')?)
            .or_insert_with(|| (self.b.function.add_value(Type::TOKEN), Some(location)))
            .0)
    }

    /// `%name:type` or `%name:bank(type)`.
    fn definition(&mut self, s: &mut Scanner<'t>) -> Result<Value> {
        let (mut start, value) = (*s, self.value(s)?);
        if value.register().is_none() {
            let location = start.location();
            if self.values.insert(start.name(b'%')?, (value, None)).is_some_and(|entry| entry.1.is_none()) {
                return Err(Error::invalid("this value is defined twice").at(location));
            }
            s.expect(b':')?;
            let bank = self.parser.vocabulary.banks.iter().copied().find(|bank| s.keyword(bank.name));
            let ty = if bank.is_some() { (s.expect(b'(')?, value_type(s)?, s.expect(b')')?).1 } else { value_type(s)? };
            self.b.function.set_type(value, ty);
            self.b.function.set_bank(value, bank);
        }
        Ok(value)
    }

    /// What may follow a value: its fixed register, or how it is passed.
    fn annotated(&mut self, s: &mut Scanner<'t>, value: Value) -> Result<Operand> {
        if s.keyword("in") {
            return Ok(Operand::Fixed(value, self.register(s)?));
        }
        let (flags, mut passing) = (flags::<PassingFlags>(s), Passing::PLAIN);
        if flags.contains(PassingFlags::BYVAL) {
            s.expect(b'(')?;
            let size = s.number()?;
            s.expect(b',')?;
            passing = Passing::by_value(size, alignment(s)?);
            s.expect(b')')?;
        } else if flags.contains(PassingFlags::MEMBER) {
            s.expect(b'(')?;
            passing = Passing::member(s.number()?);
            s.expect(b')')?;
        }
        passing.flags = flags;
        Ok(if flags.is_empty() { Operand::Value(value) } else { Operand::Argument(value, passing) })
    }

    fn instruction(&mut self, s: &mut Scanner<'t>) -> Result<()> {
        let (location, mut results, mut operands) = (s.location(), Vec::new(), Vec::new());
        if matches!(s.peek(), b'%' | b'$' | b'[') {
            s.list(b'=', |s| {
                let result = if s.peek() == b'[' {
                    self.address(s)
                } else {
                    self.definition(s).and_then(|value| self.annotated(s, value))
                };
                result.map(|result| results.push(result))
            })?;
        }
        let (flags, start) = (flags::<Flags>(s), *s);
        let known = std::str::from_utf8(s.word()).ok().and_then(|name| self.parser.vocabulary.opcodes.get(name));
        let opcode = *known.ok_or_else(|| start.expected("an opcode"))?;
        let declaration = opcode.declaration();
        let mut more = super::line_end(&s.text()[..s.offset()], start.offset()) == s.offset() && s.peek() != b'}';
        while more {
            let typed = results.iter().chain(&operands).find_map(|operand: &Operand| operand.value());
            let kind = declaration.operands.get(operands.len()).map(|field| field.1);
            operands.push(self.operand(s, kind, typed.map_or(Type::I64, |value| self.b.ty(value)))?);
            more = s.eat(b',');
        }
        shape(&declaration.results, &mut results);
        shape(&declaration.operands, &mut operands);
        self.b.set_location(location);
        self.b.set_flags(flags);
        self.b.push(opcode, &results, &operands);
        Ok(())
    }

    fn operand(&mut self, s: &mut Scanner<'t>, kind: Option<FieldKind>, ty: Type) -> Result<Operand> {
        let start = *s;
        Ok(match (s.peek(), kind) {
            (b'%' | b'$', _) => self.value(s).and_then(|value| self.annotated(s, value))?,
            (b'[', _) => self.address(s)?,
            (b'@', _) => Operand::Symbol(self.parser.symbol(s)?),
            (b'&', _) => {
                Operand::External(self.b.function.external(String::from_utf8_lossy(&s.name(b'&')?).into_owned()))
            }
            _ if s.peek_word().starts_with(b"bb.") => Operand::Block(self.block(s)?),
            _ if let Some(index) = numbered(s, "slot.") => Operand::Slot(Slot(index)),
            (_, Some(FieldKind::Immediate(ImmediateKind::Names(names)))) => {
                let word = s.word();
                let index = names.iter().position(|name| name.as_bytes().eq_ignore_ascii_case(word));
                Operand::Immediate(
                    index.ok_or_else(|| start.expected(format_args!("one of {}", names.join(", ").to_lowercase())))?
                        as i64,
                )
            }
            // The value of a switch may be defined further down, so its cases cannot wait for its type.
            (_, Some(FieldKind::Constant)) if ty == Type::TOKEN => Operand::Immediate(s.number()?),
            (_, Some(FieldKind::Constant)) => {
                let bits = match ty.is_float() && !ty.is_vector() && !s.rest().starts_with(b"0x") {
                    true => {
                        interpret::float::from_decimal(ty, s.decimal()).ok_or_else(|| start.expected("a float"))?.into()
                    }
                    false => s.integer(ty.total_bits())?,
                };
                self.b.function.intern(ty, &bits).0
            }
            _ => Operand::Immediate(s.number().map_err(|_| start.expected("an operand"))?),
        })
    }

    fn address(&mut self, s: &mut Scanner<'t>) -> Result<Operand> {
        s.expect(b'[')?;
        let mut address = Address::new(match s.peek() {
            b'@' => Base::Symbol(self.parser.symbol(s)?),
            _ if s.keyword("incoming") => Base::Incoming,
            _ if s.keyword("outgoing") => Base::Outgoing,
            _ if let Some(index) = numbered(s, "slot.") => Base::Slot(Slot(index)),
            _ if let Some(index) = numbered(s, "literal.") => Base::Literal(index),
            _ => Base::Value(self.value(s)?),
        });
        while s.eat(b'+') {
            if matches!(s.peek(), b'%' | b'$') {
                let (index, (), start) = (self.value(s)?, s.expect(b'*')?, *s);
                let scale = s.number::<u32>().ok().filter(|scale| [1, 2, 4, 8].contains(scale));
                address = address.indexed(index, scale.ok_or_else(|| start.expected("1, 2, 4 or 8"))?.ilog2());
            } else {
                address = address.plus(s.number()?);
            }
        }
        s.expect(b']').map(|()| Operand::Address(address))
    }
}

/// Gives plain values the form that their fields need, which the text leaves out where it says nothing new.
fn shape(fields: &Fields, operands: &mut [Operand]) {
    for (position, operand) in operands.iter_mut().enumerate() {
        match (*operand, fields.get(position).map(|field| field.1)) {
            (Operand::Value(value), Some(FieldKind::Argument)) => *operand = Operand::Argument(value, Passing::PLAIN),
            (Operand::Value(value), Some(FieldKind::Fixed(_))) if let Some(register) = value.register() => {
                *operand = Operand::Fixed(value, register)
            }
            _ => {}
        }
    }
}
