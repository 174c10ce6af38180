//! Global variables and aliases.

use crate::attributes::{self, FunctionAttributes};
use crate::globals::Prefix;
use crate::{LlvmModule, constant, entities, types};
use gisel::text::Scanner;
use gisel::{Data, Definition, Linkage, Result, SymbolId, Type};

/// A variable or an alias up to its properties.
pub struct Contents<'t> {
    definition: Definition,
    indirect: bool,
    after: Scanner<'t>,
}

impl<'t> LlvmModule<'t> {
    pub(crate) fn contents(&self, mut after: Scanner<'t>, prefix: &Prefix) -> Result<Contents<'t>> {
        let s = &mut after;
        let (start, keyword) = (*s, s.word());
        if !matches!(keyword, b"global" | b"constant" | b"alias" | b"ifunc") {
            return Err(start.expected("`global`, `constant` or `alias`"));
        }
        let (at_type, ty) = (*s, self.types.parse(s)?);

        let definition = if matches!(keyword, b"alias" | b"ifunc") {
            if s.peek() == b'(' {
                entities::skip(s)?;
            }
            s.expect(b',')?;
            s.keyword("ptr");
            types::address_space(s)?;
            match constant::address(self, s, Type::PTR, 0)? {
                constant::Sum { symbol: Some(target), minus: None, addend } => Definition::Alias(target, addend),
                _ => return Err(start.error("an alias needs a symbol to stand for")),
            }
        } else {
            let mut data = Data::new(self.types.sized(&ty, &at_type)?.into_owned(), Vec::new());
            data.constant = keyword == b"constant";
            if !prefix.external {
                constant::write(self, s, &data.ty.clone(), &mut data, 0, 0)?;
            }
            Definition::Data(data)
        };
        Ok(Contents { definition, indirect: keyword == b"ifunc", after })
    }

    /// Takes the rest of a variable or an alias, and gives the place after it.
    pub(crate) fn variable(&mut self, contents: Contents<'t>, id: SymbolId, prefix: &Prefix) -> Result<Scanner<'t>> {
        let Contents { definition, indirect, mut after } = contents;
        let (s, mut is_large, mut attributes) = (&mut after, None, FunctionAttributes::default());
        while s.eat(b',') {
            if !self.property(s, Some(id), &mut is_large)? {
                return Err(s.expected("a property of the variable"));
            }
        }
        self.symbol_attributes(s, &mut attributes, true)?;
        let symbol = &mut self.module[id];
        let Definition::Data(data) = &definition else {
            // The linker needs a symbol to know an indirect function by.
            if indirect && symbol.linkage == Linkage::Private {
                symbol.linkage = Linkage::Internal;
            }
            symbol.definition = definition;
            symbol.indirect = indirect;
            return Ok(after);
        };
        let (size, is_interface) =
            (data.ty.size, self.types.is_shader && crate::shader::describe(symbol, prefix.address_space));
        if attributes.rare.is_some()
            && symbol.section.is_none()
            && !symbol.thread_local
            && symbol.linkage != Linkage::Common
        {
            let contents = contents_of(data);
            symbol.section = attributes.section_for(contents);
            symbol.nobits = symbol.section.is_some() && matches!(contents, attributes::Contents::Zeros);
        }
        if symbol.section.as_deref() == Some(b"llvm.metadata") {
            // Only annotations refer to it, and those are for the optimizer.
            symbol.linkage = Linkage::External;
        } else if is_interface || !(prefix.external || prefix.available_externally) {
            symbol.definition = definition;
        }
        self.settings.place(symbol, Some(size));
        symbol.large = is_large.map_or(symbol.large, |is_large| is_large && !symbol.thread_local);
        Ok(after)
    }
}

fn contents_of(data: &Data) -> attributes::Contents {
    match (data.constant, data.relocations.is_empty()) {
        (true, _) if data.relocations.iter().any(|address| address.minus.is_none()) => attributes::Contents::Addresses,
        (true, _) => attributes::Contents::Constants,
        (false, true) if data.bytes.is_empty() => attributes::Contents::Zeros,
        (false, _) => attributes::Contents::Variables,
    }
}
