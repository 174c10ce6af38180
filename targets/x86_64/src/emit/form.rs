//! Encodings that are written as the opcode column of Intel's manual has them. They are parsed while a row is compiled.
//!
//! A `VEX` or an `EVEX` prefix may leave its length to the field `bits`. `(E)VEX` stands for both, and then `WIG/W1`
//! gives the W bit of each. `W0` or `W1` may also follow the prefix as a word.

use super::encoder::{LOCK, OPERAND_SIZE, REP, REPNE, REX};

pub(super) const REX_W: u8 = 8;
/// The opcode maps, by their numbers in a prefix.
pub(super) const MAP_0F: u8 = 1;
const MAP_0F38: u8 = 2;
const MAP_0F3A: u8 = 3;
/// With more prefixes and opcode bytes, an instruction could pass the limit of 15 bytes.
const MAX_BYTES: usize = 8;
const MAX_LENGTH: usize = 15;
/// ModRM, SIB and the longest displacement.
const MAX_ADDRESS_LENGTH: usize = 6;

/// What the `reg` field of ModRM holds.
#[derive(Clone, Copy)]
pub(super) enum Reg {
    /// There is no ModRM byte.
    Absent,
    Operand,
    Digit(u8),
}

/// The fixed parts of a VEX prefix, of an EVEX prefix, or of both.
#[derive(Clone, Copy)]
pub(super) struct Vector {
    pub map: u8,
    pub pp: u8,
    /// The length of the vectors, unless an operand gives it.
    pub bits: Option<u32>,
    /// The W bit of each prefix that the instruction has.
    pub vex: Option<bool>,
    pub evex: Option<bool>,
}

/// The fixed parts of an instruction.
#[doc(hidden)]
pub struct Form {
    /// The legacy prefixes, and then the opcode.
    pub(super) bytes: [u8; MAX_BYTES],
    pub(super) prefixes: usize,
    pub(super) length: usize,
    /// The REX prefix without the bits of registers, or 0 if only those can ask for one.
    pub(super) rex: u8,
    pub(super) vector: Option<Vector>,
    pub(super) reg: Reg,
    pub(super) immediate_size: usize,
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
        let mut form =
            Form { bytes, prefixes: 0, length: 0, rex: 0, vector: None, reg: Reg::Absent, immediate_size: 0 };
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
            b"W0" | b"W1" => self.set_w(word[1] == b'1'),
            b"REX" => self.rex |= REX,
            b"REX.W" => self.rex |= REX | REX_W,
            [b'V', b'E', b'X', b'.', fields @ ..] => self.read_vector(fields, true, false),
            [b'E', b'V', b'E', b'X', b'.', fields @ ..] => self.read_vector(fields, false, true),
            [b'(', b'E', b')', b'V', b'E', b'X', b'.', fields @ ..] => self.read_vector(fields, true, true),
            b"/r" | b"/vsib" => self.reg = Reg::Operand,
            [b'/', digit @ b'0'..=b'7'] => self.reg = Reg::Digit(*digit - b'0'),
            b"ib" | b"/ib" | b"/is4" => self.immediate_size = 1,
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
        if self.prefixes == self.length && self.vector.is_none() {
            assert!(byte & 0xf0 != REX, "write a REX prefix as `REX` or `REX.W`, so that registers can add their bits");
            self.prefixes += is_prefix as usize;
        }
        self.bytes[self.length] = byte;
        self.length += 1;
    }

    const fn read_vector(&mut self, mut fields: &[u8], has_vex: bool, has_evex: bool) {
        assert!(self.length == 0 && self.rex == 0, "a VEX or an EVEX prefix comes first");
        let (mut map, mut pp, mut bits, mut w) = (0, 0, None, [false; 2]);
        while !fields.is_empty() {
            let (field, rest) = split(fields, b'.');
            match field {
                b"NP" | b"W0" | b"WIG" | b"WIG/W0" | b"NDS" | b"NDD" | b"DDS" => {}
                b"128" | b"L0" | b"LZ" | b"LIG" | b"LLIG" => bits = Some(128),
                b"256" | b"L1" => bits = Some(256),
                b"512" => bits = Some(512),
                b"66" => pp = 1,
                b"F3" => pp = 2,
                b"F2" => pp = 3,
                b"0F" => map = MAP_0F,
                b"0F38" => map = MAP_0F38,
                b"0F3A" => map = MAP_0F3A,
                [b'M', b'A', b'P', digit @ b'1'..=b'7'] => map = *digit - b'0',
                b"W1" => w = [true; 2],
                b"WIG/W1" | b"W0/W1" => w = [false, true],
                _ => panic!("a prefix is written as in `VEX.256.66.0F3A.W1`, `EVEX.F3.0F.W0` or `(E)VEX.66.0F.WIG/W1`"),
            }
            fields = rest;
        }
        assert!(map != 0, "a VEX prefix names its opcode map, as in `VEX.128.66.0F38.W0`");
        let (vex, evex) = (if has_vex { Some(w[0]) } else { None }, if has_evex { Some(w[1]) } else { None });
        self.vector = Some(Vector { map, pp, bits, vex, evex });
    }

    const fn set_w(&mut self, w: bool) {
        let Some(Vector { vex, evex, .. }) = &mut self.vector else { panic!("`W0` or `W1` follows a VEX prefix") };
        if let Some(own) = vex {
            *own = w;
        }
        if let Some(own) = evex {
            *own = w;
        }
    }

    const fn check(&self, mut fields: &[&str]) {
        let (mut reg, mut rm, mut vvvv, mut imm, mut bits, mut of_evex) = (0, 0, 0, 0, 0, 0);
        while let [field, rest @ ..] = fields {
            match field.as_bytes() {
                b"reg" => reg += 1,
                b"rm" => rm += 1,
                b"vvvv" => vvvv += 1,
                b"imm" => imm += 1,
                b"bits" => bits += 1,
                b"mask" | b"zeroing" | b"rounding" => of_evex += 1,
                b"bytes" => {}
                _ => panic!(
                    "an encoding has `reg`, `rm`, `vvvv`, `imm`, `bits`, `bytes`, `mask`, `zeroing` or `rounding`"
                ),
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
        let (lacks_length, has_evex) = match self.vector {
            Some(vector) => (vector.bits.is_none(), vector.evex.is_some()),
            None => (false, false),
        };
        assert!(vvvv <= self.vector.is_some() as u8, "only a VEX or an EVEX prefix has `vvvv`, and only one");
        assert!(bits == 1 || !lacks_length, "a prefix that names no length needs `bits`");
        assert!(of_evex == 0 || has_evex, "only an EVEX prefix has `mask`, `zeroing` and `rounding`");
        assert!(imm == (self.immediate_size > 0) as u8, "one `imm` goes with `ib`, `iw` or `id`");
        assert!(self.length > self.prefixes, "this encoding has no opcode");
        let prefix = if has_evex {
            4
        } else if self.vector.is_some() {
            3
        } else {
            1
        };
        let address = if rm > 0 { MAX_ADDRESS_LENGTH } else { 0 };
        let longest = prefix + self.length + address + self.immediate_size;
        assert!(longest <= MAX_LENGTH, "this encoding is longer than an instruction can be");
    }
}
