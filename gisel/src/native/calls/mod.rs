//! Selection of calls, entries and returns, over a description of the calling convention.
//!
//! The legalizer has already brought every argument and result to a register type. A [`Convention`] gives each such
//! [`Piece`] a [`Place`]. This module then moves the values there and back, sizes the frame, and decides on tail calls.
//! A value in a register becomes an [`Operand::Fixed`] of the instruction that it crosses at, which the allocator
//! obeys.

mod places;
mod tail;

pub use places::{Piece, Place, Places};

use super::frame::Stack;
use super::pseudo::Parameters;
use crate::generic::{G_EXTERNAL_SYMBOL, G_GLOBAL_VALUE, G_VACOPY};
use crate::{
    Address, Align, Attributes, Bank, Base, Builder, DataType, Error, Flags, Function, Inst, Opcode, Operand, Passing,
    PassingFlags, Register, Result, Selector, StackSlot, Type, Value, emit,
};
use arrayvec::ArrayVec;

/// The operands of a call or a return: one for each register that a target can have, and the instruction's own few.
type Operands = ArrayVec<Operand, 68>;

/// A calling convention. A value of this type is what it remembers along one list of pieces, beyond their [`Places`].
pub trait Convention: Default {
    /// The target's stack.
    const STACK: &'static Stack;
    /// The instruction that returns.
    const RETURN: Opcode;
    /// The instruction that computes an address: `(address) -> (d)`.
    const ADDRESS: Opcode;

    /// The flag that a call in this convention has, unless it is the target's usual one.
    const FLAG: Flags = Flags::empty();
    /// Whether a function removes its own stack arguments, which lets it make tail calls with any others.
    const CALLEE_POPS: bool = false;
    /// How much room the caller leaves for the callee ahead of the stack arguments.
    const RESERVED: u32 = 0;

    /// Whether an argument is passed as the address of a copy that the caller makes. Its `place` is then that of the
    /// address.
    #[inline]
    fn is_indirect(_piece: &Piece, _place: Place) -> bool {
        false
    }

    /// The place of the next argument.
    fn argument(&mut self, places: &mut Places, piece: &Piece) -> Result<Place>;

    /// The place of the next result, which is never on the stack.
    fn result(&mut self, s: &Selector, places: &mut Places, piece: &Piece) -> Result<Place>;

    /// The instructions that load a `ty` from the stack arguments, `(address) -> (d)`, and store it, `(address, a)`.
    fn load_and_store(ty: Type) -> [Opcode; 2];

    /// Adds the call instruction, with [`Call::push`].
    fn call(&self, s: &mut Selector, call: &mut Call);

    /// Adds the return instruction, with [`Values::push`].
    fn ret(s: &mut Selector, values: &Values) {
        values.push(s, Self::RETURN, &[]);
    }

    /// The value that stands for `value` in `place`, such as the bits of a float for an integer register.
    fn convert(_s: &mut Selector, value: Value, _place: Place) -> Value {
        value
    }

    /// The way back from [`convert`](Convention::convert), if a `ty` arrives in a `register` of another bank: that
    /// bank, and the instruction that makes the value from it.
    fn convert_back(_ty: Type, _register: Register) -> Option<(&'static Bank, Opcode)> {
        None
    }

    /// A new register for an address, in a convention that has [indirect](Convention::is_indirect) arguments.
    fn pointer(s: &mut Selector) -> Value {
        s.fail(Error::invalid("this convention has indirect arguments, and no registers for their addresses"));
        Value::default()
    }

    /// The first multiple of `align` from `address` on, in the same kind of convention.
    fn aligned_address(s: &mut Selector, _address: Address, _align: Align) -> Value {
        Self::pointer(s)
    }

    /// Copies `size` bytes, for a `byval` argument or for the stack arguments of a `musttail` call.
    fn copy(s: &mut Selector, _to: Address, _from: Address, _size: u32) {
        s.fail(Error::unsupported("this target cannot copy memory to the stack arguments"));
    }

