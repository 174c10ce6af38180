//! Calls with random signatures between our code and GCC's or clang's, in both directions.
//!
//! `SIGNATURES` says how many. GCC and clang disagree on a few corners of the ABI, so with GCC on the other side a
//! signature only counts if it works with clang in our place.

mod tools;

use fastrand::Rng;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use tools::*;

const PRELUDE: &str = "#include <stdarg.h>
typedef float f2 __attribute__((vector_size(8))), f4 __attribute__((vector_size(16)));
typedef short s4 __attribute__((vector_size(8)));
typedef long l2 __attribute__((vector_size(16)));
extern int wrong;
";

/// Each type, with the names of its parts. The first `PROMOTED` keep their types as variable arguments.
const SCALARS: [(&str, &[&str]); 21] = [
    ("int", &[""]),
    ("long", &[""]),
    ("double", &[""]),
    ("long double", &[""]),
    ("__int128", &[""]),
    ("__float128", &[""]),
    ("f4", &["[0]", "[1]", "[2]", "[3]"]),
    ("l2", &["[0]", "[1]"]),
    ("f2", &["[0]", "[1]"]),
    ("s4", &["[0]", "[1]", "[2]", "[3]"]),
    ("_Complex float", &[""]),
    ("_Complex double", &[""]),
    ("_Complex long double", &[""]),
    ("float", &[""]),
    ("float", &[""]),
    ("_Float16", &[""]),
    ("_Bool", &[""]),
    ("signed char", &[""]),
    ("unsigned char", &[""]),
    ("short", &[""]),
    ("unsigned short", &[""]),
];
const PROMOTED: usize = 13;

/// A C type, and the paths to the numbers in it.
struct Kind {
    name: String,
    leaves: Vec<String>,
}

struct Generator {
    random: Rng,
    types: String,
}

impl Generator {
    fn kind(&mut self, depth: u32, scalars: usize) -> Kind {
        if depth == 0 || self.random.u8(..3) > 0 {
            let (name, parts) = SCALARS[self.random.usize(..scalars)];
            return Kind { name: name.into(), leaves: parts.iter().map(|&part| part.into()).collect() };
        }
        let (is_union, mut fields, mut leaves) = (self.random.u8(..6) == 0, String::new(), Vec::new());
        for field in 0..self.random.u8(1..4) {
            let (inner, count) = (self.kind(depth - 1, SCALARS.len()), [0, 0, 0, 2, 3][self.random.usize(..5)]);
            let array = if count > 0 { format!("[{count}]") } else { String::new() };
            write!(fields, "{} m{field}{array}; ", inner.name).unwrap();
            for element in 0..if is_union && field > 0 { 0 } else { count.max(1) } {
                let index = if count > 0 { format!("[{element}]") } else { String::new() };
                leaves.extend(inner.leaves.iter().map(|leaf| format!(".m{field}{index}{leaf}")));
            }
        }
        let attribute = ["packed", "aligned(16)", "aligned(32)"].get(self.random.usize(..16)).unwrap_or(&"");
        let name = format!("{} t{}", if is_union { "union" } else { "struct" }, self.types.len());
        writeln!(self.types, "{name} {{ {fields}}} __attribute__(({attribute}));").unwrap();
        Kind { name, leaves }
    }

    /// The statements that give the variable `name` a value, and those that check for it.
    fn value(&mut self, kind: &Kind, name: &str) -> (String, String) {
        let (mut set, mut check) = (format!("{} {name};\n", kind.name), String::new());
        for leaf in &kind.leaves {
            let number = format!("(__typeof__({name}{leaf} + 0))(__typeof__({name}{leaf}))({}L)", self.random.i16(..));
            let wide = format!("(sizeof({name}{leaf}) > 4 ? {number} * 1000003 * 100000003 : {number})");
            let wide = format!("(__typeof__({name}{leaf})){wide}");
            writeln!(set, "{name}{leaf} = {wide};").unwrap();
            writeln!(check, "wrong |= {name}{leaf} != {wide};").unwrap();
        }
        (set, check)
    }

