//! A cache of the instructions that have passed. A program has few distinct shapes, and one lookup is far quicker than
//! reading a declaration.

use super::IsLegal;
use super::site::Site;
use crate::generic::G_CONSTANT;
use crate::{Function, Inst, Opcode, Operand, PassingFlags, Result, Stage, Type};

const ENTRIES: usize = 1024;
/// Functions with no more instructions than this in all would not repay making the table.
const FEW_INSTRUCTIONS: usize = 64;
/// 2^64 divided by the golden ratio, for Fibonacci hashing.
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// A field has a tag in its lowest bits, and above that all that the checks read of one result or operand.
const FIELD_BITS: u32 = 16;
const TAG_BITS: u32 = 3;
const FIELDS: usize = (u128::BITS / FIELD_BITS) as usize;
/// A field that does not fit, so that its instruction is checked in full.
const UNKNOWN: u64 = u64::MAX;

enum Tag {
    Value,
    Immediate,
    Block,
    Argument,
    Symbol,
    Slot,
    /// The first field has a tag of its own, so that shapes of different lengths differ.
    Head,
}

#[inline(always)]
fn field(tag: Tag, contents: u64) -> u64 {
    contents << TAG_BITS | tag as u64
}

/// A type, as a number that is small for scalars.
#[inline(always)]
fn code(ty: Type) -> u64 {
    ty.raw().rotate_left(u32::BITS - Type::KIND_SHIFT).into()
}

/// A field for the opcode and its number of results, and one for each result and operand.
#[derive(Clone, Copy)]
pub struct Shape {
    fields: u128,
    /// The union of the fields, which shows if one did not fit.
    all: u64,
}

impl Shape {
    #[inline(always)]
    pub fn new(opcode: Opcode, results: usize, operands: usize) -> Shape {
        let head = field(Tag::Head, (opcode.index() << 1 | results) as u64);
        Shape { fields: head.into(), all: if results < 2 && results + operands < FIELDS { head } else { UNKNOWN } }
    }

    #[inline(always)]
    pub fn add(&mut self, &Site { module, function }: &Site, operand: Operand) {
        let field = match operand {
            Operand::Value(value) => field(Tag::Value, code(function.ty(value))),
            Operand::Immediate(number) if number >> (FIELD_BITS - TAG_BITS) == 0 => {
                field(Tag::Immediate, number as u64)
            }
            Operand::Block(block) if function.is_placed(block) => field(Tag::Block, 0),
            Operand::Argument(value, passing) if !passing.flags.contains(PassingFlags::BYVAL) => {
                field(Tag::Argument, code(function.ty(value)))
            }
            Operand::Symbol(symbol) if symbol.index() < module.symbols().len() => field(Tag::Symbol, 0),
            Operand::Slot(slot) if slot.index() < function.slots.len() => field(Tag::Slot, 0),
            _ => UNKNOWN,
        };
        self.fields = self.fields << FIELD_BITS | u128::from(field);
        self.all |= field;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Whether it is known to be legal.
    pub is_legal: bool,
    /// Whether it is known that it may stand anywhere but at the start of the function or at the end of a block.
    pub is_ordinary: bool,
}

#[derive(Default)]
pub struct Shapes {
    /// It is empty until enough instructions have been `seen`.
    entries: Vec<(u128, Facts)>,
    seen: usize,
    /// Whether the function has machine instructions, which also depend on banks and so have no shapes.
    is_bypassed: bool,
}

impl Shapes {
    pub fn prepare(&mut self, function: &Function) {
        self.seen = self.seen.saturating_add(function.inst_count());
        if self.seen > FEW_INSTRUCTIONS {
            self.entries.resize(ENTRIES, Default::default());
        }
        self.is_bypassed = function.stage >= Stage::Select;
    }

    pub fn forget_legal(&mut self) {
        for (_, facts) in &mut self.entries {
            facts.is_legal = false;
        }
    }

    /// Checks `inst`, and asks `is_legal` about it until its shape is known to be legal.
    #[inline(always)]
    pub fn check(
        &mut self,
        site: &Site,
        inst: Inst,
        Shape { fields, all }: Shape,
        is_legal: Option<IsLegal>,
    ) -> Result<Facts> {
        let hash = (fields as u64 ^ ((fields >> 64) as u64).rotate_left(7)).wrapping_mul(HASH_FACTOR);
        let is_cached = all >> FIELD_BITS == 0 && !self.is_bypassed;
        match self.entries.get_mut((hash >> (u64::BITS - ENTRIES.ilog2())) as usize).filter(|_| is_cached) {
            Some(&mut (known, facts)) if known == fields && (facts.is_legal || is_legal.is_none()) => Ok(facts),
            Some(entry) => learn(entry, site, inst, fields, is_legal),
            None => site.signature(inst).map(|()| Facts::default()),
        }
    }

    #[inline(always)]
    pub fn check_floating(&mut self, site: &Site, inst: Inst) -> Result<()> {
        let function = site.function;
        let (results, operands) = site.function.fields(inst);
        // Every number is a constant of the commonest type.
        if let ([Operand::Value(result)], [Operand::Immediate(_)]) = (results, operands)
            && function.opcode(inst) == G_CONSTANT
            && function.ty(*result) == Type::I64
        {
            return Ok(());
        }
        let mut shape = Shape::new(function.opcode(inst), results.len(), operands.len());
        for &operand in operands {
            match operand {
                // All that matters of a constant is how many bits it needs.
                Operand::Immediate(bits) if function.opcode(inst) == G_CONSTANT => {
                    shape.add(site, Operand::Immediate((bits ^ bits >> 63).leading_zeros().into()))
                }
                _ => shape.add(site, operand),
            }
        }
        for &result in results.iter() {
            shape.add(site, result);
        }
        self.check(site, inst, shape, None).map(drop)
    }
}

#[inline(never)]
fn learn(entry: &mut (u128, Facts), site: &Site, inst: Inst, fields: u128, is_legal: Option<IsLegal>) -> Result<Facts> {
    let function = site.function;
    let opcode = site.function.opcode(inst);
    if entry.0 != fields {
        site.signature(inst)?;
        *entry = (fields, Facts { is_legal: false, is_ordinary: Site::is_ordinary(opcode) });
    }
    entry.1.is_legal |= is_legal.is_some_and(|is_legal| is_legal(opcode, function.type_parameters(inst)));
    Ok(entry.1)
}
