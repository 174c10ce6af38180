//! The names that assembly defines or uses, and the directives that describe them.

use super::expression::Base;
use super::run::{Pattern, Position};
use super::source::Origin;
use super::{Assembler, Cursor, Expression};
use crate::native::{Place, SymbolKind};
use crate::{Definition, Error, Linkage, Result, SymbolId, Visibility};
use rustc_hash::FxHashMap;

/// The most that a common symbol is aligned when it names no alignment.
const COMMON_ALIGN: u64 = 16;
/// A name that starts with this gets no entry in the symbol table.
pub const PRIVATE_PREFIX: &[u8] = b".L";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameId(usize);

#[derive(Clone, Copy, Default)]
pub enum Meaning {
    /// The assembly has not defined it, though the module may have.
    #[default]
    Unknown,
    Label(Position),
    Value(Expression),
}

#[derive(Clone, Default)]
pub struct Name {
    /// It is empty for `.`, for a numbered label, and for a value that a later one has replaced.
    pub text: Box<[u8]>,
    pub meaning: Meaning,
    /// The module's symbol of that name.
    pub symbol: Option<SymbolId>,
    /// Where the image has the module's definition.
    pub place: Option<Place>,
    pub linkage: Option<Linkage>,
    pub visibility: Option<Visibility>,
    pub kind: Option<SymbolKind>,
    pub size: Option<Expression>,
    /// Whether an expression depends on what it will turn out to mean.
    is_awaited: bool,
    /// Whether `.weakref` names it, so that it need not be defined anywhere.
    pub is_optional: bool,
    /// Its definition, or else its first use.
    pub origin: Origin,
}

impl Name {
    pub fn is_exported(&self) -> bool {
        self.linkage.is_some_and(|linkage| linkage != Linkage::Internal)
    }
}

/// What a `.symver` says.
pub struct Version {
    pub name: NameId,
    /// The name with `@` and its version.
    pub versioned: Box<[u8]>,
    /// Whether the plain name stays as it is.
    pub keeps_original: bool,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Names {
    all: Vec<Name>,
    by_text: FxHashMap<Box<[u8]>, NameId>,
    /// For each number, its last label, and the next if that has been referred to.
    numbered: FxHashMap<u64, [Option<NameId>; 2]>,
    pub versions: Vec<Version>,
}

impl Names {
    pub fn ids(&self) -> impl Iterator<Item = NameId> + use<> {
        (0..self.all.len()).map(NameId)
    }

    fn add(&mut self, name: Name) -> NameId {
        self.all.push(name);
        NameId(self.all.len() - 1)
    }
}

impl std::ops::Index<NameId> for Names {
    type Output = Name;

    fn index(&self, id: NameId) -> &Name {
        &self.all[id.0]
    }
}

impl std::ops::IndexMut<NameId> for Names {
    fn index_mut(&mut self, id: NameId) -> &mut Name {
        &mut self.all[id.0]
    }
}

fn defined_twice(name: &[u8]) -> Error {
    Error::invalid(format!("`{}` is defined twice", String::from_utf8_lossy(name)))
}

impl Assembler<'_> {
    /// The module's symbol that assembly calls `text`. LLVM gives a private one a prefix.
    fn symbol_named(&self, text: &[u8]) -> Option<SymbolId> {
        let private = || self.module.find(text.strip_prefix(PRIVATE_PREFIX)?);
        self.module.find(text).or_else(|| private().filter(|&id| self.module[id].linkage == Linkage::Private))
    }

    pub(super) fn name_for(&mut self, text: &[u8]) -> NameId {
        if let Some(&known) = self.names.by_text.get(text) {
            return known;
        }
        let (symbol, origin) = (self.symbol_named(text), self.origin.clone());
        let id = self.names.add(Name { text: text.into(), symbol, origin, ..Name::default() });
        self.names.by_text.insert(text.into(), id);
        id
    }

    fn take_name(&mut self, s: &mut Cursor) -> Result<NameId> {
        Ok(self.name_for(&s.name()?))
    }

    fn nameless(&mut self, meaning: Meaning) -> NameId {
        self.names.add(Name { meaning, origin: self.origin.clone(), ..Name::default() })
    }

    pub(super) fn label_here(&mut self) -> NameId {
        self.nameless(Meaning::Label(self.here()))
    }

    /// The label that `word` refers to, if it is a number and `f`, or a number that has a label and `b`.
    pub(super) fn numbered_label(&mut self, word: &str) -> Option<NameId> {
        if let Some(number) = word.strip_suffix('b') {
            return self.names.numbered.get(&number.parse().ok()?)?[0];
        }
        let number = word.strip_suffix('f')?.parse().ok()?;
        let [last, next] = self.names.numbered.get(&number).copied().unwrap_or_default();
        let next = next.unwrap_or_else(|| self.nameless(Meaning::Unknown));
        self.names.numbered.insert(number, [last, Some(next)]);
        Some(next)
    }

