//! The types of ELF relocations, by their names in the psABI without `X86_64`.

pub const R_64: u32 = 1;
pub const R_PC32: u32 = 2;
pub const R_PLT32: u32 = 4;
pub const R_GOTPCREL: u32 = 9;
pub const R_32: u32 = 10;
pub const R_DTPOFF64: u32 = 17;
pub const R_TLSGD: u32 = 19;
pub const R_GOTTPOFF: u32 = 22;
pub const R_TPOFF32: u32 = 23;
pub const R_PC64: u32 = 24;
/// The linker may turn a branch with this into a direct one, and a load with the next into a `lea`.
pub const R_GOTPCRELX: u32 = 41;
pub const R_REX_GOTPCRELX: u32 = 42;
