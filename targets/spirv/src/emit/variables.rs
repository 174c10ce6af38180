//! The variables of shaders: their types, layouts and decorations, and the capabilities that those need.

use super::blocks::{Contents, Role};
use super::{Encoder, Word, access};
use crate::instructions::Id;
use crate::vulkan::holds;
use gisel::shader::{Dimension, Image};
use gisel::{Data, Definition, Error, Result, Shape, SymbolId, Type};
use gisel_shader::{Resource, ResourceKind, ShaderStage, Storage};
use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, Op, StorageClass};

/// The image formats that need no capability of their own.
const BASIC_FORMATS: [ImageFormat; 14] = {
    use ImageFormat::*;
    [
        Unknown, Rgba32f, Rgba16f, R32f, Rgba8, Rgba8Snorm, Rgba32i, Rgba16i, Rgba8i, R32i, Rgba32ui, Rgba16ui,
        Rgba8ui, R32ui,
    ]
};

/// Operands of `OpTypeImage`.
const DEPTH: u32 = 1;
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
        // These are decorated for their stage, so entry points do not share them.
        if let Storage::Input(port) | Storage::Output(port) = storage {
            return self.port(id, &data.ty, port, matches!(storage, Storage::Input(_)));
        }
        let (ty, count) = match &data.ty.shape {
            _ if symbol.shader().members.is_some() => (Type::I32, 0),
            Shape::Value(ty) => (*ty, 1),
            Shape::Array(element, count) if let Shape::Value(ty) = element.shape => (ty, *count as u32),
            _ => return Err(symbol.error(Error::invalid, "needs a scalar or a vector as its element")),
        };
        match storage {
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

    pub(super) fn global(&mut self, symbol: SymbolId, class: StorageClass, ty: u32, initializer: Option<u32>) -> u32 {
        let symbol = &self.module[symbol];
        let d = &mut self.declarations;
        let pointer = d.pointer(class, ty);
        let id = d.fresh();
        d.globals.push(Op::Variable, &[&[pointer, id, class as u32], initializer.as_slice()]);
        d.name(id, symbol.source_name());
        id
    }

    fn shared(&mut self, id: SymbolId, storage: Storage, data: &Data, ty: Type, count: u32) -> Result<Variable> {
        if let Storage::Resource(resource) = storage {
            return self.resource(id, resource, ty, count);
        } else if storage == Storage::Push {
            let class = StorageClass::PushConstant;
            let element = self.declarations.ty(ty);
            let single = self.members(id, Capability::StoragePushConstant16).unwrap_or_else(|| {
                let length = self.declarations.word(count);
                self.flat_block(Op::TypeArray, &[element, length], ty.bytes())
            });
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

    /// The type of the block `symbol`, if it has members. Those of 16 bits need the capability `short`.
    fn members(&mut self, symbol: SymbolId, short: Capability) -> Option<u32> {
        let members = self.module[symbol].shader().members.as_ref()?;
        if holds(members, |ty| ty.bits() == 16) {
            self.declarations.require(short);
        }
        Some(self.declarations.block_type(members, Role::Block))
    }

    /// A block around one array.
    fn flat_block(&mut self, op: Op, operands: &[u32], stride: u32) -> u32 {
        let array = self.declarations.decorated_type(op, operands, Decoration::ArrayStride, &[stride]);
        self.declarations.decorated_type(Op::TypeStruct, &[array], Decoration::Block, &[])
    }

    /// The type of an image whose texels are `texel`, with `lane` as the type of a lane.
    fn image(&mut self, symbol: SymbolId, resource: Resource, texel: Type, lane: u32) -> Result<u32> {
        use Capability::*;
        let Resource { writable, image: Image { dimension, arrayed, multisampled, depth, attachment, .. }, .. } =
            resource;
        // Atomics need a format, and one word of an integer can only have one.
        let word = if resource.signed { ImageFormat::R32i } else { ImageFormat::R32ui };
        let format = if resource.format == 0 && writable && texel == Type::I32 { word as u32 } else { resource.format };
        if format > ImageFormat::R8ui as u32 || texel.bits() > 32 {
            return Err(self.module[symbol].error(Error::unsupported, "has a format that Vulkan lacks"));
        }
        let dim = match dimension {
            _ if resource.kind == ResourceKind::Typed => Dim::DimBuffer,
            _ if attachment.is_some() => Dim::DimSubpassData,
            Dimension::Line => Dim::Dim1D,
            Dimension::Volume => Dim::Dim3D,
            Dimension::Cube => Dim::DimCube,
            _ => Dim::Dim2D,
        };
        let needs = [
            (BASIC_FORMATS.iter().all(|&basic| basic as u32 != format), StorageImageExtendedFormats),
            (dim == Dim::DimBuffer, if writable { ImageBuffer } else { SampledBuffer }),
            (dim == Dim::Dim1D, if writable { Image1D } else { Sampled1D }),
            (dim == Dim::DimCube && arrayed, if writable { ImageCubeArray } else { SampledCubeArray }),
            (dim == Dim::DimSubpassData, InputAttachment),
            (writable && multisampled, StorageImageMultisample),
            (writable && multisampled && arrayed, ImageMSArray),
        ];
        let d = &mut self.declarations;
        d.capabilities.extend(needs.into_iter().filter(|row| row.0).map(|row| row.1));
        let depth = if depth { DEPTH } else { MAYBE_DEPTH };
        let usage = if writable || attachment.is_some() { STORAGE_IMAGE } else { SAMPLED_IMAGE };
        Ok(d.plain_type(Op::TypeImage, &[lane, dim as u32, depth, arrayed.into(), multisampled.into(), usage, format]))
    }

    fn resource(&mut self, symbol: SymbolId, resource: Resource, ty: Type, count: u32) -> Result<Variable> {
        use Capability::*;
        let d = &mut self.declarations;
        let lane = if ty.is_float() { Type::F32 } else { Type::I32 };
        let is_buffer = matches!(resource.kind, ResourceKind::Structured | ResourceKind::Bytes | ResourceKind::Uniform);
        let element = if is_buffer { d.ty(ty) } else { d.signed_type(lane, resource.signed) };
        let (class, single) = match resource.kind {
            ResourceKind::Structured | ResourceKind::Bytes => {
                if ty.bits() == 16 {
                    d.require(StorageBuffer16BitAccess);
                }
                let block = self.members(symbol, StorageBuffer16BitAccess);
                let block = block.unwrap_or_else(|| self.flat_block(Op::TypeRuntimeArray, &[element], ty.bytes()));
                (StorageClass::StorageBuffer, block)
            }
            ResourceKind::Uniform => {
                let block = self.members(symbol, UniformAndStorageBuffer16BitAccess).unwrap_or_else(|| {
                    let rows = [self.declarations.ty(Type::I32.vector(4)), self.declarations.word(count.div_ceil(4))];
                    self.flat_block(Op::TypeArray, &rows, 16)
                });
                (StorageClass::Uniform, block)
            }
            ResourceKind::Sampler => (StorageClass::UniformConstant, d.plain_type(Op::TypeSampler, &[])),
            _ => {
                let image = self.image(symbol, resource, ty, element)?;
                if resource.image.combined {
                    let both = self.declarations.plain_type(Op::TypeSampledImage, &[image]);
                    self.declarations.contents.insert(both, Contents::Elements(image));
                    (StorageClass::UniformConstant, both)
                } else {
                    (StorageClass::UniformConstant, image)
                }
            }
        };
        let d = &mut self.declarations;
        let indexing = indexing(resource);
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
        if resource.writable && resource.write_only {
            d.decorate(id, Decoration::NonReadable, &[]);
        }
        if let Some(attachment) = resource.image.attachment {
            d.decorate(id, Decoration::InputAttachmentIndex, &[attachment]);
        }
        if resource.coherent && ![ResourceKind::Uniform, ResourceKind::Sampler].contains(&resource.kind) {
            d.decorate(id, Decoration::Coherent, &[]);
        }
        Ok(Variable { id, class, single, element, resource: Some(resource) })
    }
}

/// The capabilities for an index into an array of `resource`: one that a whole wave shares, and any other.
fn indexing(resource: Resource) -> [Capability; 2] {
    use Capability::*;
    match (resource.kind, resource.writable) {
        (ResourceKind::Uniform, _) => [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing],
        (ResourceKind::Typed, true) => {
            [StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing]
        }
        (ResourceKind::Typed, _) => [UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing],
        (ResourceKind::Texture, true) => [StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing],
        _ if resource.image.attachment.is_some() => {
            [InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing]
        }
        (ResourceKind::Texture | ResourceKind::Sampler, _) => {
            [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing]
        }
        _ => [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing],
    }
}
