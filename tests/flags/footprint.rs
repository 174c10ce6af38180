//! What shows in an object, or in IR, of the requests that it was compiled with.

use crate::tools::output;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// The sections that two right compilers may fill differently, and those of debug information and of hints.
const FREE_SECTIONS: &str = ".text .ltext .rodata .data .bss .tdata .tbss .rela .group .eh_frame .gcc_except_table \
    .symtab .strtab .shstrtab .comment .llvm_addrsig .debug .llvm.call-graph-profile .lrodata .ldata .lbss";
/// The symbols that one right compiler may use and another do without.
const FREE_SYMBOLS: &str = "_GLOBAL_OFFSET_TABLE_ memcpy memset memmove __tls_get_addr";
/// Instructions that a request adds, and instructions that a request forbids.
const ADDED: [&str; 5] = ["endbr64", "notrack", "lfence", "%gs:", "fldz"];
const FORBIDDEN: [&str; 3] = ["call   *%", "jmp    *%", "%xmm"];

#[derive(Default)]
pub struct Footprint {
    /// What must be in another compiler's object too.
    pub present: BTreeSet<String>,
    /// What must not be in it either.
    pub absent: BTreeSet<String>,
}

impl Footprint {
    pub fn of(object: &Path) -> Footprint {
        let run = |tool: &str, flag: &str| output(Command::new(tool).arg(flag).arg(object));
        let mut all = Footprint::default();
        for line in run("llvm-readelf-22", "-S").lines().filter_map(|line| line.split_once("] ")) {
            let fields: Vec<&str> = line.1.split_whitespace().collect();
            let is_free = FREE_SECTIONS.split(' ').any(|free| fields[0].starts_with(free));
            let is_empty = fields.get(4).is_some_and(|size| size.bytes().all(|digit| digit == b'0'));
            if fields.len() >= 9 && fields[0] != "Name" && !is_free && !is_empty {
                let (name, flags) = (fields[0], if fields.len() == 10 { fields[6] } else { "" });
                all.present.insert(format!("section {name} {} {flags}", fields[1]));
            }
        }
        let undefined = run("llvm-nm-22", "-uj");
        let needed = undefined
            .lines()
            .filter(|name| !name.starts_with("llvm.") && !FREE_SYMBOLS.split(' ').any(|free| free == *name));
        all.present.extend(needed.map(|name| format!("import {name}")));
        all.present.extend(run("readelf", "-n").lines().filter(|line| line.contains("Properties")).map(String::from));
        let code = run("objdump", "-d");
        all.present.extend(ADDED.into_iter().filter(|own| code.contains(own)).map(String::from));
        all.absent.extend(FORBIDDEN.into_iter().filter(|own| !code.contains(own)).map(String::from));
        all
    }
}

/// The attributes, the features, the module flags, the metadata and the special variables that `ir` names.
pub fn names(ir: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let is_word = |own: char| own.is_ascii_alphanumeric() || "._-".contains(own);
    let word = |text: &str| text.split(|own| !is_word(own)).next().unwrap_or_default().to_owned();
    for line in ir.lines() {
        if let Some((_, group)) = line.strip_prefix("attributes").and_then(|rest| rest.split_once('{')) {
            let pieces: Vec<&str> = group.split('"').collect();
            for (at, piece) in pieces.iter().enumerate().skip(1).step_by(2) {
                if pieces[at - 1] != "=" {
                    names.insert(if piece.starts_with("no-builtin-") { "no-builtins" } else { piece }.to_string());
                } else if pieces[at - 2] == "target-features" {
                    names.extend(piece.split(',').map(|feature| feature[1..].to_owned()));
                }
            }
        } else if line.starts_with("!llvm.module.flags") {
            let node = |name: &str| ir.lines().find(|own| own.starts_with(&format!("{name} ="))).unwrap();
            let flags = line.split(['{', '}']).nth(1).unwrap().split(", ").map(node);
            names.extend(flags.map(|flag| flag.split('"').nth(1).unwrap().to_owned()));
        } else if line.starts_with("@llvm.") || line.starts_with('!') && !line[1..].starts_with(char::is_numeric) {
            names.insert(word(&line[1..]));
        } else if !line.starts_with('!') && !line.contains("c\"") && !line.contains("#dbg_") {
            names.extend(line.split(" !").skip(1).filter(|rest| rest.starts_with(char::is_alphabetic)).map(word));
        }
    }
    names
}
