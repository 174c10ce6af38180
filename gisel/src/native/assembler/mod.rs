//! The half of the assembler that is the same on every target: statements, macros, expressions, symbols, sections and
//! the directives of GNU's assembler for ELF. A target adds its [`InstructionSet`].
//!
//! One assembler reads all the text of a module, in the order of LLVM's output: the module's own assembly, and then the
//! statements of each function. A macro, a symbol or a section of one therefore serves those after it.
//!
//! ```text
//! text ─> statements ─> runs of bytes, with gaps and holes ─> relax ─> lay out ─> link
//! ```
//!
//! A *run* is what is placed as a whole: a subsection, or one statement of a function. As in the code buffer, whatever
//! has no size yet leaves a *gap* in it. An expression that has no value yet leaves a *hole*, which is filled or
//! becomes a relocation once the image is laid out.

mod conditions;
mod cursor;
mod data;
mod expression;
mod frames;
mod functions;
mod link;
mod macros;
mod relax;
mod run;
mod sections;
mod source;
mod symbols;

pub use cursor::Cursor;
pub use expression::{Expression, Operator};
pub(super) use functions::{Encoded, image};
pub(super) use link::Room;

use super::ObjectFormat;
use crate::{Error, Location, Module, Result, SymbolId};
use run::Run;
use source::{Origin, Source};

/// How the linker fills a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hole {
    /// Its size in bytes. It holds a little-endian number.
    pub size: u8,
    /// Whether it holds the distance from its own start.
    pub is_relative: bool,
    /// Whether the number must fit with its sign. Otherwise it may fit with or without.
    pub is_signed: bool,
    /// The target's own number for what the instruction does with it. That of data is 0.
    pub usage: u8,
}

impl Hole {
    /// A number or an address in data.
    pub const fn data(size: u8) -> Hole {
        Hole { size, is_relative: false, is_signed: false, usage: 0 }
    }

    /// Whether it can hold `value`.
    pub fn holds(self, value: i64) -> bool {
        let Some(sign) = (8 * u32::from(self.size)).checked_sub(1) else { return true };
        (-1..=i64::from(!self.is_signed)).contains(&(value >> sign))
    }
}

/// A word that follows a symbol and `@`, and asks for another address than the symbol's own, as `GOTPCREL` does.
#[derive(Debug, PartialEq, Eq)]
pub struct Modifier {
    /// The word, in any case.
    pub name: &'static str,
    /// Whether its symbol is a thread-local variable.
    pub is_thread_local: bool,
}

/// What a target's assembly has of its own.
pub struct InstructionSet {
    /// What starts a comment, besides `//` and `/*`.
    pub comment: &'static str,
    /// Assembles an instruction, or a directive that not every target has.
    pub statement: fn(&mut Assembler, Cursor) -> Result<()>,
    /// The words that may follow a symbol and `@`.
    pub modifiers: &'static [Modifier],
    /// The ELF relocation that fills `hole` from a symbol with this name and modifier.
    pub relocation: fn(hole: Hole, name: &[u8], modifier: Option<&Modifier>) -> Option<u32>,
    /// The hole that ends the longest form of a jump, and is measured from that end.
    pub far_jump: Hole,
    /// A register, by the name that `.cfi_` directives have for it.
    pub dwarf_register: fn(name: &str) -> Option<super::DwarfRegister>,
    /// The instruction of one byte that does nothing. Code that is aligned with it gets longer ones.
    pub short_nop: Option<u8>,
    /// The size of `.word`.
    pub word: u8,
    /// Whether `.align` takes a power of two, and not a number of bytes.
    pub aligns_by_powers: bool,
}

/// The state of the assembly of one module.
pub struct Assembler<'m> {
    module: &'m Module,
    set: &'static InstructionSet,
    format: &'static ObjectFormat,
    /// Whether instructions are in the second of the target's syntaxes, which is Intel's on x86.
    pub is_second_syntax: bool,
    /// The texts that are being read: the input, and then each expansion that has not ended.
    sources: Vec<Source>,
    /// The statement that is being assembled.
    origin: Origin,
    /// How many statements of functions have been read.
    inline_statements: usize,
    runs: Vec<Run>,
    /// The size of all runs but for their gaps.
    contents: u64,
    conditions: Vec<conditions::Condition>,
    macros: macros::Macros,
    nodes: Vec<expression::Node>,
    names: symbols::Names,
    sections: sections::Sections,
    frames: frames::Frames,
}

