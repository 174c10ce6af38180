//! Sections, and which one a symbol goes to. Names, types and flags follow LLVM's rules for ELF.

use super::{Fragment, Image};
use crate::{Align, Data, DataRelocation, Linkage, Symbol, SymbolId};
use object::elf;
use std::borrow::Cow;

const SHF_X86_64_LARGE: elf::SectionFlags = elf::SectionFlags(0x1000_0000);
const SHT_LLVM_LINKER_OPTIONS: elf::SectionType = elf::SectionType(0x6fff_4c01);
const SHT_LLVM_OFFLOADING: elf::SectionType = elf::SectionType(0x6fff_4c0b);

/// The sections that only tools read: the maps of coverage, embedded bitcode, and records of the build.
const UNLOADED: [&[u8]; 8] = [
    b"__llvm_covmap",
    b"__llvm_covfun",
    b"__llvm_covdata",
    b"__llvm_covnames",
    b".llvmbc",
    b".llvmcmd",
    Section::DEPENDENT_LIBRARIES,
    Section::COMMAND_LINE,
];

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SectionKind {
    /// Instructions.
    Text,
    /// Constants.
    ReadOnly,
    /// Large constants that are all zeros.
    ReadOnlyZeros,
    /// Variables, and constants that hold addresses.
    Data,
    /// Variables that start as zeros.
    Zeros,
    /// The first contents of each thread's variables.
    ThreadData,
    /// Thread variables that start as zeros.
    ThreadZeros,
    /// The addresses of functions to run before `main`: `.preinit_array` and `.init_array`.
    Constructors,
    /// The addresses of functions to run at exit.
    Destructors,
    /// What tools read, and the program does not have in memory.
    Unloaded,
    /// What the linker reads, and leaves out of the program.
    Excluded,
}

impl SectionKind {
    /// Whether such a section has a size and no contents.
    pub fn is_zeros(self) -> bool {
        matches!(self, SectionKind::Zeros | SectionKind::ThreadZeros | SectionKind::ReadOnlyZeros)
    }

    /// Whether such a section is in the program's memory.
    pub fn is_loaded(self) -> bool {
        !matches!(self, SectionKind::Unloaded | SectionKind::Excluded)
    }
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Group {
    /// Its signature.
    pub name: Box<[u8]>,
    /// Whether the linker keeps only the first group of that name.
    pub is_comdat: bool,
}

/// How the linker treats a section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Linking {
    /// The group that it belongs to.
    pub group: Option<Group>,
    /// Whether it is kept even if nothing refers to it.
    pub retained: bool,
    /// The symbol whose section it is kept, dropped and ordered with.
    pub associated: Option<SymbolId>,
    /// Whether it may lie at any distance from the code.
    pub large: bool,
    /// What assembly has said of it, which neither its name nor its kind tells.
    pub declared: Option<Box<Declared>>,
}

/// The rare properties of a section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Declared {
    /// Its `sh_type`.
    pub elf_type: Option<u32>,
    /// Whether it is writable although it holds code, or is not loaded.
    pub is_writable: bool,
    /// Whether it is marked as code although it is not loaded.
    pub is_executable: bool,
    /// The size of the entries that the linker may merge, or 0.
    pub entry_size: u32,
    /// Whether it holds strings.
    pub is_strings: bool,
    /// A number that keeps it apart from the other sections of its name.
    pub unique: Option<u32>,
}

impl Linking {
    /// That of a section that only goes along with the group of `symbol`.
    pub(super) fn beside(symbol: &Symbol) -> Linking {
        let group = symbol.comdat.clone().map(|name| Group { name, is_comdat: !symbol.nodeduplicate });
        Linking { group, ..Linking::default() }
    }
}

/// A run of code or data that is placed as a whole. Several may have the same name, which the linker then joins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section {
    /// Its ELF name.
    pub name: Vec<u8>,
    /// What it holds.
    pub kind: SectionKind,
    /// How the linker treats it.
    pub linking: Linking,
    /// Its alignment.
    pub align: Align,
    /// Its size. What lies past `contents` is zeros.
    pub size: u64,
    /// Its first bytes, and the holes that code leaves.
    pub contents: Fragment,
    /// The addresses that its variables hold.
    pub addresses: Vec<DataRelocation>,
}

/// Whether `name` is `prefix`, or that with a dot and more after it.
fn is_within(name: &[u8], prefix: &str) -> bool {
    matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]))
}

impl Section {
    /// The section that names libraries for the linker to add, each with a NUL after it.
    pub const DEPENDENT_LIBRARIES: &'static [u8] = b".deplibs";
    /// The section that has the compiler's command line.
    pub const COMMAND_LINE: &'static [u8] = b".GCC.command.line";
    /// The section that names the tools which made the object.
    pub const COMMENT: &'static [u8] = b".comment";
    /// The section that has keys and values for the linker.
    pub const LINKER_OPTIONS: &'static [u8] = b".linker-options";

