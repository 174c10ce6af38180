//! Every feature and every 64-bit CPU that LLVM 15 to 22 name, and what each means to the tables.

use super::Features as F;
use gisel::Treatment::{self, *};

type Row = gisel::native::features::Row<F>;

const fn exact(names: &'static str, features: F, how: &'static str) -> Row {
    Row { names, features, is_exact: true, treatment: Honoured(how) }
}

const fn implying(names: &'static str, features: F, how: &'static str) -> Row {
    Row { names, features, is_exact: false, treatment: Honoured(how) }
}

const fn other(names: &'static str, treatment: Treatment) -> Row {
    Row { names, features: F::empty(), is_exact: false, treatment }
}

const USED: &str = "Rules use its instructions.";
const ASKED: &str = "Its intrinsics need it.";

pub const FEATURES: &[Row] = &[
    exact("popcnt", F::POPCNT, USED),
    exact("lzcnt", F::LZCNT, USED),
    exact("bmi", F::BMI, USED),
    exact("bmi2", F::BMI2, USED),
    exact("cx16", F::CX16, USED),
    exact("sse3", F::SSE3, USED),
    exact("ssse3", F::SSSE3, USED),
    exact("sse4.1", F::SSE4_1, USED),
    exact("sse4.2", F::SSE4_2, USED),
    exact("avx", F::AVX, "Rules use its instructions, and 256-bit vectors cross calls in its registers."),
    exact("avx2", F::AVX2, USED),
    exact("fma", F::FMA, "Rules use its instructions, and `llvm.fmuladd` rounds once."),
    exact("f16c", F::F16C, USED),
    exact(
        "avx512f",
        F::AVX512F,
        "Rules use its instructions and its registers, and 512-bit vectors cross calls in those.",
    ),
    exact("avx512vl", F::AVX512VL, USED),
    exact("avx512bw", F::AVX512BW, USED),
    exact("avx512dq", F::AVX512DQ, USED),
    exact("avx512cd", F::AVX512CD, USED),
    exact("avx512vbmi", F::VBMI, USED),
    exact("avx512vbmi2", F::VBMI2, USED),
    exact("avx512bitalg", F::BITALG, USED),
    exact("avx512vpopcntdq", F::VPOPCNTDQ, USED),
    exact("avx512vnni", F::VNNI, ASKED),
    exact("avx512ifma", F::IFMA, ASKED),
    exact("avxvnni", F::AVXVNNI, ASKED),
    exact("avxifma", F::AVXIFMA, ASKED),
    exact("gfni", F::GFNI, ASKED),
    exact("vaes", F::VAES, ASKED),
    exact("vpclmulqdq", F::VPCLMUL, ASKED),
    exact("prefer-256-bit", F::PREFER_256, "With `avx512vl` and `min-legal-256-bit`, code uses no ZMM register."),
    implying("prefer-128-bit", F::PREFER_256, "It implies `prefer-256-bit`."),
    exact("min-legal-256-bit", F::NEEDS_ONLY_256, "A `min-legal-vector-width` of up to 256, as a feature of gMIR."),
    exact("crc32", F::CRC32, "Its intrinsics need it. A function that has `sse4.2` has it too."),
    exact("aes", F::AES, ASKED),
    exact("pclmul", F::PCLMUL, ASKED),
    exact("sha", F::SHA, ASKED),
    exact("rdrnd", F::RDRAND, ASKED),
    exact("rdseed", F::RDSEED, ASKED),
    exact("sse", F::SSE, "Without it, code uses no vector register, and floats need `+soft-float` or `-sse,-x87`."),
    exact("sse2", F::SSE2, "Without it, code uses no vector register, and floats need `+soft-float` or `-sse,-x87`."),
    exact("x87", F::X87, "Without it, `x86_fp80` is refused."),
    exact("soft-float", F::SOFT_FLOAT, "Floats live in general registers, and library routines compute them."),
    exact("egpr", F::EGPR, "A function that must save or clear these registers is refused."),
    implying("sse4a", F::SSE3, "It implies `sse3`."),
    implying("fma4 xop sm3", F::AVX, "They imply `avx`."),
    implying("avxneconvert avxvnniint8 avxvnniint16 sha512 sm4", F::AVX2, "They imply `avx2`."),
    implying("avx512er avx512pf avx512vp2intersect", F::AVX512F, "They imply `avx512f`."),
    implying("avx512bf16 avx512fp16", F::AVX512BW, "They imply `avx512bw`."),
    implying(
        "avx10.1 avx10.1-256 avx10.1-512 avx10.2 avx10.2-256 avx10.2-512 amx-avx512",
        ICE_LAKE,
        "They imply the parts of AVX-512 above.",
    ),
    exact("retpoline-indirect-calls", F::THUNK_CALLS, "Indirect calls go through a retpoline."),
    exact("retpoline-indirect-branches", F::THUNK_JUMPS, "Indirect jumps go through a retpoline."),
    implying("retpoline", F::THUNK_CALLS.union(F::THUNK_JUMPS), "It implies both of those."),
    exact("retpoline-external-thunk", F::EXTERNAL_THUNK, "Indirect calls go through `__x86_indirect_thunk_r11`."),
    exact("indirect-branch-cs-prefix", F::CS_PREFIX, "The module flag of that name, as a feature of gMIR."),
    exact("harden-sls-ret", F::TRAP_AFTER_RETURNS, "An `int3` follows each return."),
    exact("harden-sls-ijmp", F::TRAP_AFTER_JUMPS, "An `int3` follows each indirect jump."),
    other("lvi-cfi lvi-load-hardening", Refused("hardening against load value injection")),
    other("seses", Refused("the suppression of speculative side effects")),
    other("tagged-globals", Refused("tags in the addresses of variables")),
    other("16bit-mode 32bit-mode x32", Refused("code with addresses of fewer than 64 bits")),
    other("64bit 64bit-mode cmov cx8 fxsr mmx nopl", Harmless("Every x86-64 CPU has them.")),
    other(
        "3dnow 3dnowa adx amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile amx-transpose \
         ccmp cf cldemote clflushopt clwb clzero cmpccxadd enqcmd evex512 fsgsbase hreset \
         inline-asm-use-gpr32 invpcid kl lwp movbe movdir64b movdiri movrs mwaitx ndd nf pconfig pku ppx \
         prefetchi prefetchwt1 prfchw ptwrite push2pop2 raoint rdpid rdpru rtm sahf serialize sgx \
         shstk sse-unaligned-mem tbm tsxldtrk uintr usermsr waitpkg wbnoinvd widekl xsave xsavec xsaveopt xsaves zu",
        Harmless("They allow instructions that only an intrinsic or assembly asks for."),
    ),
    other("prefer-no-gather prefer-no-scatter", Harmless("They keep the vectorizer from making gathers and scatters.")),
    other(
        "allow-light-256-bit branch-hint branchfusion ermsb false-deps-getmant false-deps-lzcnt-tzcnt false-deps-mulc \
         false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range fast-11bytenop fast-15bytenop \
         fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe fast-scalar-fsqrt \
         fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle fast-variable-perlane-shuffle \
         fast-vector-fsqrt fast-vector-shift-masks faster-shift-than-shuffle fsrm idivl-to-divb idivq-to-divl lea-sp \
         lea-uses-ag macrofusion no-bypass-delay no-bypass-delay-blend no-bypass-delay-mov no-bypass-delay-shuffle \
         pad-short-functions prefer-legacy-setcc prefer-mask-registers \
         prefer-movmsk-over-vtest sbb-dep-breaking slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld \
         slow-pmullq slow-shld slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 \
         tuning-fast-imm-vector-shift use-aa use-glm-div-sqrt-costs use-slm-arith-costs vzeroupper",
        Harmless("They tune speed alone."),
    ),
];

