//! The commands for authors: `explain`, `coverage` and `--emit dot`.

mod tools;

use serde_json::Value;
use std::fs;
use tempfile::NamedTempFile;
use tools::*;

const PROGRAM: &str = "define i32 @f(ptr %p, i32 %x, float %y) {
  %q = getelementptr i8, ptr %p, i64 8
  %loaded = load i32, ptr %q
  %scaled = mul i32 %x, 16
  %sum = add i32 %scaled, %loaded
  %tangent = call float @llvm.tan.f32(float %y)
  %is_nan = fcmp uno float %tangent, 0.0
  br i1 %is_nan, label %yes, label %no
yes:
  ret i32 %sum
no:
  ret i32 0
}
define void @other() {
  ret void
}
";

fn file(suffix: &str, text: &str) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(suffix).unwrap();
    fs::write(&file, text).unwrap();
    file
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{text}")).1);
}

#[test]
fn explain_names_the_pass_that_changes_an_instruction() {
    let deeds = [
        ("promote.gmir", "G_MEMCPY %copy", "promote"),
        ("number.ll", "%other = call", "number"),
        ("forward.ll", "%y = load i32, ptr %p", "forward"),
        ("stores.ll", "store i32 22", "stores"),
        ("flow.ll", "br i1 %c, label %yes, label %no", "flow"),
        ("hoist.ll", "%product = mul", "hoist"),
        ("unroll.ll", "br i1 %goes_on", "unroll"),
        ("inline.ll", "%one = call i32 @small", "inline"),
    ];
    for (name, line, pass) in deeds {
        let text = output(gisel().args(["explain", "-O2"]).arg(root().join("tests/files/optimize").join(name)));
        let below = text.lines().skip_while(|own| !own.contains(line)).skip(1);
        let deed = format!("{pass} at gisel/src/optimize/");
        assert!(below.take_while(|own| own.starts_with("  ")).any(|own| own.contains(&deed)), "{name}:\n{text}");
    }
}

#[test]
fn explain_follows_each_instruction_through_the_stages() {
    let input = file(".ll", PROGRAM);
    let text = output(gisel().args(["explain", "-O2", "--function", "f"]).arg(input.path()));
    assert_in_order(&text, &["function @f", ":3: %loaded = load", "legal at", "folded into its user", ":4: %scaled"]);
    assert_in_order(
        &text,
        &[":4: %scaled", "combine", "G_MUL", "gisel/src/optimize/combine/integer.rs", "=> %", "G_SHL", "select"],
    );
    assert_in_order(
        &text,
        &[":5: %sum", "(G_ADD a (G_LOAD p _)): i32 =>", "table at", "(G_PTR_ADD p (const n))", "+ 8]"],
    );
    assert_in_order(
        &text,
        &[":6: %tangent", "libcall as declared at gisel/src/generic/math.rs", "&tanf", "CallExternal"],
    );
    assert!(!text.contains("@other"));

    // Each place is the line where that rule starts.
    let places: Vec<_> = text.lines().filter_map(|line| line.trim().strip_prefix("rule at ")).collect();
    for [path, line, _] in
        places.iter().map(|place| <[&str; 3]>::try_from(place.splitn(3, ':').collect::<Vec<_>>()).unwrap())
    {
        let source = fs::read_to_string(root().join(path)).unwrap();
        let line = source.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
        assert!(line.contains("=>"), "{path}: {line}");
    }
    assert!(places.len() > 6);
}

#[test]
fn explain_shows_the_nearest_rules_when_none_matches() {
    let source =
        "function @f -> (<8 x f16>) {\n  %x:<8 x f16> = G_ENTRY\n  %y:<8 x f16> = G_FFLOOR %x\n  G_RETURN %y\n}";
    let input = file(".gmir", source);
    let result = gisel().args(["explain", "--start-after", "banks"]).arg(input.path()).output().unwrap();
    let error = String::from_utf8(result.stderr).unwrap();
    assert_in_order(
        &error,
        &["no rule of x86_64", "nearest rules", "select/float.rs:", "the result is <8 x f16>, not f32"],
    );
    assert_eq!(result.status.code(), Some(1));
}

