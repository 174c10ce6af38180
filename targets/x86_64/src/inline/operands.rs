//! How the operands of a statement are written, and how values reach their places.

use super::INTEL_SYNTAX;
use super::constraints::{self, Code, Special};
use crate::abi::x87;
use crate::assembler::register_name;
use crate::emit::frame::WORD;
use crate::instructions::*;
use crate::registers::*;
use gisel::native::inline::{Anchor, Dialect, Fit, Memory, Place, Placed, Role, Statement, refusal};
use gisel::{Address, Bank, Module, Opcode, Operand, Register, RegisterSet, Result, Selector, SymbolId, Type, Value};

/// The modifiers that show a register at a size of 1, 2, 4, 8, 16, 32 and 64 bytes.
const SIZE_MODIFIERS: [&str; 7] = ["b", "w", "k", "q", "x", "t", "g"];

pub struct X86;

fn is_vector(register: Register) -> bool {
    VECTORS.contains(register)
}

fn lives_in_vector(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

fn is_mmx(register: Register) -> bool {
    !X86::KNOWN.contains(register)
}

fn name_of(register: Register, bytes: u32) -> String {
    match register.index().checked_sub(NAMES.len()) {
        Some(number) => format!("mm{number}"),
        None => register_name(register, bytes),
    }
}

/// A symbol plus `offset`. The quotes keep any name from being taken for a register or an operator.
fn symbol_text(module: &Module, symbol: SymbolId, offset: i64) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\$".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let name = module[symbol].name();
    let is_plain = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
        && !name[0].is_ascii_digit()
        && !crate::assembler::is_reserved(&String::from_utf8_lossy(name));
    let name: String = name.iter().map(escape).collect();
    let name = if is_plain { name } else { format!("\"{name}\"") };
    if offset == 0 { name } else { format!("{name}{offset:+}") }
}

fn memory_text(
    module: &Module,
    Memory { anchor, offset, space }: Memory,
    modifier: &str,
    intel: bool,
) -> Option<String> {
    let offset = i64::from(offset) + if modifier == "H" { WORD.into() } else { 0 };
    let (offset, base) = match anchor {
        Anchor::Register(base) => (offset.to_string(), register_name(base, WORD)),
        Anchor::Symbol(symbol) if modifier == "P" => return Some(symbol_text(module, symbol, offset)),
        Anchor::Symbol(symbol) => (symbol_text(module, symbol, offset), "rip".into()),
        Anchor::Frame(_) => return None,
    };
    let segment = crate::segments::register_of(space).map(|own| format!("{}{own}:", if intel { "" } else { "%" }));
    let segment = segment.unwrap_or_default();
    Some(if intel { format!("{segment}[{base} + {offset}]") } else { format!("{segment}{offset}(%{base})") })
}

impl Dialect for X86 {
    type Special = Special;

    const STATEMENT: Opcode = InlineAssembly::OPCODE;
    const KNOWN: RegisterSet = RegisterSet::range(0, NAMES.len() as u8 - 1);
    const GENERAL: &'static [u8] = constraints::GENERAL;
    const SPARE: &'static [u8] = &[RBP.index() as u8];
    const COMMENT: &'static str = "#";

    fn open_statement(class: &[u8], ty: Type, is_tied: bool) -> Option<Opcode> {
        let forms = match ty.bytes() {
            ..=WORD if class == constraints::GENERAL => [AssemblyGpr::OPCODE, TiedAssemblyGpr::OPCODE],
            _ if !class.starts_with(constraints::VECTORS) => return None,
            ..=XMM_BYTES => [AssemblyXmm::OPCODE, TiedAssemblyXmm::OPCODE],
            bytes if bytes <= YMM_BYTES => [AssemblyYmm::OPCODE, TiedAssemblyYmm::OPCODE],
            _ => [AssemblyZmm::OPCODE, TiedAssemblyZmm::OPCODE],
        };
        Some(forms[usize::from(is_tied)])
    }

    fn codes(code: &str, codes: &mut Vec<Code>) {
        constraints::codes(code, codes);
    }

    fn clobbered(name: &str) -> Option<Register> {
        constraints::clobbered(name)
    }

    fn allows_immediate(letter: char, signed: i64, unsigned: i64) -> bool {
        constraints::allows_immediate(letter, signed, unsigned)
    }

    fn fit(ty: Type, register: Register) -> Fit {
        match ty {
            Type::F80 => Fit::No,
            _ if is_mmx(register) || register.index() >= k(0).index() => {
                if ty.bytes() <= WORD {
                    Fit::ThroughMemory
                } else {
                    Fit::No
                }
            }
            _ if ty.is_mask() => Fit::No,
            _ if ALL_VECTORS.contains(register) && !is_vector(register) => Fit::ThroughMemory,
            _ if lives_in_vector(ty) == is_vector(register) => Fit::Own,
            _ if ty.bytes() <= WORD => Fit::Foreign,
            _ => Fit::No,
        }
    }

