//! The `gisel` command, with this crate's plugin.

fn main() -> std::process::ExitCode {
    gisel_cli::main_with(gisel_cli::Plugins::new().for_x86_64(gisel_gfni::plugin()))
}
