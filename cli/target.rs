//! The targets of the command: which one a triple names, and how each is driven.

use crate::input::{Input, Language};
use crate::options::Command;
use gisel::native::{Image, NativeTarget};
use gisel::{Compiler, Error, Module, Program, Result, Stage, Target};
use gisel_dxil::{Dxil, Shader};
use gisel_spirv::Spirv;
use gisel_x86_64::X86_64;

/// The names that `--target` takes besides triples.
pub const NAMES: &str = "x86_64 (System V and ELF), spirv-vulkan, spirv-opencl and dxil";

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    X86_64,
    Vulkan,
    OpenCl,
    Dxil,
}

impl Machine {
    /// The machine of a target's name or of a triple.
    pub fn named(triple: &str) -> Option<Machine> {
        let (architecture, rest) = triple.split_once('-').unwrap_or((triple, ""));
        let has = |words: &[&str]| words.iter().any(|word| rest.contains(word));
        let starts = |names: &[&str]| names.iter().any(|name| architecture.starts_with(name));
        if ["x86_64", "amd64"].contains(&architecture) || triple.starts_with("x86-64") {
            let foreign = ["windows", "win32", "mingw", "cygwin", "uefi", "apple", "darwin", "macos", "x32"];
            (!has(&foreign)).then_some(Machine::X86_64)
        } else if starts(&["spirv32", "spirv64", "spir64"]) || architecture == "spir" || triple == "spirv-opencl" {
            // These number their address spaces in another way.
            (!has(&["amdhsa", "vulkan"])).then_some(Machine::OpenCl)
        } else if architecture == "dxil" || starts(&["dxilv1."]) {
            Some(Machine::Dxil)
        } else {
            (architecture == "spirv" || starts(&["spirv1."])).then_some(Machine::Vulkan)
        }
    }

    /// The machine of `--target`, else that of the module, else the host, with the triple that names it.
    pub fn choose(command: &Command, input: Option<&Input>) -> Result<(Machine, String)> {
        let choice = command.choice();
        let own = match input.map(Input::language).transpose()?.zip(input) {
            Some((Language::Gmir, input)) => gisel::text::triple(&input.text)?,
            Some((Language::Llvm, input)) => gisel_llvm::triple(&input.text)?,
            Some((Language::Spirv, _)) => Some(command.target_of_spirv().into()),
            None => None,
        };
        let host = || format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS);
        let triple = choice.target.clone().or(own).filter(|triple| !triple.is_empty()).unwrap_or_else(host);
        let unknown = || {
            let error = Error::unsupported(format!("there is no target for `{triple}`"));
            let error = error.at(input.map(|input| input.find(&triple)).unwrap_or_default());
            error.with_help(format!("`--target` picks one of {NAMES}"))
        };
        let machine = Machine::named(&triple).ok_or_else(unknown)?;
        if input.is_some_and(Input::is_spirv) && !matches!(machine, Machine::Vulkan | Machine::Dxil) {
            return Err(Error::unsupported(format!(
                "a SPIR-V module compiles for spirv-vulkan and dxil, not `{triple}`"
            )));
        }
        Ok((machine, triple))
    }
}

/// The last step of a compilation, which makes the bytes of the output.
pub type Writer<'a> = Box<dyn FnOnce() -> Result<Vec<u8>> + Send + 'a>;

/// A target as the command drives it.
pub trait Backend: Target + Sized {
    /// The module as it is after `stage`. A target that has passes of its own runs them here.
    fn run_until(compiler: Compiler<Self>, program: &impl Program, stage: Stage) -> Result<Module> {
        compiler.run_until(program, stage)
    }

