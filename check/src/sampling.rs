//! Draws instances of a rule's pattern at random, and keeps those on which the rule fires.

use crate::generate::{self, Request, Variety};
use crate::instance::{Instance, marked};
use crate::judge::{Case, Unit};
use crate::patterns::{Campaign, Site, is_breakdown};
use crate::reach::Rule;
use crate::zeros::Claim;
use crate::{Cpu, Outcome, Quota, features};
use fastrand::Rng;
use gisel::dsl::Truth;
use gisel::generic::{G_ENTRY, G_RETURN};
use gisel::inspect::{Firing, Pattern};
use gisel::*;

/// How many attempts a rule gets to fire once, and how many in a row may bring nothing new after that.
const ATTEMPTS: usize = 48_000;
const PATIENCE: usize = 40;
/// The combiner meets every type, so its guards are met far less often, and it gets this many times the attempts.
const COMBINER_FACTOR: usize = 40;
/// A rule that has no instance after this many attempts gets varied operands, then features that no machine here has,
/// and at last an instance for which any result is right.
const BEFORE_VARIETY: usize = 100;
const BEFORE_FOREIGN_FEATURES: usize = 200;
const BEFORE_UNSPECIFIED: usize = 300;
/// The instances that a rule gets for each unit of effort.
const INSTANCES: usize = 12;

fn is_frame(rule: Rule) -> bool {
    [G_ENTRY, G_RETURN].map(Root::Opcode).contains(&rule.0)
}

impl Campaign<'_> {
    pub(crate) fn sample(&self, rule: Rule, contexts: &[Pattern], random: &mut Rng) -> Unit {
        let checker = self.checker;
        let effort = checker.effort;
        let mut unit = Unit { outcome: Outcome::new(&rule.1.source, String::new()), cases: Vec::new() };
        let mut quota = Quota::new(INSTANCES * effort);
        let mut misses = 0;
        let persistence = if self.is_combiner() { COMBINER_FACTOR * effort } else { effort };
        for attempt in 0..ATTEMPTS * persistence {
            misses += 1;
            if unit.outcome.failure.is_some() || !unit.cases.is_empty() && misses > PATIENCE * persistence {
                break;
            }
            let Some(pattern) = choose(contexts, attempt, random) else { break };
            // An earlier rule may take every plain instance, as may the legalizer.
            let is_varied = rule.1.has_guard && attempt % 4 != 0
                || unit.cases.is_empty() && attempt > BEFORE_VARIETY
                || effort > 1 && attempt % 4 == 1;
            let variety = match (is_varied, self.stage) {
                (false, _) => Variety::Unknowns,
                _ if random.bool() => Variety::Constants,
                (_, Stage::Select) => Variety::Instructions,
                _ => Variety::Anything,
            };
            // Features that no machine here has are for the rules that need them.
            let is_usable = |site: &&Site| {
                let is_wanted = site.cpu.runs
                    || checker.native.is_none()
                    || unit.cases.iter().all(|own| !own.runs_natively) && attempt > BEFORE_FOREIGN_FEATURES;
                is_wanted && rule.1.condition.on(site.cpu.tables.features()) != Truth::No
            };
            let site = random.choice(self.sites.iter().filter(is_usable).collect::<Vec<_>>()).unwrap_or(&self.sites[0]);
            let symbols = &checker.symbols;
            let request =
                Request { universe: &site.universe, symbols, pattern, types: None, variety, has_buffer: true };
            let Some(mut instance) = generate::instance(&request, random).filter(|own| quota.wants(own)) else {
                continue;
            };
            if is_frame(rule) && site.cpu.tables.keeps_types() {
                // Its parameters and results are not those of an instance, so a bare function has to serve.
                let Some(bare) = generate::instance(&Request { has_buffer: false, ..request }, random) else {
                    continue;
                };
                instance = Instance { needs_program: true, ..bare };
            }
            let Some(mut case) = self.case(rule, instance, site, &mut unit.outcome, random) else { continue };
            // Any result is right for a rule such as that of `G_IMPLICIT_DEF`.
            case.instance.needs_program |= case.samples.is_empty()
                && unit.cases.is_empty()
                && attempt > BEFORE_UNSPECIFIED
                && case.instance.is_unspecified(&symbols.module);
            if !case.samples.is_empty() || case.instance.needs_program {
                quota.note(&case.instance);
                // Most mutants are wrong on their first instance, and need no others.
                if checker.mutant.is_some()
                    && let Err(problem) = checker.interpret(&case, &mut unit.outcome)
                {
                    unit.outcome.fail(checker.describe(&case.instance, &[], &problem));
                }
                unit.cases.push(case);
                misses = 0;
            }
        }
        unit
    }

    /// `instance` with what `rule` makes of it, if the rule fires and something here can judge that.
    pub(crate) fn case(
        &self,
        rule: Rule,
        mut instance: Instance,
        site: &Site,
        outcome: &mut Outcome,
        random: &mut Rng,
    ) -> Option<Case> {
        let (checker, cpu, source) = (self.checker, &site.cpu, &rule.1.source);
        instance.function.features = Some(cpu.features.as_str().into());
        let after = match self.rewrite(&instance, site) {
            Ok(after) => after,
            Err(error) => {
                if features::blames(&error, source) {
                    outcome.fail(checker.describe_misfit(&error, &instance, cpu));
                } else if is_breakdown(&error) {
                    outcome.fail(checker.describe(&instance, &[], &error.to_string()));
                }
                return None;
            }
        };
        let is_marked = |firing: &&Firing| after.function.location(firing.inst) == marked();
        let firing =
            after.firings.iter().find(|firing| firing.source == source && (is_frame(rule) || is_marked(firing)))?;
        outcome.has_fired = true;
        let lifted = if self.is_combiner() {
            self.lift(&after, &instance, site, None)
        } else if instance.needs_program && cpu.tables.keeps_types() {
            Err(Error::unsupported("it needs a program"))
        } else {
            let claim = claim(&mut instance, &after.function, firing.inst, cpu);
            self.lift(&after, &instance, site, claim)
        };
        if let Some(error) = lifted.as_ref().err().filter(|error| error.kind() != ErrorKind::Unsupported) {
            outcome.fail(checker.describe(&instance, &[], &format!("what it makes is not valid: {error}")));
        }
        if lifted.is_err() && !cpu.runs && checker.native.is_some() && !instance.needs_program {
            return None;
        }
        let samples = checker.samples(&instance, random);
        let mut others: Vec<_> =
            after.firings.iter().filter(is_marked).map(|own| own.source).filter(|&own| own != source).collect();
        others.dedup();
        let rewritten = lifted.map(|lifted| lifted.function).map_err(|error| error.to_string());
        let runs_natively = !self.is_combiner() && cpu.runs && !samples.is_empty();
        Some(Case { instance, rewritten, samples, runs_natively, others })
    }
}

/// Makes `instance` test what the selector takes to be zero in the register of the result of `inst`.
fn claim(instance: &mut Instance, selected: &Function, inst: Inst, cpu: &Cpu) -> Option<(Value, Claim)> {
    if cpu.tables.keeps_types() || instance.needs_program {
        return None;
    }
    let above = cpu.tables.zero_above(selected, inst)?;
    let result = selected.result(inst);
    Some((result, Claim::add(instance, "the result's register", selected.bank(result)?, above)?))
}

/// The smallest contexts come first, and are tried most.
fn choose<'p>(contexts: &'p [Pattern], attempt: usize, random: &mut Rng) -> Option<&'p Pattern> {
    random.choice(&contexts[..contexts.len().min(4 + attempt / 8)])
}
