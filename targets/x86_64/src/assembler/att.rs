//! Operands in AT&T's syntax.

use super::operand::{Memory, Operand, Operands, Value};
use super::registers;
use gisel::Result;
use gisel::native::assembler::{Assembler, Cursor};
use iced_x86::Register;

/// Takes a register, if its sign is next.
fn register(s: &mut Cursor) -> Result<Register> {
    if s.peek() == Some('%') { registers::take(s).ok_or_else(|| s.expected("a register")) } else { Ok(Register::None) }
}

/// Whether the parenthesis that is next holds registers, and not a part of the offset.
fn starts_registers(mut s: Cursor) -> bool {
    s.eat("(") && matches!(s.peek(), Some('%' | ','))
}

pub fn operand(a: &mut Assembler, s: &mut Cursor, _: &mut Operands) -> Result<Operand> {
    let is_indirect = s.eat("*");
    if s.eat("$") {
        let number = a.expression(s)?;
        return Ok(Operand::Immediate(Value::of(a, number)));
    }
    let segment = register(s)?;
    if segment != Register::None && !(segment.is_segment_register() && s.eat(":")) {
        return Ok(Operand::Register(segment));
    }
    let offset = if starts_registers(*s) { 0.into() } else { offset(a, s)? };
    let mut memory = Memory { segment, ..Memory::at(Value::of(a, offset)) };
    if !s.eat("(") {
        return Ok(Operand::Memory(Memory { is_bare: !is_indirect && segment == Register::None, ..memory }));
    }
    memory.base = register(s)?;
    if s.eat(",") {
        // These names stand for no index, and ask for the longer encoding that could have one.
        if !s.eat("%riz") && !s.eat("%eiz") {
            memory.index = register(s)?;
        }
        s.eat(",");
        if s.peek() != Some(')') {
            memory = memory.scaled(a.number(s)?)?;
        }
    }
    s.expect(")")?;
    Ok(Operand::Memory(memory))
}

/// Takes an offset. One that ends in `+` was meant to be added to that of an operand which has none.
fn offset(a: &mut Assembler, s: &mut Cursor) -> Result<gisel::native::assembler::Expression> {
    let text = s.rest();
    if let Some(end) = text.find("+(%").filter(|&end| !text[..end].contains(',')) {
        let mut front = Cursor::new(&text[..end]);
        *s = Cursor::new(&text[end + 1..]);
        let offset = a.expression(&mut front)?;
        return front.expect_end().map(|()| offset);
    }
    a.expression(s)
}
