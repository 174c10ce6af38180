//! The calling conventions, as the framework's [`calls`] ask for them: System V's, Microsoft's, `preserve_none` and
//! `tailcc`.

mod carriers;
mod places;
pub mod preserve_none;
pub mod realign;
pub mod untracked;
mod variadic;
pub mod win64;
pub mod x87;

pub use carriers::carrier;
pub use places::{ARGUMENTS, VECTOR_ARGUMENTS, results_of, returns_fit, returns_fit_without_x87};
pub use variadic::{copy_list, next_argument, start_list};

use crate::emit::frame::{self, ALIGN, WORD};
use crate::features::{Features, SOFT_FLOAT};
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::Field;
use gisel::generic::G_LOAD;
use gisel::native::calls::{self, Call, Callee, Convention, Piece, Place, Places, Values};
use gisel::native::frame::Stack;
use gisel::native::pseudo::Invoke;
use gisel::{
    Address, Align, Attributes, Clobber, Error, Flags, Function, Opcode, Operand, Register, RegisterSet, Result,
    Selector, Type, Value,
};
use places::{ArgumentPlaces, Class, ResultPlaces, all_fit, class, is_wide};
use untracked::X86_UNTRACKED;

/// The most bytes that a call copies with plain moves.
const INLINE_COPY: u32 = 128;
/// So many results have places, whatever their types are.
const ALWAYS_FIT: usize = 2;
/// The conventions that give back more registers than System V does.
const PRESERVING: Attributes = Attributes::PRESERVE_MOST
    .union(Attributes::PRESERVE_ALL)
    .union(Attributes::COLDCC)
    .union(Attributes::NO_CALLER_SAVED);

/// What `function` gives back beyond what every function does. Callers here never count on it.
#[inline]
pub fn also_preserved(function: &Function) -> RegisterSet {
    let is = |attributes| function.attributes.intersects(attributes);
    if !is(PRESERVING) {
        return if is(Attributes::WIN64) { win64::ALSO_PRESERVED } else { RegisterSet::default() };
    }
    let is_preserved = |&register: &Register| match register {
        _ if results_of(function).any(|place| place == Place::Register(register)) => false,
        _ if is(Attributes::NO_CALLER_SAVED) => true,
        RAX => !is(Attributes::COLDCC),
        R11 => is(Attributes::COLDCC),
        _ => !VECTORS.contains(register) || is(Attributes::COLDCC | Attributes::PRESERVE_ALL),
    };
    RegisterSet::of(&PLAIN_VOLATILE.iter().filter(is_preserved).collect::<Vec<_>>())
}

/// What `function` gives back of the registers that System V's convention preserves.
#[inline]
pub fn preserved(function: &Function) -> RegisterSet {
    if function.attributes.contains(Attributes::PRESERVE_NONE) { RBP.into() } else { PRESERVED }
}

/// Calls a function of [`calls`] with the convention that `flags` name.
macro_rules! with_convention {
    ($flags:expr, $function:ident($($argument:expr),*)) => {
        match $flags & Flags::CONVENTIONS {
            Flags::WIN64 => calls::$function::<Win64>($($argument),*),
            Flags::PRESERVE_NONE => calls::$function::<PreserveNone>($($argument),*),
            Flags::TAILCC => calls::$function::<Tail>($($argument),*),
            _ => calls::$function::<SystemV>($($argument),*),
        }
    };
}

pub fn entry(s: &mut Selector) {
    let convention = s.function().attributes.call_flags() & Flags::CONVENTIONS;
    if convention.bits().count_ones() > 1 {
        s.fail(Error::invalid("a function has only one of the conventions `win64`, `preserve_none` and `tailcc`"));
    }
    if s.function().attributes.contains(Attributes::PRESERVE_NONE) {
        preserve_none::check_types(s);
    }
    let function = s.function();
    let is_variadic = function.attributes.contains(Attributes::VARIADIC);
    if function.attributes.contains(Attributes::REALIGN) || frame::call_alignment(function) > ALIGN {
        s.function_mut().frame.reserve(RBP);
    }
    if is_variadic {
        let vectors = if s.has(SOFT_FLOAT.bits()) { 0 } else { VECTOR_ARGUMENTS.len() as u8 };
        SaveArguments(s, vectors);
    }
    with_convention!(convention, entry(s));
}

pub fn stack_limit(s: &mut Selector, base: Value, offset: i64) {
    with_convention!(s.function().attributes.call_flags(), stack_limit(s, base, offset));
}

pub fn call(s: &mut Selector, callee: Value) {
    let flags = s.function().flags(s.inst());
    if flags.contains(Flags::PRESERVE_NONE) {
        preserve_none::check_types(s);
    }
    with_convention!(flags, call(s, callee));
}

