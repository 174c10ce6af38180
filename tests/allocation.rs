//! Random control flow with more live values than registers, through both allocators, against the interpreter.
//!
//! Every block has a phi for every variable, and the result hashes them all, so a value that is lost anywhere shows.
//! `FUNCTIONS` says how many to try.

#![allow(unsafe_code)]

use fastrand::Rng;
use gisel::interpret::{Datum, Interpreter};
use gisel::{
    Block, Builder, Compiler, Function, IntPredicate, Module, Stage, SymbolId, Target, Type, Value, emit, text,
};
use gisel_x86_64::{Linker, X86_64};

const TYPES: [Type; 10] = [
    Type::I64,
    Type::I64,
    Type::I64,
    Type::I32,
    Type::I32,
    Type::I8,
    Type::F64,
    Type::F80,
    Type::I32.vector(4),
    Type::I32.vector(8),
];

fn to_word(b: &mut Builder, x: Value) -> Value {
    match b.ty(x) {
        ty if ty.is_float() => b.fptosi(Type::I64, x),
        ty if ty.is_vector() => emit!(b, sext(Type::I64, vecreduce_xor(x))),
        _ => b.resize(Type::I64, x, false),
    }
}

fn from_word(b: &mut Builder, ty: Type, x: Value) -> Value {
    match ty {
        _ if ty.is_float() => emit!(b, sitofp(ty, trunc(Type::I32, x))),
        _ if ty.is_vector() => emit!(b, add(splat(ty, trunc(Type::I32, x)), bits(ty, &0x3_0000_0005u64.into()))),
        _ => b.resize(ty, x, false),
    }
}

/// A new value for a variable that holds `x`. Division, shifts, wide products and calls all want fixed registers.
fn step(b: &mut Builder, random: &mut Rng, x: Value, all: &[Value], callee: SymbolId) -> Value {
    let ty = b.ty(x);
    let y = random.choice(all.iter().copied().filter(|&own| b.ty(own) == ty).collect::<Vec<_>>()).unwrap();
    let other = all[random.usize(..all.len())];
    match random.u8(..14) {
        0 | 1 => y,
        2 => b.bits(ty, &if ty.is_float() { 0 } else { random.u64(..) >> random.u8(..64) }.into()),
        3 => emit!(b, self::from_word(ty, self::to_word(other))),
        4 => emit!(b, select(splat(ty, icmp(IntPredicate::Ult, self::to_word(other), 1i64 << 31)), x, y)),
        5 => {
            let arguments: Vec<Value> = (0..8).map(|_| to_word(b, all[random.usize(..all.len())])).collect();
            emit!(b, self::from_word(ty, call(address_of(callee), &arguments, &[Type::I64])[0]))
        }
        _ if ty.is_float() => emit!(b, fmul(fsub(y, x), 0.5)),
        6 => emit!(b, urem(y, or(x, 17))),
        7 => emit!(b, lshr(y, and(x, 7))),
        8 => emit!(b, xor(umulh(x, y), y)),
        9 => b.sub(y, x),
        10 => b.mul(x, random.i64(1..100)),
        11 => b.xor(x, y),
        _ => b.add(x, y),
    }
}

fn hash(b: &mut Builder, values: &[Value]) {
    let all = values.iter().fold(b.int(Type::I64, 1), |all, &x| emit!(b, add(mul(all, 1_000_003), self::to_word(x))));
    b.ret(&[all]);
}

/// An edge to the generated block with the index `to`, and the values that the variables have on it.
struct Edge {
    from: Block,
    to: usize,
    variables: Vec<Value>,
}

