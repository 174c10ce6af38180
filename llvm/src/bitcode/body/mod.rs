//! One function's block: its constants, and the sequence of its instructions.
//!
//! Values are numbered in order: the module's constants, the parameters, the function's constants, and then each
//! instruction that has a result. Blocks end at their terminators.

mod attachments;
mod call;
mod constant;
mod control;
mod debug;
mod instruction;
mod memory;
mod operand;

use super::codes::{block, inst};
use super::constants::{Constants, Table};
use super::stream::{self, Entry, damaged};
use super::{Definitions, Parser, Parts, Scope};
use crate::translate;
use crate::translate::body::{Body, Leaves, Local};
use crate::translate::nodes::Numbering;
use attachments::Attachments;
use gisel::{Block, DataType, Error, Function, Location, Result, SymbolId};
use operand::Known;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// How many bytes of text one byte of bitcode stands for, in the limits that grow with a function.
const TEXT_BYTES: usize = 16;

/// The memory for reading bodies, kept from function to function.
#[derive(Default)]
pub struct Scratch {
    constants: Table,
    lists: Lists,
    body: translate::body::Scratch,
}

#[derive(Default)]
struct Lists {
    /// The operands of the current record.
    operands: Vec<u64>,
    /// The values from the first parameter on. Those past the current one are stand-ins.
    values: Vec<Known>,
    /// The blocks that have been named so far, by number.
    blocks: Vec<Option<Block>>,
    /// The records of the operand bundles for the next call.
    bundles: Vec<Vec<u64>>,
    attachments: Attachments,
}

struct BodyParser<'m> {
    scope: Scope<'m>,
    definitions: &'m Definitions<'m>,
    numbering: Numbering,
    body: Body<'m>,
    lists: Lists,
    /// How many operands of the current record have been taken.
    taken: usize,
    /// Where the current instruction stands, and how many come before it.
    at: Location,
    count: u64,
    /// The number of the first parameter, and that of the next result.
    first_value: u32,
    next_value: u32,
    /// A bound on the numbers of the function's values.
    value_limit: usize,
    /// The number of the current block, and whether its terminator has been read.
    block: usize,
    is_block_over: bool,
    is_variadic: bool,
    /// The types of the aggregate values, and the leaves of those whose members have been named, by address.
    aggregates: Vec<Cow<'m, DataType>>,
    leaves: FxHashMap<*const DataType, Leaves>,
    /// How deep in constants the parser is, and how many parts the outermost has had.
    depth: u32,
    parts: u32,
    debug: debug::State,
}

pub(super) fn parse(
    module: &Parser,
    id: SymbolId,
    parts: &Parts,
    function: &mut Function,
    scratch: &mut Scratch,
) -> Result<()> {
    let Parser { bytes, shared, definitions, translator, .. } = module;
    let at = Location::at(parts.span.start);
    let size = parts.span.end - parts.span.start;
    let ty = definitions.types.function(parts.ty, at)?;
    let personality = parts.personality.map(|routine| module.scope().symbol(routine, at)).transpose()?.flatten();

    let mut lists = std::mem::take(&mut scratch.lists);
    let mut records = stream::Block::new(bytes, parts.span, shared);
    lists.values.clear();
    lists.blocks.clear();
    lists.bundles.clear();
    lists.attachments.read(module, parts)?;
    scratch.constants.clear();
    let first = loop {
        match records.next(&mut lists.operands)? {
            Entry::Block(inner) if inner.id == block::CONSTANTS => {
                scratch.constants.read(stream::Block::new(bytes, inner, shared))?;
            }
            Entry::Block(inner) if inner.id == block::METADATA => {}
            Entry::Record(inst::BLOCK_COUNT) => match lists.operands[..] {
                [count] if count as usize <= 2 * size => lists.blocks.resize(count as usize, None),
                _ => return Err(records.damaged("the function cannot have this many blocks")),
            },
            entry => break entry,
        }
    };
    *lists.blocks.first_mut().ok_or_else(|| damaged("this function has no blocks", at))? = Some(Function::ENTRY);

    let first_value = definitions.constants.len();
    let first_local = first_value + ty.parameters.len();
    let constants = Constants { global: &definitions.constants, local: &scratch.constants, first_local };
    let mut parser = BodyParser {
        scope: Scope { constants, ..module.scope() },
        definitions,
        numbering: parts.prelude.numbering,
        body: Body::new(translator, id, personality, TEXT_BYTES * size, function, &mut scratch.body)?,
        lists,
        taken: 0,
        at,
        count: 0,
        first_value: first_value as u32,
        next_value: first_value as u32,
        value_limit: first_local + 4 * size,
        block: 0,
        is_block_over: false,
        is_variadic: ty.is_variadic,
        aggregates: Vec::new(),
        leaves: FxHashMap::default(),
        depth: 0,
        parts: 0,
        debug: debug::State::default(),
    };
    parser.signature(parts)?;
    parser.records(first, records, parts)?;
    parser.finish()?;
    scratch.lists = parser.lists;
    Ok(())
}

