//! What functions, variables and aliases have in common: a name, a binding and a place in the object.

use super::Translator;
use super::comdat::Selection;
use super::metadata::Attachment;
use gisel::{Align, Definition, Error, Linkage, Location, Result, SymbolId, TlsModel, Traits, Visibility};
use std::borrow::Cow;

/// A name that starts with this byte asks for no mangling, and ELF has none.
const UNMANGLED: u8 = 1;

/// The name in the object of the global that LLVM calls `name`.
#[inline]
pub fn object_name(name: Cow<[u8]>) -> Cow<[u8]> {
    if name.first() == Some(&UNMANGLED) { name[1..].to_vec().into() } else { name }
}

/// What is known of a symbol when it is declared.
pub struct Declaration {
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub thread_local: Option<TlsModel>,
    pub appending: bool,
    /// It is a variable with no initializer.
    pub external: bool,
    /// Its definition is only a copy of one elsewhere.
    pub available_externally: bool,
    pub address_space: u32,
    pub traits: Traits,
}

impl Default for Declaration {
    fn default() -> Declaration {
        Declaration {
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            thread_local: None,
            appending: false,
            external: false,
            available_externally: false,
            address_space: 0,
            traits: Traits::empty(),
        }
    }
}

impl Declaration {
    /// Makes it one of LLVM's weak definitions, which have `traits` besides.
    pub fn weaken(&mut self, traits: Traits) {
        self.linkage = Linkage::Weak;
        self.traits |= traits;
    }
}

/// Which of the [`Properties`] a row of the table stands for.
#[derive(Clone, Copy)]
pub enum Property {
    Align,
    Section,
    Comdat,
    CodeModel,
    AddressSpace,
    LocalAddress,
}

/// What a function or a variable may have besides its declaration and its attributes.
#[derive(Default)]
pub struct Properties {
    pub align: Option<Align>,
    pub section: Option<Box<[u8]>>,
    pub comdat: Option<Box<[u8]>>,
    /// Whether its own code model, if it has one, is the large one.
    pub is_large: Option<bool>,
    /// Whether it has `local_unnamed_addr`.
    pub has_local_address: bool,
    pub attachments: Vec<Attachment>,
}

impl Translator {
    pub fn declare(&mut self, name: &[u8], declaration: &Declaration, at: Location) -> Result<SymbolId> {
        let count = self.module.symbols().len();
        let id = self.module.declare(name);
        if id.index() < count {
            return Err(Error::invalid(format!("`@{}` is defined twice", String::from_utf8_lossy(name))).at(at));
        }
        let symbol = &mut self.module[id];
        symbol.linkage = declaration.linkage;
        symbol.visibility = declaration.visibility;
        symbol.location = at;
        symbol.traits = declaration.traits;
        symbol.dso_local = declaration.dso_local;
        symbol.thread_local = declaration.thread_local.is_some();
        symbol.tls_model = declaration.thread_local.unwrap_or(TlsModel::GeneralDynamic);
        if declaration.address_space != 0 {
            symbol.shader_mut().address_space = declaration.address_space;
        }
        Ok(id)
    }

    /// Gives the symbol `id` the properties that mean the same for a function and for a variable.
    pub(super) fn apply_properties(&mut self, id: SymbolId, properties: Properties) {
        let symbol = &mut self.module[id];
        symbol.align = properties.align;
        symbol.section = properties.section.filter(|name| !name.is_empty());
        symbol.nodeduplicate =
            properties.comdat.as_deref().and_then(|name| self.selections.get(name)) == Some(&Selection::All);
        symbol.comdat = properties.comdat;
        for attachment in properties.attachments {
            self.attachments.push((id, attachment));
        }
    }

    /// Gives a symbol to a block of `function` whose address is taken. Bodies cannot add symbols, so this comes first.
    pub fn declare_label(&mut self, function: SymbolId, block: &[u8], at: Location) {
        let labels = self.labels.entry(function).or_default();
        if labels.contains_key(block) || !matches!(self.module[function].definition, Definition::Deferred) {
            return;
        }
        let id = self.module.declare([self.module[function].name(), b" block ", block].concat());
        let symbol = &mut self.module[id];
        symbol.linkage = Linkage::Private;
        symbol.definition = Definition::Label;
        symbol.location = at;
        labels.insert(block.into(), id);
        self.module[function].traits |= Traits::USED;
    }

    /// The symbol that [`Translator::declare_label`] has given to a block.
    pub fn label(&self, function: SymbolId, block: &[u8], at: Location) -> Result<SymbolId> {
        let label = self.labels.get(&function).and_then(|labels| labels.get(block));
        label.copied().ok_or_else(|| Error::invalid("this function has no body").at(at))
    }
}
