//! The realistic kernels for DXIL: shaders per second in this process, and instruction counts beside DXC's.
//! It needs `scripts/dxil-tools` and clang.

#[path = "../tests/shaders/cases.rs"]
mod cases;
#[path = "../tests/dxil/dxc.rs"]
mod dxc;
#[path = "../tests/tools/mod.rs"]
mod tools;

use gisel::{Compiler, Target};
use gisel_dxil::Dxil;
use std::time::Instant;

const TRIPLE: &str = "dxil-pc-shadermodel6.6-compute";

/// How often `work` can run in a second, by the fastest of `rounds` runs.
fn rate(rounds: usize, work: impl Fn() -> Vec<u8>) -> f64 {
    let time = |_| {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed()
    };
    1.0 / (0..rounds).map(time).min().unwrap().as_secs_f64()
}

fn main() {
    let target = Dxil::new();
    let compile = |ir: &str| {
        let program = gisel_llvm::read(ir.as_bytes(), target.vocabulary()).unwrap();
        gisel_dxil::compile(Compiler::new(&target).optimize(true), &program).unwrap()[0].to_container()
    };
    let count = |container: &[u8]| dxc::instructions(&dxc::disassemble(&dxc::sign(container).unwrap())).count();
    println!("| Kernel | Shaders/s | Instructions | DXC's | Ratio | With clang's unrolling | Ratio |");
    println!("|---|---:|---:|---:|---:|---:|---:|");
    for case in cases::shaders().into_iter().filter(|case| dxc::REALISTIC.contains(&&*case.name)) {
        let ir = |options: &str| cases::ir(case.language, &format!("{options}{}", case.source), TRIPLE, 2);
        let rolled = ir(dxc::NO_UNROLLING);
        let unrolled = ir("");
        let theirs = dxc::compile(&case.source, "cs_6_6");
        let [ours, long, reference] = [compile(&rolled), compile(&unrolled), theirs].map(|own| count(&own));
        let speed = rate(2001, || compile(&rolled));
        let ratio = |own| own as f64 / reference as f64;
        print!("| {} | {speed:.0} | {ours} | {reference} ", case.name);
        println!("| {:.2} | {long} | {:.2} |", ratio(ours), ratio(long));
    }
}
