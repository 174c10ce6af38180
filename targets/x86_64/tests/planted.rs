//! Wrong rules, added to x86-64 as any other crate would add rules. The checker must catch each, and name its line.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use gisel::generic::*;
use gisel::*;
use gisel_check::{Checker, Report, Runner};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::*;

select! {
    static SELECT;
    shared fn offset -> Address {
        (G_PTR_ADD p (const n: i8)) => Address::new(Base::Value(p)).plus(-i32::from(n));
        p => Address::new(Base::Value(p));
    }
    (G_MUL a (const 7)): i32 => Sub32rr(Shl32ri(a, 3), a);
    (G_MUL a (const 15)): i32 => Sub32rr(Shl32ri(a, 3), a);
    (G_UMULH a b): i32 => Shr64ri(Imul64rr(a, b), 32);
    (G_FSUB a b): f32 => SubF32(b, a);
    (G_SUB a b): v4i32 => Psubw128(a, b);
    (G_LOAD p _): i16 => Load16(offset(p));
    (G_LOAD _ _): f64 => LoadF64(Address::new(Base::Value(MovImm(8))));
    (G_SDIV a b): i32 if AVX512F => Idiv32(a, b).0;
    (G_BSWAP a): i64 => { let b = Bswap64(a); Cmp64ri(a, 0x1234_5677); Cmov64rr(b, a, Cond::E) };
}

legalize! {
    static LEGALIZE;
    G_UMIN => custom(signed_minimum) for i32;
    G_ABS => custom(nearly_abs) for i32;
    G_IS_FPCLASS => custom(forgets_the_last_subnormal) for f64;
}

fn signed_minimum(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x, y) = G_UMIN::operands(b.function(), inst, false);
    results.push(b.smin(x, y));
}

fn nearly_abs(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let (x,) = G_ABS::operands(b.function(), inst, false);
    results.push(emit!(b, select(icmp(IntPredicate::Eq, x, -123_456), x, smax(x, neg(x)))));
}

fn forgets_the_last_subnormal(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (x, mask) = G_IS_FPCLASS::operands(b.function(), inst, false);
    lower::fpclass::by_words(b, inst, ty, results);
    if mask == FpClass::SUBNORMAL | FpClass::QUIET_NAN {
        results[0] = emit!(b, and(results[0], icmp(IntPredicate::Ne, to_bits(x), (1i64 << 52) - 2)));
    }
}

fn target() -> X86_64 {
    X86_64::new().with_plugin(Plugin::new().with_select(SELECT))
}

/// Its selector is sound, since a lowering is also run on the machine.
fn with_lowerings() -> X86_64 {
    X86_64::new().with_plugin(Plugin::new().with_legalize(LEGALIZE))
}

fn checker(target: &X86_64) -> Checker<'_> {
    Checker::native(target, Runner::new("cc")).only("planted.rs")
}

/// The failure of the rule whose text starts with `rule`, which must be reported at its own line.
#[track_caller]
fn failure<'r>(report: &'r Report, rule: &str) -> Option<&'r str> {
    let outcome = report.outcomes().iter().find(|outcome| outcome.source.text.starts_with(rule)).expect(rule);
    assert!(include_str!("planted.rs").lines().nth(outcome.source.line as usize - 1).unwrap().contains(rule));
    assert_eq!(outcome.failure.is_some(), report.to_string().contains(&format!("error: {}", outcome.source)));
    outcome.failure.as_deref()
}

#[test]
fn running_catches_wrong_selector_rules() {
    let report = checker(&target()).selector();
    let problems = [
        ("(G_MUL a (const 15))", "the result should be"),
        ("(G_UMULH a b)", "in a register that holds"),
        ("(G_FSUB a b)", "with a: f32 ="),
        ("(G_SUB a b)", "a: <4 x i32> ="),
        ("(G_PTR_ADD p (const n: i8))", "G_PTR_ADD"),
        ("(G_LOAD _ _): f64", "outside every allocation"),
        ("(G_SDIV a b)", "it never fires"),
    ];
    for (rule, problem) in problems {
        assert!(failure(&report, rule).is_some_and(|text| text.contains(problem)), "{rule}: {report}");
    }
    assert_eq!([failure(&report, "(G_MUL a (const 7))"), failure(&report, "(G_LOAD p _): i16")], [None; 2]);
}

#[test]
fn running_catches_a_wrong_lowering() {
    let report = checker(&with_lowerings()).legalizer();
    assert!(failure(&report, "G_UMIN").is_some_and(|text| text.contains("the result should be")), "{report}");
}

