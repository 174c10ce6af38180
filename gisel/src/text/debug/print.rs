//! Printing debug information. A function's lines follow its instructions, but for the marks of points and definitions.

use crate::debug::{Binding, Body, EntryId, Op, Piece, Position, Span, Value};
use crate::text::print::{Numbers, Printer};
use crate::text::quoted;
use crate::{Inst, Operand};
use std::fmt::{self, Display, Write};

/// What the marks have said so far.
#[derive(Default)]
pub struct Marks {
    point: Option<u32>,
    hint: usize,
}

fn entry(id: EntryId) -> String {
    format!("#{}", id.index())
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// The name of one of DWARF's constants, or else its number.
fn constant(name: Option<&str>, number: impl Display) -> String {
    name.map_or_else(|| number.to_string(), str::to_owned)
}

fn position(Position { file, line, column, scope }: Position) -> String {
    format!("{} {line} {column} in {scope}", file.map_or("none".into(), entry))
}

impl Printer<'_> {
    fn expression(&self, ops: &[Op]) -> String {
        let op = |&op: &Op| match op {
            Op::Watched(number) => format!("watched {number}"),
            Op::Slot(slot) => format!("slot {}", slot.index()),
            Op::Symbol(symbol) => self.symbol(symbol),
            Op::Number(number) => format!("number {number}"),
            Op::Load(bytes) => format!("load {bytes}"),
            Op::Piece(bits) => format!("piece {bits}"),
            Op::Plain(op) => constant(op.static_string(), op.0),
        };
        format!("({})", list(ops.iter().map(op)))
    }

    fn attribute_value(&self, value: Value) -> String {
        let info = &self.module.debug;
        match value {
            Value::Flag => String::new(),
            Value::Unsigned(number) => format!(" {number}"),
            Value::Signed(number) => format!(" signed {number}"),
            Value::Text(run) => format!(" {}", quoted(info.bytes(run))),
            Value::Block(run) => format!(" block {}", quoted(info.bytes(run))),
            Value::Entry(id) => format!(" {}", entry(id)),
            Value::Expression(run) => format!(" {}", self.expression(info.expression(run))),
        }
    }

    pub fn debug_info(&mut self) -> fmt::Result {
        let info = &self.module.debug;
        if info.units.is_empty() {
            return Ok(());
        }
        let format = if info.is_dwarf64 { " dwarf64" } else { "" };
        writeln!(
            self.out,
            "\ndebug version {}{format} [{}]",
            info.version,
            list(info.units.iter().copied().map(entry))
        )?;
        for (id, own) in (0..).map(EntryId::new).map_while(|id| Some((id, info.entry(id)?))) {
            write!(self.out, "debug {} = {}", entry(id), constant(own.tag.static_string(), own.tag.0))?;
            self.out.extend(own.parent.map(|parent| format!(" in {}", entry(parent))));
            self.out.extend(own.file.map(|file| format!(" file {}", entry(file))));
            self.out.extend((own.line != 0).then(|| format!(" line {}", own.line)));
            let attributes = info.attributes(id).iter();
            let attributes = list(
                attributes.map(|&(name, value)| constant(name.static_string(), name.0) + &self.attribute_value(value)),
            );
            write!(self.out, " {{{attributes}}}")?;
            if !info.children(id).is_empty() {
                write!(self.out, " [{}]", list(info.children(id).iter().copied().map(entry)))?;
            }
            self.out.push('\n');
        }
        Ok(())
    }

    /// Prints `inst` after the mark of its point, if that is a new one, and ahead of the marks of what it defines.
    pub fn marked_instruction(&mut self, numbers: &Numbers, body: &Body, inst: Inst, marks: &mut Marks) -> fmt::Result {
        let point = body.point_at(numbers.function.location(inst), &mut marks.hint);
        if std::mem::replace(&mut marks.point, point) != point {
            writeln!(self.out, "  debug at {}", point.map_or("none".into(), |point| point.to_string()))?;
        }
        self.instruction(numbers, inst)?;
        let first = body.definitions.partition_point(|own| own.inst < inst);
        for own in body.definitions[first..].iter().take_while(|own| own.inst == inst) {
            writeln!(self.out, "  debug defines {} as result {}", own.watched, own.result)?;
        }
        Ok(())
    }

    pub fn debug_body(&mut self, numbers: &Numbers, body: &Body) -> fmt::Result {
        for (index, scope) in body.scopes.iter().enumerate() {
            let call = if scope.is_call { " call" } else { "" };
            writeln!(self.out, "  debug scope {index} ={call} {} at {}", entry(scope.entry), position(scope.start))?;
        }
        for (index, point) in body.points.iter().enumerate() {
            writeln!(self.out, "  debug point {index} = {}", point.map_or("nowhere".into(), position))?;
        }
        for (index, variable) in body.variables.iter().enumerate() {
            let point = variable.point.map(|point| format!(" at {point}")).unwrap_or_default();
            writeln!(self.out, "  debug variable {index} = {} in {}{point}", entry(variable.entry), variable.scope)?;
        }
        self.watched(numbers, body)?;
        for (index, Binding { variable, piece, is_address, ops }) in body.bindings.iter().enumerate() {
            let piece =
                if *piece == Piece::WHOLE { String::new() } else { format!(" bits {} {}", piece.offset, piece.size) };
            let kind = if *is_address { "address" } else { "value" };
            writeln!(self.out, "  debug binding {index} = {variable}{piece} {kind} {}", self.expression(ops))?;
        }
        for Span { binding, points } in &body.spans {
            match *points == Span::EVERYWHERE {
                true => writeln!(self.out, "  debug holds {binding} everywhere")?,
                false => writeln!(self.out, "  debug holds {binding} from {} to {}", points.start, points.end)?,
            }
        }
        Ok(())
    }

    fn watched(&mut self, numbers: &Numbers, body: &Body) -> fmt::Result {
        let function = numbers.function;
        for (index, watched) in body.watched.iter().enumerate() {
            let operand = match watched.operand {
                Some(Operand::Immediate(number)) => number.to_string(),
                Some(Operand::Value(value)) if let Some(number) = function.watched_number(value) => number.to_string(),
                Some(Operand::Value(value)) if numbers.values.contains_key(&function.resolve(value)) => {
                    self.value(numbers, function.resolve(value))
                }
                _ => "none".into(),
            };
            writeln!(self.out, "  debug watched {index} = {operand} bytes {}", watched.bytes)?;
        }
        if body.first_spill_slot != u32::MAX {
            writeln!(self.out, "  debug spills {}", body.first_spill_slot)?;
        }
        let mut arrivals: Vec<_> =
            body.arrivals.iter().filter_map(|own| Some((numbers.blocks.get(&own.block)?, own))).collect();
        arrivals.sort_by_key(|own| own.0);
        for (block, arrival) in arrivals {
            write!(self.out, "  debug arrives {} at bb.{block} in ", arrival.watched)?;
            self.operand(numbers, Inst::default(), arrival.place, None)?;
            self.out.push('\n');
        }
        Ok(())
    }
}
