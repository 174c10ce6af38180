//! What a long-lived process that embeds the JIT counts on.

#![allow(unsafe_code)]

use gisel::{Compiler, ErrorKind, Result, Target};
use gisel_x86_64::{Jit, Linker, X86_64};

/// How many pages the process may grow by while it links and drops 100,000 modules.
const SLACK: usize = 256;

/// A module with code, constants, a variable, a thread-local variable and an import.
fn link(target: &X86_64, number: u64, callee: &str) -> Result<Jit> {
    let text = format!(
        "@own = thread_local global i64 {number}
        @scale = global double 2.0
        declare i64 @{callee}(i64)
        define i64 @f() {{
          %own = load i64, ptr @own
          %scale = load double, ptr @scale
          %factor = fadd double %scale, -4.0
          %whole = fptosi double %factor to i64
          %product = mul i64 %own, %whole
          %result = call i64 @{callee}(i64 %product)
          ret i64 %result
        }}"
    );
    let program = gisel_llvm::read(text.as_bytes(), target.vocabulary())?;
    Linker::new().link(&Compiler::new(target).optimize(number.is_multiple_of(2)).compile(&program)?)
}

fn run_and_drop(target: &X86_64, number: u64) {
    let jit = link(target, number, "labs").unwrap();
    // SAFETY: the module is sound, and this is its function's signature.
    let result = unsafe {
        jit.initialize();
        jit.function::<extern "C" fn() -> u64>("f").unwrap()()
    };
    assert_eq!(result, 2 * number);
}

/// A module of one page may get that of the last, so the zeros that end a constant must not be what that left there.
fn small_modules_start_from_zeros(target: &X86_64) {
    for (bytes, expected) in [("-1, i64 -1", u64::MAX), ("1, i64 0", 0)] {
        let text = format!("@c = constant [2 x i64] [i64 {bytes}]");
        let program = gisel_llvm::read(text.as_bytes(), target.vocabulary()).unwrap();
        let jit = Linker::new().link(&Compiler::new(target).compile(&program).unwrap()).unwrap();
        // SAFETY: that is the constant's type.
        assert_eq!(unsafe { (*jit.address("c").unwrap().cast::<[u64; 2]>())[1] }, expected);
    }
}

/// The size of the address space and of resident memory, in pages.
fn pages() -> [usize; 2] {
    let counts = std::fs::read_to_string("/proc/self/statm").unwrap();
    [0, 1].map(|at| counts.split(' ').nth(at).unwrap().parse().unwrap())
}

/// These share one test, since other threads would add to the memory of the process.
#[test]
fn many_threads_compile_at_once_and_memory_stays_flat() {
    let target = &X86_64::host();
    small_modules_start_from_zeros(target);
    let error = link(target, 0, "no_such_function").err().unwrap();
    assert!(error.kind() == ErrorKind::Link && error.message().contains("`no_such_function`"), "{error}");

    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || (0..300).for_each(|number| run_and_drop(target, 1000 * thread + number)));
        }
    });
    (0..1000).for_each(|number| run_and_drop(target, number));
    let before = pages();
    (0..100_000).for_each(|number| run_and_drop(target, number));
    let after = pages();
    assert!(after[0] < before[0] + SLACK && after[1] < before[1] + SLACK, "from {before:?} to {after:?} pages");
}
