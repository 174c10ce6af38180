//! Links the command at a fixed address. Its tables hold tens of thousands of pointers, and relocating them at each
//! start would take as long as compiling a small file.

fn main() {
    println!("cargo::rerun-if-changed=cli/build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
