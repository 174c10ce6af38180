//! Sections and subsections, and which of them is current.

use super::run::Run;
use super::symbols::NameId;
use super::{Assembler, Cursor};
use crate::native::object::Wish;
use crate::native::{Declared, Group, Image, Linking, Section, SectionKind};
use crate::{Align, Error, Result, SymbolId};
use object::elf;
use rustc_hash::FxHashMap;

/// The flags and the type that a section has by its name, or by the start of that.
const KNOWN: [(&str, &str, elf::SectionType); 20] = [
    (".text", "ax", elf::SHT_PROGBITS),
    (".init", "ax", elf::SHT_PROGBITS),
    (".fini", "ax", elf::SHT_PROGBITS),
    (".ltext", "axl", elf::SHT_PROGBITS),
    (".rodata", "a", elf::SHT_PROGBITS),
    (".rodata1", "a", elf::SHT_PROGBITS),
    (".lrodata", "al", elf::SHT_PROGBITS),
    (".data", "aw", elf::SHT_PROGBITS),
    (".data1", "aw", elf::SHT_PROGBITS),
    (".ldata", "awl", elf::SHT_PROGBITS),
    (".ctors", "aw", elf::SHT_PROGBITS),
    (".dtors", "aw", elf::SHT_PROGBITS),
    (".bss", "aw", elf::SHT_NOBITS),
    (".lbss", "awl", elf::SHT_NOBITS),
    (".tdata", "awT", elf::SHT_PROGBITS),
    (".tbss", "awT", elf::SHT_NOBITS),
    (".init_array", "aw", elf::SHT_INIT_ARRAY),
    (".fini_array", "aw", elf::SHT_FINI_ARRAY),
    (".preinit_array", "aw", elf::SHT_PREINIT_ARRAY),
    (".note", "", elf::SHT_NOTE),
];

const TYPES: [(&str, elf::SectionType); 7] = [
    ("progbits", elf::SHT_PROGBITS),
    ("nobits", elf::SHT_NOBITS),
    ("note", elf::SHT_NOTE),
    ("init_array", elf::SHT_INIT_ARRAY),
    ("fini_array", elf::SHT_FINI_ARRAY),
    ("preinit_array", elf::SHT_PREINIT_ARRAY),
    ("unwind", elf::SHT_X86_64_UNWIND),
];

/// What tells one section from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    name: Vec<u8>,
    group: Option<Group>,
    /// The name of the symbol whose section it is kept and ordered with.
    partner: Option<Vec<u8>>,
    unique: Option<i64>,
}

/// What a directive says of a section.
#[derive(Default)]
struct Request {
    key: Key,
    flags: String,
    elf_type: Option<elf::SectionType>,
    entry_size: u32,
}

pub struct Home {
    pub wish: Wish<'static>,
    pub partner: Option<NameId>,
}

#[derive(Clone, Copy, Default)]
enum Current {
    /// The run of the function's statement that is being read.
    #[default]
    Host,
    Run(usize),
}

#[derive(Default)]
pub struct Sections {
    pub homes: Vec<Home>,
    by_key: FxHashMap<Key, usize>,
    /// The run of each section and subsection.
    runs: FxHashMap<(usize, i64), usize>,
    /// The current one and the one before it.
    last_two: [Current; 2],
    pushed: Vec<[Current; 2]>,
    /// The function that is being read, the run of its statement, and its section.
    host: Option<(SymbolId, usize, Wish<'static>)>,
}

impl Request {
    fn named(name: &[u8]) -> Request {
        Request { key: Key { name: name.into(), ..Key::default() }, ..Request::default() }
    }

