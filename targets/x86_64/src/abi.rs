//! The System V calling convention. The legalizer has already brought every argument and result to register types.

use crate::emit::frame::{ALIGN, SAVE_AREA};
use crate::features::*;
use crate::instructions::*;
use crate::registers::*;
use arrayvec::ArrayVec;
use gisel::dsl::{Argument, Field};
use gisel::generic::{G_EXTERNAL_SYMBOL, G_GLOBAL_VALUE, G_LOAD, G_VAARG, G_VACOPY};
use gisel::*;

pub const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const RESULTS: [Register; 3] = [RAX, RDX, RCX];
const VECTOR_ARGUMENTS: usize = 8;
const VECTOR_RESULTS: usize = 4;
/// The most bytes that a call copies with plain moves.
const INLINE_COPY: u32 = 128;

/// Enough for the fixed operands of any call.
type Operands = ArrayVec<Operand, 20>;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Integer,
    Vector,
    X87,
}

fn class(ty: Type) -> Class {
    match ty {
        Type::F80 => Class::X87,
        _ if ty.is_float() || ty.is_vector() => Class::Vector,
        _ => Class::Integer,
    }
}

pub fn returns_fit(types: &[Type]) -> bool {
    let count = |wanted| types.iter().filter(|&&ty| class(ty) == wanted).count();
    count(Class::Integer) <= RESULTS.len() && count(Class::Vector) <= VECTOR_RESULTS && count(Class::X87) <= 2
}

/// What a function that preserves most registers gives back, beyond what every function does.
pub fn also_preserved(function: &Function) -> impl Iterator<Item = Register> {
    let results = function.returns.iter().filter(|&&ty| class(ty) == Class::Integer).count();
    RESULTS.into_iter().skip(results).chain([RSI, RDI, R8, R9, R10])
}

enum Place {
    Register(Register),
    Stack(i32),
}

/// Gives out the places of arguments, in order.
#[derive(Default)]
struct Places {
    integers: usize,
    vectors: usize,
    has_chain: bool,
    stack: u32,
    align: u32,
    /// Whether the argument before was the low half of an i128 on the stack.
    splits_on_stack: bool,
    passes_ymm: bool,
}

impl Places {
    /// The place of the first of `arguments`.
    #[inline]
    fn next(&mut self, function: &Function, arguments: &[Operand]) -> Place {
        let Argument(value, passing) = Argument::read(arguments[0]);
        let (ty, is_part) = (function.ty(value), |at| is_part(arguments, at));
        if passing.flags.contains(PassingFlags::BYVAL) {
            return self.on_stack(passing.size(), passing.align());
        }
        match class(ty) {
            Class::Integer if passing.flags.contains(PassingFlags::NEST) && !self.has_chain => {
                self.has_chain = true;
                Place::Register(R10)
            }
            // An i128 is wholly in registers or wholly on the stack.
            Class::Integer if self.integers >= 5 && ty == Type::I64 && !is_part(0) && is_part(1) && !is_part(2) => {
                self.splits_on_stack = true;
                self.on_stack(8, 16)
            }
            Class::Integer if !std::mem::take(&mut self.splits_on_stack) && self.integers < ARGUMENTS.len() => {
                self.integers += 1;
                Place::Register(ARGUMENTS[self.integers - 1])
            }
            Class::Vector if self.vectors < VECTOR_ARGUMENTS => {
                (self.vectors, self.passes_ymm) = (self.vectors + 1, self.passes_ymm || ty.bytes() == 32);
                Place::Register(xmm(self.vectors - 1))
            }
            _ => self.on_stack(Align::of(ty).bytes(), Align::of(ty).bytes()),
        }
    }

    fn on_stack(&mut self, size: u32, align: u32) -> Place {
        // A total that saturates is refused with the frame.
        let offset = self.stack.next_multiple_of(align.max(8));
        (self.stack, self.align) =
            (offset.saturating_add(size).min(1 << 30).next_multiple_of(8), self.align.max(align));
        Place::Stack(offset as i32)
    }

    fn crossing(&self) -> Crossing {
        if self.passes_ymm { Crossing::Ymm } else { Crossing::Xmm }
    }
}

fn is_part(arguments: &[Operand], at: usize) -> bool {
    arguments.get(at).is_some_and(|&argument| Argument::read(argument).1.flags.contains(PassingFlags::PART))
}