/// Results have the same places in every convention.
pub fn ret(s: &mut Selector) {
    calls::ret::<SystemV>(s);
}

type SystemV = Abi<0>;
type Win64 = Abi<{ Flags::WIN64.bits() }>;
type PreserveNone = Abi<{ Flags::PRESERVE_NONE.bits() }>;
type Tail = Abi<{ Flags::TAILCC.bits() }>;

/// The convention of the calls that have the flag with these bits.
#[derive(Default)]
struct Abi<const BITS: u16> {
    arguments: ArgumentPlaces,
    results: ResultPlaces,
    /// The registers that `preserve_none` has given out, which it does in no fixed order.
    taken: RegisterSet,
}

impl<const BITS: u16> Abi<BITS> {
    const IS_WIN64: bool = BITS == Flags::WIN64.bits();
    const PRESERVES_NONE: bool = BITS == Flags::PRESERVE_NONE.bits();
}

impl<const BITS: u16> Convention for Abi<BITS> {
    const STACK: &'static Stack = &frame::STACK;
    const RETURN: Opcode = Ret::OPCODE;
    const ADDRESS: Opcode = Lea64::OPCODE;
    const FLAG: Flags = Flags::from_bits_retain(BITS);
    const CALLEE_POPS: bool = BITS == Flags::TAILCC.bits();
    const RESERVED: u32 = if Self::IS_WIN64 { win64::HOME_AREA } else { 0 };

    #[inline]
    fn is_indirect(piece: &Piece, place: Place) -> bool {
        Self::IS_WIN64 && win64::is_indirect(piece) || Self::PRESERVES_NONE && preserve_none::is_indirect(piece, place)
    }

    fn pointer(s: &mut Selector) -> Value {
        s.register(&GPR_BANK)
    }

    fn aligned_address(s: &mut Selector, address: Address, align: Align) -> Value {
        let past = Lea64(s, address.plus(align.bytes() as i32 - 1));
        And64ri(s, past, -(align.bytes() as i32))
    }

    #[inline]
    fn argument(&mut self, places: &mut Places, piece: &Piece) -> Result<Place> {
        match Self::FLAG {
            Flags::WIN64 => Ok(win64::next(places, piece)),
            Flags::PRESERVE_NONE => preserve_none::next(&mut self.taken, &mut self.arguments, places, piece),
            _ => Ok(self.arguments.next(places, piece)),
        }
    }

    #[inline]
    fn result(&mut self, s: &Selector, _: &mut Places, piece: &Piece) -> Result<Place> {
        let fits = piece.list().len() <= ALWAYS_FIT || all_fit(piece.list().map(|own| own.ty));
        match self.results.next_legal(piece.ty, fits) {
            Some(place @ Place::Register(_)) if fits => Ok(place),
            place if s.has(Features::X87.bits()) => place.ok_or_else(calls::results_do_not_fit),
            _ => Err(Error::unsupported("x86_64 cannot return more than two floats without x87")),
        }
    }

    fn load_and_store(ty: Type) -> [Opcode; 2] {
        match (class(ty), ty.bytes()) {
            (Class::Integer, _) => [Load64::OPCODE, Store64::OPCODE],
            (Class::X87, _) => [Load80::OPCODE, Store80::OPCODE],
            (_, ..=WORD) => [LoadF64::OPCODE, StoreF64::OPCODE],
            (_, XMM_BYTES) => [Load128::OPCODE, Store128::OPCODE],
            (_, YMM_BYTES) => [Load256::OPCODE, Store256::OPCODE],
            _ => [Load512::OPCODE, Store512::OPCODE],
        }
    }

    #[inline]
    fn call(&self, s: &mut Selector, call: &mut Call) {
        if call.places.is_variadic && Self::IS_WIN64 {
            win64::repeat_floats(s, call);
        } else if call.places.is_variadic {
            let vector_count = MovImm(s, call.places.floats as i64);
            call.arguments.add(vector_count, RAX);
        }
        align_stack_for(s.function_mut(), call.places.align);
        if call.shift != 0 {
            return shifting_tail_call(s, call, self.arguments.crossing());
        }
        let (opcode, target) = match call.callee(s) {
            Callee::Symbol(symbol) if call.is_tail => (TailCallSymbol::OPCODE, symbol),
            Callee::Symbol(symbol) => (CallSymbol::OPCODE, symbol),
            _ if call.is_tail && Self::PRESERVES_NONE && call.arguments.in_register(R11).is_some() => {
                (TailCallThroughR10::OPCODE, Operand::Fixed(call.address, R10))
            }
            _ if call.is_tail => (TailCallIndirect::OPCODE, Operand::Fixed(call.address, R11)),
            _ if let Some(address) = untracked_address(s, call) => (CallUntracked::OPCODE, address),
            Callee::External(name) => (CallExternal::OPCODE, name),
            _ if let Some(load) = s.fold(call.address, G_LOAD).filter(|_| call.places.stack == 0) => {
                let (pointer, _) = G_LOAD::operands(s.function(), load, false);
                (CallMemory::OPCODE, Operand::Address(crate::select::address(s, pointer)))
            }
            Callee::Indirect(address) => (CallIndirect::OPCODE, address),
        };
        let declared = [target, Crossing::operand(self.arguments.crossing()), Clobber::whole(PRESERVED - RBP).into()];
        if Self::PRESERVES_NONE && call.arguments.in_register(R11).is_some() && s.has(Features::THUNK_CALLS.bits()) {
            s.fail(Error::unsupported("a retpoline needs r11, which holds an argument of this call"));
        }
        let stack = (Self::CALLEE_POPS && !call.is_tail).then(|| save_stack_pointer(s));
        call.push(s, opcode, &declared[..if Self::PRESERVES_NONE && !call.is_tail { 3 } else { 2 }]);
        if let Some(stack) = stack {
            SetStack(s, stack);
        }
        if !call.results.custom.is_empty() {
            x87::pop(s, &call.results.custom);
        }
    }

