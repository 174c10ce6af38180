//! `gisel cc` and `gisel c++`.
//!
//! Only clang knows what its arguments mean, so the back end's flags are read from the jobs that its driver makes.
//! Starting clang takes as long as compiling a small file, and each [`Route`] starts it as seldom as it can.

mod flags;
mod job;
mod route;

use super::halt::{Halt, Outcome};
use super::process::{Runner, replace_with};
use super::{switch, words};
use crate::plugins::Plugins;
use crate::system;
use gisel::Error;
use job::Job;
use route::{Request, Route, Unit};
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The versions of clang whose IR the reader takes.
const VERSIONS: RangeInclusive<u32> = 15..=22;
/// It makes clang's driver plan its jobs, and run none.
const DRIVER_ONLY: &str = "-fdriver-only";
/// Link-time optimization would leave the code to LLVM's plugin for the linker. Its other options then have no use.
const NO_LTO: [&str; 2] = ["-fno-lto", "-Qunused-arguments"];

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
}

pub fn run(language: Language, arguments: &[OsString], plugins: &Plugins) -> Outcome {
    let mut expanded = words::expand(arguments);
    let count = expanded.len();
    let skips = switch::take(&mut expanded);
    let request = Request::of(&expanded);
    // What follows `--` is input, so options are added ahead of it.
    let arguments =
        if expanded.len() < count || expanded.iter().any(|word| word == "--") { &expanded } else { arguments };
    let (options, inputs) =
        arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    let mut clang = Command::new(find_clang()?);
    clang.args((language == Language::Cxx).then_some("--driver-mode=g++")).args(options);
    if request.has_lto {
        clang.args(NO_LTO);
    }
    match &request.route {
        Route::Clang => Err(replace_with(clang.args(inputs))),
        Route::Unit(unit) => compile_unit(&mut clang, unit, plugins, skips && unit.optimizes),
        Route::Jobs => run_jobs(clang.arg(DRIVER_ONLY).args(inputs), request.database, plugins, skips),
    }
}

/// `GISEL_CLANG`, else the newest clang on the path that has its version in its name, else plain `clang`.
fn find_clang() -> Outcome<PathBuf> {
    if let Some(chosen) = std::env::var_os("GISEL_CLANG").filter(|chosen| !chosen.is_empty()) {
        return Ok(chosen.into());
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let find =
        |name: String| std::env::split_paths(&folders).map(|folder| folder.join(&name)).find(|path| path.is_file());
    let mut names = VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
    names.find_map(find).ok_or_else(|| {
        let help = format!("install clang {} to {}, or name one in GISEL_CLANG", VERSIONS.start(), VERSIONS.end());
        Error::invalid("there is no clang on the path").with_help(help).into()
    })
}

/// Runs `command` once `connect` has told it the path of a pipe, and gives what it writes there. Its standard streams
/// stay the user's.
fn capture(runner: &mut Runner, command: &mut Command, connect: impl FnOnce(&mut Command, &str)) -> Outcome<Vec<u8>> {
    let broken = |error: std::io::Error| Halt::file("read from", "a pipe", &error);
    let (mut reader, writer) = std::io::pipe().map_err(broken)?;
    system::bequeath(&writer).map_err(broken)?;
    connect(command, &format!("/dev/fd/{}", writer.as_raw_fd()));
    let mut bytes = Vec::new();
    let read = runner.run_while(command, || {
        drop(writer);
        reader.read_to_end(&mut bytes)
    })?;
    read.map_err(broken)?;
    Ok(bytes)
}

fn log_jobs(clang: &mut Command, path: &str) {
    clang.env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", path);
}

/// One process of clang writes the log of its job to the pipe, and then the bitcode. With `skips`, it runs no optimizer.
fn compile_unit(clang: &mut Command, unit: &Unit, plugins: &Plugins, skips: bool) -> Outcome {
    clang.args(&unit.added).args(["-Xclang", job::EMIT_BITCODE]);
    clang.args(job::SKIP_OPTIMIZER.iter().filter(|_| skips).flat_map(|flag| ["-Xclang", flag]));
    let runner = &mut Runner::new();
    let written = capture(runner, clang, |clang, pipe| log_jobs(clang.args(["-o", pipe]), pipe));
    let outcome = written.and_then(|bytes| {
        let mut rest = &bytes[..];
        let job = Job::take(&mut rest).ok_or_else(|| Error::invalid("clang did not say what it ran"))?;
        let code = match skips {
            true => job.without_skipping().generate_or_repeat(runner, rest, plugins)?,
            false => job.generate(job.settings()?, rest, plugins)?,
        };
        Ok(crate::output::write(&unit.output, &code)?)
    });
    outcome.inspect_err(|_| remove_stale(&unit.output))
}

/// Has clang plan the jobs, and runs them. As in clang, a job that fails stops only those that need its output.
fn run_jobs(clang: &mut Command, database: Option<&OsStr>, plugins: &Plugins, skips: bool) -> Outcome {
    let mut runner = Runner::new();
    // The driver frees the names of its temporary files when it exits, so they must be in a folder of our own.
    clang.env("TMPDIR", runner.scratch()?);
    let log = capture(&mut runner, clang, log_jobs)?;
    if let Some(database) = database {
        correct_database(Path::new(database))?;
    }
    let mut rest = &log[..];
    let mut missing: Vec<OsString> = Vec::new();
    let mut status = None;
    while let Some(job) = Job::take(&mut rest) {
        runner.check()?;
        if missing.iter().any(|file| job.names(file)) {
            missing.extend(job.output().map(OsString::from));
        } else if let Err(halt) = job.run(&mut runner, plugins, skips) {
            status.get_or_insert(halt.report());
            job.output().inspect(|output| remove_stale(Path::new(output)));
            missing.extend(job.output().map(OsString::from));
        }
    }
    status.map_or(Ok(()), |status| Err(Halt::Status(status)))
}

/// Removes the output of a job that has failed, as clang does, so that no build goes on with an old one.
fn remove_stale(output: &Path) {
    if output != "-" && output.symlink_metadata().is_ok_and(|file| file.is_file()) {
        std::fs::remove_file(output).ok();
    }
}

/// Takes [`DRIVER_ONLY`] out of the entries that `-MJ` has written, which other tools run.
fn correct_database(path: &Path) -> Outcome {
    let Some(text) = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten() else { return Ok(()) };
    Ok(crate::output::write(path, text.replace(&format!(", \"{DRIVER_ONLY}\""), "").as_bytes())?)
}
