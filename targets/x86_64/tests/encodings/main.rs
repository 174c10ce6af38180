//! The bytes of every row, as iced-x86 decodes them.

mod line;
mod mnemonics;
mod needs;
mod operands;

use gisel::dsl::Properties;
use gisel::{Opcode, Target};
use gisel_x86_64::X86_64;

/// The rows that only encode after a landing pad, or in a frame with a pointer.
const NOT_ALONE: [&str; 8] =
    ["Catch", "CatchAll", "Cleanup", "Filter", "FaultStart", "FaultEnd", "Allocate", "FrameAddress"];

/// Fails with what `check` finds wrong with any row that can stand alone.
fn check_rows(check: impl Fn(&X86_64, Opcode) -> Result<(), String>) {
    let target = &X86_64::new();
    // The bytes of an assembly statement are those of its text.
    let has_bytes = |row: &Opcode| row.is(Properties::MACHINE) && !row.has_operand("text");
    let rows: Vec<Opcode> = target.vocabulary().opcodes().filter(has_bytes).collect();
    assert!(rows.len() > 1500);
    let fault = |row: Opcode| match NOT_ALONE.contains(&row.name()) {
        true => (row.needs() != 0).then(|| format!("{row} declares a feature")),
        false => check(target, row).err().map(|fault| format!("{row}: {fault}")),
    };
    let mut faults: Vec<String> = rows.into_iter().filter_map(fault).collect();
    faults.sort();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
