//! Flags of instructions, and the immediate operands of the generic opcodes.

use crate::dsl::{Field, FieldKind, ImmediateKind};
use crate::{Operand, enumeration};
use bitflags::bitflags;

bitflags! {
    /// Promises and demands that travel on an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// Unsigned overflow gives poison.
        const NUW = 1;
        /// Signed overflow gives poison.
        const NSW = 1 << 1;
        /// A remainder, or a bit shifted out, gives poison.
        const EXACT = 1 << 2;
        /// Arithmetic may be rewritten as if there were no NaNs. This makes no poison and removes no class test.
        const NNAN = 1 << 3;
        /// Arithmetic may be rewritten as if there were no infinities. This makes no poison and removes no class test.
        const NINF = 1 << 4;
        /// The sign of a zero does not matter.
        const NSZ = 1 << 5;
        /// A division may become a multiplication.
        const ARCP = 1 << 6;
        /// Operations may be fused.
        const CONTRACT = 1 << 7;
        /// Functions may be approximated.
        const AFN = 1 << 8;
        /// Operations may be regrouped.
        const REASSOC = 1 << 9;
        /// The program reads the FP exception flags and may change the rounding mode.
        const STRICT = 1 << 10;
        /// The memory access is neither removed nor merged, or the call is not inlined.
        const VOLATILE = 1 << 11;
        /// The call must reuse its caller's frame. A return follows it.
        const MUSTTAIL = 1 << 12;
        /// The callee takes a variable number of arguments.
        const VARIADIC = 1 << 13;
        /// The branch nearly always goes to the first block that it names.
        const LIKELY = 1 << 14;
        /// The callee does not use its caller's stack slots, so it may reuse the frame if a return follows.
        const TAIL = 1 << 15;
        /// The callee has [that attribute](crate::Attributes::WIN64). No call wraps, so this shares the bit of `NUW`.
        const WIN64 = 1;
        /// The callee has [that attribute](crate::Attributes::PRESERVE_NONE). This shares the bit of `NSW`.
        const PRESERVE_NONE = 1 << 1;
        /// The callee has [that attribute](crate::Attributes::TAILCC). This shares the bit of `EXACT`.
        const TAILCC = 1 << 2;
    }
}

impl Flags {
    /// All the fast-math flags.
    pub const FAST: Flags = Flags::from_bits_retain(0x7f << 3);
    /// The flags with which a call names its convention.
    pub const CONVENTIONS: Flags = Flags::WIN64.union(Flags::PRESERVE_NONE).union(Flags::TAILCC);
}

bitflags! {
    /// A set of floating-point classes, with LLVM's bit numbers.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FpClass: u16 {
        /// Signalling NaNs, and the invalid encodings of the x87 format.
        const SIGNALING_NAN = 1;
        /// Quiet NaNs.
        const QUIET_NAN = 1 << 1;
        /// −∞.
        const NEGATIVE_INFINITY = 1 << 2;
        /// Normal numbers below zero.
        const NEGATIVE_NORMAL = 1 << 3;
        /// Subnormal numbers below zero.
        const NEGATIVE_SUBNORMAL = 1 << 4;
        /// −0.
        const NEGATIVE_ZERO = 1 << 5;
        /// +0.
        const POSITIVE_ZERO = 1 << 6;
        /// Subnormal numbers above zero.
        const POSITIVE_SUBNORMAL = 1 << 7;
        /// Normal numbers above zero.
        const POSITIVE_NORMAL = 1 << 8;
        /// +∞.
        const POSITIVE_INFINITY = 1 << 9;
    }
}

impl FpClass {
    /// Both kinds of NaN.
    pub const NAN: FpClass = FpClass::SIGNALING_NAN.union(FpClass::QUIET_NAN);
    /// Both infinities.
    pub const INFINITY: FpClass = FpClass::NEGATIVE_INFINITY.union(FpClass::POSITIVE_INFINITY);
    /// Normal numbers of either sign.
    pub const NORMAL: FpClass = FpClass::NEGATIVE_NORMAL.union(FpClass::POSITIVE_NORMAL);
    /// Subnormal numbers of either sign.
    pub const SUBNORMAL: FpClass = FpClass::NEGATIVE_SUBNORMAL.union(FpClass::POSITIVE_SUBNORMAL);
    /// Both zeros.
    pub const ZERO: FpClass = FpClass::NEGATIVE_ZERO.union(FpClass::POSITIVE_ZERO);
    /// Everything but NaNs and infinities.
    pub const FINITE: FpClass = FpClass::NORMAL.union(FpClass::SUBNORMAL).union(FpClass::ZERO);
    /// From −∞ to −0.
    pub const NEGATIVE: FpClass = FpClass::from_bits_retain(0xf << 2);
    /// From +0 to +∞.
    pub const POSITIVE: FpClass = FpClass::from_bits_retain(0xf << 6);

