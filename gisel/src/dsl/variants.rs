//! The other encodings that a row may declare. `-O2` turns selected instructions into these.

use super::{Field, Properties};
use crate::{Address, Attributes, Function, Inst, Opcode, Operand};

/// What a row says of its variants. A number of bits is 0 where the row has no such variant.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Variants {
    /// The features with which it takes masks, broadcasts and the registers of extended banks, or else all bits.
    pub extended: u64,
    /// The operand that may be an address, and the bits that the row then reads.
    pub memory: Option<(u8, u16)>,
    /// The bits of a lane, if that operand may be one lane that stands for all.
    pub broadcast: u8,
    /// The bits of the result that one bit of a further mask governs.
    pub masked: u8,
    /// The bits of a lane, if the row only takes `(mask, yes)` or `(mask, yes, no)` lane by lane.
    pub selects: u8,
    /// The bits that the row reads from its one operand, if it only puts them lowest in its result.
    pub loads: u16,
    /// The same, if it only puts them in every lane.
    pub splats: u8,
}

impl Variants {
    pub const NONE: Variants =
        Variants { extended: u64::MAX, memory: None, broadcast: 0, masked: 0, selects: 0, loads: 0, splats: 0 };
}

impl Opcode {
    /// Whether a CPU with `features` has the row's extended encoding.
    #[doc(hidden)]
    pub fn is_extended(self, features: u64) -> bool {
        self.declaration().variants.extended & !features == 0
    }
}

impl Function {
    /// The position of the operand that the first result of the machine instruction `inst` overwrites.
    #[inline(always)]
    pub fn tied(&self, inst: Inst) -> Option<usize> {
        let opcode = self.opcode(inst);
        if opcode.is(Properties::RELAXED.union(Properties::MASKED)) {
            return self.tied_in_variant(inst);
        }
        opcode.declaration().tied
    }

    fn tied_in_variant(&self, inst: Inst) -> Option<usize> {
        let opcode = self.opcode(inst);
        let is_lifted = opcode.is(Properties::RELAXED) && self.attributes.contains(Attributes::RELAXED);
        let old = opcode.operand_count() + 1;
        opcode.declaration().tied.filter(|_| !is_lifted).or((old < self.operands(inst).len()).then_some(old))
    }

    /// The position of the operand of `opcode` that may be a register or an address in this function.
    #[inline]
    pub fn memory_operand(&self, opcode: Opcode) -> Option<usize> {
        let (at, _) = opcode.declaration().variants.memory?;
        (!opcode.is(Properties::RELAXED) || self.attributes.contains(Attributes::RELAXED)).then_some(at.into())
    }
}

/// What an encoder gets for an operand that is declared as `Class | Address`.
#[derive(Clone, Copy)]
pub enum RegisterOrMemory<Class> {
    /// The operand is in this register.
    Register(Class),
    /// It is at this address.
    Memory(Address),
}

impl<Class: Field> RegisterOrMemory<Class> {
    /// Reads an operand that the verifier has accepted.
    #[inline]
    pub fn read(operand: Operand) -> Self {
        match operand {
            Operand::Address(address) => RegisterOrMemory::Memory(address),
            _ => RegisterOrMemory::Register(Class::read(operand)),
        }
    }
}

impl<Class: Into<u8>> From<RegisterOrMemory<Class>> for u8 {
    /// The number of the register, for the encoding that a `relaxed` row has where it cannot take an address.
    #[inline]
    fn from(operand: RegisterOrMemory<Class>) -> u8 {
        match operand {
            RegisterOrMemory::Register(register) => register.into(),
            RegisterOrMemory::Memory(_) => 0,
        }
    }
}
