//! The scaled indices that a block has just computed. Each access to an element scales its index anew, and no optimizer
//! ahead of this one has seen those products.

use crate::generic::{G_MUL, G_SHL};
use crate::{Flags, Function, Inst, Opcode, Value};
use std::collections::VecDeque;

const REMEMBERED: usize = 8;
/// An address does a shift up to this one for nothing.
const FREE_SHIFT: i64 = 3;

/// The opcode, the index and the constant.
type Product = (Opcode, Value, i64);

#[derive(Default)]
pub(super) struct Recent(VecDeque<(Product, Inst)>);

#[inline]
fn product(function: &Function, inst: Inst) -> Option<Product> {
    let opcode = Some(function.opcode(inst)).filter(|&own| own == G_MUL || own == G_SHL)?;
    let (index, scale) = G_MUL::operands(function, inst, false);
    let scale = function.small_constant(scale).filter(|&own| opcode == G_MUL || own > FREE_SHIFT)?;
    Some((opcode, index, scale))
}

impl Recent {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn note(&mut self, function: &Function, inst: Inst) {
        if let Some(product) = product(function, inst) {
            self.0.truncate(REMEMBERED - 1);
            self.0.push_front((product, inst));
        } else if function.opcode(inst) == crate::generic::G_CALL {
            // Past a call, a product is cheaper to compute than to keep.
            self.clear();
        }
    }

    /// The result of an earlier instruction that is the same as `inst`, and promises no more.
    #[inline]
    pub fn same_as(&self, function: &Function, inst: Inst) -> Option<Value> {
        let wanted = product(function, inst)?;
        let promises = |own| function.flags(own) & (Flags::NUW | Flags::NSW);
        let (_, earlier) = self.0.iter().find(|own| own.0 == wanted && promises(inst).contains(promises(own.1)))?;
        Some(function.result(*earlier))
    }
}
