//! Branch weights, of which only the lopsided ones are kept.

use crate::body::Body;
use crate::metadata;
use gisel::text::Scanner;

/// How many times heavier one side must be.
const LOPSIDED: u64 = 20;

impl Body<'_, '_> {
    /// What the attachments that are next expect of a branch's condition.
    #[inline]
    pub fn expectation(&self) -> Option<bool> {
        let mut s = self.s;
        while s.eat(b',') && s.eat(b'!') {
            if s.word() == b"prof" {
                let operands = self.m.operands(s).ok()?;
                let ([kind, yes, no] | [kind, _, yes, no]) = *operands else { return None };
                let weight = |operand: Scanner| metadata::number(operand).ok().map(|weight| u64::from(weight as u32));
                let (yes, no) = (weight(yes)?, weight(no)?);
                let is_weights = metadata::string(kind).is_ok_and(|kind| kind == b"branch_weights");
                return (is_weights && yes.max(no) > LOPSIDED * yes.min(no)).then_some(yes > no);
            }
            s.eat(b'!').then(|| s.small_number())??;
        }
        None
    }
}
