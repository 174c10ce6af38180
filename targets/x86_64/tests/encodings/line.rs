//! One instruction as gMIR text, and what the decoder makes of its bytes.

use gisel::dsl::{FieldKind, ImmediateKind, Properties};
use gisel::{Compiler, Opcode, Register, Target, text};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::{AVX512F, k};
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};

const GENERAL: [&str; 16] =
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];

/// The name of `register` in gMIR.
pub fn name(register: Register) -> String {
    match register.index() {
        number @ ..16 => format!("${}", GENERAL[number]),
        number @ ..48 => format!("$xmm{}", number - 16),
        number => format!("$k{}", number - 48),
    }
}

#[derive(Clone)]
pub struct Line<'a> {
    target: &'a X86_64,
    pub row: Opcode,
    /// The features of the CPU.
    pub cpu: u64,
    pub is_relaxed: bool,
    /// The results, and then the operands.
    pub fields: Vec<String>,
}

impl<'a> Line<'a> {
    /// The row on a CPU that has just what it needs. Fields have different registers, unless they are tied.
    pub fn new(target: &'a X86_64, row: Opcode) -> Line<'a> {
        let fields = kinds(row).enumerate().map(|(at, kind)| operand(row, kind, at)).collect();
        let mut line = Line { target, row, cpu: row.needs(), is_relaxed: false, fields };
        if let Some(tied) = line.tied() {
            line.fields[tied] = line.fields[0].clone();
        }
        line
    }

    pub fn first_operand(&self) -> usize {
        self.row.declaration().results.fixed.len()
    }

    /// The field that must have the register of the first result.
    pub fn tied(&self) -> Option<usize> {
        let is_lifted = self.is_relaxed && self.row.is(Properties::RELAXED);
        self.row.declaration().tied.filter(|_| !is_lifted).map(|at| self.first_operand() + at)
    }

    /// The same line with another field, and with the one that is tied to that.
    pub fn with(&self, at: usize, field: &str) -> Line<'a> {
        let mut line = self.clone();
        for at in [at].into_iter().chain(self.tied().filter(|_| at == 0)) {
            line.fields[at] = field.into();
        }
        line
    }

    fn text(&self) -> String {
        let (results, operands) = self.fields.split_at(self.first_operand());
        format!(
            "{}{}{} {}",
            results.join(", "),
            if results.is_empty() { "" } else { " = " },
            self.row,
            operands.join(", ")
        )
    }

    /// The instructions of a function that has only this line, without its frame and its end.
    pub fn decode(&self) -> Result<Vec<Instruction>, String> {
        let tables = self.target.tables("").unwrap();
        let features = tables.feature_names().filter(|own| own.1 & !self.cpu == 0);
        let features: String = features.map(|(name, _)| format!(",+{name}")).collect();
        let (row, line) = (self.row, self.text());
        let end = if row.is(Properties::TERMINATOR) { "" } else { "Jmp bb.1" };
        let storage = if row.name().contains("Tls") || row.name().contains("Thread") { "thread_local" } else { "" };
        let relaxed = if self.is_relaxed { "relaxed" } else { "" };
        let slot = if line.contains("slot") { "slot.0 = f80, align 16" } else { "" };
        let source = format!(
            "import @x {storage}\nfunction @f {relaxed} features \"-sse,-x87{features}\" after allocate {{\n{slot}\n\
             bb.0:\n{line}\n{end}\nbb.1:\nUnreachable\n}}"
        );
        let refusal = |error| format!("`{line}` is refused: {error}");
        let module = text::parse(source.as_bytes(), self.target.vocabulary()).map_err(refusal)?;
        let image = Compiler::new(self.target).compile(&module).map_err(refusal)?;
        let placement = image.placement(module.find("f").unwrap()).unwrap();
        let bytes = &image.sections()[placement.place.section].contents.bytes[placement.place.offset as usize..];
        let decoded = Decoder::new(64, &bytes[..placement.size as usize], DecoderOptions::NONE).into_iter();
        let is_framing = |own: &Instruction| matches!(own.mnemonic(), Mnemonic::Push | Mnemonic::Ud2);
        let instructions: Vec<Instruction> = decoded.filter(|own| !is_framing(own)).collect();
        match instructions.iter().any(Instruction::is_invalid) {
            true => Err(format!("`{line}` has invalid bytes")),
            false => Ok(instructions),
        }
    }
}

pub fn kinds(row: Opcode) -> impl Iterator<Item = FieldKind> {
    let declaration = row.declaration();
    declaration.results.fixed.iter().chain(declaration.operands.fixed).map(|field| field.1)
}

/// The field at position `at`. The registers are those that no row is fixed to.
fn operand(row: Opcode, kind: FieldKind, at: usize) -> String {
    match kind {
        FieldKind::Register(bank) if bank.name() == "gpr" => name(Register::new(8 + at as u8)),
        FieldKind::Register(bank) if bank.name() == "mask" => name(k(1 + at)),
        FieldKind::Register(bank) => bank.registers().iter().nth(1 + at).map_or("[slot.0]".into(), name),
        FieldKind::Fixed(Some(fixed)) => format!("{0} in {0}", name(fixed)),
        FieldKind::Immediate(ImmediateKind::Names(names)) if names.contains(&"Zmm") => {
            if row.needs() & AVX512F.bits() == AVX512F.bits() { "zmm" } else { "ymm" }.into()
        }
        FieldKind::Immediate(ImmediateKind::Names(names)) => names[0].to_lowercase(),
        FieldKind::Immediate(_) if row.name() == "SaveArguments" => "0".into(),
        // As a rounding, this is the current one.
        FieldKind::Immediate(&ImmediateKind::Range(low, high)) => 4.clamp(low, high).to_string(),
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
