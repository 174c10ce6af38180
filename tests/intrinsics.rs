//! Every `llvm.x86.*` intrinsic beside `llc`'s code for it. Most have no meaning but their instruction's, so the rule
//! checker has nothing to compare them with. The cases come from the declarations and from LLVM's signatures.
//!
//! There is one test for each group of CPU features. On a CPU that lacks one, the test compiles and links its cases,
//! and then shows as ignored with the reason. All need `llc-22` and `gcc`, so they only run with `--include-ignored`.

#![allow(unsafe_code)]

mod tools;

use gisel::dsl::Properties;
use gisel::{Compiler, Opcode, Target};
use gisel_x86_64::X86_64;
use libtest_mimic::{Arguments, Completion, Trial};
use std::ffi::{CStr, c_char};
use std::process::Command;

const FEATURES: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2,+crc32,+adx,+rdrnd,+rdseed";
const ICE_LAKE: &[&str] = &[
    "avx512vl",
    "avx512bw",
    "avx512dq",
    "avx512cd",
    "avx512vbmi",
    "avx512vbmi2",
    "avx512bitalg",
    "avx512vnni",
    "avx512ifma",
    "gfni",
    "vaes",
    "vpclmulqdq",
];

/// Intrinsics, by the starts of their names, with the features that they get beyond AVX2 and its companions.
#[derive(Clone, Copy)]
struct Group {
    name: &'static str,
    starts: &'static [&'static str],
    features: &'static [&'static str],
    /// Whether it has their forms of 512 bits, which only AVX-512 computes.
    is_widest: bool,
}

