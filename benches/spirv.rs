//! SPIR-V to signed DXIL, beside SPIRV-Cross with DXC: shaders in a second, and instructions.
//!
//! `cargo bench --bench spirv -- FOLDER` takes each `.spv` file under the folder that both ways compile. It needs
//! `scripts/dxil-tools` and `scripts/pipeline-tools`.

#[path = "../tests/dxil/dxc.rs"]
mod dxc;
#[path = "../tests/tools/mod.rs"]
mod tools;

use gisel::{Compiler, Target};
use gisel_dxil::{Dxil, Shader};
use gisel_spirv_reader::Options;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 3;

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

fn to_hlsl(path: &Path) -> Option<String> {
    let options = ["--hlsl", "--shader-model", "66", "--hlsl-support-nonzero-basevertex-baseinstance"];
    cross(&Vec::from_iter(options.map(AsRef::as_ref).into_iter().chain([path.as_os_str()])))
}

/// A module that both ways compile.
struct Case {
    path: PathBuf,
    bytes: Vec<u8>,
    hlsl: String,
    profile: &'static str,
    /// Our instructions over theirs.
    ratio: f64,
}

fn case(target: &Dxil, path: PathBuf) -> Option<Case> {
    let count = |container: &[u8]| dxc::instructions(&dxc::disassemble(container)).count() as f64;
    let bytes = std::fs::read(&path).unwrap();
    let (shader, ours) = compile(target, &bytes)?;
    let profile = ["vs_6_6", "ps_6_6", "cs_6_6"][shader.reflection().stage as usize];
    let hlsl = to_hlsl(&path)?;
    let ratio = count(&ours) / count(&dxc::try_compile(&hlsl, profile).ok()?);
    Some(Case { path, bytes, hlsl, profile, ratio })
}

/// The seconds that `work` takes for all `cases`, in the fastest of some rounds.
fn seconds<T>(cases: &[Case], work: impl Fn(&Case) -> T) -> f64 {
    let round = |_| {
        let start = Instant::now();
        cases.iter().for_each(|case| drop(std::hint::black_box(work(case))));
        start.elapsed()
    };
    (0..ROUNDS).map(round).min().unwrap().as_secs_f64()
}

fn main() {
    let folder =
        std::env::args_os().skip(1).find(|argument| argument != "--bench").expect("an argument names a folder");
    let target = Dxil::new();
    let mut cases: Vec<Case> =
        tools::files_under(folder.as_ref(), "spv").into_iter().filter_map(|path| case(&target, path)).collect();
    assert!(!cases.is_empty(), "no module compiles both ways");
    let ours = seconds(&cases, |case| compile(&target, &case.bytes));
    // A library would not start a process.
    let starting = seconds(&cases, |_| cross(&["--revision".as_ref()]));
    let translating = (seconds(&cases, |case| to_hlsl(&case.path)) - starting).max(0.0);
    let compiling = seconds(&cases, |case| dxc::compile(&case.hlsl, case.profile));

    let count = cases.len() as f64;
    println!("{count} shaders, on one thread");
    println!("gisel: {:.0} a second", count / ours);
    println!(
        "SPIRV-Cross with DXC: {:.1} a second, and DXC alone {:.1}",
        count / (translating + compiling),
        count / compiling
    );
    println!("speed: {:.1} times theirs", (translating + compiling) / ours);
    let mean = (cases.iter().map(|case| case.ratio.ln()).sum::<f64>() / count).exp();
    println!("instructions: {mean:.3} times theirs, by geometric mean. The worst are:");
    cases.sort_by(|one, other| other.ratio.total_cmp(&one.ratio));
    cases.iter().take(12).for_each(|case| println!("  {:.2} {}", case.ratio, case.path.display()));
}
