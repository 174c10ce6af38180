//! The operands of a [`Form`], and the bytes that the two make.
//!
//! The instruction is drafted in the long form that dynasm would give it, so [`Encoder::finish`] treats both alike.

use super::encoder::{DISPLACEMENT_32, HAS_SIB, LOW_BITS, Memory, REX};
use super::form::{MAP_0F, REX_W, Reg, Vector};
use super::{Draft, Encoder, Form};
use crate::features::{AVX, AVX512VL};
use crate::registers::*;
use gisel::dsl::{Field, Properties, RegisterOrMemory};
use gisel::native::Mark;
use gisel::{Address, Error};

/// The value of ModRM's `mod` field for a register.
const DIRECT: u8 = 0xc0;
const VEX2: u8 = 0xc5;
const VEX3: u8 = 0xc4;
const EVEX: u8 = 0x62;
/// The bit of a REX prefix that extends `reg`.
const REX_R: u8 = 4;
/// The bit of a rounding operand that asks for the mode in its two lowest, and for no exceptions.
const STATIC_ROUNDING: u8 = 8;

/// What the `r/m` field of ModRM names.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Rm {
    Register(u8),
    Memory(Address),
    /// A general register, plus each lane of a vector register shifted by so many bits.
    Lanes(u8, u8, u8),
}

impl Rm {
    /// The addresses of a gather or a scatter.
    pub(crate) fn lanes(base: Gpr, indices: impl Into<u8>, scale: Scale) -> Rm {
        Rm::Lanes(base.into(), indices.into(), scale as u8)
    }
}

impl From<Address> for Rm {
    fn from(address: Address) -> Rm {
        Rm::Memory(address)
    }
}

impl<Class: Into<u8>> From<RegisterOrMemory<Class>> for Rm {
    fn from(operand: RegisterOrMemory<Class>) -> Rm {
        match operand {
            RegisterOrMemory::Register(register) => Rm::Register(register.into()),
            RegisterOrMemory::Memory(address) => Rm::Memory(address),
        }
    }
}

macro_rules! registers_as_rm {
    ($($class:ty),*) => {$(
        impl From<$class> for Rm {
            fn from(register: $class) -> Rm {
                Rm::Register(register.into())
            }
        }
    )*};
}
registers_as_rm!(u8, Gpr, Xmm, Ymm, Zmm, Mask);

/// The operands of a [`Form`]. A field that the instruction lacks is 0, which also encodes an unused `vvvv` or mask.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Fields {
    reg: u8,
    vvvv: u8,
    rm: Rm,
    imm: i64,
    bits: u32,
    /// The size of a memory operand that is shorter than the vectors. EVEX counts short displacements in it.
    bytes: u32,
    mask: u8,
    is_zeroing: bool,
    rounding: u8,
}

macro_rules! setters {
    ($($field:ident: $ty:ty),*) => {$(
        #[inline]
        pub fn $field(self, value: impl Into<$ty>) -> Fields {
            Fields { $field: value.into(), ..self }
        }
    )*};
}

impl Fields {
    pub const NONE: Fields = Fields {
        reg: 0,
        vvvv: 0,
        rm: Rm::Register(0),
        imm: 0,
        bits: 0,
        bytes: 0,
        mask: 0,
        is_zeroing: false,
        rounding: 0,
    };

    setters!(reg: u8, vvvv: u8, rm: Rm, imm: i64, mask: u8, rounding: u8);

    #[inline]
    pub fn bits(self, bits: u32) -> Fields {
        Fields { bits, ..self }
    }

    #[inline]
    pub fn bytes(self, bytes: u32) -> Fields {
        Fields { bytes, ..self }
    }

    #[inline]
    pub fn zeroing(self, mask: impl Into<u8>) -> Fields {
        Fields { is_zeroing: true, ..self.mask(mask) }
    }

    /// The `b` bit of EVEX.
    fn is_embedded(&self) -> bool {
        self.rounding & STATIC_ROUNDING != 0 || matches!(self.rm, Rm::Memory(address) if address.is_broadcast())
    }

    /// The highest bit of the number in `r/m`, or in `vvvv`. The index of a gather takes the place of the second.
    fn high_bits(&self) -> (u8, u8) {
        match self.rm {
            Rm::Register(number) => (number >> 4, self.vvvv >> 4),
            Rm::Memory(_) => (0, self.vvvv >> 4),
            Rm::Lanes(_, index, _) => (0, index >> 4),
        }
    }

    fn needs_evex(&self) -> bool {
        self.bits > 256 || self.reg > 15 || self.high_bits() != (0, 0) || self.mask != 0 || self.is_embedded()
    }
}

/// Whether `size` bytes hold `number`, as signed or as unsigned.
fn fits(number: i64, size: usize) -> bool {
    let count = 1i64 << (8 * size);
    (-count / 2..count).contains(&number)
}

/// The shortest VEX prefix. It holds `vvvv`, and the bits R, X and B of `rex`, inverted.
fn push_vex(draft: &mut Draft, Vector { map, pp, .. }: Vector, rex: u8, fields: &Fields) {
    let last = (!fields.vvvv & 15) << 3 | u8::from(fields.bits == 256) << 2 | pp;
    match map == MAP_0F && rex & !REX_R == 0 {
        true => draft.extend(&[VEX2, (!rex & REX_R) << 5 | last]),
        false => draft.extend(&[VEX3, (!rex & 7) << 5 | map, (rex & REX_W) << 4 | last]),
    }
}

