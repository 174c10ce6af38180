//! Every register, address, broadcast and mask that a row can take comes out of the decoder as it went in.

use crate::line::{Line, kinds, name};
use crate::needs;
use gisel::dsl::{FieldKind, ImmediateKind, Properties};
use gisel::{Opcode, Register, Target};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::{AVX, EVEX};
use iced_x86::{Instruction, Mnemonic, OpKind};

/// Bases and indices that need REX bits or a SIB byte, and offsets at the edges of a plain and of a scaled byte.
const ADDRESSES: [(&str, Option<&str>, i64); 9] = [
    ("$rsi", None, 0),
    ("$rbp", None, 0),
    ("$r13", Some("$rdi"), 1),
    ("$r12", None, 64),
    ("$rsi", Some("$r12"), 127),
    ("$rdi", Some("$r15"), 128),
    ("$r14", None, -8192),
    ("$rsi", None, 8128),
    ("$rsi", Some("$rbx"), 8192),
];

fn decoded_name(register: iced_x86::Register) -> String {
    format!("${:?}", register.full_register()).to_lowercase().replace("zmm", "xmm")
}

/// Each mnemonic, with the registers that it names.
fn outline(instructions: &[Instruction]) -> Vec<(Mnemonic, Vec<String>)> {
    let registers = |own: &Instruction| {
        let operands = (0..own.op_count()).map(|at| own.op_register(at));
        operands.chain([own.op_mask(), own.memory_base(), own.memory_index()]).map(decoded_name).collect()
    };
    let mnemonic = |own: &Instruction| match own.mnemonic() {
        // EVEX has other names for these.
        Mnemonic::Vinsertf32x4 => Mnemonic::Vinsertf128,
        Mnemonic::Vextractf32x4 => Mnemonic::Vextractf128,
        Mnemonic::Vpandd => Mnemonic::Vpand,
        Mnemonic::Vpandnd => Mnemonic::Vpandn,
        Mnemonic::Vpord => Mnemonic::Vpor,
        Mnemonic::Vpxord => Mnemonic::Vpxor,
        other => other,
    };
    instructions.iter().map(|own| (mnemonic(own), registers(own))).collect()
}

/// The row as it is, in a relaxed function, and on a CPU that has its extended encoding.
fn lines(target: &X86_64, row: Opcode) -> Vec<Line<'_>> {
    let plain = Line::new(target, row);
    let extended = row.declaration().variants.extended;
    let mut lines = vec![plain.clone()];
    for cpu in [row.is(Properties::RELAXED).then_some(AVX.bits()), (extended != u64::MAX).then_some(extended)] {
        let Some(cpu) = cpu else { continue };
        let mut line = plain.clone();
        line.cpu |= cpu;
        line.is_relaxed = true;
        if let (Some(at), None) = (plain.tied(), line.tied()) {
            line.fields[at] = "$xmm15".into();
        }
        lines.push(line);
    }
    lines
}

fn is_extended(line: &Line) -> bool {
    line.is_relaxed && line.row.is_extended(line.cpu)
}

/// The instructions of `line`, if its CPU has them.
fn decode(target: &X86_64, line: &Line) -> Result<Vec<Instruction>, String> {
    let instructions = line.decode()?;
    let named = target.tables("").unwrap().feature_names().fold(0, |all, own| all | own.1);
    match needs::features(target, &instructions)? & named & !line.cpu {
        0 => Ok(instructions),
        _ => Err(format!("with {:?} it is {}, which its CPU lacks", line.fields, instructions[0])),
    }
}

fn check_registers(target: &X86_64, line: &Line) -> Result<(), String> {
    let first = outline(&decode(target, line)?);
    for (at, kind) in kinds(line.row).enumerate().filter(|own| Some(own.0) != line.tied()) {
        let FieldKind::Register(bank) = kind else { continue };
        let has_high_registers = bank.name().ends_with("mm") && is_extended(line);
        let high = (32..48).map(Register::new).filter(|_| has_high_registers);
        let is_free =
            |name: &String| !line.fields.iter().any(|field| field.split(['[', ']', ' ']).any(|own| own == name));
        let is_open =
            |&own: &Register| !line.row.is(Properties::EARLY) || !line.row.declaration().clobbers.contains(own);
        for register in bank.registers().iter().chain(high).filter(is_open).map(name).filter(is_free) {
            let mut expected = first.clone();
            let named = expected.iter_mut().flat_map(|own| &mut own.1);
            named.filter(|own| **own == line.fields[at]).for_each(|own| own.clone_from(&register));
            let found = outline(&decode(target, &line.with(at, &register))?);
            if found != expected {
                return Err(format!("with {register} in field {at} it is {found:?}, not {expected:?}"));
            }
        }
    }
    Ok(())
}

#[test]
fn every_register_of_a_class_is_encoded() {
    crate::check_rows(|target, row| lines(target, row).iter().try_for_each(|line| check_registers(target, line)));
}