    /// Why the target cannot make `call` a jump, if it cannot. That is the error for a `musttail` call.
    fn tail_call_obstacle(_s: &Selector, _call: &Call) -> Option<&'static str> {
        Some("this target has no `musttail` calls")
    }
}

/// The values of one list that are not on the stack.
#[derive(Default)]
pub struct Values {
    /// Those in registers, each as an [`Operand::Fixed`].
    registers: Operands,
    /// Those whose place is [`Place::Custom`], in order.
    pub custom: Vec<Value>,
    /// The addresses of the slots in a call's stack map.
    roots: Vec<Operand>,
}

impl Values {
    /// The values that are in registers.
    #[inline]
    pub fn in_registers(&self) -> impl Iterator<Item = Value> {
        self.registers.iter().filter_map(|operand| operand.value())
    }

    /// The value that is in `register`.
    pub fn in_register(&self, register: Register) -> Option<Value> {
        self.registers.iter().find(|own| matches!(own, Operand::Fixed(_, own) if *own == register))?.value()
    }

    /// Adds `value`, in `register`.
    #[inline]
    pub fn add(&mut self, value: Value, register: Register) {
        self.registers.push(Operand::Fixed(value, register));
    }

    /// Adds the instruction `opcode`, which has its `declared` operands and then reads these values.
    #[inline]
    pub fn push(&self, s: &mut Selector, opcode: Opcode, declared: &[Operand]) {
        self.push_with_results(s, opcode, &[], declared);
    }

    #[inline]
    fn push_with_results(&self, s: &mut Selector, opcode: Opcode, results: &[Operand], declared: &[Operand]) {
        let mut operands = Operands::new();
        for &operand in declared.iter().chain(&self.registers) {
            operands.push(operand);
        }
        if self.roots.is_empty() {
            s.push(opcode, results, operands.as_slice());
        } else {
            s.push(opcode, results, &[operands.as_slice(), &self.roots].concat());
        }
    }
}

/// What a call goes to. Each variant holds the operand that names it.
#[derive(Clone, Copy)]
pub enum Callee {
    /// A function that the module names.
    Symbol(Operand),
    /// A routine of the platform's libraries.
    External(Operand),
    /// An address that is computed.
    Indirect(Operand),
}

/// A call whose arguments are in their places.
#[non_exhaustive]
pub struct Call {
    /// The address of the callee.
    pub address: Value,
    /// The arguments that are not on the stack.
    pub arguments: Values,
    /// What all the arguments have taken.
    pub places: Places,
    /// The results.
    pub results: Values,
    /// Whether the call is a jump, after which the callee returns to this function's caller.
    pub is_tail: bool,
    /// For a tail call, how much higher its stack arguments start than this function's own. Selection has moved them
    /// and any return address ahead of them, and the jump has to move the stack pointer as far.
    pub shift: i32,
}

impl Call {
    /// What the call goes to.
    #[inline]
    pub fn callee(&self, s: &Selector) -> Callee {
        let operands_of = |opcode| s.fold(self.address, opcode).map(|inst| s.function().operands(inst));
        if let Some(&[symbol, Operand::Immediate(0)]) = operands_of(G_GLOBAL_VALUE) {
            Callee::Symbol(symbol)
        } else if let Some(&[name]) = operands_of(G_EXTERNAL_SYMBOL) {
            Callee::External(name)
        } else {
            Callee::Indirect(self.address.into())
        }
    }

    /// Adds the instruction `opcode`, which has its `declared` operands, reads the arguments and defines the results.
    #[inline]
    pub fn push(&self, s: &mut Selector, opcode: Opcode, declared: &[Operand]) {
        self.arguments.push_with_results(s, opcode, &self.results.registers, declared);
    }
}

/// Which operands of the instruction being selected a list of pieces is.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Parameters,
    Returned,
    Arguments,
    Results,
}

/// The progress along one list of pieces.
struct Walk<C> {
    list: List,
    convention: C,
    places: Places,
    /// Whether an argument is the address of a copy in this frame.
    has_copies: bool,
}

/// An instruction that defines `value` from `source`, once the instruction that it arrives at has run.
struct Fetch {
    opcode: Opcode,
    value: Value,
    source: Operand,
}

