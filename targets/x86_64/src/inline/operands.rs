//! How the operands of a statement are written, and how values reach their places.

use super::INTEL_SYNTAX;
use super::constraints::{self, Code, Special};
use super::syntax::register_name;
use crate::abi::x87;
use crate::emit::frame::WORD;
use crate::instructions::*;
use crate::registers::*;
use gisel::native::inline::{Dialect, Fit, Place, Role, Statement, refusal};
use gisel::{Address, Bank, Opcode, Operand, Register, Result, Selector, Type, Value};

/// The modifiers that show a register at a size of 1, 2, 4, 8, 16, 32 and 64 bytes.
const SIZE_MODIFIERS: [&str; 7] = ["b", "w", "k", "q", "x", "t", "g"];

pub struct X86;

fn is_vector(register: Register) -> bool {
    VECTORS.contains(register)
}

fn lives_in_vector(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}

impl Dialect for X86 {
    type Special = Special;

    const STATEMENT: Opcode = InlineAssembly::OPCODE;
    const ADDRESS: Opcode = Lea64::OPCODE;
    const GENERAL: &'static [u8] = constraints::GENERAL;
    const COMMENT: &'static str = "#";

    fn open_statement(class: &[u8], ty: Type, is_tied: bool) -> Option<Opcode> {
        let forms = match ty.bytes() {
            ..=WORD if class == constraints::GENERAL => [AssemblyGpr::OPCODE, TiedAssemblyGpr::OPCODE],
            _ if class != constraints::VECTORS => return None,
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
            _ if ty.is_mask() => Fit::No,
            _ if lives_in_vector(ty) == is_vector(register) => Fit::Own,
            _ if ty.bytes() <= WORD => Fit::Foreign,
            _ => Fit::No,
        }
    }

    fn fits_special(ty: Type, special: Special) -> bool {
        match special {
            Special::StackPointer => !lives_in_vector(ty),
            Special::X87(_) => matches!(ty, Type::F32 | Type::F64 | Type::F80),
        }
    }

    fn show(place: Place<Special>, modifier: &str, style: u8) -> Option<String> {
        let intel = style & INTEL_SYNTAX != 0;
        let sigil = if intel || modifier == "V" { "" } else { "%" };
        let register = |own, bytes| format!("{sigil}{}", register_name(own, bytes));
        let memory = |own, offset| match intel {
            true => format!("[{} + {offset}]", register(own, WORD)),
            false => format!("{offset}({})", register(own, WORD)),
        };
        Some(match (place, modifier) {
            (Place::Special(Special::X87(_), _), _) => return None,
            (Place::Special(Special::StackPointer, ty), _) => Self::show(Place::Register(RSP, ty), modifier, style)?,
            (Place::Immediate(number), "c" | "P" | "a") => number.to_string(),
            (Place::Immediate(number), "n") => number.wrapping_neg().to_string(),
            (Place::Immediate(number), _) => format!("{}{number}", if intel { "" } else { "$" }),
            (Place::Memory(own), "H") => memory(own, WORD),
            (Place::Memory(own) | Place::Pointee(own), _) | (Place::Register(own, _), "a") => memory(own, 0),
            (Place::Register(own, ty), "") => register(own, ty.bytes()),
            (Place::Register(own, _), "V" | "A") => register(own, WORD),
            (Place::Register(own, _), "h") => {
                let has_high_byte = constraints::WITH_HIGH_BYTE.contains(&(own.index() as u8));
                register(own, 1).strip_suffix('l').filter(|_| has_high_byte)?.to_owned() + "h"
            }
            (Place::Register(own, _), _) => register(own, 1 << SIZE_MODIFIERS.iter().position(|&own| own == modifier)?),
        })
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

    fn store(s: &mut Selector, to: Address, value: Value, ty: Type, register: Option<Register>) {
        let opcode = match (register.map_or(lives_in_vector(ty), is_vector), ty.bytes()) {
            _ if ty == Type::F80 => Store80::OPCODE,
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
        for depth in outputs.len()..inputs.len() {
            if !statement.clobbered.contains(&Special::X87(depth)) {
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
    let with_depth = |(place, value)| if let Special::X87(depth) = place { Some((depth, value)) } else { None };
    let mut all: Vec<(usize, Value)> = special(statement, role).filter_map(with_depth).collect();
    all.sort_unstable();
    if !all.iter().map(|&(depth, _)| depth).eq(0..all.len()) {
        return Err(refusal("does not use the x87 registers from the top, each once"));
    }
    Ok(all.into_iter().map(|(_, value)| value).collect())
}
