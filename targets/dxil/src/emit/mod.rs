//! From selected gMIR to LLVM 3.7's IR, one module for each entry point.
//!
//! An instruction with no effect is left out if an equal one dominates it. Handles of fixed registers and local arrays
//! go into a prologue. The flags follow from what is emitted, so they are exactly what the validator derives.

mod arrays;
pub mod flow;
mod layout;
pub mod operands;
pub mod operation;
pub mod plain;
pub mod textures;
mod views;

use crate::bitcode::{self, Kind, Ref, TypeId};
use crate::features::{Features, NATIVE16, SM6_2};
use crate::flags::ShaderFlags;
use crate::instructions::{self, Ssa};
use crate::profile::{self, Model, Profile};
use crate::reflection::Reflection;
use crate::resources::Resources;
use crate::signature::{Pipeline, Signature};
use crate::{Dxil, PipelineLayout, root_signature};
use gisel::dsl::{Field, Properties};
use gisel::generic::{G_COPY, G_PHI};
use gisel::shader::{RegisterClass, RootSignature, WaveSize};
use gisel::*;
use gisel_shader::{EntryPoint, Port, ShaderStage, Storage};
use operands::Argument;
use operation::Stages;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

type Encode = fn(&mut Encoder, &[Operand], &[Operand]);
pub type Row = (Opcode, Encode);

const MAX_THREADS: [u32; 3] = [1024, 1024, 64];
const MAX_GROUP: u32 = 1024;
const FEW_UAVS: u32 = 8;

/// One compiled entry point. It displays as LLVM 3.7 assembly, which DXC's assembler reads.
pub struct Shader {
    pub(crate) ir: bitcode::Module,
    pub(crate) model: Model,
    pub(crate) kind: profile::Kind,
    pub(crate) threads: Option<[u32; 3]>,
    pub(crate) wave_size: Option<WaveSize>,
    pub(crate) flags: ShaderFlags,
    pub(crate) resources: Resources,
    pub(crate) root_signature: Option<RootSignature>,
    /// The inputs and the outputs.
    pub(crate) signatures: [Signature; 2],
    /// A bit for each component of the outputs that depends on the view, if the shader reads that.
    pub(crate) view_dependent: Option<Vec<u32>>,
    reflection: Reflection,
}

impl Shader {
    /// The name of the entry point.
    pub fn name(&self) -> &[u8] {
        &self.ir.functions[0].name
    }

    /// The stage that runs it.
    pub fn stage(&self) -> ShaderStage {
        self.kind.stage
    }

    /// What an application needs to know to bind it.
    pub fn reflection(&self) -> &Reflection {
        &self.reflection
    }

    /// The signed container that Direct3D 12 takes.
    pub fn to_container(&self) -> Vec<u8> {
        crate::container::write(self)
    }
}

impl std::fmt::Display for Shader {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.ir.fmt(f)
    }
}

pub struct Encoder<'a> {
    shader: Shader,
    module: &'a Module,
    function: &'a Function,
    graph: &'a FlowGraph,
    features: Features,
    stages: Stages,
    block: Block,
    inst: Inst,
    /// What each value has become.
    values: Vec<Option<Ref>>,
    /// The number of the block of LLVM that each block is a part of.
    labels: Vec<u32>,
    /// How many edges go from one block to another. A phi of LLVM has an entry for each.
    edges: FxHashMap<(Block, Block), usize>,
    known: FxHashMap<bitcode::Inst, (Block, Ref)>,
    prologue: Vec<u32>,
    declarations: FxHashMap<(&'static str, Option<crate::opcodes::Scalar>), Ref>,
    arrays: FxHashMap<SymbolId, Ref>,
    shared_bytes: u64,
    /// The place in [`Shader::resources`] of each resource's variable, and of each handle.
    variables: FxHashMap<SymbolId, usize>,
    handles: FxHashMap<Ref, usize>,
    error: Option<Error>,
}

