//! A call is checked against its callee, whichever of the two comes first, and wherever they are.

use crate::*;
use gisel::{Attributes, Flags};
use gisel_x86_64::Linker;

const WRONG: &str =
    "`halve` has the signature (f64) -> (f64), and is called as (i64, i64) -> (i64) (in function `caller`)";

fn halve() -> Function {
    let mut function = Function::new(&[Type::F64], &[Type::F64]);
    let b = &mut Builder::new(&mut function);
    gisel::emit!(b, ret(&[fmul(parameter(0), 0.5)]));
    function
}

fn wrong_caller(module: &mut Module) -> Function {
    let mut function = Function::with_signature(&unary());
    let mut b = Builder::new(&mut function);
    let (x, callee) = (b.parameter(0), b.address_of(module.declare("halve")));
    let results = b.call(callee, &[x, x], &[Type::I64]);
    b.ret(&results);
    function
}

#[test]
fn in_one_module() {
    let mut callee_first = Module::new();
    callee_first.define("halve", halve()).unwrap();
    let caller = wrong_caller(&mut callee_first);
    assert_eq!(callee_first.define("caller", caller).unwrap_err().to_string(), WRONG);

    let mut caller_first = Module::new();
    let caller = wrong_caller(&mut caller_first);
    caller_first.define("caller", caller).unwrap();
    assert_eq!(caller_first.define("halve", halve()).unwrap_err().to_string(), WRONG);
    assert_eq!(caller_first.declare_function("halve", &halve().signature().unwrap()).unwrap_err().to_string(), WRONG);

    let mut recursive = Module::new();
    let caller = wrong_caller(&mut recursive);
    assert!(recursive.define("halve", caller).unwrap_err().message().contains("(i64) -> (i64), and is called as"));

    let mut declared = Module::new();
    declared.declare_function("halve", &unary()).unwrap();
    assert!(declared.define("halve", halve()).unwrap_err().message().contains("has both the signatures"));
}

#[test]
fn across_the_modules_of_a_jit() {
    let jit = Linker::new().jit();
    add_llvm(&jit, "define double @halve(double %x) { ret double %x }").unwrap();
    let mut module = Module::new();
    let caller = wrong_caller(&mut module);
    module.define("caller", caller).unwrap();
    assert_eq!(add(&jit, &module, false).unwrap_err().to_string(), WRONG);
    assert!(jit.address("caller").is_none());
    let error = add_sum(&jit, "halve", 1).unwrap_err();
    assert!(error.message().contains("cannot become (i64) -> (i64)"), "{error}");
}

#[test]
fn conventions_and_variable_arguments_count() {
    let verdict = |attributes: Attributes, flags: Flags, count: usize| {
        let body = |module: &mut Module, b: &mut Builder, x| {
            let callee = b.address_of(module.declare_function("g", &unary().with(attributes)).unwrap());
            b.set_flags(flags);
            b.call(callee, &vec![x; count], &[Type::I64])[0]
        };
        module("f", body).is_ok()
    };
    assert!(verdict(Attributes::VARIADIC, Flags::VARIADIC, 3) && verdict(Attributes::TAILCC, Flags::TAILCC, 1));
    assert!(!verdict(Attributes::VARIADIC, Flags::VARIADIC, 0) && !verdict(Attributes::VARIADIC, Flags::empty(), 1));
    assert!(!verdict(Attributes::TAILCC, Flags::empty(), 1) && !verdict(Attributes::empty(), Flags::WIN64, 1));
}

#[test]
fn an_indirect_call_is_checked_against_the_signature_that_it_is_given() {
    let body = |_: &mut Module, b: &mut Builder, x| {
        let callee = b.inttoptr(Type::PTR, x);
        b.call_as(&unary(), callee, &[callee])[0]
    };
    let message = "a function with the signature (i64) -> (i64) is called as (ptr) -> (i64)";
    assert_eq!(module("f", body).unwrap_err().message(), message);
}
