//! The execution modes that the attributes of an entry point ask for.

use super::declarations::Declarations;
use gisel::shader::{DepthBound, EntryPoint, ShaderStage, WaveSize};
use gisel::{Error, Result, Symbol, Type};
use rspirv::spirv::{Capability, ExecutionMode as Mode};

/// The lanes of `VecTypeHint`, in the order of their numbers.
const HINTED_LANES: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];
const HINTED_LENGTHS: [u32; 5] = [2, 3, 4, 8, 16];

/// Each mode of the entry point `symbol`, followed by its operands.
pub fn of(symbol: &Symbol, entry: EntryPoint, declarations: &mut Declarations) -> Result<Vec<Vec<u32>>> {
    let mut modes = Vec::new();
    let mut add = |mode: Mode, operands: &[u32]| modes.push([&[mode as u32], operands].concat());
    if let Some(threads) = entry.threads.filter(|_| matches!(entry.stage, ShaderStage::Compute | ShaderStage::Kernel)) {
        add(Mode::LocalSize, &threads);
    }
    if entry.stage == ShaderStage::Kernel {
        add(Mode::ContractionOff, &[]);
        if let Some(threads) = entry.threads_hint {
            add(Mode::LocalSizeHint, &threads);
        }
        if let Some(ty) = entry.vector_hint {
            let unknown = || symbol.error(Error::unsupported, &format!("cannot have {ty} as its vector hint"));
            add(Mode::VecTypeHint, &[vector_hint(ty).ok_or_else(unknown)?]);
        }
        if let Some(size) = entry.wave_size {
            if size != WaveSize::exactly(size.min) {
                return Err(symbol.error(Error::unsupported, "is a kernel, so it cannot have a range of wave sizes"));
            }
            declarations.require(Capability::SubgroupDispatch);
            add(Mode::SubgroupSize, &[size.min]);
        }
        return Ok(modes);
    }
    if entry.wave_size.is_some() {
        let error = symbol.error(Error::unsupported, "has a wave size, which a Vulkan shader cannot state");
        return Err(error.with_help("remove it, and give the pipeline a `requiredSubgroupSize`"));
    }
    if entry.stage == ShaderStage::Fragment {
        add(Mode::OriginUpperLeft, &[]);
        let optional = [
            (entry.early_tests, Mode::EarlyFragmentTests),
            (entry.depth_bound == DepthBound::Greater, Mode::DepthGreater),
            (entry.depth_bound == DepthBound::Less, Mode::DepthLess),
            (entry.depth_bound == DepthBound::Unchanged, Mode::DepthUnchanged),
        ];
        optional.into_iter().filter(|row| row.0).for_each(|row| add(row.1, &[]));
    }
    if entry.maximal_reconvergence {
        add(Mode::MaximallyReconvergesKHR, &[]);
    }
    Ok(modes)
}

/// The operand for `ty`: the number of its lanes' type, and in the upper half their count if it is a vector.
fn vector_hint(ty: Type) -> Option<u32> {
    let number = HINTED_LANES.iter().position(|&lane| lane == ty.element())? as u32;
    if ty.is_vector() { HINTED_LENGTHS.contains(&ty.lanes()).then(|| ty.lanes() << 16 | number) } else { Some(number) }
}
