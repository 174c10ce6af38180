//! The long suite: every `.spv` file under the folder `MODULES`.

use crate::cases::report_skip;
use crate::partners;
use crate::run::{check_links, differences, run, try_run};
use crate::scene::State;
use crate::stage::{self, DXIL, Stage, Variant};
use crate::tools::{files_under, for_each};
use gisel::shader::{Builtin, Port, Storage};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

/// One word in this many may differ, since a rounding can move an edge or pick another texel.
const OUTLIERS: usize = 25;
/// So may one vector, since seeded data can make a shader normalize what is nothing but a rounding error.
const VECTOR: usize = 4;

fn state(stage: &Stage) -> State {
    let variables = || stage.module.symbols().map(|own| own.1.shader());
    let has = |builtin| variables().any(|own| own.storage == Some(Storage::Input(Port::Builtin(builtin))));
    let dual_source = variables().any(|own| own.qualifiers.blend_source == 1);
    State { multisampled: has(Builtin::SampleIndex), multiview: has(Builtin::ViewIndex), dual_source }
}

/// Compiles, validates and runs the module at `path`, and gives a word for each step that it reached.
fn check(path: &Path, runs: bool, reached: &mut Vec<String>) -> gisel::Result<()> {
    let original = std::fs::read(path).unwrap();
    let module = stage::read(&original)?;
    let vulkan = stage::to_vulkan(&module)?;
    reached.push("valid SPIR-V".into());
    let (container, reflection) = stage::to_dxil(&module, &DXIL)?;
    reached.push("valid DXIL".into());
    if !runs {
        return Ok(());
    }
    let stage = Stage { original, module, vulkan, container, reflection };
    let state = state(&stage);
    let stages = partners::complete(stage);
    check_links(&stages);
    let Ok(expected) = try_run(&stages, state, Variant::Original) else {
        reached.push("not run, since the driver fails on the original".into());
        return Ok(());
    };
    let changed: usize = expected.iter().map(|own| own.changed).sum();
    for variant in [Variant::Vulkan, Variant::Dxil] {
        if state.multiview && variant == Variant::Dxil {
            reached.push("not run as DXIL, since the translator has no views".into());
            return Ok(());
        }
        let lines = differences(&stages, &expected, &run(&stages, state, variant));
        assert!(
            lines.len() <= (changed / OUTLIERS).max(VECTOR),
            "as {variant:?}, {} of {changed} words differ: {}",
            lines.len(),
            lines[0]
        );
    }
    reached.push(if changed == 0 { "wrote nothing" } else { "gave the same results" }.into());
    Ok(())
}

#[test]
#[ignore = "scripts/pipeline-suite runs it"]
fn each_module_of_a_collection_is_compiled_or_refused() {
    let Some(folder) = std::env::var_os("MODULES") else { return report_skip("no collection: MODULES is not set") };
    let runs = std::env::var_os("VALIDATE_ONLY").is_none();
    let paths = files_under(Path::new(&folder), "spv");
    let counts = Mutex::new(BTreeMap::from([("modules".to_string(), paths.len())]));
    let each = |path: &std::path::PathBuf| {
        let mut reached = Vec::new();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(path, runs, &mut reached)));
        if let Ok(Err(error)) = &outcome {
            reached.push(format!("refused: {}", error.message()));
        }
        reached.into_iter().for_each(|step| *counts.lock().unwrap().entry(step).or_default() += 1);
        outcome.map(drop).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    };
    let outcome = std::panic::catch_unwind(|| for_each(&paths, |path| path.display().to_string(), each));
    counts.lock().unwrap().iter().for_each(|(step, count)| println!("{count:5} {step}"));
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
