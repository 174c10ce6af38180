//! The order of the spill slots. The last lie nearest to the stack pointer, where a short offset reaches them.

use crate::native::allocate::moves;
use crate::{Base, Function, Operand, Slot};

/// So few slots are all near enough.
const FEW: usize = 12;

/// Numbers the slots from `first` on so that those with the most uses for their size come last.
pub fn order(function: &mut Function, first: usize) {
    let count = function.slots().len() - first;
    if count <= FEW {
        return;
    }
    let mut mentions = Vec::new();
    let mut uses = vec![0u64; count];
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        for at in function.result_range(inst).chain(function.operand_range(inst)) {
            if let Operand::Address(address) = function.pool[at]
                && let Base::Slot(slot) = address.base()
                && let Some(own) = slot.index().checked_sub(first)
            {
                uses[own] += 1;
                mentions.push((at, own, address));
            }
        }
    }
    let slots = function.slots.split_off(first);
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&own| (uses[own] << u8::BITS) / slots[own].ty.size);
    let mut numbers = vec![Slot(0); count];
    for own in order {
        numbers[own] = function.add_slot(slots[own].ty.clone(), slots[own].align);
    }
    for arrival in function.debug.iter_mut().flat_map(|body| &mut body.arrivals) {
        if let Operand::Address(address) = arrival.place
            && let Base::Slot(slot) = address.base()
        {
            arrival.place = moves::slot(numbers[slot.index() - first]);
        }
    }
    for (at, own, address) in mentions {
        function.pool[at] = Operand::Address(crate::Address::new(Base::Slot(numbers[own])).plus(address.offset));
    }
}
