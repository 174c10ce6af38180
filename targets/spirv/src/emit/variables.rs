//! The variables of shaders: their types, layouts and decorations, and the capabilities that those need.

use super::{Encoder, Word, access};
use crate::instructions::Id;
use gisel::shader::Semantic;
use gisel::{Data, Definition, Error, Result, Shape, SymbolId, Type};
use gisel_shader::{Builtin, Port, Resource, ResourceKind, ShaderStage, Storage};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionMode, ImageFormat, Op, StorageClass};

/// The image formats that need no capability of their own.
const BASIC_FORMATS: [ImageFormat; 14] = {
    use ImageFormat::*;
    [
        Unknown, Rgba32f, Rgba16f, R32f, Rgba8, Rgba8Snorm, Rgba32i, Rgba16i, Rgba8i, R32i, Rgba32ui, Rgba16ui,
        Rgba8ui, R32ui,
    ]
};

/// Operands of `OpTypeImage`.
const MAYBE_DEPTH: u32 = 2;
const SAMPLED_IMAGE: u32 = 1;
const STORAGE_IMAGE: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: u32,
    pub class: StorageClass,
    /// Its type, or that of one of its resources.
    pub single: u32,
    /// The type of one access to it, or of one lane of its texels.
    pub element: u32,
    pub resource: Option<Resource>,
}

