//! Expressions. One is folded as it is read, and what is left of it waits until its symbols have places.

use super::symbols::{Meaning, NameId};
use super::{Assembler, Cursor, Modifier};
use crate::{Error, Result};
use smallvec::SmallVec;

/// How deep an expression may nest, through its symbols too.
const MAX_DEPTH: u32 = 256;
/// The most operations that one value may take. Symbols that are defined by one another could double it at each step.
const MAX_STEPS: u32 = 4096;

/// An expression of an [`Assembler`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expression(Form);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Number(i64),
    Name(NameId),
    Node(usize),
}

impl From<i64> for Expression {
    fn from(number: i64) -> Expression {
        Expression(Form::Number(number))
    }
}

impl From<NameId> for Expression {
    fn from(name: NameId) -> Expression {
        Expression(Form::Name(name))
    }
}

pub(super) enum Node {
    Binary(Operator, Expression, Expression),
    Modified(Expression, &'static Modifier),
}

/// An operation on two numbers of 64 bits. A comparison gives -1 if it holds, and a right shift brings in zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    OrNot,
    Xor,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Both,
    Either,
}

/// Each operator with how tightly it binds in GNU's syntax. A token comes before those that it starts with.
const OPERATORS: [(&str, Operator, u8); 20] = {
    use Operator::*;
    [
        ("||", Either, 1),
        ("&&", Both, 2),
        ("<<", ShiftLeft, 6),
        (">>", ShiftRight, 6),
        ("==", Equal, 3),
        ("!=", Unequal, 3),
        ("<>", Unequal, 3),
        ("<=", AtMost, 3),
        (">=", AtLeast, 3),
        ("<", Less, 3),
        (">", Greater, 3),
        ("+", Add, 4),
        ("-", Subtract, 4),
        ("|", Or, 5),
        ("&", And, 5),
        ("^", Xor, 5),
        ("!", OrNot, 5),
        ("*", Multiply, 6),
        ("/", Divide, 6),
        ("%", Remainder, 6),
    ]
};

impl Operator {
    /// Takes an operator, if one is next, with how tightly it binds in GNU's syntax.
    pub fn take(s: &mut Cursor) -> Option<(Operator, u8)> {
        s.peek().filter(|&c| c.is_ascii_punctuation() && !",)]".contains(c))?;
        OPERATORS.iter().find(|row| s.eat(row.0)).map(|row| (row.1, row.2))
    }

    fn apply(self, a: i64, b: i64) -> Result<i64> {
        use Operator::*;
        let count = u32::try_from(b).unwrap_or(u32::MAX);
        Ok(match self {
            Divide | Remainder if b == 0 => return Err(Error::invalid("it divides by zero")),
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            Multiply => a.wrapping_mul(b),
            Divide => a.wrapping_div(b),
            Remainder => a.wrapping_rem(b),
            ShiftLeft => a.unbounded_shl(count),
            ShiftRight => (a as u64).unbounded_shr(count) as i64,
            And => a & b,
            Or => a | b,
            OrNot => a | !b,
            Xor => a ^ b,
            Equal => -i64::from(a == b),
            Unequal => -i64::from(a != b),
            Less => -i64::from(a < b),
            AtMost => -i64::from(a <= b),
            Greater => -i64::from(a > b),
            AtLeast => -i64::from(a >= b),
            Both => i64::from(a != 0 && b != 0),
            Either => i64::from(a != 0 || b != 0),
        })
    }
}

/// What an address is measured from. Two with the same base are a known distance apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    /// The end of so many gaps of a run, while those have no sizes.
    Stretch(usize, usize),
    Run(usize),
    /// A section of the image.
    Section(usize),
    /// A symbol that has no place.
    Name(NameId),
}

/// An address in a sum.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub name: NameId,
    pub base: Base,
    pub offset: i64,
    pub modifier: Option<&'static Modifier>,
    pub is_subtracted: bool,
}

/// The value of an expression, as far as it is known.
#[derive(Default)]
pub(super) struct Sum {
    pub constant: i64,
    pub terms: SmallVec<[Term; 2]>,
}

