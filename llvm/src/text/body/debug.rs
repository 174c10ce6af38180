//! The positions of instructions, the debug records, and the calls that older releases have in their place.

use super::BodyParser;
use crate::text::tokens::{skip, skip_item};
use crate::text::{debug, metadata};
use crate::translate::body::{DebugOperand, DebugRecord, RecordKind, SourcePosition};
use crate::translate::debug::Literal;
use crate::translate::debug::expression::numbers;
use crate::translate::nodes::{NodeId, Nodes};
use crate::translate::types::Ty;
use gisel::Result;

/// The record that is being read.
#[derive(Default)]
pub struct State {
    kind: Option<RecordKind>,
    variable: Option<NodeId>,
    position: Option<SourcePosition>,
    operands: Vec<DebugOperand>,
    expression: Vec<u64>,
    address_expression: Vec<u64>,
}

impl BodyParser<'_, '_> {
    /// Takes the attachments of an instruction in a function that has debug information.
    pub fn described_attachments(&mut self) -> Result<()> {
        while self.s.eat(b',') {
            if self.s.phrase("!dbg ") || self.kind_of_attachment(b"dbg") {
                self.debug.position = self.position()?;
            } else if self.kind_of_attachment(b"DIAssignID") {
                self.node()?.into_iter().for_each(|id| self.body.add_assignment(id));
            } else {
                metadata::instruction_attachment(&mut self.s)?;
            }
        }
        let State { kind, variable, position, operands, expression, address_expression } = &mut self.debug;
        let position = position.take();
        match kind.take() {
            Some(kind) => self.body.add_debug_record(DebugRecord {
                kind,
                variable: *variable,
                position,
                operands,
                expression,
                address_expression,
            }),
            None => self.body.add_position(position),
        }
        Ok(())
    }

    /// Takes `!kind`, if that is next.
    fn kind_of_attachment(&mut self, kind: &[u8]) -> bool {
        let mut after = self.s;
        let is_next = after.name(b'!').is_ok_and(|name| *name == *kind);
        if is_next {
            self.s = after;
        }
        is_next
    }

    /// Takes a node, and gives its place if it has a number.
    fn node(&mut self) -> Result<Option<NodeId>> {
        let id = self.scope.definitions.numbered_node(&mut self.s)?;
        if id.is_none() {
            metadata::skip_node(&mut self.s)?;
        }
        Ok(id)
    }

    fn position(&mut self) -> Result<Option<SourcePosition>> {
        let definitions = self.scope.definitions;
        if let Some(id) = definitions.numbered_node(&mut self.s)? {
            return Ok(SourcePosition::of(&definitions.table, Some(id)));
        }
        // What such a node holds in line comes after the numbered nodes, and is none of the module's.
        let mut own = Nodes::default();
        self.s.expect(b'!')?;
        let id = definitions.node(&mut self.s, &mut own, 0)?;
        Ok(SourcePosition::of(&own, Some(id)).filter(|_| own.len() == 1))
    }

    /// Takes a record such as `#dbg_value(...)`.
    pub fn debug_record(&mut self) -> Result<()> {
        let name = self.s.name(b'#')?;
        match name.strip_prefix(b"dbg_").and_then(RecordKind::named).filter(|_| self.body.is_described()) {
            Some(kind) => self.debug_operands(kind),
            None => skip(&mut self.s),
        }
    }

    /// Takes the parentheses of a record or of a call for `kind`. Only a record ends with its position.
    pub fn debug_operands(&mut self, mut kind: RecordKind) -> Result<()> {
        self.s.expect(b'(')?;
        self.s.keyword("metadata");
        self.debug.operands.clear();
        if kind != RecordKind::Label {
            self.debug_values()?;
            self.next_debug_operand()?;
        }
        self.debug.variable = self.node()?;
        self.debug.expression = self.next_expression(kind != RecordKind::Label)?;
        if let RecordKind::Assign(id) = &mut kind {
            self.next_debug_operand()?;
            *id = self.node()?;
            self.next_debug_operand()?;
            self.debug.operands.clear();
            self.debug_values()?;
        }
        self.debug.address_expression = self.next_expression(matches!(kind, RecordKind::Assign(_)))?;
        if self.s.eat(b',') {
            self.debug.position = self.position()?;
        }
        self.debug.kind = Some(kind);
        self.s.expect(b')')
    }

    fn next_debug_operand(&mut self) -> Result<()> {
        self.comma()?;
        self.s.keyword("metadata");
        Ok(())
    }

    /// Takes a comma and an expression if the record `has_one`.
    fn next_expression(&mut self, has_one: bool) -> Result<Vec<u64>> {
        let mut all = Vec::new();
        if has_one {
            self.next_debug_operand()?;
            if self.kind_of_attachment(b"DIExpression") {
                debug::expression(&mut self.s, &mut all)?;
            } else {
                all.extend(numbers(&self.scope.definitions.table, self.node()?).unwrap_or_default());
            }
        }
        Ok(all)
    }

    /// Takes a value with its type, or a list of them.
    fn debug_values(&mut self) -> Result<()> {
        if !self.kind_of_attachment(b"DIArgList") {
            return self.debug_value();
        }
        let mut s = self.s;
        s.expect(b'(')?;
        s.list(b')', |s| self.reading(s, Self::debug_value))?;
        self.s = s;
        Ok(())
    }

    fn debug_value(&mut self) -> Result<()> {
        let ty = if self.s.peek() == b'!' { Ty::Metadata } else { self.ty()? };
        let operand = match ty {
            _ if self.s.peek() == b'%' => DebugOperand::Value(self.names.take(&mut self.s)?.to_number()),
            Ty::Value(ty) => DebugOperand::Literal(self.scope.literal(self.s, ty)),
            _ => DebugOperand::Literal(Literal::Unknown),
        };
        self.debug.operands.push(operand);
        skip_item(&mut self.s, b')')
    }
}
