//! Instructions that dynasm lacks, written as the opcode column of Intel's manual has them.
//!
//! The text is parsed while the row is compiled. The instruction is then drafted in the long form that dynasm would
//! give it, so [`Encoder::finish`] treats both alike.

use super::encoder::{DISPLACEMENT_32, HAS_SIB, LOCK, LOW_BITS, OPERAND_SIZE, REP, REPNE, REX};
use super::vex::{self, MAP_0F, MAP_0F3A, MAP_0F38, REX_W, VEX_L};
use super::{Draft, Encoder};
use crate::registers::{Gpr, Xmm, Ymm};
use gisel::native::Mark;
use gisel::{Address, Error};

/// The value of ModRM's `mod` field for a register.
const DIRECT: u8 = 0xc0;
/// With more prefixes and opcode bytes, an instruction could pass the limit of 15 bytes.
const MAX_BYTES: usize = 8;
const MAX_LENGTH: usize = 15;
/// ModRM, SIB and the longest displacement.
const MAX_ADDRESS_LENGTH: usize = 6;

/// What the `reg` field of ModRM holds.
#[derive(Clone, Copy)]
enum Reg {
    /// There is no ModRM byte.
    Absent,
    Operand,
    Digit(u8),
}

/// The fixed parts of an instruction.
#[doc(hidden)]
pub struct Form {
    /// The legacy prefixes, and then the opcode.
    bytes: [u8; MAX_BYTES],
    prefixes: usize,
    length: usize,
    /// The REX prefix without the bits of registers, or 0 if only those can ask for one. VEX takes its W bit from here.
    rex: u8,
    /// The opcode map of a VEX prefix, and its fields L and pp.
    vex: Option<(u8, u8)>,
    reg: Reg,
    immediate_size: usize,
}

/// The text up to the first `separator`, and the text after that.
const fn split(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let mut at = 0;
    while at < text.len() && text[at] != separator {
        at += 1;
    }
    match text.split_at(at) {
        (word, [_, rest @ ..]) | (word, rest) => (word, rest),
    }
}

const fn hex_digit(digit: u8) -> u8 {
    match digit {
        b'0'..=b'9' => digit - b'0',
        b'A'..=b'F' => digit - b'A' + 10,
        _ => unknown_word(),
    }
}

const fn unknown_word() -> ! {
    panic!("an encoding has bytes such as `0F 38`, and `NP`, `REX`, `REX.W`, `VEX.`, `/r`, `/0`, `ib`, `iw` or `id`")
}

impl Form {
    /// The form that `text` describes. `fields` are the names of the operands that the row gives.
    pub const fn parse(text: &str, fields: &[&str]) -> Form {
        let bytes = [0; MAX_BYTES];
        let mut form = Form { bytes, prefixes: 0, length: 0, rex: 0, vex: None, reg: Reg::Absent, immediate_size: 0 };
        let mut text = text.as_bytes();
        while !text.is_empty() {
            let (word, rest) = split(text, b' ');
            form.read_word(word);
            text = rest;
        }
        form.check(fields);
        form
    }

    const fn read_word(&mut self, word: &[u8]) {
        match word {
            b"" | b"+" | b"NP" | b"NFx" => {}
            b"REX" => self.rex |= REX,
            b"REX.W" => self.rex |= REX | REX_W,
            [b'V', b'E', b'X', b'.', fields @ ..] => self.read_vex(fields),
            [b'E', b'V', b'E', b'X', ..] => panic!("gisel has no EVEX encodings"),
            b"/r" => self.reg = Reg::Operand,
            [b'/', digit @ b'0'..=b'7'] => self.reg = Reg::Digit(*digit - b'0'),
            b"ib" | b"/ib" => self.immediate_size = 1,
            b"iw" => self.immediate_size = 2,
            b"id" => self.immediate_size = 4,
            [high, low, rest @ ..] => {
                self.read_byte(hex_digit(*high) << 4 | hex_digit(*low));
                self.read_word(rest);
            }
            _ => unknown_word(),
        }
    }

    const fn read_byte(&mut self, byte: u8) {
        assert!(self.length < MAX_BYTES, "this encoding is longer than an instruction can be");
        assert!(
            matches!(self.reg, Reg::Absent) && self.immediate_size == 0,
            "a fixed byte cannot follow ModRM or an immediate: write `ib`, and give its value as `imm`"
        );
        // The others are the prefixes for segments and for the size of addresses.
        let is_prefix =
            matches!(byte, OPERAND_SIZE | LOCK | REPNE | REP | 0x26 | 0x2e | 0x36 | 0x3e | 0x64 | 0x65 | 0x67);
        if self.prefixes == self.length && self.vex.is_none() {
            assert!(byte & 0xf0 != REX, "write a REX prefix as `REX` or `REX.W`, so that registers can add their bits");
            self.prefixes += is_prefix as usize;
        }
        self.bytes[self.length] = byte;
        self.length += 1;
    }

