//! The inputs and outputs of a stage. Their places are in decorations, and their semantics in their names.

use crate::LlvmModule;
use gisel::{Error, Module, Result, Symbol, SymbolId};

/// SPIR-V's numbers of decorations.
const BUILT_IN: i64 = 11;
const FLAT: i64 = 14;
const LOCATION: i64 = 30;

/// SPIR-V's numbers of the built-in variables that gMIR has names for.
const BUILTINS: [(i64, &str); 6] = [
    (0, "position"),
    (15, "position"),
    (17, "front_facing"),
    (22, "depth"),
    (42, "vertex_index"),
    (43, "instance_index"),
];

const TARGET: &str = "sv_target";

impl LlvmModule<'_> {
    /// Describes `id` if it is an input or an output. Nothing else may have decorations.
    pub(super) fn read_port(&mut self, id: SymbolId) -> Result<()> {
        let is_port = matches!(self.module[id].attribute("storage"), Some("input" | "output"));
        if let Some(list) = self.shader_attachment(id, "!spirv.Decorations") {
            for node in self.operands(list)? {
                let numbers = self.node_numbers(node)?;
                let symbol = &mut self.module[id];
                let Some((key, value)) = decoration(&numbers).filter(|_| is_port) else {
                    let problem = format!("has the decoration {numbers:?}, which is not supported");
                    return Err(symbol.error(Error::unsupported, &problem));
                };
                symbol.set_attribute(key, value);
            }
        }
        let symbol = &mut self.module[id];
        if is_port {
            // The optimizer drops what a stage does not use, so a place cannot depend on the other variables.
            symbol.set_attribute("packed", "false");
        }
        if let Some(semantic) = semantic(symbol).filter(|_| symbol.attribute("location").is_some()) {
            symbol.set_attribute("semantic", semantic);
        }
        Ok(())
    }
}

/// The attribute for a decoration and its operands.
fn decoration(numbers: &[i64]) -> Option<(&'static str, String)> {
    match *numbers {
        [BUILT_IN, number] => BUILTINS.iter().find(|row| row.0 == number).map(|row| ("builtin", row.1.into())),
        [FLAT] => Some(("flat", "true".into())),
        [LOCATION, location] => Some(("location", location.to_string())),
        _ => None,
    }
}

/// clang names a variable by its semantic and the index of that. LLVM adds `.N` to a name that is taken.
fn semantic(symbol: &Symbol) -> Option<String> {
    let name = std::str::from_utf8(symbol.name()).ok()?.split('.').next()?;
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_indexed = name.ends_with(|c: char| c.is_ascii_digit()) && !name.starts_with(|c: char| c.is_ascii_digit());
    (is_word && is_indexed).then(|| name.into())
}

/// Gives each render target the location that its semantic names, if clang has only counted them from 0.
pub fn number_targets(module: &mut Module) {
    let target = |(id, symbol): (SymbolId, &Symbol)| {
        let number: u32 = symbol.attribute("semantic")?.to_ascii_lowercase().strip_prefix(TARGET)?.parse().ok()?;
        Some((id, number, symbol.attribute("location")?.parse::<usize>().ok()?))
    };
    let targets: Vec<_> = module.symbols().filter_map(target).collect();
    if targets.iter().enumerate().all(|(position, own)| own.2 == position) {
        targets.into_iter().for_each(|(id, number, _)| module[id].set_attribute("location", number.to_string()));
    }
}
