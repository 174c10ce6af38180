//! Functions as the rest of the module sees them: their headers and their sections.

use super::attributes::{Facts, FunctionAttributes, SectionKind};
use super::symbol::{Declaration, Properties};
use super::{Translator, shader};
use crate::table::CONVENTIONS;
use gisel::{Attributes, Definition, Error, Flags, Location, Passing, Result, SymbolId, Traits};

/// Intrinsics are known by their names, and are no symbols.
#[inline]
pub fn is_intrinsic(name: &[u8]) -> bool {
    name.starts_with(b"llvm.")
}

/// What a calling convention asks of the callee.
#[derive(Clone, Copy, Default)]
pub struct Convention {
    attributes: Attributes,
    is_kernel: bool,
    pub(super) is_fast: bool,
}

impl Convention {
    /// The flag of a call in it.
    #[inline]
    pub fn flags(self) -> Flags {
        self.attributes.call_flags()
    }

    pub fn named(name: &[u8], at: Location) -> Result<Convention> {
        let Some(row) = CONVENTIONS.row(name) else {
            let message = format!("the calling convention `{}` is not supported", name.escape_ascii());
            return Err(Error::unsupported(message).at(at));
        };
        let attributes = CONVENTIONS.effect_of(row, name, at)?.unwrap_or_default();
        Ok(Convention { attributes, is_kernel: name == b"spir_kernel", is_fast: name == b"fastcc" })
    }
}

/// How a function is called.
pub struct Signature {
    pub convention: Convention,
    pub returns: Passing,
    pub parameters: Vec<Passing>,
}

/// What the calls and the body of a function need to know of it.
pub(super) struct Header {
    pub signature: Signature,
    pub attributes: FunctionAttributes,
    /// What a profile has found it to be, such as `hot`.
    pub section_prefix: Option<Box<[u8]>>,
}

impl Translator {
    #[inline]
    pub(super) fn header(&self, id: SymbolId) -> Option<&Header> {
        self.headers.get(id.index())?.as_ref()
    }

    pub(super) fn header_mut(&mut self, id: SymbolId) -> Option<&mut Header> {
        self.headers.get_mut(id.index())?.as_mut()
    }

    /// Makes the symbol `id` a function. Its body, if it has one, is translated later.
    pub fn add_function(
        &mut self,
        id: SymbolId,
        declaration: &Declaration,
        signature: Signature,
        mut attributes: FunctionAttributes,
        properties: Properties,
        has_body: bool,
    ) -> Result<()> {
        attributes.attributes |= signature.convention.attributes;
        if has_body && self.is_x86 {
            attributes.add_widths();
        }
        if has_body && self.settings.has_cs_prefix {
            attributes.add_features("+indirect-branch-cs-prefix");
        }
        if properties.has_local_address {
            attributes.facts |= Facts::OPTIMIZED;
        }
        self.history.note(&attributes, has_body);
        self.apply_properties(id, properties);
        let symbol = &mut self.module[id];
        shader::describe_entry_point(symbol, signature.convention.is_kernel, &attributes)?;
        if has_body && !declaration.available_externally {
            symbol.definition = Definition::Deferred;
        } else if has_body && !self.layout.is_shader {
            symbol.traits |= Traits::AVAILABLE | Traits::ODR;
        }
        symbol.traits |= attributes.traits();
        symbol.nonlazybind = attributes.facts.contains(Facts::NONLAZYBIND);
        if symbol.section.is_none() {
            symbol.section = attributes.section_for(SectionKind::Code);
        }
        self.settings.place(symbol, None);
        self.headers.resize_with(self.module.symbols().len(), || None);
        self.headers[id.index()] = Some(Header { signature, attributes, section_prefix: None });
        Ok(())
    }

    /// Has `optnone` hold even if all the functions have it.
    pub fn keep_optnone(&mut self) {
        self.history.has_optimizable_body = true;
    }

    /// Puts the functions that are known to run often, or seldom, in sections that the linker keeps together.
    pub(super) fn group_functions_by_heat(&mut self) {
        let sections: Vec<_> = self.module.symbols().filter_map(|(id, _)| Some((id, self.heat_section(id)?))).collect();
        for (id, section) in sections {
            self.module[id].section = Some(section.into());
        }
    }

    fn heat_section(&self, id: SymbolId) -> Option<Vec<u8>> {
        let symbol = &self.module[id];
        let header = self.header(id).filter(|_| symbol.is_function() && symbol.section.is_none())?;
        let prefix: &[u8] = match header.attributes.facts {
            facts if facts.contains(Facts::HOT) => b"hot",
            facts if facts.contains(Facts::COLD) => b"unlikely",
            _ => header.section_prefix.as_deref()?,
        };
        let has_own_section = symbol.comdat.is_some() || symbol.retained || symbol.associated.is_some();
        Some([&b".text."[..], prefix, b".", if has_own_section { symbol.name() } else { b"" }].concat())
    }
}