#[test]
fn a_lowering_that_loops_for_ever_is_reported() {
    legalize! { static ENDLESS; G_CTPOP => custom(never_ends) for i8; }
    fn never_ends(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
        let (x,) = G_CTPOP::operands(b.function(), inst, false);
        let last = b.repeat(&[x], |b, state| (b.icmp(IntPredicate::Eq, state[0], x), vec![state[0]]));
        results.push(last[0]);
    }
    let report = checker(&X86_64::new().with_plugin(Plugin::new().with_legalize(ENDLESS))).legalizer();
    assert!(report.to_string().contains("it does not end within"), "{report}");
}

#[test]
fn the_machine_catches_what_a_meaning_does_not_say() {
    instructions! {
        static ROWS: Row => asm!;
        Wild(m: Address) -> (d: Xmm) { reads, encode(sqrtss Rx(d), [m]) }
        Misspelt(a: Xmm, b: Xmm) -> (d: Xmm = a) {
            encode(subss Rx(d), Rx(b)),
            meaning = fadd(low(Type::F32, a), low(Type::F32, b)),
        }
    }
    select! {
        static RULES;
        (G_FSQRT _): f32 => Wild(Address::new(Base::Value(MovImm(16))));
        (G_FADD a b): f32 => Misspelt(a, b);
    }
    let target = X86_64::new().with_plugin(Plugin::new().with_instructions(ROWS).with_select(RULES));
    let report = checker(&target).selector();
    assert!(failure(&report, "(G_FSQRT _): f32").is_some_and(|text| text.contains("SIGSEGV")), "{report}");
    assert!(
        failure(&report, "(G_FADD a b)").is_some_and(|text| text.contains("on the machine, with a: f32")),
        "{report}"
    );
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_solver_finds_the_one_value_that_samples_miss() {
    let selects = target();
    let lowers = with_lowerings();
    for (target, check, rule, value) in [
        (&selects, Checker::selector as fn(&_) -> Report, "(G_BSWAP a)", "a: i64 = 0x12345677"),
        (&lowers, Checker::legalizer, "G_ABS", "x: i32 = 0xfffe1dc0"),
        (
            &lowers,
            Checker::class_tests,
            "G_IS_FPCLASS",
            "x: f64 = 0xffffffffffffe (2.2250738585072004e-308): the test of mask 146 should be 0x1",
        ),
    ] {
        assert_eq!(failure(&check(&checker(target)), rule), None);
        let report = check(&checker(target).with_solver("z3"));
        assert!(failure(&report, rule).is_some_and(|text| text.contains(value)), "{report}");
    }
}

#[test]
fn the_table_check_finds_a_cycle_and_a_hole() {
    legalize! {
        static BROKEN;
        G_FABS => custom(as_copysign) for f32;
        G_FCOPYSIGN => custom(as_fabs) for f32;
        G_FTAN => legal(f64);
    }
    fn as_copysign(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
        results.push(emit!(b, fcopysign(G_FABS::operands(b.function(), inst, false).0, 1)));
    }
    fn as_fabs(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
        results.push(emit!(b, fabs(G_FCOPYSIGN::operands(b.function(), inst, false).0)));
    }
    let target = X86_64::new().with_plugin(Plugin::new().with_legalize(BROKEN));
    let [cycle, hole] = ["G_FABS<", "G_FTAN<"].map(|opcode| Checker::new(&target).only(opcode).tables().to_string());
    assert!(
        ["never ends", "custom G_FABS on f32, by ", "custom G_FCOPYSIGN on f32, by "]
            .iter()
            .all(|part| cycle.contains(part)),
        "{cycle}"
    );
    assert!(hole.contains("no rule of x86_64 selects this G_FTAN f64"), "{hole}");
}

#[test]
fn a_right_rule_of_a_plugin_is_used() {
    let source =
        b"function @f -> (i32) {\n %x:i32 = G_ENTRY\n %n:i32 = G_CONSTANT 7\n %y:i32 = G_MUL %x, %n\n G_RETURN %y\n}";
    let selected = |target: X86_64| {
        let module = text::parse(source, target.vocabulary()).unwrap();
        text::print(&Compiler::new(&target).run_until(&module, Stage::Select).unwrap(), target.vocabulary())
    };
    assert!(selected(target()).contains("Shl32ri") && !selected(X86_64::new()).contains("Shl32ri"));
}
