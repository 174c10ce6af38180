//! Lists of CPU features, as in `cpu=haswell,+avx2,-bmi`, and the tables that a target builds for each set.

mod added;

use crate::{Error, Feature, Result, Tables, Treatment};
use bitflags::Flags;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// One item of a list of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'t> {
    /// `cpu=NAME`, which stands for all that the CPU has.
    Cpu(&'t str),
    /// `+NAME`, or the name alone.
    Enable(&'t str),
    /// `-NAME`.
    Disable(&'t str),
}

impl std::fmt::Display for Item<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Item::Cpu(name) => write!(f, "cpu={name}"),
            Item::Enable(name) => write!(f, "+{name}"),
            Item::Disable(name) => write!(f, "-{name}"),
        }
    }
}

/// The items of `list`, in order.
pub fn parse(list: &str) -> impl Iterator<Item = Item<'_>> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| {
        let name = item.trim_start_matches(['+', '-']);
        match item.strip_prefix("cpu=") {
            Some(cpu) => Item::Cpu(cpu),
            None if item.starts_with('-') => Item::Disable(name),
            None => Item::Enable(name),
        }
    })
}

/// Names of features that are treated alike. `F` is the target's set of flags.
pub struct Row<F> {
    /// The names, with spaces between them.
    pub names: &'static str,
    /// The flags that they turn on.
    pub features: F,
    /// Whether that is all they are, so that they also turn those flags off.
    pub is_exact: bool,
    /// What becomes of them.
    pub treatment: Treatment,
}

/// Every feature and every CPU that a target knows by name, with those that its [`Plugins`](super::Plugins) add.
///
/// Each flag of `F` includes the flags that it implies, which have lower bits than its own. `F` has a flag for every
/// bit that the target uses, since plugins get the bits above those.
pub struct FeatureTable<F: 'static> {
    target: &'static str,
    rows: &'static [Row<F>],
    cpus: &'static [(&'static str, F)],
    detect: Option<fn() -> F>,
    by_name: OnceLock<FxHashMap<&'static str, &'static Row<F>>>,
    added: Vec<&'static Feature>,
    added_cpus: Vec<(&'static str, u64)>,
}

/// The flags that some lists of features have turned on, and those that they have turned off.
#[derive(Clone, Copy)]
pub struct Request {
    /// The bits that are on.
    pub on: u64,
    /// The bits that must stay off, even if the CPU has them.
    pub off: u64,
}