const CORE2: F = F::CX16.union(F::SSSE3);
const V2: F = F::CX16.union(F::POPCNT).union(F::SSE4_2).union(F::CRC32);
const V3: F = V2.union(F::AVX2).union(F::BMI).union(F::BMI2).union(F::F16C).union(F::FMA).union(F::LZCNT);
const V4: F = V3.union(super::EVEX).union(F::AVX512CD);
const ICE_LAKE: F = super::EVEX
    .union(F::AVX512CD)
    .union(F::VBMI)
    .union(F::VBMI2)
    .union(F::BITALG)
    .union(F::VNNI)
    .union(F::IFMA)
    .union(F::VPOPCNTDQ);
const K10: F = F::CX16.union(F::LZCNT).union(F::POPCNT).union(F::SSE3);
const JAGUAR: F = K10.union(F::F16C).union(F::BMI);

const CIPHERS: F = F::AES.union(F::PCLMUL);
const WIDE_CIPHERS: F = F::VAES.union(F::VPCLMUL).union(F::GFNI);
const RANDOM: F = F::RDRAND.union(F::RDSEED);

/// The names of CPUs, and what the tables may use on them. A CPU has the features of every row that names it.
pub const CPUS: &[(&str, F)] = &[
    ("x86-64 generic athlon-fx athlon64 k8 opteron", F::empty()),
    ("athlon64-sse3 k8-sse3 opteron-sse3", F::SSE3),
    ("nocona", F::SSE3.union(F::CX16)),
    ("atom bonnell core2 core_2_duo_ssse3", CORE2),
    ("penryn core_2_duo_sse4_1", CORE2.union(F::SSE4_1)),
    (
        "x86-64-v2 atom_sse4_2 atom_sse4_2_movbe core_aes_pclmulqdq core_i7_sse4_2 corei7 goldmont goldmont-plus \
         goldmont_plus nehalem silvermont slm tremont westmere",
        V2,
    ),
    ("core_2nd_gen_avx corei7-avx sandybridge", V2.union(F::AVX)),
    ("core-avx-i core_3rd_gen_avx ivybridge", V2.union(F::F16C)),
    (
        "x86-64-v3 alderlake arrowlake arrowlake-s arrowlake_s bdver4 broadwell clearwaterforest core-avx2 \
         core_4th_gen_avx core_4th_gen_avx_tsx core_5th_gen_avx core_5th_gen_avx_tsx gracemont grandridge haswell \
         lunarlake meteorlake pantherlake raptorlake sierraforest skylake wildcatlake znver1 znver2 znver3",
        V3,
    ),
    ("knl knm mic_avx512", V3.union(F::AVX512CD)),
    ("knm", F::VPOPCNTDQ),
    ("x86-64-v4 cannonlake cascadelake cooperlake skx skylake-avx512 skylake_avx512", V4.union(F::PREFER_256)),
    ("cannonlake", F::VBMI.union(F::IFMA)),
    ("cascadelake cooperlake", F::VNNI),
    (
        "diamondrapids emeraldrapids graniterapids graniterapids-d graniterapids_d icelake-client icelake-server \
         icelake_client icelake_server novalake rocketlake sapphirerapids tigerlake",
        V3.union(ICE_LAKE).union(WIDE_CIPHERS).union(F::PREFER_256),
    ),
    ("znver4 znver5", V3.union(ICE_LAKE).union(WIDE_CIPHERS)),
    ("diamondrapids novalake", F::EGPR.union(F::AVXIFMA)),
    (
        "diamondrapids emeraldrapids graniterapids graniterapids-d graniterapids_d novalake sapphirerapids znver5",
        F::AVXVNNI,
    ),
    ("alderlake gracemont meteorlake raptorlake", WIDE_CIPHERS.union(F::AVXVNNI)),
    (
        "arrowlake arrowlake-s arrowlake_s clearwaterforest grandridge lunarlake pantherlake sierraforest wildcatlake",
        WIDE_CIPHERS.union(F::AVXVNNI).union(F::AVXIFMA),
    ),
    ("tremont", F::GFNI),
    ("znver3", F::VAES.union(F::VPCLMUL)),
    ("amdfam10 barcelona", K10),
    ("btver1", K10.union(F::SSSE3)),
    ("bdver1", K10.union(F::AVX)),
    ("btver2", JAGUAR),
    ("bdver2 bdver3", JAGUAR.union(F::FMA)),
    // The instructions for ciphers and random numbers came in another order.
    ("core_aes_pclmulqdq westmere core_2nd_gen_avx corei7-avx sandybridge", F::PCLMUL),
    (
        "atom_sse4_2 silvermont slm core-avx-i core_3rd_gen_avx ivybridge core-avx2 core_4th_gen_avx \
         core_4th_gen_avx_tsx haswell",
        F::PCLMUL.union(F::RDRAND),
    ),
    ("broadwell core_5th_gen_avx core_5th_gen_avx_tsx", F::PCLMUL.union(RANDOM)),
    ("bdver1 btver2 bdver2 bdver3", CIPHERS),
    ("bdver4", CIPHERS.union(F::RDRAND)),
    ("skylake knl knm mic_avx512 cascadelake cooperlake skx skylake-avx512 skylake_avx512", CIPHERS.union(RANDOM)),
    (
        "atom_sse4_2_movbe goldmont goldmont-plus goldmont_plus tremont alderlake arrowlake arrowlake-s arrowlake_s \
         clearwaterforest gracemont grandridge lunarlake meteorlake pantherlake raptorlake sierraforest wildcatlake \
         znver1 znver2 znver3 cannonlake emeraldrapids graniterapids graniterapids-d graniterapids_d icelake-client \
         icelake-server icelake_client icelake_server rocketlake sapphirerapids tigerlake znver4 znver5 \
         diamondrapids novalake",
        CIPHERS.union(RANDOM).union(F::SHA),
    ),
];
