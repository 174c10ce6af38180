//! The tables and the rules of both environments, checked against the meanings of the opcodes.

use gisel_check::Checker;
use gisel_spirv::Spirv;

#[test]
fn legalization_ends_in_what_the_selector_takes() {
    Checker::new(&Spirv::vulkan()).tables().assert_ok();
    Checker::new(&Spirv::opencl()).tables().assert_ok();
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn legalizer() {
    for target in [Spirv::vulkan(), Spirv::opencl()] {
        let checker = Checker::new(&target).with_solver("z3");
        checker.legalizer().assert_ok();
        checker.class_tests().assert_ok();
    }
}
