//! Branch weights, of which only the lopsided ones are kept.

use crate::body::Body;
use crate::metadata;

/// How many times heavier one side must be.
const LOPSIDED: u64 = 20;

impl Body<'_, '_> {
    /// What the attachments that are next expect of a branch's condition.
    #[inline]
    pub fn expectation(&self) -> Option<bool> {
        let mut s = self.s;
        while s.eat(b',') && s.eat(b'!') {
            if s.word() == b"prof" {
                let operands = self.m.operands(s).ok().filter(|all| !all.is_empty())?;
                let weights = operands.iter().filter_map(|&operand| metadata::number(operand).ok());
                let [yes, no] =
                    <[u64; 2]>::try_from(weights.map(|weight| (weight as u32).into()).collect::<Vec<_>>()).ok()?;
                let is_weights = metadata::string(operands[0]).is_ok_and(|kind| kind == b"branch_weights");
                return (is_weights && yes.max(no) > LOPSIDED * yes.min(no)).then_some(yes > no);
            }
            s.eat(b'!').then(|| s.small_number())??;
        }
        None
    }
}
