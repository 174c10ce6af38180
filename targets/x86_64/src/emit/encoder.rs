//! The state of a function's encoding, and the shortening of what dynasm writes.
//!
//! With dynamic registers dynasm always spends a REX prefix, a SIB byte and a 32-bit displacement, and it has no
//! dynamic condition codes. So `asm!` gives it the longest form, and [`Encoder::finish`] cuts that down.

use super::frame::{Prologue, RED_ZONE};
use super::{AnyEncode, Draft};
use crate::features::Features;
use crate::registers::{self, Cond, number};
use crate::relocations::R_PC32;
use gisel::native::emit::Emitter;
use gisel::native::{Fragment, Label, Plugins, Reference, Relocation};
use gisel::{Address, Attributes, Base, Error, Protections};

const RSP: u8 = number(registers::RSP);
const RBP: u8 = number(registers::RBP);

// The parts of an instruction, by the names in Intel's manual.
pub(super) const OPERAND_SIZE: u8 = 0x66;
pub const LOCK: u8 = 0xf0;
pub const REPNE: u8 = 0xf2;
pub const REP: u8 = 0xf3;
/// A REX prefix with no bit set, and the bits that tell any REX prefix.
pub(super) const REX: u8 = 0x40;
const REX_MASK: u8 = 0xf0;
const REX_B: u8 = 1;
const TWO_BYTE_ESCAPE: u8 = 0x0f;
/// The bit of an opcode that makes its immediate one byte, which is extended with its sign.
const SIGN_EXTEND_BIT: u64 = 2;
/// The `reg` field of ModRM, and the bits of a register's number that ModRM and SIB hold.
const REG_FIELD: u8 = 0x38;
pub(super) const LOW_BITS: u8 = 7;
/// The values of the `mod` field.
const NO_DISPLACEMENT: u8 = 0;
const DISPLACEMENT_8: u8 = 0x40;
pub(super) const DISPLACEMENT_32: u8 = 0x80;
const REGISTER: u8 = 0xc0;
/// The values of the `r/m` field that name no register.
pub(super) const HAS_SIB: u8 = 4;
const RIP_RELATIVE: u8 = 5;
/// The size of a displacement or an immediate as dynasm writes it.
const DWORD: usize = 4;

