//! The variables of one function, and what its records bind them to.
//!
//! A variable whose every record gives it the same place in memory is there throughout. For any other, each record is
//! a change, and [`add_spans`] finds where that holds.

use super::{DebugOperand, RecordKind, State, Stored};
use crate::translate::Translator;
use crate::translate::body::Local;
use crate::translate::debug::expression::{Expression, Operand};
use crate::translate::debug::fields::{label, local, subprogram};
use crate::translate::debug::{Literal, Source};
use crate::translate::nodes::NodeId;
use gisel::analysis::bindings::{Change, add_spans};
use gisel::debug::{Binding, Body, Op, Piece, Span, Variable, Watched};
use gisel::generic::{G_FRAME_INDEX, G_PTR_ADD};
use gisel::{Function, Value};
use rustc_hash::FxHashMap;

/// A variable with more places in memory than this is not searched for the one that an assignment is in.
const MAX_HOMES: usize = 64;

/// The order of a scope's variables, which is that of LLVM's own DWARF.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Parameter(u64),
    /// The subprogram lists it, or it has a slot.
    Listed,
    Other,
}

struct Declared {
    ty: Option<NodeId>,
    rank: Rank,
    /// The pieces that have a place in memory, each with its binding.
    homes: Vec<(Piece, u32)>,
    /// Whether it is ever anywhere but in those.
    moves: bool,
}

impl Declared {
    fn list(&mut self) {
        self.rank = self.rank.min(Rank::Listed);
    }
}

struct Binder<'a, F> {
    translator: &'a Translator,
    source: &'a dyn Source,
    state: &'a State,
    function: &'a Function,
    body: &'a mut Body,
    local: F,
    declared: Vec<Declared>,
    variables: FxHashMap<(NodeId, u32), u32>,
    bindings: FxHashMap<Binding, u32>,
    watched: FxHashMap<Value, u32>,
    changes: Vec<Change>,
    operands: Vec<Operand>,
    ops: Vec<Op>,
}

pub fn add(
    translator: &Translator,
    source: &dyn Source,
    state: &State,
    function: &Function,
    body: &mut Body,
    local: impl FnMut(u64) -> Local,
) {
    let (declared, variables, bindings, watched, changes, operands, ops) = Default::default();
    let mut binder = Binder {
        translator,
        source,
        state,
        function,
        body,
        local,
        declared,
        variables,
        bindings,
        watched,
        changes,
        operands,
        ops,
    };
    binder.add_retained();
    for record in &state.records {
        binder.add_record(record);
    }
    let Binder { body, declared, mut changes, .. } = binder;
    for own in declared.iter().filter(|own| !own.moves) {
        body.spans.extend(own.homes.iter().map(|&(_, binding)| Span { binding, points: Span::EVERYWHERE }));
    }
    changes.retain(|change| declared[change.variable as usize].moves);
    add_spans(function, body, &state.blocks, &mut changes);
    sort_variables(body, &declared);
}

fn sort_variables(body: &mut Body, declared: &[Declared]) {
    if declared.is_sorted_by_key(|own| own.rank) {
        return;
    }
    let mut order: Vec<usize> = (0..declared.len()).collect();
    order.sort_by_key(|&index| declared[index].rank);
    let mut numbers = vec![0; order.len()];
    for (number, &index) in (0..).zip(&order) {
        numbers[index] = number;
    }
    body.variables = order.into_iter().map(|index| body.variables[index]).collect();
    for binding in &mut body.bindings {
        binding.variable = numbers[binding.variable as usize];
    }
}

