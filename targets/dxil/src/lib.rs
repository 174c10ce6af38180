//! The DXIL target of gisel: signed shader containers for Direct3D 12, for shader models 6.0 to 6.8.
//!
//! ```
//! use gisel::{Align, Builder, Compiler, DataType, Function, Module, Type, emit};
//! use gisel_dxil::Dxil;
//! use gisel_shader::opcodes::*;
//! use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};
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
//! let target = Dxil::for_triple("dxil-pc-shadermodel6.0-compute")?;
//! let shaders = gisel_dxil::compile(Compiler::new(&target), &module)?;
//! assert!(shaders[0].to_container().starts_with(b"DXBC"));
//! assert!(shaders[0].to_string().contains("@dx.op.unary.f32(i32 14,"));
//! # Ok::<(), gisel::Error>(())
//! ```

mod bitcode;
mod container;
mod emit;
mod exits;
mod features;
mod flags;
mod instructions;
mod layout;
mod legalize;
mod lower;
mod metadata;
mod opcodes;
mod prepare;
mod profile;
mod reflection;
mod resources;
mod root_signature;
mod select;
mod signature;

pub use emit::Shader;
pub use gisel::shader::ShaderRegister;
pub use layout::{LayoutContents, LayoutParameter, LayoutRange, PipelineLayout};
pub use reflection::{BoundKind, BoundResource, Member, PipelineStage, Reflection, SignatureElement, ViewClass};

use features::Features;
use gisel::native::features::TableCache;
use gisel::optimize::edit::each_body;
use gisel::optimize::{Branches, fold_constants};
use gisel::{Compiler, Module, Plugin, Program, Result, Stage, Tables, Target, Type, Vocabulary};
use gisel_shader::Handover;
use instructions::VALUES;
use profile::Profile;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What [`Dxil::bind`] gives a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum BindPoint {
    /// A resource, or the first of an array.
    Descriptor { set: u32, binding: u32 },
    /// The sampler of a combined image, which otherwise has the same number and space as the image.
    Sampler { set: u32, binding: u32 },
    /// The push constants.
    PushConstants,
    /// The [draw constants](BoundKind::DrawConstants).
    DrawConstants,
}

/// The target. One value serves any number of modules and threads.
pub struct Dxil {
    vocabulary: Vocabulary,
    profile: Profile,
    entry: Option<Vec<u8>>,
    specialized: FxHashMap<u32, u64>,
    registers: FxHashMap<BindPoint, ShaderRegister>,
    embeds_root_signature: bool,
    draws_from_zero: bool,
    flips_y: bool,
    pixel_points: bool,
    plugins: Vec<Plugin>,
    tables: TableCache,
}

impl Default for Dxil {
    fn default() -> Dxil {
        Dxil::new()
    }
}

impl Dxil {
    /// The target that takes the shader model and the stage from each module's triple. Where that names none, it
    /// compiles every entry point for model 6.6, or for the first later one that has all its accesses to images.
    pub fn new() -> Dxil {
        let opcodes = opcodes::OPCODES.iter().copied().chain(instructions::all().map(|row| row.0));
        let vocabulary = gisel_shader::vocabulary().with_opcodes(opcodes).with_registers(&[&VALUES], &[]);
        Dxil {
            vocabulary,
            profile: Profile::default(),
            entry: None,
            specialized: FxHashMap::default(),
            registers: FxHashMap::default(),
            embeds_root_signature: false,
            draws_from_zero: false,
            flips_y: false,
            pixel_points: false,
            plugins: Vec::new(),
            tables: TableCache::default(),
        }
    }

    /// The target of a triple such as `dxil-pc-shadermodel6.6-compute`. What it leaves out is up to the module.
    pub fn for_triple(triple: &str) -> Result<Dxil> {
        Ok(Dxil { profile: Profile::parse(triple)?, ..Dxil::new() })
    }

