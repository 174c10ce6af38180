//! The functions of the shading languages. Each has a meaning in generic opcodes, which is its default lowering.

use gisel::FloatPredicate::*;
use gisel::IntPredicate::{Eq, Ne, Slt};
use gisel::generic::{G_ADD, G_AND, G_FADD, G_OR};
use gisel::{Builder, Opcode, Type, Value, emit, opcodes};

opcodes! {
    /// The opcodes of this family.
    pub static MATH: trait MathOps;

    /// Whether `x` is a NaN.
    G_ISNAN<F: Float>(x: F) -> Bool<F> {
        builder = none,
        llvm("llvm.spv.isnan", "llvm.dx.isnan"),
        spirv = "OpIsNan",
        eval = isnan(x),
    }

    /// Whether `x` is an infinity.
    G_ISINF<F: Float>(x: F) -> Bool<F> {
        builder = none,
        llvm("llvm.spv.isinf", "llvm.dx.isinf"),
        spirv = "OpIsInf",
        eval = isinf(x),
    }

    /// `x` clamped to the range from 0 to 1. A NaN gives 0.
    G_SATURATE<F: Float>(x: F) -> F { lanewise, llvm("llvm.spv.saturate", "llvm.dx.saturate"), eval = fclamp(x, 0, 1) }

    for (OP, Kind, lesser, greater, names, vulkan, dxil) in [
        (G_FCLAMP, Float, fminnum, fmaxnum, ["FClamp", "NClamp"], "llvm.spv.nclamp", "llvm.dx.nclamp"),
        (G_SCLAMP, Int, smin, smax, ["SClamp"], "llvm.spv.sclamp", "llvm.dx.sclamp"),
        (G_UCLAMP, Int, umin, umax, ["UClamp"], "llvm.spv.uclamp", "llvm.dx.uclamp"),
    ] {
        /// `x` raised to `low`, and then lowered to `high`.
        OP<T: Kind>(x: T, low: T, high: T) -> T {
            lanewise,
            llvm(vulkan, dxil),
            spirv_names = &names,
            eval = lesser(greater(x, low), high),
        }
    }

    /// `x` less its floor.
    G_FRAC<F: Float>(x: F) -> F {
        lanewise,
        llvm("llvm.spv.frac", "llvm.dx.frac"),
        spirv = "Fract",
        eval = fsub(x, ffloor(x)),
    }

    /// One over the square root of `x`.
    G_RSQRT<F: Float>(x: F) -> F {
        lanewise,
        llvm("llvm.spv.rsqrt", "llvm.dx.rsqrt"),
        spirv = "InverseSqrt",
        eval = fdiv(float(F, 1.0), fsqrt(x)),
    }

    /// The point that is `t` of the way from `a` to `b`.
    G_LERP<F: Float>(a: F, b: F, t: F) -> F {
        lanewise,
        llvm("llvm.spv.lerp", "llvm.dx.lerp"),
        spirv = "FMix",
        eval = fadd(a, fmul(t, fsub(b, a))),
    }

    /// 0 if `x` is below `edge`, and else 1.
    G_STEP<F: Float>(edge: F, x: F) -> F {
        lanewise,
        llvm("llvm.spv.step", "llvm.dx.step"),
        spirv = "Step",
        eval = select(fcmp(Olt, x, edge), float(F, 0.0), 1),
    }

    /// The Hermite curve from 0 at `low` to 1 at `high`.
    G_SMOOTHSTEP<F: Float>(low: F, high: F, x: F) -> F {
        lanewise,
        llvm = "llvm.spv.smoothstep",
        spirv = "SmoothStep",
        eval = {
            let t = saturate(fdiv(fsub(x, low), fsub(high, low)));
            fmul(fmul(t, t), fsub(float(F, 3.0), fadd(t, t)))
        },
    }

    for (OP, factor, name, vulkan, dxil) in [
        (G_DEGREES, 180.0 / std::f64::consts::PI, "Degrees", "llvm.spv.degrees", "llvm.dx.degrees"),
        (G_RADIANS, std::f64::consts::PI / 180.0, "Radians", "llvm.spv.radians", "llvm.dx.radians"),
    ] {
        /// The angle `x` in the unit of the name.
        OP<F: Float>(x: F) -> F { lanewise, llvm(vulkan, dxil), spirv = name, eval = fmul(x, factor) }
    }

    /// −1, 0 or 1, as `x` is below, at or above zero.
    G_SIGN<R: Int, T: Int | Float>(x: T) -> R {
        lanewise,
        llvm("llvm.spv.sign", "llvm.dx.sign"),
        spirv = "SSign",
        require(R.bits() > 1, "the result has room for a sign"),
        eval = if T.is_int() { scmp(R, x, 0) } else { sub(zext(R, fcmp(Ogt, x, 0)), zext(R, fcmp(Olt, x, 0))) },
    }

    /// The same as a float. A zero and a NaN stay as they are.
    G_FSIGN<F: Float>(x: F) -> F {
        lanewise,
        spirv = "FSign",
        eval = select(fcmp(Ogt, x, 0), float(F, 1.0), select(fcmp(Olt, x, 0), float(F, -1.0), x)),
    }

    /// The remainder of `a / b` that has the sign of `b`.
    G_FLOORED_FREM<F: Float>(a: F, b: F) -> F {
        lanewise, spirv = "OpFMod", eval = fsub(a, fmul(b, ffloor(fdiv(a, b)))),
    }

    /// The same for integers.
    G_FLOORED_SREM<T: Int>(a: T, b: T) -> T {
        lanewise,
        spirv = "OpSMod",
        eval = {
            let rest = srem(a, b);
            select(and(icmp(Ne, rest, 0), icmp(Slt, xor(rest, b), 0)), add(rest, b), rest)
        },
    }

    for (OP, name, step) in [(G_ADD_CARRYING, "OpIAddCarry", uaddo), (G_SUB_BORROWING, "OpISubBorrow", usubo)] {
        /// The sum or the difference, and 1 if that has wrapped.
        OP<T: Int>(a: T, b: T) -> (T, T) {
            lanewise,
            spirv = name,
            eval = {
                let (result, has_wrapped) = step(a, b);
                (result, resize(T, has_wrapped, false))
            },
        }
    }

    for (OP, name, formula) in [
        (G_ASINH, "Asinh", fcopysign(flog(fadd(fabs(x), fsqrt(fadd(fmul(x, x), 1)))), x)),
        (G_ACOSH, "Acosh", flog(fadd(x, fsqrt(fsub(fmul(x, x), 1))))),
        (G_ATANH, "Atanh", fmul(flog(fdiv(fadd(x, 1), fsub(float(F, 1.0), x))), 0.5)),
    ] {
        /// An inverse hyperbolic function, by the formula that gives it its precision in Vulkan.
        OP<F: Float>(x: F) -> F { lanewise, spirv = name, eval = formula }
    }

    /// `a * b + c`, wrapping.
    G_IMAD<T: Int>(a: T, b: T, c: T) -> T { lanewise, llvm("llvm.dx.imad", "llvm.dx.umad"), eval = add(mul(a, b), c) }

    /// The sum of the products of the lanes, in an unspecified order.
    G_FDOT<V: Float>(a: V, b: V) -> Element<V> {
        llvm("llvm.spv.fdot", "llvm.dx.fdot"),
        spirv = "OpDot",
        eval = self::fold_lanes(fmul(a, b), G_FADD),
    }

    /// The sum of the products of the lanes, wrapping.
    G_IDOT<V: Int>(a: V, b: V) -> Element<V> {
        llvm("llvm.spv.sdot", "llvm.spv.udot", "llvm.dx.sdot", "llvm.dx.udot"),
        eval = self::fold_lanes(mul(a, b), G_ADD),
    }

    /// The dot product of two lanes, given one by one.
    G_DOT2<F: Float + Scalar>(ax: F, ay: F, bx: F, by: F) -> F {
        llvm = "llvm.dx.dot2",
        eval = fadd(fmul(ax, bx), fmul(ay, by)),
    }

    /// `c` plus the dot product of two lanes of f16.
    G_DOT2ADD(c: f32, ax: f16, ay: f16, bx: f16, by: f16) -> f32 {
        llvm = "llvm.dx.dot2add",
        eval = fadd(c, fpext(Type::F32, dot2(ax, ay, bx, by))),
    }

    for (OP, signed, vulkan, dxil) in [
        (G_SDOT4ADD, true, "llvm.spv.dot4add.i8packed", "llvm.dx.dot4add.i8packed"),
        (G_UDOT4ADD, false, "llvm.spv.dot4add.u8packed", "llvm.dx.dot4add.u8packed"),
    ] {
        /// `c` plus the dot product of the bytes of `a` and `b`.
        OP(c: i32, a: i32, b: i32) -> i32 {
            llvm(vulkan, dxil),
            eval = add(c, idot(self::bytes(a, signed), self::bytes(b, signed))),
        }
    }

    /// The length of `x`.
    G_NORM<V: Float>(x: V) -> Element<V> { llvm = "llvm.spv.length", spirv = "Length", eval = fsqrt(fdot(x, x)) }

    /// The length of `a - b`.
    G_DISTANCE<V: Float>(a: V, b: V) -> Element<V> {
        llvm = "llvm.spv.distance",
        spirv = "Distance",
        eval = norm(fsub(a, b)),
    }

    /// `x` scaled to length 1.
    G_NORMALIZE<V: Float>(x: V) -> V {
        llvm("llvm.spv.normalize", "llvm.dx.normalize"),
        spirv = "Normalize",
        eval = fmul(x, splat(V, rsqrt(fdot(x, x)))),
    }

    /// The cross product.
    G_CROSS<V: Float + Vector>(a: V, b: V) -> V {
        llvm("llvm.spv.cross", "llvm.dx.cross"),
        spirv = "Cross",
        require(V.lanes() == 3, "the vectors have three lanes"),
        eval = fsub(fmul(self::rotate(a, 1), self::rotate(b, 2)), fmul(self::rotate(a, 2), self::rotate(b, 1))),
    }

    /// The direction of `ray` after a mirror.
    G_REFLECT<V: Float>(ray: V, normal: V) -> V {
        llvm = "llvm.spv.reflect",
        spirv = "Reflect",
        eval = fsub(ray, fmul(normal, splat(V, fmul(fdot(normal, ray), 2)))),
    }

    /// The direction of `ray` after a surface whose indices of refraction have the ratio `eta`.
    G_REFRACT<V: Float>(ray: V, normal: V, eta: Element<V>) -> V {
        llvm = "llvm.spv.refract",
        spirv = "Refract",
        eval = {
            let one = float(V.element(), 1.0);
            let cosine = fdot(normal, ray);
            let k = fsub(one, fmul(fmul(eta, eta), fsub(one, fmul(cosine, cosine))));
            let bent = fsub(fmul(ray, splat(V, eta)), fmul(normal, splat(V, fadd(fmul(eta, cosine), fsqrt(k)))));
            select(fcmp(Olt, splat(V, k), 0), float(V, 0.0), bent)
        },
    }

    /// `normal` if `reference` faces `ray`, and else its opposite.
    G_FACEFORWARD<V: Float>(normal: V, ray: V, reference: V) -> V {
        llvm = "llvm.spv.faceforward",
        spirv = "FaceForward",
        eval = select(fcmp(Olt, splat(V, fdot(reference, ray)), 0), normal, fneg(normal)),
    }

    for (OP, STEP, name, vulkan, dxil) in [
        (G_ALL, G_AND, "OpAll", "llvm.spv.all", "llvm.dx.all"), (G_ANY, G_OR, "OpAny", "llvm.spv.any", "llvm.dx.any"),
    ] {
        /// Whether all lanes of `x`, or any, are other than zero.
        OP<T: Int | Float>(x: T) -> i1 {
            llvm(vulkan, dxil),
            spirv = name,
            eval = self::fold_lanes(self::is_nonzero(x), STEP),
        }
    }

    /// The position of the lowest set bit, or −1.
    G_FIRST_BIT_LOW<R: Int, T: Int>(x: T) -> R {
        lanewise,
        llvm("llvm.spv.firstbitlow", "llvm.dx.firstbitlow"),
        spirv = "FindILsb",
        eval = select(icmp(Eq, x, 0), int(R, -1), resize(R, cttz(x), false)),
    }

    /// The position of the highest set bit, or −1.
    G_FIRST_BIT_UHIGH<R: Int, T: Int>(x: T) -> R {
        lanewise,
        llvm = "llvm.spv.firstbituhigh",
        spirv = "FindUMsb",
        eval = sub(int(R, (T.bits() - 1).into()), resize(R, ctlz(x), false)),
    }

    /// The position of the highest bit that differs from the sign, or −1.
    G_FIRST_BIT_SHIGH<R: Int, T: Int>(x: T) -> R {
        lanewise,
        llvm = "llvm.spv.firstbitshigh",
        spirv = "FindSMsb",
        eval = first_bit_uhigh(R, xor(x, ashr(x, T.bits() - 1))),
    }

    /// How far from the top the highest set bit is, or −1.
    G_TOP_BIT_UNSIGNED<R: Int, T: Int>(x: T) -> R {
        lanewise,
        llvm = "llvm.dx.firstbituhigh",
        eval = select(icmp(Eq, x, 0), int(R, -1), resize(R, ctlz(x), false)),
    }

    /// How far from the top the highest bit that differs from the sign is, or −1.
    G_TOP_BIT_SIGNED<R: Int, T: Int>(x: T) -> R {
        lanewise,
        llvm = "llvm.dx.firstbitshigh",
        eval = top_bit_unsigned(R, xor(x, ashr(x, T.bits() - 1))),
    }

    /// The low and the high word of an f64.
    G_SPLIT_DOUBLE<T: Int, F: Float>(x: F) -> (T, T) {
        lanewise,
        llvm = "llvm.dx.splitdouble",
        require(T.bits() == 32 && F.bits() == 64, "it takes f64 to i32"),
        eval = {
            let raw = to_bits(x);
            (trunc(T, raw), trunc(T, lshr(raw, 32)))
        },
    }

    /// The f64 that has these words.
    G_AS_DOUBLE<F: Float, T: Int>(low: T, high: T) -> F {
        lanewise,
        llvm = "llvm.dx.asdouble",
        require(T.bits() == 32 && F.bits() == 64, "it takes i32 to f64"),
        eval = bitcast(F, or(zext(F.as_int(), low), shl(zext(F.as_int(), high), 32))),
    }

    /// The f16 in the low bits of `x`, as an f32.
    G_HALF_TO_FLOAT<F: Float, T: Int>(x: T) -> F {
        lanewise,
        llvm = "llvm.dx.legacyf16tof32",
        require(T.bits() == 32 && F.bits() == 32, "it takes i32 to f32"),
        eval = fpext(F, bitcast(F.with_element(Type::F16), trunc(T.with_element(Type::I16), x))),
    }

    /// Both f16s in `x`, low one first.
    G_UNPACK_HALVES(x: i32) -> v2f32 {
        llvm = "llvm.spv.unpackhalf2x16",
        spirv = "UnpackHalf2x16",
        eval = fpext(Type::F32.vector(2), bitcast(Type::F16.vector(2), x)),
    }
}

fn fold_lanes(b: &mut Builder, x: Value, step: Opcode) -> Value {
    let lanes = b.lanes(x);
    lanes[1..].iter().fold(lanes[0], |all, &lane| b.build(step, [b.ty(all)], &[all.into(), lane.into()])[0])
}

fn rotate(b: &mut Builder, x: Value, by: i32) -> Value {
    b.shuffle_vector(x, x, &[by, (by + 1) % 3, (by + 2) % 3])
}

fn is_nonzero(b: &mut Builder, x: Value) -> Value {
    match b.ty(x) {
        ty if ty.is_float() => b.fcmp(Une, x, 0),
        ty if ty.bits() == 1 => x,
        _ => b.icmp(Ne, x, 0),
    }
}

/// The four bytes of `x`, each extended to a word.
fn bytes(b: &mut Builder, x: Value, signed: bool) -> Value {
    let lanes = [24, 16, 8, 0].map(|up| emit!(b, if signed { ashr(shl(x, up), 24) } else { lshr(shl(x, up), 24) }));
    b.build_vector(&lanes)
}