impl<C: Convention> Walk<C> {
    #[inline]
    fn new(list: List, is_variadic: bool) -> Walk<C> {
        let places = Places::new(C::STACK.word, C::RESERVED, is_variadic);
        Walk { list, convention: C::default(), places, has_copies: false }
    }

    #[inline]
    fn is_indirect(&self, piece: &Piece, place: Place) -> bool {
        matches!(self.list, List::Parameters | List::Arguments) && C::is_indirect(piece, place)
    }

    /// Copies an indirect argument to the frame, and gives the address of the copy.
    fn copy_aside(&mut self, s: &mut Selector, value: Value, passing: Passing) -> Value {
        let (ty, is_memory) = (s.ty(value), passing.flags.contains(PassingFlags::BYVAL));
        let (size, align) =
            if is_memory { (passing.size(), passing.align()) } else { (ty.bytes(), Align::of(ty).bytes()) };
        let align = Align::new(align.max(C::STACK.align).into()).unwrap_or(Align::MAX);
        // The frame may not be aligned that well, so the copy has room to move up.
        let room = u64::from(size) + u64::from(align.bytes());
        let slot = s.function_mut().add_slot(DataType::array(Type::I8.into(), room), Align::ONE);
        let pointer = C::aligned_address(s, Address::new(Base::Slot(slot)), align);
        let to = Address::new(Base::Value(pointer));
        if is_memory {
            C::copy(s, to, Address::new(Base::Value(value)), size);
        } else {
            let [_, store] = C::load_and_store(ty);
            s.push(store, &[], &[Operand::Address(to), value.into()]);
        }
        self.has_copies = true;
        pointer
    }

