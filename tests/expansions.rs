//! The math family on a target with no math library and no 64-bit integers. The legalized code runs in the x86-64 JIT,
//! and is compared with glibc's functions on the 80-bit format.
#![allow(unsafe_code)]

use gisel::generic::*;
use gisel::lower::{fpclass, words};
use gisel::*;
use gisel_x86_64::{Jit, Linker, X86_64};
use std::sync::Arc;

legalize! {
    static RULES;
    G_ADD | G_SUB | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ICMP | G_ZEXT | G_SELECT | G_BITCAST => legal;
    G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FNEG | G_FABS | G_FCMP | G_FPEXT | G_FPTRUNC | G_SITOFP | G_FPTOSI => legal;
    G_BUILD_VECTOR | G_EXTRACT_VECTOR_ELT | G_PHI | G_BR | G_BRCOND | G_ENTRY | G_RETURN => legal;
    G_FCOPYSIGN => custom(words::copysign) for f64;
    G_IS_FPCLASS => custom(fpclass::by_words) for f64;
    G_FSIN | G_FCOS | G_FTAN | G_FASIN | G_FACOS | G_FATAN | G_FATAN2 | G_FSINH | G_FCOSH | G_FTANH | G_FEXP | G_FEXP2
        | G_FEXP10 | G_FLOG | G_FLOG2 | G_FLOG10 | G_FPOW | G_FPOWI | G_FSQRT | G_FREM | G_FLDEXP | G_FFREXP | G_FMODF
        | G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUND | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT | G_FMA => lower;
}

struct Bare(Vocabulary);

impl Target for Bare {
    fn name(&self) -> &str {
        "bare"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.0
    }

    fn tables(&self, _: &str) -> Result<Arc<Tables>> {
        let bank = X86_64::new().tables("")?.bank(Type::I32).unwrap();
        let types = [Type::I1, Type::I32, Type::I32.vector(2), Type::F16, Type::F32, Type::F64];
        Ok(Arc::new(Tables::new("bare", 0).with_bank(bank, &types).with_legalize(RULES)))
    }
}

/// Builds a result from three floats.
type Body<'a> = &'a dyn Fn(&mut Builder, [Value; 3]) -> Value;

/// `body` on one format, as a function of f64s.
struct Compiled(Jit);

impl Compiled {
    fn module(ty: Type, body: Body) -> Module {
        let mut function = Function::new(&[Type::F64; 3], &[Type::F64]);
        let b = &mut Builder::new(&mut function);
        let operands = [0, 1, 2].map(|at| emit!(b, self::convert(ty, parameter(at))));
        let result = body(b, operands);
        emit!(b, ret(&[self::convert(Type::F64, result)]));
        let mut module = Module::new();
        module.define("f", function).unwrap();
        module
    }

    fn link(module: &Module) -> Compiled {
        Compiled(Linker::new().link(&Compiler::new(&X86_64::new()).compile(module).unwrap()).unwrap())
    }

    fn with_library(ty: Type, body: Body) -> Compiled {
        Compiled::link(&Compiled::module(ty, body))
    }

    fn expanded(ty: Type, body: Body) -> Compiled {
        let bare = Bare(Vocabulary::default());
        let legal = Compiler::new(&bare).run_until(&Compiled::module(ty, body), Stage::Legalize).unwrap();
        let text = text::print(&legal, &bare.0).replace(" after legalize", "");
        assert!(!text.contains("G_CALL") && (ty != Type::F64 || !text.contains("f32")), "{text}");
        Compiled::link(&text::parse(text.as_bytes(), &bare.0).unwrap())
    }

    fn function(&self) -> impl Fn([f64; 3]) -> f64 {
        // SAFETY: that is its signature, and the closure borrows the JIT.
        let f: extern "C" fn(f64, f64, f64) -> f64 = unsafe { self.0.function("f") }.unwrap();
        move |[x, y, z]| f(x, y, z)
    }
}

fn convert(b: &mut Builder, to: Type, x: Value) -> Value {
    match b.ty(x).bits().cmp(&to.bits()) {
        std::cmp::Ordering::Less => b.fpext(to, x),
        std::cmp::Ordering::Equal => x,
        std::cmp::Ordering::Greater => b.fptrunc(to, x),
    }
}

