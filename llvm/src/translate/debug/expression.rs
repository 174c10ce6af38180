//! LLVM's expressions as DWARF's. One that cannot be said exactly gives nothing, and its variable is optimized out.
//!
//! A value of LLVM has a width, and a register has unspecified bits above it, while DWARF computes with 64 bits. The
//! translation therefore follows the width of each operand, and extends it where the upper bits would matter.

#![allow(non_upper_case_globals)]

use super::converter::Home;
use super::fields::{expression, operation};
use crate::translate::nodes::{NodeId, Nodes};
use gisel::debug::*;

const WORD: u32 = u64::BITS;
/// An x87 float is shorter than its variable, and the rest is padding.
const X87_BITS: u32 = 80;

/// The steps that push an operand, and how many of its bits count.
#[derive(Clone, Copy)]
pub struct Operand {
    pub op: Op,
    pub offset: i64,
    pub width: u32,
    /// Whether it can take part in a computation, which a float or a vector in a register cannot.
    pub is_integral: bool,
}

impl Operand {
    pub fn word(op: Op) -> Operand {
        Operand { op, offset: 0, width: WORD, is_integral: true }
    }
}

/// An expression of LLVM without its fragment.
#[derive(Clone, Copy)]
pub struct Expression<'a> {
    steps: &'a [u64],
    pub piece: Piece,
}

/// How many operands the operation `code` has.
fn operand_count(code: u64) -> usize {
    match code {
        operation::fragment | operation::convert | operation::extract_bits_sext | operation::extract_bits_zext => 2,
        operation::tag_offset | operation::entry_value | operation::arg => 1,
        _ => match u8::try_from(code).map(DwOp) {
            Ok(DW_OP_constu | DW_OP_consts | DW_OP_plus_uconst | DW_OP_deref_size) => 1,
            _ => 0,
        },
    }
}

/// Each operation with its operands.
fn steps(mut rest: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || {
        let length = rest.len().min(1 + operand_count(*rest.first()?));
        rest.split_off(..length)
    })
}

/// The numbers of the expression `node`.
pub fn numbers<'a>(nodes: &'a Nodes, node: Option<NodeId>) -> Option<&'a [u64]> {
    nodes.of_kind(node, expression::CODE)?.fields.get(1..)
}

impl<'a> Expression<'a> {
    pub fn new(numbers: &'a [u64]) -> Option<Expression<'a>> {
        Some(match steps(numbers).last() {
            Some(&[operation::fragment, offset, size]) => {
                let piece =
                    Piece { offset: offset.try_into().ok()?, size: size.try_into().ok().filter(|&size| size > 0)? };
                Expression { steps: &numbers[..numbers.len() - 3], piece }
            }
            _ => Expression { steps: numbers, piece: Piece::WHOLE },
        })
    }

    /// Appends the steps for a piece of `size` bits, and tells whether they give its address. A `declared` one is the
    /// address of its variable, and any other starts from its value.
    pub fn translate(
        self,
        operands: &[Operand],
        size: Option<u64>,
        is_declared: bool,
        into: &mut Vec<Op>,
    ) -> Option<bool> {
        let mut stack = Stack { ops: into, widths: Vec::new(), is_signed: false };
        let last = steps(self.steps).last().map(|step| step[0]);
        let is_computed = last == Some(DW_OP_stack_value.0.into());
        let is_loaded = !is_declared && last == Some(DW_OP_deref.0.into());
        let names_operands = steps(self.steps).any(|step| step[0] == operation::arg);
        if let (false, [only]) = (names_operands, operands) {
            stack.push_operand(*only);
        }
        let own = &self.steps[..self.steps.len() - usize::from(is_computed || is_loaded)];
        let is_bare = matches!(own, [] | [operation::arg, _]);
        let is_integral = operands.iter().all(|operand| operand.is_integral && operand.width <= WORD);
        if !is_bare && !is_integral {
            return None;
        }
        steps(own).try_for_each(|step| stack.step(step, operands))?;
        let is_address = !is_computed && (is_declared || is_loaded || !is_bare);
        let width = *stack.widths.last()?;
        let is_short = size.map_or(!width.is_multiple_of(u8::BITS), |size| u64::from(width) < size);
        if is_address && !(is_integral && width == WORD) {
            return None;
        } else if !is_address && is_short && width != X87_BITS {
            stack.extend(false).filter(|()| is_integral && size.is_none_or(|size| size <= WORD.into()))?;
        }
        Some(is_address)
    }
}

struct Stack<'a> {
    ops: &'a mut Vec<Op>,
    widths: Vec<u32>,
    /// Whether the last conversion was to a signed type.
    is_signed: bool,
}

