//! The `gisel` command.

fn main() -> std::process::ExitCode {
    gisel_cli::main()
}
