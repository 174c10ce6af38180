//! The `gisel` command.

/// It asks for huge pages. With the system allocator, page faults take a tenth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gisel_cli::main()
}
