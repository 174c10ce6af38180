//! The LP64D convention. The legalizer has already brought every argument and result to register types.

use crate::frame::SAVE_AREA;
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::{Argument, Field};
use gisel::generic::{G_EXTERNAL_SYMBOL, G_GLOBAL_VALUE, G_VACOPY};
use gisel::*;

/// How many registers of each bank hold arguments.
const REGISTERS: u32 = 8;

pub fn returns_fit(types: &[Type]) -> bool {
    let floats = types.iter().filter(|ty| ty.is_float()).count();
    floats <= 2 && types.len() - floats <= 2
}

#[derive(Clone, Copy)]
enum Place {
    Gpr(Register),
    Fpr(Register),
    Stack(i32),
}

/// The places of a list of arguments or results.
#[derive(Default)]
struct Places {
    all: Vec<(Value, Place)>,
    integers: u32,
    floats: u32,
    stack: u32,
}

impl Places {
    fn of(s: &mut Selector, list: &[Operand]) -> Places {
        let mut places = Places::default();
        let is_part =
            |at: usize| list.get(at).is_some_and(|&own| Argument::read(own).1.flags.contains(PassingFlags::PART));
        for (at, Argument(value, Passing { flags, .. })) in list.iter().map(|&own| Argument::read(own)).enumerate() {
            if flags.intersects(PassingFlags::BYVAL | PassingFlags::NEST) || is_part(at) && is_part(at + 1) {
                s.fail(Error::unsupported("riscv64 passes no `byval`, no `nest` and no value of more than 128 bits"));
            }
            // A value of two words is aligned to both on the stack, and in registers if it is a variable argument.
            let is_named = !flags.contains(PassingFlags::UNNAMED);
            if is_part(at + 1) && !is_named {
                places.integers = places.integers.next_multiple_of(2);
            }
            let place = if s.ty(value).is_float() && is_named && places.floats < REGISTERS {
                places.floats += 1;
                Place::Fpr(Register::new((FA0 + places.floats - 1) as u8))
            } else if places.integers < REGISTERS {
                places.integers += 1;
                Place::Gpr(Register::new((A0 + places.integers - 1) as u8))
            } else {
                places.stack = places.stack.next_multiple_of(if is_part(at + 1) { 16 } else { 8 }) + 8;
                Place::Stack(places.stack as i32 - 8)
            };
            places.all.push((value, place));
        }
        places
    }

    /// Stores the values that go on the stack, and gives the others in their registers.
    fn send(&self, s: &mut Selector) -> Vec<Operand> {
        let word = |s: &mut Selector, value| match s.ty(value) {
            Type::F32 => ToBitsS(s, value),
            Type::F64 => ToBitsD(s, value),
            // Even an unsigned word crosses with its sign.
            Type::I32 => Sextw(s, value),
            _ => value,
        };
        let mut registers = Vec::new();
        for &(value, place) in &self.all {
            match place {
                Place::Fpr(register) => registers.push(Operand::Fixed(value, register)),
                Place::Gpr(register) => registers.push(Operand::Fixed(word(s, value), register)),
                Place::Stack(offset) => {
                    let word = word(s, value);
                    Sd(s, Address::new(Base::Outgoing).plus(offset), word);
                }
            }
        }
        registers
    }

    /// Adds the instruction `opcode`, which leaves the values in their places, and takes them from there.
    fn receive(&self, s: &mut Selector, opcode: Opcode, operands: &[Operand]) {
        let (mut registers, mut moves) = (Vec::new(), Vec::new());
        for &(value, place) in &self.all {
            let (is_float, is_single) = (s.ty(value).is_float(), s.ty(value) == Type::F32);
            match place {
                Place::Gpr(register) if is_float => {
                    let bits = s.register(&GPR_BANK);
                    registers.push(Operand::Fixed(bits, register));
                    moves.push((if is_single { FromBitsS::OPCODE } else { FromBitsD::OPCODE }, value, bits.into()));
                }
                Place::Gpr(register) | Place::Fpr(register) => registers.push(Operand::Fixed(value, register)),
                Place::Stack(offset) => {
                    let load =
                        [Ld::OPCODE, FloadD::OPCODE, FloadS::OPCODE][usize::from(is_float) + usize::from(is_single)];
                    moves.push((load, value, Operand::Address(Address::new(Base::Incoming).plus(offset))));
                }
            }
        }
        s.push(opcode, &registers, operands);
        moves.into_iter().for_each(|(opcode, value, source)| _ = s.push(opcode, &[value.into()], &[source]));
    }
}

/// The entry is selected last, so until then it is generic.
fn parameters(s: &mut Selector, entry: Inst) -> Places {
    let list = s.function().results(entry).to_vec();
    Places::of(s, &list)
}

pub fn entry(s: &mut Selector) {
    if s.function().attributes.contains(Attributes::FRAME_POINTER) {
        s.function_mut().frame.reserve(S0);
    }
    parameters(s, s.inst()).receive(s, Parameters::OPCODE, &[]);
}

pub fn ret(s: &mut Selector) {
    let values = s.function().operands(s.inst()).to_vec();
    let registers = Places::of(s, &values).send(s);
    s.push(Ret::OPCODE, &[], &registers);
}

pub fn call(s: &mut Selector, callee: Value) {
    let (function, inst) = (s.function(), s.inst());
    let (flags, arguments, results) =
        (function.flags(inst), function.operands(inst)[1..].to_vec(), function.results(inst).to_vec());
    let is_marked = arguments.iter().any(|&own| Argument::read(own).1.flags.contains(PassingFlags::UNNAMED));
    let places = Places::of(s, &arguments);
    if flags.contains(Flags::MUSTTAIL) {
        s.fail(Error::unsupported("riscv64 has no `musttail` calls"));
    } else if flags.contains(Flags::VARIADIC) && !is_marked && places.floats > 0 {
        let error =
            Error::unsupported("riscv64 must know whether the floats of a variadic call are variable arguments");
        s.fail(error.with_help("mark each variable argument `unnamed`"));
    }
    let frame = &mut s.function_mut().frame;
    frame.outgoing = frame.outgoing.max(places.stack);
    let direct = |opcode| s.fold(callee, opcode).map(|address| s.function().operands(address));
    let (opcode, target) = match (direct(G_GLOBAL_VALUE), direct(G_EXTERNAL_SYMBOL)) {
        (Some(&[symbol, Operand::Immediate(0)]), _) => (CallSymbol::OPCODE, symbol),
        (_, Some(&[name])) => (CallExternal::OPCODE, name),
        _ => (CallIndirect::OPCODE, callee.into()),
    };
    let operands = [vec![target], places.send(s)].concat();
    Places::of(s, &results).receive(s, opcode, &operands);
}

/// A `va_list` is a pointer. The prologue saves the argument registers right below the stack arguments.
pub fn start_list(s: &mut Selector, list: Value) {
    let Some(entry) =
        s.function().first(Function::ENTRY).filter(|_| s.function().attributes.contains(Attributes::VARIADIC))
    else {
        s.fail(Error::invalid("G_VASTART needs a variadic function"));
        return;
    };
    let named = parameters(s, entry);
    let next = La(s, Address::new(Base::Incoming).plus((8 * named.integers + named.stack) as i32 - SAVE_AREA));
    Sd(s, Address::new(Base::Value(list)), next);
}

pub fn copy_list(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let (to, from) = G_VACOPY::operands(b.function(), inst, false);
    emit!(b, store(load(Type::PTR, from, Align::ONE), to, Align::ONE));
}
