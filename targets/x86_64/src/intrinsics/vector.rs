//! Intrinsics on vectors that SSE and AVX have too. A row gives an opcode, its instruction, the features that this
//! needs, and LLVM's names for it at each width. One that declares the instruction has its VEX encoding, and any longer
//! forms.

use super::shapes::{by_halves, has_width, if_widest, intrinsics, is_wide, names};
use crate::emit::{Row, asm};
use crate::features::*;
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::Number;
use gisel::{Selector, Value, instructions, legalize, opcodes, select};

intrinsics! {
    binary [
        (PHADDW, Phaddw, phaddw, SSSE3, AVX2, "VEX.66.0F38.WIG 01 /r", ("ssse3.phadd.w.128", "avx2.phadd.w")),
        (PHADDD, Phaddd, phaddd, SSSE3, AVX2, "VEX.66.0F38.WIG 02 /r", ("ssse3.phadd.d.128", "avx2.phadd.d")),
        (PHADDSW, Phaddsw, phaddsw, SSSE3, AVX2, "VEX.66.0F38.WIG 03 /r", ("ssse3.phadd.sw.128", "avx2.phadd.sw")),
        (PHSUBW, Phsubw, phsubw, SSSE3, AVX2, "VEX.66.0F38.WIG 05 /r", ("ssse3.phsub.w.128", "avx2.phsub.w")),
        (PHSUBD, Phsubd, phsubd, SSSE3, AVX2, "VEX.66.0F38.WIG 06 /r", ("ssse3.phsub.d.128", "avx2.phsub.d")),
        (PHSUBSW, Phsubsw, phsubsw, SSSE3, AVX2, "VEX.66.0F38.WIG 07 /r", ("ssse3.phsub.sw.128", "avx2.phsub.sw")),
        (PSIGNB, Psignb, psignb, SSSE3, AVX2, "VEX.66.0F38.WIG 08 /r", ("ssse3.psign.b.128", "avx2.psign.b")),
        (PSIGNW, Psignw, psignw, SSSE3, AVX2, "VEX.66.0F38.WIG 09 /r", ("ssse3.psign.w.128", "avx2.psign.w")),
        (PSIGND, Psignd, psignd, SSSE3, AVX2, "VEX.66.0F38.WIG 0A /r", ("ssse3.psign.d.128", "avx2.psign.d")),
        (HADDPS, Haddps, haddps, SSE3, AVX, "VEX.F2.0F.WIG 7C /r", ("sse3.hadd.ps", "avx.hadd.ps.256")),
        (HADDPD, Haddpd, haddpd, SSE3, AVX, "VEX.66.0F.WIG 7C /r", ("sse3.hadd.pd", "avx.hadd.pd.256")),
        (HSUBPS, Hsubps, hsubps, SSE3, AVX, "VEX.F2.0F.WIG 7D /r", ("sse3.hsub.ps", "avx.hsub.ps.256")),
        (HSUBPD, Hsubpd, hsubpd, SSE3, AVX, "VEX.66.0F.WIG 7D /r", ("sse3.hsub.pd", "avx.hsub.pd.256")),
        (ADDSUBPS, Addsubps, addsubps, SSE3, AVX, "VEX.F2.0F.WIG D0 /r", ("sse3.addsub.ps", "avx.addsub.ps.256")),
        (ADDSUBPD, Addsubpd, addsubpd, SSE3, AVX, "VEX.66.0F.WIG D0 /r", ("sse3.addsub.pd", "avx.addsub.pd.256")),
    ]
    binary_rows [
        (PACKSSWB, Packsswb, SSE2, AVX512BW, ("sse2.packsswb.128", "avx2.packsswb", "avx512.packsswb.512")),
        (PMADDUBSW, Pmaddubsw, SSSE3, AVX512BW, ("ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512")),
        (PMULHRSW, Pmulhrsw, SSSE3, AVX512BW, ("ssse3.pmul.hr.sw.128", "avx2.pmul.hr.sw", "avx512.pmul.hr.sw.512")),
        (PMADDWD, Pmaddwd, SSE2, AVX512BW, ("sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512")),
        (PMULHW, Pmulhw, SSE2, AVX512BW, ("sse2.pmulh.w", "avx2.pmulh.w", "avx512.pmulh.w.512")),
        (PMULHUW, Pmulhuw, SSE2, AVX512BW, ("sse2.pmulhu.w", "avx2.pmulhu.w", "avx512.pmulhu.w.512")),
        (PSADBW, Psadbw, SSE2, AVX512BW, ("sse2.psad.bw", "avx2.psad.bw", "avx512.psad.bw.512")),
        (PAVGB, Pavgb, SSE2, AVX512BW, ("sse2.pavg.b", "avx2.pavg.b", "avx512.pavg.b.512")),
        (PAVGW, Pavgw, SSE2, AVX512BW, ("sse2.pavg.w", "avx2.pavg.w", "avx512.pavg.w.512")),
        (PACKUSDW, Packusdw, SSE4_1, AVX512BW, ("sse41.packusdw", "avx2.packusdw", "avx512.packusdw.512")),
        (MINPS, Minps, SSE2, AVX512F, ("sse.min.ps", "avx.min.ps.256")),
        (MINPD, Minpd, SSE2, AVX512F, ("sse2.min.pd", "avx.min.pd.256")),
        (MAXPS, Maxps, SSE2, AVX512F, ("sse.max.ps", "avx.max.ps.256")),
        (MAXPD, Maxpd, SSE2, AVX512F, ("sse2.max.pd", "avx.max.pd.256")),
        (PACKUSWB, Packuswb, SSE2, AVX512BW, ("sse2.packuswb.128", "avx2.packuswb", "avx512.packuswb.512")),
        (PACKSSDW, Packssdw, SSE2, AVX512BW, ("sse2.packssdw.128", "avx2.packssdw", "avx512.packssdw.512")),
        (PSHUFB, Pshufb, SSSE3, AVX512BW, ("ssse3.pshuf.b.128", "avx2.pshuf.b", "avx512.pshuf.b.512")),
        (PSLLVD, Psllvd, AVX2, AVX512F, ("avx2.psllv.d", "avx2.psllv.d.256", "avx512.psllv.d.512")),
        (PSLLVQ, Psllvq, AVX2, AVX512F, ("avx2.psllv.q", "avx2.psllv.q.256", "avx512.psllv.q.512")),
        (PSRLVD, Psrlvd, AVX2, AVX512F, ("avx2.psrlv.d", "avx2.psrlv.d.256", "avx512.psrlv.d.512")),
        (PSRLVQ, Psrlvq, AVX2, AVX512F, ("avx2.psrlv.q", "avx2.psrlv.q.256", "avx512.psrlv.q.512")),
        (PSRAVD, Psravd, AVX2, AVX512F, ("avx2.psrav.d", "avx2.psrav.d.256", "avx512.psrav.d.512")),
    ]
    shifts [
        (
            PSLLW,
            Psllw,
            AVX512BW,
            ("sse2.psll.w", "avx2.psll.w", "avx512.psll.w.512"),
            ("sse2.pslli.w", "avx2.pslli.w", "avx512.pslli.w.512"),
        ),
        (
            PSLLD,
            Pslld,
            AVX512F,
            ("sse2.psll.d", "avx2.psll.d", "avx512.psll.d.512"),
            ("sse2.pslli.d", "avx2.pslli.d", "avx512.pslli.d.512"),
        ),
        (
            PSLLQ,
            Psllq,
            AVX512F,
            ("sse2.psll.q", "avx2.psll.q", "avx512.psll.q.512"),
            ("sse2.pslli.q", "avx2.pslli.q", "avx512.pslli.q.512"),
        ),
        (
            PSRLW,
            Psrlw,
            AVX512BW,
            ("sse2.psrl.w", "avx2.psrl.w", "avx512.psrl.w.512"),
            ("sse2.psrli.w", "avx2.psrli.w", "avx512.psrli.w.512"),
        ),
        (
            PSRLD,
            Psrld,
            AVX512F,
            ("sse2.psrl.d", "avx2.psrl.d", "avx512.psrl.d.512"),
            ("sse2.psrli.d", "avx2.psrli.d", "avx512.psrli.d.512"),
        ),
        (
            PSRLQ,
            Psrlq,
            AVX512F,
            ("sse2.psrl.q", "avx2.psrl.q", "avx512.psrl.q.512"),
            ("sse2.psrli.q", "avx2.psrli.q", "avx512.psrli.q.512"),
        ),
        (
            PSRAW,
            Psraw,
            AVX512BW,
            ("sse2.psra.w", "avx2.psra.w", "avx512.psra.w.512"),
            ("sse2.psrai.w", "avx2.psrai.w", "avx512.psrai.w.512"),
        ),
        (
            PSRAD,
            Psrad,
            AVX512F,
            ("sse2.psra.d", "avx2.psra.d", "avx512.psra.d.512"),
            ("sse2.psrai.d", "avx2.psrai.d", "avx512.psrai.d.512"),
        ),
    ]
    binary_128 [
        (
            AESENC, Aesenc, aesenc, AES, "(E)VEX.66.0F38.WIG DC /r",
            [(256, Ymm, VAES), (512, Zmm, VAES && AVX512F)],
            ("aesni.aesenc", "aesni.aesenc.256", "aesni.aesenc.512"),
        ),
        (
            AESENCLAST, Aesenclast, aesenclast, AES, "(E)VEX.66.0F38.WIG DD /r",
            [(256, Ymm, VAES), (512, Zmm, VAES && AVX512F)],
            ("aesni.aesenclast", "aesni.aesenclast.256", "aesni.aesenclast.512"),
        ),
        (
            AESDEC, Aesdec, aesdec, AES, "(E)VEX.66.0F38.WIG DE /r",
            [(256, Ymm, VAES), (512, Zmm, VAES && AVX512F)],
            ("aesni.aesdec", "aesni.aesdec.256", "aesni.aesdec.512"),
        ),
        (
            AESDECLAST, Aesdeclast, aesdeclast, AES, "(E)VEX.66.0F38.WIG DF /r",
            [(256, Ymm, VAES), (512, Zmm, VAES && AVX512F)],
            ("aesni.aesdeclast", "aesni.aesdeclast.256", "aesni.aesdeclast.512"),
        ),
        (MINSS, Minss, minss, SSE2, "VEX.F3.0F.WIG 5D /r", [], ("sse.min.ss")),
        (MINSD, Minsd, minsd, SSE2, "VEX.F2.0F.WIG 5D /r", [], ("sse2.min.sd")),
        (MAXSS, Maxss, maxss, SSE2, "VEX.F3.0F.WIG 5F /r", [], ("sse.max.ss")),
        (MAXSD, Maxsd, maxsd, SSE2, "VEX.F2.0F.WIG 5F /r", [], ("sse2.max.sd")),
        (CVTSD2SS, MergeCvtsd2ss, cvtsd2ss, SSE2, "VEX.F2.0F.WIG 5A /r", [], ("sse2.cvtsd2ss")),
    ]
    // The scalar ones take their other lanes from the operand in `vvvv`.
    unary_128 [
        (RCPPS, Rcpps, rcpps, SSE2, "VEX.0F.WIG 53 /r", false, [(256, Ymm, AVX)], ("sse.rcp.ps", "avx.rcp.ps.256")),
        (
            RSQRTPS, Rsqrtps, rsqrtps, SSE2, "VEX.0F.WIG 52 /r", false, [(256, Ymm, AVX)],
            ("sse.rsqrt.ps", "avx.rsqrt.ps.256"),
        ),
        (
            CVTPS2DQ, Cvtps2dq, cvtps2dq, SSE2, "VEX.66.0F.WIG 5B /r", false, [(256, Ymm, AVX)],
            ("sse2.cvtps2dq", "avx.cvt.ps2dq.256"),
        ),
        (
            CVTTPS2DQ, LoneCvttps2dq, cvttps2dq, SSE2, "VEX.F3.0F.WIG 5B /r", false, [(256, Ymm, AVX)],
            ("sse2.cvttps2dq", "avx.cvtt.ps2dq.256"),
        ),
        (CVTPD2DQ, Cvtpd2dq, cvtpd2dq, SSE2, "VEX.F2.0F.WIG E6 /r", false, [], ("sse2.cvtpd2dq")),
        (RCPSS, Rcpss, rcpss, SSE2, "VEX.F3.0F.WIG 53 /r", true, [], ("sse.rcp.ss")),
        (RSQRTSS, Rsqrtss, rsqrtss, SSE2, "VEX.F3.0F.WIG 52 /r", true, [], ("sse.rsqrt.ss")),
        (AESIMC, Aesimc, aesimc, AES, "VEX.66.0F38.WIG DB /r", false, [], ("aesni.aesimc")),
        (PHMINPOSUW, Phminposuw, phminposuw, SSE4_1, "VEX.66.0F38.WIG 41 /r", false, [], ("sse41.phminposuw")),
    ]
    binary_immediate [
        (
            PCLMULQDQ, Pclmulqdq, pclmulqdq, PCLMUL, "(E)VEX.66.0F3A.WIG 44 /r ib",
            [(256, Ymm, VPCLMUL), (512, Zmm, VPCLMUL && AVX512F)],
            ("pclmulqdq", "pclmulqdq.256", "pclmulqdq.512"),
        ),
        (DPPS, Dpps, dpps, SSE4_1, "VEX.66.0F3A.WIG 40 /r ib", [(256, Ymm, AVX)], ("sse41.dpps", "avx.dp.ps.256")),
        (DPPD, Dppd, dppd, SSE4_1, "VEX.66.0F3A.WIG 41 /r ib", [], ("sse41.dppd")),
        (MPSADBW, Mpsadbw, mpsadbw, SSE4_1, "VEX.66.0F3A.WIG 42 /r ib", [], ("sse41.mpsadbw")),
        (INSERTPS, Insertps, insertps, SSE4_1, "VEX.66.0F3A.WIG 21 /r ib", [], ("sse41.insertps")),
        (ROUNDSS, Roundss, roundss, SSE4_1, "VEX.66.0F3A.WIG 0A /r ib", [], ("sse41.round.ss")),
        (ROUNDSD, Roundsd, roundsd, SSE4_1, "VEX.66.0F3A.WIG 0B /r ib", [], ("sse41.round.sd")),
    ]
}

fn bits(s: &Selector, value: Value) -> u32 {
    s.ty(value).total_bits()
}
