//! Entry points: the functions that a pipeline can start, and how it has to run them.

use crate::{Error, Function, Module, Result, Symbol, SymbolId, Type, enumeration};

enumeration! {
    /// The part of a pipeline that runs an entry point. `Kernel` is OpenCL's.
    ShaderStage { Compute, Vertex, Fragment, Kernel }
}

enumeration! {
    /// How the depth that a fragment shader writes compares with the one that it was given.
    DepthBound { Any, Greater, Less, Unchanged }
}

/// A function that a pipeline can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// What runs it.
    pub stage: ShaderStage,
    /// The size of a workgroup. A compute shader has one, and a kernel may.
    pub threads: Option<[u32; 3]>,
    /// The size of workgroup that a kernel is most likely to run with.
    pub threads_hint: Option<[u32; 3]>,
    /// The type that a kernel does most of its work in.
    pub vector_hint: Option<Type>,
    /// How many lanes its waves must have.
    pub wave_size: Option<WaveSize>,
    /// Whether it asks for Vulkan's maximal reconvergence.
    pub maximal_reconvergence: bool,
    /// Whether its source does not say in which iteration of a loop a wave operation runs.
    pub unknown_convergence: bool,
    /// Whether the depth and stencil tests come ahead of this fragment shader.
    pub early_tests: bool,
    /// What this fragment shader promises of the depth that it writes.
    pub depth_bound: DepthBound,
    /// Whether it follows Vulkan's conventions on any target. An array of resources then takes one binding, the indices
    /// of a vertex and an instance count from the draw's first, and the last lane of a fragment's position is 1/w.
    pub vulkan_conventions: bool,
}

/// The numbers of lanes that the waves of an entry point may have, as in HLSL's `[WaveSize]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveSize {
    /// The least number, which is the only one if there is no `max`.
    pub min: u32,
    /// The greatest number.
    pub max: Option<u32>,
    /// The number to use if the device has it.
    pub preferred: Option<u32>,
}

impl WaveSize {
    /// Waves of just `lanes` lanes.
    pub fn exactly(lanes: u32) -> WaveSize {
        WaveSize { min: lanes, max: None, preferred: None }
    }

    /// The size that HLSL's `numbers` give: one, or three of which the last two may be 0 to leave them open.
    pub fn from_numbers(numbers: &[u32]) -> Option<WaveSize> {
        let stated = |lanes: u32| (lanes > 0).then_some(lanes);
        match *numbers {
            [lanes @ 1..=u32::MAX] => Some(WaveSize::exactly(lanes)),
            [min @ 1..=u32::MAX, max, best] => Some(WaveSize { min, max: stated(max), preferred: stated(best) }),
            _ => None,
        }
    }

    /// Its three numbers, with 0 for one that is open.
    pub fn numbers(self) -> [u32; 3] {
        [self.min, self.max.unwrap_or(0), self.preferred.unwrap_or(0)]
    }
}

impl EntryPoint {
    /// An entry point of `stage` that states nothing else.
    pub fn new(stage: ShaderStage) -> EntryPoint {
        EntryPoint {
            stage,
            threads: None,
            threads_hint: None,
            vector_hint: None,
            wave_size: None,
            maximal_reconvergence: false,
            unknown_convergence: false,
            early_tests: false,
            depth_bound: DepthBound::Any,
            vulkan_conventions: false,
        }
    }

    /// A compute shader whose workgroups have the size `threads`.
    pub fn compute(threads: [u32; 3]) -> EntryPoint {
        EntryPoint { threads: Some(threads), ..EntryPoint::new(ShaderStage::Compute) }
    }

    /// Verifies `function`, and defines `name` as this entry point.
    pub fn define(self, module: &mut Module, name: &str, function: Function) -> Result<SymbolId> {
        let id = module.define(name, function)?;
        module[id].shader_mut().entry = Some(self);
        Ok(id)
    }

    /// The entry point that `symbol` is, if it is one. It is an error if no pipeline could run it.
    pub fn of(symbol: &Symbol) -> Result<Option<EntryPoint>> {
        let Some(entry) = symbol.shader().entry else { return Ok(None) };
        if entry.stage == ShaderStage::Compute && entry.threads.is_none() {
            return Err(symbol.error(Error::invalid, "needs the attribute \"threads\""));
        }
        if [entry.threads, entry.threads_hint].iter().flatten().any(|sizes| sizes.contains(&0)) {
            return Err(symbol.error(Error::invalid, "cannot have a workgroup with no threads"));
        }
        if entry.wave_size.is_some_and(|size| size.min == 0) {
            return Err(symbol.error(Error::invalid, "cannot have waves with no lanes"));
        }
        Ok(Some(entry))
    }
}
