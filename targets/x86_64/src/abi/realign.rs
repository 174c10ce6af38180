//! Whether the prologue aligns the stack for the slots. That takes `rbp`, and spares each use of a slot the work of
//! aligning its address.

use crate::emit::frame::ALIGN;
use crate::registers::RBP;
use gisel::generic::{G_CALL, G_DYN_STACKALLOC, G_INLINE_ASM};
use gisel::{Flags, Function, Inst, Tables, Type};

/// The size of a cache line. A slot that asks for more is padded.
const MAX_ALIGN: u32 = 64;
/// With this many vectors of one size, some are likely to be spilled, and a spill across two lines is slow.
const CROWD: usize = 96;

pub fn plan(function: &mut Function, tables: &Tables) {
    let asked = function.slots().iter().map(|slot| slot.align.bytes()).filter(|&own| own <= MAX_ALIGN);
    let has_vectors = function.value_count() > CROWD && function.value_types().any(Type::is_vector);
    let may_spill = |&bytes: &u32| {
        let is_register = |ty: &Type| ty.is_vector() && ty.bytes() == bytes;
        has_vectors
            && tables.bank(Type::I64.vector(bytes / 8)).is_some()
            && function.value_types().filter(is_register).nth(CROWD).is_some()
    };
    let align = asked.chain([64, 32].into_iter().find(may_spill)).max().unwrap_or(0);
    let mut insts = function.blocks().flat_map(|block| function.insts(block));
    if align > ALIGN && !insts.any(|inst| is_in_the_way(function, inst)) {
        drop(insts);
        function.frame.slot_align = align;
        function.frame.reserve(RBP);
    }
}

/// Whether `inst` moves the stack pointer, or may name the frame pointer.
fn is_in_the_way(function: &Function, inst: Inst) -> bool {
    let names_frame_pointer = || function.external_name(G_INLINE_ASM::operands(function, inst, false).1).contains("bp");
    function.opcode(inst) == G_DYN_STACKALLOC
        || function.opcode(inst) == G_CALL && function.flags(inst).contains(Flags::TAILCC)
        || function.opcode(inst) == G_INLINE_ASM && names_frame_pointer()
}
