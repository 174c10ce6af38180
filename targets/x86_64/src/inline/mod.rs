//! Inline assembly: the constraints and operands of x86-64, and what a statement asks of its function.

mod constraints;
mod operands;

use crate::emit::{Encoder, asm};
use crate::features::AVX;
use crate::registers::{RAX, RBP};
use gisel::native::inline::{self, ALIGNED_STACK};
use gisel::{External, Operand, Result, Selector, Value};
use operands::X86;

/// The bit of a statement's style for Intel's syntax.
const INTEL_SYNTAX: u8 = inline::SECOND_SYNTAX;

pub fn select(s: &mut Selector, text: External, constraints: External, style: u8) {
    inline::select::<X86>(s, text, constraints, style);
}

pub fn encode(e: &mut Encoder, text: External, style: u8) {
    let text = inline::fill_frame::<X86>(e, e.function.external_name(text));
    if e.frame.frame_pointer.is_none() || !e.function.clobbers(e.inst()).any().contains(RBP) {
        return add_statement(e, text, style);
    }
    if e.function.operands(e.inst()).iter().any(|own| matches!(own, Operand::Address(_))) {
        return e.fail(inline::refusal("overwrites the frame pointer, and has an operand in the frame"));
    }
    // The second copy keeps the stack aligned.
    asm!(e; push rbp; push rbp);
    add_statement(e, text, style);
    asm!(e; pop rbp; pop rbp);
}

pub fn encode_open(e: &mut Encoder, text: External, style: u8) {
    let (result, inputs) = (e.function.results(e.inst())[0], e.function.operands(e.inst()));
    let fields = [result, inputs[0], inputs[1], inputs[2]];
    let registers = fields.map(|field| field.value().and_then(Value::register).unwrap_or(RAX));
    let text = inline::fill_open::<X86>(e.module, e.function.external_name(text), registers, style);
    add_statement(e, text, style);
}

/// The text is assembled after the frame is laid out, so its words have to tell what it needs.
fn add_statement(e: &mut Encoder, text: Result<String>, style: u8) {
    let text = match text {
        Ok(text) => text,
        Err(error) => return e.fail(error),
    };
    let words = text.to_ascii_lowercase();
    let calls = style & ALIGNED_STACK != 0
        || words.contains("call") && words.matches("syscall").count() < words.matches("call").count();
    e.found.calls |= calls;
    // Shrink-wrapping may copy a statement, which would define its names twice.
    e.found.early_frame |= calls || text.contains([':', '.']);
    e.found.ymm |= e.has(AVX) && (words.contains("ymm") || words.contains("zmm"));
    let location = e.function.location(e.inst());
    e.out.statement(text, style & INTEL_SYNTAX != 0, location);
}