/// The shaders of `module`, whose functions are selected.
pub fn shaders(module: &Module, target: &Dxil) -> Result<Vec<Shader>> {
    let name = target.entry.as_deref();
    let profile = Profile::default().or_that_of(module)?;
    let entries = gisel_shader::entry_points(module)?;
    let used = |id| module.function(id).map_or(Vec::new(), gisel_shader::variables);
    let only = |stage| match entries.iter().filter(|entry| entry.1.stage == stage).collect::<Vec<_>>()[..] {
        [&(id, entry)] if !entry.vulkan_conventions => ports(module, used(id), entries.len() == 1),
        _ => Vec::new(),
    };
    let vertex = only(ShaderStage::Vertex);
    let pixel = only(ShaderStage::Fragment);
    let mut shaders = Vec::new();
    let named: Vec<_> =
        entries.iter().filter(|entry| name.is_none_or(|name| name == module[entry.0].source_name())).collect();
    let missing =
        || Error::invalid(format!("there is no entry point `{}`", String::from_utf8_lossy(name.unwrap_or_default())));
    let first = named.first().ok_or_else(missing)?.0;
    for &(id, entry) in named.into_iter().filter(|entry| profile.kind.is_none_or(|kind| kind.stage == entry.1.stage)) {
        let variables = used(id);
        let own = ports(module, variables.clone(), entries.len() == 1 && !entry.vulkan_conventions);
        let pipeline = match entry.stage {
            ShaderStage::Vertex => Pipeline { vertex: &own, pixel: if own == vertex { &pixel } else { &[] } },
            _ => Pipeline { vertex: if own == pixel { &vertex } else { &[] }, pixel: &own },
        };
        let result = shader(module, target, (id, entry), &variables, pipeline);
        shaders.push(result.map_err(|error| error.at(module[id].location).in_function(module[id].name()))?);
    }
    match profile.kind.filter(|_| shaders.is_empty()) {
        Some(kind) => {
            Err(module[first].error(Error::invalid, &format!("is no {} shader, which the triple asks for", kind.name)))
        }
        None => Ok(shaders),
    }
}

/// The variables that may be in an entry point's signatures. One that is alone has those that it only declares too, as
/// in HLSL, except the builtins that it would have to write.
fn ports(module: &Module, mut variables: Vec<SymbolId>, is_alone: bool) -> Vec<SymbolId> {
    let is_optional =
        |symbol: &Symbol| matches!(Storage::of(symbol), Ok(Storage::Input(_) | Storage::Output(Port::Location { .. })));
    if is_alone {
        variables.extend(module.symbols().filter(|own| is_optional(own.1)).map(|own| own.0));
    }
    variables.sort();
    variables.dedup();
    variables
}

fn shader(
    module: &Module,
    target: &Dxil,
    (id, entry): (SymbolId, EntryPoint),
    variables: &[SymbolId],
    pipeline: Pipeline,
) -> Result<Shader> {
    let function = module.function(id).filter(|function| function.stage() == Stage::Select);
    let function = function.ok_or_else(|| Error::invalid("DXIL has no stage after selection"))?;
    let features = Features::parse(function.features.as_deref().unwrap_or(""), 0)?;
    let threads = entry.threads.filter(|_| entry.stage == ShaderStage::Compute);
    if threads.is_some_and(|own| (0..3).any(|at| own[at] > MAX_THREADS[at]) || own.iter().product::<u32>() > MAX_GROUP)
    {
        return Err(Error::unsupported(format!(
            "a group has at most {MAX_GROUP} threads, and {MAX_THREADS:?} along its axes"
        )));
    }
    if arrays::is_reserved(module[id].source_name()) {
        return Err(Error::unsupported("the name of this entry point has a prefix that DXIL keeps for itself"));
    }
    let wave_size = profile::wave_size(&module[id], entry, features.model())?;
    let resources = Resources::of(module, variables)?;
    let signatures = pipeline.signatures(module, entry)?;
    let reflection = Reflection::of(module, id, entry, features.model(), &resources, &signatures);
    let root_signature = match module[id].shader().root_signature.clone() {
        None if target.embeds_root_signature => Some(PipelineLayout::of([&reflection])?.root_signature()),
        stated => stated,
    };
    if let Some(signature) = &root_signature {
        root_signature::check(module, &module[id], signature, entry.stage, &resources)?;
    }
    // A signature has elements that no instruction uses.
    let short = signatures.iter().flat_map(|own| &own.0).find(|element| element.is_16_bit());
    if let Some(element) = short.filter(|_| !features.contains(SM6_2)) {
        return Err(
            module[element.variable()].error(Error::unsupported, "has 16-bit lanes, which need shader model 6.2")
        );
    }
    let mut ir = bitcode::Module::new(features.contains(NATIVE16) || short.is_some());
    let void = ir.ty(bitcode::Type::Void);
    ir.function(module[id].source_name().into(), void, Vec::new(), None);

    let kind = profile::Kind::of(entry.stage)?;
    let mut flags = resource_flags(&resources, entry.stage) | signature_flags(module, &signatures, features.model())?;
    flags.set(ShaderFlags::EARLY_TESTS, entry.early_tests && entry.stage == ShaderStage::Fragment);
    let graph = FlowGraph::new(function);
    let mut encoder = Encoder {
        variables: resources.0.iter().enumerate().map(|(at, own)| (own.0, at)).collect(),
        shader: Shader {
            ir,
            model: features.model(),
            kind,
            threads,
            wave_size,
            flags,
            resources,
            root_signature,
            signatures,
            view_dependent: None,
            reflection,
        },
        module,
        function,
        graph: &graph,
        features,
        stages: Stages::of(entry, features),
        block: Function::ENTRY,
        inst: Inst::default(),
        values: vec![None; function.value_count()],
        labels: Vec::new(),
        edges: FxHashMap::default(),
        known: FxHashMap::default(),
        prologue: Vec::new(),
        declarations: FxHashMap::default(),
        arrays: FxHashMap::default(),
        shared_bytes: 0,
        handles: FxHashMap::default(),
        error: None,
    };
    encoder.body()?;
    let mut shader = encoder.shader;
    shader.flags.set(ShaderFlags::NATIVE_16_BIT, shader.ir.native_16_bit);
    shader.view_dependent = views::dependent_outputs(&shader);
    crate::metadata::describe(&mut shader, module);
    Ok(shader)
}

