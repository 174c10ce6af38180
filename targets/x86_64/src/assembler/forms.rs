//! Whether one form of an instruction takes the operands, and its bytes if it does.

use super::mnemonics::Reading;
use super::operand::{MAX_OPERANDS, Memory, Operand, Operands, Value};
use super::prefixes::Prefixes;
use super::relocations::{self, RELAXABLE, RELAXABLE_WITH_REX};
use arrayvec::ArrayVec;
use gisel::native::assembler::Hole;
use iced_x86::{
    Code, EncodingKind, Instruction, Mnemonic, OpCodeInfo, OpCodeOperandKind as Slot, OpKind, Register, RoundingControl,
};

/// A form that has taken the operands.
pub struct Encoding {
    pub code: Code,
    pub bytes: Vec<u8>,
    /// Each with its distance from the end. The values of those that are relative are measured from the end too.
    pub holes: ArrayVec<(usize, Hole, Value), 2>,
    /// The size of the memory that it accesses.
    pub accessed: usize,
    /// Where it goes, if it is a direct branch.
    pub target: Option<Value>,
}

/// The registers that `slot` takes, and whether it takes memory.
fn class(slot: Slot) -> (fn(Register) -> bool, bool) {
    use Slot::*;
    match slot {
        mem | mem_offs | mem_mpx | mem_mib | sibmem => (|_| false, true),
        mem_vsib32x | mem_vsib64x | mem_vsib32y | mem_vsib64y | mem_vsib32z | mem_vsib64z => (|_| false, true),
        r8_or_mem | r8_reg | r8_opcode => (Register::is_gpr8, slot == r8_or_mem),
        r16_or_mem | r16_reg | r16_reg_mem | r16_rm | r16_opcode => (Register::is_gpr16, slot == r16_or_mem),
        r32_or_mem | r32_or_mem_mpx => (Register::is_gpr32, true),
        r32_reg | r32_reg_mem | r32_rm | r32_opcode | r32_vvvv => (Register::is_gpr32, false),
        r64_or_mem | r64_or_mem_mpx => (Register::is_gpr64, true),
        r64_reg | r64_reg_mem | r64_rm | r64_opcode | r64_vvvv => (Register::is_gpr64, false),
        mm_or_mem | mm_reg | mm_rm => (Register::is_mm, slot == mm_or_mem),
        xmm_or_mem | xmm_reg | xmm_rm | xmm_vvvv | xmmp3_vvvv | xmm_is4 | xmm_is5 => {
            (Register::is_xmm, slot == xmm_or_mem)
        }
        ymm_or_mem | ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | ymm_is5 => (Register::is_ymm, slot == ymm_or_mem),
        zmm_or_mem | zmm_reg | zmm_rm | zmm_vvvv | zmmp3_vvvv => (Register::is_zmm, slot == zmm_or_mem),
        k_or_mem | k_reg | kp1_reg | k_rm | k_vvvv => (Register::is_k, slot == k_or_mem),
        bnd_or_mem_mpx | bnd_reg => (Register::is_bnd, slot == bnd_or_mem_mpx),
        tmm_reg | tmm_rm | tmm_vvvv => (Register::is_tmm, false),
        seg_reg => (Register::is_segment_register, false),
        cr_reg => (Register::is_cr, false),
        dr_reg => (Register::is_dr, false),
        sti_opcode => (Register::is_st, false),
        _ => (|_| false, false),
    }
}

/// The one operand that `slot` takes, if it takes no other. The text may leave that out.
fn implied(slot: Slot) -> Option<Operand> {
    let at = |base| Some(Operand::Memory(Memory { base, ..Memory::at(Value::number(0)) }));
    Some(Operand::Register(match slot {
        Slot::seg_rSI => return at(Register::RSI),
        Slot::es_rDI | Slot::seg_rDI => return at(Register::RDI),
        Slot::seg_rBX_al => return at(Register::RBX),
        Slot::imm8_const_1 => return Some(Operand::Immediate(Value::number(1))),
        Slot::al => Register::AL,
        Slot::ax => Register::AX,
        Slot::eax => Register::EAX,
        Slot::rax => Register::RAX,
        Slot::cl => Register::CL,
        Slot::dx => Register::DX,
        Slot::st0 => Register::ST0,
        Slot::fs => Register::FS,
        Slot::gs => Register::GS,
        _ => return None,
    }))
}

