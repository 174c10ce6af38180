//! Rules that make an instruction on a CPU that lacks it, or put a value in the wrong bank. The checker must report
//! each, whichever features it was given, and the compiler must refuse to emit it.

use gisel::generic::*;
use gisel::*;
use gisel_check::{Checker, Report};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::*;

/// A target with only these rules added.
macro_rules! with_rules {
    ($($rules:tt)*) => {{
        select! { static RULES; $($rules)* }
        X86_64::new().with_plugin(Plugin::new().with_select(RULES))
    }};
}

fn has_failure(report: &Report, parts: &[&str]) -> bool {
    let mut failures = report.failures().filter_map(|outcome| outcome.failure.as_deref());
    failures.any(|text| parts.iter().all(|part| text.contains(part)))
}

/// The checker must report the added rules, even if it has been given every feature that they use.
#[track_caller]
fn assert_reported(target: &X86_64, parts: &[&str]) {
    for checker in [Checker::new(target), Checker::new(target).with_features("cpu=x86-64-v3")] {
        let report = checker.only("misfits.rs").selector();
        assert!(has_failure(&report, parts), "{report}");
    }
}

fn compile(target: &X86_64, source: &str) -> Result<String> {
    let module = text::parse(source.as_bytes(), target.vocabulary())?;
    Compiler::new(target).compile(&module).map(|image| gisel_x86_64::listing(&image))
}

/// A function that returns the `%r` of `body`, from `%a` and `%b`.
fn function(features: &str, ty: &str, body: &str) -> String {
    format!("function @f -> ({ty}) features \"{features}\" {{\n%a:{ty}, %b:{ty} = G_ENTRY\n{body}\nG_RETURN %r\n}}")
}

#[test]
fn a_rule_without_its_guard() {
    let target = with_rules! { (G_AND (G_XOR a (const -1)) b): i64 => Andn64(a, b); };
    assert_reported(&target, &["Andn64 needs the feature `bmi`", "the default CPU"]);

    let body = "%n:i64 = G_CONSTANT -1\n%x:i64 = G_XOR %a, %n\n%r:i64 = G_AND %x, %b";
    let error = compile(&target, &function("", "i64", body)).unwrap_err();
    assert_eq!(error.message(), "Andn64 needs the feature `bmi`, which this function does not have");
    assert!(error.help().unwrap().contains("misfits.rs"), "{error:?}");
    assert!(compile(&target, &function("+bmi", "i64", body)).unwrap().contains("andn"));
}

#[test]
fn a_rule_with_its_guard_passes() {
    let target = with_rules! {
        (G_AND (G_XOR a (const -1)) b): i64 if BMI => Andn64(a, b);
        (G_CTPOP a): i64 => Popcnt64(a);
    };
    Checker::new(&target).with_features("+bmi,+popcnt").only("misfits.rs").selector().assert_ok();
}

#[test]
fn a_guard_for_another_feature() {
    let target = with_rules! { (G_AND (G_XOR a (const -1)) b): i64 if BMI2 => Andn64(a, b); };
    assert_reported(&target, &["Andn64 needs the feature `bmi`", "the CPU `+bmi2`"]);
    let target = with_rules! { (G_AND (G_XOR a (const -1)) b): i64 if BMI || LZCNT => Andn64(a, b); };
    assert_reported(&target, &["Andn64 needs the feature `bmi`", "the CPU `+lzcnt`"]);
}

#[test]
fn a_type_that_a_lesser_cpu_has_too() {
    let target = with_rules! { (G_AND a b): v4i64 => Psubq256(Paddq256(Andps256(a, b), a), a); };
    assert_reported(&target, &["needs the feature `avx2`", "the CPU `+avx`"]);
}

#[test]
fn a_branch_of_a_block_that_few_instances_take() {
    let target = with_rules! {
        (G_AND a (const n: i32)): i64 => {
            if n == 0x1234_5677 { Andn64(MovImm(!i64::from(n)), a) } else { And64rr(a, MovImm(n.into())) }
        };
    };
    assert_reported(&target, &["Andn64 needs the feature `bmi`"]);
}

