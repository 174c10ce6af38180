//! Vector intrinsics whose operands have shapes of their own.

use super::operands::length;
use super::shapes::{by_halves, has_width, is_wide, names};
use crate::emit::{Rm, Row, asm};
use crate::features::*;
use crate::instructions::semantics::{self, PREDICATES};
use crate::instructions::*;
use crate::registers::*;
use gisel::IntPredicate::{Eq, Ne, Slt};
use gisel::dsl::{Number, ty};
use gisel::{Builder, FloatPredicate as F, RegisterSet, Type, Value, emit, instructions, legalize, opcodes, select};

opcodes! {
    pub static OPCODES: trait Specials;

    /// The signs of the lanes.
    X86_MOVMSK<V: Vector>(a: V) -> i32 {
        builder = none,
        eval = sign_bits(Type::I32, to_bits(a)),
        llvm_names = names!(
            "sse2.pmovmskb.128", "avx2.pmovmskb", "sse.movmsk.ps", "sse2.movmsk.pd", "avx.movmsk.ps.256",
            "avx.movmsk.pd.256",
        ),
    }
    /// The lanes of `b` where those of `mask` have their signs set, and of `a` elsewhere.
    X86_BLENDV<V: Vector>(a: V, b: V, mask: V) -> V {
        builder = none,
        llvm_names = names!(
            "sse41.pblendvb", "sse41.blendvps", "sse41.blendvpd", "avx2.pblendvb", "avx.blendv.ps.256",
            "avx.blendv.pd.256",
        ),
        eval = reinterpret(V, blend(icmp_mask(Slt, to_bits(mask), 0), to_bits(b), to_bits(a))),
    }
    for (OP, narrow, wide, holds) in [
        (X86_PTESTZ, "sse41.ptestz", "avx.ptestz.256", icmp(Eq, vecreduce_or(and(a, b)), 0)),
        (X86_PTESTC, "sse41.ptestc", "avx.ptestc.256", icmp(Eq, vecreduce_or(and(not(a), b)), 0)),
        (
            X86_PTESTNZC,
            "sse41.ptestnzc",
            "avx.ptestnzc.256",
            and(icmp(Ne, vecreduce_or(and(a, b)), 0), icmp(Ne, vecreduce_or(and(not(a), b)), 0)),
        ),
    ] {
        /// A condition of `ptest`.
        OP<V: Int + Vector>(a: V, b: V) -> i32 {
            builder = none,
            llvm_names = names!(narrow, wide),
            eval = zext(Type::I32, holds),
        }
    }
    /// `cmpps` and `cmppd`, with any of the predicates of AVX.
    X86_CMPP<V: Float + Vector>(a: V, b: V, n: Number) -> V {
        builder = none,
        llvm_names = names!("sse.cmp.ps", "sse2.cmp.pd", "avx.cmp.ps.256", "avx.cmp.pd.256"),
        eval = bitcast(V, fcmp_mask(V.as_int(), PREDICATES[n as usize % 16], a, b)),
    }
    /// The same on the first lane, with the others from `a`.
    X86_CMPS<V: Float + Vector>(a: V, b: V, n: Number) -> V {
        builder = none,
        llvm_names = names!("sse.cmp.ss", "sse2.cmp.sd"),
        eval = {
            let first = fcmp_mask(V.element().as_int(), PREDICATES[n as usize % 16], lane(a, 0), lane(b, 0));
            insert_vector_elt(a, bitcast(V.element(), first), int(Type::I32, 0))
        },
    }
    for (Suffix, Predicate, a1, a2, b1, b2) in [
        (EQ, Oeq, "sse.comieq.ss", "sse.ucomieq.ss", "sse2.comieq.sd", "sse2.ucomieq.sd"),
        (LT, Olt, "sse.comilt.ss", "sse.ucomilt.ss", "sse2.comilt.sd", "sse2.ucomilt.sd"),
        (LE, Ole, "sse.comile.ss", "sse.ucomile.ss", "sse2.comile.sd", "sse2.ucomile.sd"),
        (GT, Ogt, "sse.comigt.ss", "sse.ucomigt.ss", "sse2.comigt.sd", "sse2.ucomigt.sd"),
        (GE, Oge, "sse.comige.ss", "sse.ucomige.ss", "sse2.comige.sd", "sse2.ucomige.sd"),
        (NE, Une, "sse.comineq.ss", "sse.ucomineq.ss", "sse2.comineq.sd", "sse2.ucomineq.sd"),
    ] {
        /// A comparison of the first lanes.
        X86_COMI~Suffix<V: Float + Vector>(a: V, b: V) -> i32 {
            builder = none,
            llvm_names = names!(a1, a2, b1, b2),
            eval = zext(Type::I32, fcmp(F::Predicate, lane(a, 0), lane(b, 0))),
        }
    }
    /// The first lane, rounded in the current mode.
    X86_CVT2SI<T: Int + Scalar, V: Float + Vector>(a: V) -> T {
        opaque,
        builder = none,
        llvm_names = names!("sse.cvtss2si", "sse.cvtss2si64", "sse2.cvtsd2si", "sse2.cvtsd2si64"),
    }
    /// The first lane, rounded towards zero.
    X86_CVTT2SI<T: Int + Scalar, V: Float + Vector>(a: V) -> T {
        opaque,
        builder = none,
        llvm_names = names!("sse.cvttss2si", "sse.cvttss2si64", "sse2.cvttsd2si", "sse2.cvttsd2si64"),
    }
    /// An unaligned load.
    X86_LDDQU<V: Vector>(address: ptr) -> V {
        reads,
        builder = none,
        llvm_names = names!("sse3.ldu.dq", "avx.ldu.dq.256"),
        eval = load(V, address, gisel::Align::ONE),
    }
    /// A load of the lanes whose signs are set in `mask`, with zeros elsewhere.
    X86_MASKLOAD<V: Vector, M: Int + Vector>(address: ptr, mask: M) -> V {
        require(M == V.as_int(), "the mask has the lanes of the result"),
        reads,
        builder = none,
        eval = reinterpret(V, load_where(address, mask)),
        llvm_names = names!(
            "avx.maskload.ps", "avx.maskload.pd", "avx.maskload.ps.256", "avx.maskload.pd.256", "avx2.maskload.d",
            "avx2.maskload.q", "avx2.maskload.d.256", "avx2.maskload.q.256",
        ),
    }
    /// `maskmovdqu`, whose hint to bypass the caches changes no result.
    X86_MASKMOVDQU(value: v16i8, mask: v16i8, address: ptr) {
        writes,
        builder = none,
        llvm = "llvm.x86.sse2.maskmov.dqu",
        eval = store_where(value, address, mask),
    }
    /// `vmpsadbw` on YMM registers, where each half has three bits of `n`.
    X86_VMPSADBW(a: v32i8, b: v32i8, n: Number) -> v16i16 {
        builder = none,
        llvm = "llvm.x86.avx2.mpsadbw",
        eval = self::sliding_distances(a, b, n),
    }
    /// Whether `vtestps` or `vtestpd` sets neither the zero flag nor the carry flag.
    X86_VTESTNZC<V: Float + Vector>(a: V, b: V) -> i32 {
        builder = none,
        llvm_names = names!("avx.vtestnzc.ps", "avx.vtestnzc.pd", "avx.vtestnzc.ps.256", "avx.vtestnzc.pd.256"),
        eval = {
            let (first, second) = (sign_bits(Type::I32, to_bits(a)), sign_bits(Type::I32, to_bits(b)));
            zext(Type::I32, and(icmp(Ne, and(first, second), 0), icmp(Ne, and(not(first), second), 0)))
        },
    }
    /// A store of the lanes whose signs are set in `mask`.
    X86_MASKSTORE<V: Vector, M: Int + Vector>(address: ptr, mask: M, value: V) {
        require(M == V.as_int(), "the mask has the lanes of the value"),
        writes,
        builder = none,
        eval = store_where(reinterpret(M, value), address, mask),
        llvm_names = names!(
            "avx.maskstore.ps", "avx.maskstore.pd", "avx.maskstore.ps.256", "avx.maskstore.pd.256", "avx2.maskstore.d",
            "avx2.maskstore.q", "avx2.maskstore.d.256", "avx2.maskstore.q.256",
        ),
    }
    /// The lanes at `base + indices * scale` where `mask` has its signs set, those of `otherwise` elsewhere, and then
    /// zeros.
    X86_GATHER<V: Vector, I: Int + Vector>(otherwise: V, base: ptr, indices: I, mask: V, scale: Number) -> V {
        opaque,
        reads,
        builder = none,
        require([1, 2, 4, 8].contains(&scale), "the scale is 1, 2, 4 or 8"),
        lower = self::gather(otherwise, base, indices, mask, scale),
        llvm_names = names!(
            "avx2.gather.d.d", "avx2.gather.d.q", "avx2.gather.d.ps", "avx2.gather.d.pd", "avx2.gather.q.d",
            "avx2.gather.q.q", "avx2.gather.q.ps", "avx2.gather.q.pd", "avx2.gather.d.d.256", "avx2.gather.d.q.256",
            "avx2.gather.d.ps.256", "avx2.gather.d.pd.256", "avx2.gather.q.d.256", "avx2.gather.q.q.256",
            "avx2.gather.q.ps.256", "avx2.gather.q.pd.256",
        ),
    }
    /// `a * b - c` in the even lanes, and `a * b + c` in the odd ones.
    X86_FMADDSUB<V: Float + Vector>(a: V, b: V, c: V) -> V {
        builder = none,
        llvm_names = names!("fma.vfmaddsub.ps", "fma.vfmaddsub.pd", "fma.vfmaddsub.ps.256", "fma.vfmaddsub.pd.256"),
        eval = {
            let order: Vec<i32> = (0..V.lanes()).map(|at| (at + at % 2 * V.lanes()) as i32).collect();
            fma(a, b, shuffle_vector(fneg(c), c, &order))
        },
    }
    for (OP, first, n1, n2, w1, w2) in [
        (X86_VTESTZ, to_bits(a), "avx.vtestz.ps", "avx.vtestz.pd", "avx.vtestz.ps.256", "avx.vtestz.pd.256"),
        (X86_VTESTC, not(to_bits(a)), "avx.vtestc.ps", "avx.vtestc.pd", "avx.vtestc.ps.256", "avx.vtestc.pd.256"),
    ] {
        /// A condition of `vtestps` and `vtestpd`.
        OP<V: Float + Vector>(a: V, b: V) -> i32 {
            builder = none,
            llvm_names = names!(n1, n2, w1, w2),
            eval = zext(Type::I32, icmp(Eq, sign_bits(Type::I32, and(first, to_bits(b))), 0)),
        }
    }
    /// `vpermilps` and `vpermilpd`.
    X86_PERMIL<V: Float + Vector, I: Int + Vector>(a: V, order: I) -> V {
        opaque,
        builder = none,
        llvm_names = names!("avx.vpermilvar.ps", "avx.vpermilvar.pd", "avx.vpermilvar.ps.256", "avx.vpermilvar.pd.256"),
    }
    for (OP, name) in [
        (CVTPD2PS, "avx.cvt.pd2.ps.256"), (CVTPD2DQ, "avx.cvt.pd2dq.256"), (CVTTPD2DQ, "avx.cvtt.pd2dq.256"),
    ] {
        /// The instruction of this name, on four lanes.
        X86_V~OP<R: Vector>(a: v4f64) -> R { opaque, builder = none, llvm_names = names!(name) }
    }
    for (OP, name) in [(CVTPD2PS, "sse2.cvtpd2ps"), (CVTTPD2DQ, "sse2.cvttpd2dq")] {
        /// The instruction of this name.
        X86_~OP<R: Vector, V: Vector>(a: V) -> R { opaque, builder = none, llvm_names = names!(name) }
    }
    for (OP, narrow, wide) in [
        (ROUNDPS, "sse41.round.ps", "avx.round.ps.256"), (ROUNDPD, "sse41.round.pd", "avx.round.pd.256"),
    ] {
        /// The instruction of this name.
        X86_~OP<V: Vector>(a: V, n: Number) -> V { opaque, builder = none, llvm_names = names!(narrow, wide) }
    }
    /// `vpermd` and `vpermps`.
    X86_PERMD<V: Vector, I: Int + Vector>(a: V, order: I) -> V {
        opaque,
        builder = none,
        llvm_names = names!("avx2.permd", "avx2.permps"),
    }
    /// `vcvtps2ph`.
    X86_CVTPS2PH<V: Float + Vector>(a: V, n: Number) -> v8i16 {
        opaque,
        builder = none,
        llvm_names = names!("vcvtps2ph.128", "vcvtps2ph.256"),
    }
    /// For each bit, the bit of `table` that the three operands' bits number.
    X86_PTERNLOG<V: Int + Vector>(a: V, b: V, c: V, table: Number) -> V {
        builder = none,
        eval = semantics::by_table(&[a, b, c], V, table as u8),
        llvm_names = names!(
            "avx512.pternlog.d.128", "avx512.pternlog.d.256", "avx512.pternlog.d.512", "avx512.pternlog.q.128",
            "avx512.pternlog.q.256", "avx512.pternlog.q.512",
        ),
    }
    /// The field of the low lane that the first two bytes of `control` give the length and the start of.
    X86_EXTRQ(a: v2i64, control: v16i8) -> v2i64 {
        builder = none,
        llvm = "llvm.x86.sse4a.extrq",
        eval = self::extract_field(a, lane(control, 0), lane(control, 1)),
    }
    /// The same with immediates.
    X86_EXTRQI(a: v2i64, length: i8, start: i8) -> v2i64 {
        builder = none,
        llvm = "llvm.x86.sse4a.extrqi",
        eval = self::extract_field(a, length, start),
    }
    /// `a` with the low bits of `b` in the field that the upper lane of `b` describes.
    X86_INSERTQ(a: v2i64, b: v2i64) -> v2i64 {
        builder = none,
        llvm = "llvm.x86.sse4a.insertq",
        eval = self::insert_field(a, b, lane(b, 1), lshr(lane(b, 1), 8)),
    }
    /// The same with immediates.
    X86_INSERTQI(a: v2i64, b: v2i64, length: i8, start: i8) -> v2i64 {
        builder = none,
        llvm = "llvm.x86.sse4a.insertqi",
        eval = self::insert_field(a, b, length, start),
    }
}