/// A statement of a function, which has been assembled into a run of its own.
#[derive(Clone, Copy)]
struct Inline(usize);

impl<'m> Assembler<'m> {
    fn new(module: &'m Module, set: &'static InstructionSet, format: &'static ObjectFormat) -> Self {
        Assembler {
            module,
            set,
            format,
            is_second_syntax: false,
            sources: Vec::new(),
            origin: Origin::default(),
            inline_statements: 0,
            runs: Vec::new(),
            contents: 0,
            conditions: Vec::new(),
            macros: Default::default(),
            nodes: Vec::new(),
            names: Default::default(),
            sections: Default::default(),
            frames: Default::default(),
        }
    }

    /// Reads the module's own assembly.
    fn read_module(&mut self) -> Result<()> {
        let (mut text, mut locations) = (String::new(), Vec::new());
        for (lines, location) in &self.module.assembly {
            text.extend([lines, "\n"]);
            locations.extend(lines.split('\n').map(|_| *location));
        }
        self.start_in_text();
        self.read(&text, &locations)
    }

    /// Reads a statement of `function`, which lies in the section that `host` asks for.
    fn read_inline(
        &mut self,
        function: SymbolId,
        host: &super::object::Wish,
        statement: &super::buffer::Statement,
    ) -> Result<Inline> {
        let run = self.start_in_function(function, host);
        self.origin.function = Some(function);
        self.is_second_syntax = statement.is_second_syntax;
        self.inline_statements += 1;
        let text = statement.text.replace(super::inline::UNIQUE_NUMBER, &self.inline_statements.to_string());
        self.read(&text, &[statement.location])?;
        Ok(Inline(run))
    }

    /// Assembles `text`, whose lines have `locations`. The last of those serves for the rest.
    fn read(&mut self, text: &str, locations: &[Location]) -> Result<()> {
        self.sources.push(Source::new(text, self.set.comment, 0));
        while let Some(line) = self.next_line() {
            let last = locations.len().saturating_sub(1);
            self.origin.location = locations.get(self.sources[0].line.min(last)).copied().unwrap_or_default();
            self.origin.line = line.clone();
            self.statement(Cursor::new(&line)).map_err(|error| self.blame(&self.origin, error))?;
        }
        match self.conditions.is_empty() {
            true => Ok(()),
            false => Err(self.blame(&self.origin, Error::invalid("an `.if` before it has no `.endif`"))),
        }
    }

    fn statement(&mut self, mut s: Cursor) -> Result<()> {
        while let Some(name) = s.label() {
            if !self.is_skipping() {
                self.define_label(&name)?;
            }
        }
        let (whole, word) = (s, s.word());
        if let Some(done) = self.condition(word, s) {
            return done;
        } else if whole.is_empty() || self.is_skipping() {
            return Ok(());
        } else if !word.is_empty() && !s.clone().eat("==") && s.eat("=") {
            return self.assign(word.as_bytes(), s);
        } else if let Some(done) = self.invoke(word, s) {
            return done;
        }
        if word.starts_with('.') {
            let name = word.to_ascii_lowercase();
            let families = [
                Self::data_directive,
                Self::symbol_directive,
                Self::section_directive,
                Self::frame_directive,
                Self::macro_directive,
            ];
            for family in families {
                if family(self, &name, &mut s)? {
                    return s.expect_end();
                }
            }
        }
        (self.set.statement)(self, whole)
    }

    /// `error`, with the statement that it is about.
    #[cold]
    fn blame(&self, origin: &Origin, error: Error) -> Error {
        const LONGEST_QUOTE: usize = 100;
        let words = origin.line.split_whitespace().collect::<Vec<_>>().join(" ");
        let quote = &words[..words.floor_char_boundary(LONGEST_QUOTE)];
        let mut blamed = Error::new(error.kind(), format!("cannot assemble `{quote}`: {}", error.message()));
        if let Some(help) = error.help() {
            blamed = blamed.with_help(help);
        }
        match origin.function.map(|id| &self.module[id]) {
            Some(function) => blamed.at(origin.location).at(function.location).in_function(function.name()),
            None => blamed.at(origin.location),
        }
    }
}
