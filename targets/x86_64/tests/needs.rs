//! Each row needs just the features that iced-x86 gives to the bytes that it encodes.

use gisel::dsl::{FieldKind, ImmediateKind, Properties};
use gisel::{Compiler, Opcode, Register, Result, Tables, Target, text};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::SSE2;
use iced_x86::{CpuidFeature as Cpuid, Decoder, DecoderOptions, Instruction, Mnemonic};

const REGISTERS: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

/// The rows that only encode after a landing pad, or in a frame with a pointer.
const NOT_ALONE: [&str; 6] = ["Catch", "CatchAll", "Cleanup", "Filter", "Allocate", "FrameAddress"];

fn register(register: Register) -> String {
    match REGISTERS.get(register.index()) {
        Some(name) => format!("${name}"),
        None => format!("$xmm{}", register.index() - REGISTERS.len()),
    }
}

/// Each field of a bank gets the same register, which keeps every tie.
fn operand(&(_, kind): &(&str, FieldKind)) -> String {
    match kind {
        FieldKind::Register(bank) => bank.registers().first().map_or("[slot.0]".into(), register),
        FieldKind::Fixed(Some(fixed)) => format!("{0} in {0}", register(fixed)),
        FieldKind::Immediate(ImmediateKind::Names(names)) => names[0].to_lowercase(),
        FieldKind::Immediate(&ImmediateKind::Range(low, _)) => low.max(0).to_string(),
        FieldKind::Immediate(ImmediateKind::OneOf(numbers)) => numbers[0].to_string(),
        FieldKind::Immediate(ImmediateKind::Alignment) => "16".into(),
        FieldKind::Address => "[$rsi]".into(),
        FieldKind::Block => "bb.1".into(),
        FieldKind::Symbol => "@x".into(),
        FieldKind::External => "&nop".into(),
        FieldKind::Slot => "slot.0".into(),
        _ => panic!("no row has had such a field"),
    }
}

/// The instructions of a function that has only `row`, for a CPU with just the features `cpu`.
fn encode(target: &X86_64, tables: &Tables, row: Opcode, cpu: u64) -> Result<Vec<Instruction>> {
    let features = tables.feature_names().filter(|own| own.1 & !cpu == 0);
    let features: String = features.map(|(name, _)| format!(",+{name}")).collect();
    let declaration = row.declaration();
    let [results, operands] = [&declaration.results, &declaration.operands]
        .map(|fields| fields.fixed.iter().map(operand).collect::<Vec<_>>().join(", "));
    let results = if results.is_empty() { results } else { format!("{results} = ") };
    let end = if row.is(Properties::TERMINATOR) { "" } else { "Jmp bb.1" };
    let storage = if row.name().contains("Tls") || row.name().contains("Thread") { "thread_local" } else { "" };
    let source = format!(
        "import @x {storage}\nfunction @f features \"-sse,-x87{features}\" after allocate {{\nslot.0 = f80, align 16\n\
         bb.0:\n{results}{row} {operands}\n{end}\nbb.1:\nUnreachable\n}}"
    );
    let module = text::parse(source.as_bytes(), target.vocabulary())?;
    let image = Compiler::new(target).compile(&module)?;
    let placement = image.placement(module.find("f").unwrap()).unwrap();
    let bytes = &image.sections()[placement.place.section].contents.bytes[placement.place.offset as usize..];
    Ok(Decoder::new(64, &bytes[..placement.size as usize], DecoderOptions::NONE).into_iter().collect())
}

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

#[test]
fn a_row_needs_the_features_of_its_bytes() {
    let target = &X86_64::new();
    let tables = &target.tables("").unwrap();
    let rows: Vec<Opcode> = target.vocabulary().opcodes().filter(|row| row.is(Properties::MACHINE)).collect();
    assert!(rows.len() > 700);
    let check = |row: Opcode| {
        if NOT_ALONE.contains(&row.name()) {
            return if row.needs() == 0 { Ok(()) } else { Err(format!("{row} declares a feature")) };
        }
        let instructions = encode(target, tables, row, row.needs()).map_err(|error| format!("{row}: {error}"))?;
        // It has no bytes, and still takes a vector register.
        let mut used = if row.name() == "Undefined128" { SSE2.bits() } else { 0 };
        for instruction in instructions {
            for &feature in instruction.cpuid_features() {
                let Some(name) = name(&instruction, feature) else { continue };
                let named = tables.feature_names().find(|own| own.0 == name);
                used |= named.ok_or_else(|| format!("{row} has {instruction}, which needs {feature:?}"))?.1;
            }
        }
        let names = |bits: u64| tables.feature_names().filter(move |own| own.1 & !bits == 0).map(|own| own.0);
        let [declared, found] = [row.needs(), used].map(|bits| names(bits).collect::<Vec<_>>());
        if declared == found { Ok(()) } else { Err(format!("{row} declares {declared:?}, and needs {found:?}")) }
    };
    let faults: Vec<String> = rows.into_iter().filter_map(|row| check(row).err()).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