impl<F: Flags<Bits = u64>> FeatureTable<F> {
    /// The table of `target`. Each of `cpus` has names, with spaces between them, and their flags.
    pub const fn new(target: &'static str, rows: &'static [Row<F>], cpus: &'static [(&'static str, F)]) -> Self {
        FeatureTable {
            target,
            rows,
            cpus,
            detect: None,
            by_name: OnceLock::new(),
            added: Vec::new(),
            added_cpus: Vec::new(),
        }
    }

    /// Says how to find the flags of the CPU that this process runs on, which lists may then name as `cpu=native`.
    pub fn with_host(self, detect: fn() -> F) -> Self {
        FeatureTable { detect: Some(detect), ..self }
    }

    /// The names of each row, with what becomes of them.
    pub fn treatments(&self) -> impl Iterator<Item = (&'static str, Treatment)> + use<F> {
        self.rows.iter().map(|row| (row.names, row.treatment))
    }

    /// The name of each feature that can be turned on and off, with its bits, for [`Tables::with_feature_names`].
    pub fn names(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let exact = self.rows.iter().filter(|row| row.is_exact);
        let own = exact.filter_map(|row| Some((row.names.split_ascii_whitespace().next()?, row.features.bits())));
        own.chain(self.added.iter().map(|feature| (feature.name(), feature.bits())))
    }

    /// The bits of the features that the CPU of this process has.
    pub fn host(&self) -> u64 {
        let own = self.detect.map_or(0, |detect| detect().bits());
        self.closure(own | self.added_to_host(own))
    }

    /// Whether the target or a plugin has the name in `item`.
    pub fn knows(&self, item: Item) -> bool {
        match item {
            Item::Cpu(name) => self.cpu(name).is_ok(),
            Item::Enable(name) | Item::Disable(name) => self.feature(name).is_ok(),
        }
    }

    /// Applies the items of `list` to `request`, in order. A name that the table lacks or refuses is an error.
    pub fn apply(&self, list: &str, request: &mut Request) -> Result<()> {
        self.apply_items(parse(list), request)
    }

    /// The same for `items`.
    pub fn apply_items<'t>(&self, items: impl Iterator<Item = Item<'t>>, request: &mut Request) -> Result<()> {
        request.on = self.closure(request.on);
        for item in items {
            match item {
                Item::Cpu(name) => request.on |= self.closure(self.cpu(name)?) & !request.off,
                Item::Enable(name) => {
                    let (row, added) = self.feature(name)?;
                    if let Some(Treatment::Refused(what)) = row.map(|row| row.treatment) {
                        let message = format!("the feature `{name}` asks for {what}, which is not supported");
                        return Err(Error::unsupported(message));
                    }
                    let gained = self.closure(row.map_or(0, |row| row.features.bits()) | added);
                    request.on |= gained;
                    request.off &= !gained;
                }
                Item::Disable(name) => {
                    let (row, added) = self.feature(name)?;
                    let exact = row.filter(|row| row.is_exact);
                    let named = exact.map_or(0, |row| with_dependents::<F>(row.features.bits())) | added;
                    let lost = named | self.added_bits(|feature| self.closure(feature.bit()) & named != 0);
                    request.on &= !lost;
                    request.off |= lost;
                }
            }
        }
        Ok(())
    }

    fn cpu(&self, name: &str) -> Result<u64> {
        if name == "native" && self.detect.is_some() {
            return Ok(self.host());
        }
        let own = self.cpus.iter().map(|(names, features)| (*names, features.bits()));
        let cpus = own.chain(self.added_cpus.iter().copied()).filter(|(names, _)| lists(names, name));
        let bits = cpus.map(|(_, bits)| bits).reduce(|all, bits| all | bits);
        let bits = bits.ok_or_else(|| Error::unsupported(format!("{} has no CPU `{name}`", self.target)))?;
        Ok(bits | self.added_to_cpu(name))
    }

    /// The target's row for `name`, and the own bits of the plugins' features of that name.
    fn feature(&self, name: &str) -> Result<(Option<&'static Row<F>>, u64)> {
        match (self.row(name), self.added_bits(|feature| feature.name() == name)) {
            (None, 0) => Err(Error::unsupported(format!("{} has no feature `{name}`", self.target))),
            found => Ok(found),
        }
    }

    fn row(&self, name: &str) -> Option<&'static Row<F>> {
        let names_of = |row: &'static Row<F>| row.names.split_ascii_whitespace().map(move |name| (name, row));
        self.by_name.get_or_init(|| self.rows.iter().flat_map(names_of).collect()).get(name).copied()
    }
}

fn contains(all: u64, part: u64) -> bool {
    all & part == part
}

/// Whether `name` is one of `names`, which have spaces between them.
fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

/// The own bits of `feature` and of every flag that implies it.
fn with_dependents<F: Flags<Bits = u64>>(feature: u64) -> u64 {
    let dependents = F::FLAGS.iter().map(|flag| flag.value().bits()).filter(|bits| bits & feature == feature);
    dependents.fold(0, |all, bits| all | 1 << bits.ilog2())
}

/// The tables that a target has built, by their features. Any number of threads may share it.
#[derive(Default)]
pub struct TableCache(Mutex<FxHashMap<u64, Arc<Tables>>>);

impl TableCache {
    /// The tables for `features`, which `build` makes if they are new.
    pub fn get(&self, features: u64, build: impl FnOnce() -> Tables) -> Arc<Tables> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cache.entry(features).or_insert_with(|| Arc::new(build())).clone()
    }
}
