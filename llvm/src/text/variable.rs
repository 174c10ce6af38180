//! Global variables and aliases, and the `llvm.*` variables that are lists of symbols.

use super::entities::Entity;
use super::tokens::{address_space, skip};
use super::{Parser, Scope, literal, symbol};
use crate::translate::constant::Initializer;
use crate::translate::special::{List, ListKind, Structor};
use crate::translate::symbol::{Declaration, Properties};
use crate::translate::variable::Contents;
use gisel::text::Scanner;
use gisel::{Result, SymbolId, Type};

/// A variable or an alias that has been declared.
pub struct Global<'e, 't> {
    pub id: SymbolId,
    pub declaration: Declaration,
    pub entity: &'e Entity,
    /// Where the word `global` or its like stands.
    pub keyword: Scanner<'t>,
}

impl<'t> Scope<'_, 't> {
    /// Reads `global` as far as its properties, and gives their place. This much of each can be read on any thread.
    pub fn contents(&self, global: &Global<'_, 't>) -> Result<(Contents, Scanner<'t>)> {
        let start = global.keyword;
        let mut s = start;
        let contents = match s.word() {
            keyword @ (b"global" | b"constant") => {
                let ty = self.sized_type(&mut s)?;
                let mut initializer = Initializer::new(ty.clone(), keyword == b"constant");
                if !global.declaration.external {
                    self.initializer(&mut s, &ty, &mut initializer, 0, 0)?;
                }
                Contents::Variable(initializer)
            }
            keyword @ (b"alias" | b"ifunc") => {
                self.ty(&mut s)?;
                if s.peek() == b'(' {
                    skip(&mut s)?;
                }
                s.expect(b',')?;
                s.keyword("ptr");
                address_space(&mut s)?;
                Contents::alias(self.sum(&mut s, Type::PTR, 0)?, keyword == b"ifunc", start.location())?
            }
            _ => return Err(start.expected("`global`, `constant` or `alias`")),
        };
        Ok((contents, s))
    }

    /// Takes a variable that is a list, from its `global` or `constant` to the end of its initializer.
    pub fn list(&self, s: &mut Scanner, kind: ListKind) -> Result<List> {
        if !s.keyword("global") {
            s.expect_keyword("constant")?;
        }
        self.ty(s)?;
        Ok(match kind {
            ListKind::Constructors => List::Constructors(entries(s, |s| self.structor(s))?),
            ListKind::Destructors => List::Destructors(entries(s, |s| self.structor(s))?),
            ListKind::Used => List::Used(self.symbols(s)?),
            ListKind::CompilerUsed => List::CompilerUsed(self.symbols(s)?),
        })
    }

    fn symbols(&self, s: &mut Scanner) -> Result<Vec<SymbolId>> {
        Ok(entries(s, |s| self.typed_symbol(s))?.into_iter().flatten().collect())
    }

    fn structor(&self, s: &mut Scanner) -> Result<Structor> {
        self.ty(s)?;
        if literal::zeros(s) {
            return Ok(Structor::default());
        }
        s.expect(b'{')?;
        s.expect_keyword("i32")?;
        let priority = s.number()?;
        s.expect(b',')?;
        let function = self.typed_symbol(s)?;
        let key = if s.eat(b',') { self.typed_symbol(s)? } else { None };
        s.expect(b'}')?;
        Ok(Structor { priority, function, key })
    }
}

/// Takes an array, each of whose elements `entry` takes with its type. An array of zeros has no entries.
fn entries<T>(s: &mut Scanner, entry: impl Fn(&mut Scanner) -> Result<T>) -> Result<Vec<T>> {
    let mut entries = Vec::new();
    if !literal::zeros(s) {
        s.expect(b'[')?;
        s.list(b']', |s| {
            entries.push(entry(s)?);
            Ok(())
        })?;
    }
    Ok(entries)
}

impl<'t> Parser<'t> {
    /// Takes the properties and the attributes of `global`, which follow its `contents`.
    pub(super) fn global(&mut self, global: &Global, contents: Contents, mut s: Scanner<'t>) -> Result<()> {
        let name = self.translator.module()[global.id].name();
        let mut properties = Properties::default();
        while s.eat(b',') {
            if !symbol::property(&mut s, name, &mut properties)? {
                return Err(s.expected("a property of the variable"));
            }
        }
        let mut attributes = None;
        self.scope().symbol_attributes(&mut s, &mut attributes)?;
        global.entity.expect_end(&s)?;
        let attributes = attributes.unwrap_or_default();
        self.translator.add_global(global.id, &global.declaration, contents, &attributes, properties);
        Ok(())
    }
}
