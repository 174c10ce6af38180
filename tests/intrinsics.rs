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

const FEATURES: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2,+vaes,+vpclmulqdq,+crc32,+sha,+adx,+rdrnd,+rdseed";

/// The intrinsics that need more than AVX2 and its companions, by the feature that `llc`'s code needs and by the starts
/// of their names. The first that fits decides.
const GROUPS: [(&str, &[&str]); 7] = [
    ("avx512vl", &["avx512.pternlog"]),
    ("avx512vnni", &["avx512.vpdpbusd"]),
    ("vaes", &["aesni.aesenc.", "aesni.aesenclast.", "aesni.aesdec.", "aesni.aesdeclast."]),
    ("aes", &["aesni"]),
    ("vpclmulqdq", &["pclmulqdq."]),
    ("pclmulqdq", &["pclmulqdq"]),
    ("sha", &["sha"]),
];
/// The group of all the others. `llc` computes those of 512 bits as two halves, which needs no AVX-512.
const COMMON: &str = "avx2";

/// The features that the code of `group` needs and this CPU lacks.
fn missing_features(group: &str) -> Vec<&'static str> {
    macro_rules! detected {
        ($($name:tt),*) => { [$(($name, is_x86_feature_detected!($name))),*] };
    }
    let common = detected!("avx2", "fma", "f16c", "bmi1", "bmi2", "sse4.2");
    let others = detected!("avx512vl", "avx512vnni", "vaes", "aes", "vpclmulqdq", "pclmulqdq", "sha");
    let needed = common.into_iter().chain(others.into_iter().filter(|&(name, _)| name == group));
    needed.filter(|&(_, is_present)| !is_present).map(|(name, _)| name).collect()
}

/// One of the names of an opcode.
#[derive(Clone, Copy)]
struct Intrinsic {
    opcode: Opcode,
    position: usize,
}

impl Intrinsic {
    fn all(target: &X86_64) -> Vec<Intrinsic> {
        let each = |opcode: Opcode| (0..opcode.llvm_names().len()).map(move |position| Intrinsic { opcode, position });
        let mut all: Vec<Intrinsic> = target.vocabulary().opcodes().flat_map(each).collect();
        all.retain(|intrinsic| intrinsic.name().starts_with("llvm.x86."));
        all.sort_by_key(|intrinsic| intrinsic.name());
        all
    }

    fn name(self) -> &'static str {
        self.opcode.llvm_names()[self.position]
    }

    /// A declaration lists the form of 256 bits just before that of 512.
    fn half(self) -> Option<&'static str> {
        self.name().ends_with(".512").then(|| self.opcode.llvm_names()[self.position - 1])
    }

    /// Whether what it gives cannot be repeated, or it gives nothing.
    fn has_only_effects(self) -> bool {
        self.opcode.is(Properties::OPAQUE) && self.opcode.is(Properties::WRITES)
    }

    fn group(self) -> &'static str {
        let name = &self.name()["llvm.x86.".len()..];
        GROUPS.iter().find(|(_, starts)| starts.iter().any(|start| name.starts_with(start))).map_or(COMMON, |own| own.0)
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

/// Calls `name` on operands that lie 64 bytes apart in `%in`. With `half`, a 256-bit form does that half of a wider
/// one.
fn call(llvm: &libloading::Library, name: &str, number: u8, is_constant: bool, half: Option<usize>) -> String {
    let (result, parameters) = signature(llvm, name);
    let side = half.unwrap_or(0);
    let mut text = String::new();
    let mut arguments = Vec::new();
    for (at, (ty, is_immediate)) in parameters.iter().enumerate() {
        let is_wide = ["32 x i8", "16 x i16", "8 x i32", "4 x i64"].iter().any(|own| ty.contains(own));
        let offset = 64 * at + if is_wide { 32 * side } else { 0 };
        let own = format!("%a{at}.{side}");
        text += &match &**ty {
            "ptr" => format!("{own} = getelementptr i8, ptr %out, i64 128\n"),
            _ => format!("{own}p = getelementptr i8, ptr %in, i64 {offset}\n{own} = load {ty}, ptr {own}p, align 1\n"),
        };
        arguments.push(match at {
            _ if *is_immediate || is_constant && ty == "i32" => format!("{ty} {number}"),
            2 if name.contains("gather") => {
                text +=
                    &format!("{own}i = and {ty} {own}, splat ({} 7)\n", &ty[ty.rfind(' ').unwrap() + 1..ty.len() - 1]);
                format!("{ty} {own}i")
            }
            _ => format!("{ty} {own}"),
        });
    }
    let call = format!("call {result} @{name}({})\n", arguments.join(", "));
    let store = format!("%o{side} = getelementptr i8, ptr %out, i64 {}\nstore {result}", 32 * side);
    text + &match &*result {
        "void" => call,
        // Which NaN arithmetic gives is not specified.
        _ if name.contains("fma") => format!(
            "%r = {call}%n = fcmp uno {result} %r, %r\n%s = select {} i1> %n, {result} zeroinitializer, {result} %r\n\
             {store} %s, ptr %o0, align 1\n",
            &result[..result.rfind(' ').unwrap()]
        ),
        _ => format!("%r{side} = {call}{store} %r{side}, ptr %o{side}, align 1\n"),
    }
}

fn define(name: &str, features: &str, body: &str) -> String {
    format!("define void @{name}(ptr %in, ptr %out) \"target-features\"=\"{features}\" {{\n{body}ret void\n}}\n")
}

