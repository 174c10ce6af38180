//! Selection of a statement: gives each operand a place that its constraint allows, and moves the values there and back.

use super::constraints::{self, Code, Constraint, Role};
use super::syntax::register_name;
use super::template::{self, Place};
use super::{INTEL_SYNTAX, refusal};
use crate::abi;
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::Field;
use gisel::{Address, Base, External, Function, Operand, Register, Result, Selector, Type, Value};

/// An operand of the statement, with its place.
struct Placed<'t> {
    role: Role,
    value: Value,
    place: Place,
    /// Whether `value` is the address of the operand.
    is_indirect: bool,
    /// The output that it starts as.
    tied: Option<usize>,
    /// The condition that it is the truth of.
    flag: Option<&'t str>,
}

pub fn select(s: &mut Selector, text: External, constraints: External, style: u8) {
    let [text, constraints] = [text, constraints].map(|own| s.function().external_name(own).to_owned());
    let constraints: Vec<Constraint> =
        constraints.split(',').filter(|own| !own.is_empty()).map(Constraint::parse).collect();
    let alternatives = constraints.iter().map(Constraint::alternatives).max().unwrap_or(1);
    let mut placed = place(s, &constraints, 0);
    for alternative in 1..alternatives {
        placed = placed.or_else(|error| place(s, &constraints, alternative).map_err(|_| error));
    }
    if let Err(error) = placed.and_then(|operands| build(s, &text, &constraints, &operands, style)) {
        s.fail(error);
    }
}

fn is_vector(register: Register) -> bool {
    VECTORS.contains(register)
}

/// Whether a value of type `ty` can be in `register`, and whether that is its own bank.
fn suits(ty: Type, register: Register) -> (bool, bool) {
    let is_own = (ty.is_float() || ty.is_vector()) == is_vector(register);
    (ty != Type::F80 && (is_own || ty.bytes() <= 8), is_own)
}

struct Placer<'a> {
    function: &'a Function,
    taken: Vec<Register>,
}

impl Placer<'_> {
    /// A register that one of `codes` allows for a `ty`. Each operand has its own, so every output is as if written early.
    fn register(&mut self, codes: &[Code], ty: Type) -> Option<Result<Register>> {
        let first = |code: &Code| match *code {
            Code::Register(register) => Some(register),
            Code::Class(numbers) => numbers.first().map(|&number| Register::new(number)),
            _ => None,
        };
        let usable = codes.iter().filter_map(|code| Some((code, suits(ty, first(code)?)))).filter(|own| own.1.0);
        Some(match *usable.min_by_key(|own| !own.1.1)?.0 {
            Code::Class(numbers) => self.fresh(numbers),
            code => Ok(first(&code)?),
        })
    }

    fn fresh(&mut self, numbers: &[u8]) -> Result<Register> {
        let free = numbers.iter().map(|&number| Register::new(number)).find(|own| !self.taken.contains(own));
        let register = free.ok_or_else(|| refusal("needs more registers than there are"))?;
        self.taken.push(register);
        Ok(register)
    }

    fn general(&mut self) -> Result<Register> {
        self.fresh(constraints::GENERAL)
    }

    /// The place of an operand that is not tied. An indirect output that an input is tied to has that input's `ty`.
    fn place(
        &mut self,
        constraint: &Constraint,
        codes: &[Code],
        value: Value,
        ty: Option<Type>,
    ) -> Option<Result<Place>> {
        let is_input = constraint.role == Role::Input && !constraint.is_indirect;
        let constant = self.function.small_constant(value).filter(|_| is_input);
        let immediate = |code: &Code| {
            let (&Code::Immediate(letter), ty) = (code, ty.filter(|ty| !ty.is_vector() && !ty.is_float())?) else {
                return None;
            };
            constraints::immediate(letter, constant?, ty.bits())
        };
        let x87 = |code: &Code| if let Code::X87(depth) = *code { Some(depth) } else { None };
        if let Some(number) = codes.iter().find_map(immediate) {
            Some(Ok(Place::Immediate(number)))
        } else if let Some(ty) = ty
            && let Some(register) = self.register(codes, ty)
        {
            Some(register.map(|register| Place::Register(register, ty)))
        } else if codes.contains(&Code::Memory) && (constraint.is_indirect || is_input) {
            Some(self.general().map(Place::Memory))
        } else if constraint.is_indirect {
            None
        } else if let Some(depth) = codes.iter().find_map(x87) {
            [Type::F32, Type::F64, Type::F80].contains(&ty?).then_some(Ok(Place::X87(depth)))
        } else if !suits(ty?, RAX).1 {
            None
        } else if codes.contains(&Code::StackPointer) {
            Some(Ok(Place::StackPointer(ty?)))
        } else if codes.contains(&Code::Address) && is_input {
            Some(self.general().map(Place::Pointee))
        } else {
            let is_flag = codes.iter().any(|code| matches!(code, Code::Flag(_))) && constraint.role == Role::Output;
            is_flag.then(|| self.general().map(|register| Place::Register(register, Type::I8)))
        }
    }
}

