//! A few instructions for each form in iced's tables: with registers, with memory, and with what stands in braces.

use iced_x86::{
    Code, Decoder, DecoderOptions, Encoder, EncodingKind, Instruction, OpCodeOperandKind as Slot, OpKind, Register,
    RoundingControl,
};

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Registers,
    HighRegisters,
    Memory,
    Relative,
    Broadcast,
    Rounded,
}

/// The first register of the class that the name of a slot starts with.
const CLASSES: [(&str, Register); 15] = [
    ("r8_", Register::AL),
    ("r16_", Register::AX),
    ("r32_", Register::EAX),
    ("r64_", Register::RAX),
    ("xmm", Register::XMM0),
    ("ymm", Register::YMM0),
    ("zmm", Register::ZMM0),
    ("mm_", Register::MM0),
    ("k", Register::K0),
    ("bnd_", Register::BND0),
    ("tmm_", Register::TMM0),
    ("seg_reg", Register::SS),
    ("cr_", Register::CR2),
    ("dr_", Register::DR0),
    ("sti_", Register::ST1),
];

fn set_register(instruction: &mut Instruction, at: u32, name: &str, variant: Variant) -> Option<()> {
    let fixed = Register::values().find(|own| format!("{own:?}").to_lowercase() == name);
    let numbered = || {
        let first = CLASSES.iter().find(|row| name.starts_with(row.0))?.1;
        let is_evex = instruction.encoding() == EncodingKind::EVEX;
        let step = match variant {
            Variant::HighRegisters if first.is_vector_register() && is_evex => 20,
            Variant::HighRegisters if first.is_gpr8() => 12,
            Variant::HighRegisters if first.is_vector_register() || first.is_gpr() => 8,
            _ => 0,
        };
        // A group of registers starts at a multiple of its size.
        Some(first + step + if name.contains("p3") || name.contains("p1") { 4 } else { [1, 2, 3, 0, 0][at as usize] })
    };
    let register = fixed.or_else(numbered)?;
    instruction.try_set_op_register(at, register).ok()
}

fn set_memory(instruction: &mut Instruction, at: u32, name: &str, variant: Variant) {
    let index = match name.strip_prefix("mem_vsib").and_then(|rest| rest.chars().last()) {
        Some('x') => Register::XMM7,
        Some('y') => Register::YMM7,
        Some(_) => Register::ZMM7,
        None => Register::R9,
    };
    instruction.set_op_kind(at, OpKind::Memory);
    instruction.set_memory_displ_size(8);
    if name == "mem_offs" {
        instruction.set_memory_displacement64(0x1122_3344_5566_7788);
    } else if instruction.op_code().address_size() == 32 {
        instruction.set_memory_base(Register::EBX);
        instruction.set_memory_displ_size(0);
    } else if variant == Variant::Relative && index.is_gpr() && !["sibmem", "mem_mib"].contains(&name) {
        instruction.set_memory_base(Register::RIP);
        instruction.set_memory_displacement64(0x1234);
    } else {
        instruction.set_memory_base(Register::RBX);
        instruction.set_memory_index(index);
        instruction.set_memory_index_scale(if name == "mem_mib" { 1 } else { 4 });
        instruction.set_memory_displ_size(1);
        instruction.set_memory_displacement64(-0x40i64 as u64);
    }
}

