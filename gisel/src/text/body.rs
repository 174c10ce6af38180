//! Parsing a function. An instruction takes one line, and its declaration says how to read each operand.

use super::Scanner;
use super::parse::{Parser, alignment, value_type, value_types};
use crate::dsl::{Field, FieldKind, Fields, ImmediateKind};
use crate::{
    Address, Base, Block, Builder, Clobber, Error, Flags, Frame, Function, IndexExtension, Location, Operand, Passing,
    PassingFlags, Register, RegisterSet, Result, Slot, Stage, SymbolId, Type, Value, interpret,
};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub(super) struct Body<'a, 'v, 't> {
    pub parser: &'a mut Parser<'v>,
    pub b: Builder<'a>,
    values: FxHashMap<Cow<'t, [u8]>, Named<Value>>,
    blocks: FxHashMap<&'t [u8], Named<Block>>,
}

/// A value or a block that the text has named.
struct Named<T> {
    handle: T,
    /// The place of its first use, for as long as it has no definition.
    undefined_at: Option<Location>,
}

impl<T> Named<T> {
    fn used(handle: T, location: Location) -> Named<T> {
        Named { handle, undefined_at: Some(location) }
    }

    fn defined(handle: T) -> Named<T> {
        Named { handle, undefined_at: None }
    }

    fn is_defined(&self) -> bool {
        self.undefined_at.is_none()
    }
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
    let digits = std::str::from_utf8(s.peek_word()).ok()?.strip_prefix(prefix)?;
    let number = digits.parse().ok().filter(|&number| number < Value::LIMIT as u32)?;
    s.word();
    Some(number)
}

pub(super) fn function(parser: &mut Parser, s: &mut Scanner) -> Result<Function> {
    let mut function = Function::default();
    if s.rest().starts_with(b"->") {
        s.advance(2);
        function.returns = value_types(s)?;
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
        body.blocks.insert(s.word(), Named::defined(Function::ENTRY));
        s.expect(b':')?;
    }
    while !s.eat(b'}') {
        match s.peek_word() {
            word if word.starts_with(b"bb.") => body.label(s)?,
            _ if s.keyword("debug") => super::debug::body_line(&mut body, s)?,
            _ => body.instruction(s)?,
        }
    }
    for (symbol, mut at) in labels {
        let block = body.block(&mut at)?;
        body.b.function.labels.push((symbol, block));
    }
    let values = body.values.values().filter_map(|named| named.undefined_at);
    let blocks = body.blocks.values().filter_map(|named| named.undefined_at);
    match values.chain(blocks).min_by_key(|location| location.offset()) {
        Some(location) => Err(Error::invalid("nothing defines this name").at(location)),
        None => Ok(function),
    }
}

