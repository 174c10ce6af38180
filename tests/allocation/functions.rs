//! Random control flow with more live values than registers, for any target.
//!
//! Every block has a phi for every variable, and the result hashes them all, so a value that is lost anywhere shows.

use fastrand::Rng;
use gisel::generic::{G_BRINDIRECT, G_INLINE_ASM};
use gisel::{
    Align, Attributes, Block, Builder, DataType, Definition, Function, IntPredicate, Linkage, Module, Operand, Passing,
    SymbolId, Type, Value, emit,
};

const WORD: Align = Align::new(8).unwrap();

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

/// What the steps of one function may use.
struct Resources<'a> {
    callee: SymbolId,
    /// Two words of the stack.
    memory: Value,
    assembly: &'a [&'static str],
}

fn call(b: &mut Builder, random: &mut Rng, all: &[Value], callee: SymbolId) -> Value {
    let arguments: Vec<Value> = (0..8).map(|_| to_word(b, all[random.usize(..all.len())])).collect();
    emit!(b, call(address_of(callee), &arguments, &[Type::I64])[0])
}

/// An empty statement with two inputs and an output.
fn assemble(b: &mut Builder, constraints: &'static str, inputs: [Value; 2]) -> Value {
    let [text, constraints] = ["", constraints].map(|own| Operand::External(b.function_mut().external(own)));
    let [x, y] = inputs.map(|input| Operand::Argument(to_word(b, input), Passing::PLAIN));
    let output = b.function_mut().add_value(Type::I64);
    let operands = [text, constraints, Operand::Immediate(0), x, y];
    b.push(G_INLINE_ASM, &[Operand::Argument(output, Passing::PLAIN)], &operands);
    output
}

/// A new value for a variable that holds `x`. Division, shifts, wide products and calls all want fixed registers.
fn step(b: &mut Builder, random: &mut Rng, x: Value, all: &[Value], resources: &Resources) -> Value {
    let ty = b.ty(x);
    let y = random.choice(all.iter().copied().filter(|&own| b.ty(own) == ty).collect::<Vec<_>>()).unwrap();
    let other = all[random.usize(..all.len())];
    match random.u8(..16) {
        0 | 1 => y,
        2 => b.bits(ty, &if ty.is_float() { 0 } else { random.u64(..) >> random.u8(..64) }.into()),
        3 => emit!(b, self::from_word(ty, self::to_word(other))),
        4 => emit!(b, select(splat(ty, icmp(IntPredicate::Ult, self::to_word(other), 1i64 << 31)), x, y)),
        5 => {
            let result = call(b, random, all, resources.callee);
            from_word(b, ty, result)
        }
        14 => {
            let address = emit!(b, ptr_add(resources.memory, shl(and(self::to_word(other), 1), 3)));
            let word = b.load(Type::I64, address, WORD);
            emit!(b, store(self::to_word(x), address, WORD));
            from_word(b, ty, word)
        }
        15 if let Some(constraints) = random.choice(resources.assembly) => {
            let output = assemble(b, constraints, [x, other]);
            from_word(b, ty, output)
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

/// Zeroed memory for two words. One that is dynamic makes the frame reserve a register.
fn memory(b: &mut Builder, is_dynamic: bool) -> Value {
    let memory = match is_dynamic {
        true => emit!(b, dyn_stackalloc(int(Type::I64, 16), WORD)),
        false => b.stack_slot(DataType::array(Type::I64.into(), 2)),
    };
    for offset in [0, 8] {
        emit!(b, store(int(Type::I64, 0), ptr_add(memory, int(Type::I64, offset)), WORD));
    }
    memory
}

/// Goes to the block at `key` among `cases`, or else to `default`, through their labels.
fn computed_jump(b: &mut Builder, module: &mut Module, key: Value, default: Block, cases: &[(i64, Block)]) {
    let mut address_of = |b: &mut Builder, block: Block| {
        let label = module.declare(format!("label{}", block.index()));
        if !matches!(module[label].definition, Definition::Label) {
            module[label].definition = Definition::Label;
            module[label].linkage = Linkage::Internal;
            b.function_mut().labels.push((label, block));
        }
        b.address_of(label)
    };
    let mut address = address_of(b, default);
    for &(case, block) in cases {
        let label = address_of(b, block);
        address = emit!(b, select(icmp(IntPredicate::Eq, key, case), label, address));
    }
    let targets = cases.iter().map(|&(_, block)| block).chain([default]).map(Operand::Block);
    let operands: Vec<Operand> = [address.into()].into_iter().chain(targets).collect();
    b.push(G_BRINDIRECT, &[], &operands);
}

/// A module whose function `f` takes and gives an i64. Its variables have some of the first `types`. It has inline
/// assembly with each of the constraints in `assembly`, which the interpreter cannot run.
pub fn module(random: &mut Rng, types: &[Type], assembly: &[&'static str]) -> Module {
    let mut module = Module::new();
    let mut callee = Function::new(&[Type::I64; 8], &[Type::I64]);
    let parameters: Vec<Value> = callee.parameters().collect();
    hash(&mut Builder::new(&mut callee), &parameters);
    let callee = module.define("callee", callee).unwrap();
    let mut function = Function::new(&[Type::I64], &[Type::I64]);
    function.attributes.set(Attributes::SETJMP, random.u8(..16) == 0);
    let b = &mut Builder::new(&mut function);
    let seed = b.parameter(0);
    let kinds = random.usize(1..=types.len());
    let changing = random.usize(2..30);
    let has_invokes = random.u8(..3) == 0;
    let resources = Resources { callee, memory: memory(b, random.u8(..4) == 0), assembly };

    // The first variable is the fuel. Those from `changing` on keep their first values, and need no phis.
    let mut first = vec![b.int(Type::I64, 40)];
    for at in 1..changing + random.usize(..20) {
        first.push(emit!(b, self::from_word(types[random.usize(..kinds)], mul(seed, 77 * at as i64))));
    }
    let count = random.usize(2..12);
    let blocks: Vec<Block> = (0..count + usize::from(has_invokes)).map(|_| b.new_block()).collect();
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
        // The landing pad comes after the other blocks. Nothing throws, so any function serves as the personality.
        if at == count {
            b.landingpad(callee);
            b.cleanup();
        }
        if at + 1 >= count {
            hash(b, &all);
            continue;
        }
        all[0] = b.sub(all[0], 1);
        if has_invokes && (at == 0 || random.bool()) {
            let result = call(b, random, &all, callee);
            let normal = b.new_block();
            b.invoke(normal, blocks[count]);
            edges.push(Edge { from: b.current_block(), to: count, variables: all.clone() });
            b.switch_to(normal);
            all[1] = from_word(b, b.ty(all[1]), result);
        }
        for is_last in [false, true] {
            for _ in 0..random.usize(..6) {
                let variable = random.usize(1..changing);
                all[variable] = step(b, random, all[variable], &all, &resources);
            }
            let mut targets = vec![at + 1];
            if is_last {
                targets.extend((0..random.usize(..6)).map(|_| random.usize(..count)));
                let cases: Vec<_> = (0..).zip(targets[1..].iter().map(|&to| blocks[to])).collect();
                let key = emit!(b, and(add(all[0], self::to_word(all[1])), 7));
                if random.u8(..16) == 0 {
                    computed_jump(b, &mut module, key, blocks[at + 1], &cases);
                } else {
                    b.switch(key, blocks[at + 1], &cases);
                }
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

/// The seeds to try: `FUNCTIONS` of them if that is set.
pub fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("FUNCTIONS").map_or(default, |count| count.parse().expect("FUNCTIONS is a number"))
}
