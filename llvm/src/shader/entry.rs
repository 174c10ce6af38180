//! Entry points. HLSL describes one in the quoted attributes of its function, and OpenCL in the attachments.

use crate::LlvmModule;
use gisel::shader::{EntryPoint, ShaderStage, WaveSize};
use gisel::{Error, Result, Symbol, SymbolId};

const STAGE: &str = "hlsl.shader";
const THREADS: &str = "hlsl.numthreads";
const WAVE_SIZE: &str = "hlsl.wavesize";
const MAXIMAL_RECONVERGENCE: &str = "enable-maximal-reconvergence";

/// LLVM's `"key"="value"`, if it is one that [`describe_entry_point`] reads.
pub fn symbol_attribute(key: &[u8], value: &[u8]) -> Option<(&'static str, String)> {
    let key = [STAGE, THREADS, WAVE_SIZE, MAXIMAL_RECONVERGENCE].into_iter().find(|known| known.as_bytes() == key)?;
    Some((key, String::from_utf8_lossy(value).into_owned()))
}

/// Makes `function` an entry point, if it has a kernel's calling convention or its `attributes` name a stage.
pub fn describe_entry_point(function: &mut Symbol, is_kernel: bool, attributes: &[(&str, String)]) -> Result<()> {
    let value = |key: &str| attributes.iter().rfind(|pair| pair.0 == key).map(|pair| pair.1.as_str());
    let refuse = |key, text| function.error(Error::unsupported, &format!("cannot have \"{key}\"=\"{text}\""));
    let mut entry = EntryPoint::new(match value(STAGE) {
        _ if is_kernel => ShaderStage::Kernel,
        Some("compute") => ShaderStage::Compute,
        Some("vertex") => ShaderStage::Vertex,
        Some("pixel") => ShaderStage::Fragment,
        Some(text) => return Err(refuse(STAGE, text).with_help("the stages are `compute`, `vertex` and `pixel`")),
        None => return Ok(()),
    });
    let numbers = |text: &str| text.split(',').map(|word| word.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    if let Some(text) = value(THREADS) {
        let sizes = numbers(text).as_deref().and_then(workgroup_size);
        entry.threads = Some(sizes.ok_or_else(|| refuse(THREADS, text))?);
    }
    if let Some(text) = value(WAVE_SIZE) {
        let size = numbers(text).as_deref().and_then(WaveSize::from_numbers);
        entry.wave_size = Some(size.ok_or_else(|| refuse(WAVE_SIZE, text))?);
    }
    entry.maximal_reconvergence = value(MAXIMAL_RECONVERGENCE) == Some("true");
    function.shader_mut().entry = Some(entry);
    Ok(())
}

fn workgroup_size(numbers: &[u32]) -> Option<[u32; 3]> {
    numbers.try_into().ok().filter(|_| !numbers.contains(&0))
}

impl LlvmModule<'_> {
    /// Adds to `entry` what the attachments of the function `id` say.
    pub(super) fn read_kernel_attachments(&self, id: SymbolId, entry: &mut EntryPoint) -> Result<()> {
        entry.threads = self.attached_sizes(id, "!reqd_work_group_size", workgroup_size)?.or(entry.threads);
        entry.threads_hint = self.attached_sizes(id, "!work_group_size_hint", workgroup_size)?;
        entry.wave_size =
            self.attached_sizes(id, "!intel_reqd_sub_group_size", WaveSize::from_numbers)?.or(entry.wave_size);
        if let Some(node) = self.shader_attachment(id, "!vec_type_hint") {
            let mut first = *self.operands(node)?.first().ok_or_else(|| node.expected("a type"))?;
            entry.vector_hint = Some(self.types.value(&mut first)?);
        }
        Ok(())
    }

    /// What `convert` makes of the numbers in the attachment `mark` of `id`, if there is one.
    fn attached_sizes<T>(&self, id: SymbolId, mark: &str, convert: fn(&[u32]) -> Option<T>) -> Result<Option<T>> {
        let Some(node) = self.shader_attachment(id, mark) else { return Ok(None) };
        let numbers = self.node_numbers(node)?;
        let sizes: Option<Vec<u32>> = numbers.iter().map(|&number| number.try_into().ok()).collect();
        match sizes.as_deref().and_then(convert) {
            Some(value) => Ok(Some(value)),
            None => Err(self.module[id].error(Error::unsupported, &format!("cannot have {numbers:?} as its `{mark}`"))),
        }
    }
}
