//! The instructions on whole vector registers. One function serves every width.
//!
//! An instruction that moves lanes does so within each 128 bits, unless it says otherwise.

use super::float::{fms, fnma, fnms, round, truncate, truncate_unsigned};
use gisel::IntPredicate::{Eq, Sgt, Slt, Ult};
use gisel::dsl::Machine;
use gisel::{Address, Builder, FloatPredicate, Type, Value, emit};

const HALF_BITS: u32 = 128;

/// The predicates of `cmpps` and `cmppd`, by their numbers. Sixteen more differ only in the exceptions that they raise.
pub const PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True]
};

/// `register` as a vector of `lane`.
pub fn lanes_of(m: &mut Machine, lane: Type, register: Value) -> Value {
    let count = m.ty(register).total_bits() / lane.bits();
    m.reinterpret(lane.vector(count), register)
}

/// Each line has some instructions with the types of their lanes, and what they compute from those vectors.
macro_rules! packed {
    ($([$($name:ident: $lane:ident),+] $operands:tt = $body:expr;)*) => {
        $($(packed!($name $lane $operands $body);)+)*
    };
    ($name:ident $lane:ident ($($register:ident),+ $(; $immediate:ident)?) $body:expr) => {
        pub fn $name(m: &mut Machine, $($register: Value),+ $(, $immediate: u8)?) -> Value {
            $(let $register = lanes_of(m, Type::$lane, $register);)+
            emit!(m, $body)
        }
    };
}

