//! Encoding of allocated functions: the instruction formats, addresses, relocations and jumps.

use crate::frame::Frame;
use crate::instructions::ROWS;
use crate::registers::*;
use gisel::native::{Assembly, Encoders, Jumps, Reference, Relocation};
use gisel::{Address, Base, Block, Error, External, Function, IntPredicate, Module, Opcode, Operand, Result, SymbolId};
use std::sync::LazyLock;

pub const R_64: u32 = 2;
const R_CALL_PLT: u32 = 19;
const R_GOT_HI20: u32 = 20;
const R_TLS_GOT_HI20: u32 = 21;
const R_PCREL_HI20: u32 = 23;
pub const R_PCREL_LO12_I: u32 = 24;
pub const R_32_PCREL: u32 = 57;

type Encode = fn(&mut Encoder, &[Operand], &[Operand]);
pub type Row = (Opcode, Encode);

/// What `encode(...)` expands to: calls of the encoder's methods, separated by `;`.
macro_rules! word {
    ($e:ident; $($format:ident($($operand:expr),*));*) => {{ $($e.$format($($operand),*);)* }};
}
pub(crate) use word;

pub struct Encoder<'a> {
    module: &'a Module,
    pub function: &'a Function,
    pub frame: &'a Frame,
    pub out: &'a mut Assembly,
    /// The block after the current one.
    next: Option<Block>,
    fault: Option<Error>,
}

pub fn function(module: &Module, function: &Function, out: &mut Assembly) -> Result<()> {
    static ENCODERS: LazyLock<Encoders<Encode>> = LazyLock::new(|| Encoders::new(ROWS));
    let frame = &Frame::new(function)?;
    let e = &mut Encoder { module, function, frame, out, next: None, fault: None };
    e.prologue();
    for block in function.blocks() {
        e.out.bind(block.into());
        e.next = function.next_block(block);
        for inst in function.insts(block) {
            match ENCODERS.get(function.opcode(inst)) {
                Some(encode) => encode(e, function.results(inst), function.operands(inst)),
                None => {
                    e.fault = Some(Error::invalid(format!("{} is no instruction of riscv64", function.opcode(inst))))
                }
            }
            e.fault.take().map_or(Ok(()), |fault| Err(fault.at(function.location(inst))))?;
        }
    }
    Ok(())
}

/// The twelve bits that an `addi` adds, and the rest, which a `lui` or an `auipc` makes.
fn split(number: i32) -> (i32, u32) {
    let low = number << 20 >> 20;
    (low, number.wrapping_sub(low) as u32)
}

/// The formats. `bits` are the fixed ones.
impl Encoder<'_> {
    pub fn nothing(&mut self) {}

    pub fn word(&mut self, bits: u32) {
        self.out.text.bytes.extend(bits.to_le_bytes());
    }

    pub fn r(&mut self, bits: u32, d: impl Into<u32>, a: impl Into<u32>, b: impl Into<u32>) {
        self.word(bits | d.into() << 7 | a.into() << 15 | b.into() << 20);
    }

    pub fn i(&mut self, bits: u32, d: impl Into<u32>, a: impl Into<u32>, n: i32) {
        self.r(bits, d, a, n as u32 & 0xfff);
    }

    pub fn s(&mut self, bits: u32, a: impl Into<u32>, b: impl Into<u32>, n: i32) {
        self.r(bits | (n as u32 >> 5) << 25, n as u32 & 31, a, b);
    }

    pub fn constant(&mut self, d: u32, number: i64) {
        let low = number << 52 >> 52;
        if low == number {
            self.i(0x13, d, ZERO, low as i32);
        } else if let Ok(number) = i32::try_from(number) {
            self.word(0x37 | d << 7 | split(number).1);
            self.i(0x1b, d, d, low as i32);
        } else {
            let zeros = number.wrapping_sub(low).trailing_zeros();
            self.constant(d, number.wrapping_sub(low) >> zeros);
            self.i(0x1013, d, d, zeros as i32);
            self.i(0x13, d, d, low as i32);
        }
    }
}

