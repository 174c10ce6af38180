//! The masks that conditions have been spread to, so that each is made once.

use crate::{Block, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Masks {
    /// The block that defines each condition.
    homes: FxHashMap<Value, Block>,
    /// The mask of each type for a condition, and the block that has it.
    made: FxHashMap<(Value, Type), (Value, Block)>,
}

impl Masks {
    pub fn define(&mut self, condition: Value, block: Block) {
        self.homes.insert(condition, block);
    }

    /// The mask that a use of `condition` in `block` can read. One in the condition's own block serves every use.
    pub fn get(&self, condition: Value, ty: Type, block: Block) -> Option<Value> {
        let &(mask, place) = self.made.get(&(condition, ty))?;
        (place == block || self.homes.get(&condition) == Some(&place)).then_some(mask)
    }

    pub fn note(&mut self, condition: Value, ty: Type, mask: Value, block: Block) {
        if self.get(condition, ty, block).is_none() {
            self.made.insert((condition, ty), (mask, block));
        }
    }
}
