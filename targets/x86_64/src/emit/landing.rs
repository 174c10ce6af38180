//! The way of an exception from the unwinder's registers to the landing pad.

use super::{Encoder, asm, frame};
use crate::registers::Gpr;
use gisel::{Address, Base, SymbolId};

/// Where the exception and its selector wait, in the red zone.
const EXCEPTION: Address = Address::new(Base::Outgoing).plus(-frame::RED_ZONE);
const SELECTOR: Address = EXCEPTION.plus(frame::WORD as i32);

pub(super) fn save_exception(e: &mut Encoder) {
    asm!(e; mov [EXCEPTION], rax; mov [SELECTOR], edx);
}

pub fn pad(e: &mut Encoder, exception: Gpr, selector: Gpr, personality: SymbolId) {
    e.landing_pad(personality);
    asm!(e; mov Rq(exception), [EXCEPTION]; mov Rd(selector), [SELECTOR]);
}

pub fn type_number(e: &mut Encoder, d: Gpr, symbol: SymbolId) {
    let number = e.out.type_number(symbol) as i32;
    asm!(e; mov Rd(d), DWORD number);
}