fn tie(codes: &[Code]) -> Option<usize> {
    codes.iter().find_map(|code| if let Code::Tied(output) = *code { Some(output) } else { None })
}

/// Places every operand by its `alternative`.
fn place<'t>(s: &Selector, constraints: &[Constraint<'t>], alternative: usize) -> Result<Vec<Placed<'t>>> {
    let function = s.function();
    let values = |all: &[Operand]| all.iter().filter_map(|own| own.value()).collect::<Vec<Value>>().into_iter();
    let (mut results, mut arguments) = (values(function.results(s.inst())), values(function.operands(s.inst())));
    let mut operands = Vec::new();
    for constraint in constraints.iter().filter(|own| matches!(own.role, Role::Output | Role::Input)) {
        let is_result = constraint.role == Role::Output && !constraint.is_indirect;
        let value = if is_result { results.next() } else { arguments.next() };
        let value = value.ok_or_else(|| refusal("has more constraints than operands"))?;
        operands.push((constraint, constraint.codes(alternative), value));
    }
    if results.len() + arguments.len() > 0 {
        return Err(refusal("has more operands than constraints"));
    }
    let mut partners = vec![None; operands.len()];
    for &(_, codes, value) in &operands {
        if let Some(partner) = tie(codes).and_then(|output| partners.get_mut(output)) {
            *partner = Some(function.ty(value));
        }
    }
    let named = operands
        .iter()
        .flat_map(|own| own.1)
        .filter_map(|code| if let Code::Register(own) = *code { Some(own) } else { None });
    let mut placer =
        Placer { function, taken: named.chain(constraints.iter().filter_map(constraints::clobbered)).collect() };
    let mut placed: Vec<Placed> = Vec::new();
    for ((constraint, codes, value), partner) in operands.into_iter().zip(partners) {
        let (role, is_indirect, ty) = (constraint.role, constraint.is_indirect, function.ty(value));
        let tied = tie(codes).filter(|&output| placed.get(output).is_some_and(|own| own.role == Role::Output));
        let place = match tied.map(|output| placed[output].place).filter(|_| role == Role::Input && !is_indirect) {
            Some(Place::Register(register, _)) => suits(ty, register).0.then_some(Ok(Place::Register(register, ty))),
            Some(place @ Place::X87(_)) => [Type::F32, Type::F64, Type::F80].contains(&ty).then_some(Ok(place)),
            Some(place) => Some(Ok(place)),
            None => placer.place(constraint, codes, value, if is_indirect { partner } else { Some(ty) }),
        };
        let unknown = || {
            refusal(format_args!("has the constraint `{}`, which is not supported for its operand", constraint.text))
        };
        let flag = codes.iter().find_map(|code| if let Code::Flag(name) = *code { Some(name) } else { None });
        placed.push(Placed { role, value, place: place.ok_or_else(unknown)??, is_indirect, tied, flag });
    }
    Ok(placed)
}

/// The instruction that stores a `ty` from a register of its own bank.
fn store(s: &mut Selector, to: Address, value: Value, ty: Type, is_in_vector: bool) {
    let opcode = match (is_in_vector, ty.bytes()) {
        _ if ty == Type::F80 => Store80::OPCODE,
        (true, ..4) => {
            let bits = FromXmm32(s, value);
            return store(s, to, bits, ty, false);
        }
        (true, 4) => StoreF32::OPCODE,
        (true, 8) => StoreF64::OPCODE,
        (true, 16) => Store128::OPCODE,
        (true, _) => Store256::OPCODE,
        (false, 1) => Store8::OPCODE,
        (false, 2) => Store16::OPCODE,
        (false, 4) => Store32::OPCODE,
        (false, _) => Store64::OPCODE,
    };
    s.push(opcode, &[], &[Operand::Address(to), value.into()]);
}

fn is_in_vector(s: &Selector, value: Value) -> bool {
    s.ty(value).is_float() || s.ty(value).is_vector()
}

