//! The state of a function's encoding, and the shortening of what dynasm writes.
//!
//! With dynamic registers dynasm always spends a REX prefix, a SIB byte and a 32-bit displacement, and it has no
//! dynamic condition codes. So `asm!` gives it the longest form, and [`Encoder::finish`] cuts that down.

use super::Draft;
use super::frame::Layout;
use super::landing::Invoke;
use crate::features::Features;
use crate::registers::Cond;
use gisel::native::{Assembly, Fragment, Label, Reference, Relocation};
use gisel::{Address, Attributes, Base, Block, Error, Function, Inst, Module, Protections, SymbolId};

pub const R_64: u32 = 1;
pub const R_PC32: u32 = 2;
pub const R_PLT32: u32 = 4;
pub const R_GOTPCREL: u32 = 9;
pub const R_TLSGD: u32 = 19;
pub const R_GOTTPOFF: u32 = 22;
pub const R_TPOFF32: u32 = 23;
pub const R_PC64: u32 = 24;
/// The linker may turn a branch with this into a direct one, and a load with the next into a `lea`.
pub const R_GOTPCRELX_BRANCH: u32 = 41;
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
        let draft = $crate::emit::draft!($($done)*);
        $e.finish(draft)
    }};
}
pub(crate) use asm;

/// What the instructions of a function need, which its prologue, calls and returns depend on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Needs {
    pub calls: bool,
    pub ymm: bool,
    /// A scratch area, in place of the red zone.
    pub scratch: bool,
    /// The frame in blocks that do not show it, as those with assembly that calls.
    pub early_frame: bool,
}

/// A memory operand as the hardware has it.
enum Memory {
    Registers { base: u8, index: Option<(u8, u8)>, offset: i32 },
    Relative(Reference, i32),
}

impl Memory {
    /// Puts this in place of the operand that dynasm wrote, whose displacement is at `at`. Gives the new `end`.
    #[inline]
    fn write(self, text: &mut Fragment, at: usize, end: usize) -> usize {
        let out = &mut text.bytes[at - 2..at + 10];
        let (register, immediate, length) = (out[0] & 0x38, [out[6], out[7], out[8], out[9]], end - at - 4);
        let used = match self {
            Memory::Registers { base, index, offset } => {
                let (mode, size) = match i8::try_from(offset) {
                    Ok(0) if base & 7 != RBP => (0, 0),
                    Ok(_) => (0x40, 1),
                    Err(_) => (0x80, 4),
                };
                let head = match index.or((base & 7 == RSP).then_some((RSP, 0))) {
                    Some((index, shift)) => {
                        (out[0], out[1]) = (mode | register | 4, shift << 6 | (index & 7) << 3 | base & 7);
                        2
                    }
                    None => (out[0] = mode | register | base & 7, 1).1,
                };
                out[head..][..4].copy_from_slice(&offset.to_le_bytes());
                head + size
            }
            Memory::Relative(target, offset) => {
                out[..5].copy_from_slice(&[register | 5, 0, 0, 0, 0]);
                let addend = i64::from(offset) - 4 - length as i64;
                text.relocations.push(Relocation { offset: at as u64 - 1, kind: R_PC32, target, addend });
                5
            }
        };
        out[used..][..4].copy_from_slice(&immediate);
        at - 2 + used + length
    }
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
    /// Whether the targets of indirect branches need a mark.
    pub(super) tracks_branches: bool,
    /// The function's own retpoline.
    pub(super) thunk: Option<Label>,
    // The instruction that is being written.
    memory: Option<Memory>,

    pub condition: Cond,
    /// Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
    pub keeps_rex: bool,
    /// Whether the immediate fits the byte form, whose opcode has bit 1 set.
    pub is_short: bool,
    pub is_sse: bool,
    pub wide: Option<u8>,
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
            tracks_branches: module.protections.contains(Protections::BRANCHES),
            thunk: None,

            memory: None,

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

    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.out.has(features.bits())
    }

    /// Notes the memory operand of the next instruction, and gives the base and the index that dynasm should see.
    #[inline]
    pub fn address(&mut self, address: Address) -> (u8, u8) {
        let index = address.index().map(|(index, shift)| (index.index() as u8 & 15, shift as u8));
        let (base, offset) = match address.base() {
            Base::Value(base) => (base.index() as u8 & 15, 0),
            Base::Slot(slot) => self.layout.locate(self.layout.slots[slot.index()], self.is_bare),
            Base::Incoming => self.layout.locate(0, self.is_bare),
            Base::Outgoing if address.offset < 0 && self.function.attributes.contains(Attributes::NOREDZONE) => {
                self.found.scratch = true;
                self.layout.locate(self.layout.scratch.unwrap_or(0), self.is_bare)
            }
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

    /// Appends the shortest form of `draft`.
    pub fn finish(&mut self, Draft { mut bytes, mut length, mut displacement }: Draft) {
        let byte = |bytes: u128, at: u8| (bytes as u64).wrapping_shr(8 * u32::from(at)) as u8;
        let mut opcode = 0;
        while matches!(byte(bytes, opcode), 0x66 | 0xf0 | 0xf2 | 0xf3) {
            opcode += 1;
        }
        if !std::mem::take(&mut self.keeps_rex) && byte(bytes, opcode) == 0x40 {
            let prefixes = u128::from(!(u64::MAX << (8 * opcode)));
            (bytes, length, displacement) =
                (bytes >> 8 & !prefixes | bytes & prefixes, length - 1, displacement.wrapping_sub(1));
        } else {
            opcode += u8::from(byte(bytes, opcode) & 0xf0 == 0x40);
        }
        if std::mem::take(&mut self.is_short) {
            (bytes, length) = (bytes | u128::from(2u64 << (8 * opcode)), length - 3);
        }
        if self.condition != Cond::O {
            opcode += u8::from(byte(bytes, opcode) == 0x0f);
            bytes |= u128::from((std::mem::replace(&mut self.condition, Cond::O) as u64) << (8 * opcode));
        }
        let (start, text) = (self.offset(), &mut self.out.text);
        // The window has room past the instruction, so that its parts can be written as whole words.
        text.bytes.extend_from_slice([bytes.to_le_bytes(), [0; 16]].as_flattened());
        let mut end = start + usize::from(length);
        if let Some(memory) = self.memory.take() {
            end = memory.write(text, start + usize::from(displacement), end);
        }
        text.bytes.truncate(end);
        // SSE instructions are slow while the upper halves are in use, so such a function gets their VEX forms.
        if std::mem::take(&mut self.is_sse) && (self.assumed.ymm || self.wide.is_some()) {
            super::vex::convert(text, start, self.wide.take());
        }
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
        self.out.text.bytes.extend_from_slice(bytes);
    }
}
