//! Rings of `tailcc` functions with random signatures, which call one another a million times in constant stack.

use crate::*;
use gisel::{Attributes, IntPredicate, emit};
use gisel_x86_64::Linker;
use std::fmt::Write;
use std::process::Command;

const TYPES: [&str; 8] = ["i64", "i64", "i8", "i32", "double", "float", "<2 x i64>", "x86_fp80"];
const FUNCTIONS: usize = 5;

/// The lines that make `%NAME` of type `ty` from the low 7 bits of `source`, and those that get them back.
fn widen(name: &str, ty: &str, source: &str) -> String {
    let small = format!("%{name}.s = and i64 {source}, 127\n");
    small
        + &match ty {
            "i64" => format!("%{name} = add i64 %{name}.s, 0\n"),
            "i8" | "i32" => format!("%{name} = trunc i64 %{name}.s to {ty}\n"),
            "<2 x i64>" => format!("%{name} = insertelement {ty} zeroinitializer, i64 %{name}.s, i32 1\n"),
            _ => format!("%{name} = sitofp i64 %{name}.s to {ty}\n"),
        }
}

fn narrow(name: &str, ty: &str, source: &str) -> String {
    match ty {
        "i64" => format!("%{name} = add i64 {source}, 0\n"),
        "i8" | "i32" => format!("%{name} = zext {ty} {source} to i64\n"),
        "<2 x i64>" => format!("%{name} = extractelement {ty} {source}, i32 1\n"),
        _ => format!("%{name} = fptosi {ty} {source} to i64\n"),
    }
}

/// Each function mixes its parameters into a sum, and passes numbers from that and some of its own on to the next.
struct Ring {
    signatures: Vec<Vec<&'static str>>,
    seed: u64,
}

impl Ring {
    fn new(seed: u64, types: &[&'static str]) -> Ring {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut signature = || {
            let count = [0, 3, 8, 16, 40][random.usize(..5)];
            (0..count).map(|_| types[random.usize(..types.len())]).collect()
        };
        Ring { signatures: (0..FUNCTIONS).map(|_| signature()).collect(), seed }
    }

    /// The lines that make the arguments of function `callee` in one that has the parameters `own`, and their list.
    fn arguments(&self, callee: usize, own: &[&str], sum: &str) -> (String, String) {
        let (mut lines, mut list) = (String::new(), String::new());
        for (at, ty) in self.signatures[callee].iter().enumerate() {
            if let Some(same) = own.iter().rposition(|own| own == ty).filter(|_| at % 3 == 0) {
                write!(list, ", {ty} %p{same}").unwrap();
                continue;
            }
            lines += &format!("%t{at} = lshr i64 {sum}, {at}\n");
            lines += &widen(&format!("a{at}"), ty, &format!("%t{at}"));
            write!(list, ", {ty} %a{at}").unwrap();
        }
        (lines, list)
    }

    /// The module that defines the functions which `defines` picks. Number [`FUNCTIONS`] is the C function `f`.
    fn text(&self, convention: &str, tail: &str, defines: impl Fn(usize) -> bool) -> String {
        let mut text = String::from("declare void @finish(i64)\n");
        for (number, types) in self.signatures.iter().enumerate() {
            let parameters: String = types.iter().enumerate().map(|(at, ty)| format!(", {ty} %p{at}")).collect();
            let head = format!("{convention} i64 @f{number}(i64 %n, i64 %s0{parameters})");
            if !defines(number) {
                writeln!(text, "declare {head}").unwrap();
                continue;
            }
            let attributes = ["", "\"frame-pointer\"=\"all\""][(self.seed as usize + number) % 3 / 2];
            writeln!(text, "define {head} {attributes} {{").unwrap();
            for (at, ty) in types.iter().enumerate() {
                text += &narrow(&format!("q{at}"), ty, &format!("%p{at}"));
                writeln!(text, "%m{at} = mul i64 %s{at}, 31\n%s{} = add i64 %m{at}, %q{at}", at + 1).unwrap();
            }
            let (sum, next) = (format!("%s{}", types.len()), (number + 1) % FUNCTIONS);
            let (lines, list) = self.arguments(next, types, &sum);
            writeln!(
                text,
                "%done = icmp eq i64 %n, 0\nbr i1 %done, label %end, label %on
                end:\ncall void @finish(i64 {sum})\nret i64 {sum}
                on:\n%k = sub i64 %n, 1\n{lines}%r = {tail} call {convention} i64 @f{next}(i64 %k, i64 {sum}{list})\nret i64 %r\n}}"
            )
            .unwrap();
        }
        if defines(FUNCTIONS) {
            let (lines, list) = self.arguments(0, &[], "%n");
            let call = format!("call {convention} i64 @f0(i64 %n, i64 7{list})");
            writeln!(
                text,
                "define i64 @f(i64 %n) {{\n{lines}%x = {call}\n%y = {call}\n%z = add i64 %x, %y\nret i64 %z\n}}"
            )
            .unwrap();
        }
        text
    }
}

