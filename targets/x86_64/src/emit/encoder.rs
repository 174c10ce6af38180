//! The sink that dynasm writes into, and the shortening of what it writes.
//!
//! With dynamic registers dynasm always spends a REX prefix, a SIB byte and a 32-bit displacement, and it has no
//! dynamic condition codes. So `asm!` gives it the longest form, and [`Encoder::finish`] cuts that down.

use super::frame::Layout;
use super::landing::Invoke;
use crate::registers::Cond;
use gisel::native::{Assembly, Label, Reference, Relocation};
use gisel::{Address, Base, Block, Error, Function, Inst, Module, SymbolId};

pub const R_64: u32 = 1;
pub const R_PC32: u32 = 2;
pub const R_PLT32: u32 = 4;
pub const R_TLSGD: u32 = 19;
pub const R_PC64: u32 = 24;
pub const R_GOTPCRELX: u32 = 42;

pub(super) const RSP: u8 = 4;
pub(super) const RBP: u8 = 5;

/// Encodes instructions, separated by `;`, in dynasm's syntax with four additions: `[name]` is an [`Address`],
/// `short(name)` is an immediate in the fewest bytes, `if name:` gives a condition to a `jo`, `seto` or `cmovo`, and
/// `wide(name):` makes an SSE instruction its 256-bit form, with that register (or 0 for none) as the extra operand.
macro_rules! asm {
    ($e:ident; $($all:tt)*) => { asm!(@ $e [] $($all)*) };
    (@ $e:ident [] if $condition:ident: $($rest:tt)*) => {{ $e.condition = $condition; asm!(@ $e [] $($rest)*) }};
    (@ $e:ident [] wide($extra:expr): $($rest:tt)*) => {{
        ($e.found.ymm, $e.wide) = (true, Some($extra.into()));
        asm!(@ $e [] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] Rx($register:ident) $($rest:tt)*) => {{
        $e.is_sse = true;
        asm!(@ $e [$($done)* Rx($register)] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] [$address:expr] $($rest:tt)*) => {{
        let (base, index) = $e.address($address.into());
        asm!(@ $e [$($done)* [Rq(base) + Rq(index) + 0x1000]] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] short($number:ident) $($rest:tt)*) => {{
        $e.is_short = i8::try_from($number).is_ok();
        asm!(@ $e [$($done)* DWORD $number] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] Rb($register:ident) $($rest:tt)*) => {{
        $e.keeps_rex |= u8::from($register) >= 4;
        asm!(@ $e [$($done)* Rb($register)] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] Ry($register:ident) $($rest:tt)*) => {{
        $e.found.ymm = true;
        asm!(@ $e [$($done)* Ry($register)] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] ; $($rest:tt)*) => {{ asm!(@ $e [$($done)*]); asm!(@ $e [] $($rest)*) }};
    (@ $e:ident [$($done:tt)*] $next:tt $($rest:tt)*) => { asm!(@ $e [$($done)* $next] $($rest)*) };
    (@ $e:ident [$($done:tt)*]) => {{
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast)]
        { dynasmrt::dynasm!($e; .arch x64; $($done)*); }
        $e.finish()
    }};
}
pub(crate) use asm;

/// What the instructions of a function need, which its prologue, calls and returns depend on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    pub calls: bool,
    pub ymm: bool,
}

/// A memory operand as the hardware has it.
enum Memory {
    Registers { base: u8, index: Option<(u8, u8)>, offset: i32 },
    Relative(Reference, i32),
}

pub struct Encoder<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    pub(super) out: &'a mut Assembly,
    pub(super) layout: &'a Layout,
    pub(super) assumed: Needs,
    pub found: Needs,
    pub(super) fault: Option<Error>,
    pub(super) block: Block,
    pub(super) inst: Inst,
    /// What comes after the current block.
    pub(super) following: Option<Label>,
    /// Whether the current block runs with no frame.
    pub(super) is_bare: bool,
    /// Where a bare block goes to reach one that is not.
    pub(super) detours: Vec<(Block, Label)>,
    pub(super) invokes: Vec<Invoke>,
    // The instruction that is being written.
    pub(super) start: usize,
    memory: Option<Memory>,
    displacement: usize,
    pub condition: Cond,
    /// Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
    pub keeps_rex: bool,
    /// Whether the immediate fits the byte form, whose opcode has bit 1 set.
    pub is_short: bool,
    pub is_sse: bool,
    pub wide: Option<u8>,
}

/// What dynasm calls.
impl Encoder<'_> {
    #[inline]
    pub fn push(&mut self, byte: u8) {
        self.out.text.bytes.push(byte);
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.out.text.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn push_i8(&mut self, number: i8) {
        self.push(number as u8);
    }

    #[inline]
    pub fn push_i16(&mut self, number: i16) {
        self.extend(&number.to_le_bytes());
    }

    /// A displacement comes before any immediate. The real one is written when the instruction is finished.
    #[inline]
    pub fn push_i32(&mut self, number: i32) {
        if self.memory.is_some() && self.displacement == 0 {
            self.displacement = self.offset();
        } else {
            self.extend(&number.to_le_bytes());
        }
    }

    #[inline]
    pub fn push_i64(&mut self, number: i64) {
        self.extend(&number.to_le_bytes());
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn new(
        module: &'a Module,
        function: &'a Function,
        layout: &'a Layout,
        assumed: Needs,
        out: &'a mut Assembly,
    ) -> Self {
        Encoder {
            module,
            function,
            out,
            layout,
            assumed,
            found: assumed,
            fault: None,
            block: Function::ENTRY,
            inst: Inst::default(),
            following: None,
            is_bare: false,
            detours: Vec::new(),
            invokes: Vec::new(),
            start: 0,
            memory: None,
            displacement: 0,
            condition: Cond::O,
            keeps_rex: false,
            is_short: false,
            is_sse: false,
            wide: None,
        }
    }

    #[inline]
    pub(super) fn offset(&self) -> usize {
        self.out.text.bytes.len()
    }

    /// Notes the memory operand of the next instruction, and gives the base and the index that dynasm should see.
    #[inline]
    pub fn address(&mut self, address: Address) -> (u8, u8) {
        let index = address.index().map(|(index, shift)| (index.index() as u8 & 15, shift as u8));
        let (base, offset) = match address.base() {
            Base::Value(base) => (base.index() as u8 & 15, 0),
            Base::Slot(slot) => self.layout.locate(self.layout.slots[slot.index()], self.is_bare),
            Base::Incoming => self.layout.locate(0, self.is_bare),
            Base::Outgoing => (RSP, 0),
            Base::Symbol(symbol) => {
                let target = self.symbol(symbol);
                return self.relative(target, address.offset);
            }
            Base::Literal(literal) => return self.relative(self.out.literal(literal), address.offset),
        };
        if index.is_some_and(|(index, _)| index == RSP) {
            self.fault = Some(Error::invalid("rsp cannot be an index"));
        }
        self.memory = Some(Memory::Registers { base, index, offset: address.offset.wrapping_add(offset) });
        (base, index.map_or(0, |index| index.0))
    }

    fn relative(&mut self, target: Reference, offset: i32) -> (u8, u8) {
        self.memory = Some(Memory::Relative(target, offset));
        (0, 0)
    }

    /// A reference to the one address of `symbol`.
    pub fn symbol(&mut self, symbol: SymbolId) -> Reference {
        if self.module[symbol].thread_local {
            self.fault = Some(Error::invalid("the address of a thread-local variable needs G_THREAD_LOCAL"));
        }
        Reference::Symbol(symbol)
    }

    /// Makes the last four bytes a hole for the distance from their end to `target`.
    pub fn relocate(&mut self, kind: u32, target: Reference) {
        let offset = self.offset() as u64 - 4;
        self.out.text.relocations.push(Relocation { offset, kind, target, addend: -4 });
    }

    /// Ends an instruction.
    pub fn finish(&mut self) {
        let bytes = &mut self.out.text.bytes;
        let mut first = self.start;
        while matches!(bytes[first], 0x66 | 0xf0 | 0xf2 | 0xf3) {
            first += 1;
        }
        if !std::mem::take(&mut self.keeps_rex) && bytes[first] == 0x40 {
            (first + 1..bytes.len()).for_each(|at| bytes[at - 1] = bytes[at]);
            bytes.pop();
            self.displacement = self.displacement.saturating_sub(1);
        }
        if std::mem::take(&mut self.is_short) {
            let opcode = first + usize::from(bytes[first] & 0xf0 == 0x40);
            bytes[opcode] |= 2;
            bytes.truncate(bytes.len() - 3);
        }
        if self.condition != Cond::O {
            first += usize::from(bytes[first] & 0xf0 == 0x40);
            first += usize::from(bytes[first] == 0x0f);
            bytes[first] += std::mem::replace(&mut self.condition, Cond::O) as u8;
        }
        if let Some(memory) = self.memory.take() {
            self.rewrite(memory);
        }
        // SSE instructions are slow while the upper halves are in use, so such a function gets their VEX forms.
        if std::mem::take(&mut self.is_sse) && (self.assumed.ymm || self.wide.is_some()) {
            super::vex::convert(&mut self.out.text, self.start, self.wide.take());
        }
        self.start = self.offset();
    }

    /// Writes the ModRM byte and all that follows it again.
    #[inline]
    fn rewrite(&mut self, memory: Memory) {
        let (bytes, end) = (&mut self.out.text.bytes, std::mem::take(&mut self.displacement));
        let (length, register) = (bytes.len() - end, bytes[end - 2] & 0x38);
        let immediate = bytes[end..].iter().rev().fold(0u32, |all, &byte| all << 8 | u32::from(byte));
        bytes.truncate(end - 2);
        match memory {
            Memory::Registers { base, index, offset } => {
                let (mode, size) = match i8::try_from(offset) {
                    Ok(0) if base & 7 != RBP => (0, 0),
                    Ok(_) => (0x40, 1),
                    Err(_) => (0x80, 4),
                };
                match index.or((base & 7 == RSP).then_some((RSP, 0))) {
                    Some((index, shift)) => {
                        bytes.extend([mode | register | 4, shift << 6 | (index & 7) << 3 | base & 7])
                    }
                    None => bytes.push(mode | register | base & 7),
                }
                bytes.extend(offset.to_le_bytes());
                bytes.truncate(bytes.len() - 4 + size);
            }
            Memory::Relative(target, offset) => {
                bytes.extend([register | 5, 0, 0, 0, 0]);
                let addend = i64::from(offset) - 4 - length as i64;
                self.out.text.relocations.push(Relocation { offset: end as u64 - 1, kind: R_PC32, target, addend });
            }
        }
        bytes.extend(immediate.to_le_bytes());
        bytes.truncate(bytes.len() - 4 + length);
    }

    /// Keeps the error of `result`, for the current instruction to fail with.
    pub fn check(&mut self, result: gisel::Result<()>) {
        self.fault = self.fault.take().or(result.err());
    }

    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// The labels and the padding, for inline assembly.
    pub fn assembly(&mut self) -> &mut Assembly {
        self.out
    }

    /// Appends an instruction that dynasm does not have.
    pub fn raw(&mut self, bytes: &[u8]) {
        self.extend(bytes);
        self.start = self.offset();
    }
}