    /// Gives the specialization constant `id` these `bits`. A Direct3D pipeline cannot, so the others keep their
    /// defaults.
    pub fn specialize(mut self, id: u32, bits: u64) -> Dxil {
        self.specialized.insert(id, bits);
        self
    }

    /// Binds `point` to `register`, in place of its default.
    pub fn bind(mut self, point: BindPoint, register: ShaderRegister) -> Dxil {
        self.registers.insert(point, register);
        self
    }

    /// Puts the root signature of its own [`PipelineLayout`] into each container whose entry point states none.
    pub fn with_root_signature(self) -> Dxil {
        Dxil { embeds_root_signature: true, ..self }
    }

    /// Takes the first vertex, the first instance and the number of each draw to be 0, so that a vertex shader needs no
    /// draw constants.
    pub fn draws_from_zero(self) -> Dxil {
        Dxil { draws_from_zero: true, ..self }
    }

    /// Negates the y of each vertex's position. It points down in Vulkan, and up in Direct3D.
    pub fn flip_y(self) -> Dxil {
        Dxil { flips_y: true, ..self }
    }

    /// Accepts that each point is one pixel, whatever size a shader gives it.
    pub fn pixel_points(self) -> Dxil {
        Dxil { pixel_points: true, ..self }
    }

    /// Compiles only the entry point `name`.
    pub fn only(self, name: impl AsRef<[u8]>) -> Dxil {
        Dxil { entry: Some(name.as_ref().into()), ..self }
    }

    /// Adds the opcodes and the legalizer rules of another crate.
    pub fn with_plugin(mut self, plugin: Plugin) -> Dxil {
        self.plugins.push(plugin);
        Dxil {
            vocabulary: self.vocabulary.with_opcodes(plugin.opcodes().iter().copied()),
            tables: TableCache::default(),
            ..self
        }
    }
}

impl Target for Dxil {
    fn name(&self) -> &str {
        "dxil"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn tables(&self, features: &str) -> Result<Arc<Tables>> {
        let features = Features::parse(features, self.profile.model())?;
        let build = || {
            let optional = [(features::INT64, &[Type::I64][..]), (features::NATIVE16, &[Type::I16, Type::F16])];
            let tables = Tables::new("dxil", features.bits())
                .with_feature_names(features::names())
                .with_bank(&VALUES, &[Type::I1, Type::I32, Type::F32, Type::F64, Type::PTR])
                .with_legalize(legalize::RULES)
                .with_select(select::RULES);
            let present = optional.into_iter().filter(|row| features.contains(row.0));
            let tables = present.fold(tables, |tables, row| tables.with_bank(&VALUES, row.1));
            self.plugins.iter().fold(tables, Tables::with_plugin)
        };
        Ok(self.tables.get(features.bits(), build))
    }
}

/// The module as it is after `stage`. DXIL has no registers, so selection is the last.
pub fn run_until(compiler: Compiler<Dxil>, program: &impl Program, stage: Stage) -> Result<Module> {
    if stage == Stage::Read {
        return compiler.run_until(program, stage);
    }
    let prepared = prepare::run(program, compiler.target())?;
    let mut module = compiler.run_until(&Handover::of(prepared), stage.min(Stage::Legalize))?;
    if stage < Stage::Legalize {
        return Ok(module);
    }
    each_body(&mut module, |_, function| {
        if function.stage() == Stage::Legalize {
            // The optimizer may have taken a loop's only exit away.
            prepare::open_endless_loops(function)?;
            // Scalarizing leaves lanes that nothing reads, lanes that are all the same, and lanes that are constants.
            fold_constants(function, Branches::Keep);
        }
        Ok(())
    })?;
    if stage == Stage::Legalize {
        Ok(module)
    } else {
        compiler.run_until(&Handover::of(module), stage.min(Stage::Select))
    }
}

/// Compiles each entry point of `program`, or each of one stage if the triple names that. There is at least one.
pub fn compile(compiler: Compiler<Dxil>, program: &impl Program) -> Result<Vec<Shader>> {
    emit::shaders(&run_until(compiler, program, Stage::Select)?, compiler.target())
}
