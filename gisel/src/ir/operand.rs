//! Handles, and the operands that are made of them.

use super::{Address, Clobber, Register};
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
        Value(Value::PHYSICAL | register.index() as u32)
    }

    /// The physical register that this names, if any.
    #[inline]
    pub const fn register(self) -> Option<Register> {
        if self.0 & Value::PHYSICAL != 0 { Some(Register::new(self.0 as u8 % Register::COUNT)) } else { None }
    }
}

bitflags! {
    /// How an argument or a result crosses a call.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PassingFlags: u16 {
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
        /// The value is a member of an aggregate, which has it at [`Passing::offset`]. Offset 0 starts the aggregate.
        const MEMBER = 64;
        /// The value is one of the variable arguments, which some conventions pass in another way.
        const UNNAMED = 128;
        /// The value is not passed. It is the address of a slot with a reference, for the stack map of the call.
        const ROOT = 256;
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

    /// The same, for a pointer to `size` bytes.
    pub const fn with_size(self, size: u32) -> Passing {
        Passing { size, ..self }
    }

    /// Where a member lies in its aggregate.
    pub const fn offset(self) -> Option<u32> {
        if self.flags.contains(PassingFlags::MEMBER) { Some(self.size) } else { None }
    }

    /// The size of the memory that the value points to, where that is given.
    pub const fn size(self) -> u32 {
        self.size
    }

    /// The alignment of the copy.
    pub const fn align(self) -> u32 {
        1 << self.align_log2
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
    /// Registers that this one instruction overwrites, besides those of its opcode. Only a `variadic` one takes these.
    Clobber(Clobber),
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

    /// Whether this is a [root](PassingFlags::ROOT) of a call, and no argument.
    #[inline]
    pub const fn is_root(self) -> bool {
        matches!(self, Operand::Argument(_, passing) if passing.flags.contains(PassingFlags::ROOT))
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
            Operand::Address(address) => address.map_values(map),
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

impl From<Clobber> for Operand {
    #[inline]
    fn from(clobber: Clobber) -> Operand {
        Operand::Clobber(clobber)
    }
}

const _: () = assert!(size_of::<Operand>() == 16);
