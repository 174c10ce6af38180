//! Statements whose registers the allocator chooses. Libraries wrap single instructions in those, in their hottest loops.

use super::constraints::{Code, Constraint};
use super::{Dialect, Fit, Place, Placed, Role, template};
use crate::dsl::Field;
use crate::{Opcode, Operand, Result, Selector};

/// How many inputs the instruction has.
const INPUTS: usize = 3;

/// A statement's instruction, and the numbers of the operands that are its inputs, the tied one first.
pub struct Open {
    opcode: Opcode,
    inputs: Vec<usize>,
}

/// Whether the statement can stay open. Its one output is its first operand.
pub fn plan<D: Dialect>(
    text: &str,
    constraints: &[Constraint<D::Special>],
    operands: &[Placed<D::Special>],
) -> Option<Open> {
    let (own, clobbers) = constraints.split_at_checked(operands.len())?;
    let is_vague = |clobber: &Constraint<D::Special>| {
        clobber.role == Role::Clobber && clobber.clobbered::<D>().is_none() && clobber.alternative(0).codes.is_empty()
    };
    // Few registers have a high byte.
    let is_simple = clobbers.iter().all(is_vague) && !text.contains(":h}");
    let opcode_of = |at: usize, is_tied: bool| {
        let (Place::Register(register, ty), [alternative]) = (operands[at].place, &own[at].alternatives[..]) else {
            return None;
        };
        let codes = if operands[at].tied.is_some() { &own[0].alternative(0).codes } else { &alternative.codes };
        let class = codes.iter().find_map(|code| if let Code::Class(class) = *code { Some(class) } else { None })?;
        let is_plain = !own[at].is_indirect && !own[at].text.contains(['&', '{']) && D::fit(ty, register) == Fit::Own;
        D::open_statement(class, ty, is_tied).filter(|_| is_plain && class.contains(&(register.index() as u8)))
    };
    let is_input = |&at: &usize| operands[at].role == Role::Input;
    let mut inputs: Vec<usize> = (1..operands.len())
        .filter(|&at| !matches!(operands[at].place, Place::Immediate(_) | Place::Symbol(..)))
        .collect();
    inputs.sort_by_key(|&at| operands[at].tied.is_none());
    let ties = inputs.iter().filter(|&&at| operands[at].tied.is_some()).count();
    operands.first().filter(|first| first.role == Role::Output)?;
    let opcode = opcode_of(0, ties == 1)?;
    let fits = inputs.iter().all(|at| is_input(at) && opcode_of(*at, ties == 1) == Some(opcode));
    (is_simple && fits && ties <= 1 && (1..=INPUTS).contains(&inputs.len())).then_some(Open { opcode, inputs })
}

pub fn build<D: Dialect>(
    s: &mut Selector,
    Open { opcode, inputs }: Open,
    text: &str,
    operands: &[Placed<D::Special>],
    style: u8,
) -> Result<()> {
    let field = |at: usize| if at == 0 { Some(0) } else { inputs.iter().position(|&own| own == at).map(|own| own + 1) };
    let text = template::leave_open::<D>(s.module(), text, operands, style, field)?;
    let text = Operand::External(s.function_mut().external(text));
    let [a, b, c] = [0, 1, 2].map(|at| operands[*inputs.get(at).unwrap_or(&inputs[0])].value.into());
    s.push(opcode, &[operands[0].value.into()], &[a, b, c, text, u8::operand(style)]);
    Ok(())
}