    #[inline]
    fn ret(s: &mut Selector, values: &Values) {
        let returns_wide = values.in_registers().any(|value| is_wide(s.ty(value)));
        for &value in values.custom.iter().rev() {
            x87::push(s, value);
        }
        let crossing = if returns_wide { Crossing::Ymm } else { Crossing::Xmm };
        values.push(s, Ret::OPCODE, &[Crossing::operand(crossing)]);
    }

    fn copy(s: &mut Selector, to: Address, from: Address, size: u32) {
        if size > INLINE_COPY {
            let to = Lea64(s, to);
            let from = Lea64(s, from);
            let count = MovImm(s, size.into());
            return CopyBytes(s, to, from, count);
        }
        let mut at = 0;
        while at < size {
            let (step, load, store) = match size - at {
                1 => (1, Load8::OPCODE, Store8::OPCODE),
                2..4 => (2, Load16::OPCODE, Store16::OPCODE),
                4..8 => (4, Load32::OPCODE, Store32::OPCODE),
                _ => (8, Load64::OPCODE, Store64::OPCODE),
            };
            let word = s.register(&GPR_BANK).into();
            s.push(load, &[word], &[Operand::Address(from.plus(at as i32))]);
            s.push(store, &[], &[Operand::Address(to.plus(at as i32)), word]);
            at += step;
        }
    }

    fn tail_call_obstacle(s: &Selector, call: &Call) -> Option<&'static str> {
        let is = |attributes| s.function().attributes.intersects(attributes);
        if is(PRESERVING) {
            return Some("a function that preserves most registers cannot make a musttail call");
        } else if is(Attributes::WIN64) != Self::IS_WIN64
            || is(Attributes::TAILCC) != Self::CALLEE_POPS
            || Self::PRESERVES_NONE && !is(Attributes::PRESERVE_NONE)
        {
            return Some("a musttail call must have the calling convention of its function");
        }
        untracked_address(s, call).map(|_| "a musttail call cannot be `nocf_check`")
    }
}

fn shifting_tail_call(s: &mut Selector, call: &Call, crossing: Crossing) {
    let (opcode, target) = match call.callee(s) {
        Callee::Symbol(symbol) => (ShiftingTailCallSymbol::OPCODE, symbol),
        _ => (ShiftingTailCallIndirect::OPCODE, Operand::Fixed(call.address, R11)),
    };
    call.push(s, opcode, &[target, Crossing::operand(crossing), i32::operand(call.shift)]);
}

/// A callee that pops leaves the stack pointer higher, and after its tail calls an unwinder cannot tell where that was.
/// So the caller has a frame pointer, and sets the stack pointer again from a copy, on the way to a landing pad too.
fn save_stack_pointer(s: &mut Selector) -> Value {
    // An exception waits in the red zone, which would move.
    if s.function().next(s.inst()).is_some_and(|next| s.function().opcode(next) == Invoke::OPCODE) {
        s.function_mut().attributes |= Attributes::NOREDZONE;
    }
    GetStack(s)
}

/// The address that `call` goes to, if it is exempt from indirect branch tracking.
#[inline]
fn untracked_address(s: &Selector, call: &Call) -> Option<Operand> {
    s.fold_shared(call.address, X86_UNTRACKED).map(|inst| s.function().operands(inst)[0])
}

/// Has the prologue realign the stack, if stack arguments need an `align` that the function's caller does not give.
#[inline]
fn align_stack_for(function: &mut Function, align: u32) {
    if align > frame::call_alignment(function).min(ALIGN) {
        function.frame.reserve(RBP);
        if align <= ALIGN {
            function.attributes |= Attributes::REALIGN;
        }
    }
}
