//! CPU features, by LLVM's names.

mod cpuid;
mod table;

pub use cpuid::{Cpuid, cpuid};

use bitflags::bitflags;
use gisel::native::features::{self, FeatureTable};
use gisel::{Result, Treatment};

/// The features that LLVM names, before any plugin adds to them.
pub fn table() -> FeatureTable<Features> {
    FeatureTable::new("x86_64", table::FEATURES, table::CPUS).with_host(host)
}

bitflags! {
    /// What the tables and the encoder may or must use. Each constant includes the features that it implies, which have
    /// lower bits than its own.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        const POPCNT = 1;
        const LZCNT = 1 << 1;
        const BMI = 1 << 2;
        const BMI2 = 1 << 3;
        const CX16 = 1 << 4;
        const X87 = 1 << 5;
        const SSE = 1 << 6;
        const SSE2 = 1 << 7 | Self::SSE.bits();
        const SSE3 = 1 << 8 | Self::SSE2.bits();
        const SSSE3 = 1 << 9 | Self::SSE3.bits();
        const SSE4_1 = 1 << 10 | Self::SSSE3.bits();
        const SSE4_2 = 1 << 11 | Self::SSE4_1.bits();
        const AVX = 1 << 12 | Self::SSE4_2.bits();
        const AVX2 = 1 << 13 | Self::AVX.bits();
        const FMA = 1 << 14 | Self::AVX.bits();
        const F16C = 1 << 15 | Self::AVX.bits();
        const AVX512F = 1 << 16 | Self::AVX2.bits() | Self::FMA.bits() | Self::F16C.bits();
        const AVX512DQ = 1 << 17 | Self::AVX512F.bits();
        const SOFT_FLOAT = 1 << 18;
        const EGPR = 1 << 19;
        const THUNK_CALLS = 1 << 20;
        const THUNK_JUMPS = 1 << 21;
        const EXTERNAL_THUNK = 1 << 22 | Self::THUNK_CALLS.bits();
        const CS_PREFIX = 1 << 23;
        const TRAP_AFTER_RETURNS = 1 << 24;
        const TRAP_AFTER_JUMPS = 1 << 25;
        const CRC32 = 1 << 26;
        const RDRAND = 1 << 27;
        const RDSEED = 1 << 28;
        const AES = 1 << 29 | Self::SSE2.bits();
        const PCLMUL = 1 << 30 | Self::SSE2.bits();
        const SHA = 1 << 31 | Self::SSE2.bits();

        // No list names these. They follow from the others.
        const YMM = 1 << 32;
        const ZMM = 1 << 33;
        const FUSE = 1 << 34;
        const NO_FLOATS = 1 << 35;
    }
}

/// What every CPU has, unless a function says otherwise.
const BASELINE: Features = Features::SSE2.union(Features::X87);

macro_rules! constants {
    ($($name:ident),*) => {$(
        #[doc = concat!("The guard `", stringify!($name), "`.")]
        pub const $name: Features = Features::$name;
    )*};
}
constants!(
    POPCNT, LZCNT, BMI, BMI2, CX16, SSE2, SSE3, SSSE3, SSE4_1, SSE4_2, AVX, AVX2, FMA, F16C, AVX512F, AVX512DQ, CRC32,
    RDRAND, RDSEED, AES, PCLMUL, SHA, SOFT_FLOAT
);

// These three change what a program can observe, so a feature that the host merely has does not always set them.
/// 256-bit vectors live, and are passed, in YMM registers.
pub const YMM: Features = Features::YMM;
/// The convention passes 512-bit vectors in ZMM registers.
pub const ZMM: Features = Features::ZMM;
/// `G_FMULADD` rounds once.
pub const FUSE: Features = Features::FUSE;

/// The function has no vector registers and has not asked for soft float, so it can have no floats.
pub const NO_FLOATS: Features = Features::NO_FLOATS;

/// Every feature that LLVM has for x86-64, with what becomes of it. Names that are treated alike have spaces between
/// them.
pub fn treatments() -> impl Iterator<Item = (&'static str, Treatment)> {
    table().treatments()
}

/// The CPU that a JIT runs on.
#[derive(Clone, Copy, Default)]
pub struct Host {
    /// It is empty if the code may run anywhere.
    pub features: Features,
    /// Whether a function that lists no features takes its calling convention from these.
    pub sets_convention: bool,
}

/// The features that a list such as `cpu=haswell,-bmi` turns on and off.
#[derive(Clone, Copy)]
pub struct Request(features::Request);

impl Default for Request {
    fn default() -> Request {
        Request(features::Request { on: BASELINE.bits(), off: 0 })
    }
}

impl Request {
    pub fn apply(&mut self, table: &FeatureTable<Features>, list: &str) -> Result<()> {
        table.apply(list, &mut self.0)
    }

    /// The features of a function that asks for `list`, when it will run on `host`.
    pub fn resolve(mut self, table: &FeatureTable<Features>, list: &str, host: Host) -> Result<Features> {
        self.apply(table, list)?;
        let [on, off] = [self.0.on, self.0.off].map(Features::from_bits_retain);
        let mut features = on | (host.features - off);
        if !features.intersects(SOFT_FLOAT) && !features.contains(Features::SSE2) {
            features |= SOFT_FLOAT | NO_FLOATS;
        }
        // `crc32` is a part of SSE4.2, and has a name of its own for code that must not use vector registers.
        if features.contains(SSE4_2) {
            features |= CRC32 - off;
        }
        // A function that lists its features was written for their convention.
        let convention = if list.is_empty() && host.sets_convention { features } else { on };
        features.set(YMM, convention.contains(AVX) && !features.contains(SOFT_FLOAT));
        features.set(ZMM, on.contains(AVX512F));
        features.set(FUSE, on.contains(FMA));
        Ok(features)
    }
}

/// The features of the CPU that this process runs on.
pub fn host() -> Features {
    #[allow(unused_mut)]
    let mut features = BASELINE;
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! detect {
            ($($name:tt => $feature:ident),*) => { $(if is_x86_feature_detected!($name) { features |= $feature; })* };
        }
        detect!(
            "popcnt" => POPCNT, "lzcnt" => LZCNT, "bmi1" => BMI, "bmi2" => BMI2, "cmpxchg16b" => CX16, "sse3" => SSE3,
            "ssse3" => SSSE3, "sse4.1" => SSE4_1, "sse4.2" => SSE4_2, "avx" => AVX, "avx2" => AVX2, "fma" => FMA,
            "f16c" => F16C, "avx512dq" => AVX512DQ, "sse4.2" => CRC32, "rdrand" => RDRAND, "rdseed" => RDSEED,
            "aes" => AES, "pclmulqdq" => PCLMUL, "sha" => SHA
        );
    }
    features
}
