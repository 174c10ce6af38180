//! One function's body: its parameters, its blocks, and the frame of each statement.

mod call;
mod control;
mod debug;
mod instruction;
mod memory;
mod names;
mod operand;

use super::function::Parts;
use super::{Scope, metadata};
use crate::translate;
use crate::translate::body::{Body, Leaves, Local};
use gisel::text::Scanner;
use gisel::{DataType, Error, Function, Location, Result, SymbolId};
use names::{Name, Names};
use rustc_hash::FxHashMap;

/// The memory for reading bodies, kept from function to function.
#[derive(Default)]
pub struct Scratch<'t> {
    names: Names<'t>,
    body: translate::body::Scratch,
}

struct BodyParser<'m, 't> {
    s: Scanner<'t>,
    scope: Scope<'m, 't>,
    names: &'m mut Names<'t>,
    body: Body<'m>,
    /// The leaves of the aggregates whose members have been named, by the text of the type.
    leaves: FxHashMap<&'t [u8], Leaves>,
    /// The text and the layout of the named type that a `getelementptr` has last indexed.
    last_source: Option<(&'t [u8], &'m DataType)>,
    /// How deep in constants the parser is.
    depth: u32,
    debug: debug::State,
}

pub(super) fn parse<'t>(
    scope: Scope<'_, 't>,
    id: SymbolId,
    parts: &Parts,
    function: &mut Function,
    scratch: &mut Scratch<'t>,
) -> Result<()> {
    let text = scope.definitions.text;
    let personality = match parts.personality {
        Some(offset) => Some(scope.symbol(&mut text.at(offset))?),
        None => None,
    };
    scratch.names.start(parts.body.end - parts.result);
    let mut parser = BodyParser {
        s: text.at(parts.result),
        scope,
        names: &mut scratch.names,
        body: Body::new(scope.translator, id, personality, parts.body.len(), function, &mut scratch.body)?,
        leaves: FxHashMap::default(),
        last_source: None,
        depth: 0,
        debug: debug::State::default(),
    };
    parser.signature()?;
    parser.s = text.at(parts.body.start);
    parser.blocks()?;
    if parser.s.offset() != parts.body.end {
        return Err(parser.s.expected("the next definition"));
    }
    if let Some(offset) = parser.names.first_undefined() {
        let name = text.at(offset).name(b'%')?;
        return Err(text.at(offset).error(format!("`%{}` is not defined", String::from_utf8_lossy(&name))));
    }
    parser.body.finish(|label| parser.names.block_named(label))?;
    parser.body.finish_debug_info(scope.definitions, |number| parser.names.local(Name::from_number(number)));
    Ok(())
}

impl<'t> BodyParser<'_, 't> {
    fn signature(&mut self) -> Result<()> {
        self.body.locate(self.s.location());
        let result = self.ty()?;
        self.body.set_result(&result)?;
        self.s.name(b'@')?;
        let scope = self.scope;
        let mut list = self.s;
        let is_variadic = scope.parameters(&mut list, |s, ty, passing| {
            let local = self.body.add_parameter(&ty, passing)?;
            let name = if s.peek() == b'%' { self.names.take(s)? } else { self.names.next_number() };
            self.define(name, local, s.location())
        })?;
        self.body.enter(is_variadic);
        Ok(())
    }

    fn blocks(&mut self) -> Result<()> {
        self.s.expect(b'{')?;
        let at = self.s.location();
        let name = self.names.take_label(&mut self.s);
        self.define(name, Local::Block(Function::ENTRY), at)?;
        loop {
            while !self.statement()? {}
            if self.s.eat(b'}') {
                return Ok(());
            }
            let at = self.s.location();
            let name = self.names.take_label(&mut self.s);
            let block = match self.names.local(name) {
                Local::Block(block) => block,
                _ => self.body.new_block(),
            };
            self.define(name, Local::Block(block), at)?;
            self.body.start_block(block);
        }
    }

    /// Takes one instruction with its result's name and its attachments, and tells whether it ends its block.
    #[inline(always)]
    fn statement(&mut self) -> Result<bool> {
        let at = self.s.location();
        self.body.locate(at);
        let mut name = None;
        if self.s.peek() == b'%' {
            name = Some(self.names.take(&mut self.s)?);
            if !self.s.phrase("= ") {
                self.s.expect(b'=')?;
            }
        }
        let start = self.s.location();
        let mut ends_block = false;
        let local = self.instruction(&mut ends_block)?;
        if self.body.is_described() {
            self.described_attachments()?;
        }
        while self.s.eat(b',') {
            metadata::instruction_attachment(&mut self.s)?;
        }
        match (local, name) {
            (Local::Nothing, None) => {}
            (Local::Nothing, Some(_)) => return Err(Error::invalid("this instruction has no result to name").at(start)),
            (_, Some(name)) => self.define(name, local, at)?,
            (_, None) => self.define(self.names.next_number(), local, at)?,
        }
        Ok(ends_block)
    }

    #[inline(always)]
    fn define(&mut self, name: Name, local: Local, at: Location) -> Result<()> {
        self.names.define(name, local, at, &mut self.body)
    }

    /// Takes a comma that is not followed by an attachment.
    #[inline]
    fn more(&mut self) -> bool {
        let mut after = self.s;
        let is_more = (after.phrase(", ") || after.eat(b',')) && after.peek() != b'!';
        if is_more {
            self.s = after;
        }
        is_more
    }

    #[inline(always)]
    fn comma(&mut self) -> Result<()> {
        if self.s.phrase(", ") { Ok(()) } else { self.s.expect(b',') }
    }
}
