//! The documents say what the code does.

mod tools;

use std::fs;
use std::process::Command;

#[track_caller]
fn is_current(name: &str, page: &str) {
    let path = tools::root().join("docs").join(name);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run `UPDATE=1 cargo test --test docs`");
}

#[test]
fn the_opcode_reference_is_current() {
    is_current("opcodes.md", &gisel::generic::reference());
}

#[test]
fn the_page_on_what_the_reader_honours_is_current() {
    is_current("llvm.md", &gisel_llvm::reference(gisel_x86_64::treatments()));
}

#[test]
fn the_example_in_the_gmir_reference_runs() {
    let page = fs::read_to_string(tools::root().join("docs/gmir.md")).unwrap();
    let mut file = tempfile::NamedTempFile::with_suffix(".gmir").unwrap();
    std::io::Write::write_all(&mut file, page.split("```").nth(1).unwrap().trim_start_matches("text").as_bytes())
        .unwrap();
    assert_eq!(tools::output(tools::gisel().arg("run").arg(file.path())), "tan(1) = 1.557408\n");
}

#[test]
#[ignore = "needs gdb"]
fn the_example_of_debug_information_is_debugged() {
    let page = fs::read_to_string(tools::root().join("docs/debugging.md")).unwrap();
    let example = page.split("```").find_map(|block| block.strip_prefix("text")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("twice.gmir"), example).unwrap();
    fs::write(folder.path().join("main.c"), "int twice(int); int main(void) { return twice(21); }").unwrap();
    fs::write(folder.path().join("twice.c"), "int twice(int n) {\n    return n + n;\n}\n").unwrap();
    let run = |command: &mut Command| tools::output(command.current_dir(&folder));
    run(tools::gisel().args(["compile", "twice.gmir", "-o", "twice.o"]));
    run(Command::new("gcc").args(["main.c", "twice.o"]));
    let answer = run(Command::new("gdb").args(["-nx", "-batch", "-ex", "break twice", "-ex", "run", "a.out"]));
    assert!(answer.contains("twice (n=21) at twice.c:2"), "{answer}");
}

/// A block of code that starts with the path of a file is a piece of that file.
#[test]
fn what_the_guides_quote_is_in_the_sources() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let pages = fs::read_dir(tools::root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: String = pages.filter_map(|path| fs::read_to_string(path).ok()).collect();
    let quotes: Vec<_> =
        pages.split("```").filter_map(|block| block.strip_prefix("rs\n// ")?.split_once('\n')).collect();
    for (path, code) in &quotes {
        assert!(
            words(&fs::read_to_string(tools::root().join(path)).unwrap()).contains(&words(code)),
            "{path} lacks:\n{code}"
        );
    }
    assert!(quotes.len() >= 7);
}
