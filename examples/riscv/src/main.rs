//! The `gisel` command, for this one target.

use gisel_riscv::Riscv;

fn main() -> std::process::ExitCode {
    gisel_cli::main_for_features(Riscv::new(), Riscv::with_features)
}
