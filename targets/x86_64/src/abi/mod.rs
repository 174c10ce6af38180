//! The System V calling convention. The legalizer has already brought every argument and result to register types.

mod carriers;
mod places;
pub mod untracked;
mod variadic;

pub use carriers::carrier;
pub use places::{ARGUMENTS, ResultPlace, VECTOR_ARGUMENTS, results_of, returns_fit, returns_fit_without_x87};
pub use variadic::{copy_list, next_argument, start_list};

use crate::emit::frame::{self, ALIGN};
use crate::features::*;
use crate::instructions::*;
use crate::registers::*;
use arrayvec::ArrayVec;
use gisel::dsl::{Argument, Field};
use gisel::generic::{G_EXTERNAL_SYMBOL, G_GLOBAL_VALUE, G_LOAD};
use gisel::*;
use places::{Class, Place, Places, ResultPlaces, class, is_ymm};
use untracked::X86_UNTRACKED;

/// The most bytes that a call copies with plain moves.
const INLINE_COPY: u32 = 128;
/// The conventions that give back more registers than System V does.
const PRESERVING: Attributes = Attributes::PRESERVE_MOST
    .union(Attributes::PRESERVE_ALL)
    .union(Attributes::COLDCC)
    .union(Attributes::NO_CALLER_SAVED);

/// Enough for the fixed operands of any call.
type Operands = ArrayVec<Operand, 20>;

/// What `function` gives back beyond what every function does. Callers here never count on it.
#[inline]
pub fn also_preserved(function: &Function) -> RegisterSet {
    let is = |attributes| function.attributes.intersects(attributes);
    if !is(PRESERVING) {
        return RegisterSet::default();
    }
    let is_preserved = |&register: &Register| match register {
        _ if results_of(function).any(|place| place == ResultPlace::Register(register)) => false,
        _ if is(Attributes::NO_CALLER_SAVED) => true,
        RAX => !is(Attributes::COLDCC),
        R11 => is(Attributes::COLDCC),
        _ => !VECTORS.contains(register) || is(Attributes::COLDCC | Attributes::PRESERVE_ALL),
    };
    RegisterSet::of(&VOLATILE.iter().filter(is_preserved).collect::<Vec<_>>())
}

/// The instructions that load and store `ty` in the argument area.
fn moves(ty: Type) -> (Opcode, Opcode) {
    match (class(ty), ty.bytes()) {
        (Class::Integer, _) => (Load64::OPCODE, Store64::OPCODE),
        (Class::X87, _) => (Load80::OPCODE, Store80::OPCODE),
        (_, ..=8) => (LoadF64::OPCODE, StoreF64::OPCODE),
        (_, 16) => (Load128::OPCODE, Store128::OPCODE),
        _ => (Load256::OPCODE, Store256::OPCODE),
    }
}

pub fn entry(s: &mut Selector) {
    let function = s.function();
    let is_variadic = function.attributes.contains(Attributes::VARIADIC);
    if function.attributes.intersects(Attributes::FRAME_POINTER | Attributes::REALIGN)
        || frame::call_alignment(function) > ALIGN
    {
        s.function_mut().frame.reserve(RBP);
    }
    if is_variadic {
        let vectors = if s.has(SOFT_FLOAT.bits()) { 0 } else { VECTOR_ARGUMENTS as u8 };
        SaveArguments(s, vectors);
    }
    let (parameters, mut places) = (s.function().results(s.inst()), Places::new(is_variadic));
    let (mut registers, mut on_stack) = (Operands::new(), Vec::new());
    for at in 0..parameters.len() {
        let Argument(value, passing) = Argument::read(parameters[at]);
        match places.next(s.function(), &parameters[at..]) {
            Place::Register(register) => registers.push(Operand::Fixed(value, register)),
            Place::Stack(offset) => on_stack.push((value, passing, Address::new(Base::Incoming).plus(offset))),
        }
    }
    s.push(Parameters::OPCODE, &registers, &[]);
    for (value, passing, address) in on_stack {
        let load = if passing.flags.contains(PassingFlags::BYVAL) { Lea64::OPCODE } else { moves(s.ty(value)).0 };
        s.push(load, &[value.into()], &[Operand::Address(address)]);
    }
}

