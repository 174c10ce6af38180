//! Gives each operand of a statement a place that its constraint allows.
//!
//! An operand gets a register of its own unless it is tied, as long as there are any. After that an input may share one
//! with an output that is not written early.

use super::constraints::{Alternative, Code, Constraint};
use super::{Dialect, refusal};
use crate::generic::{G_GLOBAL_VALUE, G_PTR_ADD, G_PTRTOINT, G_THREAD_LOCAL};
use crate::{Address, Base, Function, Operand, Register, RegisterSet, Result, Selector, SymbolId, Type, Value};
use std::marker::PhantomData;

/// How many additions and casts the address of a symbol may lie behind.
const MAX_STEPS: usize = 8;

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
    /// The allocator does not put values there, so the text loads and stores it.
    ThroughMemory,
    /// It cannot hold the value.
    No,
}

/// What an operand in memory is measured from.
#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    /// The address in a register.
    Register(Register),
    /// A symbol that is within reach.
    Symbol(SymbolId),
    /// The address with this number among the operands of the statement's instruction.
    Frame(usize),
}

/// An operand in memory.
#[derive(Clone, Copy)]
pub struct Memory {
    /// What it is measured from.
    pub anchor: Anchor,
    /// How far it is from there.
    pub offset: i32,
    /// The address space of its pointer.
    pub space: u32,
}

/// Where an operand is. `S` is the target's [`Dialect::Special`].
#[derive(Clone, Copy)]
pub enum Place<S> {
    /// In a register, as a value of this type.
    Register(Register, Type),
    /// In a place that the allocator does not know, as a value of this type.
    Special(S, Type),
    /// In memory.
    Memory(Memory),
    /// In the text.
    Immediate(i64),
    /// In the text, as the address of a symbol plus a number.
    Symbol(SymbolId, i64),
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

/// The places of all operands.
pub struct Placement<'t, S> {
    pub operands: Vec<Placed<'t, S>>,
    /// The pointers that operands in memory are measured from, with their registers.
    pub bases: Vec<(Value, Register)>,
    /// The addresses in the frame. One that is missing is that of a slot which is still to be made for an input.
    pub frame: Vec<Option<Address>>,
    /// The result of `asm goto` that tells which label it has gone to, with its register.
    pub exit: Option<(Value, Register)>,
}

/// An operand that has no place yet.
pub struct Given<'c, 't, S> {
    constraint: &'c Constraint<'t, S>,
    value: Value,
    /// What its value points to, if the constraint may want that.
    address: Address,
}

/// The inputs and the outputs, and the result that tells the labels apart if there are any.
type Operands<'c, 't, S> = (Vec<Given<'c, 't, S>>, Option<Value>);

struct Placer<'a, 't, D: Dialect> {
    function: &'a Function,
    taken: RegisterSet,
    /// The registers of outputs, which an input may have too.
    shareable: RegisterSet,
    prefers_memory: bool,
    placement: Placement<'t, D::Special>,
    dialect: PhantomData<D>,
}

/// The symbol whose address `value` is, and the number that is added to that.
fn symbolic(function: &Function, mut value: Value) -> Option<(SymbolId, i64)> {
    let mut sum = 0i64;
    for _ in 0..MAX_STEPS {
        let inst = function.definition(value)?;
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        match *operands {
            [Operand::Symbol(symbol)] if opcode == G_THREAD_LOCAL => return Some((symbol, sum)),
            [Operand::Symbol(symbol), Operand::Immediate(offset)] if opcode == G_GLOBAL_VALUE => {
                return Some((symbol, sum.wrapping_add(offset)));
            }
            [_, Operand::Value(offset)] if opcode == G_PTR_ADD || opcode == crate::generic::G_ADD => {
                sum = sum.wrapping_add(function.small_constant(offset)?);
            }
            _ if opcode == G_PTRTOINT => {}
            _ => return None,
        }
        value = operands[0].value()?;
    }
    None
}

impl<D: Dialect> Placer<'_, '_, D> {
    /// The first of the registers with `numbers` that no operand with `role` is kept from.
    fn take(&mut self, numbers: &[u8], role: Role) -> Result<Register> {
        let first = |numbers: &[u8], is_free: &dyn Fn(Register) -> bool| {
            numbers.iter().map(|&number| Register::new(number)).find(|&own| is_free(own))
        };
        let is_free = |register| !self.taken.contains(register);
        let register = first(numbers, &is_free)
            .or_else(|| first(numbers, &|own| role == Role::Input && self.shareable.contains(own)))
            .or_else(|| first(D::SPARE, &is_free).filter(|_| numbers == D::GENERAL))
            .ok_or_else(|| refusal("needs more registers than there are"))?;
        self.taken |= register;
        self.shareable -= register;
        Ok(register)
    }