impl Stack<'_> {
    fn push_operand(&mut self, Operand { op, offset, width, .. }: Operand) {
        self.ops.push(op);
        if offset != 0 {
            self.ops.extend([Op::Number(offset as u64), Op::Plain(DW_OP_plus)]);
        }
        self.widths.push(width);
    }

    fn push_number(&mut self, number: u64) {
        self.push_operand(Operand::word(Op::Number(number)));
    }

    /// Makes all the bits of the top count.
    fn extend(&mut self, is_signed: bool) -> Option<()> {
        let width = std::mem::replace(self.widths.last_mut()?, WORD);
        let unused = Op::Number(WORD.checked_sub(width)?.into());
        match (width, is_signed) {
            (WORD, _) => {}
            (_, true) => self.ops.extend([unused, Op::Plain(DW_OP_shl), unused, Op::Plain(DW_OP_shra)]),
            (_, false) => self.ops.extend([Op::Number((1 << width) - 1), Op::Plain(DW_OP_and)]),
        }
        Some(())
    }

    /// Applies `op` to the two on top. An operand that has a signedness is first cut to the narrower width, and extended.
    fn binary(&mut self, op: DwOp, left: Option<bool>, right: Option<bool>) -> Option<()> {
        let [.., one, other] = &mut self.widths[..] else { return None };
        let width = (*one).min(*other);
        *other = width;
        right.map_or(Some(()), |is_signed| self.extend(is_signed))?;
        self.widths.pop();
        *self.widths.last_mut()? = width;
        if let Some(is_signed) = left.filter(|_| width < WORD) {
            self.ops.push(Op::Plain(DW_OP_swap));
            self.extend(is_signed)?;
            self.ops.push(Op::Plain(DW_OP_swap));
        }
        self.ops.push(Op::Plain(op));
        *self.widths.last_mut()? = if matches!(op, DW_OP_eq | DW_OP_ne) { WORD } else { width };
        Some(())
    }

    fn convert(&mut self, bits: u64, is_signed: bool) -> Option<()> {
        let bits = u32::try_from(bits).ok().filter(|bits| (1..=WORD).contains(bits))?;
        if bits > *self.widths.last()? {
            self.extend(self.is_signed)?;
        }
        *self.widths.last_mut()? = bits;
        self.is_signed = is_signed;
        Some(())
    }

    fn step(&mut self, step: &[u64], operands: &[Operand]) -> Option<()> {
        match *step {
            [operation::arg, index] => self.push_operand(*operands.get(index as usize)?),
            [operation::convert, bits, encoding] => self.convert(bits, encoding == DW_ATE_signed.0.into())?,
            [code, ref numbers @ ..] => self.standard(DwOp(code.try_into().ok()?), numbers)?,
            [] => {}
        }
        Some(())
    }

    /// LLVM writes the same comparisons and remainders for signed and for unsigned operands, so those have no meaning.
    fn standard(&mut self, op: DwOp, numbers: &[u64]) -> Option<()> {
        match (op, numbers) {
            (DW_OP_constu | DW_OP_consts, &[number]) => self.push_number(number),
            (_, []) if (DW_OP_lit0..=DW_OP_lit31).contains(&op) => self.push_number((op.0 - DW_OP_lit0.0).into()),
            (DW_OP_plus_uconst, &[number]) => {
                self.push_number(number);
                self.binary(DW_OP_plus, None, None)?;
            }
            (DW_OP_plus | DW_OP_minus | DW_OP_mul | DW_OP_and | DW_OP_or | DW_OP_xor, []) => {
                self.binary(op, None, None)?
            }
            (DW_OP_shl, []) => self.binary(op, None, Some(false))?,
            (DW_OP_shr | DW_OP_eq | DW_OP_ne, []) => self.binary(op, Some(false), Some(false))?,
            (DW_OP_shra, []) => self.binary(op, Some(true), Some(false))?,
            (DW_OP_div, []) => self.binary(op, Some(true), Some(true))?,
            (DW_OP_not | DW_OP_neg, []) if !self.widths.is_empty() => self.ops.push(Op::Plain(op)),
            (DW_OP_deref, []) if self.widths.last() == Some(&WORD) => self.ops.push(Op::Plain(op)),
            (DW_OP_deref_size, &[bytes @ 1..=8]) if self.widths.last() == Some(&WORD) => {
                self.ops.push(Op::Load(bytes as u8))
            }
            (DW_OP_push_object_address, []) => self.push_operand(Operand::word(Op::Plain(op))),
            _ => return None,
        }
        Some(())
    }
}

/// The steps for the bound of an array that `node` computes.
pub fn of_bound(nodes: &Nodes, node: Option<NodeId>) -> Option<Vec<Op>> {
    let mut ops = Vec::new();
    Expression::new(numbers(nodes, node)?)?.translate(&[], None, true, &mut ops)?;
    Some(ops)
}

/// The location of a global variable whose pieces have `homes`.
pub fn of_global(nodes: &Nodes, homes: &[Home]) -> Vec<Op> {
    let located = |&(symbol, node): &Home| {
        let expression = Expression::new(numbers(nodes, node).unwrap_or_default())?;
        let address = symbol.map(|symbol| Operand::word(Op::Symbol(symbol)));
        let mut ops = Vec::new();
        if !expression.translate(address.as_slice(), None, true, &mut ops)? {
            ops.push(Op::Plain(DW_OP_stack_value));
        }
        Some((expression.piece, ops))
    };
    let mut pieces: Vec<(Piece, Vec<Op>)> = homes.iter().filter_map(located).collect();
    pieces.sort_by_key(|own| own.0.offset);
    let mut all = Vec::new();
    let mut covered = 0;
    for (piece, ops) in pieces {
        let Some(gap) = u64::from(piece.offset).checked_sub(covered) else { continue };
        all.extend((gap > 0).then_some(Op::Piece(gap)));
        all.extend(ops);
        all.extend((piece != Piece::WHOLE).then_some(Op::Piece(piece.size.into())));
        covered = piece.end();
    }
    all
}
