//! One command that clang's driver has planned: a front end, an assembler or a linker.

use super::{capture, flags};
use crate::drivers::backend::{Generator, Settings};
use crate::drivers::halt::{Halt, Outcome};
use crate::drivers::process::Runner;
use crate::drivers::words::{is_among, take_line};
use crate::plugins::Plugins;
use gisel::Error;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

pub const EMIT_BITCODE: &str = "-emit-llvm-bc";
const LOG_HEADING: &[u8] = b"[Logging clang options]\n";
const IN_PROCESS: &[u8] = b" (in-process)\n";

/// The actions of `clang -cc1` that run the back end.
const GENERATING: &str = "-emit-obj -S";
/// The others. The last action counts, and `-Xclang` can add one.
const OTHER_ACTIONS: &str = "-E -Eonly -fsyntax-only -emit-llvm -emit-llvm-bc -emit-llvm-only -emit-pch -emit-module \
    -emit-module-interface -emit-reduced-module-interface -emit-header-unit -emit-html -analyze -plugin -fixit* \
    -ast-dump -ast-dump=* -ast-dump-all* -ast-list -ast-print -dump-tokens -dump-raw-tokens";
/// The flags of `clang -cc1` whose value is the next word, and may look like a flag.
const SEPARATE: &str = "-o -x -D -U -I -MT -mllvm -main-file-name -dumpdir -include -include-pch -imacros -isystem -iquote \
    -idirafter -dependency-file -dwarf-debug-flags -record-command-line -target-feature -plugin-arg-*";

/// The flags that skip LLVM's optimizer, and the writing of what only that would read.
pub const SKIP_OPTIMIZER: [&str; 3] = ["-disable-llvm-passes", "-disable-lifetime-markers", "-relaxed-aliasing"];
/// The flags that ask LLVM's optimizer for more than speed.
const NEEDS_OPTIMIZER: &str = "-fsanitize* -fprofile* -fcoverage-mapping -coverage* -ftest-coverage -fcs-profile* -fmemory-profile* \
    -fpass-plugin* -fpseudo-probe* -fenable-matrix -fexperimental-sanitize* -funique-internal* -fembed-bitcode*";

pub struct Job {
    program: OsString,
    arguments: Vec<OsString>,
}

/// A flag of `clang -cc1`, with its position among the arguments.
pub struct Flag<'a> {
    at: usize,
    pub name: &'a OsStr,
    pub value: Option<&'a OsStr>,
}

impl Job {
    /// Takes the next job from what `CC_PRINT_OPTIONS` logs.
    pub fn take(log: &mut &[u8]) -> Option<Job> {
        *log = log.strip_prefix(LOG_HEADING)?;
        *log = log.strip_prefix(IN_PROCESS).unwrap_or(log);
        let mut words = take_line(log).into_iter();
        Some(Job { program: words.next()?, arguments: words.collect() })
    }

