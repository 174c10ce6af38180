//! Every generic intrinsic of LLVM is refused by its name, or does what `llc` makes of it at every overload.

#![allow(unsafe_code)]

mod caller;
mod signatures;
#[path = "../tools/mod.rs"]
mod tools;

use gisel::{Compiler, Target};
use gisel_x86_64::{Linker, X86_64};
use libloading::Library;
use signatures::{Intrinsic, Overload};
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::path::Path;
use std::process::Command;

/// These depend on the frame or the thread, change the thread's modes, or do not return, so they are only compiled.
/// Programs in other tests run them.
const NOT_RUN: &str = "addressofreturnaddress debugtrap eh.dwarf.cfa eh.sjlj.longjmp eh.sjlj.setjmp frameaddress \
    invariant.start readcyclecounter returnaddress stackrestore stacksave trap ubsantrap get.fpmode \
    reset.fpenv reset.fpmode set.fpmode set.rounding";
/// llc compiles no overload of these, but for the last, where it reads the undefined bits above each lane of the mask.
/// `tests/opcodes` runs their opcodes.
const WITHOUT_ORACLE: &str = "experimental.constrained.maximum experimental.constrained.minimum ssa.copy \
    experimental.vector.extract.last.active";
/// LLVM takes these only on an `alloca`, on a variable, on real metadata or in a variadic function. Those whose
/// vectors differ in length run in `tests/vectors`, and those of the 256-bit environment in `tests/cases`.
const NOT_GENERATED: &str = "dbg.assign dbg.declare dbg.label dbg.value eh.typeid.for experimental.noalias.scope.decl \
    fake.use lifetime.end lifetime.start threadlocal.address va_start vector.extract vector.insert get.fpenv set.fpenv";

fn is_among(names: &str, intrinsic: &Intrinsic) -> bool {
    names.split_whitespace().any(|name| intrinsic.name.strip_prefix("llvm.") == Some(name))
}

/// The module as LLVM prints it, with the types in the names of its intrinsics, if it is valid.
fn verified(llvm: &Library, text: &str) -> Option<String> {
    type Handle = usize;
    // SAFETY: these are the signatures in LLVM's C API. Parsing consumes the buffer, and the context owns the module.
    unsafe {
        let create = llvm.get::<extern "C" fn() -> Handle>(b"LLVMContextCreate").unwrap();
        let copy = llvm.get::<extern "C" fn(*const u8, usize, *const c_char) -> Handle>(
            b"LLVMCreateMemoryBufferWithMemoryRangeCopy",
        );
        let parse = llvm.get::<extern "C" fn(Handle, Handle, &mut Handle, &mut Handle) -> i32>(b"LLVMParseIRInContext");
        let verify = llvm.get::<extern "C" fn(Handle, i32, Handle) -> i32>(b"LLVMVerifyModule").unwrap();
        let print = llvm.get::<extern "C" fn(Handle) -> *const c_char>(b"LLVMPrintModuleToString").unwrap();
        let dispose = llvm.get::<extern "C" fn(Handle)>(b"LLVMContextDispose").unwrap();
        const RETURN_STATUS: i32 = 2;
        let (context, mut module) = (create(), 0);
        let buffer = copy.unwrap()(text.as_ptr(), text.len(), c"text".as_ptr());
        let is_valid =
            parse.unwrap()(context, buffer, &mut module, &mut 0) == 0 && verify(module, RETURN_STATUS, 0) == 0;
        let printed = is_valid.then(|| CStr::from_ptr(print(module)).to_str().unwrap().to_owned());
        dispose(context);
        printed
    }
}

