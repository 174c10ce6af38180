//! The command line.

use crate::direct3d::{Direct3d, RootSignature};
use crate::target::{Machine, NAMES};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use gisel::{Passes, Stage};
use gisel_spirv_reader::Specialization;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  gisel compile -O2 hello.ll -o hello.o           An object for gcc to link
  gisel compile hello.ll --emit asm -o -          A listing on standard output
  gisel compile shader.ll -o shader.spv           The module's triple picks the target
  gisel compile in.spv --target dxil -o out.dxil  A Vulkan shader for Direct3D 12
  gisel run hello.ll -- one two                   Run it in the JIT
  gisel explain hello.ll --function main          The rules that fire
  make CC=\"gisel cc\"                              Build a C project
  gisel cargo test                                Build and test a Rust project
  gisel completions bash > ~/.local/share/bash-completion/completions/gisel";

/// Compiles or runs LLVM IR (.ll or .bc), SPIR-V (.spv) and gMIR (.gmir).
#[derive(Parser)]
#[command(name = "gisel", version, after_help = EXAMPLES)]
pub enum Arguments {
    #[command(flatten)]
    Work(Box<Command>),
    /// Make one root signature for the DXIL shaders of a pipeline
    RootSignature(RootSignature),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a module to an object, a shader, a listing or gMIR
    Compile {
        #[command(flatten)]
        common: Common,
        /// The file to write, or `-` for standard output
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
        /// What to write [default: gmir for OUT.gmir, asm for OUT.s, dot for OUT.dot, else obj]
        #[arg(long)]
        emit: Option<Emit>,
        /// Write gMIR as it is after this stage
        #[arg(long, value_name = "STAGE", value_parser = stage())]
        stop_after: Option<Stage>,
        /// The one function that `--emit dot` draws
        #[arg(long, value_name = "NAME")]
        function: Option<String>,
        /// Write the resources, inputs and outputs of a DXIL shader as JSON
        #[arg(long, value_name = "OUT.json", conflicts_with = "stop_after")]
        reflect: Option<PathBuf>,
        #[command(flatten)]
        sections: Sections,
    },
    /// Run a module's `main` in the JIT, and exit with its status
    Run {
        #[command(flatten)]
        common: Common,
        /// A shared library whose symbols the program may use
        #[arg(long, value_name = "LIB.so")]
        load: Vec<PathBuf>,
        /// Write the names of the functions to /tmp/perf-PID.map, for perf
        #[arg(long)]
        perf_map: bool,
        /// The program's arguments
        #[arg(last = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// Follow each instruction through the stages, and name each rule that fires
    Explain {
        #[command(flatten)]
        common: Common,
        /// Explain only this function
        #[arg(long, value_name = "NAME")]
        function: Option<String>,
    },
    /// Show how a target takes each opcode at each type, and which rules some programs never use
    Coverage {
        /// The .ll, .bc, .spv or .gmir files whose unused rules are listed
        #[arg(value_name = "IN")]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        choice: Choice,
        /// Write JSON
        #[arg(long)]
        json: bool,
    },
}

/// The options that pick the target and its rules.
#[derive(Args)]
pub struct Choice {
    /// The optimization level: 0 or 2. Levels 1 and 3 mean 2
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 0, overrides_with = "level")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// `x86_64`, `spirv-vulkan`, `spirv-opencl`, `dxil` or a triple [default: the module's triple, else the host]
    #[arg(long, value_parser = target)]
    pub target: Option<String>,
    /// The entry point to read from SPIR-V, or to put in a DXIL container, if the module has several
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Give a specialization constant of a SPIR-V module its value, as in `0=16`, `1=0.5` or `2=true`
    #[arg(long, value_name = "ID=VALUE", value_parser = specialization)]
    pub specialize: Vec<(u32, Specialization)>,
    /// CPU features to add or remove, as in `+avx2,-bmi`
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub features: Vec<String>,
    /// The library of vector math functions
    #[arg(long, value_name = "NAME")]
    pub veclib: Option<Veclib>,
    #[command(flatten)]
    pub direct3d: Direct3d,
}

