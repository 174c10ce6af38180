//! The features and the CPUs that plugins add to a target's table.
//!
//! A name may belong to a row of the target and to features of several plugins. It then stands for all of them.

use super::{FeatureTable, Request, contains, lists};
use crate::{Error, Feature, Result, Treatment};
use bitflags::Flags;

impl<F: Flags<Bits = u64>> FeatureTable<F> {
    /// Adds the `features` and the `cpus` of one plugin.
    pub(in crate::native) fn add(
        &mut self,
        features: &[&'static Feature],
        cpus: &[(&'static str, &'static str)],
    ) -> Result<()> {
        for &feature in features {
            if feature.bit() & F::all().bits() != 0 {
                let most = F::all().bits().leading_zeros();
                let message = format!("{} has room for {most} features of plugins in one process", self.target);
                return Err(Error::unsupported(format!("{message}, and `{}` is one more", feature.name())));
            } else if !self.added.iter().any(|&own| std::ptr::eq(own, feature)) {
                self.added.push(feature);
            }
        }
        for &(names, list) in cpus {
            let mut request = Request { on: 0, off: 0 };
            self.apply(list, &mut request)?;
            self.added_cpus.push((names, request.on));
        }
        features.iter().try_for_each(|feature| self.check(feature))
    }

    fn check(&self, feature: &Feature) -> Result<()> {
        let refuse = |problem: String| Err(Error::invalid(format!("the feature `{}` {problem}", feature.name())));
        let name = feature.name();
        if !name.starts_with(char::is_alphanumeric) || name.contains([',', '=', ' ']) {
            refuse("has a name that a list of features cannot hold".into())
        } else if self.row(name).is_some_and(|row| matches!(row.treatment, Treatment::Refused(_))) {
            refuse(format!("is one that {} refuses", self.target))
        } else if !self.has_names_for(feature.bits()) {
            refuse("implies one that neither the target nor an earlier plugin has".into())
        } else if let Some(cpu) = feature.cpus.split_ascii_whitespace().find(|cpu| self.cpu(cpu).is_err()) {
            refuse(format!("names the CPU `{cpu}`, which {} does not have", self.target))
        } else {
            Ok(())
        }
    }

    /// Whether each of `bits` belongs to the target or to a feature that has been added.
    pub(in crate::native) fn has_names_for(&self, bits: u64) -> bool {
        contains(F::all().bits() | self.added_bits(|_| true), bits)
    }

    /// The own bits of the added features that are `wanted`.
    pub(super) fn added_bits(&self, wanted: impl Fn(&Feature) -> bool) -> u64 {
        self.added.iter().filter(|feature| wanted(feature)).fold(0, |all, feature| all | feature.bit())
    }

    /// The own bits of the added features that say that `cpu` has them.
    pub(super) fn added_to_cpu(&self, cpu: &str) -> u64 {
        self.added_bits(|feature| lists(feature.cpus, cpu))
    }

    /// The own bits of the added features that the host has, given its `own` flags. Those say what the operating
    /// system supports, so a feature counts only with the flags that it implies.
    pub(super) fn added_to_host(&self, own: u64) -> u64 {
        self.added_bits(|feature| {
            contains(own, self.closure(feature.bit()) & F::all().bits()) && (feature.is_on_host)()
        })
    }

    /// `bits` with all that the added features among them imply, and all that has the name of one.
    pub(super) fn closure(&self, mut bits: u64) -> u64 {
        loop {
            let before = bits;
            for feature in &self.added {
                let row = self.row(feature.name());
                let namesakes = self.added_bits(|other| other.name() == feature.name());
                if bits & namesakes != 0 || row.is_some_and(|row| row.is_exact && contains(bits, row.features.bits())) {
                    bits |= feature.bits() | row.map_or(0, |row| row.features.bits());
                }
            }
            if bits == before {
                return bits;
            }
        }
    }
}
