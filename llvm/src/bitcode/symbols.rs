//! The records of variables, functions, aliases and indirect functions: how each is declared, and its properties.

use super::codes::module as code;
use super::outline::{Outline, Record};
use super::stream::{damaged, text};
use crate::table::PROPERTIES;
use crate::translate::symbol::{Declaration, Properties};
use gisel::{Align, Error, Linkage, Location, Result, TlsModel, Traits, Visibility};

/// Where the records of one kind have the fields that all kinds have. A field that a kind lacks is past its end.
struct Fields {
    linkage: usize,
    visibility: usize,
    thread_local: usize,
    dso_local: usize,
    align: usize,
    section: usize,
    comdat: usize,
    partition_size: usize,
}

const NONE: usize = usize::MAX;
const ALIAS: Fields = Fields {
    linkage: 5,
    visibility: 6,
    thread_local: 8,
    dso_local: 10,
    align: NONE,
    section: NONE,
    comdat: NONE,
    partition_size: 12,
};
const IFUNC: Fields = Fields { thread_local: NONE, dso_local: 7, partition_size: 9, ..ALIAS };
const VARIABLE: Fields = Fields {
    linkage: 5,
    visibility: 8,
    thread_local: 9,
    dso_local: 15,
    align: 6,
    section: 7,
    comdat: 13,
    partition_size: 17,
};
const FUNCTION: Fields = Fields {
    linkage: 5,
    visibility: 9,
    thread_local: NONE,
    dso_local: 17,
    align: 7,
    section: 8,
    comdat: 14,
    partition_size: 20,
};

/// The type of a variable's contents, or of a function.
pub const TYPE: usize = 2;

/// The fields of a variable. The first has whether it is constant, and from its third bit on the address space.
pub mod variable {
    pub const FLAGS: usize = 3;
    pub const INITIALIZER: usize = 4;
    pub const EXTERNALLY_INITIALIZED: usize = 11;
    pub const ATTRIBUTES: usize = 14;
    pub const SANITIZERS: usize = 18;
    pub const CODE_MODEL: usize = 19;
}

pub mod function {
    pub const CONVENTION: usize = 3;
    pub const IS_DECLARATION: usize = 4;
    pub const ATTRIBUTES: usize = 6;
    pub const COLLECTOR: usize = 10;
    pub const UNNAMED_ADDRESS: usize = 11;
    pub const PROLOGUE: usize = 12;
    pub const PREFIX: usize = 15;
    pub const PERSONALITY: usize = 16;
    pub const ADDRESS_SPACE: usize = 18;
}

/// The fields of an alias or an indirect function.
pub mod alias {
    pub const ADDRESS_SPACE: usize = 3;
    pub const TARGET: usize = 4;
}

const TAGGED_MEMORY: u64 = 4;
const LOCAL_UNNAMED_ADDRESS: u64 = 2;
const LARGE_CODE_MODEL: u64 = 5;
const TLS_MODELS: [&str; 4] = ["generaldynamic", "localdynamic", "initialexec", "localexec"];

pub fn is_symbol(record: &Record) -> bool {
    matches!(record.code, code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC)
}

fn fields(record: Record) -> &'static Fields {
    match record.code {
        code::VARIABLE => &VARIABLE,
        code::FUNCTION => &FUNCTION,
        code::ALIAS => &ALIAS,
        _ => &IFUNC,
    }
}

pub fn address_space(record: Record) -> u64 {
    match record.code {
        code::VARIABLE => record.get(variable::FLAGS) >> 2,
        code::FUNCTION => record.get(function::ADDRESS_SPACE),
        _ => record.get(alias::ADDRESS_SPACE),
    }
}

