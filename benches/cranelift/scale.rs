//! What many live functions cost: their memory, the time to add and to drop them, and that of an unrelated panic.
//!
//! Each row runs in a process of its own, so that its resident memory is all that the functions take.

#![allow(unsafe_code)]

use gisel::{Align, Builder, Compiler, Function, IntPredicate, Module, Type, emit};
use gisel_x86_64::{Jit, Linker, X86_64};
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

/// A function of 20 instructions with a loop. They count neither its constants nor its phis.
fn module(name: &str, number: i64) -> Module {
    let mut function = Function::new(&[Type::PTR, Type::I64], &[Type::I64]);
    let b = &mut Builder::new(&mut function);
    let (cells, count) = (b.parameter(0), b.parameter(1));
    let [index, sum] = [(); 2].map(|()| b.declare_variable(Type::I64));
    let [head, store, latch, after] = [(); 4].map(|()| b.new_block());
    b.br(head);
    b.switch_to(head);
    let address = emit!(b, ptr_add(cells, shl(and(add(get_variable(index), number), 7), 3)));
    let cell = b.load(Type::I64, address, Align::ONE);
    let mixed = emit!(b, xor(add(mul(get_variable(sum), 31), cell), lshr(get_variable(sum), 7)));
    b.set_variable(sum, mixed);
    emit!(b, brcond(icmp(IntPredicate::Ult, cell, mixed), store, latch));
    b.switch_to(store);
    emit!(b, store(sub(mixed, cell), address, Align::ONE));
    b.br(latch);
    b.switch_to(latch);
    emit!(b, set_variable(index, add(get_variable(index), 1)));
    emit!(b, brcond(icmp(IntPredicate::Ult, get_variable(index), count), head, after));
    b.switch_to(after);
    emit!(b, ret(&[add(mixed, number)]));
    let mut module = Module::new();
    module.define(name, function).unwrap();
    module
}

fn resident_bytes() -> usize {
    let totals = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let kibibytes = totals.lines().find_map(|line| line.strip_prefix("Anonymous:")?.split_whitespace().next());
    kibibytes.unwrap().parse::<usize>().unwrap() << 10
}

fn microseconds(count: usize, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e6 / count as f64
}

fn panic_time() -> f64 {
    const PANICS: usize = 2000;
    let panic = || assert!(std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err());
    microseconds(PANICS, || (0..PANICS).for_each(|_| panic()))
}

fn print_row(count: usize, sharing: &str, level: &str) {
    let (target, linker) = (X86_64::host(), Linker::new());
    let compiler = Compiler::new(&target).optimize(level == "-O2");
    let mut jits: Vec<Jit> = Vec::new();
    let mut add = |number: usize| {
        if jits.is_empty() || sharing != "one" {
            jits.push(linker.jit());
        }
        let (name, jit) = (format!("function{number}"), jits.last().unwrap());
        jit.add(&compiler.compile(&module(&name, number as i64)).unwrap()).unwrap();
        // SAFETY: this is the signature that was built.
        let code: extern "C" fn(&mut [u64; 8], u64) -> u64 = unsafe { jit.function(&name) }.unwrap();
        black_box(code(&mut [1; 8], 2));
    };
    add(0);
    let (panic_with_one, before) = (panic_time(), resident_bytes());
    let adding = microseconds(count, || (1..=count).for_each(add));
    let (bytes, panic) = ((resident_bytes() - before) / count, panic_time());
    let dropping = microseconds(count, || drop(jits));
    println!(
        "| {count} | {sharing} | `{level}` | {bytes} | {adding:.1} | {dropping:.2} | {:.2} |",
        panic / panic_with_one
    );
}

fn main() {
    if let [count, sharing, level] = &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        return print_row(count.parse().unwrap(), sharing, level);
    }
    println!(
        "| Functions | JITs | Level | Bytes each | Adding, µs each | Dropping, µs each | A panic, beside one function |"
    );
    for (sharing, level) in [("one", "-O0"), ("one", "-O2"), ("as many", "-O0")] {
        for count in ["10000", "100000"] {
            let status = Command::new(std::env::current_exe().unwrap()).args([count, sharing, level]).status();
            assert!(status.unwrap().success());
        }
    }
}
