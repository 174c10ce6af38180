//! Checks that no selector rule makes an instruction on a CPU that lacks it.
//!
//! The instructions that a rule names are checked from the tables, on every CPU that makes a difference to the rule.
//! Those that its Rust makes only show when it runs, so its instances are selected again on CPUs with few features.

use crate::cpus::{Cpus, contains};
use crate::instance::Instance;
use crate::reach::{Reach, Rule, Witness};
use crate::{Checker, Cpu, Outcome, Report};
use gisel::{Error, Opcode, Source, Stage, Type};
use rayon::prelude::*;

/// How many instances of a rule that calls Rust are selected on each small CPU, for each unit of effort.
const INSTANCES: usize = 4;

/// What the checks of all rules share.
pub struct Features<'a> {
    cpus: Cpus<'a>,
    reach: Reach,
}

impl<'a> Features<'a> {
    /// `own` are the checker's CPUs, of which the first is the default.
    pub fn new(checker: &Checker<'a>, own: &[Cpu]) -> Features<'a> {
        let cpus = Cpus::new(checker.target, &own[0]);
        let others: Vec<_> = cpus.combinations([]).into_iter().filter_map(|bits| cpus.get(bits)).collect();
        let all = own.iter().chain(others.iter().map(|cpu| &**cpu));
        let reach = Reach::new(checker.target.vocabulary(), all.flat_map(|cpu| cpu.tables.select_rules()));
        Features { cpus, reach }
    }

    /// The CPUs that make a difference to whether `rule` fires.
    fn combinations(&self, rule: Rule, default: &Cpu) -> Vec<u64> {
        self.cpus.combinations(self.reach.features(rule, &default.tables))
    }

    /// Finds a CPU on which `rule` can fire, and which lacks an instruction that it names or the memory form of one.
    pub fn check(&self, rule: Rule, own: &[Cpu]) -> Result<(), String> {
        let with_form = |&row: &Opcode| [Some((row, row)), row.declaration().folded.map(|(_, form)| (row, form))];
        let rows: Vec<(Opcode, Opcode)> = rule.1.rows.iter().flat_map(with_form).flatten().collect();
        let needs = rows.iter().fold(0, |all, (_, form)| all | form.needs());
        if needs == 0 {
            return Ok(());
        }
        let lacking = self.combinations(rule, &own[0]).into_iter().filter(|&bits| !contains(bits, needs));
        let others: Vec<_> = lacking.filter_map(|bits| self.cpus.get(bits)).collect();
        for cpu in others.iter().map(|cpu| &**cpu).chain(own) {
            if let Some(&(row, form)) = rows.iter().find(|(_, form)| !contains(cpu.tables.features(), form.needs()))
                && let Some(witness) = self.reach.witness(rule, &cpu.tables)
            {
                return Err(describe(row, form, cpu, &witness));
            }
        }
        Ok(())
    }

    /// The least CPUs on which `rule` may fire, the default, and each of those with one more feature.
    fn small_cpus(&self, rule: Rule, default: &Cpu) -> Vec<u64> {
        let mut least: Vec<u64> = Vec::new();
        let mut all = self.combinations(rule, default);
        all.sort_by_key(|bits| bits.count_ones());
        for bits in all {
            if !least.iter().any(|&own| contains(bits, own))
                && self.cpus.get(bits).is_some_and(|cpu| self.reach.witness(rule, &cpu.tables).is_some())
            {
                least.push(bits);
            }
        }
        let mut small = Vec::new();
        for seed in least.iter().map(|&bits| bits | self.cpus.default).chain(least.iter().copied()) {
            small.push(seed);
            small.extend(self.cpus.features().map(|feature| seed | feature));
        }
        small.sort_by_key(|&bits| ((self.cpus.default & !bits).count_ones(), bits.count_ones(), bits));
        small.dedup();
        small
    }
}

fn describe(row: Opcode, form: Opcode, cpu: &Cpu, witness: &Witness) -> String {
    let name = if form == row { row.to_string() } else { format!("{form}, the memory form of {row},") };
    let root = witness.root.map(|(opcode, types)| {
        let types: String = types.iter().filter(|&&ty| ty != Type::TOKEN).map(|ty| format!(" {ty}")).collect();
        format!(", where {opcode}{types} is legal")
    });
    let callers: String = witness.callers.iter().map(|own| format!("\nit is called by {}", own.source)).collect();
    format!(
        "{name} needs {}, and the rule can fire on {}{}{callers}\n\
         name the feature in the rule's guard, or in that of the legalizer's step",
        cpu.tables.lacking(form.needs()),
        cpu.describe(),
        root.unwrap_or_default(),
    )
}

/// Whether the selector has refused what a rule made, which is an instruction that the CPU lacks or a wrong bank.
pub fn is_misfit(error: &Error) -> bool {
    error.help().is_some_and(|help| help.starts_with("it comes from the rule "))
}

/// Whether the rule at `source` has had a part in such a refusal.
pub fn blames(error: &Error, source: &Source) -> bool {
    let source = source.to_string();
    is_misfit(error) && error.help().is_some_and(|help| help.lines().any(|line| line.ends_with(&source)))
}

impl Checker<'_> {
    /// Checks from the tables alone that no selector rule names an instruction, and can fire on a CPU that lacks it.
    /// It tries the CPUs that the target's features make, whichever this checker was given. [`Checker::selector`]
    /// includes this check.
    pub fn features(&self) -> Report {
        let own = self.cpus();
        let features = Features::new(self, &own);
        let check = |&rule: &Rule| {
            let failure = features.check(rule, &own).err();
            Outcome { has_fired: true, failure, ..Outcome::new(&rule.1.source, String::new()) }
        };
        let wanted = features.reach.rules().par_iter().filter(|rule| self.is_wanted(&rule.1.source));
        let title = format!("the features of the rules of {}", self.target.name());
        Report { title, outcomes: wanted.map(check).collect() }
    }

    /// Selects the `instances` of a rule that calls Rust on other CPUs: the small ones, and the checker's own, each
    /// without one of its features.
    pub(crate) fn select_elsewhere<'i>(
        &self,
        features: &Features,
        rule: Rule,
        own: &[Cpu],
        instances: impl Iterator<Item = &'i Instance>,
    ) -> Result<(), String> {
        if !features.reach.calls_rust(rule) {
            return Ok(());
        }
        let cpus = &features.cpus;
        let small = features.small_cpus(rule, &own[0]);
        for (number, instance) in instances.enumerate() {
            let home = own.iter().find(|cpu| instance.function.features.as_deref() == Some(&*cpu.features));
            let home = cpus.named(home.unwrap_or(&own[0]).tables.features());
            let weaker = cpus.features().filter(|&bits| contains(home, bits)).map(|bits| cpus.without(home, bits));
            let small = small.iter().copied().filter(|_| number < INSTANCES * self.effort);
            for cpu in small.chain(weaker).filter_map(|bits| cpus.get(bits)) {
                if let Err(error) = self.rewrite(instance, &cpu, Stage::Select)
                    && blames(&error, &rule.1.source)
                {
                    return Err(self.describe_misfit(&error, instance, &cpu));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn describe_misfit(&self, error: &Error, instance: &Instance, cpu: &Cpu) -> String {
        let (message, help) = (error.message(), error.help().unwrap_or_default());
        let tables = if help.contains('\n') { format!("\n{help}") } else { String::new() };
        format!("on {}, {message}\nin this instance:{}{tables}", cpu.describe(), self.listing(instance))
    }
}
