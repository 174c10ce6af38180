//! Physical registers, sets of them, and what instructions overwrite in them.

use super::{Function, Inst, Operand};
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

/// A physical register, numbered by its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(u8);

impl Register {
    /// How many registers a target may have.
    pub const COUNT: u8 = u64::BITS as u8;

    /// The register `number`, which is below 64.
    #[inline]
    pub const fn new(number: u8) -> Register {
        assert!(number < Register::COUNT, "a target has at most 64 registers");
        Register(number)
    }

    /// The number that its target gave it.
    #[inline]
    pub const fn index(self) -> usize {
        // The remainder changes nothing, and spares the tables that are indexed by register their bounds checks.
        (self.0 % Register::COUNT) as usize
    }
}

/// A set of physical registers. `|`, `&` and `-` give the union, the intersection and the difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(pub(crate) u64);

impl RegisterSet {
    /// The set of no registers.
    pub const EMPTY: RegisterSet = RegisterSet(0);
    pub(crate) const ALL: RegisterSet = RegisterSet(u64::MAX);

    /// The set of `registers`.
    pub const fn of(registers: &[Register]) -> RegisterSet {
        match registers {
            [] => RegisterSet::EMPTY,
            [first, rest @ ..] => RegisterSet(1 << first.0).union(RegisterSet::of(rest)),
        }
    }

    /// The registers with the numbers from `first` to `last`.
    pub const fn range(first: u8, last: u8) -> RegisterSet {
        RegisterSet(u64::MAX >> (Register::COUNT - 1 - last) >> first << first)
    }

    /// The registers in either set.
    #[inline]
    pub const fn union(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 | other.0)
    }

    /// Whether the set has no registers.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether `register` is in the set.
    #[inline]
    pub const fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    /// The register with the lowest number.
    #[inline]
    pub const fn first(self) -> Option<Register> {
        if self.is_empty() { None } else { Some(Register(self.0.trailing_zeros() as u8)) }
    }

    /// The register with the highest number.
    #[inline]
    pub const fn last(self) -> Option<Register> {
        if self.is_empty() { None } else { Some(Register(self.0.ilog2() as u8)) }
    }

    /// The registers, lowest number first.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    /// Adds `register` if `condition` holds, with no branch.
    #[inline]
    pub(crate) fn insert_if(&mut self, register: Register, condition: bool) {
        self.0 |= u64::from(condition) << register.0;
    }
}

impl From<Register> for RegisterSet {
    #[inline]
    fn from(register: Register) -> RegisterSet {
        RegisterSet(1 << register.0)
    }
}

impl From<Option<Register>> for RegisterSet {
    #[inline]
    fn from(register: Option<Register>) -> RegisterSet {
        register.map_or(RegisterSet::EMPTY, RegisterSet::from)
    }
}

macro_rules! set_operator {
    ($Operator:ident::$method:ident, $Assign:ident::$assign:ident, |$a:ident, $b:ident| $bits:expr) => {
        impl<T: Into<RegisterSet>> $Operator<T> for RegisterSet {
            type Output = RegisterSet;

            #[inline(always)]
            fn $method(self, other: T) -> RegisterSet {
                let RegisterSet($a) = self;
                let RegisterSet($b) = other.into();
                RegisterSet($bits)
            }
        }

        impl<T: Into<RegisterSet>> $Assign<T> for RegisterSet {
            #[inline(always)]
            fn $assign(&mut self, other: T) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitOr::bitor, BitOrAssign::bitor_assign, |a, b| a | b);
set_operator!(BitAnd::bitand, BitAndAssign::bitand_assign, |a, b| a & b);
set_operator!(Sub::sub, SubAssign::sub_assign, |a, b| a & !b);

/// Registers that an instruction overwrites, either wholly or above their low bits.
///
/// A value may stay in such a register if its type fits in the bits that are spared. The bits above its type are then
/// unspecified, so no rule may count on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
// The low alignment lets this fit in an operand beside its tag.
#[repr(C, packed(4))]
pub struct Clobber {
    registers: RegisterSet,
    spared_bits: u32,
}

impl Clobber {
    /// No registers.
    pub const NONE: Clobber = Clobber::whole(RegisterSet::EMPTY);

    /// All the bits of `registers`.
    pub const fn whole(registers: RegisterSet) -> Clobber {
        Clobber::above(0, registers)
    }

    /// All but the low `spared_bits` of `registers`.
    pub const fn above(spared_bits: u32, registers: RegisterSet) -> Clobber {
        Clobber { registers, spared_bits }
    }

    /// The registers.
    #[inline]
    pub const fn registers(self) -> RegisterSet {
        self.registers
    }

    /// How many low bits of each register keep their contents.
    #[inline]
    pub const fn spared_bits(self) -> u32 {
        self.spared_bits
    }
}

/// All that one instruction overwrites, apart from its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clobbers {
    pub(crate) whole: RegisterSet,
    /// Where clobbers spare different numbers of bits, the least counts for all their registers.
    pub(crate) partial: Clobber,
}

impl Clobbers {
    #[inline]
    pub(crate) fn add(&mut self, clobber: Clobber) {
        if clobber.spared_bits == 0 {
            self.whole |= clobber.registers();
        } else if self.partial.registers().is_empty() {
            self.partial = clobber;
        } else {
            let spared_bits = clobber.spared_bits().min(self.partial.spared_bits());
            self.partial = Clobber::above(spared_bits, clobber.registers() | self.partial.registers());
        }
    }

    /// The registers in which any bit may change.
    #[inline]
    pub fn any(self) -> RegisterSet {
        self.whole | self.partial.registers()
    }

    /// The registers in which some of the low `bits` may change, so that a value of that size does not survive there.
    #[inline]
    pub fn within(self, bits: u32) -> RegisterSet {
        if bits > self.partial.spared_bits() { self.any() } else { self.whole }
    }
}

impl Function {
    /// All that `inst` overwrites apart from its results: the clobbers of its opcode, and those among its operands.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> Clobbers {
        let opcode = self.opcode(inst);
        if !opcode.is_constrained() {
            return Clobbers::default();
        }
        let mut clobbers = opcode.clobbers();
        for &operand in self.operands(inst) {
            if let Operand::Clobber(clobber) = operand {
                clobbers.add(clobber);
            }
        }
        clobbers
    }
}
