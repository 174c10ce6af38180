//! A tutorial target: RV64IMFD with the LP64D convention, as position-independent ELF objects for Linux.
//!
//! It uses only the public API of gisel. `docs/write-a-target.md` walks through it.
//!
//! It refuses inline assembly, `musttail`, strict compares, and f16, bf16 and f80.

mod abi;
mod emit;
mod frame;
mod instructions;
mod legalize;
mod registers;
mod select;

use gisel::native::features::{self, Item};
use gisel::native::{self, Architecture, Assembly, CallFrameInstruction, NativeTarget, ObjectFormat, pseudo};
use gisel::{Attributes, Compiler, Error, Function, Module, Program, Result, Tables, Target, Type, Vocabulary};
use gisel_cli::Writer;
use registers::*;
use std::sync::Arc;

/// The target.
pub struct Riscv {
    vocabulary: Vocabulary,
    tables: Arc<Tables>,
}

impl Default for Riscv {
    fn default() -> Riscv {
        Riscv::new()
    }
}

impl Riscv {
    /// The target, which has one set of features.
    pub fn new() -> Riscv {
        let opcodes = instructions::ROWS.iter().map(|row| row.0).chain(pseudo::opcodes());
        let vocabulary = Vocabulary::default().with_opcodes(opcodes).with_registers(&[&GPR_BANK, &FPR_BANK], &NAMES);
        let tables = Tables::new("riscv64", 0)
            .with_bank(&GPR_BANK, &[Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::PTR])
            .with_bank(&FPR_BANK, &[Type::F32, Type::F64])
            .with_soft_formats(&[Type::F128])
            .with_long_double(Type::F128)
            .with_legalize(legalize::RULES)
            .with_select(select::RULES)
            .with_select(pseudo::EXCEPTIONS)
            .with_branches(instructions::J::OPCODE, instructions::AlignLoop::OPCODE)
            .with_returns(abi::returns_fit);
        Riscv { vocabulary, tables: Arc::new(tables) }
    }
}

impl Target for Riscv {
    fn name(&self) -> &str {
        "riscv64"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// A function may ask for more extensions, which go unused, but not for fewer.
    fn tables(&self, list: &str) -> Result<Arc<Tables>> {
        match features::parse(list).find(|item| matches!(item, Item::Disable("m" | "f" | "d") | Item::Enable("e"))) {
            Some(item) => Err(Error::unsupported(format!("riscv64 is RV64IMFD, and cannot take `{item}`"))),
            None => Ok(self.tables.clone()),
        }
    }
}

const EF_RISCV_FLOAT_ABI_DOUBLE: u32 = 4;

static FORMAT: ObjectFormat = ObjectFormat {
    architecture: Architecture::Riscv64,
    data_relocation: |size, relative| match (size, relative) {
        (8, false) => Some(emit::R_64),
        (4, true) => Some(emit::R_32_PCREL),
        _ => None,
    },
    flags: EF_RISCV_FLOAT_ABI_DOUBLE,
    paired_relocations: &[emit::R_PCREL_LO12_I],
    padding: 0,
    jumps: emit::JUMPS,
    return_address: frame::dwarf_name(RA.register()),
    initial_frame: &[CallFrameInstruction::Cfa(frame::dwarf_name(SP.register()), 0)],
};

impl NativeTarget for Riscv {
    fn format(&self) -> &'static ObjectFormat {
        &FORMAT
    }

    fn encode(&self, module: &Module, function: &Function, assembly: &mut Assembly) -> Result<()> {
        let frame = frame::lay_out(function)?;
        native::emit::function(&mut emit::Encoder(native::emit::Emitter::new(module, function, &frame, assembly)))
    }

    /// It never uses memory below the stack pointer, so that is the one request that it honours.
    fn accept(&self, function: &Function) -> Result<()> {
        let refused = (Attributes::REQUESTS | Attributes::PRESERVE_MOST) - Attributes::NOREDZONE;
        native::refuse_requests(self.name(), function, refused)
    }
}

impl gisel_cli::Backend for Riscv {
    fn compile<'a>(compiler: Compiler<Self>, program: &'a impl Program, is_listing: bool) -> Result<Writer<'a>> {
        gisel_cli::compile_to_elf(compiler, program, is_listing)
    }
}
