//! Handles, and the operands that are made of them.

use bitflags::bitflags;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The position in its table, for use in side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// An SSA value, which is a virtual register. After allocation, the same handle names a physical one.
    Value;
    /// An instruction of a function.
    Inst;
    /// A basic block of a function.
    Block;
    /// A stack slot of a function.
    Slot;
    /// A function, a global variable or an alias of a module.
    SymbolId;
    /// A routine that a function refers to by name, such as a libcall.
    External;
}

impl Value {
    const PHYSICAL: u32 = 1 << 27;
    pub(crate) const LIMIT: usize = Value::PHYSICAL as usize;

    /// The handle that names `register`.
    #[inline]
    pub const fn physical(register: Register) -> Value {
        Value(Value::PHYSICAL | register.0 as u32)
    }

    /// The physical register that this names, if any.
    #[inline]
    pub const fn register(self) -> Option<Register> {
        if self.0 & Value::PHYSICAL != 0 { Some(Register(self.0 as u8 & 63)) } else { None }
    }
}

/// A physical register, numbered by its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(u8);

impl Register {
    /// The register `number`, which is below 64.
    pub const fn new(number: u8) -> Register {
        assert!(number < 64, "a target has at most 64 registers");
        Register(number)
    }

    /// The number that its target gave it.
    #[inline]
    pub const fn index(self) -> usize {
        (self.0 & 63) as usize
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(pub(crate) u64);

impl RegisterSet {
    /// The set of `registers`.
    pub const fn of(registers: &[Register]) -> RegisterSet {
        match registers {
            [] => RegisterSet(0),
            [first, rest @ ..] => RegisterSet(1 << first.0 | RegisterSet::of(rest).0),
        }
    }

    /// The registers with the numbers from `first` to `last`.
    pub const fn range(first: u8, last: u8) -> RegisterSet {
        RegisterSet(u64::MAX >> (63 - last) >> first << first)
    }

    /// The registers in either set.
    pub const fn union(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 | other.0)
    }

    /// Whether `register` is in the set.
    #[inline]
    pub const fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    /// The registers, lowest number first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Register> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let first = (rest != 0).then(|| Register(rest.trailing_zeros() as u8))?;
            rest &= rest - 1;
            Some(first)
        })
    }
}

bitflags! {
    /// How an argument or a result crosses a call.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PassingFlags: u8 {
        /// A narrow integer fills its register with its sign.
        const SIGNEXT = 1;
        /// A narrow integer fills its register with zeros.
        const ZEROEXT = 2;
        /// The value points to memory that is copied into the argument area.
        const BYVAL = 4;
        /// The value points to the memory that receives the result.
        const SRET = 8;
        /// The value is the static chain of a nested function.
        const NEST = 16;
        /// The value is a further part of the argument before it, which the legalizer has split.
        const PART = 32;
        /// The value is a member of an aggregate, at [`Passing::offset`] if that is returned through memory.
        const MEMBER = 64;
        /// The value is one of the variable arguments, which some conventions pass in another way.
        const UNNAMED = 128;
    }
}

/// What the calling convention needs to know of an argument besides its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Passing {
    /// The kind of passing.
    pub flags: PassingFlags,
    align_log2: u8,
    size: u32,
}

impl Passing {
    /// Passing by type alone.
    pub const PLAIN: Passing = Passing::new(PassingFlags::empty());

    /// Passing with `flags`.
    pub const fn new(flags: PassingFlags) -> Passing {
        Passing { flags, align_log2: 0, size: 0 }
    }

    /// Passing a copy of `size` bytes, aligned to `align`.
    pub const fn by_value(size: u32, align: super::Align) -> Passing {
        Passing { flags: PassingFlags::BYVAL, align_log2: align.bytes().trailing_zeros() as u8, size }
    }

    /// Passing a member of an aggregate, which has it at `offset`.
    pub const fn member(offset: u32) -> Passing {
        Passing { flags: PassingFlags::MEMBER, align_log2: 0, size: offset }
    }

    /// Where a member lies in its aggregate.
    pub const fn offset(self) -> Option<u32> {
        if self.flags.contains(PassingFlags::MEMBER) { Some(self.size) } else { None }
    }

