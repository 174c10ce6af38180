//! The `gisel` command as a library, so that a target in another crate gets the same one.
//!
//! Implement [`Backend`] for the target, and call [`main_for`] from the crate's own `main`.

mod coverage;
mod dot;
mod explain;
mod input;
mod options;
mod output;
mod progress;
mod report;
mod run;
mod target;

pub use target::{Backend, Writer};

use clap::{CommandFactory, FromArgMatches, Parser};
use gisel::{Compiler, Error, Program, Stage, Timings};
use gisel_dxil::Dxil;
use gisel_spirv::Spirv;
use gisel_x86_64::{VectorLibrary, X86_64};
use input::Input;
use options::{Arguments, Command, Common, Emit, Veclib};
use report::Failure;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;
use target::Machine;

/// The code in the guides is compiled and run with this crate's documentation tests.
#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../docs/add-a-rule.md")]
    struct AddARule;
    #[doc = include_str!("../docs/add-an-opcode.md")]
    struct AddAnOpcode;
    #[doc = include_str!("../docs/dsl.md")]
    struct Dsl;
    #[doc = include_str!("../docs/globalisel.md")]
    struct Globalisel;
    #[doc = include_str!("../docs/write-a-target.md")]
    struct WriteATarget;
}

/// Runs the command with the arguments of this process, for the targets that gisel has.
pub fn main() -> ExitCode {
    start(Arguments::parse(), execute)
}

/// The same for `target` alone, whatever triple the input has.
pub fn main_for(target: &impl Backend) -> ExitCode {
    let matches = Arguments::command().name(&*format!("gisel for {}", target.name()).leak()).get_matches();
    start(Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()), |job| {
        let choice = job.command.choice();
        if choice.target.is_some() || !choice.features.is_empty() || choice.veclib.is_some() || choice.entry.is_some() {
            return Err(Failure::Usage(format!(
                "{} takes no `--target`, `--features`, `--veclib` or `--entry`",
                target.name()
            )));
        }
        read(job, target)
    })
}

/// The command, and how far it has come.
struct Job {
    command: Command,
    start: Instant,
    inputs: Vec<Input>,
    /// The input that an error points into.
    current: usize,
}

fn start(arguments: Arguments, work: impl FnOnce(&mut Job) -> Result<(), Failure>) -> ExitCode {
    let command = match arguments {
        Arguments::Work(command) => command,
        Arguments::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "gisel", &mut script);
            return print(&String::from_utf8_lossy(&script))
                .map_or_else(|failure| failure.report(None), |()| ExitCode::SUCCESS);
        }
    };
    if let Command::Compile { emit: Some(Emit::Asm | Emit::Obj), stop_after: Some(_), .. } = command {
        let conflict = clap::error::ErrorKind::ArgumentConflict;
        Arguments::command()
            .error(conflict, "`--stop-after` writes gMIR, so `--emit` can only be `gmir` or `dot`")
            .exit();
    }
    let start = Instant::now();
    let open = |path: &std::path::PathBuf| Input::open(path).map_err(|error| Failure::file("read", path, &error));
    let mut job = match command.inputs().iter().map(open).collect() {
        Ok(inputs) => Job { command, start, inputs, current: 0 },
        Err(failure) => return failure.report(None),
    };
    work(&mut job).map_or_else(|failure| failure.report(job.inputs.get(job.current)), |()| ExitCode::SUCCESS)
}

fn execute(job: &mut Job) -> Result<(), Failure> {
    let (choice, input) = (job.command.choice(), job.inputs.first());
    let (machine, triple) = Machine::choose(choice, input)?;
    if machine != Machine::X86_64 && !(choice.features.is_empty() && choice.veclib.is_none()) {
        return Err(Failure::Usage("`--features` and `--veclib` are options of x86_64".into()));
    } else if machine != Machine::Dxil && choice.entry.is_some() {
        return Err(Failure::Usage("`--entry` is an option of dxil".into()));
    }
    match machine {
        Machine::X86_64 => {
            let base = if matches!(job.command, Command::Run { .. }) { X86_64::host() } else { X86_64::new() };
            let mut target =
                base.with_features(&choice.features.join(",")).map_err(|error| Failure::Usage(error.to_string()))?;
            if let Some(Veclib::Libmvec) = choice.veclib {
                target = target.with_vector_library(VectorLibrary::Libmvec);
            }
            read(job, &target)
        }
        Machine::Vulkan => read(job, &Spirv::vulkan()),
        Machine::OpenCl => read(job, &Spirv::opencl()),
        Machine::Dxil => {
            let place = || input.map(|input| input.find(&triple)).unwrap_or_default();
            let target = Dxil::for_triple(&triple).map_err(|error| error.at(place()))?;
            let target = choice.entry.iter().fold(target, Dxil::only);
            read(job, &target)
        }
    }
}

/// Lets one type stand for the programs of both readers.
struct Either<'a>(Box<dyn Program + 'a>);

impl Program for Either<'_> {
    fn module(&self) -> &gisel::Module {
        self.0.module()
    }

    fn bodies(&self) -> gisel::BodyReader<'_> {
        self.0.bodies()
    }
}

