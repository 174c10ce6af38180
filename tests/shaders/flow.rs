//! Any control flow. `scripts/shader-suites` runs these with more seeds.

use crate::cases::{self, Case, OPENCL, VULKAN};
use crate::environment::{Environment, for_each};
use crate::probes::{self, Probe};
use crate::random;
use gisel::IntPredicate::Ult;
use gisel::optimize::ssa;
use gisel::*;

/// How many OpenCL kernels share a module.
const BATCH: usize = 50;

fn seeds(default: u64) -> Vec<u64> {
    (0..std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap())).collect()
}

/// A third of the kernels of each kind go through clang's optimizer, and a third through gisel's.
fn levels(seed: u64) -> (u32, &'static str) {
    [(2, "-O2"), (0, "-O0"), (0, "-O2")][(seed / 2 % 3) as usize]
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn random_shaders_agree_with_x86_64() {
    for_each(&seeds(24), u64::to_string, |&seed| {
        let case = random::shader(seed);
        let (level, option) = levels(seed);
        Environment::Vulkan.compile(&case.ir(VULKAN, level), &[option]).check(&[case]);
    });
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn random_kernels_agree_with_x86_64() {
    let mut seeds = seeds(12);
    seeds.sort_by_key(|seed| seed % 6);
    let batches: Vec<&[u64]> = seeds.chunk_by(|a, b| a % 6 == b % 6).flat_map(|alike| alike.chunks(BATCH)).collect();
    for_each(
        &batches,
        |batch| format!("{batch:?}"),
        |batch| {
            let (cases, (level, option)): (Vec<Case>, _) =
                (batch.iter().map(|&seed| random::kernel(seed)).collect(), levels(batch[0]));
            // The module has one header, and each gMIR kernel comes with its own.
            let header = format!("gmir {}", gisel::text::VERSION);
            let kernels: String = cases.iter().map(|case| case.source.trim_start_matches(&header)).collect();
            let source = if cases[0].language == cases::Language::Gmir { header + &kernels } else { kernels };
            Environment::OpenCl.compile(&cases::ir(cases[0].language, &source, OPENCL, level), &[option]).check(&cases);
        },
    );
}

/// From the number of a block and the count of all, where that block goes.
type Targets = fn(usize, usize) -> [usize; 2];

/// `count` blocks, each of which mixes a value and goes to the blocks that `targets` names. Block `count` returns.
fn chain(count: usize, targets: Targets) -> Probe {
    let mut probe = Probe::new(&[Type::I32], Vec::new(), |b, x| {
        let blocks: Vec<Block> = (0..=count).map(|_| b.new_block()).collect();
        b.set(x[0], 0);
        b.br(blocks[0]);
        for (at, &block) in blocks[..count].iter().enumerate() {
            b.switch_to(block);
            let mixed = emit!(b, add(mul(get(Type::I32, 0), 69069), at as u32));
            let [yes, no] = targets(at, count);
            b.set(mixed, 0);
            emit!(b, brcond(icmp(Ult, mixed, 1 << 30), blocks[yes.min(count)], blocks[no.min(count)]));
        }
        b.switch_to(blocks[count]);
        vec![b.get(Type::I32, 0)]
    });
    assert!(ssa::to_phis(&mut probe.function, usize::MAX));
    probe
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn structuring_grows_in_proportion() {
    let shapes: [(&str, Targets); 6] = [
        ("a ladder", |at, _| [at + 1, at + 2]),
        ("early exits", |at, count| [count, at + 1]),
        ("crossing jumps", |at, count| [at + count / 2, at + 1]),
        ("nested loops", |at, count| [if 2 * at < count { at + 1 } else { count - 1 - at }, at + 1]),
        ("loops with two entries", |at, _| [[at + 2, at + 2, at.saturating_sub(1)][at % 3], at + 1]),
        ("one tangle", |at, count| [(at * 7 + 3) % count, at + 1]),
    ];
    for_each(
        &shapes,
        |shape| shape.0.into(),
        |&(_, targets)| {
            let size = |count| {
                probes::compile(Environment::Vulkan, &[chain(count, targets)]).file.as_file().metadata().unwrap().len()
            };
            let small = size(50);
            let large = size(400);
            assert!(large < 12 * small, "8 times the blocks take {small} and then {large} bytes");
        },
    );
}

/// clang moves the sum below the maximum.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_wave_operation_stays_in_its_round() {
    let source = "RWStructuredBuffer<uint> data : register(u0);
        [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {
          uint x = data[i], sum;
          for (uint round = 0;; round++) {
            if (round == x) { sum = WaveActiveSum(x); break; }
            data[i] = data[data[i]];
          }
          if (WaveActiveMax(x) > 3) data[i + 8] = 1;
          data[i] = sum;
        }";
    for level in [0, 2] {
        let listing =
            Environment::Vulkan.compile(&cases::ir(cases::Language::Hlsl, source, VULKAN, level), &[]).listing();
        let merge = listing.split_once("OpLoopMerge ").unwrap().1.split(' ').next().unwrap();
        let (inside, after) = listing.split_once(&format!("{merge} = OpLabel")).unwrap();
        assert!(inside.contains("OpGroupNonUniformIAdd") && after.contains("OpGroupNonUniformUMax"), "{listing}");
    }
}
