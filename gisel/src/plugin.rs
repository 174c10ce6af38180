//! What another crate adds to a target that it does not own.

use crate::{LegalizeRule, Opcode, SelectRules};

/// Opcodes and rules for an existing target. The rules come ahead of the target's own.
///
/// An opcode of the plugin that has a selector rule and no legalizer rule is legal on every register type.
#[derive(Clone, Copy, Default)]
pub struct Plugin {
    pub(crate) opcodes: &'static [Opcode],
    pub(crate) legalize: &'static [LegalizeRule],
    pub(crate) select: &'static [SelectRules],
}

impl Plugin {
    /// A plugin that adds nothing.
    pub fn new() -> Plugin {
        Plugin::default()
    }

    /// Gives it the table of an `opcodes!`, so that text and LLVM IR can name them.
    pub fn with_opcodes(self, opcodes: &'static [Opcode]) -> Plugin {
        Plugin { opcodes, ..self }
    }

    /// Gives it the table of a `legalize!`.
    pub fn with_legalize(self, legalize: &'static [LegalizeRule]) -> Plugin {
        Plugin { legalize, ..self }
    }

    /// Gives it the table of a `select!`.
    pub fn with_select(self, select: &'static [SelectRules]) -> Plugin {
        Plugin { select, ..self }
    }

    /// Its opcodes.
    pub fn opcodes(&self) -> &'static [Opcode] {
        self.opcodes
    }
}