    #[inline]
    fn operands<'s>(&self, s: &'s Selector) -> &'s [Operand] {
        match self.list {
            List::Parameters | List::Results => s.function().results(s.inst()),
            List::Returned => s.function().operands(s.inst()),
            List::Arguments => &s.function().operands(s.inst())[1..],
        }
    }

    #[inline]
    fn place(&mut self, s: &Selector, piece: &Piece) -> Result<Place> {
        match self.list {
            List::Parameters | List::Arguments => self.convention.argument(&mut self.places, piece),
            List::Returned | List::Results => match self.convention.result(s, &mut self.places, piece)? {
                Place::Stack(_) => Err(results_do_not_fit()),
                place => Ok(place),
            },
        }
    }

    /// Stores the pieces that go on the stack, and adds the others to `values`.
    #[inline]
    fn send(&mut self, s: &mut Selector, values: &mut Values) -> Result<()> {
        for at in 0..self.operands(s).len() {
            let piece = Piece::new(s.function(), self.operands(s), at);
            if piece.is(PassingFlags::ROOT) {
                values.roots.push(root(s.function(), piece.value)?);
                continue;
            }
            let place = self.place(s, &piece)?;
            let Piece { mut value, mut passing, .. } = piece;
            if self.is_indirect(&piece, place) {
                value = self.copy_aside(s, value, std::mem::take(&mut passing));
            }
            let value = C::convert(s, value, place);
            match place {
                Place::Register(register) => values.add(value, register),
                Place::Custom => values.custom.push(value),
                Place::Stack(offset) => {
                    let to = Address::new(Base::Outgoing).plus(offset);
                    if passing.flags.contains(PassingFlags::BYVAL) {
                        C::copy(s, to, Address::new(Base::Value(value)), passing.size());
                    } else {
                        let [_, store] = C::load_and_store(s.ty(value));
                        s.push(store, &[], &[Operand::Address(to), value.into()]);
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds the pieces that do not arrive on the stack to `values`, and gives what must then be fetched.
    #[inline]
    fn receive(&mut self, s: &mut Selector, values: &mut Values) -> Result<Vec<Fetch>> {
        let mut fetches = Vec::new();
        for at in 0..self.operands(s).len() {
            let piece = Piece::new(s.function(), self.operands(s), at);
            let Piece { mut value, mut ty, mut passing, .. } = piece;
            let (place, mut through) = (self.place(s, &piece)?, None);
            if self.is_indirect(&piece, place) && !std::mem::take(&mut passing).flags.contains(PassingFlags::BYVAL) {
                let ([load, _], pointer) = (C::load_and_store(ty), C::pointer(s));
                let source = Operand::Address(Address::new(Base::Value(pointer)));
                through = Some(Fetch { opcode: load, value, source });
                (value, ty) = (pointer, Type::PTR);
            }
            match place {
                Place::Register(register) if let Some((bank, opcode)) = C::convert_back(ty, register) => {
                    let carrier = s.register(bank);
                    values.add(carrier, register);
                    fetches.push(Fetch { opcode, value, source: carrier.into() });
                }
                Place::Register(register) => values.add(value, register),
                Place::Custom => values.custom.push(value),
                Place::Stack(offset) => {
                    let [load, _] = C::load_and_store(ty);
                    let opcode = if passing.flags.contains(PassingFlags::BYVAL) { C::ADDRESS } else { load };
                    let source = Operand::Address(Address::new(Base::Incoming).plus(offset));
                    fetches.push(Fetch { opcode, value, source });
                }
            }
            fetches.extend(through);
        }
        Ok(fetches)
    }
}

/// The operand that puts the slot at `address` in a stack map.
fn root(function: &Function, address: Value) -> Result<Operand> {
    if let Some(inst) = function.floating(address)
        && let [Operand::Slot(slot)] = *function.operands(inst)
        && let StackSlot { ty: DataType { size: 4 | 8, .. }, align } = function.slots()[slot.index()]
        && align <= Align::of(Type::PTR)
    {
        return Ok(Operand::Address(Address::new(Base::Slot(slot))));
    }
    Err(Error::invalid("a root is the address of a stack slot that has 4 or 8 bytes, and is aligned to at most 8"))
}

/// The error for a list of results that the legalizer should have sent through memory.
pub fn results_do_not_fit() -> Error {
    Error::invalid("these results do not fit in registers, so this function is not legal")
}

#[inline]
fn fetch(s: &mut Selector, fetches: Vec<Fetch>) {
    for Fetch { opcode, value, source } in fetches {
        s.push(opcode, &[value.into()], &[source]);
    }
}

#[inline]
fn or_fail(s: &mut Selector, select: impl FnOnce(&mut Selector) -> Result<()>) {
    if let Err(error) = select(s) {
        s.fail(error);
    }
}

fn is_variadic(function: &Function) -> bool {
    function.attributes.contains(Attributes::VARIADIC)
}

/// Selects a `G_ENTRY`.
pub fn entry<C: Convention>(s: &mut Selector) {
    if s.function().attributes.contains(Attributes::FRAME_POINTER) {
        s.function_mut().frame.reserve(C::STACK.frame_pointer);
    }
    or_fail(s, |s| {
        let mut parameters = Values::default();
        let mut walk = Walk::<C>::new(List::Parameters, is_variadic(s.function()));
        let fetches = walk.receive(s, &mut parameters)?;
        s.function_mut().frame.popped = tail::popped::<C>(&walk.places)?;
        if !parameters.custom.is_empty() {
            return Err(Error::unsupported("a parameter must arrive in a register or on the stack"));
        }
        s.push(Parameters::OPCODE, parameters.registers.as_slice(), &[]);
        fetch(s, fetches);
        Ok(())
    });
}

/// Selects a `G_RETURN`.
pub fn ret<C: Convention>(s: &mut Selector) {
    or_fail(s, |s| {
        let mut values = Values::default();
        Walk::<C>::new(List::Returned, false).send(s, &mut values)?;
        C::ret(s, &values);
        Ok(())
    });
}

/// Selects a `G_CALL` of `address`.
pub fn call<C: Convention>(s: &mut Selector, address: Value) {
    or_fail(s, |s| {
        let flags = s.function().flags(s.inst());
        if flags & Flags::CONVENTIONS != C::FLAG {
            return Err(Error::unsupported("this target does not have the calling convention of this call"));
        }
        let mut walk = Walk::<C>::new(List::Arguments, flags.contains(Flags::VARIADIC));
        let (arguments, results) = Default::default();
        let mut call = Call { address, arguments, places: walk.places, results, is_tail: false, shift: 0 };
        let fetches = Walk::<C>::new(List::Results, false).receive(s, &mut call.results)?;
        walk.send(s, &mut call.arguments)?;
        call.places = walk.places;

        let has_roots = !call.arguments.roots.is_empty();
        call.is_tail = if !flags.contains(Flags::MUSTTAIL) {
            let needs_frame = !fetches.is_empty() || walk.has_copies || has_roots;
            flags.contains(Flags::TAIL) && !needs_frame && tail::is_possible::<C>(s, &call)
        } else if walk.has_copies {
            return Err(Error::unsupported("a musttail call cannot pass an argument by the address of a copy"));
        } else if has_roots {
            return Err(Error::invalid("a musttail call leaves no frame behind, so it cannot have roots"));
        } else {
            true
        };
        if call.is_tail {
            call.shift = tail::replace_stack_arguments::<C>(s, &call)?;
        } else if has_roots {
            s.function_mut().attributes |= Attributes::STACK_MAPS;
        }
        let outgoing = call.places.stack.max(if call.is_tail { 0 } else { tail::popped::<C>(&call.places)? });
        let frame = &mut s.function_mut().frame;
        frame.outgoing = frame.outgoing.max(outgoing);
        frame.align = frame.align.max(call.places.align).max(if call.is_tail { 0 } else { C::STACK.align });
        walk.convention.call(s, &mut call);
        fetch(s, fetches);
        Ok(())
    });
}

/// What the function's own parameters take. `visit` gets each with its place. The entry is selected last, so it is still
/// generic.
fn parameter_places<C: Convention>(function: &Function, mut visit: impl FnMut(&Piece, Place)) -> Result<Places> {
    let mut walk = Walk::<C>::new(List::Parameters, is_variadic(function));
    let parameters = function.first(Function::ENTRY).map_or(&[][..], |entry| function.results(entry));
    for at in 0..parameters.len() {
        let piece = Piece::new(function, parameters, at);
        visit(&piece, walk.convention.argument(&mut walk.places, &piece)?);
    }
    Ok(walk.places)
}

/// Selects a `G_STACK_LIMIT`. It becomes no instruction, since its check comes ahead of the prologue.
pub fn stack_limit<C: Convention>(s: &mut Selector, base: Value, offset: i64) {
    or_fail(s, |s| {
        let function = s.function();
        let mut found = None;
        if let Some(&[Operand::Symbol(symbol), Operand::Immediate(start)]) =
            function.floating(base).map(|inst| function.operands(inst))
        {
            found = Some((Base::Symbol(symbol), offset.saturating_add(start)));
        }
        parameter_places::<C>(function, |piece, place| match place {
            Place::Register(register) if piece.value == base => {
                found = Some((Base::Value(Value::physical(register)), offset));
            }
            _ => {}
        })?;
        let limit = found.and_then(|(base, offset)| Some(Address::new(base).plus(offset.try_into().ok()?)));
        let problem = "the limit of the stack lies within 2 GiB of a variable, or of a parameter in a register";
        s.function_mut().frame.limit = Some(limit.ok_or_else(|| Error::unsupported(problem))?);
        Ok(())
    });
}

/// What the named parameters take, for a `G_VASTART`. That fails in a function with no variable arguments.
pub fn named_parameters<C: Convention>(s: &mut Selector) -> Places {
    let places = match is_variadic(s.function()) {
        true => parameter_places::<C>(s.function(), |_, _| {}),
        false => Err(Error::invalid("G_VASTART needs a variadic function")),
    };
    places.unwrap_or_else(|error| {
        s.fail(error);
        Places::new(C::STACK.word, 0, true)
    })
}

/// Legalizes a `G_VACOPY`, for a `va_list` of `SIZE` bytes.
pub fn copy_list<const SIZE: i64>(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let (to, from) = G_VACOPY::operands(b.function(), inst, false);
    emit!(b, memcpy(to, from, int(Type::I64, SIZE)));
}
