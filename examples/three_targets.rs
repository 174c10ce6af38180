//! Builds one function with a tangent and a class test, and compiles it for x86-64, SPIR-V and DXIL.
//!
//! `cargo run --example three_targets FOLDER` writes the three files there.

use gisel::{Align, Builder, Compiler, DataType, FpClass, Function, Module, Result, SymbolId, Type, emit};
use gisel_dxil::Dxil;
use gisel_shader::opcodes::InvocationOps;
use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};
use gisel_spirv::Spirv;
use gisel_x86_64::X86_64;

/// `tan(x)`, with 0 in place of a NaN or an infinity. It knows nothing of any target.
fn safe_tan() -> Function {
    let mut function = Function::new(&[Type::F32], &[Type::F32]);
    let b = &mut Builder::new(&mut function);
    let tangent = emit!(b, ftan(parameter(0)));
    emit!(b, ret(&[select(is_fpclass(tangent, FpClass::FINITE), tangent, 0.0)]));
    function
}

/// Adds a compute shader that applies `callee` to each float of the buffer at binding 0.
fn add_shader(module: &mut Module, callee: SymbolId) -> Result<SymbolId> {
    let storage = Storage::Resource(Resource::new(ResourceKind::Structured, 0, 0).writable());
    let angles = storage.declare(module, "angles", DataType::array(Type::F32.into(), 0))?;
    let mut function = Function::new(&[], &[]);
    let b = &mut Builder::new(&mut function);
    let address = emit!(b, ptr_add(address_of(angles), mul(thread_id(Type::I64, 0), 4)));
    let results = emit!(b, call(address_of(callee), &[load(Type::F32, address, Align::ONE)], &[Type::F32]));
    b.store(results[0], address, Align::ONE);
    b.ret(&[]);
    EntryPoint::compute([4, 1, 1]).define(module, "main", function)
}

/// The name and the contents of the file for each target.
pub fn files() -> Result<[(&'static str, Vec<u8>); 3]> {
    let mut module = Module::new();
    let function = module.define("safe_tan", safe_tan())?;
    let object = Compiler::new(&X86_64::new()).compile(&module)?.to_elf()?;

    add_shader(&mut module, function)?;
    let words = gisel_spirv::compile(Compiler::new(&Spirv::vulkan()), &module)?;
    let shaders = gisel_dxil::compile(Compiler::new(&Dxil::for_triple("dxil-pc-shadermodel6.0-compute")?), &module)?;
    let spirv = words.into_iter().flat_map(u32::to_le_bytes).collect();
    Ok([("safe_tan.o", object), ("safe_tan.spv", spirv), ("safe_tan.dxil", shaders[0].to_container())])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).map_or_else(std::env::temp_dir, Into::into);
    for (name, bytes) in files()? {
        std::fs::write(folder.join(name), &bytes)?;
        println!("{}: {} bytes", folder.join(name).display(), bytes.len());
    }
    Ok(())
}
