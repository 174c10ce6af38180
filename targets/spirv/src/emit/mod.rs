//! From selected functions to the words of a module.
//!
//! Functions are encoded first, and whatever they mention is declared then. So the capabilities, the extensions and
//! each entry point's interface are those of the code.

pub mod access;
mod blocks;
pub mod control;
mod declarations;
mod encoder;
mod globals;
pub mod images;
pub mod kernel_images;
mod modes;
mod ports;
pub mod sequences;
mod variables;

pub(crate) use encoder::spv;
pub use encoder::{Encoder, Row, Word};

use crate::features::{Features, VULKAN};
use declarations::{Section, string};
use gisel::{Error, Module, Result};
use gisel_shader::{EntryPoint, ShaderStage};
use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op};
use std::collections::BTreeSet;

/// The least limit on ids that the specification grants.
const MAX_IDS: u32 = 4_194_302;

const VERSION_1_0: u32 = 0x0001_0000;
const VERSION_1_1: u32 = 0x0001_0100;
const VERSION_1_3: u32 = 0x0001_0300;

/// The capabilities that came after version 1.3, by the extension that has them.
const EXTENSIONS: [(&str, &[Capability]); 8] = [
    ("SPV_EXT_fragment_fully_covered", &[Capability::FragmentFullyCoveredEXT]),
    ("SPV_EXT_shader_stencil_export", &[Capability::StencilExportEXT]),
    ("SPV_EXT_shader_viewport_index_layer", &[Capability::ShaderViewportIndexLayerEXT]),
    ("SPV_KHR_fragment_shader_barycentric", &[Capability::FragmentBarycentricKHR]),
    ("SPV_KHR_fragment_shading_rate", &[Capability::FragmentShadingRateKHR]),
    ("SPV_EXT_demote_to_helper_invocation", &[Capability::DemoteToHelperInvocation]),
    (
        "SPV_EXT_descriptor_indexing",
        &[
            Capability::ShaderNonUniform,
            Capability::RuntimeDescriptorArray,
            Capability::InputAttachmentArrayDynamicIndexing,
            Capability::UniformTexelBufferArrayDynamicIndexing,
            Capability::StorageTexelBufferArrayDynamicIndexing,
        ],
    ),
    ("SPV_KHR_float_controls", &[Capability::SignedZeroInfNanPreserve]),
];

/// What the code of one entry point asks of its declaration.
#[derive(Default)]
struct Demands {
    interface: BTreeSet<u32>,
    modes: BTreeSet<Vec<u32>>,
}

pub fn module(module: &Module, environment: Features) -> Result<Vec<u32>> {
    let is_shader = environment == VULKAN;
    let mut e = Encoder::new(module, is_shader);
    let mut entries = Vec::new();
    for (id, symbol) in module.symbols() {
        let Some(function) = module.function(id) else { continue };
        let entry = EntryPoint::of(symbol)?;
        let encoded = e.function(id, function, entry.map(|entry| entry.stage));
        let demands = encoded.map_err(|error| error.at(symbol.location).in_function(symbol.name()))?;
        entries.extend(entry.map(|entry| (id, entry, demands)));
    }

    let mut points = Section::default();
    let mut modes = Section::default();
    let mut is_maximal = false;
    for (id, entry, mut demands) in entries {
        let model = match entry.stage {
            ShaderStage::Compute => ExecutionModel::GLCompute,
            ShaderStage::Vertex => ExecutionModel::Vertex,
            ShaderStage::Fragment => ExecutionModel::Fragment,
            _ => ExecutionModel::Kernel,
        };
        if !is_shader {
            // A kernel's callees read built-in variables too, and an interface may list more than it needs.
            demands.interface.extend(e.builtins.values());
        }
        demands.modes.extend(modes::of(&module[id], entry, &mut e.declarations)?);
        is_maximal |= demands.modes.contains(&vec![ExecutionMode::MaximallyReconvergesKHR as u32]);
        let own = e.function_id(id);
        let interface = Vec::from_iter(demands.interface);
        points.push(Op::EntryPoint, &[&[model as u32, own], &string(module[id].source_name()), &interface]);
        for mode in demands.modes.iter() {
            modes.push(Op::ExecutionMode, &[&[own], mode]);
        }
    }

    let (version, base, addressing, memory, set): (u32, &[_], _, _, _) = match is_shader {
        true => (VERSION_1_3, &[Capability::Shader], AddressingModel::Logical, MemoryModel::GLSL450, "GLSL.std.450"),
        false => {
            let is_wide = crate::opencl::address_bits(module) == 64;
            let addressing = if is_wide { AddressingModel::Physical64 } else { AddressingModel::Physical32 };
            let states_wave_size = e.declarations.capabilities.contains(&Capability::SubgroupDispatch);
            let version = if states_wave_size { VERSION_1_1 } else { VERSION_1_0 };
            (version, &[Capability::Addresses, Capability::Kernel], addressing, MemoryModel::OpenCL, "OpenCL.std")
        }
    };
    let mut head = Section::default();
    let d = &mut e.declarations;
    d.capabilities.extend(base);
    head.words.extend([MAGIC_NUMBER, version, 0, d.last + 1, 0]);
    for &capability in d.capabilities.iter() {
        head.push(Op::Capability, &[&[capability as u32]]);
    }
    for (name, _) in EXTENSIONS.iter().filter(|row| row.1.iter().any(|capability| d.capabilities.contains(capability)))
    {
        head.push(Op::Extension, &[&string(name.as_bytes())]);
    }
    if is_maximal {
        head.push(Op::Extension, &[&string(b"SPV_KHR_maximal_reconvergence")]);
    }
    if let Some(id) = e.instruction_set {
        head.push(Op::ExtInstImport, &[&[id], &string(set.as_bytes())]);
    }
    head.push(Op::MemoryModel, &[&[addressing as u32, memory as u32]]);
    let sections = [&head, &points, &modes, &d.names, &d.decorations, &d.globals, &e.imports, &e.functions];
    if d.last > MAX_IDS || sections.iter().any(|section| section.overflowed) {
        return Err(Error::unsupported(format!("the module needs more than {MAX_IDS} ids, or has too long a name")));
    }
    Ok(sections.map(|section| &section.words[..]).concat())
}
