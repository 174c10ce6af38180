//! What vector units have and front ends do not name. The combiner and the lowerings of [`simd`] make these.

use crate::FloatPredicate::{Ogt, Olt};
use crate::IntPredicate::{Eq, Slt};
use crate::lower::{bits, simd};
use crate::{Builder, opcodes};

opcodes! {
    pub(crate) static PACKED: impl Builder;

    /// `x` in every lane.
    G_SPLAT_VECTOR<V: Vector>(x: Element<V>) -> V { eval = splat(V, x) }
    /// The first lanes of `x`, each with zeros above it.
    G_ZEXT_LOW<V: Int + Vector, U: Int + Vector>(x: U) -> V {
        require(V.bits() > U.bits() && V.lanes() < U.lanes(), "the result has wider and fewer lanes"),
        eval = zext(V, extract_subvector(V.with_element(U.element()), x, 0)),
    }
    /// The first lanes of `x` in another width, where integers are signed. Any further lanes of the result are zero.
    G_CONVERT_LOW<V: Int | Float + Vector, U: Int | Float + Vector>(x: U) -> V {
        require(
            V.bits() != U.bits()
                && V.total_bits() >= U.total_bits()
                && (V.is_int() && U.is_int() || V.bits().min(U.bits()) >= 32),
            "the lanes change their width, to and from at least 32 bits if any are floats, and the vector does not shrink"
        ),
        strict,
        eval = simd::convert_low(V, x),
    }
    for (OP, is_signed) in [(G_PACK_SIGNED, true), (G_PACK_UNSIGNED, false)] {
        /// The signed lanes of `a` and `b`, clamped to signed or to unsigned integers of half their width. Each 128
        /// bits of the result have the lanes of the same 128 bits of `a`, and then those of `b`.
        OP<R: Int + Vector, V: Int + Vector>(a: V, b: V) -> R {
            require(
                [16, 32, 64].contains(&V.bits())
                    && V.total_bits() % 128 == 0
                    && (V.bits(), 2 * V.lanes()) == (2 * R.bits(), R.lanes()),
                "the result has the size of an operand, which has groups of 128 bits, and lanes of half the width"
            ),
            eval = simd::pack(R, a, b, is_signed),
        }
    }
    /// For each byte of `indices`, which is below 16, that byte of the same 16 of `table`.
    G_LOOK_UP<V: Int + Vector>(table: V, indices: V) -> V {
        require(V.bits() == 8 && V.lanes() % 16 == 0, "the vectors have groups of 16 bytes"),
        eval = simd::look_up(table, indices),
    }

    /// For each of `indices`, that lane of `a` and `b` in one run. An index wraps at the end of the run.
    G_PERMUTE<V: Int + Vector>(a: V, b: V, indices: V) -> V {
        require(
            V.bits() >= 8 && V.lanes().is_power_of_two() && V.lanes() <= 64,
            "the lanes have at least 8 bits, and their number is a power of two up to 64"
        ),
        eval = simd::permute(a, b, indices),
    }
    /// `yes` where `mask` is all ones, and `no` where it is zero. Any other mask gives poison.
    G_BLEND<T: Int>(mask: T, yes: T, no: T) -> T {
        lanewise,
        total,
        eval = select(icmp(Eq, mask, -1), yes, select(icmp(Eq, mask, 0), no, shl(no, T.bits()))),
        lower = simd::blend_bits(mask, yes, no),
    }

    /// The unsigned mean, rounded up.
    G_UAVG<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        require(T.bits() > 1, "the integers have more than one bit"),
        eval = sub(or(a, b), lshr(xor(a, b), 1)),
    }
    for (OP, is_signed) in [(G_UMUL_LOW, false), (G_SMUL_LOW, true)] {
        /// The unsigned or the signed product of the low halves.
        OP<T: Int>(a: T, b: T) -> T {
            lanewise,
            total,
            commutative,
            require(T.bits() % 2 == 0, "the integers have halves"),
            eval = mul(bits::low_half(a, is_signed), bits::low_half(b, is_signed)),
        }
    }
    /// The signed product of the low halves, plus that of the high halves.
    G_PAIR_DOT<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        require(T.bits() % 2 == 0, "the integers have halves"),
        eval = add(smul_low(a, b), mul(ashr(a, T.bits() / 2), ashr(b, T.bits() / 2))),
    }
    /// The sum of the distances between each unsigned byte of `a` and that of `b`.
    G_BYTE_DISTANCE<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        require(T.bits() % 8 == 0, "the width is a whole number of bytes"),
        eval = bits::byte_distance(a, b),
    }
    for (OP, Order) in [(G_FLESSER, Olt), (G_FGREATER, Ogt)] {
        /// `a` if it is less, or if it is greater, than `b`. Otherwise it is `b`.
        OP<F: Float>(a: F, b: F) -> F { lanewise, total, eval = select(fcmp(Order, a, b), a, b) }
    }

    /// The lanes at `address` where `mask` is negative, and zeros elsewhere.
    G_LOAD_WHERE<V: Int + Vector>(address: ptr, mask: V) -> V {
        reads,
        eval = masked_load(address, icmp(Slt, mask, 0), int(V, 0)),
    }
    /// Writes the lanes of `value` where `mask` is negative.
    G_STORE_WHERE<V: Int + Vector>(value: V, address: ptr, mask: V) {
        writes,
        eval = masked_store(value, address, icmp(Slt, mask, 0)),
    }
    /// A `G_MASKED_GATHER` from `base` plus each of the signed `indices`, shifted left by `shift`.
    G_GATHER<V: Vector, I: Int + Vector>(base: ptr, indices: I, shift: u8, mask: Bool<V>, otherwise: V) -> V {
        reads,
        require(I.lanes() == V.lanes() && shift <= 3, "each lane has an index, which counts at most 8 bytes"),
        eval = masked_gather(simd::addresses(base, indices, shift), mask, otherwise),
    }
    /// A `G_MASKED_SCATTER` to such addresses.
    G_SCATTER<V: Vector, I: Int + Vector>(value: V, base: ptr, indices: I, shift: u8, mask: Bool<V>) {
        writes,
        require(I.lanes() == V.lanes() && shift <= 3, "each lane has an index, which counts at most 8 bytes"),
        eval = masked_scatter(value, simd::addresses(base, indices, shift), mask),
    }
}
