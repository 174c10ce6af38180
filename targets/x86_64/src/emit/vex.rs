//! The VEX form of an SSE instruction. It has the same opcode, under one prefix that replaces all the others.
//!
//! dynasm 5.1 has these forms too, but refuses or misencodes several, and always gives them the three-byte prefix.

use super::encoder::{OPERAND_SIZE, REP, REPNE, REX, REX_MASK};
use arrayvec::ArrayVec;
use gisel::native::Fragment;

const VEX2: u8 = 0xc5;
const VEX3: u8 = 0xc4;
/// The bit of the prefix's last byte that makes the vectors 256 bits wide.
pub const VEX_L: u8 = 4;
/// The SSE prefixes, in the order of the values 1 to 3 of the field `pp`.
const SSE_PREFIXES: [u8; 3] = [OPERAND_SIZE, REP, REPNE];
/// The opcode maps, by their numbers in the prefix, and the second bytes that lead to the later two.
pub const MAP_0F: u8 = 1;
pub const MAP_0F38: u8 = 2;
pub const MAP_0F3A: u8 = 3;
const MAP_ESCAPES: [u8; 2] = [0x38, 0x3a];
// The bits of a REX prefix.
const REX_B: u8 = 1;
const REX_X: u8 = 2;
const REX_R: u8 = 4;
pub const REX_W: u8 = 8;

/// The SHA instructions have no VEX form.
fn is_sha(map: u8, opcode: u8) -> bool {
    matches!((map, opcode), (MAP_0F38, 0xc8..=0xcd) | (MAP_0F3A, 0xcc))
}

/// The extra register of a 128-bit form: the destination that the SSE form overwrites if it reads that, and else none.
fn extra_register(map: u8, opcode: u8, pp: u8, modrm: u8, rex: u8) -> u8 {
    let (reg, rm) = (modrm >> 3 & 7 | (rex & REX_R) << 1, modrm & 7 | (rex & REX_B) << 3);
    match (map, opcode) {
        // A shift by an immediate has its destination in `r/m`.
        (MAP_0F, 0x71..=0x73) => rm,
        // Moves, compares that set the flags, conversions, shuffles of one vector, and extractions.
        (MAP_0F, 0x10 | 0x11 | 0x28 | 0x29 | 0x2c..=0x2f | 0x50 | 0x5b) => 0,
        (MAP_0F, 0x6e..=0x70 | 0x7e | 0x7f | 0xc5 | 0xd6 | 0xd7 | 0xe6) => 0,
        // Roots, reciprocals and changes of precision, in their packed forms.
        (MAP_0F, 0x51..=0x53 | 0x5a) if pp <= 1 => 0,
        // Magnitudes, extensions, packed roundings, string compares and the AES steps with one source.
        (MAP_0F38, 0x1c..=0x1e | 0x20..=0x25 | 0x30..=0x35 | 0x41 | 0xdb) => 0,
        (MAP_0F3A, 0x08 | 0x09 | 0x60..=0x63 | 0xdf) => 0,
        _ => reg,
    }
}

/// The shortest prefix for `map`, the low bits of a `rex` prefix and the `extra` register. `last` has the fields L and pp.
#[inline]
pub fn prefix(map: u8, rex: u8, extra: u8, last: u8) -> ArrayVec<u8, 3> {
    // It holds the extra register and the bits R, X and B inverted.
    let last = (!extra & 15) << 3 | last;
    match map == MAP_0F && rex & !REX_R == 0 {
        true => ArrayVec::from_iter([VEX2, (!rex & REX_R) << 5 | last]),
        false => ArrayVec::from([VEX3, (!rex & (REX_R | REX_X | REX_B)) << 5 | map, (rex & REX_W) << 4 | last]),
    }
}

/// Rewrites the last instruction of `text`, which begins at `start`. `wide` is the extra register of a 256-bit form.
pub fn convert(text: &mut Fragment, start: usize, wide: Option<u8>) {
    let old = &mut text.bytes[start..];
    let width = if wide.is_some() { VEX_L } else { 0 };
    if old[0] == VEX3 {
        old[2] |= width;
        return;
    }

    // Take the old prefixes and escapes apart. `length` counts their bytes.
    let pp = SSE_PREFIXES.iter().position(|&prefix| prefix == old[0]).map_or(0, |at| at as u8 + 1);
    let mut length = usize::from(pp != 0);
    let mut rex = 0;
    if old[length] & REX_MASK == REX {
        rex = old[length] & !REX_MASK;
        length += 1;
    }
    let map = MAP_ESCAPES.iter().position(|&escape| escape == old[length + 1]).map_or(MAP_0F, |at| MAP_0F38 + at as u8);
    length += 1 + usize::from(map != MAP_0F);
    let (opcode, modrm) = (old[length], old[length + 1]);
    if wide.is_none() && is_sha(map, opcode) {
        return;
    }

    let extra = wide.unwrap_or_else(|| extra_register(map, opcode, pp, modrm, rex));
    let prefix = prefix(map, rex, extra, width | pp);
    text.bytes.splice(start..start + length, prefix.iter().copied());
    if let Some(hole) = text.relocations.last_mut().filter(|hole| hole.offset > start as u64) {
        hole.offset = hole.offset + prefix.len() as u64 - length as u64;
    }
}
