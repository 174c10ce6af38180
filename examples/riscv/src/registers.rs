//! Registers, their banks, and the type of an immediate.

use crate::instructions::*;
use gisel::dsl::{Field, FieldKind, ImmediateKind};
use gisel::{Bank, Operand, Register, RegisterSet, Type, Value};

// The numbers are those of DWARF: x0 to x31, and then f0 to f31.
#[rustfmt::skip]
pub const NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

pub const ZERO: Gpr = Gpr(0);
pub const RA: Gpr = Gpr(1);
pub const SP: Gpr = Gpr(2);
pub const TP: Gpr = Gpr(4);
/// The frame pointer.
pub const S0: Gpr = Gpr(8);
/// The encoder keeps these two for offsets and jumps that do not fit one instruction.
pub const T5: Gpr = Gpr(30);
pub const T6: Gpr = Gpr(31);
/// `a0` to `a7`, and `fa0` to `fa7`.
pub const ARGUMENTS: [Register; 8] = RegisterSet::range(10, 17).to_array();
pub const FLOAT_ARGUMENTS: [Register; 8] = RegisterSet::range(42, 49).to_array();

const SCRATCH: RegisterSet =
    RegisterSet::range(5, 7).union(RegisterSet::range(10, 17)).union(RegisterSet::range(28, 29));
const SAVED: RegisterSet = RegisterSet::range(8, 9).union(RegisterSet::range(18, 27));
const FLOAT_SCRATCH: RegisterSet =
    RegisterSet::range(32, 39).union(RegisterSet::range(42, 49)).union(RegisterSet::range(60, 63));
const FLOAT_SAVED: RegisterSet = RegisterSet::range(40, 41).union(RegisterSet::range(50, 59));
/// What a call may overwrite, and what a function gives back as it found it.
pub const VOLATILE: RegisterSet = SCRATCH.union(FLOAT_SCRATCH);
pub const PRESERVED: RegisterSet = SAVED.union(FLOAT_SAVED);

/// An integer that is narrower than its register has unspecified bits above it.
pub static GPR_BANK: Bank = Bank::new("gpr", Type::I64, SCRATCH, SAVED, [Mv::OPCODE, Ld::OPCODE, Sd::OPCODE]);
pub static FPR_BANK: Bank =
    Bank::new("fpr", Type::F64, FLOAT_SCRATCH, FLOAT_SAVED, [Fmv::OPCODE, FloadD::OPCODE, FstoreD::OPCODE]);

/// The number of `register` within its bank.
pub fn encoding(register: Register) -> u32 {
    register.index() as u32 % 32
}

gisel::register_classes! {
    Gpr(u32) in GPR_BANK = |operand| Value::read(operand).register().map_or(0, encoding), holds(Int | Pointer);
    Fpr(u32) in FPR_BANK = |operand| Value::read(operand).register().map_or(0, encoding), holds(Float);
}

impl Gpr {
    /// The operand that is `register`.
    pub fn of(register: Register) -> Gpr {
        Gpr(encoding(register))
    }

    /// The register that it is.
    pub const fn register(self) -> Register {
        Register::new(self.0 as u8)
    }
}

/// An immediate of twelve bits. The verifier, and so the rule checker, refuses any other.
#[derive(Clone, Copy)]
pub struct Imm12(pub i32);

impl Field for Imm12 {
    const KIND: FieldKind = FieldKind::Immediate(&ImmediateKind::Range(-2048, 2047));
    type Given = i64;

    fn operand(number: i64) -> Operand {
        Operand::Immediate(number)
    }

    fn read(operand: Operand) -> Imm12 {
        Imm12(i32::read(operand))
    }
}
