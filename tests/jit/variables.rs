//! The builder's variables, against the interpreter, which runs them with no phis at all.

use crate::*;
use gisel::generic::G_PHI;
use gisel::interpret::{Datum, Interpreter};
use gisel::optimize::edit::instructions;
use gisel::{Definition, IntPredicate, emit};
use gisel_x86_64::Linker;

/// Blocks that set and read variables and branch anywhere, so some are unreachable and some loops irreducible.
fn random_function(seed: u64) -> Function {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut function = Function::with_signature(&unary());
    let b = &mut Builder::new(&mut function);
    let variables: Vec<_> = (0..random.usize(1..8)).map(|_| b.declare_variable(Type::I64)).collect();
    let fuel = b.declare_variable(Type::I32);
    let blocks: Vec<_> = (0..random.usize(1..12)).map(|_| b.new_block()).collect();
    let exit = b.new_block();
    emit!(b, set_variable(variables[0], parameter(0)));
    b.br(blocks[0]);
    for &block in &blocks {
        b.switch_to(block);
        let variable = |random: &mut fastrand::Rng| variables[random.usize(..variables.len())];
        for _ in 0..random.usize(..4) {
            let [to, x, y] = [(); 3].map(|()| variable(&mut random));
            match random.u8(..4) {
                0 => b.set_variable(to, random.i64(..)),
                1 => emit!(b, set_variable(to, get_variable(x))),
                _ => emit!(b, set_variable(to, add(mul(get_variable(x), 31), get_variable(y)))),
            }
        }
        let goes_on = b.new_block();
        emit!(b, set_variable(fuel, add(get_variable(fuel), 1)));
        emit!(b, brcond(icmp(IntPredicate::Ult, get_variable(fuel), 40), goes_on, exit));
        b.switch_to(goes_on);
        let targets: Vec<_> = (0..random.i64(1..4)).map(|case| (case, blocks[random.usize(..blocks.len())])).collect();
        let chosen = variable(&mut random);
        let key = emit!(b, and(xor(get_variable(chosen), zext(Type::I64, get_variable(fuel))), 3));
        b.switch(key, targets[0].1, &targets[1..]);
    }
    b.switch_to(exit);
    let zero = b.int(Type::I64, 0);
    let sum = variables.iter().fold(zero, |sum, &own| emit!(b, add(mul(sum, 33), get_variable(own))));
    b.ret(&[sum]);
    function
}

fn unconverted(function: Function) -> Module {
    let mut module = Module::new();
    let id = module.declare("f");
    module[id].definition = Definition::Function(Box::new(function));
    module
}

#[test]
fn random_functions_compute_what_their_variables_say() {
    for seed in programs(300) {
        let raw = unconverted(random_function(seed));
        let text = gisel::text::print(&raw, TARGET.vocabulary());
        let parsed = gisel::text::parse(text.as_bytes(), TARGET.vocabulary()).unwrap();
        let mut defined = Module::new();
        defined.define("f", random_function(seed)).unwrap();
        gisel::verify(&defined).unwrap();
        let expected = Interpreter::new(&raw).call("f", &[Datum::new(Type::I64, seed)]).unwrap();
        for (module, optimize) in [(&defined, false), (&defined, true), (&parsed, false), (&parsed, true)] {
            let jit = Linker::new().link(&compiler(optimize).compile(module).unwrap()).unwrap();
            assert_eq!([Datum::new(Type::I64, function(&jit, "f")(seed as i64) as u64)], *expected, "{seed}\n{text}");
        }
    }
}

#[test]
fn only_a_variable_that_is_read_after_a_join_gets_a_phi() {
    let body = |_: &mut Module, b: &mut Builder, x| {
        let [unchanged, counter, temporary] = [(); 3].map(|()| b.declare_variable(Type::I64));
        let [head, body, exit] = [(); 3].map(|()| b.new_block());
        b.set_variable(unchanged, x);
        b.br(head);
        b.switch_to(head);
        emit!(b, set_variable(temporary, add(get_variable(counter), 3)));
        emit!(b, brcond(icmp(IntPredicate::Slt, get_variable(counter), get_variable(unchanged)), body, exit));
        b.switch_to(body);
        emit!(b, set_variable(counter, get_variable(temporary)));
        b.br(head);
        b.switch_to(exit);
        b.get_variable(counter)
    };
    let module = module("f", body).unwrap();
    let f = module.function(module.find("f").unwrap()).unwrap();
    assert_eq!(instructions(f).iter().filter(|own| f.opcode(own.1) == G_PHI).count(), 1);
    let jit = Linker::new().link(&compiler(false).compile(&module).unwrap()).unwrap();
    assert_eq!(function(&jit, "f")(10), 12);
}

/// Each of these variables could need a phi in each of the blocks of a ladder.
#[test]
fn variables_that_would_need_too_many_phis_stay_in_slots() {
    const COUNT: i64 = 1200;
    let body = |_: &mut Module, b: &mut Builder, x| {
        let variables: Vec<_> = (0..COUNT).map(|_| b.declare_variable(Type::I64)).collect();
        let mut joins = Vec::new();
        for (depth, &variable) in (0..).zip(&variables) {
            let [inner, join] = [(); 2].map(|()| b.new_block());
            emit!(b, brcond(icmp(IntPredicate::Sgt, x, depth), inner, join));
            b.switch_to(inner);
            b.set_variable(variable, depth + 1);
            joins.push(join);
        }
        for join in joins.into_iter().rev() {
            b.br(join);
            b.switch_to(join);
        }
        let zero = b.int(Type::I64, 0);
        variables.iter().fold(zero, |sum, &own| emit!(b, add(sum, get_variable(own))))
    };
    let module = module("f", body).unwrap();
    assert_eq!(module.function(module.find("f").unwrap()).unwrap().slots().len(), COUNT as usize);
    let jit = Linker::new().link(&compiler(false).compile(&module).unwrap()).unwrap();
    assert_eq!([COUNT, 100, 0].map(|x| function(&jit, "f")(x)), [COUNT * (COUNT + 1) / 2, 5050, 0]);
}

#[test]
fn misuse_is_an_error() {
    let wrong_type = module("f", |_, b, x| {
        let variable = b.declare_variable(Type::F64);
        b.set_variable(variable, x);
        x
    });
    assert_eq!(wrong_type.unwrap_err().message(), "a variable of type f64 is set to a value of type i64");
    let foreign = Builder::new(&mut Function::new(&[], &[])).declare_variable(Type::I64);
    let error = module("f", |_, b, _| b.get_variable(foreign)).unwrap_err();
    assert_eq!(error.message(), "this variable belongs to another function");
}
