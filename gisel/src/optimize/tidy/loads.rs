//! A load that is only taken apart becomes one load for each part, which the part's user may then take in.

use crate::generic::{G_EXTRACT_SUBVECTOR, G_LOAD};
use crate::{Align, Block, Builder, Function, Inst, Value};
use rustc_hash::FxHashMap;

/// A load, and the instructions of its block that each take a part of it.
struct Split {
    block: Block,
    load: Inst,
    parts: Vec<Inst>,
    uses: usize,
}

pub(super) fn split(function: &mut Function, blocks: &[Block]) {
    let mut splits = find(function, blocks);
    splits.retain(|_, split| split.parts.len() > 1);
    if splits.is_empty() {
        return;
    }
    for operand in function.blocks().flat_map(|block| function.insts(block)).flat_map(|inst| function.operands(inst)) {
        if let Some(split) = operand.value().and_then(|value| splits.get_mut(&value)) {
            split.uses += 1;
        }
    }
    let mut splits: Vec<Split> = splits.into_values().filter(|split| split.uses == split.parts.len()).collect();
    splits.sort_by_key(|split| split.load.index());
    for Split { block, load, parts, .. } in splits {
        let (address, _) = G_LOAD::operands(function, load, false);
        for part in parts {
            let (_, start) = G_EXTRACT_SUBVECTOR::operands(function, part, false);
            let old = function.result(part);
            let ty = function.ty(old);
            let mut b = Builder::new(function);
            b.before(block, load);
            let address = b.offset(address, (start * ty.element().bytes()).into());
            let new = b.load(ty, address, Align::ONE);
            function.remove(block, part);
            function.replace(old, new);
        }
        function.remove(block, load);
    }
    function.apply_replacements();
}

fn find(function: &Function, blocks: &[Block]) -> FxHashMap<Value, Split> {
    let mut splits: FxHashMap<Value, Split> = FxHashMap::default();
    for &block in blocks {
        for inst in function.insts(block) {
            let (opcode, [ty, whole]) = (function.opcode(inst), function.type_parameters(inst));
            if opcode == G_LOAD && ty.is_vector() && !ty.is_mask() && !function.has_effects(inst) {
                splits.insert(function.result(inst), Split { block, load: inst, parts: Vec::new(), uses: 0 });
            } else if opcode == G_EXTRACT_SUBVECTOR
                && let (source, start) = G_EXTRACT_SUBVECTOR::operands(function, inst, false)
                && let Some(split) = splits.get_mut(&source)
                && split.block == block
                && start + ty.lanes() <= whole.lanes()
            {
                split.parts.push(inst);
            }
        }
    }
    splits
}
