//! What an application needs to know of a shader to bind it.

use crate::prepare::DRAW_CONSTANTS;
use crate::profile::Model;
use crate::resources::{Binding, ComponentType, Resources};
use crate::signature::{Element, Signature};
use gisel::shader::{BlockMember, BlockType, RegisterClass};
use gisel::{Error, Module, Result, Symbol, SymbolId, Type};
use gisel_shader::{EntryPoint, Port, ResourceKind, ShaderStage, Storage};
use serde::{Deserialize, Serialize};

/// The resources, the inputs and the outputs that a shader uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The name of the entry point.
    pub entry: String,
    /// What runs it.
    pub stage: PipelineStage,
    /// The shader model that it was compiled for, such as `6.6`.
    pub shader_model: String,
    /// The size of a compute shader's workgroup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<[u32; 3]>,
    /// What the application binds.
    pub resources: Vec<BoundResource>,
    /// The elements of the input signature.
    pub inputs: Vec<SignatureElement>,
    /// The elements of the output signature.
    pub outputs: Vec<SignatureElement>,
}

/// The stages, by Direct3D's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum PipelineStage {
    Vertex,
    Pixel,
    Compute,
}

/// What a [`BoundResource`] is to the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum BoundKind {
    UniformBuffer,
    StorageBuffer,
    TexelBuffer,
    Image,
    InputAttachment,
    Sampler,
    ComparisonSampler,
    PushConstants,
    /// The three words that stand in for what Direct3D does not tell a shader. Their members name them.
    DrawConstants,
}

/// The kinds of views, whose registers start with `t`, `u`, `b` and `s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ViewClass {
    Srv,
    Uav,
    Cbv,
    Sampler,
}

/// A resource or an array of them, and its registers. A combined image is an image and a sampler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoundResource {
    /// Its name in the source.
    pub name: String,
    /// What it is.
    pub kind: BoundKind,
    /// Its descriptor set. Root constants have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<u32>,
    /// Its binding in that set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<u32>,
    /// The class of its registers.
    pub class: ViewClass,
    /// Their space.
    pub space: u32,
    /// The first of them.
    pub register: u32,
    /// How many they are. 0 is any number.
    pub count: u32,
    /// The view that it needs, by the name of HLSL's type without `RW`: `Texture2DArray` or `ByteAddressBuffer`.
    pub view: String,
    /// The type of its texels, such as `float4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texel: Option<String>,
    /// The bytes of a constant buffer, of an element of a structured buffer, or of a raw one up to its last array.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u32>,
    /// The members of its block.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

/// A member of a block or of a struct in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its name, which may be empty.
    pub name: String,
    /// Where it starts in what holds it, in bytes.
    pub offset: u32,
    /// Its type, or that of its elements: `float3`, `float4x3` for four columns of three, or the name of a struct.
    #[serde(rename = "type")]
    pub ty: String,
    /// The count and the stride of each dimension of an array, outermost first. A count of 0 is any number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub array: Vec<[u32; 2]>,
    /// The distance between the columns of a matrix, or between its rows if it is `row_major`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_stride: Option<u32>,
    /// Whether the elements of a row of a matrix are next to each other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub row_major: bool,
    /// The members of a struct.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignatureElement {
    /// The name of its variable in the source.
    pub name: String,
    /// Its location, unless it is a builtin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<u32>,
    /// The name of its semantic, which an input layout repeats.
    pub semantic: String,
    /// The index of its semantic.
    pub index: u32,
    /// Its type, such as `uint2`.
    #[serde(rename = "type")]
    pub ty: String,
    /// Its register and its first component, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<(u8, u8)>,
}

impl From<ViewClass> for RegisterClass {
    fn from(class: ViewClass) -> RegisterClass {
        [RegisterClass::Srv, RegisterClass::Uav, RegisterClass::Cbv, RegisterClass::Sampler][class as usize]
    }
}

impl Reflection {
    pub(crate) fn of(
        module: &Module,
        id: SymbolId,
        entry: EntryPoint,
        model: Model,
        resources: &Resources,
        signatures: &[Signature; 2],
    ) -> Reflection {
        let [inputs, outputs] =
            signatures.each_ref().map(|signature| signature.0.iter().map(|own| element(module, own)).collect());
        let stage = match entry.stage {
            ShaderStage::Vertex => PipelineStage::Vertex,
            ShaderStage::Fragment => PipelineStage::Pixel,
            _ => PipelineStage::Compute,
        };
        let mut resources: Vec<_> = resources.0.iter().map(|own| resource(&module[own.0], &own.1)).collect();
        resources.sort_by_key(|own| (own.set, own.binding));
        Reflection {
            entry: name(&module[id]),
            stage,
            shader_model: format!("6.{model}"),
            threads: entry.threads.filter(|_| stage == PipelineStage::Compute),
            resources,
            inputs,
            outputs,
        }
    }

