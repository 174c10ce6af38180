//! Registers, their banks, and the condition codes.

use crate::features::Features;
use crate::instructions::*;
use gisel::dsl::Field;
use gisel::{
    Address, Bank, FloatPredicate, IndexExtension, IntPredicate, Opcode, Operand, Register, RegisterSet, Type, Value,
    enumeration,
};

// General registers have the numbers of their encodings. The 32 vector registers follow, and then the masks.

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

const FIRST_VECTOR: u8 = 16;
const FIRST_MASK: u8 = 48;
pub const XMM_BYTES: u32 = 16;
pub const YMM_BYTES: u32 = 32;

/// The vector register of this number, at any width.
pub const fn xmm(number: usize) -> Register {
    Register::new(FIRST_VECTOR + number as u8)
}

/// The mask register of this number.
pub const fn k(number: usize) -> Register {
    Register::new(FIRST_MASK + number as u8)
}

pub const NAMES: [&str; 56] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
    "xmm14", "xmm15", "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",
    "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
];

const NONE: RegisterSet = RegisterSet::of(&[]);
const SCRATCH: RegisterSet = RegisterSet::range(0, 2).union(RegisterSet::range(6, 11));
/// The vector registers that every encoding reaches, and all that EVEX does.
pub const VECTORS: RegisterSet = RegisterSet::range(FIRST_VECTOR, FIRST_VECTOR + 15);
pub(crate) const ALL_VECTORS: RegisterSet = RegisterSet::range(FIRST_VECTOR, FIRST_MASK - 1);
/// `k0` cannot mask an instruction, so it is left to the rows as a temporary.
const MASKS: RegisterSet = RegisterSet::range(FIRST_MASK + 1, FIRST_MASK + 7);
/// What a call may overwrite on a CPU without AVX-512, and on any.
pub const PLAIN_VOLATILE: RegisterSet = SCRATCH.union(VECTORS);
pub const VOLATILE: RegisterSet = SCRATCH.union(ALL_VECTORS).union(MASKS);
/// What a function must give back as it found it.
pub const PRESERVED: RegisterSet =
    RegisterSet::range(3, 3).union(RegisterSet::range(5, 5)).union(RegisterSet::range(12, 15));

/// An integer that is narrower than its register has unspecified bits above it.
pub static GPR_BANK: Bank =
    Bank::new("gpr", Type::I64, SCRATCH, PRESERVED, [Mov64::OPCODE, Load64::OPCODE, Store64::OPCODE]);

macro_rules! vector_banks {
    ($($bank:ident, $extension:ident = $name:literal, $lanes:literal, [$($row:ident),*];)*) => {$(
        pub static $bank: Bank =
            Bank::new($name, Type::I64.vector($lanes), VECTORS, NONE, [$($row::OPCODE),*]).extended_to(&$extension);
        static $extension: Bank = Bank::new($name, Type::I64.vector($lanes), ALL_VECTORS, NONE, [$($row::OPCODE),*]);
    )*};
}

vector_banks! {
    XMM_BANK, ALL_XMM = "xmm", 2, [Mov128, Load128, Store128];
    YMM_BANK, ALL_YMM = "ymm", 4, [Mov256, Load256, Store256];
    ZMM_BANK, ALL_ZMM = "zmm", 8, [Mov512, Load512, Store512];
}

/// A vector of i1 has unspecified bits above its lanes. Without AVX-512BW only 16 bits of a register are kept.
pub static MASK_BANK: Bank =
    Bank::new("mask", Type::I64, MASKS, NONE, [MovMask::OPCODE, LoadMask::OPCODE, StoreMask::OPCODE]);
/// An f80 lives in a stack slot, so the x87 stack is empty between instructions.
pub static X87_BANK: Bank = Bank::new("x87", Type::F80, NONE, NONE, [Mov80::OPCODE, Load80::OPCODE, Store80::OPCODE]);

pub static BANKS: [&Bank; 6] = [&GPR_BANK, &XMM_BANK, &YMM_BANK, &ZMM_BANK, &MASK_BANK, &X87_BANK];

/// The number that encodes `register` among those of its kind.
#[inline]
pub const fn number(register: Register) -> u8 {
    match register.index() as u8 {
        index @ ..FIRST_VECTOR => index,
        index @ FIRST_VECTOR..FIRST_MASK => index - FIRST_VECTOR,
        index => index - FIRST_MASK,
    }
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
fn encoding<const FIRST: u8>(operand: Operand) -> u8 {
    (Value::read(operand).index() as u8).wrapping_sub(FIRST) % 32
}

gisel::register_classes! {
    Gpr(u8) in GPR_BANK = encoding::<0>, holds(Int | Pointer + Scalar);
    Xmm(u8) in XMM_BANK = encoding::<FIRST_VECTOR>, holds(Float | Vector), needs = Features::SSE2;
    Ymm(u8) in YMM_BANK = encoding::<FIRST_VECTOR>, holds(Float | Vector), needs = Features::AVX;
    Zmm(u8) in ZMM_BANK = encoding::<FIRST_VECTOR>, holds(Float | Vector), needs = Features::AVX512F;
    Mask(u8) in MASK_BANK = encoding::<FIRST_MASK>, holds(Int + Vector), needs = Features::AVX512F;
    X87(Address) in X87_BANK = Address::read, holds(Float + Scalar), needs = Features::X87;
}

enumeration! {
    /// A condition code, with the number of its encoding.
    Cond { O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G }
}

enumeration! {
    /// Whether vectors of more than 128 bits cross a call or a return.
    Crossing { Xmm, Ymm }
}

enumeration! {
    /// A predicate of `vpcmp`, with the number of its encoding.
    Order { Eq, Lt, Le, False, Ne, Ge, Gt, True }
}

enumeration! {
    /// The size of what the indices of a gather or a scatter count, with the number of its encoding.
    Scale { Bytes, Words, Doublewords, Quadwords }
}

enumeration! {
    /// The longest register of a row that serves vectors of any length. Such a row calls them all `Xmm`.
    Length { Xmm, Ymm, Zmm }
}

impl Length {
    /// Its bits.
    pub fn bits(self) -> u32 {
        128 << self as u32
    }
}

impl Scale {
    /// The scale of indices that are shifted left by `shift`, which is at most 3.
    pub fn of(shift: u8) -> Scale {
        Scale::ALL[usize::from(shift)]
    }
}

impl Order {
    /// The predicate, apart from its sign.
    pub fn of(predicate: IntPredicate) -> Order {
        use Order::*;
        [Eq, Ne, Gt, Ge, Lt, Le, Gt, Ge, Lt, Le][predicate as usize]
    }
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
