//! The `.cfi_` directives of a listing.

use super::{Listing, Rank};
use gisel::native::{CallFrameInstruction as Unwind, Frame, Place};
use std::fmt::{self, Write};

// The instructions of DWARF that have no directive.
const DEF_CFA_EXPRESSION: u8 = 0x0f;
const EXPRESSION: u8 = 0x10;
const VAL_EXPRESSION: u8 = 0x16;
const GNU_ARGS_SIZE: u8 = 0x2e;

/// An instruction by its opcode, the numbers that follow it in LEB128, and an expression.
fn escape(opcode: u8, numbers: &[usize], expression: Option<&[u8]>) -> String {
    let mut text = format!("escape {opcode:#x}");
    let groups = |number: usize| std::iter::successors(Some(number), |rest| Some(rest >> 7).filter(|&rest| rest > 0));
    let lengths = numbers.iter().copied().chain(expression.map(<[u8]>::len));
    let bytes = lengths.flat_map(groups).map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7);
    text.extend(bytes.chain(expression.unwrap_or_default().iter().copied()).map(|byte| format!(", {byte:#x}")));
    text
}

fn directive(change: &Unwind) -> String {
    match change {
        Unwind::Cfa(register, offset) => format!("def_cfa {}, {offset}", register.0),
        Unwind::CfaRegister(register) => format!("def_cfa_register {}", register.0),
        Unwind::CfaOffset(offset) => format!("def_cfa_offset {offset}"),
        Unwind::Offset(register, offset) => format!("offset {}, {offset}", register.0),
        Unwind::ValOffset(register, offset) => format!("val_offset {}, {offset}", register.0),
        Unwind::Register(register, other) => format!("register {}, {}", register.0, other.0),
        Unwind::Restore(register) => format!("restore {}", register.0),
        Unwind::Undefined(register) => format!("undefined {}", register.0),
        Unwind::SameValue(register) => format!("same_value {}", register.0),
        Unwind::RememberState => "remember_state".into(),
        Unwind::RestoreState => "restore_state".into(),
        Unwind::CfaExpression(expression) => escape(DEF_CFA_EXPRESSION, &[], expression.as_raw()),
        Unwind::Expression(register, expression) => escape(EXPRESSION, &[register.0.into()], expression.as_raw()),
        Unwind::ValExpression(register, own) => escape(VAL_EXPRESSION, &[register.0.into()], own.as_raw()),
        Unwind::ArgsSize(size) => escape(GNU_ARGS_SIZE, &[*size as usize], None),
        other => unreachable!("no frame of x86-64 has {other:?}"),
    }
}

impl Listing<'_> {
    pub(super) fn mark_frame(&mut self, frame: &Frame) -> fmt::Result {
        let mut head = format!("\t.cfi_startproc{}\n", if frame.is_simple { " simple" } else { "" });
        for (name, pointer) in [("personality", &frame.personality), ("lsda", &frame.table)] {
            if let Some((encoding, target)) = pointer {
                writeln!(head, "\t.cfi_{name} {encoding:#x}, {}", self.reference(target))?;
                target.place().into_iter().for_each(|place| self.mark_label(place));
            }
        }
        head.extend(frame.is_signal.then_some("\t.cfi_signal_frame\n"));
        head.extend(frame.return_address.map(|register| format!("\t.cfi_return_column {}\n", register.0)));
        let mut mark = |offset: u32, rank, text: &str| {
            let place = Place { offset: frame.place.offset + u64::from(offset), ..frame.place };
            *self.marks.entry((place, if offset == 0 { Rank::Start } else { rank })).or_default() += text
        };
        mark(0, Rank::Start, &head);
        for (offset, change) in &frame.changes {
            mark(*offset, Rank::Unwind, &format!("\t.cfi_{}\n", directive(change)));
        }
        mark(frame.size, Rank::End, "\t.cfi_endproc\n");
        Ok(())
    }
}
