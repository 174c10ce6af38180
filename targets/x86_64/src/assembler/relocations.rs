//! Which relocation fills a hole.

use crate::relocations::*;
use gisel::native::assembler::{Hole, Modifier};

// What an instruction does with a hole.
const BRANCH: u8 = 1;
/// It reads a GOT entry in a way that the linker can rewrite. The next has a REX prefix too.
pub const RELAXABLE: u8 = 2;
pub const RELAXABLE_WITH_REX: u8 = 3;

/// The distance of a jump or a call.
pub const fn branch(size: u8) -> Hole {
    Hole { size, is_relative: true, is_signed: true, usage: BRANCH }
}

/// Each modifier with its relocations of 4 and of 8 bytes, or 0, and whether those hold distances.
const ROWS: [(&str, bool, [u32; 2], bool); 16] = [
    ("PLT", false, [R_PLT32, 0], true),
    ("GOTPCREL", false, [R_GOTPCREL, R_GOTPCREL64], true),
    ("GOTPCREL_NORELAX", false, [R_GOTPCREL, 0], true),
    ("GOT", false, [R_GOT32, R_GOT64], false),
    ("GOTOFF", false, [0, R_GOTOFF64], false),
    ("GOTPLT", false, [0, R_GOTPLT64], false),
    ("PLTOFF", false, [0, R_PLTOFF64], false),
    ("SIZE", false, [R_SIZE32, R_SIZE64], false),
    ("TLSGD", true, [R_TLSGD, 0], true),
    ("TLSLD", true, [R_TLSLD, 0], true),
    ("DTPOFF", true, [R_DTPOFF32, R_DTPOFF64], false),
    ("GOTTPOFF", true, [R_GOTTPOFF, 0], true),
    ("TPOFF", true, [R_TPOFF32, R_TPOFF64], false),
    ("TLSDESC", true, [R_GOTPC32_TLSDESC, 0], true),
    ("DTPMOD", true, [0, R_DTPMOD64], false),
    (DESCRIPTOR_CALL, true, [0, 0], false),
];

/// The modifier that marks a call through a descriptor, and takes no room in it.
pub const DESCRIPTOR_CALL: &str = "TLSCALL";

pub static MODIFIERS: [Modifier; ROWS.len()] = {
    let mut all = [const { Modifier { name: "", is_thread_local: false } }; ROWS.len()];
    let mut at = 0;
    while at < ROWS.len() {
        all[at] = Modifier { name: ROWS[at].0, is_thread_local: ROWS[at].1 };
        at += 1;
    }
    all
};

pub fn relocation(hole: Hole, name: &[u8], modifier: Option<&Modifier>) -> Option<u32> {
    let Some(modifier) = modifier else { return plain(hole, name) };
    let &(_, _, [short, long], is_distance) = ROWS.iter().find(|row| row.0 == modifier.name)?;
    let kind = match (hole.size, hole.usage) {
        (0, _) if modifier.name == DESCRIPTOR_CALL => R_TLSDESC_CALL,
        _ if hole.is_relative && !is_distance => 0,
        (4, RELAXABLE) if modifier.name == "GOTPCREL" => R_GOTPCRELX,
        (4, RELAXABLE_WITH_REX) if modifier.name == "GOTPCREL" => R_REX_GOTPCRELX,
        (4, _) => short,
        (8, _) => long,
        _ => 0,
    };
    (kind != 0).then_some(kind)
}

fn plain(hole: Hole, name: &[u8]) -> Option<u32> {
    Some(match (hole.size, hole.is_relative) {
        (4, true) if name == b"_GLOBAL_OFFSET_TABLE_" => R_GOTPC32,
        (8, true) if name == b"_GLOBAL_OFFSET_TABLE_" => R_GOTPC64,
        (4, true) if hole.usage == BRANCH => R_PLT32,
        (1, true) => R_PC8,
        (2, true) => R_PC16,
        (4, true) => R_PC32,
        (8, true) => R_PC64,
        (1, false) => R_8,
        (2, false) => R_16,
        (4, false) if hole.is_signed => R_32S,
        (4, false) => R_32,
        (8, false) => R_64,
        _ => return None,
    })
}