    fn fits_special(ty: Type, special: Special) -> bool {
        match special {
            Special::StackPointer => !lives_in_vector(ty),
            Special::X87(_) | Special::AnyX87(_) => matches!(ty, Type::F32 | Type::F64 | Type::F80),
        }
    }

    /// An x87 operand that may be anywhere goes below those that may not.
    fn arrange(operands: &mut [Placed<Special>]) {
        for role in [Role::Output, Role::Input] {
            let is_fixed =
                |own: &&Placed<Special>| own.role == role && matches!(own.place, Place::Special(Special::X87(_), _));
            let mut depth = operands.iter().filter(is_fixed).count();
            for at in 0..operands.len() {
                let Place::Special(Special::AnyX87(_), ty) = operands[at].place else { continue };
                if operands[at].role != role {
                    continue;
                }
                let special = if role == Role::Output { Special::X87(depth) } else { Special::AnyX87(depth) };
                for (_, own) in
                    operands.iter_mut().enumerate().filter(|(other, own)| *other == at || own.tied == Some(at))
                {
                    own.place = Place::Special(special, ty);
                }
                depth += 1;
            }
        }
    }

    fn address(s: &mut Selector, pointer: Value) -> Address {
        crate::select::address(s, pointer)
    }

    fn show(module: &Module, place: Place<Special>, modifier: &str, style: u8) -> Option<String> {
        let intel = style & INTEL_SYNTAX != 0;
        let sigil = if intel || modifier == "V" { "" } else { "%" };
        let register = |own, bytes| format!("{sigil}{}", name_of(own, bytes));
        let memory = |anchor, offset| memory_text(module, Memory { anchor, offset, space: 0 }, "", intel);
        Some(match (place, modifier) {
            (Place::Special(Special::X87(depth) | Special::AnyX87(depth), _), _) => format!("{sigil}st({depth})"),
            (Place::Special(Special::StackPointer, ty), _) => {
                Self::show(module, Place::Register(RSP, ty), modifier, style)?
            }
            (Place::Immediate(number), "c" | "P" | "p" | "a") => number.to_string(),
            (Place::Immediate(number), "n") => number.wrapping_neg().to_string(),
            (Place::Immediate(number), _) => format!("{}{number}", if intel { "" } else { "$" }),
            (Place::Symbol(symbol, offset), "c" | "P" | "p" | "l") => symbol_text(module, symbol, offset),
            (Place::Symbol(symbol, offset), "a") => memory(Anchor::Symbol(symbol), offset.try_into().ok()?)?,
            (Place::Symbol(symbol, offset), _) => {
                format!("{}{}", if intel { "offset " } else { "$" }, symbol_text(module, symbol, offset))
            }
            (Place::Memory(own), _) => memory_text(module, own, modifier, intel)?,
            (Place::Register(own, _), "a") => memory(Anchor::Register(own), 0)?,
            (Place::Register(own, ty), "" | "P") => register(own, ty.bytes()),
            (Place::Register(own, _), "V" | "A") => register(own, WORD),
            (Place::Register(own, _), "h") => {
                let has_high_byte = constraints::WITH_HIGH_BYTE.contains(&(own.index() as u8));
                register(own, 1).strip_suffix('l').filter(|_| has_high_byte)?.to_owned() + "h"
            }
            (Place::Register(own, _), _) => register(own, 1 << SIZE_MODIFIERS.iter().position(|&own| own == modifier)?),
        })
    }

