//! What another crate adds to a target that it does not own.

use crate::{CombineRules, Feature, LegalizeRule, Opcode, SelectRules};

/// Opcodes, rules, machine instructions and CPU features for an existing target. The rules come ahead of the target's
/// own.
///
/// An opcode of a plugin that no `legal` step names is legal wherever a selector rule takes it. On other types, other
/// CPUs and other operands it keeps the default of its declaration.
///
/// `R` is the type of the rows of its `instructions!`, which only one target accepts. A plain `Plugin` has no
/// instructions, and any target accepts it.
#[derive(Clone, Copy)]
pub struct Plugin<R: 'static = ()> {
    pub(crate) opcodes: &'static [Opcode],
    pub(crate) legalize: &'static [LegalizeRule],
    pub(crate) select: &'static [SelectRules],
    pub(crate) combine: &'static [CombineRules],
    pub(crate) features: &'static [&'static Feature],
    pub(crate) cpus: &'static [(&'static str, &'static str)],
    pub(crate) rows: &'static [R],
}

impl Default for Plugin {
    fn default() -> Plugin {
        Plugin::new()
    }
}

impl<E> From<Plugin> for Plugin<(Opcode, E)> {
    fn from(plugin: Plugin) -> Self {
        plugin.with_instructions(&[])
    }
}

impl Plugin {
    /// A plugin that adds nothing.
    pub fn new() -> Plugin {
        Plugin { opcodes: &[], legalize: &[], select: &[], combine: &[], features: &[], cpus: &[], rows: &[] }
    }

    /// Gives it the table of an `instructions!`, for a native target.
    pub fn with_instructions<E>(self, rows: &'static [(Opcode, E)]) -> Plugin<(Opcode, E)> {
        let Plugin { opcodes, legalize, select, combine, features, cpus, .. } = self;
        Plugin { opcodes, legalize, select, combine, features, cpus, rows }
    }
}

impl<R> Plugin<R> {
    /// Gives it the table of an `opcodes!`, so that text and LLVM IR can name them.
    pub fn with_opcodes(self, opcodes: &'static [Opcode]) -> Self {
        Plugin { opcodes, ..self }
    }

    /// Gives it the table of a `legalize!`.
    pub fn with_legalize(self, legalize: &'static [LegalizeRule]) -> Self {
        Plugin { legalize, ..self }
    }

    /// Gives it the table of a `select!`.
    pub fn with_select(self, select: &'static [SelectRules]) -> Self {
        Plugin { select, ..self }
    }

    /// Gives it the table of a `combine!`.
    pub fn with_combine(self, combine: &'static [CombineRules]) -> Self {
        Plugin { combine, ..self }
    }

    /// Gives it the table of a [`features!`](crate::features!), for a native target.
    pub fn with_features(self, features: &'static [&'static Feature]) -> Self {
        Plugin { features, ..self }
    }

    /// Gives it the names of new CPUs, each with its list of features, as in `("lion", "cpu=haswell,+dot")`.
    pub fn with_cpus(self, cpus: &'static [(&'static str, &'static str)]) -> Self {
        Plugin { cpus, ..self }
    }

    /// Its opcodes.
    pub fn opcodes(&self) -> &'static [Opcode] {
        self.opcodes
    }
}
