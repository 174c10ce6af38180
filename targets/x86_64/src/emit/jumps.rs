//! Jumps and padding. Those between blocks get their sizes once the whole function is encoded.

use super::{Encoder, R_PC32, asm, draft, hardening};
use crate::registers::*;
use gisel::native::Jumps;
use gisel::{Address, Base, Block, Value};

/// The kind of a jump with no condition. The others have the numbers of their conditions.
pub const ALWAYS: u32 = 16;
/// The kind of a call of a label.
pub const CALL: u32 = 17;

pub const FORMS: Jumps = Jumps {
    size: |kind, distance| match distance {
        -126..=129 if kind != CALL => 2,
        _ => 5 + u8::from(kind < ALWAYS),
    },
    write: |bytes, kind, distance, size| {
        let [low, rest @ ..] = (distance - i32::from(size)).to_le_bytes();
        match (kind, size) {
            (ALWAYS, 2) => return bytes.extend([0xeb, low]),
            (_, 2) => return bytes.extend([0x70 + kind as u8, low]),
            (ALWAYS, _) => bytes.extend([0xe9, low]),
            (CALL, _) => bytes.extend([0xe8, low]),
            _ => bytes.extend([0x0f, 0x80 + kind as u8, low]),
        }
        bytes.extend(rest);
    },
    pad: |bytes, size| nops(bytes, size.into()),
};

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
    e.out.align(16);
}

pub fn jump(e: &mut Encoder, to: Block) {
    let to = e.target(to);
    if e.following != Some(to) {
        e.out.jump(ALWAYS, to);
    }
}

pub fn branch(e: &mut Encoder, condition: Cond, yes: Block, no: Block) {
    let (condition, yes, no) =
        if e.following == Some(e.target(yes)) { (condition.inverse(), no, yes) } else { (condition, yes, no) };
    e.out.jump(condition as u32, e.target(yes));
    jump(e, no);
}

/// Goes to `yes` if either condition holds.
pub fn branch_on_either(e: &mut Encoder, first: Cond, second: Cond, yes: Block, no: Block) {
    e.out.jump(first as u32, e.target(yes));
    branch(e, second, yes, no);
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
    let targets: Vec<_> = targets.map(|block| e.target(block)).collect();
    let table = e.out.jump_table(targets);
    e.finish(draft!(lea r11, [rip + 0]));
    e.relocate(R_PC32, table);
    asm!(e; movsxd r10, DWORD [Address::new(Base::Value(Value::physical(R11))).indexed(index.value(), 2)]; add r10, r11);
    hardening::table_jump(e, Gpr::of(R10));
}