/// The start of a field of SSE4a, and as many ones as it has bits. Each number has six bits, and a length of 0 is 64.
fn field(b: &mut Builder, length: Value, start: Value) -> (Value, Value) {
    let [length, start] = [length, start].map(|own| b.resize(Type::I64, own, false));
    emit!(b, (and(start, 63), lshr(int(Type::I64, -1), and(sub(int(Type::I64, 0), length), 63))))
}

fn extract_field(b: &mut Builder, x: Value, length: Value, start: Value) -> Value {
    let (start, ones) = field(b, length, start);
    emit!(b, build_vector(&[and(lshr(lane(x, 0), start), ones), undefined(Type::I64)]))
}

fn insert_field(b: &mut Builder, x: Value, y: Value, length: Value, start: Value) -> Value {
    let (start, ones) = field(b, length, start);
    let merged = emit!(b, or(and(lane(x, 0), not(shl(ones, start))), shl(and(lane(y, 0), ones), start)));
    emit!(b, build_vector(&[merged, undefined(Type::I64)]))
}

fn gather(b: &mut Builder, otherwise: Value, base: Value, indices: Value, signs: Value, scale: i64) -> Value {
    let mask = emit!(b, icmp(Slt, to_bits(signs), 0));
    super::gathers::gather(b, otherwise, base, indices, mask, scale)
}

