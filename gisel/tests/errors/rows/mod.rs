//! The machine instructions of the cases that need some.

use gisel::*;

const NONE: RegisterSet = RegisterSet::EMPTY;
pub static GPRS: Bank = Bank::new("gpr", Type::I64, RegisterSet::range(0, 3), NONE, [Add::OPCODE; 3]);
pub static FPRS: Bank = Bank::new("fpr", Type::F64, RegisterSet::range(4, 7), NONE, [Fadd::OPCODE; 3]);

register_classes! {
    Gpr(Operand) in GPRS = std::convert::identity, holds(Int | Pointer);
    Fpr(Operand) in FPRS = std::convert::identity, holds(Float);
}

type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

instructions! {
    pub static ROWS: Row => unused!;

    Add(a: Gpr, b: Gpr) -> (d: Gpr) { encode = nothing() }
    Shift(a: Gpr, n: u8) -> (d: Gpr) { encode = nothing() }
    Fadd(a: Fpr, b: Fpr) -> (d: Fpr) { encode = nothing() }
    ToBits(a: Fpr) -> (d: Gpr) { encode = nothing() }
}

fn nothing(_: &mut ()) {}
