//! Each stage on SQLite, on one thread, in gMIR instructions per second. It needs `scripts/corpus`.

use criterion::{Criterion, Throughput};
use gisel::{Compiler, Target, Timings};
use gisel_x86_64::X86_64;
use std::time::Duration;

fn main() {
    let (mut criterion, target) = (Criterion::default().sample_size(10).configure_from_args(), X86_64::new());
    for level in ["-O0", "-O2"] {
        let path = format!("{}/target/corpus/sqlite{level}.ll", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read(path).expect("run scripts/corpus");
        let read = || gisel_llvm::read(&text, target.vocabulary()).unwrap();
        let program = read();
        let timed = || {
            let timings = Timings::default();
            Compiler::new(&target).optimize(level == "-O2").timed(&timings).compile(&program).unwrap();
            timings
        };
        let (first, mut group) = (timed(), criterion.benchmark_group(level));
        group.throughput(Throughput::Elements(first.instructions())).warm_up_time(Duration::from_millis(500));
        group.bench_function("symbols", |bencher| bencher.iter(read));
        // A stage is timed inside the whole pipeline, where its input is as warm in the cache as in real use.
        for (at, (name, _)) in first.steps().enumerate().filter(|(_, step)| !step.1.is_zero()) {
            let once = |_| timed().steps().nth(at).unwrap().1;
            group.bench_function(name, |bencher| bencher.iter_custom(|count| (0..count).map(once).sum()));
        }
    }
    criterion.final_summary();
}