packed! {
    [paddb: I8, paddw: I16, paddd: I32, paddq: I64](a, b) = add(a, b);
    [psubb: I8, psubw: I16, psubd: I32, psubq: I64](a, b) = sub(a, b);
    [paddsb: I8, paddsw: I16](a, b) = saddsat(a, b);
    [psubsb: I8, psubsw: I16](a, b) = ssubsat(a, b);
    [paddusb: I8, paddusw: I16](a, b) = uaddsat(a, b);
    [psubusb: I8, psubusw: I16](a, b) = usubsat(a, b);
    [pmullw: I16, pmulld: I32, pmullq: I64](a, b) = mul(a, b);
    [pmuludq: I64](a, b) = mul(and(a, u32::MAX), and(b, u32::MAX));
    [pmuldq: I64](a, b) = smul_low(a, b);
    [pmulhw: I16](a, b) = smulh(a, b);
    [pmulhuw: I16](a, b) = umulh(a, b);
    [pmaddwd: I32](a, b) = pair_dot(a, b);
    [pmaddubsw: I16](a, b) = saddsat(mul(and(a, 0xff), ashr(shl(b, 8), 8)), mul(lshr(a, 8), ashr(b, 8)));
    [pmulhrsw: I16](a, b) = add(shl(smulh(a, b), 1), lshr(add(lshr(mul(a, b), 14), 1), 1));
    [psadbw: I64](a, b) = byte_distance(a, b);
    [pavgb: I8, pavgw: I16](a, b) = uavg(a, b);
    [pminsb: I8, pminsw: I16, pminsd: I32, pminsq: I64](a, b) = smin(a, b);
    [pmaxsb: I8, pmaxsw: I16, pmaxsd: I32, pmaxsq: I64](a, b) = smax(a, b);
    [pminub: I8, pminuw: I16, pminud: I32, pminuq: I64](a, b) = umin(a, b);
    [pmaxub: I8, pmaxuw: I16, pmaxud: I32, pmaxuq: I64](a, b) = umax(a, b);
    [pabsb: I8, pabsw: I16, pabsd: I32, pabsq: I64](a) = abs(a);
    [pcmpeqb: I8, pcmpeqw: I16, pcmpeqd: I32, pcmpeqq: I64](a, b) = sext(ty(a), icmp(Eq, a, b));
    [pcmpgtb: I8, pcmpgtw: I16, pcmpgtd: I32, pcmpgtq: I64](a, b) = sext(ty(a), icmp(Sgt, a, b));
    [pmovmskb: I8, movmskps: I32, movmskpd: I64](a) = sign_bits(Type::I64, a);

    [andps: I32](a, b) = and(a, b);
    [andnps: I32](a, b) = and(not(a), b);
    [orps: I32](a, b) = or(a, b);
    [xorps: I32](a, b) = xor(a, b);

    // A count of the lane's width or more shifts all its bits out.
    [psllvw: I16, psllvd: I32, psllvq: I64](a, n) = select(icmp(Ult, n, ty(a).bits()), shl(a, n), 0);
    [psrlvw: I16, psrlvd: I32, psrlvq: I64](a, n) = select(icmp(Ult, n, ty(a).bits()), lshr(a, n), 0);
    [psravw: I16, psravd: I32, psravq: I64](a, n) = ashr(a, umin(n, ty(a).bits() - 1));
    [prolvd: I32, prolvq: I64](a, n) = fshl(a, a, n);
    [prorvd: I32, prorvq: I64](a, n) = fshr(a, a, n);
    [pshldvw: I16, pshldvd: I32, pshldvq: I64](a, b, n) = fshl(a, b, n);
    [pshrdvw: I16, pshrdvd: I32, pshrdvq: I64](a, b, n) = fshr(b, a, n);
    [plzcntd: I32, plzcntq: I64](a) = ctlz(a);
    [popcntb: I8, popcntw: I16, popcntd: I32, popcntq: I64](a) = ctpop(a);
    [pternlogd: I32](a, b, c; table) = self::by_table(&[a, b, c], ty(a), table);
    [pblendvb: I8, blendvps: I32, blendvpd: I64](no, yes, signs) = select(icmp(Slt, signs, 0), yes, no);

    [addps: F32, addpd: F64](a, b) = fadd(a, b);
    [subps: F32, subpd: F64](a, b) = fsub(a, b);
    [mulps: F32, mulpd: F64](a, b) = fmul(a, b);
    [divps: F32, divpd: F64](a, b) = fdiv(a, b);
    [minps: F32, minpd: F64](a, b) = select(fcmp(FloatPredicate::Olt, a, b), a, b);
    [maxps: F32, maxpd: F64](a, b) = select(fcmp(FloatPredicate::Ogt, a, b), a, b);
    [roundps: F32, roundpd: F64](a; n) = self::round(a, n);
    [sqrtps: F32, sqrtpd: F64](a) = fsqrt(a);
    [fmaps: F32, fmapd: F64](a, b, c) = fma(a, b, c);
    [fmsps: F32, fmspd: F64](a, b, c) = self::fms(a, b, c);
    [fnmaps: F32, fnmapd: F64](a, b, c) = self::fnma(a, b, c);
    [fnmsps: F32, fnmspd: F64](a, b, c) = self::fnms(a, b, c);
    [cmpps: F32, cmppd: F64](a, b; n) = self::compare(a, b, n);
    [cvtdq2ps: I32](a) = sitofp(ty(a).with_element(Type::F32), a);
    [cvttps2dq: F32](a) = self::truncate(32, a);
    [cvtpd2ps: F64](a) = self::filled(fptrunc(ty(a).with_element(Type::F32), a));
    [cvttpd2dq: F64](a) = self::filled(self::truncate(32, a));
    [cvtudq2ps: I32, cvtuqq2ps: I64](a) = uitofp(ty(a).with_element(Type::F32), a);
    [cvtudq2pd: I32, cvtuqq2pd: I64](a) = uitofp(ty(a).with_element(Type::F64), a);
    [cvtqq2ps: I64](a) = sitofp(ty(a).with_element(Type::F32), a);
    [cvtqq2pd: I64](a) = sitofp(ty(a).with_element(Type::F64), a);
    [cvttps2qq: F32, cvttpd2qq: F64](a) = self::truncate(64, a);
    [cvttps2udq: F32, cvttpd2udq: F64](a) = self::truncate_unsigned(32, a);
    [cvttps2uqq: F32, cvttpd2uqq: F64](a) = self::truncate_unsigned(64, a);
    [cvtph2ps: F16](a) = fpext(Type::F32.vector(4), extract_subvector(Type::F16.vector(4), a, 0));
    [cvtps2ph: F32](a) = self::zero_extended(fptrunc(Type::F16.vector(4), a));

    [packuswb: I16](a, b) = self::pack(smin(smax(a, 0), 255), smin(smax(b, 0), 255));
    [packsswb: I16](a, b) = self::pack(smin(smax(a, -0x80), 0x7f), smin(smax(b, -0x80), 0x7f));
    [packssdw: I32](a, b) = self::pack(smin(smax(a, -0x8000), 0x7fff), smin(smax(b, -0x8000), 0x7fff));
    [packusdw: I32](a, b) = self::pack(smin(smax(a, 0), 0xffff), smin(smax(b, 0), 0xffff));
    [pblendw: I16, blendps: I32](a, b; n) = self::blend(a, b, n);
    [permq: I64](a; n) = shuffle_vector(a, a, &[0, 1, 2, 3].map(|at| Order::of(n).lane(at) as i32));
    [punpcklbw: I8, punpcklwd: I16, punpckldq: I32, punpcklqdq: I64](a, b) = self::interleave(a, b, 0);
    [punpckhbw: I8, punpckhwd: I16, punpckhdq: I32, punpckhqdq: I64](a, b) = self::interleave(a, b, 1);
    [pshufb: I8](a, b) = select(icmp(Slt, b, 0), int(ty(a), 0), self::look_up(a, and(b, 15)));
    [pshufd: I32](a; n) = self::shuffle(a, a, |at| (0, Order::of(n).lane(at)));
    [shufps: I32](a, b; n) = self::shuffle(a, b, |at| (at / 2, Order::of(n).lane(at)));
    [pshuflw: I16](a; n) = self::shuffle(a, a, |at| (0, if at < 4 { Order::of(n).lane(at) } else { at }));
    [pshufhw: I16](a; n) = self::shuffle(a, a, |at| (0, if at < 4 { at } else { 4 + Order::of(n).lane(at - 4) }));
    [palignr: I8](high, low; n) = self::window(low, high, n.into());
    [psrldq: I8](a; n) = self::window(a, int(ty(a), 0), n.into());
    [pslldq: I8](a; n) = self::window(int(ty(a), 0), a, 16 - u32::from(n.min(16)));
    [pextrw: I16](a; n) = zext(Type::I64, lane(a, u32::from(n % 8)));
}