/// Memory and symbols.
impl Encoder<'_> {
    /// `base + offset` with an offset of twelve bits. It may overwrite `t6`.
    pub fn near(&mut self, base: u32, offset: i32) -> (u32, i32) {
        let (low, high) = split(offset);
        if high != 0 {
            self.word(0x37 | T6 << 7 | high);
            self.r(0x33, T6, T6, base);
        }
        (if high == 0 { base } else { T6 }, low)
    }

    fn reach(&mut self, address: Address) -> (u32, i32) {
        let (base, offset) = match address.base() {
            Base::Value(base) if address.index().is_none() => (base.index() as u32 & 31, 0),
            Base::Slot(slot) if address.index().is_none() => self.frame.locate(self.frame.slots[slot.index()]),
            Base::Incoming if address.index().is_none() => self.frame.locate(0),
            Base::Outgoing if address.index().is_none() => (SP, 0),
            Base::Symbol(symbol) => {
                let target = self.symbol(symbol, false);
                self.relative(R_PCREL_HI20, target, 0x13, T5);
                (T5, 0)
            }
            _ => {
                self.fault = Some(Error::invalid("riscv64 has no such address"));
                (SP, 0)
            }
        };
        self.near(base, offset.wrapping_add(address.offset))
    }

    pub fn load(&mut self, bits: u32, d: impl Into<u32>, address: Address) {
        let (base, offset) = self.reach(address);
        self.i(bits, d, base, offset);
    }

    pub fn store(&mut self, bits: u32, address: Address, a: impl Into<u32>) {
        let (base, offset) = self.reach(address);
        self.s(bits, base, a, offset);
    }

    fn symbol(&mut self, symbol: SymbolId, thread_local: bool) -> Reference {
        if self.module[symbol].thread_local != thread_local {
            self.fault = Some(Error::invalid("G_THREAD_LOCAL, and nothing else, takes a thread-local variable"));
        }
        Reference::Symbol(symbol)
    }

    fn external(&self, name: External) -> Reference {
        Reference::External(self.function.external_name(name).to_owned().into())
    }

    fn hole(&mut self, kind: u32, target: Reference) {
        let offset = self.out.text.bytes.len() as u64;
        self.out.text.relocations.push(Relocation { offset, kind, target, addend: 0 });
    }

    /// An `auipc`, and the instruction `bits` that adds the rest of the distance.
    fn relative(&mut self, kind: u32, target: Reference, bits: u32, d: u32) {
        self.hole(kind, target.clone());
        self.word(0x17 | d << 7);
        self.hole(R_PCREL_LO12_I, target);
        self.i(bits, d, d, 0);
    }

    pub fn symbol_from_got(&mut self, d: Gpr, symbol: SymbolId) {
        let target = self.symbol(symbol, false);
        self.relative(R_GOT_HI20, target, 0x3003, d.into());
    }

    pub fn external_from_got(&mut self, d: Gpr, name: External) {
        self.relative(R_GOT_HI20, self.external(name), 0x3003, d.into());
    }

    /// The initial-exec model: the variable's offset from `tp` is in the GOT.
    pub fn thread_local(&mut self, d: Gpr, symbol: SymbolId) {
        let target = self.symbol(symbol, true);
        self.relative(R_TLS_GOT_HI20, target, 0x3003, d.into());
        self.r(0x33, d, d, 4u32);
    }

    fn call(&mut self, target: Reference) {
        self.hole(R_CALL_PLT, target);
        self.word(0x17 | RA << 7);
        self.i(0x67, RA, RA, 0);
    }

    pub fn call_symbol(&mut self, symbol: SymbolId) {
        self.call(Reference::Symbol(symbol));
    }

    pub fn call_external(&mut self, name: External) {
        self.call(self.external(name));
    }
}

/// The kind of a jump is its first instruction with no distance: this `jal`, or a branch.
const JAL: u32 = 0x6f;
/// This bit turns a branch into its opposite.
const OPPOSITE: u32 = 1 << 12;

/// The framework picks each jump's size: a branch reaches 4 KiB, a `jal` 1 MiB, and an `auipc` the rest.
pub const JUMPS: Jumps = Jumps {
    size: |kind, distance| match distance.unsigned_abs() {
        ..4096 => 4,
        4096..0xf_fff0 => 4 + 4 * u8::from(kind != JAL),
        _ => 8 + 4 * u8::from(kind != JAL),
    },
    write: |bytes, kind, mut distance, mut size| {
        let mut put = |word: u32| bytes.extend(word.to_le_bytes());
        let branch = |kind: u32, n: u32| kind | n >> 12 << 31 | (n & 0x7e0) << 20 | (n & 0x1e) << 7 | (n & 0x800) >> 4;
        if kind != JAL && size == 4 {
            return put(branch(kind, distance as u32));
        } else if kind != JAL {
            put(branch(kind ^ OPPOSITE, size.into()));
            (distance, size) = (distance - 4, size - 4);
        }
        let (n, (low, high)) = (distance as u32, split(distance));
        if size == 4 {
            put(JAL | n >> 20 << 31 | (n & 0x7fe) << 20 | (n & 0x800) << 9 | n & 0xf_f000);
        } else {
            put(0x17 | T6 << 7 | high);
            put(0x67 | T6 << 15 | (low as u32) << 20);
        }
    },
    pad: |bytes, size| bytes.extend([0x13, 0, 0, 0].repeat(usize::from(size / 4))),
};

/// Jumps.
impl Encoder<'_> {
    pub fn jump(&mut self, to: Block) {
        if self.next != Some(to) {
            self.out.jump(JAL, to.into());
        }
    }

    pub fn branch(&mut self, predicate: IntPredicate, a: u32, b: u32, yes: Block, no: Block) {
        use IntPredicate::*;
        let function = match predicate {
            _ if self.next == Some(yes) && yes != no => return self.branch(predicate.inverse(), a, b, no, yes),
            Eq => 0,
            Ne => 1,
            Slt => 4,
            Sge => 5,
            Ult => 6,
            Uge => 7,
            _ => return self.branch(predicate.swapped(), b, a, yes, no),
        };
        self.out.jump(0x63 | function << 12 | a << 15 | b << 20, yes.into());
        self.jump(no);
    }

    /// Jumps through a table of distances from its own start.
    pub fn through_table(&mut self, index: Gpr, targets: impl Iterator<Item = Block>) {
        let table = self.out.jump_table(targets.map(Into::into));
        self.relative(R_PCREL_HI20, table, 0x13, T6);
        word!(self; i(0x1013, T5, index, 2); r(0x33, T5, T5, T6); i(0x2003, T5, T5, 0); r(0x33, T6, T6, T5); i(0x67, ZERO, T6, 0));
    }
}