/// The registers of `values`, and those of them that go on the x87 stack, topmost first.
#[inline]
fn place_results(s: &Selector, values: &[Operand]) -> Result<(Operands, ArrayVec<Value, 2>)> {
    let (mut registers, mut x87, mut places) = (Operands::new(), ArrayVec::new(), ResultPlaces::default());
    let types = || values.iter().map(|&value| s.ty(Value::read(value)));
    let fits = values.len() < 3 || returns_fit(&types().collect::<Vec<_>>());
    for (&value, ty) in values.iter().zip(types()) {
        match places.next_legal(ty, fits) {
            Some(ResultPlace::Register(register)) if fits || s.has(Features::X87.bits()) => {
                registers.push(Operand::Fixed(Value::read(value), register));
            }
            Some(ResultPlace::X87) if s.has(Features::X87.bits()) => x87.push(Value::read(value)),
            _ if !s.has(Features::X87.bits()) => {
                return Err(Error::unsupported("x86_64 cannot return more than two floats without x87"));
            }
            _ => return Err(Error::invalid("these results do not fit in registers, so this function is not legal")),
        }
    }
    Ok((registers, x87))
}

/// Pushes a float of 32 bits or more on the x87 stack.
pub fn push_x87(s: &mut Selector, value: Value) {
    let wide = match s.ty(value) {
        Type::F32 => Carry32To80(s, value),
        Type::F64 => Carry64To80(s, value),
        _ => value,
    };
    Push80(s, wide);
}

/// Defines `values` from the top of the x87 stack, which is empty again before any of them is rounded.
pub fn pop_x87(s: &mut Selector, values: &[Value]) {
    let mut narrow = ArrayVec::<_, 2>::new();
    for &value in values {
        match s.ty(value) {
            Type::F32 => narrow.push((Carry80To32::OPCODE, value, Pop80(s))),
            Type::F64 => narrow.push((Carry80To64::OPCODE, value, Pop80(s))),
            _ => _ = s.push(Pop80::OPCODE, &[value.into()], &[]),
        }
    }
    for (round, value, wide) in narrow {
        s.push(round, &[value.into()], &[wide.into()]);
    }
}

pub fn ret(s: &mut Selector) {
    let (mut operands, x87) = match place_results(s, s.function().operands(s.inst())) {
        Ok(places) => places,
        Err(error) => {
            s.fail(error);
            return;
        }
    };
    let returns_ymm = operands.iter().any(|&value| is_ymm(s.ty(Value::read(value))));
    x87.iter().rev().for_each(|&value| push_x87(s, value));
    operands.insert(0, Crossing::operand(if returns_ymm { Crossing::Ymm } else { Crossing::Xmm }));
    s.push(Ret::OPCODE, &[], &operands);
}

fn copy(s: &mut Selector, to: Address, from: Address, size: u32) {
    if size > INLINE_COPY {
        let (to, from, count) = (Lea64(s, to), Lea64(s, from), MovImm(s, size.into()));
        return CopyBytes(s, to, from, count);
    }
    let mut at = 0;
    while at < size {
        let (step, (load, store)) = [
            (1, (Load8::OPCODE, Store8::OPCODE)),
            (2, (Load16::OPCODE, Store16::OPCODE)),
            (4, (Load32::OPCODE, Store32::OPCODE)),
            (8, (Load64::OPCODE, Store64::OPCODE)),
        ][(size - at).min(8).ilog2() as usize];
        let word = s.register(&GPR_BANK).into();
        s.push(load, &[word], &[Operand::Address(from.plus(at as i32))]);
        s.push(store, &[], &[Operand::Address(to.plus(at as i32)), word]);
        at += step;
    }
}

