//! The checker of register allocation, on random functions. `programs.rs` runs it on real ones.

#[path = "../../../tests/allocation/functions.rs"]
mod functions;

use fastrand::Rng;
use gisel::{Compiler, Type};
use gisel_check::allocation;
use gisel_riscv::Riscv;

const TYPES: [Type; 6] = [Type::I64, Type::I32, Type::F64, Type::I8, Type::F32, Type::I32.vector(4)];

#[test]
fn the_checker_accepts_both_allocators() {
    let target = Riscv::new();
    for seed in functions::seeds(200) {
        let module = functions::module(&mut Rng::with_seed(seed), &TYPES, &[]);
        for optimize in [false, true] {
            let report = allocation::check(Compiler::new(&target).optimize(optimize), &module).unwrap();
            assert!(
                report.faults().is_empty() && report.functions() == 2,
                "seed {seed}, optimize {optimize}: {report}"
            );
        }
    }
}