    /// What `name` stands for here. A later `.set` does not change that.
    pub(super) fn refer_to(&mut self, name: NameId) -> Expression {
        if let Meaning::Value(value) = self.names[name].meaning
            && let Some(number) = self.constant(value)
        {
            return number.into();
        }
        self.names[name].is_awaited = true;
        name.into()
    }

    /// Whether the module itself defines `name`.
    pub(super) fn is_in_module(&self, name: NameId) -> bool {
        // A symbol that the assembly has added is only in the image's copy of the module.
        let own = self.names[name].symbol.filter(|id| id.index() < self.module.symbols().len());
        own.is_some_and(|id| !matches!(self.module[id].definition, Definition::Imported))
    }

    pub(super) fn is_defined(&self, text: &[u8]) -> bool {
        let meaning = self.names.by_text.get(text).map_or(Meaning::Unknown, |&id| self.names[id].meaning);
        !matches!(meaning, Meaning::Unknown)
    }

    fn define(&mut self, name: NameId, meaning: Meaning) -> Result<()> {
        if self.is_in_module(name) || !matches!(self.names[name].meaning, Meaning::Unknown) {
            return Err(defined_twice(&self.names[name].text));
        }
        self.names[name].meaning = meaning;
        self.names[name].origin = self.origin.clone();
        Ok(())
    }

    pub(super) fn define_label(&mut self, text: &[u8]) -> Result<()> {
        self.run_mut();
        let Some(number) = str::from_utf8(text).ok().and_then(|digits| digits.parse().ok()) else {
            let name = self.name_for(text);
            return self.define(name, Meaning::Label(self.here()));
        };
        let awaited = self.names.numbered.get(&number).and_then(|&[_, next]| next);
        let name = awaited.unwrap_or_else(|| self.nameless(Meaning::Unknown));
        self.names.numbered.insert(number, [Some(name), None]);
        self.define(name, Meaning::Label(self.here()))
    }

    /// Takes the expression that the name `text` stands for from here on.
    pub(super) fn assign(&mut self, text: &[u8], mut s: Cursor) -> Result<()> {
        if text == b"." {
            return self.advance(&mut s).and_then(|()| s.expect_end());
        }
        let value = self.expression(&mut s)?;
        s.expect_end()?;
        let value = self.constant(value).map_or(value, Expression::from);
        let mut name = self.name_for(text);
        if let Meaning::Value(_) = self.names[name].meaning {
            if self.names[name].is_awaited {
                let earlier = Name { meaning: self.names[name].meaning, ..Name::default() };
                let later = Name { is_awaited: false, ..std::mem::replace(&mut self.names[name], earlier) };
                name = self.names.add(later);
                self.names.by_text.insert(text.into(), name);
            }
            self.names[name].meaning = Meaning::Unknown;
        }
        self.define(name, Meaning::Value(value))
    }

    /// Where `name` is, as far as that is known.
    pub(super) fn locate(&self, name: NameId) -> (Base, i64) {
        let in_image = |place: Place, offset: u64| (Base::Section(place.section), place.offset.wrapping_add(offset));
        let (base, offset) = match (self.names[name].meaning, self.names[name].place) {
            (Meaning::Label(at), _) => match &self.runs[at.run] {
                run if let Some(place) = run.place => in_image(place, run.offset(at)),
                run if run.gap_sums.is_empty() => (Base::Stretch(at.run, at.gaps), at.bytes as u64),
                run => (Base::Run(at.run), run.offset(at)),
            },
            (_, Some(place)) => in_image(place, 0),
            _ => (Base::Name(name), 0),
        };
        (base, offset as i64)
    }

    /// Whether the linker decides what a reference to `name` goes to.
    pub(super) fn is_open(&self, name: NameId) -> bool {
        let own = &self.names[name];
        let symbol = own.symbol.filter(|_| self.is_in_module(name)).map(|id| &self.module[id]);
        own.is_exported()
            || own.kind == Some(SymbolKind::Indirect)
            || symbol.is_some_and(|symbol| !symbol.is_internal() || symbol.indirect)
    }