fn push_evex(draft: &mut Draft, Vector { map, pp, .. }: Vector, rex: u8, fields: &Fields) {
    let (high_rm, high_vvvv) = fields.high_bits();
    let extensions = (rex & 7 | high_rm << 1) << 1 | fields.reg >> 4;
    let length = if fields.rounding & STATIC_ROUNDING == 0 { (fields.bits / 256) as u8 } else { fields.rounding & 3 };
    let options = u8::from(fields.is_zeroing) << 7 | length << 5 | u8::from(fields.is_embedded()) << 4;
    draft.extend(&[
        EVEX,
        !extensions << 4 | map,
        (rex & REX_W) << 4 | (!fields.vvvv & 15) << 3 | 4 | pp,
        options | (high_vvvv ^ 1) << 3 | fields.mask,
    ]);
}

impl Encoder<'_> {
    /// Appends the instruction and gives true, unless the function has to use its SSE encoding.
    #[doc(hidden)]
    pub fn vex_form(&mut self, form: &Form, fields: Fields) -> bool {
        let is_taken = self.has(AVX) || self.with_further_mask(fields).needs_evex();
        if is_taken {
            self.form(form, fields);
        }
        is_taken
    }

    /// Appends the instruction that has `form` and `fields`.
    #[doc(hidden)]
    pub fn form(&mut self, form: &Form, fields: Fields) {
        let mut fields = self.with_further_mask(fields);
        if !fits(fields.imm, form.immediate_size) {
            return self.refuse(&format!("cannot have the immediate {}", fields.imm));
        }
        if let Reg::Digit(digit) = form.reg {
            fields.reg = digit;
        }
        let (base, index) = match fields.rm {
            Rm::Register(number) => (number, 0),
            Rm::Memory(address) => self.address(address),
            Rm::Lanes(base, index, shift) => {
                self.memory = Some(Memory::Registers { base, index: Some((index, shift)), offset: 0, unit: 1 });
                (base, index)
            }
        };
        let rex = (fields.reg >> 3 & 1) << 2 | (index >> 3 & 1) << 1 | base >> 3 & 1;

        let mut draft = Draft::default();
        draft.extend(&form.bytes[..form.prefixes]);
        if let Some(vector) = form.vector {
            fields.bits = vector.bits.unwrap_or(fields.bits);
            self.push_vector_prefix(&mut draft, vector, rex, &fields);
        } else if rex | form.rex != 0 {
            self.keeps_rex = true;
            draft.push(REX | form.rex | rex);
        }
        draft.extend(&form.bytes[form.prefixes..form.length]);
        let reg_field = (fields.reg & LOW_BITS) << 3;
        match (form.reg, fields.rm) {
            (Reg::Absent, _) => {}
            (_, Rm::Register(_)) => draft.push(DIRECT | reg_field | base & LOW_BITS),
            _ => {
                draft.extend(&[DISPLACEMENT_32 | reg_field | HAS_SIB, 0]);
                draft.push_i32(0);
            }
        }
        draft.extend(&fields.imm.to_le_bytes()[..form.immediate_size]);

        let start = self.offset();
        self.finish(draft);
        if self.is_in_plugin {
            let length = self.offset() - start;
            self.out.mark(Mark::Unfamiliar(length as u32));
        }
    }

    fn push_vector_prefix(&mut self, draft: &mut Draft, vector: Vector, rex: u8, fields: &Fields) {
        self.found.ymm |= fields.bits > 128;
        let with_w = |w: bool| if w { rex | REX_W } else { rex };
        if let Some(w) = vector.vex.filter(|_| !fields.needs_evex()) {
            return push_vex(draft, vector, with_w(w), fields);
        }
        let opcode = self.function.opcode(self.inst());
        let is_allowed = match fields.bits {
            _ if vector.bits.is_some() || fields.bits == 512 => true,
            128 | 256 => self.has(AVX512VL) && fields.rounding & STATIC_ROUNDING == 0,
            _ => false,
        };
        let is_optional = vector.vex.is_some() && fields.bits < 512;
        if vector.evex.is_none() || !is_allowed || is_optional && !self.out.has(opcode.declaration().variants.extended)
        {
            self.refuse("has no such form with the features of this function");
        }
        if let (Some(Memory::Registers { unit, .. }), Rm::Memory(address)) = (&mut self.memory, fields.rm) {
            *unit = match fields.bytes {
                _ if address.is_broadcast() => i32::from(opcode.declaration().variants.broadcast / 8),
                0 => fields.bits as i32 / 8,
                bytes => bytes as i32,
            };
        }
        push_evex(draft, vector, with_w(vector.evex == Some(true)), fields);
    }

    /// `fields`, with the mask that follows the declared operands of a `masked` row, if there is one.
    #[inline]
    fn with_further_mask(&self, fields: Fields) -> Fields {
        let (function, inst) = (self.function, self.inst());
        let opcode = function.opcode(inst);
        if !opcode.is(Properties::MASKED) {
            return fields;
        }
        // A result that is a mask is always cleared where the mask is, and its encoding does not say so.
        let gives_mask = function.result(inst).register().is_some_and(|own| MASK_BANK.registers().contains(own));
        match function.operands(inst)[opcode.operand_count()..] {
            [] => fields,
            [mask] if !gives_mask => fields.zeroing(Mask::read(mask)),
            [mask, ..] => fields.mask(Mask::read(mask)),
        }
    }

    #[cold]
    fn refuse(&mut self, problem: &str) {
        let opcode = self.function.opcode(self.inst());
        self.fail(Error::invalid(format!("{opcode} {problem}")));
    }
}