impl Variable {
    /// Says that `id` may stand for different resources in the lanes of a wave, if it may.
    pub fn mark(self, e: &mut Encoder, id: u32) {
        if self.resource.is_some_and(|resource| resource.nonuniform) {
            e.declarations.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    /// A pointer to the part of type `ty` at `indices`.
    pub fn chain(self, e: &mut Encoder, ty: u32, indices: &[u32]) -> u32 {
        if indices.is_empty() {
            return self.id;
        }
        let pointer = e.declarations.pointer(self.class, ty);
        let id = e.temporary(Op::AccessChain, pointer, &[&[self.id], indices].concat());
        self.mark(e, id);
        id
    }

    /// A pointer to resource `which`.
    pub fn pick(self, e: &mut Encoder, which: Id) -> u32 {
        let index = self.resource.filter(|resource| resource.count != 1).map(|_| which.word(e));
        self.chain(e, self.single, index.as_slice())
    }
}

impl Encoder<'_> {
    /// The variable of `symbol`, which the current entry point uses.
    pub(super) fn variable(&mut self, symbol: SymbolId) -> Option<Variable> {
        if let Some(&variable) = self.frame.variables.get(&symbol) {
            return Some(variable);
        }
        let variable = self.first_use(symbol).map_err(|error| self.fail(error)).ok()?;
        Some(*self.frame.variables.entry(symbol).or_insert(variable))
    }

    fn first_use(&mut self, id: SymbolId) -> Result<Variable> {
        let symbol = &self.module[id];
        let storage = Storage::of(&self.module[id])?;
        let Definition::Data(data) = &symbol.definition else {
            return Err(symbol.error(Error::invalid, "is no variable"));
        };
        let (ty, count) = match &data.ty.shape {
            Shape::Value(ty) => (*ty, 1),
            Shape::Array(element, count) if let Shape::Value(ty) = element.shape => (ty, *count as u32),
            _ => return Err(symbol.error(Error::invalid, "needs a scalar or a vector as its element")),
        };
        match storage {
            // These are decorated for their stage, so entry points do not share them.
            Storage::Input(port) => self.port(id, ty, port, true),
            Storage::Output(port) => self.port(id, ty, port, false),
            Storage::Local => {
                let element = self.declarations.ty(ty);
                let single = self.declarations.array(element, count);
                Ok(Variable {
                    id: access::local(self, single),
                    class: StorageClass::Function,
                    single,
                    element,
                    resource: None,
                })
            }
            _ => {
                if storage == Storage::Workgroup {
                    self.only_in(ShaderStage::Compute);
                } else if storage == Storage::Push
                    && self.frame.variables.values().any(|other| other.class == StorageClass::PushConstant)
                {
                    return Err(
                        symbol.error(Error::invalid, "is a second block of push constants, and a stage has one")
                    );
                }
                let known = self.variables.get(&id).copied();
                let variable = known.map_or_else(|| self.shared(id, storage, data, ty, count), Ok)?;
                Ok(*self.variables.entry(id).or_insert(variable))
            }
        }
    }

    fn global(&mut self, symbol: SymbolId, class: StorageClass, ty: u32, initializer: Option<u32>) -> u32 {
        let symbol = &self.module[symbol];
        let d = &mut self.declarations;
        let pointer = d.pointer(class, ty);
        let id = d.fresh();
        d.globals.push(Op::Variable, &[&[pointer, id, class as u32], initializer.as_slice()]);
        d.name(id, symbol.shader().source_name.as_deref().map_or(symbol.name(), str::as_bytes));
        id
    }

    fn shared(&mut self, id: SymbolId, storage: Storage, data: &Data, ty: Type, count: u32) -> Result<Variable> {
        if let Storage::Resource(resource) = storage {
            return self.resource(id, resource, ty, count);
        } else if storage == Storage::Push {
            let d = &mut self.declarations;
            let class = StorageClass::PushConstant;
            let operands @ [element, _] = [d.ty(ty), d.word(count)];
            let array = d.decorated_type(Op::TypeArray, &operands, Decoration::ArrayStride, &[ty.bytes()]);
            let single = d.decorated_type(Op::TypeStruct, &[array], Decoration::Block, &[]);
            return Ok(Variable { id: self.global(id, class, single, None), class, single, element, resource: None });
        }
        let d = &mut self.declarations;
        let is_private = storage == Storage::Private;
        let element = d.ty(ty);
        let class = if is_private { StorageClass::Private } else { StorageClass::Workgroup };
        let single = d.array(element, count);
        let initializer = is_private.then(|| d.initializer(ty, count, &data.bytes));
        Ok(Variable { id: self.global(id, class, single, initializer), class, single, element, resource: None })
    }

    fn resource(&mut self, symbol: SymbolId, resource: Resource, ty: Type, count: u32) -> Result<Variable> {
        use Capability::*;
        let d = &mut self.declarations;
        let lane = if ty.is_float() { Type::F32 } else { Type::I32 };
        let is_buffer = matches!(resource.kind, ResourceKind::Structured | ResourceKind::Uniform);
        let element = if is_buffer { d.ty(ty) } else { d.signed_type(lane, resource.signed) };
        let mut block = |op, operands: &[u32], stride| {
            let array = d.decorated_type(op, operands, Decoration::ArrayStride, &[stride]);
            d.decorated_type(Op::TypeStruct, &[array], Decoration::Block, &[])
        };
        let (class, single, indexing) = match resource.kind {
            ResourceKind::Structured => {
                let single = block(Op::TypeRuntimeArray, &[element], ty.bytes());
                if ty.bits() == 16 {
                    d.require(StorageBuffer16BitAccess);
                }
                (
                    StorageClass::StorageBuffer,
                    single,
                    [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing],
                )
            }
            ResourceKind::Uniform => {
                let rows = [d.ty(Type::I32.vector(4)), d.word(count.div_ceil(4))];
                let array = d.decorated_type(Op::TypeArray, &rows, Decoration::ArrayStride, &[16]);
                let single = d.decorated_type(Op::TypeStruct, &[array], Decoration::Block, &[]);
                (
                    StorageClass::Uniform,
                    single,
                    [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing],
                )
            }
            ResourceKind::Sampler => {
                let indexing = [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing];
                (StorageClass::UniformConstant, d.plain_type(Op::TypeSampler, &[]), indexing)
            }
            kind => {
                let is_typed = kind == ResourceKind::Typed;
                let writable = resource.writable;
                // Atomics need a format, and one word of an integer can only have one.
                let word = if resource.signed { ImageFormat::R32i } else { ImageFormat::R32ui };
                let format =
                    if resource.format == 0 && writable && ty == Type::I32 { word as u32 } else { resource.format };
                if format > ImageFormat::R8ui as u32 || ty.bits() > 32 {
                    return Err(self.module[symbol].error(Error::unsupported, "has a format that Vulkan lacks"));
                }
                if BASIC_FORMATS.iter().all(|&basic| basic as u32 != format) {
                    d.require(StorageImageExtendedFormats);
                }
                if is_typed {
                    d.require(if writable { ImageBuffer } else { SampledBuffer });
                }
                let dim = if is_typed { Dim::DimBuffer } else { Dim::Dim2D };
                let usage = if writable { STORAGE_IMAGE } else { SAMPLED_IMAGE };
                let single = d.plain_type(Op::TypeImage, &[element, dim as u32, MAYBE_DEPTH, 0, 0, usage, format]);
                let indexing = match writable {
                    true => [StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing],
                    false => [UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing],
                };
                (StorageClass::UniformConstant, single, indexing)
            }
        };
        let whole = match resource.count {
            0 => {
                d.require(RuntimeDescriptorArray);
                d.plain_type(Op::TypeRuntimeArray, &[single])
            }
            1 => single,
            count => d.array(single, count),
        };
        if resource.count != 1 {
            d.require(indexing[0]);
        }
        if resource.nonuniform {
            d.capabilities.extend([ShaderNonUniform, indexing[1]]);
        }
        let id = self.global(symbol, class, whole, None);
        let d = &mut self.declarations;
        d.decorate(id, Decoration::DescriptorSet, &[resource.space]);
        d.decorate(id, Decoration::Binding, &[resource.binding]);
        if class == StorageClass::StorageBuffer && !resource.writable {
            d.decorate(id, Decoration::NonWritable, &[]);
        }
        if resource.coherent && ![ResourceKind::Uniform, ResourceKind::Sampler].contains(&resource.kind) {
            d.decorate(id, Decoration::Coherent, &[]);
        }
        Ok(Variable { id, class, single, element, resource: Some(resource) })
    }

    fn port(&mut self, id: SymbolId, ty: Type, port: Port, is_input: bool) -> Result<Variable> {
        use ShaderStage::{Fragment, Vertex};
        let symbol = &self.module[id];
        let stage = self.frame.stage.unwrap_or(ShaderStage::Kernel);
        let name = String::from_utf8_lossy(symbol.name());
        if let (Port::Location { index, .. }, Some(target)) =
            (port, symbol.shader().semantic.as_ref().and_then(Semantic::render_target))
            && index != target
        {
            let problem = format!("names render target {target}, but has the location {index}");
            let help = "write to each output, and give it no `[[vk::location]]` other than the number of its semantic";
            return Err(symbol.error(Error::unsupported, &problem).with_help(help));
        }
        let builtin = |builtin: BuiltIn| (Decoration::BuiltIn, builtin as u32);
        let (decoration, number) = match (port, stage, is_input) {
            (Port::Location { index, .. }, Vertex | Fragment, _) => (Decoration::Location, index),
            (Port::Builtin(Builtin::Position), Vertex, false) => builtin(BuiltIn::Position),
            (Port::Builtin(Builtin::Position), Fragment, true) => builtin(BuiltIn::FragCoord),
            (Port::Builtin(Builtin::VertexIndex), Vertex, true) => builtin(BuiltIn::VertexIndex),
            (Port::Builtin(Builtin::InstanceIndex), Vertex, true) => builtin(BuiltIn::InstanceIndex),
            (Port::Builtin(Builtin::FrontFacing), Fragment, true) => builtin(BuiltIn::FrontFacing),
            (Port::Builtin(Builtin::Depth), Fragment, false) => {
                self.frame.demands.modes.insert(vec![ExecutionMode::DepthReplacing as u32]);
                builtin(BuiltIn::FragDepth)
            }
            _ => return Err(Error::unsupported(format!("a {stage} shader has no such input or output as `{name}`"))),
        };
        // A location holds 16 bytes.
        for taken in (0..ty.bytes().div_ceil(16)).map(|more| number.saturating_add(more)) {
            if let Some(other) = self.frame.ports.insert((is_input, decoration, taken), id) {
                let other = String::from_utf8_lossy(self.module[other].name());
                return Err(Error::invalid(format!(
                    "`{name}` and `{other}` take the same place in the stage's interface"
                )));
            }
        }
        let class = if is_input { StorageClass::Input } else { StorageClass::Output };
        let single = self.declarations.signed_type(ty, symbol.shader().is_signed);
        let id = self.global(id, class, single, None);
        let d = &mut self.declarations;
        d.decorate(id, decoration, &[number]);
        if ty.bits() == 16 {
            d.require(Capability::StorageInputOutput16);
        }
        if let Port::Location { flat, .. } = port
            && (flat || ty.is_int() || ty.bits() == 64)
            && is_input == (stage == Fragment)
        {
            d.decorate(id, Decoration::Flat, &[]);
        }
        self.frame.demands.interface.insert(id);
        Ok(Variable { id, class, single, element: single, resource: None })
    }
}
