//! gisel in the place of rustc's linker. No bitcode gets past it, since a linker would hand that to LLVM.

use super::archive;
use super::objects::{Objects, Recipe, Unit};
use crate::drivers::halt::{Halt, Outcome};
use crate::drivers::process::Runner;
use crate::drivers::words::{expand, is_among};
use crate::input::Input;
use crate::plugins::Plugins;
use gisel::Error;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The variable that names the linker which rustc would have run.
pub const REAL_LINKER: &str = "GISEL_LINKER";
/// What rustc adds for LLVM's plugin.
const PLUGIN_OPTIONS: &str = "-Wl,-plugin-opt=* -plugin-opt=*";

pub fn link(arguments: &[OsString], plugins: &Plugins) -> Outcome {
    let linker =
        std::env::var_os(REAL_LINKER).ok_or_else(|| Error::invalid("only `gisel cargo` can run this linker"))?;
    let mut arguments = expand(arguments);
    arguments.retain(|argument| !is_among(argument, PLUGIN_OPTIONS));
    let objects = Objects::new(Recipe::import(), plugins);
    let mut replacements = compile_objects(&arguments, &objects)?;
    // rustdoc builds the library of its tests without a wrapper.
    for (at, path) in inputs(&arguments, "rlib a") {
        replacements.extend(archive::finish(path, &objects)?.map(|finished| (at, finished)));
    }
    objects.prune();

    // rustc's own files stay as they are, since they are hard links into its incremental cache.
    let mut runner = Runner::new();
    for (at, bytes) in replacements {
        let name = Path::new(&arguments[at]).file_name().unwrap_or_default();
        let path = runner.scratch()?.join(OsString::from_iter([format!("{at}.").as_ref(), name]));
        std::fs::write(&path, bytes).map_err(|error| Halt::file("write", &path, &error))?;
        arguments[at] = path.into();
    }
    runner.run(Command::new(linker).args(arguments))
}

/// The input files that have one of the `extensions`, with their positions.
fn inputs<'a>(arguments: &'a [OsString], extensions: &'a str) -> impl Iterator<Item = (usize, &'a Path)> {
    arguments.iter().map(Path::new).enumerate().filter(move |&(at, path)| {
        let is_output = at > 0 && arguments[at - 1] == "-o";
        !is_output && path.extension().is_some_and(|own| is_among(own, extensions)) && path.is_file()
    })
}

/// An object for each argument that is a file of bitcode, with the position of that.
fn compile_objects(arguments: &[OsString], objects: &Objects) -> Outcome<Vec<(usize, Vec<u8>)>> {
    let open =
        |(at, path): (usize, &Path)| Ok((at, Input::open(path).map_err(|error| Halt::file("read", path, &error))?));
    let mut files: Vec<(usize, Input)> = inputs(arguments, "o bc").map(open).collect::<Outcome<_>>()?;
    files.retain(|(_, file)| file.is_bitcode());
    let units: Vec<Unit> =
        files.iter().map(|(_, file)| Unit { name: file.path.clone(), bitcode: &file.text }).collect();
    Ok(files.iter().map(|&(at, _)| at).zip(objects.compile(&units)?).collect())
}
