//! The other ways in which an instance may be computed: with a product fused into a sum, or through a reciprocal.

use crate::instance::Instance;
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::*;

impl Instance {
    /// The instance as it stands, and then each form that its root and its flags also allow.
    pub fn readings(&self) -> Vec<Function> {
        let function = &self.function;
        let (block, root) = self.root;
        let mut readings = vec![function.clone()];
        if !self.marked().any(|inst| inst == root) {
            return readings;
        }
        let opcode = function.opcode(root);
        let flags = function.flags(root);
        let x: Vec<Value> = function.operands(root).iter().filter_map(|operand| operand.value()).collect();
        if opcode == G_FMULADD {
            let mut fused = function.clone();
            for inst in self.marked().filter(|&inst| function.opcode(inst) == G_FMULADD) {
                let (left, right, addend) = G_FMULADD::operands(&fused, inst, false);
                substitute(&mut fused, block, inst, &|b| b.fma(left, right, addend));
            }
            readings.push(fused);
        }
        let mut add = |reading: &dyn Fn(&mut Builder) -> Value| {
            substitute(readings.push_mut(function.clone()), block, root, reading);
        };
        if opcode == G_FDIV && flags.contains(Flags::ARCP) {
            add(&|b| emit!(b, fmul(x[0], fdiv(float(ty(x[1]), 1.0), x[1]))));
        }
        if (opcode == G_FADD || opcode == G_FSUB) && flags.contains(Flags::CONTRACT) {
            let negated_if = |b: &mut Builder, is_wanted: bool, x: Value| if is_wanted { b.fneg(x) } else { x };
            for (side, [left, right]) in (0..2).filter_map(|side| Some((side, factors(function, x[side])?))) {
                add(&|b| {
                    let left = negated_if(b, opcode == G_FSUB && side == 1, left);
                    let addend = negated_if(b, opcode == G_FSUB && side == 0, x[1 - side]);
                    b.fma(left, right, addend)
                });
            }
        }
        readings
    }
}

/// Puts what `reading` builds in the place of `inst`.
fn substitute(function: &mut Function, block: Block, inst: Inst, reading: &dyn Fn(&mut Builder) -> Value) {
    let (old, flags) = (function.result(inst), function.flags(inst));
    let b = &mut Builder::new(function);
    b.before(block, inst);
    b.set_flags(flags);
    let new = reading(b);
    function.remove(block, inst);
    function.replace(old, new);
    function.apply_replacements();
}

/// The factors of `value`, if it is a product that may be fused.
fn factors(function: &Function, value: Value) -> Option<[Value; 2]> {
    let is_product = |&inst: &Inst| function.opcode(inst) == G_FMUL && function.flags(inst).contains(Flags::CONTRACT);
    let product = function.definition(value).filter(is_product)?;
    Some([0, 1].map(|at| Value::read(function.operands(product)[at])))
}