/// Encodes instructions, separated by `;`, in dynasm's syntax with three additions: `[name]` is an [`Address`],
/// `short(name)` is an immediate in the fewest bytes, and `if name:` gives a condition to a `jo`, `seto` or `cmovo`.
/// `short(SIZE name)` is for an operation of any size, such as `WORD`.
///
/// An instruction that dynasm lacks is the text of the opcode column in Intel's manual, followed by its operands, as in
/// `"VEX.128.66.0F3A.W1 CE /r ib", reg = d, vvvv = a, rm = b, imm = n`. The text may be in several strings. `rm` is a
/// register or an [`Address`]. `vex(...) else ...` has such an encoding for functions with AVX, and one for the others.
#[macro_export]
macro_rules! asm {
    ($e:ident; $($all:tt)*) => { $crate::asm!(@ $e [] $($all)*) };
    (@form $e:ident.$method:ident($($text:literal)+ $(, $field:ident = $value:expr)* $(,)?)) => {{
        const FORM: $crate::Form = $crate::Form::parse(concat!($($text, " "),+), &[$(stringify!($field)),*]);
        $e.$method(&FORM, $crate::Fields::NONE$(.$field($value))*)
    }};
    (@ $e:ident [] vex $form:tt else $($legacy:tt)*) => {
        if !$crate::asm!(@form $e.vex_form $form) {
            $crate::asm!(@ $e [] $($legacy)*);
        }
    };
    (@ $e:ident [] $($text:literal)+ $(, $field:ident = $value:expr)* $(,)? $(; $($rest:tt)*)?) => {{
        $crate::asm!(@form $e.form($($text)+ $(, $field = $value)*));
        $($crate::asm!(@ $e [] $($rest)*);)?
    }};
    (@ $e:ident [] if $condition:ident: $($rest:tt)*) => {{
        $e.condition = $condition;
        $crate::asm!(@ $e [] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] [$address:expr] $($rest:tt)*) => {{
        let (base, index) = $e.address($address.into());
        $crate::asm!(@ $e [$($done)* [Rq(base) + Rq(index) + 0x1000]] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] short(BYTE $number:tt) $($rest:tt)*) => {
        $crate::asm!(@ $e [$($done)* BYTE $number as i8] $($rest)*)
    };
    (@ $e:ident [$($done:tt)*] short(WORD $number:tt) $($rest:tt)*) => {{
        $e.shorten($number as i16);
        $crate::asm!(@ $e [$($done)* WORD $number as i16] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] short($size:ident $number:tt) $($rest:tt)*) => {
        $crate::asm!(@ $e [$($done)*] short($number) $($rest)*)
    };
    (@ $e:ident [$($done:tt)*] short($number:tt) $($rest:tt)*) => {{
        $e.shorten::<i32>($number);
        $crate::asm!(@ $e [$($done)* DWORD $number] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] Rb($register:ident) $($rest:tt)*) => {{
        $e.keeps_rex |= u8::from($register) >= 4;
        $crate::asm!(@ $e [$($done)* Rb($register)] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] Ry($register:ident) $($rest:tt)*) => {{
        $e.uses_ymm();
        $crate::asm!(@ $e [$($done)* Ry($register)] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] ; $($rest:tt)*) => {{
        $crate::asm!(@ $e [$($done)*]);
        $crate::asm!(@ $e [] $($rest)*)
    }};
    (@ $e:ident [$($done:tt)*] $next:tt $($rest:tt)*) => { $crate::asm!(@ $e [$($done)* $next] $($rest)*) };
    (@ $e:ident [$($done:tt)*]) => {{
        let draft = $crate::draft!($($done)*);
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
pub(super) enum Memory {
    /// A displacement of one byte counts in steps of `unit`.
    Registers {
        base: u8,
        index: Option<(u8, u8)>,
        offset: i32,
        unit: i32,
    },
    Relative(Reference, i32),
}

impl Memory {
    /// Puts this in place of the operand that dynasm wrote, whose displacement is at `at`. Gives the new `end`.
    #[inline]
    fn write(self, text: &mut Fragment, at: usize, end: usize) -> usize {
        // dynasm wrote ModRM, SIB and the displacement, and an immediate of up to four bytes may follow.
        let start = at - 2;
        let out = &mut text.bytes[start..at + 2 * DWORD + 2];
        let (reg, immediate) = (out[0] & REG_FIELD, [out[6], out[7], out[8], out[9]]);
        let immediate_size = end - at - DWORD;
        let used = match self {
            Memory::Registers { base, index, offset, unit } => {
                let base = base & LOW_BITS;
                let steps = offset >> unit.trailing_zeros();
                let (mode, displacement, displacement_size) = match i8::try_from(steps) {
                    _ if offset == 0 && base != RBP => (NO_DISPLACEMENT, 0, 0),
                    Ok(_) if steps * unit == offset => (DISPLACEMENT_8, steps, 1),
                    _ => (DISPLACEMENT_32, offset, DWORD),
                };
                // `rsp` as a base needs a SIB byte, in which `rsp` as the index means none.
                let head = if let Some((index, shift)) = index.or((base == RSP).then_some((RSP, 0))) {
                    out[0] = mode | reg | HAS_SIB;
                    out[1] = shift << 6 | (index & LOW_BITS) << 3 | base;
                    2
                } else {
                    out[0] = mode | reg | base;
                    1
                };
                out[head..][..DWORD].copy_from_slice(&displacement.to_le_bytes());
                head + displacement_size
            }
            Memory::Relative(target, offset) => {
                out[..1 + DWORD].copy_from_slice(&[reg | RIP_RELATIVE, 0, 0, 0, 0]);
                let addend = i64::from(offset) - (DWORD + immediate_size) as i64;
                text.relocations.push(Relocation { offset: start as u64 + 1, kind: R_PC32, target, addend });
                1 + DWORD
            }
        };
        out[used..][..DWORD].copy_from_slice(&immediate);
        start + used + immediate_size
    }
}

/// What the `encode` of a row writes to, by means of [`asm!`](crate::asm).
pub struct Encoder<'a> {
    emitter: Emitter<'a>,
    pub(super) plugins: &'a Plugins<AnyEncode>,
    pub(super) prologue: Prologue,
    pub(super) assumed: Needs,
    pub(crate) found: Needs,
    /// Whether the instruction is a plugin's, which a listing may be unable to decode.
    pub(super) is_in_plugin: bool,
    /// Whether the targets of indirect branches need a mark.
    pub(super) tracks_branches: bool,
    /// The function's own retpoline.
    pub(super) thunk: Option<Label>,
    /// Its trap for a frame that passes the limit of the stack.
    pub(super) overflow: Option<Label>,

    // The rest describes the instruction that is being written.
    pub(super) memory: Option<Memory>,
    #[doc(hidden)]
    pub condition: Cond,
    /// Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
    #[doc(hidden)]
    pub keeps_rex: bool,
    /// The bytes that are saved if the immediate fits the byte form.
    spare_bytes: u8,
}

gisel::holds_emitter!(Encoder.emitter);

impl<'a> Encoder<'a> {
    pub(super) fn new(
        emitter: Emitter<'a>,
        plugins: &'a Plugins<AnyEncode>,
        prologue: Prologue,
        assumed: Needs,
    ) -> Self {
        Encoder {
            tracks_branches: emitter.module.protections.contains(Protections::BRANCHES),
            emitter,
            plugins,
            prologue,
            assumed,
            found: assumed,
            is_in_plugin: false,
            thunk: None,
            overflow: None,
            memory: None,
            condition: Cond::O,
            keeps_rex: false,
            spare_bytes: 0,
        }
    }

    #[inline]
    pub(super) fn offset(&self) -> usize {
        self.out.text.bytes.len()
    }

    #[inline]
    pub(crate) fn has(&self, features: Features) -> bool {
        self.out.has(features.bits())
    }

    #[doc(hidden)]
    #[inline]
    pub fn uses_ymm(&mut self) {
        self.found.ymm = true;
    }

    /// Notes the immediate of the next instruction. dynasm takes the long form for memory, whatever it is asked for.
    #[doc(hidden)]
    #[inline]
    pub fn shorten<T: TryInto<i8>>(&mut self, immediate: T) {
        self.spare_bytes = immediate.try_into().map_or(0, |_| size_of::<T>() as u8 - 1);
    }

    /// Notes the memory operand of the next instruction, and gives the base and the index that dynasm should see.
    #[doc(hidden)]
    #[inline]
    pub fn address(&mut self, mut address: Address) -> (u8, u8) {
        let index = address.index().map(|(index, shift)| (index.register().map_or(0, number), shift as u8));
        match address.base() {
            Base::Symbol(symbol) => {
                let target = self.symbol(symbol);
                return self.relative(target, address.offset);
            }
            Base::Literal(literal) => return self.relative(self.out.literal(literal), address.offset),
            Base::Outgoing if address.offset < 0 && self.function.attributes.contains(Attributes::NOREDZONE) => {
                // If the frame has no scratch area yet, the function is encoded again with one.
                self.found.scratch = true;
                address = self.frame.scratch.map_or(address, |scratch| scratch.plus(RED_ZONE + address.offset));
            }
            _ => {}
        }
        let (base, offset) = self.locate(address.base()).unwrap_or((registers::RSP, 0));
        if index.is_some_and(|(index, _)| index == RSP) {
            self.fail(Error::invalid("rsp cannot be an index"));
        }
        let (base, offset) = (number(base), address.offset.wrapping_add(offset));
        self.memory = Some(Memory::Registers { base, index, offset, unit: 1 });
        (base, index.map_or(0, |(index, _)| index))
    }

    fn relative(&mut self, target: Reference, offset: i32) -> (u8, u8) {
        self.memory = Some(Memory::Relative(target, offset));
        (0, 0)
    }

    /// Makes the last four bytes a hole for the distance from their end to `target`.
    pub(crate) fn relocate(&mut self, kind: u32, target: Reference) {
        let offset = (self.offset() - DWORD) as u64;
        self.out.text.relocations.push(Relocation { offset, kind, target, addend: -(DWORD as i64) });
    }

    /// Appends the shortest form of `draft`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn finish(&mut self, draft: Draft) {
        self.finish_parts(draft.bytes, draft.length, draft.displacement);
    }

    /// The parts come in registers, where a whole draft would go through memory.
    #[inline(never)]
    fn finish_parts(&mut self, mut bytes: u128, mut length: u8, mut displacement: u8) {
        let byte = |bytes: u128, at: u8| (bytes as u64).wrapping_shr(8 * u32::from(at)) as u8;
        // The position of the opcode, once the prefixes have been passed.
        let mut opcode = 0;
        while matches!(byte(bytes, opcode), OPERAND_SIZE | LOCK | REPNE | REP) {
            opcode += 1;
        }
        if !std::mem::take(&mut self.keeps_rex) && byte(bytes, opcode) == REX {
            let prefixes = u128::from(!(u64::MAX << (8 * opcode)));
            bytes = bytes >> 8 & !prefixes | bytes & prefixes;
            length -= 1;
            displacement = displacement.wrapping_sub(1);
        } else {
            opcode += u8::from(byte(bytes, opcode) & REX_MASK == REX);
        }
        if let spare @ 1.. = std::mem::take(&mut self.spare_bytes) {
            bytes |= u128::from(SIGN_EXTEND_BIT << (8 * opcode));
            length -= spare;
        } else if let Some(own) = for_accumulator(byte(bytes, opcode), byte(bytes, opcode + 1))
            && (opcode == 0 || byte(bytes, opcode - 1) & (REX_MASK | REX_B) != REX | REX_B)
        {
            let prefixes = u128::from(!(u64::MAX << (8 * opcode)));
            bytes = bytes & prefixes | (bytes >> (8 * (opcode + 2)) << 8 | u128::from(own)) << (8 * opcode);
            length -= 1;
        }
        if self.condition != Cond::O {
            opcode += u8::from(byte(bytes, opcode) == TWO_BYTE_ESCAPE);
            bytes |= u128::from((self.condition as u64) << (8 * opcode));
            self.condition = Cond::O;
        }
        let (start, text) = (self.offset(), &mut self.emitter.out.text);
        // The window has room past the instruction, so that its parts can be written as whole words.
        text.bytes.extend_from_slice([bytes.to_le_bytes(), [0; 16]].as_flattened());
        let mut end = start + usize::from(length);
        if let Some(memory) = self.memory.take() {
            end = memory.write(text, start + usize::from(displacement), end);
        }
        text.bytes.truncate(end);
    }

    /// Appends an instruction that dynasm does not have.
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.out.text.bytes.extend_from_slice(bytes);
    }
}

/// The opcode that stands for `opcode` and `modrm` together, if they combine an immediate with the first register.
#[inline]
fn for_accumulator(opcode: u8, modrm: u8) -> Option<u8> {
    const ARITHMETIC: u8 = 0x80;
    const TEST: u8 = 0xf6;
    let is_wide = opcode & 1;
    match opcode & !1 {
        ARITHMETIC if modrm & !REG_FIELD == REGISTER => Some(modrm & REG_FIELD | 0x04 | is_wide),
        TEST if modrm == REGISTER => Some(0xa8 | is_wide),
        _ => None,
    }
}
