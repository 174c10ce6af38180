//! Statements to bytes. dynasm assembles only at build time, so these go through iced's encoder.

use super::INTEL_SYNTAX;
use super::mnemonics::{self, STRINGS};
use super::operands::X86;
use super::syntax::{self, Operand};
use crate::emit::{Encoder, LOCK, REP, REPNE, jumps};
use crate::registers::RAX;
use gisel::native::Label;
use gisel::native::inline::{ALIGNED_STACK, Labels, fill_open, refusal};
use gisel::{External, Value};
use iced_x86::{Code, Instruction, OpCodeOperandKind as Slot, OpKind, Register};

/// A statement, or a label with no colon.
enum Item<'t> {
    Label(Label),
    Statement(&'t str),
}

fn without_block_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, (_, after))) =
        text.split_once("/*").and_then(|(before, rest)| Some((before, rest.split_once("*/")?)))
    {
        kept.extend([before, " "]);
        text = after;
    }
    kept + text
}

/// Gives the text the frame of a function that calls.
fn align_stack(e: &mut Encoder) {
    e.found.calls = true;
    e.found.early_frame = true;
}

pub fn encode(e: &mut Encoder, text: External, style: u8) {
    assemble(e, e.function.external_name(text), style);
}

pub fn encode_open(e: &mut Encoder, text: External, style: u8) {
    let (result, inputs) = (e.function.results(e.inst())[0], e.function.operands(e.inst()));
    let fields = [result, inputs[0], inputs[1], inputs[2]];
    let registers = fields.map(|field| field.value().and_then(Value::register).unwrap_or(RAX));
    match fill_open::<X86>(e.function.external_name(text), registers, style) {
        Ok(text) => assemble(e, &text, style),
        Err(error) => e.fail(error),
    }
}

fn assemble(e: &mut Encoder, text: &str, style: u8) {
    let (text, mut intel) = (without_block_comments(text), style & INTEL_SYNTAX != 0);
    if style & ALIGNED_STACK != 0 {
        align_stack(e);
    }
    let (mut items, mut labels) = (Vec::new(), Labels::default());
    let lines =
        text.lines().map(|line| line.split('#').next().and_then(|line| line.split("//").next()).unwrap_or_default());
    for mut statement in lines.flat_map(|line| line.split(';')).map(str::trim) {
        let is_name = |name: &str| name.chars().all(|own| own.is_ascii_alphanumeric() || "_.$".contains(own));
        while let Some((name, rest)) = statement.split_once(':').filter(|(name, _)| is_name(name)) {
            let label = e.out.label();
            labels.define(name, items.len(), label);
            items.push(Item::Label(label));
            statement = rest.trim_start();
        }
        items.extend((!statement.is_empty()).then_some(Item::Statement(statement)));
    }
    for (at, item) in items.iter().enumerate() {
        let find = |name: &str| labels.find(name, at);
        match *item {
            Item::Label(label) => e.out.bind(label),
            Item::Statement(text) if statement(e, text, &mut intel, find).is_some() => {}
            Item::Statement(text) => {
                let error = refusal(format_args!("has `{}`, which is not supported", text.replace('\t', " ")));
                let help = "it may use the target's own instructions, on registers, numbers and local labels";
                return e.fail(error.with_help(help));
            }
        }
    }
}

