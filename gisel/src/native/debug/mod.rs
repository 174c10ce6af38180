//! Describes a function's finished code to a debugger: its lines, the ranges of its scopes, and where its variables are.
//!
//! The code buffer lists the [`Step`]s. Each has a point, which gives its position in the source and the bindings of the
//! variables there. [`holders`] finds the registers and the slots that have the values which those bindings name.

mod expression;
mod holders;
mod lines;
mod stretches;
mod variables;

pub(super) use expression::{Encoded, Places};
pub(super) use lines::Row;

use super::{DebugFormat, DwarfRegister};
use crate::debug::{Body, EntryId, Scope};
use crate::{Bank, Function, Inst, Module, Result};
use std::ops::Range;

/// What a run of bytes has been encoded for.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Inst(Inst),
    /// A stub that only this instruction leads to, and that has its position.
    StubOf(Inst),
    /// A stub that only the entry leads to, and that has the line of the function.
    StubOfEntry,
    /// A prologue or another stub.
    Frame,
}

/// A run of bytes in the code. It is one instruction, or else a part of the prologue or of a stub.
#[derive(Clone)]
pub(super) struct Step {
    pub bytes: Range<u32>,
    pub inst: Option<Inst>,
    pub point: Option<u32>,
    /// Whether it is a stub that has the line of the function.
    is_of_entry: bool,
}

/// The address of a slot, as an offset from a register or else from the caller's stack pointer.
#[derive(Clone, Copy)]
pub(super) struct SlotAddress {
    pub base: Option<DwarfRegister>,
    pub offset: i32,
    /// The alignment that the address is rounded up to, if the frame does not have it.
    pub rounding: Option<u32>,
}

#[derive(Clone, Debug)]
pub(super) enum Whereabouts {
    Nowhere,
    Always(Encoded),
    /// The entries of a location list, with offsets from the function's entry.
    Listed(Encoded),
    Label(u32),
}

/// What the DWARF of a function is made from. All offsets are from its entry.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(super) unit: EntryId,
    pub(super) rows: Vec<Row>,
    /// The scopes, each with the code that is in it.
    pub(super) scopes: Vec<(Scope, Vec<Range<u32>>)>,
    /// The entry and the scope of each variable.
    pub(super) variables: Vec<(EntryId, u32, Whereabouts)>,
}

/// What a target tells of its registers.
pub(super) struct Registers<'a> {
    pub banks: &'a [&'static Bank],
    pub format: &'a DebugFormat,
}

/// Describes `function`, whose code of `size` bytes has the given `starts` of steps.
pub(super) fn describe(
    module: &Module,
    function: &Function,
    body: &Body,
    starts: impl Iterator<Item = (u32, Origin)>,
    size: u32,
    slots: &[SlotAddress],
    registers: Registers,
) -> Result<Description> {
    body.check_scopes()?;
    let mut steps: Vec<Step> = Vec::with_capacity(starts.size_hint().0);
    let mut hint = 0;
    for (start, origin) in starts {
        if let Some(last) = steps.last_mut() {
            last.bytes.end = start;
        }
        let (inst, positioned) = match origin {
            Origin::Inst(inst) => (Some(inst), Some(inst)),
            Origin::StubOf(inst) => (None, Some(inst)),
            Origin::StubOfEntry | Origin::Frame => (None, None),
        };
        let point = positioned.and_then(|inst| body.point_at(function.location(inst), &mut hint));
        steps.push(Step { bytes: start..size, inst, point, is_of_entry: matches!(origin, Origin::StubOfEntry) });
    }
    let (rows, ranges) = lines::describe(&module.debug, function, body, &steps);
    let held = holders::find(function, body, &steps, &registers);
    let DebugFormat { register, thread_offset, .. } = *registers.format;
    let places = Places { module, slots, register_name: register, has_thread_offsets: thread_offset.is_some() };
    let variables = variables::describe(body, &steps, &held, size, places);
    Ok(Description { unit: body.unit, rows, scopes: body.scopes.iter().copied().zip(ranges).collect(), variables })
}

/// Adds `bytes` to `ranges`, which end no later than it starts.
#[inline]
fn extend(ranges: &mut Vec<Range<u32>>, bytes: Range<u32>) {
    match ranges.last_mut() {
        _ if bytes.is_empty() => {}
        Some(last) if last.end == bytes.start => last.end = bytes.end,
        _ => ranges.push(bytes),
    }
}
