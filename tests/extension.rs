//! This crate is not the framework. It declares opcodes of its own, and runs them.

#![allow(unsafe_code)]

use gisel::interpret::{Datum, Interpreter};
use gisel::{Builder, Compiler, Function, Module, Plugin, Stage, Target, Type, opcodes, text};
use gisel_x86_64::{Linker, X86_64};

opcodes! {
    /// The opcodes of this crate.
    pub static OWN: trait Own;

    /// The mean of `a` and `b`, rounded down, with no overflow.
    G_UAVERAGE<T: Int>(a: T, b: T) -> T { lanewise, commutative, eval = add(and(a, b), lshr(xor(a, b), 1)) }
    /// The cube root of `x`.
    G_FCBRT<F: Float>(x: F) -> F {
        lanewise, strict, llvm = "llvm.cbrt", libm = "cbrt", primitive = |lane| lane.unary(f64::cbrt),
    }
}

#[test]
fn an_opcode_is_built_interpreted_and_run_from_its_meaning() {
    let mut function = Function::new(&[Type::I128; 2], &[Type::I128]);
    let mut b = Builder::new(&mut function);
    let (x, y) = (b.parameter(0), b.parameter(1));
    let mean = b.uaverage(x, y);
    b.ret(&[mean]);
    let mut module = Module::new();
    module.define("mean", function).unwrap();

    let jit = Linker::new().link(&Compiler::new(&X86_64::new()).compile(&module).unwrap()).unwrap();
    // SAFETY: that is its signature.
    let mean: extern "C" fn(u128, u128) -> u128 = unsafe { jit.function("mean") }.unwrap();
    for (x, y) in [(0, 1), (u128::MAX, u128::MAX - 2), (1 << 64, 7)] {
        assert_eq!(mean(x, y), x.midpoint(y));
        let interpreted = Interpreter::new(&module).call("mean", &[x, y].map(|bits| Datum::new(Type::I128, bits)));
        assert_eq!(interpreted.unwrap(), [Datum::new(Type::I128, x.midpoint(y))]);
    }
}

#[test]
fn an_opcode_is_read_printed_folded_and_called_for_each_lane() {
    let target = X86_64::new().with_plugin(Plugin::new().with_opcodes(OWN));
    let source = b"define void @roots(ptr %p) {
        %x = load <3 x float>, ptr %p
        %roots = call <3 x float> @llvm.cbrt.v3f32(<3 x float> %x)
        %two = call <3 x float> @llvm.cbrt.v3f32(<3 x float> splat (float 8.0))
        %sum = fadd <3 x float> %roots, %two
        store <3 x float> %sum, ptr %p
        ret void
    }";
    let (program, compiler) =
        (gisel_llvm::read(source, target.vocabulary()).unwrap(), Compiler::new(&target).optimize(true));
    let printed = text::print(&compiler.run_until(&program, Stage::Combine).unwrap(), target.vocabulary());
    assert_eq!(printed.matches("G_FCBRT").count(), 1, "{printed}");

    let module = text::parse(printed.as_bytes(), target.vocabulary()).unwrap();
    let jit = Linker::new().link(&compiler.compile(&module).unwrap()).unwrap();
    // SAFETY: that is its signature.
    let roots: extern "C" fn(&mut [f32; 3]) = unsafe { jit.function("roots") }.unwrap();
    let mut lanes = [27.0, -1.0, 0.125];
    roots(&mut lanes);
    assert_eq!(lanes, [5.0, 1.0, 2.5]);
}