fn apply(b: &mut Builder, opcode: Opcode, operands: [Value; 3]) -> Value {
    b.build(opcode, [b.ty(operands[0])], &operands.map(Operand::Value)[..opcode.operand_count()])[0]
}

/// Each pair of special values, and then random numbers of every size, near 1, and near the multiples of ½ and π/2.
fn samples(ty: Type) -> impl Iterator<Item = [f64; 3]> {
    let (bias, precision) = (ty.format().bias() as i32, ty.format().precision as i32);
    let (least, place) = (2f64.powi(1 - bias), 2f64.powi(1 - precision));
    let largest = 2f64.powi(bias) * (2.0 - place);
    let special =
        [0.0, least * place, least, 0.5 - place / 4.0, 0.5, 1.0 - place / 2.0, 1.0, 1.0 + place, 1.5, 2.0, 2.5];
    let special =
        special.into_iter().chain([3.0, 4.0 - 2.0 * place, 10.0, 89.0, 710.0, 1.0 / place, 1.0 / place - 0.5]);
    // No f64 is nearer to a multiple of π/2.
    let hardest = (6381956970095103.0 * 2f64.powi(797)).min(largest);
    let special: Vec<f64> = special
        .chain([hardest, 1048576.0, 1048577.0, largest, f64::INFINITY, f64::NAN])
        .flat_map(|x| [x, -x])
        .collect();
    let pairs: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y, -x * y])).collect();
    let mut random = fastrand::Rng::with_seed(3);
    let mut number = move || {
        let (fraction, sign) = (1.0 + random.f64(), if random.bool() { 1.0 } else { -1.0 });
        sign * match random.u8(..8) {
            0 => fraction * f64::from(random.i32(-bias - precision..=bias)).exp2(),
            1 => 1.0 + (fraction - 1.5) * 2f64.powi(-random.i32(0..precision)),
            2 => f64::from(random.u32(..660_000)) * std::f64::consts::FRAC_PI_2,
            3 => f64::from(random.u32(..400)) / 2.0,
            4 => fraction * 2f64.powi(random.i32(0..precision + 12)),
            5 => (fraction * (fraction + place)).next_up(),
            _ => fraction * 2f64.powi(random.i32(-6..10)),
        }
    };
    let count = std::env::var("SAMPLES").map_or(100_000, |count| count.parse().unwrap());
    pairs.into_iter().chain((0..count).map(move |_| [number(), number(), number()]))
}

fn same(x: f64, y: f64) -> bool {
    x.to_bits() == y.to_bits() || x.is_nan() && y.is_nan()
}

#[test]
fn transcendentals_are_within_four_ulp_and_special_values_are_exact() {
    let circular = [G_FSIN, G_FCOS, G_FTAN];
    let others = [G_FASIN, G_FACOS, G_FATAN, G_FATAN2, G_FSINH, G_FCOSH, G_FTANH, G_FPOW];
    let opcodes = circular.into_iter().chain(others).chain([G_FEXP, G_FEXP2, G_FEXP10, G_FLOG, G_FLOG2, G_FLOG10]);
    for (opcode, ty) in opcodes.flat_map(|opcode| [(opcode, Type::F32), (opcode, Type::F64)]) {
        let wide = |b: &mut Builder, x: [Value; 3]| emit!(b, self::apply(opcode, x.map(|x| b.fpext(Type::F80, x))));
        let ours = Compiled::expanded(ty, &|b, x| apply(b, opcode, x));
        let nearest = Compiled::with_library(ty, &|b, x| emit!(b, fptrunc(ty, (wide)(b, x))));
        // What rounding took off, in units of the result, which a subnormal could not hold.
        let lost = Compiled::with_library(ty, &|b, x| {
            let exact = wide(b, x);
            let rounded = emit!(b, fpext(Type::F80, fptrunc(ty, exact)));
            emit!(b, fdiv(fsub(exact, rounded), rounded))
        });
        let (ours, nearest, lost, mut worst) = (ours.function(), nearest.function(), lost.function(), 0f64);
        for x in samples(ty) {
            let (actual, expected) = (ours(x), nearest(x));
            let (format, exponent) = (ty.format(), (expected.abs().to_bits() >> 52) as i64 - 1023);
            let place = ((exponent.max(1 - format.bias()) + 1 - i64::from(format.precision)) as f64).exp2();
            let error = match expected {
                _ if !expected.is_finite() => f64::from(u8::from(!same(actual, expected))) * f64::MAX,
                0.0 if actual.is_sign_negative() != expected.is_sign_negative() => f64::MAX,
                0.0 => actual.abs() / place * if x[0] == 0.0 || x[0].is_infinite() { f64::MAX } else { 1.0 },
                _ => ((actual - expected) / place - lost(x) * (expected / place)).abs(),
            };
            assert!(error <= 4.0, "{opcode} {ty} of {x:?} is {actual:e}, not {expected:e}: {error} ULP");
            worst = worst.max(error);
        }
        println!("{opcode} {ty}: {worst:.2} ULP");
    }
}