    /// The same as JSON, with the names of the fields as its keys.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys are strings") + "\n"
    }

    /// Reads what [`Reflection::to_json`] has written.
    pub fn from_json(json: &str) -> Result<Reflection> {
        let read = serde_json::from_str(json.trim_start_matches('\u{feff}'));
        read.map_err(|error| Error::invalid(format!("this is not the reflection of a shader: {error}")))
    }
}

fn name(symbol: &Symbol) -> String {
    String::from_utf8_lossy(symbol.source_name()).into_owned()
}

/// HLSL's name for `ty`.
fn type_name(ty: Type, signed: bool) -> String {
    let sign = if signed { "" } else { "u" };
    let lane = match (ty.is_float(), ty.bits()) {
        (true, 16) => "half".into(),
        (true, 32) => "float".into(),
        (true, _) => "double".into(),
        (false, 1 | 32) => format!("{sign}int"),
        (false, bits) => format!("{sign}int{bits}_t"),
    };
    if ty.lanes() > 1 { format!("{lane}{}", ty.lanes()) } else { lane }
}

fn resource(symbol: &Symbol, binding: &Binding) -> BoundResource {
    let source = if let Some(Storage::Resource(source)) = symbol.shader().storage { Some(source) } else { None };
    let kind = match source.map(|source| source.kind) {
        None if symbol.attribute(DRAW_CONSTANTS).is_some() => BoundKind::DrawConstants,
        None => BoundKind::PushConstants,
        Some(ResourceKind::Uniform) => BoundKind::UniformBuffer,
        Some(ResourceKind::Typed) => BoundKind::TexelBuffer,
        Some(ResourceKind::Texture) if binding.resource.image.attachment.is_some() => BoundKind::InputAttachment,
        Some(ResourceKind::Texture) => BoundKind::Image,
        Some(ResourceKind::Sampler) if binding.compares => BoundKind::ComparisonSampler,
        Some(ResourceKind::Sampler) => BoundKind::Sampler,
        Some(_) => BoundKind::StorageBuffer,
    };
    BoundResource {
        name: name(symbol),
        kind,
        set: source.map(|source| source.space),
        binding: source.map(|source| source.binding),
        class: [ViewClass::Srv, ViewClass::Uav, ViewClass::Cbv, ViewClass::Sampler][binding.class() as usize],
        space: binding.resource.space,
        register: binding.resource.binding,
        count: binding.resource.count,
        view: format!("{:?}", binding.form()),
        texel: binding.texel.map(|texel| type_name(texel, binding.resource.signed)),
        size: (binding.is_raw() || binding.class() == RegisterClass::Cbv).then_some(binding.size),
        members: symbol.shader().members.as_ref().map(members).unwrap_or_default(),
    }
}

fn members(ty: &BlockType) -> Vec<Member> {
    let BlockType::Struct { members, .. } = ty else { return Vec::new() };
    members.iter().map(member).collect()
}

fn member(BlockMember { name, offset, ty }: &BlockMember) -> Member {
    let mut ty = ty;
    let mut array = Vec::new();
    while let BlockType::Array { element, count, stride } = ty {
        array.push([*count, *stride]);
        ty = element;
    }
    let (own, matrix_stride, row_major) = match *ty {
        BlockType::Value { ty, signed } => (type_name(ty, signed), None, false),
        BlockType::Matrix { column, columns, stride, row_major } => {
            (format!("{}{columns}x{}", type_name(column.element(), false), column.lanes()), Some(stride), row_major)
        }
        BlockType::Struct { ref name, .. } => (name.to_string(), None, false),
        _ => Default::default(),
    };
    Member { name: name.to_string(), offset: *offset, ty: own, array, matrix_stride, row_major, members: members(ty) }
}

fn element(module: &Module, element: &Element) -> SignatureElement {
    let signed = matches!(element.component_type, ComponentType::I16 | ComponentType::I32);
    SignatureElement {
        name: name(&module[element.variable()]),
        location: if let Port::Location { index, .. } = element.port { Some(index) } else { None },
        semantic: element.name.clone(),
        index: element.index,
        ty: type_name(element.lane.vector(element.columns().into()), signed),
        place: element.place,
    }
}