impl<F: FnMut(u64) -> Local> Binder<'_, F> {
    /// Adds the variables that each subprogram lists, so that a debugger knows of those that are gone.
    fn add_retained(&mut self) {
        let nodes = self.source.nodes();
        for index in 0..self.body.scopes.len() {
            let scope = self.body.scopes[index];
            let own = nodes.of_kind(self.translator.debug.node(scope.entry), subprogram::CODE);
            for node in nodes.members(own.and_then(|own| own.node(subprogram::retainedNodes))) {
                if let Some(variable) = self.variable(node, self.state.scopes.calls[index]) {
                    self.declared[variable as usize].list();
                }
            }
        }
    }

    /// The number of the variable or the label `node` that is `inlined_at` a call, if its scope has code.
    fn variable(&mut self, node: NodeId, inlined_at: Option<NodeId>) -> Option<u32> {
        let own = self.source.nodes().record(node).filter(|own| matches!(own.code, local::CODE | label::CODE))?;
        let debug = &self.translator.debug;
        let entry = debug.entry(Some(node))?;
        let scope = self.state.scopes.find(self.body, (debug.entry(own.node(local::scope))?, inlined_at))?;
        let number = *self.variables.entry((node, scope)).or_insert(self.declared.len() as u32);
        if number as usize == self.declared.len() {
            let is_variable = own.code == local::CODE;
            let position = Some(own.number(local::arg)).filter(|&position| is_variable && position != 0);
            let rank = position.map_or(Rank::Other, Rank::Parameter);
            let ty = own.node(local::r#type).filter(|_| is_variable);
            self.declared.push(Declared { ty, rank, homes: Vec::new(), moves: false });
            self.body.variables.push(Variable { entry, scope, point: None });
        }
        Some(number)
    }

    fn add_record(&mut self, record: &Stored) -> Option<()> {
        let variable = self.variable(record.variable?, record.position?.inlined_at)?;
        let numbers = &self.state.numbers;
        let expression = Expression::new(&numbers[record.expression.clone()]);
        let piece = expression.map_or(Piece::WHOLE, |own| own.piece);
        let binding = match record.kind {
            RecordKind::Label => {
                self.body.variables[variable as usize].point.get_or_insert(record.point);
                return Some(());
            }
            RecordKind::Value => expression.and_then(|own| self.binding(variable, piece, record, own, false)),
            RecordKind::Declare => expression.and_then(|own| self.binding(variable, piece, record, own, true)),
            RecordKind::Assign(id) if id.is_some_and(|id| self.state.assignments.contains(&(id, record.block))) => {
                let address = Expression::new(&numbers[record.address_expression.clone()]);
                let covers = |home: &&(Piece, u32)| home.0.offset <= piece.offset && piece.end() <= home.0.end();
                match self.declared[variable as usize].homes.iter().find(covers) {
                    _ if self.operand_is_gone(record) => None,
                    // A store to a part of a place leaves the rest of it as right or as wrong as it was.
                    Some(home) if home.0 != piece => return Some(()),
                    Some(home) => Some(home.1),
                    None => address.and_then(|own| self.binding(variable, piece, record, own, true)),
                }
            }
            // The store has been removed or moved, so memory may have an older value.
            RecordKind::Assign(_) => None,
        };
        let own = &mut self.declared[variable as usize];
        match binding.filter(|_| record.kind != RecordKind::Value) {
            Some(binding) if own.homes.contains(&(piece, binding)) => {}
            Some(binding) if own.homes.len() < MAX_HOMES && !own.homes.iter().any(|home| home.0.overlaps(piece)) => {
                own.homes.push((piece, binding));
                if let [Op::Slot(_), ..] = self.body.bindings[binding as usize].ops[..] {
                    own.list();
                }
            }
            _ => own.moves = true,
        }
        self.changes.push(Change { variable, piece, block: record.block, point: record.point, binding });
        Some(())
    }

    fn operand_is_gone(&self, record: &Stored) -> bool {
        matches!(self.state.operands[record.operands.clone()], [] | [DebugOperand::Literal(Literal::Unknown)])
    }

    fn binding(
        &mut self,
        variable: u32,
        piece: Piece,
        record: &Stored,
        expression: Expression,
        is_declared: bool,
    ) -> Option<u32> {
        self.operands.clear();
        for &operand in &self.state.operands[record.operands.clone()] {
            let operand = self.operand(operand)?;
            self.operands.push(operand);
        }
        let size = match piece {
            _ if is_declared => None,
            Piece::WHOLE => self.translator.size_of(self.source, self.declared[variable as usize].ty),
            _ => Some(piece.size.into()),
        };
        self.ops.clear();
        let is_address = expression.translate(&self.operands, size, is_declared, &mut self.ops)?;
        let binding = Binding { variable, piece, is_address, ops: self.ops[..].into() };
        let bindings = &mut self.body.bindings;
        Some(*self.bindings.entry(binding).or_insert_with_key(|binding| {
            bindings.push(binding.clone());
            bindings.len() as u32 - 1
        }))
    }

    fn operand(&mut self, operand: DebugOperand) -> Option<Operand> {
        let value = match operand {
            DebugOperand::Literal(Literal::Number(bits, width)) => {
                return (width <= u64::BITS).then_some(Operand { width, ..Operand::word(Op::Number(bits as u64)) });
            }
            DebugOperand::Literal(Literal::Address(symbol, offset)) => {
                let is_shared = !self.translator.module[symbol].thread_local;
                return is_shared.then_some(Operand { offset, ..Operand::word(Op::Symbol(symbol)) });
            }
            DebugOperand::Value(number) if let Local::Value(value) = (self.local)(number) => {
                self.function.resolve(value)
            }
            _ => return None,
        };
        if let Some((slot, offset)) = self.place_in_slot(value) {
            return Some(Operand { offset, ..Operand::word(Op::Slot(slot)) });
        }
        let ty = self.function.ty(value);
        // Each lane of a mask may have any width in its register.
        if ty.is_vector() && !ty.bits().is_multiple_of(u8::BITS) {
            return None;
        }
        let watched = &mut self.body.watched;
        let number = *self.watched.entry(value).or_insert_with(|| {
            watched.push(Watched { operand: Some(value.into()), bytes: ty.bytes() });
            watched.len() as u32 - 1
        });
        let is_integral = !ty.is_vector() && !ty.is_float();
        Some(Operand { op: Op::Watched(number), offset: 0, width: ty.total_bits(), is_integral })
    }

    /// The slot that `address` is in, and its offset there.
    fn place_in_slot(&self, address: Value) -> Option<(gisel::Slot, i64)> {
        let function = self.function;
        let mut inst = function.definition(address)?;
        let mut offset = 0;
        if function.opcode(inst) == G_PTR_ADD {
            let (base, distance) = G_PTR_ADD::operands(function, inst, false);
            offset = function.small_constant(distance)?;
            inst = function.definition(base)?;
        }
        (function.opcode(inst) == G_FRAME_INDEX).then(|| (G_FRAME_INDEX::operands(function, inst, false).0, offset))
    }
}
