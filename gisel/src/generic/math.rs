//! The functions of C's math library.
//!
//! `libm` is all that a target needs: it gives the libcall for each format, promotion for the 16-bit formats,
//! scalarizing, the vector libraries, and the recognition of plain calls in LLVM IR. `lower` is for the targets
//! that have no math library.

use crate::interpret::{float, series};
use crate::lower::math::{self, exact, exponential, trigonometric};
use crate::lower::soft;
use crate::{Builder, FpClass, Type, classes, opcodes};

opcodes! {
    pub(crate) static MATH: impl Builder;

    /// The tangent of `x`, in radians.
    G_FTAN<F: Float>(x: F) -> F {
        lanewise,
        total,
        strict,
        approximate,
        llvm = "llvm.tan",
        spirv = "Tan",
        libm = "tan",
        primitive = |lane| lane.approximate(|x| libm::tan(x[0]), Some(series::tan)),
        lower = math::each([x], trigonometric::tan),
        classes = |x| classes::nan_only_from(x, FpClass::INFINITY),
    }

    for (OP, intrinsic, glsl, name, function, precise, family, domain) in [
        (G_FSIN, "llvm.sin", ["Sin"], "sin", sin, Some(series::sin), trigonometric, FpClass::INFINITY),
        (G_FCOS, "llvm.cos", ["Cos"], "cos", cos, Some(series::cos), trigonometric, FpClass::INFINITY),
        (G_FASIN, "llvm.asin", ["Asin"], "asin", asin, None, trigonometric, FpClass::INFINITY | FpClass::NORMAL),
        (G_FACOS, "llvm.acos", ["Acos"], "acos", acos, None, trigonometric, FpClass::INFINITY | FpClass::NORMAL),
        (G_FATAN, "llvm.atan", ["Atan"], "atan", atan, None, trigonometric, FpClass::empty()),
        (G_FSINH, "llvm.sinh", ["Sinh"], "sinh", sinh, None, exponential, FpClass::empty()),
        (G_FCOSH, "llvm.cosh", ["Cosh"], "cosh", cosh, None, exponential, FpClass::empty()),
        (G_FTANH, "llvm.tanh", ["Tanh"], "tanh", tanh, None, exponential, FpClass::empty()),
        (G_FEXP, "llvm.exp", ["Exp"], "exp", exp, Some(series::exp), exponential, FpClass::empty()),
        (G_FEXP2, "llvm.exp2", ["Exp2"], "exp2", exp2, Some(series::exp2), exponential, FpClass::empty()),
        (G_FEXP10, "llvm.exp10", [], "exp10", exp10, None, exponential, FpClass::empty()),
        (G_FLOG, "llvm.log", ["Log"], "log", log, Some(series::log), exponential, FpClass::NEGATIVE - FpClass::ZERO),
        (G_FLOG2, "llvm.log2", ["Log2"], "log2", log2, Some(series::log2), exponential,
            FpClass::NEGATIVE - FpClass::ZERO),
        (G_FLOG10, "llvm.log10", [], "log10", log10, None, exponential, FpClass::NEGATIVE - FpClass::ZERO),
    ] {
        /// The C function of the same name.
        OP<F: Float>(x: F) -> F {
            lanewise,
            total,
            strict,
            approximate,
            llvm = intrinsic,
            spirv_names = &glsl,
            libm = name,
            primitive = |lane| lane.approximate(|x| libm::function(x[0]), precise),
            lower = math::each([x], family::function),
            classes = |x| classes::nan_only_from(x, domain),
        }
    }
    /// The sine and the cosine of `x`.
    G_FSINCOS<F: Float>(x: F) -> (F, F) {
        lanewise,
        total,
        strict,
        approximate,
        llvm = "llvm.sincos",
        libm = "sincos",
        eval = (fsin(x), fcos(x)),
        libcall = soft::sincos(x),
    }
    /// The angle of the point (`x`, `y`).
    G_FATAN2<F: Float>(y: F, x: F) -> F {
        lanewise,
        total,
        strict,
        approximate,
        llvm = "llvm.atan2",
        spirv = "Atan2",
        libm = "atan2",
        primitive = |lane| lane.binary(libm::atan2),
        lower = math::each([y, x], trigonometric::atan2),
        classes = classes::total,
    }
    /// `x` to the power `y`. With `afn`, a negative `x` may give any result, as in the shading languages.
    G_FPOW<F: Float>(x: F, y: F) -> F {
        lanewise,
        total,
        strict,
        approximate,
        llvm = "llvm.pow",
        spirv = "Pow",
        libm = "pow",
        primitive = |lane| lane.approximate(|x| libm::pow(x[0], x[1]), Some(series::pow)),
        lower = math::each([x, y], exponential::pow),
    }
    /// `x` to the integer power `n`, by multiplications in an unspecified order.
    G_FPOWI<F: Float, T: Int>(x: F, n: T) -> F {
        lanewise,
        total,
        strict,
        approximate,
        llvm = "llvm.powi",
        require(T.bits() <= 32, "the power has at most 32 bits"),
        runtime = "__powi{0}2",
        primitive = float::powi,
        widen(Float, Sign),
        lower = math::each([x, n], exact::powi),
    }
    /// The square root of `x`, correctly rounded.
    G_FSQRT<F: Float>(x: F) -> F {
        lanewise,
        total,
        strict,
        llvm = "llvm.sqrt",
        spirv = "Sqrt",
        libm = "sqrt",
        primitive = float::sqrt,
        lower = math::each([x], exact::sqrt),
        classes = |x| classes::nan_only_from(x, FpClass::NEGATIVE - FpClass::ZERO),
    }
    /// The remainder of `a / b` with the quotient rounded towards zero.
    G_FREM<F: Float>(a: F, b: F) -> F {
        lanewise,
        total,
        strict,
        llvm = "frem",
        spirv = "OpFRem",
        libm = "fmod",
        primitive = float::rem,
        classes = classes::computed,
        lower = math::each([a, b], exact::rem),
    }
    /// `x` times two to the power `n`.
    G_FLDEXP<F: Float, T: Int>(x: F, n: T) -> F {
        lanewise,
        total,
        strict,
        llvm = "llvm.ldexp",
        spirv = "Ldexp",
        libm = "ldexp",
        primitive = float::ldexp,
        lower = math::each([x, n], exact::ldexp),
        widen = soft::ldexp_through_f64(x, n),
        libcall = soft::call("ldexp", F, [x, soft::clamp_to_i32(n)], F),
    }
    /// The fraction of `x`, from 0.5 up to 1, and its exponent.
    G_FFREXP<F: Float, T: Int>(x: F) -> (F, T) {
        lanewise,
        total,
        strict,
        llvm = "llvm.frexp",
        spirv = "FrexpStruct",
        libm = "frexp",
        primitive = float::frexp,
        lower = exact::frexp(x, T),
        libcall = {
            let (fraction, n) = soft::call_with_output("frexp", x, Type::I32);
            (fraction, resize(T, n, true))
        },
    }
    /// The fractional and the integral part of `x`.
    G_FMODF<F: Float>(x: F) -> (F, F) {
        lanewise,
        total,
        strict,
        llvm = "llvm.modf",
        spirv = "ModfStruct",
        libm = "modf",
        libcall = soft::call_with_output("modf", x, F),
        eval = {
            let y = select(isinf(x), int(F, 0), x);
            (fcopysign(fsub(y, ftrunc(y)), x), ftrunc(x))
        },
    }

    for (OP, doc_text, intrinsic, glsl, name, function, mode) in [
        (G_FFLOOR, "`x` rounded down.", "llvm.floor", ["Floor"], "floor", floor, TowardNegative),
        (G_FCEIL, "`x` rounded up.", "llvm.ceil", ["Ceil"], "ceil", ceil, TowardPositive),
        (G_FTRUNC, "`x` rounded towards zero.", "llvm.trunc", ["Trunc"], "trunc", trunc, TowardZero),
        (
            G_FROUND,
            "`x` rounded to the nearest, ties away from zero.",
            "llvm.round",
            [],
            "round",
            round,
            NearestTiesToAway,
        ),
        (
            G_FROUNDEVEN,
            "`x` rounded to the nearest, ties to even.",
            "llvm.roundeven",
            ["RoundEven", "Round"],
            "roundeven",
            roundeven,
            NearestTiesToEven,
        ),
    ] {
        #[doc = doc_text]
        OP<F: Float>(x: F) -> F {
            lanewise,
            total,
            strict,
            llvm = intrinsic,
            spirv_names = &glsl,
            libm = name,
            classes = classes::integral,
            primitive = |lane| float::integral(lane, Some(rustc_apfloat::Round::mode), false),
            lower = math::each([x], exact::function),
        }
    }
    for (OP, doc_text, intrinsic, name, inexact) in [
        (G_FRINT, "`x` rounded in the current mode. It may raise Inexact.", "llvm.rint", "rint", true),
        (G_FNEARBYINT, "`x` rounded in the current mode, without Inexact.", "llvm.nearbyint", "nearbyint", false),
    ] {
        #[doc = doc_text]
        OP<F: Float>(x: F) -> F {
            lanewise,
            total,
            strict,
            llvm = intrinsic,
            libm = name,
            classes = classes::integral,
            primitive = |lane| float::integral(lane, None, inexact),
            lower = math::each([x], exact::roundeven),
        }
    }
    for (OP, long, long_long, name, round) in [
        (G_LRINT, "llvm.lrint", "llvm.llrint", "llrint", frint),
        (G_LROUND, "llvm.lround", "llvm.llround", "llround", fround),
    ] {
        /// `x` rounded as by `rint` or `round`, as a signed integer. Out of range it is unspecified.
        OP<T: Int, F: Float>(x: F) -> T {
            lanewise,
            total,
            strict,
            llvm(long, long_long),
            libm = name,
            eval = freeze(fptosi(T, round(x))),
            libcall = match T.bits() {
                ..=64 => resize(T, soft::call(name, F, [x], Type::I64), true),
                _ => fptosi(T, round(x)),
            },
        }
    }
}
