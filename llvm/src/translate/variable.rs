//! Global variables, aliases and indirect functions.

use super::attributes::{FunctionAttributes, SectionKind};
use super::constant::{Initializer, Sum};
use super::symbol::{Declaration, Properties};
use super::{Translator, shader};
use gisel::{Data, Definition, Error, Linkage, Location, Result, SymbolId};

/// What a global that is no function stands for.
pub enum Contents {
    Variable(Initializer),
    Alias { target: SymbolId, offset: i64, is_ifunc: bool },
}

impl Contents {
    /// An alias of `address`, or an indirect function that has it for a resolver.
    pub fn alias(address: Sum, is_ifunc: bool, at: Location) -> Result<Contents> {
        match address {
            Sum { symbol: Some(target), minus: None, addend } => {
                Ok(Contents::Alias { target, offset: addend, is_ifunc })
            }
            _ => Err(Error::invalid("an alias needs a symbol to stand for").at(at)),
        }
    }
}

impl Translator {
    /// Makes the symbol `id` a variable, an alias or an indirect function.
    pub fn add_global(
        &mut self,
        id: SymbolId,
        declaration: &Declaration,
        contents: Contents,
        attributes: &FunctionAttributes,
        properties: Properties,
    ) {
        let is_large = properties.is_large;
        self.apply_properties(id, properties);
        match contents {
            Contents::Variable(initializer) => {
                self.add_variable(id, declaration, initializer.data, attributes, is_large)
            }
            Contents::Alias { target, offset, is_ifunc } => {
                let symbol = &mut self.module[id];
                // The linker needs a symbol to know an indirect function by.
                if is_ifunc && symbol.linkage == Linkage::Private {
                    symbol.linkage = Linkage::Internal;
                }
                symbol.definition = Definition::Alias(target, offset);
                symbol.indirect = is_ifunc;
            }
        }
    }

    fn add_variable(
        &mut self,
        id: SymbolId,
        declaration: &Declaration,
        data: Data,
        attributes: &FunctionAttributes,
        is_large: Option<bool>,
    ) {
        let symbol = &mut self.module[id];
        let size = data.ty.size;
        let is_interface = self.layout.is_shader && shader::describe(symbol, declaration.address_space);
        let follows_pragma = symbol.section.is_none() && !symbol.thread_local && symbol.linkage != Linkage::Common;
        if attributes.rare.is_some() && follows_pragma {
            let kind = section_kind(&data);
            symbol.section = attributes.section_for(kind);
            symbol.nobits = symbol.section.is_some() && kind == SectionKind::Zeros;
        }
        if symbol.section.as_deref() == Some(b"llvm.metadata") {
            // Only annotations refer to it, and those are for the optimizer.
            symbol.linkage = Linkage::External;
        } else if is_interface || !(declaration.external || declaration.available_externally) {
            symbol.definition = Definition::Data(data);
        }
        self.settings.place(symbol, Some(size));
        if let Some(is_large) = is_large {
            symbol.large = is_large && !symbol.thread_local;
        }
    }
}

fn section_kind(data: &Data) -> SectionKind {
    match data.constant {
        true if data.relocations.iter().any(|address| address.minus.is_none()) => SectionKind::Addresses,
        true => SectionKind::Constants,
        false if data.relocations.is_empty() && data.bytes.is_empty() => SectionKind::Zeros,
        false => SectionKind::Variables,
    }
}
