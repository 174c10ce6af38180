//! The order in which the top-level entities are read, and the lines that concern the whole module.

use super::entities::{Entity, Kind};
use super::tokens::global_name;
use super::variable::Global;
use super::{Parser, symbol, threads_for};
use crate::translate::comdat::Selection;
use crate::translate::special::{ListKind, Role};
use gisel::text::Scanner;
use gisel::{Location, Result};

/// How many prototypes are read ahead of their declarations.
const BATCH: usize = 4096;

/// The globals whose contents wait until every symbol is declared.
#[derive(Default)]
struct Declared<'e, 't> {
    globals: Vec<Global<'e, 't>>,
    lists: Vec<(Scanner<'t>, ListKind)>,
}

fn of_kind(entities: &[Entity], kind: Kind) -> impl Iterator<Item = &Entity> {
    entities.iter().filter(move |entity| entity.kind == kind)
}

impl<'t> Parser<'t> {
    pub(super) fn entities(&mut self, entities: &[Entity], block_addresses: &[usize]) -> Result<()> {
        let text = self.definitions.text;
        for entity in of_kind(entities, Kind::Setting).chain(of_kind(entities, Kind::Attributes)) {
            let mut s = text.at(entity.start);
            match entity.kind {
                Kind::Attributes => self.attribute_group(&mut s)?,
                _ if s.peek() == b'$' => self.comdat(&mut s)?,
                _ => self.setting(&mut s)?,
            }
            entity.expect_end(&s)?;
        }
        self.translator.apply_module_flags(&self.definitions)?;
        self.named_types(entities)?;

        let Declared { globals, lists } = self.symbols(entities)?;
        self.labels(block_addresses);
        let contents = threads_for(text.text()).map(&globals, |global| self.scope().contents(global));
        for (global, contents) in globals.iter().zip(contents) {
            let (contents, after) = contents?;
            self.global(global, contents, after)?;
        }
        for (mut s, kind) in lists {
            let list = self.scope().list(&mut s, kind)?;
            self.translator.add_list(list);
        }
        self.translator.finish(&self.definitions)
    }

    /// Takes the triple, the data layout, the name of the source or a line of assembly.
    fn setting(&mut self, s: &mut Scanner) -> Result<()> {
        let start = *s;
        let first = s.word();
        let second = s.word();
        s.eat(b'=');
        let value = s.string()?;
        match (first, second) {
            (b"target", b"triple") => self.translator.set_triple(&value),
            (b"target", b"datalayout") => self.translator.set_data_layout(&value, start.location())?,
            (b"module", b"asm") => self.translator.add_assembly(&value, start.location()),
            (b"source_filename", b"") => self.translator.set_source(&value),
            _ => return Err(start.expected("`target triple` or `target datalayout`")),
        }
        Ok(())
    }

    fn comdat(&mut self, s: &mut Scanner) -> Result<()> {
        let name = s.name(b'$')?;
        s.expect(b'=')?;
        s.expect_keyword("comdat")?;
        let start = *s;
        let selection = match s.word() {
            b"any" => Selection::Any,
            b"exactmatch" | b"samesize" | b"largest" => Selection::BySize,
            b"nodeduplicate" => Selection::All,
            _ => return Err(start.expected("a kind of comdat")),
        };
        self.translator.add_comdat(&name, selection);
        Ok(())
    }

    fn attribute_group(&mut self, s: &mut Scanner) -> Result<()> {
        let start = *s;
        s.expect_keyword("attributes")?;
        s.expect(b'#')?;
        let number = s.number()?;
        s.expect(b'=')?;
        let group = self.scope().group_definition(s)?;
        match self.definitions.groups.insert(number, group) {
            Some(_) => Err(start.error("this attribute group is defined twice")),
            None => Ok(()),
        }
    }

    fn named_types(&mut self, entities: &[Entity]) -> Result<()> {
        let mut right_sides = Vec::new();
        for entity in of_kind(entities, Kind::Type) {
            let mut s = self.definitions.text.at(entity.start);
            self.definitions.types.declare(&mut s)?;
            right_sides.push((s, entity));
        }
        for (mut s, entity) in right_sides {
            self.scope().check_type_definition(&mut s)?;
            entity.expect_end(&s)?;
        }
        Ok(())
    }

    /// Declares every symbol, in the order of the text.
    fn symbols<'e>(&mut self, entities: &'e [Entity]) -> Result<Declared<'e, 't>> {
        let text = self.definitions.text;
        let threads = threads_for(text.text());
        let functions: Vec<&Entity> = of_kind(entities, Kind::Function).collect();
        let mut batches = functions.chunks(BATCH);
        let mut prototypes = Vec::new().into_iter();
        let mut declared = Declared::default();
        for entity in entities {
            match entity.kind {
                Kind::Global => self.declare_global(entity, &mut declared)?,
                Kind::Function => {
                    if prototypes.len() == 0 {
                        let batch = batches.next().unwrap_or_default();
                        let scope = self.scope();
                        prototypes = threads.map(batch, |entity| scope.prototype(text.at(entity.start))).into_iter();
                    }
                    let prototype = prototypes.next().expect("the batches hold every function")?;
                    self.function(prototype, entity)?;
                }
                _ => {}
            }
        }
        Ok(declared)
    }

    fn declare_global<'e>(&mut self, entity: &'e Entity, declared: &mut Declared<'e, 't>) -> Result<()> {
        let mut s = self.definitions.text.at(entity.start);
        let name = global_name(&mut s)?;
        s.expect(b'=')?;
        let declaration = symbol::declaration(&mut s)?;
        match Role::of(&name, &declaration, entity.location())? {
            Some(Role::Data) => {
                let id = self.translator.declare(&name, &declaration, entity.location())?;
                declared.globals.push(Global { id, declaration, entity, keyword: s });
            }
            Some(Role::List(kind)) => declared.lists.push((s, kind)),
            None => {}
        }
        Ok(())
    }

    /// Declares the blocks whose addresses are taken. A use of the word that does not parse may be in a string or a
    /// comment. If it is not, the error comes when its place is read.
    fn labels(&mut self, block_addresses: &[usize]) {
        for &offset in block_addresses {
            let mut s = self.definitions.text.at(offset);
            if s.keyword("blockaddress")
                && let Ok((function, block)) = self.scope().block_name(&mut s)
            {
                self.translator.declare_label(function, &block, Location::at(offset));
            }
        }
    }
}
