//! The `gisel` command, for this one target.

fn main() -> std::process::ExitCode {
    gisel_cli::main_for(&gisel_riscv::Riscv::new())
}
