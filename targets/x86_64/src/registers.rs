//! Registers, their banks, and the condition codes.

use crate::features::Features;
use crate::instructions::*;
use gisel::dsl::Field;
use gisel::{
    Address, Bank, FloatPredicate, IndexExtension, IntPredicate, Opcode, Operand, Register, RegisterSet, Type, Value,
    enumeration,
};

// General registers have the numbers of their encodings, and vector registers follow from 16 on.

/// The register `rax`.
pub const RAX: Register = Register::new(0);
/// The register `rcx`.
pub const RCX: Register = Register::new(1);
/// The register `rdx`.
pub const RDX: Register = Register::new(2);
/// The register `rbx`.
pub const RBX: Register = Register::new(3);
pub const RSP: Register = Register::new(4);
pub const RBP: Register = Register::new(5);
/// The register `rsi`.
pub const RSI: Register = Register::new(6);
/// The register `rdi`.
pub const RDI: Register = Register::new(7);
/// The register `r8`.
pub const R8: Register = Register::new(8);
/// The register `r9`.
pub const R9: Register = Register::new(9);
/// The register `r10`.
pub const R10: Register = Register::new(10);
/// The register `r11`.
pub const R11: Register = Register::new(11);

const REGISTERS_OF_A_KIND: u8 = 16;
pub const XMM_BYTES: u32 = 16;
pub const YMM_BYTES: u32 = 32;

/// The vector register of this number, at any width.
pub const fn xmm(number: usize) -> Register {
    Register::new(REGISTERS_OF_A_KIND + number as u8)
}

pub const NAMES: [&str; 32] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
    "xmm14", "xmm15",
];

const NONE: RegisterSet = RegisterSet::of(&[]);
const SCRATCH: RegisterSet = RegisterSet::range(0, 2).union(RegisterSet::range(6, 11));
pub const VECTORS: RegisterSet = RegisterSet::range(16, 31);
/// What a call may overwrite.
pub const VOLATILE: RegisterSet = SCRATCH.union(VECTORS);
/// What a function must give back as it found it.
pub const PRESERVED: RegisterSet =
    RegisterSet::range(3, 3).union(RegisterSet::range(5, 5)).union(RegisterSet::range(12, 15));

/// An integer that is narrower than its register has unspecified bits above it.
pub static GPR_BANK: Bank =
    Bank::new("gpr", Type::I64, SCRATCH, PRESERVED, [Mov64::OPCODE, Load64::OPCODE, Store64::OPCODE]);
pub static XMM_BANK: Bank =
    Bank::new("xmm", Type::I64.vector(2), VECTORS, NONE, [Mov128::OPCODE, Load128::OPCODE, Store128::OPCODE]);
pub static YMM_BANK: Bank =
    Bank::new("ymm", Type::I64.vector(4), VECTORS, NONE, [Mov256::OPCODE, Load256::OPCODE, Store256::OPCODE]);
/// An f80 lives in a stack slot, so the x87 stack is empty between instructions.
pub static X87_BANK: Bank = Bank::new("x87", Type::F80, NONE, NONE, [Mov80::OPCODE, Load80::OPCODE, Store80::OPCODE]);

pub static BANKS: [&Bank; 4] = [&GPR_BANK, &XMM_BANK, &YMM_BANK, &X87_BANK];

/// The number that encodes `register` among those of its kind.
#[inline]
pub const fn number(register: Register) -> u8 {
    register.index() as u8 % REGISTERS_OF_A_KIND
}

/// Whether a SIB byte can hold the index of `address`: a whole general register other than rsp, scaled by at most 8.
pub fn is_encodable(_: Opcode, address: Address) -> bool {
    const MAX_SHIFT: u32 = 3;
    address.index().is_none_or(|(index, shift)| {
        let is_general = index.register().is_none_or(|register| GPR_BANK.registers().contains(register));
        is_general && shift <= MAX_SHIFT && address.extension() == IndexExtension::None
    })
}

#[inline]
fn encoding(operand: Operand) -> u8 {
    Value::read(operand).index() as u8 % REGISTERS_OF_A_KIND
}

gisel::register_classes! {
    Gpr(u8) in GPR_BANK = encoding, holds(Int | Pointer + Scalar);
    Xmm(u8) in XMM_BANK = encoding, holds(Float | Vector), needs = Features::SSE2;
    Ymm(u8) in YMM_BANK = encoding, holds(Float | Vector), needs = Features::AVX;
    X87(Address) in X87_BANK = Address::read, holds(Float + Scalar), needs = Features::X87;
}

enumeration! {
    /// A condition code, with the number of its encoding.
    Cond { O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G }
}

enumeration! {
    /// The widest vector registers that cross a call or a return.
    Crossing { Xmm, Ymm }
}

impl Cond {
    /// The condition that holds where this does not.
    pub fn inverse(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }

    /// What holds after `cmp a, b` if `predicate` does.
    pub fn of(predicate: IntPredicate) -> Cond {
        use Cond::*;
        [E, Ne, A, Ae, B, Be, G, Ge, L, Le][predicate as usize]
    }

    /// What holds after `ucomis a, b` if `predicate` does, where one condition can say it.
    pub fn of_float(predicate: FloatPredicate) -> Cond {
        match predicate {
            FloatPredicate::Ogt => Cond::A,
            FloatPredicate::Oge => Cond::Ae,
            FloatPredicate::One => Cond::Ne,
            FloatPredicate::Ord => Cond::Np,
            FloatPredicate::Uno => Cond::P,
            FloatPredicate::Ueq => Cond::E,
            FloatPredicate::Ult => Cond::B,
            _ => Cond::Be,
        }
    }
}

impl Gpr {
    /// The operand that is `register`.
    pub const fn of(register: Register) -> Gpr {
        Gpr(register.index() as u8)
    }

    /// The memory that the register points to.
    pub fn pointee(self) -> Address {
        Address::new(gisel::Base::Value(self.value()))
    }

    /// The register as a part of an [`Address`].
    pub fn value(self) -> Value {
        Value::physical(Register::new(self.0))
    }
}
