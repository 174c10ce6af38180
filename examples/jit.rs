//! Builds `tan(x)`, with 0 in place of a NaN, compiles it in this process and calls it.

use gisel::{Builder, Compiler, Function, Module, Type};
use gisel_x86_64::{Linker, X86_64};

fn main() -> gisel::Result<()> {
    let mut function = Function::new(&[Type::F64], &[Type::F64]);
    let mut b = Builder::new(&mut function);
    let x = b.parameter(0);
    let tangent = b.ftan(x);
    let is_number = b.isfinite(tangent);
    let result = b.select(is_number, tangent, 0.0);
    b.ret(&[result]);

    let mut module = Module::new();
    module.define("safe_tan", function)?;
    let jit = Linker::new().link(&Compiler::new(&X86_64::host()).compile(&module)?)?;

    // SAFETY: this is the signature that was built above, and `jit` outlives the calls.
    #[allow(unsafe_code)]
    let safe_tan: extern "C" fn(f64) -> f64 = unsafe { jit.function("safe_tan") }.expect("it is defined");
    for x in [0.0, 1.0, f64::INFINITY] {
        println!("safe_tan({x}) = {}", safe_tan(x));
    }
    Ok(())
}
