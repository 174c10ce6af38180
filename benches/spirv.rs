//! SPIR-V to signed DXIL, beside SPIRV-Cross with DXC: shaders in a second, and instructions.
//!
//! `cargo bench --bench spirv -- FOLDER` takes each `.spv` file under the folder that both ways compile. It needs
//! `scripts/dxil-tools` and `scripts/pipeline-tools`.

#[path = "../tests/dxil/dxc.rs"]
mod dxc;
#[path = "../tests/tools/mod.rs"]
mod tools;

use gisel::{Compiler, Target};
use gisel_dxil::{Dxil, PipelineStage, Shader};
use gisel_spirv_reader::Options;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn compile(target: &Dxil, bytes: &[u8]) -> Option<(Shader, Vec<u8>)> {
    let module = gisel_spirv_reader::read(bytes, target.vocabulary(), &Options::new()).ok()?;
    let shader = gisel_dxil::compile(Compiler::new(target), &module).ok()?.remove(0);
    let container = shader.to_container();
    Some((shader, container))
}

fn cross(arguments: &[&std::ffi::OsStr]) -> Option<String> {
    let finished = Command::new("spirv-cross").args(arguments).output().expect("spirv-cross is installed");
    String::from_utf8(finished.stdout).ok().filter(|_| finished.status.success())
}

/// The other way's container, and the time of each of its two steps.
fn compile_through_hlsl(path: &Path, stage: PipelineStage) -> Option<(Vec<u8>, [Duration; 2])> {
    let options = ["--hlsl", "--shader-model", "66", "--hlsl-support-nonzero-base-vertex-base-instance"];
    let arguments = Vec::from_iter(options.map(AsRef::as_ref).into_iter().chain([path.as_os_str()]));
    let (hlsl, translating) = timed(|| cross(&arguments));
    let profile = ["vs_6_6", "ps_6_6", "cs_6_6"][stage as usize];
    let (container, compiling) = timed(|| dxc::try_compile(hlsl.as_deref()?, profile).ok());
    // A library would not start a process.
    let starting = timed(|| cross(&["--revision".as_ref()])).1;
    Some((container?, [translating.saturating_sub(starting), compiling]))
}

fn main() {
    let folder =
        std::env::args_os().skip(1).find(|argument| argument != "--bench").expect("an argument names a folder");
    let target = Dxil::new();
    let count = |container: &[u8]| dxc::instructions(&dxc::disassemble(container)).count();
    dxc::compile("[numthreads(1, 1, 1)] void main() {}", "cs_6_6");
    let mut times = [Duration::ZERO; 3];
    let mut ratios = Vec::new();
    for path in tools::files_under(folder.as_ref(), "spv") {
        let bytes = std::fs::read(&path).unwrap();
        let (Some((shader, ours)), time) = timed(|| compile(&target, &bytes)) else { continue };
        let Some((theirs, [translating, compiling])) = compile_through_hlsl(&path, shader.reflection().stage) else {
            continue;
        };
        times = [times[0] + time, times[1] + translating, times[2] + compiling];
        ratios.push((count(&ours) as f64 / count(&theirs) as f64, path));
    }
    assert!(!ratios.is_empty(), "no module compiles both ways");
    let rate = |time: Duration| ratios.len() as f64 / time.as_secs_f64();
    let (ours, theirs) = (rate(times[0]), rate(times[1] + times[2]));
    println!("{} shaders, each compiled once, on one thread", ratios.len());
    println!("gisel: {ours:.0} a second");
    println!("SPIRV-Cross with DXC: {theirs:.1} a second, and DXC alone {:.1}", rate(times[2]));
    println!("speed: {:.1} times theirs", ours / theirs);
    let mean = (ratios.iter().map(|own| own.0.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("instructions: {mean:.3} times theirs, by geometric mean. The worst are:");
    ratios.sort_by(|one, other| other.0.total_cmp(&one.0));
    ratios.iter().take(12).for_each(|(ratio, path)| println!("  {ratio:.2} {}", path.display()));
}