const fn group(name: &'static str, starts: &'static [&'static str], features: &'static [&'static str]) -> Group {
    Group { name, starts, features, is_widest: false }
}

const GROUPS: [Group; 8] = [
    group(
        "avx2",
        &["sse.", "sse2", "sse3", "ssse3", "sse41", "sse42", "avx.", "avx2", "fma", "bmi", "vcvt", "add", "sub"],
        &[],
    ),
    group("sse4a", &["sse4a"], &["sse4a"]),
    group("ciphers", &["aesni", "pclmulqdq"], &["aes", "pclmul"]),
    group("wide_ciphers", &["aesni", "pclmulqdq", "vgf2p8"], &["vaes", "vpclmulqdq", "gfni"]),
    group("sha", &["sha"], &["sha"]),
    group("avxvnni", &["avx512.vpdp"], &["avxvnni"]),
    group("avxifma", &["avx512.vpmadd52"], &["avxifma"]),
    Group { is_widest: true, ..group("avx512", &["avx512", "aesni", "pclmulqdq", "vgf2p8"], ICE_LAKE) },
];

impl Group {
    fn has(self, name: &str) -> bool {
        let needs_more = if self.name == "ciphers" { ".256" } else { ".512" };
        let is_too_wide = !self.is_widest && (name.ends_with(".512") || name.ends_with(needs_more));
        self.starts.iter().any(|start| name["llvm.x86.".len()..].starts_with(start)) && !is_too_wide
    }

    fn list(self) -> String {
        self.features.iter().fold(FEATURES.into(), |list: String, own| list + ",+" + own)
    }

    /// The features that its code needs and this CPU lacks.
    fn missing_features(self) -> Vec<&'static str> {
        macro_rules! lacking {
            ($($name:tt),*) =>
                { [$(($name, is_x86_feature_detected!($name))),*].into_iter().filter(|own| !own.1).map(|own| own.0) };
        }
        let others = lacking!(
            "avx512vl",
            "avx512bw",
            "avx512dq",
            "avx512cd",
            "avx512vbmi",
            "avx512vbmi2",
            "avx512bitalg",
            "avx512vnni",
            "avx512ifma",
            "avxvnni",
            "avxifma",
            "gfni",
            "vaes",
            "aes",
            "vpclmulqdq",
            "sha",
            "sse4a"
        );
        lacking!("avx2", "fma", "f16c", "bmi1", "bmi2")
            .chain(others.filter(|own| self.features.contains(own)))
            .collect()
    }
}

/// A full name, the type of the result, and each parameter's type with whether it is an immediate.
type Overload = (String, String, Vec<(String, bool)>);

/// The instances of the intrinsics whose names leave out their types.
fn overloads(name: &str) -> Vec<Overload> {
    let vector = |lanes: u32, element: &str| format!("<{lanes} x {element}>");
    let (mut all, shapes) = (Vec::new(), [("i8", 8), ("i16", 16), ("float", 32), ("i64", 64)]);
    if name.ends_with("mask.compress") || name.ends_with("mask.expand") {
        for ((element, bits), length) in shapes.into_iter().flat_map(|own| [128, 256, 512].map(|length| (own, length)))
        {
            let (ty, mask) = (vector(length / bits, element), vector(length / bits, "i1"));
            let suffix = format!("v{}{}", length / bits, element.replace("float", "f32"));
            all.push((format!("{name}.{suffix}"), ty.clone(), [ty.clone(), ty, mask].map(|own| (own, false)).to_vec()));
        }
    } else if name.ends_with("itofp.round") {
        for (lanes, to, suffix, from) in
            [(16, "float", "f32", "i32"), (8, "float", "f32", "i64"), (8, "double", "f64", "i64")]
        {
            let parameters = vec![(vector(lanes, from), false), ("i32".into(), true)];
            all.push((format!("{name}.v{lanes}{suffix}.v{lanes}{from}"), vector(lanes, to), parameters));
        }
    }
    all
}

/// An intrinsic, with its result type. Each parameter is a type and whether it is immediate.
#[derive(Clone)]
struct Intrinsic {
    name: String,
    result: String,
    parameters: Vec<(String, bool)>,
    /// Whether what it gives cannot be repeated, or it gives nothing and takes no vector.
    has_only_effects: bool,
}

impl Intrinsic {
    fn all(llvm: &libloading::Library, target: &X86_64) -> Vec<Intrinsic> {
        let mut all = Vec::new();
        for opcode in target.vocabulary().opcodes() {
            for &name in opcode.llvm_names().iter().filter(|name| name.starts_with("llvm.x86.")) {
                let mut instances = overloads(name);
                if instances.is_empty() {
                    let (result, parameters) = signature(llvm, name);
                    instances.push((name.into(), result, parameters));
                }
                let has_only_effects =
                    opcode.is(Properties::OPAQUE) && opcode.is(Properties::WRITES) && !name.contains(".mem.");
                all.extend(instances.into_iter().map(|(name, result, parameters)| Intrinsic {
                    name,
                    result,
                    parameters,
                    has_only_effects,
                }));
            }
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// Whether the parameter `at` is its rounding, and then whether that may name a mode as well as hide exceptions.
    fn rounding(&self, at: usize) -> Option<bool> {
        let has = |words: &[&str]| words.iter().any(|word| self.name.contains(word));
        let immediates = self.parameters.iter().filter(|own| own.1).count();
        let has_other = has(&["cmp", "fixupimm", "getmant", "range", "reduce", "rndscale", "vcomi"]);
        let is_last = at + 1 == self.parameters.len() && self.parameters[at] == ("i32".into(), true);
        let has_none = !has(&["avx512."]) || has(&["gather", "scatter", "fpclass", "pternlog", "dbpsadbw"]);
        let only_hides = has_other || has(&["cvtt", "getexp", "max", "min", "ps2pd", "ss2sd", "ph2ps"]);
        (is_last && !has_none && immediates == 1 + usize::from(has_other)).then_some(!only_hides)
    }

    fn declaration(&self) -> String {
        let types: Vec<&str> = self.parameters.iter().map(|own| &*own.0).collect();
        format!("declare {} @{}({})\n", self.result, self.name, types.join(", "))
    }
}

fn llvm() -> libloading::Library {
    // SAFETY: it is the library that `llc-22` runs on.
    unsafe { libloading::Library::new("libLLVM.so.22.1") }.unwrap()
}

/// The result type and the parameters that LLVM gives an intrinsic. Each parameter is a type and whether it is
/// immediate.
fn signature(llvm: &libloading::Library, name: &str) -> (String, Vec<(String, bool)>) {
    // SAFETY: these are the signatures in LLVM's C API.
    let text = unsafe {
        let lookup = llvm.get::<extern "C" fn(*const u8, usize) -> u32>(b"LLVMLookupIntrinsicID").unwrap();
        let create = llvm.get::<extern "C" fn(*const c_char) -> usize>(b"LLVMModuleCreateWithName").unwrap();
        let declare = llvm.get::<extern "C" fn(usize, u32, usize, usize) -> usize>(b"LLVMGetIntrinsicDeclaration");
        let print = llvm.get::<extern "C" fn(usize) -> *const c_char>(b"LLVMPrintValueToString").unwrap();
        let id = lookup(name.as_ptr(), name.len());
        assert_ne!(id, 0, "LLVM has no {name}");
        CStr::from_ptr(print(declare.unwrap()(create(c"m".as_ptr()), id, 0, 0))).to_str().unwrap()
    };
    let (result, rest) = text.split_once("declare ").unwrap().1.split_once(" @").unwrap();
    let list = &rest[rest.find('(').unwrap() + 1..rest.rfind(')').unwrap()];
    let parameter = |own: &str| {
        let end = own.find('>').map(|at| at + 1).or(own.find(' ')).unwrap_or(own.len());
        (own[..end].to_owned(), own.contains("immarg"))
    };
    (result.into(), list.split(", ").filter(|own| !own.is_empty()).map(parameter).collect())
}

/// Calls `intrinsic` on operands that lie 64 bytes apart in `%in`.
fn call(intrinsic: &Intrinsic, number: u8, is_constant: bool) -> String {
    let Intrinsic { name, result, parameters, .. } = intrinsic;
    let mut text = String::new();
    let mut arguments = Vec::new();
    for (at, (ty, is_immediate)) in parameters.iter().enumerate() {
        let own = format!("%a{at}");
        let (lanes, element) = ty.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("1", ty));
        let place = format!("{own}p = getelementptr i8, ptr %in, i64 {}\n", 64 * at);
        text += &match element {
            "ptr" => format!("{own} = getelementptr i8, ptr %out, i64 128\n"),
            // llc counts on zeros above a mask of less than a byte in memory.
            "i1" if lanes.len() == 1 && lanes != "8" => format!(
                "{place}{own}b = load i8, ptr {own}p\n{own}i = trunc i8 {own}b to i{lanes}\n{own} = bitcast i{lanes} {own}i to {ty}\n"
            ),
            _ => format!("{place}{own} = load {ty}, ptr {own}p, align 1\n"),
        };
        arguments.push(match intrinsic.rounding(at) {
            Some(true) => format!("i32 {}", [4, 8, 9, 10, 11][usize::from(number % 5)]),
            Some(false) => format!("i32 {}", [4, 8][usize::from(number % 2)]),
            _ if *is_immediate || is_constant && ty == "i32" => format!("{ty} {number}"),
            _ if is_constant && number == 1 && ["i8", "i16"].contains(&&**ty) => format!("{ty} -1"),
            _ if at == 2 && (name.contains("gather") || name.contains("scatter")) => {
                text += &format!("{own}i = and {ty} {own}, splat ({element} 7)\n");
                format!("{ty} {own}i")
            }
            _ => format!("{ty} {own}"),
        });
    }
    let call = format!("call {result} @{name}({})\n", arguments.join(", "));
    let flags = result.rfind(' ').map_or("i1".into(), |at| format!("{} i1>", &result[..at]));
    let is_arithmetic = ["fma", "avx512.add", "avx512.mul"].iter().any(|word| name.contains(word));
    text + &match &**result {
        "void" => call,
        // Which NaN arithmetic gives is not specified.
        _ if is_arithmetic => format!(
            "%r = {call}%n = fcmp uno {result} %r, %r\n%s = select {flags} %n, {result} zeroinitializer, {result} %r\n\
             store {result} %s, ptr %out, align 1\n"
        ),
        // Nor is the upper half of these.
        _ if name.contains("sse4a") => {
            format!("%r = {call}%s = extractelement {result} %r, i32 0\nstore i64 %s, ptr %out, align 1\n")
        }
        _ if *result == flags && result.starts_with('<') => {
            let bytes = result.replace("i1>", "i8>");
            format!("%r = {call}%s = zext {result} %r to {bytes}\nstore {bytes} %s, ptr %out, align 1\n")
        }
        _ => format!("%r = {call}store {result} %r, ptr %out, align 1\n"),
    }
}

fn define(name: &str, features: &str, body: &str) -> String {
    format!("define void @{name}(ptr %in, ptr %out) \"target-features\"=\"{features}\" {{\n{body}ret void\n}}\n")
}

fn operands(random: &mut fastrand::Rng) -> Vec<u8> {
    let family = random.u8(..5);
    let mut word = || match family {
        0 => random.u64(..),
        1 => random.u64(..40),
        2 => (random.f64() * 200.0 - 100.0).to_bits(),
        3 => [(); 2].iter().fold(0, |all, ()| all << 32 | u64::from((random.f32() * 200.0 - 100.0).to_bits())),
        _ => random.u64(..) & 0x8301_0003_8000_0103,
    };
    (0..64).flat_map(|_| word().to_le_bytes()).collect()
}

fn those_with_only_effects_become_their_instructions() {
    let llvm = &llvm();
    let target = X86_64::new();
    let mut intrinsics = Intrinsic::all(llvm, &target);
    intrinsics.retain(|intrinsic| intrinsic.has_only_effects);
    assert!(!intrinsics.is_empty());
    for intrinsic @ Intrinsic { name, .. } in &intrinsics {
        let text = define("f", FEATURES, &call(intrinsic, 0, false)) + &intrinsic.declaration();
        let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
        let listing = gisel_x86_64::listing(&Compiler::new(&target).compile(&program).unwrap());
        let mnemonic = name.rsplit('.').find(|word| word.parse::<u8>().is_err()).unwrap();
        assert!(listing.split_whitespace().any(|word| word == mnemonic), "{name}: {listing}");
    }
}

/// The bodies of the functions that test `intrinsic`.
fn cases(intrinsic: &Intrinsic) -> Vec<String> {
    let Intrinsic { name, parameters, .. } = intrinsic;
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let numbers: &[u8] = if has(&["gather", "scatter"]) {
        &[1, 4, 8]
    } else if has(&[".cmp.", "vcomi"]) {
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 28]
    } else if has(&["getmant", "range", "sse4a"]) {
        &[0, 1, 2, 7, 9, 14]
    } else if has(&["avx512.mask"]) {
        &[0, 1, 2, 3, 4, 49]
    } else if parameters.iter().any(|(ty, is_immediate)| *is_immediate || ty == "i32") {
        &[0, 1, 2, 3, 4, 9, 12, 17, 49, 77, 122]
    } else {
        &[1]
    };
    let mut bodies: Vec<String> = numbers.iter().map(|&number| call(intrinsic, number, true)).collect();
    bodies.push(call(intrinsic, numbers[0], false));
    bodies.sort();
    bodies.dedup();
    bodies
}

/// What LLVM has for the parts of AVX-512 and of AVX10 that came later or went away, and for MMX.
const LEFT_OUT: [&str; 10] =
    ["fp16", "bf16", "vp2intersect", "vcvtne", "cvtpi2", "2pi", "pshuf.w", "avx2.vpdp", "exp2", "28."];

fn llvm_has_none_that_is_missing() {
    let (llvm, target) = (&llvm(), X86_64::new());
    let known: Vec<&str> = target.vocabulary().opcodes().flat_map(Opcode::llvm_names).copied().collect();
    // SAFETY: these are the signatures in LLVM's C API, whose numbers for a target's intrinsics follow one another.
    let names: Vec<String> = unsafe {
        let lookup = llvm.get::<extern "C" fn(*const u8, usize) -> u32>(b"LLVMLookupIntrinsicID").unwrap();
        let name = llvm.get::<extern "C" fn(u32, *mut usize) -> *const c_char>(b"LLVMIntrinsicGetName").unwrap();
        let [first, last] = ["llvm.x86.aadd32", "llvm.x86.xtest"].map(|own| lookup(own.as_ptr(), own.len()));
        (first..=last).map(|id| CStr::from_ptr(name(id, &mut 0)).to_str().unwrap().to_owned()).collect()
    };
    let is_wanted = |name: &&String| {
        let is_mmx = name.contains("ssse3") && !name.ends_with(".128");
        GROUPS.iter().any(|group| group.has(name)) && !is_mmx && !LEFT_OUT.iter().any(|word| name.contains(word))
    };
    let wanted: Vec<&String> = names.iter().filter(is_wanted).collect();
    assert!(wanted.len() > 800);
    let missing: Vec<_> = wanted.into_iter().filter(|name| !known.contains(&name.as_str())).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

fn agrees_with_llc(group: Group) -> Completion {
    let llvm = &llvm();
    let target = X86_64::new();
    let mut intrinsics = Intrinsic::all(llvm, &target);
    intrinsics.retain(|intrinsic| !intrinsic.has_only_effects && group.has(&intrinsic.name));
    assert!(!intrinsics.is_empty());
    let cases: Vec<String> = intrinsics.iter().flat_map(cases).collect();
    let declarations: String = intrinsics.iter().map(Intrinsic::declaration).collect();
    let [ours, theirs] = ["ours", "theirs"].map(|side| {
        let define = |(at, body): (usize, &String)| define(&format!("{side}{at}"), &group.list(), body);
        cases.iter().enumerate().map(define).collect::<String>() + &declarations
    });

    let folder = tempfile::tempdir().unwrap();
    let run = |command: &mut Command| tools::output(command.current_dir(&folder));
    std::fs::write(folder.path().join("theirs.ll"), theirs).unwrap();
    run(Command::new("llc-22").args(["-O1", "-filetype=obj", "-relocation-model=pic", "theirs.ll"]));
    let program = gisel_llvm::read(ours.as_bytes(), target.vocabulary()).unwrap();
    let libraries = [false, true].map(|optimize| {
        let object = Compiler::new(&target).optimize(optimize).compile(&program).unwrap().to_elf().unwrap();
        std::fs::write(folder.path().join("ours.o"), object).unwrap();
        let path = folder.path().join(format!("{optimize}.so"));
        run(Command::new("gcc").args(["-shared", "ours.o", "theirs.o", "-o"]).arg(&path));
        (optimize, path)
    });
    let missing = group.missing_features();
    if !missing.is_empty() {
        let reason =
            format!("{} intrinsics compiled, but not run: this CPU lacks {}", intrinsics.len(), missing.join(", "));
        return Completion::ignored_with(reason);
    }

    let mut random = fastrand::Rng::with_seed(1);
    let inputs: Vec<_> = (0..60).map(|_| operands(&mut random)).collect();
    for (optimize, path) in libraries {
        // SAFETY: the library has no constructors.
        let both = unsafe { libloading::Library::new(&path) }.unwrap();
        let result = |name: String, input: &[u8]| {
            // SAFETY: each function has this signature, and reads and writes within the 512 bytes of its two buffers.
            let function = unsafe { both.get::<extern "C" fn(*const u8, *mut u8)>(name.as_bytes()) }.unwrap();
            let mut output = input.to_vec();
            function(input.as_ptr(), output.as_mut_ptr());
            output
        };
        let differs = |&at: &usize| {
            inputs.iter().any(|input| result(format!("ours{at}"), input) != result(format!("theirs{at}"), input))
        };
        let wrong: Vec<&str> = (0..cases.len()).filter(differs).map(|at| &*cases[at]).collect();
        assert!(wrong.is_empty(), "these differ, with optimize = {optimize}:\n{}", wrong.join("\n"));
    }
    Completion::Completed
}

fn main() {
    let mut trials = vec![Trial::test("those_with_only_effects_become_their_instructions", || {
        those_with_only_effects_become_their_instructions();
        Ok(())
    })];
    trials.push(Trial::test("llvm_has_none_that_is_missing", || {
        llvm_has_none_that_is_missing();
        Ok(())
    }));
    for group in GROUPS {
        trials
            .push(Trial::ignorable_test(format!("{}_agrees_with_llc", group.name), move || Ok(agrees_with_llc(group))));
    }
    let mut arguments = Arguments::from_args();
    // The tests share LLVM's global context, which is not thread-safe.
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials.into_iter().map(|trial| trial.with_ignored_flag(true)).collect()).exit();
}
