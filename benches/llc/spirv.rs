//! Compile time for OpenCL: each realistic kernel alone, and a module of many copies of them all.

use crate::process::{least, output};
use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

const KERNELS: [&str; 5] = ["matmul", "prefix_sum", "bitonic_sort", "mandelbrot", "nbody"];
const COPIES: usize = 100;

fn ir(kernels: &[&str], folder: &Path) -> String {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders/kernels");
    let source = |name| std::fs::read_to_string(sources.join(format!("{name}.cl"))).unwrap();
    let path = folder.join("kernels.cl");
    std::fs::write(&path, kernels.iter().map(source).collect::<String>()).unwrap();
    let options = ["-cl-std=CL3.0", "-target", "spirv64", "-O2", "-S", "-emit-llvm", "-o", "-"];
    String::from_utf8(output(Command::new("clang-22").args(options).arg(path))).unwrap()
}

/// The name that `text` starts with.
fn name(text: &str) -> &str {
    text.split([' ', '(', ',', ')']).next().unwrap()
}

/// `ir` with its functions and its variables repeated under other names.
fn repeated(ir: &str) -> String {
    let is_definition = |line: &&str| line.starts_with("define ") || line.starts_with('@');
    let defined: HashSet<&str> =
        ir.lines().filter(is_definition).map(|line| name(line.split_once('@').unwrap().1)).collect();
    let (mut all, mut is_inside) = (ir.to_owned(), false);
    for (copy, line) in (1..COPIES).flat_map(|copy| ir.lines().map(move |line| (copy, line))) {
        if is_inside || is_definition(&line) {
            let renamed =
                |part: &str| if defined.contains(name(part)) { format!("copy{copy}.{part}") } else { part.into() };
            all += &(line.split('@').map(renamed).collect::<Vec<_>>().join("@") + "\n");
            is_inside = line != "}" && !line.starts_with('@');
        }
    }
    all
}

pub fn table(folder: &Path) {
    println!("\nOpenCL kernels to SPIR-V, on one thread:\n");
    println!("| Module | Lines of IR | gisel ms | `llc -O0` ms | Times faster | Size |\n|---|--:|--:|--:|--:|--:|");
    let large = (format!("{} kernels", COPIES * KERNELS.len()), repeated(&ir(&KERNELS, folder)));
    for (title, text) in KERNELS.map(|kernel| (kernel.to_owned(), ir(&[kernel], folder))).into_iter().chain([large]) {
        let [input, ours, theirs] = ["kernels.ll", "gisel.spv", "llc.spv"].map(|name| folder.join(name));
        std::fs::write(&input, &text).unwrap();
        let mut compilers = [crate::gisel("-O0", &input), Command::new("llc-22")];
        compilers[0].args(["-j", "1", "-o"]).arg(&ours);
        compilers[1].args(["-O0", "-filetype=obj"]).arg(&input).arg("-o").arg(&theirs);
        let [time, peer] = least(&mut compilers, 3).map(|usage| 1e3 * usage.cpu);
        let [size, peer_size] = [ours, theirs].map(|path| path.metadata().unwrap().len() as f64);
        let (lines, speed) = (text.lines().count(), peer / time);
        println!("| {title} | {lines} | {time:.1} | {peer:.0} | {speed:.0} | {:.2} |", size / peer_size);
    }
}
