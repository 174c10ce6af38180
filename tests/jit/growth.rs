//! Adding to a live JIT, redefining, removing, and compiling at the first call.

use crate::*;
use gisel::{Align, Data, ErrorKind, TrapCode, emit};
use gisel_x86_64::{Linker, Site, for_each_frame};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::SeqCst};

fn trap_of(jit: &Jit, name: &str) -> (TrapCode, Vec<u8>) {
    let f = function(jit, name);
    // SAFETY: the closure owns nothing.
    let trap = unsafe { jit.catch_traps(|| f(1)) }.unwrap_err();
    (trap.code, trap.site.function().to_vec())
}

fn reclaim(jit: &Jit) -> bool {
    // SAFETY: each test that calls this enters wherever it is in retired code.
    unsafe { jit.reclaim() }
}

/// Whether the JIT still has the code of the function `name` that calls `here`.
fn probe(jit: &Jit, name: &'static str) -> impl Fn() -> bool + use<> {
    extern "C" fn here(_: i64) -> i64 {
        let mut innermost = None;
        for_each_frame(|frame| _ = innermost.get_or_insert(frame.site().address()));
        innermost.unwrap() as i64
    }
    jit.define("here", here as *const ());
    add_caller(jit, name, "here").unwrap();
    let address = function(jit, name)(0) as usize / 2;
    move || Site::at(address).is_some_and(|site| site.function() == name.as_bytes())
}

#[test]
fn a_redefinition_reaches_earlier_callers_and_keeps_the_address() {
    let jit = &Linker::new().jit();
    add_sum(jit, "f", 1).unwrap();
    add_caller(jit, "g", "f").unwrap();
    add_llvm(jit, "@table = global ptr @f\n declare i64 @f(i64)").unwrap();
    let (f, g) = (function(jit, "f"), function(jit, "g"));
    assert_eq!(g(10), 22);
    add_sum(jit, "f", 5).unwrap();
    assert!(reclaim(jit));
    assert_eq!((f(10), g(10)), (15, 30));
    // SAFETY: that is the variable's type.
    assert_eq!(unsafe { *jit.address("table").unwrap().cast::<*const ()>() }, jit.address("f").unwrap());
}

#[test]
fn a_function_that_has_been_inlined_is_not_redefined() {
    let jit = &Linker::new().jit();
    let text = "define i64 @f(i64 %x) { ret i64 1 }\n define i64 @g(i64 %x) { %y = call i64 @f(i64 %x)\n ret i64 %y }";
    add_llvm(jit, text).unwrap();
    assert!(add_sum(jit, "f", 5).unwrap_err().to_string().contains("is defined already"));
    assert_eq!((function(jit, "f")(1), function(jit, "g")(1)), (1, 1));
}

#[test]
fn a_builders_external_function_is_not_inlined() {
    let jit = &Linker::new().jit();
    let body = |own: &mut Module, b: &mut Builder, x| {
        *own = module("f", |_, _, x| x).unwrap();
        call_of(own, b, "f", x)
    };
    add(jit, &module("g", body).unwrap(), true).unwrap();
    add_sum(jit, "f", 5).unwrap();
    assert_eq!(function(jit, "g")(1), 6);
}

#[test]
fn a_redefinition_reaches_the_callers_in_its_own_module() {
    for padding in [0, 1 << 20] {
        let jit = &Linker::new().jit();
        let text = format!(
            "@padding = global [{padding} x i8] zeroinitializer
            define dso_local i64 @f(i64 %x) noinline {{ ret i64 1 }}
            define dso_local i64 @address(i64 %x) {{ ret i64 ptrtoint (ptr @f to i64) }}
            define dso_local i64 @g(i64 %x) {{ %y = call i64 @f(i64 %x)\n ret i64 %y }}"
        );
        add_llvm(jit, &text).unwrap();
        add_sum(jit, "f", 5).unwrap();
        assert!(reclaim(jit));
        assert_eq!(function(jit, "g")(1), 6);
        assert_eq!(function(jit, "address")(0) as usize, jit.address("f").unwrap().addr());
    }
}

