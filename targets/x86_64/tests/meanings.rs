//! The meanings of the rows, compared with what the CPU does.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use gisel_check::{Checker, Runner};
use gisel_x86_64::X86_64;

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_cpu_agrees_with_every_meaning() {
    assert!(is_x86_feature_detected!("avx2"), "the rows for AVX2 can only be run on a CPU that has it");
    let target = X86_64::new();
    let haswell = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+cx16";
    let mut checker = Checker::native(&target, Runner::new("cc")).with_features("+sse4.2,+popcnt,+cx16");
    checker = match is_x86_feature_detected!("avx512dq") {
        true => checker.with_features(&format!("{haswell},+avx512dq")),
        false => checker.with_features(haswell).with_exceptions(&["Fpclass"]),
    };
    checker.meanings().assert_ok();
}
