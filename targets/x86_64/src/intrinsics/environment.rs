//! The floating-point environment, and the modes in it, as glibc lays out its `fenv_t` and its `femode_t`.

use super::scalar::{X86_LDMXCSR, X86_STMXCSR};
use crate::emit::{Row, asm};
use crate::features::Features;
use crate::select::address;
use gisel::{Address, Align, BigUint, Builder, Opcode, Type, Value, emit, instructions, legalize, opcodes, select};

const X87: Features = Features::X87;
/// The bytes that `fnstenv` writes. `mxcsr` follows them.
const X87_ENVIRONMENT: i64 = 28;
const DEFAULT_CONTROL_WORD: u32 = 0x37f;
const DEFAULT_MXCSR: u32 = 0x1f80;
/// The bits of `mxcsr` that record exceptions, and so are no mode.
const RAISED: i64 = 0x3f;
/// The position of the rounding mode in the control word and in `mxcsr`.
const ROUNDING_FIELDS: [u32; 2] = [10, 13];
/// That mode for each value of C's `FLT_ROUNDS`, in two bits each and lowest first.
const ROUNDING_MODES: i64 = 0b01_10_00_11;

opcodes! {
    pub static OPCODES: trait Environment;

    /// Sets the rounding mode, which has a value of C's `FLT_ROUNDS` from 0 to 3.
    X86_SET_ROUNDING(mode: i32) {
        opaque,
        writes,
        builder = none,
        llvm = "llvm.set.rounding",
        lower = self::set_rounding(mode),
    }
    /// The control word, and `mxcsr` in the upper half.
    X86_GET_FPMODE() -> i64 {
        opaque,
        writes,
        builder = none,
        llvm = "llvm.get.fpmode",
        lower = or(zext(Type::I64, self::control_word()), shl(zext(Type::I64, self::mxcsr()), 32)),
    }
    /// Sets those, and keeps the exceptions that have been raised.
    X86_SET_FPMODE(modes: i64) {
        opaque,
        writes,
        builder = none,
        llvm = "llvm.set.fpmode",
        lower = self::set_modes(modes),
    }
    /// Sets the modes that a program starts with.
    X86_RESET_FPMODE() {
        opaque,
        writes,
        builder = none,
        llvm = "llvm.reset.fpmode",
        lower = self::set_modes(int(Type::I64, i64::from(DEFAULT_MXCSR) << 32 | i64::from(DEFAULT_CONTROL_WORD))),
    }
    /// The environment of the x87, and then `mxcsr`.
    X86_GET_FPENV<T: Int + Scalar>() -> T {
        opaque,
        writes,
        builder = none,
        require(T.bits() == 256, "the environment has 256 bits"),
        llvm = "llvm.get.fpenv",
        lower = self::environment(),
    }
    /// Sets those.
    X86_SET_FPENV<T: Int + Scalar>(environment: T) {
        opaque,
        writes,
        builder = none,
        require(T.bits() == 256, "the environment has 256 bits"),
        llvm = "llvm.set.fpenv",
        lower = self::set_environment(environment),
    }
    /// Sets the environment that a program starts with.
    X86_RESET_FPENV() {
        opaque,
        writes,
        builder = none,
        llvm = "llvm.reset.fpenv",
        lower = self::set_environment(self::default_environment()),
    }
    for OP in [X86_FNSTCW, X86_FLDCW, X86_FNSTENV, X86_FLDENV] {
        /// The instruction of this name.
        OP(address: ptr) { opaque, reads, writes, builder = none }
    }
}

instructions! {
    pub static ROWS: Row => asm!;

    for (Op, code) in [(Fnstcw, "D9 /7"), (Fldcw, "D9 /5"), (Fnstenv, "D9 /6"), (Fldenv, "D9 /4")] {
        Op(m: Address) { reads, writes, needs = X87, encode(code, rm = m) }
    }
}

legalize! {
    pub static LEGALIZE;

    X86_FNSTCW | X86_FLDCW | X86_FNSTENV | X86_FLDENV => legal if X87;
}

select! {
    pub static SELECT;

    for (OP, Op) in [(X86_FNSTCW, Fnstcw), (X86_FLDCW, Fldcw), (X86_FNSTENV, Fnstenv), (X86_FLDENV, Fldenv)] {
        (OP p) => Op(address(p));
    }
}

fn apply(b: &mut Builder, opcode: Opcode, address: Value) {
    b.build_many(opcode, &[], &[address.into()]);
}

/// The `ty` that `opcode` stores.
fn read(b: &mut Builder, opcode: Opcode, ty: Type) -> Value {
    let slot = b.stack_slot(ty);
    apply(b, opcode, slot);
    b.load(ty, slot, Align::ONE)
}

/// Has `opcode` load `x`.
fn write(b: &mut Builder, opcode: Opcode, x: Value) {
    let slot = b.stack_slot(b.ty(x));
    b.store(x, slot, Align::ONE);
    apply(b, opcode, slot);
}

fn control_word(b: &mut Builder) -> Value {
    read(b, X86_FNSTCW, Type::I16)
}

fn mxcsr(b: &mut Builder) -> Value {
    read(b, X86_STMXCSR, Type::I32)
}

fn set_rounding(b: &mut Builder, mode: Value) {
    let field = emit!(b, and(lshr(int(Type::I32, ROUNDING_MODES), shl(and(mode, 3), 1)), 3));
    let registers = [(X86_FLDCW, control_word(b)), (X86_LDMXCSR, mxcsr(b))];
    for ((opcode, old), position) in registers.into_iter().zip(ROUNDING_FIELDS) {
        let new = emit!(b, or(and(old, !(3i64 << position)), shl(resize(b.ty(old), field, false), position)));
        write(b, opcode, new);
    }
}

fn set_modes(b: &mut Builder, modes: Value) {
    emit!(b, self::write(X86_FLDCW, trunc(Type::I16, modes)));
    emit!(b, self::write(X86_LDMXCSR, or(and(self::mxcsr(), RAISED), and(trunc(Type::I32, lshr(modes, 32)), !RAISED))));
}

fn environment(b: &mut Builder) -> Value {
    let slot = b.stack_slot(Type::int(256));
    apply(b, X86_FNSTENV, slot);
    // Storing it masks every exception.
    apply(b, X86_FLDENV, slot);
    emit!(b, self::apply(X86_STMXCSR, offset(slot, X87_ENVIRONMENT)));
    b.load(Type::int(256), slot, Align::ONE)
}

fn set_environment(b: &mut Builder, environment: Value) {
    let slot = b.stack_slot(Type::int(256));
    b.store(environment, slot, Align::ONE);
    apply(b, X86_FLDENV, slot);
    emit!(b, self::apply(X86_LDMXCSR, offset(slot, X87_ENVIRONMENT)));
}

/// Its third word has the tags, which say that every register of the x87 is empty.
fn default_environment(b: &mut Builder) -> Value {
    b.bits(Type::int(256), &BigUint::from_slice(&[DEFAULT_CONTROL_WORD, 0, 0xffff, 0, 0, 0, 0, DEFAULT_MXCSR]))
}