    const fn read_vex(&mut self, mut fields: &[u8]) {
        assert!(self.length == 0 && self.rex == 0, "a VEX prefix comes first");
        let (mut map, mut last) = (0, 0);
        while !fields.is_empty() {
            let (field, rest) = split(fields, b'.');
            match field {
                b"128" | b"L0" | b"LZ" | b"LIG" | b"NP" | b"W0" | b"WIG" | b"NDS" | b"NDD" | b"DDS" => {}
                b"256" | b"L1" => last |= VEX_L,
                b"66" => last |= 1,
                b"F3" => last |= 2,
                b"F2" => last |= 3,
                b"0F" => map = MAP_0F,
                b"0F38" => map = MAP_0F38,
                b"0F3A" => map = MAP_0F3A,
                [b'M', b'A', b'P', digit @ b'1'..=b'7'] => map = *digit - b'0',
                b"W1" => self.rex = REX_W,
                _ => panic!("a VEX prefix is written as in `VEX.256.66.0F3A.W1` or `VEX.LZ.0F38.W0`"),
            }
            fields = rest;
        }
        assert!(map != 0, "a VEX prefix names its opcode map, as in `VEX.128.66.0F38.W0`");
        self.vex = Some((map, last));
    }

    const fn check(&self, mut fields: &[&str]) {
        let (mut reg, mut rm, mut vvvv, mut imm) = (0, 0, 0, 0);
        while let [field, rest @ ..] = fields {
            match field.as_bytes() {
                b"reg" => reg += 1,
                b"rm" => rm += 1,
                b"vvvv" => vvvv += 1,
                b"imm" => imm += 1,
                _ => panic!("the fields of an encoding are `reg`, `rm`, `vvvv` and `imm`"),
            }
            fields = rest;
        }
        match self.reg {
            Reg::Absent => {
                assert!(reg == 0 && rm == 0, "`reg` and `rm` need a ModRM byte, which is `/r` or `/0` to `/7`")
            }
            Reg::Operand => assert!(reg == 1 && rm == 1, "`/r` takes one `reg` and one `rm`"),
            Reg::Digit(_) => assert!(reg == 0 && rm == 1, "`/0` to `/7` take one `rm` and no `reg`"),
        }
        assert!(vvvv <= self.vex.is_some() as u8, "only a VEX prefix has `vvvv`, and only one");
        assert!(imm == (self.immediate_size > 0) as u8, "one `imm` goes with `ib`, `iw` or `id`");
        assert!(self.length > self.prefixes, "this encoding has no opcode");
        let prefix = if self.vex.is_some() { 3 } else { 1 };
        let address = if rm > 0 { MAX_ADDRESS_LENGTH } else { 0 };
        let longest = prefix + self.length + address + self.immediate_size;
        assert!(longest <= MAX_LENGTH, "this encoding is longer than an instruction can be");
    }
}

/// What the `r/m` field of ModRM names.
#[doc(hidden)]
pub enum Rm {
    Register(u8),
    Memory(Address),
}

impl From<Address> for Rm {
    fn from(address: Address) -> Rm {
        Rm::Memory(address)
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
registers_as_rm!(Gpr, Xmm, Ymm);

/// The operands of a [`Form`]. A field that the instruction lacks is 0, which also encodes an unused `vvvv`.
#[doc(hidden)]
pub struct Fields {
    reg: u8,
    vvvv: u8,
    rm: Rm,
    imm: i64,
}

impl Fields {
    pub const NONE: Fields = Fields { reg: 0, vvvv: 0, rm: Rm::Register(0), imm: 0 };

    pub fn reg(self, register: impl Into<u8>) -> Fields {
        Fields { reg: register.into(), ..self }
    }

    pub fn vvvv(self, register: impl Into<u8>) -> Fields {
        Fields { vvvv: register.into(), ..self }
    }

    pub fn rm(self, operand: impl Into<Rm>) -> Fields {
        Fields { rm: operand.into(), ..self }
    }

    pub fn imm(self, number: impl Into<i64>) -> Fields {
        Fields { imm: number.into(), ..self }
    }
}

/// Whether `size` bytes hold `number`, as signed or as unsigned.
fn fits(number: i64, size: usize) -> bool {
    let count = 1i64 << (8 * size);
    (-count / 2..count).contains(&number)
}

impl Encoder<'_> {
    /// Appends the instruction that has `form` and `fields`.
    #[doc(hidden)]
    pub fn form(&mut self, form: &Form, Fields { reg, vvvv, rm, imm }: Fields) {
        if !fits(imm, form.immediate_size) {
            let opcode = self.function.opcode(self.inst());
            return self.fail(Error::invalid(format!("{imm} does not fit the immediate of {opcode}")));
        }
        let reg = if let Reg::Digit(digit) = form.reg { digit } else { reg };
        let (base, index) = match rm {
            Rm::Register(number) => (number, 0),
            Rm::Memory(address) => self.address(address),
        };
        let rex = form.rex | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;

        let mut draft = Draft::default();
        draft.extend(&form.bytes[..form.prefixes]);
        if let Some((map, last)) = form.vex {
            self.found.ymm |= last & VEX_L != 0;
            draft.extend(&vex::prefix(map, rex & !REX, vvvv, last));
        } else if rex != 0 {
            self.keeps_rex = true;
            draft.push(REX | rex);
        }
        draft.extend(&form.bytes[form.prefixes..form.length]);
        let reg_field = (reg & LOW_BITS) << 3;
        match (form.reg, rm) {
            (Reg::Absent, _) => {}
            (_, Rm::Register(_)) => draft.push(DIRECT | reg_field | base & LOW_BITS),
            (_, Rm::Memory(_)) => {
                draft.extend(&[DISPLACEMENT_32 | reg_field | HAS_SIB, 0]);
                draft.push_i32(0);
            }
        }
        draft.extend(&imm.to_le_bytes()[..form.immediate_size]);

        let start = self.offset();
        self.finish(draft);
        let length = self.offset() - start;
        self.out.mark(Mark::Unfamiliar(length as u32));
    }
}