#[derive(Args)]
pub struct Common {
    /// The .ll, .bc, .spv or .gmir file, or `-` for standard input
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    #[command(flatten)]
    pub choice: Choice,
    /// Take the input to have been through this stage already
    #[arg(long, value_name = "STAGE", value_parser = stage(), default_value = "read")]
    pub start_after: Stage,
    /// The passes that `-O2` runs, also on IR that is optimized already [default: all, where they are needed]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = pass())]
    pub passes: Vec<Passes>,
    /// Print the time of each stage to standard error
    #[arg(long)]
    pub time_passes: bool,
    /// How many threads compile [default: one for each core that the input can keep busy]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

/// What gets a section of its own in an object, so that a linker with `--gc-sections` can drop it.
#[derive(Args, Clone, Copy, Default, PartialEq)]
pub struct Sections {
    /// Give each function a section of its own
    #[arg(long)]
    pub function_sections: bool,
    /// Give each variable and constant a section of its own
    #[arg(long)]
    pub data_sections: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    Gmir,
    Asm,
    Obj,
    /// The control-flow graph, for Graphviz
    Dot,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Veclib {
    None,
    Libmvec,
}

impl Choice {
    pub fn optimizes(&self) -> bool {
        self.level > 0
    }
}

impl Command {
    pub fn choice(&self) -> &Choice {
        match self {
            Command::Compile { common, .. } | Command::Run { common, .. } | Command::Explain { common, .. } => {
                &common.choice
            }
            Command::Coverage { choice, .. } => choice,
        }
    }

    pub fn inputs(&self) -> &[PathBuf] {
        match self {
            Command::Compile { common, .. } | Command::Run { common, .. } | Command::Explain { common, .. } => {
                std::slice::from_ref(&common.input)
            }
            Command::Coverage { inputs, .. } => inputs,
        }
    }

    /// The target that the name of the output suggests for a SPIR-V module, which has no triple.
    pub fn target_of_spirv(&self) -> &'static str {
        let is_dxil = |path: &Path| path.extension().is_some_and(|own| own.eq_ignore_ascii_case("dxil"));
        match self {
            Command::Compile { output, .. } if is_dxil(output) => "dxil",
            _ => gisel_spirv_reader::TRIPLE,
        }
    }

    pub fn sections(&self) -> Sections {
        if let Command::Compile { sections, .. } = self { *sections } else { Sections::default() }
    }

    pub fn function(&self) -> Option<&str> {
        let (Command::Compile { function, .. } | Command::Explain { function, .. }) = self else { return None };
        function.as_deref()
    }
}

impl Emit {
    /// What to write to `path` if no option says so. A pipeline that stops early has only gMIR to show.
    pub fn implied(path: &Path, stop_after: Option<Stage>) -> Emit {
        match Emit::for_path(path) {
            Emit::Asm | Emit::Obj if stop_after.is_some() => Emit::Gmir,
            emit => emit,
        }
    }

    fn for_path(path: &Path) -> Emit {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gmir") => Emit::Gmir,
            Some("dot") => Emit::Dot,
            Some("s" | "spvasm") => Emit::Asm,
            _ => Emit::Obj,
        }
    }
}

fn stage() -> impl TypedValueParser<Value = Stage> {
    let names = PossibleValuesParser::new(Stage::ALL.iter().map(|stage| &*stage.to_string().leak()));
    names.try_map(|name| Stage::named(name.as_bytes()).ok_or("this is no stage"))
}

fn pass() -> impl TypedValueParser<Value = Passes> {
    let names = Passes::all().iter().map(|pass| &*pass.to_string().leak());
    PossibleValuesParser::new(names.chain(["all"]))
        .map(|name| Passes::from_name(&name.to_uppercase()).unwrap_or(Passes::all()))
}

fn target(triple: &str) -> Result<String, String> {
    Machine::named(triple).map(|_| triple.into()).ok_or_else(|| format!("the targets are {NAMES}"))
}

fn specialization(text: &str) -> Result<(u32, Specialization), String> {
    let (id, value) = text.split_once('=').ok_or("it has no `=`")?;
    let id = id.trim().parse().map_err(|_| format!("`{id}` is not the number of a constant"))?;
    Ok((id, value.trim().parse().map_err(|error: gisel::Error| error.message().to_owned())?))
}
