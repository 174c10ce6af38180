//! Entry points. HLSL describes one in the quoted attributes of its function, and OpenCL in the attachments.

use super::Attached;
use crate::translate::Translator;
use crate::translate::attributes::FunctionAttributes;
use crate::translate::metadata::Metadata;
use gisel::shader::{EntryPoint, ShaderStage, WaveSize};
use gisel::{Error, Result, Symbol, SymbolId};

const STAGE: &str = "hlsl.shader";
const THREADS: &str = "hlsl.numthreads";
const WAVE_SIZE: &str = "hlsl.wavesize";

/// The values of HLSL's attributes. They are judged with their function, which an error names.
#[derive(Clone, Default)]
pub struct EntryAttributes {
    stage: Option<String>,
    threads: Option<String>,
    wave_size: Option<String>,
    maximal_reconvergence: bool,
}

/// The effects of those attributes.
impl FunctionAttributes {
    pub fn shader_stage(&mut self, name: &str) -> Option<()> {
        self.rare_mut().entry.stage = Some(name.into());
        Some(())
    }

    pub fn threads(&mut self, sizes: &str) -> Option<()> {
        self.rare_mut().entry.threads = Some(sizes.into());
        Some(())
    }

    pub fn wave_size(&mut self, sizes: &str) -> Option<()> {
        self.rare_mut().entry.wave_size = Some(sizes.into());
        Some(())
    }

    pub fn maximal_reconvergence(&mut self, value: &str) -> Option<()> {
        self.rare_mut().entry.maximal_reconvergence = value == "true";
        Some(())
    }
}

/// Makes `function` an entry point, if it has a kernel's calling convention or its `attributes` name a stage.
pub fn describe_entry_point(function: &mut Symbol, is_kernel: bool, attributes: &FunctionAttributes) -> Result<()> {
    let none = EntryAttributes::default();
    let attributes = attributes.rare.as_ref().map_or(&none, |rare| &rare.entry);
    let refuse = |key, text| function.error(Error::unsupported, &format!("cannot have \"{key}\"=\"{text}\""));
    let mut entry = EntryPoint::new(match attributes.stage.as_deref() {
        _ if is_kernel => ShaderStage::Kernel,
        Some("compute") => ShaderStage::Compute,
        Some("vertex") => ShaderStage::Vertex,
        Some("pixel") => ShaderStage::Fragment,
        Some(text) => return Err(refuse(STAGE, text).with_help("the stages are `compute`, `vertex` and `pixel`")),
        None => return Ok(()),
    });
    let numbers = |text: &str| text.split(',').map(|word| word.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    if let Some(text) = attributes.threads.as_deref() {
        let sizes = numbers(text).as_deref().and_then(workgroup_size);
        entry.threads = Some(sizes.ok_or_else(|| refuse(THREADS, text))?);
    }
    if let Some(text) = attributes.wave_size.as_deref() {
        let size = numbers(text).as_deref().and_then(WaveSize::from_numbers);
        entry.wave_size = Some(size.ok_or_else(|| refuse(WAVE_SIZE, text))?);
    }
    entry.maximal_reconvergence = attributes.maximal_reconvergence;
    function.shader_mut().entry = Some(entry);
    Ok(())
}

fn workgroup_size(numbers: &[u32]) -> Option<[u32; 3]> {
    numbers.try_into().ok().filter(|_| !numbers.contains(&0))
}

impl Translator {
    /// Adds to `entry` what the attachments of the function `id` say.
    pub(super) fn describe_kernel(&self, metadata: &dyn Metadata, id: SymbolId, entry: &mut EntryPoint) -> Result<()> {
        let function = &self.module[id];
        if let Some(node) = self.attached(id, Attached::Threads) {
            entry.threads = Some(sizes(function, "reqd_work_group_size", &metadata.integers(node)?, workgroup_size)?);
        }
        if let Some(node) = self.attached(id, Attached::ThreadsHint) {
            entry.threads_hint =
                Some(sizes(function, "work_group_size_hint", &metadata.integers(node)?, workgroup_size)?);
        }
        if let Some(node) = self.attached(id, Attached::WaveSize) {
            let numbers = metadata.integers(node)?;
            entry.wave_size = Some(sizes(function, "intel_reqd_sub_group_size", &numbers, WaveSize::from_numbers)?);
        }
        if let Some(node) = self.attached(id, Attached::VectorHint) {
            entry.vector_hint = Some(metadata.ty(metadata.operand(node, 0, "a type")?, self)?);
        }
        Ok(())
    }
}

/// What `convert` makes of the `numbers` that `function` has in its attachment of `kind`.
fn sizes<T>(function: &Symbol, kind: &str, numbers: &[i64], convert: fn(&[u32]) -> Option<T>) -> Result<T> {
    let sizes: Option<Vec<u32>> = numbers.iter().map(|&number| number.try_into().ok()).collect();
    let refusal = || function.error(Error::unsupported, &format!("cannot have {numbers:?} as its `!{kind}`"));
    sizes.as_deref().and_then(convert).ok_or_else(refusal)
}
