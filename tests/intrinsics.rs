//! Every `llvm.x86.*` intrinsic beside `llc`'s code for it. Most have no meaning but their instruction's, so the rule
//! checker has nothing to compare them with. The cases come from the declarations and from LLVM's signatures.

#![allow(unsafe_code)]

mod tools;

use gisel::dsl::Properties;
use gisel::{Compiler, Target};
use gisel_x86_64::X86_64;
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::process::Command;

const FEATURES: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2,+crc32,+aes,+vaes,+pclmul,+vpclmulqdq,+sha,+adx";

/// The result type and the parameters that LLVM gives an intrinsic. Each parameter is a type and whether it is immediate.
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

/// Calls `name` on operands that lie 64 bytes apart in `%in`. With `half`, a 256-bit form does that half of a wider one.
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

fn define(name: &str, body: &str) -> String {
    format!("define void @{name}(ptr %in, ptr %out) \"target-features\"=\"{FEATURES}\" {{\n{body}ret void\n}}\n")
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

#[test]
#[ignore = "needs llc-22 and gcc"]
fn every_intrinsic_does_what_llc_makes_of_it() {
    let (has_sha, has_vaes) = (is_x86_feature_detected!("sha"), is_x86_feature_detected!("vaes"));
    // SAFETY: it is the library that `llc-22` runs on.
    let llvm = &unsafe { libloading::Library::new("libLLVM.so.22.1") }.unwrap();
    let target = X86_64::new();
    let mut ours = String::new();
    let mut theirs = String::new();
    let mut cases = Vec::new();
    let mut names = Vec::new();
    let mut opcodes: Vec<_> = target.vocabulary().opcodes().collect();
    opcodes.sort_by_key(|opcode| opcode.name());
    for opcode in opcodes {
        for (at, &name) in opcode.llvm_names().iter().enumerate().filter(|own| own.1.starts_with("llvm.x86.")) {
            if opcode.is(Properties::OPAQUE) && opcode.is(Properties::WRITES) {
                // What it gives cannot be repeated, or it gives nothing, so only its instruction can be looked for.
                let text = declared(llvm, &[name], define("f", &call(llvm, name, 0, false, None)));
                let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
                let listing = gisel_x86_64::listing(&Compiler::new(&target).compile(&program).unwrap());
                let mnemonic = name.rsplit('.').find(|word| word.parse::<u8>().is_err()).unwrap();
                assert!(listing.split_whitespace().any(|word| word == mnemonic), "{name}: {listing}");
                continue;
            } else if name.contains("avx512") && !opcode.is(Properties::OPAQUE) {
                // The rule checker has a meaning for these, and llc needs AVX-512 for them.
                continue;
            } else if !has_sha && name.contains("sha")
                || !has_vaes && at > 0 && (name.contains("aes") || name.contains("clmul"))
            {
                // This is not captured, as `eprintln!` would be.
                writeln!(std::io::stderr(), "{name} is not checked, since this CPU lacks its instruction").unwrap();
                continue;
            }
            names.push(name);
            let has_number = signature(llvm, name).1.iter().any(|own| own.1 || own.0 == "i32");
            let numbers: &[u8] = match () {
                _ if name.contains("gather") => &[1, 4, 8],
                _ if name.contains(".cmp.") => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 28],
                _ if has_number => &[0, 1, 2, 3, 4, 9, 12, 17, 49, 77, 122],
                _ => &[0],
            };
            for (&number, is_constant) in numbers.iter().map(|own| (own, true)).chain([(&numbers[0], false)]) {
                let half = |side| call(llvm, opcode.llvm_names()[at - 1], number, is_constant, Some(side));
                let own = call(llvm, name, number, is_constant, None);
                let peer = if name.ends_with(".512") { half(0) + &half(1) } else { own.clone() };
                ours += &define(&format!("ours{}", cases.len()), &own);
                theirs += &define(&format!("theirs{}", cases.len()), &peer);
                cases.push(own);
            }
        }
    }
    assert!(names.len() > 300);

    let folder = tempfile::tempdir().unwrap();
    let ours = declared(llvm, &names, ours);
    let run = |command: &mut Command| tools::output(command.current_dir(&folder));
    std::fs::write(folder.path().join("theirs.ll"), declared(llvm, &names, theirs)).unwrap();
    run(Command::new("llc-22").args(["-O1", "-filetype=obj", "-relocation-model=pic", "theirs.ll"]));
    let program = gisel_llvm::read(ours.as_bytes(), target.vocabulary()).unwrap();
    for optimize in [false, true] {
        let object = Compiler::new(&target).optimize(optimize).compile(&program).unwrap().to_elf().unwrap();
        std::fs::write(folder.path().join("ours.o"), object).unwrap();
        let path = folder.path().join(format!("{optimize}.so"));
        run(Command::new("gcc").args(["-shared", "ours.o", "theirs.o", "-o"]).arg(&path));
        // SAFETY: each function reads and writes within the 512 bytes of its two buffers.
        let both = unsafe { libloading::Library::new(&path) }.unwrap();
        let result = |name: String, input: &[u8]| unsafe {
            let mut output = input.to_vec();
            both.get::<extern "C" fn(*const u8, *mut u8)>(name.as_bytes()).unwrap()(
                input.as_ptr(),
                output.as_mut_ptr(),
            );
            output
        };
        let mut random = fastrand::Rng::with_seed(1);
        let inputs: Vec<_> = (0..60).map(|_| operands(&mut random)).collect();
        let differs = |&(at, _): &(usize, &String)| {
            inputs.iter().any(|input| result(format!("ours{at}"), input) != result(format!("theirs{at}"), input))
        };
        let wrong: Vec<_> = cases.iter().enumerate().filter(differs).map(|case| &**case.1).collect();
        assert!(wrong.is_empty(), "these differ, with optimize = {optimize}:\n{}", wrong.join("\n"));
    }
}
