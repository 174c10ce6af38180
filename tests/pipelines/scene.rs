//! What a pipeline is run with: a descriptor with seeded contents for all that its modules declare.

use crate::stage::{ROOT_SET, Stage, Variant};
use fastrand::Rng;
use gisel::shader::{BlockType, Dimension, Resource, ResourceKind, Storage};
use gisel::{Definition, Shape, Symbol, Type};
use gisel_dxil::{BoundKind, PipelineStage, SignatureElement};
use rustc_apfloat::{Float, FloatConvert, ieee};
use std::collections::BTreeMap;
use std::io::Write;
use tempfile::NamedTempFile;

/// The length of an array that runs to the end of its buffer, and of an array of any number of descriptors.
const ELEMENTS: u32 = 2048;
const DESCRIPTORS: u32 = 8;

const GROUPS: [u32; 3] = [3, 2, 1];
const VERTICES: u32 = 12;
const INSTANCES: u32 = 2;
const FIRST_VERTEX: u32 = 3;
const FIRST_INSTANCE: u32 = 1;
const SAMPLES: u32 = 4;
const TWO_VIEWS: u32 = 0b11;

/// `VkDescriptorType`
#[derive(Clone, Copy, PartialEq)]
enum Descriptor {
    Sampler,
    CombinedImage,
    SampledImage,
    StorageImage,
    UniformTexels,
    StorageTexels,
    UniformBuffer,
    StorageBuffer,
    InputAttachment = 10,
}

/// The state of a pipeline that does not follow from its modules.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub multisampled: bool,
    pub multiview: bool,
    pub dual_source: bool,
}

/// The input of `vkpipe`.
pub struct Scene<'a> {
    stages: &'a [Stage],
    variant: Variant,
    random: Rng,
    pub script: Vec<u8>,
    modules: Vec<NamedTempFile>,
}

/// The `VkFormat` of 32-bit lanes.
fn format(ty: Type, signed: bool) -> u32 {
    const R32_UINT: u32 = 98;
    R32_UINT + 3 * (ty.lanes() - 1) + if ty.is_float() { 2 } else { signed.into() }
}

/// The type of `element` with lanes of 32 bits, and whether it is signed.
pub fn element_type(element: &SignatureElement) -> (Type, bool) {
    let lanes = element.ty.chars().last().and_then(|last| last.to_digit(10)).unwrap_or(1);
    let lane = if element.ty.contains("int") { Type::I32 } else { Type::F32 };
    (gisel_shader::lanes_of(lane, lanes), element.ty.starts_with("int"))
}

fn variables(stages: &[Stage]) -> impl Iterator<Item = (&Symbol, Storage)> {
    let symbols = stages.iter().flat_map(|stage| stage.module.symbols());
    symbols.filter_map(|(_, symbol)| Some((symbol, symbol.shader().storage?)))
}

fn texel(symbol: &Symbol) -> Type {
    let Definition::Data(data) = &symbol.definition else { panic!("this is no variable") };
    match &data.ty.shape {
        Shape::Value(ty) => *ty,
        Shape::Array(element, _) if let Shape::Value(ty) = element.shape => ty,
        _ => panic!("this is no image"),
    }
}

