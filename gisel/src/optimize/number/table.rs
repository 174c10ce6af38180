//! The instructions that the walk has met, by what they compute.

use crate::dsl::{Field, Properties};
use crate::generic::G_PHI;
use crate::{Block, FlowGraph, Function, Inst, Operand, Type, Value};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

/// The latest instruction with each hash. Once the walk has left the blocks that one dominates, it never comes back.
#[derive(Default)]
pub struct Table(FxHashMap<u64, (Inst, Block)>);

impl Table {
    pub fn clear(&mut self, function: &Function) {
        super::loads::clear_for(&mut self.0, function);
    }

    /// Makes equal constants and addresses one value, from the instruction with the number `first` on.
    #[inline]
    pub fn share_floating(&mut self, function: &mut Function, first: usize) {
        for inst in (first as u32..function.inst_count() as u32).map(Inst) {
            if function.opcode(inst).is(Properties::FLOATING)
                && function.definition(function.result(inst)) == Some(inst)
            {
                let (earlier, _) = *self.0.entry(hash(function, inst)).or_insert((inst, Function::ENTRY));
                if earlier != inst && are_equal(function, earlier, inst) {
                    replace_results(function, inst, earlier);
                }
            }
        }
    }

    /// An instruction that is equal to `inst` and dominates it. If there is none, `inst` is remembered.
    #[inline]
    pub fn find_or_add(&mut self, function: &Function, flow: &FlowGraph, block: Block, inst: Inst) -> Option<Inst> {
        // A token stands for the place where it is made.
        function.defined_values(inst).next().filter(|&result| function.ty(result) != Type::TOKEN)?;
        let entry = self.0.entry(hash(function, inst)).or_insert((inst, block));
        let (earlier, home) = *entry;
        let reaches = || if function.opcode(inst) == G_PHI { home == block } else { flow.dominates(home, block) };
        if earlier != inst && reaches() && are_equal(function, earlier, inst) {
            return Some(earlier);
        }
        *entry = (inst, block);
        None
    }
}

pub fn replace_results(function: &mut Function, inst: Inst, other: Inst) {
    for (old, new) in function.result_range(inst).zip(function.result_range(other)) {
        function.replace(Value::read(function.pool[old]), Value::read(function.pool[new]));
    }
}

/// The operands of `inst`. Those that can change places are in the order of their numbers.
#[inline]
fn ordered(function: &Function, inst: Inst) -> (Option<[Value; 2]>, &[Operand]) {
    match *function.operands(inst) {
        [Operand::Value(x), Operand::Value(y), ref rest @ ..] if function.opcode(inst).is(Properties::COMMUTATIVE) => {
            (Some([x.min(y), x.max(y)]), rest)
        }
        ref all => (None, all),
    }
}

#[inline]
fn hash(function: &Function, inst: Inst) -> u64 {
    let mut hasher = FxHasher::default();
    let (pair, rest) = ordered(function, inst);
    (function.opcode(inst).index(), function.ty(function.result(inst))).hash(&mut hasher);
    pair.into_iter().flatten().for_each(|value| value.hash(&mut hasher));
    for operand in rest {
        match *operand {
            Operand::Value(value) => value.hash(&mut hasher),
            Operand::Immediate(number) => number.hash(&mut hasher),
            Operand::Wide(index) => function.wide[index as usize].hash(&mut hasher),
            other => other.hash(&mut hasher),
        }
    }
    hasher.finish()
}

fn are_equal(function: &Function, one: Inst, other: Inst) -> bool {
    let types = |inst| function.defined_values(inst).map(|value| function.ty(value));
    let have_same_operands = || match (function.operands(one), function.operands(other)) {
        (&[Operand::Wide(x)], &[Operand::Wide(y)]) => function.wide[x as usize] == function.wide[y as usize],
        _ => ordered(function, one) == ordered(function, other),
    };
    function.opcode(one) == function.opcode(other) && types(one).eq(types(other)) && have_same_operands()
}
