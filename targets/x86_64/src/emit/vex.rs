//! The VEX form of an SSE instruction. It has the same opcode, under one prefix that replaces all the others.
//!
//! dynasm 5.1 has these forms too, but refuses or misencodes several, and always gives them the three-byte prefix.

use gisel::native::Fragment;

/// Rewrites the last instruction of `text`, which begins at `start`. `wide` is the extra register of a 256-bit form.
pub fn convert(text: &mut Fragment, start: usize, wide: Option<u8>) {
    let old = &mut text.bytes[start..];
    if old[0] == 0xc4 {
        old[2] |= u8::from(wide.is_some()) << 2;
        return;
    }
    let kind = [0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == old[0]).map_or(0, |at| at as u8 + 1);
    let mut length = usize::from(kind != 0);
    let rex = if old[length] & 0xf0 == 0x40 { (length += 1, old[length - 1] & 15).1 } else { 0 };
    let map = [0x38, 0x3a].iter().position(|&escape| escape == old[length + 1]).map_or(1, |at| at as u8 + 2);
    length += 1 + usize::from(map != 1);
    let (opcode, operands) = (old[length], old[length + 1]);
    // The extra register of a 128-bit form is the destination that the SSE form overwrites, if it reads that.
    let extra = wide.unwrap_or(match (map, opcode, kind) {
        (2, 0xc8..=0xcd, _) | (3, 0xcc, _) => return,
        (1, 0x71..=0x73, _) => operands & 7 | (rex & 1) << 3,
        (
            1,
            0x10
            | 0x11
            | 0x28
            | 0x29
            | 0x2c..=0x2f
            | 0x50
            | 0x5b
            | 0x6e..=0x70
            | 0x7e
            | 0x7f
            | 0xc5
            | 0xd6
            | 0xd7
            | 0xe6,
            _,
        ) => 0,
        (1, 0x51..=0x53 | 0x5a, 0 | 1)
        | (2, 0x1c..=0x1e | 0x41 | 0xdb, _)
        | (3, 0x08 | 0x09 | 0x60..=0x63 | 0xdf, _) => 0,
        _ => operands >> 3 & 7 | (rex & 4) << 1,
    });
    let last = (!extra & 15) << 3 | u8::from(wide.is_some()) << 2 | kind;
    let prefix: &[u8] = match map == 1 && rex & !4 == 0 {
        true => &[0xc5, (!rex & 4) << 5 | last],
        false => &[0xc4, (!rex & 7) << 5 | map, (rex & 8) << 4 | last],
    };
    text.bytes.splice(start..start + length, prefix.iter().copied());
    if let Some(hole) = text.relocations.last_mut().filter(|hole| hole.offset > start as u64) {
        hole.offset = hole.offset + prefix.len() as u64 - length as u64;
    }
}
