//! The known-bits analysis against the interpreter, on seeded chains of every opcode that declares `known_bits`.

use fastrand::Rng;
use gisel::dsl::FieldKind;
use gisel::generic::{self, G_CONSTANT};
use gisel::interpret::{Datum, Interpreter};
use gisel::{BigUint, Builder, Function, KnownBits, Module, Opcode, Operand, Type, Value, emit};

const WIDTHS: [u32; 9] = [1, 7, 8, 32, 35, 64, 65, 128, 200];
const FUNCTIONS: u64 = 400;
const INSTRUCTIONS: usize = 24;
const SAMPLES: usize = 8;
const DEPTH: u32 = 6;

/// Any bits, a mask, or a number that is small enough to shift by.
fn number(ty: Type, random: &mut Rng) -> BigUint {
    let limit = BigUint::from(1u8) << ty.bits();
    let noise = BigUint::from_bytes_le(&[(); 32].map(|()| random.u8(..))) % &limit;
    let count = random.u32(..ty.bits());
    match random.u8(..4) {
        0 => noise,
        1 => noise >> count,
        2 => (limit - 1u8) >> count,
        _ => count.into(),
    }
}

/// Adds an instruction whose operands are among `values`, and gives its result.
fn instruction(b: &mut Builder, opcode: Opcode, types: [Type; 2], values: &[Value], random: &mut Rng) -> Value {
    if opcode == G_CONSTANT {
        return b.bits(types[0], &number(types[0], random));
    }
    let declaration = opcode.declaration();
    let ty = |field: &(&str, FieldKind)| match field.1 {
        FieldKind::Value(rule) => rule.apply(types),
        _ => panic!("this test cannot make the operand `{}` of {opcode}", field.0),
    };
    let mut operands: Vec<Operand> = Vec::new();
    for ty in declaration.operands.fixed.iter().map(ty) {
        let earlier: Vec<Value> = values.iter().copied().filter(|&value| b.ty(value) == ty).collect();
        let operand = match random.u8(..3) {
            0 => b.bits(ty, &number(ty, random)),
            1 => earlier[earlier.len() - 1],
            _ => earlier[random.usize(..earlier.len())],
        };
        operands.push(operand.into());
    }
    b.build(opcode, [ty(&declaration.results.fixed[0])], &operands)[0]
}

/// A function that has a parameter for each of `types`, and returns the result of each of its instructions.
fn function(opcodes: &[Opcode], types: &[Type], random: &mut Rng) -> (Function, Vec<Value>) {
    let mut function = Function::new(types, &[]);
    let mut values: Vec<Value> = function.parameters().collect();
    while values.len() < types.len() + INSTRUCTIONS {
        let opcode = opcodes[random.usize(..opcodes.len())];
        let chosen = [(); 2].map(|()| types[random.usize(..types.len())]);
        let mut longer = function.clone();
        let result = instruction(&mut Builder::new(&mut longer), opcode, chosen, &values, random);
        let inst = longer.definition(result).unwrap();
        if opcode.declaration().require.is_none_or(|(holds, _)| holds(&longer, inst)) {
            function = longer;
            values.push(result);
        }
    }
    let results = values.split_off(types.len());
    function.returns = results.iter().map(|&result| function.ty(result)).collect();
    Builder::new(&mut function).ret(&results);
    (function, results)
}

#[test]
fn what_is_known_holds_in_the_interpreter() {
    let opcodes: Vec<Opcode> = generic::all().filter(|opcode| opcode.declaration().known_bits.is_some()).collect();
    let mut untested = opcodes.clone();
    for seed in 0..FUNCTIONS {
        let random = &mut Rng::with_seed(seed);
        let types = [(); 3].map(|()| Type::int(WIDTHS[random.usize(..WIDTHS.len())]));
        let (function, results) = function(&opcodes, &types, random);
        let mut module = Module::new();
        module.define("f", function.clone()).unwrap();
        let mut interpreter = Interpreter::new(&module);
        for _ in 0..SAMPLES {
            let arguments = types.map(|ty| Datum::new(ty, number(ty, random)));
            for (&result, datum) in results.iter().zip(interpreter.call("f", &arguments).unwrap()) {
                // Poison may have any bits.
                let Some(actual) = datum.bits(function.ty(result)) else { continue };
                let opcode = function.opcode(function.definition(result).unwrap());
                let known = KnownBits::of(&function, result, DEPTH);
                let ones = BigUint::from(known.ones());
                let holds = &actual & BigUint::from(known.zeros()) == BigUint::ZERO
                    && &actual & &ones == ones
                    && actual.bits() <= known.active_bits().into();
                assert!(holds, "with seed {seed}, {opcode} gives {actual:#x}, and {known:x?} is claimed");
                if known != KnownBits::unknown(function.ty(result)) {
                    untested.retain(|&other| other != opcode);
                }
            }
        }
    }
    assert!(!opcodes.is_empty() && untested.is_empty(), "nothing was ever known of {untested:?}");
}

#[test]
fn each_instruction_takes_one_level_of_depth() {
    let mut function = Function::new(&[Type::I8], &[]);
    let b = &mut Builder::new(&mut function);
    let sum = emit!(b, add(lshr(zext(Type::I32, parameter(0)), 4), 1));
    assert_eq!([0, 1, 2, 3].map(|depth| KnownBits::of(&function, sum, depth).active_bits()), [32, 32, 29, 5]);
}

#[test]
fn nothing_is_known_of_very_wide_integers() {
    let mut function = Function::new(&[], &[]);
    let zero = Builder::new(&mut function).int(Type::int(129), 0);
    let known = KnownBits::of(&function, zero, DEPTH);
    assert_eq!((known.zeros(), known.ones(), known.active_bits()), (0, 0, 129));
}

#[test]
fn of_a_vector_is_known_what_holds_in_every_lane() {
    let ty = Type::I16.vector(2);
    let mut function = Function::new(&[ty], &[]);
    let b = &mut Builder::new(&mut function);
    let (kept, set) = (b.bits(ty, &0x0f00_00f0u32.into()), b.bits(ty, &0x0006_000cu32.into()));
    let result = emit!(b, lshr(or(and(parameter(0), kept), set), 2));
    let known = KnownBits::of(&function, result, 4);
    assert_eq!((known.zeros(), known.ones()), (0xfc00, 1));
}
