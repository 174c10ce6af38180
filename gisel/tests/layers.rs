//! gMIR and its meaning import no stage, and no stage imports the tools that inspect it.

use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    path.read_dir().unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect()
}

/// Fails if the code in one of `folders` names one of the `forbidden` modules.
#[track_caller]
fn assert_independent(folders: &[&str], forbidden: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in folders.iter().flat_map(|folder| sources(&root.join(folder))) {
        for line in std::fs::read_to_string(&path).unwrap().lines().filter(|line| !line.trim().starts_with("//")) {
            let names =
                |module: &&str| line.contains(&format!("crate::{module}::")) || line.contains(&format!(" {module}::"));
            assert!(!forbidden.iter().any(names), "{} has `{line}`", path.display());
        }
    }
}

#[test]
fn gmir_and_its_meaning_import_no_stage() {
    let stages = ["optimize", "prepare", "legalize", "select", "native", "pipeline", "tables", "inspect"];
    assert_independent(&["ir", "generic", "interpret", "verify", "analysis", "text"], &stages);
}

#[test]
fn the_stages_do_not_import_what_drives_them() {
    assert_independent(&["lower"], &["legalize", "select"]);
    assert_independent(&["legalize", "lower", "select", "optimize/combine"], &["inspect", "pipeline", "native"]);
}
