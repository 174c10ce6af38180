//! The places and the expressions of a random function. They have no undefined behaviour.

use fastrand::Rng;
use gisel::IntPredicate::{self, *};
use gisel::{Align, Builder, FloatPredicate, SymbolId, Type, Value, emit};

/// The size of each array.
pub const BYTES: i64 = 32;

const TYPES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64];
const PREDICATES: [IntPredicate; 10] = [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge];
const NUMBERS: [i64; 10] = [0, 0, 1, 1, 2, 7, 8, -1, 255, i32::MIN as i64];

/// What a function can name.
#[derive(Clone)]
pub struct Scope {
    /// The slots of its variables of 64 bits.
    pub scalars: Vec<Value>,
    /// Those of the loops around this place, which it only reads.
    pub counters: Vec<Value>,
    /// Its slots, a variable, and a parameter that may point at either.
    pub arrays: Vec<Value>,
    pub constant: SymbolId,
}

/// It makes the same expression from the same state of `random`.
pub struct Expressions<'a, 'b> {
    pub b: &'a mut Builder<'b>,
    pub scope: &'a Scope,
    pub random: Rng,
}

impl Expressions<'_, '_> {
    pub fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    pub fn array(&mut self) -> Value {
        let [one, other] = [(); 2].map(|()| self.pick(&self.scope.arrays));
        if self.random.u8(..12) > 0 {
            return one;
        }
        let condition = self.condition(0);
        self.b.select(condition, one, other)
    }

    /// A type, and the address of such an element of `array`.
    pub fn element(&mut self, array: Value, depth: u32) -> (Type, Value) {
        let ty = self.pick(&TYPES);
        let size = i64::from(ty.bytes());
        let index = match self.random.u8(..8) {
            0 if depth > 0 => self.value(depth - 1),
            1..4 if let Some(&counter) = self.scope.counters.last() => self.b.load(Type::I64, counter, Align::ONE),
            _ => self.b.int(Type::I64, self.random.i64(0..3)),
        };
        let b = &mut *self.b;
        (ty, emit!(b, ptr_add(array, mul(and(index, BYTES / size - 1), size))))
    }

    pub fn condition(&mut self, depth: u32) -> Value {
        let (predicate, ty) = (self.pick(&PREDICATES), self.pick(&TYPES));
        let [x, y] = [depth, 0].map(|depth| self.narrow(ty, depth));
        match self.random.u8(..10) {
            0 => {
                let [x, y] = [x, y].map(|side| self.b.sitofp(Type::F64, side));
                let b = &mut *self.b;
                emit!(b, fcmp(FloatPredicate::Olt, fmul(x, y), fadd(x, y)))
            }
            1 => {
                let b = &mut *self.b;
                emit!(b, not(icmp(predicate, x, y)))
            }
            _ => self.b.icmp(predicate, x, y),
        }
    }

    pub fn narrow(&mut self, ty: Type, depth: u32) -> Value {
        let value = self.value(depth);
        self.b.resize(ty, value, false)
    }

    /// A value of 64 bits.
    pub fn value(&mut self, depth: u32) -> Value {
        let value = match self.random.u8(..if depth == 0 { 7 } else { 16 }) {
            0..2 => {
                let number = self.pick(&NUMBERS);
                self.b.int(Type::I64, number)
            }
            2..5 => {
                let slot = self.pick(&[&self.scope.scalars[..], &self.scope.counters].concat());
                self.b.load(Type::I64, slot, Align::ONE)
            }
            5..8 => {
                let array =
                    if self.random.u8(..6) == 0 { self.b.address_of(self.scope.constant) } else { self.array() };
                let (ty, address) = self.element(array, depth);
                self.b.load(ty, address, Align::ONE)
            }
            8 => self.condition(depth - 1),
            9 => {
                let (condition, yes, no) = (self.condition(depth - 1), self.value(depth - 1), self.value(0));
                self.b.select(condition, yes, no)
            }
            _ => self.arithmetic(depth - 1),
        };
        self.b.resize(Type::I64, value, self.random.bool())
    }

    fn arithmetic(&mut self, depth: u32) -> Value {
        let ty = self.pick(&TYPES);
        let [x, y] = [depth, self.random.u32(..=depth)].map(|depth| self.narrow(ty, depth));
        let b = &mut *self.b;
        match self.random.u8(..13) {
            0..3 => b.add(x, y),
            3..5 => b.sub(x, y),
            5 => b.mul(x, y),
            6 => b.and(x, y),
            7 => b.or(x, y),
            8 => b.xor(x, y),
            9 => emit!(b, shl(x, and(y, ty.bits() - 1))),
            10 => emit!(b, lshr(x, and(y, ty.bits() - 1))),
            11 => emit!(b, ashr(x, and(y, ty.bits() - 1))),
            _ => emit!(b, urem(x, add(and(y, 15), 1))),
        }
    }
}
