//! What the macros check of a builder method while a declaration that calls it is compiled.

use super::{Class, FieldKind, Fields, Signature, TypeRule};

/// It has a constant [`Method`] for each of the framework's builder methods, under that name.
#[doc(hidden)]
pub enum Methods {}

/// A builder method, whose arguments are some types and then the operands of its opcode.
#[doc(hidden)]
pub struct Method {
    pub signature: Signature,
    pub types: usize,
    pub mistype: &'static str,
}

impl Method {
    /// A method that takes anything, and may give anything.
    pub const UNKNOWN: Method = Method {
        signature: Signature { classes: &[], results: Fields::NONE, operands: Fields::NONE },
        types: 0,
        mistype: "",
    };

    /// Panics if the argument `at` is never a value of the class `given`.
    #[track_caller]
    pub const fn check(&self, at: usize, given: Class) {
        let operands = self.signature.operands.fixed;
        if let Some(at) = at.checked_sub(self.types)
            && at < operands.len()
        {
            assert!(!self.signature.class(operands[at].1).at_any_length().excludes(given), "{}", self.mistype);
        }
    }

    /// The class of the result's lanes, given the classes of the arguments.
    pub const fn result(&self, arguments: &[Class]) -> Class {
        let &[(_, result)] = self.signature.results.fixed else { return Class::Any };
        let operands = self.signature.operands.fixed;
        let mut class = self.signature.class(result).at_any_length();
        let mut at = 0;
        while at < operands.len() && self.types + at < arguments.len() {
            if let FieldKind::Value(TypeRule::Parameter(own) | TypeRule::Element(own)) = result
                && let FieldKind::Value(TypeRule::Parameter(other)) = operands[at].1
                && own == other
            {
                class = class.intersection(arguments[self.types + at].at_any_length());
            }
            at += 1;
        }
        class
    }
}
