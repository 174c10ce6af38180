//! Expands the lists of vector intrinsics into the four tables, by the shape of their operands.

use crate::features::{AVX512F, Features};
use gisel::dsl::Field;
use gisel::generic::G_CONCAT_VECTORS;
use gisel::{Builder, Inst, Operand, Query, Type, Value};

/// Whether the first operand is a register of `bits` bits, and so is a result that is a vector.
pub fn has_width(query: &Query, bits: u32) -> bool {
    let types = query.function().type_parameters(query.inst());
    types.iter().filter(|ty| ty.is_vector()).all(|&ty| ty.total_bits() == bits && query.bank(ty).is_some())
}

/// Whether the vectors are wider than 128 bits and have halves. The count of a shift has 128 bits at any width.
pub fn is_wide(query: &Query) -> bool {
    let types = query.function().type_parameters(query.inst());
    let is_shift = query.function().opcode(query.inst()).has_operand("count");
    let halved = if is_shift { &types[..1] } else { &types[..] };
    halved.iter().filter(|ty| ty.is_vector()).all(|ty| ty.total_bits() > 128 && ty.lanes() % 2 == 0)
}

/// These instructions work within each 128 bits, so a wide one is the same on both halves.
pub fn by_halves(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let opcode = b.function().opcode(inst);
    let operands = b.function().operands(inst).to_vec();
    let half = |ty: Type| ty.element().vector(ty.lanes() / 2);
    let halves = [0, 1].map(|side| {
        let cut = |&operand: &Operand| match operand.value().map(|value| b.ty(value)) {
            Some(whole) if whole.total_bits() > 128 => {
                b.subvector(half(whole), Value::read(operand), side * half(whole).lanes()).into()
            }
            _ => operand,
        };
        let operands: Vec<Operand> = operands.iter().map(cut).collect();
        b.build(opcode, [half(ty)], &operands)[0].into()
    });
    results.push(b.build(G_CONCAT_VECTORS, [ty], &halves)[0]);
}

/// The features with which a row of so many `bits` reaches all registers, where only its longest form has EVEX.
pub const fn if_widest(bits: u32) -> Features {
    if bits == 512 { AVX512F } else { Features::from_bits_retain(u64::MAX) }
}

/// LLVM's names, one by one, or as a stem with each of its endings.
macro_rules! names {
    ($stem:literal: $($ending:literal),* $(,)?) => { &[$(concat!("llvm.x86.", $stem, $ending)),*] };
    ($($name:literal),* $(,)?) => { &[$(concat!("llvm.x86.", $name)),*] };
}

