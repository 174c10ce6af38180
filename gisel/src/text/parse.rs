//! Parsing a module: its header, its types and its symbols.

use super::{Scanner, shader};
use crate::{
    Align, Data, DataRelocation, DataType, Definition, Error, Linkage, Location, Module, Result, Shape, Signature,
    SymbolId, TlsModel, Type, Visibility, Vocabulary,
};
use std::sync::Arc;

/// How deep arrays and structs may nest.
const MAX_NESTING: u32 = 256;

/// Reads `.gmir` text. Checking it is left to [`verify`](crate::verify()) or the [`Compiler`](crate::Compiler).
pub fn parse(text: &[u8], vocabulary: &Vocabulary) -> Result<Module> {
    let mut s = Scanner::new(text)?;
    let version = version(&mut s)?;
    let mut parser = Parser { module: Module::new(), vocabulary, version, structs: Vec::new(), defined: Vec::new() };
    parser.module.has_unchecked_calls = version == 1;
    parser.module.triple = target(&mut s)?;
    parser.declare_symbols(s);
    while s.offset() < text.len() {
        parser.item(&mut s)?;
    }
    parser.defined.resize(parser.module.symbols().len(), false);
    if let Some((_, symbol)) = parser.module.symbols().find(|(id, _)| !parser.defined[id.index()]) {
        return Err(symbol.error(Error::invalid, "is not declared").with_help("add an `import` line for it"));
    }
    parser.module.complete_aliases();
    Ok(parser.module)
}

/// The target that `.gmir` text names, which decides the vocabulary to parse it with.
pub fn triple(text: &[u8]) -> Result<Option<String>> {
    let mut s = Scanner::new(text)?;
    version(&mut s)?;
    target(&mut s)
}

/// Whether `text` starts as gMIR does, with its version or with a symbol.
pub fn is_gmir(text: &[u8]) -> Result<bool> {
    let first = Scanner::new(text)?.word();
    Ok(first == b"gmir" || SYMBOL_KEYWORDS.iter().any(|keyword| keyword.as_bytes() == first))
}

/// Reads the version of the format. A file that names none has the first.
fn version(s: &mut Scanner) -> Result<u64> {
    let start = *s;
    let version = if s.keyword("gmir") { s.number()? } else { 1 };
    if !(1..=super::VERSION).contains(&version) {
        let message = format!("this release reads gMIR up to version {}", super::VERSION);
        return Err(Error::unsupported(message).at(start.location()));
    }
    Ok(version)
}

fn target(s: &mut Scanner) -> Result<Option<String>> {
    s.keyword("target").then(|| Ok(String::from_utf8_lossy(&s.string()?).into_owned())).transpose()
}

pub(super) struct Parser<'a> {
    pub module: Module,
    pub vocabulary: &'a Vocabulary,
    pub version: u64,
    /// The numbered structs, each with how deep it nests.
    structs: Vec<(DataType, u32)>,
    defined: Vec<bool>,
}

const SYMBOL_KEYWORDS: [&str; 6] = ["import", "function", "constant", "variable", "alias", "label"];

pub(super) fn value_type(s: &mut Scanner) -> Result<Type> {
    let start = *s;
    let mut lanes = None;
    if s.eat(b'<') {
        lanes = Some(s.number::<u32>()?);
        s.expect_keyword("x")?;
    }
    let scalar = std::str::from_utf8(s.word()).ok().and_then(Type::scalar_named);
    let ty = scalar.map(|scalar| lanes.map_or(scalar, |lanes| scalar.vector(lanes))).filter(|ty| ty.is_valid());
    let ty = ty.ok_or_else(|| start.expected("a type within the limits"))?;
    if lanes.is_some() {
        s.expect(b'>')?;
    }
    Ok(ty)
}

/// Takes a list of types in parentheses.
pub(super) fn value_types(s: &mut Scanner) -> Result<Vec<Type>> {
    let mut types = Vec::new();
    s.expect(b'(')?;
    s.list(b')', |s| {
        types.push(value_type(s)?);
        Ok(())
    })?;
    Ok(types)
}

