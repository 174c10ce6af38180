//! Runs each script under `tests/scripts` with `sh -e`, in an empty folder, once for each level. Its first line says
//! what must hold. It may use:
//!
//! - `$BACKEND` and `$JIT`, which are `gisel compile` and `gisel run` at `$LEVEL`, and `$GISEL`, the command itself;
//! - `$TESTS`, the folder `tests`;
//! - `not COMMAND`, which fails if the command succeeds. The shell's own `!` never stops a script;
//! - `refuses TEXT COMMAND`, which needs the command to exit with 1 and a message that has the text.
//!
//! A script with a line `# refused: TEXT` must end in such an error itself.

mod tools;

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const PRELUDE: &str = r#"
ulimit -c 0
backend() { "$GISEL" compile "$LEVEL" "$@"; }
jit() { "$GISEL" run "$LEVEL" "$@"; }
BACKEND=backend JIT=jit
not() { if "$@"; then echo "this must fail: $*" >&2; exit 3; fi; }
refuses() {
  wanted=$1 ended=0
  shift
  "$@" 2> refusal || ended=$?
  [ $ended = 1 ] && grep -qF -- "$wanted" refusal || { echo "no refusal with '$wanted': $*" >&2; cat refusal >&2; exit 3; }
}
"#;

fn run(path: &Path, level: &str) -> Result<(), Failed> {
    let (script, folder) = (std::fs::read_to_string(path)?, tempfile::tempdir()?);
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg([PRELUDE, &script].concat()).current_dir(&folder).stdin(Stdio::null());
    shell.env("TESTS", tools::root().join("tests"));
    let ended = shell.env("GISEL", tools::gisel().get_program()).env("LEVEL", level).output()?;
    let [stdout, stderr] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let has_passed = match script.lines().find_map(|line| line.strip_prefix("# refused: ")) {
        Some(refusal) => ended.status.code() == Some(1) && stderr.contains(refusal),
        None => ended.status.success(),
    };
    if has_passed { Ok(()) } else { Err(format!("{level}: {}\n{stdout}{stderr}", ended.status).into()) }
}

fn main() {
    let folder = tools::root().join("tests/scripts");
    let entries = |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        let trial = Trial::test(name, move || ["-O0", "-O2"].into_iter().try_for_each(|level| run(&path, level)));
        // They need gcc, binutils and clang-22.
        trial.with_ignored_flag(true)
    };
    let trials = entries(&folder).flat_map(|area| entries(&area)).map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
