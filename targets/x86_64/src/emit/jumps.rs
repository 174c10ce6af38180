//! Jumps and padding. Those between blocks get their sizes once the whole function is encoded.

use super::{Encoder, asm, draft, hardening};
use crate::registers::*;
use crate::relocations::R_PC32;
use gisel::native::Jumps;
use gisel::native::emit::Emit;
use gisel::{Block, Operand, TrapCode, Value};

/// The kind of a jump with no condition. The others have the numbers of their conditions.
pub const ALWAYS: u32 = 16;
/// The kind of a call of a label.
pub const CALL: u32 = 17;

/// The sizes of a jump with a distance of one byte, and of one with four but no condition.
const SHORT: u8 = 2;
const NEAR: u8 = 5;
/// The alignment of the top of a loop.
const LOOP_ALIGN: u8 = 16;
/// The processor fetches a line at a time, so a vector loop of up to so many instructions starts one.
const LINE: u8 = 64;
const TIGHT_LOOP: usize = 20;

pub const FORMS: Jumps = Jumps { size, write, pad: |bytes, size| nops(bytes, size.into()) };

fn size(kind: u32, distance: i32) -> u8 {
    let is_short = kind != CALL && i8::try_from(distance.wrapping_sub(SHORT.into())).is_ok();
    if is_short { SHORT } else { NEAR + u8::from(kind < ALWAYS) }
}

fn write(bytes: &mut Vec<u8>, kind: u32, distance: i32, size: u8) {
    const JMP_SHORT: u8 = 0xeb;
    const JCC_SHORT: u8 = 0x70;
    const JMP_NEAR: u8 = 0xe9;
    const CALL_NEAR: u8 = 0xe8;
    const JCC_NEAR: [u8; 2] = [0x0f, 0x80];
    let from_end = distance - i32::from(size);
    if size == SHORT {
        let opcode = if kind == ALWAYS { JMP_SHORT } else { JCC_SHORT + kind as u8 };
        return bytes.extend([opcode, from_end as u8]);
    }
    match kind {
        ALWAYS => bytes.push(JMP_NEAR),
        CALL => bytes.push(CALL_NEAR),
        _ => bytes.extend([JCC_NEAR[0], JCC_NEAR[1] + kind as u8]),
    }
    bytes.extend(from_end.to_le_bytes());
}

/// Appends no-operations of `size` bytes in all.
#[inline]
pub fn nops(bytes: &mut Vec<u8>, mut size: usize) {
    while size > 0 {
        let nop = NOPS[size.min(NOPS.len()) - 1];
        bytes.extend(nop);
        size -= nop.len();
    }
}

/// The no-operation of each size that Intel's manual recommends.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub fn align(e: &mut Encoder) {
    let bytes = if starts_tight_vector_loop(e) { LINE } else { LOOP_ALIGN };
    e.out.align(bytes);
}

fn starts_tight_vector_loop(e: &Encoder) -> bool {
    let (function, top) = (e.function, e.inst());
    let body = || std::iter::successors(Some(top), |&inst| function.next(inst)).take(TIGHT_LOOP);
    let goes_back = |own: &Operand| matches!(*own, Operand::Block(block) if function.first(block) == Some(top));
    let is_vector = |own: &Operand| own.value().and_then(Value::register).is_some_and(|own| ALL_VECTORS.contains(own));
    body().any(|inst| function.operands(inst).iter().any(goes_back))
        && body().any(|inst| function.results(inst).iter().any(is_vector))
}

pub fn jump(e: &mut Encoder, to: Block) {
    e.jump(to);
}

pub fn branch(e: &mut Encoder, condition: Cond, yes: Block, no: Block) {
    e.branch(condition as u32, condition.inverse() as u32, yes, no);
}

/// Goes to `yes` if either condition holds.
pub fn branch_on_either(e: &mut Encoder, first: Cond, second: Cond, yes: Block, no: Block) {
    let label = e.label_of(yes);
    e.out.jump(first as u32, label);
    branch(e, second, yes, no);
}

pub fn trap_if(e: &mut Encoder, condition: Cond, code: TrapCode) {
    e.trap_if(condition as u32, code);
}

/// Runs the few instructions of `body` only if `condition` holds.
pub fn only_if(e: &mut Encoder, condition: Cond, body: impl FnOnce(&mut Encoder)) {
    let after = e.out.label();
    e.out.jump(condition.inverse() as u32, after);
    body(e);
    e.out.bind(after);
}

/// Jumps through a table of distances from its own start. It overwrites `r10` and `r11`.
pub fn through_table(e: &mut Encoder, index: Gpr, targets: impl Iterator<Item = Block>) {
    let table = e.jump_table(targets);
    e.finish(draft!(lea r11, [rip + 0]));
    e.relocate(R_PC32, table);
    let entry = Gpr::of(R11).pointee().indexed(index.value(), size_of::<i32>().ilog2());
    asm!(e; movsxd r10, DWORD [entry]; add r10, r11);
    hardening::table_jump(e, Gpr::of(R10));
}
