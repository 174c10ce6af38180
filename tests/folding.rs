//! A math function on constants gives the same bits at both levels, and what is folded is correctly rounded. The oracle
//! is glibc's binary128 function, which shares nothing with the folder.

#![allow(unsafe_code)]

mod tools;

use gisel::dsl::Properties;
use gisel::generic::*;
use gisel::*;
use gisel_x86_64::{Linker, X86_64};

/// The bytes of each result.
const CELL: usize = 16;

/// Operands of every size, and those whose results are exact or nearly so.
fn operands(random: &mut fastrand::Rng) -> Vec<[f64; 2]> {
    let special = [0.0, -0.0, 1.0, -1.0, 0.5, f64::INFINITY, f64::NAN, 1e-30, 1e30, 709.7, -708.3, -740.0];
    let whole = (2..40).map(f64::from).chain((1..12).map(|power| 10f64.powi(power)));
    let quadrants = (1..20).map(|count| f64::from(count) * std::f64::consts::FRAC_PI_2);
    let mut all: Vec<_> = special.into_iter().chain(whole).chain(quadrants).map(|x| [x, 3.0]).collect();
    let mut any = || (random.f64() * 4.0 - 1.0) * 2f64.powi([0, 0, 3, random.i32(-40..30)][random.usize(..4)]);
    all.extend((0..600).map(|_| [any(), any()]));
    all
}

/// A function that stores `opcode` of each of `operands` as a `ty`, computed in `work`.
fn table(opcode: Opcode, ty: Type, work: Type, operands: &[[f64; 2]]) -> Module {
    let mut function = Function::new(&[Type::PTR], &[]);
    let b = &mut Builder::new(&mut function);
    let out = b.parameter(0);
    for (at, &[x, y]) in (0..).step_by(CELL).zip(operands) {
        let [x, second] = [x, y].map(|number| b.float(ty, number));
        let [x, second] = [x, second].map(|own| if work == ty { own } else { b.fpext(work, own) });
        let second = if opcode == G_FPOWI { b.int(Type::I32, y as i64 % 9) } else { second };
        let results = vec![work; if opcode == G_FSINCOS { 2 } else { 1 }];
        let result = b.build_many(opcode, &results, &[x.into(), second.into()][..opcode.operand_count()])[0];
        let result = if work == ty { result } else { b.fptrunc(ty, result) };
        emit!(b, store(result, offset(out, at), Align::ONE));
    }
    b.ret(&[]);
    let mut module = Module::new();
    module.define("table", function).unwrap();
    module
}

fn run(target: &X86_64, module: &Module, count: usize) -> Vec<u128> {
    let jit = Linker::new().link(&Compiler::new(target).compile(module).unwrap()).unwrap();
    let mut results = vec![0; count];
    // SAFETY: that is its signature, and it writes `count` cells.
    unsafe { jit.function::<extern "C" fn(*mut u128)>("table").unwrap()(results.as_mut_ptr()) };
    results
}

/// Whether each store of the table has a constant.
fn are_constants(module: &Module) -> Vec<bool> {
    let function = module.function(module.find("table").unwrap()).unwrap();
    let stores = function.insts(Function::ENTRY).filter(|&inst| function.opcode(inst) == G_STORE);
    stores.map(|inst| function.constant_bits(G_STORE::operands(function, inst, false).0).is_some()).collect()
}

#[test]
fn folding_rounds_correctly_and_changes_no_result() {
    let (target, operands) = (X86_64::new(), operands(&mut fastrand::Rng::with_seed(5)));
    let opcodes = all().filter(|opcode| opcode.is(Properties::APPROXIMATE));
    let cases: Vec<_> = opcodes.flat_map(|opcode| Type::FLOATS.map(|ty| (opcode, ty))).collect();
    let check = |&(opcode, ty): &(Opcode, Type)| {
        let plain = table(opcode, ty, ty, &operands);
        let combined = Compiler::new(&target).optimize(true).run_until(&plain, Stage::Combine).unwrap();
        let modules = [&plain, &combined, &table(opcode, ty, Type::F128, &operands)];
        let [called, optimized, precise] = modules.map(|module| run(&target, module, operands.len()));
        let is_folded = are_constants(&combined);
        for (at, operands) in operands.iter().enumerate().filter(|&(at, _)| is_folded[at]) {
            assert_eq!(optimized[at], precise[at], "{operands:?} is not correctly rounded");
            assert_eq!(optimized[at], called[at], "{operands:?} differs at run time");
        }
        let has_series = [G_FSIN, G_FCOS, G_FTAN, G_FEXP, G_FEXP2, G_FLOG, G_FLOG2, G_FPOW].contains(&opcode);
        let least = if ty == Type::F64 { 200 * usize::from(has_series) } else { usize::from(ty.bits() < 64) };
        assert!(is_folded.iter().filter(|&&is_folded| is_folded).count() >= least, "too little is folded");
    };
    tools::for_each(&cases, |(opcode, ty)| format!("{opcode} on {ty}"), check);
}
