//! A plugin's rules for some types of an opcode leave the other types, CPUs and operands on the opcode's default.

#![allow(unsafe_code)]

use gisel::generic::*;
use gisel::interpret::{Datum, Interpreter};
use gisel::*;
use gisel_check::Checker;
use gisel_dxil::Dxil;
use gisel_spirv::Spirv;
use gisel_x86_64::machine::*;
use gisel_x86_64::{Linker, X86_64};

opcodes! {
    static OPCODES: trait Added;

    /// The bits of `b` that `a` lacks.
    G_CLEAR<T: Int>(a: T, b: T) -> T { lanewise, builder = none, eval = and(not(a), b) }
    /// `x` itself, for which every target can have a rule.
    G_SAME<T: Int>(x: T) -> T { lanewise, builder = none, eval = not(not(x)) }
    /// The bits of just one operand. No expansion computes it, so it needs an instruction at some width.
    G_EITHER<T: Int>(a: T, b: T) -> T { lanewise, opaque, widen(Any, Any), narrow = self::by_words(W, a, b) }
}

fn by_words(b: &mut Builder, word: Type, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    (0..ty.bits()).step_by(word.bits() as usize).fold(b.int(ty, 0), |all, at| {
        emit!(b, or(all, shl(zext(ty, either(trunc(word, lshr(x, at)), trunc(word, lshr(y, at)))), at)))
    })
}

fn types() -> impl Iterator<Item = Type> {
    let scalars = [1, 7, 8, 16, 24, 32, 33, 64, 65, 128, 200].map(Type::int);
    let vectors = [(8, 16), (16, 8), (32, 2), (32, 3), (32, 4), (32, 8), (64, 2), (24, 4), (128, 2)];
    scalars.into_iter().chain(vectors.map(|(bits, lanes)| Type::int(bits).vector(lanes)))
}

/// A function that applies `opcode` to the two `ty` at its parameter, or to the first and to `constant`.
fn program(opcode: Opcode, ty: Type, constant: Option<i64>) -> Module {
    let mut function = Function::new(&[Type::PTR], &[]);
    let b = &mut Builder::new(&mut function);
    let place = b.parameter(0);
    let x = b.load(ty, place, Align::ONE);
    let y = match constant {
        Some(number) => b.int(ty, number),
        None => emit!(b, load(ty, offset(place, 32), Align::ONE)),
    };
    let [result] = b.build(opcode, [ty], &[x.into(), y.into()]);
    b.store(result, place, Align::ONE);
    b.ret(&[]);
    let mut module = Module::new();
    module.define("f", function).unwrap();
    module
}

/// What the interpreter makes of `opcode`.
fn expected(opcode: Opcode, ty: Type, [x, y]: [BigUint; 2], constant: Option<i64>) -> Datum {
    let mut function = Function::new(&[], &[ty]);
    let b = &mut Builder::new(&mut function);
    let x = b.bits(ty, &x);
    let y = match constant {
        Some(number) => b.int(ty, number),
        None => b.bits(ty, &y),
    };
    let result = b.build(if opcode == G_EITHER { G_XOR } else { opcode }, [ty], &[x.into(), y.into()]);
    b.ret(&result);
    let mut module = Module::new();
    module.define("f", function).unwrap();
    Interpreter::new(&module).call("f", &[]).unwrap().remove(0)
}

/// Runs `opcode` at both levels, and tells how often it reaches the selector.
#[track_caller]
fn run(target: &X86_64, opcode: Opcode, ty: Type, constant: Option<i64>) -> usize {
    let module = program(opcode, ty, constant);
    for optimize in [false, true] {
        let image = Compiler::new(target).optimize(optimize).compile(&module);
        let jit = Linker::new().link(&image.unwrap_or_else(|error| panic!("{ty}: {error}"))).unwrap();
        // SAFETY: that is its signature.
        let f: extern "C" fn(&mut [u8; 64]) = unsafe { jit.function("f") }.unwrap();
        let mut random = fastrand::Rng::with_seed(ty.total_bits().into());
        let mut memory: [u8; 64] = std::array::from_fn(|_| random.u8(..));
        let read = |bytes: &[u8]| BigUint::from_bytes_le(bytes) % (BigUint::from(1u8) << ty.total_bits());
        let operands = [read(&memory[..32]), read(&memory[32..])];
        for (half, bits) in memory.chunks_mut(32).zip(&operands) {
            let mut bytes = bits.to_bytes_le();
            bytes.resize(32, 0);
            half.copy_from_slice(&bytes);
        }
        f(&mut memory);
        assert_eq!(Datum::new(ty, read(&memory[..32])), expected(opcode, ty, operands, constant), "{ty}");
    }
    let legal = Compiler::new(target).run_until(&module, Stage::Legalize).unwrap();
    text::print(&legal, target.vocabulary()).matches(opcode.name()).count()
}

fn added() -> Plugin {
    Plugin::new().with_opcodes(OPCODES)
}

select! {
    static FOR_I32;
    (G_CLEAR a b): i32 => And32rr(Not32(a), b);
    (G_EITHER a b): i32 => Xor32rr(a, b);
}

legalize! {
    static AT_I32;
    G_CLEAR | G_EITHER | G_SAME => legal(i32);
}

#[test]
fn one_i32_rule_serves_i32_alone() {
    for plugin in [added().with_select(FOR_I32), added().with_select(FOR_I32).with_legalize(AT_I32)] {
        let target = X86_64::new().with_plugin(plugin);
        for ty in types() {
            let lanes = if ty.element() == Type::I32 { ty.lanes() as usize } else { 0 };
            assert_eq!(run(&target, G_CLEAR, ty, None), lanes, "{ty}");
        }
        Checker::new(&target).only("G_CLEAR").tables().assert_ok();
    }
}

