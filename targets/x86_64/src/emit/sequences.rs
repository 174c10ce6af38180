//! Encodings that are more than a fixed list of instructions: jumps, relocations and choices of form.

use super::frame::SCRATCH;
use super::{Encoder, R_GOTPCRELX, R_PC32, R_PLT32, R_TLSGD, asm};
use crate::registers::*;
use gisel::native::{Code, Place, Reference};
use gisel::{Address, Base, Block, External, SymbolId, Value};

pub fn nothing(_: &mut Encoder) {}

pub fn constant(e: &mut Encoder, d: Gpr, number: i64) {
    match (u32::try_from(number), i32::try_from(number)) {
        (Ok(low), _) => asm!(e; mov Rd(d), DWORD low as i32),
        (_, Ok(low)) => asm!(e; mov Rq(d), DWORD low),
        _ => asm!(e; mov Rq(d), QWORD number),
    }
}

/// The distance of a jump of `length` bytes that starts here and goes back to `target`.
fn back(e: &Encoder, target: usize, length: i32) -> i32 {
    target as i32 - e.offset() as i32 - length
}

pub(super) fn jump_back(e: &mut Encoder, condition: Cond, target: usize) {
    let far = back(e, target, 6);
    match i8::try_from(back(e, target, 2)) {
        Ok(near) => asm!(e; if condition: jo BYTE near),
        Err(_) => asm!(e; if condition: jo DWORD far),
    }
}

pub fn jump(e: &mut Encoder, to: Block) {
    match e.blocks[to.index()].map(|start| (i8::try_from(back(e, start as usize, 2)), back(e, start as usize, 5))) {
        _ if e.following == Some(to) => {}
        Some((Ok(near), _)) => asm!(e; jmp BYTE near),
        Some((_, far)) => asm!(e; jmp DWORD far),
        None => {
            asm!(e; jmp DWORD 0);
            e.jumps.push((e.offset() as u32, to));
        }
    }
}

pub fn branch(e: &mut Encoder, condition: Cond, yes: Block, no: Block) {
    let (condition, yes, no) =
        if e.following == Some(yes) { (condition.inverse(), no, yes) } else { (condition, yes, no) };
    match e.blocks[yes.index()] {
        Some(start) => jump_back(e, condition, start as usize),
        None => {
            asm!(e; if condition: jo DWORD 0);
            e.jumps.push((e.offset() as u32, yes));
        }
    }
    jump(e, no);
}

/// Runs the few instructions of `body` only if `condition` holds.
pub fn only_if(e: &mut Encoder, condition: Cond, body: impl FnOnce(&mut Encoder)) {
    let skips = condition.inverse();
    asm!(e; if skips: jo BYTE 0);
    let start = e.offset();
    body(e);
    e.code.text.bytes[start - 1] = (e.offset() - start) as u8;
}

pub fn select_x87(e: &mut Encoder, d: X87, condition: Cond, yes: X87, no: X87) {
    asm!(e; fld TWORD [no]);
    only_if(e, condition, |e| asm!(e; fstp st0; fld TWORD [yes]));
    asm!(e; fstp TWORD [d]);
}

/// Jumps through a table of distances from its own start. It overwrites `r10` and `r11`.
pub fn jump_table(e: &mut Encoder, index: Gpr, targets: impl Iterator<Item = Block>) {
    let literals = &mut e.code.literals.bytes;
    let table = literals.len().next_multiple_of(4);
    literals.resize(table, 0);
    for target in targets {
        e.entries.push((literals.len() as u32, table as u32, target));
        literals.extend([0; 4]);
    }
    dynasmrt::dynasm!(e; .arch x64; lea r11, [rip + 0]);
    e.finish();
    e.relocate(R_PC32, Reference::Place(Place { section: Code::LITERALS, offset: table as u64 }));
    let index = Value::physical(gisel::Register::new(index.into()));
    asm!(e; movsxd r10, DWORD [Address::new(Base::Value(Value::physical(R11))).indexed(index, 2)]; add r10, r11; jmp r10);
}

pub fn external(e: &mut Encoder, name: External) -> Reference {
    Reference::External(e.function.external_name(name).to_owned().into())
}

pub fn symbol(e: &mut Encoder, symbol: SymbolId) -> Reference {
    e.symbol(symbol)
}

pub fn load_from_got(e: &mut Encoder, d: Gpr, target: Reference) {
    #[allow(clippy::useless_conversion)]
    {
        dynasmrt::dynasm!(e; .arch x64; mov Rq(d), [rip + 0]);
    }
    e.finish();
    e.relocate(R_GOTPCRELX, target);
}

/// Spares SSE code the cost of upper halves that are in use.
pub(super) fn clear_upper_halves(e: &mut Encoder, crossing: Crossing) {
    if e.assumed.ymm && crossing == Crossing::Xmm {
        asm!(e; vzeroupper);
    }
}

/// Calls `target`, or else the address in `r11`.
pub fn call(e: &mut Encoder, target: Option<Reference>, crossing: Crossing) {
    e.found.frame = true;
    clear_upper_halves(e, crossing);
    let Some(target) = target else { return asm!(e; call r11) };
    asm!(e; call DWORD 0);
    e.relocate(R_PLT32, target);
}

/// The general-dynamic sequence. Linkers recognize it by its exact bytes, padding prefixes included.
pub fn thread_local(e: &mut Encoder, symbol: SymbolId) {
    e.found.frame = true;
    if !e.module[symbol].thread_local {
        e.fault = Some(gisel::Error::invalid("G_THREAD_LOCAL needs a thread-local variable"));
    }
    e.raw(&[0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0]);
    e.relocate(R_TLSGD, Reference::Symbol(symbol));
    e.raw(&[0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0]);
    e.relocate(R_PLT32, Reference::External("__tls_get_addr".into()));
}

/// Runs `store` with the x87 rounding towards zero. It overwrites `temporary`.
pub fn truncating(e: &mut Encoder, temporary: Gpr, store: impl FnOnce(&mut Encoder)) {
    let (old, new) = (SCRATCH.plus(8), SCRATCH.plus(12));
    asm!(e; fnstcw [old]; movzx Rd(temporary), WORD [old]; or Rd(temporary), 0xc00; mov [new], Rd(temporary); fldcw [new]);
    store(e);
    asm!(e; fldcw [old]);
}

/// Sets the W bit of a three-byte VEX prefix. dynasm 5.1 leaves it out of packed FMA on doubles, which makes it FMA on singles.
pub fn with_vex_w(e: &mut Encoder, instruction: impl FnOnce(&mut Encoder)) {
    let start = e.offset();
    instruction(e);
    e.code.text.bytes[start + 2] |= 0x80;
}

/// `vfpclassss` or `vfpclasssd` into `k1`, and `kmovw` from there. dynasm has neither EVEX nor mask registers.
pub fn classify(e: &mut Encoder, d: Gpr, x: Xmm, is_double: bool, categories: u8) {
    let (d, x) = (u8::from(d), u8::from(x));
    e.raw(&[0x62, 0xf3 ^ (x & 8) << 2, 0x7d | u8::from(is_double) << 7, 0x08, 0x67, 0xc8 | x & 7, categories]);
    e.raw(&[0xc5, 0xf8 ^ (d & 8) << 4, 0x93, 0xc1 | (d & 7) << 3]);
}
