//! A tutorial target: RV64IMFD with the LP64D convention, as position-independent ELF objects for Linux.
//!
//! It uses only the public API of gisel. `docs/write-a-target.md` walks through it.
//!
//! It refuses inline assembly, `musttail`, strict compares, and f16, bf16 and f80.

mod abi;
mod emit;
mod features;
mod frame;
mod instructions;
mod legalize;
mod registers;
mod select;

/// What a [`Plugin`] names: the target's instructions, and the parts of new ones.
pub mod machine {
    pub use crate::emit::{Encoder, Row};
    pub use crate::instructions::*;
    pub use crate::registers::{Fpr, Gpr, Imm12};
    pub use crate::word;
}

use gisel::native::features::{FeatureTable, Request, TableCache};
use gisel::native::{
    self, Architecture, Assembly, CallFrameInstruction, DebugFormat, NativeTarget, ObjectFormat, Plugins, pseudo,
};
use gisel::{Attributes, Compiler, Function, Module, Plugin, Program, Result, Tables, Target, Type, Vocabulary};
use gisel_cli::Writer;
use registers::*;
use std::sync::Arc;

/// The target.
pub struct Riscv {
    vocabulary: Vocabulary,
    features: FeatureTable<features::Features>,
    /// The features of every function.
    list: String,
    plugins: Plugins<emit::AnyEncode>,
    tables: TableCache,
}

impl Default for Riscv {
    fn default() -> Riscv {
        Riscv::new()
    }
}

impl Riscv {
    /// The target with no plugins.
    pub fn new() -> Riscv {
        let opcodes = instructions::ROWS.iter().map(|row| row.0).chain(pseudo::opcodes());
        let vocabulary = Vocabulary::default().with_opcodes(opcodes).with_registers(&[&GPR_BANK, &FPR_BANK], &NAMES);
        let (list, plugins, tables) = Default::default();
        Riscv { vocabulary, features: features::table(), list, plugins, tables }
    }

    /// Adds the opcodes, the rules, the instructions and the features of another crate, which builds on [`machine`].
    pub fn with_plugin(mut self, plugin: impl Into<Plugin<machine::Row>>) -> Riscv {
        self.plugins.add(plugin.into(), &mut self.vocabulary, &mut self.features);
        Riscv { tables: TableCache::default(), ..self }
    }

    /// Adds and removes the features of plugins for every function. A function's own list comes after this one.
    pub fn with_features(self, list: &str) -> Result<Riscv> {
        self.features.apply(list, &mut Request { on: 0, off: 0 })?;
        Ok(Riscv { list: format!("{},{list}", self.list), ..self })
    }

    fn build_tables(&self, features: u64) -> Tables {
        let tables = Tables::new("riscv64", features)
            .with_feature_names(self.features.names())
            .with_bank(&GPR_BANK, &[Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::PTR])
            .with_bank(&FPR_BANK, &[Type::F32, Type::F64])
            .with_soft_formats(&[Type::F128])
            .with_long_double(Type::F128)
            .with_legalize(legalize::RULES)
            .with_select(select::RULES)
            .with_select(pseudo::EXCEPTIONS)
            .with_branches(instructions::J::OPCODE, instructions::AlignLoop::OPCODE)
            .with_returns(abi::returns_fit);
        self.plugins.extend(tables)
    }
}

impl Target for Riscv {
    fn name(&self) -> &str {
        "riscv64"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn tables(&self, list: &str) -> Result<Arc<Tables>> {
        self.plugins.check()?;
        let features = features::resolve(&self.features, [&self.list, list])?;
        Ok(self.tables.get(features, || self.build_tables(features)))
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

    fn debug_format(&self) -> Option<&'static DebugFormat> {
        Some(&DebugFormat {
            register: |own| Some(frame::dwarf_name(own)),
            section_offset: emit::R_32,
            thread_offset: None,
        })
    }

    fn encode(&self, module: &Module, function: &Function, assembly: &mut Assembly) -> Result<()> {
        let frame = frame::lay_out(function)?;
        let emitter = native::emit::Emitter::new(module, function, &frame, assembly);
        native::emit::function(&mut emit::Encoder { emitter, plugins: &self.plugins })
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