/// Brings the inputs to their places, and gives those that are in registers.
fn supply(s: &mut Selector, operands: &[Placed]) -> Vec<Operand> {
    let (mut fixed, mut x87) = (Vec::new(), Vec::new());
    for &Placed { role, value, place, is_indirect, tied, .. } in operands {
        match place {
            Place::Memory(register) if is_indirect => fixed.push(Operand::Fixed(value, register)),
            _ if role == Role::Output => {}
            Place::Memory(_) if let Some(output) = tied => {
                store(s, Address::new(Base::Value(operands[output].value)), value, s.ty(value), is_in_vector(s, value));
            }
            Place::Memory(register) => {
                let ty = s.ty(value);
                let slot = Address::new(Base::Slot(s.function_mut().add_slot(ty.into(), gisel::Align::of(ty).at(16))));
                store(s, slot, value, ty, is_in_vector(s, value));
                fixed.push(Operand::Fixed(Lea64(s, slot), register));
            }
            Place::Register(register, ty) if !suits(ty, register).1 => {
                fixed.push(Operand::Fixed(
                    if is_vector(register) { ToXmm64(s, value) } else { FromXmm64(s, value) },
                    register,
                ));
            }
            Place::Register(register, _) | Place::Pointee(register) => fixed.push(Operand::Fixed(value, register)),
            Place::StackPointer(_) => SetStack(s, value),
            Place::X87(depth) => x87.push((depth, value)),
            Place::Immediate(_) => {}
        }
    }
    x87.sort_unstable();
    x87.into_iter().rev().for_each(|(_, value)| abi::push_x87(s, value));
    fixed
}

/// The depths of the x87 operands with `role`, and their values, from the top.
fn on_x87(operands: &[Placed], role: Role) -> Result<Vec<Value>> {
    let depth = |own: &Placed| if let Place::X87(depth) = own.place { Some((depth, own.value)) } else { None };
    let mut all: Vec<(usize, Value)> = operands.iter().filter(|own| own.role == role).filter_map(depth).collect();
    all.sort_unstable();
    match all.iter().map(|own| own.0).eq(0..all.len()) {
        true => Ok(all.into_iter().map(|own| own.1).collect()),
        false => Err(refusal("does not use the x87 registers from the top, each once")),
    }
}

fn has_twice(operands: &[Operand]) -> bool {
    let register = |operand: &Operand| if let Operand::Fixed(_, register) = *operand { register.index() } else { 0 };
    operands.iter().fold(0u64, |all, own| all | 1 << register(own)).count_ones() as usize != operands.len()
}

fn build(s: &mut Selector, text: &str, constraints: &[Constraint], operands: &[Placed], style: u8) -> Result<()> {
    let (pushed, popped) = (on_x87(operands, Role::Input)?, on_x87(operands, Role::Output)?);
    let places: Vec<Place> = operands.iter().map(|own| own.place).collect();
    let mut text = template::fill(text, &places, style & INTEL_SYNTAX != 0)?;
    let inputs = supply(s, operands);
    // An output that is not in its own bank, or that belongs in memory, first gets a register that is.
    let (mut results, mut detours) = (Vec::new(), Vec::new());
    for output in operands.iter().filter(|own| own.role == Role::Output) {
        let Place::Register(register, ty) = output.place else { continue };
        if let Some(condition) = output.flag {
            let [byte, word] = [1, 4].map(|bytes| register_name(register, bytes));
            text += &format!("\n.intel_syntax\nset{condition} {byte}\nmovzx {word}, {byte}");
        }
        let mut value = output.value;
        if output.is_indirect || !suits(ty, register).1 {
            value = s.register(bank_of(register, ty));
            detours.push((output, value, register, ty));
        }
        results.push(Operand::Fixed(value, register));
    }
    if has_twice(&inputs) || has_twice(&results) {
        return Err(refusal("has two operands in one register"));
    }
    for register in constraints.iter().filter_map(constraints::clobbered) {
        if !results.iter().any(|own| matches!(*own, Operand::Fixed(_, taken) if taken == register)) {
            results.push(Operand::Fixed(s.register(bank_of(register, Type::I64)), register));
        }
    }
    let text = Operand::External(s.function_mut().external(text));
    s.push(InlineAssembly::OPCODE, &results, &[&[text, u8::operand(style)], &inputs[..]].concat());
    abi::pop_x87(s, &popped);
    // The text pops the inputs that it overwrites or clobbers, and leaves the others.
    let is_clobbered =
        |depth| constraints.iter().any(|own| own.role == Role::Clobber && own.codes(0) == [Code::X87(depth)]);
    (popped.len()..pushed.len()).filter(|&depth| !is_clobbered(depth)).for_each(|_| _ = Pop80(s));
    for (output, value, register, ty) in detours {
        if output.is_indirect {
            store(s, Address::new(Base::Value(output.value)), value, ty, is_vector(register));
        } else {
            let opcode = if is_vector(register) { FromXmm64::OPCODE } else { ToXmm64::OPCODE };
            s.push(opcode, &[output.value.into()], &[value.into()]);
        }
    }
    for output in operands.iter().filter(|own| own.role == Role::Output && matches!(own.place, Place::StackPointer(_)))
    {
        s.push(GetStack::OPCODE, &[output.value.into()], &[]);
    }
    Ok(())
}

fn bank_of(register: Register, ty: Type) -> &'static gisel::Bank {
    match is_vector(register) {
        true if ty.bytes() > 16 => &YMM_BANK,
        true => &XMM_BANK,
        false => &GPR_BANK,
    }
}
