//! What follows from the one declaration.
#![allow(unsafe_code)]

use gisel::interpret::{Datum, Interpreter};
use gisel::*;
use gisel_cbrt::{Roots, opencl_plugin, plugin};
use gisel_check::Checker;
use gisel_dxil::Dxil;
use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};
use gisel_spirv::Spirv;
use gisel_x86_64::{Linker, X86_64};

fn types() -> impl Iterator<Item = Type> {
    Type::FLOATS.into_iter().flat_map(|format| [format, format.vector(3), format.vector(4), format.vector(8)])
}

fn count(module: &Module, target: &dyn Target) -> usize {
    text::print(module, target.vocabulary()).matches("G_FCBRT").count()
}

/// The bits of the value of type `ty` whose lanes are the first of `lanes`.
fn bits(ty: Type, lanes: [f64; 8]) -> BigUint {
    let mut function = Function::default();
    let mut b = Builder::new(&mut function);
    let lanes = lanes.map(|lane| b.float(ty.element(), lane));
    lanes[..ty.lanes() as usize]
        .iter()
        .rfold(BigUint::ZERO, |all, &lane| all << ty.bits() | function.constant_bits(lane).unwrap())
}

const ROOTS: [f64; 8] = [-3.0, 0.5, 2.0, -0.0, f64::INFINITY, 1.25, 0.0, 5.0];

#[test]
fn it_parses_prints_and_runs_on_x86_64_in_every_format() {
    let target = X86_64::new().with_plugin(plugin());
    for (ty, optimize) in types().flat_map(|ty| [(ty, false), (ty, true)]) {
        let source = format!(
            "gmir 2\n\nfunction @f -> () {{\nbb.0:\n  %0:ptr = G_ENTRY\n  %1:{ty} = G_LOAD %0, 1\n  \
             %2:{ty} = G_FCBRT %1\n  G_STORE %2, %0, 1\n  G_RETURN\n}}\n"
        );
        let module = text::parse(source.as_bytes(), target.vocabulary()).unwrap();
        assert_eq!(text::print(&module, target.vocabulary()), source);

        let jit = Linker::new().link(&Compiler::new(&target).optimize(optimize).compile(&module).unwrap()).unwrap();
        // SAFETY: that is its signature.
        let f: extern "C" fn(*mut u8) = unsafe { jit.function("f") }.unwrap();
        let mut buffer = bits(ty, ROOTS.map(|root| root.powi(3))).to_bytes_le();
        buffer.resize(ty.bytes() as usize, 0);
        f(buffer.as_mut_ptr());
        let [actual, expected] = [BigUint::from_bytes_le(&buffer), bits(ty, ROOTS)].map(|all| Datum::new(ty, all).0);
        for (actual, expected) in actual.into_iter().flatten().zip(expected.into_iter().flatten()) {
            // glibc's roots are within an ulp, even of a perfect cube.
            let low = actual.clone().min(expected.clone());
            let high = actual.max(expected);
            assert!(&high - &low <= 1u8.into(), "{ty}: {low:#x} and {high:#x}");
        }
    }
}

#[test]
fn it_folds_in_every_format() {
    let target = X86_64::new().with_plugin(plugin());
    for ty in types() {
        let mut module = Module::new();
        let mut function = Function::new(&[], &[ty]);
        let b = &mut Builder::new(&mut function);
        let cubes = b.bits(ty, &bits(ty, ROOTS.map(|root| root.powi(3))));
        emit!(b, ret(&[fcbrt(cubes)]));
        module.define("f", function).unwrap();
        let folded = Compiler::new(&target).optimize(true).run_until(&module, Stage::Combine).unwrap();
        assert_eq!((count(&module, &target), count(&folded, &target)), (1, 0));
        assert_eq!(Interpreter::new(&folded).call("f", &[]).unwrap(), [Datum::new(ty, bits(ty, ROOTS))]);
    }
}