    /// A register that one of `codes` allows for a `ty`, in its own bank if that is allowed.
    fn register(&mut self, codes: &[Code<D::Special>], ty: Type, role: Role) -> Result<Option<Register>> {
        let fit = |code: &&Code<D::Special>| match **code {
            Code::Register(register) => D::fit(ty, register),
            Code::Class(&[first, ..]) => D::fit(ty, Register::new(first)),
            _ => Fit::No,
        };
        match codes.iter().min_by_key(fit).filter(|code| fit(code) != Fit::No) {
            Some(&Code::Class(numbers)) => self.take(numbers, role).map(Some),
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

    fn in_frame(&mut self, address: Option<Address>) -> Place<D::Special> {
        self.placement.frame.push(address);
        Place::Memory(Memory { anchor: Anchor::Frame(self.placement.frame.len() - 1), offset: 0, space: 0 })
    }

    /// The memory that `given` points to. Operands with one base share its register.
    fn pointee(&mut self, given: &Given<D::Special>) -> Result<Place<D::Special>> {
        let anchor = match given.address.base() {
            Base::Symbol(symbol) => Anchor::Symbol(symbol),
            Base::Value(base) if let Some(known) = self.placement.bases.iter().find(|own| own.0 == base) => {
                Anchor::Register(known.1)
            }
            Base::Value(base) => {
                let register = self.take(D::GENERAL, Role::Input)?;
                self.placement.bases.push((base, register));
                Anchor::Register(register)
            }
            _ => return Ok(self.in_frame(Some(given.address))),
        };
        Ok(Place::Memory(Memory { anchor, offset: given.address.offset, space: given.constraint.space }))
    }

    /// The place of an indirect operand. An output that an input is tied to has that input's `ty`.
    fn indirect(
        &mut self,
        given: &Given<D::Special>,
        codes: &[Code<D::Special>],
        ty: Option<Type>,
    ) -> Result<Option<Place<D::Special>>> {
        let allows_memory = codes.contains(&Code::Memory);
        if let Some(ty) = ty.filter(|_| given.constraint.space == 0 && !(allows_memory && self.prefers_memory))
            && let Some(register) = self.register(codes, ty, Role::Output)?
        {
            return Ok(Some(Place::Register(register, ty)));
        }
        allows_memory.then(|| self.pointee(given)).transpose()
    }

    /// The place of a direct operand that is not tied.
    fn direct(
        &mut self,
        given: &Given<D::Special>,
        Alternative { codes, flag }: &Alternative<D::Special>,
    ) -> Result<Option<Place<D::Special>>> {
        let (role, value) = (given.constraint.role, given.value);
        let (ty, is_input) = (self.function.ty(value), role == Role::Input);
        let special = codes.iter().find_map(|code| if let Code::Special(own) = *code { Some(own) } else { None });
        let is_general = D::fit(ty, Register::new(D::GENERAL[0])) == Fit::Own;
        let allows = |code| is_input && codes.contains(&code);
        let symbol = allows(Code::Symbol).then(|| symbolic(self.function, value)).flatten();
        let symbol = symbol.map(|(symbol, offset)| Place::Symbol(symbol, offset));
        Ok(if is_input && let Some(number) = self.immediate(codes, value) {
            Some(Place::Immediate(number))
        } else if symbol.is_some() && codes[0] == Code::Symbol {
            symbol
        } else if !(allows(Code::Memory) && self.prefers_memory)
            && let Some(register) = self.register(codes, ty, role)?
        {
            Some(Place::Register(register, ty))
        } else if allows(Code::Memory) {
            Some(self.in_frame(None))
        } else if let Some(special) = special {
            D::fits_special(ty, special).then_some(Place::Special(special, ty))
        } else if is_general && allows(Code::Address) {
            Some(self.pointee(given)?)
        } else if is_general && !is_input && flag.is_some() {
            Some(Place::Register(self.take(D::GENERAL, role)?, Type::I8))
        } else {
            symbol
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

/// The operands of the statement that is being selected, each with its own among `constraints`.
pub fn operands<'c, 't, D: Dialect>(
    s: &mut Selector,
    constraints: &'c [Constraint<'t, D::Special>],
) -> Result<Operands<'c, 't, D::Special>> {
    let values = |all: &[Operand]| all.iter().filter_map(|own| own.value()).collect::<Vec<Value>>().into_iter();
    let (mut results, mut arguments) =
        (values(s.function().results(s.inst())), values(s.function().operands(s.inst())));
    let too_few = || refusal("has more constraints than operands");
    let mut operands = Vec::new();
    for constraint in constraints.iter().filter(|own| matches!(own.role, Role::Output | Role::Input)) {
        let is_result = constraint.role == Role::Output && !constraint.is_indirect;
        let value = if is_result { results.next() } else { arguments.next() }.ok_or_else(too_few)?;
        let points =
            constraint.is_indirect || constraint.alternatives.iter().any(|own| own.codes.contains(&Code::Address));
        if constraint.is_indirect && D::fit(s.ty(value), Register::new(D::GENERAL[0])) != Fit::Own {
            return Err(refusal(format_args!("has the constraint `{}`, which needs an address", constraint.text)));
        }
        let folded = (points && s.ty(value) == Type::PTR).then(|| D::address(s, value));
        let folded = folded
            .filter(|own| own.index().is_none() && (constraint.space == 0 || matches!(own.base(), Base::Value(_))));
        let address = folded.unwrap_or(Address::new(Base::Value(value)));
        operands.push(Given { constraint, value, address });
    }
    let has_labels = constraints.iter().any(|own| own.role == Role::Label);
    let exit =
        has_labels.then(|| results.next().filter(|&own| s.ty(own) == Type::I32).ok_or_else(too_few)).transpose()?;
    if results.len() + arguments.len() > 0 {
        return Err(refusal("has more operands than constraints"));
    }
    Ok((operands, exit))
}

/// Places every operand by the alternative `number` of its constraint. If it `prefers_memory`, no operand that may be
/// there takes a register.
pub fn place<'t, D: Dialect>(
    function: &Function,
    constraints: &[Constraint<'t, D::Special>],
    (operands, exit): &Operands<'_, 't, D::Special>,
    (number, prefers_memory): (usize, bool),
) -> Result<Placement<'t, D::Special>> {
    let clobbered = super::constraints::clobbered::<D>(constraints);
    let (mut taken, mut named_inputs) = (clobbered, clobbered);
    let mut tied_types = vec![None; operands.len()];
    for Given { constraint, value, .. } in operands {
        let codes = &constraint.alternative(number).codes;
        for named in codes.iter().filter_map(|code| if let Code::Register(own) = *code { Some(own) } else { None }) {
            taken |= named;
            named_inputs |= Some(named).filter(|_| constraint.role == Role::Input);
        }
        if let Some(tied_type) = tie(codes).and_then(|output| tied_types.get_mut(output)) {
            *tied_type = Some(function.ty(*value));
        }
    }

    let placement = Placement { operands: Vec::new(), bases: Vec::new(), frame: Vec::new(), exit: None };
    let shareable = RegisterSet::EMPTY;
    let mut placer = Placer::<D> { function, taken, shareable, prefers_memory, placement, dialect: PhantomData };
    for (given, tied_type) in operands.iter().zip(tied_types) {
        let (&Constraint { text, role, is_indirect, is_early, .. }, value) = (given.constraint, given.value);
        let (alternative, placed) = (given.constraint.alternative(number), &placer.placement.operands);
        let is_output = |&output: &usize| placed.get(output).is_some_and(|own| own.role == Role::Output);
        let tied = tie(&alternative.codes).filter(is_output);
        let place = match tied {
            _ if is_indirect => placer.indirect(given, &alternative.codes, tied_type)?,
            Some(output) if role == Role::Input => shared::<D>(placed[output].place, function.ty(value)),
            _ => placer.direct(given, alternative)?,
        };
        let unknown = || refusal(format_args!("has the constraint `{text}`, which is not supported for its operand"));
        let place = place.ok_or_else(unknown)?;
        if let (Role::Output, Place::Register(register, _), None, false) = (role, place, tied_type, is_early) {
            placer.shareable |= RegisterSet::from(register) - named_inputs;
        }
        placer.placement.operands.push(Placed { role, value, place, is_indirect, tied, flag: alternative.flag });
    }
    if let Some(exit) = *exit {
        placer.placement.exit = Some((exit, placer.take(D::GENERAL, Role::Output)?));
    }
    D::arrange(&mut placer.placement.operands);
    Ok(placer.placement)
}
