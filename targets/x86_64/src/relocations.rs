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

// Only assembly asks for the rest.
pub const R_GOT32: u32 = 3;
pub const R_32S: u32 = 11;
pub const R_16: u32 = 12;
pub const R_PC16: u32 = 13;
pub const R_8: u32 = 14;
pub const R_PC8: u32 = 15;
pub const R_DTPMOD64: u32 = 16;
pub const R_TPOFF64: u32 = 18;
pub const R_TLSLD: u32 = 20;
pub const R_DTPOFF32: u32 = 21;
pub const R_GOTOFF64: u32 = 25;
pub const R_GOTPC32: u32 = 26;
pub const R_GOT64: u32 = 27;
pub const R_GOTPCREL64: u32 = 28;
pub const R_GOTPC64: u32 = 29;
pub const R_GOTPLT64: u32 = 30;
pub const R_PLTOFF64: u32 = 31;
pub const R_SIZE32: u32 = 32;
pub const R_SIZE64: u32 = 33;
pub const R_GOTPC32_TLSDESC: u32 = 34;
pub const R_TLSDESC_CALL: u32 = 35;

/// The name of each type, by its number.
pub const RELOCATION_NAMES: &str = "NONE 64 PC32 GOT32 PLT32 COPY GLOB_DAT JUMP_SLOT RELATIVE GOTPCREL 32 32S 16 PC16 8 PC8 \
    DTPMOD64 DTPOFF64 TPOFF64 TLSGD TLSLD DTPOFF32 GOTTPOFF TPOFF32 PC64 GOTOFF64 GOTPC32 GOT64 GOTPCREL64 GOTPC64 \
    GOTPLT64 PLTOFF64 SIZE32 SIZE64 GOTPC32_TLSDESC TLSDESC_CALL TLSDESC IRELATIVE RELATIVE64 PC32_BND PLT32_BND \
    GOTPCRELX REX_GOTPCRELX";
