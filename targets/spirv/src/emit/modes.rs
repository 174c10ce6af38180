//! The execution modes that the attributes of an entry point ask for.

use super::declarations::Declarations;
use gisel::{Error, Result, Symbol, Type};
use gisel_shader::{EntryPoint, ShaderStage};
use rspirv::spirv::{Capability, ExecutionMode as Mode};

/// The lanes of `VecTypeHint`, in the order of their numbers.
const HINTED_LANES: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];
const HINTED_LENGTHS: [u32; 5] = [2, 3, 4, 8, 16];

/// Each mode of the entry point `symbol`, followed by its operands.
pub fn of(symbol: &Symbol, entry: EntryPoint, declarations: &mut Declarations) -> Result<Vec<Vec<u32>>> {
    let mut modes = Vec::new();
    let mut add = |mode: Mode, operands: &[u32]| modes.push([&[mode as u32], operands].concat());
    let unknown = |key, text| symbol.error(Error::unsupported, &format!("cannot have \"{key}\"=\"{text}\""));
    let sizes = |key: &'static str, count: usize| {
        let parse = |text: &'_ str| {
            let size = |word: &str| word.trim().parse().ok().filter(|&size: &u32| size > 0);
            text.split(',').map(size).collect::<Option<Vec<u32>>>().filter(|sizes| sizes.len() == count)
        };
        symbol.attribute(key).map(|text| parse(text).ok_or_else(|| unknown(key, text))).transpose()
    };
    if let Some(threads) = entry.threads.filter(|_| matches!(entry.stage, ShaderStage::Compute | ShaderStage::Kernel)) {
        add(Mode::LocalSize, &threads);
    }
    if entry.stage == ShaderStage::Kernel {
        add(Mode::ContractionOff, &[]);
        if let Some(threads) = sizes("threads_hint", 3)? {
            add(Mode::LocalSizeHint, &threads);
        }
        if let Some(text) = symbol.attribute("vector_hint") {
            add(Mode::VecTypeHint, &[vector_hint(text).ok_or_else(|| unknown("vector_hint", text))?]);
        }
        if let Some(lanes) = sizes("wave_size", 1)? {
            declarations.require(Capability::SubgroupDispatch);
            add(Mode::SubgroupSize, &lanes);
        }
        return Ok(modes);
    }
    if symbol.attribute("wave_size").is_some() {
        let error = symbol.error(Error::unsupported, "has a wave size, which a Vulkan shader cannot state");
        return Err(error.with_help("remove it, and give the pipeline a `requiredSubgroupSize`"));
    }
    if entry.stage == ShaderStage::Fragment {
        add(Mode::OriginUpperLeft, &[]);
    }
    match symbol.attribute("reconvergence") {
        Some("maximal") => add(Mode::MaximallyReconvergesKHR, &[]),
        Some(text) => return Err(unknown("reconvergence", text)),
        None => {}
    }
    Ok(modes)
}

/// The operand for the type named `text`: the number of its lanes' type, and above that their count if it is a vector.
fn vector_hint(text: &str) -> Option<u32> {
    let types = (0..).zip(HINTED_LANES).flat_map(|(number, lane)| {
        let vectors = HINTED_LENGTHS.map(|count| (count << 16 | number, lane.vector(count)));
        vectors.into_iter().chain([(number, lane)])
    });
    types.into_iter().find(|row| row.1.to_string() == text).map(|row| row.0)
}
