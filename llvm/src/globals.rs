//! The top-level entities: the order in which they are read, the settings, and what all symbols have in common.

use crate::attributes::{Facts, FunctionAttributes, Group, alignment};
use crate::entities::{Entity, Kind};
use crate::special::Variable;
use crate::table::{PROPERTIES, SPECIAL};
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
    thread_local: Option<TlsModel>,
    appending: bool,
    /// It has no initializer.
    pub external: bool,
    /// Its definition is only a copy of one elsewhere.
    pub available_externally: bool,
    pub address_space: u32,
}

impl Prefix {
    pub fn read(s: &mut Scanner) -> Result<Prefix> {
        let (linkage, visibility) = (Linkage::External, Visibility::Default);
        let mut prefix = Prefix {
            linkage,
            visibility,
            dso_local: false,
            thread_local: None,
            appending: false,
            external: false,
            available_externally: false,
            address_space: 0,
        };
        loop {
            let mut next = *s;
            match next.word() {
                b"external" => prefix.external = true,
                b"extern_weak" => (prefix.linkage, prefix.external) = (Linkage::Weak, true),
                b"available_externally" => prefix.available_externally = true,
                b"linkonce" | b"linkonce_odr" | b"weak_odr" => prefix.linkage = Linkage::Weak,
                b"dso_local" => prefix.dso_local = true,
                b"addrspace" => {
                    next = *s;
                    prefix.address_space = types::address_space(&mut next)?;
                }
                b"thread_local" => prefix.thread_local = Some(tls_model(&mut next)?),
                b"appending" => prefix.appending = true,
                b"dso_preemptable" | b"unnamed_addr" | b"local_unnamed_addr" => {}
                b"externally_initialized" | b"dllimport" | b"dllexport" => {}
                word if let Some(linkage) = Linkage::named(word) => prefix.linkage = linkage,
                word if let Some(visibility) = Visibility::named(word) => prefix.visibility = visibility,
                _ => return Ok(prefix),
            }
            *s = next;
        }
    }
}

/// Takes `(MODEL)`, if that is next.
fn tls_model(s: &mut Scanner) -> Result<TlsModel> {
    if !s.eat(b'(') {
        return Ok(TlsModel::GeneralDynamic);
    }
    let start = *s;
    let model = TlsModel::named(s.word()).ok_or_else(|| start.expected("a model of thread-local storage"))?;
    s.expect(b')').map(|()| model)
}

/// A property that follows a function's header or a variable's initializer.
#[derive(Clone, Copy)]
pub enum Property {
    Align,
    Section,
    Comdat,
    CodeModel,
    AddressSpace,
}

fn is_metadata_definition(mut s: Scanner) -> bool {
    s.name(b'!').is_ok() && s.peek() == b'='
}

pub fn unsupported<T>(what: &str, s: Scanner) -> Result<T> {
    Err(Error::unsupported(format!("{what} not supported")).at(s.location()))
}

impl<'t> LlvmModule<'t> {
    /// Takes a property or an attachment of the symbol `id`, if one is next. `is_large` gets its own code model.
    pub(crate) fn property(
        &mut self,
        s: &mut Scanner<'t>,
        id: Option<SymbolId>,
        is_large: &mut Option<bool>,
    ) -> Result<bool> {
        let (start, word) = (*s, s.peek_word());
        if s.peek() == b'!' && !is_metadata_definition(start) {
            let attachment = LlvmModule::attachment(s)?;
            self.attachments.extend(id.zip(attachment).map(|(id, (effect, node))| (id, effect, node)));
            return Ok(true);
        }
        let Some(row) = PROPERTIES.row(word) else { return Ok(false) };
        let property = PROPERTIES.effect_of(row, word, &start)?;
        s.advance(word.len());
        let Some((property, id)) = property.zip(id) else { return Ok(true) };
        let symbol = &mut self.module[id];
        match property {
            Property::Align => symbol.align = Some(alignment(s)?),
            Property::Section => symbol.section = Some(s.string()?).filter(|name| !name.is_empty()).map(Into::into),
            Property::Comdat => {
                let name: Box<[u8]> = if s.eat(b'(') {
                    s.name(b'$').and_then(|name| s.expect(b')').map(|()| name))?.into()
                } else {
                    symbol.name().into()
                };
                symbol.nodeduplicate = self.plain_groups.contains(&*name);
                symbol.comdat = Some(name);
            }
            Property::CodeModel => *is_large = Some(*s.string()? == *b"large"),
            Property::AddressSpace => crate::entities::skip(s)?,
        }
        Ok(true)
    }

