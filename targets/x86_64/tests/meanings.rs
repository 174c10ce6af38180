//! The meanings of the rows, compared with what the CPU does.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod cpus;

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn main() {
    use gisel_check::{Checker, Runner};
    use libtest_mimic::{Arguments, Completion, Trial};

    fn check(cpus: &[&str], exceptions: &[&'static str]) -> Completion {
        let target = gisel_x86_64::X86_64::new();
        let checker = Checker::native(&target, Runner::new("cc")).with_exceptions(exceptions);
        cpus.iter().fold(checker, |checker, cpu| checker.with_features(cpu)).meanings().assert_ok();
        Completion::Completed
    }
    // Every name has the empty text, so the later rows are left to the other test.
    let early = || Ok(check(&[cpus::NEHALEM, cpus::HASWELL], &[""]));
    let late = || match cpus::has_ice_lake() {
        true => Ok(check(&[cpus::ICE_LAKE], &[])),
        false => Ok(Completion::ignored_with("this CPU cannot run it")),
    };
    assert!(is_x86_feature_detected!("avx2"), "the rows for AVX2 can only be run on a CPU that has it");
    let trials = [
        Trial::ignorable_test("the_cpu_agrees_with_every_meaning_up_to_avx2", early),
        Trial::ignorable_test("the_cpu_agrees_with_every_meaning_with_avx512", late),
    ];
    // They need `scripts/author-tools`.
    libtest_mimic::run(&Arguments::from_args(), trials.map(|trial| trial.with_ignored_flag(true)).into()).exit();
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
fn main() {}