/// In each half, the distances between four bytes of `y` and each of eight overlapping runs of four in `x`.
fn sliding_distances(b: &mut Builder, x: Value, y: Value, control: i64) -> Value {
    let ty = Type::I16.vector(16);
    let own = |at: i32| (control >> (at / 8 * 3)) as i32;
    (0..4).fold(b.int(ty, 0), |sum, step| {
        let sliding: Vec<i32> = (0..16).map(|at| at / 8 * 16 + (own(at) & 4) + at % 8 + step).collect();
        let fixed: Vec<i32> = (0..16).map(|at| at / 8 * 16 + 4 * (own(at) & 3) + step).collect();
        emit!(b, add(sum, abs(sub(zext(ty, shuffle_vector(x, x, &sliding)), zext(ty, shuffle_vector(y, y, &fixed))))))
    })
}

instructions! {
    pub static ROWS: Row => asm!;

    for (Op, code) in [(Permilps, "VEX.66.0F38.W0 0C /r"), (Permilpd, "VEX.66.0F38.W0 0D /r")] {
        for (Name, N, Class) in [(Op, 128, Xmm), (Op~256, 256, Ymm)] {
            Name(a: Class, order: Class) -> (d: Class) {
                needs = AVX,
                encode(code, bits = N, reg = d, vvvv = a, rm = order),
            }
        }
    }
    Vcvtpd2dq(a: Ymm) -> (d: Xmm) { encode("VEX.256.F2.0F.WIG E6 /r", reg = d, rm = a) }
    for (N, Class) in [(128, Xmm), (256, Ymm)] {
        Cvtps2ph~N(a: Class, n: u8) -> (d: Xmm) {
            needs = F16C,
            encode("VEX.66.0F3A.W0 1D /r ib", bits = N, reg = a, rm = d, imm = n),
        }
    }
    // These clear their mask, so they work on a copy of it.
    for (Op, code) in [(Gatherdd, "W0 90"), (Gatherqd, "W0 91"), (Gatherdq, "W1 90"), (Gatherqq, "W1 91")] {
        Op(old: Xmm, base: Gpr, indices: Xmm, scale: Scale, signs: Xmm, length: Length) -> (d: Xmm = old) {
            reads,
            early,
            clobbers = RegisterSet::of(&[xmm(15)]),
            needs = AVX2,
            encode(
                "VEX.0F.WIG 28 /r", bits = length.bits(), reg = 15, rm = signs;
                "VEX.66.0F38" code "/vsib", bits = length.bits(), reg = d, vvvv = 15, rm = Rm::lanes(base, indices, scale)
            ),
        }
    }
}