fn statement(e: &mut Encoder, mut text: &str, intel: &mut bool, find: impl Fn(&str) -> Option<Label>) -> Option<()> {
    let (name, rest) = loop {
        let (name, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match &*name.to_lowercase() {
            "lock" => e.raw(&[LOCK]),
            "rep" | "repe" | "repz" => e.raw(&[REP]),
            "repne" | "repnz" => e.raw(&[REPNE]),
            "" => return Some(()),
            name => break (name.to_owned(), rest.trim()),
        }
        text = rest.trim();
    };
    let (mut numbers, condition) =
        (rest.split(',').map(syntax::number), name.strip_prefix('j').and_then(mnemonics::condition));
    match &*name {
        ".intel_syntax" | ".att_syntax" => *intel = name == ".intel_syntax",
        ".p2align" => e.out.align(1 << numbers.next()?.filter(|power| (0..8).contains(power))?),
        ".align" | ".balign" => {
            e.out.align(u8::try_from(numbers.next()??).ok().filter(|bytes| bytes.is_power_of_two())?)
        }
        ".byte" => e.raw(
            &numbers
                .map(|number| Some(number.filter(|own| (-128..256).contains(own))? as u8))
                .collect::<Option<Vec<_>>>()?,
        ),
        _ if condition.is_some() || name == "jmp" => {
            e.out.jump(condition.map_or(jumps::ALWAYS, |own| own as u32), find(rest)?)
        }
        _ if let Some((_, bytes)) = STRINGS.iter().find(|own| own.0 == name && !rest.contains("mm")) => {
            // Its operands may only say what is implied, since another segment or size of address needs a prefix.
            let words = rest.split(|own: char| !own.is_ascii_alphanumeric());
            words
                .map(str::to_lowercase)
                .all(|word| !["fs", "gs", "esi", "edi"].contains(&&*word))
                .then(|| e.raw(bytes))?
        }
        _ => {
            let mut operands = syntax::operands(rest, *intel)?;
            if operands.len() == 1 && ["sh", "sa", "ro", "rc"].iter().any(|shift| name.starts_with(shift)) {
                operands.push(Operand::Immediate(1));
            }
            e.found.ymm |= operands
                .iter()
                .any(|own| matches!(own, Operand::Register(register) if register.is_ymm() || register.is_zmm()));
            if name.starts_with("call") {
                align_stack(e);
            }
            let fitting: Vec<_> =
                mnemonics::forms(&name, *intel).filter_map(|(code, size)| instruction(code, &operands, size)).collect();
            let (bytes, size) = fitting.iter().min_by_key(|own| own.0.len())?;
            fitting.iter().all(|own| own.1 == *size).then(|| e.raw(bytes))?;
        }
    }
    Some(())
}

/// The bytes of `code` if it takes `operands`, with the size of the memory that it accesses.
fn instruction(code: Code, operands: &[Operand], suffix: Option<usize>) -> Option<(Vec<u8>, usize)> {
    let (mut instruction, slots, mut accessed) = (Instruction::default(), code.op_code().op_kinds(), 0);
    instruction.set_code(code);
    (slots.len() == operands.len()).then_some(())?;
    for (at, (&slot, &operand)) in (0..).zip(slots.iter().zip(operands)) {
        match operand {
            Operand::Register(register) => instruction.try_set_op_register(at, register).ok()?,
            Operand::Immediate(number) => {
                // A number that fills its operand may be written with or without a sign.
                let wrap = |bits: u32| {
                    Some(number << (64 - bits) >> (64 - bits)).filter(|_| (-1..=1).contains(&(number >> (bits - 1))))
                };
                let (kind, value) = match slot {
                    Slot::imm8 | Slot::imm8_const_1 => (OpKind::Immediate8, wrap(8)?),
                    Slot::imm16 => (OpKind::Immediate16, wrap(16)?),
                    Slot::imm32 => (OpKind::Immediate32, wrap(32)?),
                    Slot::imm64 => (OpKind::Immediate64, number),
                    Slot::imm8sex16 => (OpKind::Immediate8to16, i8::try_from(wrap(16)?).ok()?.into()),
                    Slot::imm8sex32 => (OpKind::Immediate8to32, i8::try_from(wrap(32)?).ok()?.into()),
                    Slot::imm8sex64 => (OpKind::Immediate8to64, i8::try_from(number).ok()?.into()),
                    Slot::imm32sex64 => (OpKind::Immediate32to64, i32::try_from(number).ok()?.into()),
                    _ => return None,
                };
                instruction
                    .try_set_op_kind(at, kind)
                    .and_then(|()| instruction.try_set_immediate_i64(at, value))
                    .ok()?;
            }
            Operand::Memory(memory) => {
                accessed = code.op_code().memory_size().size();
                let is_plain = [memory.base, memory.index].iter().all(|own| own.is_gpr64() || *own == Register::None);
                let fits = memory.size.or(suffix).is_none_or(|size| size == accessed || accessed == 0)
                    && [1, 2, 4, 8].contains(&memory.scale);
                (is_plain
                    && fits
                    && slot != Slot::mem_offs
                    && (memory.segment == Register::None || memory.segment.is_segment_register()))
                .then_some(())?;
                instruction.try_set_op_kind(at, OpKind::Memory).ok()?;
                instruction.set_segment_prefix(memory.segment);
                instruction.set_memory_base(memory.base);
                instruction.set_memory_index(memory.index);
                instruction.set_memory_index_scale(memory.scale);
                instruction.set_memory_displacement64(i64::from(i32::try_from(memory.offset).ok()?) as u64);
                instruction.set_memory_displ_size(if memory.base == Register::None {
                    8
                } else {
                    (memory.offset != 0).into()
                });
            }
        }
    }
    let mut encoder = iced_x86::Encoder::new(64);
    encoder.encode(&instruction, 0).ok()?;
    Some((encoder.take_buffer(), accessed))
}
