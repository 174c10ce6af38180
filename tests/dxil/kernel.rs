//! Compute shaders that map each record of one buffer to a record of another.

use crate::{cpu, triple};
use gisel::*;
use gisel_dxil::{Dxil, Shader};
use gisel_shader::opcodes::*;
use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};

pub struct Kernel {
    pub module: Module,
    /// The bytes in a record of the input, and in one of the output.
    sizes: [usize; 2],
}

impl Kernel {
    /// Adds an entry point to `module`. `body` gets the addresses of the two records.
    pub fn new(mut module: Module, sizes: [usize; 2], body: impl FnOnce(&mut Builder, Value, Value)) -> Kernel {
        let resources = [Resource::new(ResourceKind::Bytes, 0, 0), Resource::new(ResourceKind::Bytes, 0, 1).writable()];
        let mut function = Function::new(&[], &[]);
        let b = &mut Builder::new(&mut function);
        let [from, to] = [0, 1].map(|at| {
            let words = DataType::array(Type::I32.into(), 0);
            let buffer = Storage::Resource(resources[at]).declare(&mut module, ["input", "output"][at], words).unwrap();
            emit!(b, ptr_add(address_of(buffer), mul(thread_id(Type::I64, 0), sizes[at] as i64)))
        });
        body(b, from, to);
        b.ret(&[]);
        EntryPoint::compute([1, 1, 1]).define(&mut module, "main", function).unwrap();
        Kernel { module, sizes }
    }

    /// The kernel whose output records are the results of `body`, 32 bytes apart, for an input of type `ty`.
    pub fn mapping(ty: Type, results: usize, body: impl FnOnce(&mut Builder, Value) -> Vec<Value>) -> Kernel {
        Kernel::new(Module::new(), [32, 32 * results], |b, from, to| {
            let x = b.load(ty, from, Align::ONE);
            for (at, result) in (0..).step_by(32).zip(body(b, x)) {
                emit!(b, store(result, offset(to, at), Align::ONE));
            }
        })
    }

    pub fn compile(&self, model: u32, optimize: bool) -> Result<Shader> {
        let target = Dxil::for_triple(&triple(model, "compute"))?;
        gisel_dxil::compile(Compiler::new(&target).optimize(optimize), &self.module)
            .map(|mut shaders| shaders.remove(0))
    }

    /// The output of the shader in `disassembly` for the records in `input`.
    pub fn run(&self, disassembly: &str, input: Vec<u8>) -> Vec<u8> {
        let count = input.len() / self.sizes[0];
        let buffer = |register, bytes| cpu::Buffer { register, bytes, ..Default::default() };
        let mut buffers = [buffer(0, input), buffer(1, vec![0; count * self.sizes[1]])];
        cpu::Shader::load(disassembly).dispatch([count as u32, 1, 1], &mut buffers);
        std::mem::take(&mut buffers[1].bytes)
    }

    /// The low 64 bits of each result of a [`Kernel::mapping`], for each of `inputs`.
    pub fn map(&self, disassembly: &str, inputs: &[u64]) -> Vec<Vec<u64>> {
        let output =
            self.run(disassembly, inputs.iter().flat_map(|&x| [x, 0, 0, 0]).flat_map(u64::to_le_bytes).collect());
        let results = |record: &[u8]| record.as_chunks().0.iter().step_by(4).map(|&x| u64::from_le_bytes(x)).collect();
        output.chunks(self.sizes[1]).map(results).collect()
    }
}
