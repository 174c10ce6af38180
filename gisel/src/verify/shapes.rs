//! A cache of the instructions that have passed. A program has few distinct shapes, and one lookup is far quicker than
//! reading a declaration.

use super::site::Site;
use crate::generic::G_CONSTANT;
use crate::{Function, Inst, Opcode, Operand, Result, Stage, Tables, Type};

const ENTRIES: usize = 1024;

/// An opcode, its number of results, and sixteen bits for all that the checks read of each result and operand.
#[derive(Clone, Copy)]
pub struct Shape {
    fields: u128,
    /// The union of the fields, which shows if one did not fit.
    all: u64,
}

const UNKNOWN: u64 = u64::MAX;

#[inline(always)]
fn code(ty: Type) -> u64 {
    ty.raw().rotate_left(3).into()
}

impl Shape {
    #[inline(always)]
    pub fn new(opcode: Opcode, results: usize, operands: usize) -> Shape {
        // The first field has a tag of its own, so that shapes of different lengths differ.
        let head = (opcode.index() << 4 | results << 3 | 7) as u64;
        Shape { fields: head.into(), all: if results < 2 && results + operands < 8 { head } else { UNKNOWN } }
    }

    #[inline(always)]
    pub fn add(&mut self, &Site { module, function }: &Site, operand: Operand) {
        let field = match operand {
            Operand::Value(value) => code(function.ty(value)) << 3,
            Operand::Immediate(number) if number >> 13 == 0 => (number as u64) << 3 | 1,
            Operand::Block(block) if function.is_placed(block) => 2,
            Operand::Argument(value, passing) if !passing.flags.contains(crate::PassingFlags::BYVAL) => {
                code(function.ty(value)) << 3 | 3
            }
            Operand::Symbol(symbol) if symbol.index() < module.symbols().len() => 4,
            Operand::Slot(slot) if slot.index() < function.slots.len() => 5,
            _ => UNKNOWN,
        };
        (self.fields, self.all) = (self.fields << 16 | u128::from(field), self.all | field);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// Whether it is known to be legal.
    pub is_legal: bool,
    /// Whether it is known that it may stand anywhere but at the start of the function or at the end of a block.
    pub is_ordinary: bool,
}

/// A table of no entries is not used.
#[derive(Default)]
pub struct Shapes {
    entries: Vec<(u128, Facts)>,
    /// The entries, while they cannot be used.
    spare: Vec<(u128, Facts)>,
}

impl Shapes {
    /// Machine instructions also depend on banks, and a short function would not repay the table.
    pub fn prepare(&mut self, function: &Function) {
        if self.entries.is_empty() {
            std::mem::swap(&mut self.entries, &mut self.spare);
        }
        if function.inst_count() > 64 {
            self.entries.resize(ENTRIES, Default::default());
        }
        if function.stage >= Stage::Select {
            std::mem::swap(&mut self.entries, &mut self.spare);
        }
    }

    pub fn forget_legal(&mut self) {
        self.entries.iter_mut().chain(&mut self.spare).for_each(|entry| entry.1.is_legal = false);
    }

    /// Checks `inst`, and looks it up in `tables` until it is known to be legal.
    #[inline(always)]
    pub fn check(
        &mut self,
        site: &Site,
        inst: Inst,
        Shape { fields, all }: Shape,
        tables: Option<&Tables>,
    ) -> Result<Facts> {
        let hash = (fields as u64 ^ ((fields >> 64) as u64).rotate_left(7)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match self.entries.get_mut((hash >> (64 - ENTRIES.ilog2())) as usize).filter(|_| all >> 16 == 0) {
            Some(&mut (known, facts)) if known == fields && (facts.is_legal || tables.is_none()) => Ok(facts),
            Some(entry) => learn(entry, site, inst, fields, tables),
            None => site.signature(inst).map(|()| Facts::default()),
        }
    }

    #[inline(always)]
    pub fn check_floating(&mut self, site: &Site, inst: Inst) -> Result<()> {
        let (function, (results, operands)) = (site.function, site.function.fields(inst));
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
        results.iter().for_each(|&result| shape.add(site, result));
        self.check(site, inst, shape, None).map(drop)
    }
}

#[inline(never)]
fn learn(entry: &mut (u128, Facts), site: &Site, inst: Inst, fields: u128, tables: Option<&Tables>) -> Result<Facts> {
    let (function, opcode) = (site.function, site.function.opcode(inst));
    if entry.0 != fields {
        site.signature(inst)?;
        *entry = (fields, Facts { is_legal: false, is_ordinary: Site::is_ordinary(opcode) });
    }
    entry.1.is_legal |= tables.is_some_and(|tables| tables.is_known_legal(opcode, function.type_parameters(inst)));
    Ok(entry.1)
}
