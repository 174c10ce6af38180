//! Integer arithmetic.

use crate::IntPredicate::{self, *};
use crate::dsl::{Method, Methods, Split};
use crate::interpret::{flow, integer};
use crate::lower::{bits, fixed, wide};
use crate::{Builder, Type, opcodes};

opcodes! {
    pub(crate) static INTEGER: impl Builder;

    /// `a + b`, wrapping.
    G_ADD<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        wraps,
        llvm = "add",
        spirv = "OpIAdd",
        primitive = integer::add,
        widen(Any, Any),
        narrow = wide::add(W, a, b),
        known_bits = of(a) + of(b),
    }
    /// `a - b`, wrapping.
    G_SUB<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        wraps,
        llvm = "sub",
        spirv = "OpISub",
        primitive = integer::sub,
        widen(Any, Any),
        narrow = wide::sub(W, a, b),
    }
    /// The low half of `a * b`.
    G_MUL<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        wraps,
        llvm = "mul",
        spirv = "OpIMul",
        primitive = integer::mul,
        widen(Any, Any),
        narrow = wide::mul(W, a, b),
    }
    /// The high half of the unsigned product.
    G_UMULH<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        eval = trunc(T, lshr(mul(zext(bits::double(T), a), zext(bits::double(T), b)), T.bits())),
    }
    /// The high half of the signed product.
    G_SMULH<T: Int>(a: T, b: T) -> T {
        lanewise,
        total,
        commutative,
        eval = trunc(T, lshr(mul(sext(bits::double(T), a), sext(bits::double(T), b)), T.bits())),
    }
    /// The unsigned quotient. Dividing by zero is undefined behaviour.
    G_UDIV<T: Int>(a: T, b: T) -> T {
        lanewise,
        exact,
        llvm = "udiv",
        spirv = "OpUDiv",
        primitive = integer::udiv,
        widen(Zero, Zero),
        runtime = "__udiv{0}3",
        lower = wide::divide(a, b).0,
    }
    /// The unsigned remainder.
    G_UREM<T: Int>(a: T, b: T) -> T {
        lanewise,
        llvm = "urem",
        spirv = "OpUMod",
        primitive = integer::urem,
        widen(Zero, Zero),
        runtime = "__umod{0}3",
        lower = wide::divide(a, b).1,
    }
    /// The signed quotient, rounded towards zero. Overflow is undefined behaviour too.
    G_SDIV<T: Int>(a: T, b: T) -> T {
        lanewise,
        exact,
        llvm = "sdiv",
        spirv = "OpSDiv",
        primitive = integer::sdiv,
        widen(Sign, Sign),
        runtime = "__div{0}3",
        lower = bits::negate_if_negative(udiv(abs(a), abs(b)), xor(a, b)),
    }
    /// The signed remainder, which has the sign of `a`.
    G_SREM<T: Int>(a: T, b: T) -> T {
        lanewise,
        llvm = "srem",
        spirv = "OpSRem",
        primitive = integer::srem,
        widen(Sign, Sign),
        runtime = "__mod{0}3",
        lower = bits::negate_if_negative(urem(abs(a), abs(b)), a),
    }

    for (OP, op, name, bitwise, logical, operator) in [
        (G_AND, and, "and", "OpBitwiseAnd", "OpLogicalAnd", &),
        (G_OR, or, "or", "OpBitwiseOr", "OpLogicalOr", |),
        (G_XOR, xor, "xor", "OpBitwiseXor", "OpLogicalNotEqual", ^),
    ] {
        /// The bitwise operation.
        OP<T: Int>(a: T, b: T) -> T {
            lanewise,
            total,
            commutative,
            llvm = name,
            spirv(bitwise, logical),
            primitive = integer::op,
            widen(Any, Any),
            narrow = wide::each(OP, W, a, b),
            known_bits = of(a) operator of(b),
        }
    }
    /// `a` shifted left. A count of the width or more gives poison, in every shift.
    G_SHL<T: Int>(a: T, count: T) -> T {
        lanewise,
        total,
        wraps,
        llvm = "shl",
        spirv = "OpShiftLeftLogical",
        primitive = integer::shl,
        widen(Any, Zero),
        narrow = wide::shift(G_SHL, W, a, count),
    }
    /// `a` shifted right, filling with zeros.
    G_LSHR<T: Int>(a: T, count: T) -> T {
        lanewise,
        total,
        exact,
        llvm = "lshr",
        spirv = "OpShiftRightLogical",
        primitive = integer::lshr,
        widen(Zero, Zero),
        narrow = wide::shift(G_LSHR, W, a, count),
        known_bits = of(a).lshr(count(count)),
    }
    /// `a` shifted right, filling with its sign.
    G_ASHR<T: Int>(a: T, count: T) -> T {
        lanewise,
        total,
        exact,
        llvm = "ashr",
        spirv = "OpShiftRightArithmetic",
        primitive = integer::ashr,
        widen(Sign, Zero),
        narrow = wide::shift(G_ASHR, W, a, count),
    }
    /// The high half of `high:low` shifted left by `count` modulo the width.
    G_FSHL<T: Int>(high: T, low: T, count: T) -> T {
        lanewise,
        total,
        llvm = "llvm.fshl",
        eval = {
            let n = bits::modulo_width(count);
            select(icmp(Eq, n, 0), high, or(shl(high, n), lshr(low, sub(int(T, T.bits().into()), n))))
        },
    }
    /// The low half of `high:low` shifted right by `count` modulo the width.
    G_FSHR<T: Int>(high: T, low: T, count: T) -> T {
        lanewise,
        total,
        llvm = "llvm.fshr",
        eval = {
            let n = bits::modulo_width(count);
            select(icmp(Eq, n, 0), low, or(lshr(low, n), shl(high, sub(int(T, T.bits().into()), n))))
        },
    }

    /// Whether `a` and `b` satisfy `predicate`.
    G_ICMP<T: Int | Pointer>(predicate: IntPredicate, a: T, b: T) -> Bool<T> {
        lanewise,
        total,
        primitive = integer::compare,
        widen = icmp(predicate, resize(W, a, predicate.is_signed()), resize(W, b, predicate.is_signed())),
        narrow = wide::compare(W, predicate, a, b),
    }
    /// `yes` where `condition` holds, and `no` elsewhere. Poison in the other one does not spread.
    G_SELECT<T: Any>(condition: Bool<T>, yes: T, no: T) -> T {
        lanewise,
        total,
        execute = flow::select,
        widen(Any, Any, Any),
        split = Split::EachPart,
        lower = reinterpret(T, select(condition, to_bits(yes), to_bits(no))),
    }
    for (OP, name, glsl, Order) in [
        (G_SMIN, "llvm.smin", "SMin", Slt), (G_SMAX, "llvm.smax", "SMax", Sgt),
        (G_UMIN, "llvm.umin", "UMin", Ult), (G_UMAX, "llvm.umax", "UMax", Ugt),
    ] {
        /// The lesser or the greater of `a` and `b`.
        OP<T: Int>(a: T, b: T) -> T {
            lanewise,
            total,
            commutative,
            llvm = name,
            spirv = glsl,
            picks = Order,
            eval = select(icmp(Order, a, b), a, b),
        }
    }
    for (OP, name, Less, Greater) in [(G_SCMP, "llvm.scmp", Slt, Sgt), (G_UCMP, "llvm.ucmp", Ult, Ugt)] {
        /// −1, 0 or 1, as `a` is less than, equal to or greater than `b`.
        OP<R: Int, T: Int>(a: T, b: T) -> R {
            lanewise,
            total,
            llvm = name,
            require(R.bits() >= 2, "the result has at least two bits"),
            eval = sub(zext(R, icmp(Greater, a, b)), zext(R, icmp(Less, a, b))),
        }
    }
    /// The magnitude of `x`. The lowest number is its own.
    G_ABS<T: Int>(x: T) -> T { lanewise, total, llvm = "llvm.abs", spirv = "SAbs", eval = bits::negate_if_negative(x, x) }

    /// How many bits of `x` are set.
    G_CTPOP<T: Int>(x: T) -> T {
        lanewise,
        total,
        llvm = "llvm.ctpop",
        spirv = "OpBitCount",
        eval = bits::sum_of_bits(x),
        widen(Zero),
        narrow = wide::count_ones(W, x),
        lower = bits::count_ones(x),
    }
    /// The zeros above the highest set bit. Zero gives the width, or with `exact` some number.
    G_CTLZ<T: Int>(x: T) -> T {
        lanewise,
        total,
        exact,
        llvm = "llvm.ctlz",
        eval = bits::zeros_before_one(bitreverse(x), FLAGS),
        widen = trunc(T, sub(ctlz(zext(W, x)), W.bits() - T.bits())),
        narrow = wide::count_zeros(G_CTLZ, W, x),
        lower = ctpop(not(bits::smear_right(x))),
    }
    /// The zeros below the lowest set bit. Zero gives the width, or with `exact` some number.
    G_CTTZ<T: Int>(x: T) -> T {
        lanewise,
        total,
        exact,
        llvm = "llvm.cttz",
        eval = bits::zeros_before_one(x, FLAGS),
        widen = trunc(T, cttz(or(anyext(W, x), bits::bit(W, T.bits())))),
        narrow = wide::count_zeros(G_CTTZ, W, x),
        lower = ctpop(and(not(x), sub(x, 1))),
    }
    /// `x` with its bytes in the opposite order.
    G_BSWAP<T: Int>(x: T) -> T {
        lanewise,
        total,
        llvm = "llvm.bswap",
        require(T.bits() % 8 == 0, "the width is a whole number of bytes"),
        eval = bits::reverse(x, 8),
        widen = trunc(T, lshr(bswap(anyext(W, x)), W.bits() - T.bits())),
        narrow = wide::reverse(G_BSWAP, W, x),
    }
    /// `x` with its bits in the opposite order.
    G_BITREVERSE<T: Int>(x: T) -> T {
        lanewise,
        total,
        llvm = "llvm.bitreverse",
        spirv = "OpBitReverse",
        eval = bits::reverse(x, 1),
        widen = trunc(T, lshr(bitreverse(anyext(W, x)), W.bits() - T.bits())),
        narrow = wide::reverse(G_BITREVERSE, W, x),
        lower = bits::reverse_by_bytes(x),
    }

    /// `a + b`, and whether it overflows as unsigned.
    G_UADDO<T: Int>(a: T, b: T) -> (T, Bool<T>) {
        lanewise,
        total,
        commutative,
        llvm = "llvm.uadd.with.overflow",
        eval = {
            let r = add(a, b);
            (r, icmp(Ult, r, a))
        },
    }
    /// `a + b`, and whether it overflows as signed.
    G_SADDO<T: Int>(a: T, b: T) -> (T, Bool<T>) {
        lanewise,
        total,
        commutative,
        llvm = "llvm.sadd.with.overflow",
        eval = {
            let r = add(a, b);
            (r, icmp(Slt, and(xor(r, a), xor(r, b)), 0))
        },
    }
    /// `a - b`, and whether it overflows as unsigned.
    G_USUBO<T: Int>(a: T, b: T) -> (T, Bool<T>) {
        lanewise,
        total,
        llvm = "llvm.usub.with.overflow",
        eval = (sub(a, b), icmp(Ult, a, b)),
    }
    /// `a - b`, and whether it overflows as signed.
    G_SSUBO<T: Int>(a: T, b: T) -> (T, Bool<T>) {
        lanewise,
        total,
        llvm = "llvm.ssub.with.overflow",
        eval = {
            let r = sub(a, b);
            (r, icmp(Slt, and(xor(a, b), xor(a, r)), 0))
        },
    }
    for (OP, step) in [(G_UADDE, uaddo), (G_USUBE, usubo)] {
        /// `a` plus or minus both `b` and `carry`, and whether that overflows as unsigned.
        OP<T: Int>(a: T, b: T, carry: Bool<T>) -> (T, Bool<T>) {
            lanewise,
            total,
            eval = {
                let (partial, first) = step(a, b);
                let (total, second) = step(partial, resize(T, carry, false));
                (total, or(first, second))
            },
        }
    }
    for (OP, step, wrapping) in [(G_ADD_PAIR, uaddo, add), (G_SUB_PAIR, usubo, sub)] {
        /// The sum or the difference of two integers that have two words each, with the low word first.
        OP<T: Int>(low: T, high: T, other_low: T, other_high: T) -> (T, T) {
            lanewise,
            total,
            eval = {
                let (first, carry) = step(low, other_low);
                (first, wrapping(wrapping(high, other_high), resize(T, carry, false)))
            },
        }
    }
    for (OP, name, upper) in [(G_UMUL_PAIR, "OpUMulExtended", umulh), (G_SMUL_PAIR, "OpSMulExtended", smulh)] {
        /// The low and the high half of the unsigned or the signed product.
        OP<T: Int>(a: T, b: T) -> (T, T) { lanewise, total, commutative, spirv = name, eval = (mul(a, b), upper(a, b)) }
    }
    /// `a * b`, and whether it overflows as unsigned.
    G_UMULO<T: Int>(a: T, b: T) -> (T, Bool<T>) {
        lanewise,
        total,
        commutative,
        llvm = "llvm.umul.with.overflow",
        eval = (mul(a, b), icmp(Ne, umulh(a, b), 0)),
    }
    /// `a * b`, and whether it overflows as signed.
    G_SMULO<T: Int>(a: T, b: T) -> (T, Bool<T>) {
        lanewise,
        total,
        commutative,
        llvm = "llvm.smul.with.overflow",
        eval = {
            let r = mul(a, b);
            (r, icmp(Ne, smulh(a, b), ashr(r, T.bits() - 1)))
        },
    }
    for (OP, name, checked, limit) in [
        (G_UADDSAT, "llvm.uadd.sat", uaddo, int(T, -1)),
        (G_SADDSAT, "llvm.sadd.sat", saddo, bits::limit_towards(a)),
        (G_USUBSAT, "llvm.usub.sat", usubo, int(T, 0)),
        (G_SSUBSAT, "llvm.ssub.sat", ssubo, bits::limit_towards(a)),
    ] {
        /// The sum or the difference, clamped to the range of the type.
        OP<T: Int>(a: T, b: T) -> T {
            lanewise,
            total,
            llvm = name,
            eval = {
                let (r, overflow) = checked(a, b);
                select(overflow, limit, r)
            },
        }
    }
    for (OP, name, back, limit) in [
        (G_USHLSAT, "llvm.ushl.sat", lshr, int(T, -1)),
        (G_SSHLSAT, "llvm.sshl.sat", ashr, bits::limit_towards(a)),
    ] {
        /// `a` shifted left, clamped to the range of the type.
        OP<T: Int>(a: T, count: T) -> T {
            lanewise,
            total,
            llvm = name,
            eval = {
                let r = shl(a, count);
                select(icmp(Eq, back(r, count), a), r, limit)
            },
        }
    }
    for (OP, name, compute, is_signed, clamps) in [
        (G_SMULFIX, "llvm.smul.fix", product, true, false),
        (G_UMULFIX, "llvm.umul.fix", product, false, false),
        (G_SMULFIXSAT, "llvm.smul.fix.sat", product, true, true),
        (G_UMULFIXSAT, "llvm.umul.fix.sat", product, false, true),
        (G_SDIVFIX, "llvm.sdiv.fix", quotient, true, false),
        (G_UDIVFIX, "llvm.udiv.fix", quotient, false, false),
        (G_SDIVFIXSAT, "llvm.sdiv.fix.sat", quotient, true, true),
        (G_UDIVFIXSAT, "llvm.udiv.fix.sat", quotient, false, true),
    ] {
        /// The product or the quotient of numbers with `scale` bits after the point, rounded down. It wraps or is
        /// clamped.
        OP<T: Int>(a: T, b: T, scale: u32) -> T {
            lanewise,
            llvm = name,
            require(scale <= T.bits(), "the point is within the number"),
            eval = fixed::narrowed(T, fixed::compute(a, b, scale, is_signed), is_signed, clamps),
        }
    }
    /// The low half of the product without carries.
    G_CLMUL<T: Int>(a: T, b: T) -> T { lanewise, total, commutative, llvm = "llvm.clmul", eval = bits::carryless_product(a, b) }
}

#[allow(missing_docs, non_upper_case_globals)]
impl Methods {
    pub const not: Method = Method { mistype: "`not` does not take this type: it is for integers", ..Methods::xor };
    pub const neg: Method = Method { mistype: "`neg` does not take this type: it is for integers", ..Methods::sub };
}

impl Builder<'_> {
    /// `x` with every bit flipped.
    pub fn not(&mut self, x: crate::Value) -> crate::Value {
        self.xor(x, -1)
    }

    /// `0 - x`.
    pub fn neg(&mut self, x: crate::Value) -> crate::Value {
        let zero = self.int(self.ty(x), 0);
        self.sub(zero, x)
    }

    /// The integer `x` as `ty`: truncated, unchanged, or extended with its sign or with zeros.
    #[inline]
    pub fn resize(&mut self, ty: Type, x: crate::Value, signed: bool) -> crate::Value {
        self.extend(ty, x, if signed { crate::dsl::Extension::Sign } else { crate::dsl::Extension::Zero })
    }
}
