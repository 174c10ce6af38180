//! Moves each vector of conditions down to its first use. An unrolled loop makes all its compares first, and there are
//! few registers for them.

use super::pure_vector;
use crate::{Block, Function, Inst, Value};

/// The most that wait at once, which also bounds the recursion.
const MAX_WAITING: usize = 32;

/// The instructions that have been taken out of a block, in their order, each with its result.
struct Waiting {
    block: Block,
    masks: Vec<(Value, Inst)>,
}

pub(super) fn sink(function: &mut Function, block: Block) {
    let mut waiting = Waiting { block, masks: Vec::new() };
    let mut next = function.first(block);
    while let Some(inst) = next {
        next = function.next(inst);
        match pure_vector(function, inst).filter(|&result| function.ty(result).is_mask()) {
            Some(mask) if waiting.masks.len() < MAX_WAITING => {
                function.remove(block, inst);
                waiting.masks.push((mask, inst));
            }
            // None passes an effect, after which it could no longer take in a load.
            _ if function.has_effects(inst) => {
                while let Some((_, last)) = waiting.masks.pop() {
                    waiting.place_operands(function, last, inst);
                    function.insert(block, last, Some(inst));
                }
            }
            _ => waiting.place_operands(function, inst, inst),
        }
    }
}

impl Waiting {
    /// Puts all that `user` depends on ahead of `place`.
    fn place_operands(&mut self, function: &mut Function, user: Inst, place: Inst) {
        let is_read = |function: &Function, mask| function.operands(user).iter().any(|own| own.value() == Some(mask));
        while let Some(at) = self.masks.iter().position(|&(mask, _)| is_read(function, mask)) {
            let (_, inst) = self.masks.remove(at);
            self.place_operands(function, inst, place);
            function.insert(self.block, inst, Some(place));
        }
    }
}
