//! Where the System V convention puts values of register types, as LLVM has it.

use crate::emit::frame::WORD;
use crate::registers::*;
use gisel::native::calls::{Piece, Place, Places};
use gisel::{Align, Function, PassingFlags, Register, RegisterSet, Type};

pub const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const VECTOR_ARGUMENTS: [Register; 8] = RegisterSet::range(xmm(0).index() as u8, xmm(7).index() as u8).to_array();
const STATIC_CHAIN: Register = R10;
const RESULTS: [Register; 3] = [RAX, RDX, RCX];
const VECTOR_RESULTS: usize = 4;
const X87_RESULTS: usize = 2;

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

pub fn is_wide(ty: Type) -> bool {
    ty.bytes() > XMM_BYTES
}

/// Gives out the places of arguments, in order.
#[derive(Default)]
pub struct ArgumentPlaces {
    has_static_chain: bool,
    /// Whether the argument before was the low half of an i128 on the stack.
    splits_on_stack: bool,
    passes_wide: bool,
}

impl ArgumentPlaces {
    #[inline]
    pub fn next(&mut self, places: &mut Places, piece: &Piece) -> Place {
        let Piece { ty, passing, .. } = *piece;
        if piece.is(PassingFlags::BYVAL) {
            return places.on_stack(passing.size().max(WORD), passing.align());
        }
        let register = match class(ty) {
            Class::Integer if piece.is(PassingFlags::NEST) && !self.has_static_chain => {
                self.has_static_chain = true;
                Some(Place::Register(STATIC_CHAIN))
            }
            // An i128 is wholly in registers or wholly on the stack.
            Class::Integer if places.integers + 2 > ARGUMENTS.len() && ty == Type::I64 && piece.parts() == 2 => {
                self.splits_on_stack = true;
                Some(places.on_stack(WORD, 2 * WORD))
            }
            Class::Integer if std::mem::take(&mut self.splits_on_stack) => None,
            Class::Integer => places.integer(&ARGUMENTS),
            // The save area has room for XMM registers only, and LLVM takes a named argument for an unnamed one.
            Class::Vector if places.is_variadic && is_wide(ty) => None,
            Class::Vector => {
                let register = places.float(&VECTOR_ARGUMENTS);
                self.passes_wide |= register.is_some() && is_wide(ty);
                register
            }
            Class::X87 => None,
        };
        register.unwrap_or_else(|| places.on_stack(Align::of(ty).bytes(), Align::of(ty).bytes()))
    }

    pub fn crossing(&self) -> Crossing {
        if self.passes_wide { Crossing::Ymm } else { Crossing::Xmm }
    }
}

/// Gives out the places of results, in order. [`Place::Custom`] is the next place down the x87 stack.
#[derive(Default)]
pub struct ResultPlaces {
    integers: usize,
    vectors: usize,
    x87: usize,
}

impl ResultPlaces {
    /// The place of a result of type `ty`, unless the convention has none left for it.
    #[inline]
    pub fn next(&mut self, ty: Type) -> Option<Place> {
        // Scalars get fewer of the vector registers than vectors do.
        let registers = match ty {
            Type::F32 | Type::F64 | Type::F128 => 2,
            Type::F16 | Type::BF16 => 3,
            _ => VECTOR_RESULTS,
        };
        match class(ty) {
            Class::Integer => {
                self.integers += 1;
                RESULTS.get(self.integers - 1).copied().map(Place::Register)
            }
            Class::Vector if self.vectors < registers => self.next_vector(),
            _ if matches!(ty, Type::F32 | Type::F64 | Type::F80) && self.x87 < X87_RESULTS => {
                self.x87 += 1;
                Some(Place::Custom)
            }
            _ => None,
        }
    }

    fn next_vector(&mut self) -> Option<Place> {
        self.vectors += 1;
        (self.vectors <= VECTOR_RESULTS).then(|| Place::Register(xmm(self.vectors - 1)))
    }

    /// The same for legal gMIR, which may return in registers any floats that the registers can hold.
    #[inline]
    pub fn next_legal(&mut self, ty: Type, fits_convention: bool) -> Option<Place> {
        if fits_convention || class(ty) != Class::Vector { self.next(ty) } else { self.next_vector() }
    }
}

pub fn all_fit(mut types: impl Iterator<Item = Type>) -> bool {
    let mut places = ResultPlaces::default();
    types.all(|ty| places.next(ty).is_some())
}

pub fn returns_fit(types: &[Type]) -> bool {
    all_fit(types.iter().copied())
}

/// The same without x87. LLVM then has places for floats that selection refuses, so they must not go through memory.
pub fn returns_fit_without_x87(types: &[Type]) -> bool {
    let mut places = ResultPlaces::default();
    types.iter().all(|&ty| places.next(ty).is_some() || matches!(ty, Type::F32 | Type::F64))
}

/// The places of the results of a legal function.
pub fn results_of(function: &Function) -> impl Iterator<Item = Place> {
    let (mut places, fits) = (ResultPlaces::default(), returns_fit(&function.returns));
    function.returns.iter().filter_map(move |&ty| places.next_legal(ty, fits))
}
