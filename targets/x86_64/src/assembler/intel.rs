//! Operands in Intel's syntax. An address is an expression in which registers may be added, and scaled.

use super::operand::{Memory, Operand, Operands, Value};
use super::registers;
use arrayvec::ArrayVec;
use gisel::native::assembler::{Assembler, Cursor, Expression, Operator};
use gisel::{Error, Result};
use iced_x86::Register;

const MAX_DEPTH: u32 = 256;

const SIZES: [(&str, usize); 12] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("fword", 6),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xword", 10),
    ("oword", 16),
    ("xmmword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

const NAMED_OPERATORS: [(&str, Operator); 12] = {
    use Operator::*;
    [
        ("or", Or),
        ("xor", Xor),
        ("and", And),
        ("shl", ShiftLeft),
        ("shr", ShiftRight),
        ("mod", Remainder),
        ("eq", Equal),
        ("ne", Unequal),
        ("lt", Less),
        ("le", AtMost),
        ("gt", Greater),
        ("ge", AtLeast),
    ]
};

/// Whether a symbol called `word` needs quotes.
pub fn is_reserved(word: &str) -> bool {
    let mut words = NAMED_OPERATORS.iter().map(|row| row.0).chain(["offset", "not", "flat", "short", "near", "."]);
    words.any(|own| own.eq_ignore_ascii_case(word)) || registers::register_named(word).is_some()
}

/// How tightly an operator binds. Unlike GNU's own expressions, these nearly follow C.
fn strength(operator: Operator) -> u8 {
    use Operator::*;
    match operator {
        Either | Both | Or | OrNot => 1,
        Xor => 2,
        And => 3,
        Equal | Unequal | Less | AtMost | Greater | AtLeast => 4,
        ShiftLeft | ShiftRight => 5,
        Add | Subtract => 6,
        Multiply | Divide | Remainder => 7,
    }
}

struct Sum {
    /// Each register, with its scale if that is written.
    registers: ArrayVec<(Register, Option<i64>), 2>,
    rest: Expression,
}

impl From<Expression> for Sum {
    fn from(rest: Expression) -> Sum {
        Sum { registers: ArrayVec::new(), rest }
    }
}

/// What the words of an operand say besides its value.
struct Reader<'r, 'm> {
    a: &'r mut Assembler<'m>,
    segment: Register,
    has_brackets: bool,
    is_offset: bool,
}

fn misused_register() -> Error {
    Error::invalid("an address adds at most a base, a scaled index and an offset")
}

/// The number that `word` is, if it ends in the letter of its base.
fn suffixed_number(word: &str) -> Option<i64> {
    let (digits, suffix) = word.split_at_checked(word.len().checked_sub(1)?)?;
    let radix = match suffix {
        "h" | "H" => 16,
        "b" | "B" => 2,
        _ => return None,
    };
    let is_number = digits.starts_with(|first: char| first.is_ascii_digit());
    u64::from_str_radix(digits, radix).ok().filter(|_| is_number).map(|number| number as i64)
}

impl Reader<'_, '_> {
    fn operation(&mut self, s: &mut Cursor, weakest: u8, depth: u32) -> Result<Sum> {
        let mut left = self.term(s, depth + 1)?;
        loop {
            let mut after = *s;
            let operator = match after.peek() {
                Some('[') => Some(Operator::Add),
                _ if let Some((operator, _)) = Operator::take(&mut after) => Some(operator),
                _ => NAMED_OPERATORS.iter().find(|row| after.keyword(row.0)).map(|row| row.1),
            };
            let Some(operator) = operator.filter(|&own| strength(own) > weakest) else { return Ok(left) };
            *s = after;
            let right = self.operation(s, strength(operator), depth + 1)?;
            left = self.combine(operator, left, right)?;
        }
    }

    fn combine(&mut self, operator: Operator, mut left: Sum, right: Sum) -> Result<Sum> {
        match (operator, &left.registers[..], &right.registers[..]) {
            (_, [], []) | (Operator::Subtract, _, []) => {}
            (Operator::Add, ..) => {
                left.registers.try_extend_from_slice(&right.registers).map_err(|_| misused_register())?;
            }
            (Operator::Multiply, [], [_]) => return self.combine(operator, right, left),
            (Operator::Multiply, &[(register, scale)], []) => {
                let factor = self.a.constant(right.rest).ok_or_else(misused_register)?;
                left.registers[0] = (register, Some(factor.wrapping_mul(scale.unwrap_or(1))));
            }
            _ => return Err(misused_register()),
        }
        left.rest = self.a.binary(operator, left.rest, right.rest)?;
        Ok(left)
    }

    fn term(&mut self, s: &mut Cursor, depth: u32) -> Result<Sum> {
        if depth > MAX_DEPTH {
            return Err(Error::unsupported(format!("an expression nests more than {MAX_DEPTH} deep")));
        }
        let mut after = *s;
        if let Some((open, close)) = [("(", ")"), ("[", "]")].into_iter().find(|pair| s.eat(pair.0)) {
            self.has_brackets |= open == "[";
            let inner = self.operation(s, 0, depth)?;
            s.expect(close).map(|()| inner)
        } else if let Some(register) = registers::take(s) {
            if register.is_segment_register() && s.eat(":") {
                self.segment = register;
                return self.term(s, depth + 1);
            }
            Ok(Sum { registers: [(register, None)].into_iter().collect(), rest: 0.into() })
        } else if s.eat("-") {
            let inner = self.term(s, depth + 1)?;
            self.combine(Operator::Subtract, Expression::from(0).into(), inner)
        } else if s.eat("~") || s.keyword("not") {
            let inner = self.term(s, depth + 1)?;
            self.combine(Operator::Xor, inner, Expression::from(-1).into())
        } else if after.eat("+") || after.keyword("flat") && after.eat(":") {
            *s = after;
            self.term(s, depth + 1)
        } else if s.keyword("offset") {
            self.is_offset = true;
            self.term(s, depth + 1)
        } else {
            self.atom(s).map(Sum::from)
        }
    }

    /// `1b` is a label if there is one, and otherwise a binary number.
    fn atom(&mut self, s: &mut Cursor) -> Result<Expression> {
        let mut after = *s;
        self.a.atom(s).or_else(|error| {
            let number = suffixed_number(after.word()).ok_or(error)?;
            *s = after;
            Ok(number.into())
        })
    }
}

/// Takes `SIZE ptr` or `SIZE bcst`, if that is next.
fn size(s: &mut Cursor, operands: &mut Operands) -> Option<usize> {
    let mut after = *s;
    let word = after.word();
    let &(_, size) = SIZES.iter().find(|row| row.0.eq_ignore_ascii_case(word))?;
    if after.keyword("bcst") {
        operands.broadcast = Some(0);
    } else if !after.keyword("ptr") {
        return None;
    }
    *s = after;
    Some(size)
}

pub fn operand(a: &mut Assembler, s: &mut Cursor, operands: &mut Operands) -> Result<Operand> {
    // The size of a jump is chosen anyway.
    let mut after = *s;
    if (after.keyword("short") || after.keyword("near")) && !after.is_empty() {
        after.keyword("ptr");
        *s = after;
    }
    let size = size(s, operands);
    let mut reader = Reader { a, segment: Register::None, has_brackets: false, is_offset: false };
    let Sum { mut registers, rest } = reader.operation(s, 0, 0)?;
    let Reader { a, segment, has_brackets, is_offset } = reader;
    let (is_plain, value) = (!has_brackets && segment == Register::None && size.is_none(), Value::of(a, rest));
    match registers[..] {
        [(register, None)] if is_plain && value.known == Some(0) => return Ok(Operand::Register(register)),
        [_, ..] if !has_brackets => return Err(misused_register()),
        [] if is_offset && !has_brackets || is_plain && !a.is_address(rest) => return Ok(Operand::Immediate(value)),
        _ => {}
    }
    // The index goes last. Only a general register that is not scaled can be the base, and `rsp` can be nothing else.
    let is_index = |&(own, scale): &(Register, Option<i64>)| scale.is_some() || own.is_vector_register();
    registers.sort_by_key(|own| (is_index(own), own.0.full_register() != Register::RSP));
    let memory = Memory { segment, size, is_bare: is_plain, ..Memory::at(value) };
    Ok(Operand::Memory(match registers[..] {
        [] => memory,
        [(base, _)] if !is_index(&registers[0]) => Memory { base, ..memory },
        [(index, scale)] => Memory { index, ..memory }.scaled(scale.unwrap_or(1))?,
        [(base, None | Some(1)), (index, scale)] => Memory { base, index, ..memory }.scaled(scale.unwrap_or(1))?,
        _ => return Err(misused_register()),
    }))
}
