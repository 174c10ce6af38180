//! Selection of a statement: moves its inputs to their places, and its outputs from theirs.

use super::constraints::{self, Code, Constraint};
use super::placement::{self, Anchor, Fit, Memory, Place, Placed, Placement, Role};
use super::{Dialect, open, refusal, template};
use crate::dsl::Field;
use crate::{Address, Align, Base, Clobber, External, Operand, Register, RegisterSet, Result, Selector, Type, Value};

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
    let built = place::<D>(s, &constraints).and_then(|placement| {
        match open::plan::<D>(&text, &constraints, &placement.operands) {
            Some(plan) => open::build::<D>(s, plan, &text, &placement.operands, style),
            None => build::<D>(s, &text, &constraints, placement, style),
        }
    });
    if let Err(error) = built {
        s.fail(error);
    }
}

fn place<'t, D: Dialect>(
    s: &mut Selector,
    constraints: &[Constraint<'t, D::Special>],
) -> Result<Placement<'t, D::Special>> {
    let operands = placement::operands::<D>(s, constraints)?;
    let alternatives = constraints.iter().map(|own| own.alternatives.len()).max().unwrap_or(1);
    let mut attempts = [false, true].into_iter().flat_map(|tight| (0..alternatives).map(move |number| (number, tight)));
    let place = |attempt| placement::place::<D>(s.function(), constraints, &operands, attempt);
    place(attempts.next().unwrap_or_default()).or_else(|error| attempts.find_map(|own| place(own).ok()).ok_or(error))
}

/// An output that first gets a value of its own, since it belongs in memory or in another bank.
struct Detour {
    output: Value,
    is_indirect: bool,
    value: Value,
    register: Register,
    ty: Type,
}

/// What the instruction of a statement reads and writes.
#[derive(Default)]
struct Parts {
    inputs: Vec<(Value, Register)>,
    results: Vec<(Value, Register)>,
    frame: Vec<Address>,
    clobbered: RegisterSet,
    /// The texts that move the operands which go through memory.
    loads: String,
    stores: String,
    detours: Vec<Detour>,
    /// The outputs that the text leaves in slots.
    stored: Vec<(Value, Address)>,
}

fn build<D: Dialect>(
    s: &mut Selector,
    text: &str,
    constraints: &[Constraint<D::Special>],
    placement: Placement<D::Special>,
    style: u8,
) -> Result<()> {
    let special = |clobber: &Constraint<D::Special>| match clobber.alternative(0).codes[..] {
        [Code::Special(special)] if clobber.role == Role::Clobber => Some(special),
        _ => None,
    };
    let labels = constraints.iter().filter(|own| own.role == Role::Label).count();
    let mut text = template::fill::<D>(s.module(), text, &placement.operands, labels, style)?;
    let mut parts = Parts { clobbered: constraints::clobbered::<D>(constraints), ..Parts::default() };
    parts.supply::<D>(s, &placement)?;
    parts.collect::<D>(s, &placement.operands)?;
    if let Some((exit, register)) = placement.exit {
        text += &exits::<D>(register, labels, style);
        parts.results.push((exit, register));
    }
    if !parts.loads.is_empty() || !parts.stores.is_empty() {
        let (first, own) = (D::syntax(0), D::syntax(style));
        text = format!("{first}\n{}{own}\n{text}\n{first}\n{}", parts.loads, parts.stores);
    }
    let clobbered = constraints.iter().filter_map(special).collect();
    let mut statement = Statement { text, operands: placement.operands, clobbered };
    D::before(s, &mut statement)?;
    parts.push::<D>(s, std::mem::take(&mut statement.text), style)?;
    D::after(s, &statement)?;
    parts.fetch::<D>(s);
    Ok(())
}

/// The end of a statement of `asm goto`, which leaves in `register` the number of the label that it has gone to.
fn exits<D: Dialect>(register: Register, labels: usize, style: u8) -> String {
    let end = template::exit_label(0);
    let mut text = format!("\n{}\n{}\n", D::syntax(style), D::set_text(register, 0, style));
    for number in 1..=labels {
        let (label, set) = (template::exit_label(number), D::set_text(register, number, style));
        text += &format!("{}\n{label}:\n{set}\n", D::jump_text(&end));
    }
    format!("{text}{end}:")
}

/// A slot for a `ty`, with room for a whole word.
fn add_slot(s: &mut Selector, ty: Type) -> Address {
    let ty = if ty.bytes() < Type::I64.bytes() { Type::I64 } else { ty };
    Address::new(Base::Slot(s.function_mut().add_slot(ty.into(), Align::of(ty).at(MAX_SLOT_ALIGN))))
}

