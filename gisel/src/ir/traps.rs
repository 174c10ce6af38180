//! Trap codes, and the builder's methods for accesses that may fault and for the limit of the stack.

use crate::dsl::{Field, FieldKind, ImmediateKind};
use crate::generic::G_STACK_LIMIT;
use crate::{Align, Builder, Error, Flags, Function, Operand, Type, Value};

/// Why a program stopped. The numbers from [`TrapCode::FIRST_RESERVED`] on are gisel's, and the others are the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrapCode(pub u16);

impl TrapCode {
    /// The lowest number that gisel may give a meaning.
    pub const FIRST_RESERVED: u16 = 0xff00;
    /// A frame would have passed the [limit of the stack](Builder::limit_stack).
    pub const STACK_OVERFLOW: TrapCode = TrapCode(0xffff);
    /// A call went to a function that a JIT has no code for.
    pub const UNDEFINED_FUNCTION: TrapCode = TrapCode(0xfffe);
}

impl Field for TrapCode {
    const KIND: FieldKind = FieldKind::Immediate(&ImmediateKind::Range(0, u16::MAX as i64));
    type Given = TrapCode;

    #[inline]
    fn operand(code: TrapCode) -> Operand {
        Operand::Immediate(code.0.into())
    }

    #[inline]
    fn read(operand: Operand) -> TrapCode {
        TrapCode(i64::read(operand) as u16)
    }
}

/// Traps.
impl Builder<'_> {
    /// Gives `code` to any fault in the memory accesses that `build` adds. They are neither removed nor reordered.
    pub fn may_fault<R>(&mut self, code: TrapCode, build: impl FnOnce(&mut Self) -> R) -> R {
        let flags = self.flags;
        self.fault_start(code);
        self.flags |= Flags::VOLATILE;
        let result = build(self);
        self.flags = flags;
        self.fault_end();
        result
    }

    /// A load that [may fault](Builder::may_fault).
    pub fn load_or_trap(&mut self, ty: Type, address: Value, align: Align, code: TrapCode) -> Value {
        self.may_fault(code, |b| b.load(ty, address, align))
    }

    /// A store that [may fault](Builder::may_fault).
    pub fn store_or_trap(&mut self, value: Value, address: Value, align: Align, code: TrapCode) {
        self.may_fault(code, |b| b.store(value, address, align));
    }

    /// Makes the function trap with [`TrapCode::STACK_OVERFLOW`] in place of taking stack below a limit, which is the
    /// word that lies `offset` bytes from `base`. `base` is a parameter that arrives in a register, or the
    /// [address of](Builder::address_of) a variable. The check comes ahead of the frame, wherever the builder stands.
    pub fn limit_stack(&mut self, base: Value, offset: i32) {
        let Some(entry) = self.function.first(Function::ENTRY) else {
            self.fail(Error::invalid("a function must have its parameters before its stack has a limit"));
            return;
        };
        let before = self.function.next(entry);
        let location = self.location;
        let mut b = Builder { before, location, ..Builder::new(self.function) };
        b.push(G_STACK_LIMIT, &[], &[base.into(), Operand::Immediate(offset.into())]);
    }
}