impl Sum {
    pub fn number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Adds `term`, which cancels one with the other sign and the same base.
    fn add(&mut self, term: Term) {
        let cancels = |own: &Term| {
            own.base == term.base && own.is_subtracted != term.is_subtracted && own.modifier.or(term.modifier).is_none()
        };
        let Some(at) = self.terms.iter().position(cancels) else { return self.terms.push(term) };
        let distance = term.offset.wrapping_sub(self.terms.remove(at).offset);
        self.constant = self.constant.wrapping_add(if term.is_subtracted { distance.wrapping_neg() } else { distance });
    }
}

fn too_deep() -> Error {
    Error::unsupported(format!("an expression nests more than {MAX_DEPTH} deep, or is defined by itself"))
}

/// The number that `word` is, in the notation of C.
pub(super) fn integer(word: &str) -> Option<u128> {
    let word = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match word.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b" | "0B", digits)) => (digits, 2),
        _ => (word, if word.starts_with('0') { 8 } else { 10 }),
    };
    u128::from_str_radix(digits, radix).ok()
}

/// Reading.
impl Assembler<'_> {
    /// Takes an expression in GNU's syntax.
    pub fn expression(&mut self, s: &mut Cursor) -> Result<Expression> {
        self.operation(s, 0, 0)
    }

    /// Takes an expression whose value is known here.
    pub fn number(&mut self, s: &mut Cursor) -> Result<i64> {
        let start = *s;
        let expression = self.expression(s)?;
        self.constant(expression).ok_or_else(|| start.expected("a number that is known here"))
    }

    /// Takes operands, and the operators between them that bind more tightly than `weakest`.
    fn operation(&mut self, s: &mut Cursor, weakest: u8, depth: u32) -> Result<Expression> {
        let mut left = self.operand(s, depth + 1)?;
        loop {
            let mut after = *s;
            let Some((operator, strength)) = Operator::take(&mut after).filter(|own| own.1 > weakest) else {
                return Ok(left);
            };
            *s = after;
            let right = self.operation(s, strength, depth + 1)?;
            left = self.binary(operator, left, right)?;
        }
    }

    fn operand(&mut self, s: &mut Cursor, depth: u32) -> Result<Expression> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        } else if s.eat("(") {
            let inner = self.operation(s, 0, depth)?;
            s.expect(")")?;
            return self.modified(inner, s);
        }
        let Some(sign) = ["-", "+", "~", "!"].into_iter().find(|sign| s.eat(sign)) else { return self.atom(s) };
        let inner = self.operand(s, depth + 1)?;
        match sign {
            "-" => self.binary(Operator::Subtract, 0.into(), inner),
            "~" => self.binary(Operator::Xor, inner, (-1).into()),
            "!" => {
                let is_zero = self.binary(Operator::Equal, inner, 0.into())?;
                self.binary(Operator::And, is_zero, 1.into())
            }
            _ => Ok(inner),
        }
    }

    /// Takes a number, a character, a symbol with its modifier, or `.`.
    pub fn atom(&mut self, s: &mut Cursor) -> Result<Expression> {
        let start = *s;
        let name = match s.peek() {
            _ if s.eat("'") => return s.character_constant().map(Expression::from),
            Some('0'..='9') => match s.word() {
                word if let Some(label) = self.numbered_label(word) => label,
                word => {
                    let number = integer(word).and_then(|number| u64::try_from(number).ok());
                    let wanted = "a number of 64 bits, or a label that comes before";
                    return number.map(|number| (number as i64).into()).ok_or_else(|| start.expected(wanted));
                }
            },
            _ if s.keyword(".") => self.label_here(),
            _ => {
                let name = s.name().map_err(|_| start.expected("an expression"))?;
                self.name_for(&name)
            }
        };
        let symbol = self.refer_to(name);
        self.modified(symbol, s)
    }

    fn modified(&mut self, inner: Expression, s: &mut Cursor) -> Result<Expression> {
        if !s.eat("@") {
            return Ok(inner);
        }
        let modifier = self.set.modifiers.iter().find(|modifier| s.keyword(modifier.name));
        let modifier = modifier.ok_or_else(|| s.expected("a kind of relocation"))?;
        Ok(self.add_node(Node::Modified(inner, modifier)))
    }

    /// The expression that applies `operator`.
    pub fn binary(&mut self, operator: Operator, left: Expression, right: Expression) -> Result<Expression> {
        match (left.0, right.0) {
            (Form::Number(a), Form::Number(b)) => operator.apply(a, b).map(Expression::from),
            (Form::Number(0), _) if operator == Operator::Add => Ok(right),
            (_, Form::Number(0)) if operator == Operator::Add => Ok(left),
            _ => Ok(self.add_node(Node::Binary(operator, left, right))),
        }
    }

    fn add_node(&mut self, node: Node) -> Expression {
        self.nodes.push(node);
        Expression(Form::Node(self.nodes.len() - 1))
    }
}

