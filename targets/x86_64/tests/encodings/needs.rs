//! Each row needs just the features that iced-x86 gives to the bytes that it encodes.

use crate::line::Line;
use gisel::Target;
use iced_x86::{CpuidFeature as Cpuid, Instruction, Mnemonic};

/// LLVM's name for `feature`, unless every x86-64 CPU can run `instruction` as far as that goes.
fn name(instruction: &Instruction, feature: Cpuid) -> Option<&'static str> {
    let has_vector = (0..instruction.op_count()).any(|at| instruction.op_register(at).is_vector_register());
    Some(match (feature, instruction.mnemonic()) {
        // Without BMI this runs as `bsf`, which the row's meaning allows.
        (_, Mnemonic::Tzcnt) => return None,
        // A program runs this to learn its features, so LLVM allows it in any function.
        (_, Mnemonic::Xgetbv) => return None,
        // `-x87` forbids the registers, and not a look at the rounding mode.
        (_, Mnemonic::Fnstcw) => return None,
        (Cpuid::MONITOR, _) => "sse3",
        (_, Mnemonic::Crc32) => "crc32",
        // `-sse` forbids the vector registers, and not the fences or the prefetches.
        (Cpuid::SSE | Cpuid::SSE2, _) => return has_vector.then_some("sse2"),
        (Cpuid::FPU | Cpuid::FPU287 | Cpuid::FPU387, _) => "x87",
        (Cpuid::SSE3, _) => "sse3",
        (Cpuid::SSSE3, _) => "ssse3",
        (Cpuid::SSE4_1, _) => "sse4.1",
        (Cpuid::SSE4_2, _) => "sse4.2",
        (Cpuid::AVX, _) => "avx",
        (Cpuid::AVX2, _) => "avx2",
        (Cpuid::FMA, _) => "fma",
        (Cpuid::F16C, _) => "f16c",
        (Cpuid::AVX512F, _) => "avx512f",
        (Cpuid::AVX512DQ, _) => "avx512dq",
        (Cpuid::AVX512VL, _) => "avx512vl",
        (Cpuid::AVX512BW, _) => "avx512bw",
        (Cpuid::AVX512CD, _) => "avx512cd",
        (Cpuid::AVX512_VBMI, _) => "avx512vbmi",
        (Cpuid::AVX512_VBMI2, _) => "avx512vbmi2",
        (Cpuid::AVX512_BITALG, _) => "avx512bitalg",
        (Cpuid::AVX512_VNNI, _) => "avx512vnni",
        (Cpuid::AVX512_IFMA, _) => "avx512ifma",
        (Cpuid::AVX512_VPOPCNTDQ, _) => "avx512vpopcntdq",
        (Cpuid::AVX_VNNI, _) => "avxvnni",
        (Cpuid::AVX_IFMA, _) => "avxifma",
        (Cpuid::GFNI, _) => "gfni",
        (Cpuid::VAES, _) => "vaes",
        (Cpuid::VPCLMULQDQ, _) => "vpclmulqdq",
        (Cpuid::POPCNT, _) => "popcnt",
        (Cpuid::LZCNT, _) => "lzcnt",
        (Cpuid::BMI1, _) => "bmi",
        (Cpuid::BMI2, _) => "bmi2",
        (Cpuid::CMPXCHG16B, _) => "cx16",
        (Cpuid::AES, _) => "aes",
        (Cpuid::PCLMULQDQ, _) => "pclmul",
        (Cpuid::SHA, _) => "sha",
        (Cpuid::RDRAND, _) => "rdrnd",
        (Cpuid::RDSEED, _) => "rdseed",
        (Cpuid::INTEL8086 | Cpuid::INTEL186 | Cpuid::INTEL286 | Cpuid::INTEL386 | Cpuid::INTEL486, _) => return None,
        (Cpuid::X64 | Cpuid::CMOV | Cpuid::MULTIBYTENOP | Cpuid::PAUSE | Cpuid::CLFSH | Cpuid::TSC, _) => return None,
        // LLVM has no name for it.
        (Cpuid::RDTSCP, _) => return None,
        _ => "unknown",
    })
}

/// The features that the instructions of `line` need.
pub fn features(target: &dyn Target, instructions: &[Instruction]) -> Result<u64, String> {
    let tables = target.tables("").unwrap();
    let mut used = 0;
    for instruction in instructions {
        for &feature in instruction.cpuid_features() {
            let Some(name) = name(instruction, feature) else { continue };
            let named = tables.feature_names().find(|own| own.0 == name);
            used |= named.ok_or_else(|| format!("{instruction} needs {feature:?}"))?.1;
        }
    }
    Ok(used)
}

#[test]
fn a_row_needs_the_features_of_its_bytes() {
    crate::check_rows(|target, row| {
        let instructions = Line::new(target, row).decode()?;
        let used = match row.name() {
            // They need less than the registers that they are for.
            "Undefined128" | "UndefinedMask" | "ZeroUpper512" | "Fnstcw" => row.needs(),
            _ => features(target, &instructions)?,
        };
        let tables = target.tables("").unwrap();
        let names = |bits: u64| tables.feature_names().filter(move |own| own.1 & !bits == 0).map(|own| own.0);
        let [declared, found] = [row.needs(), used].map(|bits| names(bits).collect::<Vec<_>>());
        if declared == found { Ok(()) } else { Err(format!("it declares {declared:?}, and needs {found:?}")) }
    });
}
