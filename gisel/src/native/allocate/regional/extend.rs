//! Moves values to the extensions of their banks, where every instruction that touches them reaches those registers.
//!
//! Values that a phi or a tie joins move together or not at all, so that they can still share a register.

use crate::generic::G_PHI;
use crate::{Bank, Function, Inst, Operand, Tables, Value};
use petgraph::unionfind::UnionFind;

pub fn banks(function: &mut Function, tables: &Tables) {
    let extension = |bank: &Bank| bank.extension.filter(|_| bank.moves[0].is_extended(tables.features));
    if !tables.has_variants || tables.register_types.iter().all(|(_, bank)| extension(bank).is_none()) {
        return;
    }
    let count = function.value_count() as u32;
    let values = || (0..count).map(Value);
    if values().all(|own| function.bank(own).is_none_or(|bank| bank.extension.is_none())) {
        return;
    }
    function.apply_replacements();
    let mut groups = UnionFind::<u32>::new(function.value_count());
    let mut confined: Vec<Value> = values().filter(|&own| function.bank(own).and_then(extension).is_none()).collect();
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        for joined in joined_operands(function, inst).iter().filter_map(|own| own.value()) {
            groups.union(function.result(inst).0, joined.0);
        }
        let opcode = function.opcode(inst);
        if opcode != G_PHI && !opcode.is_extended(tables.features) {
            confined.extend(free_registers(function, inst));
        }
    }
    let mut is_confined = vec![false; function.value_count()];
    for value in confined {
        is_confined[groups.find_mut(value.0) as usize] = true;
    }
    for value in values().filter(|value| !is_confined[groups.find_mut(value.0) as usize]) {
        function.set_bank(value, function.bank(value).and_then(extension));
    }
}

fn joined_operands(function: &Function, inst: Inst) -> &[Operand] {
    let operands = function.operands(inst);
    match function.tied(inst) {
        Some(at) => &operands[at..=at],
        None if function.opcode(inst) == G_PHI => operands,
        None => &[],
    }
}

/// The values of `inst` whose registers its encoding names. A fixed register is reached by a move.
fn free_registers(function: &Function, inst: Inst) -> impl Iterator<Item = Value> {
    let fields = function.results(inst).iter().chain(function.operands(inst));
    fields.filter_map(|&field| if let Operand::Value(value) = field { Some(value) } else { None })
}
