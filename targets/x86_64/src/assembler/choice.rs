//! The choice among the forms that take the operands: the oldest encoding, and in that the fewest bytes.

use super::forms::{self, Encoding};
use super::mnemonics::Reading;
use super::operand::{MAX_OPERANDS, Memory, Operand, Operands, Value};
use super::prefixes::Prefixes;
use crate::emit::jumps;
use arrayvec::ArrayVec;
use gisel::native::assembler::{Assembler, Operator};
use gisel::{Error, Result};
use iced_x86::{Code, CpuidFeature, EncodingKind, Mnemonic, OpCodeOperandKind as Slot, Register};

/// The extensions whose VEX forms came after the EVEX ones, and have to be asked for.
const LATE_VEX: [CpuidFeature; 3] = [CpuidFeature::AVX_VNNI, CpuidFeature::AVX_IFMA, CpuidFeature::AVX_NE_CONVERT];

type List = ArrayVec<Operand, MAX_OPERANDS>;

/// The ways in which the tables may list what the text gives as `operands`.
fn spellings(reading: &Reading, operands: &Operands) -> Vec<List> {
    use Mnemonic::*;
    use Operand::Register as In;
    let mut given = operands.list.clone();
    if let Some(predicate) = reading.predicate
        && given.try_push(Operand::Immediate(Value::number(predicate.into()))).is_err()
    {
        return Vec::new();
    }
    let widened = |at: usize, widen: fn(Register) -> Register| {
        let mut all = given.clone();
        if let Some(In(register)) = all.get_mut(at).filter(|own| matches!(own, In(own) if own.is_gpr())) {
            *register = widen(*register);
        }
        all
    };
    let other: List = match (reading.mnemonic(), &given[..]) {
        (Xchg | Test, &[a, b]) => [b, a].into_iter().collect(),
        (Imul, &[a @ In(_), factor @ Operand::Immediate(_)]) => [a, a, factor].into_iter().collect(),
        (Blendvps | Blendvpd | Pblendvb | Sha256rnds2, &[a, b, In(Register::XMM0)]) => [a, b].into_iter().collect(),
        (Tpause | Umwait, &[a, In(Register::EDX), In(Register::EAX)]) => [a].into_iter().collect(),
        (Hreset, &[a, In(Register::EAX)]) => [a].into_iter().collect(),
        (Fadd | Fmul | Faddp | Fmulp, &[In(Register::ST0), b @ In(_)]) => [b, In(Register::ST0)].into_iter().collect(),
        (Fxch, &[a @ In(_), In(Register::ST0)]) => [a].into_iter().collect(),
        (Lar | Lsl, &[In(a), In(_)]) if a.is_gpr64() => widened(1, Register::full_register),
        (Lar | Lsl, _) => widened(1, Register::full_register32),
        (Lldt | Ltr | Lmsw | Verr | Verw, _) => widened(0, Register::full_register32),
        // These name the registers that they always use.
        (Monitor | Monitorx | Mwait | Mwaitx | Invlpga | Invlpgb | Clzero | Skinit, all)
        | (Vmrun | Vmload | Vmsave | Pvalidate | Rmpadjust | Rmpupdate | Rmpquery | Psmash, all)
            if all.iter().all(|own| matches!(own, In(own) if own.is_gpr())) =>
        {
            List::new()
        }
        _ => return vec![given],
    };
    vec![given, other]
}

/// Whether `code` is one that `reading` and the hints allow, whatever its operands are.
fn is_candidate(code: Code, reading: &Reading, prefixes: &Prefixes, operands: &Operands) -> bool {
    let (form, slots) = (code.op_code(), code.op_code().op_kinds());
    let is_far = code.is_jmp_far_indirect() || code.is_call_far_indirect();
    let has_far_size = operands.memory().is_some_and(|own| matches!(own.size, Some(4 | 6 | 10)));
    let is_direct = matches!(operands.list[..], [Operand::Memory(Memory { is_bare: true, .. })]);
    let is_eax = |own: &Operand| matches!(own, Operand::Register(Register::EAX));
    let has_short_address = operands.list.first().is_some_and(is_eax);
    prefixes.encoding.is_none_or(|wanted| wanted == form.encoding())
        && is_far == (reading.is_far || is_far && has_far_size)
        && !(is_direct && (code.is_jmp_near_indirect() || code.is_call_near_indirect()))
        && reading.is_below_top.is_none_or(|is_below| is_below == (slots[0] == Slot::sti_opcode))
        && (!reading.is_absolute || slots.iter().any(|own| matches!(own, Slot::imm64 | Slot::mem_offs)))
        && !(has_short_address && form.op_count() == 0 && form.address_size() == 64)
        // That one is `nop`, which does not clear the upper half.
        && !(code == Code::Xchg_r32_EAX && operands.list.iter().all(is_eax))
}