/// Evaluation.
impl Assembler<'_> {
    /// The value of `expression`, if it is known by now.
    pub fn constant(&self, expression: Expression) -> Option<i64> {
        if let Form::Number(number) = expression.0 { Some(number) } else { self.evaluate(expression).ok()?.number() }
    }

    /// Whether `expression` is a symbol plus a number, as far as is known by now.
    pub fn is_address(&self, expression: Expression) -> bool {
        self.evaluate(expression).is_ok_and(|sum| matches!(sum.terms[..], [Term { is_subtracted: false, .. }]))
    }

    pub(super) fn evaluate(&self, expression: Expression) -> Result<Sum> {
        self.sum(expression, 0, &mut 0)
    }

    fn sum(&self, expression: Expression, depth: u32, steps: &mut u32) -> Result<Sum> {
        *steps += 1;
        if depth > MAX_DEPTH {
            return Err(too_deep());
        } else if *steps > MAX_STEPS {
            return Err(Error::unsupported(format!("an expression has more than {MAX_STEPS} operations")));
        }
        let mut inner = |expression| self.sum(expression, depth + 1, steps);
        match expression.0 {
            Form::Number(constant) => Ok(Sum { constant, ..Sum::default() }),
            Form::Name(name) if let Meaning::Value(value) = self.names[name].meaning => {
                let mut sum = inner(value)?;
                // The linker may replace an alias that other objects see, so a reference to it keeps its name.
                if let [term] = &mut sum.terms[..]
                    && self.names[name].is_exported()
                    && term.base != Base::Name(term.name)
                {
                    term.name = name;
                    term.offset = term.offset.wrapping_add(std::mem::take(&mut sum.constant));
                }
                Ok(sum)
            }
            Form::Name(name) => {
                let (base, offset) = self.locate(name);
                let term = Term { name, base, offset, modifier: None, is_subtracted: false };
                Ok(Sum { constant: 0, terms: [term].into_iter().collect() })
            }
            Form::Node(node) => match self.nodes[node] {
                Node::Modified(symbol, modifier) => {
                    let mut sum = inner(symbol)?;
                    let [term] = &mut sum.terms[..] else { return Err(Error::invalid("`@` must follow a symbol")) };
                    term.modifier = Some(modifier);
                    Ok(sum)
                }
                Node::Binary(operator, left, right) => combine(operator, inner(left)?, inner(right)?),
            },
        }
    }
}

fn combine(operator: Operator, mut left: Sum, right: Sum) -> Result<Sum> {
    use Operator::*;
    let compares_addresses =
        matches!(operator, Equal | Unequal | Less | AtMost | Greater | AtLeast) && !right.terms.is_empty();
    if compares_addresses {
        return combine(operator, combine(Subtract, left, right)?, Sum::default());
    } else if !matches!(operator, Add | Subtract) && (left.number().is_none() || right.number().is_none()) {
        return Err(Error::invalid("an address can only be added or subtracted"));
    }
    left.constant = operator.apply(left.constant, right.constant)?;
    for term in right.terms {
        left.add(Term { is_subtracted: term.is_subtracted != (operator == Subtract), ..term });
    }
    Ok(left)
}
