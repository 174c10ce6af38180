//! The SPIR-V target of gisel: shaders for Vulkan 1.1 and later, and kernels for OpenCL.
//!
//! ```
//! use gisel::{Align, Builder, Compiler, DataType, Function, Module, Type, emit};
//! use gisel_shader::opcodes::*;
//! use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};
//! use gisel_spirv::Spirv;
//!
//! let mut module = Module::new();
//! let buffer = Storage::Resource(Resource::new(ResourceKind::Structured, 0, 0).writable());
//! let angles = buffer.declare(&mut module, "angles", DataType::array(Type::F32.into(), 0))?;
//!
//! let mut function = Function::new(&[], &[]);
//! let mut b = Builder::new(&mut function);
//! let address = emit!(b, ptr_add(address_of(angles), mul(thread_id(Type::I64, 0), 4)));
//! emit!(b, store(ftan(load(Type::F32, address, Align::ONE)), address, Align::ONE));
//! b.ret(&[]);
//! EntryPoint::compute([64, 1, 1]).define(&mut module, "main", function)?;
//!
//! let words = gisel_spirv::compile(Compiler::new(&Spirv::vulkan()), &module)?;
//! assert!(gisel_spirv::listing(&words)?.contains(" Tan "));
//! # Ok::<(), gisel::Error>(())
//! ```

mod emit;
mod features;
mod instructions;
mod legalize;
mod lower;
mod meanings;
mod opcodes;
mod opencl;
mod select;
mod vulkan;

/// What the rules of a [`Plugin`] name: the instructions of the extended sets, and their numbers.
pub mod machine {
    pub use crate::instructions::{ExtInst1, ExtInst2, ExtInst3};
    pub use rspirv::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};
}

use features::*;
use gisel::optimize::edit::each_body;
use gisel::shader::KernelHandle;
use gisel::{Compiler, Error, Module, Plugin, Program, Result, Stage, Tables, Target, Type, Vocabulary};
use gisel_shader::Handover;
use rspirv::binary::Disassemble;
use std::sync::{Arc, OnceLock};

/// The target, for one environment. One value serves any number of modules and threads.
pub struct Spirv {
    environment: Features,
    vocabulary: Vocabulary,
    /// Those of each feature list.
    tables: [OnceLock<Arc<Tables>>; features::LISTS],
    plugins: Vec<Plugin>,
}

impl Spirv {
    /// Compute, vertex and fragment shaders, with logical addressing and structured control flow.
    pub fn vulkan() -> Spirv {
        Spirv::new(VULKAN)
    }

    /// Kernels and the functions that they call. Addresses have 64 bits, unless the module's triple says 32.
    pub fn opencl() -> Spirv {
        Spirv::new(OPENCL)
    }

    fn new(environment: Features) -> Spirv {
        let vocabulary = gisel_shader::vocabulary()
            .with_opcodes(opcodes::OWN.iter().copied())
            .with_opcodes(instructions::ROWS.iter().map(|row| row.0))
            .with_registers(&[&instructions::IDS], &[]);
        Spirv { environment, vocabulary, tables: Default::default(), plugins: Vec::new() }
    }

    /// Adds the opcodes and the rules of another crate. Its rules build the instructions in [`machine`].
    pub fn with_plugin(mut self, plugin: Plugin) -> Spirv {
        self.plugins.push(plugin);
        Spirv {
            vocabulary: self.vocabulary.with_opcodes(plugin.opcodes().iter().copied()),
            tables: Default::default(),
            ..self
        }
    }

    fn build_tables(&self, features: Features) -> Tables {
        let mut scalars = vec![Type::I1, Type::I32, Type::F16, Type::F32, Type::F64];
        if features.contains(INT64) {
            scalars.push(Type::I64);
        }
        if features.intersects(OPENCL | INT16) {
            scalars.push(Type::I16);
        }
        if features.contains(OPENCL) {
            scalars.push(Type::I8);
        }
        let lengths: &[u32] = if features.contains(OPENCL) { &[2, 3, 4, 8, 16] } else { &[2, 3, 4] };
        let mut types: Vec<Type> =
            scalars.iter().flat_map(|ty| lengths.iter().map(|&lanes| ty.vector(lanes))).collect();
        let mut handles = Vec::new();
        if features.contains(OPENCL) {
            // Calls and the slots of lowerings use `ptr` whatever the width of an address.
            types.push(Type::PTR);
            let pointer = |space| Type::pointer(space, if features.contains(ADDRESS64) { 64 } else { 32 });
            types.extend((0..opencl::STORAGE_CLASSES.len() as u32).map(pointer).filter(|&ty| ty != Type::PTR));
            handles.extend(KernelHandle::all().map(|handle| pointer(handle.address_space())));
        }
        let tables = Tables::new(self.static_name(), features.bits())
            .with_feature_names(features::NAMES)
            .with_bank(&instructions::IDS, &[scalars, types].concat())
            .with_bank_of_alike(&instructions::IDS, &handles)
            .with_legalize(legalize::RULES)
            .with_returns(|types| types.len() < 2);
        self.plugins.iter().fold(select::TABLES.into_iter().fold(tables, Tables::with_select), Tables::with_plugin)
    }

    fn static_name(&self) -> &'static str {
        if self.environment == VULKAN { "spirv-vulkan" } else { "spirv-opencl" }
    }
}

impl Target for Spirv {
    fn name(&self) -> &str {
        self.static_name()
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn tables(&self, features: &str) -> Result<Arc<Tables>> {
        let all = self.environment.with(features);
        let (list, all) =
            all.ok_or_else(|| Error::unsupported(format!("{} has no feature `{features}`", self.name())))?;
        Ok(self.tables[list].get_or_init(|| Arc::new(self.build_tables(all))).clone())
    }
}

/// The module as it is after `stage`. SPIR-V allocates no registers, so the last stage is selection.
///
/// It has the steps that [`Compiler::run_until`] lacks: those that bring the input to the environment's model, and for
/// Vulkan the structuring of control flow, which follows the legalizer.
pub fn run_until(compiler: Compiler<Spirv>, program: &impl Program, stage: Stage) -> Result<Module> {
    let stage = stage.min(Stage::Select);
    if compiler.target().environment == OPENCL {
        return compiler.run_until(&Handover::of(opencl::prepare(program)?), stage);
    }
    let mut module = compiler.run_until(&Handover::of(vulkan::prepare(program)?), stage.min(Stage::Legalize))?;
    if stage <= Stage::Legalize {
        return Ok(module);
    }
    each_body(&mut module, |_, function| match function.stage() {
        Stage::Legalize => gisel_shader::structure(function).map(drop),
        _ => Ok(()),
    })?;
    compiler.run_until(&Handover::of(module), stage)
}

/// Compiles `program` to the words of a SPIR-V module.
pub fn compile(compiler: Compiler<Spirv>, program: &impl Program) -> Result<Vec<u32>> {
    emit::module(&run_until(compiler, program, Stage::Select)?, compiler.target().environment)
}

/// The text of a SPIR-V module.
pub fn listing(words: &[u32]) -> Result<String> {
    let module =
        rspirv::dr::load_words(words).map_err(|error| Error::invalid(format!("this is not SPIR-V: {error}")))?;
    Ok(module.disassemble() + "\n")
}
