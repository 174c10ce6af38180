//! Takes WGSL to signed DXIL in one process, with naga as the front end.
//!
//! `cargo run --example wgsl_to_dxil -- IN.wgsl FOLDER` writes `NAME.dxil` and `NAME.json` for each entry point, and
//! one root signature for them all as `root_signature.bin` and `root_signature.json`.

use gisel::{Compiler, Target};
use gisel_dxil::{Dxil, PipelineLayout, Shader};
use gisel_spirv_reader::Options;
use naga::back::{pipeline_constants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

/// The shader of each entry point of `source`.
fn compile(source: &str) -> Result<Vec<Shader>, Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let checked = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let info = checked.map_err(|error| error.emit_to_string(source))?;
    let (module, info) = pipeline_constants::process_overrides(&module, &info, None, &Default::default())?;

    // WGSL's y points up, as Direct3D's does, so naga must not flip it. The names are for the reflection.
    let flags = spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::CLAMP_FRAG_DEPTH;
    let words =
        spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 3), flags, ..Default::default() }, None)?;
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();

    let target = Dxil::new();
    let program = gisel_spirv_reader::read(&bytes, target.vocabulary(), &Options::new())?;
    Ok(gisel_dxil::compile(Compiler::new(&target), &program)?)
}

/// Writes the files for the WGSL in `input` into `folder`.
pub fn translate(input: &Path, folder: &Path) -> Result<(), Box<dyn Error>> {
    let source = fs::read_to_string(input).map_err(|error| format!("cannot read {}: {error}", input.display()))?;
    let shaders = compile(source.trim_start_matches('\u{feff}'))?;
    let layout = PipelineLayout::of(shaders.iter().map(Shader::reflection))?;

    fs::create_dir_all(folder)?;
    for shader in &shaders {
        let reflection = shader.reflection();
        fs::write(folder.join(format!("{}.dxil", reflection.entry)), shader.to_container())?;
        fs::write(folder.join(format!("{}.json", reflection.entry)), reflection.to_json())?;
        println!("{}: {:?} shader, model {}", reflection.entry, reflection.stage, reflection.shader_model);
    }
    fs::write(folder.join("root_signature.bin"), layout.to_container())?;
    Ok(fs::write(folder.join("root_signature.json"), layout.to_json())?)
}

fn main() -> ExitCode {
    let outcome = match &Vec::from_iter(env::args_os().skip(1).map(PathBuf::from))[..] {
        [input, folder] => translate(input, folder),
        _ => Err("the arguments are IN.wgsl and FOLDER".into()),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
