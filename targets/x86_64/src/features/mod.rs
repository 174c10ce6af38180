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
        const AVX512VL = 1 << 32 | Self::AVX512F.bits();
        const AVX512BW = 1 << 33 | Self::AVX512F.bits();
        const AVX512CD = 1 << 34 | Self::AVX512F.bits();
        const VBMI = 1 << 35 | Self::AVX512BW.bits();
        const VBMI2 = 1 << 36 | Self::AVX512BW.bits();
        const BITALG = 1 << 37 | Self::AVX512BW.bits();
        const VNNI = 1 << 38 | Self::AVX512F.bits();
        const IFMA = 1 << 39 | Self::AVX512F.bits();
        const VPOPCNTDQ = 1 << 40 | Self::AVX512F.bits();
        const GFNI = 1 << 41 | Self::SSE2.bits();
        const VAES = 1 << 42 | Self::AES.bits() | Self::AVX2.bits();
        const VPCLMUL = 1 << 43 | Self::PCLMUL.bits() | Self::AVX.bits();
        const AVXVNNI = 1 << 44 | Self::AVX2.bits();
        const AVXIFMA = 1 << 45 | Self::AVX2.bits();
        const PREFER_256 = 1 << 46;
        const NEEDS_ONLY_256 = 1 << 47;

        // No list names these. They follow from the others.
        const YMM = 1 << 48;
        const ZMM = 1 << 49;
        const MASKS = 1 << 50;
        const FUSE = 1 << 51;
        const NO_FLOATS = 1 << 52;
    }
}

/// What every CPU has, unless a function says otherwise.
const BASELINE: Features = Features::SSE2.union(Features::X87);

/// The own bits of the parts of AVX-512 that only serve, or that change, the types in its registers.
const SHAPING: Features = AVX512VL
    .union(AVX512CD)
    .union(VBMI)
    .union(VBMI2)
    .union(BITALG)
    .union(VNNI)
    .union(IFMA)
    .union(VPOPCNTDQ)
    .difference(AVX512F);

macro_rules! constants {
    ($($name:ident),*) => {$(
        #[doc = concat!("The guard `", stringify!($name), "`.")]
        pub const $name: Features = Features::$name;
    )*};
}
constants!(
    POPCNT, LZCNT, BMI, BMI2, CX16, SSE2, SSE3, SSSE3, SSE4_1, SSE4_2, AVX, AVX2, FMA, F16C, AVX512F, AVX512DQ, CRC32,
    RDRAND, RDSEED, AES, PCLMUL, SHA, SOFT_FLOAT, AVX512VL, AVX512BW, AVX512CD, VBMI, VBMI2, BITALG, VNNI, IFMA,
    VPOPCNTDQ, GFNI, VAES, VPCLMUL, AVXVNNI, AVXIFMA
);

/// With these, every instruction on XMM and YMM registers that has an EVEX form may use it.
pub const EVEX: Features = AVX512VL.union(AVX512BW).union(AVX512DQ);

// These four change what a program can observe, so a feature that the host merely has does not always set them.
/// 256-bit vectors live, and are passed, in YMM registers.
pub const YMM: Features = Features::YMM;
/// 512-bit vectors live, and are passed, in ZMM registers.
pub const ZMM: Features = Features::ZMM;
/// Vectors of i1 live in mask registers, and are passed as AVX-512 has them.
pub const MASKS: Features = Features::MASKS;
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
        // A function that lists its features was written for their convention.
        let follows_host = list.is_empty() && host.sets_convention;
        let offered = if follows_host { host.features } else { host.features - SHAPING };
        let mut features = on | (offered - off);
        if !features.intersects(SOFT_FLOAT) && !features.contains(Features::SSE2) {
            // LLVM would keep floats in whichever of those registers are left. With none, it softens them too.
            features.set(NO_FLOATS, features.intersects(Features::SSE | Features::X87));
            features |= SOFT_FLOAT;
        }
        // `crc32` is a part of SSE4.2, and has a name of its own for code that must not use vector registers.
        if features.contains(SSE4_2) {
            features |= CRC32 - off;
        }
        let convention = if follows_host { features } else { on };
        let has_vectors = !features.contains(SOFT_FLOAT);
        let avoids_zmm = features.contains(Features::PREFER_256 | Features::NEEDS_ONLY_256 | AVX512VL);
        features.set(YMM, convention.contains(AVX) && has_vectors);
        features.set(MASKS, convention.contains(AVX512F) && has_vectors);
        features.set(ZMM, features.contains(MASKS) && !avoids_zmm);
        // Functions that differ in nothing else then share their tables.
        features -= Features::PREFER_256 | Features::NEEDS_ONLY_256;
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
            "aes" => AES, "pclmulqdq" => PCLMUL, "sha" => SHA, "avx512f" => AVX512F, "avx512vl" => AVX512VL,
            "avx512bw" => AVX512BW, "avx512cd" => AVX512CD, "avx512vbmi" => VBMI, "avx512vbmi2" => VBMI2,
            "avx512bitalg" => BITALG, "avx512vnni" => VNNI, "avx512ifma" => IFMA, "avx512vpopcntdq" => VPOPCNTDQ,
            "gfni" => GFNI, "vaes" => VAES, "vpclmulqdq" => VPCLMUL, "avxvnni" => AVXVNNI, "avxifma" => AVXIFMA
        );
    }
    features
}