/// Refuses the vectors that the convention would pass in ZMM registers.
#[inline]
fn check_widths(s: &mut Selector) {
    let is_wide =
        |all: &[Operand]| (0..all.len()).any(|at| is_part(all, at) && s.ty(Value::read(all[at])).bytes() == 32);
    if s.has(ZMM.bits()) && (is_wide(s.function().results(s.inst())) || is_wide(s.function().operands(s.inst()))) {
        s.fail(Error::unsupported("x86_64 cannot pass or return a vector of more than 256 bits with AVX-512"));
    }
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
    check_widths(s);
    if s.function().attributes.contains(Attributes::CHAINED) {
        s.function_mut().frame.reserve(RBP);
    }
    if s.function().attributes.contains(Attributes::VARIADIC) {
        let vectors = if s.has(SOFT_FLOAT.bits()) { 0 } else { VECTOR_ARGUMENTS as u8 };
        SaveArguments(s, vectors);
    }
    let (parameters, mut places) = (s.function().results(s.inst()), Places::default());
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
fn place_results(s: &Selector, values: &[Operand]) -> (Operands, ArrayVec<Value, 2>) {
    let (mut registers, mut x87, mut integers, mut vectors) =
        (Operands::new(), ArrayVec::new(), RESULTS.into_iter(), 0..);
    for value in values.iter().map(|&value| Value::read(value)) {
        match class(s.ty(value)) {
            Class::Integer => registers.extend(integers.next().map(|register| Operand::Fixed(value, register))),
            Class::Vector => registers.extend(vectors.next().map(|number| Operand::Fixed(value, xmm(number)))),
            Class::X87 => x87.push(value),
        }
    }
    (registers, x87)
}

/// Text that claims to be legal may still return too much.
#[inline]
fn results_fit(s: &mut Selector, list: fn(&Function, Inst) -> &[Operand]) -> bool {
    let values = list(s.function(), s.inst());
    let fits =
        values.len() < 3 || returns_fit(&values.iter().map(|&value| s.ty(Value::read(value))).collect::<Vec<_>>());
    if !fits {
        s.fail(Error::invalid("these results do not fit in registers, so this function is not legal"));
    }
    fits
}

pub fn ret(s: &mut Selector) {
    check_widths(s);
    if results_fit(s, Function::operands) {
        let (mut operands, x87) = place_results(s, s.function().operands(s.inst()));
        let returns_ymm = operands.iter().any(|&value| s.ty(Value::read(value)).bytes() == 32);
        x87.iter().rev().for_each(|&value| Push80(s, value));
        operands.insert(0, Crossing::operand(if returns_ymm { Crossing::Ymm } else { Crossing::Xmm }));
        s.push(Ret::OPCODE, &[], &operands);
    }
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
    check_widths(s);
    if !results_fit(s, Function::results) {
        return;
    }
    let (inst, outgoing) = (s.inst(), Address::new(Base::Outgoing));
    let (flags, mut places) = (s.function().flags(inst), Places::default());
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
    let is_tail = flags.contains(Flags::MUSTTAIL) || flags.contains(Flags::TAIL) && places.stack == 0 && is_last(s);
    if is_tail && s.function().attributes.contains(Attributes::PRESERVING) {
        s.fail(Error::unsupported("a function that preserves most registers cannot make a musttail call"));
    }
    let frame = &mut s.function_mut().frame;
    (frame.outgoing, frame.align) =
        (frame.outgoing.max(places.stack), frame.align.max(places.align).max(if is_tail { 0 } else { ALIGN }));

    if places.align > ALIGN {
        frame.reserve(RBP);
    }
    // The arguments were gathered apart first, since they may be read from those that they replace.
    if flags.contains(Flags::MUSTTAIL) {
        if places.stack > parameters(s).stack {
            s.fail(Error::unsupported("a musttail call needs more stack arguments than its caller has"));
        }
        copy(s, Address::new(Base::Incoming), outgoing, places.stack);
    }
    let direct = |opcode| s.fold(callee, opcode).map(|address| s.function().operands(address));
    let opcode = match (direct(G_GLOBAL_VALUE), direct(G_EXTERNAL_SYMBOL)) {
        (Some(&[symbol, Operand::Immediate(0)]), _) => {
            (operands[0] = symbol, if is_tail { TailCallSymbol::OPCODE } else { CallSymbol::OPCODE }).1
        }
        _ if is_tail => TailCallIndirect::OPCODE,
        (_, Some(&[name])) => (operands[0] = name, CallExternal::OPCODE).1,
        _ if let Some(load) = s.fold(callee, G_LOAD).filter(|_| places.stack == 0) => {
            let (pointer, _) = G_LOAD::operands(s.function(), load, false);
            (operands[0] = Operand::Address(crate::select::address(s, pointer)), CallMemory::OPCODE).1
        }
        _ => (operands[0] = callee.into(), CallIndirect::OPCODE).1,
    };
    let (results, x87) = place_results(s, s.function().results(inst));
    s.push(opcode, &results, &operands);
    for value in x87 {
        s.push(Pop80::OPCODE, &[value.into()], &[]);
    }
}

/// Whether the function does nothing after the call being selected but return its results, or nothing.
fn is_last(s: &Selector) -> bool {
    let function = s.function();
    let Some(ret) = function.next(s.inst()).filter(|&next| function.opcode(next) == Ret::OPCODE) else { return false };
    let ((results, x87), returned) = (place_results(s, function.results(s.inst())), &function.operands(ret)[1..]);
    x87.is_empty()
        && results.starts_with(returned)
        && !function.attributes.intersects(Attributes::SETJMP | Attributes::PRESERVING)
}

/// What the function's own parameters take up. The entry is selected last, so it is still generic.
fn parameters(s: &Selector) -> Places {
    let (function, mut places) = (s.function(), Places::default());
    let all = function.insts(Function::ENTRY).next().map_or(&[][..], |entry| function.results(entry));
    for at in 0..all.len() {
        places.next(function, &all[at..]);
    }
    places
}

// A `va_list` holds the offsets of the next general and vector register in the save area, the address of the next
// stack argument, and the address of the save area.
const LIST_SIZE: i64 = 24;
const GENERAL_END: i32 = 8 * ARGUMENTS.len() as i32;
const VECTOR_END: i32 = GENERAL_END + 16 * VECTOR_ARGUMENTS as i32;

pub fn start_list(s: &mut Selector, list: Value) {
    if !s.function().attributes.contains(Attributes::VARIADIC) {
        s.fail(Error::invalid("G_VASTART needs a variadic function"));
    }
    let (named, list) = (parameters(s), Address::new(Base::Value(list)));
    Store32i(s, list, 8 * named.integers as i32);
    Store32i(s, list.plus(4), GENERAL_END + 16 * named.vectors as i32);
    for (at, address) in [(8, Address::new(Base::Incoming).plus(named.stack as i32)), (16, SAVE_AREA)] {
        let address = Lea64(s, address);
        Store64(s, list.plus(at), address);
    }
}

pub fn copy_list(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let (to, from) = G_VACOPY::operands(b.function(), inst, false);
    emit!(b, memcpy(to, from, int(Type::I64, LIST_SIZE)));
}

pub fn next_argument(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let ((list,), size) = (G_VAARG::operands(b.function(), inst, false), Align::of(ty).bytes().max(8) as i32);
    let (cursor, step, end) = match class(ty) {
        Class::Integer if size <= 16 => (0, size, GENERAL_END),
        Class::Vector if size <= 16 => (4, 16, VECTOR_END),
        _ => (0, 1, 0),
    };
    let (cursor, overflow, word) = (b.offset(list, cursor), b.offset(list, 8), Align::ONE);
    let (used, stack) = (b.load(Type::I32, cursor, word), b.load(Type::PTR, overflow, word));
    let is_saved = b.icmp(IntPredicate::Sle, used, end - step);
    let saved = emit!(b, ptr_add(load(Type::PTR, offset(list, 16), word), zext(Type::I64, used)));
    let aligned = emit!(b, ptrmask(offset(stack, (size - 1).into()), int(Type::I64, (-size).into())));
    emit!(b, store(select(is_saved, add(used, step), used), cursor, word));
    emit!(b, store(select(is_saved, stack, offset(aligned, size.into())), overflow, word));
    results.push(emit!(b, load(ty, select(is_saved, saved, aligned), word)));
}
