//! f80. Each row loads its operands from their slots, and leaves the x87 stack empty.

use super::semantics;
use crate::emit::frame::SCRATCH;
use crate::emit::{Encoder, Row, asm, sequences, widening};
use crate::features::SSE3;
use crate::registers::*;
use gisel::{Address, RegisterSet, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static X87_ROWS: Row => asm!;

    // An 80-bit load or store moves any encoding unchanged, and raises nothing.
    Mov80(a: X87) -> (d: X87) { encode(fld TWORD [a]; fstp TWORD [d]), meaning = a }
    Load80(m: Address) -> (d: X87) { reads, encode(fld TWORD [m]; fstp TWORD [d]), meaning = read(Type::F80, m) }
    Store80(m: Address, a: X87) { writes, encode(fld TWORD [a]; fstp TWORD [m]), meaning = write(m, a) }
    // Results of functions cross on the x87 stack.
    Push80(a: X87) { writes, encode(fld TWORD [a]) }
    Pop80() -> (d: X87) { writes, encode(fstp TWORD [d]) }

    for (Op, op, result) in [(Add, faddp, fadd), (Sub, fsubp, fsub), (Mul, fmulp, fmul), (Div, fdivp, fdiv)] {
        Op~F80(a: X87, b: X87) -> (d: X87) {
            encode(fld TWORD [a]; fld TWORD [b]; op st1, st0; fstp TWORD [d]),
            meaning = result(a, b),
        }
    }
    for (Op, op, result) in [(Sqrt, fsqrt, fsqrt), (Neg, fchs, fneg), (Abs, fabs, fabs)] {
        Op~F80(a: X87) -> (d: X87) { encode(fld TWORD [a]; op; fstp TWORD [d]), meaning = result(a) }
    }
    for (Op, op) in [(Ucomi, fucomip), (Comi, fcomip)] {
        Op~80(a: X87, b: X87) {
            encode(fld TWORD [b]; fld TWORD [a]; op st0, st1; fstp st0),
            meaning = semantics::compare_floats(Type::F80, a, b),
        }
    }
    Cmov80(no: X87, yes: X87, condition: Cond) -> (d: X87) {
        encode = sequences::select_x87(d, condition, yes, no),
        meaning = semantics::move_if(condition, yes, no),
    }

    for N in [32, 64] {
        Extend~N~To80(a: Xmm) -> (d: X87) {
            encode = widening::extend(d, a, N),
            meaning = fpext(Type::F80, low(Type::F~N, a)),
        }
        Round80To~N(a: X87) -> (d: Xmm) {
            encode = widening::round(d, a, N),
            meaning = semantics::alone(fptrunc(Type::F~N, a)),
        }
    }
    for (N, ty) in [(32, F32), (64, F64)] {
        Carry~N~To80(a: Xmm) -> (d: X87) {
            clobbers = RegisterSet::of(&[R11]),
            encode = widening::widen(d, a, Type::ty),
        }
        Carry80To~N(a: X87) -> (d: Xmm) {
            clobbers = RegisterSet::of(&[R11]),
            encode = widening::narrow(d, a, Type::ty),
        }
    }
    for (N, SIZE, R) in [(32, DWORD, Rd), (64, QWORD, Rq)] {
        FromInt~N~F80(a: Gpr) -> (d: X87) {
            encode(mov [SCRATCH], R(a); fild SIZE [SCRATCH]; fstp TWORD [d]),
            meaning = sitofp(Type::F80, low(Type::I~N, a)),
        }
        Rint~N~F80(a: X87) -> (d: Gpr) {
            encode(fld TWORD [a]; fistp SIZE [SCRATCH]; mov R(d), [SCRATCH]),
            meaning = semantics::to_integer(N, frint(a)),
        }
        Fisttp~N(a: X87) -> (d: Gpr) {
            needs = SSE3,
            encode(fld TWORD [a]; fisttp SIZE [SCRATCH]; mov R(d), [SCRATCH]),
            meaning = semantics::to_integer(N, a),
        }
        Truncate~N~F80(a: X87) -> (d: Gpr) {
            encode = sequences::truncating(
                d,
                |e: &mut Encoder| { asm!(e; fld TWORD [a]; fistp SIZE [SCRATCH]; mov R(d), [SCRATCH]) },
            ),
            meaning = semantics::to_integer(N, a),
        }
    }
    ControlWord() -> (d: Gpr) {
        reads,
        encode(fnstcw [SCRATCH]; movzx Rd(d), WORD [SCRATCH]),
        meaning = semantics::control_word(),
    }
}