fn is_branch(slot: Slot) -> bool {
    matches!(slot, Slot::br64_1 | Slot::br64_4 | Slot::xbegin_4)
}

/// An operand for each slot of `form`, with those that the text leaves out.
fn complete(form: &OpCodeInfo, given: &[Operand]) -> Option<ArrayVec<Operand, MAX_OPERANDS>> {
    use Mnemonic::*;
    let (slots, mnemonic) = (form.op_kinds(), form.mnemonic());
    if slots.len() <= given.len() {
        return (slots.len() == given.len()).then(|| given.iter().copied().collect());
    }
    let is_string = form.code().is_string_instruction();
    let may_omit = |slot: Slot| match slot {
        Slot::al | Slot::ax | Slot::eax => is_string || matches!(mnemonic, In | Out | Fnstsw | Fstsw),
        Slot::rax => is_string,
        Slot::seg_rSI | Slot::es_rDI | Slot::dx => is_string && given.is_empty(),
        Slot::cl => matches!(mnemonic, Shld | Shrd),
        // With one operand, an instruction that pops writes to that one, and any other to the top.
        Slot::st0 => slots[0] == Slot::st0 || format!("{mnemonic:?}").ends_with('p'),
        Slot::sti_opcode => given.is_empty() && !matches!(mnemonic, Fadd | Fmul | Fsub | Fsubr | Fdiv | Fdivr),
        Slot::seg_rDI | Slot::seg_rBX_al | Slot::imm8_const_1 => true,
        _ => false,
    };
    let mut given = given.iter().copied();
    let supply = |&slot: &Slot| match slot {
        Slot::sti_opcode if may_omit(slot) => Some(Operand::Register(Register::ST1)),
        _ if may_omit(slot) => implied(slot),
        _ => given.next(),
    };
    slots.iter().map(supply).collect::<Option<_>>().filter(|_| given.next().is_none())
}

/// The kind of the immediate in `slot`, its size in bytes, and the size of the operation that it is extended to.
fn immediate_kind(slot: Slot) -> Option<(OpKind, u8, u8)> {
    Some(match slot {
        Slot::imm8 | Slot::imm8_const_1 | Slot::imm4_m2z => (OpKind::Immediate8, 1, 1),
        Slot::imm16 => (OpKind::Immediate16, 2, 2),
        Slot::imm32 => (OpKind::Immediate32, 4, 4),
        Slot::imm64 => (OpKind::Immediate64, 8, 8),
        Slot::imm8sex16 => (OpKind::Immediate8to16, 1, 2),
        Slot::imm8sex32 => (OpKind::Immediate8to32, 1, 4),
        Slot::imm8sex64 => (OpKind::Immediate8to64, 1, 8),
        Slot::imm32sex64 => (OpKind::Immediate32to64, 4, 8),
        _ => return None,
    })
}

/// `number` as a signed one of `bytes` bytes, if it fits those with or without a sign.
fn wrapped(number: i64, bytes: u8) -> Option<i64> {
    let unused = i64::BITS - 8 * u32::from(bytes);
    Hole::data(bytes).holds(number).then_some(number << unused >> unused)
}

/// One form, while it takes its operands.
struct Attempt<'a> {
    form: &'static OpCodeInfo,
    reading: &'a Reading,
    prefixes: &'a Prefixes,
    operands: &'a Operands,
    instruction: Instruction,
    immediates: usize,
    /// The hole and the value of the displacement and of the first immediate, where the encoder cannot write those.
    displacement: Option<(Hole, Value)>,
    immediate: Option<(Hole, Value)>,
    accessed: usize,
    target: Option<Value>,
}

