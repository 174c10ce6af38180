//! The encoder: the instruction formats, addresses, relocations and jumps.

use crate::registers::*;
use gisel::native::emit::{Emit, Emitter};
use gisel::native::{Jumps, Plugins, Reference};
use gisel::{Address, Base, Block, Error, External, IntPredicate, Opcode, Operand, SymbolId};

pub const R_32: u32 = 1;
pub const R_64: u32 = 2;
const R_CALL_PLT: u32 = 19;
const R_GOT_HI20: u32 = 20;
const R_TLS_GOT_HI20: u32 = 21;
const R_PCREL_HI20: u32 = 23;
pub const R_PCREL_LO12_I: u32 = 24;
pub const R_32_PCREL: u32 = 57;

// The fixed bits of the instructions that the encoder adds by itself.
const LUI: u32 = 0x37;
const AUIPC: u32 = 0x17;
pub const ADDI: u32 = 0x13;
const ADDIW: u32 = 0x1b;
const SLLI: u32 = 0x1013;
const ADD: u32 = 0x33;
pub const SUB: u32 = 0x4000_0033;
pub const AND: u32 = 0x7033;
const LW: u32 = 0x2003;
pub const LD: u32 = 0x3003;
pub const SD: u32 = 0x3023;
pub const FLD: u32 = 0x3007;
pub const FSD: u32 = 0x3027;
pub const BEQ: u32 = 0x63;
const BLT: u32 = 0x4063;
const BLTU: u32 = 0x6063;
pub const JAL: u32 = 0x6f;
pub const JALR: u32 = 0x67;
/// This bit turns a branch into its opposite.
const OPPOSITE: u32 = 1 << 12;

pub type AnyEncode = fn(&mut Encoder, &[Operand], &[Operand]);
/// The type of the rows of an `instructions!` for RISC-V.
pub type Row = (Opcode, AnyEncode);

/// What `encode(...)` expands to: calls of the encoder's methods, separated by `;`.
#[macro_export]
macro_rules! word {
    ($e:ident; $($format:ident($($operand:expr),*));*) => {{ $($e.$format($($operand),*);)* }};
}
pub(crate) use word;

/// What the `encode` of a row writes to.
pub struct Encoder<'a> {
    pub(crate) emitter: Emitter<'a>,
    pub(crate) plugins: &'a Plugins<AnyEncode>,
}
gisel::holds_emitter!(Encoder.emitter);

/// The R format, which the others are variants of. `bits` are the fixed ones.
fn r_format(bits: u32, d: impl Into<u32>, a: impl Into<u32>, b: impl Into<u32>) -> u32 {
    bits | d.into() << 7 | a.into() << 15 | b.into() << 20
}

/// The twelve bits that an `addi` adds, and the rest, which a `lui` or an `auipc` makes.
fn split(number: i32) -> (i32, u32) {
    let low = number << 20 >> 20;
    (low, number.wrapping_sub(low) as u32)
}

/// The formats.
impl Encoder<'_> {
    pub(crate) fn nothing(&mut self) {}

    /// Appends an instruction that has no operands.
    pub fn word(&mut self, bits: u32) {
        self.out.text.bytes.extend(bits.to_le_bytes());
    }

    /// Appends an instruction in the R format. `bits` are the fixed ones.
    pub fn r(&mut self, bits: u32, d: impl Into<u32>, a: impl Into<u32>, b: impl Into<u32>) {
        self.word(r_format(bits, d, a, b));
    }

    /// Appends an instruction in the I format.
    pub fn i(&mut self, bits: u32, d: impl Into<u32>, a: impl Into<u32>, n: i32) {
        self.r(bits, d, a, n as u32);
    }

    /// Appends an instruction in the S format.
    pub fn s(&mut self, bits: u32, a: impl Into<u32>, b: impl Into<u32>, n: i32) {
        self.r(bits | (n as u32 >> 5) << 25, n as u32 & 31, a, b);
    }

    pub(crate) fn constant(&mut self, d: Gpr, number: i64) {
        let (low, high) = split(number as i32);
        if i64::from(low) == number {
            self.i(ADDI, d, ZERO, low);
        } else if i32::try_from(number).is_ok() {
            self.r(LUI | high, d, ZERO, ZERO);
            self.i(ADDIW, d, d, low);
        } else {
            let rest = number.wrapping_sub(low.into());
            self.constant(d, rest >> rest.trailing_zeros());
            self.i(SLLI, d, d, rest.trailing_zeros() as i32);
            self.i(ADDI, d, d, low);
        }
    }

    pub(crate) fn type_number(&mut self, d: Gpr, symbol: SymbolId) {
        let number = self.out.type_number(symbol);
        self.constant(d, number.into());
    }
}