#[test]
fn a_rule_of_a_table() {
    let target = with_rules! {
        fn masked -> Value {
            (G_AND (G_XOR a (const -1)) b) => Andn64(a, b);
            x => x;
        }
        (G_BSWAP x): i64 if BMI => Bswap64(masked(x));
        (G_ADD x y): i64 if BMI2 => Add64rr(masked(x), y);
    };
    assert_reported(&target, &["Andn64 needs the feature `bmi`", "the CPU `+bmi2`", "called by", "(G_ADD x y)"]);
}

fn and_not(s: &mut Selector, a: Value, b: Value) -> Value {
    Andn64(s, a, b)
}

fn and_not_if_bmi2(s: &mut Selector, a: Value, b: Value) -> Value {
    if s.has(BMI2.bits()) { Andn64(s, a, b) } else { by_or_and_xor(s, a, b) }
}

fn by_or_and_xor(s: &mut Selector, a: Value, b: Value) -> Value {
    let both = Or64rr(s, a, b);
    Xor64rr(s, both, a)
}

#[test]
fn a_helper_function() {
    let target = with_rules! { (G_AND (G_XOR a (const -1)) b): i64 => and_not(a, b); };
    assert_reported(&target, &["Andn64 needs the feature `bmi`", "the default CPU"]);
    let target = with_rules! { (G_AND (G_XOR a (const -1)) b): i64 => custom(and_not_if_bmi2(a, b)); };
    assert_reported(&target, &["Andn64 needs the feature `bmi`", "+bmi2"]);
}

#[test]
fn a_helper_function_under_a_guard_that_the_checker_was_not_given() {
    let target = with_rules! { (G_AND (G_XOR a (const -1)) b): i64 if BMI2 => and_not(a, b); };
    let report = Checker::new(&target).only("misfits.rs").selector();
    assert!(has_failure(&report, &["its guard needs features that the checker was not given"]), "{report}");
    let report = Checker::new(&target).with_features("cpu=x86-64-v3").only("misfits.rs").selector();
    assert!(has_failure(&report, &["Andn64 needs the feature `bmi`", "+bmi2"]), "{report}");
}

opcodes! {
    static OPCODES: trait Masks;
    /// `b` without the bits of `a`. Only a CPU with BMI has it.
    X_ANDN<T: Int>(a: T, b: T) -> T { opaque, builder = x_andn }
}

fn by_opcode(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x, y] = [0, 1].map(|at| b.function().operands(inst)[at].value().unwrap());
    results.push(emit!(b, not(x_andn(x, not(y)))));
}

fn by_row(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let [x, y] = [0, 1].map(|at| b.function().operands(inst)[at].value().unwrap());
    results.push(emit!(b, not(self::Andn64(x, not(y)))));
}

/// A target with `X_ANDN` and these steps added.
macro_rules! with_steps {
    ($($steps:tt)*) => {{
        legalize! { static STEPS; X_ANDN => legal(i64) if BMI; $($steps)* }
        select! { static RULES; (X_ANDN a b): i64 => Andn64(a, b); }
        X86_64::new().with_plugin(Plugin::new().with_opcodes(OPCODES).with_legalize(STEPS).with_select(RULES))
    }};
}

#[test]
fn a_lowering() {
    let report =
        |target: &X86_64, features| Checker::new(target).with_features(features).only("G_OR => custom").legalizer();
    let wrong = [
        (with_steps! { G_OR => custom(by_opcode) for i64; }, "on the default CPU, X_ANDN needs the feature `bmi`"),
        (
            with_steps! { G_OR => custom(by_opcode) for i64 if BMI2; },
            "on the CPU `+bmi2`, X_ANDN needs the feature `bmi`",
        ),
        (with_steps! { G_OR => custom(by_row) for i64; }, "Andn64 is a machine instruction"),
    ];
    for (target, problem) in wrong {
        let report = report(&target, "+bmi,+bmi2");
        assert!(has_failure(&report, &[problem]), "{report}");
        assert!(compile(&target, &function("+bmi2", "i64", "%r:i64 = G_OR %a, %b")).is_err());
    }
    let target = with_steps! { G_OR => custom(by_opcode) for i64 if BMI; };
    // The opcode has no meaning, so there is nothing more to check than its feature.
    Checker::new(&target)
        .with_features("+bmi")
        .with_exceptions(&["by_opcode"])
        .only("G_OR => custom")
        .legalizer()
        .assert_ok();
    assert!(compile(&target, &function("+bmi", "i64", "%r:i64 = G_OR %a, %b")).unwrap().contains("andn"));
}

