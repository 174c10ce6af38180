//! The lists of attributes that functions, calls and variables refer to by number.
//!
//! A list consists of groups, each for the function, the result or one parameter. One that is refused is an error only
//! where it is used, which lets the error name a function.

use super::codes::block;
use super::names;
use super::outline::{Outline, Record};
use super::stream::{damaged, text};
use super::types::Types;
use crate::table::PARAMETERS;
use crate::translate::Translator;
use crate::translate::attributes::{Argument, FunctionAttributes, MemoryAccess};
use crate::translate::parameters::{Effect, ParameterAttributes, known_alignment};
use gisel::{Error, Location, Passing, Result};
use rustc_hash::FxHashMap;

/// The positions of a group. The parameters follow the result.
const FUNCTION: u64 = u32::MAX as u64;
const RESULT: u64 = 0;

/// `memory` has two bits for each kind of memory, of which these say that it is written. The top byte is a version.
const WRITE_BITS: u64 = 0x00aa_aaaa_aaaa_aaaa;

#[derive(Default)]
pub struct List {
    pub function: FunctionAttributes,
    pub returns: Passing,
    /// The parameters that are not passed plainly, by their positions.
    parameters: Vec<(usize, Passing)>,
}

impl List {
    #[inline]
    pub fn parameter(&self, position: usize) -> Passing {
        let found = self.parameters.binary_search_by_key(&position, |own| own.0);
        found.map_or(Passing::PLAIN, |index| self.parameters[index].1)
    }
}

enum Group {
    Function(FunctionAttributes),
    Value(u64, Passing),
}

enum Attribute {
    /// One that LLVM defines, with its number or its type if it has one.
    Keyword(&'static [u8], Option<u64>),
    Quoted(Vec<u8>, Vec<u8>),
}

#[derive(Default)]
pub struct Lists(Vec<Result<List>>);

impl Lists {
    pub fn read(outline: &Outline, types: &Types, translator: &Translator) -> Result<Lists> {
        let mut groups = FxHashMap::default();
        outline.each_record(block::ATTRIBUTE_GROUPS, |record| {
            groups.insert(record.get(0), group(record, types, translator));
            Ok(())
        })?;
        let mut lists = vec![Ok(List::default())];
        outline.each_record(block::ATTRIBUTE_LISTS, |record| {
            lists.push(list(record, &groups));
            Ok(())
        })?;
        Ok(Lists(lists))
    }

    /// The list with `number`, which is empty for 0.
    #[inline]
    pub fn get(&self, number: u64, at: Location) -> Result<&List> {
        let list = self.0.get(number as usize).ok_or_else(|| damaged("there are no such attributes", at))?;
        list.as_ref().map_err(Error::clone)
    }
}

fn list(record: Record, groups: &FxHashMap<u64, Result<Group>>) -> Result<List> {
    let mut list = List::default();
    for number in record.operands {
        let group = groups.get(number).ok_or_else(|| damaged("there is no such group of attributes", record.at))?;
        match *group.as_ref().map_err(Error::clone)? {
            Group::Function(ref attributes) => list.function.clone_from(attributes),
            Group::Value(RESULT, passing) => list.returns = passing,
            Group::Value(_, Passing::PLAIN) => {}
            Group::Value(position, passing) => list.parameters.push((position as usize - 1, passing)),
        }
    }
    list.parameters.sort_by_key(|own| own.0);
    Ok(list)
}

fn group(record: Record, types: &Types, translator: &Translator) -> Result<Group> {
    let at = record.at;
    let position = record.get(1);
    let mut rest = record.operands.get(2..).unwrap_or_default();
    let mut function = FunctionAttributes::default();
    let mut parameter = ParameterAttributes::default();
    while !rest.is_empty() {
        match attribute(&mut rest).ok_or_else(|| damaged("this is no attribute", at))? {
            Attribute::Keyword(name, value) if position == FUNCTION => {
                translator.add_keyword_attribute(&mut function, name, argument(name, value), at)?;
            }
            Attribute::Keyword(name, value) => add_to_parameter(&mut parameter, name, value, types, at)?,
            Attribute::Quoted(name, value) if position == FUNCTION => {
                translator.add_string_attribute(&mut function, &name, &value, at)?;
            }
            // No quoted attribute of a parameter means anything to a code generator.
            Attribute::Quoted(..) => {}
        }
    }
    Ok(if position == FUNCTION { Group::Function(function) } else { Group::Value(position, parameter.passing()) })
}

fn argument(name: &[u8], value: Option<u64>) -> Argument<'static> {
    match value {
        Some(effects) if name == b"memory" => Argument::Memory(MemoryAccess { writes: effects & WRITE_BITS != 0 }),
        Some(number) => Argument::Number(number),
        None => Argument::None,
    }
}

fn add_to_parameter(
    into: &mut ParameterAttributes,
    name: &[u8],
    value: Option<u64>,
    types: &Types,
    at: Location,
) -> Result<()> {
    let ty = || types.sized(value.unwrap_or(u64::MAX), at);
    match PARAMETERS.effect(name, at)? {
        Some(Effect::Flag(flag)) => into.add_flag(flag),
        Some(Effect::Align(take)) => {
            let odd = || Error::invalid("an alignment is a power of two").at(at);
            take(into, value.and_then(known_alignment).ok_or_else(odd)?);
        }
        Some(Effect::Type(take)) => take(into, ty()?, at)?,
        Some(Effect::AnyType(take)) if let Ok(ty) = ty() => take(into, ty),
        _ => {}
    }
    Ok(())
}

/// Takes an attribute from the start of `rest`.
fn attribute(rest: &mut &[u64]) -> Option<Attribute> {
    let mut number = || rest.split_off_first().copied();
    Some(match number()? {
        0 | 5 => Attribute::Keyword(names::attribute(number()?)?, None),
        1 | 6 => Attribute::Keyword(names::attribute(number()?)?, Some(number()?)),
        3 => Attribute::Quoted(string(rest)?, Vec::new()),
        4 => Attribute::Quoted(string(rest)?, string(rest)?),
        form @ (7 | 8) => {
            let name = names::attribute(number()?)?;
            let count = if form == 7 { 1 } else { number()? };
            let bits = number()?;
            (0..count).try_for_each(|_| skip_range(rest, bits))?;
            Attribute::Keyword(name, None)
        }
        _ => return None,
    })
}

fn string(rest: &mut &[u64]) -> Option<Vec<u8>> {
    let length = rest.iter().position(|&byte| byte == 0)?;
    Some(text(&rest.split_off(..=length)?[..length]))
}

/// Passes over the two bounds of a range of integers of `bits`. Wide ones start with the count of each one's words.
pub fn skip_range(rest: &mut &[u64], bits: u64) -> Option<()> {
    let words = match bits {
        0..=64 => 2,
        _ => rest.split_off_first().map(|counts| (counts & u64::from(u32::MAX)) + (counts >> u32::BITS))?,
    };
    rest.split_off(..words as usize).map(drop)
}