/// Memory and symbols.
impl Encoder<'_> {
    /// `base + offset` with an offset of twelve bits. It may overwrite `t6`.
    fn near(&mut self, base: Gpr, offset: i32) -> (Gpr, i32) {
        let (low, high) = split(offset);
        if high == 0 {
            return (base, low);
        }
        word!(self; r(LUI | high, T6, ZERO, ZERO); r(ADD, T6, T6, base));
        (T6, low)
    }

    fn reach(&mut self, address: Address) -> (Gpr, i32) {
        if let Base::Symbol(symbol) = address.base() {
            let target = self.symbol(symbol);
            self.relative(R_PCREL_HI20, target, ADDI, T5);
            return self.near(T5, address.offset);
        }
        let Some((base, offset)) = self.locate(address.base()).filter(|_| address.index().is_none()) else {
            self.fail(Error::invalid("riscv64 has no such address"));
            return (SP, 0);
        };
        self.near(Gpr::of(base), offset.wrapping_add(address.offset))
    }

    pub(crate) fn add(&mut self, d: Gpr, a: Gpr, offset: i32) {
        let (base, offset) = self.near(a, offset);
        self.i(ADDI, d, base, offset);
    }

    /// Appends a load, with whatever it takes to reach `address`.
    pub fn load(&mut self, bits: u32, d: impl Into<u32>, address: Address) {
        let (base, offset) = self.reach(address);
        self.i(bits, d, base, offset);
    }

    /// Appends a store, with whatever it takes to reach `address`.
    pub fn store(&mut self, bits: u32, address: Address, a: impl Into<u32>) {
        let (base, offset) = self.reach(address);
        self.s(bits, base, a, offset);
    }

    /// An `auipc`, and the instruction `bits` that adds the rest of the distance.
    fn relative(&mut self, kind: u32, target: Reference, bits: u32, d: Gpr) {
        self.out.relocate_next(kind, target.clone());
        self.r(AUIPC, d, ZERO, ZERO);
        self.out.relocate_next(R_PCREL_LO12_I, target);
        self.i(bits, d, d, 0);
    }

    pub(crate) fn load_from_got(&mut self, d: Gpr, target: Reference) {
        self.relative(R_GOT_HI20, target, LD, d);
    }

    pub(crate) fn symbol_from_got(&mut self, d: Gpr, symbol: SymbolId) {
        let target = self.symbol(symbol);
        self.load_from_got(d, target);
    }

    pub(crate) fn external_from_got(&mut self, d: Gpr, name: External) {
        self.load_from_got(d, self.external(name));
    }

    /// The initial-exec model: the variable's offset from `tp` is in the GOT.
    pub(crate) fn thread_local_address(&mut self, d: Gpr, symbol: SymbolId) {
        let target = self.thread_local(symbol);
        word!(self; relative(R_TLS_GOT_HI20, target, LD, d); r(ADD, d, d, TP));
    }

    pub(crate) fn call(&mut self, target: Reference) {
        self.out.relocate_next(R_CALL_PLT, target);
        word!(self; r(AUIPC, RA, ZERO, ZERO); i(JALR, RA, RA, 0));
    }

    pub(crate) fn call_external(&mut self, name: External) {
        self.call(self.external(name));
    }
}

/// The kind of a jump is its first instruction with no distance: a `jal`, or this branch.
pub fn branch_kind(bits: u32, a: Gpr, b: Gpr) -> u32 {
    r_format(bits, ZERO, a, b)
}

/// The size of an instruction, and how far a branch and a `jal` reach. An `auipc` reaches the rest.
const SIZE: u8 = 4;
const BRANCH_REACH: u32 = 1 << 12;
const JAL_REACH: u32 = (1 << 20) - 16;

pub const JUMPS: Jumps = Jumps {
    size: |kind, distance| match distance.unsigned_abs() {
        ..BRANCH_REACH => SIZE,
        BRANCH_REACH..JAL_REACH => SIZE + SIZE * u8::from(kind != JAL),
        _ => 2 * SIZE + SIZE * u8::from(kind != JAL),
    },
    write: write_jump,
    pad: |bytes, size| bytes.extend(ADDI.to_le_bytes().repeat((size / SIZE).into())),
};

fn write_jump(bytes: &mut Vec<u8>, kind: u32, distance: i32, size: u8) {
    let b_format = |bits: u32, n: u32| bits | n >> 12 << 31 | (n & 0x7e0) << 20 | (n & 0x1e) << 7 | (n & 0x800) >> 4;
    let j_format = |bits: u32, n: u32| bits | n >> 20 << 31 | (n & 0x7fe) << 20 | (n & 0x800) << 9 | n & 0xf_f000;
    let (low, high) = split(distance);
    match (kind, size) {
        (JAL, SIZE) => bytes.extend(j_format(JAL, distance as u32).to_le_bytes()),
        (JAL, _) => {
            bytes.extend(r_format(AUIPC | high, T6, ZERO, ZERO).to_le_bytes());
            bytes.extend(r_format(JALR, ZERO, T6, low as u32).to_le_bytes());
        }
        (_, SIZE) => bytes.extend(b_format(kind, distance as u32).to_le_bytes()),
        // A branch that does not reach becomes its opposite, over a jump.
        _ => {
            bytes.extend(b_format(kind ^ OPPOSITE, size.into()).to_le_bytes());
            write_jump(bytes, JAL, distance - i32::from(SIZE), size - SIZE);
        }
    }
}

/// Jumps.
impl Encoder<'_> {
    pub(crate) fn branch_if(&mut self, predicate: IntPredicate, a: Gpr, b: Gpr, yes: Block, no: Block) {
        let bits = match predicate {
            IntPredicate::Eq => BEQ,
            IntPredicate::Ne => BEQ ^ OPPOSITE,
            IntPredicate::Slt => BLT,
            IntPredicate::Sge => BLT ^ OPPOSITE,
            IntPredicate::Ult => BLTU,
            IntPredicate::Uge => BLTU ^ OPPOSITE,
            _ => return self.branch_if(predicate.swapped(), b, a, yes, no),
        };
        let kind = branch_kind(bits, a, b);
        self.branch(kind, kind ^ OPPOSITE, yes, no);
    }

    /// Jumps through a table of distances from its own start.
    pub(crate) fn through_table(&mut self, index: Gpr, targets: impl Iterator<Item = Block>) {
        let table = self.jump_table(targets);
        self.relative(R_PCREL_HI20, table, ADDI, T6);
        word!(self; i(SLLI, T5, index, 2); r(ADD, T5, T5, T6); i(LW, T5, T5, 0));
        word!(self; r(ADD, T6, T6, T5); i(JALR, ZERO, T6, 0));
    }
}
