//! Operands, whichever syntax they were written in, and what stands in braces beside them.

use super::registers;
use arrayvec::ArrayVec;
use gisel::native::assembler::{Assembler, Cursor, Expression};
use gisel::{Error, Result};
use iced_x86::{Register, RoundingControl};

/// No instruction has more operands, even with those that it implies.
pub const MAX_OPERANDS: usize = 6;

#[derive(Clone, Copy)]
pub struct Value {
    pub expression: Expression,
    /// The number, if it is known by now.
    pub known: Option<i64>,
}

impl Value {
    pub fn of(a: &Assembler, expression: Expression) -> Value {
        Value { expression, known: a.constant(expression) }
    }

    pub fn number(number: i64) -> Value {
        Value { expression: number.into(), known: Some(number) }
    }
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub segment: Register,
    pub base: Register,
    pub index: Register,
    pub scale: u32,
    pub offset: Value,
    /// Its size in bytes, if the text gives it.
    pub size: Option<usize>,
    /// Whether it is nothing but an expression, which a branch takes for its target.
    pub is_bare: bool,
}

impl Memory {
    pub fn at(offset: Value) -> Memory {
        let none = Register::None;
        Memory { segment: none, base: none, index: none, scale: 1, offset, size: None, is_bare: false }
    }

    pub fn scaled(self, scale: i64) -> Result<Memory> {
        match scale {
            1 | 2 | 4 | 8 => Ok(Memory { scale: scale as u32, ..self }),
            _ => Err(Error::invalid("an index is scaled by 1, 2, 4 or 8")),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Immediate(Value),
    Memory(Memory),
}

#[derive(Clone, Default)]
pub struct Operands {
    pub list: ArrayVec<Operand, MAX_OPERANDS>,
    pub mask: Register,
    pub is_zeroing: bool,
    /// To how many lanes the memory operand goes, or 0 if the text only says that it is broadcast.
    pub broadcast: Option<usize>,
    pub rounding: RoundingControl,
    pub suppresses_exceptions: bool,
    /// Whether the memory operand only marks a call through the descriptor of a thread-local variable.
    pub is_descriptor_call: bool,
}

type Reader = fn(&mut Assembler, &mut Cursor, &mut Operands) -> Result<Operand>;

impl Operands {
    /// Takes the rest of a statement.
    pub fn take(a: &mut Assembler, mut s: Cursor, operand: Reader) -> Result<Operands> {
        let mut all = Operands::default();
        let modifier = s.rest().split_once('@').map(|(_, rest)| Cursor::new(rest));
        all.is_descriptor_call = modifier.is_some_and(|mut own| own.keyword(super::relocations::DESCRIPTOR_CALL));
        while !s.is_empty() {
            if s.peek() != Some('{') {
                let next = operand(a, &mut s, &mut all)?;
                all.list.try_push(next).map_err(|_| Error::invalid("it has too many operands"))?;
            }
            while s.eat("{") {
                all.decorate(&mut s)?;
                s.expect("}")?;
            }
            if !s.is_empty() {
                s.expect(",")?;
            }
        }
        Ok(all)
    }

    fn decorate(&mut self, s: &mut Cursor) -> Result<()> {
        use RoundingControl::*;
        let start = *s;
        if let Some(mask) = registers::take(s) {
            self.mask = Some(mask)
                .filter(|&own| own.is_k() && own != Register::K0)
                .ok_or_else(|| start.expected("a mask from `k1` to `k7`"))?;
            return Ok(());
        }
        match &*s.take_while(|c| c != '}').trim_ascii().to_ascii_lowercase() {
            "z" => self.is_zeroing = true,
            "sae" => self.suppresses_exceptions = true,
            "rn-sae" | "rne-sae" => self.rounding = RoundToNearest,
            "rd-sae" => self.rounding = RoundDown,
            "ru-sae" => self.rounding = RoundUp,
            "rz-sae" => self.rounding = RoundTowardZero,
            word if let Some(Ok(lanes @ 2..)) = word.strip_prefix("1to").map(str::parse) => {
                self.broadcast = Some(lanes)
            }
            _ => return Err(start.expected("a mask, a broadcast or a way of rounding")),
        }
        Ok(())
    }

    pub fn memory(&self) -> Option<&Memory> {
        self.list.iter().find_map(|own| if let Operand::Memory(memory) = own { Some(memory) } else { None })
    }
}
