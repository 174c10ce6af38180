//! A cache of the instructions that have passed. A program has few distinct shapes, and one lookup is far quicker than
//! reading a declaration.

use super::site::Site;
use crate::generic::G_CONSTANT;
use crate::{Function, Inst, Operand, Result, Stage, Tables, Type};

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
    pub fn new(function: &Function, inst: Inst) -> Shape {
        let (results, index) = (function.result_range(inst), function.opcode(inst).index() as u64);
        let is_short = function.operand_range(inst).end - results.start < 8 && results.len() < 2;
        let head = index << 1 | results.len() as u64;
        // The first field has a tag of its own, so that shapes of different lengths differ.
        Shape { fields: (head << 3 | 7).into(), all: if is_short { head << 3 } else { UNKNOWN } }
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

#[derive(Default)]
pub struct Shapes {
    passed: Vec<u128>,
    /// Which of those are known to be legal.
    legal: Vec<bool>,
    is_usable: bool,
}

impl Shapes {
    /// Machine instructions also depend on banks, and a short function would not repay the table.
    pub fn prepare(&mut self, function: &Function) {
        if function.inst_count() > 64 {
            self.passed.resize(ENTRIES, 0);
            self.legal.resize(ENTRIES, false);
        }
        self.is_usable = !self.passed.is_empty() && function.stage < Stage::Select;
    }

    pub fn forget_legal(&mut self) {
        self.legal.fill(false);
    }

    /// Checks `inst`, and tells whether it is known to be legal in `tables`.
    #[inline(always)]
    pub fn check(
        &mut self,
        site: &Site,
        inst: Inst,
        Shape { fields, all }: Shape,
        tables: Option<&Tables>,
    ) -> Result<bool> {
        if !self.is_usable || all >> 16 != 0 {
            return site.signature(inst).map(|()| false);
        }
        let hash = (fields as u64 ^ ((fields >> 64) as u64).rotate_left(7)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let at = (hash >> (64 - ENTRIES.ilog2())) as usize;
        if self.passed[at] != fields {
            site.signature(inst)?;
            (self.passed[at], self.legal[at]) = (fields, false);
        }
        if let Some(tables) = tables.filter(|_| !self.legal[at]) {
            self.legal[at] = tables.is_known_legal(site.function.opcode(inst), site.function.type_parameters(inst));
        }
        Ok(self.legal[at])
    }

    #[inline(always)]
    pub fn check_floating(&mut self, site: &Site, inst: Inst) -> Result<()> {
        let (function, mut shape) = (site.function, Shape::new(site.function, inst));
        for &operand in &function.pool[function.result_range(inst).start..function.operand_range(inst).end] {
            match operand {
                // All that matters of a constant is how many bits it needs.
                Operand::Immediate(bits) if function.opcode(inst) == G_CONSTANT => {
                    shape.add(site, Operand::Immediate((bits ^ bits >> 63).leading_zeros().into()))
                }
                _ => shape.add(site, operand),
            }
        }
        self.check(site, inst, shape, None).map(drop)
    }
}
