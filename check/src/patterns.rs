//! The checks of the selector and of the combiner: each rule is run on sampled instances, and proved on general ones.

use crate::contexts::contexts;
use crate::features::Features;
use crate::generate::Universe;
use crate::instance::{Instance, marked};
use crate::judge::{FOR_PATTERNS, Unit};
use crate::lift::{self, Lifted};
use crate::reach::Rule;
use crate::smt::Search;
use crate::zeros::Claim;
use crate::{Checker, Cpu, Outcome, Report};
use gisel::inspect::Firing;
use gisel::*;
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

const PANICS: &str = "it panics: ";
const ENDLESS: &str = "the combiner never stops rewriting it";
/// An instance has a few instructions, so more firings than this are a cycle.
const MAX_COMBINES: usize = 500;

/// A CPU, with the types that the stage meets on it.
pub struct Site {
    pub cpu: Cpu,
    pub universe: Universe,
    /// The rules of the stage, in the order in which they are tried.
    pub rules: Vec<Rule>,
}

/// What the checks of all rules of one stage share.
#[derive(Clone, Copy)]
pub struct Campaign<'a> {
    pub checker: &'a Checker<'a>,
    pub search: &'a Search<'a>,
    pub stage: Stage,
    pub sites: &'a [Site],
    pub rules: &'a [Rule],
    /// The names of the `fn` tables.
    pub tables: &'a [&'static str],
    cpus: &'a [Cpu],
    /// The selector's rules are also checked on other CPUs.
    features: Option<&'a Features<'a>>,
}

/// An instance after a stage.
pub struct Rewritten {
    pub function: Function,
    pub firings: Vec<Firing>,
    /// Whether the legalizer has changed an instruction of the pattern before the selector saw it.
    pub is_legalized: bool,
}

impl Checker<'_> {
    /// Checks every rule of `select!`, those of `fn` tables included.
    pub fn selector(&self) -> Report {
        self.patterns("the selector", Stage::Select)
    }

    /// Checks the `combine!` rules of the target and of the framework. Those for vectors only fire for a target that has some.
    pub fn combiner(&self) -> Report {
        self.patterns("the combiner", Stage::Combine)
    }

    fn patterns(&self, title: &str, stage: Stage) -> Report {
        self.campaign(stage, |campaign| {
            let units = campaign.wanted().map(|rule| campaign.check(rule)).collect();
            self.judge_with(title, campaign.search, units)
        })
    }

    pub(crate) fn campaign<R>(&self, stage: Stage, work: impl FnOnce(Campaign) -> R) -> R {
        let vocabulary = self.target.vocabulary();
        let site = |cpu: Cpu| {
            let (universe, rules) = match stage {
                Stage::Select => (Universe::legal(vocabulary, &cpu.tables), cpu.tables.select_rules().collect()),
                _ => (Universe::awkward(vocabulary, &cpu.tables), cpu.tables.combine_rules().collect()),
            };
            Site { cpu, universe, rules }
        };
        let sites: &[Site] = &self.cpus().into_iter().map(site).collect::<Vec<_>>();
        let mut rules = Vec::<Rule>::new();
        for &rule in sites.iter().flat_map(|site| &site.rules) {
            rules.extend((!rules.iter().any(|own| own.1.source == rule.1.source)).then_some(rule));
        }
        let tables = rules.iter().filter_map(|rule| if let Root::Table(name) = rule.0 { Some(name) } else { None });
        let tables = &tables.collect::<Vec<_>>();
        let search = &self.search(FOR_PATTERNS);
        let cpus = &self.cpus();
        let features = (stage == Stage::Select).then(|| Features::new(self, cpus));
        work(Campaign { checker: self, search, stage, sites, rules: &rules, tables, cpus, features: features.as_ref() })
    }

    /// `instance` after `stage`. A panic of a rule is an error.
    pub(crate) fn rewrite(&self, instance: &Instance, cpu: &Cpu, stage: Stage) -> Result<Rewritten> {
        let mut function = instance.function.clone();
        let module = &self.symbols.module;
        let mut is_legalized = false;
        let run = || match stage {
            // Such a target may have no pointers, and so no way to compile the instance's buffer.
            Stage::Select if cpu.tables.keeps_types() && instance.function.parameters().next().is_some() => {
                cpu.tables.select_at(module, &mut function, instance.root.0, marked())
            }
            Stage::Select => {
                let steps = cpu.tables.advance(module, &mut function, Stage::Legalize)?;
                is_legalized = steps.iter().any(|step| function.location(step.inst) == marked());
                cpu.tables.advance(module, &mut function, stage)
            }
            _ => cpu.tables.advance(module, &mut function, stage),
        };
        let firings = without_panic(run)?;
        if stage == Stage::Combine && firings.len() > MAX_COMBINES {
            return Err(Error::invalid(ENDLESS));
        }
        if let Some(mutant) = &self.mutant {
            mutant.apply(&mut function, &firings);
        }
        Ok(Rewritten { function, firings, is_legalized })
    }

    pub(crate) fn lift(
        &self,
        selected: &Function,
        instance: &Instance,
        cpu: &Cpu,
        claim: Option<(Value, Claim)>,
    ) -> Result<Lifted> {
        if cpu.tables.keeps_types() {
            return lift::lift_in_place(selected.clone(), instance.root.0, &cpu.tables);
        }
        verify_function(&self.symbols.module, selected)?;
        lift::lift(selected, &cpu.tables, claim)
    }
}

