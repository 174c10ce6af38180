//! The LP64D calling convention. It gives each value a place, and the framework moves the values there.

use crate::frame::{SAVE_AREA, STACK, WORD};
use crate::instructions::*;
use crate::registers::*;
use gisel::native::calls::{self, Call, Callee, Convention, Piece, Place, Places};
use gisel::native::frame::{Stack, at_depth};
use gisel::*;

/// How many of the argument registers of each bank hold results.
const RESULTS: usize = 2;

pub fn returns_fit(types: &[Type]) -> bool {
    let floats = types.iter().filter(|ty| ty.is_float()).count();
    floats <= RESULTS && types.len() - floats <= RESULTS
}

#[derive(Default)]
pub struct Lp64d {
    has_unnamed: bool,
}

impl Convention for Lp64d {
    const STACK: &'static Stack = &STACK;
    const RETURN: Opcode = Ret::OPCODE;
    const ADDRESS: Opcode = La::OPCODE;

    fn argument(&mut self, places: &mut Places, piece: &Piece) -> Result<Place> {
        if piece.is(PassingFlags::BYVAL | PassingFlags::NEST) || piece.parts() > 2 {
            return Err(Error::unsupported("riscv64 passes no `byval`, no `nest` and no value of more than 128 bits"));
        }
        let (is_pair, is_named) = (piece.parts() == 2, !piece.is(PassingFlags::UNNAMED));
        self.has_unnamed |= !is_named;
        // A value of two words is aligned to both on the stack, and in registers if it is a variable argument.
        if is_pair && !is_named {
            places.integers = places.integers.next_multiple_of(2);
        }
        let float = if piece.ty.is_float() && is_named { places.float(&FLOAT_ARGUMENTS) } else { None };
        let register = float.or_else(|| places.integer(&ARGUMENTS));
        Ok(register.unwrap_or_else(|| places.on_stack(WORD, if is_pair { 2 * WORD } else { WORD })))
    }

    fn result(&mut self, _: &Selector, places: &mut Places, piece: &Piece) -> Result<Place> {
        self.argument(places, piece)
    }

    fn load_and_store(ty: Type) -> [Opcode; 2] {
        match ty {
            Type::F32 => [FloadS::OPCODE, FstoreS::OPCODE],
            Type::F64 => [FloadD::OPCODE, FstoreD::OPCODE],
            _ => [Ld::OPCODE, Sd::OPCODE],
        }
    }

    fn convert(s: &mut Selector, value: Value, place: Place) -> Value {
        let is_integer = matches!(place, Place::Register(register) if ARGUMENTS.contains(&register));
        match s.ty(value) {
            Type::F32 if is_integer => ToBitsS(s, value),
            Type::F64 if is_integer => ToBitsD(s, value),
            // Even an unsigned word crosses with its sign.
            Type::I32 => Sextw(s, value),
            _ => value,
        }
    }

    fn convert_back(ty: Type, register: Register) -> Option<(&'static Bank, Opcode)> {
        let from_bits = if ty == Type::F32 { FromBitsS::OPCODE } else { FromBitsD::OPCODE };
        (ty.is_float() && ARGUMENTS.contains(&register)).then_some((&GPR_BANK, from_bits))
    }

    fn call(&self, s: &mut Selector, call: &mut Call) {
        if call.places.is_variadic && call.places.floats > 0 && !self.has_unnamed {
            let problem = "riscv64 must know whether the floats of a variadic call are variable arguments";
            s.fail(Error::unsupported(problem).with_help("mark each variable argument `unnamed`"));
        }
        match call.callee(s) {
            Callee::Symbol(symbol) => call.push(s, CallSymbol::OPCODE, &[symbol]),
            Callee::External(name) => call.push(s, CallExternal::OPCODE, &[name]),
            Callee::Indirect(address) => call.push(s, CallIndirect::OPCODE, &[address]),
        }
    }
}

/// A `va_list` is a pointer. The prologue saves the argument registers right below the stack arguments.
pub fn start_list(s: &mut Selector, list: Value) {
    let named = calls::named_parameters::<Lp64d>(s);
    let taken = WORD * named.integers as u32 + named.stack;
    let next = La(s, at_depth(SAVE_AREA).plus(taken as i32));
    Sd(s, Address::new(Base::Value(list)), next);
}