pub fn declaration(record: Record) -> Result<Declaration> {
    let fields = fields(record);
    let unknown = || damaged("this symbol has an unknown binding", record.at);
    let mut declaration = Declaration {
        external: record.code == code::VARIABLE && record.get(variable::INITIALIZER) == 0,
        ..Declaration::default()
    };
    match record.get(fields.linkage) {
        0 => {}
        2 => declaration.appending = true,
        3 => declaration.linkage = Linkage::Internal,
        7 | 16 => declaration.linkage = Linkage::Weak,
        17 => declaration.weaken(Traits::ODR),
        18 => declaration.weaken(Traits::DISCARDABLE),
        19 => declaration.weaken(Traits::DISCARDABLE | Traits::ODR),
        8 => declaration.linkage = Linkage::Common,
        9 => declaration.linkage = Linkage::Private,
        12 => declaration.available_externally = true,
        _ => return Err(unknown()),
    }
    declaration.visibility = *Visibility::ALL.get(record.get(fields.visibility) as usize).ok_or_else(unknown)?;
    // The text leaves the word out where it follows from the others.
    let is_implied = declaration.visibility != Visibility::Default
        || matches!(declaration.linkage, Linkage::Internal | Linkage::Private);
    declaration.dso_local = record.get(fields.dso_local) != 0 && !is_implied;
    if let Some(model) = record.get(fields.thread_local).checked_sub(1) {
        let model = TLS_MODELS.get(model as usize).and_then(|name| TlsModel::named(name.as_bytes()));
        declaration.thread_local = Some(model.ok_or_else(unknown)?);
    }
    if record.code == code::VARIABLE {
        declaration.traits.set(Traits::USED, record.get(variable::EXTERNALLY_INITIALIZED) != 0);
        declaration.address_space = address_space(record).try_into().map_err(|_| unknown())?;
    }
    Ok(declaration)
}

/// The alignment that is written as one more than its logarithm, or as 0 for none.
#[inline]
pub fn alignment(field: u64, at: Location) -> Result<Option<Align>> {
    let Some(logarithm) = field.checked_sub(1) else { return Ok(None) };
    let align = Align::new(1u64.unbounded_shl(logarithm.try_into().unwrap_or(u32::MAX)));
    align.map(Some).ok_or_else(|| Error::unsupported("an alignment is a power of two up to 2^29").at(at))
}

/// The sections and the comdats, which symbols refer to by number.
pub struct Places<'t> {
    sections: Vec<Vec<u8>>,
    comdats: Vec<&'t [u8]>,
}

impl<'t> Places<'t> {
    pub fn new(outline: &Outline<'t>) -> Result<Places<'t>> {
        Ok(Places {
            sections: outline.records_of(code::SECTION).map(|record| text(record.operands)).collect(),
            comdats: outline.records_of(code::COMDAT).map(|record| outline.name(record)).collect::<Result<_>>()?,
        })
    }

    /// All the properties of a symbol but its attachments.
    pub fn properties(&self, record: Record) -> Result<Properties> {
        let fields = fields(record);
        let is_function = record.code == code::FUNCTION;
        let is_variable = record.code == code::VARIABLE;
        let words = [
            ("partition", record.get(fields.partition_size) != 0),
            ("gc", is_function && record.get(function::COLLECTOR) != 0),
            ("prefix", is_function && record.get(function::PREFIX) != 0),
            ("prologue", is_function && record.get(function::PROLOGUE) != 0),
            ("sanitize_memtag", is_variable && record.get(variable::SANITIZERS) & TAGGED_MEMORY != 0),
        ];
        for (word, _) in words.into_iter().filter(|word| word.1) {
            PROPERTIES.effect(word.as_bytes(), record.at)?;
        }
        let code_model = Some(record.get(variable::CODE_MODEL)).filter(|&model| is_variable && model != 0);
        Ok(Properties {
            align: alignment(record.get(fields.align), record.at)?,
            section: numbered(&self.sections, record, fields.section)?,
            comdat: numbered(&self.comdats, record, fields.comdat)?,
            is_large: code_model.map(|model| model == LARGE_CODE_MODEL),
            has_local_address: is_function && record.get(function::UNNAMED_ADDRESS) == LOCAL_UNNAMED_ADDRESS,
            attachments: Vec::new(),
        })
    }
}

/// The one of `names` that the field at `index` counts from 1, if any.
fn numbered(names: &[impl AsRef<[u8]>], record: Record, index: usize) -> Result<Option<Box<[u8]>>> {
    let Some(number) = record.get(index).checked_sub(1) else { return Ok(None) };
    let name =
        names.get(number as usize).ok_or_else(|| damaged("this symbol names no section or comdat", record.at))?;
    Ok(Some(name.as_ref().into()))
}
