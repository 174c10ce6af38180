//! The part PSV0, from which the runtime checks a pipeline's state without reading bitcode. This is its version 3.

use super::{pad, words};
use crate::emit::Shader;
use crate::resources::Binding;
use crate::signature::{DEPTHS, POSITION};
use gisel::shader::RegisterClass;
use gisel_shader::{ResourceKind, ShaderStage};
use indexmap::IndexSet;

const INFO_BYTES: u32 = 52;
const RESOURCE_BYTES: u32 = 24;
const ELEMENT_BYTES: u32 = 16;
/// The bit of an element's columns that says that it has a place.
const PLACED: u8 = 1 << 6;

/// The part's numbers for the kinds of resources.
enum ResourceType {
    Sampler = 1,
    Cbv,
    SrvTyped,
    SrvRaw,
    SrvStructured,
    UavTyped,
    UavRaw,
    UavStructured,
    UavWithCounter,
}

pub fn write(shader: &Shader) -> Vec<u8> {
    let [inputs, outputs] = &shader.signatures;
    let mut strings = vec![0];
    let mut indices = IndexSet::new();
    let mut elements = Vec::new();
    let mut intern = |text: &[u8]| {
        let start = strings.len() as u32;
        strings.extend(text);
        strings.push(0);
        start
    };
    for element in inputs.0.iter().chain(&outputs.0) {
        let name = if element.system_value.is_some() { 0 } else { intern(element.name.as_bytes()) };
        let (row, start) = element.place.map_or((0, 0), |(row, column)| (row, column << 4 | PLACED));
        let kind = element.system_value.map_or(0, |own| own.kind);
        elements.extend(words([name, indices.insert_full(element.index).0 as u32]));
        elements.extend([
            1,
            row,
            element.columns() | start,
            kind,
            super::signature::component_type(element),
            element.interpolation as u8,
            0,
            0,
        ]);
    }
    let entry_name = intern(shader.name());
    pad(&mut strings);

    // Of the sixteen bytes that depend on the stage, only the first two are in use.
    let (least, most) = shader.wave_size.map_or((0, u32::MAX), |size| (size.min, size.max.unwrap_or(size.min)));
    let of_stage = match shader.stage() {
        ShaderStage::Vertex => [outputs.has(POSITION), false],
        _ => [DEPTHS.iter().any(|&depth| outputs.has(depth)), inputs.is_per_sample()],
    };
    let of_stage = u16::from_le_bytes(of_stage.map(u8::from));
    let mut bytes: Vec<u8> = words([INFO_BYTES, of_stage.into(), 0, 0, 0, least, most]).collect();
    bytes.extend([
        shader.kind.number,
        shader.view_dependent.is_some().into(),
        0,
        0,
        inputs.0.len() as u8,
        outputs.0.len() as u8,
        0,
        inputs.rows(),
        outputs.rows(),
        0,
        0,
        0,
    ]);
    bytes.extend(words(shader.threads.unwrap_or_default()).chain(words([entry_name, shader.resources.0.len() as u32])));

    if !shader.resources.0.is_empty() {
        bytes.extend(words([RESOURCE_BYTES]));
    }
    let classes = [RegisterClass::Cbv, RegisterClass::Sampler, RegisterClass::Srv, RegisterClass::Uav];
    bytes.extend(words(
        classes.into_iter().flat_map(|class| shader.resources.of_class(class)).flat_map(|own| resource(&own.1)),
    ));
    bytes.extend(words([strings.len() as u32]).chain(strings));
    bytes.extend(words([indices.len() as u32]).chain(words(indices)));
    if !elements.is_empty() {
        bytes.extend(words([ELEMENT_BYTES]).chain(elements));
    }
    bytes.extend(words(shader.view_dependent.iter().flatten().copied()));
    // The outputs that depend on each input only matter to a stage that feeds another.
    bytes.extend(words(vec![0; 4 * usize::from(inputs.rows()) * usize::from(outputs.rows().div_ceil(8))]));
    bytes
}

fn resource(binding: &Binding) -> [u32; 6] {
    let ty = match (binding.class(), binding.resource.kind) {
        (RegisterClass::Sampler, _) => ResourceType::Sampler,
        (RegisterClass::Cbv, _) => ResourceType::Cbv,
        (RegisterClass::Srv, ResourceKind::Bytes) => ResourceType::SrvRaw,
        (RegisterClass::Srv, ResourceKind::Structured) => ResourceType::SrvStructured,
        (RegisterClass::Srv, _) => ResourceType::SrvTyped,
        (RegisterClass::Uav, ResourceKind::Bytes) => ResourceType::UavRaw,
        (RegisterClass::Uav, ResourceKind::Structured) if binding.has_counter => ResourceType::UavWithCounter,
        (RegisterClass::Uav, ResourceKind::Structured) => ResourceType::UavStructured,
        (RegisterClass::Uav, _) => ResourceType::UavTyped,
    };
    [
        ty as u32,
        binding.resource.space,
        binding.resource.binding,
        binding.last_register(),
        binding.shape(),
        binding.has_atomic_64.into(),
    ]
}
