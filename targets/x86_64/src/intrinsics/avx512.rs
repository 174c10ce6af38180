//! The intrinsics of AVX-512 that are one instruction each. [`families`] says what the columns are.

use super::families::families;
use super::operands::*;
use super::shapes::{has_width, names};
use crate::emit::{Row, asm};
use crate::features::*;
use crate::instructions::*;
use crate::registers::*;
use crate::select::address;
use gisel::dsl::Number;
use gisel::{Address, instructions, legalize, opcodes, select};

families! {
    declaring [
        // One vector.
        (false, (Mask, 0), Vector, Vector, (a: V, r: ..Number), a r,
            Evex~Op(a, length(), rounding(r)),
            (a: Xmm, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, rm = a, rounding = mode),
        [
            (SQRTPS, Sqrtps, AVX512F, "EVEX.0F.W0 51 /r", ("avx512.sqrt.ps.512")),
            (SQRTPD, Sqrtpd, AVX512F, "EVEX.66.0F.W1 51 /r", ("avx512.sqrt.pd.512")),
            (PCONFLICTD, Pconflictd, AVX512CD, "EVEX.66.0F38.W0 C4 /r", ("avx512.conflict.d.": 128, 256, 512)),
            (PCONFLICTQ, Pconflictq, AVX512CD, "EVEX.66.0F38.W1 C4 /r", ("avx512.conflict.q.": 128, 256, 512)),
        ]),
        // One vector, under a mask.
        (false, (Mask, 0), Vector, Vector, (a: V, old: R, mask: Bits<V>, r: ..Number), a old mask r,
            merging(governing(mask), old, Evex~Op(a, length(), rounding(r))),
            (a: Xmm, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, rm = a, rounding = mode),
        [
            (CVTPS2DQ, Cvtps2dq, AVX512F, "EVEX.66.0F.W0 5B /r", ("avx512.mask.cvtps2dq.": 128, 256, 512)),
            (CVTTPS2DQ, Cvttps2dq, AVX512F, "EVEX.F3.0F.W0 5B /r", ("avx512.mask.cvttps2dq.512")),
            (CVTPS2UDQ, Cvtps2udq, AVX512F, "EVEX.0F.W0 79 /r", ("avx512.mask.cvtps2udq.": 128, 256, 512)),
            (CVTTPS2UDQ, Cvttps2udq, AVX512F, "EVEX.0F.W0 78 /r", ("avx512.mask.cvttps2udq.": 128, 256, 512)),
            (CVTPD2DQ, Cvtpd2dq, AVX512F, "EVEX.F2.0F.W1 E6 /r", ("avx512.mask.cvtpd2dq.": 128, 512)),
            (CVTTPD2DQ, Cvttpd2dq, AVX512F, "EVEX.66.0F.W1 E6 /r", ("avx512.mask.cvttpd2dq.": 128, 512)),
            (CVTPD2UDQ, Cvtpd2udq, AVX512F, "EVEX.0F.W1 79 /r", ("avx512.mask.cvtpd2udq.": 128, 256, 512)),
            (CVTTPD2UDQ, Cvttpd2udq, AVX512F, "EVEX.0F.W1 78 /r", ("avx512.mask.cvttpd2udq.": 128, 256, 512)),
            (CVTPS2QQ, Cvtps2qq, AVX512DQ, "EVEX.66.0F.W0 7B /r", ("avx512.mask.cvtps2qq.": 128, 256, 512)),
            (CVTTPS2QQ, Cvttps2qq, AVX512DQ, "EVEX.66.0F.W0 7A /r", ("avx512.mask.cvttps2qq.": 128, 256, 512)),
            (CVTPS2UQQ, Cvtps2uqq, AVX512DQ, "EVEX.66.0F.W0 79 /r", ("avx512.mask.cvtps2uqq.": 128, 256, 512)),
            (CVTTPS2UQQ, Cvttps2uqq, AVX512DQ, "EVEX.66.0F.W0 78 /r", ("avx512.mask.cvttps2uqq.": 128, 256, 512)),
            (CVTPD2QQ, Cvtpd2qq, AVX512DQ, "EVEX.66.0F.W1 7B /r", ("avx512.mask.cvtpd2qq.": 128, 256, 512)),
            (CVTTPD2QQ, Cvttpd2qq, AVX512DQ, "EVEX.66.0F.W1 7A /r", ("avx512.mask.cvttpd2qq.": 128, 256, 512)),
            (CVTPD2UQQ, Cvtpd2uqq, AVX512DQ, "EVEX.66.0F.W1 79 /r", ("avx512.mask.cvtpd2uqq.": 128, 256, 512)),
            (CVTTPD2UQQ, Cvttpd2uqq, AVX512DQ, "EVEX.66.0F.W1 78 /r", ("avx512.mask.cvttpd2uqq.": 128, 256, 512)),
            (CVTQQ2PS, Cvtqq2ps, AVX512DQ, "EVEX.0F.W1 5B /r", ("avx512.mask.cvtqq2ps.128")),
            (CVTUQQ2PS, Cvtuqq2ps, AVX512DQ, "EVEX.F2.0F.W1 7A /r", ("avx512.mask.cvtuqq2ps.128")),
            (CVTPD2PS, Cvtpd2ps, AVX512F, "EVEX.66.0F.W1 5A /r", ("avx512.mask.cvtpd2ps": "", ".512")),
            (CVTPS2PD, Cvtps2pd, AVX512F, "EVEX.0F.W0 5A /r", ("avx512.mask.cvtps2pd.512")),
            (CVTPH2PS, Cvtph2ps, AVX512F, "EVEX.66.0F38.W0 13 /r", ("avx512.mask.vcvtph2ps.512")),
            (GETEXPPS, Getexpps, AVX512F, "EVEX.66.0F38.W0 42 /r", ("avx512.mask.getexp.ps.": 128, 256, 512)),
            (GETEXPPD, Getexppd, AVX512F, "EVEX.66.0F38.W1 42 /r", ("avx512.mask.getexp.pd.": 128, 256, 512)),
            (RCP14PS, Rcp14ps, AVX512F, "EVEX.66.0F38.W0 4C /r", ("avx512.rcp14.ps.": 128, 256, 512)),
            (RCP14PD, Rcp14pd, AVX512F, "EVEX.66.0F38.W1 4C /r", ("avx512.rcp14.pd.": 128, 256, 512)),
            (RSQRT14PS, Rsqrt14ps, AVX512F, "EVEX.66.0F38.W0 4E /r", ("avx512.rsqrt14.ps.": 128, 256, 512)),
            (RSQRT14PD, Rsqrt14pd, AVX512F, "EVEX.66.0F38.W1 4E /r", ("avx512.rsqrt14.pd.": 128, 256, 512)),
        ]),
        // One vector and an immediate, under a mask.
        (false, (Mask, 0), Vector, Vector, (a: V, n: Number, old: R, mask: Bits<V>, r: ..Number), a n old mask r,
            merging(governing(mask), old, Evex~Op(a, n as u8, length(), rounding(r))),
            (a: Xmm, n: u8, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, rm = a, imm = n, rounding = mode),
        [
            (GETMANTPS, Getmantps, AVX512F, "EVEX.66.0F3A.W0 26 /r ib", ("avx512.mask.getmant.ps.": 128, 256, 512)),
            (GETMANTPD, Getmantpd, AVX512F, "EVEX.66.0F3A.W1 26 /r ib", ("avx512.mask.getmant.pd.": 128, 256, 512)),
            (REDUCEPS, Reduceps, AVX512DQ, "EVEX.66.0F3A.W0 56 /r ib", ("avx512.mask.reduce.ps.": 128, 256, 512)),
            (REDUCEPD, Reducepd, AVX512DQ, "EVEX.66.0F3A.W1 56 /r ib", ("avx512.mask.reduce.pd.": 128, 256, 512)),
            (RNDSCALEPS, Rndscaleps, AVX512F, "EVEX.66.0F3A.W0 08 /r ib", ("avx512.mask.rndscale.ps.": 128, 256, 512)),
            (RNDSCALEPD, Rndscalepd, AVX512F, "EVEX.66.0F3A.W1 09 /r ib", ("avx512.mask.rndscale.pd.": 128, 256, 512)),
        ]),
        // The same, where the result is in `r/m`.
        (false, (Mask, 0), Vector, Vector, (a: V, n: Number, old: R, mask: Bits<V>, r: ..Number), a n old mask r,
            merging(governing(mask), old, Evex~Op(a, n as u8, length(), rounding(r))),
            (a: Xmm, n: u8, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = a, rm = d, imm = n, rounding = mode),
        [
            (CVTPS2PH, Cvtps2ph, AVX512F, "EVEX.66.0F3A.W0 1D /r ib", ("avx512.mask.vcvtps2ph.": 128, 256, 512)),
        ]),
        // Two vectors.
        (false, (Mask, 0), Vector, Vector, (a: R, b: V, r: ..Number), a b r,
            Evex~Op(a, b, length(), rounding(r)),
            (a: Xmm, b: Xmm, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, rounding = mode),
        [
            (ADDPS, Addps, AVX512F, "EVEX.0F.W0 58 /r", ("avx512.add.ps.512")),
            (ADDPD, Addpd, AVX512F, "EVEX.66.0F.W1 58 /r", ("avx512.add.pd.512")),
            (SUBPS, Subps, AVX512F, "EVEX.0F.W0 5C /r", ("avx512.sub.ps.512")),
            (SUBPD, Subpd, AVX512F, "EVEX.66.0F.W1 5C /r", ("avx512.sub.pd.512")),
            (MULPS, Mulps, AVX512F, "EVEX.0F.W0 59 /r", ("avx512.mul.ps.512")),
            (MULPD, Mulpd, AVX512F, "EVEX.66.0F.W1 59 /r", ("avx512.mul.pd.512")),
            (DIVPS, Divps, AVX512F, "EVEX.0F.W0 5E /r", ("avx512.div.ps.512")),
            (DIVPD, Divpd, AVX512F, "EVEX.66.0F.W1 5E /r", ("avx512.div.pd.512")),
            (MINPS, Minps, AVX512F, "EVEX.0F.W0 5D /r", ("avx512.min.ps.512")),
            (MINPD, Minpd, AVX512F, "EVEX.66.0F.W1 5D /r", ("avx512.min.pd.512")),
            (MAXPS, Maxps, AVX512F, "EVEX.0F.W0 5F /r", ("avx512.max.ps.512")),
            (MAXPD, Maxpd, AVX512F, "EVEX.66.0F.W1 5F /r", ("avx512.max.pd.512")),
            (PERMILPS, Permilps, AVX512F, "EVEX.66.0F38.W0 0C /r", ("avx512.vpermilvar.ps.512")),
            (PERMILPD, Permilpd, AVX512F, "EVEX.66.0F38.W1 0D /r", ("avx512.vpermilvar.pd.512")),
            (PMULTISHIFTQB, Pmultishiftqb, VBMI, "EVEX.66.0F38.W1 83 /r", ("avx512.pmultishift.qb.": 128, 256, 512)),
            (PSLLVW, Psllvw, AVX512BW, "EVEX.66.0F38.W1 12 /r", ("avx512.psllv.w.": 128, 256, 512)),
            (PSRLVW, Psrlvw, AVX512BW, "EVEX.66.0F38.W1 10 /r", ("avx512.psrlv.w.": 128, 256, 512)),
            (PSRAVW, Psravw, AVX512BW, "EVEX.66.0F38.W1 11 /r", ("avx512.psrav.w.": 128, 256, 512)),
            (PSRAVQ, Psravq, AVX512F, "EVEX.66.0F38.W1 46 /r", ("avx512.psrav.q.": 128, 256, 512)),
            (PSRAQ, Psraq, AVX512F, "EVEX.66.0F.W1 E2 /r", ("avx512.psra.q.": 128, 256, 512)),
        ]),
        // Two vectors, under a mask.
        (false, (Mask, 0), Vector, Vector, (a: R, b: V, old: R, mask: Bits<V>, r: ..Number), a b old mask r,
            merging(governing(mask), old, Evex~Op(a, b, length(), rounding(r))),
            (a: Xmm, b: Xmm, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, rounding = mode),
        [
            (SCALEFPS, Scalefps, AVX512F, "EVEX.66.0F38.W0 2C /r", ("avx512.mask.scalef.ps.": 128, 256, 512)),
            (SCALEFPD, Scalefpd, AVX512F, "EVEX.66.0F38.W1 2C /r", ("avx512.mask.scalef.pd.": 128, 256, 512)),
        ]),
        // Two vectors and an immediate.
        (false, (Mask, 0), Vector, Vector, (a: V, b: V, n: Number, r: ..Number), a b n r,
            Evex~Op(a, b, n as u8, length(), rounding(r)),
            (a: Xmm, b: Xmm, n: u8, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, imm = n, rounding = mode),
        [
            (DBPSADBW, Dbpsadbw, AVX512BW, "EVEX.66.0F3A.W0 42 /r ib", ("avx512.dbpsadbw.": 128, 256, 512)),
        ]),
        // The same, under a mask.
        (false, (Mask, 0), Vector, Vector, (a: R, b: V, n: Number, old: R, mask: Bits<V>, r: ..Number),
            a b n old mask r,
            merging(governing(mask), old, Evex~Op(a, b, n as u8, length(), rounding(r))),
            (a: Xmm, b: Xmm, n: u8, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, imm = n, rounding = mode),
        [
            (RANGEPS, Rangeps, AVX512DQ, "EVEX.66.0F3A.W0 50 /r ib", ("avx512.mask.range.ps.": 128, 256, 512)),
            (RANGEPD, Rangepd, AVX512DQ, "EVEX.66.0F3A.W1 50 /r ib", ("avx512.mask.range.pd.": 128, 256, 512)),
        ]),
        // Three vectors.
        (false, (Mask, 0), Vector, Vector, (a: R, b: V, c: V, r: ..Number), a b c r,
            Evex~Op(a, b, c, length(), rounding(r)),
            (a: Xmm, b: Xmm, c: Xmm, length: Length, mode: u8), (d: Xmm = a),
            (code, bits = length.bits(), reg = d, vvvv = b, rm = c, rounding = mode),
        [
            (FMADD213PS, Fmadd213ps, AVX512F, "EVEX.66.0F38.W0 A8 /r", ("avx512.vfmadd.ps.512")),
            (FMADD213PD, Fmadd213pd, AVX512F, "EVEX.66.0F38.W1 A8 /r", ("avx512.vfmadd.pd.512")),
            (FMADDSUB213PS, Fmaddsub213ps, AVX512F, "EVEX.66.0F38.W0 A6 /r", ("avx512.vfmaddsub.ps.512")),
            (FMADDSUB213PD, Fmaddsub213pd, AVX512F, "EVEX.66.0F38.W1 A6 /r", ("avx512.vfmaddsub.pd.512")),
        ]),
        // The mending of special values, in each lane.
        (false, (Mask, 0), Vector, Vector, (a: R, b: R, c: V, n: Number, mask: Bits<V>, r: ..Number), a b c n mask r,
            merging(governing(mask), a, Evex~Op(a, b, c, n as u8, length(), rounding(r))),
            (a: Xmm, b: Xmm, c: Xmm, n: u8, length: Length, mode: u8), (d: Xmm = a),
            (code, bits = length.bits(), reg = d, vvvv = b, rm = c, imm = n, rounding = mode),
        [
            (FIXUPIMMPS, Fixupimmps, AVX512F, "EVEX.66.0F3A.W0 54 /r ib", ("avx512.mask.fixupimm.ps.": 128, 256, 512)),
            (FIXUPIMMPD, Fixupimmpd, AVX512F, "EVEX.66.0F3A.W1 54 /r ib", ("avx512.mask.fixupimm.pd.": 128, 256, 512)),
        ]),
        // The mending of special values, in the first lane.
        (true, (Mask, 0), Vector, Vector, (a: R, b: R, c: V, n: Number, mask: Bits<V>, r: ..Number), a b c n mask r,
            merging(governing(mask), a, Evex~Op(a, b, c, n as u8, length(), rounding(r))),
            (a: Xmm, b: Xmm, c: Xmm, n: u8, length: Length, mode: u8), (d: Xmm = a),
            (code, bits = length.bits(), reg = d, vvvv = b, rm = c, imm = n, rounding = mode),
        [
            (FIXUPIMMSS, Fixupimmss, AVX512F, "EVEX.LIG.66.0F3A.W0 55 /r ib", ("avx512.mask.fixupimm.ss")),
            (FIXUPIMMSD, Fixupimmsd, AVX512F, "EVEX.LIG.66.0F3A.W1 55 /r ib", ("avx512.mask.fixupimm.sd")),
        ]),
        // The first lanes, under the first bit of a mask. The other lanes are those of `a`.
        (true, (Mask, 0), Vector, Vector, (a: R, b: V, old: R, mask: i8, r: ..Number), a b old mask r,
            merging(governing(mask), old, Evex~Op(a, b, length(), rounding(r))),
            (a: Xmm, b: Xmm, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, rounding = mode),
        [
            (ADDSS, Addss, AVX512F, "EVEX.LIG.F3.0F.W0 58 /r", ("avx512.mask.add.ss.round")),
            (ADDSD, Addsd, AVX512F, "EVEX.LIG.F2.0F.W1 58 /r", ("avx512.mask.add.sd.round")),
            (SUBSS, Subss, AVX512F, "EVEX.LIG.F3.0F.W0 5C /r", ("avx512.mask.sub.ss.round")),
            (SUBSD, Subsd, AVX512F, "EVEX.LIG.F2.0F.W1 5C /r", ("avx512.mask.sub.sd.round")),
            (MULSS, Mulss, AVX512F, "EVEX.LIG.F3.0F.W0 59 /r", ("avx512.mask.mul.ss.round")),
            (MULSD, Mulsd, AVX512F, "EVEX.LIG.F2.0F.W1 59 /r", ("avx512.mask.mul.sd.round")),
            (DIVSS, Divss, AVX512F, "EVEX.LIG.F3.0F.W0 5E /r", ("avx512.mask.div.ss.round")),
            (DIVSD, Divsd, AVX512F, "EVEX.LIG.F2.0F.W1 5E /r", ("avx512.mask.div.sd.round")),
            (MINSS, Minss, AVX512F, "EVEX.LIG.F3.0F.W0 5D /r", ("avx512.mask.min.ss.round")),
            (MINSD, Minsd, AVX512F, "EVEX.LIG.F2.0F.W1 5D /r", ("avx512.mask.min.sd.round")),
            (MAXSS, Maxss, AVX512F, "EVEX.LIG.F3.0F.W0 5F /r", ("avx512.mask.max.ss.round")),
            (MAXSD, Maxsd, AVX512F, "EVEX.LIG.F2.0F.W1 5F /r", ("avx512.mask.max.sd.round")),
            (SQRTSS, Sqrtss, AVX512F, "EVEX.LIG.F3.0F.W0 51 /r", ("avx512.mask.sqrt.ss")),
            (SQRTSD, Sqrtsd, AVX512F, "EVEX.LIG.F2.0F.W1 51 /r", ("avx512.mask.sqrt.sd")),
            (CVTSS2SD, Cvtss2sd, AVX512F, "EVEX.LIG.F3.0F.W0 5A /r", ("avx512.mask.cvtss2sd.round")),
            (CVTSD2SS, Cvtsd2ss, AVX512F, "EVEX.LIG.F2.0F.W1 5A /r", ("avx512.mask.cvtsd2ss.round")),
            (GETEXPSS, Getexpss, AVX512F, "EVEX.LIG.66.0F38.W0 43 /r", ("avx512.mask.getexp.ss")),
            (GETEXPSD, Getexpsd, AVX512F, "EVEX.LIG.66.0F38.W1 43 /r", ("avx512.mask.getexp.sd")),
            (SCALEFSS, Scalefss, AVX512F, "EVEX.LIG.66.0F38.W0 2D /r", ("avx512.mask.scalef.ss")),
            (SCALEFSD, Scalefsd, AVX512F, "EVEX.LIG.66.0F38.W1 2D /r", ("avx512.mask.scalef.sd")),
            (RCP14SS, Rcp14ss, AVX512F, "EVEX.LIG.66.0F38.W0 4D /r", ("avx512.rcp14.ss")),
            (RCP14SD, Rcp14sd, AVX512F, "EVEX.LIG.66.0F38.W1 4D /r", ("avx512.rcp14.sd")),
            (RSQRT14SS, Rsqrt14ss, AVX512F, "EVEX.LIG.66.0F38.W0 4F /r", ("avx512.rsqrt14.ss")),
            (RSQRT14SD, Rsqrt14sd, AVX512F, "EVEX.LIG.66.0F38.W1 4F /r", ("avx512.rsqrt14.sd")),
        ]),
        // The same, with an immediate ahead of the mask.
        (true, (Mask, 0), Vector, Vector, (a: R, b: V, n: Number, old: R, mask: i8, r: ..Number), a b n old mask r,
            merging(governing(mask), old, Evex~Op(a, b, n as u8, length(), rounding(r))),
            (a: Xmm, b: Xmm, n: u8, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, imm = n, rounding = mode),
        [
            (GETMANTSS, Getmantss, AVX512F, "EVEX.LIG.66.0F3A.W0 27 /r ib", ("avx512.mask.getmant.ss")),
            (GETMANTSD, Getmantsd, AVX512F, "EVEX.LIG.66.0F3A.W1 27 /r ib", ("avx512.mask.getmant.sd")),
        ]),
        // The same, with an immediate after the mask.
        (true, (Mask, 0), Vector, Vector, (a: R, b: V, old: R, mask: i8, n: Number, r: ..Number), a b old mask n r,
            merging(governing(mask), old, Evex~Op(a, b, n as u8, length(), rounding(r))),
            (a: Xmm, b: Xmm, n: u8, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, imm = n, rounding = mode),
        [
            (RANGESS, Rangess, AVX512DQ, "EVEX.LIG.66.0F3A.W0 51 /r ib", ("avx512.mask.range.ss")),
            (RANGESD, Rangesd, AVX512DQ, "EVEX.LIG.66.0F3A.W1 51 /r ib", ("avx512.mask.range.sd")),
            (REDUCESS, Reducess, AVX512DQ, "EVEX.LIG.66.0F3A.W0 57 /r ib", ("avx512.mask.reduce.ss")),
            (REDUCESD, Reducesd, AVX512DQ, "EVEX.LIG.66.0F3A.W1 57 /r ib", ("avx512.mask.reduce.sd")),
            (RNDSCALESS, Rndscaless, AVX512F, "EVEX.LIG.66.0F3A.W0 0A /r ib", ("avx512.mask.rndscale.ss")),
            (RNDSCALESD, Rndscalesd, AVX512F, "EVEX.LIG.66.0F3A.W1 0B /r ib", ("avx512.mask.rndscale.sd")),
        ]),
        // Three scalars.
        (true, (Mask, 0), Float + Scalar, Float + Scalar, (a: R, b: V, c: V, r: ..Number), a b c r,
            Evex~Op(a, b, c, length(), rounding(r)),
            (a: Xmm, b: Xmm, c: Xmm, length: Length, mode: u8), (d: Xmm = a),
            (code, bits = length.bits(), reg = d, vvvv = b, rm = c, rounding = mode),
        [
            (FMADD213SS, Fmadd213ss, AVX512F, "EVEX.LIG.66.0F38.W0 A9 /r", ("avx512.vfmadd.f32")),
            (FMADD213SD, Fmadd213sd, AVX512F, "EVEX.LIG.66.0F38.W1 A9 /r", ("avx512.vfmadd.f64")),
        ]),
        // The first lane as an integer.
        (true, none, Int + Scalar, Vector, (a: V, r: ..Number), a r,
            Evex~Op(a, length(), rounding(r)),
            (a: Xmm, length: Length, mode: u8), (d: Gpr),
            (code, bits = length.bits(), reg = d, rm = a, rounding = mode),
        [
            (CVTSS2SI32, Cvtss2si32, AVX512F, "EVEX.LIG.F3.0F.W0 2D /r", ("avx512.vcvtss2si32")),
            (CVTSS2SI64, Cvtss2si64, AVX512F, "EVEX.LIG.F3.0F.W1 2D /r", ("avx512.vcvtss2si64")),
            (CVTTSS2SI32, Cvttss2si32, AVX512F, "EVEX.LIG.F3.0F.W0 2C /r", ("avx512.cvttss2si")),
            (CVTTSS2SI64, Cvttss2si64, AVX512F, "EVEX.LIG.F3.0F.W1 2C /r", ("avx512.cvttss2si64")),
            (CVTSS2USI32, Cvtss2usi32, AVX512F, "EVEX.LIG.F3.0F.W0 79 /r", ("avx512.vcvtss2usi32")),
            (CVTSS2USI64, Cvtss2usi64, AVX512F, "EVEX.LIG.F3.0F.W1 79 /r", ("avx512.vcvtss2usi64")),
            (CVTTSS2USI32, Cvttss2usi32, AVX512F, "EVEX.LIG.F3.0F.W0 78 /r", ("avx512.cvttss2usi")),
            (CVTTSS2USI64, Cvttss2usi64, AVX512F, "EVEX.LIG.F3.0F.W1 78 /r", ("avx512.cvttss2usi64")),
            (CVTSD2SI32, Cvtsd2si32, AVX512F, "EVEX.LIG.F2.0F.W0 2D /r", ("avx512.vcvtsd2si32")),
            (CVTSD2SI64, Cvtsd2si64, AVX512F, "EVEX.LIG.F2.0F.W1 2D /r", ("avx512.vcvtsd2si64")),
            (CVTTSD2SI32, Cvttsd2si32, AVX512F, "EVEX.LIG.F2.0F.W0 2C /r", ("avx512.cvttsd2si")),
            (CVTTSD2SI64, Cvttsd2si64, AVX512F, "EVEX.LIG.F2.0F.W1 2C /r", ("avx512.cvttsd2si64")),
            (CVTSD2USI32, Cvtsd2usi32, AVX512F, "EVEX.LIG.F2.0F.W0 79 /r", ("avx512.vcvtsd2usi32")),
            (CVTSD2USI64, Cvtsd2usi64, AVX512F, "EVEX.LIG.F2.0F.W1 79 /r", ("avx512.vcvtsd2usi64")),
            (CVTTSD2USI32, Cvttsd2usi32, AVX512F, "EVEX.LIG.F2.0F.W0 78 /r", ("avx512.cvttsd2usi")),
            (CVTTSD2USI64, Cvttsd2usi64, AVX512F, "EVEX.LIG.F2.0F.W1 78 /r", ("avx512.cvttsd2usi64")),
        ]),
        // An integer into the first lane.
        (true, none, Vector, Int + Scalar, (a: R, b: V, r: ..Number), a b r,
            Evex~Op(a, b, length(), rounding(r)),
            (a: Xmm, b: Gpr, length: Length, mode: u8), (d: Xmm),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, rounding = mode),
        [
            (CVTSI2SS32, Cvtsi2ss32, AVX512F, "EVEX.LIG.F3.0F.W0 2A /r", ("avx512.cvtsi2ss32")),
            (CVTSI2SS64, Cvtsi2ss64, AVX512F, "EVEX.LIG.F3.0F.W1 2A /r", ("avx512.cvtsi2ss64")),
            (CVTSI2SD64, Cvtsi2sd64, AVX512F, "EVEX.LIG.F2.0F.W1 2A /r", ("avx512.cvtsi2sd64")),
            (CVTUSI2SS32, Cvtusi2ss32, AVX512F, "EVEX.LIG.F3.0F.W0 7B /r", ("avx512.cvtusi2ss")),
            (CVTUSI2SS64, Cvtusi2ss64, AVX512F, "EVEX.LIG.F3.0F.W1 7B /r", ("avx512.cvtusi642ss")),
            (CVTUSI2SD64, Cvtusi2sd64, AVX512F, "EVEX.LIG.F2.0F.W1 7B /r", ("avx512.cvtusi642sd")),
        ]),
        // What gives a mask.
        (false, (Mask, 0), Int + Vector, Vector, (a: V, b: V, n: Number, mask: R, r: ..Number), a b n mask r,
            zeroing(governing(mask), Evex~Op(a, b, n as u8, length(), rounding(r))),
            (a: Xmm, b: Xmm, n: u8, length: Length, mode: u8), (d: Mask),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, imm = n, rounding = mode),
        [
            (CMPPS, Cmpps, AVX512F, "EVEX.0F.W0 C2 /r ib", ("avx512.mask.cmp.ps.": 128, 256, 512)),
            (CMPPD, Cmppd, AVX512F, "EVEX.66.0F.W1 C2 /r ib", ("avx512.mask.cmp.pd.": 128, 256, 512)),
        ]),
        // The classes of each lane.
        (false, (Mask, 0), Int + Vector, Vector, (a: V, n: Number, r: ..Number), a n r,
            Evex~Op(a, n as u8, length(), rounding(r)),
            (a: Xmm, n: u8, length: Length, mode: u8), (d: Mask),
            (code, bits = length.bits(), reg = d, rm = a, imm = n, rounding = mode),
        [
            (FPCLASSPS, Fpclassps, AVX512DQ, "EVEX.66.0F3A.W0 66 /r ib", ("avx512.fpclass.ps.": 128, 256, 512)),
            (FPCLASSPD, Fpclasspd, AVX512DQ, "EVEX.66.0F3A.W1 66 /r ib", ("avx512.fpclass.pd.": 128, 256, 512)),
        ]),
        // Bits by their numbers.
        (false, (Mask, 0), Int + Vector, Vector, (a: V, b: V, r: ..Number), a b r,
            Evex~Op(a, b, length(), rounding(r)),
            (a: Xmm, b: Xmm, length: Length, mode: u8), (d: Mask),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, rounding = mode),
        [
            (PSHUFBITQMB, Pshufbitqmb, BITALG, "EVEX.66.0F38.W0 8F /r", ("avx512.vpshufbitqmb.": 128, 256, 512)),
        ]),
        // A comparison of the first lanes, as an integer.
        (true, (Mask, 0), Int + Scalar, Vector, (a: V, b: V, n: Number, mask: i8, r: ..Number), a b n mask r,
            FromMask16(zeroing(governing(mask), Evex~Op(a, b, n as u8, length(), rounding(r)))),
            (a: Xmm, b: Xmm, n: u8, length: Length, mode: u8), (d: Mask),
            (code, bits = length.bits(), reg = d, vvvv = a, rm = b, imm = n, rounding = mode),
        [
            (CMPSS, Cmpss, AVX512F, "EVEX.LIG.F3.0F.W0 C2 /r ib", ("avx512.mask.cmp.ss")),
            (CMPSD, Cmpsd, AVX512F, "EVEX.LIG.F2.0F.W1 C2 /r ib", ("avx512.mask.cmp.sd")),
        ]),
        // The classes of the first lane, as an integer.
        (true, (Mask, 0), Int + Scalar, Vector, (a: V, n: Number, mask: i8, r: ..Number), a n mask r,
            FromMask16(zeroing(governing(mask), Evex~Op(a, n as u8, length(), rounding(r)))),
            (a: Xmm, n: u8, length: Length, mode: u8), (d: Mask),
            (code, bits = length.bits(), reg = d, rm = a, imm = n, rounding = mode),
        [
            (FPCLASSSS, Fpclassss, AVX512DQ, "EVEX.LIG.66.0F3A.W0 67 /r ib", ("avx512.mask.fpclass.ss")),
            (FPCLASSSD, Fpclasssd, AVX512DQ, "EVEX.LIG.66.0F3A.W1 67 /r ib", ("avx512.mask.fpclass.sd")),
        ]),
    ]
    reusing [
        // The zeroing forms of the mending.
        (false, Vector, Vector, (a: R, b: R, c: V, n: Number, mask: Bits<V>, r: ..Number), a b c n mask r,
            zeroing(governing(mask), Evex~Op(a, b, c, n as u8, length(), rounding(r))),
        [
            (FIXUPIMMPS_ZEROING, Fixupimmps, AVX512F, ("avx512.maskz.fixupimm.ps.": 128, 256, 512)),
            (FIXUPIMMPD_ZEROING, Fixupimmpd, AVX512F, ("avx512.maskz.fixupimm.pd.": 128, 256, 512)),
        ]),
        // The zeroing forms of the mending of the first lane.
        (true, Vector, Vector, (a: R, b: R, c: V, n: Number, mask: Bits<V>, r: ..Number), a b c n mask r,
            zeroing(governing(mask), Evex~Op(a, b, c, n as u8, length(), rounding(r))),
        [
            (FIXUPIMMSS_ZEROING, Fixupimmss, AVX512F, ("avx512.maskz.fixupimm.ss")),
            (FIXUPIMMSD_ZEROING, Fixupimmsd, AVX512F, ("avx512.maskz.fixupimm.sd")),
        ]),
        // A comparison of the first lanes with no mask.
        (true, Int + Scalar, Vector, (a: V, b: V, n: Number, r: ..Number), a b n r,
            FromMask16(Evex~Op(a, b, n as u8, length(), rounding(r))),
        [
            (COMISS, Cmpss, AVX512F, ("avx512.vcomi.ss")),
            (COMISD, Cmpsd, AVX512F, ("avx512.vcomi.sd")),
        ]),
        // A shift by an integer.
        (false, Vector, Int + Scalar, (a: R, count: V, r: ..Number), a count r,
            Evex~Op(a, ToXmm32(count), length(), rounding(r)),
        [
            (PSRAQI, Psraq, AVX512F, ("avx512.psrai.q.": 128, 256, 512)),
        ]),
    ]
    narrowing [
        (PMOVWB, Pmovwb, AVX512BW, 2, "30 /r", ("avx512.mask.pmov.wb.": 128), "avx512.mask.pmov.wb.mem."),
        (PMOVDB, Pmovdb, AVX512F, 4, "31 /r", ("avx512.mask.pmov.db.": 128, 256, 512), "avx512.mask.pmov.db.mem."),
        (PMOVQB, Pmovqb, AVX512F, 8, "32 /r", ("avx512.mask.pmov.qb.": 128, 256, 512), "avx512.mask.pmov.qb.mem."),
        (PMOVDW, Pmovdw, AVX512F, 2, "33 /r", ("avx512.mask.pmov.dw.": 128, 256, 512), "avx512.mask.pmov.dw.mem."),
        (PMOVQW, Pmovqw, AVX512F, 4, "34 /r", ("avx512.mask.pmov.qw.": 128, 256, 512), "avx512.mask.pmov.qw.mem."),
        (PMOVQD, Pmovqd, AVX512F, 2, "35 /r", ("avx512.mask.pmov.qd.": 128), "avx512.mask.pmov.qd.mem."),
        (PMOVSWB, Pmovswb, AVX512BW, 2, "20 /r", ("avx512.mask.pmovs.wb.": 128, 256, 512), "avx512.mask.pmovs.wb.mem."),
        (PMOVSDB, Pmovsdb, AVX512F, 4, "21 /r", ("avx512.mask.pmovs.db.": 128, 256, 512), "avx512.mask.pmovs.db.mem."),
        (PMOVSQB, Pmovsqb, AVX512F, 8, "22 /r", ("avx512.mask.pmovs.qb.": 128, 256, 512), "avx512.mask.pmovs.qb.mem."),
        (PMOVSDW, Pmovsdw, AVX512F, 2, "23 /r", ("avx512.mask.pmovs.dw.": 128, 256, 512), "avx512.mask.pmovs.dw.mem."),
        (PMOVSQW, Pmovsqw, AVX512F, 4, "24 /r", ("avx512.mask.pmovs.qw.": 128, 256, 512), "avx512.mask.pmovs.qw.mem."),
        (PMOVSQD, Pmovsqd, AVX512F, 2, "25 /r", ("avx512.mask.pmovs.qd.": 128, 256, 512), "avx512.mask.pmovs.qd.mem."),
        (
            PMOVUSWB, Pmovuswb, AVX512BW, 2, "10 /r", ("avx512.mask.pmovus.wb.": 128, 256, 512),
            "avx512.mask.pmovus.wb.mem.",
        ),
        (
            PMOVUSDB, Pmovusdb, AVX512F, 4, "11 /r", ("avx512.mask.pmovus.db.": 128, 256, 512),
            "avx512.mask.pmovus.db.mem.",
        ),
        (
            PMOVUSQB, Pmovusqb, AVX512F, 8, "12 /r", ("avx512.mask.pmovus.qb.": 128, 256, 512),
            "avx512.mask.pmovus.qb.mem.",
        ),
        (
            PMOVUSDW, Pmovusdw, AVX512F, 2, "13 /r", ("avx512.mask.pmovus.dw.": 128, 256, 512),
            "avx512.mask.pmovus.dw.mem.",
        ),
        (
            PMOVUSQW, Pmovusqw, AVX512F, 4, "14 /r", ("avx512.mask.pmovus.qw.": 128, 256, 512),
            "avx512.mask.pmovus.qw.mem.",
        ),
        (
            PMOVUSQD, Pmovusqd, AVX512F, 2, "15 /r", ("avx512.mask.pmovus.qd.": 128, 256, 512),
            "avx512.mask.pmovus.qd.mem.",
        ),
    ]
    accumulating [
        (PDPBUSD, Pdpbusd, VNNI, AVXVNNI, "W0 50 /r", ("avx512.vpdpbusd.": 128, 256, 512)),
        (PDPBUSDS, Pdpbusds, VNNI, AVXVNNI, "W0 51 /r", ("avx512.vpdpbusds.": 128, 256, 512)),
        (PDPWSSD, Pdpwssd, VNNI, AVXVNNI, "W0 52 /r", ("avx512.vpdpwssd.": 128, 256, 512)),
        (PDPWSSDS, Pdpwssds, VNNI, AVXVNNI, "W0 53 /r", ("avx512.vpdpwssds.": 128, 256, 512)),
        (PMADD52LUQ, Pmadd52luq, IFMA, AVXIFMA, "W1 B4 /r", ("avx512.vpmadd52l.uq.": 128, 256, 512)),
        (PMADD52HUQ, Pmadd52huq, IFMA, AVXIFMA, "W1 B5 /r", ("avx512.vpmadd52h.uq.": 128, 256, 512)),
    ]
}