impl<'a> Scene<'a> {
    pub fn new(stages: &'a [Stage], state: State, variant: Variant) -> Scene<'a> {
        let mut scene = Scene { stages, variant, random: Rng::with_seed(1), script: Vec::new(), modules: Vec::new() };
        let samples = if state.multisampled { SAMPLES } else { 1 };
        let options =
            Vec::from_iter([format!("samples={samples}")].into_iter().chain(state.dual_source.then(|| "dual".into())));
        for stage in stages {
            let (module, entry) = stage.runnable(variant, &options);
            let bit = [1, 0x10, 0x20][stage.reflection.stage as usize];
            scene.line(format!("stage {bit} {} {entry}", module.path().display()), &[]);
            scene.modules.push(module);
        }
        scene.bind_descriptors();
        if stages[0].reflection.stage == PipelineStage::Compute {
            scene.bind_constants(GROUPS);
            scene.line(format!("dispatch {} {} {}", GROUPS[0], GROUPS[1], GROUPS[2]), &[]);
        } else {
            scene.bind_constants([FIRST_VERTEX, FIRST_INSTANCE, 0]);
            scene.bind_vertices();
            scene.add_targets(state);
            let views = if state.multiview { TWO_VIEWS } else { 0 };
            let counts = format!("{VERTICES} {INSTANCES} {FIRST_VERTEX} {FIRST_INSTANCE}");
            scene.line(format!("draw {counts} {samples} {views} {}", u32::from(state.dual_source)), &[]);
        }
        scene
    }

    fn line(&mut self, line: String, data: &[u8]) {
        writeln!(self.script, "{line}").unwrap();
        self.script.extend(data);
    }

    fn bind_descriptors(&mut self) {
        let mut all = BTreeMap::new();
        for (symbol, storage) in variables(self.stages) {
            let Storage::Resource(resource) = storage else { continue };
            // Of the variables at one binding, the image or the largest block says the most.
            let rank = |own: &Symbol| own.shader().members.as_ref().map_or(0, BlockType::size);
            let known: &mut (&Symbol, Resource) =
                all.entry((resource.space, resource.binding)).or_insert((symbol, resource));
            if known.1.kind == ResourceKind::Sampler || rank(symbol) > rank(known.0) {
                *known = (symbol, resource);
            }
        }
        all.into_values().for_each(|(symbol, resource)| self.bind(symbol, resource));
    }

    fn descriptor(&self, resource: Resource) -> Descriptor {
        match (resource.kind, resource.writable) {
            (ResourceKind::Sampler, _) => Descriptor::Sampler,
            (ResourceKind::Uniform, _) => Descriptor::UniformBuffer,
            (ResourceKind::Typed, false) => Descriptor::UniformTexels,
            (ResourceKind::Typed, true) => Descriptor::StorageTexels,
            (ResourceKind::Texture, true) => Descriptor::StorageImage,
            (ResourceKind::Texture, _) if resource.image.attachment.is_none() => Descriptor::CombinedImage,
            (ResourceKind::Texture, _) if self.variant == Variant::Dxil => Descriptor::SampledImage,
            (ResourceKind::Texture, _) => Descriptor::InputAttachment,
            _ => Descriptor::StorageBuffer,
        }
    }

    fn bind(&mut self, symbol: &Symbol, resource: Resource) {
        let Resource { space: set, binding, image, signed, .. } = resource;
        let count = if resource.count == 0 { DESCRIPTORS } else { resource.count };
        let mut reflected = self.stages.iter().flat_map(|stage| &stage.reflection.resources);
        let compares = reflected
            .any(|own| (own.kind, own.set, own.binding) == (BoundKind::ComparisonSampler, Some(set), Some(binding)));
        let compares = u32::from(compares);
        self.line(format!("binding {set} {binding} {} {count}", self.descriptor(resource) as u32), &[]);
        for _ in 0..count {
            match resource.kind {
                ResourceKind::Sampler => self.line(format!("sampler {compares}"), &[]),
                ResourceKind::Texture => {
                    let view = match (image.dimension, image.arrayed) {
                        _ if image.attachment.is_some() => -1,
                        (Dimension::Volume, _) => 2,
                        (Dimension::Line, arrayed) => [0, 4][usize::from(arrayed)],
                        (Dimension::Cube, arrayed) => [3, 6][usize::from(arrayed)],
                        (_, arrayed) => [1, 5][usize::from(arrayed)],
                    };
                    let samples = if image.multisampled { SAMPLES } else { 1 };
                    self.line(format!("image {view} {} {samples} {compares}", format(texel(symbol), signed)), &[]);
                }
                ResourceKind::Typed => {
                    let ty = texel(symbol);
                    let element = BlockType::Value { ty, signed }.into();
                    let data = self.contents(&BlockType::Array { element, count: 0, stride: ty.bytes() });
                    self.line(format!("buffer {} {}", format(ty, signed), data.len()), &data);
                }
                _ => {
                    let data = self.contents(symbol.shader().members.as_ref().expect("a block has members"));
                    self.line(format!("buffer 0 {}", data.len()), &data);
                }
            }
        }
    }

    fn bind_constants(&mut self, of_draw: [u32; 3]) {
        let mut pushed = vec![0; 16];
        for (symbol, _) in variables(self.stages).filter(|own| own.1 == Storage::Push) {
            self.fill(symbol.shader().members.as_ref().expect("a block has members"), 0, &mut pushed);
        }
        pushed.resize(pushed.len().next_multiple_of(16), 0);
        self.line(format!("push {}", pushed.len()), &pushed);
        let of_draw = of_draw.into_iter().chain([0]).flat_map(u32::to_le_bytes).collect();
        for (binding, data) in [pushed, of_draw].iter().enumerate() {
            self.line(format!("binding {ROOT_SET} {binding} {} 1", Descriptor::UniformBuffer as u32), &[]);
            self.line(format!("buffer 0 {}", data.len()), data);
        }
    }

    fn bind_vertices(&mut self) {
        for input in self.stages[0].reflection.inputs.iter().filter(|input| input.location.is_some()) {
            let (ty, signed) = element_type(input);
            let lane = |at: u32| match at % 4 {
                _ if ty.is_int() => self.random.u32(..4),
                3 => 1f32.to_bits(),
                _ => (2.0 * self.random.f32() - 1.0).to_bits(),
            };
            let data: Vec<u8> = (0..4 * (FIRST_VERTEX + VERTICES)).map(lane).flat_map(u32::to_le_bytes).collect();
            self.line(
                format!("attribute {} {} {}", input.index, format(ty.element().vector(4), signed), data.len()),
                &data,
            );
        }
    }

    fn add_targets(&mut self, state: State) {
        let outputs = || self.stages[1].reflection.outputs.iter().filter(|own| own.semantic == "SV_Target");
        let count = if state.dual_source { 1 } else { outputs().map(|own| own.index + 1).max().unwrap_or(0) };
        for index in 0..count {
            let own = outputs().find(|own| own.index == index).map(element_type);
            let mask = own.map_or(0, |own| (1 << own.0.lanes()) - 1);
            let (ty, signed) = own.unwrap_or((Type::F32, false));
            self.line(format!("target {} {mask}", format(ty.element().vector(4), signed)), &[]);
        }
    }

    fn contents(&mut self, ty: &BlockType) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.fill(ty, 0, &mut bytes);
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        bytes
    }

