//! gMIR: one representation for generic and machine instructions, from input to emission.

mod address;
mod aliases;
mod attributes;
mod builder;
mod constant;
mod data;
pub mod debug;
pub(crate) mod edits;
mod function;
mod immediates;
mod module;
mod operand;
mod register;
pub mod shader;
mod signature;
mod traps;
mod types;
pub(crate) mod variables;

pub use address::{Address, Base, IndexExtension};
pub use aliases::Aliasee;
pub use attributes::{Attributes, Liberties, Options, Protections, StackGuard, TlsModel, Traits, ZeroedRegisters};
pub use builder::{Builder, Input};
pub use constant::Constant;
pub(crate) use constant::{low_bits, to_signed, wrap};
pub use data::{Data, DataRelocation, DataType, Shape};
pub use function::{Frame, Function, StackSlot, Stage};
pub use immediates::{Align, AtomicOp, Flags, FloatPredicate, FpClass, IntPredicate, Ordering};
pub(crate) use module::OpenCall;
pub use module::{Definition, Linkage, Module, Symbol, Visibility};
pub use operand::{Block, External, Inst, Operand, Passing, PassingFlags, Slot, SymbolId, Value};
pub use register::{Clobber, Clobbers, Register, RegisterSet};
pub use signature::Signature;
pub use traps::TrapCode;
pub use types::{FloatFormat, Type};
pub use variables::Variable;
