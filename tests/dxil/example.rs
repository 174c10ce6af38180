//! The three files of `examples/three_targets.rs` all run, and agree.

#[path = "../../examples/three_targets.rs"]
#[allow(dead_code, reason = "its `main` only writes the files")]
mod three_targets;

use crate::cases::{Case, Language};
use crate::{cases, compute, tools, validate};

const DRIVER: &str = r#"int printf(const char *, ...);
float safe_tan(float);
int main(void) { printf("%.4f %.4f %.4f %.4f", safe_tan(1), safe_tan(-0.5), safe_tan(1 / 0.f), safe_tan(0 / 0.f)); }
"#;

#[test]
#[ignore = "needs scripts/dxil-tools and scripts/shader-tools"]
fn one_function_runs_on_three_targets() {
    let folder = tempfile::tempdir().unwrap();
    let files = three_targets::files().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    };
    let [object, spirv, _] = files.each_ref().map(|(name, bytes)| write(name, bytes));
    assert_eq!(
        tools::link_and_run("gcc", &[&object, &write("main.c", DRIVER.as_bytes())]),
        "1.5574 -0.5463 0.0000 0.0000"
    );

    let comments = "// groups: 1\n// buffer: words 1.0 -0.5 0x7f800000 0x7fc00000\n// expect 0: 1.5574 -0.5463 0 0";
    let mut case = Case::parse("safe_tan", Language::Gmir, comments);
    case.buffers[0].is_float = true;
    tools::output(cases::tool("conda/bin/spirv-val").args(["--target-env", "vulkan1.3"]).arg(&spirv));
    case.check(&case.run_vulkan(&spirv));
    case.check(&compute::run(&case, &validate(&files[2].1)));
}
