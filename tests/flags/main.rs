//! Nothing that clang or LLVM can ask for is dropped.
//!
//! The sweep compiles a C and a C++ sample with each of clang's flags. Where a flag changes the IR, every name in that
//! must have a row in the reader's table. gisel must then refuse the IR by name, or else make objects that show all
//! that llc's show of the request, and a program that prints the same.

mod footprint;
mod list;
#[path = "../tools/mod.rs"]
mod tools;

use footprint::Footprint;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use tools::*;

const UNITS: [&str; 2] = ["sample.c", "sample.cpp"];
const HEADERS: &str = "/usr/lib/llvm-22/include/llvm/IR";

/// The flags that are refused, each with a word of the error. All others must compile.
const REFUSED: [(&str, &str); 19] = [
    ("-fexperimental-sanitize-metadata=all", "pcsections"),
    ("-fpseudo-probe-for-profiling", "pseudo"),
    ("-fsanitize=cfi", "llvm.type.test"),
    ("-fsanitize=hwaddress", "tagged-globals"),
    ("-fsanitize=kcfi", "kcfi"),
    ("-fsanitize=safe-stack", "safestack"),
    ("-fsanitize=shadow-call-stack", "shadowcallstack"),
    ("-fsplit-stack", "split-stack"),
    ("-fsymbol-partition", "partition"),
    ("-fxray-instrument", "xray"),
    ("-gdwarf-6", "Dwarf Version"),
    ("-miamcu", "no target"),
    ("-mlvi-cfi", "lvi"),
    ("-mlvi-hardening", "lvi"),
    ("-mno-sse", "f64"),
    ("-mno-sse2", "f64"),
    ("-mseses", "lvi-cfi"),
    ("-mspeculative-load-hardening", "speculative_load_hardening"),
    ("-fwasm-exceptions", "catchswitch"),
];

/// Every name that has a row.
fn table() -> BTreeSet<String> {
    let page = gisel_llvm::reference(gisel_x86_64::treatments());
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    cells.flat_map(|(names, _)| names.split("`, `").map(String::from)).collect()
}

fn succeeds(command: &mut Command) -> Option<String> {
    let ended = command.output().unwrap();
    ended.status.success().then(|| String::from_utf8_lossy(&ended.stdout).into_owned())
}

/// The IR of both samples, unless clang does not take the flags for this target.
fn translate(flags: &str, folder: &Path) -> Option<Vec<String>> {
    let translate = |unit: &&str| {
        let mut clang = Command::new("clang-22");
        clang.current_dir(folder).args(["-O1", "-w", "-S", "-emit-llvm", "-o", "-"]).args(flags.split(' '));
        succeeds(clang.arg(root().join("tests/flags").join(unit))).filter(|ir| ir.contains("define"))
    };
    UNITS.iter().map(translate).collect()
}

/// What the program of the objects with `suffix` prints, if they link and it runs.
fn run(flags: &str, folder: &Path, suffix: &str) -> Option<String> {
    let objects = UNITS.map(|unit| format!("{unit}{suffix}.o"));
    let link_flags = flags.split(' ').filter(|flag| !flag.contains("lto"));
    succeeds(
        Command::new("clang++-22").current_dir(folder).args(objects).args(link_flags).args(["-w", "-o", "program"]),
    )?;
    succeeds(Command::new(folder.join("program")).current_dir(folder).env("ASAN_OPTIONS", "detect_leaks=0"))
}

/// Tells whether a program ran.
fn check(flags: &str, modules: &[String], folder: &Path, table: &BTreeSet<String>) -> bool {
    let refusal =
        REFUSED.iter().find(|own| flags.split(' ').any(|flag| flag.split('=').next() == Some(own.0) || flag == own.0));
    let (mut refusals, mut llc_compiles) = (String::new(), true);
    for (unit, ir) in UNITS.iter().zip(modules) {
        let unlisted: Vec<_> = footprint::names(ir).difference(table).cloned().collect();
        assert!(unlisted.is_empty(), "the table has no row for {unlisted:?}");
        let (source, theirs) = (folder.join(format!("{unit}.ll")), folder.join(format!("{unit}-llc.o")));
        fs::write(&source, ir).unwrap();
        let llc = ["-O2", "-filetype=obj", "-relocation-model=pic", "-o"];
        llc_compiles &= succeeds(Command::new("llc-22").arg(&source).args(llc).arg(&theirs)).is_some();
        let wanted = if llc_compiles { Footprint::of(&theirs) } else { Footprint::default() };
        for level in ["-O0", "-O2"] {
            let ours = folder.join(format!("{unit}{level}.o"));
            let ended = gisel().args(["compile", level]).arg(&source).arg("-o").arg(&ours).output().unwrap();
            let message = String::from_utf8_lossy(&ended.stderr);
            if !ended.status.success() {
                assert!(ended.status.code() == Some(1) && refusal.is_some(), "{message}");
                refusals += &message;
                continue;
            }
            let found = Footprint::of(&ours);
            let missing: Vec<_> = wanted.present.difference(&found.present).collect();
            assert!(missing.is_empty(), "{unit} {level} lacks {missing:?}");
            // Only the optimized C sample has all of these instructions, unless a flag forbids them.
            let forbidden: Vec<_> =
                wanted.absent.difference(&found.absent).filter(|_| *unit == UNITS[0] && flags != "-O0").collect();
            assert!(forbidden.is_empty(), "{unit} {level} has {forbidden:?}");
        }
    }
    if let Some((_, word)) = refusal {
        assert!(refusals.contains(word), "the refusal does not name `{word}`: {refusals}");
        return false;
    }
    let Some(expected) = run(flags, folder, "-llc").filter(|_| llc_compiles) else { return false };
    for level in ["-O0", "-O2"] {
        assert_eq!(run(flags, folder, level).as_ref(), Some(&expected), "at {level}");
    }
    true
}

