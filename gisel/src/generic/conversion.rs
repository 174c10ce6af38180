//! Conversions between types.

use crate::FloatPredicate::{Oge, Ogt, Ole};
use crate::dsl::{Extension, Split};
use crate::interpret::{float, integer, lanes};
use crate::lower::{bits, convert};
use crate::{Builder, Type, Value, classes, opcodes};

opcodes! {
    pub(crate) static CONVERSION: impl Builder;

    /// The low bits of `x`.
    G_TRUNC<T: Int, U: Int>(x: U) -> T {
        lanewise,
        total,
        llvm = "trunc",
        require(T.bits() < U.bits(), "the result is narrower"),
        primitive = integer::trunc,
        known_bits = of(x).resize(T),
        split = Split::Resize(Extension::Any),
    }
    /// `x` with unspecified bits above it.
    G_ANYEXT<T: Int, U: Int>(x: U) -> T {
        lanewise,
        total,
        require(T.bits() > U.bits(), "the result is wider"),
        primitive = integer::anyext,
        split = Split::Resize(Extension::Any),
    }
    /// `x` with zeros above it.
    G_ZEXT<T: Int, U: Int>(x: U) -> T {
        lanewise,
        total,
        llvm = "zext",
        require(T.bits() > U.bits(), "the result is wider"),
        primitive = integer::same,
        known_bits = of(x).resize(T),
        split = Split::Resize(Extension::Zero),
        lower = and(anyext(T, x), bits::low(T, U.bits())),
    }
    /// `x` with copies of its sign above it.
    G_SEXT<T: Int, U: Int>(x: U) -> T {
        lanewise,
        total,
        llvm = "sext",
        require(T.bits() > U.bits(), "the result is wider"),
        primitive = integer::sext,
        split = Split::Resize(Extension::Sign),
        lower = ashr(shl(anyext(T, x), T.bits() - U.bits()), T.bits() - U.bits()),
    }
    /// The integer made of `parts`, lowest first.
    G_MERGE_VALUES<T: Int + Scalar, U: Int + Scalar>(parts: ..U) -> T {
        require(U.bits() * parts.count() == T.bits(), "the parts fill the result"),
        execute = lanes::regroup,
        split = Split::Merge,
        lower = bits::merge(T, values(parts)),
    }
    /// The parts of `x`, lowest first.
    G_UNMERGE_VALUES<T: Int + Scalar, U: Int + Scalar>(x: U) -> ..T {
        require(T.bits() * RESULTS == U.bits(), "the results fill the operand"),
        execute = lanes::regroup,
        split = Split::Unmerge,
        lower = bits::unmerge(T, x),
    }
    /// The bits of `x` as another type. Lane 0 is the lowest.
    G_BITCAST<T: Int | Float, U: Int | Float>(x: U) -> T {
        total,
        llvm = "bitcast",
        require(T.total_bits() == U.total_bits(), "both types have the same size"),
        execute = lanes::regroup,
        split = Split::Bitcast,
        lower = convert::bitcast(T, x),
    }
    /// The address in `x`.
    G_PTRTOINT<T: Int, P: Pointer>(x: P) -> T {
        lanewise,
        total,
        require(T.bits() == P.bits(), "the integer is as wide as the pointer"),
        primitive = integer::same,
    }
    /// The pointer to the address `x`.
    G_INTTOPTR<P: Pointer, T: Int>(x: T) -> P {
        lanewise,
        total,
        require(T.bits() == P.bits(), "the integer is as wide as the pointer"),
        primitive = integer::same,
    }

    /// The pointer into another address space that points where `x` does.
    G_ADDRSPACE_CAST<P: Pointer, Q: Pointer>(x: Q) -> P {
        lanewise,
        total,
        llvm = "addrspacecast",
        eval = inttoptr(P, resize(P.as_int(), ptrtoint(Q.as_int(), x), false)),
    }

    /// `x` in a wider format, exactly.
    G_FPEXT<F: Float, G: Float>(x: G) -> F {
        lanewise,
        total,
        strict,
        llvm = "fpext",
        require(F.bits() > G.bits(), "the result is wider"),
        primitive = float::convert,
        runtime = "__extend{1}{0}2",
        widen(Float),
        lower = convert::from_bf16(F, x),
        classes = classes::extended,
    }
    /// `x` rounded once to a narrower format.
    G_FPTRUNC<F: Float, G: Float>(x: G) -> F {
        lanewise,
        total,
        strict,
        llvm = "fptrunc",
        require(F.bits() < G.bits(), "the result is narrower"),
        primitive = float::convert,
        runtime = "__trunc{1}{0}2",
        lower = convert::to_bf16(F, x),
        classes = classes::total,
    }
    /// The signed integer `x`, rounded once.
    G_SITOFP<F: Float, T: Int>(x: T) -> F {
        lanewise,
        total,
        strict,
        llvm = "sitofp",
        spirv = "OpConvertSToF",
        primitive = float::from_int::<true>,
        runtime = "__float{1}{0}",
        widen = convert::widen_from_int(F, W, x, true),
        lower = convert::from_int(F, x, true),
        classes = |x| x[0],
    }
    /// The unsigned integer `x`, rounded once.
    G_UITOFP<F: Float, T: Int>(x: T) -> F {
        lanewise,
        total,
        strict,
        llvm = "uitofp",
        spirv = "OpConvertUToF",
        primitive = float::from_int::<false>,
        runtime = "__floatun{1}{0}",
        widen = convert::widen_from_int(F, W, x, false),
        lower = convert::from_int(F, x, false),
        classes = |x| x[0] - crate::FpClass::NEGATIVE,
    }
    /// `x` rounded towards zero, as a signed integer. Out of range it is poison.
    G_FPTOSI<T: Int, F: Float>(x: F) -> T {
        lanewise,
        total,
        strict,
        llvm = "fptosi",
        spirv = "OpConvertFToS",
        primitive = float::to_int::<true>,
        runtime = "__fix{1}{0}",
        widen(Float),
        lower = convert::to_int_by_bits(T, x, true),
    }
    /// `x` rounded towards zero, as an unsigned integer. Out of range it is poison.
    G_FPTOUI<T: Int, F: Float>(x: F) -> T {
        lanewise,
        total,
        strict,
        llvm = "fptoui",
        spirv = "OpConvertFToU",
        primitive = float::to_int::<false>,
        runtime = "__fixuns{1}{0}",
        widen(Float),
        lower = convert::to_unsigned(T, x),
    }
    /// `x` rounded towards zero and clamped to the signed range. A NaN gives zero.
    G_FPTOSI_SAT<T: Int, F: Float>(x: F) -> T {
        lanewise,
        total,
        llvm = "llvm.fptosi.sat",
        widen(Float),
        eval = {
            let limit = convert::power_of_two(F, T.bits() - 1);
            let lowest = bits::bit(T, T.bits() - 1);
            let below = select(fcmp(Ole, x, fneg(limit)), lowest, fptosi(T, x));
            select(isnan(x), int(T, 0), select(fcmp(Oge, x, limit), not(lowest), below))
        },
    }
    /// `x` rounded towards zero and clamped to the unsigned range. A NaN gives zero.
    G_FPTOUI_SAT<T: Int, F: Float>(x: F) -> T {
        lanewise,
        total,
        llvm = "llvm.fptoui.sat",
        widen(Float),
        eval = {
            let inside = select(fcmp(Ogt, x, 0), fptoui(T, x), 0);
            select(fcmp(Oge, x, convert::power_of_two(F, T.bits())), int(T, -1), inside)
        },
    }
}

