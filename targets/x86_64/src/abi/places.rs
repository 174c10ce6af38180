//! Where the System V convention puts values of register types, as LLVM has it.

use crate::registers::*;
use gisel::dsl::{Argument, Field};
use gisel::{Align, Function, Operand, PassingFlags, Register, Type};

pub const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const VECTOR_ARGUMENTS: usize = 8;
const RESULTS: [Register; 3] = [RAX, RDX, RCX];
const VECTOR_RESULTS: usize = 4;
const X87_RESULTS: usize = 2;
const WORD: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Integer,
    Vector,
    X87,
}

pub fn class(ty: Type) -> Class {
    match ty {
        Type::F80 => Class::X87,
        _ if ty.is_float() || ty.is_vector() => Class::Vector,
        _ => Class::Integer,
    }
}

pub enum Place {
    Register(Register),
    Stack(i32),
}

/// Gives out the places of arguments, in order.
#[derive(Default)]
pub struct Places {
    pub integers: usize,
    pub vectors: usize,
    pub stack: u32,
    pub align: u32,
    is_variadic: bool,
    has_chain: bool,
    /// Whether the argument before was the low half of an i128 on the stack.
    splits_on_stack: bool,
    passes_ymm: bool,
}

impl Places {
    pub fn new(is_variadic: bool) -> Places {
        Places { is_variadic, ..Places::default() }
    }

    /// The place of the first of `arguments`.
    #[inline]
    pub fn next(&mut self, function: &Function, arguments: &[Operand]) -> Place {
        let Argument(value, passing) = Argument::read(arguments[0]);
        let ty = function.ty(value);
        let is_part =
            |at: usize| arguments.get(at).is_some_and(|&own| Argument::read(own).1.flags.contains(PassingFlags::PART));
        if passing.flags.contains(PassingFlags::BYVAL) {
            return self.on_stack(passing.size().max(WORD), passing.align());
        }
        match class(ty) {
            Class::Integer if passing.flags.contains(PassingFlags::NEST) && !self.has_chain => {
                self.has_chain = true;
                Place::Register(R10)
            }
            // An i128 is wholly in registers or wholly on the stack.
            Class::Integer if self.integers >= 5 && ty == Type::I64 && !is_part(0) && is_part(1) && !is_part(2) => {
                self.splits_on_stack = true;
                self.on_stack(WORD, 2 * WORD)
            }
            Class::Integer if !std::mem::take(&mut self.splits_on_stack) && self.integers < ARGUMENTS.len() => {
                self.integers += 1;
                Place::Register(ARGUMENTS[self.integers - 1])
            }
            // The save area has room for XMM registers only, and LLVM takes a named argument for an unnamed one.
            Class::Vector if self.vectors < VECTOR_ARGUMENTS && !(self.is_variadic && is_ymm(ty)) => {
                self.vectors += 1;
                self.passes_ymm |= is_ymm(ty);
                Place::Register(xmm(self.vectors - 1))
            }
            _ => self.on_stack(Align::of(ty).bytes(), Align::of(ty).bytes()),
        }
    }

    fn on_stack(&mut self, size: u32, align: u32) -> Place {
        // A total that saturates is refused with the frame.
        let offset = self.stack.next_multiple_of(align.max(WORD));
        self.stack = offset.saturating_add(size).min(1 << 30).next_multiple_of(WORD);
        self.align = self.align.max(align);
        Place::Stack(offset as i32)
    }

    pub fn crossing(&self) -> Crossing {
        if self.passes_ymm { Crossing::Ymm } else { Crossing::Xmm }
    }
}

pub fn is_ymm(ty: Type) -> bool {
    ty.bytes() == 32
}

#[derive(Clone, Copy, PartialEq)]
pub enum ResultPlace {
    Register(Register),
    /// The next place down the x87 stack.
    X87,
}

/// Gives out the places of results, in order.
#[derive(Default)]
pub struct ResultPlaces {
    integers: usize,
    vectors: usize,
    x87: usize,
}

impl ResultPlaces {
    /// The place of a result of type `ty`, unless the convention has none left for it.
    #[inline]
    pub fn next(&mut self, ty: Type) -> Option<ResultPlace> {
        // Scalars get fewer of the vector registers than vectors do.
        let registers = match ty {
            Type::F32 | Type::F64 | Type::F128 => 2,
            Type::F16 | Type::BF16 => 3,
            _ => VECTOR_RESULTS,
        };
        match class(ty) {
            Class::Integer => {
                self.integers += 1;
                RESULTS.get(self.integers - 1).copied().map(ResultPlace::Register)
            }
            Class::Vector if self.vectors < registers => self.next_vector(),
            _ if matches!(ty, Type::F32 | Type::F64 | Type::F80) && self.x87 < X87_RESULTS => {
                self.x87 += 1;
                Some(ResultPlace::X87)
            }
            _ => None,
        }
    }

    fn next_vector(&mut self) -> Option<ResultPlace> {
        self.vectors += 1;
        (self.vectors <= VECTOR_RESULTS).then(|| ResultPlace::Register(xmm(self.vectors - 1)))
    }

    /// The same for legal gMIR, which may return in registers any floats that the registers can hold.
    #[inline]
    pub fn next_legal(&mut self, ty: Type, fits_convention: bool) -> Option<ResultPlace> {
        if fits_convention || class(ty) != Class::Vector { self.next(ty) } else { self.next_vector() }
    }
}

pub fn returns_fit(types: &[Type]) -> bool {
    let mut places = ResultPlaces::default();
    types.iter().all(|&ty| places.next(ty).is_some())
}

/// The same without x87. LLVM then has places for floats that selection refuses, so they must not go through memory.
pub fn returns_fit_without_x87(types: &[Type]) -> bool {
    let mut places = ResultPlaces::default();
    types.iter().all(|&ty| places.next(ty).is_some() || matches!(ty, Type::F32 | Type::F64))
}

/// The places of the results of a legal function.
pub fn results_of(function: &Function) -> impl Iterator<Item = ResultPlace> {
    let (mut places, fits) = (ResultPlaces::default(), returns_fit(&function.returns));
    function.returns.iter().filter_map(move |&ty| places.next_legal(ty, fits))
}
