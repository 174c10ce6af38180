//! Each file in `errors` holds what an environment cannot express.
//!
//! Its first line is `; TEXT`, which the message must have. A comment `; here` marks the line that it must name.

use crate::environment::for_each;
use crate::tools::{gisel, root};
use std::fs;

#[test]
fn a_refusal_names_its_cause_and_its_place() {
    let paths: Vec<_> =
        fs::read_dir(root().join("tests/shaders/errors")).unwrap().map(|entry| entry.unwrap().path()).collect();
    for_each(
        &paths,
        |path| path.display().to_string(),
        |path| {
            let text = fs::read_to_string(path).unwrap();
            let cause = &text.lines().next().unwrap()[2..];
            let line = text.lines().position(|line| line.ends_with("; here")).unwrap();
            let output = gisel().arg("compile").arg(path).args(["-o", "-"]).output().unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            let place = format!("{}:{}:", path.display(), line + 1);
            assert!(output.status.code() == Some(1) && output.stdout.is_empty(), "{}\n{message}", output.status);
            assert!(message.contains(cause) && message.contains(&place), "{message}");
        },
    );
}

#[test]
fn the_command_says_what_only_x86_64_can_do() {
    let path = root().join("tests/shaders/kernels/accesses.gmir");
    for (arguments, status, words) in
        [("run", 1, "only a driver"), ("compile -o - --features +avx", 2, "options of x86_64")]
    {
        let output = gisel().args(arguments.split(' ')).arg("--target=spirv-vulkan").arg(&path).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(status) && message.contains(words), "{message}");
    }
}
