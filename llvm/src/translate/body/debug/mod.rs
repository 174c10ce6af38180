//! A function's debug information. The parser adds the positions and the records as it meets them, which touches
//! nothing that the instructions are built from. They are translated when the function is complete.

mod bindings;
mod scopes;

use super::{Body, Local};
use crate::translate::debug::fields::{location, subprogram};
use crate::translate::debug::{Literal, Source};
use crate::translate::nodes::{NodeId, Nodes};
use gisel::debug::{self, Position};
use gisel::{Block, Function, Location};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A `DILocation`.
#[derive(Clone, Copy, PartialEq)]
pub struct SourcePosition {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: Option<NodeId>,
}

impl SourcePosition {
    /// The position that `node` is. Unlike any other field, its scope is the plain number of a node.
    #[inline]
    pub fn of(nodes: &Nodes, node: Option<NodeId>) -> Option<SourcePosition> {
        let own = nodes.of_kind(node, location::CODE)?;
        Some(SourcePosition {
            line: own.number(location::line) as u32,
            column: own.number(location::column) as u32,
            scope: own.numbering.node(own.number(location::scope)),
            inlined_at: own.node(location::inlinedAt),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RecordKind {
    /// The operands give the variable's value from here on.
    Value,
    /// The operand is its address.
    Declare,
    /// The operand is the address that the instruction with this `DIAssignID` has stored a piece of it to, if that is
    /// still there.
    Assign(Option<NodeId>),
    Label,
}

impl RecordKind {
    /// The kind that is called `dbg_NAME` as a record, and `llvm.dbg.NAME` as an intrinsic.
    pub fn named(name: &[u8]) -> Option<RecordKind> {
        Some(match name {
            b"value" | b"declare_value" => RecordKind::Value,
            b"declare" => RecordKind::Declare,
            b"assign" => RecordKind::Assign(None),
            b"label" => RecordKind::Label,
            _ => return None,
        })
    }
}

/// An operand of a record. A value that is defined later is known by the parser's own number for it.
#[derive(Clone, Copy)]
pub enum DebugOperand {
    Value(u64),
    Literal(Literal),
}

/// A debug record, or a call of one of the intrinsics that came before those.
pub struct DebugRecord<'a> {
    pub kind: RecordKind,
    pub variable: Option<NodeId>,
    /// Only where it is inlined counts. A call has it after the record.
    pub position: Option<SourcePosition>,
    pub operands: &'a [DebugOperand],
    /// The numbers of its expression, and for an assignment those of the address's.
    pub expression: &'a [u64],
    pub address_expression: &'a [u64],
}

struct Stored {
    kind: RecordKind,
    variable: Option<NodeId>,
    position: Option<SourcePosition>,
    block: Block,
    point: u32,
    operands: Range<usize>,
    expression: Range<usize>,
    address_expression: Range<usize>,
}

#[derive(Default)]
pub(super) struct State {
    /// The function's own, if it has debug information.
    subprogram: Option<NodeId>,
    points: Vec<(Location, Option<SourcePosition>)>,
    /// Whether the next instruction needs a point of its own, whatever its position.
    needs_point: bool,
    /// The first point of each block.
    blocks: Vec<(Block, u32)>,
    records: Vec<Stored>,
    operands: Vec<DebugOperand>,
    numbers: Vec<u64>,
    /// The `DIAssignID`s of the instructions, each with its block.
    assignments: FxHashSet<(NodeId, Block)>,
    scopes: scopes::Scopes,
}

impl State {
    #[inline]
    pub fn start(&mut self, subprogram: Option<NodeId>) {
        self.subprogram = subprogram;
        if subprogram.is_some() {
            self.points.clear();
            self.blocks.clear();
            self.records.clear();
            self.operands.clear();
            self.numbers.clear();
            self.assignments = FxHashSet::default();
            self.start_block(Function::ENTRY);
        }
    }

    #[inline]
    pub fn start_block(&mut self, block: Block) {
        if self.subprogram.is_some() {
            self.blocks.push((block, self.points.len() as u32));
            self.needs_point = true;
        }
    }
}

fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<usize> {
    list.extend_from_slice(items);
    list.len() - items.len()..list.len()
}

impl Body<'_> {
    /// Whether the function has debug information. If not, the parser passes over what it has of that.
    #[inline]
    pub fn is_described(&self) -> bool {
        self.scratch.debug.subprogram.is_some()
    }

    /// Gives `position` to the last instruction. The records that precede it in the text have been added.
    #[inline]
    pub fn add_position(&mut self, position: Option<SourcePosition>) {
        let state = &mut self.scratch.debug;
        if std::mem::take(&mut state.needs_point) || state.points.last().is_none_or(|last| last.1 != position) {
            state.points.push((self.at, position));
        }
    }

    /// Notes that the last instruction has the `DIAssignID` `id`.
    pub fn add_assignment(&mut self, id: NodeId) {
        let state = &mut self.scratch.debug;
        state.assignments.extend(state.blocks.last().map(|&(block, _)| (id, block)));
    }

    pub fn add_debug_record(&mut self, record: DebugRecord) {
        let state = &mut self.scratch.debug;
        let DebugRecord { kind, variable, position, .. } = record;
        state.needs_point = true;
        state.records.push(Stored {
            kind,
            variable,
            position,
            block: state.blocks.last().map_or(Function::ENTRY, |own| own.0),
            point: state.points.len() as u32,
            operands: append(&mut state.operands, record.operands),
            expression: append(&mut state.numbers, record.expression),
            address_expression: append(&mut state.numbers, record.address_expression),
        });
    }

    /// Gives the complete function its debug information. `local` finds a value by the parser's number for it.
    pub fn finish_debug_info(&mut self, source: &dyn Source, local: impl FnMut(u64) -> Local) {
        let (translator, nodes, state) = (self.translator, source.nodes(), &mut self.scratch.debug);
        let Some(own) = nodes.of_kind(state.subprogram, subprogram::CODE) else { return };
        let entry = |node| translator.debug.entry(node);
        let Some((unit, subprogram)) = entry(own.node(subprogram::unit)).zip(entry(state.subprogram)) else { return };
        let line = own.number(subprogram::scopeLine) as u32;
        let mut body = debug::Body::new(
            unit,
            subprogram,
            Position { file: entry(own.node(subprogram::file)), line, column: 0, scope: 0 },
        );
        state.scopes.start();
        body.points.reserve_exact(state.points.len());
        body.locations.reserve_exact(state.points.len());
        for &(at, position) in &state.points {
            let position = position.and_then(|own| state.scopes.position(translator, nodes, &mut body, own));
            body.add_point(at, position);
        }
        bindings::add(translator, source, state, self.b.function(), &mut body, local);
        self.b.function_mut().debug = Some(Box::new(body));
    }
}
