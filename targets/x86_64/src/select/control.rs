//! Branches, calls and the stack.

use super::address;
use crate::instructions::*;
use crate::{abi, inline};
use gisel::generic::*;
use gisel::{Address, Base, select};

/// The return address is the word below the incoming arguments, and the word above the saved frame pointer.
const WORD: i32 = 8;

select! {
    pub static RULES;

    (G_BR to) => Jmp(to);
    (G_BRJT index table) => JmpTable(index, table);
    (G_BRINDIRECT (G_LOAD p _) targets) => JmpMemory(address(p), targets);
    (G_BRINDIRECT p targets) => JmpIndirect(p, targets);
    (G_UNREACHABLE) => Unreachable();
    (G_TRAP) => Ud2();
    (G_DEBUGTRAP) => Int3();

    (G_ENTRY) => custom(abi::entry());
    (G_STACK_LIMIT base offset) => custom(abi::stack_limit(base, offset));
    (G_CALL callee _) => custom(abi::call(callee));
    (G_RETURN _) => custom(abi::ret());
    (G_VASTART list) => custom(abi::start_list(list));
    (G_INLINE_ASM text constraints intel _) => custom(inline::select(text, constraints, intel));

    (G_LANDINGPAD personality) => LandingPad(personality);
    (G_TYPE_ID symbol) => TypeNumber(symbol);

    (G_DYN_STACKALLOC size align) => Allocate(size, align);
    (G_STACKSAVE) => GetStack();
    (G_STACKRESTORE state) => SetStack(state);
    (G_FRAME_ADDRESS depth) => FrameAddress(depth);
    (G_RETURN_ADDRESS 0) => Load64(Address::new(Base::Incoming).plus(-WORD));
    (G_RETURN_ADDRESS depth) => Load64(Address::new(Base::Value(FrameAddress(depth))).plus(WORD));
}
