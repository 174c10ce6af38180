//! The top-level entities: the order in which they are read, the settings, and what all symbols have in common.

use crate::attributes::alignment;
use crate::entities::{self, Entity, Kind};
use crate::threads::Threads;
use crate::types;
use crate::{LlvmModule, constant};
use gisel::text::Scanner;
use gisel::*;
use std::borrow::Cow;

/// How many signatures are read ahead of their declarations.
const BATCH: usize = 4096;

/// Takes `@name`. A leading byte 1 only asks for no mangling, and ELF has none.
#[inline]
pub fn global_name<'t>(s: &mut Scanner<'t>) -> Result<Cow<'t, [u8]>> {
    s.name(b'@').map(|name| if name.first() == Some(&1) { name[1..].to_vec().into() } else { name })
}

/// The words before a symbol's type.
pub struct Prefix {
    linkage: Linkage,
    visibility: Visibility,
    dso_local: bool,
    thread_local: bool,
    /// It has no initializer.
    pub external: bool,
    /// Its definition is only a copy of one elsewhere.
    pub borrowed: bool,
    pub address_space: u32,
}

impl Prefix {
    pub fn read(s: &mut Scanner) -> Result<Prefix> {
        let (linkage, visibility) = (Linkage::External, Visibility::Default);
        let mut prefix = Prefix {
            linkage,
            visibility,
            dso_local: false,
            thread_local: false,
            external: false,
            borrowed: false,
            address_space: 0,
        };
        loop {
            let mut next = *s;
            match next.word() {
                b"external" => prefix.external = true,
                b"extern_weak" => (prefix.linkage, prefix.external) = (Linkage::Weak, true),
                b"available_externally" => prefix.borrowed = true,
                b"linkonce" | b"linkonce_odr" | b"weak_odr" => prefix.linkage = Linkage::Weak,
                b"dso_local" => prefix.dso_local = true,
                b"addrspace" => {
                    next = *s;
                    prefix.address_space = types::address_space(&mut next)?;
                }
                b"thread_local" => {
                    prefix.thread_local = true;
                    if next.peek() == b'(' {
                        entities::skip(&mut next)?;
                    }
                }
                b"appending"
                | b"dso_preemptable"
                | b"unnamed_addr"
                | b"local_unnamed_addr"
                | b"externally_initialized" => {}
                word if let Some(linkage) = Linkage::named(word) => prefix.linkage = linkage,
                word if let Some(visibility) = Visibility::named(word) => prefix.visibility = visibility,
                _ => return Ok(prefix),
            }
            *s = next;
        }
    }
}

/// Takes one of the properties that follow a function's header or a variable's initializer, if one is next.
pub fn property(s: &mut Scanner, symbol: &mut Symbol) -> Result<bool> {
    let mut next = *s;
    match next.word() {
        b"align" => symbol.align = Some(alignment(&mut next)?),
        b"section" => symbol.section = Some(next.string()?.into()),
        b"comdat" if next.eat(b'(') => symbol.comdat = Some((next.name(b'$')?, next.expect(b')')?).0.into()),
        b"comdat" => symbol.comdat = Some(symbol.name().into()),
        b"partition" | b"code_model" | b"addrspace" => entities::skip(&mut next)?,
        b"unnamed_addr" | b"local_unnamed_addr" | b"no_sanitize_address" | b"no_sanitize_hwaddress" => {}
        b"" if s.peek() == b'!' && !is_metadata_definition(*s) => entities::skip_attachment(&mut next)?,
        _ => return Ok(false),
    }
    *s = next;
    Ok(true)
}

fn is_metadata_definition(mut s: Scanner) -> bool {
    s.name(b'!').is_ok() && s.peek() == b'='
}

pub fn unsupported<T>(what: &str, s: Scanner) -> Result<T> {
    Err(Error::unsupported(format!("{what} not supported")).at(s.location()))
}