impl Builder<'_> {
    /// `x` as `ty`: unchanged, truncated, or extended as `how` says.
    #[inline]
    pub(crate) fn extend(&mut self, ty: Type, x: Value, how: Extension) -> Value {
        let from = self.ty(x);
        match how {
            _ if from == ty => x,
            _ if let Some(number) = self
                .function
                .small_constant(x)
                .filter(|_| from.is_int() && ty.is_int() && !ty.is_vector() && !from.is_vector())
                && (number >= 0 || how != Extension::Zero || from.bits() < 64) =>
            {
                self.int(ty, if number < 0 && how == Extension::Zero { number & !(-1 << from.bits()) } else { number })
            }
            _ if ty.is_float() && ty.bits() < from.bits() => self.fptrunc(ty, x),
            _ if ty.is_float() => self.fpext(ty, x),
            _ if ty.bits() < from.bits() => self.trunc(ty, x),
            Extension::Zero => self.zext(ty, x),
            Extension::Sign => self.sext(ty, x),
            Extension::Any | Extension::Float => self.anyext(ty, x),
        }
    }

    /// The bits of `x` as `ty`, where either may hold pointers and both may be the same type.
    pub fn reinterpret(&mut self, ty: Type, x: Value) -> Value {
        match self.ty(x) {
            from if from == ty => x,
            from if from.is_pointer() => crate::emit!(self, reinterpret(ty, ptrtoint(from.as_int(), x))),
            _ if ty.is_pointer() => crate::emit!(self, inttoptr(ty, reinterpret(ty.as_int(), x))),
            _ => self.bitcast(ty, x),
        }
    }

    /// The bits of `x` as integers of the same shape.
    pub fn to_bits(&mut self, x: Value) -> Value {
        self.reinterpret(self.ty(x).as_int(), x)
    }
}