fn parse<'a>(input: &'a Input, command: &Command, target: &impl Backend) -> gisel::Result<Either<'a>> {
    if !input.is_gmir()? {
        return Ok(Either(Box::new(gisel_llvm::read(&input.text, target.vocabulary())?)));
    }
    let mut module = gisel::text::parse(&input.text, target.vocabulary())?;
    module.triple = module.triple.or_else(|| command.choice().target.clone());
    Ok(Either(Box::new(module)))
}

fn print(text: &str) -> Result<(), Failure> {
    output::write(Path::new("-"), text.as_bytes()).map_err(|error| Failure::file("write", Path::new("-"), &error))
}

fn read(job: &mut Job, target: &impl Backend) -> Result<(), Failure> {
    let Job { command, start, inputs, current } = job;
    let common = match &*command {
        Command::Compile { common, .. } | Command::Run { common, .. } | Command::Explain { common, .. } => common,
        Command::Coverage { json, choice, .. } => {
            let mut coverage = coverage::Coverage::new(target, choice.level > 0)?;
            for (at, input) in inputs.iter().enumerate() {
                *current = at;
                coverage.add(Compiler::new(target).optimize(choice.level > 0), &parse(input, command, target)?)?;
            }
            return print(&if *json { coverage.json() } else { coverage.text() });
        }
    };
    // The process ends next, which frees it faster.
    let program = &*std::mem::ManuallyDrop::new(parse(&inputs[0], command, target)?);
    let is_function =
        |id| matches!(program.module()[id].definition, gisel::Definition::Function(_) | gisel::Definition::Deferred);
    match command.function().filter(|name| !program.module().find(name).is_some_and(is_function)) {
        Some(name) => Err(Error::invalid(format!("the module defines no function `{name}`")).into()),
        None => process(command, common, &inputs[0], program, target, *start),
    }
}

/// The threads that compile.
struct Workers<'a> {
    pool: Option<rayon::ThreadPool>,
    done: &'a AtomicUsize,
    module: &'a gisel::Module,
    start: Instant,
}

impl Workers<'_> {
    fn run<R: Send>(self, work: impl FnOnce() -> R + Send) -> R {
        let work = || if let Some(pool) = &self.pool { pool.install(work) } else { work() };
        progress::shown(self.module, self.done, self.start, work)
    }
}

fn process<T: Backend>(
    command: &Command,
    common: &Common,
    input: &Input,
    program: &impl Program,
    target: &T,
    start: Instant,
) -> Result<(), Failure> {
    let (timings, opening, done) = (Timings::default(), start.elapsed(), AtomicUsize::new(0));
    let threads = common.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(256);
    let mut compiler = Compiler::new(target)
        .optimize(common.choice.level > 0)
        .threads(threads)
        .start_after(common.start_after)
        .counted(&done);
    if common.time_passes {
        compiler = compiler.timed(&timings);
    }
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()).transpose();
    let pool = pool.map_err(|error| Failure::System(format!("cannot start {threads} threads: {error}")))?;
    let workers = Workers { pool, done: &done, module: program.module(), start };
    let finish = |last: &str, began: Instant| {
        if common.time_passes {
            report::timings(opening, &timings, (last, began.elapsed()), start.elapsed());
        }
    };

    match command {
        Command::Compile { output, emit, stop_after, function, .. } => {
            let by_name = Some(Emit::for_path(output)).filter(|&own| stop_after.is_none() || own == Emit::Dot);
            let emit = emit.or(by_name).unwrap_or(Emit::Gmir);
            if function.is_some() && emit != Emit::Dot {
                return Err(Failure::Usage("`--function` picks what `--emit dot` draws".into()));
            }
            let (began, bytes) = if matches!(emit, Emit::Gmir | Emit::Dot) {
                let module = workers.run(|| T::run_until(compiler, program, stop_after.unwrap_or(Stage::Allocate)))?;
                let (began, names) = (Instant::now(), target.vocabulary());
                let text = if emit == Emit::Dot {
                    dot::graph(&module, names, function.as_deref())
                } else {
                    gisel::text::print(&module, names)
                };
                (began, text.into_bytes())
            } else {
                let writer = workers.run(|| T::compile(compiler, program, emit == Emit::Asm))?;
                (Instant::now(), writer()?)
            };
            output::write(output, &bytes).map_err(|error| Failure::file("write", output, &error))?;
            finish("write", began);
            Ok(())
        }
        Command::Run { load, arguments, .. } => {
            let (image, began) = (workers.run(|| T::image(compiler, program))?, Instant::now());
            run::main(&image, &common.input, load, arguments, || finish("link", began))
        }
        Command::Explain { function, .. } => {
            let ((text, outcome), began) =
                (explain::explain(compiler, program, input, function.as_deref()), Instant::now());
            print(&text)?;
            finish("write", began);
            Ok(outcome?)
        }
        Command::Coverage { .. } => unreachable!("`read` has done it"),
    }
}