impl BodyParser<'_> {
    fn signature(&mut self, parts: &Parts) -> Result<()> {
        let types = self.scope.types;
        let ty = types.function(parts.ty, self.at)?;
        let attributes = self.definitions.attributes.get(parts.attributes, self.at)?;
        self.body.locate(self.at);
        self.body.set_result(&types.ty(ty.result, self.at)?)?;
        for (position, &parameter) in ty.parameters.iter().enumerate() {
            let ty = types.ty(parameter, self.at)?;
            let local = self.body.add_parameter(&ty, attributes.parameter(position))?;
            self.define(local, ty)?;
        }
        self.body.enter(ty.is_variadic);
        let constants = self.scope.constants.local.len();
        self.lists.values.resize(ty.parameters.len() + constants, Known::default());
        self.next_value = self.first_value + self.lists.values.len() as u32;
        Ok(())
    }

    /// Takes the entries of the function from `entry` on, which has just been read.
    fn records(&mut self, mut entry: Entry, mut records: stream::Block, parts: &Parts) -> Result<()> {
        let is_described = self.body.is_described();
        let mut attachments = None;
        loop {
            self.taken = 0;
            match entry {
                Entry::Record(
                    code @ (inst::POSITION | inst::SAME_POSITION | inst::DEBUG_VALUE..=inst::DEBUG_DECLARE_VALUE),
                ) => {
                    if is_described {
                        self.debug_record(code)?;
                    }
                }
                Entry::Record(inst::BLOCK_ADDRESS_USERS) => {}
                Entry::Record(inst::BUNDLE) => self.lists.bundles.push(self.lists.operands.clone()),
                Entry::Record(code) => {
                    if is_described {
                        self.end_position();
                    }
                    self.statement(code, records.offset())?;
                }
                Entry::Block(inner) if inner.id == block::ATTACHMENTS => {
                    attachments = Some(inner).filter(|&inner| !records.is_empty(inner));
                }
                Entry::Block(_) => {}
                Entry::End if attachments == parts.prelude.attachments => return Ok(()),
                Entry::End => return Err(records.damaged("the attachments of this function are not at its end")),
            }
            entry = records.next(&mut self.lists.operands)?;
        }
    }

    /// Takes the instruction whose record has `code` and starts at `offset`.
    #[inline(always)]
    fn statement(&mut self, code: u32, offset: usize) -> Result<()> {
        // Two short records may start in one byte, and each instruction needs a location of its own.
        self.at = Location::at(offset.max(self.at.offset().map_or(0, |previous| previous + 1)));
        self.body.locate(self.at);
        if self.is_block_over {
            self.is_block_over = false;
            self.block += 1;
            let block = self.block_numbered(self.block as u64)?;
            self.body.start_block(block);
        }
        self.instruction(code)?;
        self.count += 1;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.body.is_described() {
            self.end_position();
        }
        let Lists { values, blocks, .. } = &self.lists;
        if !self.is_block_over || self.block + 1 != blocks.len() {
            return Err(self.damaged("the function ends before its last block does"));
        } else if values.len() > (self.next_value - self.first_value) as usize {
            return Err(self.damaged("the function uses a value that it does not define"));
        }
        self.body.finish(|name| *blocks.get(std::str::from_utf8(name).ok()?.parse::<usize>().ok()?)?)?;
        let known =
            |id: u64| values.get(id.wrapping_sub(self.first_value.into()) as usize).copied().unwrap_or_default();
        self.body.finish_debug_info(self.definitions, |id| known(id).local);
        Ok(())
    }

    #[cold]
    fn damaged(&self, problem: &str) -> Error {
        damaged(problem, self.at)
    }

    /// Gives the next number to an instruction's result, which is a scalar or a vector.
    #[inline(always)]
    fn define_value(&mut self, value: gisel::Value) -> Result<()> {
        self.add(Known { local: Local::Value(value), ty: 0 })
    }

    #[inline(always)]
    fn add(&mut self, known: Known) -> Result<()> {
        let index = (self.next_value - self.first_value) as usize;
        self.next_value += 1;
        match self.lists.values.get_mut(index).map(|own| std::mem::replace(own, known).local) {
            None => self.lists.values.push(known),
            Some(Local::Nothing) => {}
            Some(stand_in) => self.body.resolve(stand_in, known.local, self.at)?,
        }
        Ok(())
    }
}