impl Parts {
    /// Brings the inputs to their places.
    fn supply<D: Dialect>(&mut self, s: &mut Selector, placement: &Placement<D::Special>) -> Result<()> {
        self.inputs.extend(&placement.bases);
        self.frame.extend(placement.frame.iter().map(|own| own.unwrap_or(Address::new(Base::Outgoing))));
        for &Placed { role, value, place, is_indirect, tied, .. } in &placement.operands {
            let ty = s.ty(value);
            match place {
                _ if role == Role::Output || is_indirect => {}
                Place::Memory(Memory { space: 1.., .. }) if tied.is_some() => {
                    return Err(refusal("ties an input to memory in another address space"));
                }
                Place::Memory(_) if let Some(output) = tied => {
                    D::store(s, Address::new(Base::Value(placement.operands[output].value)), value, ty, None);
                }
                Place::Memory(Memory { anchor: Anchor::Frame(at), .. }) if placement.frame[at].is_none() => {
                    self.frame[at] = add_slot(s, ty);
                    D::store(s, self.frame[at], value, ty, None);
                }
                Place::Register(register, ty) => self.supply_register::<D>(s, value, register, ty),
                Place::Memory(_) | Place::Special(..) | Place::Immediate(_) | Place::Symbol(..) => {}
            }
        }
        Ok(())
    }

    fn supply_register<D: Dialect>(&mut self, s: &mut Selector, value: Value, register: Register, ty: Type) {
        match D::fit(ty, register) {
            Fit::ThroughMemory => {
                let (slot, [load, _]) = self.through_memory::<D>(s, register, ty);
                D::store(s, slot, value, ty, None);
                self.loads += &(load + "\n");
            }
            Fit::Foreign => {
                let [move_in, _] = D::transfers(register);
                let moved = s.register(D::bank(register, ty));
                s.push(move_in, &[moved.into()], &[value.into()]);
                self.inputs.push((moved, register));
            }
            Fit::Own | Fit::No => self.inputs.push((value, register)),
        }
    }

    /// A slot for a `ty`, and the texts that move it between there and `register`.
    fn through_memory<D: Dialect>(&mut self, s: &mut Selector, register: Register, ty: Type) -> (Address, [String; 2]) {
        let slot = add_slot(s, ty);
        let memory = Place::Memory(Memory { anchor: Anchor::Frame(self.frame.len()), offset: 0, space: 0 });
        self.frame.push(slot);
        self.clobbered |= register;
        (slot, D::transfer_texts(register, ty, &template::show::<D>(s.module(), memory, "", 0).unwrap_or_default()))
    }

    /// Notes where the outputs come from.
    fn collect<D: Dialect>(&mut self, s: &mut Selector, operands: &[Placed<D::Special>]) -> Result<()> {
        for &Placed { role, value: output, place, is_indirect, .. } in operands {
            let (Role::Output, Place::Register(register, ty)) = (role, place) else { continue };
            match D::fit(ty, register) {
                Fit::ThroughMemory if is_indirect => return Err(refusal("cannot store that register to its output")),
                Fit::ThroughMemory => {
                    let (slot, [_, store]) = self.through_memory::<D>(s, register, ty);
                    self.stores += &(store + "\n");
                    self.stored.push((output, slot));
                }
                Fit::Own if !is_indirect => self.results.push((output, register)),
                _ => {
                    let value = s.register(D::bank(register, ty));
                    self.detours.push(Detour { output, is_indirect, value, register, ty });
                    self.results.push((value, register));
                }
            }
        }
        Ok(())
    }

    /// Adds the statement's own instruction.
    fn push<D: Dialect>(&mut self, s: &mut Selector, text: String, style: u8) -> Result<()> {
        self.inputs.sort_by_key(|own| own.1.index());
        self.inputs.dedup();
        if shares_register(&self.inputs) || shares_register(&self.results) {
            return Err(refusal("has two operands in one register"));
        }
        let fixed = |&(value, register): &(Value, Register)| Operand::Fixed(value, register);
        let mut operands = vec![Operand::External(s.function_mut().external(text)), u8::operand(style)];
        operands.extend(self.inputs.iter().map(fixed));
        operands.extend(self.frame.iter().copied().map(Operand::Address));
        let clobbered = self.clobbered & D::KNOWN;
        operands.extend((!clobbered.is_empty()).then(|| Operand::from(Clobber::whole(clobbered))));
        s.push(D::STATEMENT, &self.results.iter().map(fixed).collect::<Vec<_>>(), &operands);
        Ok(())
    }

    /// Defines the outputs that the instruction does not.
    fn fetch<D: Dialect>(self, s: &mut Selector) {
        for (output, slot) in self.stored {
            D::load(s, output, slot);
        }
        for Detour { output, is_indirect, value, register, ty } in self.detours {
            if is_indirect {
                D::store(s, Address::new(Base::Value(output)), value, ty, Some(register));
            } else {
                let [_, move_back] = D::transfers(register);
                s.push(move_back, &[output.into()], &[value.into()]);
            }
        }
    }
}

fn shares_register(values: &[(Value, Register)]) -> bool {
    let registers = values.iter().fold(0u64, |all, (_, register)| all | 1 << register.index());
    registers.count_ones() as usize != values.len()
}