#[test]
fn variables_of_earlier_modules_are_shared_and_live_while_they_are_used() {
    let jit = &Linker::new().jit();
    let mut data = Module::new();
    data.define_data("total", Data::new(Type::I64, vec![7])).unwrap();
    add(jit, &data, false).unwrap();
    let accumulate = |module: &mut Module, b: &mut Builder, x| {
        let total = b.address_of(module.declare("total"));
        let sum = emit!(b, add(load(Type::I64, total, Align::ONE), x));
        b.store(sum, total, Align::ONE);
        sum
    };
    add(jit, &module("first", accumulate).unwrap(), false).unwrap();
    add(jit, &module("second", accumulate).unwrap(), true).unwrap();
    assert_eq!([function(jit, "first")(1), function(jit, "second")(2)], [8, 10]);
    assert!(add(jit, &data, false).unwrap_err().message().contains("`total` is defined already"));

    jit.remove("total").unwrap();
    assert!(reclaim(jit));
    add(jit, &data, false).unwrap();
    add(jit, &module("second", accumulate).unwrap(), true).unwrap();
    assert_eq!([function(jit, "first")(1), function(jit, "second")(2)], [11, 9]);
}

#[test]
fn thread_locals_weak_definitions_and_internal_names_across_modules() {
    let jit = &Linker::new().jit();
    let text = |own: &str, name: &str, number: i64| {
        format!(
            "{own}
            @count = linkonce_odr dso_local global i64 0
            define internal i64 @helper(i64 %x) noinline {{ ret i64 {number} }}
            define linkonce i64 @shared(i64 %x) {{ ret i64 {number}0 }}
            define i64 @{name}(i64 %x) {{
              %a = call i64 @helper(i64 0)
              %b = call i64 @shared(i64 0)
              %c = atomicrmw add ptr @count, i64 100 monotonic
              %d = atomicrmw add ptr @own, i64 1000 monotonic
              %e = add i64 %a, %b\n %f = add i64 %c, %d\n %g = add i64 %e, %f\n ret i64 %g
            }}"
        )
    };
    add_llvm(jit, &text("@own = thread_local global i64 5000", "first", 1)).unwrap();
    add_llvm(jit, &text("@own = external thread_local global i64", "second", 2)).unwrap();
    assert_eq!([function(jit, "first")(0), function(jit, "second")(0)], [5011, 6112]);
    let second = function(jit, "second");
    assert_eq!(std::thread::spawn(move || second(0)).join().unwrap(), 5212);
    assert_eq!(function(jit, "helper")(0), 2);
    assert!(add_caller(jit, "outsider", "helper").unwrap_err().message().contains("`helper` is not defined"));
}

#[test]
fn a_linked_module_grows_too_and_its_own_functions_stay() {
    let image = module("f", |_, b, x| b.add(x, 1)).unwrap();
    let jit = &Linker::new().link(&compiler(false).compile(&image).unwrap()).unwrap();
    add_caller(jit, "g", "f").unwrap();
    add(jit, &module("h", |_, b, x| b.libcall("g", &[x], &[Type::I64])[0]).unwrap(), false).unwrap();
    assert_eq!(function(jit, "h")(1), 4);
    assert!(add_sum(jit, "f", 2).unwrap_err().help().unwrap().contains("`Jit::add`"));
}

#[test]
fn a_failed_addition_changes_nothing() {
    let jit = &Linker::new().jit();
    add_sum(jit, "f", 1).unwrap();
    let text = "declare void @missing()
        define i64 @f(i64 %x) { ret i64 0 }
        define void @new() { call void @missing()\n ret void }";
    assert_eq!(add_llvm(jit, text).unwrap_err().kind(), ErrorKind::Link);
    assert_eq!((function(jit, "f")(1), jit.address("new")), (2, None));
}

#[test]
fn a_function_that_is_declared_or_removed_traps_until_it_is_defined() {
    let jit = &Linker::new().jit();
    jit.declare("later", &unary()).unwrap();
    add_caller(jit, "g", "later").unwrap();
    assert_eq!(trap_of(jit, "g"), (TrapCode::UNDEFINED_FUNCTION, b"later".into()));
    add_sum(jit, "later", 1).unwrap();
    jit.declare("later", &unary()).unwrap();
    assert_eq!(function(jit, "g")(1), 4);

    jit.remove("later").unwrap();
    assert!(reclaim(jit) && jit.address("later").is_none() && jit.remove("later").is_err());
    assert_eq!(trap_of(jit, "g"), (TrapCode::UNDEFINED_FUNCTION, b"later".into()));
    add_sum(jit, "later", 2).unwrap();
    assert_eq!(function(jit, "g")(1), 6);

    // With its callers gone, the name is free for any signature.
    ["later", "g"].into_iter().for_each(|name| jit.remove(name).unwrap());
    add_llvm(jit, "define void @later() { ret void }").unwrap();
}

