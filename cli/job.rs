//! One command's work for one target: reading the input, compiling it and handing over the result.

use crate::input::Input;
use crate::options::{Command, Common, Emit};
use crate::pool::Pool;
use crate::report::{self, Failure};
use crate::target::Backend;
use crate::{coverage, dot, explain, output, progress, run, system};
use gisel::{Compiler, Error, Program, Stage, Timings};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

const MAX_THREADS: usize = 256;
/// The bytes of input that repay one more thread at `-O0`, which are about 40 ms of work.
const BYTES_PER_THREAD: usize = 4 << 20;
/// The same at `-O2`.
const OPTIMIZED_BYTES_PER_THREAD: usize = 2 << 20;
/// How many of those bytes one byte of bitcode counts for.
const BITCODE_DENSITY: usize = 2;

pub struct Job {
    pub command: Command,
    start: Instant,
    inputs: Vec<Input>,
    current: usize,
}

impl Job {
    pub fn open(command: Command) -> Result<Job, Failure> {
        let start = Instant::now();
        let open = |path: &std::path::PathBuf| Input::open(path).map_err(|error| Failure::file("read", path, &error));
        let inputs: Vec<Input> = command.inputs().iter().map(open).collect::<Result<_, _>>()?;
        system::watch(inputs.iter().map(Input::guard).collect());
        if let Command::Compile { output, reflect, .. } = &command {
            output::check_distinct(&Vec::from_iter([output].into_iter().chain(reflect)), &inputs[0])?;
        }
        Ok(Job { command, start, inputs, current: 0 })
    }

    /// The input that is being worked on, which an error points into.
    pub fn input(&self) -> Option<&Input> {
        self.inputs.get(self.current)
    }

    /// Fails if an input has changed since it was opened.
    pub fn check_inputs(&self) -> Result<(), Failure> {
        self.inputs.iter().try_for_each(Input::check)
    }

    pub fn run(&mut self, target: &impl Backend) -> Result<(), Failure> {
        let (json, choice) = match &self.command {
            Command::Compile { common, .. } | Command::Run { common, .. } | Command::Explain { common, .. } => {
                return self.compile(common, target);
            }
            Command::Coverage { json, choice, .. } => (*json, choice),
        };
        let mut coverage = coverage::Coverage::new(target, choice.optimizes())?;
        for (index, input) in self.inputs.iter().enumerate() {
            self.current = index;
            let program = input.parse(choice, target.name(), target.vocabulary())?;
            coverage.add(Compiler::new(target).optimize(choice.optimizes()), &program)?;
        }
        self.check_inputs()?;
        output::print(&if json { coverage.json() } else { coverage.text() })
    }

    fn compile<T: Backend>(&self, common: &Common, target: &T) -> Result<(), Failure> {
        let Job { command, start, .. } = self;
        let input = &self.inputs[0];
        let threads = thread_count(common, input);
        let pool = Pool::start(threads)?;

        // The process ends next, which frees it faster.
        let program = &*ManuallyDrop::new(input.parse(&common.choice, target.name(), target.vocabulary())?);
        let module = program.module();
        if let Some(name) = command.function()
            && !module.find(name).is_some_and(|id| module[id].is_function())
        {
            return Err(Error::invalid(format!("the module defines no function `{name}`")).into());
        }

        let opening = start.elapsed();
        let timings = Timings::default();
        let done = AtomicUsize::new(0);
        let mut compiler = Compiler::new(target)
            .optimize(common.choice.optimizes())
            .threads(threads)
            .function_sections(command.sections().function_sections)
            .data_sections(command.sections().data_sections)
            .start_after(common.start_after)
            .counted(&done);
        if !common.passes.is_empty() {
            if !common.choice.optimizes() {
                return Err(Failure::Usage(
                    "`--passes` picks among the passes of `-O2`, so it needs that level".into(),
                ));
            }
            compiler = compiler.passes(common.passes.iter().copied().collect());
        }
        if common.time_passes {
            compiler = compiler.timed(&timings);
        }
        let progress = progress::Progress { module, done: &done, start: *start };
        let finish = |last: &str, began: Instant| {
            if common.time_passes {
                report::timings(opening, &timings, (last, began.elapsed()), start.elapsed());
            }
        };
        match command {
            Command::Compile { output, emit, stop_after, function, reflect, .. } => {
                let emit = emit.unwrap_or_else(|| Emit::implied(output, *stop_after));
                if function.is_some() && emit != Emit::Dot {
                    return Err(Failure::Usage("`--function` picks what `--emit dot` draws".into()));
                } else if reflect.is_some() && matches!(emit, Emit::Gmir | Emit::Dot) {
                    return Err(Failure::Usage("`--reflect` describes a finished shader, and gMIR is none".into()));
                }
                let began;
                let mut reflection = String::new();
                let bytes = if matches!(emit, Emit::Gmir | Emit::Dot) {
                    let stage = stop_after.unwrap_or(Stage::Allocate);
                    let module = progress.show(|| T::run_until(compiler, program, stage))?;
                    began = Instant::now();
                    match emit {
                        Emit::Dot => dot::graph(&module, target.vocabulary(), function.as_deref()).into_bytes(),
                        _ => gisel::text::print(&module, target.vocabulary()).into_bytes(),
                    }
                } else {
                    let writer = progress.show(|| match reflect {
                        Some(_) => T::compile_reflected(compiler, program, emit == Emit::Asm, &mut reflection),
                        None => T::compile(compiler, program, emit == Emit::Asm),
                    })?;
                    began = Instant::now();
                    writer()?
                };
                input.check()?;
                reflect.iter().try_for_each(|path| output::write(path, reflection.as_bytes()))?;
                output::write(output, &bytes)?;
                finish("write", began);
                Ok(())
            }
            Command::Run { load, perf_map, arguments, .. } => {
                let image = progress.show(|| T::image(compiler, program))?;
                let began = Instant::now();
                input.check()?;
                // The program starts with one thread.
                pool.stop();
                run::main(&image, &common.input, load, *perf_map, arguments, || finish("link", began))
            }
            Command::Explain { function, .. } => {
                let (text, outcome) =
                    explain::explain(compiler, program, &input.path, &input.text, function.as_deref());
                let began = Instant::now();
                output::print(&text)?;
                finish("write", began);
                Ok(outcome?)
            }
            Command::Coverage { .. } => unreachable!("it has no common options"),
        }
    }
}

/// The number that `-j` gives, or else as many as `input` keeps busy.
fn thread_count(common: &Common, input: &Input) -> usize {
    if let Some(jobs) = common.jobs {
        return jobs.get().min(MAX_THREADS);
    }
    let share = if common.choice.optimizes() { OPTIMIZED_BYTES_PER_THREAD } else { BYTES_PER_THREAD };
    let density = if gisel_llvm::is_bitcode(&input.text) { BITCODE_DENSITY } else { 1 };
    match input.text.len().div_ceil(share / density) {
        0 | 1 => 1,
        shares => std::thread::available_parallelism().map_or(1, usize::from).min(shares),
    }
}
