//! What the selector rules of native targets ask about addresses.

use crate::{Address, Selector, Slot, SymbolId};

/// The alignment of `slot` in bytes.
#[inline]
pub fn alignment(s: &Selector, slot: Slot) -> i32 {
    s.function().slots()[slot.index()].align.bytes() as i32
}

/// Whether the code may address `symbol` relative to itself.
#[inline]
pub fn is_near(s: &Selector, symbol: SymbolId) -> bool {
    s.module()[symbol].is_near()
}

/// The address of a read-only copy of `bytes`, which is aligned to its size up to 16 bytes.
pub fn literal(s: &mut Selector, bytes: &[u8]) -> Address {
    s.literal(bytes)
}
