//! A module: named symbols and their definitions.

use crate::shader::ShaderAttributes;
use crate::{
    Align, Data, Error, Function, Liberties, Location, Protections, Result, Signature, SymbolId, TlsModel, Traits,
    enumeration,
};
use rustc_hash::FxHashMap;

enumeration! {
    /// How the linker treats a symbol. `Private` is `Internal` with no entry in the symbol table.
    Linkage { External, Internal, Private, Weak, Common }
}

enumeration! {
    /// Which other shared objects see a symbol, as in ELF.
    Visibility { Default, Hidden, Protected }
}

/// What a symbol stands for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Definition {
    /// Something that another module defines.
    Imported,
    /// A function.
    Function(Box<Function>),
    /// A function whose body a [`Program`](crate::Program) reads when it is needed.
    Deferred,
    /// A global variable.
    Data(Data),
    /// Another symbol plus an offset.
    Alias(SymbolId, i64),
    /// A block, whose function lists it in [`Function::labels`].
    Label,
}

/// A function, a global variable or an alias.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Symbol {
    name: Box<[u8]>,
    /// It is boxed, so that the symbols of native modules stay small.
    shader: Option<Box<ShaderAttributes>>,
    pub(crate) attributes: Vec<(Box<str>, Box<str>)>,
    /// The signature that it was declared with.
    pub(crate) declared: Option<Box<Signature>>,
    /// How the linker treats it.
    pub linkage: Linkage,
    /// Which other shared objects see it.
    pub visibility: Visibility,
    /// Whether no other shared object can replace it.
    pub dso_local: bool,
    /// Whether each thread has its own copy.
    pub thread_local: bool,
    /// The most general way in which code may reach those copies.
    pub tls_model: TlsModel,
    /// Whether it stands for what the function at its address returns when the program is loaded: an ELF ifunc.
    pub indirect: bool,
    /// The alignment, if it is not the default.
    pub align: Option<Align>,
    /// The section, if it is not the default.
    pub section: Option<Box<[u8]>>,
    /// The name of the group that the linker keeps or drops with it.
    pub comdat: Option<Box<[u8]>>,
    /// Whether the linker keeps every group of that name, and not just the first.
    pub nodeduplicate: bool,
    /// Whether the linker keeps it even if nothing refers to it.
    pub retained: bool,
    /// Whether the linker leaves its section out of the program.
    pub excluded: bool,
    /// Whether the section that it names holds only zeros, and so has no contents in the file.
    pub nobits: bool,
    /// The symbol whose section the linker keeps or drops it with.
    pub associated: Option<SymbolId>,
    /// Whether it may lie at any distance from the code.
    pub large: bool,
    /// Whether it lies within reach of the code although it is imported, as in a kernel.
    pub direct: bool,
    /// Whether calls of it are bound when the program is loaded, and not at the first one.
    pub nonlazybind: bool,
    /// What the optimizer is told of it.
    pub traits: Traits,
    /// What it stands for.
    pub definition: Definition,
    /// Where the text declares it.
    pub location: Location,
}

impl Symbol {
    /// The name, which need not be UTF-8.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The name that the source of a shader has for it, which need not be unique.
    pub fn source_name(&self) -> &[u8] {
        self.shader().source_name.as_deref().map_or(self.name(), str::as_bytes)
    }

    /// What it is to a shader or a kernel.
    pub fn shader(&self) -> &ShaderAttributes {
        static NONE: ShaderAttributes = ShaderAttributes::NONE;
        self.shader.as_deref().unwrap_or(&NONE)
    }

    /// The same attributes, to change them.
    pub fn shader_mut(&mut self) -> &mut ShaderAttributes {
        self.shader.get_or_insert_default()
    }

    /// The keys and values that gisel has no type for. A target in another crate may give them a meaning.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The value of `key` among [`Symbol::attributes`].
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes().find(|pair| pair.0 == key).map(|pair| pair.1)
    }

    /// Its signature as a function, if its body or its declaration tells.
    pub fn signature(&self) -> Option<Signature> {
        match &self.definition {
            Definition::Function(function) => function.signature(),
            _ => self.declared.as_deref().cloned(),
        }
    }

    /// Whether only this module sees it.
    pub fn is_internal(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }

    /// Whether no other shared object can supply or replace it.
    #[inline]
    pub fn is_bound(&self) -> bool {
        self.dso_local || self.is_internal() || self.visibility != Visibility::Default
    }

    /// Whether it lies within reach and cannot be replaced, so that code may address it relative to itself.
    #[inline]
    pub fn is_near(&self) -> bool {
        let is_here = self.direct || !matches!(self.definition, Definition::Imported);
        self.is_bound() && is_here && !self.indirect && !self.large
    }

    /// Whether it is a function that has a body in this module.
    pub fn is_function(&self) -> bool {
        matches!(self.definition, Definition::Function(_) | Definition::Deferred)
    }

    /// The error that `make` builds from this symbol's name followed by `problem`, at its declaration.
    pub fn error(&self, make: fn(String) -> Error, problem: &str) -> Error {
        make(format!("`{}` {problem}", String::from_utf8_lossy(&self.name))).at(self.location)
    }
}

/// A call of a symbol whose signature the module does not know yet.
#[derive(Clone, Debug)]
pub(crate) struct OpenCall {
    /// The function that makes it.
    pub caller: SymbolId,
    /// Where it does.
    pub location: Location,
    /// What it passes and expects.
    pub signature: Signature,
}

