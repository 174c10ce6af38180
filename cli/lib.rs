//! The `gisel` command as a library, so that a target in another crate gets the same one.
//!
//! Implement [`Backend`] for the target, and call [`main_for`] from the crate's own `main`. A crate that has a plugin
//! calls [`main_with`]. A program gets the reports of the command from [`explain`] and [`Coverage`].

mod coverage;
mod direct3d;
mod dot;
#[cfg(unix)]
mod drivers;
mod explain;
mod input;
mod job;
mod options;
mod output;
mod plugins;
mod pool;
mod progress;
mod report;
mod run;
mod system;
mod target;

pub use coverage::Coverage;
pub use explain::explain;
pub use plugins::Plugins;
pub use target::{Backend, Writer, compile_to_elf};

use clap::{CommandFactory, FromArgMatches};
use gisel_dxil::Dxil;
use gisel_spirv::Spirv;
use gisel_x86_64::{VectorLibrary, X86_64};
use input::Input;
use job::Job;
use options::{Arguments, Choice, Command, Emit, Sections, Veclib};
use report::Failure;
use std::process::ExitCode;
use target::Machine;

/// The code in the guides is compiled and run with this crate's documentation tests.
#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../docs/add-a-rule.md")]
    struct AddARule;
    #[doc = include_str!("../docs/add-an-instruction.md")]
    struct AddAnInstruction;
    #[doc = include_str!("../docs/add-an-opcode.md")]
    struct AddAnOpcode;
    #[doc = include_str!("../docs/debugging.md")]
    struct Debugging;
    #[doc = include_str!("../docs/dsl.md")]
    struct Dsl;
    #[doc = include_str!("../docs/globalisel.md")]
    struct Globalisel;
    #[doc = include_str!("../docs/jit.md")]
    struct Jit;
    #[doc = include_str!("../docs/optimizer.md")]
    struct Optimizer;
    #[doc = include_str!("../docs/pipelines.md")]
    struct Pipelines;
    #[doc = include_str!("../docs/write-a-target.md")]
    struct WriteATarget;
}

/// Runs the command with the arguments of this process, for the targets that gisel has.
pub fn main() -> ExitCode {
    main_with(Plugins::new())
}

/// The same, with `plugins` added to those targets.
pub fn main_with(plugins: Plugins) -> ExitCode {
    #[cfg(unix)]
    if let Some(status) = drivers::run(&plugins) {
        return status;
    }
    start(parse(command_line()), |job| execute(job, plugins))
}

/// Runs the command for `target` alone, whatever triple the input has.
pub fn main_for(target: &impl Backend) -> ExitCode {
    start(arguments_for(target.name()), |job| {
        let choice = job.command.choice();
        if choice.target.is_some() || !choice.features.is_empty() || choice.veclib.is_some() || choice.entry.is_some() {
            let message = format!("{} takes no `--target`, `--features`, `--veclib` or `--entry`", target.name());
            return Err(Failure::Usage(message));
        }
        refuse_direct3d(choice)?;
        job.run(target)
    })
}

/// The same for a target that has features. `with_features` adds the list of `--features` to it.
pub fn main_for_features<T: Backend>(target: T, with_features: fn(T, &str) -> gisel::Result<T>) -> ExitCode {
    start(arguments_for(target.name()), |job| {
        let choice = job.command.choice();
        if choice.target.is_some() || choice.veclib.is_some() || choice.entry.is_some() {
            return Err(Failure::Usage(format!("{} takes no `--target`, `--veclib` or `--entry`", target.name())));
        }
        refuse_direct3d(choice)?;
        let target = with_features(target, &choice.features.join(","));
        job.run(&target.map_err(|error| Failure::Usage(error.to_string()))?)
    })
}

fn refuse_direct3d(choice: &Choice) -> Result<(), Failure> {
    let names = "`--bind`, `--root-signature`, `--draws-from-zero`, `--flip-y` and `--pixel-points`";
    if choice.direct3d.is_empty() { Ok(()) } else { Err(Failure::Usage(format!("{names} are options of dxil"))) }
}

