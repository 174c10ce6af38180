//! The input file, and which language it is in.

use crate::options::Choice;
use gisel::text::Scanner;
use gisel::{BodyReader, Error, Location, Module, Program, Result, SymbolId, Vocabulary};
use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};

pub struct Input {
    pub path: PathBuf,
    pub text: Box<dyn Deref<Target = [u8]> + Sync>,
}

impl Input {
    /// Maps a file, since copying it would take a tenth of the compile time. A pipe has to be read.
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> std::io::Result<Input> {
        let (path, mut source): (_, Box<dyn Read>) =
            match (path != Path::new("-")).then(|| File::open(path)).transpose()? {
                Some(file) if file.metadata()?.is_file() => {
                    // SAFETY: as with any compiler, the input must not change while it is compiled.
                    return Ok(Input { path: path.into(), text: Box::new(unsafe { memmap2::Mmap::map(&file) }?) });
                }
                Some(file) => (path.into(), Box::new(file)),
                None => ("<stdin>".into(), Box::new(std::io::stdin())),
            };
        let mut text = Vec::new();
        source.by_ref().take(Location::MAX_TEXT as u64 + 1).read_to_end(&mut text)?;
        Ok(Input { path, text: Box::new(text) })
    }

    /// The extension decides. Without a known one, gMIR is told by its first word.
    pub fn is_gmir(&self) -> Result<bool> {
        let refuse =
            |what: &str, help: &str| Err(Error::unsupported(format!("this is {what}, not IR text")).with_help(help));
        match self.path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            _ if self.text.starts_with(b"BC\xc0\xde") => {
                refuse("LLVM bitcode", "`llvm-dis-22` turns it into a .ll file")
            }
            Some("c" | "cc" | "cpp") => refuse("C or C++ source", "`clang-22 -S -emit-llvm` turns it into a .ll file"),
            Some("gmir") => Ok(true),
            Some("ll") => Ok(false),
            _ => Ok(matches!(
                Scanner::new(&self.text)?.word(),
                b"gmir" | b"function" | b"import" | b"variable" | b"constant" | b"alias" | b"label"
            )),
        }
    }

    pub fn parse(&self, choice: &Choice, names: &Vocabulary) -> Result<Parsed<'_>> {
        if !self.is_gmir()? {
            return Ok(Parsed(Box::new(gisel_llvm::read(&self.text, names)?)));
        }
        let mut module = gisel::text::parse(&self.text, names)?;
        module.triple = module.triple.or_else(|| choice.target.clone());
        Ok(Parsed(Box::new(module)))
    }

    /// The place where `string` first stands in quotes.
    pub fn find(&self, string: &str) -> Location {
        memchr::memmem::find(&self.text, format!("\"{string}\"").as_bytes()).map_or(Location::UNKNOWN, Location::at)
    }
}

/// Lets one type stand for the programs of both readers.
pub struct Parsed<'a>(Box<dyn Program + 'a>);

impl Program for Parsed<'_> {
    fn module(&self) -> &Module {
        self.0.module()
    }

    fn bodies(&self) -> BodyReader<'_> {
        self.0.bodies()
    }

    fn size(&self, symbol: SymbolId) -> usize {
        self.0.size(symbol)
    }
}