fn set_operand(instruction: &mut Instruction, at: u32, slot: Slot, variant: Variant) -> Option<()> {
    let name = format!("{slot:?}");
    let wants_memory = matches!(variant, Variant::Memory | Variant::Relative | Variant::Broadcast);
    let is_second = at > 0 && matches!(instruction.op_kind(at - 1), OpKind::Immediate8 | OpKind::Immediate16);
    let (kind, number) = match slot {
        Slot::imm8 if is_second => (OpKind::Immediate8_2nd, 7),
        // Small numbers are predicates, which disassemblers put in the names.
        Slot::imm8 if variant == Variant::Registers => (OpKind::Immediate8, 5),
        Slot::imm8 if variant == Variant::Memory => (OpKind::Immediate8, 0x11),
        Slot::imm8 => (OpKind::Immediate8, 0xa5),
        Slot::imm8_const_1 | Slot::imm4_m2z => (OpKind::Immediate8, 1),
        Slot::imm8sex16 => (OpKind::Immediate8to16, -3),
        Slot::imm8sex32 => (OpKind::Immediate8to32, -3),
        Slot::imm8sex64 => (OpKind::Immediate8to64, -3),
        Slot::imm16 => (OpKind::Immediate16, 0x9234),
        Slot::imm32 => (OpKind::Immediate32, 0x9234_5678),
        Slot::imm32sex64 => (OpKind::Immediate32to64, -0x1234_5678),
        Slot::imm64 => (OpKind::Immediate64, 0x1234_5678_9abc_def0),
        Slot::seg_rSI => return instruction.try_set_op_kind(at, OpKind::MemorySegRSI).ok(),
        Slot::seg_rDI => return instruction.try_set_op_kind(at, OpKind::MemorySegRDI).ok(),
        Slot::es_rDI => return instruction.try_set_op_kind(at, OpKind::MemoryESRDI).ok(),
        Slot::seg_rBX_al => {
            instruction.set_memory_base(Register::RBX);
            instruction.set_memory_index(Register::AL);
            return instruction.try_set_op_kind(at, OpKind::Memory).ok();
        }
        _ if name.starts_with("mem") || name == "sibmem" || name.contains("_or_mem") && wants_memory => {
            set_memory(instruction, at, &name, variant);
            return Some(());
        }
        _ => return set_register(instruction, at, &name, variant),
    };
    instruction.set_op_kind(at, kind);
    instruction.try_set_immediate_i64(at, number).ok()
}

fn sample(code: Code, variant: Variant) -> Option<Vec<u8>> {
    let (form, mut instruction) = (code.op_code(), Instruction::default());
    instruction.set_code(code);
    for (at, &slot) in (0..).zip(form.op_kinds()) {
        set_operand(&mut instruction, at, slot, variant)?;
    }
    if form.require_op_mask_register() || form.can_use_op_mask_register() && variant != Variant::Registers {
        instruction.set_op_mask(Register::K5);
        instruction.set_zeroing_masking(form.can_use_zeroing_masking() && variant == Variant::HighRegisters);
    }
    match variant {
        Variant::Broadcast if form.can_broadcast() => instruction.set_is_broadcast(true),
        Variant::Rounded if form.can_use_rounding_control() => {
            instruction.set_rounding_control(RoundingControl::RoundUp)
        }
        Variant::Rounded if form.can_suppress_all_exceptions() => instruction.set_suppress_all_exceptions(true),
        Variant::Broadcast | Variant::Rounded => return None,
        _ => {}
    }
    let mut encoder = Encoder::new(64);
    encoder.encode(&instruction, 0).ok()?;
    Some(encoder.take_buffer())
}

pub fn is_branch(code: Code) -> bool {
    code.op_code()
        .op_kinds()
        .iter()
        .any(|slot| format!("{slot:?}").starts_with("br") || format!("{slot:?}").starts_with("xbegin"))
}

/// The forms that a 64-bit program has. Those of Knights Corner and the reserved no-operations have no syntax.
pub fn codes() -> impl Iterator<Item = Code> {
    Code::values().filter(|code| {
        let form = code.op_code();
        form.is_instruction()
            && form.mode64()
            && form.decoder_option() != DecoderOptions::KNC
            && !form.is_reserved_nop()
    })
}

/// The bytes of the samples of each form but the direct branches.
pub fn all() -> Vec<(Code, Vec<u8>)> {
    use Variant::*;
    let mut all = Vec::new();
    for code in codes().filter(|&code| !is_branch(code)) {
        let variants = [Registers, HighRegisters, Memory, Relative, Broadcast, Rounded];
        let mut own: Vec<_> = variants.into_iter().filter_map(|variant| sample(code, variant)).collect();
        own.dedup();
        assert!(!own.is_empty(), "{code:?} has no sample");
        all.extend(own.into_iter().map(|bytes| (code, bytes)));
    }
    all
}

/// The instructions in `bytes`, as a CPU that has `code` reads them.
pub fn decode(code: Code, bytes: &[u8]) -> Vec<Instruction> {
    Decoder::new(64, bytes, code.op_code().decoder_option()).into_iter().collect()
}