#[test]
fn explain_shows_why_no_step_applies_and_skips_other_functions() {
    let source = "define spir_kernel void @bad(ptr addrspace(1) %p) {\n  %x = load fp128, ptr addrspace(1) %p
        %y = fmul fp128 %x, %x\n  store fp128 %y, ptr addrspace(1) %p\n  ret void\n}
        define spir_kernel void @good() {\n  ret void\n}";
    let input = file(".ll", source);
    let explain = || {
        let mut command = gisel();
        command.args(["explain", "--target", "spirv-opencl"]).arg(input.path());
        command
    };
    let result = explain().output().unwrap();
    assert_in_order(&String::from_utf8_lossy(&result.stdout), &["function @bad", "G_LOAD", "split"]);
    assert_in_order(
        &String::from_utf8_lossy(&result.stderr),
        &["G_FMUL on f128", "legalize.rs:", "legal: a value has no bank"],
    );
    assert_in_order(&output(explain().args(["--function", "good"])), &["function @good", "G_RETURN"]);
    let missing = explain().args(["--function", "ugly"]).output().unwrap();
    assert!(String::from_utf8_lossy(&missing.stderr).contains("no function `ugly`") && !missing.status.success());
}

#[test]
fn dot_has_a_node_for_each_block_and_an_edge_for_each_branch() {
    let input = file(".ll", PROGRAM);
    let arguments = ["compile", "--emit", "dot", "--stop-after", "read", "--function", "f", "-o", "-"];
    let graph = output(gisel().args(arguments).arg(input.path()));
    assert_in_order(
        &graph,
        &["digraph {", "label=\"@f\"", "G_BRCOND", "f0b0 -> f0b1 [label=0]", "f0b0 -> f0b2 [label=1]"],
    );
    assert_eq!((graph.matches("[label=\"bb.").count(), graph.matches(" -> ").count()), (3, 2));
}

fn coverage(arguments: &[&str]) -> Value {
    serde_json::from_str(&output(gisel().args(["coverage", "--json"]).args(arguments))).unwrap()
}

#[test]
fn coverage_tells_how_each_target_takes_an_opcode() {
    let cells = [
        (
            "x86_64",
            [
                ("G_ADD", "i32", "native"),
                ("G_UDIV", "i8", "widened"),
                ("G_FTAN", "f80", "libcall"),
                ("G_CTPOP", "i32", "expanded"),
            ],
        ),
        (
            "spirv-vulkan",
            [
                ("G_FTAN", "f32", "native"),
                ("G_FTAN", "f64", "expanded"),
                ("G_FTAN", "f80", "unsupported"),
                ("G_ADD", "i8", "widened"),
            ],
        ),
        (
            "spirv-opencl",
            [
                ("G_FTAN", "f64", "native"),
                ("G_ADD", "i8", "native"),
                ("G_ADD", "i128", "expanded"),
                ("G_BR", "any", "native"),
            ],
        ),
        (
            "dxil",
            [
                ("G_FTAN", "f32", "native"),
                ("G_FTAN", "<4 x f32>", "expanded"),
                ("G_FADD", "f128", "unsupported"),
                ("G_BRJT", "any", "unsupported"),
            ],
        ),
    ];
    for (target, cells) in cells {
        let all = coverage(&["--target", target]);
        assert!(all["target"] == target && all["opcodes"]["G_FTAN"]["i32"].is_null() && all["never_fired"].is_null());
        cells
            .iter()
            .for_each(|(opcode, ty, word)| assert_eq!(all["opcodes"][opcode][ty], *word, "{target} {opcode} {ty}"));
    }
    assert_eq!(coverage(&["--target", "x86_64", "--features", "+popcnt"])["opcodes"]["G_CTPOP"]["i32"], "native");
    let text = output(gisel().args(["coverage", "--target", "x86_64"]));
    let row = text.lines().find(|line| line.starts_with("G_FADD ")).unwrap();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>(),
        ["G_FADD", "libcall", "widened", "native", "native", "native", "libcall"]
    );
}

#[test]
fn coverage_lists_the_rules_that_never_fired() {
    let (first, second) =
        (file(".ll", PROGRAM), file(".ll", "define i32 @g(i32 %x) {\n %y = udiv i32 1, %x\n ret i32 %y\n}"));
    let has = |inputs: &[&NamedTempFile], start: &str| {
        let all = coverage(&inputs.iter().map(|input| input.path().to_str().unwrap()).collect::<Vec<_>>());
        all["never_fired"].as_array().unwrap().iter().any(|rule| rule["text"].as_str().unwrap().starts_with(start))
    };
    assert!(has(&[&first], "(G_UDIV a b): i32") && !has(&[&first], "(G_BRCOND c yes no)"));
    assert!(!has(&[&first, &second], "(G_UDIV a b): i32"));
}