/// The result of `work`, or its panic as an error.
pub fn without_panic<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::invalid(format!("{PANICS}{}", text.unwrap_or("with no message"))))
    })
}

/// Whether a stage has failed in a way that no input may cause: by a panic, or by a cycle of rules.
pub fn is_breakdown(error: &Error) -> bool {
    error.message().starts_with(PANICS) || error.message() == ENDLESS
}

impl<'a> Campaign<'a> {
    /// The same campaign, by a checker with other settings.
    pub fn by(self, checker: &'a Checker<'a>) -> Campaign<'a> {
        Campaign { checker, ..self }
    }

    pub fn wanted(&self) -> impl ParallelIterator<Item = Rule> {
        self.rules.par_iter().with_max_len(1).copied().filter(|rule| self.checker.is_wanted(&rule.1.source))
    }

    pub fn is_combiner(&self) -> bool {
        self.stage == Stage::Combine
    }

    pub fn check(&self, rule: Rule) -> Unit {
        let Some(features) = self.features else { return self.sample_and_prove(rule) };
        if let Err(failure) = features.check(rule, self.cpus) {
            let outcome = Outcome { failure: Some(failure), ..Outcome::new(&rule.1.source, String::new()) };
            return Unit { outcome, cases: Vec::new() };
        }
        let mut unit = self.sample_and_prove(rule);
        let instances = unit.cases.iter().map(|case| &case.instance);
        if unit.outcome.failure.is_none() {
            unit.outcome.failure = self.checker.select_elsewhere(features, rule, self.cpus, instances).err();
        }
        unit
    }

    fn sample_and_prove(&self, rule: Rule) -> Unit {
        let contexts = contexts(rule, self.rules);
        let random = &mut self.checker.random(rule.1.source.text);
        let mut unit = self.sample(rule, &contexts, random);
        if self.search.has_solver() && unit.outcome.failure.is_none() && !self.checker.is_oracle {
            for (instance, site) in self.prove(rule, &contexts, &mut unit) {
                let case = self.case(rule, instance, site, &mut unit.outcome, random);
                unit.cases.extend(case.filter(|case| !case.samples.is_empty()));
            }
        }
        if unit.cases.is_empty() {
            unit.outcome.fail(match unit.outcome.has_fired {
                true => "it is not checked: no instance of it can be run".into(),
                false => "it never fires: an earlier rule or the legalizer takes what it matches, or its guard needs \
                          features that the checker was not given"
                    .into(),
            });
        }
        unit
    }

    pub fn rewrite(&self, instance: &Instance, site: &Site) -> Result<Rewritten> {
        self.checker.rewrite(instance, &site.cpu, self.stage)
    }

    /// What the stage has made, as generic instructions.
    pub fn lift(
        &self,
        rewritten: &Rewritten,
        instance: &Instance,
        site: &Site,
        claim: Option<(Value, Claim)>,
    ) -> Result<Lifted> {
        if self.stage == Stage::Select {
            return self.checker.lift(&rewritten.function, instance, &site.cpu, claim);
        }
        verify_function(&self.checker.symbols.module, &rewritten.function)?;
        Ok(Lifted { function: rewritten.function.clone(), stand_ins: Vec::new() })
    }
}