macro_rules! uniform_shifts {
    ($($name:ident: $lane:ident = $each:ident;)*) => {$(
        /// Every lane moves by the number in the low 64 bits of `count`.
        pub fn $name(m: &mut Machine, a: Value, count: Value) -> Value {
            let a = lanes_of(m, Type::$lane, a);
            let count = emit!(m, resize(Type::$lane, umin(low(Type::I64, count), Type::$lane.bits()), false));
            emit!(m, self::$each(a, splat(ty(a), count)))
        }
    )*};
}

uniform_shifts! {
    psllw: I16 = psllvw;
    pslld: I32 = psllvd;
    psllq: I64 = psllvq;
    psrlw: I16 = psrlvw;
    psrld: I32 = psrlvd;
    psrlq: I64 = psrlvq;
    psraw: I16 = psravw;
    psrad: I32 = psravd;
    psraq: I64 = psravq;
}

pub fn prold(m: &mut Machine, a: Value, count: Value) -> Value {
    emit!(m, self::prolvd(a, splat(ty(self::lanes_of(Type::I32, a)), low(Type::I32, count))))
}

pub fn prolq(m: &mut Machine, a: Value, count: Value) -> Value {
    emit!(m, self::prolvq(a, splat(ty(self::lanes_of(Type::I64, a)), count)))
}

