//! The flags of the sweep: those that `clang-22 --help` lists, with each of their values, and some that it leaves out.

use crate::tools::output;
use std::process::Command;

/// Flags that the help leaves out, values that clang cannot complete, and flags that only act together.
const MORE: &str = "
    -O0, -O2, -Os, -Oz, -fPIC, -fno-pic, -fPIC -fno-plt, -fPIC -fsemantic-interposition, -fno-omit-frame-pointer, --coverage,
    -mcmodel=medium, -mcmodel=large, -mcmodel=kernel -fno-pic, -mcmodel=medium -mlarge-data-threshold=8,
    -fPIC -ftls-model=local-dynamic, -fPIC -ftls-model=initial-exec, -ftls-model=local-exec, -mno-red-zone,
    -mretpoline, -mretpoline-external-thunk, -mretpoline -mindirect-branch-cs-prefix, -mspeculative-load-hardening,
    -mharden-sls=all, -mno-sse, -mno-sse2, -mno-80387, -mavx2, -march=haswell, -march=x86-64-v4, -mtune=znver3,
    -pg -mfentry, -fpatchable-function-entry=5, -fpatchable-function-entry=16,16, -fpatchable-function-entry=4,1,sites,
    -fstack-protector-strong -mstack-protector-guard=global, -fstack-protector -mstack-protector-guard-offset=40,
    -fstack-protector -mstack-protector-guard-reg=gs, -fstack-protector -mstack-protector-guard-symbol=guard,
    -fstack-clash-protection -mstack-probe-size=1024, -mstack-alignment=8, -mstack-alignment=32, -ftrap-function=abort,
    -falign-functions=64, -falign-loops=32, -frecord-command-line, -fsymbol-partition=other, -mprefer-vector-width=128,
    -fprofile-instr-generate -fcoverage-mapping, -flto -ffat-lto-objects, -fsanitize=address, -fsanitize=kernel-address,
    -fsanitize=hwaddress, -fsanitize=thread, -fsanitize=memory, -fsanitize=undefined, -fsanitize=dataflow,
    -fsanitize=undefined -fsanitize-trap=all, -fsanitize=kcfi, -fsanitize=safe-stack, -fsanitize=shadow-call-stack,
    -fsanitize=realtime, -fsanitize=type, -fsanitize=numerical, -fsanitize=alloc-token, -fsanitize=fuzzer-no-link,
    -fsanitize=undefined -fsanitize-minimal-runtime -fsanitize-handler-preserve-all-regs,
    -fsanitize=cfi -flto -fvisibility=hidden -fno-sanitize-ignorelist, -fsanitize-coverage=trace-pc-guard,
    -fsanitize-coverage=inline-8bit-counters,pc-table, -fexperimental-sanitize-metadata=all, -ffp-model=strict";

/// These make clang print something, or stop, in place of a compilation.
const NO_COMPILATION: [&str; 6] = ["-print", "-fproc-stat", "-fsyntax-only", "-fdriver-only", "-module-", "-fmodule"];

pub fn all() -> Vec<String> {
    let help = output(Command::new("clang-22").arg("--help"));
    let listed = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let is_for_code = |flag: &&str| {
        ["-f", "-m", "-g", "-p"].iter().any(|own| flag.starts_with(own))
            && !NO_COMPILATION.iter().any(|own| flag.starts_with(own))
    };
    let mut flags: Vec<String> =
        MORE.split(", ").flat_map(|own| own.split(",\n")).map(|own| own.trim().into()).collect();
    for flag in listed.filter(is_for_code) {
        match flag.split_once('<') {
            None => flags.push(flag.into()),
            Some((stem, _)) => {
                // A flag with no fixed values takes a number, a name or a path, and `8` can be each of those.
                let values = output(Command::new("clang-22").arg(format!("--autocomplete={stem}")));
                let values =
                    values.lines().filter(|value| !value.is_empty() && !value.starts_with('-')).collect::<Vec<_>>();
                flags.extend(
                    if values.is_empty() { vec!["8"] } else { values }.iter().map(|value| format!("{stem}{value}")),
                );
            }
        }
    }
    flags
}
