//! The top-level entities: settings, types, attribute groups, function headers, variables and aliases.

use crate::attributes::{self, FunctionAttributes, alignment};
use crate::entities::{self, Entity, Kind};
use crate::threads::Threads;
use crate::types::{self, Ty};
use crate::{LlvmModule, constant};
use gisel::text::Scanner;
use gisel::*;
use std::borrow::Cow;

/// What calls and the body reader need from a function's first line.
pub struct Header {
    /// Where its result type stands, and where its body does.
    pub result: usize,
    pub body: std::ops::Range<usize>,
    pub returns: Passing,
    pub parameters: Vec<Passing>,
    pub attributes: FunctionAttributes,
    /// Where its personality routine stands.
    pub personality: Option<usize>,
}

/// A function up to the end of its parameters. This much of each can be read at once, as can [`Contents`].
struct Signature<'t> {
    has_body: bool,
    prefix: Prefix,
    convention: &'t [u8],
    returns: Passing,
    result: usize,
    name: Cow<'t, [u8]>,
    parameters: Vec<Passing>,
    after: Scanner<'t>,
}

/// A variable or an alias up to its properties.
struct Contents<'t> {
    definition: Definition,
    indirect: bool,
    after: Scanner<'t>,
}

/// Takes `@name`. A leading byte 1 only asks for no mangling, and ELF has none.
#[inline]
pub fn global_name<'t>(s: &mut Scanner<'t>) -> Result<Cow<'t, [u8]>> {
    s.name(b'@').map(|name| if name.first() == Some(&1) { name[1..].to_vec().into() } else { name })
}

/// The words before a symbol's type.
struct Prefix {
    linkage: Linkage,
    visibility: Visibility,
    dso_local: bool,
    thread_local: bool,
    /// It has no initializer.
    external: bool,
    /// Its definition is only a copy of one elsewhere.
    borrowed: bool,
    address_space: u32,
}

impl Prefix {
    fn read(s: &mut Scanner) -> Result<Prefix> {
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
fn property(s: &mut Scanner, symbol: &mut Symbol) -> Result<bool> {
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

fn unsupported<T>(what: &str, s: Scanner) -> Result<T> {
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
        let mut signatures = threads.map(&functions, |entity| self.signature(text.at(entity.start))).into_iter();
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
                Kind::Function if let Some(signature) = signatures.next() => {
                    finish(self.function(signature?, entity)?, entity)?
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

    fn declare(&mut self, name: &[u8], prefix: &Prefix, entity: &Entity) -> Result<SymbolId> {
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

    /// Takes a list of parameters, and tells whether it ends in `...`.
    pub(crate) fn parameters(
        &self,
        s: &mut Scanner<'t>,
        mut each: impl FnMut(Ty, Passing, Scanner<'t>) -> Result<()>,
    ) -> Result<bool> {
        let mut variadic = false;
        s.expect(b'(')?;
        s.list(b')', |s| {
            variadic = s.keyword("...");
            if !variadic {
                each(self.types.parse(s)?, self.passing(s)?, *s)?;
                if s.peek() == b'%' {
                    s.name(b'%')?;
                }
            }
            Ok(())
        })?;
        Ok(variadic)
    }

    fn signature(&self, mut after: Scanner<'t>) -> Result<Signature<'t>> {
        let s = &mut after;
        let has_body = s.word() == b"define";
        while s.peek() == b'!' {
            entities::skip_attachment(s)?;
        }
        let (prefix, convention) = (Prefix::read(s)?, s.peek_word());
        let ((), returns, result) = (attributes::convention(s)?, self.passing(s)?, s.offset());
        self.types.parse(s)?;
        let (name, mut parameters) = (global_name(s)?, Vec::new());
        self.parameters(s, |_, passing, _| {
            parameters.push(passing);
            Ok(())
        })?;
        Ok(Signature { has_body, prefix, convention, returns, result, name, parameters, after })
    }

    /// Takes the rest of a function, and gives the place after it.
    fn function(&mut self, signature: Signature<'t>, entity: &Entity) -> Result<Scanner<'t>> {
        let Signature { has_body, prefix, convention, returns, result, name, parameters, mut after } = signature;
        let s = &mut after;
        // Intrinsics are known by name, and are no symbols.
        let id = (!name.starts_with(b"llvm.")).then(|| self.declare(&name, &prefix, entity)).transpose()?;
        if id.is_none() {
            self.declare_handle_type(&name, s.at(result))?;
        }
        let (mut attributes, mut personality) = (FunctionAttributes::default(), None);
        attributes.preserves_most = convention == b"preserve_mostcc";
        attributes.kept.extend((convention == b"spir_kernel").then(|| ("stage", "kernel".into())));
        loop {
            self.function_attributes(s, &mut attributes, false)?;
            if s.keyword("personality") {
                // The routine may be declared further down, so the body reader looks it up.
                personality = self.types.parse(s).map(|_| Some(s.offset()))?;
                if !s.keyword("null") {
                    global_name(s)?;
                }
            } else if matches!(s.peek_word(), b"gc" | b"prefix" | b"prologue") || attributes.naked {
                return unsupported("naked functions, garbage collectors, prefix data and prologue data are", *s);
            } else if !(id.map_or(Ok(false), |id| property(s, &mut self.module[id]))?
                || s.keyword("unnamed_addr")
                || s.keyword("local_unnamed_addr"))
            {
                break;
            }
        }
        let body = s.offset()..entity.end;
        if has_body {
            s.expect(b'{')?;
            *s = s.at(entity.end);
        }
        if let Some(id) = id {
            attributes.kept.drain(..).for_each(|(key, value)| self.module[id].set_attribute(key, value));
            self.headers[id.index()] = Some(Header { result, body, returns, parameters, attributes, personality });
            self.module[id].definition =
                if has_body && !prefix.borrowed { Definition::Deferred } else { Definition::Imported };
        }
        Ok(after)
    }

    fn contents(&self, mut after: Scanner<'t>, prefix: &Prefix) -> Result<Contents<'t>> {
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
    fn variable(&mut self, contents: Contents<'t>, id: SymbolId, prefix: &Prefix) -> Result<Scanner<'t>> {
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
    fn special_variable(&mut self, s: &mut Scanner, name: &[u8]) -> Result<()> {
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