pub fn call(s: &mut Selector, callee: Value) {
    let (inst, outgoing) = (s.inst(), Address::new(Base::Outgoing));
    let (results, x87) = match place_results(s, s.function().results(inst)) {
        Ok(places) => places,
        Err(error) => {
            s.fail(error);
            return;
        }
    };
    let flags = s.function().flags(inst);
    let mut places = Places::new(flags.contains(Flags::VARIADIC));
    let mut operands = Operands::from_iter([Operand::Fixed(callee, R11); 2]);
    for at in 1..s.function().operands(inst).len() {
        let arguments = &s.function().operands(inst)[at..];
        let Argument(value, passing) = Argument::read(arguments[0]);
        match places.next(s.function(), arguments) {
            Place::Register(register) => operands.push(Operand::Fixed(value, register)),
            Place::Stack(offset) if passing.flags.contains(PassingFlags::BYVAL) => {
                copy(s, outgoing.plus(offset), Address::new(Base::Value(value)), passing.size());
            }
            Place::Stack(offset) => {
                let store = moves(s.ty(value)).1;
                s.push(store, &[], &[Operand::Address(outgoing.plus(offset)), value.into()]);
            }
        }
    }
    operands[1] = Crossing::operand(places.crossing());
    if flags.contains(Flags::VARIADIC) {
        operands.push(Operand::Fixed(MovImm(s, places.vectors as i64), RAX));
    }
    let untracked = s.fold_shared(callee, X86_UNTRACKED).map(|inst| s.function().operands(inst)[0]);
    let may_jump = flags.contains(Flags::TAIL) && places.stack == 0 && untracked.is_none();
    let is_tail = flags.contains(Flags::MUSTTAIL) || may_jump && x87.is_empty() && is_last(s, &results);
    if is_tail && s.function().attributes.intersects(PRESERVING) {
        s.fail(Error::unsupported("a function that preserves most registers cannot make a musttail call"));
    } else if is_tail && untracked.is_some() {
        s.fail(Error::unsupported("a musttail call cannot be `nocf_check`"));
    }
    let function = s.function_mut();
    function.frame.outgoing = function.frame.outgoing.max(places.stack);
    function.frame.align = function.frame.align.max(places.align).max(if is_tail { 0 } else { ALIGN });
    if places.align > frame::call_alignment(function).min(ALIGN) {
        function.frame.reserve(RBP);
        if places.align <= ALIGN {
            function.attributes |= Attributes::REALIGN;
        }
    }
    // The arguments were gathered apart first, since they may be read from those that they replace.
    if flags.contains(Flags::MUSTTAIL) {
        if places.stack > parameters(s).stack {
            s.fail(Error::unsupported("a musttail call needs more stack arguments than its caller has"));
        }
        copy(s, Address::new(Base::Incoming), outgoing, places.stack);
    }
    let direct = |opcode| s.fold(callee, opcode).map(|address| s.function().operands(address));
    let (opcode, target) = match (direct(G_GLOBAL_VALUE), direct(G_EXTERNAL_SYMBOL)) {
        (Some(&[symbol, Operand::Immediate(0)]), _) if is_tail => (TailCallSymbol::OPCODE, symbol),
        (Some(&[symbol, Operand::Immediate(0)]), _) => (CallSymbol::OPCODE, symbol),
        _ if is_tail => (TailCallIndirect::OPCODE, operands[0]),
        _ if let Some(callee) = untracked => (CallUntracked::OPCODE, callee),
        (_, Some(&[name])) => (CallExternal::OPCODE, name),
        _ if let Some(load) = s.fold(callee, G_LOAD).filter(|_| places.stack == 0) => {
            let (pointer, _) = G_LOAD::operands(s.function(), load, false);
            (CallMemory::OPCODE, Operand::Address(crate::select::address(s, pointer)))
        }
        _ => (CallIndirect::OPCODE, callee.into()),
    };
    operands[0] = target;
    s.push(opcode, &results, &operands);
    if !x87.is_empty() {
        pop_x87(s, &x87);
    }
}

/// Whether the function has nothing to do after the call being selected but return its `results`, or nothing.
fn is_last(s: &Selector, results: &[Operand]) -> bool {
    let function = s.function();
    let Some(ret) = function.next(s.inst()).filter(|&next| function.opcode(next) == Ret::OPCODE) else { return false };
    // Such a callee would neither clear the registers nor find the stack aligned.
    let has_duties = function.attributes.intersects(Attributes::SETJMP | Attributes::REALIGN | PRESERVING)
        || function.options.as_ref().is_some_and(|options| !options.zeroed.is_empty());
    results.starts_with(&function.operands(ret)[1..]) && !has_duties
}

/// What the function's own parameters take up. The entry is selected last, so it is still generic.
fn parameters(s: &Selector) -> Places {
    let function = s.function();
    let mut places = Places::new(function.attributes.contains(Attributes::VARIADIC));
    let all = function.insts(Function::ENTRY).next().map_or(&[][..], |entry| function.results(entry));
    for at in 0..all.len() {
        places.next(function, &all[at..]);
    }
    places
}