fn signature_flags(module: &Module, signatures: &[Signature; 2], model: Model) -> Result<ShaderFlags> {
    let mut flags = ShaderFlags::empty();
    for element in signatures.iter().flat_map(|signature| &signature.0) {
        let Some(value) = element.system_value else { continue };
        if model < value.since {
            let problem = format!("is `{}`, which needs shader model 6.{}", value.name, value.since);
            return Err(module[element.variable()].error(Error::unsupported, &problem));
        }
        flags |= value.demands;
    }
    Ok(flags)
}

fn resource_flags(resources: &Resources, stage: ShaderStage) -> ShaderFlags {
    let count = |binding: &crate::resources::Binding| binding.resource.count.wrapping_sub(1).min(FEW_UAVS) + 1;
    let writable: u64 = resources.of_class(RegisterClass::Uav).iter().map(|own| u64::from(count(&own.1))).sum();
    let mut flags = ShaderFlags::empty();
    flags.set(ShaderFlags::RAW_BUFFERS, resources.0.iter().any(|own| own.1.is_raw()));
    let has_samples = resources.of_class(RegisterClass::Uav).iter().any(|own| own.1.resource.image.multisampled);
    flags.set(ShaderFlags::WRITABLE_SAMPLES, has_samples);
    flags.set(ShaderFlags::MANY_UAVS, writable > FEW_UAVS.into());
    flags.set(ShaderFlags::VERTEX_UAVS, writable > 0 && stage == ShaderStage::Vertex);
    flags
}

