//! The types of relocation in the x86-64 psABI that the JIT applies, by what each computes.

use gisel::native::Relocation;

pub const R_64: u32 = 1;
const R_PC32: u32 = 2;
const R_PLT32: u32 = 4;
pub const R_GLOB_DAT: u32 = 6;
pub const R_JUMP_SLOT: u32 = 7;
const R_GOTPCREL: u32 = 9;
const R_TLSGD: u32 = 19;
const R_GOTTPOFF: u32 = 22;
const R_TPOFF32: u32 = 23;
const R_PC64: u32 = 24;
const R_GOTPCRELX: u32 = 41;
const R_REX_GOTPCRELX: u32 = 42;

/// The address that a hole refers to.
#[derive(Clone, Copy, PartialEq)]
pub enum Referent {
    Target,
    /// The target, or its stub if it is imported.
    Callee,
    /// The target's entry in the table of addresses.
    Entry,
}

/// What is subtracted from that address.
#[derive(Clone, Copy)]
pub enum Origin {
    Zero,
    Hole,
}

/// What to do for a hole.
#[derive(Clone, Copy)]
pub enum Action {
    Skip,
    /// Write this many bytes.
    Fill(usize, Referent, Origin),
    /// The hole ends a sequence for a thread-local variable at a fixed distance from the thread pointer. JIT code has no
    /// such variables, so the general sequence, which is as long, takes its place.
    Generalize,
}

pub fn action(kind: u32) -> Option<Action> {
    Some(match kind {
        Relocation::DISTANCE => Action::Skip,
        R_64 => Action::Fill(8, Referent::Target, Origin::Zero),
        R_PC32 => Action::Fill(4, Referent::Target, Origin::Hole),
        R_PC64 => Action::Fill(8, Referent::Target, Origin::Hole),
        R_PLT32 => Action::Fill(4, Referent::Callee, Origin::Hole),
        R_GOTPCREL | R_GOTPCRELX | R_REX_GOTPCRELX | R_TLSGD => Action::Fill(4, Referent::Entry, Origin::Hole),
        R_GOTTPOFF | R_TPOFF32 => Action::Generalize,
        _ => return None,
    })
}