#[test]
fn a_step_that_makes_an_opcode_legal_without_its_feature() {
    let target = with_steps! { G_CTPOP => legal(i64); };
    let report = Checker::new(&target).only("G_CTPOP").features();
    assert!(has_failure(&report, &["Popcnt64 needs the feature `popcnt`", "where G_CTPOP i64 is legal"]), "{report}");
}

mod spills {
    use gisel::*;
    use gisel_x86_64::machine::BMI;

    static BANK: Bank = Bank::new("gpr", Type::I64, RegisterSet::range(0, 2), RegisterSet::EMPTY, [Plain::OPCODE; 3]);

    register_classes! {
        Gpr(Operand) in BANK = std::convert::identity;
    }

    /// These rows are never encoded.
    type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

    instructions! {
        pub static ROWS: Row => unused!;

        Plain(a: Gpr | Reload) -> (d: Gpr) { encode = nothing() }
        Reload(m: Address) -> (d: Gpr) { reads, needs = BMI, encode = nothing() }
    }

    fn nothing(_: &mut ()) {}
}

#[test]
fn the_memory_form_of_a_spill() {
    assert_eq!(spills::ROWS.len(), 2);
    let target = with_rules! { (G_BSWAP a): i64 => spills::Plain(a); };
    assert_reported(&target, &["Reload, the memory form of Plain, needs the feature `bmi`"]);
}

#[test]
fn selected_input_and_intrinsics_need_their_features() {
    let target = X86_64::new();
    let allocated = |features| {
        format!("function @f features \"{features}\" after allocate {{\n$rax = Andn64 $rdi, $rsi\nRet xmm\n}}")
    };
    assert!(compile(&target, &allocated("+bmi")).unwrap().contains("andn"));
    assert!(compile(&target, &allocated("")).unwrap_err().message().contains("Andn64 needs the feature `bmi`"));

    for (opcode, feature) in [("X86_PSHUFB", "ssse3"), ("X86_AESENC", "aes")] {
        let body = format!("%r:<16 x i8> = {opcode} %a, %b");
        assert!(compile(&target, &function(&format!("+{feature}"), "<16 x i8>", &body)).is_ok());
        let error = compile(&target, &function("", "<16 x i8>", &body)).unwrap_err();
        assert!(error.help().unwrap().contains(&format!("the feature `{feature}`")), "{error:?}");
    }
}

fn add_integers(s: &mut Selector, a: Value, b: Value) -> Value {
    Add64rr(s, a, b)
}

#[test]
fn an_operand_in_the_wrong_bank() {
    let target = with_rules! { (G_FADD a b): f64 => add_integers(a, b); };
    let problem = "Add64rr needs bank gpr for `a`, and the value is in bank xmm";
    assert_reported(&target, &[problem]);
    assert_eq!(compile(&target, &function("", "f64", "%r:f64 = G_FADD %a, %b")).unwrap_err().message(), problem);
}

#[test]
fn a_result_or_an_address_in_the_wrong_bank() {
    let target = with_rules! { (G_BITCAST a: f64): i64 => a; };
    assert_reported(&target, &["a value in bank xmm cannot be a result in bank gpr"]);
    let target = with_rules! { (G_FPEXT a: f64): f80 => Cvtss2sd(a); };
    assert_reported(&target, &["Cvtss2sd needs bank xmm for `d`, and the value is in bank x87"]);
    let target = with_rules! { (G_FSQRT a): f64 => LoadF64(Address::new(Base::Value(a))); };
    assert_reported(&target, &["LoadF64 needs bank gpr for `m`, and the value is in bank xmm"]);
}
