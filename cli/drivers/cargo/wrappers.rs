//! gisel in the places of rustc's wrapper and of rustdoc.

use super::archive;
use super::invocation::Invocation;
use super::linker::REAL_LINKER;
use super::links::Links;
use super::objects::{Objects, Recipe};
use super::{USER_RUSTDOC, USER_WRAPPER};
use crate::drivers::halt::Outcome;
use crate::drivers::process::{Runner, replace_with};
use crate::drivers::switch;
use crate::output;
use crate::plugins::Plugins;
use gisel::Error;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

/// `arguments` start with the path of rustc, or with that of a workspace's wrapper.
pub fn rustc(link: &Path, arguments: &[OsString], plugins: &Plugins) -> Outcome {
    let mut words = std::env::var_os(USER_WRAPPER).into_iter().chain(arguments.iter().cloned());
    let mut rustc = Command::new(words.next().ok_or_else(|| Error::invalid("a wrapper needs the path of rustc"))?);
    rustc.args(words);
    if arguments.last().is_some_and(|last| last == "-vV") {
        // cargo hashes the answer, and so never takes what LLVM has built for what gisel has.
        Runner::new().run(&mut rustc)?;
        let optimizer = if switch::is_set() { ", with its own optimizer" } else { "" };
        return Ok(output::print(&format!("back end: gisel {}{optimizer}\n", env!("CARGO_PKG_VERSION")))?);
    }
    let invocation = Invocation::of(arguments);
    invocation.check()?;
    if !invocation.links() {
        return Err(replace_with(&mut rustc));
    }
    let recipe = ask_for_bitcode(&mut rustc, link, &invocation)?;
    let archives = invocation.archives();
    if archives.is_empty() {
        return Err(replace_with(&mut rustc));
    }
    Runner::new().run(&mut rustc)?;
    let objects = Objects::new(recipe, plugins);
    for path in archives.iter().filter(|path| path.is_file()) {
        if let Some(finished) = archive::finish(path, &objects)? {
            output::write(path, &finished)?;
        }
    }
    objects.prune();
    Ok(())
}

pub fn rustdoc(link: &Path, arguments: &[OsString]) -> Outcome {
    let mut rustdoc = Command::new(std::env::var_os(USER_RUSTDOC).unwrap_or("rustdoc".into()));
    rustdoc.args(arguments);
    let invocation = Invocation::of(arguments);
    if invocation.has("--test") {
        invocation.check()?;
        ask_for_bitcode(&mut rustdoc, link, &invocation)?;
    }
    Err(replace_with(&mut rustdoc))
}

/// Adds the options that make `compiler` write bitcode, and link through gisel. They come last, so they count.
fn ask_for_bitcode(compiler: &mut Command, link: &Path, invocation: &Invocation) -> Outcome<Recipe> {
    let linker = invocation.codegen("linker").unwrap_or(OsStr::new("cc"));
    let stand_in = Links::beside(link)?.for_linker(Path::new(linker))?;
    compiler.env(REAL_LINKER, linker);
    compiler.args(["-Clinker-plugin-lto", "-Clto=off"]);
    compiler.arg(OsString::from_iter([OsStr::new("-Clinker="), stand_in.as_os_str()]));

    let incremental = invocation.codegen("incremental").map(Path::new);
    let has_own_pipeline = invocation.codegen("no-prepopulate-passes").is_some();
    let is_raw = has_own_pipeline || switch::is_set() && !invocation.needs_llvm_passes();
    if let Some(level) = invocation.level().filter(|_| !has_own_pipeline) {
        // rustc would leave vectorizing and unrolling to the linker, and inlining across the units of a crate too.
        compiler
            .arg("-Cno-prepopulate-passes")
            .args((!is_raw).then(|| format!("-Cpasses=default<O{}>", level.display())));
        compiler.args(
            (incremental.is_none() && invocation.codegen("codegen-units").is_none()).then_some("-Ccodegen-units=1"),
        );
    }
    let cache = incremental.map(|folder| folder.join("gisel").join(invocation.stem()));
    let recipe = Recipe { optimize: invocation.level().is_some(), is_raw, cache };
    recipe.export(compiler);
    Ok(recipe)
}
