//! The positions of instructions, the debug records, and the calls that older releases have in their place.
//!
//! An instruction's position and the records that precede it in the text both follow its own record.

use super::BodyParser;
use crate::bitcode::codes::inst;
use crate::translate::body::{DebugOperand, DebugRecord, RecordKind, SourcePosition};
use crate::translate::debug::expression::numbers;
use crate::translate::debug::fields::ARGUMENT_LIST;
use crate::translate::nodes::{self, NodeId};
use gisel::Result;

/// The operands of a record or a call, in the order of the text. An assignment has all of them.
#[derive(Clone, Copy, Default)]
struct Operands {
    value: Option<NodeId>,
    variable: Option<NodeId>,
    expression: Option<NodeId>,
    assignment: Option<NodeId>,
    address: Option<NodeId>,
    address_expression: Option<NodeId>,
}

#[derive(Default)]
pub struct State {
    /// The position of the current instruction, and the last that any has had.
    current: Option<SourcePosition>,
    last: Option<SourcePosition>,
    /// The current instruction, if it is a call that stands for a record.
    call: Option<(RecordKind, Operands)>,
    operands: Vec<DebugOperand>,
}

impl BodyParser<'_> {
    fn node(&mut self) -> Option<NodeId> {
        self.optional().map(|number| self.numbering.node(number))
    }

    /// Takes a record that has `code`, and is no instruction.
    #[inline]
    pub fn debug_record(&mut self, code: u32) -> Result<()> {
        match (code, &self.lists.operands[..]) {
            (inst::SAME_POSITION, _) => self.debug.current = self.debug.last,
            (inst::POSITION, &[line, column, scope, inlined_at, ..]) => {
                let inlined_at = self.numbering.optional(inlined_at);
                let position = |scope| SourcePosition { line: line as u32, column: column as u32, scope, inlined_at };
                self.debug.last = self.numbering.optional(scope).map(position);
                self.debug.current = self.debug.last;
            }
            (inst::POSITION, _) => return Err(self.damaged("this is no position")),
            _ => self.variable_record(code)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn variable_record(&mut self, code: u32) -> Result<()> {
        let position = SourcePosition::of(&self.definitions.metadata.nodes, self.node());
        let mut operands = Operands { variable: self.node(), expression: self.node(), ..Operands::default() };
        self.debug.operands.clear();
        if code == inst::DEBUG_SIMPLE_VALUE {
            let id = self.relative()?;
            self.add_debug_value(id.into());
        } else {
            operands = Operands {
                value: self.node(),
                assignment: self.node(),
                address_expression: self.node(),
                address: self.node(),
                ..operands
            };
        }
        let kind = match code {
            inst::DEBUG_DECLARE => RecordKind::Declare,
            inst::DEBUG_ASSIGN => RecordKind::Assign(None),
            inst::DEBUG_LABEL => RecordKind::Label,
            _ => RecordKind::Value,
        };
        self.add_record(kind, operands, position);
        Ok(())
    }

    /// Notes the call of an intrinsic for `kind`, whose arguments are next. It does not take them.
    pub fn debug_call(&mut self, kind: RecordKind) {
        let node = |index| {
            let distance = *self.lists.operands.get(self.taken + index)?;
            Some(self.numbering.node(self.next_value.wrapping_sub(distance as u32).into()))
        };
        let [value, variable, expression, assignment, address, address_expression] = std::array::from_fn(node);
        let operands = match kind {
            RecordKind::Label => Operands { variable: value, ..Operands::default() },
            _ => Operands { value, variable, expression, assignment, address, address_expression },
        };
        self.debug.call = Some((kind, operands));
    }

    /// Ends the debug information of the current instruction.
    #[inline]
    pub fn end_position(&mut self) {
        let position = self.debug.current.take();
        if let Some((kind, operands)) = self.debug.call.take() {
            self.debug.operands.clear();
            self.add_record(kind, operands, position);
        } else if let Some(instruction) = self.count.checked_sub(1) {
            self.body.add_position(position);
            if let Some(id) = self.lists.attachments.assignment(instruction) {
                self.body.add_assignment(id);
            }
        }
    }

    fn add_record(&mut self, kind: RecordKind, operands: Operands, position: Option<SourcePosition>) {
        let nodes = &self.definitions.metadata.nodes;
        let (kind, value) = match kind {
            RecordKind::Assign(_) => (RecordKind::Assign(operands.assignment), operands.address),
            _ => (kind, operands.value),
        };
        match nodes.of_kind(value, ARGUMENT_LIST) {
            Some(list) => list.fields.iter().for_each(|&number| self.add_debug_operand(list.numbering.node(number))),
            None => value.into_iter().for_each(|value| self.add_debug_operand(value)),
        }
        self.body.add_debug_record(DebugRecord {
            kind,
            variable: operands.variable,
            position,
            operands: &self.debug.operands,
            expression: numbers(nodes, operands.expression).unwrap_or_default(),
            address_expression: numbers(nodes, operands.address_expression).unwrap_or_default(),
        });
    }

    fn add_debug_operand(&mut self, node: NodeId) {
        let value = self.definitions.metadata.nodes.of_kind(Some(node), nodes::VALUE);
        self.add_debug_value(value.map_or(u64::MAX, |value| value.number(1)));
    }

    fn add_debug_value(&mut self, id: u64) {
        let constant = self.scope.constants.get(id).map(|constant| self.scope.literal(constant));
        self.debug.operands.push(constant.map_or(DebugOperand::Value(id), DebugOperand::Literal));
    }
}
