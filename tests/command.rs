//! The command line: statuses, messages and files.

mod tools;

use std::fs;
use std::process::{Command, Stdio};
use tools::*;

const PROGRAM: &str = "; Prints its last argument.
declare i32 @puts(ptr)

define i32 @main(i32 %count, ptr %words) {
  %end = getelementptr ptr, ptr %words, i32 %count
  %at = getelementptr ptr, ptr %end, i32 -1
  %last = load ptr, ptr %at
  call i32 @puts(ptr %last)
  ret i32 %count
}
";

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(name: &str, text: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.0.path().join(name), text).unwrap();
        folder
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = gisel();
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// The status, the output and the messages.
    fn run(&self, arguments: &str) -> (i32, Vec<u8>, String) {
        let output = self.command(arguments).output().unwrap();
        (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn run_passes_arguments_and_exits_with_the_status_of_main() {
    assert_eq!(Folder::with("a.ll", PROGRAM).run("run a.ll -- -x last"), (3, b"last\n".into(), String::new()));
}

#[test]
fn an_error_names_its_place_and_keeps_the_old_output() {
    let folder = Folder::with("a.ll", PROGRAM.replace("ptr %at", "ptr %nowhere"));
    fs::write(folder.0.path().join("a.o"), "old").unwrap();
    let (status, _, message) = folder.run("compile a.ll -o a.o");
    assert!(status == 1 && message.contains("a.ll:7:25") && message.contains("%nowhere"), "{message}");
    assert_eq!(fs::read(folder.0.path().join("a.o")).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 2);
    for ending in ["\r", "\r\n"] {
        let text = PROGRAM.replace("ptr %at", "ptr %nowhere").replace('\n', ending);
        assert_eq!(Folder::with("a.ll", text).run("compile a.ll -o a.o").2, message);
    }
}

#[test]
fn wrong_usage_exits_with_2_and_other_failures_with_1() {
    let folder = Folder::with("a.ll", PROGRAM.replace("puts", "no_such_function"));
    for (arguments, status, words) in [
        ("compile a.ll", 2, "--output"),
        ("compile a.ll -o a.o --stop-after lunch", 2, "legalize"),
        ("compile a.ll -o a.o --target vax", 2, "x86_64"),
        ("compile a.ll -o a.o --features +warp", 2, "`warp`"),
        ("compile a.ll -o a.o -j 0", 2, "--jobs"),
        ("compile b.ll -o a.o", 1, "cannot read b.ll"),
        ("compile a.ll -o nowhere/a.o", 1, "cannot write nowhere/a.o"),
        ("run a.ll", 1, "no_such_function"),
    ] {
        let (actual, _, message) = folder.run(arguments);
        assert!(actual == status && message.contains(words), "{arguments}: {actual} {message}");
    }
}

#[test]
fn the_option_overrides_the_triple_of_the_module() {
    let folder = Folder::with("a.ll", format!("target triple = \"aarch64-linux-gnu\"\n{PROGRAM}"));
    let (status, _, message) = folder.run("compile a.ll -o -");
    assert!(status == 1 && message.contains("a.ll:1:17"), "{message}");
    assert!(folder.run("compile a.ll -o - --target x86_64").1.starts_with(b"\x7fELF"));
}

#[test]
fn files_as_people_save_them_give_the_same_object() {
    let gmir = Folder::with("a.ll", PROGRAM).run("compile a.ll -o - --stop-after read").1;
    for (name, clean) in [("a.ll", PROGRAM), ("a.GMIR", std::str::from_utf8(&gmir).unwrap())] {
        let object = |text: &[u8]| Folder::with(name, text).run(&format!("compile {name} -o -"));
        let expected = object(clean.as_bytes());
        assert_eq!(expected.0, 0);
        let edited = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            format!("\u{feff}{clean}"),
            clean.replace(' ', "\t"),
        ];
        let edited = edited.into_iter().chain([clean.replace('\n', "  \n"), clean.trim_end().into()]);
        for text in edited.map(String::into_bytes).chain([[b"; caf\xe9 {\"\n", clean.as_bytes()].concat()]) {
            assert_eq!(object(&text), expected, "{}", text.escape_ascii());
        }
    }
}

#[test]
fn devices_and_pipes_serve_as_input_and_output() {
    let folder = Folder::with("a.ll", PROGRAM);
    output(&mut folder.command("compile a.ll -o /dev/null"));
    let input = fs::File::open(folder.0.path().join("a.ll")).unwrap();
    assert!(output(folder.command("compile - -o - --emit asm").stdin(input)).contains("call puts@PLT"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    output(folder.command("compile a.ll -o -").stdout(Stdio::from(writer)));
}

#[test]
fn time_passes_lists_the_stages() {
    let (status, _, table) = Folder::with("a.ll", PROGRAM).run("compile a.ll -o a.o --time-passes");
    assert!(
        status == 0 && ["read", "legalize", "select", "allocate", "encode"].iter().all(|stage| table.contains(stage))
    );
}

#[test]
fn help_has_examples_and_there_are_a_version_and_completions() {
    let folder = Folder::with("a.ll", PROGRAM);
    assert!(output(&mut folder.command("--help")).contains("gisel run hello.ll"));
    assert_eq!(output(&mut folder.command("--version")), concat!("gisel ", env!("CARGO_PKG_VERSION"), "\n"));
    let script = output(&mut folder.command("completions bash"));
    let ask = "COMP_WORDS=(gisel compile --stop); COMP_CWORD=2; _gisel gisel --stop compile; echo $COMPREPLY";
    assert_eq!(output(Command::new("bash").arg("-c").arg(script + ask)), "--stop-after\n");
}

#[test]
fn other_kinds_of_file_are_named_with_a_way_to_convert_them() {
    for (name, text, words) in [
        ("a.c", &b"int main(void) { return 0; }"[..], "gisel cc"),
        ("a.ll", b"#include <stdio.h>\nint main(void) { return 0; }", "-emit-llvm"),
        ("a.ll", b"define i32 @f(i32* %p) {\n  ret i32 0\n}", "typed pointer"),
    ] {
        let (status, _, message) = Folder::with(name, text).run(&format!("compile {name} -o a.o"));
        assert!(status == 1 && message.contains(words), "{message}");
    }
}

#[test]
fn unusual_names_survive_into_objects_and_listings() {
    let folder = Folder::with("a.ll", "define void @\"größe \\22x\\22\"() {\n  ret void\n}");
    let object = folder.run("compile a.ll -o -").1;
    assert!(memchr::memmem::find(&object, "\0größe \"x\"\0".as_bytes()).is_some());
    assert!(output(&mut folder.command("compile a.ll -o - --emit asm")).contains("\"größe \\\"x\\\"\":"));
}

#[test]
fn the_object_does_not_depend_on_the_folder_or_the_name() {
    let objects = ["a.ll", "other.ll"].map(|name| Folder::with(name, PROGRAM).run(&format!("compile -O2 {name} -o -")));
    assert!(objects[0].0 == 0 && objects[0] == objects[1]);
}

/// Two threads read the halves of a large text at once, and compile the large functions first.
#[test]
fn objects_and_errors_do_not_depend_on_the_threads() {
    let function = |number: usize| {
        let sums: String =
            (0..number % 40).map(|at| format!("  %{} = add i32 %{}, {number}\n", at + 2, at + 1)).collect();
        format!(
            "@v{number} = global ptr @f{number}\ndefine i32 @f{number}() {{\n  %1 = load i32, ptr @v0\n{sums}  ret i32 %1\n}}\n"
        )
    };
    let [first, second]: [String; 2] = [0..2500, 2500..5000].map(|numbers| numbers.map(function).collect());
    let lookalike = "\ndefine void @g() {".repeat(20_000);
    let string = format!("@s = global [{} x i8] c\"{lookalike}\"\n", lookalike.len());
    let broken = format!("{first}{second}").replace("%1, 1201\n", "%1, x\n").replace("%1, 3999\n", "%1, y\n");
    for (text, status) in [(format!("{first}{second}"), 0), (format!("{first}{string}{second}"), 0), (broken, 1)] {
        assert!(text.len() > 1 << 21);
        let folder = Folder::with("a.ll", text);
        let [one, two, many] = [1, 2, 7].map(|jobs| folder.run(&format!("compile a.ll -o - -j {jobs}")));
        assert!(one.0 == status && one == two && one == many, "{}{}{}", one.2, two.2, many.2);
    }
}

/// The input arrives late, so the compile is over a second old however fast the machine is.
#[test]
#[ignore = "needs script"]
fn a_slow_compile_shows_progress_on_a_terminal() {
    let one = |number| format!("define i32 @f{number}() {{\nret i32 0\n}}\n");
    let folder = Folder::with("a.ll", (0..20_000).map(one).collect::<String>());
    let line = format!("(sleep 2; cat a.ll) | {:?} compile - -o a.o", gisel().get_program());
    let shown = output(Command::new("script").current_dir(folder.0.path()).args(["-qec", &line, "/dev/null"]));
    assert!(shown.contains("of 20000 functions"), "{shown:?}");
}
