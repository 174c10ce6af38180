//! Runs plain functions on a driver. One kernel calls them all, and each invocation has its own arguments.

use crate::cases::{Buffer, Case, Language};
use crate::environment::{Binary, Environment};
use gisel::interpret::Datum;
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{EntryPoint, Resource, ResourceKind, ShaderStage, Storage};

const THREADS: u32 = 16;

/// A function, and the lists of arguments to call it with.
pub struct Probe {
    pub function: Function,
    pub samples: Vec<Vec<BigUint>>,
}

impl Probe {
    /// The function that `body` builds from its parameters.
    pub fn new(
        parameters: &[Type],
        samples: Vec<Vec<BigUint>>,
        body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Probe {
        let mut function = Function::new(parameters, &[]);
        let parameters: Vec<Value> = function.parameters().collect();
        let mut b = Builder::new(&mut function);
        let results = body(&mut b, &parameters);
        b.ret(&results);
        function.returns = results.iter().map(|&result| function.ty(result)).collect();
        Probe { function, samples }
    }

    fn parameters(&self) -> Vec<Type> {
        self.function.parameters().map(|value| self.function.ty(value)).collect()
    }
}

/// The room of a value in the buffer, in words.
fn room(ty: Type) -> usize {
    2 * ty.bytes().div_ceil(8) as usize
}

/// The kernel's one buffer has a row for each invocation, with the arguments and then the results of each probe.
fn kernel(environment: Environment, probes: &[Probe]) -> Module {
    let mut module = Module::new();
    let is_shader = environment == Environment::Vulkan;
    let mut function = Function::new(if is_shader { &[] } else { const { &[Type::pointer(1, 64)] } }, &[]);
    let b = &mut Builder::new(&mut function);
    let storage = Storage::Resource(Resource::new(ResourceKind::Bytes, 0, 0).writable());
    let base = match is_shader {
        true => b.address_of(storage.declare(&mut module, "rows", DataType::array(Type::I32.into(), 0)).unwrap()),
        false => b.parameter(0),
    };
    let stride = 4 * row(probes) as i64;
    let own = emit!(b, ptr_add(base, mul(thread_id(Type::I64, 0), stride)));
    let mut at = 0;
    let mut next = |b: &mut Builder, ty: Type| {
        at += room(ty);
        b.offset(own, 4 * (at - room(ty)) as i64)
    };
    let align = Align::new(8).unwrap();
    for (number, probe) in probes.iter().enumerate() {
        let callee = module.define(format!("probe{number}"), probe.function.clone()).unwrap();
        module[callee].linkage = Linkage::Internal;
        let load = |ty: Type| emit!(b, load(ty, (next)(b, ty), align));
        let arguments: Vec<Value> = probe.parameters().into_iter().map(load).collect();
        for result in emit!(b, call(address_of(callee), &arguments, &probe.function.returns)) {
            let ty = b.ty(result);
            emit!(b, store(result, (next)(b, ty), align));
        }
    }
    b.ret(&[]);
    let entry = if is_shader { EntryPoint::compute([THREADS, 1, 1]) } else { EntryPoint::new(ShaderStage::Kernel) };
    entry.define(&mut module, if is_shader { "main" } else { "probes" }, function).unwrap();
    module
}

fn row(probes: &[Probe]) -> usize {
    probes.iter().flat_map(|probe| [probe.parameters(), probe.function.returns.clone()].concat()).map(room).sum()
}

#[track_caller]
pub fn compile(environment: Environment, probes: &[Probe]) -> Binary {
    environment.compile_module(&kernel(environment, probes))
}

/// The results of each probe for each of its samples. `binary` is what [`compile`] made of them.
pub fn run(binary: &Binary, probes: &[Probe]) -> Vec<Vec<Vec<Datum>>> {
    let groups = probes.iter().map(|probe| probe.samples.len() as u32).max().unwrap().div_ceil(THREADS);
    let mut words = Vec::new();
    for (invocation, probe) in
        (0..(groups * THREADS) as usize).flat_map(|at| probes.iter().map(move |probe| (at, probe)))
    {
        for (ty, bits) in probe.parameters().into_iter().zip(&probe.samples[invocation % probe.samples.len()]) {
            words.extend(bits.iter_u32_digits().chain(std::iter::repeat(0)).take(room(ty)));
        }
        words.extend(probe.function.returns.iter().flat_map(|&ty| vec![0xdead_beef; room(ty)]));
    }
    let name = "probes".into();
    let source = String::new();
    let buffers = vec![Buffer { words, ..Buffer::default() }];
    let case = Case { name, language: Language::Gmir, source, groups, threads: Some(THREADS), buffers, expected: None };
    let words = binary.run(&[case]).remove(0).remove(0);
    let mut results = vec![Vec::new(); probes.len()];
    for mut rest in words.chunks(row(probes)) {
        let mut take = |ty: Type| {
            let bits = BigUint::from_slice(rest.split_off(..room(ty)).unwrap());
            Datum::new(ty, bits % (BigUint::from(1u8) << ty.total_bits()))
        };
        for (probe, all) in probes.iter().zip(&mut results) {
            for ty in probe.parameters() {
                take(ty);
            }
            let own: Vec<Datum> = probe.function.returns.iter().map(|&ty| take(ty)).collect();
            if all.len() < probe.samples.len() {
                all.push(own);
            }
        }
    }
    results
}
