//! Entry points and their execution modes.

use crate::module::Reader;
use crate::words::{Instruction, word};
use gisel::shader::{DepthBound, EntryPoint, ShaderStage};
use gisel::{Error, Flags, Result, SymbolId};
use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel, Op};
use rustc_hash::FxHashMap;

/// What is left of fast math for an operation that must not be fused or regrouped.
pub const UNFUSED: Flags = Flags::AFN.union(Flags::NNAN).union(Flags::NINF).union(Flags::NSZ);
/// The same for one that also keeps NaNs, infinities and the signs of zeros.
pub const EXACT: Flags = Flags::AFN;

pub struct Entry<'w> {
    pub function: u32,
    pub symbol: SymbolId,
    pub point: EntryPoint,
    /// The variables that it lists.
    pub interface: &'w [u32],
}

fn stage(own: &Instruction) -> Result<ShaderStage> {
    use ExecutionModel::*;
    let name = match own.enumerant(0, "execution model", ExecutionModel::from_u32)? {
        Vertex => return Ok(ShaderStage::Vertex),
        Fragment => return Ok(ShaderStage::Fragment),
        GLCompute => return Ok(ShaderStage::Compute),
        Geometry => "geometry",
        TessellationControl | TessellationEvaluation => "tessellation",
        TaskNV | MeshNV | TaskEXT | MeshEXT => "mesh and task",
        Kernel => "OpenCL",
        _ => "ray tracing",
    };
    let error = Error::unsupported(format!("{name} stages are not supported"));
    Err(error.with_help("the stages are vertex, fragment and compute, and `--entry` picks one from among others"))
}

impl<'w> Reader<'_, 'w> {
    /// The entry points that the options ask for, each with a symbol that has no body yet.
    pub fn entry_points(&mut self) -> Result<Vec<Entry<'w>>> {
        let head = || self.binary.instructions.iter().take_while(|own| own.op != Op::Function);
        let mut modes = FxHashMap::<u32, Vec<&Instruction>>::default();
        for own in head().filter(|own| matches!(own.op, Op::ExecutionMode | Op::ExecutionModeId)) {
            modes.entry(own.word(0).map_err(|error| error.at(own.location))?).or_default().push(own);
        }
        let group_size = head()
            .find(|own| own.op != Op::Variable && self.annotations.get(own.id).builtin == Some(BuiltIn::WorkgroupSize));
        let mut names = Vec::new();
        let mut entries = Vec::new();
        for own in head().filter(|own| own.op == Op::EntryPoint).collect::<Vec<_>>() {
            let (name, _) = own.string(2).map_err(|error| error.at(own.location))?;
            if self.options.entry.as_ref().is_none_or(|wanted| *wanted == name) {
                let modes = modes.get(&own.operands[1]).map_or(&[][..], Vec::as_slice);
                entries.push(self.entry_point(own, modes, group_size).map_err(|error| error.at(own.location))?);
            }
            names.push(format!("`{}`", name.escape_debug()));
        }
        if self.annotations.has_invariants {
            self.flags &= UNFUSED;
        }
        match &self.options.entry {
            _ if names.is_empty() => Err(Error::invalid("the module has no entry point").at(word(self.binary.size))),
            Some(wanted) if entries.is_empty() => {
                let error = Error::invalid(format!("there is no entry point `{wanted}`"));
                Err(error.with_help(format!("the module has {}", names.join(", "))))
            }
            _ => Ok(entries),
        }
    }

    /// `group_size` is the constant that overrides the modes for the size of a workgroup.
    fn entry_point(
        &mut self,
        own: &Instruction<'w>,
        modes: &[&Instruction],
        group_size: Option<&Instruction>,
    ) -> Result<Entry<'w>> {
        let mut point = EntryPoint::new(stage(own)?);
        point.vulkan_conventions = true;
        self.spend(modes.len() as u32)?;
        for mode in modes {
            self.apply(mode, &mut point).map_err(|error| error.at(mode.location))?;
        }
        if let Some(constant) = group_size.filter(|_| point.stage == ShaderStage::Compute) {
            let sides = self.numbers(constant.id)?.into_iter().map(|side| side as u32).collect::<Vec<_>>();
            point.threads = Some(sides.try_into().map_err(|_| Error::invalid("a workgroup has three sides"))?);
        }
        if point.stage == ShaderStage::Compute && point.threads.is_none_or(|sides| sides.contains(&0)) {
            return Err(Error::invalid("this compute shader has no size for its workgroup"));
        }
        let (name, interface) = own.string(2)?;
        let symbol = self.symbol(&name, own);
        self.module[symbol].shader_mut().entry = Some(point);
        Ok(Entry { function: own.word(1)?, symbol, point, interface })
    }

    fn apply(&mut self, own: &Instruction, point: &mut EntryPoint) -> Result<()> {
        use ExecutionMode::*;
        let sides = || own.words().map(|[_, _, x, y, z]| [x, y, z]);
        match own.enumerant(1, "execution mode", ExecutionMode::from_u32)? {
            LocalSize => point.threads = Some(sides()?).filter(|sides| !sides.contains(&0)),
            LocalSizeId => {
                let [x, y, z] = sides()?;
                point.threads = Some([self.size(x)?, self.size(y)?, self.size(z)?]);
            }
            EarlyFragmentTests => point.early_tests = true,
            DepthGreater => point.depth_bound = DepthBound::Greater,
            DepthLess => point.depth_bound = DepthBound::Less,
            DepthUnchanged => point.depth_bound = DepthBound::Unchanged,
            MaximallyReconvergesKHR | SubgroupUniformControlFlowKHR => point.maximal_reconvergence = true,
            SignedZeroInfNanPreserve | FPFastMathDefault => self.flags &= EXACT,
            // The first is all that Vulkan has, and the others follow from the outputs.
            OriginUpperLeft | DepthReplacing | StencilRefReplacingEXT => {}
            other => return Err(Error::unsupported(format!("the execution mode {other:?} is not supported"))),
        }
        Ok(())
    }
}
