//! gdb and perf see the code of a JIT that grows.

use crate::threads::{alone, is_alone};
use crate::*;
use gisel::debug::{DW_LANG_C, Position};
use gisel_x86_64::{Linker, Site};
use std::process::Command;

/// Adds `name`, which calls `callee` on `line`.
fn add_described(jit: &Jit, name: &str, callee: &str, line: u32) {
    let body = |module: &mut Module, b: &mut Builder, x| {
        let file = module.debug.add_file(b"main.toy", b"/nonexistent");
        let unit = module.debug.add_unit(file, b"toy", DW_LANG_C);
        b.describe(unit, module.debug.add_subprogram(name.as_bytes(), file, line - 1));
        b.set_position(Position::new(file, line, 1));
        let y = call_of(module, b, callee, x);
        b.set_position(Position::new(file, line + 1, 1));
        b.add(y, 1)
    };
    add(jit, &module(name, body).unwrap(), line > 20).unwrap();
}

#[test]
#[ignore = "needs gdb"]
fn gdb_follows_redefinitions_with_names_frames_and_lines() {
    const NAME: &str = "debuggers::gdb_follows_redefinitions_with_names_frames_and_lines";
    if is_alone() {
        let jit = &Linker::new().debugger(true).jit();
        add_sum(jit, "toy_leaf", 1).unwrap();
        for line in [10, 30] {
            add_described(jit, "toy_inner", "toy_leaf", line);
            add_described(jit, "toy_outer", "toy_inner", line + 5);
            // SAFETY: nothing runs.
            unsafe { jit.reclaim() };
            assert_eq!(function(jit, "toy_outer")(1), 4);
        }
        return;
    }
    let script = [
        "set breakpoint pending on",
        "break toy_leaf",
        "run",
        "bt",
        "continue",
        "bt",
        "info line toy_inner",
        "continue",
    ];
    let child = alone(NAME);
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set auto-load off"]).args(script.iter().flat_map(|line| ["-ex", line]));
    let ended =
        gdb.arg("--args").arg(child.get_program()).args(child.get_args()).env("GISEL_ALONE", "1").output().unwrap();
    let text = String::from_utf8_lossy(&ended.stdout);
    let expected = [
        "in toy_leaf ()",
        "in toy_inner () at main.toy:10",
        "in toy_outer () at main.toy:15",
        "tests/jit/debuggers.rs",
        "in toy_inner () at main.toy:30",
        "in toy_outer () at main.toy:35",
        "exited normally",
    ];
    let mut rest = &*text;
    for part in expected {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is not next in\n{text}")).1;
    }
    assert_eq!(text.matches("of \"main.toy\"").count(), 1, "gdb still has the code that was freed:\n{text}");
}

#[test]
fn perfs_map_has_one_line_for_each_address() {
    if !is_alone() {
        tools::output(&mut alone("debuggers::perfs_map_has_one_line_for_each_address"));
        return;
    }
    let jit = &Linker::new().perf_map(true).jit();
    for _ in 0..3 {
        add_sum(jit, "two\nlines", 1).unwrap();
        // SAFETY: nothing runs.
        unsafe { jit.reclaim() };
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let lines: Vec<Vec<&str>> = map.lines().map(|line| line.splitn(3, ' ').collect()).collect();
    let number = |digits| usize::from_str_radix(digits, 16).unwrap();
    assert_eq!(
        lines.iter().map(|line| line[2]).collect::<Vec<_>>(),
        ["two?lines@plt", "two?lines", "two?lines", "two?lines"]
    );
    assert!(lines.is_sorted_by(|a, b| number(a[0]) + number(a[1]) <= number(b[0])), "{map}");
    let (start, size) = (number(lines[3][0]), number(lines[3][1]));
    assert_eq!(Site::at(start + size - 1).unwrap().offset(), size - 1);
    assert!(Site::at(start + size).is_none());
}