    fn syntax(style: u8) -> &'static str {
        if style & INTEL_SYNTAX != 0 { ".intel_syntax" } else { ".att_syntax" }
    }

    fn set_text(register: Register, number: usize, style: u8) -> String {
        let register = register_name(register, Type::I32.bytes());
        if style & INTEL_SYNTAX != 0 {
            format!("mov {register}, {number}")
        } else {
            format!("mov ${number}, %{register}")
        }
    }

    fn jump_text(label: &str) -> String {
        format!("jmp {label}")
    }

    fn transfer_texts(register: Register, ty: Type, memory: &str) -> [String; 2] {
        let mnemonic = match (ALL_VECTORS.contains(register), ty.bytes()) {
            _ if is_mmx(register) => "movq",
            (true, ..=WORD) => "vmovq",
            (true, _) => "vmovups",
            (false, ..=2) => "kmovw",
            (false, ..=4) => "kmovd",
            (false, _) => "kmovq",
        };
        let register = name_of(register, ty.bytes());
        [format!("{mnemonic} {memory}, %{register}"), format!("{mnemonic} %{register}, {memory}")]
    }

    fn bank(register: Register, ty: Type) -> &'static Bank {
        match is_vector(register) {
            true if ty.bytes() > YMM_BYTES => &ZMM_BANK,
            true if ty.bytes() > XMM_BYTES => &YMM_BANK,
            true => &XMM_BANK,
            false => &GPR_BANK,
        }
    }

    fn transfers(register: Register) -> [Opcode; 2] {
        let [to_vector, from_vector] = [ToXmm64::OPCODE, FromXmm64::OPCODE];
        if is_vector(register) { [to_vector, from_vector] } else { [from_vector, to_vector] }
    }

    fn load(s: &mut Selector, value: Value, from: Address) {
        let ty = s.ty(value);
        let opcode = match ty.bytes() {
            _ if ty.is_mask() => LoadMask::OPCODE,
            _ if !lives_in_vector(ty) => Load64::OPCODE,
            ..=WORD => LoadF64::OPCODE,
            XMM_BYTES => Load128::OPCODE,
            YMM_BYTES => Load256::OPCODE,
            _ => Load512::OPCODE,
        };
        s.push(opcode, &[value.into()], &[Operand::Address(from)]);
    }

    fn store(s: &mut Selector, to: Address, value: Value, ty: Type, register: Option<Register>) {
        let opcode = match (register.map_or(lives_in_vector(ty), is_vector), ty.bytes()) {
            _ if ty == Type::F80 => Store80::OPCODE,
            _ if ty.is_mask() => StoreMask::OPCODE,
            (true, ..4) => {
                let bits = FromXmm32(s, value);
                return Self::store(s, to, bits, ty, Some(RAX));
            }
            (true, 4) => StoreF32::OPCODE,
            (true, 8) => StoreF64::OPCODE,
            (true, XMM_BYTES) => Store128::OPCODE,
            (true, YMM_BYTES) => Store256::OPCODE,
            (true, _) => Store512::OPCODE,
            (false, 1) => Store8::OPCODE,
            (false, 2) => Store16::OPCODE,
            (false, 4) => Store32::OPCODE,
            (false, _) => Store64::OPCODE,
        };
        s.push(opcode, &[], &[Operand::Address(to), value.into()]);
    }

    fn before(s: &mut Selector, statement: &mut Statement<Special>) -> Result<()> {
        for value in in_stack_pointer(statement, Role::Input) {
            SetStack(s, value);
        }
        for value in on_x87(statement, Role::Input)?.into_iter().rev() {
            x87::push(s, value);
        }
        for output in statement.operands.iter().filter(|own| own.role == Role::Output) {
            if let (Some(condition), Place::Register(register, _)) = (output.flag, output.place) {
                let [byte, dword] = [Type::I8, Type::I32].map(|ty| register_name(register, ty.bytes()));
                statement.text += &format!("\n.intel_syntax\nset{condition} {byte}\nmovzx {dword}, {byte}");
            }
        }
        Ok(())
    }

    fn after(s: &mut Selector, statement: &Statement<Special>) -> Result<()> {
        let (inputs, outputs) = (on_x87(statement, Role::Input)?, on_x87(statement, Role::Output)?);
        x87::pop(s, &outputs);
        // The text pops the inputs that it overwrites or clobbers, and leaves the others.
        let is_kept = |depth| special(statement, Role::Input).any(|(place, _)| place == Special::AnyX87(depth));
        for depth in 0..inputs.len() {
            if is_kept(depth) || depth >= outputs.len() && !statement.clobbered.contains(&Special::X87(depth)) {
                Pop80(s);
            }
        }
        for value in in_stack_pointer(statement, Role::Output) {
            s.push(GetStack::OPCODE, &[value.into()], &[]);
        }
        Ok(())
    }
}

/// The operands with `role` that are in a special place, with that place.
fn special(statement: &Statement<Special>, role: Role) -> impl Iterator<Item = (Special, Value)> {
    statement.operands.iter().filter_map(move |own| match own.place {
        Place::Special(special, _) if own.role == role => Some((special, own.value)),
        _ => None,
    })
}

fn in_stack_pointer(statement: &Statement<Special>, role: Role) -> impl Iterator<Item = Value> {
    special(statement, role).filter(|&(place, _)| place == Special::StackPointer).map(|(_, value)| value)
}

/// The operands with `role` that are on the x87 stack, from the top.
fn on_x87(statement: &Statement<Special>, role: Role) -> Result<Vec<Value>> {
    let with_depth = |(place, value)| match place {
        Special::X87(depth) | Special::AnyX87(depth) => Some((depth, value)),
        Special::StackPointer => None,
    };
    let mut all: Vec<(usize, Value)> = special(statement, role).filter_map(with_depth).collect();
    all.sort_unstable();
    if !all.iter().map(|&(depth, _)| depth).eq(0..all.len()) {
        return Err(refusal("does not use the x87 registers from the top, each once"));
    }
    Ok(all.into_iter().map(|(_, value)| value).collect())
}