#[test]
fn retired_code_is_freed_only_after_the_threads_that_had_entered_leave() {
    let jit = &Linker::new().jit();
    let is_there = probe(jit, "retired_by_redefinition");
    let earlier = jit.enter();
    add_sum(jit, "retired_by_redefinition", 1).unwrap();
    assert!(!reclaim(jit) && is_there());
    let _later = jit.enter();
    drop(earlier);
    assert!(reclaim(jit) && !is_there());
}

#[test]
fn removing_functions_that_call_one_another_frees_them() {
    let jit = &Linker::new().jit();
    let is_there = probe(jit, "retired_by_removal");
    jit.declare("odd", &unary()).unwrap();
    add_caller(jit, "even", "odd").unwrap();
    add_caller(jit, "odd", "even").unwrap();
    ["even", "odd", "retired_by_removal"].into_iter().for_each(|name| jit.remove(name).unwrap());
    assert!(reclaim(jit) && !is_there());
    add_llvm(jit, "define void @even() { ret void }\n define void @odd() { ret void }").unwrap();
}

#[test]
fn constructors_run_once_and_destructors_in_the_opposite_order() {
    static LOG: AtomicI64 = AtomicI64::new(0);
    extern "C" fn note(digit: i64) {
        LOG.store(10 * LOG.load(SeqCst) + digit, SeqCst);
    }
    let jit = Linker::new().define("note", note as *const ()).jit();
    for digit in [1, 3] {
        let text = format!(
            "@llvm.global_ctors = appending global [1 x {{i32, ptr, ptr}}] [{{i32, ptr, ptr}} {{i32 9, ptr @up, ptr null}}]
            @llvm.global_dtors = appending global [1 x {{i32, ptr, ptr}}] [{{i32, ptr, ptr}} {{i32 9, ptr @down, ptr null}}]
            declare void @note(i64)
            define internal void @up() {{ call void @note(i64 {digit})\n ret void }}
            define internal void @down() {{ call void @note(i64 {})\n ret void }}",
            digit + 1
        );
        add_llvm(&jit, &text).unwrap();
        // SAFETY: the module is sound.
        unsafe { jit.initialize() };
        assert!(reclaim(&jit));
    }
    drop(jit);
    assert_eq!(LOG.load(SeqCst), 1342);
}

#[test]
fn a_lazy_function_is_compiled_once_and_gets_all_its_arguments() {
    type Many = extern "C" fn(i64, i64, i64, i64, i64, i64, i64, f64, f64, f64, f64, f64, f64, f64, f64, f64) -> f64;
    let types = [[Type::I64; 7].as_slice(), &[Type::F64; 9]].concat();
    let signature = Signature::new(&types, &[Type::F64]);
    let (jit, compiles) = (&Linker::new().jit(), Arc::new(AtomicUsize::new(0)));
    let (own_signature, count) = (signature.clone(), compiles.clone());
    let compile = move |jit: &Jit| {
        count.fetch_add(1, SeqCst);
        let mut function = Function::with_signature(&own_signature);
        let b = &mut Builder::new(&mut function);
        let zero = b.float(Type::F64, 0.0);
        let digits = (0..types.len()).fold(zero, |sum, index| {
            let x = b.parameter(index);
            let x = if b.ty(x).is_float() { x } else { b.sitofp(Type::F64, x) };
            emit!(b, fadd(fmul(sum, 4.0), x))
        });
        b.ret(&[digits]);
        let mut module = Module::new();
        module.define("many", function)?;
        add(jit, &module, true)
    };
    jit.add_lazily("many", &signature, compile).unwrap();
    // SAFETY: that is its signature.
    let many: Many = unsafe { jit.function("many") }.unwrap();
    assert_eq!(compiles.load(SeqCst), 0);
    let start = std::sync::Barrier::new(4);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                let expected = i64::from_str_radix("1231231231231231", 4).unwrap() as f64;
                assert_eq!(many(1, 2, 3, 1, 2, 3, 1, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0), expected);
            });
        }
    });
    assert_eq!(compiles.load(SeqCst), 1);
}