/// Whether the LangRef gives the overload a meaning that llc follows. LLVM's verifier lets many others pass.
fn is_meaningful(name: &str, overload: &Overload) -> bool {
    let Overload { results, parameters } = overload;
    let all = || results.iter().chain(parameters).filter(|ty| ty.element != "metadata");
    let is_lanewise = || all().all(|ty| ty.lanes == results[0].lanes);
    let has_c_int = || all().all(|ty| ty.is_float() || ty.element == "i32");
    match name.rsplit('.').next().unwrap() {
        "powi" => has_c_int() && parameters[1].lanes.is_none(),
        "ldexp" | "frexp" => has_c_int() && is_lanewise(),
        // llc takes the result from the wrong register.
        "lrint" | "llrint" | "lround" | "llround"
            if name.contains("constrained") && parameters[0].element == "half" =>
        {
            false
        }
        "lrint" | "llrint" | "lround" | "llround" => is_lanewise() && matches!(results[0].bits(), Some(32 | 64)),
        "fptosi" | "fptoui" => results[0].bits() > Some(1),
        _ if name.contains(".fix") => results[0].bits() > Some(1),
        "sat" => is_lanewise(),
        "fpmode" => all().all(|ty| ty.lanes.is_none() && ty.bits() == Some(64)),
        "elts" => results[0].lanes.is_none() && results[0].bits() > Some(1) && parameters[0].bits().is_some(),
        "objectsize" | "relative" | "annotation" => all().all(|ty| ty.lanes.is_none()),
        _ if name.starts_with("llvm.mem") => all().all(|ty| ty.lanes.is_none()),
        "mask" => parameters[0].lanes.is_none() && parameters[0].bits() != Some(1),
        "fmaximum" | "fminimum" => results[0].is_float(),
        // Other lanes lie differently in a vector and in an array, and llc takes the one for the other.
        "compress" => results[0].element != "i35",
        _ if name.starts_with("llvm.masked") => !["i1", "i35", "x86_fp80"].contains(&&*all().next().unwrap().element),
        _ => true,
    }
}

fn input(random: &mut fastrand::Rng) -> Vec<u8> {
    let cell = |_| {
        let edge = (1u128 << random.choice([0, 7, 15, 31, 34, 63, 127]).unwrap()).wrapping_sub(random.u128(..2));
        let integer = [random.u128(..), random.u128(..40), edge, 0, u128::MAX][random.usize(..5)];
        let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 1.0, 3e9].get(random.usize(..24)).copied();
        let float = special.unwrap_or(f64::from(random.i32(-400..400)) / 8.0);
        [integer.to_le_bytes(), u128::from(float.to_bits()).to_le_bytes()]
    };
    (0..caller::CELLS).flat_map(cell).flatten().collect()
}

fn is_refused(target: &X86_64, intrinsic: &Intrinsic) -> bool {
    let text = caller::define("f", intrinsic, &intrinsic.overloads[0]);
    let error = gisel_llvm::read(text.as_bytes(), target.vocabulary()).and_then(|read| read.into_module()).err();
    error.is_some_and(|error| error.message() == format!("the intrinsic `{}` is not supported", intrinsic.name))
}

/// Writes `theirs.o`, and takes the overloads on which llc crashes out of `callers`.
fn compile_with_llc(folder: &Path, intrinsic: &str, callers: &mut Vec<(String, String)>) {
    let count = callers.len();
    loop {
        assert!(!callers.is_empty(), "llc compiles no overload");
        std::fs::write(folder.join("theirs.ll"), callers.iter().map(|caller| &*caller.1).collect::<String>()).unwrap();
        let mut llc = Command::new("llc-22");
        llc.current_dir(folder).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let ended = llc.args(["-O0", "-filetype=obj", "-relocation-model=pic", "theirs.ll"]).output().unwrap();
        if ended.status.success() {
            break;
        }
        let message = String::from_utf8_lossy(&ended.stderr);
        let crashed = callers.iter().position(|caller| message.contains(&format!("on function '@{}'", caller.0)));
        callers.remove(crashed.unwrap_or_else(|| panic!("{message}")));
    }
    if callers.len() < count {
        // This is not captured, as `eprintln!` would be.
        let crashes = count - callers.len();
        writeln!(std::io::stderr(), "{intrinsic}: llc crashes on {crashes} of {count} overloads, so those are not run")
            .ok();
    }
}

