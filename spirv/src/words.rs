//! The words of a module, cut into instructions.
//!
//! rspirv's own parser allocates for each operand and has no offsets, so only its grammar is used.

use crate::ids::IdMap;
use gisel::{Error, Location, Result};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use std::sync::LazyLock;

/// The words ahead of the first instruction.
pub const HEADER: usize = 5;
/// The limit on ids that the specification sets.
const MAX_BOUND: u32 = 4_194_303;
const LATEST_MINOR: u32 = 6;

/// For each opcode, whether its instructions have a type and whether they have a result.
static RESULTS: LazyLock<Vec<[bool; 2]>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for row in INSTRUCTION_TABLE.iter() {
        let has = |kind| row.operands.iter().take(2).any(|operand| operand.kind == kind);
        table.resize(table.len().max(row.opcode as usize + 1), [false; 2]);
        table[row.opcode as usize] = [has(OperandKind::IdResultType), has(OperandKind::IdResult)];
    }
    table
});

#[derive(Clone, Copy)]
pub struct Instruction<'w> {
    pub op: Op,
    /// The id of its type, or 0.
    pub ty: u32,
    /// The id of its result, or 0.
    pub id: u32,
    /// The words that follow those.
    pub operands: &'w [u32],
    pub location: Location,
}

pub struct Binary<'w> {
    /// The minor number of the version.
    pub minor: u32,
    pub bound: u32,
    pub size: usize,
    pub instructions: Vec<Instruction<'w>>,
}

/// How to read a word of `bytes`, if they are a module.
pub fn byte_order(bytes: &[u8]) -> Option<fn([u8; 4]) -> u32> {
    let first = *bytes.first_chunk()?;
    [u32::from_le_bytes, u32::from_be_bytes].into_iter().find(|read| read(first) == MAGIC_NUMBER)
}

pub fn of(bytes: &[u8]) -> Result<Vec<u32>> {
    let read = byte_order(bytes).ok_or_else(|| Error::invalid("this does not start as SPIR-V does").at(word(0)))?;
    if bytes.len() > Location::MAX_TEXT {
        return Err(Error::unsupported("the input is larger than the limit of 4 GiB"));
    }
    match bytes.as_chunks() {
        (words, []) => Ok(words.iter().map(|&word| read(word)).collect()),
        (words, _) => Err(Error::invalid("the module ends in the middle of a word").at(word(words.len()))),
    }
}

pub fn word(offset: usize) -> Location {
    Location::at(4 * offset)
}

impl<'w> Binary<'w> {
    pub fn decode(words: &'w [u32]) -> Result<Binary<'w>> {
        let &[_, version, _, bound, _, ..] = words else {
            return Err(Error::invalid("the module ends in its header").at(word(words.len())));
        };
        let (major, minor) = (version >> 16, version >> 8 & 0xff);
        if major != 1 || minor > LATEST_MINOR {
            let message = format!("this is SPIR-V {major}.{minor}, and the versions are 1.0 to 1.{LATEST_MINOR}");
            return Err(Error::unsupported(message).at(word(1)));
        } else if bound > MAX_BOUND {
            return Err(Error::unsupported(format!("the ids go past the limit of {MAX_BOUND}")).at(word(3)));
        }
        let mut instructions = Vec::with_capacity(words.len() / 4);
        let mut defined = IdMap::new(bound);
        let mut offset = HEADER;
        while let Some(&first) = words.get(offset) {
            let own = Instruction::decode(&words[offset..], word(offset)).map_err(|error| error.at(word(offset)))?;
            if RESULTS[own.op as usize][1] {
                if own.id == 0 || own.id >= bound || defined.get(own.id).is_some() {
                    let message = format!("%{} is defined twice, or is not below the bound of {bound}", own.id);
                    return Err(Error::invalid(message).at(own.location));
                }
                defined.insert(own.id, ());
            }
            instructions.push(own);
            offset += (first >> 16) as usize;
        }
        Ok(Binary { minor, bound, size: words.len(), instructions })
    }
}

impl<'w> Instruction<'w> {
    fn decode(words: &'w [u32], location: Location) -> Result<Instruction<'w>> {
        let (count, number) = ((words[0] >> 16) as usize, words[0] & 0xffff);
        let all = match words.get(1..count) {
            Some(all) => all,
            None if count == 0 => return Err(Error::invalid("this instruction has no words")),
            None => return Err(Error::invalid("this instruction runs past the end of the module")),
        };
        let known = Op::from_u32(number).zip(RESULTS.get(number as usize));
        let (op, &[has_type, has_result]) =
            known.ok_or_else(|| Error::unsupported(format!("SPIR-V has no opcode {number}")))?;
        let whole = Instruction { op, ty: 0, id: 0, operands: all, location };
        let ty = if has_type { whole.word(0)? } else { 0 };
        let id = if has_result { whole.word(has_type.into())? } else { 0 };
        Ok(Instruction { ty, id, operands: whole.rest(usize::from(has_type) + usize::from(has_result)), ..whole })
    }

    pub fn word(&self, at: usize) -> Result<u32> {
        self.operands.get(at).copied().ok_or_else(|| self.too_short())
    }

    /// The first `N` operands.
    pub fn words<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| self.too_short())
    }

    /// The operands from `at` on.
    pub fn rest(&self, at: usize) -> &'w [u32] {
        self.operands.get(at..).unwrap_or_default()
    }

    /// The value of an enumeration that operand `at` has. `what` names the enumeration.
    pub fn enumerant<T>(&self, at: usize, what: &str, of: fn(u32) -> Option<T>) -> Result<T> {
        let number = self.word(at)?;
        of(number).ok_or_else(|| Error::unsupported(format!("SPIR-V has no {what} {number}")))
    }

    /// The string at operand `at`, and the operands after it.
    pub fn string(&self, at: usize) -> Result<(String, &'w [u32])> {
        let words = self.rest(at);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        let rest = words.get(bytes.len() / 4 + 1..).ok_or_else(|| Error::invalid("this string has no end"))?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
    }

    fn too_short(&self) -> Error {
        Error::invalid(format!("this Op{:?} has too few operands", self.op))
    }

    /// The error for an instruction that the reader does not take, which names its feature where that is refused whole.
    pub fn refusal(&self) -> Error {
        let name = format!("{:?}", self.op);
        let features = [
            ("Ray", "ray tracing is"),
            ("AccelerationStructure", "ray tracing is"),
            ("HitObject", "ray tracing is"),
            ("Mesh", "mesh shaders are"),
            ("ForwardPointer", "buffer device addresses are"),
            ("ConvertUToPtr", "buffer device addresses are"),
            ("Untyped", "untyped pointers and descriptor heaps are"),
            ("Cooperative", "cooperative matrices and vectors are"),
            ("Interlock", "fragment shader interlock is"),
        ];
        Error::unsupported(match features.iter().find(|row| name.contains(row.0)) {
            Some((_, feature)) => format!("{feature} not supported, and this is Op{name}"),
            None => format!("Op{name} is not supported here"),
        })
    }
}
