//! The x86-64 target of gisel: position-independent code for the System V ABI, as ELF objects or in a JIT.
//!
//! ```
//! use gisel::{Builder, Compiler, Function, Module, Type};
//! use gisel_x86_64::X86_64;
//!
//! let mut function = Function::new(&[Type::F64], &[Type::F64]);
//! let mut b = Builder::new(&mut function);
//! let x = b.parameter(0);
//! let tangent = b.ftan(x);
//! b.ret(&[tangent]);
//! let mut module = Module::new();
//! module.define("tangent", function)?;
//!
//! let object = Compiler::new(&X86_64::new()).compile(&module)?.to_elf()?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), gisel::Error>(())
//! ```

mod abi;
mod assembler;
mod debug;
mod emit;
mod features;
mod inline;
mod instructions;
mod intrinsics;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod jit;
mod legalize;
mod listing;
mod registers;
mod relocations;
mod segments;
mod select;
mod shuffle;
mod veclib;
mod vfpclass;

pub use features::treatments;
pub use listing::listing;
pub use veclib::VectorLibrary;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub use {
    gisel_jit::{
        Executable, Jit, RootSlot, Running, Site, SourcePosition, StackFrame, Trap, for_each_frame, for_each_root,
    },
    jit::Linker,
};

#[doc(hidden)]
pub use {
    dynasmrt::dynasm,
    emit::{Draft, Fields, Form, Rm},
};

/// What a [`Plugin`] names. Its rules use the machine instructions, the CPU features, and the tables for addresses and
/// flags. Its own instructions use [`Row`](machine::Row), [`asm!`] and the registers.
pub mod machine {
    pub use crate::asm;
    pub use crate::emit::{Encoder, Row};
    pub use crate::features::{
        AES, AVX, AVX2, AVX512BW, AVX512CD, AVX512DQ, AVX512F, AVX512VL, BMI, BMI2, CRC32, EVEX, F16C, FMA, LZCNT,
        PCLMUL, POPCNT, RDRAND, RDSEED, SHA, SSE2, SSE3, SSE4_1, SSE4_2, SSSE3,
    };
    pub use crate::features::{Cpuid, cpuid};
    pub use crate::instructions::{
        convert::*, evex::*, float::*, integer::*, lanes::*, masks::*, memory::*, moves::*, vector::*, x87::*,
    };
    pub use crate::registers::{
        Cond, Gpr, Mask, Order, R8, R9, R10, R11, RAX, RBX, RCX, RDI, RDX, RSI, Scale, Xmm, Ymm, Zmm, k, xmm,
    };
    pub use crate::select::{address, flags};
    pub use gisel::native::guards::literal;

    /// The condition flags, for the `meaning` of an instruction that reads or sets them.
    pub mod meaning {
        pub use crate::instructions::semantics::{holds, set_flags};
    }
}

use features::{Features, Host, Request};
use gisel::native::assembler::InstructionSet;
use gisel::native::features::{FeatureTable, TableCache};
use gisel::native::{Architecture, Assembly, CallFrameInstruction, DwarfRegister, NativeTarget, ObjectFormat};
use gisel::native::{Plugins, pseudo};
use gisel::{Function, Module, Plugin, Protections, Result, Tables, Target, Type, Vocabulary};
use registers::*;
use std::sync::Arc;

/// The target. One value serves any number of modules and threads.
pub struct X86_64 {
    vocabulary: Vocabulary,
    features: FeatureTable<Features>,
    /// The features of every function. It stays a list, since a later plugin may give its names more meaning.
    list: String,
    host: Host,
    library: Option<VectorLibrary>,
    plugins: Plugins<emit::AnyEncode>,
    tables: TableCache,
}

impl Default for X86_64 {
    fn default() -> X86_64 {
        X86_64::new()
    }
}

impl X86_64 {
    /// The baseline CPU, which has SSE2. A function may ask for more.
    pub fn new() -> X86_64 {
        let vocabulary = Vocabulary::default()
            .with_opcodes(instructions::all().map(|row| row.0))
            .with_opcodes(pseudo::opcodes())
            .with_opcodes(intrinsics::OPCODES.concat())
            .with_opcodes(abi::untracked::OPCODES.iter().copied())
            .with_registers(&BANKS, &NAMES);
        X86_64 {
            vocabulary,
            features: features::table(),
            list: String::new(),
            host: Host::default(),
            library: None,
            plugins: Plugins::default(),
            tables: TableCache::default(),
        }
    }

    /// The CPU that this process runs on. Its features never change how a function rounds, nor the calling convention
    /// of a function that lists features of its own.
    pub fn host() -> X86_64 {
        X86_64 { host: Host { features: features::host(), sets_convention: true }, ..X86_64::new() }
    }

    /// The same, for whole programs that must behave as they would when linked: no calling convention changes at all.
    pub fn host_for_programs() -> X86_64 {
        X86_64 { host: Host { features: features::host(), sets_convention: false }, ..X86_64::new() }
    }

    /// Adds and removes features for every function, as in `+avx2,-bmi`, `cpu=haswell` or `cpu=native`. A function's own
    /// list comes after this one.
    pub fn with_features(mut self, list: &str) -> Result<X86_64> {
        self.plugins.check()?;
        Request::default().apply(&self.features, list)?;
        self.list = format!("{},{list}", self.list);
        Ok(self)
    }

    /// Computes math opcodes on vectors by calling `library`, outside strict code.
    pub fn with_vector_library(self, library: VectorLibrary) -> X86_64 {
        X86_64 { library: Some(library), tables: TableCache::default(), ..self }
    }