    /// The size of the copy.
    pub const fn size(self) -> u32 {
        self.size
    }

    /// The alignment of the copy.
    pub const fn align(self) -> u32 {
        1 << self.align_log2
    }
}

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

/// A memory operand of a machine instruction: base + index × scale + offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    // Each holds a small tag above its handle, which keeps an operand at sixteen bytes.
    base: u32,
    index: u32,
    /// The constant part.
    pub offset: i32,
}

const TAG_SHIFT: u32 = 28;
const HANDLE: u32 = (1 << TAG_SHIFT) - 1;
const NO_INDEX: u32 = u32::MAX;

impl Address {
    /// The address of `base`.
    #[inline]
    pub const fn new(base: Base) -> Address {
        let (tag, handle) = match base {
            Base::Value(value) => (0, value.0),
            Base::Slot(slot) => (1, slot.0),
            Base::Symbol(symbol) => (2, symbol.0),
            Base::Literal(literal) => (3, literal),
            Base::Incoming => (4, 0),
            Base::Outgoing => (5, 0),
        };
        Address { base: tag << TAG_SHIFT | handle, index: NO_INDEX, offset: 0 }
    }

    /// This address, `bytes` further on.
    #[inline]
    pub const fn plus(self, bytes: i32) -> Address {
        Address { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// This address plus `index << shift`, for a shift of at most 3.
    #[inline]
    pub const fn indexed(self, index: Value, shift: u32) -> Address {
        Address { index: (shift & 3) << TAG_SHIFT | index.0, ..self }
    }

    /// What the address is measured from.
    #[inline]
    pub const fn base(self) -> Base {
        let handle = self.base & HANDLE;
        match self.base >> TAG_SHIFT {
            0 => Base::Value(Value(handle)),
            1 => Base::Slot(Slot(handle)),
            2 => Base::Symbol(SymbolId(handle)),
            3 => Base::Literal(handle),
            4 => Base::Incoming,
            _ => Base::Outgoing,
        }
    }

    /// The index register and its shift.
    #[inline]
    pub const fn index(self) -> Option<(Value, u32)> {
        if self.index == NO_INDEX { None } else { Some((Value(self.index & HANDLE), self.index >> TAG_SHIFT)) }
    }
}

/// A result or an operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// A value.
    Value(Value),
    /// A value that crosses a call.
    Argument(Value, Passing),
    /// A value that must be in the given register.
    Fixed(Value, Register),
    /// A number, a predicate, a mask or the bits of a small constant.
    Immediate(i64),
    /// The bits of a constant that do not fit an immediate.
    Wide(u32),
    /// A block.
    Block(Block),
    /// A symbol of the module.
    Symbol(SymbolId),
    /// A routine outside the module.
    External(External),
    /// A stack slot.
    Slot(Slot),
    /// A place in memory.
    Address(Address),
}

impl Operand {
    /// The value that this operand is, leaving out those inside an address.
    #[inline]
    pub const fn value(self) -> Option<Value> {
        match self {
            Operand::Value(value) | Operand::Argument(value, _) | Operand::Fixed(value, _) => Some(value),
            _ => None,
        }
    }

    /// The block that this operand is.
    #[inline]
    pub const fn block(self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(block) } else { None }
    }

    /// Visits each value in the operand.
    #[inline(always)]
    pub(crate) fn each_value(mut self, mut visit: impl FnMut(Value)) {
        self.map_values(|value| {
            visit(value);
            value
        });
    }

    /// Replaces each value in the operand.
    #[inline(always)]
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Operand::Value(value) | Operand::Argument(value, _) | Operand::Fixed(value, _) => *value = map(*value),
            Operand::Address(address) => {
                if address.base >> TAG_SHIFT == 0 {
                    address.base = map(Value(address.base)).0;
                }
                if let Some((index, shift)) = address.index() {
                    *address = address.indexed(map(index), shift);
                }
            }
            _ => {}
        }
    }
}

impl From<Value> for Operand {
    #[inline]
    fn from(value: Value) -> Operand {
        Operand::Value(value)
    }
}

const _: () = assert!(size_of::<Operand>() == 16);
