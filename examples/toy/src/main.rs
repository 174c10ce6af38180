//! A small language on gisel's JIT, with a REPL and a copying collector. `docs/jit.md` goes through it.

#![allow(unsafe_code)]

mod codegen;
mod engine;
mod heap;
mod lexer;
mod parser;
mod runtime;
mod syntax;
mod value;

use clap::Parser;
use engine::Engine;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use syntax::{Error, Place};

/// Runs a program in the toy language.
#[derive(Parser)]
struct Options {
    /// The program. Without one, a REPL reads standard input
    file: Option<PathBuf>,
    /// Compiles at -O2
    #[arg(short = 'O', long)]
    optimize: bool,
    /// Collects at every safepoint
    #[arg(long)]
    stress: bool,
    /// Shows the code and its lines to a debugger
    #[arg(short = 'g', long)]
    debug: bool,
    /// Writes the names of the functions for perf
    #[arg(long)]
    perf_map: bool,
}

fn report(path: &str, error: &Error) {
    match error.place {
        Some(Place { line, column }) => eprintln!("{path}:{line}:{column}: {}", error.message),
        None => eprintln!("{path}: {}", error.message),
    }
}

/// Runs a file up to its first error, and tells whether it had none.
fn run_file(options: &Options, file: &Path, path: &str) -> io::Result<bool> {
    let mut engine = Engine::new(options, path);
    let items = parser::parse(&std::fs::read_to_string(file)?, 1);
    let outcome = items.and_then(|items| items.into_iter().try_for_each(|item| engine.take(item).map(drop)));
    Ok(outcome.inspect_err(|error| report(path, error)).is_ok())
}

/// Runs each item as soon as its last line is there, and goes on after an error. It tells whether there was none.
fn repl(options: &Options, path: &str) -> io::Result<bool> {
    let mut engine = Engine::new(options, path);
    let (mut pending, mut first_line, mut is_clean) = (String::new(), 1, true);
    loop {
        if io::stdin().is_terminal() {
            eprint!("{}", if pending.is_empty() { "> " } else { ". " });
        }
        let is_at_end = io::stdin().read_line(&mut pending)? == 0;
        let outcomes: Box<dyn Iterator<Item = _>> = match parser::parse(&pending, first_line) {
            Ok(items) => Box::new(items.into_iter().map(|item| engine.take(item))),
            Err(error) if error.is_incomplete && !is_at_end => continue,
            Err(error) => Box::new([Err(error)].into_iter()),
        };
        for outcome in outcomes {
            is_clean &= outcome.is_ok();
            match outcome {
                Ok(shown) => shown.iter().try_for_each(|value| writeln!(io::stdout(), "{value}"))?,
                Err(error) => report(path, &error),
            }
        }
        if is_at_end {
            return Ok(is_clean);
        }
        first_line += pending.lines().count() as u32;
        pending.clear();
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let path = options.file.as_deref().map_or("input".into(), Path::to_string_lossy);
    let outcome = match &options.file {
        Some(file) => run_file(&options, file, &path),
        None => repl(&options, &path),
    };
    let is_clean = outcome.inspect_err(|error| eprintln!("{path}: {error}")).unwrap_or(false);
    if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
