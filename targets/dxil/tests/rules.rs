//! The tables and the rules, checked against the meanings of the opcodes.

use gisel_check::Checker;
use gisel_dxil::Dxil;

fn checker(target: &Dxil) -> Checker<'_> {
    Checker::new(target).with_features("sm6.0").with_features("sm6.8,int64,native16").with_solver("z3")
}

#[test]
fn legalization_ends_in_what_the_selector_takes() {
    checker(&Dxil::new()).tables().assert_ok();
}

#[test]
fn no_rule_names_an_operation_that_its_shader_model_may_lack() {
    Checker::new(&Dxil::new()).features().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn legalizer() {
    // These end in a routine or in an opaque operation, which only the kernels of `tests/dxil` and `tests/pipelines`
    // can run.
    let exceptions = ["G_MEM", "G_SPLIT_DOUBLE", "G_PACK_HALVES"];
    checker(&Dxil::new()).with_exceptions(&exceptions).legalizer().assert_ok();
    checker(&Dxil::new()).class_tests().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn selector() {
    checker(&Dxil::new()).selector().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_selector() {
    checker(&Dxil::new()).selector_mutants().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_legalizer() {
    checker(&Dxil::new()).legalizer_mutants().assert_ok();
}
