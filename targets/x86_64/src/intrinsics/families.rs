//! Expands the families of AVX-512 intrinsics into the four tables.

/// A family of `declaring` has these columns:
///
/// 1. whether its instructions are scalar, so that they need no AVX-512VL and may always name their rounding,
///    and how they are `masked`;
/// 2. the bounds of its result `R` and of its source `V`, its operands, and the pattern that names those;
/// 3. the right side of its rule;
/// 4. the operands of its rows, their result, and their encoding;
/// 5. its members, each with an opcode, an instruction, a feature, a `code` and LLVM's names.
///
/// One of `reusing` takes the rows of another. A member of `narrowing` has the ratio of its lanes, and a form that
/// stores. One of `accumulating` has a second feature for its VEX form. Each row serves vectors of every length.
macro_rules! families {
    (declaring $declaring:tt reusing $reusing:tt narrowing $narrowing:tt accumulating $accumulating:tt) => {
        opcodes! {
            pub static OPCODES: trait Avx512;

            for (is_scalar, masks, Result, Source, parameters, pattern, selected, fields, result, encoding, members)
                in $declaring
            {
                for (OP, Op, FEATURE, code, all) in members {
                    /// The instruction of this name. `r` is its rounding, if it has one.
                    X86_AVX512_~OP<R: Result, V: Source> parameters -> R {
                        opaque,
                        builder = none,
                        llvm_names = names! all,
                    }
                }
            }
            for (is_scalar, Result, Source, parameters, pattern, selected, members) in $reusing {
                for (OP, Op, FEATURE, all) in members {
                    /// Another form of the instruction of this name. `r` is its rounding, if it has one.
                    X86_AVX512_~OP<R: Result, V: Source> parameters -> R {
                        opaque,
                        builder = none,
                        llvm_names = names! all,
                    }
                }
            }
            for (OP, Op, FEATURE, ratio, code, all, storing) in $narrowing {
                /// The instruction of this name.
                X86_AVX512_~OP<R: Vector, V: Vector>(a: V, old: R, mask: Bits<V>) -> R {
                    opaque,
                    builder = none,
                    llvm_names = names! all,
                }
                /// The instruction of this name, into memory.
                X86_AVX512_~OP~_STORE<V: Vector>(to: ptr, a: V, mask: Bits<V>) {
                    opaque,
                    writes,
                    builder = none,
                    llvm_names = names!(storing: 128, 256, 512),
                }
            }
            for (OP, Op, FEATURE, OTHER, code, all) in $accumulating {
                /// The instruction of this name.
                X86_~OP<R: Int + Vector, V: Int + Vector>(sum: R, a: V, b: V) -> R {
                    opaque,
                    builder = none,
                    llvm_names = names! all,
                }
            }
        }

        instructions! {
            pub static ROWS: Row => asm!;

            for (is_scalar, masks, Result, Source, parameters, pattern, selected, fields, result, encoding, members)
                in $declaring
            {
                for (OP, Op, FEATURE, code, all) in members {
                    Evex~Op fields -> result { needs = FEATURE, extended = AVX512F, masked = masks, encode encoding }
                }
            }
            for (OP, Op, FEATURE, ratio, code, all, storing) in $narrowing {
                Evex~Op(a: Xmm, length: Length) -> (d: Xmm) {
                    needs = FEATURE,
                    extended = AVX512F,
                    masked = (Mask, 0),
                    encode("EVEX.F3.0F38.W0" code, bits = length.bits(), reg = a, rm = d),
                }
                Evex~Op~m(m: Address, a: Xmm, length: Length, mask: Mask) {
                    writes,
                    needs = FEATURE,
                    extended = AVX512F,
                    encode(
                        "EVEX.F3.0F38.W0" code,
                        bits = length.bits(), reg = a, rm = m, bytes = length.bits() / 8 / ratio, mask = mask
                    ),
                }
            }
            for (OP, Op, FEATURE, OTHER, code, all) in $accumulating {
                Evex~Op(sum: Xmm, a: Xmm, b: Xmm, length: Length) -> (d: Xmm = sum) {
                    needs = FEATURE,
                    extended = AVX512F,
                    encode("EVEX.66.0F38" code, bits = length.bits(), reg = d, vvvv = a, rm = b),
                }
                Vex~Op(sum: Xmm, a: Xmm, b: Xmm, length: Length) -> (d: Xmm = sum) {
                    needs = OTHER,
                    encode("VEX.66.0F38" code, bits = length.bits(), reg = d, vvvv = a, rm = b),
                }
            }
        }

        legalize! {
            pub static LEGALIZE;

            for (is_scalar, masks, Result, Source, parameters, pattern, selected, fields, result, encoding, members)
                in $declaring
            {
                for (OP, Op, FEATURE, code, all) in members {
                    X86_AVX512_~OP => legal if FEATURE && is_encoded_by(Evex~Op::OPCODE, is_scalar);
                }
            }
            for (is_scalar, Result, Source, parameters, pattern, selected, members) in $reusing {
                for (OP, Op, FEATURE, all) in members {
                    X86_AVX512_~OP => legal if FEATURE && is_encoded_by(Evex~Op::OPCODE, is_scalar);
                }
            }
            for (OP, Op, FEATURE, ratio, code, all, storing) in $narrowing {
                X86_AVX512_~OP | X86_AVX512_~OP~_STORE => legal if FEATURE && is_encoded_by(Evex~Op::OPCODE, false);
            }
            for (OP, Op, FEATURE, OTHER, code, all) in $accumulating {
                X86_~OP =>
                    legal if FEATURE && is_encoded_by(Evex~Op::OPCODE, false),
                    legal if OTHER && (has_width(128) || has_width(256));
            }
        }

        select! {
            pub static SELECT;

            for (is_scalar, masks, Result, Source, parameters, pattern, selected, fields, result, encoding, members)
                in $declaring
            {
                for (OP, Op, FEATURE, code, all) in members {
                    (X86_AVX512_~OP pattern) => selected;
                }
            }
            for (is_scalar, Result, Source, parameters, pattern, selected, members) in $reusing {
                for (OP, Op, FEATURE, all) in members {
                    (X86_AVX512_~OP pattern) => selected;
                }
            }
            for (OP, Op, FEATURE, ratio, code, all, storing) in $narrowing {
                (X86_AVX512_~OP a old mask) => merging(governing(mask), old, Evex~Op(a, length()));
                (X86_AVX512_~OP~_STORE to a mask) => Evex~Op~m(address(to), a, length(), in_mask_register(mask));
            }
            for (OP, Op, FEATURE, OTHER, code, all) in $accumulating {
                (X86_~OP sum a b) if OTHER && length() != Length::Zmm => Vex~Op(sum, a, b, length());
                (X86_~OP sum a b) if FEATURE => Evex~Op(sum, a, b, length());
            }
        }
    };
}

pub(super) use families;
