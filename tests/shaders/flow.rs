//! Any control flow. `scripts/random-shaders` runs these with more seeds.

use crate::cases::{self, Case, OPENCL, VULKAN};
use crate::environment::{Environment, for_each};
use crate::random;

/// How many OpenCL kernels share a module.
const BATCH: usize = 50;

fn seeds(default: u64) -> Vec<u64> {
    (0..std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap())).collect()
}

/// Half of the kernels of each kind go through clang's optimizer and gisel's.
fn levels(seed: u64) -> (u32, &'static str) {
    [(2, "-O2"), (0, "-O0")][(seed / 2 % 2) as usize]
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn random_shaders_agree_with_x86_64() {
    for_each(&seeds(24), u64::to_string, |&seed| {
        let (case, (level, option)) = (random::shader(seed), levels(seed));
        Environment::Vulkan.compile(&case.ir(VULKAN, level), &[option]).check(&[case]);
    });
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn random_kernels_agree_with_x86_64() {
    let mut seeds = seeds(12);
    seeds.sort_by_key(|seed| seed % 4);
    let batches: Vec<&[u64]> = seeds.chunk_by(|a, b| a % 4 == b % 4).flat_map(|alike| alike.chunks(BATCH)).collect();
    for_each(
        &batches,
        |batch| format!("{batch:?}"),
        |batch| {
            let (cases, (level, option)): (Vec<Case>, _) =
                (batch.iter().map(|&seed| random::kernel(seed)).collect(), levels(batch[0]));
            let source: String = cases.iter().map(|case| case.source.trim_start_matches("gmir 1")).collect();
            Environment::OpenCl.compile(&cases::ir(cases[0].language, &source, OPENCL, level), &[option]).check(&cases);
        },
    );
}
