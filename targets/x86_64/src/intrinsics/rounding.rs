//! The conversions from integers that name their rounding. One name of LLVM stands for several instructions.

use super::avx512::{EvexCvtqq2ps, EvexCvtuqq2ps};
use super::operands::{CURRENT, is_encoded_by, length, rounding};
use super::shapes::names;
use crate::emit::{Row, asm};
use crate::features::*;
use crate::registers::*;
use gisel::dsl::{Field, Number};
use gisel::{Builder, Inst, Query, Type, Value, instructions, legalize, opcodes, select};

opcodes! {
    pub static OPCODES: trait Rounded;

    for (OP, name) in [(X86_SITOFP, "avx512.sitofp.round"), (X86_UITOFP, "avx512.uitofp.round")] {
        /// The conversion of this name, with the rounding `r`.
        OP<R: Float + Vector, V: Int + Vector>(a: V, r: ..Number) -> R {
            opaque,
            builder = none,
            llvm_names = names!(name),
        }
    }
}

instructions! {
    pub static ROWS: Row => asm!;

    for (Op, FEATURE, code) in [
        (Cvtdq2ps, AVX512F, "EVEX.0F.W0 5B /r"),
        (Cvtudq2ps, AVX512F, "EVEX.F2.0F.W0 7A /r"),
        (Cvtqq2pd, AVX512DQ, "EVEX.F3.0F.W1 E6 /r"),
        (Cvtuqq2pd, AVX512DQ, "EVEX.F3.0F.W1 7A /r"),
    ] {
        Evex~Op(a: Xmm, length: Length, mode: u8) -> (d: Xmm) {
            needs = FEATURE,
            extended = AVX512F,
            encode(code, bits = length.bits(), reg = d, rm = a, rounding = mode),
        }
    }
}

legalize! {
    pub static LEGALIZE;

    X86_SITOFP | X86_UITOFP =>
        legal((v16f32, v16i32)) if is_encoded_by(EvexCvtdq2ps::OPCODE, false),
        legal((v8f32 | v8f64, v8i64)) if AVX512DQ && is_encoded_by(EvexCvtqq2pd::OPCODE, false),
        custom(as_generic) if rounds_as_usual();
}

/// Rust names the current rounding on shorter vectors too.
fn rounds_as_usual(query: &Query) -> bool {
    let [to, from] = query.function().type_parameters(query.inst());
    to.lanes() == from.lanes()
        && query.function().operands(query.inst())[1..].iter().all(|&own| i64::read(own) == CURRENT)
}

fn as_generic(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let x = Value::read(b.function().operands(inst)[0]);
    results.push(if b.function().opcode(inst) == X86_SITOFP { b.sitofp(ty, x) } else { b.uitofp(ty, x) });
}

select! {
    pub static SELECT;

    for (OP, Op, to) in [
        (X86_SITOFP, EvexCvtdq2ps, v16f32), (X86_SITOFP, EvexCvtqq2ps, v8f32), (X86_SITOFP, EvexCvtqq2pd, v8f64),
        (X86_UITOFP, EvexCvtudq2ps, v16f32), (X86_UITOFP, EvexCvtuqq2ps, v8f32), (X86_UITOFP, EvexCvtuqq2pd, v8f64),
    ] {
        (OP a r): to => Op(a, length(), rounding(r));
    }
}