impl<'t> LlvmModule<'t> {
    pub(crate) fn read_entities(&mut self, entities: &[Entity], block_addresses: &[usize]) -> Result<()> {
        let (text, of) = (self.text, |kind| entities.iter().filter(move |entity| entity.kind == kind));
        let finish = |s: Scanner, entity: &Entity| {
            if s.offset() == entity.end { Ok(()) } else { Err(s.expected("the next definition")) }
        };
        let mut definitions = Vec::new();
        for entity in of(Kind::Setting).chain(of(Kind::Attributes)) {
            let mut s = text.at(entity.start);
            self.setting(&mut s).and_then(|()| finish(s, entity))?;
        }
        for entity in of(Kind::Type) {
            let mut s = text.at(entity.start);
            self.types.declare(&mut s).map(|()| definitions.push((s, entity)))?;
        }
        for (mut s, entity) in definitions {
            self.types.definition(&mut s, 0).and_then(|_| finish(s, entity))?;
        }
        // Every symbol is declared before any initializer can refer to one.
        let (threads, functions) = (Threads::for_text(text.text()), of(Kind::Function).collect::<Vec<_>>());
        let (mut variables, mut lists) = (Vec::new(), Vec::new());
        let (mut batches, mut signatures) = (functions.chunks(BATCH), Vec::new().into_iter());
        for entity in entities {
            let mut s = text.at(entity.start);
            match entity.kind {
                Kind::Global => {
                    let (name, ()) = (global_name(&mut s)?, s.expect(b'=')?);
                    let prefix = Prefix::read(&mut s)?;
                    match name.starts_with(b"llvm.") {
                        true => lists.push((s, name)),
                        false => variables.push((s, entity, self.declare(&name, &prefix, entity)?, prefix)),
                    }
                }
                Kind::Function => {
                    if signatures.len() == 0 {
                        let batch = batches.next().unwrap_or_default();
                        signatures = threads.map(batch, |entity| self.signature(text.at(entity.start))).into_iter();
                    }
                    signatures.next().map_or(Ok(()), |signature| finish(self.function(signature?, entity)?, entity))?
                }
                _ => {}
            }
        }
        self.declare_labels(block_addresses);
        let contents = threads.map(&variables, |(s, _, _, prefix)| self.contents(*s, prefix));
        for ((_, entity, id, prefix), contents) in variables.into_iter().zip(contents) {
            finish(self.variable(contents?, id, &prefix)?, entity)?;
        }
        for (mut s, name) in lists {
            self.special_variable(&mut s, &name)?;
        }
        if self.types.is_shader { self.read_shader_metadata() } else { Ok(()) }
    }

    fn setting(&mut self, s: &mut Scanner) -> Result<()> {
        let start = *s;
        if s.peek() == b'$' {
            s.name(b'$').and_then(|_| s.expect(b'=')).and_then(|()| s.expect_keyword("comdat"))?;
            return if s.keyword("any") { Ok(()) } else { unsupported("comdats other than `any` are", start) };
        }
        let first = s.word();
        if first == b"attributes" {
            let ((), number, (), ()) = (s.expect(b'#')?, s.number()?, s.expect(b'=')?, s.expect(b'{')?);
            let group = self.groups.entry(number).or_default();
            while !s.eat(b'}') {
                group.read(s)?;
            }
            return Ok(());
        }
        let (second, _, value) = (s.word(), s.eat(b'='), s.string()?);
        match (first, second) {
            (b"target", b"triple") => {
                self.types.is_shader = value.starts_with(b"spir") || value.starts_with(b"dxil");
                self.module.triple = Some(String::from_utf8_lossy(&value).into_owned());
            }
            (b"target", b"datalayout") => self.types.set_layout(&String::from_utf8_lossy(&value), &start)?,
            // libstdc++ names a symbol in this way, only to make the linker insist on a recent version of it.
            (b"module", b"asm")
                if !value.trim_ascii().is_empty() && !value.trim_ascii().starts_with(b".globl _ZSt") =>
            {
                return unsupported(&format!("the module-level assembly `{}` is", value.escape_ascii()), start);
            }
            (b"source_filename", b"") | (b"module", b"asm") => {}
            _ => return Err(start.expected("`target triple` or `target datalayout`")),
        }
        Ok(())
    }

    pub(crate) fn declare(&mut self, name: &[u8], prefix: &Prefix, entity: &Entity) -> Result<SymbolId> {
        let count = self.module.symbols().len();
        let (id, location) = (self.module.declare(name), Location::at(entity.start));
        if id.index() < count {
            return Err(Error::invalid(format!("`@{}` is defined twice", String::from_utf8_lossy(name))).at(location));
        }
        let symbol = &mut self.module[id];
        (symbol.linkage, symbol.visibility, symbol.location) = (prefix.linkage, prefix.visibility, location);
        (symbol.dso_local, symbol.thread_local) = (prefix.dso_local, prefix.thread_local);
        if prefix.address_space != 0 {
            symbol.set_attribute("addrspace", prefix.address_space.to_string());
        }
        self.headers.push(None);
        Ok(id)
    }

    /// Gives a symbol to each block whose address is taken. Bodies cannot add symbols, so their text is searched now.
    fn declare_labels(&mut self, block_addresses: &[usize]) {
        let text = self.text;
        for &at in block_addresses {
            let mut s = text.at(at);
            let Ok((function, label)) =
                s.expect_keyword("blockaddress").and_then(|()| constant::block_address(self, &mut s))
            else {
                continue;
            };
            let labels = self.labels.entry(function).or_default();
            if !labels.contains_key(&*label) && matches!(self.module[function].definition, Definition::Deferred) {
                let id = self.module.declare([self.module[function].name(), b" block ", &label].concat());
                let symbol = &mut self.module[id];
                (symbol.linkage, symbol.definition, symbol.location) =
                    (Linkage::Private, Definition::Label, Location::at(at));
                labels.insert(label.into_owned(), id);
            }
        }
    }
}
