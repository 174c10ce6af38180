//! Gives each operand of a statement a place that its constraint allows.
//!
//! Every operand gets a register of its own unless it is tied, so each output is as if it were written early.

use super::constraints::{Alternative, Code, Constraint};
use super::{Dialect, refusal};
use crate::{Function, Inst, Operand, Register, Result, Type, Value};
use std::marker::PhantomData;

/// What a constraint describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An operand that the statement writes.
    Output,
    /// An operand that it reads.
    Input,
    /// Something that it overwrites.
    Clobber,
    /// A block that `asm goto` may jump to.
    Label,
}

/// Whether a value can be in a register, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The register is in the value's own bank.
    Own,
    /// It is in another bank, and can hold the value's bits.
    Foreign,
    /// It cannot hold the value.
    No,
}

/// Where an operand is. `S` is the target's [`Dialect::Special`].
#[derive(Clone, Copy)]
pub enum Place<S> {
    /// In a register, as a value of this type.
    Register(Register, Type),
    /// In a place that the allocator does not know, as a value of this type.
    Special(S, Type),
    /// In memory, whose address is in the register.
    Memory(Register),
    /// A pointer in the register, which is shown as the memory that it points to.
    Pointee(Register),
    /// In the text.
    Immediate(i64),
}

/// An input or an output of a statement, with its place.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Placed<'t, S> {
    /// Which of the two it is.
    pub role: Role,
    /// Its value.
    pub value: Value,
    /// Its place.
    pub place: Place<S>,
    /// Whether `value` is the address of the operand.
    pub is_indirect: bool,
    /// The number of the output that it starts as.
    pub tied: Option<usize>,
    /// The condition whose truth it is.
    pub flag: Option<&'t str>,
}

struct Placer<'a, D> {
    function: &'a Function,
    taken: Vec<Register>,
    dialect: PhantomData<D>,
}

impl<D: Dialect> Placer<'_, D> {
    /// The first of the registers with `numbers` that no operand has.
    fn take(&mut self, numbers: &[u8]) -> Result<Register> {
        let free = numbers.iter().map(|&number| Register::new(number)).find(|own| !self.taken.contains(own));
        let register = free.ok_or_else(|| refusal("needs more registers than there are"))?;
        self.taken.push(register);
        Ok(register)
    }

    /// A register that one of `codes` allows for a `ty`, in its own bank if that is allowed.
    fn register(&mut self, codes: &[Code<D::Special>], ty: Type) -> Result<Option<Register>> {
        let fit = |code: &&Code<D::Special>| match **code {
            Code::Register(register) => D::fit(ty, register),
            Code::Class(&[first, ..]) => D::fit(ty, Register::new(first)),
            _ => Fit::No,
        };
        match codes.iter().min_by_key(fit).filter(|code| fit(code) != Fit::No) {
            Some(&Code::Class(numbers)) => self.take(numbers).map(Some),
            Some(&Code::Register(register)) => Ok(Some(register)),
            _ => Ok(None),
        }
    }

    /// The number that the text shows for `value`, if it is a constant that one of `codes` allows.
    fn immediate(&self, codes: &[Code<D::Special>], value: Value) -> Option<i64> {
        let ty = Some(self.function.ty(value)).filter(|ty| !ty.is_vector() && !ty.is_float())?;
        let signed = self.function.small_constant(value)?;
        let unsigned = if ty.bits() < i64::BITS { signed & !(-1 << ty.bits()) } else { signed };
        let allows =
            |code: &_| matches!(*code, Code::Immediate(letter) if D::allows_immediate(letter, signed, unsigned));
        codes.iter().any(allows).then_some(if ty == Type::I1 { unsigned } else { signed })
    }

    /// The place of an indirect operand. An output that an input is tied to has that input's `ty`.
    fn indirect(&mut self, codes: &[Code<D::Special>], ty: Option<Type>) -> Result<Option<Place<D::Special>>> {
        if let Some(ty) = ty
            && let Some(register) = self.register(codes, ty)?
        {
            return Ok(Some(Place::Register(register, ty)));
        }
        codes.contains(&Code::Memory).then(|| self.take(D::GENERAL).map(Place::Memory)).transpose()
    }

    /// The place of a direct operand that is not tied.
    fn direct(
        &mut self,
        role: Role,
        Alternative { codes, flag }: &Alternative<D::Special>,
        value: Value,
    ) -> Result<Option<Place<D::Special>>> {
        let (ty, is_input) = (self.function.ty(value), role == Role::Input);
        let special = codes.iter().find_map(|code| if let Code::Special(own) = *code { Some(own) } else { None });
        let is_general = D::fit(ty, Register::new(D::GENERAL[0])) == Fit::Own;
        Ok(if is_input && let Some(number) = self.immediate(codes, value) {
            Some(Place::Immediate(number))
        } else if let Some(register) = self.register(codes, ty)? {
            Some(Place::Register(register, ty))
        } else if is_input && codes.contains(&Code::Memory) {
            Some(Place::Memory(self.take(D::GENERAL)?))
        } else if let Some(special) = special {
            D::fits_special(ty, special).then_some(Place::Special(special, ty))
        } else if is_general && is_input && codes.contains(&Code::Address) {
            Some(Place::Pointee(self.take(D::GENERAL)?))
        } else if is_general && !is_input && flag.is_some() {
            Some(Place::Register(self.take(D::GENERAL)?, Type::I8))
        } else {
            None
        })
    }
}

