//! The same functions through gisel's builder and through Cranelift's, timed from nothing to a call and its clean-up.
//!
//! A function is a row of loops, of about 20 instructions each. Cranelift keeps its target and its contexts between
//! functions, and runs without its verifier. gisel keeps its target, and always verifies.

#![allow(unsafe_code)]

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, timing};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module as _;
use criterion::{BenchmarkId, Criterion};
use gisel::{Align, Builder, Compiler, Function, IntPredicate, Module, Timings, Type, emit};
use gisel_x86_64::{Linker, X86_64};

type Code = extern "C" fn(*mut [u64; 8], u64) -> u64;

fn call(code: Code) -> u64 {
    code(&mut [1, 2, 3, 4, 5, 6, 7, 8], 3)
}

fn ours(compiler: Compiler<X86_64>, loops: i64) -> u64 {
    let mut function = Function::new(&[Type::PTR, Type::I64], &[Type::I64]);
    let b = &mut Builder::new(&mut function);
    let cells = b.parameter(0);
    let count = b.parameter(1);
    let mut state = count;
    for number in 0..loops {
        let before = b.current_block();
        let [head, store, latch, after] = [(); 4].map(|()| b.new_block());
        let zero = b.int(Type::I64, 0);
        b.br(head);
        b.switch_to(head);
        let index = b.phi(Type::I64, &[]);
        let sum = b.phi(Type::I64, &[]);
        let address = emit!(b, ptr_add(cells, shl(and(add(index, number), 7), 3)));
        let cell = b.load(Type::I64, address, Align::ONE);
        let mixed = emit!(b, xor(add(mul(sum, 31 + number), cell), lshr(sum, 7)));
        emit!(b, brcond(icmp(IntPredicate::Ult, cell, mixed), store, latch));
        b.switch_to(store);
        emit!(b, store(sub(mixed, cell), address, Align::ONE));
        b.br(latch);
        b.switch_to(latch);
        let next = b.add(index, 1);
        emit!(b, brcond(icmp(IntPredicate::Ult, next, count), head, after));
        b.set_incoming(index, &[(zero, before), (next, latch)]);
        b.set_incoming(sum, &[(state, before), (mixed, latch)]);
        b.switch_to(after);
        state = mixed;
    }
    b.ret(&[state]);
    let mut module = Module::new();
    module.define("f", function).unwrap();
    let jit = Linker::new().link(&compiler.compile(&module).unwrap()).unwrap();
    // SAFETY: this is the signature that was built.
    call(unsafe { jit.function("f") }.unwrap())
}

struct Peer(OwnedTargetIsa, Context, FunctionBuilderContext);

impl Peer {
    fn new(level: &str, allocator: &str) -> Peer {
        let mut flags = settings::builder();
        for (name, value) in [("opt_level", level), ("regalloc_algorithm", allocator), ("enable_verifier", "false")] {
            flags.set(name, value).unwrap();
        }
        let isa = cranelift_native::builder().unwrap().finish(settings::Flags::new(flags)).unwrap();
        Peer(isa, Context::new(), FunctionBuilderContext::new())
    }

    fn run(&mut self, loops: i64) -> u64 {
        let Peer(isa, context, frontend) = self;
        let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names()));
        module.clear_context(context);
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let mut b = FunctionBuilder::new(&mut context.func, frontend);
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        let cells = b.block_params(entry)[0];
        let count = b.block_params(entry)[1];
        let mut state = count;
        for number in 0..loops {
            let [head, store, latch, after] = [(); 4].map(|()| b.create_block());
            let [zero, one, three, seven, shift, factor] =
                [0, 1, 3, 7, number, 31 + number].map(|n| b.ins().iconst(I64, n));
            b.ins().jump(head, &[zero.into(), state.into()]);
            b.switch_to_block(head);
            let [index, sum] = [(); 2].map(|()| b.append_block_param(head, I64));
            let turned = b.ins().iadd(index, shift);
            let wrapped = b.ins().band(turned, seven);
            let offset = b.ins().ishl(wrapped, three);
            let address = b.ins().iadd(cells, offset);
            let cell = b.ins().load(I64, MemFlagsData::trusted(), address, 0);
            let product = b.ins().imul(sum, factor);
            let total = b.ins().iadd(product, cell);
            let high = b.ins().ushr(sum, seven);
            let mixed = b.ins().bxor(total, high);
            let is_less = b.ins().icmp(IntCC::UnsignedLessThan, cell, mixed);
            b.ins().brif(is_less, store, &[], latch, &[]);
            b.switch_to_block(store);
            let difference = b.ins().isub(mixed, cell);
            b.ins().store(MemFlagsData::trusted(), difference, address, 0);
            b.ins().jump(latch, &[]);
            b.switch_to_block(latch);
            let next = b.ins().iadd(index, one);
            let again = b.ins().icmp(IntCC::UnsignedLessThan, next, count);
            b.ins().brif(again, head, &[next.into(), mixed.into()], after, &[]);
            b.switch_to_block(after);
            state = mixed;
        }
        b.ins().return_(&[state]);
        b.seal_all_blocks();
        b.finalize(module.target_config());
        let id = module.declare_anonymous_function(&context.func.signature).unwrap();
        module.define_function(id, context).unwrap();
        module.finalize_definitions().unwrap();
        // SAFETY: this is the signature that was built, and the code is not used once it is freed.
        unsafe {
            let result = call(std::mem::transmute::<*const u8, Code>(module.get_finalized_function(id)));
            module.free_memory();
            result
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let target = X86_64::host();
    let mut peers = [("none", "single_pass"), ("none", "backtracking"), ("speed", "backtracking")]
        .map(|(level, allocator)| (format!("cranelift {level} {allocator}"), Peer::new(level, allocator)));
    let mut group = criterion.benchmark_group("to callable code");
    for loops in [1, 10, 100, 1000] {
        let expected = peers[2].1.run(loops);
        for (name, compiler) in
            [("gisel -O0", Compiler::new(&target)), ("gisel -O2", Compiler::new(&target).optimize(true))]
        {
            assert_eq!(ours(compiler, loops), expected);
            group.bench_function(BenchmarkId::new(name, 20 * loops), |bencher| bencher.iter(|| ours(compiler, loops)));
        }
        for (name, peer) in &mut peers {
            group.bench_function(BenchmarkId::new(&*name, 20 * loops), |bencher| bencher.iter(|| peer.run(loops)));
        }
    }
    group.finish();

    // Cranelift's allocators are regalloc2's, so its own timers compare those with ours.
    for (optimize, (name, peer)) in [false, false, true].into_iter().zip(&mut peers) {
        let timings = Timings::default();
        timing::take_current();
        for _ in 0..100 {
            ours(Compiler::new(&target).optimize(optimize).timed(&timings), 100);
            peer.run(100);
        }
        let (_, allocating) = timings.steps().find(|&(step, _)| step == "allocate").unwrap();
        let passes = timing::take_current().to_string();
        let line = passes.lines().find(|line| line.ends_with("Register allocation")).unwrap();
        let seconds = line.split_whitespace().next().unwrap();
        println!(
            "allocation: {seconds} s in {name}, {:.3} s in gisel (optimize: {optimize})",
            allocating.as_secs_f64()
        );
    }
}