#[test]
#[ignore = "needs clang-22 with its runtimes, llc-22 and binutils"]
fn each_flag_of_clang_is_honoured_refused_or_harmless() {
    let (table, plain) = (table(), translate("-w", tempfile::tempdir().unwrap().path()).unwrap());
    let (flags, seen, ran) = (list::all(), Mutex::new(BTreeSet::from([plain])), Mutex::new(0));
    for_each(&flags, String::clone, |flags| {
        let folder = tempfile::tempdir().unwrap();
        let Some(modules) = translate(flags, folder.path()) else { return };
        if seen.lock().unwrap().insert(modules.clone()) {
            let has_run = check(flags, &modules, folder.path(), &table);
            *ran.lock().unwrap() += usize::from(has_run);
        }
    });
    let (changed, ran) = (seen.into_inner().unwrap().len() - 1, ran.into_inner().unwrap());
    println!("{} flags gave {changed} other modules, and {ran} programs ran", flags.len());
    assert!(flags.len() > 900 && changed > 130 && ran > 100);
}

#[test]
#[ignore = "needs llvm-22-dev"]
fn the_table_has_every_attribute_and_every_kind_of_metadata_of_llvm() {
    let (table, text) = (table(), |name: &str| fs::read_to_string(Path::new(HEADERS).join(name)).unwrap());
    let quoted = |text: &str, start: &str| -> Vec<String> {
        text.split(start).skip(1).filter_map(|rest| Some(rest.split('"').nth(1)?.to_owned())).collect()
    };
    let attributes = text("Attributes.td");
    let attributes = quoted(
        &attributes[attributes.find("def Alignment").unwrap()..attributes.find("class CompatRule").unwrap()],
        "Attr<",
    );
    let kinds = quoted(&text("FixedMetadataKinds.def"), "\nLLVM_FIXED_MD_KIND(MD_");
    assert!(attributes.len() > 100 && kinds.len() > 40);
    let missing: Vec<_> = attributes.iter().chain(&kinds).filter(|&name| !table.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn the_target_has_every_feature_of_llc_and_the_features_of_each_cpu() {
    let help =
        Command::new("llc-22").args(["-mtriple=x86_64", "-mcpu=help", "/dev/null", "-o", "-"]).output().unwrap().stderr;
    let help = String::from_utf8(help).unwrap();
    let names = |part: &str| {
        part.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next().map(String::from)).collect()
    };
    let (cpus, features): (Vec<String>, Vec<String>) =
        help.split_once("Available features").map(|(cpus, features)| (names(cpus), names(features))).unwrap();
    let table = table();
    let missing: Vec<_> = features.iter().filter(|&name| !table.contains(name)).collect();
    assert!(missing.is_empty() && features.len() > 150, "{missing:?}");

    // The target keeps one set of tables for each set of features, so a CPU and clang's list for it must share one.
    let target = gisel_x86_64::X86_64::new();
    let tables = |list: &str| gisel::Target::tables(&target, list).unwrap();
    let listed = |cpu: &str| {
        let mut clang = Command::new("clang-22");
        clang
            .arg(format!("-march={cpu}"))
            .args(["-S", "-emit-llvm", "-o", "-"])
            .arg(root().join("tests/flags/sample.c"));
        Some(succeeds(&mut clang)?.split("\"target-features\"=\"").nth(1)?.split('"').next()?.to_owned())
    };
    let known: Vec<(&String, String)> = cpus.iter().filter_map(|cpu| Some((cpu, listed(cpu)?))).collect();
    assert!(known.len() > 60);
    for (cpu, list) in known {
        assert!(std::sync::Arc::ptr_eq(&tables(&format!("cpu={cpu}")), &tables(&list)), "{cpu} is {list}");
    }
}