/// The lower, the better.
fn rank(encoding: &Encoding, prefixes: &Prefixes) -> impl Ord + use<> {
    let form = encoding.code.op_code();
    let age = match form.encoding() {
        EncodingKind::EVEX => 1,
        _ if encoding.code.cpuid_features().iter().any(|own| LATE_VEX.contains(own)) => 2,
        _ => 0,
    };
    let is_store = (Slot::r8_or_mem..=Slot::k_or_mem).contains(&form.op0_kind());
    let has_long_immediate = form.op_kinds().iter().any(|own| matches!(own, Slot::imm16 | Slot::imm32));
    (age, prefixes.is_store.is_some_and(|wanted| wanted != is_store), encoding.bytes.len(), has_long_immediate)
}

/// Drops the forms of an unusual size, where the text leaves the size open and the instruction has a usual one.
fn keep_usual_size(all: &mut Vec<Encoding>, is_intel: bool) -> Result<()> {
    use Mnemonic::*;
    let Some(first) = all.first() else { return Ok(()) };
    let usual = match first.code.mnemonic() {
        Cvtsi2ss | Cvtsi2sd | Vcvtsi2ss | Vcvtsi2sd | Vcvtsi2sh | Vcvtusi2ss | Vcvtusi2sd | Vcvtusi2sh if !is_intel => {
            4
        }
        Nop | Ptwrite => 4,
        Call | Jmp if first.code.op_code().op0_kind() == Slot::mem => 6,
        Push | Pop | Call | Jmp => 8,
        Fldenv | Fnstenv | Fstenv => 28,
        Frstor | Fnsave | Fsave => 108,
        _ => usize::MAX,
    };
    if all.iter().any(|own| own.accessed == usual) {
        all.retain(|own| own.accessed == usual);
    } else if all.iter().any(|own| own.accessed != first.accessed) {
        let help = if is_intel { "write it as in `dword ptr`" } else { "give the name a suffix, as in `addl`" };
        return Err(Error::invalid("the size of its memory operand is not given").with_help(help));
    }
    if all.iter().any(|own| own.code.op_code().operand_size() != 16) {
        all.retain(|own| own.code.op_code().operand_size() != 16);
    }
    Ok(())
}

pub fn assemble(a: &mut Assembler, prefixes: &Prefixes, readings: &[Reading], operands: &Operands) -> Result<()> {
    const INT3: u8 = 0xcc;
    if let (Mnemonic::Int, [Operand::Immediate(Value { known: Some(3), .. })]) =
        (readings[0].mnemonic(), &operands.list[..])
    {
        return a.instruction(&prefixes.around(&[INT3]), &[]);
    }
    let mut all = Vec::new();
    for reading in readings {
        for given in spellings(reading, operands) {
            let candidates = reading.codes.iter().filter(|&&code| is_candidate(code, reading, prefixes, operands));
            all.extend(candidates.filter_map(|&code| forms::encode(code, reading, prefixes, operands, &given)));
        }
        // A string instruction with no size in its name has a reading for each, which must not all fit.
        if all.first().is_some_and(|first| !first.code.is_string_instruction()) {
            break;
        }
    }
    keep_usual_size(&mut all, a.is_second_syntax)?;
    let best = all.into_iter().min_by_key(|own| rank(own, prefixes));
    append(a, prefixes, best.ok_or_else(|| Error::invalid("this instruction has no form with such operands"))?)
}

fn append(a: &mut Assembler, prefixes: &Prefixes, Encoding { code, bytes, holes, target, .. }: Encoding) -> Result<()> {
    const NEAR_JUMP: u8 = 0xe9;
    const NEAR_BRANCH: [u8; 2] = [0x0f, 0x80];
    if let Some(target) = target.filter(|_| code.is_jmp_short() || code.is_jcc_short()) {
        let kind = if code.is_jmp_short() { jumps::ALWAYS } else { code.op_code().op_code() % jumps::ALWAYS };
        a.bytes(&prefixes.alone())?;
        if prefixes.displacement != Some(4) {
            a.jump(kind, target.expression);
            return Ok(());
        }
        a.bytes(&if code.is_jmp_short() {
            vec![NEAR_JUMP]
        } else {
            vec![NEAR_BRANCH[0], NEAR_BRANCH[1] + kind as u8]
        })?;
        let distance = a.binary(Operator::Subtract, target.expression, 4.into())?;
        return a.instruction(&[0; 4], &[(0, super::relocations::branch(4), distance)]);
    }
    let (mut bytes, mut open) = (prefixes.around(&bytes), Vec::new());
    for (from_end, hole, value) in holes {
        let (at, size) = (bytes.len() - from_end, usize::from(hole.size));
        let known = value.known.filter(|_| !hole.is_relative);
        bytes[at..at + size].copy_from_slice(&known.unwrap_or(0).to_le_bytes()[..size]);
        if known.is_none() {
            let to_end = if hole.is_relative { from_end as i64 } else { 0 };
            open.push((at, hole, a.binary(Operator::Add, value.expression, (-to_end).into())?));
        }
    }
    a.instruction(&bytes, &open)
}