thread_local! {
    static PANICS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

extern "C-unwind" fn finish(sum: i64) {
    if PANICS.get() {
        std::panic::resume_unwind(Box::new(sum));
    }
}

fn link(text: &str, optimize: bool) -> Jit {
    let jit = Linker::new().define("finish", finish as *const ()).jit();
    add(&jit, &gisel_llvm::read(text.as_bytes(), TARGET.vocabulary()).unwrap(), optimize).unwrap();
    jit
}

#[test]
fn rings_compute_what_plain_calls_do_and_unwind() {
    for seed in programs(40) {
        let ring = Ring::new(seed, &TYPES);
        let plain = link(&ring.text("", "", |_| true), false);
        let jits = [("musttail", false), ("musttail", true), ("tail", true)]
            .map(|(tail, optimize)| link(&ring.text("tailcc", tail, |_| true), optimize));
        for (f, rounds) in jits.iter().flat_map(|jit| (0..12).map(|rounds| (function(jit, "f"), rounds))) {
            let expected = function(&plain, "f")(rounds);
            assert_eq!(f(rounds), expected, "seed {seed}");
            PANICS.set(true);
            let thrown = *std::panic::catch_unwind(|| f(rounds)).unwrap_err().downcast::<i64>().unwrap();
            PANICS.set(false);
            assert_eq!(thrown.wrapping_mul(2), expected);
        }
        // With even one word for each call, this would overflow the stack.
        let results = jits.map(|jit| function(&jit, "f")(if seed < 4 { 1_000_000 } else { 1000 }));
        assert_eq!(results, [results[0]; 3]);
    }
}

#[test]
#[ignore = "needs llc-22 and gcc"]
fn rings_may_be_shared_with_llc() {
    tools::for_each(&programs(12).collect::<Vec<_>>(), u64::to_string, |&seed| {
        // With an argument of 16 bytes on the stack, llc's own callers and callees may differ on how much is popped.
        let (ring, folder) = (Ring::new(seed, &TYPES[..6]), tempfile::tempdir().unwrap());
        let [ours, theirs, object, main] =
            ["ours.ll", "theirs.ll", "theirs.o", "main.c"].map(|name| folder.path().join(name));
        let is_ours = |number: usize| (number as u64 + seed).is_multiple_of(2);
        std::fs::write(&ours, ring.text("tailcc", "musttail", is_ours)).unwrap();
        // With `musttail` in this convention, llc 22 leaves out the stack arguments. Its `tail` is guaranteed too.
        std::fs::write(&theirs, ring.text("tailcc", "tail", |number| !is_ours(number))).unwrap();
        std::fs::write(&main, r#"long f(long); void finish(long x) {} int main() { printf("%ld", f(300003)); }"#)
            .unwrap();
        tools::output(
            Command::new("llc-22").args(["-filetype=obj", "-relocation-model=pic", "-o"]).args([&object, &theirs]),
        );
        let expected = function(&link(&ring.text("tailcc", "musttail", |_| true), false), "f")(300_003);
        for options in [&["-O0"][..], &["-O2"], &["-O2", "--emit", "asm"]] {
            assert_eq!(tools::compile_and_run(&ours, options, &[&object, &main]), expected.to_string());
        }
    });
}

/// `few` and `many` call one another, and return more than fits in registers. `many` has more than a page of arguments.
#[test]
fn the_builder_makes_tail_calls_with_any_arguments_and_results() {
    const COUNT: usize = 5000;
    let returns = [Type::I64; 6];
    let signatures = [1, COUNT].map(|count| Signature::new(&vec![Type::I64; count], &returns).with(Attributes::TAILCC));
    let mut module = Module::new();
    let ids = [("few", 0), ("many", 1)].map(|(name, at)| module.declare_function(name, &signatures[at]).unwrap());

    let mut few = Function::with_signature(&signatures[0]);
    let b = &mut Builder::new(&mut few);
    let n = b.parameter(0);
    let mut arguments = vec![n; COUNT];
    arguments[COUNT - 1] = b.sub(n, 1);
    emit!(b, tail_call(&signatures[1], address_of(ids[1]), &arguments));
    module.define("few", few).unwrap();

    let mut many = Function::with_signature(&signatures[1]);
    let b = &mut Builder::new(&mut many);
    let (first, last, [again, done]) = (b.parameter(0), b.parameter(COUNT - 1), [(); 2].map(|()| b.new_block()));
    emit!(b, brcond(icmp(IntPredicate::Eq, last, 0), done, again));
    b.switch_to(again);
    emit!(b, tail_call(&signatures[0], address_of(ids[0]), &[last]));
    b.switch_to(done);
    let results = [1, 2, 3, 4, 5, 6].map(|factor| b.mul(first, factor));
    b.ret(&results);
    module.define("many", many).unwrap();

    let mut f = Function::with_signature(&unary());
    let b = &mut Builder::new(&mut f);
    let results = emit!(b, call_as(&signatures[0], address_of(ids[0]), &[parameter(0)]));
    let digits = results.into_iter().reduce(|sum, digit| emit!(b, add(mul(sum, 10), digit))).unwrap();
    b.ret(&[digits]);
    module.define("f", f).unwrap();
    for optimize in LEVELS {
        let jit = Linker::new().jit();
        add(&jit, &module, optimize).unwrap();
        assert_eq!(function(&jit, "f")(1000), 123_456);
        // SAFETY: there is nothing to call.
        assert!(unsafe { jit.function::<Unary>("few") }.is_none());
    }
}
