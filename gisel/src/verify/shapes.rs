//! A cache of the instructions that have passed. A program has few distinct shapes, and one lookup is far quicker than
//! reading a declaration.

use super::site::Site;
use crate::{Function, Inst, Operand, Result, Stage};

const ENTRIES: usize = 512;

/// An opcode with its counts, and a word for all that the checks read of each result and operand.
type Shape = [u64; 5];

#[derive(Default)]
pub struct Shapes {
    passed: Vec<Shape>,
    is_usable: bool,
}

impl Shapes {
    /// Machine instructions also depend on banks, and a short function would not repay the table.
    pub fn prepare(&mut self, function: &Function) {
        if function.inst_count() > 64 {
            self.passed.resize(ENTRIES, Shape::default());
        }
        self.is_usable = !self.passed.is_empty() && function.stage < Stage::Select;
    }

    #[inline(always)]
    pub fn check(&mut self, site: &Site, inst: Inst) -> Result<()> {
        let Some((shape, hash)) = self.is_usable.then(|| shape(site, inst)).flatten() else {
            return site.signature(inst);
        };
        let entry = &mut self.passed[(hash >> (64 - ENTRIES.ilog2())) as usize];
        if entry.iter().zip(&shape).fold(0, |all, (a, b)| all | a ^ b) != 0 {
            site.signature(inst)?;
            *entry = shape;
        }
        Ok(())
    }
}

#[inline(always)]
fn shape(&Site { module, function }: &Site, inst: Inst) -> Option<(Shape, u64)> {
    let (results, operands) = (function.result_range(inst), function.operand_range(inst));
    let all = function.pool.get(results.start..operands.end).filter(|all| all.len() < 5)?;
    let mut shape = [(function.opcode(inst).index() << 8 | results.len()) as u64, 0, 0, 0, 0];
    let mut hash = shape[0];
    for (word, &operand) in shape[1..].iter_mut().zip(all) {
        let ty = |value| u64::from(function.ty(value).raw()) << 16;
        *word = match operand {
            Operand::Value(value) => ty(value) | 1,
            Operand::Immediate(number) if number << 3 >> 3 == number => (number as u64) << 3 | 2,
            Operand::Block(block) if function.is_placed(block) => 3,
            Operand::Argument(value, passing) => ty(value) | u64::from(passing.flags.bits()) << 8 | 4,
            Operand::Symbol(symbol) if symbol.index() < module.symbols().len() => 5,
            Operand::Slot(slot) if slot.index() < function.slots.len() => 6,
            _ => return None,
        };
        hash = hash.rotate_left(11) ^ *word;
    }
    Some((shape, hash.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}
