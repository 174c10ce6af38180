//! From a front end's bitcode to an object or a listing.

use crate::options::Sections;
use crate::plugins::Plugins;
use crate::target::Machine;
use gisel::{Compiler, Error, Module, Passes, Program, Result, Target};
use gisel_x86_64::{VectorLibrary, X86_64};

/// What a front end asks of its back end outside the IR.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub optimize: bool,
    /// Whether LLVM's optimizer has been skipped.
    pub is_raw: bool,
    pub sections: Sections,
    pub has_libmvec: bool,
    pub is_listing: bool,
    /// Whether LLVM would read the module's own assembly, and write a listing, in Intel's syntax.
    pub is_intel: bool,
}

/// Compiles any number of modules, which share the tables of the target.
pub struct Generator {
    x86_64: X86_64,
    settings: Settings,
}

impl Generator {
    pub fn new(settings: Settings, plugins: &Plugins) -> Generator {
        let mut x86_64 = plugins.x86_64.iter().copied().fold(X86_64::new(), X86_64::with_plugin);
        if settings.has_libmvec {
            x86_64 = x86_64.with_vector_library(VectorLibrary::Libmvec);
        }
        Generator { x86_64, settings }
    }

    /// Compiles `bitcode` on up to `threads` threads of the current pool.
    pub fn generate(&self, bitcode: &[u8], threads: usize) -> Result<Vec<u8>> {
        let triple = gisel_llvm::triple(bitcode)?.unwrap_or_default();
        let Some(Machine::X86_64) = Machine::named(&triple) else {
            let error = Error::unsupported(format!("there is no native target for `{triple}`"));
            return Err(error.with_help("the drivers compile for x86-64, with System V's ABI and ELF"));
        };
        let Settings { optimize, is_raw, sections, is_listing, .. } = self.settings;
        let mut program = gisel_llvm::read(bitcode, self.x86_64.vocabulary())?;
        program.keep_optnone();
        if self.settings.is_intel {
            check_syntax(program.module())?;
        }
        let compiler = Compiler::new(&self.x86_64)
            .optimize(optimize)
            .passes(if is_raw { Passes::all() } else { Passes::COMBINE })
            .threads(threads)
            .function_sections(sections.function_sections)
            .data_sections(sections.data_sections);
        let image = compiler.compile(&program)?;
        if is_listing { Ok(gisel_x86_64::listing(&image).into_bytes()) } else { image.to_elf() }
    }
}

/// The assembler starts in AT&T's syntax, where a word such as `rax` is a symbol. Only directives mean the same in both.
fn check_syntax(module: &Module) -> Result<()> {
    let statements = module.assembly.iter().flat_map(|(text, _)| text.split(['\n', ';'])).map(str::trim);
    let mut undeclared =
        statements.take_while(|own| !own.starts_with(".intel_syntax") && !own.starts_with(".att_syntax"));
    match undeclared.find(|own| !own.is_empty() && (!own.starts_with('.') || own.contains(':'))) {
        Some(statement) => {
            let message = format!("the module-level assembly `{statement}` is not supported with `-masm=intel`");
            Err(Error::unsupported(message).with_help("start it with `.intel_syntax noprefix`"))
        }
        None => Ok(()),
    }
}
