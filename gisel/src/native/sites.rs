//! What a runtime wants to know of places in a function's code: its traps, its safepoints and its lines.

use super::DwarfRegister;
use super::debug::Row;
use super::emit::{Emit, Emitter};
use super::pseudo::{FaultEnd, FaultStart};
use super::{Label, Mark};
use crate::debug::EntryId;
use crate::dsl::{Field, Properties};
use crate::{Base, Block, Error, Function, Inst, Operand, Result, TrapCode};
use std::ops::Range;

/// A slot of a frame that holds a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Root {
    /// The frame pointer that it is measured from. Without one, it is measured from the stack pointer at the call.
    pub frame_pointer: Option<DwarfRegister>,
    /// The distance from there.
    pub offset: i32,
    /// Its size in bytes, which is 4 or 8.
    pub size: u8,
}

/// A call that references outlive.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Safepoint {
    /// The offsets of its instruction. The byte before its return address is among them.
    pub call: Range<u32>,
    /// Its stack map.
    pub roots: Vec<Root>,
}

/// The position in the source of the code from an offset on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Line {
    /// Where the code starts.
    pub offset: u32,
    /// The entry of the file.
    pub file: Option<EntryId>,
    /// The line, from 1. It is 0 for code that belongs to no one line.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

/// The places of one function. All offsets are from its entry, and each list is in their order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sites {
    /// The code that may trap or fault with a code.
    pub traps: Vec<(Range<u32>, TrapCode)>,
    /// The calls that have roots.
    pub safepoints: Vec<Safepoint>,
    pub(super) rows: Vec<Row>,
}

impl Sites {
    /// The positions, if the function has debug information.
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.rows.iter().map(|&Row { offset, file, line, column, .. }| Line { offset, file, line, column })
    }

    /// Gives `code` to the bytes from `offset` up to the next change.
    pub(super) fn change_trap(&mut self, offset: u32, code: Option<TrapCode>) {
        if let Some((open, _)) = self.traps.last_mut().filter(|last| last.0.end == u32::MAX) {
            open.end = offset;
        }
        self.traps.pop_if(|last| last.0.is_empty());
        self.traps.extend(code.map(|code| (offset..u32::MAX, code)));
    }
}

/// The target of a conditional trap. It lies at the end of the function, so that the usual way falls through.
pub(super) struct TrapStub {
    label: Label,
    code: TrapCode,
    inst: Inst,
    has_frame: bool,
}

impl Emitter<'_> {
    /// Traps with `code` if the condition of a jump of `kind` holds.
    pub fn trap_if(&mut self, kind: u32, code: TrapCode) {
        let label = self.out.label();
        self.trap_stubs.push(TrapStub { label, code, inst: self.inst(), has_frame: self.has_frame() });
        self.out.jump(kind, label);
    }

    /// Adds the stack map of the call `inst`, which has been encoded from `start` on.
    pub(super) fn mark_safepoint(&mut self, inst: Inst, start: Label) {
        let function = self.function;
        let root = |operand: &Operand| {
            let Operand::Address(address) = operand else { return None };
            let Base::Slot(slot) = address.base() else { return None };
            let (register, offset) = self.locate(address.base())?;
            let stack = self.frame.stack;
            let frame_pointer = (stack.dwarf_name)(register).filter(|_| register != stack.pointer);
            Some(Root { frame_pointer, offset, size: function.slots()[slot.index()].ty.size as u8 })
        };
        let further = &function.operands(inst)[function.opcode(inst).operand_count()..];
        let roots: Vec<Root> = further.iter().filter_map(root).collect();
        if !roots.is_empty() {
            self.out.mark(Mark::Safepoint { start, roots });
        }
    }
}

pub(super) fn encode_trap_stubs<'a>(e: &mut impl Emit<'a>) {
    for TrapStub { label, code, inst, has_frame } in std::mem::take(&mut e.trap_stubs) {
        e.set_has_frame(has_frame);
        e.out.bind(label);
        e.step_aside(inst);
        e.trap_with(code);
    }
}

/// The code of the faults at the start of each block, or nothing if `function` gives no fault a code. The legalizer
/// may have put branches between the start of a stretch that may fault and its end.
pub(super) fn fault_codes(function: &Function) -> Result<Vec<Option<TrapCode>>> {
    if !function.may_have(Properties::FAULTS) {
        return Ok(Vec::new());
    }
    let mut entries: Vec<Option<Option<TrapCode>>> = vec![None; function.block_count()];
    let mut pending: Vec<(Block, Option<TrapCode>)> = vec![(Function::ENTRY, None)];
    while let Some((block, mut code)) = pending.pop() {
        let unpaired = |inst: Option<Inst>| {
            let error = Error::invalid("each G_FAULT_START needs one G_FAULT_END on every path, and they cannot nest");
            error.at(inst.map(|inst| function.location(inst)).unwrap_or_default())
        };
        match entries[block.index()].replace(code) {
            Some(known) if known == code => continue,
            Some(_) => return Err(unpaired(function.first(block))),
            None => {}
        }
        for inst in function.insts(block) {
            let opcode = function.opcode(inst);
            if opcode != FaultStart::OPCODE && opcode != FaultEnd::OPCODE {
                continue;
            } else if code.is_some() != (opcode == FaultEnd::OPCODE) {
                return Err(unpaired(Some(inst)));
            }
            code = function.operands(inst).first().map(|&operand| TrapCode::read(operand));
        }
        let successors = function.last(block).into_iter().flat_map(|last| function.operands(last));
        pending.extend(successors.filter_map(|operand| Some((operand.block()?, code))));
    }
    Ok(entries.into_iter().map(Option::flatten).collect())
}
