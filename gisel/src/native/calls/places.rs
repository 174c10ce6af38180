//! Where the arguments and the results of a call go: what a convention is asked, and what it keeps count with.

use crate::dsl::{Argument, Field};
use crate::native::frame::MAX_SIZE;
use crate::{Function, Operand, Passing, PassingFlags, Register, Type, Value};

impl crate::RegisterSet {
    /// The `N` registers of the set, lowest number first, as a convention lists them.
    ///
    /// # Panics
    /// If the set has another size.
    pub const fn to_array<const N: usize>(self) -> [Register; N] {
        assert!(self.0.count_ones() as usize == N, "the set and the array differ in size");
        let (mut registers, mut rest) = ([Register::new(0); N], self.0);
        let mut at = 0;
        while at < N {
            registers[at] = Register::new(rest.trailing_zeros() as u8);
            rest &= rest - 1;
            at += 1;
        }
        registers
    }
}

/// Where a value is while it crosses a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In this register.
    Register(Register),
    /// At this offset among the stack arguments.
    Stack(i32),
    /// Somewhere that the allocator does not know, such as the x87 stack. The target moves it there and back.
    Custom,
}

/// An argument or a result, which the legalizer has brought to a register type.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// Its type.
    pub ty: Type,
    /// How it is passed.
    pub passing: Passing,
    pub(super) value: Value,
    function: &'a Function,
    list: &'a [Operand],
    at: usize,
}

impl<'a> Piece<'a> {
    /// The item `at` of a `list` of arguments or results.
    #[inline]
    pub(super) fn new(function: &'a Function, list: &'a [Operand], at: usize) -> Piece<'a> {
        let Argument(value, passing) = Argument::read(list[at]);
        Piece { ty: function.ty(value), passing, value, function, list, at }
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(&self, flags: PassingFlags) -> bool {
        self.passing.flags.intersects(flags)
    }

    /// All the pieces of its list, those before it included.
    #[inline]
    pub fn list(&self) -> impl ExactSizeIterator<Item = Piece<'a>> + use<'a> {
        let Piece { function, list, .. } = *self;
        (0..list.len()).map(move |at| Piece::new(function, list, at))
    }

    #[inline]
    fn later(&self) -> impl Iterator<Item = Piece<'a>> + use<'a> {
        let Piece { function, list, at, .. } = *self;
        (at + 1..list.len()).map(move |at| Piece::new(function, list, at))
    }

    /// How many pieces the value that starts here was split into. A further part of a value gives 0.
    #[inline]
    pub fn parts(&self) -> usize {
        if self.is(PassingFlags::PART) {
            return 0;
        }
        1 + self.later().take_while(|piece| piece.is(PassingFlags::PART)).count()
    }

    /// The pieces of the aggregate that starts here, for a convention that keeps them together. A piece that starts no
    /// aggregate gives none.
    pub fn members(&self) -> impl Iterator<Item = Piece<'a>> + use<'a> {
        let goes_on = |piece: &Piece| piece.is(PassingFlags::PART) || piece.passing.offset().is_some_and(|at| at > 0);
        let all = std::iter::once(*self).chain(self.later().take_while(goes_on));
        (self.passing.offset() == Some(0)).then_some(all).into_iter().flatten()
    }
}

/// The registers and the stack that a list of pieces has taken so far.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Places {
    /// How many of the convention's integer registers are taken.
    pub integers: usize,
    /// How many of its float or vector registers are taken.
    pub floats: usize,
    /// The size of the stack arguments.
    pub stack: u32,
    /// The alignment that they need.
    pub align: u32,
    /// Whether the function takes variable arguments.
    pub is_variadic: bool,
    word: u32,
}

impl Places {
    #[inline]
    pub(super) fn new(word: u32, stack: u32, is_variadic: bool) -> Places {
        Places { integers: 0, floats: 0, stack, align: 0, is_variadic, word }
    }

    /// Takes the next of the integer `registers`, if one is left.
    #[inline]
    pub fn integer(&mut self, registers: &[Register]) -> Option<Place> {
        take(registers, &mut self.integers)
    }

    /// Takes the next of the float `registers`, if one is left.
    #[inline]
    pub fn float(&mut self, registers: &[Register]) -> Option<Place> {
        take(registers, &mut self.floats)
    }

    /// Takes whole words of the stack for `size` bytes that are aligned to `align`.
    pub fn on_stack(&mut self, size: u32, align: u32) -> Place {
        let offset = self.stack.next_multiple_of(align.max(self.word));
        // A total that reaches the limit stays there, and is refused with the frame.
        self.stack = offset.saturating_add(size).min(MAX_SIZE).next_multiple_of(self.word);
        self.align = self.align.max(align);
        Place::Stack(offset as i32)
    }
}

#[inline]
fn take(registers: &[Register], taken: &mut usize) -> Option<Place> {
    let register = *registers.get(*taken)?;
    *taken += 1;
    Some(Place::Register(register))
}