fn check(llvm: &Library, target: &X86_64, intrinsic: &Intrinsic) {
    let overloads = intrinsic.overloads.iter().filter(|overload| is_meaningful(&intrinsic.name, overload));
    let callers =
        overloads.enumerate().map(|(at, own)| (format!("f{at}"), caller::define(&format!("f{at}"), intrinsic, own)));
    let mut callers: Vec<_> = callers.filter(|(_, text)| verified(llvm, text).is_some()).collect();
    assert!(!callers.is_empty(), "LLVM takes no overload");
    let text = verified(llvm, &callers.iter().map(|caller| &*caller.1).collect::<String>()).unwrap();
    let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
    let ours = [false, true].map(|optimize| {
        let image = Compiler::new(target).optimize(optimize).compile(&program).unwrap_or_else(|error| {
            let rest = &text[error.location().offset().unwrap_or_default()..];
            panic!("{error}: {}", rest.lines().next().unwrap_or_default())
        });
        Linker::new().link(&image).unwrap()
    });
    if is_among(NOT_RUN, intrinsic) || is_among(WITHOUT_ORACLE, intrinsic) {
        return;
    }

    let folder = tempfile::tempdir().unwrap();
    compile_with_llc(folder.path(), &intrinsic.name, &mut callers);
    let run = |command: &mut Command| tools::output(command.current_dir(&folder));
    run(Command::new("gcc").args(["-shared", "-Wl,-z,defs", "theirs.o", "-lm", "-o", "theirs.so"]));
    // SAFETY: the library has no constructors.
    let theirs = unsafe { Library::new(folder.path().join("theirs.so")) }.unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let inputs: Vec<Vec<u8>> = (0..40).map(|_| input(&mut random)).collect();
    let (mut output, mut wrong) = (vec![0; caller::OUTPUT], Vec::new());
    for (name, text) in &callers {
        type Caller = extern "C" fn(*const u8, *mut u8);
        let mut outcome = |function: Caller, input: &[u8]| {
            output.iter_mut().zip(input.iter().cycle()).for_each(|(byte, &first)| *byte = first);
            function(input.as_ptr(), output.as_mut_ptr());
            output.clone()
        };
        // SAFETY: that is their signature, and they stay inside the two buffers.
        let [expected, plain, optimized]: [Caller; 3] = unsafe {
            [*theirs.get(name.as_bytes()).unwrap(), ours[0].function(name).unwrap(), ours[1].function(name).unwrap()]
        };
        let differs =
            |input: &Vec<u8>| [plain, optimized].iter().any(|&own| outcome(own, input) != outcome(expected, input));
        if inputs.iter().any(differs) {
            wrong.extend(text.lines().filter(|line| line.contains("call ")));
        }
    }
    assert!(wrong.is_empty(), "these differ:\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs scripts/tools"]
fn every_generic_intrinsic_is_refused_or_agrees_with_llc() {
    // SAFETY: it is the library that `llc-22` runs on.
    let (llvm, target) = (unsafe { Library::new("libLLVM.so.22.1") }.unwrap(), X86_64::new());
    let mut accepted = signatures::all();
    accepted.retain(|intrinsic| !is_refused(&target, intrinsic));
    let declared =
        gisel::generic::all().flat_map(|opcode| opcode.llvm_names()).filter(|name| name.starts_with("llvm."));
    let lost: Vec<_> = declared.filter(|name| !accepted.iter().any(|intrinsic| intrinsic.name == **name)).collect();
    assert!(lost.is_empty(), "these have opcodes, but are refused or are not LLVM's: {lost:?}");
    accepted.retain(|intrinsic| !is_among(NOT_GENERATED, intrinsic) && !intrinsic.name.contains("interleave"));
    tools::for_each(&accepted, |intrinsic| intrinsic.name.clone(), |intrinsic| check(&llvm, &target, intrinsic));
}
