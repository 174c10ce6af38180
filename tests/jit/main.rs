//! The JIT as a language implementer uses it. `PROGRAMS` says how many random programs each property test tries.

#![allow(unsafe_code)]

mod debuggers;
mod growth;
mod signatures;
mod stack_maps;
mod tail_calls;
mod threads;
#[path = "../tools/mod.rs"]
mod tools;
mod traps;
mod variables;

use gisel::{Builder, Compiler, Function, Module, Program, Result, Signature, Target, Type, Value};
use gisel_x86_64::{Jit, X86_64};
use std::sync::LazyLock;

static TARGET: LazyLock<X86_64> = LazyLock::new(X86_64::host);
const LEVELS: [bool; 2] = [false, true];

type Unary = extern "C-unwind" fn(i64) -> i64;

fn unary() -> Signature {
    Signature::new(&[Type::I64], &[Type::I64])
}

fn programs(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("PROGRAMS").map_or(default, |count| count.parse().unwrap())
}

fn compiler(optimize: bool) -> Compiler<'static, X86_64> {
    Compiler::new(&*TARGET).optimize(optimize)
}

fn add(jit: &Jit, program: &impl Program, optimize: bool) -> Result<()> {
    jit.add(&compiler(optimize).compile(program)?)
}

fn add_llvm(jit: &Jit, text: &str) -> Result<()> {
    add(jit, &gisel_llvm::read(text.as_bytes(), TARGET.vocabulary())?, true)
}

/// A module whose function `name` returns what `body` makes of its one parameter.
fn module(name: &str, body: impl FnOnce(&mut Module, &mut Builder, Value) -> Value) -> Result<Module> {
    let mut module = Module::new();
    let mut function = Function::with_signature(&unary());
    let mut b = Builder::new(&mut function);
    let x = b.parameter(0);
    let y = body(&mut module, &mut b, x);
    b.ret(&[y]);
    module.define(name, function).map(|_| module)
}

/// Builds a call of the unary function `name`.
fn call_of(module: &mut Module, b: &mut Builder, name: &str, x: Value) -> Value {
    let callee = b.address_of(module.declare(name));
    b.call(callee, &[x], &[Type::I64])[0]
}

/// Adds `name(x) = x + addend`.
fn add_sum(jit: &Jit, name: &str, addend: i64) -> Result<()> {
    add(jit, &module(name, |_, b, x| b.add(x, addend))?, false)
}

/// Adds `name(x) = 2 * callee(x)`.
fn add_caller(jit: &Jit, name: &str, callee: &str) -> Result<()> {
    let body = |module: &mut Module, b: &mut Builder, x| {
        let y = call_of(module, b, callee, x);
        b.mul(y, 2)
    };
    add(jit, &module(name, body)?, true)
}

#[track_caller]
fn function(jit: &Jit, name: &str) -> Unary {
    // SAFETY: the tests ask only for functions with this signature, and keep their JITs.
    unsafe { jit.function(name) }.unwrap()
}