/// The text with a declaration of each of `names`.
fn declared(llvm: &libloading::Library, names: &[&str], text: String) -> String {
    let declare = |name: &&str| {
        let (result, parameters) = signature(llvm, name);
        let types: Vec<_> = parameters.into_iter().map(|own| own.0).collect();
        format!("declare {result} @{name}({})\n", types.join(", "))
    };
    text + &names.iter().map(declare).collect::<String>()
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
    let mut intrinsics = Intrinsic::all(&target);
    intrinsics.retain(|intrinsic| intrinsic.has_only_effects());
    assert!(!intrinsics.is_empty());
    for name in intrinsics.into_iter().map(Intrinsic::name) {
        let text = declared(llvm, &[name], define("f", FEATURES, &call(llvm, name, 0, false, None)));
        let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
        let listing = gisel_x86_64::listing(&Compiler::new(&target).compile(&program).unwrap());
        let mnemonic = name.rsplit('.').find(|word| word.parse::<u8>().is_err()).unwrap();
        assert!(listing.split_whitespace().any(|word| word == mnemonic), "{name}: {listing}");
    }
}

/// The bodies of the functions that test `intrinsic`, for gisel and for `llc`.
fn cases(llvm: &libloading::Library, intrinsic: Intrinsic) -> Vec<(String, String)> {
    let name = intrinsic.name();
    let (_, parameters) = signature(llvm, name);
    let numbers: &[u8] = if name.contains("gather") {
        &[1, 4, 8]
    } else if name.contains(".cmp.") {
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 28]
    } else if parameters.iter().any(|(ty, is_immediate)| *is_immediate || ty == "i32") {
        &[0, 1, 2, 3, 4, 9, 12, 17, 49, 77, 122]
    } else {
        &[0]
    };
    let case = |(number, is_constant)| {
        let ours = call(llvm, name, number, is_constant, None);
        let halves = |half| [0, 1].map(|side| call(llvm, half, number, is_constant, Some(side))).concat();
        let theirs = intrinsic.half().map_or_else(|| ours.clone(), halves);
        (ours, theirs)
    };
    numbers.iter().map(|&number| (number, true)).chain([(numbers[0], false)]).map(case).collect()
}

fn agrees_with_llc(group: &str) -> Completion {
    let llvm = &llvm();
    let target = X86_64::new();
    let mut intrinsics = Intrinsic::all(&target);
    intrinsics.retain(|intrinsic| !intrinsic.has_only_effects() && intrinsic.group() == group);
    assert!(intrinsics.len() > if group == COMMON { 250 } else { 0 }, "intrinsics are missing");
    let names: Vec<&str> = intrinsics.iter().map(|intrinsic| intrinsic.name()).collect();
    let cases: Vec<(String, String)> = intrinsics.iter().flat_map(|&intrinsic| cases(llvm, intrinsic)).collect();
    let their_features = if group.starts_with("avx512") { &format!("{FEATURES},+avx512vl,+{group}") } else { FEATURES };
    let mut ours = String::new();
    let mut theirs = String::new();
    for (at, (our_body, their_body)) in cases.iter().enumerate() {
        ours += &define(&format!("ours{at}"), FEATURES, our_body);
        theirs += &define(&format!("theirs{at}"), their_features, their_body);
    }

    let folder = tempfile::tempdir().unwrap();
    let run = |command: &mut Command| tools::output(command.current_dir(&folder));
    std::fs::write(folder.path().join("theirs.ll"), declared(llvm, &names, theirs)).unwrap();
    run(Command::new("llc-22").args(["-O1", "-filetype=obj", "-relocation-model=pic", "theirs.ll"]));
    let ours = declared(llvm, &names, ours);
    let program = gisel_llvm::read(ours.as_bytes(), target.vocabulary()).unwrap();
    let libraries = [false, true].map(|optimize| {
        let object = Compiler::new(&target).optimize(optimize).compile(&program).unwrap().to_elf().unwrap();
        std::fs::write(folder.path().join("ours.o"), object).unwrap();
        let path = folder.path().join(format!("{optimize}.so"));
        run(Command::new("gcc").args(["-shared", "ours.o", "theirs.o", "-o"]).arg(&path));
        (optimize, path)
    });
    let missing = missing_features(group);
    if !missing.is_empty() {
        let reason = format!("{} intrinsics compiled, but not run: this CPU lacks {}", names.len(), missing.join(", "));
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
        let wrong: Vec<&str> = (0..cases.len()).filter(differs).map(|at| &*cases[at].0).collect();
        assert!(wrong.is_empty(), "these differ, with optimize = {optimize}:\n{}", wrong.join("\n"));
    }
    Completion::Completed
}

fn main() {
    let mut trials = vec![Trial::test("those_with_only_effects_become_their_instructions", || {
        those_with_only_effects_become_their_instructions();
        Ok(())
    })];
    for group in [COMMON].into_iter().chain(GROUPS.map(|(feature, _)| feature)) {
        trials.push(Trial::ignorable_test(format!("{group}_agrees_with_llc"), move || Ok(agrees_with_llc(group))));
    }
    let mut arguments = Arguments::from_args();
    // The tests share LLVM's global context, which is not thread-safe.
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials.into_iter().map(|trial| trial.with_ignored_flag(true)).collect()).exit();
}