/// The field `at` takes each address, of which the row reads `bits` if that is known.
fn check_addresses(target: &X86_64, line: &Line, at: usize, prefix: &str, bits: Option<u16>) -> Result<(), String> {
    for (base, index, offset) in ADDRESSES {
        let scaled = index.map_or(String::new(), |index| format!(" + {index} * 4"));
        let address = format!("[{prefix}{base}{scaled} + {offset}]");
        let instructions = decode(target, &line.with(at, &address))?;
        let is_right = |own: &Instruction| {
            own.op_kinds().any(|kind| kind == OpKind::Memory)
                && decoded_name(own.memory_base()) == base
                && decoded_name(own.memory_index()) == index.unwrap_or("$none")
                && index.is_none_or(|_| own.memory_index_scale() == 4)
                && own.memory_displacement64() as i64 == offset
                && own.is_broadcast() != prefix.is_empty()
                && bits.is_none_or(|bits| 8 * own.memory_size().size() == bits.into())
        };
        if !instructions.iter().any(is_right) {
            let listing: Vec<String> =
                instructions.iter().map(|own| format!("{own} ({:?})", own.memory_size())).collect();
            return Err(format!("with {address} it is {listing:?}"));
        }
    }
    Ok(())
}

#[test]
fn every_address_is_encoded_and_no_more_is_read_than_declared() {
    crate::check_rows(|target, row| {
        let declared = row.declaration().variants;
        for line in lines(target, row) {
            for (at, _) in kinds(row).enumerate().filter(|own| matches!(own.1, FieldKind::Address)) {
                let bits = [declared.loads, declared.splats.into()].into_iter().find(|&bits| bits > 0);
                check_addresses(target, &line, at, "", bits)?;
            }
            let Some((at, bits)) = declared.memory else { continue };
            let at = line.first_operand() + usize::from(at);
            if line.is_relaxed || !row.is(Properties::RELAXED) {
                check_addresses(target, &line, at, "", Some(bits))?;
            }
            if is_extended(&line) && declared.broadcast > 0 {
                check_addresses(target, &line, at, "broadcast ", Some(declared.broadcast.into()))?;
            }
        }
        Ok(())
    });
}

#[test]
fn every_mask_is_encoded() {
    crate::check_rows(|target, row| {
        let Some(line) = lines(target, row).pop().filter(|_| row.is(Properties::MASKED)) else { return Ok(()) };
        let plain = decode(target, &line)?[0];
        let gives_mask = line.fields[0].starts_with("$k");
        for (mask, merges) in
            (1..8).flat_map(|number| [false, !gives_mask].map(|merges| (format!("$k{number}"), merges)))
        {
            let mut masked = line.clone();
            masked.fields.push(mask.clone());
            masked.fields.extend(merges.then(|| line.fields[0].clone()));
            let found = decode(target, &masked)?[0];
            let zeroes = !merges && !gives_mask;
            let has_registers = (0..plain.op_count()).all(|at| plain.op_register(at) == found.op_register(at));
            if decoded_name(found.op_mask()) != mask || found.zeroing_masking() != zeroes || !has_registers {
                return Err(format!("with {:?} it is {found}", masked.fields));
            }
        }
        Ok(())
    });
}

#[test]
fn every_length_is_encoded() {
    crate::check_rows(|target, row| {
        let mut line = Line::new(target, row);
        let is_length = |kind| matches!(kind, FieldKind::Immediate(ImmediateKind::Names(["Xmm", "Ymm", "Zmm"])));
        let Some(at) = kinds(row).position(is_length) else { return Ok(()) };
        line.cpu |= EVEX.bits();
        let lengths = [("xmm", 16), ("ymm", 32), ("zmm", 64)];
        for (length, bytes) in lengths.into_iter().take(if line.fields[at] == "zmm" { 3 } else { 2 }) {
            let instructions = decode(target, &line.with(at, length))?;
            let Some(last) = instructions.last() else { return Err("it has no bytes".into()) };
            let registers = (0..last.op_count()).map(|at| last.op_register(at)).chain([last.memory_index()]);
            if registers.map(|own| own.size()).max() != Some(bytes) && !last.op_code().is_lig() {
                return Err(format!("with {length} it is {last}"));
            }
        }
        Ok(())
    });
}

#[test]
fn a_small_operand_of_arithmetic_takes_one_byte() {
    use Mnemonic::{Adc, Add, And, Cmp, Imul, Or, Sbb, Sub, Xor};
    let is_long = |own: &&Instruction| {
        let has_long_form = |at| {
            matches!(own.op_kind(at), OpKind::Immediate16 | OpKind::Immediate32 | OpKind::Immediate32to64)
                && i8::try_from(own.immediate(at)).is_ok()
        };
        [Adc, Add, And, Cmp, Imul, Or, Sbb, Sub, Xor].contains(&own.mnemonic())
            && (0..own.op_count()).any(has_long_form)
    };
    crate::check_rows(|target, row| match Line::new(target, row).decode()?.iter().find(is_long) {
        Some(own) => Err(format!("{own} has a long immediate")),
        None => Ok(()),
    });
}