    /// Compiles `program` for a listing, or else for the target's binary format.
    fn compile<'a>(compiler: Compiler<Self>, program: &'a impl Program, is_listing: bool) -> Result<Writer<'a>>;

    /// The same for `--reflect`. It also puts in `json` what an application needs to bind the result.
    fn compile_reflected<'a>(
        compiler: Compiler<Self>,
        _: &'a impl Program,
        _is_listing: bool,
        _json: &mut String,
    ) -> Result<Writer<'a>> {
        Err(Error::unsupported(format!("{} has nothing for `--reflect` to write", compiler.target().name())))
    }

    /// Compiles `program` for the JIT.
    fn image<'a>(compiler: Compiler<Self>, _: &'a impl Program) -> Result<Image<'a>> {
        let error = Error::unsupported(format!("only a driver can run code for {}", compiler.target().name()));
        Err(error.with_help("`gisel compile` writes the file that a driver loads"))
    }
}

/// [`Backend::compile`] for a native target that writes ELF objects, and has no listing.
pub fn compile_to_elf<'a, T: NativeTarget>(
    compiler: Compiler<T>,
    program: &'a impl Program,
    is_listing: bool,
) -> Result<Writer<'a>> {
    if is_listing {
        let error = Error::unsupported(format!("{} writes no listing", compiler.target().name()));
        return Err(error.with_help("`objdump -d` shows the object"));
    }
    let image = compiler.compile(program)?;
    Ok(Box::new(move || image.to_elf()))
}

impl Backend for X86_64 {
    fn compile<'a>(compiler: Compiler<Self>, program: &'a impl Program, is_listing: bool) -> Result<Writer<'a>> {
        // The process ends next, which frees it faster.
        let image = std::mem::ManuallyDrop::new(compiler.compile(program)?);
        Ok(Box::new(move || if is_listing { Ok(gisel_x86_64::listing(&image).into_bytes()) } else { image.to_elf() }))
    }

    fn image<'a>(compiler: Compiler<Self>, program: &'a impl Program) -> Result<Image<'a>> {
        compiler.compile(program)
    }
}

impl Backend for Spirv {
    fn run_until(compiler: Compiler<Self>, program: &impl Program, stage: Stage) -> Result<Module> {
        gisel_spirv::run_until(compiler, program, stage)
    }

    fn compile<'a>(compiler: Compiler<Self>, program: &'a impl Program, is_listing: bool) -> Result<Writer<'a>> {
        let words = gisel_spirv::compile(compiler, program)?;
        Ok(Box::new(move || match is_listing {
            true => gisel_spirv::listing(&words).map(String::into_bytes),
            false => Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect()),
        }))
    }
}

impl Backend for Dxil {
    fn run_until(compiler: Compiler<Self>, program: &impl Program, stage: Stage) -> Result<Module> {
        gisel_dxil::run_until(compiler, program, stage)
    }

    fn compile<'a>(compiler: Compiler<Self>, program: &'a impl Program, is_listing: bool) -> Result<Writer<'a>> {
        Ok(shader_writer(only_shader(compiler, program)?, is_listing))
    }

    fn compile_reflected<'a>(
        compiler: Compiler<Self>,
        program: &'a impl Program,
        is_listing: bool,
        json: &mut String,
    ) -> Result<Writer<'a>> {
        let shader = only_shader(compiler, program)?;
        *json = shader.reflection().to_json();
        Ok(shader_writer(shader, is_listing))
    }
}

fn only_shader(compiler: Compiler<Dxil>, program: &impl Program) -> Result<Shader> {
    let mut shaders = gisel_dxil::compile(compiler, program)?;
    if let Some(second) = shaders.get(1) {
        let entries = program.module().symbols().map(|own| own.1).filter(|own| own.shader().entry.is_some());
        let place = entries.filter(|own| own.source_name() == second.name()).last().map(|own| own.location);
        let name = String::from_utf8_lossy(second.name());
        let error = Error::unsupported(format!("`{name}` is a second entry point, and a container holds one"));
        return Err(error
            .at(place.unwrap_or_default())
            .with_help("pick one with `--entry`, or by its stage in the triple"));
    }
    Ok(shaders.remove(0))
}

fn shader_writer<'a>(shader: Shader, is_listing: bool) -> Writer<'a> {
    Box::new(move || Ok(if is_listing { shader.to_string().into_bytes() } else { shader.to_container() }))
}
