//! The plugins of a native target: their names, their rules and the encoders of their instructions.

use super::Encoders;
use super::features::FeatureTable;
use crate::dsl::Properties;
use crate::{Error, Opcode, Plugin, Result, Tables, Vocabulary};
use bitflags::Flags;

/// What a native target keeps of its plugins. `E` is the type of the encoder in its rows.
pub struct Plugins<E: 'static> {
    all: Vec<Plugin<(Opcode, E)>>,
    encoders: Encoders<E>,
    /// Why the first plugin that does not fit was refused.
    fault: Option<Error>,
}

impl<E: Copy> Default for Plugins<E> {
    fn default() -> Self {
        Plugins { all: Vec::new(), encoders: Encoders::new([]), fault: None }
    }
}

impl<E: Copy> Plugins<E> {
    /// Adds `plugin`, and puts its names in the target's `vocabulary` and `features`. If it conflicts with what is
    /// there, [`Plugins::check`] fails from then on.
    pub fn add<F: Flags<Bits = u64>>(
        &mut self,
        plugin: Plugin<(Opcode, E)>,
        vocabulary: &mut Vocabulary,
        features: &mut FeatureTable<F>,
    ) {
        let mut faults = Vec::new();
        for opcode in plugin.opcodes.iter().copied().chain(plugin.rows.iter().map(|row| row.0)) {
            let other = vocabulary.opcodes.insert(opcode.name(), opcode);
            let rival = other.filter(|&other| other != opcode && !self.may_be_hidden(other));
            faults.extend(rival.map(|other| declared_twice(other, opcode)));
        }
        faults.extend(features.add(plugin.features, plugin.cpus).err());
        let unknown = plugin.rows.iter().filter(|row| !features.has_names_for(row.0.needs()));
        faults.extend(unknown.map(|row| unknown_feature(row.0)));

        self.fault = self.fault.take().or(faults.into_iter().next());
        self.all.push(plugin);
        self.encoders = Encoders::new(self.all.iter().flat_map(|plugin| plugin.rows));
    }

    /// Whether a plugin may take the name of `opcode`. That keeps it working once gisel has an opcode of its name.
    fn may_be_hidden(&self, opcode: Opcode) -> bool {
        !opcode.is(Properties::MACHINE) && !self.all.iter().any(|plugin| plugin.opcodes.contains(&opcode))
    }

    /// Fails if a plugin conflicts with the target or with another. A target asks before it gives out tables.
    pub fn check(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// Puts the rules of every plugin ahead of those of `tables`.
    pub fn extend(&self, tables: Tables) -> Tables {
        self.all.iter().fold(tables, Tables::with_plugin)
    }

    /// The encoder of `opcode`, if it is an instruction of a plugin.
    #[inline]
    pub fn encoder(&self, opcode: Opcode) -> Option<E> {
        self.encoders.get(opcode)
    }
}

fn declared_twice(first: Opcode, second: Opcode) -> Error {
    let [one, other] = [first, second].map(|opcode| opcode.declaration().source);
    let message = format!("{first} is declared at {}:{} and at {}:{}", one.file, one.line, other.file, other.line);
    Error::invalid(message).with_help("gMIR text could not tell them apart, so rename the plugin's")
}

fn unknown_feature(opcode: Opcode) -> Error {
    Error::invalid(format!("{opcode} needs a feature that the target has not been given"))
        .with_help("pass its table to `Plugin::with_features`, in this plugin or in an earlier one")
}
