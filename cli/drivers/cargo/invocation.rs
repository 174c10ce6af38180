//! What the arguments of rustc or rustdoc say about the code and the files that it makes.

use crate::drivers::llvm_options;
use crate::drivers::words::{is_among, response_file, strip_prefix};
use gisel::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The options that take a value, which is the next word unless it is joined to them.
const VALUED: &str = "-C -Z -o -L -l -A -W -D -F --codegen --crate-name --crate-type --emit --out-dir --cfg --check-cfg \
    --extern --edition --target --print --sysroot --cap-lints --error-format --json --remap-path-prefix --test-args";

/// The unstable options that reach LLVM's back end outside the IR.
const REFUSED: &str =
    "emit-stack-sizes* use-ctors-section* tls-model=emulated codegen-backend=* relax-elf-relocations=n*";

pub struct Invocation {
    /// Each option with its value. Those of `-C` and `-Z` have dashes in their keys, which rustc does not require.
    options: Vec<(OsString, OsString)>,
    input: Option<PathBuf>,
}

fn split(word: &OsStr, separator: u8) -> impl Iterator<Item = &OsStr> {
    word.as_bytes().split(move |&byte| byte == separator).map(OsStr::from_bytes)
}

/// The key and the value of `KEY=VALUE`. The value keeps its `=`.
fn key_and_rest(word: &OsStr) -> (&OsStr, &OsStr) {
    let bytes = word.as_bytes();
    let (key, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'=').unwrap_or(bytes.len()));
    (OsStr::from_bytes(key), OsStr::from_bytes(rest))
}

/// rustc's response files have one argument on each line, with no quoting.
fn expand(arguments: &[OsString]) -> impl Iterator<Item = OsString> {
    arguments.iter().flat_map(|word| match response_file(word) {
        Some(text) => String::from_utf8_lossy(&text).lines().map(OsString::from).collect(),
        None => vec![word.clone()],
    })
}

impl Invocation {
    pub fn of(arguments: &[OsString]) -> Invocation {
        let mut invocation = Invocation { options: Vec::new(), input: None };
        let mut words = expand(arguments);
        while let Some(word) = words.next() {
            match word.as_bytes() {
                _ if is_among(&word, VALUED) => invocation.add(&word, &words.next().unwrap_or_default()),
                [b'-', b'-', ..] => {
                    let (name, rest) = key_and_rest(&word);
                    invocation.add(name, strip_prefix(rest, "=").unwrap_or(rest));
                }
                [b'-', letter, value @ ..] => {
                    invocation.add(OsStr::from_bytes(&[b'-', *letter]), OsStr::from_bytes(value))
                }
                _ => invocation.input = Some(word.into()),
            }
        }
        invocation
    }

    fn add(&mut self, name: &OsStr, value: &OsStr) {
        let (name, value) = match name.to_str() {
            Some("-O") => ("-C".into(), "opt-level=3".into()),
            Some(name @ ("-C" | "--codegen" | "-Z")) => {
                let (key, rest) = key_and_rest(value);
                let key = OsString::from(key.to_string_lossy().replace('_', "-"));
                (if name == "-Z" { "-Z" } else { "-C" }.into(), OsString::from_iter([&key, rest]))
            }
            _ => (name.into(), value.into()),
        };
        self.options.push((name, value));
    }

    fn values(&self, name: &str) -> impl DoubleEndedIterator<Item = &OsStr> {
        self.options.iter().filter(move |option| option.0 == name).map(|option| option.1.as_os_str())
    }

    /// The items of all the lists that the option `name` has.
    fn items(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.values(name).flat_map(|list| split(list, b','))
    }

