//! The input file, and which language it is in.

use crate::options::Choice;
use crate::report::Failure;
use crate::system;
use gisel::{BodyReader, Error, Location, Module, Program, Result, SymbolId, Vocabulary};
use gisel_spirv_reader::Options;
use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Llvm,
    Spirv,
    Gmir,
}

pub struct Input {
    pub path: PathBuf,
    pub text: Box<dyn Deref<Target = [u8]> + Sync>,
    /// The state of the file when it was opened.
    opened: Metadata,
    is_mapped: bool,
}

impl Input {
    /// Maps a file, since copying it would take a tenth of the compile time. A pipe has to be read.
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> std::io::Result<Input> {
        let is_named = path != Path::new("-");
        let file = if is_named { File::open(path)? } else { system::duplicate(system::STDIN)? };
        let opened = file.metadata()?;
        let is_mapped = is_named && opened.is_file() && opened.len() > 0;
        let text: Box<dyn Deref<Target = [u8]> + Sync> = if is_mapped {
            // SAFETY: a change of the file ends the compile with a message, by `Input::guard` or `Input::check`.
            Box::new(unsafe { memmap2::Mmap::map(&file) }?)
        } else {
            let mut text = Vec::new();
            file.take(Location::MAX_TEXT as u64 + 1).read_to_end(&mut text)?;
            Box::new(text)
        };
        Ok(Input { path: if is_named { path.into() } else { "<stdin>".into() }, text, opened, is_mapped })
    }

    /// Whether `other` is the regular file that this was read from.
    pub fn is_file(&self, other: &Metadata) -> bool {
        other.is_file() && system::is_same_file(other, &self.opened)
    }

    fn change_message(&self) -> String {
        format!("cannot read {}: the file changed while it was being read", self.path.display())
    }

    /// The addresses of the text, and what to print if reading them faults.
    pub fn guard(&self) -> (Range<usize>, String) {
        let start = self.text.as_ptr().addr();
        (start..start + self.text.len(), format!("error: {}\n", self.change_message()))
    }

    /// Fails if the mapped file has been written to, which may have given a mixture of two texts without any fault.
    pub fn check(&self) -> Result<(), Failure> {
        let state = |file: &Metadata| (file.len(), file.modified().ok());
        let now = self.path.metadata().ok().filter(|now| self.is_mapped && self.is_file(now));
        match now {
            Some(now) if state(&now) != state(&self.opened) => Err(Failure::System(self.change_message())),
            _ => Ok(()),
        }
    }

    /// The first bytes or the extension decide. Otherwise gMIR is told by its first word.
    pub fn language(&self) -> Result<Language> {
        let refuse =
            |what: &str, help: &str| Err(Error::unsupported(format!("this is {what}, not IR text")).with_help(help));
        match self.path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            _ if self.is_bitcode() => Ok(Language::Llvm),
            _ if gisel_spirv_reader::is_spirv(&self.text) => Ok(Language::Spirv),
            Some("c" | "cc" | "cpp") => refuse("C or C++ source", "`gisel cc` compiles it"),
            Some("glsl" | "vert" | "frag" | "comp") => refuse("GLSL", "`glslang -V` turns it into a .spv file"),
            Some("hlsl") => refuse("HLSL", "`dxc -spirv` turns it into a .spv file"),
            Some("wgsl") => refuse("WGSL", "`naga` turns it into a .spv file"),
            Some("spvasm") => refuse("a listing of SPIR-V", "`spirv-as` turns it into a .spv file"),
            Some("spv") => Ok(Language::Spirv),
            Some("gmir") => Ok(Language::Gmir),
            Some("ll") => Ok(Language::Llvm),
            _ => Ok(if gisel::text::is_gmir(&self.text)? { Language::Gmir } else { Language::Llvm }),
        }
    }

    pub fn is_bitcode(&self) -> bool {
        gisel_llvm::is_bitcode(&self.text)
    }

    pub fn is_spirv(&self) -> bool {
        matches!(self.language(), Ok(Language::Spirv))
    }

    /// The program, for the target that is called `target` and has these `names`.
    pub fn parse(&self, choice: &Choice, target: &str, names: &Vocabulary) -> Result<Parsed<'_>> {
        let language = self.language()?;
        if language != Language::Spirv && !choice.specialize.is_empty() {
            return Err(Error::invalid("`--specialize` is for SPIR-V modules"));
        }
        let module = match language {
            Language::Llvm => return Ok(Parsed(Box::new(gisel_llvm::read(&self.text, names)?))),
            Language::Gmir => {
                let mut module = gisel::text::parse(&self.text, names)?;
                module.triple = module.triple.or_else(|| choice.target.clone());
                module
            }
            Language::Spirv => {
                let mut module = gisel_spirv_reader::read(&self.text, names, &self.spirv_options(choice)?)?;
                module.triple = Some(choice.target.as_deref().unwrap_or(target).into());
                module
            }
        };
        Ok(Parsed(Box::new(module)))
    }

    fn spirv_options(&self, choice: &Choice) -> Result<Options> {
        let mut options = choice.entry.iter().fold(Options::new(), Options::entry);
        if choice.specialize.is_empty() {
            return Ok(options);
        }
        let ids = gisel_spirv_reader::specialization_ids(&self.text)?;
        for &(id, value) in &choice.specialize {
            if !ids.contains(&id) {
                let error = Error::invalid(format!("there is no specialization constant {id}"));
                return Err(error.with_help(format!("the module has {ids:?}")));
            }
            options = options.specialize(id, value);
        }
        Ok(options)
    }

    /// The place where `string` first stands in quotes.
    pub fn find(&self, string: &str) -> Location {
        if self.is_spirv() || self.is_bitcode() {
            return Location::UNKNOWN;
        }
        memchr::memmem::find(&self.text, format!("\"{string}\"").as_bytes()).map_or(Location::UNKNOWN, Location::at)
    }
}

/// Lets one type stand for the programs of all readers.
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