pub(super) const XMM0: gisel::Register = xmm(0);

legalize! {
    pub static LEGALIZE;

    X86_CVT2SI | X86_CVTT2SI => legal((i32 | i64, v4f32 | v2f64));
    X86_CVTPD2PS | X86_CVTTPD2DQ => legal if has_width(128);
    X86_ROUNDPS | X86_ROUNDPD =>
        legal if SSE4_1 && has_width(128),
        legal if AVX && has_width(256),
        custom(by_halves) if is_wide();
    X86_PERMD => legal if AVX2 && has_width(256);
    X86_PERMIL =>
        legal((v4f32, v4i32), (v2f64, v2i64), (v8f32, v8i32), (v4f64, v4i64)) if AVX,
        custom(by_halves) if is_wide();
    X86_VCVTPD2PS | X86_VCVTPD2DQ | X86_VCVTTPD2DQ => legal(v4f32 | v4i32);
    X86_CVTPS2PH => legal(v4f32 | v8f32) if F16C;
    X86_GATHER =>
        legal((v4i32 | v8i32 | v2i64 | v4i64 | v4f32 | v8f32 | v2f64 | v4f64, v4i32 | v8i32 | v2i64 | v4i64)) if AVX2;
    X86_BLENDV => legal(v16i8 | v4f32 | v2f64 | v8f32 | v4f64) if AVX, legal(v32i8) if AVX2;
    X86_PTERNLOG => legal(v16i32 | v8i64), legal(v4i32 | v8i32 | v2i64 | v4i64) if AVX512VL;
}

