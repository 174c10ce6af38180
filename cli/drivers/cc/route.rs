//! A first look at clang's arguments, which picks the cheapest way to serve them.
//!
//! It knows only the common options. Whatever else it meets takes [`Route::Jobs`], which is right for every command.

use crate::drivers::words::{is_among, strip_prefix};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The options whose value is the next word.
const SEPARATE: &str = "-o -x -D -U -I -L -l -B -T -u -z -e -MF -MT -MQ -MJ -include -include-pch -imacros -isystem \
    -iquote -idirafter -isysroot -target -rpath -mllvm --param --sysroot -Xclang -Xlinker -Xassembler -Xpreprocessor";
/// The options that ask for one object, and for nothing that is named after it but a file of dependencies.
const PLAIN: &str = "-c -o -D* -U* -I* -L* -l* -B* -O* -W* -w -g* -f* -m* -i* -std=* -stdlib=* -ansi -pedantic* -pipe \
    -pthread -pg -nostdinc* -MD -MMD -MP -MF -MT -MQ -target --target=* --param* --sysroot* -Qunused-arguments -Xclang";
/// The exceptions: they change the jobs, name a file after the output, or record the arguments.
const INVOLVED: &str = "-fsyntax-only -fdriver-only -fno-integrated-* -ftest-coverage -fprofile-arcs -ftime-trace* \
    -fsave-optimization-record* -foptimization-record* -fstack-usage -fmodule-output* -fmodule-header* -fembed-* \
    -fopenmp-targets* -foffload* -fsycl* -fthin* -frecord-* -grecord-* -gsplit-dwarf* -gen-* -module-* \
    -mcpu=help -mtune=help -Wp,-M* -Wp,-v";
/// What CMake passes with `-Xclang` to use a precompiled header.
const PLAIN_FRONT_END: &str = "-include -include-pch -fno-pch-timestamp";
/// The options with which clang stops ahead of its back end.
const NO_CODE: &str = "-E -M -MM -fsyntax-only -emit-llvm -### -fdriver-only";
/// The other options that may hide an input, or that take the next word.
const OPAQUE: &str = "-x* --language* -ObjC* --config* -X* --for-linker --";
const SOURCES: &str = "c cc cp cpp cxx c++ C CC CPP i ii";
const FINISHED: &str = "o a so lo s S";

pub enum Route {
    /// No code is generated, so clang takes the place of this process.
    Clang,
    /// One source becomes one object.
    Unit(Unit),
    /// clang's driver plans the jobs, and this one runs them.
    Jobs,
}

pub struct Unit {
    pub output: PathBuf,
    /// The options that say what clang would have derived from `output`.
    pub added: Vec<OsString>,
    /// Whether its last `-O` asks for optimization.
    pub optimizes: bool,
}

pub struct Request<'a> {
    pub route: Route,
    pub has_lto: bool,
    /// The file of `-MJ`.
    pub database: Option<&'a OsStr>,
}

#[derive(Default)]
struct Words<'a> {
    options: Vec<(&'a OsStr, Option<&'a OsStr>)>,
    inputs: Vec<&'a Path>,
}

impl<'a> Request<'a> {
    /// `arguments` have their response files expanded.
    pub fn of(arguments: &'a [OsString]) -> Request<'a> {
        let words = Words::of(arguments);
        let route = if words.needs_no_code() { Route::Clang } else { words.unit().map_or(Route::Jobs, Route::Unit) };
        let joined = || words.options.iter().rev().find_map(|(name, _)| strip_prefix(name, "-MJ"));
        Request {
            route,
            has_lto: words.has("-flto -flto=*") && !words.has(NO_CODE),
            database: words.value("-MJ").or_else(joined),
        }
    }
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|extension| is_among(extension, extensions))
}

fn is_option(word: &OsStr) -> bool {
    strip_prefix(word, "-").is_some_and(|rest| !rest.is_empty())
}

impl<'a> Words<'a> {
    fn of(arguments: &'a [OsString]) -> Words<'a> {
        let mut words = Words::default();
        let mut rest = arguments.iter().map(OsString::as_os_str);
        while let Some(word) = rest.next() {
            if is_option(word) {
                words.options.push((word, if is_among(word, SEPARATE) { rest.next() } else { None }));
            } else {
                words.inputs.push(Path::new(word));
            }
        }
        words
    }

    fn has(&self, patterns: &str) -> bool {
        self.options.iter().any(|(name, _)| is_among(name, patterns))
    }

    fn value(&self, name: &str) -> Option<&'a OsStr> {
        self.options.iter().rfind(|option| option.0 == name)?.1
    }

