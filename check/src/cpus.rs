//! The CPUs that a target's named features make, for the checks that must not depend on the checker's own list.

use crate::Cpu;
use gisel::Target;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A CPU is given by the bits of the named features that it has. Its tables may have more, which follow from those.
pub struct Cpus<'a> {
    target: &'a dyn Target,
    names: Vec<(&'static str, u64)>,
    /// The features of a function that lists none.
    pub default: u64,
    /// The features that change the tables beyond their own bits, as one that adds a bank does.
    structural: Vec<u64>,
    known: Mutex<FxHashMap<u64, Option<Arc<Cpu>>>>,
}

pub fn contains(all: u64, part: u64) -> bool {
    all & part == part
}

impl<'a> Cpus<'a> {
    pub fn new(target: &'a dyn Target, default: &Cpu) -> Cpus<'a> {
        let names = default.tables.feature_names().collect();
        let mut cpus = Cpus { target, names, default: 0, structural: Vec::new(), known: Mutex::default() };
        cpus.default = cpus.named(default.tables.features());
        cpus.structural = cpus.features().filter(|&bits| cpus.is_structural(bits)).collect();
        cpus
    }

    /// The bits of each named feature.
    pub fn features(&self) -> impl Iterator<Item = u64> {
        self.names.iter().map(|name| name.1)
    }

    /// The named features among `bits`.
    pub fn named(&self, bits: u64) -> u64 {
        self.features().filter(|&own| contains(bits, own)).fold(0, |all, own| all | own)
    }

    /// `cpu` without `feature` and all that imply it.
    pub fn without(&self, cpu: u64, feature: u64) -> u64 {
        self.features().filter(|&own| contains(cpu, own) && !contains(own, feature)).fold(0, |all, own| all | own)
    }

    fn is_structural(&self, feature: u64) -> bool {
        let outline = |bits: u64| {
            let tables = &self.get(bits)?.tables;
            let banks: Vec<_> = tables.register_types().map(|ty| (ty, tables.bank(ty).map(|own| own.name()))).collect();
            Some((tables.features() & !bits, banks, tables.select_rules().count()))
        };
        [feature, self.default | feature].into_iter().any(|cpu| outline(cpu) != outline(self.without(cpu, feature)))
    }

    /// A CPU for each way to have and to lack the structural features and those of `asked`. The nearest to the default
    /// come first.
    pub fn combinations(&self, asked: impl IntoIterator<Item = u64>) -> Vec<u64> {
        // The bits that are asked for may be those of several names together.
        let mut features = self.structural.clone();
        for bits in asked {
            let parts = || self.features().filter(move |&own| contains(bits, own));
            features.extend(parts().filter(|&own| parts().all(|other| other == own || !contains(other, own))));
        }
        let mut all = vec![0];
        for feature in features {
            all.extend(all.clone().into_iter().map(|cpu| cpu | feature));
            all.sort_unstable();
            all.dedup();
        }
        all.sort_by_key(|cpu| ((self.default & !cpu).count_ones(), cpu.count_ones()));
        all
    }

    /// The CPU that has just the features `bits`, unless the target refuses it.
    pub fn get(&self, bits: u64) -> Option<Arc<Cpu>> {
        let make = || {
            let features = self.list(bits);
            let tables = self.target.tables(&features).ok()?;
            Some(Arc::new(Cpu { features, tables, runs: false }))
        };
        self.known.lock().unwrap_or_else(PoisonError::into_inner).entry(bits).or_insert_with(make).clone()
    }

    /// The shortest list that leads from the default to `cpu`.
    fn list(&self, cpu: u64) -> String {
        let only_in = |one, other| self.names.iter().filter(move |own| contains(one, own.1) && !contains(other, own.1));
        let implies = |one: u64, other: u64| one != other && contains(one, other);
        let (lost, gained) = (only_in(self.default, cpu), only_in(cpu, self.default));
        let off = lost.clone().filter(|own| !lost.clone().any(|other| implies(own.1, other.1)));
        let on = gained.clone().filter(|own| !gained.clone().any(|other| implies(other.1, own.1)));
        let items = off.map(|own| format!("-{}", own.0)).chain(on.map(|own| format!("+{}", own.0)));
        items.collect::<Vec<_>>().join(",")
    }
}

impl Cpu {
    /// The CPU as a counterexample.
    pub(crate) fn describe(&self) -> String {
        match &*self.features {
            "" => "the default CPU".into(),
            list => format!("the CPU `{list}`"),
        }
    }
}