fn module(random: &mut Rng) -> Module {
    let mut module = Module::new();
    let mut callee = Function::new(&[Type::I64; 8], &[Type::I64]);
    let parameters: Vec<Value> = callee.parameters().collect();
    hash(&mut Builder::new(&mut callee), &parameters);
    let callee = module.define("callee", callee).unwrap();
    let mut function = Function::new(&[Type::I64], &[Type::I64]);
    let b = &mut Builder::new(&mut function);
    let seed = b.parameter(0);
    let kinds = random.usize(1..=TYPES.len());
    let changing = random.usize(2..30);

    // The first variable is the fuel. Those from `changing` on keep their first values, and need no phis.
    let mut first = vec![b.int(Type::I64, 40)];
    for at in 1..changing + random.usize(..20) {
        first.push(emit!(b, self::from_word(TYPES[random.usize(..kinds)], mul(seed, 77 * at as i64))));
    }
    let blocks: Vec<Block> = (0..random.usize(2..12)).map(|_| b.new_block()).collect();
    let mut edges = vec![Edge { from: b.current_block(), to: 0, variables: first.clone() }];
    let mut phis = Vec::new();
    b.br(blocks[0]);
    for (at, &block) in blocks.iter().enumerate() {
        b.switch_to(block);
        let mut all = first.clone();
        for variable in &mut all[..changing] {
            *variable = b.phi(b.ty(*variable), &[]);
        }
        phis.push(all[..changing].to_vec());
        if at + 1 == blocks.len() {
            hash(b, &all);
            break;
        }
        all[0] = b.sub(all[0], 1);
        for is_last in [false, true] {
            for _ in 0..random.usize(..6) {
                let variable = random.usize(1..changing);
                all[variable] = step(b, random, all[variable], &all, callee);
            }
            let mut targets = vec![at + 1];
            if is_last {
                targets.extend((0..random.usize(..6)).map(|_| random.usize(..blocks.len())));
                let cases: Vec<_> = (0..).zip(targets[1..].iter().map(|&to| blocks[to])).collect();
                let key = emit!(b, and(add(all[0], self::to_word(all[1])), 7));
                b.switch(key, blocks[at + 1], &cases);
            }
            targets.sort_unstable();
            targets.dedup();
            edges.extend(targets.into_iter().map(|to| Edge { from: b.current_block(), to, variables: all.clone() }));
            if !is_last {
                let rest = b.new_block();
                emit!(b, brcond(icmp(IntPredicate::Sgt, all[0], 0), rest, blocks[at + 1]));
                b.switch_to(rest);
            }
        }
    }
    for (at, phis) in phis.iter().enumerate() {
        for (variable, &phi) in phis.iter().enumerate() {
            let incoming = edges.iter().filter(|edge| edge.to == at).map(|edge| (edge.variables[variable], edge.from));
            b.set_incoming(phi, &incoming.collect::<Vec<_>>());
        }
    }
    module.define("f", function).unwrap();
    module
}

#[test]
fn both_allocators_keep_every_value() {
    let targets = [X86_64::new(), X86_64::host()];
    let mut failures = Vec::new();
    for seed in 0..std::env::var("FUNCTIONS").map_or(400, |count| count.parse().unwrap()) {
        let module = module(&mut Rng::with_seed(seed));
        let input = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let expected = Interpreter::new(&module).call("f", &[Datum::new(Type::I64, input)]).unwrap();
        for (target, optimize) in targets.iter().flat_map(|target| [(target, false), (target, true)]) {
            // Compiling the allocated module verifies it first.
            let compiler = Compiler::new(target).optimize(optimize);
            let allocated = compiler.run_until(&module, Stage::Allocate).unwrap();
            let jit = Linker::new().link(&compiler.compile(&allocated).unwrap()).unwrap();
            // SAFETY: this is the function's signature.
            let function: extern "C" fn(u64) -> u64 = unsafe { jit.function("f") }.unwrap();
            if [Datum::new(Type::I64, function(input))] != *expected {
                failures.push((text::print(&allocated, target.vocabulary()), seed, optimize));
            }
        }
    }
    if let Some((text, seed, optimize)) = failures.iter().min_by_key(|failure| failure.0.len()) {
        panic!("{} are wrong, and the shortest has seed {seed} (optimize: {optimize}):\n{text}", failures.len());
    }
}