    /// The classes of `-x`, for `x` in these.
    pub const fn negated(self) -> FpClass {
        let signed = ((self.bits() >> 2) as u8).reverse_bits() as u16;
        FpClass::from_bits_retain(signed << 2 | self.bits() & 3)
    }
}

impl Field for FpClass {
    const KIND: FieldKind = FieldKind::Immediate(&ImmediateKind::Range(0, 1023));
    type Given = FpClass;

    fn operand(mask: FpClass) -> Operand {
        Operand::Immediate(mask.bits().into())
    }

    fn read(operand: Operand) -> FpClass {
        FpClass::from_bits_retain(i64::read(operand) as u16)
    }
}

/// An alignment in bytes, which is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Align(u32);

impl Align {
    /// No alignment.
    pub const ONE: Align = Align(1);
    /// The largest alignment: 512 MiB.
    pub const MAX: Align = Align(1 << 29);

    /// `bytes`, if it is a power of two within the limit.
    #[inline]
    pub const fn new(bytes: u64) -> Option<Align> {
        if bytes.is_power_of_two() && bytes <= Align::MAX.0 as u64 { Some(Align(bytes as u32)) } else { None }
    }

    /// The first multiple of this from `size` on.
    #[inline]
    #[doc(hidden)]
    pub const fn round(self, size: u32) -> u32 {
        size.wrapping_add(self.0 - 1) & !(self.0 - 1)
    }

    /// The size of `ty`, rounded up to a power of two.
    #[inline]
    pub const fn of(ty: crate::Type) -> Align {
        Align(ty.bytes().next_power_of_two())
    }

    /// The alignment as a number.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.0
    }

    /// What is left of this alignment `offset` bytes further on.
    pub const fn at(self, offset: u64) -> Align {
        Align(1 << (offset | self.0 as u64).trailing_zeros())
    }
}

impl Field for Align {
    const KIND: FieldKind = FieldKind::Immediate(&ImmediateKind::Alignment);
    type Given = Align;

    #[inline]
    fn operand(align: Align) -> Operand {
        Operand::Immediate(align.0.into())
    }

    #[inline]
    fn read(operand: Operand) -> Align {
        Align(i64::read(operand) as u32)
    }
}

enumeration! {
    /// A comparison of integers or pointers, unsigned or signed.
    IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle }
}

impl IntPredicate {
    /// Whether the operands are read as signed.
    pub fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Sgt as u8
    }

    /// The same order on unsigned operands.
    pub fn unsigned(self) -> IntPredicate {
        IntPredicate::ALL[self as usize - if self.is_signed() { 4 } else { 0 }]
    }

    /// The predicate that gives the same answer when the operands change places.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The predicate that gives the opposite answer.
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }
}

enumeration! {
    /// A comparison of floats. Its number has one bit for each outcome that it accepts: equal, greater, less and
    /// unordered, from the lowest.
    FloatPredicate { False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True }
}

impl FloatPredicate {
    /// Whether the predicate holds for an outcome, where `None` is unordered.
    pub fn accepts(self, outcome: Option<std::cmp::Ordering>) -> bool {
        self as u8 & outcome.map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]) != 0
    }

    /// The predicate that gives the opposite answer.
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::ALL[self as usize ^ 15]
    }

    /// The predicate that gives the same answer when the operands change places.
    pub fn swapped(self) -> FloatPredicate {
        let bits = self as usize;
        FloatPredicate::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }
}

enumeration! {
    /// The ordering of an atomic access, as in C11.
    Ordering { Relaxed, Acquire, Release, AcqRel, SeqCst }
}

enumeration! {
    /// What an atomic read-modify-write computes, with LLVM's names.
    AtomicOp {
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, Umax, Umin, UincWrap, UdecWrap, UsubCond, UsubSat,
        Fadd, Fsub, Fmax, Fmin, Fmaximum, Fminimum,
    }
}
