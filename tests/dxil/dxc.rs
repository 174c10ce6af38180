//! Microsoft's validator and DXC, which `dxtool.c` serves under Wine.

#![allow(dead_code, reason = "the benchmark uses a part")]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;

/// The kernels whose size is compared with that of DXC's code.
pub const REALISTIC: [&str; 5] = ["bitonic_sort", "mandelbrot", "matmul", "nbody", "prefix_sum"];

/// The comment that keeps clang from unrolling the loops that DXC leaves alone.
pub const NO_UNROLLING: &str = "// clang: -fno-unroll-loops\n";

static SERVER: Mutex<Option<(ChildStdin, BufReader<ChildStdout>)>> = Mutex::new(None);

#[expect(clippy::zombie_processes, reason = "the server ends with this process, when its input does")]
fn start() -> (ChildStdin, BufReader<ChildStdout>) {
    let path = crate::tools::root().join("target/dxil-tools/dxtool");
    assert!(path.exists(), "{} is missing: run scripts/dxil-tools", path.display());
    let mut child =
        Command::new(path).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()))
}

/// The result of a request, or its messages.
fn ask(request: &str, data: &[u8]) -> Result<Vec<u8>, String> {
    let mut server = SERVER.lock().unwrap();
    let (input, output) = server.get_or_insert_with(start);
    let mut line = String::new();
    input.write_all(&[format!("{} {request}\n", data.len()).as_bytes(), data].concat()).unwrap();
    output.read_line(&mut line).unwrap();
    let Some((Ok(size), status)) = line.split_once(' ').map(|(size, status)| (size.parse(), status)) else {
        *server = None;
        return Err(format!("dxtool has ended: {line}"));
    };
    let mut reply = vec![0; size];
    output.read_exact(&mut reply).unwrap();
    if status == "ok\n" { Ok(reply) } else { Err(String::from_utf8_lossy(&reply).into()) }
}

/// The container as the validator signs it. The checksum that it has is cleared first.
pub fn sign(container: &[u8]) -> Result<Vec<u8>, String> {
    ask("sign", &[&container[..4], &[0; 16], &container[20..]].concat())
}

pub fn disassemble(container: &[u8]) -> String {
    String::from_utf8_lossy(&ask("disassemble", container).unwrap()).trim_end_matches('\0').into()
}

/// The container of LLVM 3.7 assembly.
pub fn assemble(listing: &str) -> Vec<u8> {
    ask("assemble", listing.as_bytes()).unwrap_or_else(|messages| panic!("{messages}\n{listing}"))
}

/// DXC's container for the function `main` of `source`. `arguments` are the profile and any options.
pub fn compile(source: &str, arguments: &str) -> Vec<u8> {
    try_compile(source, arguments).unwrap_or_else(|messages| panic!("{messages}"))
}

/// The same, or DXC's messages.
pub fn try_compile(source: &str, arguments: &str) -> Result<Vec<u8>, String> {
    ask(&format!("compile {arguments}"), source.as_bytes())
}

/// The instructions in a disassembly.
pub fn instructions(disassembly: &str) -> impl Iterator<Item = &str> {
    let body = disassembly.lines().skip_while(|line| !line.starts_with("define ")).take_while(|&line| line != "}");
    body.filter_map(|line| line.strip_prefix("  ")).filter(|line| !line.starts_with([' ', ']']))
}