    fn flags(&self) -> impl Iterator<Item = Flag<'_>> {
        let mut rest = self.arguments.iter().map(OsString::as_os_str).enumerate();
        std::iter::from_fn(move || {
            let (at, name) = rest.next()?;
            let value = if is_among(name, SEPARATE) { rest.next().map(|(_, value)| value) } else { None };
            Some(Flag { at, name, value })
        })
    }

    fn last(&self, patterns: &str) -> Option<Flag<'_>> {
        self.flags().filter(|flag| is_among(flag.name, patterns)).last()
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.last("-o")?.value
    }

    pub fn names(&self, file: &OsStr) -> bool {
        self.arguments.iter().any(|argument| argument == file)
    }

    fn is_clang(&self) -> bool {
        self.arguments.first().is_some_and(|mode| is_among(mode, "-cc1 -cc1as"))
    }

    fn generates_code(&self) -> bool {
        let actions = self.flags().filter(|flag| is_among(flag.name, GENERATING) || is_among(flag.name, OTHER_ACTIONS));
        self.arguments.first().is_some_and(|mode| mode == "-cc1")
            && actions.last().is_some_and(|action| is_among(action.name, GENERATING))
    }

    /// Makes `error` one about this job's source, which is its last argument.
    fn halt(&self, error: Error) -> Halt {
        let source =
            self.arguments.last().filter(|source| *source != "-").map_or(OsStr::new("<stdin>"), OsString::as_os_str);
        Halt::from(error).about(source).coloured(self.last("-fcolor-diagnostics").is_some())
    }

    pub fn settings(&self) -> Outcome<Settings> {
        flags::settings(self.flags()).map_err(|error| self.halt(error))
    }

    pub fn generate(&self, settings: Settings, bitcode: &[u8], plugins: &Plugins) -> Outcome<Vec<u8>> {
        if !gisel_llvm::is_bitcode(bitcode) {
            return Err(self.halt(Error::unsupported("clang wrote no bitcode with these options")));
        }
        // A build runs its compilers side by side, so more threads would only add to the work.
        Generator::new(settings, plugins).generate(bitcode, 1).map_err(|error| self.halt(error))
    }

    /// With `skips`, it leaves out LLVM's optimizer if it can.
    pub fn run(&self, runner: &mut Runner, plugins: &Plugins, skips: bool) -> Outcome {
        if self.generates_code() {
            let code = self.compile(runner, plugins, skips)?;
            runner.check()?;
            return Ok(crate::output::write(Path::new(self.output().unwrap_or(OsStr::new("-"))), &code)?);
        }
        let outcome = runner.run(Command::new(&self.program).args(&self.arguments));
        runner.check()?;
        if let (Err(Halt::Status(status)), false) = (&outcome, self.is_clang()) {
            let is_assembler =
                Path::new(&self.program).file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(b"as"));
            let tool = if is_assembler { "assembler" } else { "linker" };
            let message = format!("{tool} command failed with exit code {status} (use -v to see invocation)");
            Halt::from(Error::invalid(message)).report();
        }
        outcome
    }

    fn compile(&self, runner: &mut Runner, plugins: &Plugins, skips: bool) -> Outcome<Vec<u8>> {
        let settings = self.settings()?;
        // Only a file can be read a second time, if it turns out to need that optimizer.
        let is_file = self.arguments.last().is_some_and(|source| Path::new(source).is_file());
        if skips && is_file && self.can_skip(settings) {
            let bitcode = self.bitcode(runner, &SKIP_OPTIMIZER)?;
            return self.generate_or_repeat(runner, &bitcode, plugins);
        }
        self.generate(settings, &self.bitcode(runner, &[])?, plugins)
    }

    fn can_skip(&self, settings: Settings) -> bool {
        settings.optimize && self.last(NEEDS_OPTIMIZER).is_none()
    }

    /// The code for `bitcode`, which this job has written with [`SKIP_OPTIMIZER`] besides. Some sources are only valid
    /// once that optimizer has run, such as those with coroutines, so the job runs again if the bitcode is refused.
    pub fn generate_or_repeat(&self, runner: &mut Runner, bitcode: &[u8], plugins: &Plugins) -> Outcome<Vec<u8>> {
        let settings = self.settings()?;
        if self.can_skip(settings)
            && let Ok(code) = self.generate(Settings { is_raw: true, ..settings }, bitcode, plugins)
        {
            return Ok(code);
        }
        // The first run has shown the warnings.
        self.generate(settings, &self.bitcode(runner, &["-w"])?, plugins)
    }

    /// Takes away the flags that [`SKIP_OPTIMIZER`] has added, which are the last of their names.
    pub fn without_skipping(mut self) -> Job {
        for added in SKIP_OPTIMIZER {
            if let Some(at) = self.last(added).map(|flag| flag.at) {
                self.arguments.remove(at);
            }
        }
        self
    }

    /// What the front end writes with the flags `added`.
    fn bitcode(&self, runner: &mut Runner, added: &[&str]) -> Outcome<Vec<u8>> {
        capture(runner, &mut Command::new(&self.program), |front_end, pipe| {
            let mut arguments: Vec<&OsStr> = self.arguments.iter().map(OsString::as_os_str).collect();
            for flag in self.flags().filter(|flag| is_among(flag.name, GENERATING)) {
                arguments[flag.at] = OsStr::new(EMIT_BITCODE);
            }
            front_end.args(arguments).args(added).args(["-o", pipe]);
        })
    }
}