    /// A section that has `contents` and no symbols.
    pub(in crate::native) fn of(name: &[u8], kind: SectionKind, align: Align, contents: Fragment) -> Section {
        let (linking, size) = (Linking::default(), contents.bytes.len() as u64);
        Section { name: name.into(), kind, linking, align, size, contents, addresses: Vec::new() }
    }

    /// Whether a section of this name holds the large data of a code model.
    pub fn is_large(name: &[u8]) -> bool {
        [".lbss", ".ldata", ".lrodata"].iter().any(|prefix| is_within(name, prefix))
    }

    /// The name of the section for the constructors or the destructors of `priority`.
    pub fn of_priority(array: &str, priority: u16) -> Vec<u8> {
        if priority == u16::MAX { array.into() } else { format!("{array}.{priority}").into() }
    }

    /// Whether an object file has it. The others only stand in for the homes of symbols.
    pub fn is_real(&self) -> bool {
        self.name != Image::COMMON && self.name != Image::ABSOLUTE
    }

    fn is_declared(&self, is: fn(&Declared) -> bool) -> bool {
        self.linking.declared.as_deref().is_some_and(is)
    }

    fn has_strings_by_name(&self) -> bool {
        self.name == Section::DEPENDENT_LIBRARIES
            || self.name == Section::COMMAND_LINE
            || matches!(&*self.name, Section::COMMENT | b".debug_str" | b".debug_line_str")
                && self.kind == SectionKind::Unloaded
    }

    /// The size of the entries that the linker may merge, or 0.
    pub fn entry_size(&self) -> u32 {
        self.linking.declared.as_ref().map_or(0, |own| own.entry_size).max(self.has_strings_by_name().into())
    }

    /// Its `sh_type`.
    pub fn elf_type(&self) -> elf::SectionType {
        match self.kind {
            _ if let Some(own) = self.linking.declared.as_ref().and_then(|own| own.elf_type) => elf::SectionType(own),
            _ if self.name.starts_with(b".note") => elf::SHT_NOTE,
            SectionKind::Constructors if self.name.starts_with(b".preinit_array") => elf::SHT_PREINIT_ARRAY,
            SectionKind::Constructors => elf::SHT_INIT_ARRAY,
            SectionKind::Destructors => elf::SHT_FINI_ARRAY,
            kind if kind.is_zeros() => elf::SHT_NOBITS,
            _ if self.name == Section::DEPENDENT_LIBRARIES => elf::SHT_LLVM_DEPENDENT_LIBRARIES,
            _ if self.name == Section::LINKER_OPTIONS => SHT_LLVM_LINKER_OPTIONS,
            _ if self.name == b".llvm.lto" => elf::SHT_LLVM_LTO,
            _ if is_within(&self.name, ".llvm.offloading") => SHT_LLVM_OFFLOADING,
            _ => elf::SHT_PROGBITS,
        }
    }

    /// Its `sh_flags`, each with the letter that assemblers have for it.
    pub fn elf_flags(&self) -> impl Iterator<Item = (elf::SectionFlags, char)> {
        use SectionKind::*;
        let is_writable = matches!(self.kind, Data | Zeros | ThreadData | ThreadZeros | Constructors | Destructors);
        let rows = [
            (self.kind.is_loaded(), elf::SHF_ALLOC, 'a'),
            (self.kind == Excluded, elf::SHF_EXCLUDE, 'e'),
            (is_writable || self.is_declared(|own| own.is_writable), elf::SHF_WRITE, 'w'),
            (self.kind == Text || self.is_declared(|own| own.is_executable), elf::SHF_EXECINSTR, 'x'),
            (self.entry_size() > 0, elf::SHF_MERGE, 'M'),
            (self.has_strings_by_name() || self.is_declared(|own| own.is_strings), elf::SHF_STRINGS, 'S'),
            (matches!(self.kind, ThreadData | ThreadZeros), elf::SHF_TLS, 'T'),
            (self.linking.associated.is_some(), elf::SHF_LINK_ORDER, 'o'),
            (self.linking.group.is_some(), elf::SHF_GROUP, 'G'),
            (self.linking.retained, elf::SHF_GNU_RETAIN, 'R'),
            (self.linking.large, SHF_X86_64_LARGE, 'l'),
        ];
        rows.into_iter().filter(|row| row.0).map(|(_, flag, letter)| (flag, letter))
    }
}

/// Which symbols get a section of their own, although nothing about them asks for one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Splitting {
    pub functions: bool,
    pub data: bool,
}

/// The section that something wants. Things with equal wishes share one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::native) struct Wish<'m> {
    pub name: Cow<'m, [u8]>,
    pub kind: SectionKind,
    pub linking: Linking,
}