fn assert_exact(name: &str, types: &[Type], body: Body) {
    for &ty in types {
        let (ours, theirs) = (Compiled::expanded(ty, body), Compiled::with_library(ty, body));
        let (ours, theirs) = (ours.function(), theirs.function());
        for x in samples(ty) {
            assert!(same(ours(x), theirs(x)), "{name} {ty} of {x:?} is {:e}, not {:e}", ours(x), theirs(x));
        }
    }
}

#[test]
fn roots_roundings_remainders_and_scaling_are_exact() {
    let all = [Type::F16, Type::F32, Type::F64];
    for opcode in [G_FSQRT, G_FFLOOR, G_FCEIL, G_FTRUNC, G_FROUND, G_FROUNDEVEN, G_FRINT, G_FNEARBYINT, G_FREM] {
        assert_exact(opcode.name(), &all, &|b, x| apply(b, opcode, x));
    }
    let count = |b: &mut Builder, x| emit!(b, fptosi_sat(Type::I32, fmul(self::convert(Type::F64, x), 8)));
    assert_exact("copysign", &all[1..], &|b, x| apply(b, G_FCOPYSIGN, x));
    assert_exact("fma", &all[..2], &|b, x| apply(b, G_FMA, x));
    assert_exact("ldexp", &all, &|b, [x, n, _]| emit!(b, fldexp(x, (count)(b, n))));
    assert_exact("powi", &all[1..], &|b, [x, n, _]| emit!(b, fpowi(x, (count)(b, n))));
    assert_exact("modf", &all[1..], &|b, [x, ..]| b.fmodf(x).0);
    assert_exact("frexp", &all, &|b, [x, ..]| b.ffrexp(Type::I32, x).0);
    assert_exact("frexp's exponent", &all, &|b, [x, ..]| emit!(b, sitofp(Type::F64, ffrexp(Type::I32, x).1)));
}

#[test]
fn every_class_test_of_an_f64_needs_only_words() {
    let magnitudes =
        [0, 1, 1 << 32, (1 << 52) - 1, 1 << 52, (0x7ff << 52) - 1, 0x7ff << 52, 0x7ff << 52 | 1, 0xfff << 51];
    for first in (0..1024).step_by(32) {
        let body = |b: &mut Builder, [x, ..]: [Value; 3]| {
            let bit = |b: &mut Builder, at| emit!(b, zext(Type::I32, is_fpclass(x, FpClass::from_bits_retain(at))));
            let all = (first..first + 32).fold(b.int(Type::I32, 0), |all, at| emit!(b, or(shl(all, 1), (bit)(b, at))));
            b.sitofp(Type::F64, all)
        };
        let (ours, theirs) = (Compiled::expanded(Type::F64, &body), Compiled::with_library(Type::F64, &body));
        for x in magnitudes.map(f64::from_bits).into_iter().flat_map(|x| [[x; 3], [-x; 3]]) {
            assert_eq!(ours.function()(x), theirs.function()(x), "{:#x} from mask {first}", x[0].to_bits());
        }
    }
}