impl Encoder<'_> {
    fn body(&mut self) -> Result<()> {
        static ROWS: LazyLock<FxHashMap<usize, Encode>> =
            LazyLock::new(|| instructions::all().map(|row| (row.0.index(), row.1)).collect());
        let function = self.function;
        let order = layout::order(self.function, self.graph)?;
        self.labels = layout::labels(function, self.graph, &order);
        let mut phis = Vec::new();
        for (block, inst) in order.into_iter().flat_map(|block| function.insts(block).map(move |inst| (block, inst))) {
            self.block = block;
            self.inst = inst;
            let (opcode, results, operands) = (function.opcode(inst), function.results(inst), function.operands(inst));
            if let Some(encode) = ROWS.get(&opcode.index()) {
                encode(self, results, operands);
            } else if opcode == G_COPY {
                let value = Ssa::read(operands[0]).to_ref(self);
                self.define(Ssa::read(results[0]), value);
            } else if opcode == G_PHI {
                let ty = self.type_of_result(Ssa::read(results[0]));
                let phi = self.append(bitcode::Inst { kind: Kind::Phi, ty, operands: Default::default() }, false);
                self.define(Ssa::read(results[0]), phi);
                phis.push((block, inst, self.shader.ir.insts.len() - 1));
            }
            self.error.take().map_or(Ok(()), Err)?;
        }
        for (block, inst, index) in phis {
            for pair in function.operands(inst).chunks(2) {
                let from = Block::read(pair[1]);
                for _ in 0..self.edges.get(&(from, block)).copied().unwrap_or(0) {
                    let entry = [Ssa::read(pair[0]).to_ref(self), Ref::Block(self.labels[from.index()])];
                    self.shader.ir.insts[index].operands.extend(entry);
                }
            }
        }
        self.shader.ir.order.splice(..0, self.prologue.drain(..));
        self.error.take().map_or(Ok(()), Err)
    }

    /// Records the first error, and gives a stand-in for the value that was wanted.
    fn fail(&mut self, error: Error) -> Ref {
        self.error.get_or_insert(error.at(self.function.location(self.inst)));
        self.shader.ir.int(32, 0)
    }

    fn define(&mut self, result: Ssa, value: Ref) {
        self.values[result.0.index()] = Some(value);
    }

    fn type_of_result(&mut self, result: Ssa) -> TypeId {
        let ty = self.function.ty(result.0);
        if crate::opcodes::Scalar::of(ty).is_none() {
            self.fail(Error::invalid(format!("DXIL has no type {ty}")));
            return self.shader.ir.value_type(Type::I32);
        }
        self.shader.ir.value_type(ty)
    }

    /// Emits an instruction, unless it has no effect and an equal one dominates it. Of `demands`, it takes those that
    /// apply to its types and to the resource of its first handle.
    fn push(&mut self, kind: Kind, ty: TypeId, operands: &[Ref], demands: ShaderFlags) -> Ref {
        let inst = bitcode::Inst { kind, ty, operands: operands.into() };
        let is_pure =
            !self.function.opcode(self.inst).is(Properties::READS | Properties::WRITES | Properties::TERMINATOR);
        if let Some(&(_, earlier)) =
            is_pure.then(|| self.known.get(&inst)).flatten().filter(|own| self.graph.dominates(own.0, self.block))
        {
            return earlier;
        }
        let is_handle = matches!(&self.shader.ir[ty], bitcode::Type::Struct(name, _) if name == operation::HANDLE);
        let is_fixed =
            |operand: &Ref| !matches!(operand, Ref::Inst(index) if self.prologue.binary_search(index).is_err());
        let is_early = is_handle && operands.iter().all(is_fixed);
        self.demand(&inst, demands);
        let key = is_pure.then(|| inst.clone());
        let result = self.append(inst, is_early);
        self.known.extend(key.map(|key| (key, (if is_early { Function::ENTRY } else { self.block }, result))));
        result
    }

    fn append(&mut self, inst: bitcode::Inst, is_early: bool) -> Ref {
        let ir = &mut self.shader.ir;
        let index = ir.insts.len() as u32;
        self.shader.flags |= type_flags(ir, inst.ty);
        ir.insts.push(inst);
        if is_early { &mut self.prologue } else { &mut ir.order }.push(index);
        Ref::Inst(index)
    }

    fn demand(&mut self, inst: &bitcode::Inst, demands: ShaderFlags) {
        let Shader { ir, flags, resources, .. } = &mut self.shader;
        let values = inst.operands.iter().filter(|operand| !matches!(operand, Ref::Block(_)));
        let types: ShaderFlags =
            values.map(|&value| ir.type_of(value)).chain([inst.ty]).map(|ty| type_flags(ir, ty)).collect();
        *flags |= types;
        if demands.is_empty() {
            return;
        }
        let mut demands = demands;
        let is_wide = types.contains(ShaderFlags::INT64);
        let binding =
            inst.operands.iter().find_map(|operand| self.handles.get(operand)).map(|&at| &mut resources.0[at].1);
        let texel = binding.as_ref().filter(|own| own.resource.writable).and_then(|own| own.texel);
        if let Some(binding) = binding {
            binding.has_atomic_64 |= is_wide && demands.contains(ShaderFlags::TYPED_ATOMIC_64);
        }
        let conditions = [
            (ShaderFlags::DOUBLE_EXTENSIONS, types.contains(ShaderFlags::DOUBLES)),
            (ShaderFlags::SHARED_ATOMIC_64, is_wide),
            (ShaderFlags::TYPED_ATOMIC_64, is_wide && texel.is_some()),
            (ShaderFlags::TYPED_LOADS, texel.is_some_and(|texel| texel.lanes() > 1)),
        ];
        for (flag, applies) in conditions {
            if !applies {
                demands.remove(flag);
            }
        }
        *flags |= demands;
    }
}

fn type_flags(ir: &bitcode::Module, ty: TypeId) -> ShaderFlags {
    match ir[ty] {
        bitcode::Type::Float(64) => ShaderFlags::DOUBLES,
        bitcode::Type::Int(64) => ShaderFlags::INT64,
        bitcode::Type::Float(16) | bitcode::Type::Int(16) => ShaderFlags::USES_16_BIT,
        _ => ShaderFlags::empty(),
    }
}
