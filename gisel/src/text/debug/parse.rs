//! Parsing debug information. What its numbers refer to is checked when DWARF is written from it.

use crate::debug::*;
use crate::text::Scanner;
use crate::text::body::Body as BodyParser;
use crate::text::parse::Parser;
use crate::{Inst, Operand, Result, Slot, Type};

fn entry(s: &mut Scanner) -> Result<EntryId> {
    s.expect(b'#')?;
    s.number::<u32>().map(|index| EntryId::new(index as usize))
}

/// Takes what `take` does after `keyword`, if that is next.
fn after<'t, T>(
    s: &mut Scanner<'t>,
    keyword: &str,
    take: impl FnOnce(&mut Scanner<'t>) -> Result<T>,
) -> Result<Option<T>> {
    s.keyword(keyword).then(|| take(s)).transpose()
}

fn number_after(s: &mut Scanner, keyword: &str) -> Result<u32> {
    s.expect_keyword(keyword)?;
    s.number()
}

fn list<'t, T>(
    s: &mut Scanner<'t>,
    [open, close]: [u8; 2],
    mut take: impl FnMut(&mut Scanner<'t>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    s.expect(open)?;
    s.list(close, |s| take(s).map(|item| items.push(item)))?;
    Ok(items)
}

/// Takes one of DWARF's constants whose names start with `prefix`, or its number.
fn constant<T: TryFrom<u16> + TryFrom<i128>>(s: &mut Scanner, prefix: &str) -> Result<T> {
    let start = *s;
    if s.peek().is_ascii_digit() {
        return s.number();
    }
    let number = Some(s.word()).filter(|name| name.starts_with(prefix.as_bytes())).and_then(constant_named);
    number
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| start.expected(format_args!("a `{prefix}` constant")))
}

/// Takes the number that the next of `count` items must have, and the `=` after it.
fn in_order(s: &mut Scanner, count: usize) -> Result<()> {
    let start = *s;
    if s.number::<usize>()? == count { s.expect(b'=') } else { Err(start.expected(format_args!("number {count}"))) }
}

fn position(s: &mut Scanner) -> Result<Position> {
    let file = if s.keyword("none") { None } else { Some(entry(s)?) };
    Ok(Position { file, line: s.number()?, column: s.number()?, scope: number_after(s, "in")? })
}

fn expression(parser: &mut Parser, s: &mut Scanner) -> Result<Vec<Op>> {
    list(s, *b"()", |s| {
        Ok(match s.peek() {
            b'@' => Op::Symbol(parser.symbol(s)?),
            _ if s.keyword("watched") => Op::Watched(s.number()?),
            _ if s.keyword("slot") => Op::Slot(Slot(s.number()?)),
            _ if s.keyword("number") => Op::Number(s.number()?),
            _ if s.keyword("load") => Op::Load(s.number()?),
            _ if s.keyword("piece") => Op::Piece(s.number()?),
            _ => Op::Plain(DwOp(constant(s, "DW_OP_")?)),
        })
    })
}

fn attribute(parser: &mut Parser, s: &mut Scanner) -> Result<Attribute> {
    let name = DwAt(constant(s, "DW_AT_")?);
    let value = match s.peek() {
        b',' | b'}' => Value::Flag,
        b'#' => Value::Entry(entry(s)?),
        b'"' => Value::Text(parser.module.debug.add_bytes(&s.string()?)),
        b'(' => {
            let ops = expression(parser, s)?;
            Value::Expression(parser.module.debug.add_expression(&ops))
        }
        _ if s.keyword("block") => Value::Block(parser.module.debug.add_bytes(&s.string()?)),
        _ if s.keyword("signed") => Value::Signed(s.number()?),
        _ => Value::Unsigned(s.number()?),
    };
    Ok((name, value))
}

