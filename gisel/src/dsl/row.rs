//! What the macros check of a machine instruction while a rule that names it is compiled.
//!
//! Each check panics in a constant, and rustc reports that at the caller, which stands on the author's token.

use super::Class;

#[doc(hidden)]
pub struct RowSignature {
    /// The kinds of values that each operand can hold.
    pub operands: &'static [Class],
    /// The same for its first result.
    pub result: Class,
    pub miscount: &'static str,
    pub wrong_operand: &'static str,
    pub wrong_result: &'static str,
}

impl RowSignature {
    #[track_caller]
    pub const fn check_count(&self, count: usize) {
        assert!(count == self.operands.len(), "{}", self.miscount);
    }

    #[track_caller]
    pub const fn check_operand(&self, at: usize, given: Class) {
        assert!(!self.operands[at].excludes(given), "{}", self.wrong_operand);
    }

    #[track_caller]
    pub const fn check_result(&self, wanted: Class) {
        assert!(!self.result.excludes(wanted), "{}", self.wrong_result);
    }
}
