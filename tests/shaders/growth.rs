//! Small modules that stand for huge shaders are refused at once, and those within the limits compile in 1 GiB.

use crate::tools::{for_each, gisel};
use std::process::Command;

const HEAD: &str = "target triple = \"spirv-unknown-vulkan1.3-compute\"\n@shared = addrspace(3) global i32 0\n";
const ENTRY: &str = r#""hlsl.shader"="compute" "hlsl.numthreads"="1,1,1""#;

/// The status and the messages of compiling `text` for `target` in 1 GiB.
fn compile(text: &str, target: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.ll"), format!("{HEAD}{text}")).unwrap();
    let script = format!("ulimit -c 0 -t 60 -v 1048576; exec \"$0\" compile -j 1 --target {target} a.ll -o a.out");
    let ended =
        Command::new("bash").current_dir(&folder).args(["-c", &script]).arg(gisel().get_program()).output().unwrap();
    (ended.status.code(), String::from_utf8(ended.stderr).unwrap())
}

/// `entries` entry points that each run `leaf` 2 to the power of `depth` times.
fn doubling(depth: u32, leaf: &str, entries: u32) -> String {
    let level = |at| format!("define void @f{}() {{\ncall void @f{at}()\ncall void @f{at}()\nret void\n}}\n", at + 1);
    let entry = |at| format!("define void @main{at}() {ENTRY} {{\ncall void @f{depth}()\nret void\n}}\n");
    let functions: String = (0..depth).map(level).chain((0..entries).map(entry)).collect();
    format!("define void @f0() {{\n{leaf}\nret void\n}}\n{functions}")
}

const COUNT: &str =
    "%x = load i32, ptr addrspace(3) @shared\n%y = add i32 %x, 1\nstore i32 %y, ptr addrspace(3) @shared";

/// A pointer to one of `count` variables, and as many stores through it.
fn many_roots(count: u32) -> String {
    let variables: String = (0..=count).map(|at| format!("@v{at} = addrspace(3) global i32 0\n")).collect();
    let pick = |at| format!("%p{} = select i1 %c, ptr addrspace(3) %p{at}, ptr addrspace(3) @v{at}\n", at + 1);
    let stores = format!("store i32 1, ptr addrspace(3) %p{count}\n").repeat(count as usize);
    format!(
        "{variables}define void @main() {ENTRY} {{\n%c = load i1, ptr addrspace(3) @shared\n\
         %p0 = getelementptr i8, ptr addrspace(3) @shared, i64 0\n{}{stores}ret void\n}}",
        String::from_iter((0..count).map(pick))
    )
}

const POWER: &str = "%x = load double, ptr addrspace(3) @shared\n%y = call double @llvm.pow.f64(double %x, double %x)\n\
    store double %y, ptr addrspace(3) @shared";

/// An entry point that has the condition `%c`, and then the blocks `b0` to `bN` for `count`, from what `block` gives.
fn blocks(count: u32, start: &str, block: impl Fn(u32) -> String, end: &str) -> String {
    let body: String = (0..count).map(|at| format!("b{at}:\n{}\n", block(at))).collect();
    let head = format!("define void @main() {ENTRY} {{\n%c = load i1, ptr addrspace(3) @shared");
    format!("{head}\n{start}\n{body}b{count}:\n{end}\nret void\n}}")
}

/// Nested branches that each set another variable, which then needs a phi after each of those around it.
fn nested_variables(count: u32) -> String {
    let slots: String = (0..count).map(|at| format!("%p{at} = alloca i32\n")).collect();
    let branch = |at| format!("store i32 1, ptr %p{at}\nbr i1 %c, label %j{at}, label %b{}", at + 1);
    let joins: String = (1..=count).rev().map(|at| format!("br label %j{0}\nj{0}:\n", at - 1)).collect();
    let read = |at| format!("%x{at} = load i32, ptr %p{at}\nstore i32 %x{at}, ptr addrspace(3) @shared\n");
    blocks(
        count,
        &format!("{slots}br label %b0"),
        branch,
        &format!("{joins}{}", String::from_iter((0..count).map(read))),
    )
}

/// Blocks that each branch to the one before and the one after, so that their cycles nest.
fn ladder(count: u32) -> String {
    let rung = |at: u32| format!("br i1 %c, label %b{}, label %b{}", at + 1, at.saturating_sub(1));
    blocks(count, "br i1 %c, label %b0, label %b1", rung, "")
}

/// A structured buffer whose element has 2 to the power of 60 empty parts.
fn doubling_type() -> String {
    let types: String = (0..60).map(|at| format!("%t{} = type {{ %t{at}, %t{at} }}\n", at + 1)).collect();
    let handle = "target(\"spirv.VulkanBuffer\", [0 x { i32, %t60, i32 }], 12, 1)";
    format!(
        "%t0 = type {{}}\n{types}declare {handle} @llvm.spv.resource.handlefrombinding(i32, i32, i32, i32, ptr)\n\
         define void @main() {ENTRY} {{\n\
         %h = call {handle} @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)\n\
         %p = call ptr @llvm.spv.resource.getpointer({handle} %h, i32 0)\n\
         call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 false)\nret void\n}}"
    )
}

#[test]
fn past_a_limit_comes_a_refusal() {
    let rows = [
        ("empty calls", doubling(100, "", 1), "262144 instructions"),
        ("calls", doubling(17, COUNT, 1), "262144 instructions"),
        ("entry points", doubling(12, COUNT, 1000), "262144 instructions"),
        ("long expansions", doubling(12, POWER, 1), "262144 instructions"),
        ("phis", nested_variables(2000), "262144 instructions"),
        ("cycles", ladder(8000), "nest too deep"),
        ("pointers", many_roots(2000), "262144 instructions"),
        ("types", doubling_type(), "65536 parts"),
    ];
    for_each(
        &rows,
        |row| row.0.into(),
        |(_, text, words)| {
            for target in ["spirv-vulkan", "dxil"] {
                let (status, message) = compile(text, target);
                assert!(
                    status == Some(1) && message.contains(words) && message.contains("a.ll:"),
                    "{status:?} {message}"
                );
            }
        },
    );
}

#[test]
fn within_the_limit_calls_are_inlined() {
    for target in ["spirv-vulkan", "dxil"] {
        for text in [doubling(14, COUNT, 1), doubling(8, POWER, 1)] {
            assert_eq!(compile(&text, target), (Some(0), String::new()));
        }
    }
}