macro_rules! intrinsics {
    (
        binary $binary:tt binary_rows $rows:tt shifts $shifts:tt binary_128 $narrow:tt unary_128 $unary:tt
        binary_immediate $binary_immediate:tt
    ) => {
        opcodes! {
            pub static OPCODES: trait Vectors;

            for (OP, Op, op, NARROW, WIDE, code, all) in $binary {
                /// The instruction of this name.
                X86_~OP<R: Vector, V: Vector>(a: V, b: V) -> R { opaque, builder = none, llvm_names = names! all }
            }
            for (OP, Op, NARROW, WIDEST, all) in $rows {
                /// The instruction of this name.
                X86_~OP<R: Vector, V: Vector>(a: V, b: V) -> R { opaque, builder = none, llvm_names = names! all }
            }
            for (OP, Op, WIDEST, by_vector, by_integer) in $shifts {
                /// A shift of all lanes by the low 64 bits of `count`.
                X86_~OP<V: Vector, C: Vector>(a: V, count: C) -> V {
                    require(C.total_bits() == 128, "the count has 128 bits"),
                    opaque,
                    builder = none,
                    llvm_names = names! by_vector,
                }
                /// A shift of all lanes by `count`.
                X86_~OP~I<V: Vector>(a: V, count: i32) -> V { opaque, builder = none, llvm_names = names! by_integer }
            }
            for (OP, Op, op, NARROW, code, longer, all) in $narrow {
                /// The instruction of this name.
                X86_~OP<R: Vector, V: Vector>(a: R, b: V) -> R { opaque, builder = none, llvm_names = names! all }
            }
            for (OP, Op, op, NARROW, code, merges, longer, all) in $unary {
                /// The instruction of this name.
                X86_~OP<R: Vector, V: Vector>(a: V) -> R { opaque, builder = none, llvm_names = names! all }
            }
            for (OP, Op, op, NARROW, code, longer, all) in $binary_immediate {
                /// The instruction of this name.
                X86_~OP<R: Vector, V: Vector>(a: V, b: V, n: Number) -> R {
                    opaque,
                    builder = none,
                    llvm_names = names! all,
                }
            }
        }

        instructions! {
            pub static ROWS: Row => asm!;

            for (OP, Op, op, NARROW, WIDE, code, all) in $binary {
                Op~128(a: Xmm, b: Xmm | Address) -> (d: Xmm = a) {
                    relaxed,
                    needs = NARROW,
                    encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
                }
                Op~256(a: Ymm, b: Ymm | Address) -> (d: Ymm) {
                    needs = WIDE,
                    encode(code, bits = 256, reg = d, vvvv = a, rm = b),
                }
            }
            for (OP, Op, op, NARROW, code, longer, all) in $narrow {
                Op(a: Xmm, b: Xmm) -> (d: Xmm = a) {
                    relaxed,
                    needs = NARROW,
                    encode(vex(code, bits = 128, reg = d, vvvv = a, rm = b) else op Rx(d), Rx(b)),
                }
                for (N, Class, FEATURE) in longer {
                    Op~N(a: Class, b: Class | Address) -> (d: Class) {
                        needs = FEATURE,
                        extended = if_widest(N),
                        encode(code, bits = N, reg = d, vvvv = a, rm = b),
                    }
                }
            }
            for (OP, Op, op, NARROW, code, merges, longer, all) in $unary {
                Op(a: Xmm) -> (d: Xmm = a) {
                    relaxed,
                    needs = NARROW,
                    encode(
                        vex(code, bits = 128, reg = d, vvvv = if merges { a.into() } else { 0u8 }, rm = a)
                        else op Rx(d), Rx(d)
                    ),
                }
                for (N, Class, FEATURE) in longer {
                    Op~N(a: Class | Address) -> (d: Class) { needs = FEATURE, encode(code, bits = N, reg = d, rm = a) }
                }
            }
            for (OP, Op, op, NARROW, code, longer, all) in $binary_immediate {
                Op(a: Xmm, b: Xmm, n: u8) -> (d: Xmm = a) {
                    relaxed,
                    needs = NARROW,
                    encode(
                        vex(code, bits = 128, reg = d, vvvv = a, rm = b, imm = n) else op Rx(d), Rx(b), BYTE n as i8
                    ),
                }
                for (N, Class, FEATURE) in longer {
                    Op~N(a: Class, b: Class | Address, n: u8) -> (d: Class) {
                        needs = FEATURE,
                        extended = if_widest(N),
                        encode(code, bits = N, reg = d, vvvv = a, rm = b, imm = n),
                    }
                }
            }
        }

        legalize! {
            pub static LEGALIZE;

            for (OP, Op, op, NARROW, WIDE, code, all) in $binary {
                X86_~OP =>
                    legal if NARROW && has_width(128),
                    legal if WIDE && has_width(256),
                    custom(by_halves) if is_wide();
            }
            for (OP, Op, NARROW, WIDEST, all) in $rows {
                X86_~OP =>
                    legal if NARROW && has_width(128),
                    legal if AVX2 && has_width(256),
                    legal if WIDEST && has_width(512),
                    custom(by_halves) if is_wide();
            }
            for (OP, Op, WIDEST, by_vector, by_integer) in $shifts {
                X86_~OP | X86_~OP~I =>
                    legal(v8i16 | v4i32 | v2i64),
                    legal(v16i16 | v8i32 | v4i64) if AVX2,
                    legal(v32i16 | v16i32 | v8i64) if WIDEST,
                    custom(by_halves) if is_wide();
            }
            for list in [$narrow, $binary_immediate] {
                for (OP, Op, op, NARROW, code, longer, all) in list {
                    for (N, Class, FEATURE) in longer {
                        X86_~OP => legal if FEATURE && has_width(N);
                    }
                    X86_~OP => legal if NARROW && has_width(128), custom(by_halves) if is_wide();
                }
            }
            for (OP, Op, op, NARROW, code, merges, longer, all) in $unary {
                for (N, Class, FEATURE) in longer {
                    X86_~OP => legal if FEATURE && has_width(N);
                }
                X86_~OP => legal if NARROW && has_width(128), custom(by_halves) if is_wide();
            }
        }

        select! {
            pub static SELECT;

            for (OP, Op, op, NARROW, WIDE, code, all) in $binary {
                (X86_~OP a b) if WIDE && bits(a) == 256 => Op~256(a, b);
                (X86_~OP a b) => Op~128(a, b);
            }
            for (OP, Op, NARROW, WIDEST, all) in $rows {
                for (N, FEATURE) in [(128, NARROW), (256, AVX2), (512, WIDEST)] {
                    (X86_~OP a b) if FEATURE && bits(a) == N => Op~N(a, b);
                }
            }
            for (OP, Op, WIDEST, by_vector, by_integer) in $shifts {
                for (N, FEATURE) in [(128, SSE2), (256, AVX2), (512, WIDEST)] {
                    (X86_~OP a count) if FEATURE && bits(a) == N => Op~N(a, count);
                    (X86_~OP~I a (const n: u8)) if FEATURE && bits(a) == N => Op~N~i(a, n);
                    (X86_~OP~I a count) if FEATURE && bits(a) == N => Op~N(a, ToXmm32(count));
                }
            }
            for (OP, Op, op, NARROW, code, longer, all) in $narrow {
                for (N, Class, FEATURE) in longer {
                    (X86_~OP a b) if FEATURE && bits(a) == N => Op~N(a, b);
                }
                (X86_~OP a b) => Op(a, b);
            }
            for (OP, Op, op, NARROW, code, merges, longer, all) in $unary {
                for (N, Class, FEATURE) in longer {
                    (X86_~OP a) if FEATURE && bits(a) == N => Op~N(a);
                }
                (X86_~OP a) => Op(a);
            }
            for (OP, Op, op, NARROW, code, longer, all) in $binary_immediate {
                for (N, Class, FEATURE) in longer {
                    (X86_~OP a b n) if FEATURE && bits(a) == N => Op~N(a, b, n as u8);
                }
                (X86_~OP a b n) => Op(a, b, n as u8);
            }
        }
    };
}

pub(super) use {intrinsics, names};
