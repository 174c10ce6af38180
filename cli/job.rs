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
/// The bytes of input that repay one more thread, at `-O0` and at `-O2`. Each is about 40 ms of work.
const SHARE: [usize; 2] = [4 << 20, 2 << 20];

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
        if let Command::Compile { output, .. } = &command {
            output::check_distinct(output, &inputs[0])?;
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
        let mut coverage = coverage::Coverage::new(target, choice.level > 0)?;
        for (at, input) in self.inputs.iter().enumerate() {
            self.current = at;
            coverage
                .add(Compiler::new(target).optimize(choice.level > 0), &input.parse(choice, target.vocabulary())?)?;
        }
        self.check_inputs()?;
        output::print(&if json { coverage.json() } else { coverage.text() })
    }

    fn compile<T: Backend>(&self, common: &Common, target: &T) -> Result<(), Failure> {
        let Job { command, start, .. } = self;
        let input = &self.inputs[0];
        let threads = match (common.jobs, input.text.len().div_ceil(SHARE[usize::from(common.choice.level > 0)])) {
            (Some(jobs), _) => jobs.get().min(MAX_THREADS),
            (None, 0 | 1) => 1,
            (None, shares) => std::thread::available_parallelism().map_or(1, usize::from).min(shares),
        };
        let pool = Pool::start(threads)?;

        // The process ends next, which frees it faster.
        let program = &*ManuallyDrop::new(input.parse(&common.choice, target.vocabulary())?);
        let module = program.module();
        if let Some(name) =
            command.function().filter(|name| !module.find(name).is_some_and(|id| module[id].is_function()))
        {
            return Err(Error::invalid(format!("the module defines no function `{name}`")).into());
        }

        let (timings, opening, done) = (Timings::default(), start.elapsed(), AtomicUsize::new(0));
        let mut compiler = Compiler::new(target)
            .optimize(common.choice.level > 0)
            .threads(threads)
            .start_after(common.start_after)
            .counted(&done);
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
            Command::Compile { output, emit, stop_after, function, .. } => {
                let by_name = Some(Emit::for_path(output)).filter(|&own| stop_after.is_none() || own == Emit::Dot);
                let emit = emit.or(by_name).unwrap_or(Emit::Gmir);
                if function.is_some() && emit != Emit::Dot {
                    return Err(Failure::Usage("`--function` picks what `--emit dot` draws".into()));
                }
                let (began, bytes) = if matches!(emit, Emit::Gmir | Emit::Dot) {
                    let module =
                        progress.show(|| T::run_until(compiler, program, stop_after.unwrap_or(Stage::Allocate)))?;
                    let (began, names) = (Instant::now(), target.vocabulary());
                    let text = match emit {
                        Emit::Dot => dot::graph(&module, names, function.as_deref()),
                        _ => gisel::text::print(&module, names),
                    };
                    (began, text.into_bytes())
                } else {
                    let writer = progress.show(|| T::compile(compiler, program, emit == Emit::Asm))?;
                    (Instant::now(), writer()?)
                };
                input.check()?;
                output::write(output, &bytes)?;
                finish("write", began);
                Ok(())
            }
            Command::Run { load, arguments, .. } => {
                let (image, began) = (progress.show(|| T::image(compiler, program))?, Instant::now());
                input.check()?;
                // The program starts with one thread.
                pool.stop();
                run::main(&image, &common.input, load, arguments, || finish("link", began))
            }
            Command::Explain { function, .. } => {
                let ((text, outcome), began) =
                    (explain::explain(compiler, program, input, function.as_deref()), Instant::now());
                output::print(&text)?;
                finish("write", began);
                Ok(outcome?)
            }
            Command::Coverage { .. } => unreachable!("it has no common options"),
        }
    }
}
