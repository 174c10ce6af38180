//! The inputs and outputs of a stage. Their places are in decorations, and their semantics in their names.

use super::Attached;
use crate::translate::Translator;
use crate::translate::metadata::Metadata;
use gisel::shader::{Builtin, Port, Semantic, Storage};
use gisel::{Error, Module, Result, Symbol, SymbolId};

/// SPIR-V's numbers of decorations.
const BUILT_IN: i64 = 11;
const FLAT: i64 = 14;
const LOCATION: i64 = 30;

/// SPIR-V's numbers of the built-in variables that gMIR has names for.
const BUILTINS: [(i64, Builtin); 6] = [
    (0, Builtin::Position),
    (15, Builtin::Position),
    (17, Builtin::FrontFacing),
    (22, Builtin::Depth),
    (42, Builtin::VertexIndex),
    (43, Builtin::InstanceIndex),
];

/// What the decorations of one variable say.
#[derive(Default)]
struct Decorations {
    builtin: Option<Builtin>,
    location: Option<u32>,
    flat: bool,
}

impl Decorations {
    /// Adds a decoration with its operands, if it is supported.
    fn add(&mut self, numbers: &[i64]) -> Option<()> {
        match *numbers {
            [BUILT_IN, number] => self.builtin = Some(BUILTINS.iter().find(|row| row.0 == number)?.1),
            [FLAT] => self.flat = true,
            [LOCATION, location] => self.location = Some(location.try_into().ok()?),
            _ => return None,
        }
        Some(())
    }
}

impl Translator {
    /// Describes `id` if it is an input or an output. Nothing else may have decorations.
    pub(super) fn describe_port(&mut self, metadata: &dyn Metadata, id: SymbolId) -> Result<()> {
        let is_port = matches!(self.module[id].shader().storage, Some(Storage::Input(_) | Storage::Output(_)));
        let mut decorations = Decorations::default();
        if let Some(list) = self.attached(id, Attached::Decorations) {
            for node in metadata.operands(list)? {
                let numbers = metadata.integers(node)?;
                if !is_port || decorations.add(&numbers).is_none() {
                    let problem = format!("has the decoration {numbers:?}, which is not supported");
                    return Err(self.module[id].error(Error::unsupported, &problem));
                }
            }
        }
        if !is_port {
            return Ok(());
        }
        let symbol = &mut self.module[id];
        let port = match decorations {
            Decorations { builtin: Some(builtin), .. } => Port::Builtin(builtin),
            Decorations { location: Some(index), flat, .. } => Port::Location { index, flat },
            _ => return Err(symbol.error(Error::invalid, "needs a `Location` or a `BuiltIn` decoration")),
        };
        set_port(symbol, port);
        // The optimizer drops what a stage does not use, so a place cannot depend on the other variables.
        symbol.shader_mut().is_packed = false;
        symbol.shader_mut().semantic = decorations.location.and_then(|_| semantic(symbol));
        Ok(())
    }
}

fn set_port(symbol: &mut Symbol, new: Port) {
    if let Some(Storage::Input(port) | Storage::Output(port)) = &mut symbol.shader_mut().storage {
        *port = new;
    }
}

/// clang names a variable by its semantic and the index of that. LLVM adds `.N` to a name that is taken.
fn semantic(symbol: &Symbol) -> Option<Semantic> {
    let name = std::str::from_utf8(symbol.name()).ok()?.split('.').next()?;
    let is_indexed = name.ends_with(|c: char| c.is_ascii_digit()) && !name.starts_with(|c: char| c.is_ascii_digit());
    Semantic::new(name).filter(|_| is_indexed)
}

/// Gives each render target the location that its semantic names, if clang has only counted them from 0.
pub fn number_targets(module: &mut Module) {
    let mut targets = Vec::new();
    for (id, symbol) in module.symbols() {
        if let Some(target) = symbol.shader().semantic.as_ref().and_then(Semantic::render_target)
            && let Some(Storage::Input(port) | Storage::Output(port)) = symbol.shader().storage
            && let Port::Location { index, flat } = port
        {
            if index as usize != targets.len() {
                return;
            }
            targets.push((id, Port::Location { index: target, flat }));
        }
    }
    for (id, port) in targets {
        set_port(&mut module[id], port);
    }
}