select! {
    pub static SELECT;

    for (M, int) in [(32, i32), (64, i64)] {
        for (N, vector) in [(32, v4f32), (64, v2f64)] {
            (X86_CVT2SI a: vector): int => Rint~M~F~N(a);
            (X86_CVTT2SI a: vector): int => Truncate~M~F~N(a);
        }
    }
    (X86_PERMD a order) => Permd(order, a);
    for (Op, vector) in [(Permilps, v4f32), (Permilpd, v2f64), (Permilps256, v8f32), (Permilpd256, v4f64)] {
        (X86_PERMIL a order): vector => Op(a, order);
    }
    for (Op, vector) in [
        (Pblendvb128, v16i8), (Pblendvb256, v32i8), (Blendvps128, v4f32), (Blendvps256, v8f32), (Blendvpd128, v2f64),
        (Blendvpd256, v4f64),
    ] {
        (X86_BLENDV no yes signs): vector => Op(no, yes, signs);
    }
    for (N, vector) in [(128, v4i32 | v2i64), (256, v8i32 | v4i64), (512, v16i32 | v8i64)] {
        (X86_PTERNLOG a b c table): vector => Pternlogd~N(a, b, c, table as u8);
    }
    for (index, indices) in [(d, v4i32 | v8i32), (q, v2i64 | v4i64)] {
        for (size, vector) in [(d, v4i32 | v8i32 | v4f32 | v8f32), (q, v2i64 | v4i64 | v2f64 | v4f64)] {
            (X86_GATHER old base at: indices signs scale): vector =>
                Gather~index~size(old, base, at, Scale::of(scale.ilog2() as u8), signs, length());
        }
    }
    for (OP, Op) in [
        (X86_CVTPD2PS, Cvtpd2ps), (X86_CVTTPD2DQ, Cvttpd2dq), (X86_VCVTPD2PS, Vcvtpd2ps), (X86_VCVTPD2DQ, Vcvtpd2dq),
        (X86_VCVTTPD2DQ, Vcvttpd2dq),
    ] {
        (OP a) => Op(a);
    }
    for (OP, Op) in [(X86_ROUNDPS, Roundps), (X86_ROUNDPD, Roundpd)] {
        (OP a n) if AVX && ty(a).total_bits() == 256 => Op~256(a, n as u8);
        (OP a n) => Op(a, n as u8);
    }
    (X86_CVTPS2PH a: v4f32 n) => Cvtps2ph128(a, n as u8);
    (X86_CVTPS2PH a n) => Cvtps2ph256(a, n as u8);
}