    fn needs_no_code(&self) -> bool {
        let is_opaque = |(name, value): &(&OsStr, Option<&OsStr>)| is_among(name, OPAQUE) && value.is_none();
        if self.options.iter().any(is_opaque) {
            return false;
        }
        // A library's version follows its extension, as in `libz.so.1`.
        let is_numbered =
            |path: &Path| path.extension().and_then(OsStr::to_str).is_some_and(|last| last.parse::<u32>().is_ok());
        let is_finished = |path: &&Path| {
            strip_prefix(path.as_os_str(), "@").is_none() && (has_extension(path, FINISHED) || is_numbered(path))
        };
        self.has(NO_CODE) || !self.has("-x") && self.inputs.iter().all(is_finished)
    }

    fn unit(&self) -> Option<Unit> {
        let is_plain = |&(name, value): &(&OsStr, Option<&OsStr>)| match value {
            None if is_among(name, SEPARATE) => false,
            Some(value) if name == "-Xclang" => !is_option(value) || is_among(value, PLAIN_FRONT_END),
            Some(value) if name == "-x" => is_among(value, "c c++"),
            _ => is_among(name, PLAIN) && !is_among(name, INVOLVED),
        };
        let [source] = self.inputs[..] else { return None };
        let is_source = has_extension(source, SOURCES) && strip_prefix(source.as_os_str(), "@").is_none();
        if !(is_source && self.has("-c") && self.options.iter().all(is_plain)) {
            return None;
        }
        let output = match self.value("-o") {
            Some(output) => PathBuf::from(output),
            None => Path::new(source.file_name()?).with_extension("o"),
        };
        let mut added = Vec::new();
        if self.has("-MD -MMD") && !self.has("-MF") {
            added.extend(["-MF".into(), output.with_extension("d").into()]);
        }
        if self.has("-MD -MMD") && !self.has("-MT -MQ") {
            added.extend(["-MQ".into(), output.clone().into()]);
        }
        let optimizes =
            self.options.iter().rfind(|option| is_among(option.0, "-O*")).is_some_and(|level| level.0 != "-O0");
        // Only a name of the usual kind is safe from clang's special cases, and from being the source.
        has_extension(&output, "o obj lo os").then_some(Unit { output, added, optimizes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(line: &str) -> String {
        let arguments: Vec<OsString> = line.split_whitespace().map(OsString::from).collect();
        match Request::of(&arguments).route {
            Route::Clang => "clang".into(),
            Route::Jobs => "jobs".into(),
            Route::Unit(unit) => format!("{} {}", unit.output.display(), unit.added.join(OsStr::new(" ")).display()),
        }
    }

    #[test]
    fn clang_runs_alone_only_where_it_generates_no_code() {
        for line in ["", "--version", "-E a.c", "a.o libz.so.1 -o a.c", "-c a.S", "-x c -fsyntax-only -"] {
            assert_eq!(route(line), "clang", "{line}");
        }
        for line in
            ["a.c", "-x c a.o", "-xc a.s", "-Xlinker -E a.c", "-Xarch_host -E a.c", "@a.o", "-", "a.ll", "-- -E"]
        {
            assert_eq!(route(line), "jobs", "{line}");
        }
    }

    #[test]
    fn a_plain_compile_takes_one_process() {
        assert_eq!(route("-O2 -g -I b.c -c src/a.b.c"), "a.b.o ");
        assert_eq!(route("-MD -c a.cpp -o out/a.cpp.o"), "out/a.cpp.o -MF out/a.cpp.d -MQ out/a.cpp.o");
        assert_eq!(route("-MD -MT t -MF d -c a.c"), "a.o ");
        for line in ["-c a.c b.c", "-c a.c --coverage", "-c a.c -ftime-trace", "-c a.c -o -", "-c a.c -oa.o", "-S a.c"]
        {
            assert_eq!(route(line), "jobs", "{line}");
        }
    }
}
