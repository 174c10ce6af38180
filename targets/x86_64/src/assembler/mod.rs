//! The instructions of x86-64's assembly, in AT&T's syntax and in Intel's. dynasm assembles only at build time, so
//! these go through iced's tables and its encoder.
//!
//! A statement is read into [`Operand`](operand::Operand)s in Intel's order. Its name gives a few
//! [readings](mnemonics), each a mnemonic of iced. Every form of that mnemonic that [takes the operands](forms) is
//! encoded, and the [choice](choice) among them is that of LLVM's assembler.

mod att;
mod choice;
mod forms;
mod intel;
mod mnemonics;
mod operand;
mod prefixes;
mod registers;
mod relocations;

pub use intel::is_reserved;
pub use registers::{register_name, register_named};

use gisel::native::assembler::{Assembler, Cursor, InstructionSet};
use gisel::{Error, Result};
use prefixes::Prefixes;

pub static INSTRUCTION_SET: InstructionSet = InstructionSet {
    comment: "#",
    statement,
    modifiers: &relocations::MODIFIERS,
    relocation: relocations::relocation,
    far_jump: relocations::branch(4),
    dwarf_register: registers::dwarf_register,
    short_nop: Some(0x90),
    word: 2,
    aligns_by_powers: false,
};

fn statement(a: &mut Assembler, mut s: Cursor) -> Result<()> {
    let prefixes = Prefixes::take(&mut s)?;
    let mut name = s.word().to_ascii_lowercase();
    // GNU's names for the instructions of VIA have a hyphen.
    if matches!(&*name, "xstore" | "xcrypt") && s.eat("-") {
        name += s.word();
    }
    if name.is_empty() {
        s.expect_end()?;
        return a.bytes(&prefixes.alone());
    } else if name.starts_with('.') {
        return directive(a, &name, s);
    }
    let is_intel = a.is_second_syntax;
    let readings = mnemonics::readings(&name, is_intel);
    if readings.is_empty() {
        return Err(Error::unsupported(format!("there is no instruction or macro `{name}`")));
    }
    let prefixes = prefixes.with_branch_hint(&mut s);
    let mut operands = operand::Operands::take(a, s, if is_intel { intel::operand } else { att::operand })?;
    if !is_intel && !mnemonics::keeps_order(&readings) {
        operands.list.reverse();
    }
    choice::assemble(a, &prefixes, &readings, &operands)
}

fn directive(a: &mut Assembler, name: &str, mut s: Cursor) -> Result<()> {
    match name {
        ".intel_syntax" => {
            a.is_second_syntax = true;
            // Registers are known with their sign and without.
            let _ = s.keyword("noprefix") || s.keyword("prefix");
        }
        ".att_syntax" => {
            a.is_second_syntax = false;
            s.keyword("prefix");
        }
        ".nop" if s.is_empty() => a.nops(1.into()),
        ".nop" | ".nops" => {
            let size = a.expression(&mut s)?;
            s.take_rest();
            a.nops(size);
        }
        // Every instruction is allowed, whatever the CPU is.
        ".arch" | ".code64" => _ = s.take_rest(),
        ".code16" | ".code16gcc" | ".code32" => return Err(Error::unsupported("only code of 64 bits is supported")),
        _ => return Err(Error::unsupported(format!("there is no directive or macro `{name}`"))),
    }
    s.expect_end()
}