    /// Adds the opcodes, the rules, the instructions and the features of another crate, which builds on [`machine`].
    /// If it conflicts with the target or with an earlier plugin, every compile fails and says why.
    pub fn with_plugin(mut self, plugin: impl Into<Plugin<machine::Row>>) -> X86_64 {
        self.plugins.add(plugin.into(), &mut self.vocabulary, &mut self.features);
        if !self.host.features.is_empty() {
            self.host.features = Features::from_bits_retain(self.features.host());
        }
        X86_64 { tables: TableCache::default(), ..self }
    }

    fn build_tables(&self, features: Features) -> Tables {
        use Type as T;
        let vectors = |bits: u32| {
            [T::I8, T::I16, T::I32, T::I64, T::PTR, T::F16, T::BF16, T::F32, T::F64]
                .map(|lane| lane.vector(bits / lane.bits()))
        };
        let mut tables = Tables::new("x86_64", features.bits());
        if features.contains(features::MASKS) {
            tables = tables.with_legalize(legalize::avx512::RULES);
            tables = tables.with_select(select::masks::RULES).with_select(select::avx512::RULES);
        }
        tables = tables
            .with_feature_names(self.features.names())
            .with_bank(&GPR_BANK, &[T::I1, T::I8, T::I16, T::I32, T::I64, T::PTR])
            .with_promised_zeros(select::promised_zeros)
            .with_long_double(T::F80)
            .with_legalize(legalize::RULES)
            .with_legalize(legalize::vector::RULES)
            .with_addresses(registers::is_encodable)
            .with_segments(segments::flatten)
            .with_frame_plan(abi::realign::plan)
            .with_branches(instructions::Jmp::OPCODE, instructions::AlignLoop::OPCODE)
            .with_legalize(abi::untracked::LEGALIZE)
            .with_select(abi::untracked::SELECT)
            .with_select(pseudo::EXCEPTIONS)
            .with_select(pseudo::TRAPS)
            .with_carriers(abi::carrier);
        let has_x87 = features.contains(Features::X87);
        tables = tables.with_returns(if has_x87 { abi::returns_fit } else { abi::returns_fit_without_x87 });
        if features.contains(features::NO_FLOATS) {
            tables = tables.with_soft_formats(&[]);
        } else if !features.contains(features::SOFT_FLOAT) {
            tables = tables.with_bank(&XMM_BANK, &[T::F16, T::BF16, T::F32, T::F64, T::F128]);
            tables = tables.with_bank(&XMM_BANK, &vectors(128));
            tables = if has_x87 { tables.with_bank(&X87_BANK, &[T::F80]) } else { tables.with_soft_formats(&[]) };
        }
        if features.contains(features::YMM) {
            tables = tables.with_bank(&YMM_BANK, &vectors(256));
        }
        if features.contains(features::ZMM) {
            tables = tables.with_bank(&ZMM_BANK, &vectors(512));
        }
        if features.contains(features::MASKS) {
            let most = if features.contains(features::AVX512BW) { 6 } else { 4 };
            tables = tables.with_bank(&MASK_BANK, &[2, 4, 8, 16, 32, 64].map(|lanes| T::I1.vector(lanes))[..most]);
        }
        if features.contains(features::AVX) {
            tables = tables.with_variants();
        }
        if let Some(library) = self.library {
            tables = library.add_to(tables, features, &self.vocabulary.opcodes().collect::<Vec<_>>());
        }
        tables = intrinsics::LEGALIZE.iter().copied().fold(tables, Tables::with_legalize);
        tables = select::TABLES.into_iter().chain(intrinsics::SELECT.iter().copied()).fold(tables, Tables::with_select);
        self.plugins.extend(tables)
    }
}

impl Target for X86_64 {
    fn name(&self) -> &str {
        "x86_64"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn tables(&self, features: &str) -> Result<Arc<Tables>> {
        self.plugins.check()?;
        let mut request = Request::default();
        request.apply(&self.features, &self.list)?;
        let features = request.resolve(&self.features, features, self.host)?;
        Ok(self.tables.get(features.bits(), || self.build_tables(features)))
    }
}

const RETURN_ADDRESS: DwarfRegister = DwarfRegister(16);
const WORD: i32 = emit::frame::WORD as i32;
const INT3: u8 = 0xcc;

static FORMAT: ObjectFormat = ObjectFormat {
    architecture: Architecture::X86_64,
    data_relocation: |size, relative| match (size, relative) {
        (8, false) => Some(relocations::R_64),
        (8, true) => Some(relocations::R_PC64),
        (4, true) => Some(relocations::R_PC32),
        _ => None,
    },
    flags: 0,
    paired_relocations: &[],
    padding: INT3,
    jumps: emit::jumps::FORMS,
    return_address: RETURN_ADDRESS,
    initial_frame: &[
        CallFrameInstruction::Cfa(emit::frame::dwarf_name(RSP), WORD),
        CallFrameInstruction::Offset(RETURN_ADDRESS, -WORD),
    ],
};

impl NativeTarget for X86_64 {
    fn format(&self) -> &'static ObjectFormat {
        &FORMAT
    }

    fn encode(&self, module: &Module, function: &Function, assembly: &mut Assembly) -> Result<()> {
        emit::function(module, function, &self.plugins, assembly)
    }

    fn instruction_set(&self) -> Option<&'static InstructionSet> {
        Some(&assembler::INSTRUCTION_SET)
    }

    fn accept(&self, _: &Function) -> Result<()> {
        Ok(())
    }

    fn debug_format(&self) -> Option<&'static gisel::native::DebugFormat> {
        Some(&debug::FORMAT)
    }

    fn property_note(&self, protections: Protections) -> Result<Vec<u8>> {
        Ok(emit::hardening::property_note(protections))
    }
}
