//! The tables and every rule, checked against the meanings of the opcodes.

use gisel_check::{Checker, Runner};
use gisel_riscv::Riscv;

fn checker(target: &Riscv) -> Checker<'_> {
    let runner = Runner::new("riscv64-linux-gnu-gcc").under(&["qemu-riscv64", "-L", "/usr/riscv64-linux-gnu"]);
    Checker::native(target, runner).with_solver("z3")
}

#[test]
fn legalization_ends_in_what_the_selector_takes() {
    Checker::new(&Riscv::new()).tables().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn selector() {
    checker(&Riscv::new()).meanings().assert_ok();
    checker(&Riscv::new()).selector().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn legalizer() {
    checker(&Riscv::new()).class_tests().assert_ok();
    checker(&Riscv::new()).splitting().assert_ok();
    // The instances that the checker draws for this libcall may all be in formats that the target refuses.
    checker(&Riscv::new()).with_exceptions(&["G_FPEXT"]).legalizer().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_selector() {
    checker(&Riscv::new()).selector_mutants().assert_ok();
}

#[test]
#[cfg(feature = "mutants")]
fn mutants_of_the_legalizer() {
    checker(&Riscv::new()).legalizer_mutants().assert_ok();
}