impl Attempt<'_> {
    fn take(&mut self, at: u32, slot: Slot, operand: Operand) -> Option<()> {
        match (operand, implied(slot)) {
            (Operand::Register(register), fixed) => {
                let is_fixed = matches!(fixed, Some(Operand::Register(own)) if own == register);
                (is_fixed || class(slot).0(register)).then_some(())?;
                self.instruction.try_set_op_register(at, register).ok()
            }
            (Operand::Immediate(value) | Operand::Memory(Memory { offset: value, is_bare: true, .. }), _)
                if is_branch(slot) =>
            {
                self.target = Some(value);
                self.instruction.try_set_op_kind(at, OpKind::NearBranch64).ok()
            }
            (Operand::Immediate(value), _) => self.take_immediate(at, slot, value),
            // The port of `in` and `out` may be written as an address.
            (Operand::Memory(Memory { base: Register::DX, .. }), Some(port)) if slot == Slot::dx => {
                self.take(at, slot, port)
            }
            (Operand::Memory(memory), Some(Operand::Memory(usual))) => self.take_string(at, slot, memory, usual.base),
            (Operand::Memory(memory), _) if class(slot).1 => self.take_memory(at, slot, memory),
            _ => None,
        }
    }

    fn take_immediate(&mut self, at: u32, slot: Slot, value: Value) -> Option<()> {
        let (mut kind, size, extended) = immediate_kind(slot)?;
        let hole = Hole { is_signed: size < extended, ..Hole::data(size) };
        let number = match value.known {
            Some(number) => wrapped(number, extended).filter(|&number| hole.holds(number))?,
            // What is not known yet gets the longest form, short of the one that `movabs` asks for.
            None if size == 1 && slot != Slot::imm8 || size == 8 && !self.reading.is_absolute => return None,
            None if self.immediates > 0 => return None,
            None => {
                self.immediate = Some((hole, value));
                0
            }
        };
        let is_allowed = match slot {
            Slot::imm8_const_1 => number == 1,
            Slot::imm4_m2z => (0..16).contains(&number),
            _ => true,
        };
        is_allowed.then_some(())?;
        if self.immediates > 0 {
            kind = OpKind::Immediate8_2nd;
        }
        self.immediates += 1;
        self.instruction
            .try_set_op_kind(at, kind)
            .and_then(|()| self.instruction.try_set_immediate_i64(at, number))
            .ok()
    }

    /// Takes an operand whose address is always in the `usual` register, or in its low half.
    fn take_string(&mut self, at: u32, slot: Slot, memory: Memory, usual: Register) -> Option<()> {
        let is_short = memory.base == usual.full_register32();
        let index = if slot == Slot::seg_rBX_al { Register::AL } else { Register::None };
        let is_usual = (is_short || memory.base == usual) && [Register::None, index].contains(&memory.index);
        (is_usual && memory.offset.known == Some(0)).then_some(())?;
        let kinds = match slot {
            Slot::seg_rSI => [OpKind::MemorySegRSI, OpKind::MemorySegESI],
            Slot::seg_rDI => [OpKind::MemorySegRDI, OpKind::MemorySegEDI],
            Slot::es_rDI => [OpKind::MemoryESRDI, OpKind::MemoryESEDI],
            _ => {
                self.instruction.set_memory_base(memory.base);
                self.instruction.set_memory_index(index);
                [OpKind::Memory; 2]
            }
        };
        match memory.segment {
            Register::None => {}
            segment if segment == if slot == Slot::es_rDI { Register::ES } else { Register::DS } => {}
            _ if slot == Slot::es_rDI => return None,
            segment => self.instruction.set_segment_prefix(segment),
        }
        self.accessed = self.form.memory_size().size();
        memory.size.is_none_or(|size| size == self.accessed).then_some(())?;
        self.instruction.try_set_op_kind(at, kinds[usize::from(is_short)]).ok()
    }

    fn take_memory(&mut self, at: u32, slot: Slot, memory: Memory) -> Option<()> {
        let Memory { segment, base, index, scale, offset, size, .. } = memory;
        let whole = self.form.memory_size().size();
        self.accessed = match self.operands.broadcast {
            Some(_) if !self.form.can_broadcast() => return None,
            Some(lanes) => {
                Some(self.form.broadcast_memory_size().size()).filter(|each| [0, whole / each].contains(&lanes))?
            }
            None => whole,
        };
        // Some assemblers give a gather the size of an element, and some that of all. Few sizes have no name.
        let is_sizeless = index.is_vector_register() || !matches!(self.accessed, 1 | 2 | 4 | 6 | 8 | 10 | 16 | 32 | 64);
        let is_hint = self.form.op_count() == 1 && slot == Slot::mem && self.accessed == 1;
        (is_sizeless || is_hint || size.is_none_or(|size| size == self.accessed)).then_some(())?;

        let is_short = base.is_gpr32() || index.is_gpr32() || base == Register::EIP;
        let is_address =
            |own: Register| own == Register::None || if is_short { own.is_gpr32() } else { own.is_gpr64() };
        let is_gather = (Slot::mem_vsib32x..=Slot::mem_vsib64z).contains(&slot);
        let is_valid = (is_address(base) || base.is_ip() && index == Register::None)
            && if is_gather { index.is_vector_register() } else { is_address(index) };
        is_valid.then_some(())?;

        let is_absolute = base == Register::None && index == Register::None;
        let fits = |number: i64| if is_short { wrapped(number, 4) } else { i32::try_from(number).ok().map(i64::from) };
        let mut hole = Hole { is_relative: base.is_ip(), is_signed: !is_short, ..Hole::data(4) };
        if slot == Slot::mem_offs {
            (is_absolute && (self.reading.is_absolute || offset.known.is_some_and(|own| fits(own).is_none())))
                .then_some(())?;
            hole = Hole::data(8);
        }
        let number = match offset.known {
            Some(number) if slot == Slot::mem_offs => number,
            Some(number) => fits(number)?,
            None => 0,
        };
        if self.operands.is_descriptor_call {
            self.displacement = Some((Hole::data(0), offset));
        } else if offset.known.is_none() || base.is_ip() {
            // A number beside `rip` is the distance itself, and the encoder would take it for an address.
            self.displacement = Some((Hole { is_relative: base.is_ip() && offset.known.is_none(), ..hole }, offset));
        }
        let is_long = self.displacement.is_some_and(|own| own.0.size > 0) || base == Register::None;
        self.instruction.set_memory_displ_size(match self.prefixes.displacement {
            wanted if is_long || wanted == Some(4) => {
                if is_short {
                    4
                } else {
                    8
                }
            }
            wanted => u32::from(wanted.is_some() || number != 0),
        });
        let number = if base.is_ip() { 0 } else { number };
        self.instruction.set_memory_displacement64(if is_short { u64::from(number as u32) } else { number as u64 });
        self.instruction.set_is_broadcast(self.operands.broadcast.is_some());
        self.instruction.set_segment_prefix(segment);
        self.instruction.set_memory_base(base);
        self.instruction.set_memory_index(index);
        self.instruction.set_memory_index_scale(if index == Register::None { 1 } else { scale });
        self.instruction.try_set_op_kind(at, OpKind::Memory).ok()
    }

    /// Whether the sizes that the name gives are those of this form with `operands`.
    fn has_sizes(&self, operands: &[Operand]) -> bool {
        let (form, slots) = (self.form, self.form.op_kinds());
        let source = operands.iter().rev().find_map(|operand| match *operand {
            Operand::Register(register) if !register.is_st() => Some(register.size()),
            Operand::Memory(_) => Some(form.memory_size().size()),
            _ => None,
        });
        let general = |(slot, operand): (&Slot, &Operand)| match *operand {
            Operand::Register(own) if own.is_gpr() && !matches!(slot, Slot::cl | Slot::dx) => Some(own.size()),
            _ => None,
        };
        let registers = || slots.iter().zip(operands).filter_map(general);
        let has_size = |size: usize| match form.operand_size() as usize / 8 {
            _ if registers().next().is_some() => registers().any(|own| own == size) || self.is_segment_move(),
            0 => self.accessed == size || self.accessed == 0 && !form.op_kinds().iter().any(|&own| class(own).1),
            own => {
                own == size
                    || self.is_segment_move()
                    || form.op_kinds() == [Slot::mem] && !self.reading.is_far && size != 2
            }
        };
        self.reading.source.is_none_or(|size| source.is_none_or(|own| own == size))
            && self.reading.suffix.is_none_or(has_size)
    }

    fn is_segment_move(&self) -> bool {
        self.form.op_kinds().contains(&Slot::seg_reg)
    }

    /// Sets what stands in braces.
    fn decorate(&mut self) -> Option<()> {
        let (form, Operands { mask, is_zeroing, rounding, suppresses_exceptions, .. }) = (self.form, self.operands);
        let (is_masked, is_rounded) = (*mask != Register::None, *rounding != RoundingControl::None);
        let is_allowed = if is_masked { form.can_use_op_mask_register() } else { !form.require_op_mask_register() }
            && (!is_zeroing || is_masked && form.can_use_zeroing_masking())
            && (!is_rounded || form.can_use_rounding_control())
            && (!suppresses_exceptions || form.can_suppress_all_exceptions())
            && (self.operands.memory().is_some() || self.operands.broadcast.is_none())
            && (self.operands.memory().is_none() || !is_rounded && !suppresses_exceptions);
        self.instruction.set_op_mask(*mask);
        self.instruction.set_zeroing_masking(*is_zeroing);
        self.instruction.set_rounding_control(*rounding);
        self.instruction.set_suppress_all_exceptions(*suppresses_exceptions);
        is_allowed.then_some(())
    }

    fn encode(self) -> Option<Encoding> {
        use Mnemonic::*;
        let mut encoder = iced_x86::Encoder::new(64);
        encoder.set_prevent_vex2(self.prefixes.has_long_vex);
        encoder.encode(&self.instruction, 0).ok()?;
        let offsets = encoder.get_constant_offsets();
        let (bytes, mut holes) = (encoder.take_buffer(), ArrayVec::new());
        if let Some((mut hole, value)) = self.displacement {
            let may_relax = self.form.encoding() == EncodingKind::Legacy
                && matches!(
                    self.form.mnemonic(),
                    Mov | Call | Jmp | Test | Adc | Add | And | Cmp | Or | Sbb | Sub | Xor
                )
                && self.accessed >= 4
                && self.immediates == 0
                && (self.instruction.op0_kind() != OpKind::Memory || matches!(self.form.mnemonic(), Call | Jmp | Test));
            if may_relax {
                hole.usage = if Prefixes::has_rex(&bytes) { RELAXABLE_WITH_REX } else { RELAXABLE };
            }
            holes.push((bytes.len() - if hole.size == 0 { 0 } else { offsets.displacement_offset() }, hole, value));
        }
        holes.extend(self.immediate.map(|(hole, value)| (bytes.len() - offsets.immediate_offset(), hole, value)));
        if let Some(target) = self.target {
            let size = if self.form.op0_kind() == Slot::br64_1 { 1 } else { 4 };
            holes.push((size.into(), relocations::branch(size), target));
        }
        Some(Encoding { code: self.form.code(), bytes, holes, accessed: self.accessed, target: self.target })
    }
}

/// The bytes of `code`, if it takes `given`. Those are the operands themselves, or another way to write them.
pub fn encode(
    code: Code,
    reading: &Reading,
    prefixes: &Prefixes,
    operands: &Operands,
    given: &[Operand],
) -> Option<Encoding> {
    let form = code.op_code();
    let all = complete(form, given)?;
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    let (displacement, immediate, target) = Default::default();
    let mut attempt = Attempt {
        form,
        reading,
        prefixes,
        operands,
        instruction,
        immediates: 0,
        displacement,
        immediate,
        accessed: 0,
        target,
    };
    for (at, (&slot, &operand)) in (0..).zip(form.op_kinds().iter().zip(&all)) {
        attempt.take(at, slot, operand)?;
    }
    attempt.has_sizes(&all).then_some(())?;
    attempt.decorate()?;
    attempt.encode()
}