#[test]
fn an_opcode_with_no_default_goes_to_the_type_that_has_a_rule() {
    for plugin in [added().with_select(FOR_I32), added().with_select(FOR_I32).with_legalize(AT_I32)] {
        let target = X86_64::new().with_plugin(plugin);
        for ty in types() {
            assert_eq!(run(&target, G_EITHER, ty, None) as u32, ty.lanes() * ty.bits().div_ceil(32), "{ty}");
        }
    }

    select! {
        static FOR_VECTORS;
        (G_EITHER a b): v4i32 => Xorps128(a, b);
    }
    let target = X86_64::new().with_plugin(added().with_select(FOR_VECTORS));
    assert_eq!([2, 3, 4, 8].map(|lanes| run(&target, G_EITHER, Type::I32.vector(lanes), None)), [1, 1, 1, 2]);
    let error = Compiler::new(&target).compile(&program(G_EITHER, Type::I64, None)).err().unwrap();
    assert_eq!(error.message(), "x86_64 has no way to compute G_EITHER on i64");
}

#[test]
fn every_target_keeps_the_defaults() {
    select! {
        static SAME;
        (G_SAME x): i32 => x;
    }
    let targets: [fn(Plugin) -> Box<dyn Target>; 4] = [
        |plugin| Box::new(X86_64::new().with_plugin(plugin)),
        |plugin| Box::new(Spirv::vulkan().with_plugin(plugin)),
        |plugin| Box::new(Spirv::opencl().with_plugin(plugin)),
        |plugin| Box::new(Dxil::new().with_plugin(plugin)),
    ];
    for target in targets {
        let plain = target(added());
        for ruled in [added().with_select(SAME), added().with_select(SAME).with_legalize(AT_I32)].map(target) {
            for ty in types() {
                match (ty, ruled.cost(G_SAME, ty)) {
                    (Type::I32, cost) => assert_eq!(cost, Cost::Native),
                    (_, Cost::Expanded(_)) => {}
                    (_, cost) => assert_eq!(cost, plain.cost(G_SAME, ty), "{ty} on {}", ruled.name()),
                }
            }
            Checker::new(&*ruled).only("G_SAME").tables().assert_ok();
        }
    }
}

#[test]
fn a_rule_with_a_feature_a_constant_or_a_guard_serves_what_it_matches() {
    fn is_word(s: &Selector, value: Value) -> bool {
        s.ty(value) == Type::I16
    }
    select! {
        static PARTIAL;
        (G_CLEAR a b): v4i32 if SSE3 => Andnps128(a, b);
        (G_CLEAR a (const n: i32)): i64 if n > 0 => And64ri(Not64(a), n);
        (G_CLEAR a b) if is_word(a) => And32rr(Not32(a), b);
    }
    let target = X86_64::new().with_plugin(added().with_select(PARTIAL));
    assert_eq!([Some(5), Some(-5), Some(1 << 40), None].map(|n| run(&target, G_CLEAR, Type::I64, n)), [1, 0, 0, 0]);
    let scalars = [Type::I8, Type::I16, Type::I32];
    assert_eq!(scalars.map(|ty| run(&target, G_CLEAR, ty, None)), [0, 1, 0]);
    assert_eq!(run(&target, G_CLEAR, Type::I32.vector(4), None), 0);
    assert_eq!(run(&target.with_features("+sse3").unwrap(), G_CLEAR, Type::I32.vector(4), None), 1);
}

#[test]
fn other_steps_lead_to_the_types_of_the_rules() {
    legalize! {
        static STEPS;
        G_CLEAR => more, fewer;
    }
    select! {
        static VECTORS;
        (G_CLEAR a b): v4i32 => Andnps128(a, b);
    }
    let target = X86_64::new().with_plugin(added().with_legalize(STEPS).with_select(VECTORS));
    assert_eq!([2, 4, 8].map(|lanes| run(&target, G_CLEAR, Type::I32.vector(lanes), None)), [1, 1, 2]);
}

#[test]
fn one_plugin_may_declare_an_opcode_and_others_select_it() {
    legalize! {
        static AT_I64;
        G_CLEAR => legal(i64);
    }
    select! {
        static FOR_I64;
        (G_CLEAR a b): i64 => And64rr(Not64(a), b);
    }
    let (first, second) =
        (Plugin::new().with_select(FOR_I32), Plugin::new().with_legalize(AT_I64).with_select(FOR_I64));
    let implied = Plugin::new().with_select(FOR_I64);
    for (plugins, expected) in [
        ([added(), first, second], [0, 1, 1]),
        ([added(), first, implied], [0, 1, 1]),
        ([first, implied, added()], [0, 1, 1]),
        // A `legal` step is there already, so the rule for i32 implies nothing.
        ([added(), second, first], [0, 0, 1]),
    ] {
        let target = plugins.into_iter().fold(X86_64::new(), X86_64::with_plugin);
        assert_eq!([16, 32, 64].map(|bits| run(&target, G_CLEAR, Type::int(bits), None)), expected);
    }
}

#[test]
fn a_line_for_one_of_gisels_opcodes_leaves_the_targets_steps() {
    legalize! {
        static LEGALIZE;
        G_UMIN => legal(i32);
    }
    select! {
        static SELECT;
        (G_UMIN a b): i32 => { Cmp32rr(a, b); Cmov32rr(a, b, Cond::A) };
    }
    let target = X86_64::new().with_plugin(Plugin::new().with_legalize(LEGALIZE).with_select(SELECT));
    let counts: Vec<usize> = types().map(|ty| run(&target, G_UMIN, ty, None)).collect();
    assert_eq!(counts[4..8], [0, 1, 0, 0]);
    Checker::new(&target).only("G_UMIN").tables().assert_ok();
}
