//! The drivers, which put gisel in the place of LLVM's back end in a build. `docs/drivers.md` describes them.
//!
//! Each runs the user's front end with options that make it write bitcode, and generates the code itself. Their
//! arguments are another program's, so they never pass through clap.

mod backend;
mod cargo;
mod cc;
mod halt;
mod llvm_options;
mod process;
mod switch;
mod words;

use crate::plugins::Plugins;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

/// What `--help` and the completions show of the drivers.
pub fn commands() -> [clap::Command; 3] {
    let rows = [
        ("cc", "Compile C as clang does, with gisel as the back end"),
        ("c++", "Compile C++ as clang++ does, with gisel as the back end"),
        ("cargo", "Run cargo, with gisel as the back end of rustc"),
    ];
    let rest = clap::Arg::new("ARGS").num_args(..).allow_hyphen_values(true).value_hint(clap::ValueHint::AnyPath);
    let switch = clap::Arg::new("own").long(switch::OPTION.trim_start_matches('-')).action(clap::ArgAction::SetTrue);
    let switch = switch.help("Skip LLVM's optimizer, and use gisel's");
    rows.map(|(name, about)| clap::Command::new(name).about(about).arg(&switch).arg(&rest))
}

/// Runs the driver that the name of this process or its first argument picks, if either does.
pub fn run(plugins: &Plugins) -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next()?);
    let arguments: Vec<OsString> = words.collect();
    let first = arguments.first().and_then(|first| first.to_str());
    let outcome = match (program.file_name()?.to_str(), first) {
        _ if cargo::is_linker(&program) => cargo::link(&arguments, plugins),
        (Some(cargo::RUSTC | cargo::OWN_RUSTC), _) => cargo::rustc(&program, &arguments, plugins),
        (Some(cargo::RUSTDOC), _) => cargo::rustdoc(&program, &arguments),
        (Some("gisel-cc"), _) => cc::run(cc::Language::C, &arguments, plugins),
        (Some("gisel-c++"), _) => cc::run(cc::Language::Cxx, &arguments, plugins),
        (_, Some("cc")) => cc::run(cc::Language::C, &arguments[1..], plugins),
        (_, Some("c++")) => cc::run(cc::Language::Cxx, &arguments[1..], plugins),
        (_, Some("cargo")) => cargo::run(&arguments[1..]),
        _ => return None,
    };
    Some(outcome.map_or_else(|halt| ExitCode::from(halt.report()), |()| ExitCode::SUCCESS))
}
