//! Input past a limit is refused with its place, and input at the limit compiles, all within 1 GiB of address space.

mod tools;

use std::process::Command;

/// The status and the messages of compiling `text`, under `limits` and a limit on CPU time that only a runaway meets.
fn compile(text: &str, limits: &str) -> (Option<i32>, String, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.ll"), text).unwrap();
    std::fs::write(folder.path().join("a.o"), "old").unwrap();
    let script = format!("ulimit -c 0 -t 60 -v 1048576; {limits} exec \"$0\" compile -O2 -j 1 a.ll -o a.o");
    let ended = Command::new("bash")
        .current_dir(&folder)
        .args(["-c", &script])
        .arg(tools::gisel().get_program())
        .output()
        .unwrap();
    (ended.status.code(), String::from_utf8(ended.stderr).unwrap(), std::fs::read(folder.path().join("a.o")).unwrap())
}

fn operation(name: &str, ty: &str) -> String {
    format!(
        "define void @f(ptr %p, {ty} %y) {{\n%x = load {ty}, ptr %p\n%z = {name} {ty} %x, %y\nstore {ty} %z, ptr %p\nret void\n}}"
    )
}

fn frame(size: u64) -> String {
    format!("define ptr @f() {{\n%p = alloca [{size} x i8]\nret ptr %p\n}}")
}

fn nested(depth: usize) -> String {
    format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(depth), "]".repeat(depth))
}

/// A function that passes a vector through `count` instructions, each of which `step` makes from its number.
fn chain(ty: &str, count: usize, step: impl Fn(usize) -> String) -> String {
    let steps: String = (0..count).map(|at| format!("%v{} = {}\n", at + 1, step(at))).collect();
    format!(
        "define void @f(ptr %p, i128 %y) {{\n%v0 = load {ty}, ptr %p\n{steps}store {ty} %v{count}, ptr %p\nret void\n}}"
    )
}

/// A function with a phi of `count` incoming values.
fn merge(ty: &str, count: usize) -> String {
    let cases: String = (1..count).map(|at| format!("i32 {at}, label %b{at} ")).collect();
    let blocks: String = (0..count).map(|at| format!("b{at}:\nbr label %end\n")).collect();
    let incoming = (0..count)
        .map(|at| format!("[{}, %b{at}]", ["zeroinitializer", "%loaded"][at % 2]))
        .collect::<Vec<_>>()
        .join(", ");
    format!(
        "define void @f(ptr %p, i32 %n) {{\n%loaded = load {ty}, ptr %p\nswitch i32 %n, label %b0 [{cases}]\n{blocks}end:\n%x = phi {ty} {incoming}\n\
         store {ty} %x, ptr %p\nret void\n}}"
    )
}

#[test]
fn past_a_limit_comes_a_refusal() {
    let doubling: String = (0..60).map(|at| format!("%t{} = type {{ %t{at}, %t{at} }}\n", at + 1)).collect();
    let sums = "add (i64 1, i64 ".repeat(100_000);
    for (text, words) in [
        (operation("mul", "i16385"), "16384 bits"),
        (operation("add", "<4097 x i8>"), "4096 lanes"),
        (operation("mul", "<4096 x i16384>"), "bits in all"),
        (chain("<4096 x i8>", 2000, |at| format!("udiv <4096 x i8> %v{at}, %v0")), "786432 instructions"),
        (chain("i16384", 10_000, |at| format!("ashr i16384 %v{at}, %v0")), "786432 instructions"),
        (merge("<4096 x i128>", 5000), "786432 instructions"),
        (frame(1 << 30), "1 GiB"),
        (frame(u64::MAX), "1 GiB"),
        (nested(1_000_000), "256 deep"),
        ("%t = type { %t }".into(), "contains itself"),
        (format!("@g = global i64 {sums}1{}", ")".repeat(100_000)), "256 deep"),
        ("@g = global [140737488355329 x i8] zeroinitializer".into(), "128 TiB"),
        ("@g = constant [2000000000 x i8] zeroinitializer\n@h = global { [2000000000 x i8], i8 } { [2000000000 x i8] undef, i8 1 }".into(), "1 GiB"),
        (format!("%t0 = type {{ i8 }}\n{doubling}define void @f(%t40 %x) {{\nret void\n}}"), "members"),
    ] {
        let (status, message, object) = compile(&text, "");
        assert!(status == Some(1) && message.contains(words) && message.contains("a.ll:"), "{words}: {message}");
        assert_eq!(object, b"old");
    }
}

#[test]
fn at_the_limits_it_compiles() {
    let zeros = ["global", "thread_local global", "constant"]
        .map(|kind| format!("@g = {kind} [100000000000 x i8] zeroinitializer"));
    let operations = [
        ("mul", "i16384"),
        ("sdiv", "i16384"),
        ("shl", "i16384"),
        ("udiv", "<4096 x i64>"),
        ("frem", "<4096 x fp128>"),
        ("add", "<4096 x i4>"),
        ("xor", "<4096 x i127>"),
        ("sub", "<32 x i16383>"),
    ];
    let others = [
        frame(1 << 29),
        nested(255),
        chain("i16384", 250, |at| format!("ashr i16384 %v{at}, %v0")),
        chain("<4096 x i128>", 100_000, |at| format!("insertelement <4096 x i128> %v{at}, i128 %y, i32 {}", at % 4096)),
        chain("<4096 x i32>", 20_000, |at| {
            format!("insertelement <4096 x i32> %v{at}, i32 {at}, i32 {}", at * 7 % 4096)
        }),
        chain("<32 x i16384>", 1, |_| "call <32 x i16384> @llvm.ctlz(<32 x i16384> splat (i16384 5), i1 0)".into()),
    ];
    for text in operations.map(|(name, ty)| operation(name, ty)).into_iter().chain(zeros).chain(others) {
        let (status, message, object) = compile(&text, "");
        assert!(status == Some(0) && (100..20 << 20).contains(&object.len()), "{text:.200}: {message}");
    }
}

/// The limit on file size either kills the process while it writes, or fails the write as a full disk does.
#[test]
fn a_write_that_stops_halfway_leaves_the_old_output() {
    let text = format!("@g = global [9000 x i8] c\"{}\"", "x".repeat(9000));
    let (status, _, object) = compile(&text, "ulimit -f 4;");
    assert_eq!((status, &*object), (None, &b"old"[..]));
    let (status, message, object) = compile(&text, "ulimit -f 4; trap '' XFSZ;");
    assert!(status == Some(1) && message.contains("cannot write a.o") && object == b"old", "{message}");
}
