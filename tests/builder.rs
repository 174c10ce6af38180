//! The library as a language implementer uses it: the builder, the JIT and the cost query.

#![allow(unsafe_code)]

use gisel::generic::*;
use gisel::*;
use gisel_x86_64::{Jit, Linker, VectorLibrary, X86_64};

/// A module whose function `f` returns what `body` makes of its one parameter.
fn module(parameter: Type, result: Type, body: impl FnOnce(&mut Builder, Value) -> Value) -> Result<Module> {
    let mut function = Function::new(&[parameter], &[result]);
    let mut b = Builder::new(&mut function);
    let x = b.parameter(0);
    let y = body(&mut b, x);
    b.ret(&[y]);
    let mut module = Module::new();
    module.define("f", function).map(|_| module)
}

fn link(linker: &Linker, module: &Module) -> Result<Jit> {
    linker.link(&Compiler::new(&X86_64::host()).compile(module)?)
}

#[test]
fn the_named_class_tests_are_those_of_c() {
    let tests = |b: &mut Builder, x| {
        let answers =
            [b.isnan(x), b.isinf(x), b.isfinite(x), b.isnormal(x), b.issubnormal(x), b.iszero(x), b.issignaling(x)];
        answers.into_iter().fold(b.fpclassify(x), |all, answer| emit!(b, or(shl(all, 1), zext(Type::I32, answer))))
    };
    let jit = link(&Linker::new(), &module(Type::F64, Type::I32, tests).unwrap()).unwrap();
    // SAFETY: that is its signature.
    let f: extern "C" fn(f64) -> u32 = unsafe { jit.function("f") }.unwrap();
    let signalling = f64::from_bits(0x7ff0_0000_0000_0001);
    let results = [f64::NAN, signalling, f64::NEG_INFINITY, -0.0, 5e-324, 1.0].map(|x| (f(x) >> 7, f(x) & 127));
    assert_eq!(
        results,
        [(0, 0b1000000), (0, 0b1000001), (1, 0b0100000), (2, 0b0010010), (3, 0b0010100), (4, 0b0011000)]
    );
}

#[test]
fn misuse_is_an_error() {
    let message = |result: Result<Module>| result.unwrap_err().to_string();
    assert!(message(module(Type::I32, Type::I32, |b, x| b.ftan(x))).contains("G_FTAN needs a type that is Float"));
    let two = |b: &mut Builder, x: Value| b.build(G_FTAN, [Type::F32], &[x.into(), x.into()])[0];
    assert!(message(module(Type::F32, Type::F32, two)).contains("2 operands"));
    let mask = FpClass::from_bits_retain(1024);
    assert!(message(module(Type::F32, Type::I1, |b, x| b.is_fpclass(x, mask))).contains("from 0 to 1023"));
    assert!(message(module(Type::F32, Type::F32, |b, _| b.parameter(1))).contains("no parameter 1"));
}

#[test]
fn costs_tell_native_from_expanded_from_libcall() {
    let (target, four) = (X86_64::new(), Type::F32.vector(4));
    assert_eq!(target.cost(G_FADD, four), Cost::Native);
    assert_eq!(target.cost(G_FADD, Type::F32.vector(8)), Cost::Expanded(2));
    assert_eq!(target.cost(G_FADD, Type::F128), Cost::Libcall(1));
    assert_eq!(target.cost(G_FTAN, four), Cost::Libcall(4));
    assert_eq!(target.cost(G_FTAN, Type::I32), Cost::Unsupported);
    assert!(matches!(target.cost(G_CTPOP, Type::I32), Cost::Expanded(5..)));
    assert_eq!(X86_64::new().with_features("+popcnt").unwrap().cost(G_CTPOP, Type::I32), Cost::Native);
    assert_eq!(target.with_vector_library(VectorLibrary::Libmvec).cost(G_FTAN, four), Cost::Libcall(1));
}

#[test]
fn imports_are_found_at_any_distance_and_no_page_is_writable_and_executable() {
    extern "C" fn triple(x: i64) -> i64 {
        3 * x
    }
    let module = module(Type::I64, Type::I64, |b, x| b.libcall("triple", &[x], &[Type::I64])[0]).unwrap();
    let missing = link(&Linker::new(), &module).err().unwrap();
    assert!(missing.kind() == ErrorKind::Link && missing.to_string().contains("triple"), "{missing}");

    let jit = link(Linker::new().define("triple", triple as *const ()), &module).unwrap();
    // SAFETY: that is its signature.
    let f: extern "C" fn(i64) -> i64 = unsafe { jit.function("f") }.unwrap();
    assert!((f as usize).abs_diff((triple as *const ()).addr()) > 1 << 32);
    assert_eq!(f(14), 42);
    assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains(" rwx"));
}

#[test]
fn a_constant_that_nothing_uses_is_verified() {
    let mut function = Function::new(&[], &[]);
    let mut b = Builder::new(&mut function);
    b.build(gisel::generic::G_CONSTANT, [Type::I128], &[gisel::Operand::Wide(7)]);
    b.ret(&[]);
    assert!(Module::new().define("f", function).is_err());
}
