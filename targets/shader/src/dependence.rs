//! Which values are computed from which.

use crate::opcodes::G_NONUNIFORM;
use gisel::dsl::Field;
use gisel::generic::{G_LOAD, G_STORE};
use gisel::optimize::edit::instructions;
use gisel::{Block, Function, Inst, Value};

/// Some of the values that a function had when this was made.
#[derive(Default)]
pub struct Dependents(Vec<bool>);

impl Dependents {
    /// The results of the instructions that are sources, and what is computed from them by instructions that pass it
    /// on.
    pub fn of(
        function: &Function,
        is_source: impl Fn(Block, Inst) -> bool,
        passes_on: impl Fn(Inst) -> bool,
    ) -> Dependents {
        let all = instructions(function);
        let mut pending: Vec<Inst> = all.iter().filter(|own| is_source(own.0, own.1)).map(|own| own.1).collect();
        if pending.is_empty() {
            return Dependents::default();
        }
        let mut users = vec![Vec::new(); function.value_count()];
        for (_, inst) in all.into_iter().filter(|own| passes_on(own.1)) {
            for value in function.operands(inst).iter().filter_map(|operand| operand.value()) {
                users[value.index()].push(inst);
            }
        }
        let mut reached = vec![false; users.len()];
        while let Some(inst) = pending.pop() {
            for &result in function.results(inst) {
                let index = Value::read(result).index();
                reached[index] = true;
                pending.append(&mut users[index]);
            }
        }
        Dependents(reached)
    }

    /// The values that are computed from a non-uniform index. Once one is stored, any load may give it back.
    pub fn of_nonuniform(function: &Function) -> Dependents {
        let is = |inst, opcode| function.opcode(inst) == opcode;
        let is_number = |inst| function.results(inst).iter().all(|&own| !function.ty(Value::read(own)).is_pointer());
        let direct = Dependents::of(function, |_, inst| is(inst, G_NONUNIFORM), is_number);
        let stores_one = |inst| is(inst, G_STORE) && direct.contains(Value::read(function.operands(inst)[0]));
        if direct.0.is_empty() || !instructions(function).into_iter().any(|own| stores_one(own.1)) {
            return direct;
        }
        Dependents::of(function, |_, inst| is(inst, G_NONUNIFORM) || is(inst, G_LOAD), is_number)
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0.get(value.index()).is_some_and(|&reached| reached)
    }
}
