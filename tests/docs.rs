//! The documents say what the code does.

mod tools;

use std::fs;

#[test]
fn the_opcode_reference_is_current() {
    let (path, page) = (tools::root().join("docs/opcodes.md"), gisel::generic::reference());
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run `UPDATE=1 cargo test --test docs`");
}

#[test]
fn the_example_in_the_gmir_reference_runs() {
    let page = fs::read_to_string(tools::root().join("docs/gmir.md")).unwrap();
    let mut file = tempfile::NamedTempFile::with_suffix(".gmir").unwrap();
    std::io::Write::write_all(&mut file, page.split("```").nth(1).unwrap().trim_start_matches("text").as_bytes())
        .unwrap();
    assert_eq!(tools::output(tools::gisel().arg("run").arg(file.path())), "tan(1) = 1.557408\n");
}