fn arguments_for(target: &str) -> Arguments {
    let name: &'static str = format!("gisel for {target}").leak();
    parse(Arguments::command().name(name))
}

/// The command line of `gisel` itself, which also has the drivers.
fn command_line() -> clap::Command {
    let command = Arguments::command();
    #[cfg(unix)]
    let command = command.subcommands(drivers::commands());
    command
}

fn parse(command: clap::Command) -> Arguments {
    Arguments::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn status(outcome: Result<(), Failure>) -> ExitCode {
    outcome.map_or_else(|failure| failure.report(None), |()| ExitCode::SUCCESS)
}

fn start(arguments: Arguments, work: impl FnOnce(&mut Job) -> Result<(), Failure>) -> ExitCode {
    let command = match arguments {
        Arguments::Work(command) => *command,
        Arguments::RootSignature(command) => return status(command.write()),
        Arguments::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "gisel", &mut script);
            return status(output::print(&String::from_utf8_lossy(&script)));
        }
    };
    if let Command::Compile { emit: Some(Emit::Asm | Emit::Obj), stop_after: Some(_), .. } = command {
        let conflict = clap::error::ErrorKind::ArgumentConflict;
        Arguments::command()
            .error(conflict, "`--stop-after` writes gMIR, so `--emit` can only be `gmir` or `dot`")
            .exit();
    }
    let mut job = match Job::open(command) {
        Ok(job) => job,
        Err(failure) => return failure.report(None),
    };
    let Err(failure) = work(&mut job) else { return ExitCode::SUCCESS };
    // An error in an input that has changed says nothing of what the user wrote.
    let failure = job.check_inputs().err().unwrap_or(failure);
    failure.report(job.input())
}

fn execute(job: &mut Job, plugins: Plugins) -> Result<(), Failure> {
    let choice = job.command.choice();
    let input = job.input();
    let (machine, triple) = Machine::choose(&job.command, input)?;
    if machine != Machine::X86_64 && !(choice.features.is_empty() && choice.veclib.is_none()) {
        return Err(Failure::Usage("`--features` and `--veclib` are options of x86_64".into()));
    } else if machine != Machine::X86_64 && job.command.sections() != Sections::default() {
        return Err(Failure::Usage("`--function-sections` and `--data-sections` are for objects, not shaders".into()));
    } else if machine != Machine::Dxil && choice.entry.is_some() && !input.is_some_and(Input::is_spirv) {
        return Err(Failure::Usage("`--entry` is an option of dxil, and of SPIR-V input".into()));
    } else if machine != Machine::Dxil {
        refuse_direct3d(choice)?;
    }
    match machine {
        Machine::X86_64 => {
            let base =
                if matches!(job.command, Command::Run { .. }) { X86_64::host_for_programs() } else { X86_64::new() };
            let base = plugins.x86_64.into_iter().fold(base, X86_64::with_plugin);
            let mut target =
                base.with_features(&choice.features.join(",")).map_err(|error| Failure::Usage(error.to_string()))?;
            if let Some(Veclib::Libmvec) = choice.veclib {
                target = target.with_vector_library(VectorLibrary::Libmvec);
            }
            job.run(&target)
        }
        Machine::Vulkan => job.run(&plugins.vulkan.into_iter().fold(Spirv::vulkan(), Spirv::with_plugin)),
        Machine::OpenCl => job.run(&plugins.opencl.into_iter().fold(Spirv::opencl(), Spirv::with_plugin)),
        Machine::Dxil => {
            let place = || input.map(|input| input.find(&triple)).unwrap_or_default();
            let mut target = Dxil::for_triple(&triple).map_err(|error| error.at(place()))?;
            target = choice.direct3d.apply(target);
            if let Some(entry) = &choice.entry {
                target = target.only(entry);
            }
            job.run(&plugins.dxil.into_iter().fold(target, Dxil::with_plugin))
        }
    }
}
