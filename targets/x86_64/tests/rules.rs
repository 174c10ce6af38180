//! The tables and every rule of x86-64, checked against the meanings of the opcodes.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod cpus;

use gisel_check::{Checker, Runner};
use gisel_x86_64::X86_64;

/// The baseline, and the CPUs of 2008, 2011, 2013 and 2019. Where the last cannot be run, its rules are checked by
/// meaning. So are those that need AVX-512 without its later parts, or the VEX forms of those.
fn checker(target: &X86_64) -> Checker<'_> {
    assert!(is_x86_feature_detected!("avx2"), "the rules for AVX2 can only be checked on a CPU that has it");
    let checker = Checker::native(target, Runner::new("cc"));
    let checker = checker.with_features(cpus::NEHALEM).with_features("+avx").with_features(cpus::HASWELL);
    let checker = match cpus::has_ice_lake() {
        true => checker.with_features(cpus::ICE_LAKE),
        false => checker.with_foreign_features(cpus::ICE_LAKE),
    };
    let short = "+avx512vl,+prefer-256-bit,+min-legal-256-bit,+avxvnni,+avxifma,+gfni";
    checker.with_foreign_features("+avx512f").with_foreign_features(short).with_solver("z3")
}

#[test]
fn legalization_ends_in_what_the_selector_takes() {
    checker(&X86_64::new()).with_features("+soft-float").tables().assert_ok();
}

#[test]
fn no_rule_names_an_instruction_that_its_cpu_may_lack() {
    Checker::new(&X86_64::new()).features().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn instructions() {
    checker(&X86_64::new()).instructions().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn selector() {
    checker(&X86_64::new()).selector().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn legalizer() {
    // That step of `va_arg` is for soft float, and needs a variadic caller. The marks of `preserve_none` need a callee
    // of that convention, so `tests/signatures.rs` runs them against llc.
    let exceptions = ["G_VAARG", "preserve_none::add_marks"];
    checker(&X86_64::new()).with_foreign_features("+avx512bw").with_exceptions(&exceptions).legalizer().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn class_tests() {
    checker(&X86_64::new()).class_tests().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_frameworks_combiner() {
    checker(&X86_64::new()).combiner().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_frameworks_declarations() {
    checker(&X86_64::new()).declarations().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn splitting() {
    checker(&X86_64::new()).splitting().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_selector() {
    checker(&X86_64::new()).selector_mutants().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_legalizer() {
    checker(&X86_64::new()).legalizer_mutants().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_combiner() {
    checker(&X86_64::new()).combiner_mutants().assert_ok();
}