#[test]
fn a_lazy_function_gets_the_widest_vectors_and_the_registers_of_any_convention() {
    let registers = (0..12).map(|at| format!("i64 %r{at}")).collect::<Vec<_>>().join(", ");
    let callee = format!(
        "define preserve_nonecc i64 @callee({registers}, <8 x i64> %v) {{
          %top = extractelement <8 x i64> %v, i32 7
          %middle = extractelement <8 x i64> %v, i32 3
          %a = add i64 %top, %middle\n %b = add i64 %r10, %r11\n %c = add i64 %a, %b\n ret i64 %c
        }}"
    );
    let arguments = (1..=12).map(|number| format!("i64 {number}")).collect::<Vec<_>>().join(", ");
    let caller = format!(
        "declare preserve_nonecc i64 @callee({registers}, <8 x i64>)
        define i64 @caller(i64 %x) {{
          %v = insertelement <8 x i64> splat (i64 100), i64 %x, i32 7
          %y = call preserve_nonecc i64 @callee({arguments}, <8 x i64> %v)\n ret i64 %y
        }}"
    );
    let types = [[Type::I64; 12].as_slice(), &[Type::I64.vector(8)]].concat();
    let signature = Signature::new(&types, &[Type::I64]).with(gisel::Attributes::PRESERVE_NONE);
    let jit = &Linker::new().jit();
    jit.add_lazily("callee", &signature, move |jit| add_llvm(jit, &callee)).unwrap();
    add_llvm(jit, &caller).unwrap();
    assert_eq!(function(jit, "caller")(1000), 1123);
}

#[test]
fn a_lazy_compile_that_fails_makes_the_call_trap() {
    let jit = &Linker::new().jit();
    jit.add_lazily("fails", &unary(), |jit| add_caller(jit, "fails", "missing")).unwrap();
    jit.add_lazily("forgets", &unary(), |_| Ok(())).unwrap();
    jit.add_lazily("panics", &unary(), |_| std::panic::resume_unwind(Box::new(()))).unwrap();
    for (name, cause) in [("fails", "`missing` is not defined"), ("forgets", "has not defined"), ("panics", "panicked")]
    {
        assert_eq!(trap_of(jit, name), (TrapCode::UNDEFINED_FUNCTION, name.into()));
        assert!(jit.take_lazy_error().unwrap().message().contains(cause));
        assert_eq!(trap_of(jit, name).0, TrapCode::UNDEFINED_FUNCTION);
        assert!(jit.take_lazy_error().is_none());
    }
}

#[test]
fn small_functions_share_pages_that_are_never_writable() {
    let jits: Vec<Jit> = (0..2).map(|_| Linker::new().jit()).collect();
    let mut pages = std::collections::BTreeSet::new();
    for number in 0..2000 {
        let (jit, name) = (&jits[number % 2], format!("f{number}"));
        add_sum(jit, &name, number as i64).unwrap();
        assert_eq!(function(jit, &name)(1), number as i64 + 1);
        pages.insert(jit.address(name).unwrap().addr() / 4096);
    }
    assert!(pages.len() < 1000, "{} pages", pages.len());
    // A shared mapping could be the writable alias of an executable one.
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(![" rwx", " r-xs"].iter().any(|access| maps.contains(access)), "{maps}");
}

#[test]
fn panics_and_exceptions_pass_through_added_functions() {
    extern "C-unwind" fn fail(x: i64) -> i64 {
        std::panic::resume_unwind(Box::new(x))
    }
    let jit = &Linker::new().define("f0", fail as *const ()).jit();
    (0..50).for_each(|number| add_caller(jit, &format!("f{}", number + 1), &format!("f{number}")).unwrap());
    let f = function(jit, "f50");
    // SAFETY: nothing traps.
    let caught = std::panic::catch_unwind(|| unsafe { jit.catch_traps(|| f(7)) }.is_ok());
    assert_eq!(caught.unwrap_err().downcast_ref(), Some(&7i64));

    let text = std::fs::read(tools::root().join("tests/files/run/unwinding.gmir")).unwrap();
    add(jit, &gisel::text::parse(&text, TARGET.vocabulary()).unwrap(), true).unwrap();
    // SAFETY: that is its signature.
    assert_eq!(unsafe { jit.function::<extern "C" fn() -> i32>("main") }.unwrap()(), 0);
}
