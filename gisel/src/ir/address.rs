//! The memory operand of machine instructions.

use super::{Slot, SymbolId, Value};

/// What an [`Address`] is measured from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// A register.
    Value(Value),
    /// A stack slot.
    Slot(Slot),
    /// A symbol that the code can reach directly.
    Symbol(SymbolId),
    /// A read-only copy of a constant, from [`Builder::literal`](super::Builder::literal).
    Literal(u32),
    /// The stack arguments that this function received.
    Incoming,
    /// The stack arguments of the next call.
    Outgoing,
}

/// How the index register of an [`Address`] becomes a number of 64 bits, before it is shifted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexExtension {
    /// The whole register counts.
    None,
    /// Its low 32 bits count, as an unsigned number.
    Zero32,
    /// Its low 32 bits count, as a signed number.
    Sign32,
}

/// A memory operand of a machine instruction: base + (extended index << shift) + offset.
///
/// No machine has all of these forms. [`Tables::with_addresses`](crate::Tables::with_addresses) says which a target
/// has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    // Each of these two holds a tag above a handle, which keeps an operand at sixteen bytes. The tag of the base is its
    // kind and `BROADCAST`, and that of the index is `extension * SHIFTS + shift`.
    base: u32,
    index: u32,
    /// The constant part.
    pub offset: i32,
}

const TAG_SHIFT: u32 = 28;
const HANDLE: u32 = (1 << TAG_SHIFT) - 1;
const SHIFTS: u32 = Address::MAX_SHIFT + 1;
/// This has the one tag that no extension and shift take.
const NO_INDEX: u32 = u32::MAX;

const BROADCAST: u32 = 1 << 31;

const VALUE: u32 = 0;
const SLOT: u32 = 1;
const SYMBOL: u32 = 2;
const LITERAL: u32 = 3;
const INCOMING: u32 = 4;
const OUTGOING: u32 = 5;

impl Address {
    /// The largest shift of an index, which scales it to elements of 16 bytes.
    pub const MAX_SHIFT: u32 = 4;

    /// The address of `base`.
    #[inline]
    pub const fn new(base: Base) -> Address {
        let (tag, handle) = match base {
            Base::Value(value) => (VALUE, value.0),
            Base::Slot(slot) => (SLOT, slot.0),
            Base::Symbol(symbol) => (SYMBOL, symbol.0),
            Base::Literal(literal) => (LITERAL, literal),
            Base::Incoming => (INCOMING, 0),
            Base::Outgoing => (OUTGOING, 0),
        };
        Address { base: tag << TAG_SHIFT | handle, index: NO_INDEX, offset: 0 }
    }

    /// This address, `bytes` further on.
    #[inline]
    pub const fn plus(self, bytes: i32) -> Address {
        Address { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// This address with `index << shift` as its index.
    ///
    /// # Panics
    /// If `shift` is above [`Address::MAX_SHIFT`].
    #[inline]
    pub const fn indexed(self, index: Value, shift: u32) -> Address {
        self.indexed_with(index, IndexExtension::None, shift)
    }

    /// The same, for an index that is extended first.
    ///
    /// # Panics
    /// If `shift` is above [`Address::MAX_SHIFT`].
    #[inline]
    pub const fn indexed_with(self, index: Value, extension: IndexExtension, shift: u32) -> Address {
        assert!(shift <= Address::MAX_SHIFT, "the index of an address is shifted by at most 4");
        let tag = extension as u32 * SHIFTS + shift;
        Address { index: tag << TAG_SHIFT | index.0, ..self }
    }

    /// This address, as that of one lane which stands for every lane of the operand.
    pub const fn broadcast(self) -> Address {
        Address { base: self.base | BROADCAST, ..self }
    }

    /// Whether it comes from [`Address::broadcast`].
    #[inline]
    pub const fn is_broadcast(self) -> bool {
        self.base & BROADCAST != 0
    }

    /// What the address is measured from.
    #[inline]
    pub const fn base(self) -> Base {
        let handle = self.base & HANDLE;
        match (self.base & !BROADCAST) >> TAG_SHIFT {
            VALUE => Base::Value(Value(handle)),
            SLOT => Base::Slot(Slot(handle)),
            SYMBOL => Base::Symbol(SymbolId(handle)),
            LITERAL => Base::Literal(handle),
            INCOMING => Base::Incoming,
            _ => Base::Outgoing,
        }
    }

    /// The index register and its shift.
    #[inline]
    pub const fn index(self) -> Option<(Value, u32)> {
        if self.index == NO_INDEX {
            return None;
        }
        Some((Value(self.index & HANDLE), (self.index >> TAG_SHIFT) % SHIFTS))
    }

    /// How the index is extended, if there is one.
    #[inline]
    pub const fn extension(self) -> IndexExtension {
        const ZERO: u32 = IndexExtension::Zero32 as u32;
        const SIGN: u32 = IndexExtension::Sign32 as u32;
        match (self.index >> TAG_SHIFT) / SHIFTS {
            ZERO => IndexExtension::Zero32,
            SIGN => IndexExtension::Sign32,
            _ => IndexExtension::None,
        }
    }

    /// Replaces the base and the index, where they are values.
    #[inline(always)]
    pub(super) fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        if (self.base & !BROADCAST) >> TAG_SHIFT == VALUE {
            self.base = self.base & BROADCAST | map(Value(self.base & HANDLE)).0;
        }
        if self.index != NO_INDEX {
            self.index = self.index & !HANDLE | map(Value(self.index & HANDLE)).0;
        }
    }
}
