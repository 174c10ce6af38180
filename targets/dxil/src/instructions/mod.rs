//! The machine instructions: those of LLVM that DXIL keeps, and DXIL's own operations, which are calls.

mod llvm;
mod operations;

pub use llvm::*;
pub use operations::*;

use gisel::dsl::{Field, FieldKind, ImmediateKind, RegisterClass};
use gisel::generic::G_COPY;
use gisel::{Bank, Operand, RegisterSet, Type, Value, enumeration};

/// The one bank. Its values stay in SSA form, and keep their types.
pub static VALUES: Bank = Bank::new("value", Type::I32, RegisterSet::of(&[]), RegisterSet::of(&[]), [G_COPY; 3]);

/// A value as an operand or a result.
#[derive(Clone, Copy)]
pub struct Ssa(pub Value);

impl Field for Ssa {
    const KIND: FieldKind = FieldKind::Register(&VALUES);
    type Given = Value;

    fn operand(value: Value) -> Operand {
        value.into()
    }

    fn read(operand: Operand) -> Ssa {
        Ssa(Value::read(operand))
    }
}

impl RegisterClass for Ssa {
    const BANK: &'static Bank = &VALUES;
}

/// A bit for each of the four lanes that an access to a buffer moves, from the first on.
#[derive(Clone, Copy)]
pub struct Mask(pub u8);

impl Mask {
    pub const ALL: u8 = 0b1111;
}

impl Field for Mask {
    const KIND: FieldKind = FieldKind::Immediate(&ImmediateKind::OneOf(&[0b1, 0b11, 0b111, Mask::ALL as i64]));
    type Given = u8;

    fn operand(bits: u8) -> Operand {
        u8::operand(bits)
    }

    fn read(operand: Operand) -> Mask {
        Mask(u8::read(operand))
    }
}

enumeration! {
    /// Whether a driver may rewrite a float operation.
    Math { Precise, Fast }
}

enumeration! {
    /// What `WaveActiveOp` computes.
    Reduction { Sum, Product, Min, Max }
}

enumeration! {
    /// How `WaveActiveOp` orders integers.
    Signedness { Signed, Unsigned }
}

enumeration! {
    /// What `WaveActiveBit` computes.
    BitOp { And, Or, Xor }
}

enumeration! {
    /// The operations that filter a texture.
    Filter { Sample, Bias, Level, Grad, Cmp, CmpLevelZero, CmpLevel, CmpGrad, CmpBias, Gather, GatherCmp }
}

/// The bits of a barrier's mode.
pub const SYNC: u32 = 1;
pub const DEVICE_FENCE: u32 = 2;
/// A fence for the writable resources that only the group needs to see.
pub const GROUP_FENCE: u32 = 4;
pub const SHARED_FENCE: u32 = 8;

pub fn all() -> impl Iterator<Item = &'static crate::emit::Row> {
    [LLVM, OPERATIONS].into_iter().flatten()
}
