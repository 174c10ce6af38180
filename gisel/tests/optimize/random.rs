//! Random programs as a front end with no optimizer writes them, compared before and after each pass.
//!
//! A program keeps its state in one slot, which it reads and writes at any offset and in several types. Its control
//! flow may be irreducible, and a count in a second slot ends its loops.

use crate::{assert_agrees, count, inline_if_possible, main_of};
use fastrand::Rng;
use gisel::IntPredicate::{Ne, Ult};
use gisel::generic::{G_CALL, G_LOAD, G_PHI, G_STORE};
use gisel::optimize::ssa::{self, Variables};
use gisel::optimize::{Promotion, SlotsOnly, clean_up, inline_calls, promote_slots};
use gisel::{Align, Block, Builder, DataType, Function, Module, SymbolId, Type, Value, emit};

const SEEDS: u64 = 60;
const STATE_BYTES: u32 = 16;
const JUMPS: i64 = 6;

const TYPES: [Type; 9] = [
    Type::I8,
    Type::I16,
    Type::int(24),
    Type::I32,
    Type::I64,
    Type::F32,
    Type::F64,
    Type::I16.vector(2),
    Type::F32.vector(3),
];

/// A random type, and the address of a place in `state` that can hold it.
fn place(b: &mut Builder, random: &mut Rng, state: Value) -> (Type, Value) {
    let ty = TYPES[random.usize(..TYPES.len())];
    (ty, b.offset(state, random.u32(..=STATE_BYTES - ty.bytes()).into()))
}

/// Loads something from `state`, and makes an i32 of it.
fn read(b: &mut Builder, random: &mut Rng, state: Value) -> Value {
    let (ty, address) = place(b, random, state);
    let bits = emit!(b, reinterpret(Type::int(ty.total_bits()), load(ty, address, Align::ONE)));
    emit!(b, resize(Type::I32, xor(bits, lshr(bits, ty.total_bits() / 2)), false))
}

fn write(b: &mut Builder, random: &mut Rng, state: Value, value: Value) {
    let (ty, address) = place(b, random, state);
    let bits = emit!(b, mul(resize(Type::int(ty.total_bits()), value, true), random.i64(..) | 1));
    emit!(b, store(reinterpret(ty, bits), address, Align::ONE));
}

/// Ends the current block with branches among new ones, and continues in the block that they all lead to.
fn wander(b: &mut Builder, random: &mut Rng, state: Value, callee: Option<SymbolId>) {
    let blocks: Vec<Block> = (0..random.usize(3..7)).map(|_| b.new_block()).collect();
    let fuel = b.stack_slot(Type::I32);
    emit!(b, store(int(Type::I32, JUMPS), fuel, Align::ONE));
    b.br(blocks[0]);
    for (at, &block) in blocks[..blocks.len() - 1].iter().enumerate() {
        b.switch_to(block);
        let x = read(b, random, state);
        write(b, random, state, x);
        if let Some(callee) = callee.filter(|_| random.bool()) {
            emit!(b, call(address_of(callee), &[state], &[]));
        }
        let left = b.load(Type::I32, fuel, Align::ONE);
        let jumps = emit!(b, and(icmp(Ne, left, 0), icmp(Ult, mul(x, 0x9e37_79b9u32), 1 << 30)));
        emit!(b, store(sub(left, zext(Type::I32, jumps)), fuel, Align::ONE));
        b.brcond(jumps, blocks[random.usize(..blocks.len())], blocks[at + 1]);
    }
    b.switch_to(blocks[blocks.len() - 1]);
}

fn program(random: &mut Rng) -> Module {
    let mut module = Module::new();
    let mut callee = None;
    for name in ["inner", "outer"] {
        let mut function = Function::new(&[Type::PTR], &[]);
        let mut b = Builder::new(&mut function);
        let state = b.parameter(0);
        wander(&mut b, random, state, callee);
        b.ret(&[]);
        callee = Some(module.define(name, function).unwrap());
    }
    let whole = Type::int(8 * STATE_BYTES);
    let mut function = Function::new(&[Type::I32], &[whole]);
    let mut b = Builder::new(&mut function);
    let state = b.stack_slot(DataType::array(Type::I8.into(), STATE_BYTES.into()));
    emit!(b, store(mul(sext(whole, not(parameter(0))), random.i64(..)), state, Align::ONE));
    wander(&mut b, random, state, callee);
    emit!(b, ret(&[load(whole, state, Align::ONE)]));
    module.define("main", function).unwrap();
    module
}

#[test]
fn each_pass_keeps_the_results() {
    let mut phis = 0;
    for seed in 0..SEEDS {
        let module = program(&mut Rng::with_seed(seed));
        let mut function = inline_calls(&module, main_of(&module), inline_if_possible).unwrap();
        assert_agrees(&module, &function);
        clean_up(&mut function);
        assert_agrees(&module, &function);
        assert_eq!(promote_slots(&mut function, &SlotsOnly), Promotion::Promoted);
        assert_agrees(&module, &function);
        assert_eq!([G_CALL, G_LOAD, G_STORE].map(|opcode| count(&function, opcode)), [0; 3]);
        phis += count(&function, G_PHI);

        let mut variables = Variables::default();
        for block in function.blocks().collect::<Vec<_>>() {
            ssa::demote_phis(&mut function, block, |_| variables.fresh(), |from| from);
        }
        assert_eq!(count(&function, G_PHI), 0);
        assert!(ssa::to_phis(&mut function, usize::MAX));
        assert_agrees(&module, &function);
    }
    assert!(phis > SEEDS as usize);
}
