//! The passes of `gisel::optimize` on ordinary gMIR. Each result must verify, and must do in the interpreter what the
//! original does.

mod clean;
mod inline;
mod promote;
mod random;
mod ssa;

use gisel::interpret::{Datum, Interpreter};
use gisel::optimize::{CallSite, Decision, edit};
use gisel::{Definition, Function, Module, Opcode, Result, SymbolId, Type, Vocabulary, text};

const INPUTS: [u32; 8] = [0, 1, 2, 3, 7, 0x80, 0x1234_5678, u32::MAX];

/// The verified module of `source`, in which a `|` starts a line.
fn parse(source: &str) -> Module {
    let vocabulary = Vocabulary::default();
    let module = text::parse(source.replace('|', "\n").as_bytes(), &vocabulary).unwrap();
    gisel::verify(&module).unwrap();
    module
}

fn main_of(module: &Module) -> SymbolId {
    module.find("main").unwrap()
}

fn body(module: &Module) -> Function {
    module.function(main_of(module)).unwrap().clone()
}

/// What `main`, which takes an i32, gives for each of the inputs.
fn results(module: &Module) -> Vec<Vec<Datum>> {
    INPUTS.iter().map(|&x| Interpreter::new(module).call("main", &[Datum::new(Type::I32, x)]).unwrap()).collect()
}

/// The verified module that has `function` in place of `main`.
#[track_caller]
fn with_main(module: &Module, function: &Function) -> Module {
    let mut changed = module.clone();
    changed[main_of(module)].definition = Definition::Function(Box::new(function.clone()));
    if let Err(error) = gisel::verify(&changed) {
        panic!("{error}\n{}", text::print(&changed, &Vocabulary::default()));
    }
    changed
}

/// Checks that `function` does what the `main` of `module` does.
#[track_caller]
fn assert_agrees(module: &Module, function: &Function) {
    let changed = with_main(module, function);
    let print = |module| text::print(module, &Vocabulary::default());
    assert_eq!(results(module), results(&changed), "{}\n{}", print(module), print(&changed));
}

fn count(function: &Function, opcode: Opcode) -> usize {
    edit::instructions(function).iter().filter(|&&(_, inst)| function.opcode(inst) == opcode).count()
}

fn inline_if_possible(site: &CallSite) -> Result<Decision> {
    Ok(if site.obstacle.is_none() { Decision::Inline } else { Decision::Keep })
}