#[test]
fn it_is_read_from_llvm_ir_and_verified() {
    let target = X86_64::new().with_plugin(plugin());
    let read = |ty: &str, callee: &str| {
        let source = format!("define {ty} @f({ty} %x) {{\n  %y = call {ty} @{callee}({ty} %x)\n  ret {ty} %y\n}}");
        gisel_llvm::read(source.as_bytes(), target.vocabulary())?.into_module()
    };
    assert_eq!(count(&read("<3 x half>", "llvm.cbrt.v3f16").unwrap(), &target), 1);
    assert_eq!(read("i32", "llvm.cbrt.i32").unwrap_err().message(), "G_FCBRT needs a type that is Float, not i32");
}

/// A compute shader that takes the root of the first element of a buffer.
fn shader() -> Module {
    let mut module = Module::new();
    let mut function = Function::new(&[], &[]);
    let buffer = Storage::Resource(Resource::new(ResourceKind::Structured, 0, 0).writable());
    let numbers = buffer.declare(&mut module, "numbers", DataType::array(Type::F32.into(), 0)).unwrap();
    let b = &mut Builder::new(&mut function);
    let address = b.address_of(numbers);
    emit!(b, store(fcbrt(load(Type::F32, address, Align::ONE)), address, Align::ONE));
    b.ret(&[]);
    EntryPoint::compute([1, 1, 1]).define(&mut module, "main", function).unwrap();
    module
}

#[test]
fn one_line_selects_opencls_instruction() {
    let target = Spirv::opencl().with_plugin(opencl_plugin());
    let source = b"target triple = \"spirv64\"\ndefine spir_kernel void @k(ptr addrspace(1) %p, <4 x double> %x) {
        %y = call <4 x double> @llvm.cbrt.v4f64(<4 x double> %x)
        store <4 x double> %y, ptr addrspace(1) %p
        ret void\n}";
    let words = gisel_spirv::compile(Compiler::new(&target), &gisel_llvm::read(source, target.vocabulary()).unwrap());
    assert_eq!(gisel_spirv::listing(&words.unwrap()).unwrap().matches(" cbrt ").count(), 1);
}

#[test]
fn one_lowering_serves_vulkan_and_dxil() {
    let vulkan = Spirv::vulkan().with_plugin(plugin());
    let dxil = Dxil::new().with_plugin(plugin());
    let listing = gisel_spirv::listing(&gisel_spirv::compile(Compiler::new(&vulkan), &shader()).unwrap()).unwrap();
    assert!(listing.contains(" Log2 ") && listing.contains(" Exp2 "), "{listing}");
    let listing = gisel_dxil::compile(Compiler::new(&dxil), &shader()).unwrap()[0].to_string();
    assert!(listing.contains("@dx.op.unary.f32(i32 23,") && listing.contains("@dx.op.unary.f32(i32 21,"), "{listing}");

    for target in [&vulkan as &dyn Target, &dxil] {
        let report = Checker::new(target).only("G_FCBRT").legalizer();
        report.assert_ok();
        assert!(report.outcomes().iter().any(|outcome| outcome.part == "lower G_FCBRT" && outcome.compared > 0));
    }
}

#[test]
fn the_lowering_is_within_two_ulps() {
    let mut module = Module::new();
    let mut function = Function::new(&[Type::F32], &[Type::F32]);
    let b = &mut Builder::new(&mut function);
    emit!(b, ret(&[fcbrt(parameter(0))]));
    module.define("f", function).unwrap();
    let lowered = Compiler::new(&Spirv::vulkan().with_plugin(plugin())).run_until(&module, Stage::Legalize).unwrap();
    let mut interpreter = Interpreter::new(&lowered);
    for x in (0..0x7f80_0000)
        .step_by(0x12_3457)
        .chain([0x7f80_0000])
        .flat_map(|bits| [bits, bits | 1 << 31])
        .map(f32::from_bits)
    {
        let root = interpreter.call("f", &[Datum::new(Type::F32, x.to_bits())]).unwrap()[0].bits(Type::F32).unwrap();
        assert!(u32::try_from(root).unwrap().abs_diff((f64::from(x).cbrt() as f32).to_bits()) <= 2, "{x:e}");
    }
}