    pub fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }

    /// The last value of `-C KEY`.
    pub fn codegen(&self, key: &str) -> Option<&OsStr> {
        let (_, rest) = self.values("-C").map(key_and_rest).rfind(|option| option.0 == key)?;
        Some(strip_prefix(rest, "=").unwrap_or(rest))
    }

    /// The level of optimization, unless it is 0.
    pub fn level(&self) -> Option<&OsStr> {
        self.codegen("opt-level").filter(|level| *level != "0")
    }

    /// Whether it asks LLVM's optimizer for more than speed.
    pub fn needs_llvm_passes(&self) -> bool {
        let keys = ["passes", "instrument-coverage", "profile-generate", "profile-use"];
        keys.iter().any(|key| self.codegen(key).is_some())
            || self.values("-Z").any(|own| is_among(own, "sanitizer* llvm-plugins* autodiff*"))
    }

    /// Whether it makes a library or a program, and not only metadata or IR.
    pub fn links(&self) -> bool {
        !self.has("--emit") || self.items("--emit").any(|kind| is_among(kind, "link link=*"))
    }

    /// Refuses what only LLVM's back end could do.
    pub fn check(&self) -> Result<()> {
        let refuse = |option: String| {
            Err(Error::unsupported(format!("`{option}` is not supported"))
                .with_help("leave it out, or use plain cargo"))
        };
        if let Some(kind) = self.items("--emit").find(|kind| is_among(kind, "asm asm=* obj obj=*")) {
            return refuse(format!("--emit {}", kind.display()));
        } else if let Some(option) = self.values("-Z").find(|option| is_among(option, REFUSED)) {
            return refuse(format!("-Z {}", option.display()));
        }
        let has_debug_information =
            self.codegen("debuginfo").map_or(self.has("-g"), |level| !is_among(level, "0 none"));
        if let Some(kind) = self.codegen("split-debuginfo").filter(|kind| *kind != "off" && has_debug_information) {
            return refuse(format!("-C split-debuginfo={}", kind.display()));
        }
        let lists = self.values("-C").filter_map(|option| strip_prefix(option, "llvm-args="));
        lists.flat_map(|list| split(list, b' ')).filter(|option| !option.is_empty()).try_for_each(llvm_options::check)
    }

    /// The name of the crate, with what cargo adds to tell its builds apart.
    pub fn stem(&self) -> OsString {
        let of_input = || Some(self.input.as_ref()?.file_stem()?.to_string_lossy().replace('-', "_").into());
        let mut stem =
            self.values("--crate-name").next_back().map(OsString::from).or_else(of_input).unwrap_or_default();
        stem.push(self.codegen("extra-filename").unwrap_or_default());
        stem
    }

    /// The files that it makes which no linker sees.
    pub fn archives(&self) -> Vec<PathBuf> {
        let emitted = self.items("--emit").find_map(|kind| strip_prefix(kind, "link="));
        let folder = Path::new(self.values("--out-dir").next_back().unwrap_or_default());
        let archive = |kind: &OsStr| {
            let extension = if kind == "staticlib" { ".a" } else { is_among(kind, "lib rlib").then_some(".rlib")? };
            let usual = || folder.join(OsString::from_iter(["lib".as_ref(), &*self.stem(), extension.as_ref()]));
            Some(emitted.or_else(|| self.values("-o").next_back()).map_or_else(usual, PathBuf::from))
        };
        self.items("--crate-type").filter_map(archive).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Invocation {
        Invocation::of(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_spelling_of_an_option_is_read() {
        assert_eq!(of("-C opt-level=1 --codegen=opt_level=s").level().unwrap(), "s");
        assert_eq!(of("-Copt-level=0 -O").level().unwrap(), "3");
        assert!(of("-O --codegen opt-level=0 --cfg -O").level().is_none());
        assert!(of("--emit=dep-info,link").links() && of("a.rs").links() && !of("--emit metadata").links());
    }

    #[test]
    fn archives_have_the_names_that_rustc_gives_them() {
        let cargo =
            of("--crate-name a --crate-type lib,cdylib --crate-type=staticlib --out-dir d -C extra-filename=-1");
        assert_eq!(cargo.archives(), ["d/liba-1.rlib", "d/liba-1.a"].map(PathBuf::from));
        assert_eq!(of("--crate-type rlib src/a-b.rs").archives(), [PathBuf::from("liba_b.rlib")]);
        assert_eq!(of("--crate-type rlib a.rs -ob").archives(), [PathBuf::from("b")]);
    }
}
