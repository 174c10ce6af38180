//! The tables and every rule, checked against the meanings of the opcodes.

use gisel_check::{Checker, Runner};
use gisel_riscv::Riscv;

#[test]
fn legalization_ends_in_what_the_selector_takes() {
    Checker::new(&Riscv::new()).tables().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn every_rule_keeps_its_meaning() {
    let target = Riscv::new();
    let runner = Runner::new("riscv64-linux-gnu-gcc").under(&["qemu-riscv64", "-L", "/usr/riscv64-linux-gnu"]);
    let checker = Checker::native(&target, runner).with_solver("z3");
    checker.meanings().assert_ok();
    checker.selector().assert_ok();
    checker.class_tests().assert_ok();
    // The instances that the checker draws for this libcall may all be in formats that the target refuses.
    checker.with_exceptions(&["G_FPEXT"]).legalizer().assert_ok();
}
