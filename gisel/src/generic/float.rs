//! Floating-point arithmetic, comparisons and class tests.

use crate::FloatPredicate::{self, *};
use crate::dsl::{Method, Methods};
use crate::interpret::float;
use crate::lower::{bits, fpclass, math, soft};
use crate::{Builder, FpClass, Type, Value, classes, emit, opcodes};

opcodes! {
    pub(crate) static FLOAT: impl Builder;

    /// Whether `x` is in one of the classes of `mask`. It never raises an exception, and fast-math never removes it.
    G_IS_FPCLASS<F: Float>(x: F, mask: FpClass) -> Bool<F> {
        lanewise,
        total,
        llvm = "llvm.is.fpclass",
        primitive = float::is_class,
        lower = fpclass::by_integer_tests(x, mask),
    }

    for (OP, name, instruction, meaning, routine) in [
        (G_FADD, "fadd", "OpFAdd", add, "__add{0}3"), (G_FMUL, "fmul", "OpFMul", mul, "__mul{0}3"),
    ] {
        /// The sum or the product, correctly rounded.
        OP<F: Float>(a: F, b: F) -> F {
            lanewise,
            total,
            commutative,
            strict,
            llvm = name,
            spirv = instruction,
            primitive = float::meaning,
            runtime = routine,
            widen(Float, Float),
            classes = classes::computed,
        }
    }
    for (OP, name, instruction, meaning, routine) in [
        (G_FSUB, "fsub", "OpFSub", sub, "__sub{0}3"), (G_FDIV, "fdiv", "OpFDiv", div, "__div{0}3"),
    ] {
        /// The difference or the quotient, correctly rounded.
        OP<F: Float>(a: F, b: F) -> F {
            lanewise,
            total,
            strict,
            llvm = name,
            spirv = instruction,
            primitive = float::meaning,
            runtime = routine,
            widen(Float, Float),
            classes = classes::computed,
        }
    }
    /// `a * b + c`, rounded once.
    G_FMA<F: Float>(a: F, b: F, c: F) -> F {
        lanewise,
        total,
        commutative,
        strict,
        llvm = "llvm.fma",
        libm = "fma",
        primitive = float::fma,
        widen = soft::fma_through_f64(a, b, c),
        lower = math::exact::fma([a, b, c]),
        classes = classes::computed,
    }
    /// `a * b + c`, rounded once or twice as the target prefers.
    G_FMULADD<F: Float>(a: F, b: F, c: F) -> F {
        lanewise,
        total,
        commutative,
        strict,
        llvm = "llvm.fmuladd",
        spirv = "Fma",
        eval = fadd(fmul(a, b), c),
        classes = classes::computed,
    }
    /// `x` with its sign bit flipped.
    G_FNEG<F: Float>(x: F) -> F {
        lanewise,
        total,
        llvm = "fneg",
        spirv = "OpFNegate",
        eval = bitcast(F, xor(to_bits(x), bits::sign(F))),
        classes = |x| x[0].negated(),
    }
    /// `x` with its sign bit cleared.
    G_FABS<F: Float>(x: F) -> F {
        lanewise,
        total,
        llvm = "llvm.fabs",
        spirv = "FAbs",
        eval = bitcast(F, and(to_bits(x), bits::magnitude(F))),
        classes = |x| (x[0] | x[0].negated()) - FpClass::NEGATIVE,
    }
    /// `x` with the sign bit of `sign`.
    G_FCOPYSIGN<F: Float>(x: F, sign: F) -> F {
        lanewise,
        total,
        llvm = "llvm.copysign",
        classes = |x| x[0] | x[0].negated(),
        eval = bitcast(F, or(and(to_bits(x), bits::magnitude(F)), and(to_bits(sign), bits::sign(F)))),
    }
    /// `x` in its canonical encoding: a signalling NaN becomes quiet, and a subnormal is flushed if the mode says so.
    G_FCANONICALIZE<F: Float>(x: F) -> F {
        lanewise,
        total,
        strict,
        llvm = "llvm.canonicalize",
        eval = fmul(x, 1),
        classes = classes::total,
    }

    /// Whether `a` and `b` satisfy `predicate`. Only a signalling NaN raises Invalid.
    G_FCMP<F: Float>(predicate: FloatPredicate, a: F, b: F) -> Bool<F> {
        lanewise,
        total,
        strict,
        primitive = float::compare::<false>,
        widen(Any, Float, Float),
        libcall = soft::compare(predicate, a, b, false),
    }
    /// Whether `a` and `b` satisfy `predicate`. Any NaN raises Invalid.
    G_FCMPS<F: Float>(predicate: FloatPredicate, a: F, b: F) -> Bool<F> {
        lanewise,
        total,
        strict,
        primitive = float::compare::<true>,
        widen(Any, Float, Float),
        libcall = soft::compare(predicate, a, b, true),
    }

    for (NUM, num, glsl, NUMBER, number, IEEE, ieee, Order, zero) in [
        (
            G_FMINNUM, "llvm.minnum", ["FMin", "NMin"], G_FMINIMUMNUM, "llvm.minimumnum", G_FMINIMUM, "llvm.minimum",
            Olt, NEGATIVE_ZERO,
        ),
        (
            G_FMAXNUM, "llvm.maxnum", ["FMax", "NMax"], G_FMAXIMUMNUM, "llvm.maximumnum", G_FMAXIMUM, "llvm.maximum",
            Ogt, POSITIVE_ZERO,
        ),
    ] {
        for (OP, name, names) in [(NUM, num, glsl), (NUMBER, number, [])] {
            /// The lesser or the greater of `a` and `b`, with −0 below +0. A NaN loses to a number.
            OP<F: Float>(a: F, b: F) -> F {
                lanewise,
                total,
                strict,
                llvm = name,
                spirv_names = &names,
                classes = classes::total,
                eval = {
                    let ordered = soft::extreme(Order, FpClass::zero, a, b);
                    select(isnan(b), select(isnan(a), soft::quiet_nan(F), a), ordered)
                },
            }
        }
        /// The lesser or the greater of `a` and `b`, with −0 below +0. A NaN wins.
        IEEE<F: Float>(a: F, b: F) -> F {
            lanewise,
            total,
            strict,
            llvm = ieee,
            classes = classes::total,
            eval = select(fcmp(Uno, a, b), soft::quiet_nan(F), soft::extreme(Order, FpClass::zero, a, b)),
        }
    }
}