    /// Carries out the directive `name`, if it is one that defines or describes symbols.
    pub(super) fn symbol_directive(&mut self, name: &str, s: &mut Cursor) -> Result<bool> {
        match name {
            ".globl" | ".global" => self.describe(s, |own| {
                own.linkage = own.linkage.filter(|&own| own != Linkage::Internal).or(Some(Linkage::External));
            }),
            ".weak" => self.describe(s, |own| own.linkage = Some(Linkage::Weak)),
            ".local" => self.describe(s, |own| own.linkage = Some(Linkage::Internal)),
            ".hidden" | ".internal" => self.describe(s, |own| own.visibility = Some(Visibility::Hidden)),
            ".protected" => self.describe(s, |own| own.visibility = Some(Visibility::Protected)),
            ".extern" | ".addrsig_sym" | ".addrsig" => self.describe(s, |_| {}),
            ".type" => self.symbol_type(s),
            ".size" => self.symbol_size(s),
            ".set" | ".equ" | ".equiv" | ".eqv" => self.set_symbol(matches!(name, ".set" | ".equ"), s),
            ".weakref" => self.weak_reference(s),
            ".comm" | ".common" | ".lcomm" => self.common(name == ".lcomm", s),
            ".symver" => self.version(s),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    fn describe(&mut self, s: &mut Cursor, change: impl Fn(&mut Name)) -> Result<()> {
        self.list(s, |a, s| a.take_name(s).map(|name| change(&mut a.names[name])))
    }

    fn symbol_type(&mut self, s: &mut Cursor) -> Result<()> {
        let name = self.take_name(s)?;
        s.eat(",");
        let start = *s;
        self.names[name].kind = Some(match s.take_rest().trim_matches(['@', '%', '"']) {
            "function" | "STT_FUNC" => SymbolKind::Function,
            "gnu_indirect_function" | "STT_GNU_IFUNC" => SymbolKind::Indirect,
            "object" | "common" | "tls_object" | "STT_OBJECT" | "STT_COMMON" | "STT_TLS" => SymbolKind::Object,
            "notype" | "STT_NOTYPE" => SymbolKind::Label,
            "gnu_unique_object" => {
                self.names[name].linkage = Some(Linkage::Weak);
                SymbolKind::Object
            }
            _ => return Err(start.expected("the type of a symbol")),
        });
        Ok(())
    }

    fn symbol_size(&mut self, s: &mut Cursor) -> Result<()> {
        let name = self.take_name(s)?;
        s.expect(",")?;
        self.names[name].size = Some(self.expression(s)?);
        Ok(())
    }

    fn set_symbol(&mut self, may_replace: bool, s: &mut Cursor) -> Result<()> {
        let text = s.name()?;
        s.expect(",")?;
        if !may_replace && self.is_defined(&text) {
            return Err(defined_twice(&text));
        }
        self.assign(&text, Cursor::new(s.take_rest()))
    }

    fn weak_reference(&mut self, s: &mut Cursor) -> Result<()> {
        let alias = self.take_name(s)?;
        s.expect(",")?;
        let target = self.take_name(s)?;
        self.names[target].is_optional = true;
        self.define(alias, Meaning::Value(target.into()))
    }

    fn common(&mut self, is_local: bool, s: &mut Cursor) -> Result<()> {
        let name = self.take_name(s)?;
        s.expect(",")?;
        let size = self.number(s)?;
        let natural = (size.max(1) as u64).min(COMMON_ALIGN).next_power_of_two();
        let align = self.further_number(s)?.map_or(natural, |align| align.max(1) as u64);
        let linkage = match self.names[name].linkage {
            linkage if is_local || linkage == Some(Linkage::Internal) => linkage,
            _ => Some(Linkage::Common),
        };
        let own = &mut self.names[name];
        (own.linkage, own.kind, own.size) = (linkage, Some(SymbolKind::Object), Some(size.into()));
        self.in_zeros(linkage == Some(Linkage::Common), |a| {
            a.pad(align, u64::MAX, Pattern::ZEROS)?;
            a.define(name, Meaning::Label(a.here()))?;
            a.copies(size.into(), Pattern::ZEROS)
        })
    }

    fn version(&mut self, s: &mut Cursor) -> Result<()> {
        let name = self.take_name(s)?;
        s.expect(",")?;
        let start = *s;
        let versioned = s.quoted_or(|c| c != ',' && !c.is_ascii_whitespace())?;
        if !versioned.contains(&b'@') {
            return Err(start.expected("a name with `@` and a version"));
        }
        let mut keeps_original = memchr::memmem::find(&versioned, b"@@@").is_none();
        if s.eat(",") {
            if s.keyword("hidden") {
                self.names[name].visibility = Some(Visibility::Hidden);
            } else if s.keyword("remove") || s.keyword("local") {
                keeps_original = false;
            }
        }
        let origin = self.origin.clone();
        self.names.versions.push(Version { name, versioned: versioned.into(), keeps_original, origin });
        Ok(())
    }
}