    /// Integers are small, since they index and count. Matrices are near the identity, so that there is a picture.
    fn fill(&mut self, ty: &BlockType, at: u32, bytes: &mut Vec<u8>) {
        match *ty {
            BlockType::Value { ty, .. } => {
                for lane in 0..ty.lanes() {
                    let number = if ty.is_float() { 0.1 + 0.9 * self.random.f32() } else { self.random.u8(..4).into() };
                    put(bytes, at + lane * ty.element().bytes(), ty.element(), number);
                }
            }
            BlockType::Matrix { column: ty, columns, stride, row_major } => {
                for (column, row) in (0..columns).flat_map(|column| (0..ty.lanes()).map(move |row| (column, row))) {
                    let (major, minor) = if row_major { (row, column) } else { (column, row) };
                    let number = f32::from(row == column) + 0.2 * self.random.f32() - 0.1;
                    put(bytes, at + major * stride + minor * ty.element().bytes(), ty.element(), number);
                }
            }
            BlockType::Array { ref element, count, stride } => {
                (0..if count == 0 { ELEMENTS } else { count })
                    .for_each(|index| self.fill(element, at + index * stride, bytes));
            }
            BlockType::Struct { ref members, .. } => {
                members.iter().for_each(|own| self.fill(&own.ty, at + own.offset, bytes))
            }
            _ => panic!("{ty:?} is a new kind of member"),
        }
    }
}

fn put(bytes: &mut Vec<u8>, at: u32, ty: Type, number: f32) {
    let half = || -> ieee::Half { ieee::Single::from_bits(number.to_bits().into()).convert(&mut false).value };
    let bits = match ty {
        Type::F16 => half().to_bits() as u64,
        Type::F32 => number.to_bits().into(),
        Type::F64 => f64::from(number).to_bits(),
        _ => number as u64,
    };
    let place = at as usize..(at + ty.bytes()) as usize;
    bytes.resize(bytes.len().max(place.end), 0);
    bytes[place].copy_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
}
