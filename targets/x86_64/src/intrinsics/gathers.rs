//! The gathers and the scatters of AVX-512, and its other intrinsics that generic opcodes stand for.

use super::shapes::names;
use gisel::IntPredicate::Eq;
use gisel::dsl::Number;
use gisel::{Builder, Type, Value, emit, opcodes};

opcodes! {
    pub static OPCODES: trait Gathers;

    // The mask is an integer, or a vector with the lanes of the values or of the indices, whichever are fewer.
    for (FORM, Mask, gathers, scatters) in [
        (
            BY_BITS,
            Bits<V>,
            (
                "avx512.gather": ".dpd.512", ".dpi.512", ".dpq.512", ".dps.512", ".qpd.512", ".qpi.512", ".qpq.512",
                ".qps.512", "3div2.df", "3div2.di", "3div4.df", "3div4.di", "3div8.sf", "3div8.si", "3siv2.df",
                "3siv2.di", "3siv4.df", "3siv4.di", "3siv4.sf", "3siv4.si", "3siv8.sf", "3siv8.si", "3div4.sf",
                "3div4.si",
            ),
            (
                "avx512.scatter": ".dpd.512", ".dpi.512", ".dpq.512", ".dps.512", ".qpd.512", ".qpi.512", ".qpq.512",
                ".qps.512", "div2.df", "div2.di", "div4.df", "div4.di", "div8.sf", "div8.si", "siv2.df", "siv2.di",
                "siv4.df", "siv4.di", "siv4.sf", "siv4.si", "siv8.sf", "siv8.si", "div4.sf", "div4.si",
            ),
        ),
        (
            BY_LANES,
            Bool<V>,
            (
                "avx512.mask.gather": ".dpd.512", ".dpi.512", ".dpq.512", ".dps.512", ".qpd.512", ".qpi.512",
                ".qpq.512", ".qps.512", "3div2.df", "3div2.di", "3div4.df", "3div4.di", "3div8.sf", "3div8.si",
                "3siv2.df", "3siv2.di", "3siv4.df", "3siv4.di", "3siv4.sf", "3siv4.si", "3siv8.sf", "3siv8.si",
            ),
            (
                "avx512.mask.scatter": ".dpd.512", ".dpi.512", ".dpq.512", ".dps.512", ".qpd.512", ".qpi.512",
                ".qpq.512", ".qps.512", "div2.df", "div2.di", "div4.df", "div4.di", "div8.sf", "div8.si", "siv2.df",
                "siv2.di", "siv4.df", "siv4.di", "siv4.sf", "siv4.si", "siv8.sf", "siv8.si",
            ),
        ),
        (
            BY_INDICES,
            Bool<I>,
            ("avx512.mask.gather": "3div4.sf", "3div4.si"),
            ("avx512.mask.scatter": "div4.sf", "div4.si"),
        ),
    ] {
        /// The lanes at `base + indices * scale` where `mask` holds, those of `old` elsewhere, and then zeros.
        X86_GATHER_~FORM<V: Vector, I: Int + Vector>(old: V, base: ptr, indices: I, mask: Mask, scale: Number) -> V {
            reads,
            builder = none,
            require([1, 2, 4, 8].contains(&scale), "the scale is 1, 2, 4 or 8"),
            llvm_names = names! gathers,
            eval = self::gather(old, base, indices, mask, scale),
        }
        /// Writes the lanes of `x` to `base + indices * scale` where `mask` holds.
        X86_SCATTER_~FORM<V: Vector, I: Int + Vector>(base: ptr, mask: Mask, indices: I, x: V, scale: Number) {
            writes,
            builder = none,
            require([1, 2, 4, 8].contains(&scale), "the scale is 1, 2, 4 or 8"),
            llvm_names = names! scatters,
            eval = {
                let [x, indices, mask] = self::common_lanes([x, indices, mask]);
                scatter(x, base, indices, scale.ilog2() as u8, mask);
            },
        }
    }

    for (OP, name, moved) in [
        (X86_COMPRESS, "avx512.mask.compress", vector_compress), (X86_EXPAND, "avx512.mask.expand", vector_expand),
    ] {
        /// The generic opcode of this name.
        OP<V: Vector>(x: V, old: V, mask: Bool<V>) -> V {
            builder = none,
            llvm_names = names!(name),
            eval = moved(x, mask, old),
        }
    }
    /// Any lanes of `a`.
    X86_PERMVAR<V: Int | Float + Vector, I: Int + Vector>(a: V, order: I) -> V {
        builder = none,
        require(
            I == V.as_int() && I.bits() >= 8 && I.lanes().is_power_of_two() && I.lanes() <= 64,
            "the vectors have the same lanes, as a `G_PERMUTE` has them",
        ),
        llvm_names = names!(
            "avx512.permvar.": "qi.128", "qi.256", "qi.512", "hi.128", "hi.256", "hi.512", "si.512", "sf.512", "di.256",
            "di.512", "df.256", "df.512"
        ),
        eval = {
            let lanes = to_bits(a);
            reinterpret(V, permute(lanes, lanes, order))
        },
    }
    /// Any lanes of `a` and `b`.
    X86_PERMI2VAR<V: Int | Float + Vector, I: Int + Vector>(a: V, order: I, b: V) -> V {
        builder = none,
        require(
            I == V.as_int() && I.bits() >= 8 && I.lanes().is_power_of_two() && I.lanes() <= 64,
            "the vectors have the same lanes, as a `G_PERMUTE` has them",
        ),
        llvm_names = names!(
            "avx512.vpermi2var.": "qi.128", "qi.256", "qi.512", "hi.128", "hi.256", "hi.512", "d.128", "d.256",
            "d.512", "q.128", "q.256", "q.512", "ps.128", "ps.256", "ps.512", "pd.128", "pd.256", "pd.512"
        ),
        eval = reinterpret(V, permute(to_bits(a), to_bits(b), order)),
    }
    /// The bits of a mask, in every lane.
    X86_BROADCASTM<V: Int + Vector, T: Int + Scalar>(mask: T) -> V {
        builder = none,
        llvm_names = names!("avx512.broadcastm": "b.128", "b.256", "b.512", "w.128", "w.256", "w.512"),
        eval = splat_vector(V, resize(V.element(), mask, false)),
    }
    /// The sum of two masks as numbers.
    X86_KADD<V: Int + Vector>(a: V, b: V) -> V {
        builder = none,
        require(V.total_bits() <= 64, "the masks have at most 64 bits"),
        llvm_names = names!("avx512.kadd.": "b", "w", "d", "q"),
        eval = bitcast(V, add(bitcast(Type::int(V.total_bits()), a), bitcast(Type::int(V.total_bits()), b))),
    }
    for (OP, stem, first) in [(X86_KTESTZ, "avx512.ktestz.", a), (X86_KTESTC, "avx512.ktestc.", not(a))] {
        /// A condition of `ktest`.
        OP<V: Int + Vector>(a: V, b: V) -> i32 {
            builder = none,
            llvm_names = names!(stem: "b", "w", "d", "q"),
            eval = zext(Type::I32, icmp(Eq, vecreduce_or(and(first, b)), 0)),
        }
    }
}

/// The lanes that both the values and the indices have, of those and of the mask. That may be an integer.
fn common_lanes(b: &mut Builder, [x, indices, mask]: [Value; 3]) -> [Value; 3] {
    let lanes = b.ty(x).lanes().min(b.ty(indices).lanes());
    let mask = if b.ty(mask).is_vector() { mask } else { b.bitcast(Type::I1.vector(b.ty(mask).bits()), mask) };
    [x, indices, mask].map(|own| b.subvector(b.ty(own).element().vector(lanes), own, 0))
}

pub(super) fn gather(b: &mut Builder, old: Value, base: Value, indices: Value, mask: Value, scale: i64) -> Value {
    let ty = b.ty(old);
    let [old, indices, mask] = common_lanes(b, [old, indices, mask]);
    let gathered = b.gather(base, indices, scale.ilog2() as u8, mask, old);
    let lanes = b.ty(gathered).lanes();
    let order: Vec<i32> = (0..ty.lanes()).map(|at| at.min(lanes) as i32).collect();
    if lanes == ty.lanes() { gathered } else { emit!(b, shuffle_vector(gathered, int(b.ty(gathered), 0), &order)) }
}