    fn wish(&self, number: usize) -> Wish<'static> {
        use SectionKind::*;
        let name = &self.key.name;
        let is_within = |stem: &str| matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]));
        let known = KNOWN
            .iter()
            .find(|row| is_within(row.0) && (row.1 != "ax" || row.0 == ".text" || *name == *row.0.as_bytes()));
        let has = |flag| self.flags.contains(flag) || known.is_some_and(|row| row.1.contains(flag));
        let elf_type = self.elf_type.or(known.map(|row| row.2)).unwrap_or(elf::SHT_PROGBITS);
        let is_blank = elf_type == elf::SHT_NOBITS;
        let kind = match elf_type {
            _ if !has('a') && has('e') => Excluded,
            _ if !has('a') => Unloaded,
            _ if has('x') => Text,
            _ if has('T') && is_blank => ThreadZeros,
            _ if has('T') => ThreadData,
            elf::SHT_INIT_ARRAY | elf::SHT_PREINIT_ARRAY => Constructors,
            elf::SHT_FINI_ARRAY => Destructors,
            _ if has('w') && is_blank => Zeros,
            _ if has('w') => Data,
            _ if is_blank => ReadOnlyZeros,
            _ => ReadOnly,
        };
        let usual_type = Section::of(name, kind, Align::ONE, Default::default()).elf_type();
        let declared = Declared {
            elf_type: (elf_type != usual_type && !is_blank).then_some(elf_type.0),
            is_writable: has('w') && matches!(kind, Text | Unloaded | Excluded),
            is_executable: has('x') && kind != Text,
            entry_size: self.entry_size,
            is_strings: has('S'),
            unique: (self.key.unique.is_some() || self.key.partner.is_some()).then_some(number as u32),
        };
        let (group, declared) = (self.key.group.clone(), (declared != Declared::default()).then(|| Box::new(declared)));
        let linking = Linking { group, retained: has('R'), large: has('l'), declared, ..Linking::default() };
        Wish { linking, ..Wish::plain(name.clone(), kind) }
    }
}