/// The function of `inputs` whose truth table is `table`, with the first as the highest bit of a row's number.
pub fn by_table(b: &mut Builder, inputs: &[Value], ty: Type, table: u8) -> Value {
    let [first, rest @ ..] = inputs else { return b.int(ty, -i64::from(table & 1)) };
    let rows = 1 << rest.len();
    let low = table & ((1 << rows) - 1);
    let high = table >> rows;
    let otherwise = by_table(b, rest, ty, low);
    match low ^ high {
        0 => otherwise,
        all if all == (1 << rows) - 1 => b.xor(otherwise, *first),
        some => emit!(b, xor(otherwise, and(*first, self::by_table(rest, ty, some)))),
    }
}

pub fn pinsr(m: &mut Machine, bits: u32, a: Value, new: Value, lane: u8) -> Value {
    let (ty, index) = (Type::int(bits), u32::from(lane) % (128 / bits));
    emit!(m, insert_vector_elt(self::lanes_of(ty, a), low(ty, new), int(Type::I32, index.into())))
}

/// The lanes of `low`, and then those of `high`.
pub fn join(m: &mut Machine, low: Value, high: Value) -> Value {
    let mask: Vec<i32> = (0..2 * m.ty(low).lanes() as i32).collect();
    m.shuffle_vector(low, high, &mask)
}

pub fn zero_extended(m: &mut Machine, x: Value) -> Value {
    emit!(m, self::join(x, int(ty(x), 0)))
}

/// `x` in a register that is otherwise zero.
fn filled(m: &mut Machine, x: Value) -> Value {
    if m.ty(x).total_bits() >= HALF_BITS { x } else { zero_extended(m, x) }
}

/// The first `count` lanes of `register`.
fn first_lanes(m: &mut Machine, lane: Type, count: u32, register: Value) -> Value {
    emit!(m, extract_subvector(lane.vector(count), self::lanes_of(lane, register), 0))
}

pub fn extend(m: &mut Machine, bits: u32, to: Type, from: Type, a: Value, is_signed: bool) -> Value {
    let count = bits / to.bits();
    emit!(m, resize(to.vector(count), self::first_lanes(from, count, a), is_signed))
}

pub fn cvtps2pd(m: &mut Machine, bits: u32, a: Value) -> Value {
    emit!(m, fpext(Type::F64.vector(bits / 64), self::first_lanes(Type::F32, bits / 64, a)))
}

pub fn cvtdq2pd(m: &mut Machine, bits: u32, a: Value) -> Value {
    emit!(m, sitofp(Type::F64.vector(bits / 64), self::first_lanes(Type::I32, bits / 64, a)))
}

pub fn broadcast(m: &mut Machine, bits: u32, x: Value) -> Value {
    emit!(m, splat(ty(x).vector(bits / ty(x).bits()), x))
}

pub fn load_where(m: &mut Machine, lane: Type, address: Address, signs: Value) -> Value {
    emit!(m, load_where(pointer(address), self::lanes_of(lane, signs)))
}

pub fn store_where(m: &mut Machine, lane: Type, address: Address, signs: Value, a: Value) {
    emit!(m, store_where(self::lanes_of(lane, a), pointer(address), self::lanes_of(lane, signs)));
}

/// Each bit of `choices` takes a lane from `b`. Sixteen lanes use the bits twice.
fn blend(m: &mut Machine, a: Value, b: Value, choices: u8) -> Value {
    let lanes = m.ty(a).lanes() as i32;
    m.shuffle_vector(a, b, &(0..lanes).map(|at| at + i32::from(choices >> (at % 8) & 1) * lanes).collect::<Vec<_>>())
}

/// Any lanes of so many `bits`, from anywhere in the two registers.
pub fn permute(m: &mut Machine, bits: u32, first: Value, second: Value, order: Value) -> Value {
    let [first, second, order] = [first, second, order].map(|register| lanes_of(m, Type::int(bits), register));
    m.permute(first, second, order)
}

/// The `bits` of `a` that have the given number.
pub fn part(m: &mut Machine, bits: u32, a: Value, number: u8) -> Value {
    emit!(
        m,
        extract_subvector(Type::I64.vector(bits / 64), self::lanes_of(Type::I64, a), u32::from(number) * bits / 64)
    )
}