impl<'t> Body<'_, '_, 't> {
    /// Takes one of the lines that come before the first block.
    fn declaration(&mut self, s: &mut Scanner<'t>, labels: &mut Vec<(SymbolId, Scanner<'t>)>) -> Result<bool> {
        let start = *s;
        let in_order = |index: u32, count: usize| {
            if index as usize == count { Ok(()) } else { Err(start.expected(format_args!("number {count}"))) }
        };
        if s.keyword("frame") {
            self.b.function.frame = self.frame(s)?;
        } else if s.keyword("debug") {
            super::debug::body_line(self, s)?;
        } else if s.keyword("label") {
            let symbol = self.parser.symbol(s)?;
            s.expect(b'=')?;
            labels.push((symbol, *s));
            s.word();
        } else if let Some(index) = numbered(s, "slot.") {
            in_order(index, self.b.function.slots.len())?;
            s.expect(b'=')?;
            let (ty, _) = self.parser.data_type(s, 0)?;
            let mut align = ty.align;
            if s.eat(b',') {
                s.expect_keyword("align")?;
                align = alignment(s)?;
            }
            self.b.function.add_slot(ty, align);
        } else if let Some(index) = numbered(s, "literal.") {
            in_order(index, self.b.function.literals.len())?;
            s.expect(b'=')?;
            self.b.function.literals.push(s.string()?.into());
        }
        Ok(s.offset() > start.offset())
    }

    fn frame(&mut self, s: &mut Scanner<'t>) -> Result<Frame> {
        s.expect_keyword("outgoing")?;
        let outgoing = s.number()?;
        s.expect_keyword("align")?;
        let align = s.number()?;
        let slot_align = if s.keyword("slots") { alignment(s)?.bytes() } else { 0 };
        let popped = if s.keyword("pops") { stack_size(s)? } else { 0 };
        let tail_room = if s.keyword("room") { stack_size(s)? } else { 0 };
        let limit = if s.keyword("limit") { Some(self.limit(s)?) } else { None };
        s.expect_keyword("writes")?;
        let written = self.registers(s)?;
        let reserved = if s.keyword("reserves") { self.registers(s)? } else { RegisterSet::EMPTY };
        Ok(Frame { outgoing, align, slot_align, written, reserved, popped, tail_room, limit })
    }

    fn limit(&mut self, s: &mut Scanner<'t>) -> Result<Address> {
        let start = *s;
        let address = Address::read(self.address(s)?);
        let has_base = match address.base() {
            Base::Value(base) => base.register().is_some(),
            base => matches!(base, Base::Symbol(_)),
        };
        let is_plain = has_base && address.index().is_none() && !address.is_broadcast();
        is_plain.then_some(address).ok_or_else(|| start.expected("a register or a symbol, with an offset"))
    }

    pub fn block(&mut self, s: &mut Scanner<'t>) -> Result<Block> {
        if !s.peek_word().starts_with(b"bb.") {
            return Err(s.expected("a block"));
        }
        let location = s.location();
        Ok(self.blocks.entry(s.word()).or_insert_with(|| Named::used(self.b.new_block(), location)).handle)
    }

    fn label(&mut self, s: &mut Scanner<'t>) -> Result<()> {
        let start = *s;
        let block = self.block(s)?;
        let earlier = self.blocks.insert(start.peek_word(), Named::defined(block));
        if earlier.as_ref().is_some_and(Named::is_defined) {
            return Err(start.error("this block is defined twice"));
        }
        self.b.switch_to(block);
        s.expect(b':')
    }

    fn register(&self, s: &mut Scanner) -> Result<Register> {
        let start = *s;
        let name = s.name(b'$')?;
        let number = self.parser.vocabulary.registers.iter().position(|known| known.as_bytes() == &*name);
        number.map(|number| Register::new(number as u8)).ok_or_else(|| start.expected("a register of the target"))
    }

    /// A list of registers in parentheses.
    fn registers(&self, s: &mut Scanner) -> Result<RegisterSet> {
        let mut set = RegisterSet::EMPTY;
        s.expect(b'(')?;
        s.list(b')', |s| {
            set |= self.register(s)?;
            Ok(())
        })?;
        Ok(set)
    }

    pub fn value(&mut self, s: &mut Scanner<'t>) -> Result<Value> {
        if s.peek() == b'$' {
            return self.register(s).map(Value::physical);
        }
        let location = s.location();
        let entry = self.values.entry(s.name(b'%')?);
        Ok(entry.or_insert_with(|| Named::used(self.b.function.add_value(Type::TOKEN), location)).handle)
    }

    /// `%name:type`, `%name:bank(type)` or `$register`.
    fn definition(&mut self, s: &mut Scanner<'t>) -> Result<Value> {
        let mut start = *s;
        let location = s.location();
        let value = self.value(s)?;
        if value.register().is_some() {
            return Ok(value);
        }
        let earlier = self.values.insert(start.name(b'%')?, Named::defined(value));
        if earlier.as_ref().is_some_and(Named::is_defined) {
            return Err(Error::invalid("this value is defined twice").at(location));
        }
        s.expect(b':')?;
        let bank = self.parser.vocabulary.banks.iter().copied().find(|bank| s.keyword(bank.name));
        if bank.is_some() {
            s.expect(b'(')?;
        }
        self.b.function.set_type(value, value_type(s)?);
        self.b.function.set_bank(value, bank);
        if bank.is_some() {
            s.expect(b')')?;
        }
        Ok(value)
    }

    /// What may follow a value: its fixed register, or how it is passed.
    fn annotated(&mut self, s: &mut Scanner<'t>, value: Value) -> Result<Operand> {
        if s.keyword("in") {
            return Ok(Operand::Fixed(value, self.register(s)?));
        }
        let flags = flags::<PassingFlags>(s);
        let mut passing = Passing::PLAIN;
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
        let location = s.location();
        let mut results = Vec::new();
        let mut operands = Vec::new();
        if matches!(s.peek(), b'%' | b'$' | b'[') {
            s.list(b'=', |s| {
                results.push(self.result(s)?);
                Ok(())
            })?;
        }
        let flags = flags::<Flags>(s);
        let start = *s;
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

    fn result(&mut self, s: &mut Scanner<'t>) -> Result<Operand> {
        if s.peek() == b'[' {
            return self.address(s);
        }
        let value = self.definition(s)?;
        self.annotated(s, value)
    }

    pub fn operand(&mut self, s: &mut Scanner<'t>, kind: Option<FieldKind>, ty: Type) -> Result<Operand> {
        let start = *s;
        Ok(match (s.peek(), kind) {
            (b'%' | b'$', _) => {
                let value = self.value(s)?;
                self.annotated(s, value)?
            }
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
            _ if s.keyword("clobbers") => {
                let spared_bits = if s.keyword("above") { s.number()? } else { 0 };
                Operand::Clobber(Clobber::above(spared_bits, self.registers(s)?))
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
        let is_broadcast = s.keyword("broadcast");
        let mut address = Address::new(match s.peek() {
            b'@' => Base::Symbol(self.parser.symbol(s)?),
            _ if s.keyword("incoming") => Base::Incoming,
            _ if s.keyword("outgoing") => Base::Outgoing,
            _ if let Some(index) = numbered(s, "slot.") => Base::Slot(Slot(index)),
            _ if let Some(index) = numbered(s, "literal.") => Base::Literal(index),
            _ => Base::Value(self.value(s)?),
        });
        while s.eat(b'+') {
            let start = *s;
            let extension = match s.peek() {
                b'%' | b'$' => IndexExtension::None,
                _ if s.keyword("zext32") => IndexExtension::Zero32,
                _ if s.keyword("sext32") => IndexExtension::Sign32,
                _ => {
                    let offset = address.offset.checked_add(s.number()?);
                    address.offset = offset.ok_or_else(|| start.error("the offset of an address has 32 bits"))?;
                    continue;
                }
            };
            if address.index().is_some() {
                return Err(start.error("an address has only one index"));
            }
            let index = self.value(s)?;
            s.expect(b'*')?;
            address = address.indexed_with(index, extension, shift(s)?);
        }
        s.expect(b']')?;
        Ok(Operand::Address(if is_broadcast { address.broadcast() } else { address }))
    }
}

/// Takes the size of some stack arguments.
fn stack_size(s: &mut Scanner) -> Result<u32> {
    let start = *s;
    let size: u32 = s.number()?;
    (size.is_multiple_of(8) && size <= 1 << 30).then_some(size).ok_or_else(|| start.expected("whole words up to 1 GiB"))
}

/// Takes the scale of an index, and gives it as a shift.
fn shift(s: &mut Scanner) -> Result<u32> {
    let start = *s;
    match s.number::<u32>() {
        Ok(scale) if scale.is_power_of_two() && scale.ilog2() <= Address::MAX_SHIFT => Ok(scale.ilog2()),
        _ => Err(start.expected("1, 2, 4, 8 or 16")),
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