impl<'m> Wish<'m> {
    pub fn plain(name: impl Into<Cow<'m, [u8]>>, kind: SectionKind) -> Wish<'m> {
        Wish { name: name.into(), kind, linking: Linking::default() }
    }

    pub fn of_function(symbol: &'m Symbol, splitting: Splitting) -> Wish<'m> {
        Wish::of(symbol, ".text", SectionKind::Text, splitting.functions)
    }

    /// That of constants which only the function `symbol` uses.
    pub fn beside(symbol: &Symbol, usual: &'static str, splitting: Splitting) -> Wish<'m> {
        let name = if splitting.functions { named_after(usual, symbol) } else { usual.as_bytes().into() };
        Wish { name, kind: SectionKind::ReadOnly, linking: Linking::beside(symbol) }
    }

    /// That of the word through which the tables of exceptions reach `symbol`. gold keeps a section that only
    /// `.eh_frame` refers to if `personality` is in its name, as it is in those of the routines.
    pub fn of_pointer(symbol: &Symbol) -> Wish<'m> {
        Wish::plain(named_after(".data.rel.ro.DW.ref", symbol), SectionKind::Data)
    }

    /// A constant of zeros has no contents if `is_sparse`.
    pub fn of_data(symbol: &'m Symbol, data: &Data, is_zeros: bool, is_sparse: bool, splitting: Splitting) -> Wish<'m> {
        use SectionKind::*;
        let is_blank = is_zeros && symbol.section.is_none();
        // The linker computes a distance, and only an address needs the loader to write it.
        let is_relocated = data.relocations.iter().any(|address| address.minus.is_none());
        let (small, large, kind) = match data.constant {
            _ if symbol.thread_local && is_blank => (".tbss", ".tbss", ThreadZeros),
            _ if symbol.thread_local => (".tdata", ".tdata", ThreadData),
            false if symbol.nobits => (".bss", ".lbss", Zeros),
            true if is_blank && is_sparse => (".rodata", ".lrodata", ReadOnlyZeros),
            true if is_relocated => (".data.rel.ro", ".ldata.rel.ro", Data),
            true => (".rodata", ".lrodata", ReadOnly),
            false if is_blank && symbol.linkage == Linkage::Common && !symbol.large => {
                return Wish::plain(Image::COMMON, Zeros);
            }
            false if is_blank => (".bss", ".lbss", Zeros),
            false => (".data", ".ldata", Data),
        };
        let kind = if symbol.excluded { Excluded } else { symbol.section.as_deref().and_then(kind_of).unwrap_or(kind) };
        let mut wish = Wish::of(symbol, if symbol.large { large } else { small }, kind, splitting.data);
        wish.linking.large = symbol.large && matches!(kind, ReadOnly | ReadOnlyZeros | Data | Zeros);
        wish
    }

    /// What the linker may keep or drop by itself gets a section that is named after it.
    fn of(symbol: &'m Symbol, usual: &'static str, kind: SectionKind, is_split: bool) -> Wish<'m> {
        let linking = Linking { retained: symbol.retained, associated: symbol.associated, ..Linking::beside(symbol) };
        let name = match symbol.section.as_deref() {
            // A name such as `.text.hot.` is only a prefix.
            Some(name) if is_split && name.starts_with(b".text.") && name.ends_with(b".") => {
                [name, symbol.name()].concat().into()
            }
            Some(name) => name.into(),
            None if linking == Linking::default() && !is_split => usual.as_bytes().into(),
            None => named_after(usual, symbol),
        };
        Wish { name, kind, linking }
    }
}

fn named_after(prefix: &str, symbol: &Symbol) -> Cow<'static, [u8]> {
    [prefix.as_bytes(), b".", symbol.name()].concat().into()
}

/// The kind that a section has by its name, whatever is put in it.
fn kind_of(name: &[u8]) -> Option<SectionKind> {
    let is_of = |section: &str, letters: &str| {
        let is_linkonce = |family: &str| name.starts_with(format!(".{family}.linkonce.{letters}.").as_bytes());
        is_within(name, section) || is_linkonce("gnu") || is_linkonce("llvm")
    };
    Some(match name {
        _ if UNLOADED.contains(&name) => SectionKind::Unloaded,
        Section::LINKER_OPTIONS => SectionKind::Excluded,
        _ if !name.starts_with(b".") => return None,
        _ if is_within(name, ".init_array") || is_within(name, ".preinit_array") => SectionKind::Constructors,
        _ if is_within(name, ".fini_array") => SectionKind::Destructors,
        _ if is_of(".bss", "b") || is_of(".sbss", "sb") => SectionKind::Zeros,
        _ if is_of(".tdata", "td") => SectionKind::ThreadData,
        _ if is_of(".tbss", "tb") => SectionKind::ThreadZeros,
        _ => return None,
    })
}
