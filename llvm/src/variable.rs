//! Global variables and aliases.

use crate::attributes::FunctionAttributes;
use crate::globals::{Prefix, property};
use crate::{LlvmModule, constant, entities, types};
use gisel::text::Scanner;
use gisel::{Data, Definition, Result, SymbolId};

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
            match constant::address(self, s, 0)? {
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
        let (s, symbol, is_data) = (&mut after, &mut self.module[id], matches!(definition, Definition::Data(_)));
        let is_interface = is_data && self.types.is_shader && crate::shader::describe(symbol, prefix.address_space);
        let is_imported = is_data && (prefix.external || prefix.borrowed) && !is_interface;
        (symbol.definition, symbol.indirect) = (if is_imported { Definition::Imported } else { definition }, indirect);
        while s.eat(b',') {
            if !property(s, &mut self.module[id])? {
                return Err(s.expected("a property of the variable"));
            }
        }
        self.function_attributes(s, &mut FunctionAttributes::default(), true).map(|()| after)
    }

    /// Reads the lists of constructors and destructors. The other `llvm.*` variables only concern the optimizer.
    pub(crate) fn special_variable(&mut self, s: &mut Scanner, name: &[u8]) -> Result<()> {
        let mut list = Vec::new();
        if name.starts_with(b"llvm.global_") && s.keyword("global") && self.types.parse(s).map(|_| s.eat(b'['))? {
            s.list(b']', |s| {
                self.types.parse(s).and_then(|_| s.expect(b'{')).and_then(|()| s.expect_keyword("i32"))?;
                let (priority, (), ()) = (s.number::<u32>()?, s.expect(b',')?, s.expect_keyword("ptr")?);
                list.extend(constant::address(self, s, 0)?.symbol.map(|id| (priority.min(u16::MAX.into()) as u16, id)));
                if s.eat(b',') {
                    s.expect_keyword("ptr").and_then(|()| constant::address(self, s, 0))?;
                }
                s.expect(b'}')
            })?;
        }
        if name == b"llvm.global_ctors" { &mut self.module.constructors } else { &mut self.module.destructors }
            .extend(list);
        Ok(())
    }
}