/// Two of the quarters of `a`, and then two of `b`.
pub fn quarters(m: &mut Machine, a: Value, b: Value, order: u8) -> Value {
    let [a, b] = [a, b].map(|register| lanes_of(m, Type::I64, register));
    let lane = |at: u32| (at / 4 * 8 + 2 * Order::of(order).lane(at / 2) + at % 2) as i32;
    m.shuffle_vector(a, b, &(0..8).map(lane).collect::<Vec<_>>())
}

/// Each nibble of `halves` names one of the four halves, unless its highest bit asks for zeros.
pub fn perm2(m: &mut Machine, a: Value, b: Value, halves: u8) -> Value {
    let [a, b] = [a, b].map(|register| lanes_of(m, Type::I64, register));
    let [low, high] = [halves, halves >> 4].map(|own| {
        let start = 2 * i32::from(own & 3);
        if own & 8 == 0 { m.shuffle_vector(a, b, &[start, start + 1]) } else { m.int(Type::I64.vector(2), 0) }
    });
    join(m, low, high)
}

/// A row on 128 bits may get its SSE form, which has only eight predicates. Reserved numbers promise nothing.
fn compare(m: &mut Machine, a: Value, b: Value, number: u8) -> Value {
    let mask = m.ty(a).as_int();
    let known = if mask.total_bits() == HALF_BITS { 8 } else { 32 };
    if number >= known {
        return m.undefined(mask);
    }
    let predicate = PREDICATES[usize::from(number % 16)];
    emit!(m, sext(mask, fcmp(predicate, a, b)))
}

/// An immediate that has two bits for each of four lanes, lowest first.
struct Order {
    bits: u8,
}

impl Order {
    fn of(bits: u8) -> Order {
        Order { bits }
    }

    fn lane(self, at: u32) -> u32 {
        u32::from(self.bits) >> (2 * at) & 3
    }
}

/// For each lane of a half, `source` gives an operand, as 0 or 1, and a lane of the same half of that.
fn shuffle(m: &mut Machine, a: Value, b: Value, source: impl Fn(u32) -> (u32, u32)) -> Value {
    let (lanes, half) = (m.ty(a).lanes(), HALF_BITS / m.ty(a).bits());
    let index = |at: u32| {
        let (operand, lane) = source(at % half);
        (operand * lanes + at / half * half + lane) as i32
    };
    m.shuffle_vector(a, b, &(0..lanes).map(index).collect::<Vec<_>>())
}

/// The lanes of `a` and `b` in turn, from their low (0) or high (1) quadwords.
fn interleave(m: &mut Machine, a: Value, b: Value, quadword: u32) -> Value {
    let first = quadword * 64 / m.ty(a).bits();
    shuffle(m, a, b, |at| (at % 2, first + at / 2))
}

/// The low half of each lane of `a`, and then of each of `b`.
fn pack(m: &mut Machine, a: Value, b: Value) -> Value {
    let narrow = Type::int(m.ty(a).bits() / 2);
    let each = HALF_BITS / m.ty(a).bits();
    emit!(m, self::shuffle(self::lanes_of(narrow, a), self::lanes_of(narrow, b), |at| (at / each, at % each * 2)))
}

/// Sixteen bytes from `start` on, of `low`, `high` and then zeros.
fn window(m: &mut Machine, low: Value, high: Value, start: u32) -> Value {
    if start > 16 {
        return emit!(m, self::window(high, int(ty(high), 0), start - 16));
    }
    shuffle(m, low, high, |at| ((start + at) / 16, (start + at) % 16))
}

/// For each byte of `indices`, that byte of the same half of `table`.
fn look_up(m: &mut Machine, table: Value, indices: Value) -> Value {
    let count = m.ty(table).lanes();
    let byte = |at: u32| emit!(m, extract_vector_elt(table, or(lane(indices, at), at / 16 * 16)));
    let bytes: Vec<Value> = (0..count).map(byte).collect();
    m.build_vector(&bytes)
}