/// The place of an input of type `ty` that starts out in the `place` of an output.
fn shared<D: Dialect>(place: Place<D::Special>, ty: Type) -> Option<Place<D::Special>> {
    match place {
        Place::Register(register, _) => (D::fit(ty, register) != Fit::No).then_some(Place::Register(register, ty)),
        Place::Special(special, _) => D::fits_special(ty, special).then_some(place),
        _ => Some(place),
    }
}

fn tie<S>(codes: &[Code<S>]) -> Option<usize> {
    codes.iter().find_map(|code| if let Code::Tied(output) = *code { Some(output) } else { None })
}

/// Each input and output among `constraints`, with its value.
fn operands<'c, 't, S>(
    function: &Function,
    inst: Inst,
    constraints: &'c [Constraint<'t, S>],
) -> Result<Vec<(&'c Constraint<'t, S>, Value)>> {
    let values = |all: &[Operand]| all.iter().filter_map(|own| own.value()).collect::<Vec<Value>>().into_iter();
    let (mut results, mut arguments) = (values(function.results(inst)), values(function.operands(inst)));
    let mut operands = Vec::new();
    for constraint in constraints.iter().filter(|own| matches!(own.role, Role::Output | Role::Input)) {
        let is_result = constraint.role == Role::Output && !constraint.is_indirect;
        let value = if is_result { results.next() } else { arguments.next() };
        operands.push((constraint, value.ok_or_else(|| refusal("has more constraints than operands"))?));
    }
    if results.len() + arguments.len() > 0 {
        return Err(refusal("has more operands than constraints"));
    }
    Ok(operands)
}

/// Places every operand of `inst` by the alternative `number` of its constraint.
pub fn place<'t, D: Dialect>(
    function: &Function,
    inst: Inst,
    constraints: &[Constraint<'t, D::Special>],
    number: usize,
) -> Result<Vec<Placed<'t, D::Special>>> {
    let operands = operands(function, inst, constraints)?;
    let mut taken: Vec<Register> = constraints.iter().filter_map(Constraint::clobbered::<D>).collect();
    let mut tied_types = vec![None; operands.len()];
    for &(constraint, value) in &operands {
        let codes = &constraint.alternative(number).codes;
        taken.extend(codes.iter().filter_map(|code| if let Code::Register(own) = *code { Some(own) } else { None }));
        if let Some(tied_type) = tie(codes).and_then(|output| tied_types.get_mut(output)) {
            *tied_type = Some(function.ty(value));
        }
    }

    let mut placer = Placer::<D> { function, taken, dialect: PhantomData };
    let mut placed: Vec<Placed<D::Special>> = Vec::new();
    for ((constraint, value), tied_type) in operands.into_iter().zip(tied_types) {
        let Constraint { text, role, is_indirect, .. } = *constraint;
        let alternative = constraint.alternative(number);
        let is_output = |&output: &usize| placed.get(output).is_some_and(|own| own.role == Role::Output);
        let tied = tie(&alternative.codes).filter(is_output);
        let place = match tied {
            _ if is_indirect => placer.indirect(&alternative.codes, tied_type)?,
            Some(output) if role == Role::Input => shared::<D>(placed[output].place, function.ty(value)),
            _ => placer.direct(role, alternative, value)?,
        };
        let unknown = || refusal(format_args!("has the constraint `{text}`, which is not supported for its operand"));
        placed.push(Placed {
            role,
            value,
            place: place.ok_or_else(unknown)?,
            is_indirect,
            tied,
            flag: alternative.flag,
        });
    }
    Ok(placed)
}
