//! What DWARF needs to know of x86-64. The numbers are those of the psABI.

use crate::emit::frame::dwarf_name;
use crate::registers::xmm;
use crate::relocations::{R_32, R_DTPOFF64};
use gisel::Register;
use gisel::native::{DebugFormat, DwarfRegister};

const XMM0: u16 = 17;
const XMM16: u16 = 67;

pub static FORMAT: DebugFormat = DebugFormat { register, section_offset: R_32, thread_offset: Some(R_DTPOFF64) };

/// A mask register has no number here, since no variable of the source is laid out as one.
fn register(register: Register) -> Option<DwarfRegister> {
    match register.index().checked_sub(xmm(0).index()).map(|number| number as u16) {
        None => Some(dwarf_name(register)),
        Some(number @ 0..16) => Some(DwarfRegister(XMM0 + number)),
        Some(number @ 16..32) => Some(DwarfRegister(XMM16 + number - 16)),
        Some(_) => None,
    }
}
