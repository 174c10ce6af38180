//! Finds instances on which the rules of the selector and of the combiner fire.

use crate::features::{self, Features};
use crate::generate::{self, Request, Universe, Variety};
use crate::instance::{Instance, marked};
use crate::judge::{Case, FOR_PATTERNS, Unit};
use crate::reach::Rule;
use crate::zeros::Claim;
use crate::{Checker, Cpu, Outcome, Quota, Report, lift, seeded};
use fastrand::Rng;
use gisel::generic::{G_ENTRY, G_RETURN};
use gisel::inspect::{self, Firing, Pattern, Shape};
use gisel::*;
use rayon::prelude::*;

/// How many attempts a rule gets to fire once, and how many in a row may bring nothing new after that.
const ATTEMPTS: usize = 6000;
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
/// How many `fn` tables may lie between a rule and an instruction, and how many contexts each caller may add.
const TABLE_DEPTH: u32 = 3;
const CONTEXTS: usize = 24;

impl Checker<'_> {
    /// Checks every rule of `select!`, those of `fn` tables included.
    pub fn selector(&self) -> Report {
        self.patterns("the selector", Stage::Select, |cpu| cpu.tables.select_rules().collect())
    }

    /// Checks the framework's `combine!` rules. Those for vectors only fire for a target that has some.
    pub fn combiner(&self) -> Report {
        self.patterns("the combiner", Stage::Combine, |_| inspect::combines().collect())
    }

    fn patterns(&self, title: &str, stage: Stage, rules_of: impl Fn(&Cpu) -> Vec<Rule>) -> Report {
        let cpus = self.cpus();
        let mut rules = Vec::<Rule>::new();
        for rule in cpus.iter().flat_map(rules_of) {
            rules.extend((!rules.iter().any(|own| own.1.source == rule.1.source)).then_some(rule));
        }
        let universe = if stage == Stage::Select { Universe::legal } else { Universe::awkward };
        let universes: Vec<Universe> = cpus.iter().map(|cpu| universe(self.target.vocabulary(), &cpu.tables)).collect();
        let wanted = rules.par_iter().filter(|rule| self.is_wanted(&rule.1.source));
        let features = (stage == Stage::Select).then(|| Features::new(self, &cpus));
        let check = |&rule: &Rule| {
            let Some(features) = &features else { return self.search(rule, stage, &rules, &cpus, &universes) };
            if let Err(failure) = features.check(rule, &cpus) {
                let outcome = Outcome { failure: Some(failure), ..Outcome::new(&rule.1.source, String::new()) };
                return Unit { outcome, cases: Vec::new() };
            }
            let mut unit = self.search(rule, stage, &rules, &cpus, &universes);
            let instances = unit.cases.iter().map(|case| &case.instance);
            if let Err(failure) = self.select_elsewhere(features, rule, &cpus, instances) {
                unit.outcome.fail(failure);
            }
            unit
        };
        self.judge(title, FOR_PATTERNS, wanted.map(check).collect())
    }

    /// `instance` after `stage`, unless it cannot be compiled.
    pub(crate) fn rewrite(&self, instance: &Instance, cpu: &Cpu, stage: Stage) -> Option<(Function, Vec<Firing>)> {
        self.try_rewrite(instance, cpu, stage).ok()
    }

    pub(crate) fn try_rewrite(&self, instance: &Instance, cpu: &Cpu, stage: Stage) -> Result<(Function, Vec<Firing>)> {
        let mut function = instance.function.clone();
        let module = &self.symbols.module;
        let firings = match stage {
            // Such a target may have no pointers, and so no way to compile the instance's buffer.
            Stage::Select if cpu.tables.keeps_types() && instance.function.parameters().next().is_some() => {
                cpu.tables.select_at(module, &mut function, instance.root.0, marked())
            }
            Stage::Select => cpu
                .tables
                .advance(module, &mut function, Stage::Legalize)
                .and_then(|_| cpu.tables.advance(module, &mut function, stage)),
            _ => cpu.tables.advance(module, &mut function, stage),
        };
        Ok((function, firings?))
    }

    pub(crate) fn lift(
        &self,
        selected: &Function,
        instance: &Instance,
        cpu: &Cpu,
        claim: Option<(Value, Claim)>,
    ) -> Result<Function> {
        if cpu.tables.keeps_types() {
            return lift::lift_in_place(selected.clone(), instance.root.0, &cpu.tables);
        }
        verify_function(&self.symbols.module, selected)?;
        lift::lift(selected, &cpu.tables, claim)
    }

    fn search(&self, rule: Rule, stage: Stage, rules: &[Rule], cpus: &[Cpu], universes: &[Universe]) -> Unit {
        let source = &rule.1.source;
        let random = &mut seeded(rule.1.source.text);
        let mut unit = Unit { outcome: Outcome::new(source, String::new()), cases: Vec::new() };
        let contexts = contexts(rule.0, rule.1.pattern(), rules, TABLE_DEPTH);
        let has_guard = rule.1.has_guard;
        let mut quota = Quota::new(INSTANCES * self.effort);
        let mut misses = 0;
        let attempts = if stage == Stage::Combine { COMBINER_FACTOR * ATTEMPTS } else { ATTEMPTS };
        for attempt in 0..attempts * self.effort {
            misses += 1;
            if unit.outcome.failure.is_some() || !unit.cases.is_empty() && misses > PATIENCE * self.effort {
                break;
            }
            let Some(pattern) = choose(&contexts, attempt, random) else { break };
            // An earlier rule may take every plain instance, as may the legalizer.
            let is_varied = has_guard && attempt % 4 != 0
                || unit.cases.is_empty() && attempt > BEFORE_VARIETY
                || self.effort > 1 && attempt % 4 == 1;
            let variety = match (is_varied, stage) {
                (false, _) => Variety::Unknowns,
                _ if random.bool() => Variety::Constants,
                (_, Stage::Select) => Variety::Instructions,
                _ => Variety::Anything,
            };
            // Features that no machine here has are for the rules that need them.
            let is_usable = |&at: &usize| {
                cpus[at].runs
                    || self.native.is_none()
                    || unit.cases.iter().all(|own| !own.runs_natively) && attempt > BEFORE_FOREIGN_FEATURES
            };
            let at = random.choice((0..cpus.len()).filter(is_usable).collect::<Vec<_>>()).unwrap_or(0);
            let cpu = &cpus[at];
            let symbols = &self.symbols;
            let request =
                Request { universe: &universes[at], symbols, pattern, types: None, variety, has_buffer: true };
            let Some(mut instance) = generate::instance(&request, random).filter(|own| quota.wants(own)) else {
                continue;
            };
            instance.function.features = Some(cpu.features.as_str().into());

            let is_frame = [G_ENTRY, G_RETURN].map(Root::Opcode).contains(&rule.0);
            if is_frame && cpu.tables.keeps_types() {
                // Its parameters and results are not those of an instance, so a bare function has to serve.
                let Some(bare) = generate::instance(&Request { has_buffer: false, ..request }, random) else {
                    continue;
                };
                instance = Instance { needs_program: true, ..bare };
            }
            let (function, firings) = match self.try_rewrite(&instance, cpu, stage) {
                Ok(rewritten) => rewritten,
                Err(error) if features::blames(&error, source) => {
                    unit.outcome.fail(self.describe_misfit(&error, &instance, cpu));
                    break;
                }
                Err(_) => continue,
            };
            let is_marked = |firing: &&Firing| function.location(firing.inst) == marked();

            let Some(firing) = firings.iter().find(|firing| firing.source == source && (is_frame || is_marked(firing)))
            else {
                continue;
            };
            unit.outcome.has_fired = true;
            let rewritten = match stage {
                Stage::Select if instance.needs_program && cpu.tables.keeps_types() => {
                    Err(Error::unsupported("it needs a program"))
                }
                Stage::Select => {
                    let claim = claim(&mut instance, &function, firing.inst, cpu);
                    self.lift(&function, &instance, cpu, claim)
                }
                _ => verify_function(&symbols.module, &function).map(|()| function.clone()),
            };
            if let Some(error) = rewritten.as_ref().err().filter(|error| error.kind() != ErrorKind::Unsupported) {
                unit.outcome
                    .fail(format!("what it makes is not valid: {error}\nin this instance:{}", self.listing(&instance)));
            }
            if rewritten.is_err() && !cpu.runs && self.native.is_some() {
                continue;
            }
            let samples = self.samples(&instance, random);
            // Any result is right for a rule such as that of `G_IMPLICIT_DEF`.
            instance.needs_program |= samples.is_empty()
                && unit.cases.is_empty()
                && attempt > BEFORE_UNSPECIFIED
                && instance.is_unspecified(&symbols.module);
            if !samples.is_empty() || instance.needs_program {
                let mut others: Vec<_> =
                    firings.iter().filter(is_marked).map(|own| own.source).filter(|&own| own != source).collect();
                others.dedup();
                quota.note(&instance);
                let rewritten = rewritten.map_err(|error| error.to_string());
                let runs_natively = stage == Stage::Select && cpu.runs && !samples.is_empty();
                unit.cases.push(Case { instance, rewritten, samples, runs_natively, others });
                misses = 0;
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

/// Whole patterns that reach `pattern`. That of a `fn` table is put in the place of the argument in each caller.
fn contexts(root: Root, pattern: Pattern, rules: &[Rule], depth: u32) -> Vec<Pattern> {
    let Root::Table(name) = root else { return vec![pattern] };
    let mut found = Vec::new();
    for &(caller, rule) in rules.iter().filter(|rule| depth > 0 && rule.0 != root) {
        let text = rule.source.text.replace(' ', "");
        let is_passed = |variable: &str| text.contains(&format!("{name}({variable})"));
        let mut whole = rule.pattern();
        if graft(&mut whole, &pattern, &is_passed) {
            found.extend(contexts(caller, whole, rules, depth - 1).into_iter().take(CONTEXTS));
        }
    }
    found.sort_by_key(size);
    found
}

fn graft(whole: &mut Pattern, part: &Pattern, is_passed: &impl Fn(&str) -> bool) -> bool {
    match &mut whole.shape {
        _ if whole.name.is_some_and(is_passed) => {
            let types = if part.types.is_empty() { &whole.types } else { &part.types }.clone();
            let is_free = matches!(whole.shape, Shape::Any);
            let agrees =
                matches!((&whole.shape, &part.shape), (Shape::Instruction(a, _), Shape::Instruction(b, _)) if a == b);
            *whole = part.clone();
            whole.types = types;
            is_free || agrees
        }
        Shape::Instruction(_, operands) | Shape::List(operands) => {
            operands.iter_mut().any(|own| graft(own, part, is_passed))
        }
        _ => false,
    }
}

fn size(pattern: &Pattern) -> usize {
    let (Shape::Instruction(_, operands) | Shape::List(operands)) = &pattern.shape else { return 1 };
    2 + operands.iter().map(size).sum::<usize>()
}