    pub(crate) fn read_entities(&mut self, entities: &[Entity], block_addresses: &[usize]) -> Result<()> {
        let (text, of) = (self.text, |kind| entities.iter().filter(move |entity| entity.kind == kind));
        let finish = |s: Scanner, entity: &Entity| {
            if s.offset() == entity.end { Ok(()) } else { Err(s.expected("the next definition")) }
        };
        let (mut definitions, mut required) = (Vec::new(), Vec::new());
        for entity in of(Kind::Setting).chain(of(Kind::Attributes)) {
            let mut s = text.at(entity.start);
            self.setting(&mut s, &mut required).and_then(|()| finish(s, entity))?;
        }
        for (_, _, tuple) in self.named_nodes()?.into_iter().filter(|node| node.0 == b"llvm.module.flags") {
            self.read_flags(tuple)?;
        }
        for entity in of(Kind::Type) {
            let mut s = text.at(entity.start);
            self.types.declare(&mut s).map(|()| definitions.push((s, entity)))?;
        }
        for (mut s, entity) in definitions {
            self.types.definition(&mut s, 0).and_then(|_| finish(s, entity))?;
        }
        // Every symbol is declared before any initializer can refer to one.
        let (threads, functions) = (crate::threads_for(text.text()), of(Kind::Function).collect::<Vec<_>>());
        let (mut variables, mut lists) = (Vec::new(), Vec::new());
        let (mut batches, mut signatures) = (functions.chunks(BATCH), Vec::new().into_iter());
        for entity in entities {
            let mut s = text.at(entity.start);
            match entity.kind {
                Kind::Global => {
                    let (start, name) = (s, global_name(&mut s)?);
                    s.expect(b'=')?;
                    let prefix = Prefix::read(&mut s)?;
                    let is_special = prefix.appending || SPECIAL.row(&name).is_some();
                    match if is_special { SPECIAL.effect(&name, &start)? } else { Some(Variable::Data) } {
                        Some(Variable::Data) => {
                            variables.push((s, entity, self.declare(&name, &prefix, entity)?, prefix))
                        }
                        Some(list) => lists.push((s, list)),
                        None => {}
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
        for (id, effect, node) in std::mem::take(&mut self.attachments) {
            effect(self, id, node)?;
        }
        self.module.complete_aliases();
        for (mut s, list) in lists {
            self.special_variable(&mut s, list)?;
        }
        self.read_named_metadata()?;
        for name in required {
            let id = self.module.declare(name);
            self.module[id].retained |= matches!(self.module[id].definition, Definition::Imported);
        }
        if self.module.protections.contains(Protections::BRANCHES) {
            self.find_untracked_functions();
        }
        if self.types.is_shader {
            return self.read_shader_metadata();
        }
        self.group_functions_by_heat();
        Ok(())
    }

    /// Puts the functions that are known to run often, or seldom, in sections that the linker keeps together.
    fn group_functions_by_heat(&mut self) {
        let by_heat = |((id, symbol), header): ((SymbolId, &Symbol), &Option<crate::header::Header>)| {
            let header = header.as_ref().filter(|_| symbol.is_function() && symbol.section.is_none())?;
            let prefix = match header.attributes.facts {
                facts if facts.contains(Facts::HOT) => b"hot",
                facts if facts.contains(Facts::COLD) => &b"unlikely"[..],
                _ => header.section_prefix.as_deref()?,
            };
            let has_own_section = symbol.comdat.is_some() || symbol.retained || symbol.associated.is_some();
            Some((id, [&b".text."[..], prefix, b".", if has_own_section { symbol.name() } else { b"" }].concat()))
        };
        for (id, name) in self.module.symbols().zip(&self.headers).filter_map(by_heat).collect::<Vec<_>>() {
            self.module[id].section = Some(name.into());
        }
    }

    /// Takes a comdat, a group of attributes, or a line about the whole module. That may name `required` symbols.
    fn setting(&mut self, s: &mut Scanner, required: &mut Vec<Vec<u8>>) -> Result<()> {
        let start = *s;
        if s.peek() == b'$' {
            let name = s.name(b'$')?;
            s.expect(b'=')?;
            s.expect_keyword("comdat")?;
            match s.word() {
                b"any" => {}
                b"nodeduplicate" => _ = self.plain_groups.insert(name.into()),
                _ => return unsupported("comdats other than `any` and `nodeduplicate` are", start),
            }
            return Ok(());
        }
        let first = s.word();
        if first == b"attributes" {
            let ((), number, (), ()) = (s.expect(b'#')?, s.number()?, s.expect(b'=')?, s.expect(b'{')?);
            let mut group = Group { start: s.offset(), attributes: FunctionAttributes::default() };
            self.read_group(s, &mut group.attributes)?;
            if self.groups.insert(number, group).is_some() {
                return Err(start.error("this attribute group is defined twice"));
            }
            return Ok(());
        }
        let (second, _, value) = (s.word(), s.eat(b'='), s.string()?);
        match (first, second) {
            (b"target", b"triple") => {
                self.types.is_shader = value.starts_with(b"spir") || value.starts_with(b"dxil");
                self.is_x86 = value.is_empty() || value.starts_with(b"x86_64") || value.starts_with(b"amd64");
                self.module.triple = Some(String::from_utf8_lossy(&value).into_owned());
            }
            (b"target", b"datalayout") => self.types.set_layout(&String::from_utf8_lossy(&value), &start)?,
            (b"module", b"asm") => {
                // libstdc++ names a symbol in this way, only to make the linker insist on a recent version of it.
                let is_name = |name: &&[u8]| name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
                match value
                    .trim_ascii()
                    .strip_prefix(b".globl ")
                    .filter(|name| name.starts_with(b"_ZSt"))
                    .filter(is_name)
                {
                    Some(name) => required.push(name.into()),
                    None if value.trim_ascii().is_empty() => {}
                    None => {
                        return unsupported(&format!("the module-level assembly `{}` is", value.escape_ascii()), start);
                    }
                }
            }
            (b"source_filename", b"") => {}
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
        symbol.dso_local = prefix.dso_local;
        symbol.thread_local = prefix.thread_local.is_some();
        symbol.tls_model = prefix.thread_local.unwrap_or(TlsModel::GeneralDynamic);
        if prefix.address_space != 0 {
            symbol.shader_mut().address_space = prefix.address_space;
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