macro_rules! class_tests {
    ($($(#[$doc:meta])* $name:ident = $mask:ident;)*) => {
        /// The class tests of C, each a [`G_IS_FPCLASS`].
        impl Builder<'_> {$(
            $(#[$doc])*
            pub fn $name(&mut self, x: Value) -> Value {
                self.is_fpclass(x, FpClass::$mask)
            }
        )*}

        #[allow(missing_docs, non_upper_case_globals)]
        impl Methods {$(
            pub const $name: Method = Method {
                mistype: concat!("`", stringify!($name), "` does not take this type: it is for floats"),
                ..Methods::is_fpclass
            };
        )*}
    };
}

class_tests! {
    /// Whether `x` is a NaN.
    isnan = NAN;
    /// Whether `x` is an infinity.
    isinf = INFINITY;
    /// Whether `x` is neither a NaN nor an infinity.
    isfinite = FINITE;
    /// Whether `x` is a normal number.
    isnormal = NORMAL;
    /// Whether `x` is a subnormal number.
    issubnormal = SUBNORMAL;
    /// Whether `x` is a zero.
    iszero = ZERO;
    /// Whether `x` is a signalling NaN.
    issignaling = SIGNALING_NAN;
}

impl Builder<'_> {
    /// The class of `x` as an i32, numbered as in glibc: NaN 0, infinite 1, zero 2, subnormal 3, normal 4.
    pub fn fpclassify(&mut self, x: Value) -> Value {
        let ty = self.ty(x).with_element(Type::I32);
        let finite = emit!(self, select(iszero(x), int(ty, 2), select(issubnormal(x), int(ty, 3), 4)));
        emit!(self, select(isnan(x), int(ty, 0), select(isinf(x), int(ty, 1), finite)))
    }
}
