//! Selection of a statement: moves its inputs to their places, and its outputs from theirs.

use super::constraints::{Code, Constraint};
use super::placement::{self, Fit, Place, Placed, Role};
use super::{Dialect, open, refusal, template};
use crate::dsl::Field;
use crate::{Address, Align, Base, External, Operand, Register, Result, Selector, Type, Value};

/// The most that a slot for a memory operand is aligned, which no target has to realign its stack for.
const MAX_SLOT_ALIGN: u64 = 16;

/// A statement whose operands have their places. `S` is the target's [`Dialect::Special`].
#[non_exhaustive]
pub struct Statement<'t, S> {
    /// Its text, with the operands filled in.
    pub text: String,
    /// Its outputs and its inputs, in order.
    pub operands: Vec<Placed<'t, S>>,
    /// The special places that it clobbers.
    pub clobbered: Vec<S>,
}

/// Selects a `G_INLINE_ASM`, with the first alternative of its constraints that suits every operand.
pub fn select<D: Dialect>(s: &mut Selector, text: External, constraints: External, style: u8) {
    let [text, constraints] = [text, constraints].map(|own| s.function().external_name(own).to_owned());
    let constraints: Vec<_> =
        constraints.split(',').filter(|own| !own.is_empty()).map(Constraint::parse::<D>).collect();
    let alternatives = constraints.iter().map(|own| own.alternatives.len()).max().unwrap_or(1);
    let place = |number| placement::place::<D>(s.function(), s.inst(), &constraints, number);
    let placed = place(0).or_else(|error| (1..alternatives).find_map(|number| place(number).ok()).ok_or(error));
    let built = placed.and_then(|operands| match open::plan::<D>(&text, &constraints, &operands) {
        Some(plan) => open::build::<D>(s, plan, &text, &operands, style),
        None => build::<D>(s, &text, &constraints, operands, style),
    });
    if let Err(error) = built {
        s.fail(error);
    }
}

/// An output that first gets a value of its own, since it belongs in memory or in another bank.
struct Detour {
    output: Value,
    is_indirect: bool,
    value: Value,
    register: Register,
    ty: Type,
}

fn build<D: Dialect>(
    s: &mut Selector,
    text: &str,
    constraints: &[Constraint<D::Special>],
    operands: Vec<Placed<D::Special>>,
    style: u8,
) -> Result<()> {
    let special = |clobber: &Constraint<D::Special>| match clobber.alternative(0).codes[..] {
        [Code::Special(special)] if clobber.role == Role::Clobber => Some(special),
        _ => None,
    };
    let text = template::fill::<D>(text, &operands, style)?;
    let mut statement = Statement { text, operands, clobbered: constraints.iter().filter_map(special).collect() };
    let inputs = supply::<D>(s, &statement.operands);
    D::before(s, &mut statement)?;

    let (mut results, detours) = outputs::<D>(s, &statement.operands);
    if shares_register(&inputs) || shares_register(&results) {
        return Err(refusal("has two operands in one register"));
    }
    for register in constraints.iter().filter_map(Constraint::clobbered::<D>) {
        if results.iter().all(|&(_, taken)| taken != register) {
            results.push((s.register(D::bank(register, Type::I64)), register));
        }
    }
    let fixed = |&(value, register): &(Value, Register)| Operand::Fixed(value, register);
    let text = Operand::External(s.function_mut().external(std::mem::take(&mut statement.text)));
    let operands: Vec<Operand> = [text, u8::operand(style)].into_iter().chain(inputs.iter().map(fixed)).collect();
    s.push(D::STATEMENT, &results.iter().map(fixed).collect::<Vec<_>>(), &operands);

    D::after(s, &statement)?;
    for Detour { output, is_indirect, value, register, ty } in detours {
        if is_indirect {
            D::store(s, Address::new(Base::Value(output)), value, ty, Some(register));
        } else {
            let [_, move_back] = D::transfers(register);
            s.push(move_back, &[output.into()], &[value.into()]);
        }
    }
    Ok(())
}

/// Brings the inputs to their places, and gives the values that must be in registers.
fn supply<D: Dialect>(s: &mut Selector, operands: &[Placed<D::Special>]) -> Vec<(Value, Register)> {
    let mut inputs = Vec::new();
    for &Placed { role, value, place, is_indirect, tied, .. } in operands {
        let ty = s.ty(value);
        match place {
            Place::Memory(register) if is_indirect => inputs.push((value, register)),
            _ if role == Role::Output => {}
            Place::Memory(_) if let Some(output) = tied => {
                D::store(s, Address::new(Base::Value(operands[output].value)), value, ty, None);
            }
            Place::Memory(register) => {
                let slot = s.function_mut().add_slot(ty.into(), Align::of(ty).at(MAX_SLOT_ALIGN));
                let slot = Address::new(Base::Slot(slot));
                D::store(s, slot, value, ty, None);
                let pointer = s.register(D::bank(register, Type::PTR));
                s.push(D::ADDRESS, &[pointer.into()], &[Operand::Address(slot)]);
                inputs.push((pointer, register));
            }
            Place::Register(register, ty) if D::fit(ty, register) != Fit::Own => {
                let [move_in, _] = D::transfers(register);
                let moved = s.register(D::bank(register, ty));
                s.push(move_in, &[moved.into()], &[value.into()]);
                inputs.push((moved, register));
            }
            Place::Register(register, _) | Place::Pointee(register) => inputs.push((value, register)),
            Place::Special(..) | Place::Immediate(_) => {}
        }
    }
    inputs
}

/// The values that the statement leaves in registers, and those of them that are not yet the outputs themselves.
fn outputs<D: Dialect>(s: &mut Selector, operands: &[Placed<D::Special>]) -> (Vec<(Value, Register)>, Vec<Detour>) {
    let (mut results, mut detours) = (Vec::new(), Vec::new());
    for &Placed { role, value: output, place, is_indirect, .. } in operands {
        let (Role::Output, Place::Register(register, ty)) = (role, place) else { continue };
        if is_indirect || D::fit(ty, register) != Fit::Own {
            let value = s.register(D::bank(register, ty));
            detours.push(Detour { output, is_indirect, value, register, ty });
            results.push((value, register));
        } else {
            results.push((output, register));
        }
    }
    (results, detours)
}

fn shares_register(values: &[(Value, Register)]) -> bool {
    let registers = values.iter().fold(0u64, |all, (_, register)| all | 1 << register.index());
    registers.count_ones() as usize != values.len()
}
