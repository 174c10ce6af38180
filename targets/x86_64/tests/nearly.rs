//! Rules that are right for all but a few constants, floats or lanes. The checker must find those at its least effort.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use gisel::FloatPredicate::*;
use gisel::generic::*;
use gisel::*;
use gisel_check::{Checker, Fate, Report, Runner, Verdict};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::*;

fn checker(target: &X86_64) -> Checker<'_> {
    Checker::native(target, Runner::new("cc")).with_solver("z3").with_effort(1).only("nearly.rs")
}

fn selecting(rules: &'static [SelectRules]) -> X86_64 {
    X86_64::new().with_plugin(Plugin::new().with_select(rules))
}

/// The report on a table of one rule.
macro_rules! rule {
    ($($rule:tt)*) => {{
        select! { static RULES; $($rule)*; }
        checker(&selecting(RULES)).selector()
    }};
}

/// The report on one `custom` step for a unary opcode.
macro_rules! lowering {
    ($opcode:ident for $ty:ident, |$b:ident, $x:ident| $body:expr) => {{
        legalize! { static STEPS; $opcode => custom(lower) for $ty; }
        fn lower($b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
            let ($x,) = $opcode::operands($b.function(), inst, false);
            results.push($body);
        }
        checker(&X86_64::new().with_plugin(Plugin::new().with_legalize(STEPS))).legalizer()
    }};
}

#[track_caller]
fn assert_wrong(report: Report, counterexample: &str) {
    assert!(report.failures().any(|own| own.failure.as_ref().unwrap().contains(counterexample)), "{report}");
}