impl Assembler<'_> {
    pub(super) fn current_run(&self) -> usize {
        match (self.sections.last_two[0], &self.sections.host) {
            (Current::Run(run), _) | (Current::Host, &Some((_, run, _))) => run,
            (Current::Host, None) => unreachable!("the module's own assembly starts in a section"),
        }
    }

    pub(super) fn is_zeros(&self, run: &Run) -> bool {
        run.home.is_some_and(|(section, _)| self.sections.homes[section].wish.kind.is_zeros())
    }

    pub(super) fn start_in_text(&mut self) {
        self.sections.last_two = [self.run_of(&Request::named(b".text"), 0); 2];
    }

    /// Starts the run of a statement. A section that an earlier one of the same function has left open stays current,
    /// unless that one has only meant to go back to the code.
    pub(super) fn start_in_function(&mut self, function: SymbolId, host: &Wish) -> usize {
        let goes_on = self.sections.host.as_ref().is_some_and(|own| own.0 == function);
        if !goes_on || self.sections.pushed.is_empty() && self.current_wish().name[..] == *b".text" {
            self.sections.last_two = [Current::Host; 2];
            self.sections.pushed.clear();
        }
        self.runs.push(Run::new(None, true));
        let run = self.runs.len() - 1;
        match &mut self.sections.host {
            Some((_, own, _)) if goes_on => *own = run,
            own => {
                let wish = Wish { linking: host.linking.clone(), ..Wish::plain(host.name.to_vec(), host.kind) };
                *own = Some((function, run, wish));
            }
        }
        run
    }

    fn current_wish(&self) -> &Wish<'static> {
        match (self.runs[self.current_run()].home, &self.sections.host) {
            (Some((section, _)), _) => &self.sections.homes[section].wish,
            (None, host) => &host.as_ref().expect("only a statement of a function has no section").2,
        }
    }

    fn run_of(&mut self, request: &Request, subsection: i64) -> Current {
        let host = self.sections.host.as_ref().map(|own| &own.2).filter(|host| {
            request.key == Key { name: host.name.to_vec(), group: host.linking.group.clone(), ..Key::default() }
        });
        if host.is_some() && subsection == 0 {
            return Current::Host;
        }
        let section = match self.sections.by_key.get(&request.key) {
            Some(&known) => known,
            None => {
                let wish = host.cloned().unwrap_or_else(|| request.wish(self.sections.homes.len()));
                let partner = request.key.partner.as_ref().map(|name| self.name_for(name));
                self.sections.homes.push(Home { wish, partner });
                self.sections.by_key.insert(request.key.clone(), self.sections.homes.len() - 1);
                self.sections.homes.len() - 1
            }
        };
        self.subsection(section, subsection)
    }

    fn subsection(&mut self, section: usize, number: i64) -> Current {
        let is_code = self.sections.homes[section].wish.kind == SectionKind::Text;
        Current::Run(*self.sections.runs.entry((section, number)).or_insert_with(|| {
            self.runs.push(Run::new(Some((section, number)), is_code));
            self.runs.len() - 1
        }))
    }

    fn switch_to(&mut self, next: Current) {
        self.sections.last_two = [next, self.sections.last_two[0]];
    }

    /// Does `work` in another section, and comes back.
    fn within(&mut self, request: &Request, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (before, there) = (self.sections.last_two, self.run_of(request, 0));
        self.switch_to(there);
        let result = work(self);
        self.sections.last_two = before;
        result
    }

    /// Does `work` among the common symbols, or else in `.bss`.
    pub(super) fn in_zeros(&mut self, is_common: bool, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let name = if is_common { Image::COMMON } else { b".bss" };
        self.within(&Request { flags: "aw".into(), elf_type: Some(elf::SHT_NOBITS), ..Request::named(name) }, work)
    }

    /// Carries out the directive `name`, if it is one about sections or the file as a whole.
    pub(super) fn section_directive(&mut self, name: &str, s: &mut Cursor) -> Result<bool> {
        let subsection = |a: &mut Self, s: &mut Cursor| if s.is_empty() { Ok(0) } else { a.number(s) };
        let next = match name {
            ".text" | ".data" | ".bss" | ".rodata" | ".tdata" | ".tbss" => {
                let number = subsection(self, s)?;
                self.run_of(&Request::named(name.as_bytes()), number)
            }
            ".section" => self.section(s)?,
            ".pushsection" => {
                self.sections.pushed.push(self.sections.last_two);
                self.section(s)?
            }
            ".popsection" => {
                let popped = self.sections.pushed.pop();
                self.sections.last_two = popped.ok_or_else(|| Error::invalid("no section has been pushed"))?;
                return Ok(true);
            }
            ".previous" => self.sections.last_two[1],
            ".subsection" => {
                let (number, Wish { name, linking, .. }) = (subsection(self, s)?, self.current_wish());
                let key = Key { name: name.to_vec(), group: linking.group.clone(), ..Key::default() };
                match self.runs[self.current_run()].home {
                    Some((section, _)) if self.sections.host.is_none() => self.subsection(section, number),
                    _ => self.run_of(&Request { key, ..Request::default() }, number),
                }
            }
            ".ident" => {
                let text = [s.string()?, vec![0]].concat();
                let request = Request { flags: "MS".into(), entry_size: 1, ..Request::named(Section::COMMENT) };
                return self.within(&request, |a| a.bytes(&text)).map(|()| true);
            }
            // These only tell a debugger or a printer about the source.
            ".file" | ".loc" | ".line" | ".func" | ".endfunc" | ".list" | ".nolist" | ".title" | ".sbttl" => {
                s.take_rest();
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.switch_to(next);
        Ok(true)
    }

    /// Takes `NAME, SUBSECTION, "FLAGS", @TYPE` and what the flags ask for, all of which but the name may be left out.
    fn section(&mut self, s: &mut Cursor) -> Result<Current> {
        let name = |s: &mut Cursor| s.quoted_or(|c| c != ',' && !c.is_ascii_whitespace()).map(Vec::from);
        let (mut request, mut subsection) = (Request::named(&name(s)?), 0);
        let mut goes_on = s.eat(",");
        if goes_on && s.peek() != Some('"') {
            subsection = self.number(s)?;
            goes_on = s.eat(",");
        }
        if goes_on {
            request.flags = String::from_utf8_lossy(&s.string()?).into();
        }
        if let Some(unknown) = request.flags.chars().find(|&flag| !"awxeMSToGRl?".contains(flag)) {
            return Err(Error::unsupported(format!("a section has no flag `{unknown}`")));
        }
        if s.eat(",") {
            let start = *s;
            let word = s.take_while(|c| c != ',').trim_matches(['@', '%', '"', ' ', '\t']);
            let numbered = || super::expression::integer(word)?.try_into().ok().map(elf::SectionType);
            let named = TYPES.iter().find(|row| row.0 == word).map(|row| row.1);
            request.elf_type = Some(named.or_else(numbered).ok_or_else(|| start.expected("the type of a section"))?);
        }
        if request.flags.contains('M') {
            let size = self.further_number(s)?.and_then(|size| size.try_into().ok()).filter(|&size| size > 0);
            request.entry_size = size.ok_or_else(|| s.expected("the size of an entry"))?;
        }
        if request.flags.contains('o') {
            s.expect(",")?;
            request.key.partner = Some(name(s)?).filter(|name| name != b"0");
        }
        if request.flags.contains('G') {
            s.expect(",")?;
            let (name, mut after) = (name(s)?.into(), *s);
            let is_comdat = after.eat(",") && after.keyword("comdat");
            *s = if is_comdat { after } else { *s };
            request.key.group = Some(Group { name, is_comdat });
        } else if request.flags.contains('?') {
            request.key.group = self.current_wish().linking.group.clone();
        }
        if s.eat(",") {
            s.expect("unique")?;
            request.key.unique = self.further_number(s)?;
        }
        Ok(self.run_of(&request, subsection))
    }
}
