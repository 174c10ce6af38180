//! A plugin adds two instructions of the extension Zbb, and the feature that guards them.

use gisel::generic::*;
use gisel::*;
use gisel_check::{Checker, Runner};
use gisel_riscv::Riscv;
use gisel_riscv::machine::*;

features! {
    static FEATURES;
    ZBB("zbb") { cpus = "sifive-u74" }
}

opcodes! {
    static OPCODES: trait Added;

    /// The bits of `a` that `b` lacks.
    G_CLEAR<T: Int>(a: T, b: T) -> T { lanewise, eval = and(a, not(b)) }
}

instructions! {
    static ZBB_ROWS: Row => word!;
    Andn(a: Gpr, b: Gpr) -> (d: Gpr) { needs = ZBB, encode(r(0x4000_7033, d, a, b)), meaning = and(a, not(b)) }
    Cpopw(a: Gpr) -> (d: Gpr) {
        needs = ZBB, encode(i(0x101b, d, a, 0x602)), meaning = zext(Type::I64, ctpop(low(Type::I32, a))),
    }
}

legalize! {
    static LEGALIZE;
    G_CTPOP => legal(i32) if ZBB;
}

select! {
    static SELECT;
    (G_CLEAR a b): i32 if ZBB => Andn(a, b);
    (G_CTPOP a): i32 => Cpopw(a);
}

fn target() -> Riscv {
    let plugin = Plugin::new().with_opcodes(OPCODES).with_features(FEATURES).with_cpus(&[("sifive-u74", "+m,+f,+d")]);
    Riscv::new().with_plugin(plugin.with_instructions(ZBB_ROWS).with_legalize(LEGALIZE).with_select(SELECT))
}

fn source(features: &str, ty: &str) -> String {
    format!(
        "function @f -> ({ty}) features \"{features}\" {{\n %a:{ty}, %b:{ty} = G_ENTRY\n %c:{ty} = G_CLEAR %a, %b\n \
         %d:{ty} = G_CTPOP %c\n G_RETURN %d\n}}"
    )
}

/// Whether the code for `ty` has `andn`, and whether it has `cpopw`.
fn uses(target: &Riscv, features: &str, ty: &str) -> [bool; 2] {
    let module = text::parse(source(features, ty).as_bytes(), target.vocabulary()).unwrap();
    let allocated =
        text::print(&Compiler::new(target).run_until(&module, Stage::Allocate).unwrap(), target.vocabulary());
    let module = text::parse(allocated.as_bytes(), target.vocabulary()).unwrap();
    let image = Compiler::new(target).compile(&module).unwrap();
    let code = &image.sections()[image.placement(module.find("f").unwrap()).unwrap().place.section].contents.bytes;
    let has = |(mask, bits)| code.as_chunks().0.iter().any(|&word| u32::from_le_bytes(word) & mask == bits);
    [(0xfe00_707f, 0x4000_7033), (0xfff0_707f, 0x6020_101b)].map(has)
}

#[test]
fn the_instructions_serve_their_types_on_their_cpus() {
    let target = target();
    assert_eq!(uses(&target, "+c", "i32"), [false, false]);
    assert_eq!(uses(&target, "+c,+zbb", "i32"), [true, true]);
    assert_eq!(uses(&target, "cpu=sifive-u74", "i32"), [true, true]);
    assert_eq!(uses(&target, "+zbb", "i16"), [false, true]);
    assert_eq!(uses(&target, "+zbb", "i128"), [false, false]);
    let target = target.with_features("+zbb").unwrap();
    assert_eq!(uses(&target, "+c", "i32"), [true, true]);
    assert_eq!(uses(&target, "-zbb", "i32"), [false, false]);
    assert_eq!(Riscv::new().with_features("+zbb").err().unwrap().message(), "riscv64 has no feature `zbb`");
}

#[test]
fn text_with_an_instruction_needs_its_feature() {
    let target = target();
    for stage in [Stage::Select, Stage::Allocate] {
        let module = text::parse(source("+zbb", "i32").as_bytes(), target.vocabulary()).unwrap();
        let printed = text::print(&Compiler::new(&target).run_until(&module, stage).unwrap(), target.vocabulary());
        let module = text::parse(printed.replace("+zbb", "+c").as_bytes(), target.vocabulary()).unwrap();
        let error = Compiler::new(&target).compile(&module).err().unwrap();
        assert_eq!(error.message(), "Andn needs the feature `zbb`, which this function does not have");
    }
}

#[test]
fn the_reports_show_the_plugin() {
    let target = target().with_features("+zbb").unwrap();
    let source = source("", "i32");
    let module = text::parse(source.as_bytes(), target.vocabulary()).unwrap();
    let (explained, outcome) = gisel_cli::explain(Compiler::new(&target), &module, "f.gmir", source.as_bytes(), None);
    outcome.unwrap();
    assert!(explained.contains("(G_CLEAR a b): i32 if ZBB => Andn(a, b)"), "{explained}");

    let covered = gisel_cli::Coverage::new(&target, false).unwrap().text();
    let row = covered.lines().find(|line| line.starts_with("G_CLEAR")).unwrap();
    assert_eq!(row.matches("native").count(), 1, "{row}");
    assert!(!row.contains("unsupported"), "{row}");
}

#[test]
fn the_rules_keep_their_meanings() {
    let target = target();
    let checker = Checker::new(&target).with_features("+zbb").only("tests/plugins.rs");
    checker.tables().assert_ok();
    checker.selector().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_encodings_run() {
    let target = target();
    let emulator = ["qemu-riscv64", "-cpu", "rv64,zbb=true", "-L", "/usr/riscv64-linux-gnu"];
    let checker = Checker::native(&target, Runner::new("riscv64-linux-gnu-gcc").under(&emulator));
    checker.with_features("+zbb").with_solver("z3").only("tests/plugins.rs").selector().assert_ok();
}
