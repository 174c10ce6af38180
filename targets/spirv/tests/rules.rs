//! The tables and the rules of both environments, checked against the meanings of the opcodes.

use gisel::{Result, Tables, Target, Vocabulary};
use gisel_check::Checker;
use gisel_shader::opcodes::{G_CONVERGE, G_CONVERGENCE_LOOP};
use gisel_spirv::Spirv;
use std::sync::Arc;

/// The environments share their rules, so here the environment is one more feature.
struct Both([Spirv; 2]);

impl Target for Both {
    fn name(&self) -> &str {
        "spirv"
    }

    fn vocabulary(&self) -> &Vocabulary {
        self.0[0].vocabulary()
    }

    fn tables(&self, features: &str) -> Result<Arc<Tables>> {
        features.strip_prefix("opencl").map_or_else(|| self.0[0].tables(features), |rest| self.0[1].tables(rest))
    }
}

fn check(checks: impl FnOnce(Checker)) {
    let target = Both([Spirv::vulkan(), Spirv::opencl()]);
    let removed = [G_CONVERGE, G_CONVERGENCE_LOOP];
    let checker = Checker::new(&target).with_removed(&removed).with_features("+int16").with_features("opencl");
    // The kernels in `tests/shaders` run these: a switch is several instructions, and a typed buffer needs its
    // resource. Block copies and calls of routines are replaced or refused, and compute nothing here. A derivative
    // needs the neighbours of a fragment, which `tests/pipelines` has.
    let checker =
        checker.with_exceptions(&["(G_SWITCH ", "ResourceKind::Typed", "G_MEM", "refuse_routine", "(G_FWIDTH"]);
    checks(checker.with_features("opencl-address64").with_solver("z3"));
}

#[test]
fn legalization_ends_in_what_the_selector_takes() {
    check(|checker| checker.tables().assert_ok());
}

#[test]
fn no_rule_names_an_instruction_that_its_environment_lacks() {
    check(|checker| checker.features().assert_ok());
}

/// SPIR-V's grammar lists the capabilities that allow each instruction, and some belong to one environment.
#[test]
fn a_row_needs_the_environment_that_the_grammar_gives_its_instruction() {
    use rspirv::spirv::Capability::*;
    let target = Spirv::vulkan();
    let tables = target.tables("").unwrap();
    let bits = |name: &str| tables.feature_names().find(|own| own.0 == name).unwrap().1;
    let mut compared = 0;
    for instruction in rspirv::grammar::INSTRUCTION_TABLE.iter() {
        let Some(row) = target.vocabulary().opcodes().find(|row| row.name() == instruction.opname) else { continue };
        let needs = match instruction.capabilities {
            // The target declares none of the capabilities that may stand for `Addresses` or `Shader`.
            [Kernel | Groups] | [Addresses, ..] => bits("opencl"),
            [DerivativeControl | DemoteToHelperInvocation] | [Shader, ..] => bits("vulkan"),
            _ => 0,
        };
        assert_eq!(row.needs(), needs, "{row} has the capabilities {:?}", instruction.capabilities);
        compared += 1;
    }
    assert!(compared > 100);
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn selector() {
    check(|checker| checker.selector().assert_ok());
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn legalizer() {
    check(|checker| {
        checker.legalizer().assert_ok();
        checker.class_tests().assert_ok();
    });
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_selector() {
    check(|checker| checker.selector_mutants().assert_ok());
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_legalizer() {
    check(|checker| checker.legalizer_mutants().assert_ok());
}