fn signature(s: &mut Scanner) -> Result<Signature> {
    let parameters = value_types(s)?;
    s.expect(b'-')?;
    s.expect(b'>')?;
    let returns = value_types(s)?;
    Ok(Signature::new(&parameters, &returns).with(super::body::flags(s)))
}

pub(super) fn alignment(s: &mut Scanner) -> Result<Align> {
    let start = *s;
    Align::new(s.number()?).ok_or_else(|| start.expected("a power of two up to 2^29"))
}

impl Parser<'_> {
    /// Numbers the symbols in the order of their own lines, wherever they are first used.
    fn declare_symbols(&mut self, s: Scanner) {
        let starts = super::line_starts(s.text());
        for start in starts.filter(|&start| s.text().get(start).is_some_and(u8::is_ascii_lowercase)) {
            let mut line = s.at(start);
            if SYMBOL_KEYWORDS.iter().any(|keyword| line.keyword(keyword)) {
                self.symbol(&mut line).ok();
            }
        }
    }

    pub fn symbol(&mut self, s: &mut Scanner) -> Result<SymbolId> {
        let location = s.location();
        let id = self.module.declare(s.name(b'@')?);
        if self.module[id].location == Location::UNKNOWN {
            self.module[id].location = location;
        }
        Ok(id)
    }

    fn item(&mut self, s: &mut Scanner) -> Result<()> {
        let start = *s;
        let keyword = std::str::from_utf8(s.word()).unwrap_or_default();
        match keyword {
            "type" => return self.structure(s),
            "debug" => return super::debug::module_line(self, s),
            "source" => {
                self.module.source = Some(s.string()?.into());
                return Ok(());
            }
            "producer" => {
                self.module.producers.push(s.string()?.into());
                return Ok(());
            }
            "assembly" => {
                self.module.assembly.push((String::from_utf8_lossy(&s.string()?).into(), start.location()));
                return Ok(());
            }
            "protects" => {
                self.module.protections |= super::body::flags(s);
                return Ok(());
            }
            "allows" => {
                self.module.liberties |= super::body::flags(s);
                return Ok(());
            }
            "unchecked" => {
                self.module.has_unchecked_calls = true;
                return s.expect_keyword("calls");
            }
            "constructor" | "destructor" => {
                let priority = s.number()?;
                let function = self.symbol(s)?;
                let list =
                    if keyword == "constructor" { &mut self.module.constructors } else { &mut self.module.destructors };
                list.push((priority, function));
                return Ok(());
            }
            _ if SYMBOL_KEYWORDS.contains(&keyword) => {}
            _ => return Err(start.expected("`function`, `variable`, `constant`, `import`, `alias` or `type`")),
        }
        let id = self.symbol(s)?;
        self.defined.resize(self.module.symbols().len(), false);
        if std::mem::replace(&mut self.defined[id.index()], true) {
            return Err(start.error("this symbol is declared twice"));
        }
        self.properties(s, id)?;
        self.module[id].definition = match keyword {
            "import" => Definition::Imported,
            "label" => Definition::Label,
            "function" => Definition::Function(Box::new(super::body::function(self, s)?)),
            "alias" => {
                s.expect(b'=')?;
                Definition::Alias(self.symbol(s)?, addend(s)?)
            }
            _ => Definition::Data(self.data(s, keyword == "constant")?),
        };
        Ok(())
    }

    fn properties(&mut self, s: &mut Scanner, id: SymbolId) -> Result<()> {
        let mut keys = Vec::new();
        loop {
            let symbol = &mut self.module[id];
            symbol.traits |= super::body::flags(s);
            let mut next = *s;
            match next.word() {
                b"" if s.peek() == b'"' => {
                    let key = String::from_utf8_lossy(&next.string()?).into_owned();
                    next.expect(b'=')?;
                    let value = String::from_utf8_lossy(&next.string()?).into();
                    shader::set_attribute(symbol, &key, value).map_err(|error| error.at(s.location()))?;
                    keys.push(key);
                }
                b"dso_local" => symbol.dso_local = true,
                b"thread_local" => symbol.thread_local = true,
                b"indirect" => symbol.indirect = true,
                b"align" => symbol.align = Some(alignment(&mut next)?),
                b"section" => symbol.section = Some(next.string()?.into()),
                b"comdat" => symbol.comdat = Some(next.string()?.into()),
                b"nodeduplicate" => symbol.nodeduplicate = true,
                b"retained" => symbol.retained = true,
                b"excluded" => symbol.excluded = true,
                b"nobits" => symbol.nobits = true,
                b"associated" => self.module[id].associated = Some(self.symbol(&mut next)?),
                b"large" => symbol.large = true,
                b"direct" => symbol.direct = true,
                b"nonlazybind" => symbol.nonlazybind = true,
                b"signature" => symbol.declared = Some(Box::new(signature(&mut next)?)),
                word if let Some(linkage) = Linkage::named(word) => symbol.linkage = linkage,
                word if let Some(visibility) = Visibility::named(word) => symbol.visibility = visibility,
                word if let Some(model) = TlsModel::named(word) => symbol.tls_model = model,
                _ => return shader::check_complete(symbol, &keys),
            }
            *s = next;
        }
    }

    fn data(&mut self, s: &mut Scanner, constant: bool) -> Result<Data> {
        s.expect(b'=')?;
        let mut data = Data { constant, ..Data::new(self.data_type(s, 0)?.0, Vec::new()) };
        while s.eat(b',') {
            if s.peek() == b'"' {
                data.bytes.extend(s.string()?.iter());
                continue;
            }
            let offset = s.number()?;
            s.expect(b':')?;
            let size = value_type(s)?.bytes().min(8) as u8;
            let symbol = self.symbol(s)?;
            let minus = s.eat(b'-').then(|| self.symbol(s)).transpose()?;
            data.relocations.push(DataRelocation { offset, size, symbol, minus, addend: addend(s)? });
        }
        Ok(data)
    }

    fn structure(&mut self, s: &mut Scanner) -> Result<()> {
        let start = *s;
        s.expect(b'!')?;
        if s.number::<usize>()? != self.structs.len() {
            return Err(start.expected(format_args!("`!{}`, since types are numbered in order", self.structs.len())));
        }
        s.expect(b'=')?;
        s.expect(b'{')?;
        let mut fields = Vec::new();
        let mut depth = 0;
        s.list(b'}', |s| {
            let offset = s.number()?;
            s.expect(b':')?;
            let (field, inner) = self.data_type(s, 1)?;
            fields.push((offset, field));
            depth = depth.max(inner);
            Ok(())
        })?;
        let align = fields.iter().map(|field: &(u64, DataType)| field.1.align).max().unwrap_or(Align::ONE);
        s.expect(b'/')?;
        let size = s.number()?;
        self.structs.push((DataType { size, align, shape: Shape::Struct(Arc::from(fields)) }, depth));
        Ok(())
    }

    /// A type that stands `depth` levels inside another, and the depth of its innermost part.
    pub fn data_type(&self, s: &mut Scanner, depth: u32) -> Result<(DataType, u32)> {
        let start = *s;
        let too_deep = || Error::unsupported(format!("types nest more than {MAX_NESTING} deep")).at(start.location());
        if depth > MAX_NESTING {
            Err(too_deep())
        } else if s.eat(b'[') {
            let count = s.number()?;
            s.expect_keyword("x")?;
            let (element, depth) = self.data_type(s, depth + 1)?;
            s.expect(b']')?;
            Ok((DataType::array(element, count), depth))
        } else if s.eat(b'!') {
            let (ty, inner) =
                self.structs.get(s.number::<usize>()?).ok_or_else(|| start.error("this type is not defined above"))?;
            if depth + inner > MAX_NESTING { Err(too_deep()) } else { Ok((ty.clone(), depth + inner)) }
        } else {
            let natural = DataType::from(value_type(s)?);
            Ok((DataType { size: if s.eat(b'/') { s.number()? } else { natural.size }, ..natural }, depth))
        }
    }
}

fn addend(s: &mut Scanner) -> Result<i64> {
    if s.eat(b'+') { s.number() } else { Ok(0) }
}
