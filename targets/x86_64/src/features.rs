//! CPU features, by LLVM's names.

use bitflags::bitflags;
use gisel::{Error, Result};

bitflags! {
    /// What the tables may use beyond SSE2. Each constant includes the features that it implies.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        const POPCNT = 1;
        const LZCNT = 1 << 1;
        const BMI = 1 << 2;
        const SSE3 = 1 << 3;
        const SSSE3 = 1 << 4 | Self::SSE3.bits();
        const SSE4_1 = 1 << 5 | Self::SSSE3.bits();
        const SSE4_2 = 1 << 6 | Self::SSE4_1.bits();
        const AVX = 1 << 7 | Self::SSE4_2.bits();
        const AVX2 = 1 << 8 | Self::AVX.bits();
        const FMA = 1 << 9 | Self::AVX.bits();
        const F16C = 1 << 10 | Self::AVX.bits();
        const AVX512F = 1 << 11 | Self::AVX2.bits() | Self::FMA.bits() | Self::F16C.bits();
        const AVX512DQ = 1 << 12 | Self::AVX512F.bits();
        const SOFT_FLOAT = 1 << 13;
        const BMI2 = 1 << 14;
        const CX16 = 1 << 15;
    }
}

macro_rules! constants {
    ($($name:ident),*) => { $(#[doc = concat!("The guard `", stringify!($name), "`.")] pub const $name: Features = Features::$name;)* };
}
constants!(
    POPCNT, LZCNT, BMI, BMI2, CX16, SSE3, SSSE3, SSE4_1, SSE4_2, AVX, AVX2, FMA, F16C, AVX512F, AVX512DQ, SOFT_FLOAT
);

// These three change what a program can observe, so a feature that the host merely has does not always set them.
/// 256-bit vectors live, and are passed, in YMM registers.
pub const YMM: Features = Features::from_bits_retain(1 << 32);
/// The convention passes 512-bit vectors in ZMM registers.
pub const ZMM: Features = Features::from_bits_retain(1 << 33);
/// `G_FMULADD` rounds once.
pub const FUSE: Features = Features::from_bits_retain(1 << 34);

/// Features that are real but that no rule uses.
const UNUSED: &str = "adx aes clflushopt clwb cmov crc32 cx8 fsgsbase fxsr gfni mmx movbe pclmul prfchw rdrnd \
    rdseed sahf sha sse sse2 sse4a vaes vpclmulqdq x87 xsave xsavec xsaveopt xsaves";

/// The features that a list such as `+avx2,-bmi` turns on and off.
#[derive(Clone, Copy, Default)]
pub struct Request {
    on: Features,
    off: Features,
    lacks_sse: bool,
}

impl Request {
    /// Applies `list`, and gives the first name in it that is no feature.
    pub fn apply<'l>(&mut self, list: &'l str) -> Option<&'l str> {
        let mut unknown = None;
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (name, enables) = (item.trim_start_matches(['+', '-']), !item.starts_with('-'));
            let implied = (enables && name.starts_with("avx512")).then_some(AVX512F);
            match Features::from_name(&name.to_uppercase().replace(['.', '-'], "_")).or(implied) {
                Some(feature) if enables => (self.on, self.off) = (self.on | feature, self.off - feature),
                Some(feature) => {
                    let dependents = <Features as bitflags::Flags>::FLAGS.iter().map(|flag| *flag.value());
                    for dependent in dependents.filter(|dependent| dependent.contains(feature)) {
                        let own = Features::from_bits_retain(1 << dependent.bits().ilog2());
                        (self.on, self.off) = (self.on - own, self.off | own);
                    }
                }
                None if matches!(name, "sse" | "sse2") => self.lacks_sse = !enables,
                None if name.starts_with("avx512") || UNUSED.split(' ').any(|known| known == name) => {}
                None => unknown = unknown.or(Some(name)),
            }
        }
        unknown
    }

    /// The features of a function that asks for `list`, when it will run on `host`.
    pub fn resolve(mut self, list: &str, host: Features) -> Result<Features> {
        self.apply(list);
        if self.lacks_sse && !self.on.contains(SOFT_FLOAT) {
            return Err(
                Error::unsupported("x86_64 needs SSE2").with_help("add the feature `+soft-float` to do without")
            );
        }
        let mut features = self.on | (host - self.off);
        // A function that lists its features was written for their convention.
        let convention = if list.is_empty() { features } else { self.on };
        features.set(YMM, convention.contains(AVX) && !features.contains(SOFT_FLOAT));
        features.set(ZMM, self.on.contains(AVX512F));
        features.set(FUSE, self.on.contains(FMA));
        Ok(features)
    }
}

/// The features of the CPU that this process runs on.
pub fn host() -> Features {
    #[allow(unused_mut)]
    let mut request = Request::default();
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! detect {
            ($($name:tt),*) => { $(if is_x86_feature_detected!($name) { request.apply(&$name.replace("bmi1", "bmi").replace("cmpxchg16b", "cx16")); })* };
        }
        detect!(
            "popcnt",
            "lzcnt",
            "bmi1",
            "bmi2",
            "cmpxchg16b",
            "sse3",
            "ssse3",
            "sse4.2",
            "sse4.1",
            "avx",
            "avx2",
            "fma",
            "f16c",
            "avx512dq"
        );
    }
    request.on
}