/// The unit of compilation.
#[derive(Clone, Debug, Default)]
pub struct Module {
    symbols: Vec<Symbol>,
    names: FxHashMap<Box<[u8]>, SymbolId>,
    /// Which symbols are as [`Module::define`] verified them.
    pub(crate) verified: Vec<bool>,
    /// The calls that [`Module::define`] could not check yet, by their callees.
    pub(crate) open_calls: FxHashMap<SymbolId, Vec<OpenCall>>,
    /// Whether a call may differ from the signature of its callee, as it may in C.
    pub has_unchecked_calls: bool,
    /// The target that the module was written for.
    pub triple: Option<String>,
    /// The path of the file that it was made from. Its last part is the object's file symbol.
    pub source: Option<Box<[u8]>>,
    /// The names and versions of the tools that made it, for the object's `.comment`.
    pub producers: Vec<Box<[u8]>>,
    /// Assembly that stands outside any function, a line or a few at a time, with their places.
    pub assembly: Vec<(Box<str>, Location)>,
    /// The functions that run before `main`, each with its priority, lowest first.
    pub constructors: Vec<(u16, SymbolId)>,
    /// The functions that run at exit, each with its priority, highest first.
    pub destructors: Vec<(u16, SymbolId)>,
    /// The checks of control flow that all its code must be ready for.
    pub protections: Protections,
    /// What the optimizer may do throughout it.
    pub liberties: Liberties,
    /// What a debugger is told of its source.
    pub debug: crate::debug::Info,
}

impl Module {
    /// An empty module.
    pub fn new() -> Module {
        Module::default()
    }

    /// The symbol called `name`. A new one is external and imported.
    pub fn declare(&mut self, name: impl AsRef<[u8]>) -> SymbolId {
        let name = name.as_ref();
        self.find(name).unwrap_or_else(|| {
            let id = SymbolId(self.symbols.len() as u32);
            self.names.insert(name.into(), id);
            self.symbols.push(Symbol {
                name: name.into(),
                shader: None,
                attributes: Vec::new(),
                declared: None,
                linkage: Linkage::External,
                visibility: Visibility::Default,
                dso_local: false,
                thread_local: false,
                tls_model: TlsModel::GeneralDynamic,
                indirect: false,
                align: None,
                section: None,
                comdat: None,
                nodeduplicate: false,
                retained: false,
                excluded: false,
                nobits: false,
                associated: None,
                large: false,
                direct: false,
                nonlazybind: false,
                traits: Traits::empty(),
                definition: Definition::Imported,
                location: Location::UNKNOWN,
            });
            id
        })
    }

    /// Defines `name` as a global variable.
    pub fn define_data(&mut self, name: impl AsRef<[u8]>, data: Data) -> Result<SymbolId> {
        self.define_as(name.as_ref(), Definition::Data(data))
    }

    pub(crate) fn define_as(&mut self, name: &[u8], definition: Definition) -> Result<SymbolId> {
        let id = self.declare(name);
        let symbol = &mut self[id];
        if !matches!(symbol.definition, Definition::Imported) {
            return Err(symbol.error(Error::invalid, "is defined twice"));
        }
        symbol.definition = definition;
        Ok(id)
    }

    /// The symbol called `name`, if there is one.
    #[inline]
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.names.get(name.as_ref()).copied()
    }

    /// Every symbol, in the order of declaration.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = (SymbolId, &Symbol)> {
        self.symbols.iter().enumerate().map(|(index, symbol)| (SymbolId(index as u32), symbol))
    }

    /// The body of the function `id`.
    pub fn function(&self, id: SymbolId) -> Option<&Function> {
        match &self.symbols.get(id.index())?.definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Whether the definition of `id` here is as good as the one that the program will have.
    pub fn is_definitive(&self, id: SymbolId) -> bool {
        let symbol = &self[id];
        let is_strong = !matches!(symbol.linkage, Linkage::Weak | Linkage::Common);
        symbol.traits.intersects(Traits::ODR | Traits::ALWAYSINLINE)
            || is_strong && (symbol.is_bound() || self.liberties.contains(Liberties::OWN_DEFINITIONS))
    }

    /// Turns each of the symbols `ids`, which nothing refers to, into an import.
    pub(crate) fn discard(&mut self, ids: &[SymbolId]) {
        for &id in ids {
            let symbol = &mut self[id];
            symbol.definition = Definition::Imported;
            symbol.linkage = Linkage::External;
            symbol.visibility = Visibility::Default;
            symbol.indirect = false;
            symbol.comdat = None;
            symbol.traits = Traits::empty();
        }
    }

    /// The symbol and the offset that `id` stands for once aliases are followed, unless they form a cycle.
    pub fn resolve(&self, mut id: SymbolId) -> Option<(SymbolId, i64)> {
        let mut total = 0i64;
        for _ in 0..=self.symbols.len() {
            let Definition::Alias(next, offset) = self.symbols.get(id.index())?.definition else {
                return Some((id, total));
            };
            id = next;
            total = total.wrapping_add(offset);
        }
        None
    }
}

impl std::ops::Index<SymbolId> for Module {
    type Output = Symbol;

    #[inline]
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }
}

impl std::ops::IndexMut<SymbolId> for Module {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        if let Some(verified) = self.verified.get_mut(id.index()) {
            *verified = false;
        }
        &mut self.symbols[id.index()]
    }
}