/// Takes what follows the word `debug` outside a function.
pub fn module_line(parser: &mut Parser, s: &mut Scanner) -> Result<()> {
    if s.keyword("version") {
        let info = &mut parser.module.debug;
        info.location = s.location();
        info.version = s.number()?;
        info.is_dwarf64 = s.keyword("dwarf64");
        info.units = list(s, *b"[]", entry)?;
        return Ok(());
    }
    s.expect(b'#')?;
    in_order(s, parser.module.debug.entry_count())?;
    let own = Entry {
        tag: DwTag(constant(s, "DW_TAG_")?),
        parent: after(s, "in", entry)?,
        file: after(s, "file", entry)?,
        line: after(s, "line", Scanner::number)?.unwrap_or(0),
    };
    let attributes = list(s, *b"{}", |s| attribute(parser, s))?;
    let children = if s.peek() == b'[' { list(s, *b"[]", entry)? } else { Vec::new() };
    parser.module.debug.add(own, &attributes, &children);
    Ok(())
}

/// Takes what follows the word `debug` in a function.
pub fn body_line<'t>(parser: &mut BodyParser<'_, '_, 't>, s: &mut Scanner<'t>) -> Result<()> {
    if s.keyword("unit") {
        let unit = entry(s)?;
        let mut body = Body::new(unit, unit, Position::new(unit, 0, 0));
        body.scopes.clear();
        parser.b.function.debug = Some(Box::new(body));
        return Ok(());
    }
    let mut body = parser.b.function.debug.take().ok_or_else(|| s.expected("`unit`, which comes first"))?;
    let start = *s;
    match s.word() {
        b"at" => {
            let point = if s.keyword("none") { None } else { Some(s.number()?) };
            body.locations.push((start.location(), point));
        }
        b"scope" => {
            in_order(s, body.scopes.len())?;
            let is_call = s.keyword("call");
            let entry = entry(s)?;
            s.expect_keyword("at")?;
            body.scopes.push(Scope { entry, start: position(s)?, is_call });
        }
        b"point" => {
            in_order(s, body.points.len())?;
            body.points.push(if s.keyword("nowhere") { None } else { Some(position(s)?) });
        }
        b"variable" => {
            in_order(s, body.variables.len())?;
            let entry = entry(s)?;
            let scope = number_after(s, "in")?;
            body.variables.push(Variable { entry, scope, point: after(s, "at", Scanner::number)? });
        }
        b"binding" => {
            in_order(s, body.bindings.len())?;
            body.bindings.push(binding(parser.parser, s)?);
        }
        b"holds" => {
            let binding = s.number()?;
            let points = if s.keyword("everywhere") {
                Span::EVERYWHERE
            } else {
                number_after(s, "from")?..number_after(s, "to")?
            };
            body.spans.push(Span { binding, points });
        }
        b"watched" => {
            in_order(s, body.watched.len())?;
            let operand = match s.peek() {
                b'%' => Some(Operand::Value(parser.value(s)?)),
                _ if s.keyword("none") => None,
                _ => Some(Operand::Immediate(s.number()?)),
            };
            body.watched.push(Watched { operand, bytes: number_after(s, "bytes")? });
        }
        b"defines" => {
            let last = parser.b.function.inst_count().checked_sub(1);
            let inst = Inst(last.ok_or_else(|| start.error("this follows no instruction"))? as u32);
            let watched = s.number()?;
            s.expect_keyword("as")?;
            body.definitions.push(Definition { inst, result: number_after(s, "result")?, watched });
        }
        b"spills" => body.first_spill_slot = s.number()?,
        b"arrives" => {
            let watched = s.number()?;
            s.expect_keyword("at")?;
            let block = parser.block(s)?;
            s.expect_keyword("in")?;
            let place = if s.peek() == b'$' { parser.value(s)?.into() } else { parser.operand(s, None, Type::I64)? };
            let index = body.arrivals.partition_point(|own| own.block <= block);
            body.arrivals.insert(index, Arrival { block, place, watched });
        }
        _ => return Err(start.expected("a line of debug information")),
    }
    parser.b.function.debug = Some(body);
    Ok(())
}

fn binding(parser: &mut Parser, s: &mut Scanner) -> Result<Binding> {
    let variable = s.number()?;
    let piece = after(s, "bits", |s| Ok(Piece { offset: s.number()?, size: s.number()? }))?.unwrap_or(Piece::WHOLE);
    let is_address = s.keyword("address");
    if !is_address {
        s.expect_keyword("value")?;
    }
    Ok(Binding { variable, piece, is_address, ops: expression(parser, s)?.into() })
}
