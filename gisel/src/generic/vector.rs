//! Moving lanes between vectors, and reductions.

use crate::dsl::{Number, Split};
use crate::generic::*;
use crate::interpret::lanes;
use crate::lower::vector;
use crate::{Builder, FloatPredicate, IntPredicate, Type, opcodes};

opcodes! {
    pub(crate) static VECTOR: impl Builder;

    /// The vector of `lanes`.
    G_BUILD_VECTOR<V: Vector>(lanes: ..Element<V>) -> V {
        total,
        require(lanes.count() == V.lanes(), "there is one operand for each lane"),
        execute = lanes::concatenate,
        split = Split::BuildVector,
        lower = vector::build_by_halves(V, values(lanes)),
    }
    /// Lane `index` of `vector`. Past the end it is poison.
    G_EXTRACT_VECTOR_ELT<V: Vector, I: Int + Scalar>(vector: V, index: I) -> Element<V> {
        llvm = "extractelement",
        spirv = "OpVectorExtractDynamic",
        execute = lanes::extract,
        split = Split::Extract,
        lower = vector::extract(vector, index),
    }
    /// `vector` with `lane` at `index`.
    G_INSERT_VECTOR_ELT<V: Vector, I: Int + Scalar>(vector: V, lane: Element<V>, index: I) -> V {
        llvm = "insertelement",
        spirv = "OpVectorInsertDynamic",
        split = Split::Insert,
        eval = vector::insert(vector, lane, index),
    }
    /// The lanes of `a` and `b`, numbered in one run, that `mask` names. Lane −1 is undefined.
    G_SHUFFLE_VECTOR<V: Vector, U: Vector>(a: U, b: U, mask: ..Number) -> V {
        total,
        require(mask.count() == V.lanes() && V.element() == U.element(), "the result has the mask's length"),
        eval = vector::shuffle(a, b, mask),
    }
    /// The lanes of `vector` from `start` on. Those past its end are undefined.
    G_EXTRACT_SUBVECTOR<V: Vector, U: Vector>(vector: U, start: u32) -> V {
        require(V.element() == U.element() && start < U.lanes(), "the elements agree and `start` is a lane"),
        split = Split::Subvector,
        eval = vector::gather_lanes(V, &[vector], start),
    }
    /// The lanes of `parts` in one run, as many as the result holds.
    G_CONCAT_VECTORS<V: Vector, U: Vector>(parts: ..U) -> V {
        require(
            V.element() == U.element() && parts.count() == V.lanes().div_ceil(U.lanes()),
            "the parts fill the result",
        ),
        split = Split::Concatenate,
        eval = {
            let parts = values(parts);
            vector::gather_lanes(V, &parts, 0)
        },
    }

    /// The lanes of `vector` in the opposite order.
    G_VECTOR_REVERSE<V: Vector>(vector: V) -> V { llvm = "llvm.vector.reverse", eval = vector::reverse(vector) }
    /// The lanes of `vector` where `mask` holds, next to each other, and then the remaining ones of `otherwise`.
    G_VECTOR_COMPRESS<V: Vector>(vector: V, mask: Bool<V>, otherwise: V) -> V {
        llvm = "llvm.experimental.vector.compress",
        eval = vector::compress(vector, mask, otherwise),
    }
    /// The first lanes of `vector`, spread to where `mask` holds, and the lanes of `otherwise` elsewhere.
    G_VECTOR_EXPAND<V: Vector>(vector: V, mask: Bool<V>, otherwise: V) -> V {
        eval = vector::expand(vector, mask, otherwise),
    }
    /// The number of each lane, wrapping.
    G_STEP_VECTOR<V: Int + Vector>() -> V { llvm = "llvm.stepvector", eval = vector::steps(V) }
    /// Whether `base` plus the number of each lane is below `end`, with no wrapping.
    G_ACTIVE_LANES<V: Int + Vector, T: Int + Scalar>(base: T, end: T) -> V {
        llvm = "llvm.get.active.lane.mask",
        require(V.bits() == 1, "the result is a vector of i1"),
        eval = {
            let counts = V.with_element(Type::int(T.bits().max(32)));
            icmp(IntPredicate::Ult, vector::steps(counts), splat(counts, resize(counts.element(), usubsat(end, base), false)))
        },
    }

    /// All ones in the lanes where `a` and `b` satisfy `predicate`, and zero in the others.
    G_ICMP_MASK<T: Int>(predicate: IntPredicate, a: T, b: T) -> T {
        lanewise,
        total,
        eval = resize(T, icmp(predicate, a, b), true),
    }
    /// The same for floats, outside strict code.
    G_FCMP_MASK<T: Int, F: Float>(predicate: FloatPredicate, a: F, b: F) -> T {
        lanewise,
        total,
        require(T.bits() == F.bits(), "the lanes are as wide as the floats"),
        eval = sext(T, fcmp(predicate, a, b)),
    }
    /// The sign of each lane of `x`, with that of lane 0 lowest and zeros above the last.
    G_SIGN_BITS<T: Int + Scalar, V: Int + Vector>(x: V) -> T {
        require(T.bits() >= V.lanes(), "the result has a bit for each lane"),
        eval = resize(T, bitcast(Type::int(V.lanes()), icmp(IntPredicate::Slt, x, 0)), false),
    }

    /// The number of the first lane of `x` that is not zero, or else the number of lanes.
    G_FIRST_LANE<T: Int + Scalar, V: Int + Vector>(x: V, _zero_is_poison: i1) -> T {
        llvm = "llvm.experimental.cttz.elts",
        eval = resize(T, cttz(bitcast(Type::int(V.lanes()), icmp(IntPredicate::Ne, x, 0))), false),
    }
    /// The last lane of `x` where `mask` holds, or else `otherwise`.
    G_LAST_ACTIVE<V: Vector>(x: V, mask: Bool<V>, otherwise: Element<V>) -> Element<V> {
        llvm = "llvm.experimental.vector.extract.last.active",
        eval = {
            let mut found = otherwise;
            for at in 0..V.lanes() {
                found = select(lane(mask, at), lane(x, at), found);
            }
            found
        },
    }

    for (OP, name, STEP, Kind) in [
        (G_VECREDUCE_ADD, "llvm.vector.reduce.add", G_ADD, Int),
        (G_VECREDUCE_MUL, "llvm.vector.reduce.mul", G_MUL, Int),
        (G_VECREDUCE_AND, "llvm.vector.reduce.and", G_AND, Int),
        (G_VECREDUCE_OR, "llvm.vector.reduce.or", G_OR, Int),
        (G_VECREDUCE_XOR, "llvm.vector.reduce.xor", G_XOR, Int),
        (G_VECREDUCE_SMIN, "llvm.vector.reduce.smin", G_SMIN, Int),
        (G_VECREDUCE_SMAX, "llvm.vector.reduce.smax", G_SMAX, Int),
        (G_VECREDUCE_UMIN, "llvm.vector.reduce.umin", G_UMIN, Int),
        (G_VECREDUCE_UMAX, "llvm.vector.reduce.umax", G_UMAX, Int),
        (G_VECREDUCE_FMIN, "llvm.vector.reduce.fmin", G_FMINNUM, Float),
        (G_VECREDUCE_FMAX, "llvm.vector.reduce.fmax", G_FMAXNUM, Float),
        (G_VECREDUCE_FMINIMUM, "llvm.vector.reduce.fminimum", G_FMINIMUM, Float),
        (G_VECREDUCE_FMAXIMUM, "llvm.vector.reduce.fmaximum", G_FMAXIMUM, Float),
    ] {
        /// The lanes of `vector`, combined by the operation in the name.
        OP<V: Kind + Vector>(vector: V) -> Element<V> {
            llvm = name,
            reduces = STEP,
            eval = vector::reduce(STEP, None, vector),
        }
    }
    for (OP, name, STEP) in [
        (G_VECREDUCE_FADD, "llvm.vector.reduce.fadd", G_FADD),
        (G_VECREDUCE_FMUL, "llvm.vector.reduce.fmul", G_FMUL),
    ] {
        /// `start` combined with each lane of `vector` in turn.
        OP<V: Float + Vector>(start: Element<V>, vector: V) -> Element<V> {
            strict,
            llvm = name,
            eval = vector::reduce(STEP, Some(start), vector),
        }
    }
}
