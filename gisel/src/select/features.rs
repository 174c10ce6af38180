//! The names of the CPU features, and the refusal of a machine instruction that needs more than its function has.

use crate::{Error, Function, Opcode, Result, Root, SelectRule, Tables};

impl Tables {
    /// Adds the names of CPU features, each with the bits that `+name` turns on. Errors use them, and the checker makes
    /// from them the CPUs on which it tries each rule.
    pub fn with_feature_names(mut self, names: impl IntoIterator<Item = (&'static str, u64)>) -> Tables {
        self.feature_names.extend(names);
        self
    }

    /// The names of the CPU features, each with the bits that it turns on.
    pub fn feature_names(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.feature_names.iter().copied()
    }

    /// The bits of the features that these tables are for.
    pub fn features(&self) -> u64 {
        self.features
    }

    /// The features among `needs` that the CPU lacks, in words. One that another of them implies is left out.
    #[doc(hidden)]
    pub fn lacking(&self, needs: u64) -> String {
        let lacking = || self.feature_names().filter(|&(_, bits)| bits & !needs == 0 && bits & !self.features != 0);
        let is_implied = |bits: u64| lacking().any(|(_, other)| other != bits && other & bits == bits);
        let names: Vec<String> = lacking().filter(|own| !is_implied(own.1)).map(|own| format!("`{}`", own.0)).collect();
        match &names[..] {
            [] => format!("the feature bits {:#x}", needs & !self.features),
            [name] => format!("the feature {name}"),
            _ => format!("the features {}", names.join(" and ")),
        }
    }

    /// The rules for `opcode`, in the order in which they are tried.
    #[doc(hidden)]
    pub fn rules_for(&self, opcode: Opcode) -> impl Iterator<Item = (Root, &'static SelectRule)> {
        let sets = self.row(opcode).into_iter().flat_map(|row| &row.select);
        sets.flat_map(|set| set.rules.iter().map(|rule| (set.root, rule)))
    }

    #[cold]
    pub(super) fn feature_refusal(&self, opcode: Opcode) -> Error {
        Error::invalid(format!("{opcode} needs {}, which this function does not have", self.lacking(opcode.needs())))
    }

    /// Fails if the selected `function` has an instruction that its CPU lacks.
    pub(crate) fn check_features(&self, function: &Function) -> Result<()> {
        let mut insts = function.blocks().flat_map(|block| function.insts(block));
        let Some(inst) = insts.find(|&inst| !function.opcode(inst).runs_with(self.features)) else { return Ok(()) };
        let error = self.feature_refusal(function.opcode(inst)).at(function.location(inst));
        Err(error.with_help("give the function, or the target, the features that it was selected for"))
    }
}
