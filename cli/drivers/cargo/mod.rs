//! `gisel cargo`.
//!
//! With `-C linker-plugin-lto`, rustc writes bitcode wherever it would write an object. gisel stands in for three of the
//! programs that cargo runs, through links to itself:
//!
//! - As rustc's wrapper, it adds that option, and replaces the bitcode in each library with objects.
//! - As rustdoc, it adds the option for the documentation tests.
//! - As the linker, it compiles what bitcode is left, and then runs the real one.

mod archive;
mod invocation;
mod linker;
mod links;
mod objects;
mod wrappers;

pub use linker::link;
pub use links::{OWN_RUSTC, RUSTC, RUSTDOC, is_linker};
pub use wrappers::{rustc, rustdoc};

use super::halt::Outcome;
use super::process::replace_with;
use super::switch;
use links::Links;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The variables that hold the user's own wrapper and rustdoc, whose places gisel has taken.
const USER_WRAPPER: &str = "GISEL_RUSTC_WRAPPER";
const USER_RUSTDOC: &str = "GISEL_RUSTDOC";

pub fn run(arguments: &[OsString]) -> Outcome {
    let links = Links::in_cache()?;
    let mut cargo = Command::new("cargo");
    let mut arguments = arguments.to_vec();
    let mut wrapper = RUSTC;
    if switch::take(&mut arguments) {
        cargo.env(switch::VARIABLE, "1");
        wrapper = OWN_RUSTC;
    }
    for (variable, saved, name) in [("RUSTC_WRAPPER", USER_WRAPPER, wrapper), ("RUSTDOC", USER_RUSTDOC, RUSTDOC)] {
        match std::env::var_os(variable).filter(|program| !program.is_empty()) {
            // This runs under another `gisel cargo`, which has saved the user's program.
            Some(program) if [RUSTC, OWN_RUSTC, RUSTDOC].iter().any(|own| Path::new(&program).ends_with(own)) => {
                &mut cargo
            }
            Some(program) => cargo.env(saved, program),
            None => cargo.env_remove(saved),
        };
        cargo.env(variable, links.named(name)?);
    }
    Err(replace_with(cargo.args(arguments)))
}