    /// A function, and a function that calls it.
    fn pair(&mut self, number: usize) -> [String; 2] {
        let count = self.random.usize(1..18);
        let named = if self.random.u8(..4) == 0 { self.random.usize(1..=count) } else { count };
        let favourite = self.random.usize(1..=SCALARS.len());
        let (mut parameters, mut callee, mut caller) = (Vec::new(), String::new(), String::new());
        for at in 0..count {
            let is_plain = named < count && at + 1 >= named;
            let kind = self.kind(2, if is_plain { PROMOTED.min(favourite) } else { favourite.max(at * 3 % 22) });
            let (set, check) = self.value(&kind, &format!("a{at}"));
            if at == named {
                writeln!(callee, "va_list list; va_start(list, a{});", at - 1).unwrap();
            }
            match at < named {
                true => parameters.push(format!("{} a{at}", kind.name)),
                false => writeln!(callee, "{0} a{at} = va_arg(list, {0});", kind.name).unwrap(),
            }
            callee += &check;
            caller += &set;
        }
        parameters.extend((named < count).then(|| "...".into()));
        let result = self.kind(2, SCALARS.len());
        let ((set, check), head) =
            (self.value(&result, "r"), format!("{} function{number}({})", result.name, parameters.join(", ")));
        let arguments: Vec<String> = (0..count).map(|at| format!("a{at}")).collect();
        let call = format!("{} r = function{number}({});", result.name, arguments.join(", "));
        [
            format!("{head} {{\n{callee}{set}return r;\n}}\n"),
            format!("{head};\nvoid call{number}(void) {{\n{caller}{call}\n{check}}}\n"),
        ]
    }
}

/// Makes each call in a process of its own, and prints a letter for it.
fn driver(count: usize) -> String {
    let each: String = (0..count).map(|number| format!("void call{number}(void); run(call{number});\n")).collect();
    format!(
        "#include <sys/wait.h>\n#include <unistd.h>\nint wrong;
        static void run(void (*call)(void)) {{
          int status;
          if (!fork()) call(), _exit(wrong);
          wait(&status);
          write(1, status ? \"n\" : \"y\", 1);
        }}
        int main(void) {{\n{each}}}\n"
    )
}

#[test]
#[ignore = "needs gcc and clang-22"]
fn random_signatures_agree_with_gcc_and_clang() {
    let count = std::env::var("SIGNATURES").map_or(100, |count| count.parse().unwrap());
    let (mut generator, folder) = (Generator { random: Rng::with_seed(6), types: String::new() }, tempfile::tempdir());
    let (pairs, folder): (Vec<_>, _) = ((0..count).map(|number| generator.pair(number)).collect(), folder.unwrap());
    let path = |name: String| folder.path().join(name);
    std::fs::write(path("main.c".into()), driver(count)).unwrap();
    for side in 0..2 {
        let bodies: String = pairs.iter().map(|pair| pair[side].as_str()).collect();
        std::fs::write(path(format!("{side}.c")), format!("{PRELUDE}{}{bodies}", generator.types)).unwrap();
        let build = |compiler: &str, flags: &[&str], name: &str| {
            let files = [format!("{side}.c"), "-o".into(), format!("{side}{name}")];
            output(Command::new(compiler).current_dir(&folder).args(["-w", "-Wno-psabi"]).args(flags).args(files));
        };
        build("gcc", &["-c"], "gcc.o");
        build("clang-22", &["-c", "-O1"], "clang.o");
        for level in ["-O0", "-O2"] {
            build("clang-22", &["-S", "-emit-llvm", level], ".ll");
            let files = [format!("{side}.ll"), "-o".into(), format!("{side}{level}.o")];
            output(gisel().current_dir(&folder).args(["compile", level]).args(files));
        }
    }
    for (side, peer) in [(0, "gcc"), (1, "gcc"), (0, "clang"), (1, "clang")] {
        let verdicts = |ours: &str| {
            let files = [path("main.c".into()), path(format!("{side}{ours}.o")), path(format!("{}{peer}.o", 1 - side))];
            link_and_run("gcc", &files.each_ref().map(|file| -> &Path { file })).into_bytes()
        };
        let reference = verdicts("clang");
        let counted = reference.iter().filter(|&&verdict| verdict == b'y').count();
        println!("{counted} of {count} signatures count with {peer} as the {}", ["caller", "callee"][side]);
        assert!(counted * 10 >= count * 8);
        for level in ["-O0", "-O2"] {
            let ours = verdicts(level);
            let failure = (0..count).find(|&number| reference[number] == b'y' && ours[number] != b'y');
            assert!(failure.is_none(), "{level} with {peer}, side {side}:\n{}", pairs[failure.unwrap()][side]);
        }
    }
}
