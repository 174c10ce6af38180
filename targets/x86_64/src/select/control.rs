//! Branches, calls and the stack.

use crate::abi;
use crate::instructions::*;
use gisel::generic::*;
use gisel::{Address, Base, select};

select! {
    pub static RULES;

    (G_BR to) => Jmp(to);
    (G_BRJT index table) => JmpTable(index, table);
    (G_BRINDIRECT address targets) => JmpIndirect(address, targets);
    (G_UNREACHABLE) => Unreachable();
    (G_TRAP) => Ud2();
    (G_DEBUGTRAP) => Int3();

    (G_ENTRY) => custom(abi::entry());
    (G_CALL callee _) => custom(abi::call(callee));
    (G_RETURN _) => custom(abi::ret());
    (G_VASTART list) => custom(abi::start_list(list));

    (G_DYN_STACKALLOC size align) => Allocate(size, align);
    (G_STACKSAVE) => GetStack();
    (G_STACKRESTORE state) => SetStack(state);
    (G_FRAME_ADDRESS depth) => FrameAddress(depth);
    (G_RETURN_ADDRESS depth) => Load64(Address::new(Base::Value(FrameAddress(depth))).plus(8));
}