#[track_caller]
fn assert_verdict(report: Report, verdict: Verdict) {
    assert!(report.count(verdict) > 0 && report.count(verdict) == report.outcomes().len(), "{report}");
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn one_constant_of_many() {
    assert_wrong(rule!((G_ADD a (const n: i32)): i64 => Sub64ri(a, n.wrapping_neg())), "G_CONSTANT -2147483648");
    assert_wrong(rule!((G_ADD a (const n: i32)): i64 => Sub64ri(a, -n)), "G_CONSTANT -2147483648");
    assert_wrong(rule!((G_OR a (const n: u32)): i64 => Or64ri(a, n as i32)), "the result should be");
    assert_wrong(rule!((G_AND a (const n: i32)): i32 if n ^ 0x5a5a == 0x77_1234 => a), "G_CONSTANT 7817326");
    assert_wrong(
        rule!((G_XOR a (const n: i32)): i32 => Xor32ri(a, if n == 918_273 { 0 } else { n })),
        "G_CONSTANT 918273",
    );
    assert_wrong(
        rule!((G_ADD (G_ADD a (const m: i32)) (const n: i32)): i64 => Add64ri(a, m.wrapping_add(n))),
        "the result should be",
    );
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn a_rule_that_leaves_that_constant_out_is_proved() {
    assert_verdict(rule!((G_ADD a (const n: i32)): i64 if n != i32::MIN => Sub64ri(a, -n)), Verdict::Proved);
    assert_verdict(rule!((G_ADD a (const n: i32)): i32 => Sub32ri(a, n.wrapping_neg())), Verdict::Proved);
    assert_verdict(
        rule!((G_ADD (G_ADD a (const m: i32)) (const n: i32)): i32 => Add32ri(a, m.wrapping_add(n))),
        Verdict::Proved,
    );
}

fn opposite(_: &Selector, n: i32) -> i32 {
    n.wrapping_neg()
}

fn through_a_short(_: &Selector, n: i32) -> i32 {
    if (-0x8000..=0x8000).contains(&n) { i32::from(n as i16) } else { n }
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn opaque_rust_is_sampled_on_the_edges_of_each_type() {
    assert_verdict(rule!((G_ADD a (const n: i32)): i32 => Sub32ri(a, opposite(n))), Verdict::Sampled);
    assert_wrong(rule!((G_ADD a (const n: i32)): i64 => Sub64ri(a, opposite(n))), "G_CONSTANT -2147483648");
    assert_wrong(rule!((G_XOR a (const n: i32)): i32 => Xor32ri(a, through_a_short(n))), "G_CONSTANT 32768");
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn signed_zeros_and_nans() {
    assert_wrong(rule!((G_SELECT (G_FCMP Ole a b) c d): f64 if a == c && b == d => MinF64(a, b)), "(-0.0)");
    assert_wrong(rule!((G_SELECT (G_FCMP Ult a b) c d): f32 if a == c && b == d => MinF32(a, b)), "NaN");
    assert_wrong(rule!((G_FADD a (const 0)): f64 => a), "(-0.0)");
    assert_wrong(rule!((G_FNEG (G_FSUB a b)): f32 => SubF32(b, a)), "(-0.0)");
    assert_verdict(rule!((G_SELECT (G_FCMP Olt a b) c d): f64 if a == c && b == d => MinF64(a, b)), Verdict::Proved);
}

fn has(s: &Selector, flags: Flags) -> bool {
    s.function().flags(s.inst()).contains(flags)
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn each_flag_permits_its_own_liberty() {
    assert_verdict(rule!((G_FADD a (const 0)): f64 if has(Flags::NSZ) => a), Verdict::Proved);
    assert_wrong(rule!((G_FADD a (const 0)): f64 if has(Flags::NNAN | Flags::NINF) => a), "(-0.0)");
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn roundings() {
    assert_wrong(
        lowering!(G_FROUND for f64, |b, x| emit!(b, ftrunc(fadd(x, fcopysign(float(Type::F64, 0.5), x))))),
        "0.49999999999999994",
    );
    // Numbers past the integers, and the sign of zero.
    assert_wrong(lowering!(G_FTRUNC for f32, |b, x| emit!(b, sitofp(Type::F32, fptosi(Type::I64, x)))), "should be");
    assert_wrong(lowering!(G_FFLOOR for f64, |b, x| emit!(b, fsub(fceil(x), float(Type::F64, 1.0)))), "should be");
    // It rounds twice.
    assert_wrong(rule!((G_SITOFP a: i64): f32 => Cvtsd2ss(FromInt64F64(a))), "the result should be");
    assert_verdict(lowering!(G_FFLOOR for f16, |b, x| emit!(b, fneg(fceil(fneg(x))))), Verdict::Sampled);
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn lanes() {
    assert_wrong(rule!((G_UMIN a b): v16i8 => Pmaxub128(a, b)), "the result should be");
    // Only the carry out of a low half is lost.
    assert_wrong(rule!((G_ADD a (splat 1)): v2i64 => Psubd128(a, Pcmpeqd128(a, a))), "the result should be");
    assert_wrong(
        rule!((G_EXTRACT_VECTOR_ELT v (const n @ 0..4)): i32 => FromXmm32(Pshufd(v, (n % 3) as u8))),
        "should be",
    );
    assert_verdict(rule!((G_ADD a (splat 1)): v4i32 => Psubd128(a, Pcmpeqd128(a, a))), Verdict::Proved);
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn masks() {
    assert_verdict(rule!((G_SHUFFLE_VECTOR a: v4i32 b [0 4 1 5]) => Punpckldq(a, b)), Verdict::Proved);
    assert_wrong(
        rule!((G_SHUFFLE_VECTOR a: v4i32 b [{0 | 2} {4 | 6} {1 | 3} {5 | 7}]) => Punpckldq(a, b)),
        "should be",
    );
    assert_wrong(rule!((G_SHUFFLE_VECTOR a: v4i32 _ [3 n 2 2]) => Pshufd(a, 0xa3 | (n as u8 % 3) << 2)), "should be");
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_mutation_run_tells_a_wrong_mutant_from_an_equal_one() {
    select! {
        static RULES;
        (G_MUL a (const 7)): i32 => Sub32rr(Shl32ri(a, 3), a);
        (G_AND a (const 0)): i32 => Shr32ri(Shr32ri(a, 20), 20);
    }
    let target = selecting(RULES);
    let mutants = checker(&target).with_effort(4).selector_mutants();
    let fate = |change: &str| mutants.trials().iter().find(|own| own.change == change).map(|own| own.fate.clone());
    assert_eq!(fate("operands 1 and 2 of Sub32rr swapped"), Some(Fate::Reported), "{mutants}");
    assert_eq!(fate("operand 2 of Shl32ri moved by +1"), Some(Fate::Reported), "{mutants}");
    assert_eq!(fate("operand 2 of Shr32ri moved by +1"), Some(Fate::Equal), "{mutants}");
}
