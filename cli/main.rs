//! The `gisel` command.

mod input;
mod options;
mod output;
mod report;
mod run;
mod target;

use clap::{CommandFactory, Parser};
use gisel::{Compiler, Program, Stage, Timings};
use gisel_dxil::Dxil;
use gisel_spirv::Spirv;
use gisel_x86_64::{VectorLibrary, X86_64};
use input::Input;
use options::{Arguments, Command, Emit, Veclib};
use report::Failure;
use std::process::ExitCode;
use std::time::Instant;
use target::{Backend, Machine};

fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    if let Command::Compile { emit: Some(Emit::Asm | Emit::Obj), stop_after: Some(_), .. } = command {
        let conflict = clap::error::ErrorKind::ArgumentConflict;
        Arguments::command().error(conflict, "`--stop-after` writes gMIR, so `--emit` can only be `gmir`").exit();
    }
    let (start, path) = (Instant::now(), &command.common().input);
    let input = match Input::open(path) {
        Ok(input) => input,
        Err(error) => return Failure::file("read", path, &error).report(None),
    };
    execute(&command, &input, start).map_or_else(|failure| failure.report(Some(&input)), |()| ExitCode::SUCCESS)
}

fn execute(command: &Command, input: &Input, start: Instant) -> Result<(), Failure> {
    let common = command.common();
    let (machine, triple) = Machine::choose(common, input)?;
    if machine != Machine::X86_64 && !(common.features.is_empty() && common.veclib.is_none()) {
        return Err(Failure::Usage("`--features` and `--veclib` are options of x86_64".into()));
    } else if machine != Machine::Dxil && common.entry.is_some() {
        return Err(Failure::Usage("`--entry` is an option of dxil".into()));
    }
    match machine {
        Machine::X86_64 => {
            let base = if matches!(command, Command::Run { .. }) { X86_64::host() } else { X86_64::new() };
            let mut target =
                base.with_features(&common.features.join(",")).map_err(|error| Failure::Usage(error.to_string()))?;
            if let Some(Veclib::Libmvec) = common.veclib {
                target = target.with_vector_library(VectorLibrary::Libmvec);
            }
            read(command, input, &target, start)
        }
        Machine::Vulkan => read(command, input, &Spirv::vulkan(), start),
        Machine::OpenCl => read(command, input, &Spirv::opencl(), start),
        Machine::Dxil => {
            let target = Dxil::for_triple(&triple).map_err(|error| error.at(input.find(&triple)))?;
            read(command, input, &common.entry.iter().fold(target, Dxil::only), start)
        }
    }
}

fn read(command: &Command, input: &Input, target: &impl Backend, start: Instant) -> Result<(), Failure> {
    if !input.is_gmir()? {
        return process(command, &gisel_llvm::read(&input.text, target.vocabulary())?, target, start);
    }
    let mut module = gisel::text::parse(&input.text, target.vocabulary())?;
    module.triple = module.triple.or_else(|| command.common().target.clone());
    process(command, &module, target, start)
}

fn process<T: Backend>(command: &Command, program: &impl Program, target: &T, start: Instant) -> Result<(), Failure> {
    let (common, timings, opening) = (command.common(), Timings::default(), start.elapsed());
    let threads = common.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(256);
    let mut compiler =
        Compiler::new(target).optimize(common.level > 0).threads(threads).start_after(common.start_after);
    if common.time_passes {
        compiler = compiler.timed(&timings);
    }
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()).transpose();
    let pool = pool.map_err(|error| Failure::System(format!("cannot start {threads} threads: {error}")))?;
    fn within<R: Send>(pool: Option<rayon::ThreadPool>, work: impl FnOnce() -> R + Send) -> R {
        if let Some(pool) = pool { pool.install(work) } else { work() }
    }
    let finish = |last: &str, began: Instant| {
        if common.time_passes {
            report::timings(opening, &timings, (last, began.elapsed()), start.elapsed());
        }
    };

    match command {
        Command::Compile { output, emit, stop_after, .. } => {
            let emit = emit.or(stop_after.map(|_| Emit::Gmir)).unwrap_or_else(|| Emit::for_path(output));
            let (began, bytes) = if emit == Emit::Gmir {
                let module = within(pool, || T::run_until(compiler, program, stop_after.unwrap_or(Stage::Allocate)))?;
                (Instant::now(), gisel::text::print(&module, target.vocabulary()).into_bytes())
            } else {
                let writer = within(pool, || T::compile(compiler, program, emit == Emit::Asm))?;
                (Instant::now(), writer()?)
            };
            output::write(output, &bytes).map_err(|error| Failure::file("write", output, &error))?;
            finish("write", began);
            Ok(())
        }
        Command::Run { load, arguments, .. } => {
            let (image, began) = (within(pool, || T::image(compiler, program))?, Instant::now());
            run::main(&image, &common.input, load, arguments, || finish("link", began))
        }
    }
}
