//! The instructions on mask registers, the compares that give a mask, and the moves that one governs.

use super::semantics;
use crate::emit::{Rm, Row, asm, sequences, transfers};
use crate::features::*;
use crate::registers::*;
use gisel::{Address, RegisterSet, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static MASK_ROWS: Row => asm!;

    MovMask(a: Mask) -> (d: Mask) { encode = transfers::to_mask(d.into(), a), meaning = semantics::kept_bits(a) }
    LoadMask(m: Address) -> (d: Mask) {
        reads,
        encode = transfers::to_mask(d.into(), m),
        meaning = semantics::kept_bits(read(Type::I64, m)),
    }
    UndefinedMask() -> (d: Mask) { encode = sequences::nothing(), meaning = undefined(Type::I64) }
    StoreMask(m: Address, a: Mask) {
        writes,
        encode = transfers::store_mask(m, a.into()),
        meaning = write(m, semantics::kept_bits(a)),
    }
    for (N, FEATURE, prefix) in [
        (16, AVX512F, "VEX.L0.0F.W0"), (32, AVX512BW, "VEX.L0.F2.0F.W0"), (64, AVX512BW, "VEX.L0.F2.0F.W1"),
    ] {
        ToMask~N(a: Gpr) -> (d: Mask) {
            needs = FEATURE,
            encode(prefix "92 /r", reg = d, rm = a),
            meaning = semantics::movzx(N, a),
        }
        FromMask~N(a: Mask) -> (d: Gpr) {
            needs = FEATURE,
            zero_above = N,
            encode(prefix "93 /r", reg = d, rm = a),
            meaning = semantics::movzx(N, a),
        }
    }
    for (size, N, FEATURE, binary, unary, left, right) in [
        (w, I16, AVX512F, "VEX.L1.0F.W0", "VEX.L0.0F.W0", "32 /r ib", "30 /r ib"),
        (q, I64, AVX512BW, "VEX.L1.0F.W1", "VEX.L0.0F.W1", "33 /r ib", "31 /r ib"),
    ] {
        for (Op, lane, code, computed) in [
            (Kand, 1, "41 /r", and(low(Type::N, a), low(Type::N, b))),
            (Kandn, 0, "42 /r", and(not(low(Type::N, a)), low(Type::N, b))),
            (Kor, 0, "45 /r", or(low(Type::N, a), low(Type::N, b))),
            (Kxor, 0, "47 /r", xor(low(Type::N, a), low(Type::N, b))),
        ] {
            Op~size(a: Mask, b: Mask) -> (d: Mask) {
                needs = FEATURE,
                selects = lane,
                encode(binary code, reg = d, vvvv = a, rm = b),
                meaning = computed,
            }
        }
        Knot~size(a: Mask) -> (d: Mask) {
            needs = FEATURE,
            encode(unary "44 /r", reg = d, rm = a),
            meaning = not(low(Type::N, a)),
        }
        for (Op, op, code) in [(Kshiftl, shl, left), (Kshiftr, lshr, right)] {
            Op~size(a: Mask, n: u8) -> (d: Mask) {
                needs = FEATURE,
                encode("VEX.L0.66.0F3A.W1" code, reg = d, rm = a, imm = n),
                meaning = if u32::from(n) < Type::N.bits() { op(low(Type::N, a), u32::from(n)) } else { int(Type::N, 0) },
            }
        }
    }
    for (Op, N, FEATURE, code) in [
        (Kunpckbw, 8, AVX512F, "VEX.L1.66.0F.W0 4B /r"),
        (Kunpckwd, 16, AVX512BW, "VEX.L1.0F.W0 4B /r"),
        (Kunpckdq, 32, AVX512BW, "VEX.L1.0F.W1 4B /r"),
    ] {
        Op(high: Mask, rest: Mask) -> (d: Mask) {
            needs = FEATURE,
            encode(code, reg = d, vvvv = high, rm = rest),
            meaning = or(shl(semantics::movzx(N, high), N), semantics::movzx(N, rest)),
        }
    }

    for (N, Class, LENGTH) in [(128, Xmm, AVX512VL), (256, Ymm, AVX512VL), (512, Zmm, AVX512F)] {
        for (size, lane, FEATURE, W, signed, unsigned, test, blend, moving) in [
            (b, 8, AVX512BW, "W0", "3F", "3E", "26", "66", "EVEX.F2.0F.W0"),
            (w, 16, AVX512BW, "W1", "3F", "3E", "26", "66", "EVEX.F2.0F.W1"),
            (d, 32, AVX512F, "W0", "1F", "1E", "27", "64", "EVEX.F3.0F.W0"),
            (q, 64, AVX512F, "W1", "1F", "1E", "27", "64", "EVEX.F3.0F.W1"),
        ] {
            for (Op, is_signed, code) in [(Pcmp, true, signed), (Pcmpu, false, unsigned)] {
                Op~size~N(x: Class, y: Class | Address, order: Order) -> (holds: Mask) {
                    needs = LENGTH && FEATURE,
                    extended = AVX512F,
                    masked = (Mask, 1),
                    broadcast = super::broadcast_lane(FEATURE, lane),
                    encode("EVEX.66.0F3A" W code "/r ib", bits = N, reg = holds, vvvv = x, rm = y, imm = order as u8),
                    meaning = semantics::compare_into_mask(lane, x, y, order, is_signed),
                }
            }
            for (Op, Predicate, prefix) in [(Ptestm, Ne, "EVEX.66.0F38"), (Ptestnm, Eq, "EVEX.F3.0F38")] {
                Op~size~N(x: Class, y: Class | Address) -> (holds: Mask) {
                    commutative,
                    needs = LENGTH && FEATURE,
                    extended = AVX512F,
                    masked = (Mask, 1),
                    encode(prefix W test "/r", bits = N, reg = holds, vvvv = x, rm = y),
                    meaning = icmp(gisel::IntPredicate::Predicate, semantics::lanes_of(Type::int(lane), and(x, y)), 0),
                }
            }
            Pblendm~size~N(mask: Mask, yes: Class | Address, no: Class) -> (chosen: Class) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                selects = lane,
                encode("EVEX.66.0F38" W blend "/r", bits = N, reg = chosen, vvvv = no, rm = yes, mask = mask),
                meaning = semantics::choose(lane, mask, yes, no),
            }
            Keep~size~N(mask: Mask, yes: Class | Address) -> (chosen: Class) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                selects = lane,
                encode(moving "6F /r", bits = N, reg = chosen, rm = yes, zeroing = mask),
                meaning = semantics::choose(lane, mask, yes, int(ty(yes), 0)),
            }
            LoadMasked~size~N(m: Address, mask: Mask) -> (chosen: Class) {
                reads,
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                encode(moving "6F /r", bits = N, reg = chosen, rm = m, zeroing = mask),
                meaning = masked_load(
                    pointer(m), semantics::mask(N / lane, mask), int(Type::int(lane).vector(N / lane), 0),
                ),
            }
            StoreMasked~size~N(m: Address, mask: Mask, x: Class) {
                writes,
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                encode(moving "7F /r", bits = N, reg = x, rm = m, mask = mask),
                meaning = masked_store(
                    semantics::lanes_of(Type::int(lane), x), pointer(m), semantics::mask(N / lane, mask),
                ),
            }
        }
        for (suffix, Float, lane, compare, classify) in [
            (ps, F32, 32, "EVEX.0F.W0 C2 /r ib", "EVEX.66.0F3A.W0 66 /r ib"),
            (pd, F64, 64, "EVEX.66.0F.W1 C2 /r ib", "EVEX.66.0F3A.W1 66 /r ib"),
        ] {
            CmpMask~suffix~N(x: Class, y: Class | Address, n: u8) -> (holds: Mask) {
                needs = LENGTH,
                extended = AVX512F,
                masked = (Mask, 1),
                broadcast = lane,
                encode(compare, bits = N, reg = holds, vvvv = x, rm = y, imm = n),
                meaning = semantics::compare_floats_into_mask(Type::Float, x, y, n),
            }
            Fpclass~suffix~N(x: Class | Address, categories: u8) -> (holds: Mask) {
                needs = LENGTH && AVX512DQ,
                extended = AVX512F,
                masked = (Mask, 1),
                encode(classify, bits = N, reg = holds, rm = x, imm = categories),
                meaning = semantics::has_class(semantics::lanes_of(Type::int(lane), x), categories),
            }
        }

        // The lanes of a mask, to and from the start of a register or of memory.
        for (size, lane, FEATURE, W, compress, expand) in [
            (b, 8, VBMI2, "W0", "63 /r", "62 /r"),
            (w, 16, VBMI2, "W1", "63 /r", "62 /r"),
            (d, 32, AVX512F, "W0", "8B /r", "89 /r"),
            (q, 64, AVX512F, "W1", "8B /r", "89 /r"),
        ] {
            Pcompress~size~N(old: Class, x: Class, mask: Mask) -> (moved: Class = old) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                encode("EVEX.66.0F38" W compress, bits = N, reg = x, rm = moved, mask = mask),
                meaning = vector_compress(
                    semantics::lanes_of(Type::int(lane), x),
                    semantics::mask(N / lane, mask),
                    semantics::lanes_of(Type::int(lane), old),
                ),
            }
            Pexpand~size~N(old: Class, x: Class, mask: Mask) -> (moved: Class = old) {
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                encode("EVEX.66.0F38" W expand, bits = N, reg = moved, rm = x, mask = mask),
                meaning = vector_expand(
                    semantics::lanes_of(Type::int(lane), x),
                    semantics::mask(N / lane, mask),
                    semantics::lanes_of(Type::int(lane), old),
                ),
            }
            Pcompress~size~N~m(m: Address, x: Class, mask: Mask) {
                writes,
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                encode("EVEX.66.0F38" W compress, bits = N, reg = x, rm = m, bytes = Type::int(lane).bytes(), mask = mask),
                meaning = compressing_store(
                    semantics::lanes_of(Type::int(lane), x), pointer(m), semantics::mask(N / lane, mask),
                ),
            }
            Pexpand~size~N~m(old: Class, m: Address, mask: Mask) -> (moved: Class = old) {
                reads,
                needs = LENGTH && FEATURE,
                extended = AVX512F,
                encode("EVEX.66.0F38" W expand, bits = N, reg = moved, rm = m, bytes = Type::int(lane).bytes(), mask = mask),
                meaning = expanding_load(
                    pointer(m), semantics::mask(N / lane, mask), semantics::lanes_of(Type::int(lane), old),
                ),
            }
        }
    }

    // The letters are the sizes of an index and of a lane. These clear their mask, so they work on a copy of it.
    for (sizes, index, lane, W, loading, storing, shapes) in [
        (
            dd, 32, 32, "W0", "90", "A0",
            [(128, Xmm, Xmm, AVX512VL), (256, Ymm, Ymm, AVX512VL), (512, Zmm, Zmm, AVX512F)],
        ),
        (
            qq, 64, 64, "W1", "91", "A1",
            [(128, Xmm, Xmm, AVX512VL), (256, Ymm, Ymm, AVX512VL), (512, Zmm, Zmm, AVX512F)],
        ),
        (dq, 32, 64, "W1", "90", "A0", [(256, Xmm, Ymm, AVX512VL), (512, Ymm, Zmm, AVX512F)]),
        (qd, 64, 32, "W0", "91", "A1", [(256, Ymm, Xmm, AVX512VL), (512, Zmm, Ymm, AVX512F)]),
    ] {
        for (N, Indices, Class, LENGTH) in shapes {
            Pgather~sizes~N(old: Class, base: Gpr, indices: Indices, scale: Scale, mask: Mask) -> (d: Class = old) {
                reads,
                early,
                clobbers = RegisterSet::of(&[k(7)]),
                needs = LENGTH,
                extended = AVX512F,
                encode(
                    "VEX.L0.0F.W0 90 /r", reg = 7, rm = mask;
                    "EVEX.66.0F38" W loading "/vsib", bits = N, reg = d, rm = Rm::lanes(base, indices, scale), mask = 7
                ),
                meaning = semantics::gather([index, lane], old, base, indices, scale, mask),
            }
            Pscatter~sizes~N(x: Class, base: Gpr, indices: Indices, scale: Scale, mask: Mask) {
                writes,
                clobbers = RegisterSet::of(&[k(7)]),
                needs = LENGTH,
                extended = AVX512F,
                encode(
                    "VEX.L0.0F.W0 90 /r", reg = 7, rm = mask;
                    "EVEX.66.0F38" W storing "/vsib", bits = N, reg = x, rm = Rm::lanes(base, indices, scale), mask = 7
                ),
                meaning = semantics::scatter([index, lane], x, base, indices, scale, mask),
            }
        }
    }
}
