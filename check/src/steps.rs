//! Finds instances for the steps of the legalizer, and takes each step alone, so that a failure has one cause.

use crate::cpus::Cpus;
use crate::generate::{self, Request, Universe, Variety};
use crate::instance::Instance;
use crate::judge::{Case, FOR_STEPS, Unit};
use crate::patterns::without_panic;
use crate::{Checker, Cpu, Outcome, Quota, Report, seeded};
use fastrand::Rng;
use gisel::dsl::{Action, Properties};
use gisel::generic::G_PHI;
use gisel::inspect::{Decision, Pattern, Shape};
use gisel::*;
use rayon::prelude::*;

/// The fewest instances that are drawn of an opcode on each CPU, for each unit of effort.
const LEAST_ATTEMPTS: usize = 600;
/// The further instances that a `custom` step gets for each unit of effort, so that its guard is met.
const GUARD_ATTEMPTS: usize = 400;
/// A step that no instance has reached gets those up to this many times.
const GUARD_ROUNDS: usize = 96;

pub fn computes(action: Action) -> bool {
    !matches!(action, Action::Legal | Action::Pass(_) | Action::Unsupported)
}

pub fn is_same(a: &Decision, b: &Decision) -> bool {
    a.source == b.source
        && a.step.map(std::ptr::from_ref) == b.step.map(std::ptr::from_ref)
        && a.action.to_string() == b.action.to_string()
}

/// What an instance has. A step may treat each of these in its own way, so each has its own quota.
#[derive(Clone, Copy)]
enum Stratum {
    Plain,
    Strict,
    /// Some constants, repeated operands or flags.
    Mixed,
    Constant,
}

impl Stratum {
    fn of(instance: &Instance) -> Stratum {
        let (function, root) = (&instance.function, instance.root.1);
        let values: Vec<Value> = function.operands(root).iter().filter_map(|own| own.value()).collect();
        let constants = values.iter().filter(|&&own| function.constant_bits(own).is_some()).count();
        let has_repeats = (1..values.len()).any(|at| values[..at].contains(&values[at]));
        match function.flags(root) {
            _ if constants > 0 && constants == values.len() => Stratum::Constant,
            flags if flags.contains(Flags::STRICT) && constants == 0 && !has_repeats => Stratum::Strict,
            flags if flags.is_empty() && constants == 0 && !has_repeats => Stratum::Plain,
            _ => Stratum::Mixed,
        }
    }

    /// The instances of each stratum that `action` gets, for each unit of effort.
    fn counts(action: Action) -> [usize; 4] {
        match action {
            Action::Custom(_) => [12, 6, 12, 3],
            Action::Scalarize | Action::More | Action::Fewer => [6, 3, 4, 2],
            _ => [12, 6, 6, 3],
        }
    }
}

/// The units of one opcode.
struct Found {
    opcode: Opcode,
    units: Vec<(Decision, [Quota; 4], Unit)>,
}

/// What the checks of all steps of the legalizer share.
pub struct Steps<'a> {
    cpus: Vec<Cpu>,
    universes: Vec<Universe>,
    others: Cpus<'a>,
}

impl<'a> Steps<'a> {
    pub fn new(checker: &Checker<'a>) -> Steps<'a> {
        let cpus = checker.cpus();
        let universes = cpus.iter().map(|cpu| Universe::awkward(checker.target.vocabulary(), &cpu.tables)).collect();
        Steps { others: Cpus::new(checker.target, &cpus[0]), cpus, universes }
    }

    pub fn opcodes(&self) -> &[Opcode] {
        &self.universes[0].opcodes
    }

    /// Each step that an instance of `opcode` comes to, with its instances.
    pub fn units(&self, checker: &Checker, opcode: Opcode) -> Vec<(Decision, Unit)> {
        let mut found = Found { opcode, units: Vec::new() };
        let random = &mut checker.random(opcode.name());
        for (cpu, universe) in self.cpus.iter().zip(&self.universes) {
            let decide = |instance: &Instance| cpu.tables.decide(&instance.function, instance.root.1);
            let mut pairs = universe.pairs(opcode).to_vec();
            random.shuffle(&mut pairs);
            let rounds = LEAST_ATTEMPTS.div_ceil(pairs.len().max(1)).max(2) * checker.effort;
            checker.try_steps(&mut found, cpu, universe, &pairs.repeat(rounds), &decide, random);
        }
        for round in 0..GUARD_ROUNDS {
            for (cpu, universe) in self.cpus.iter().zip(&self.universes) {
                for own in cpu.tables.steps(opcode).filter(|own| matches!(own.action, Action::Custom(_))) {
                    if round == 0 || !found.units.iter().any(|unit| is_same(&unit.0, &own)) {
                        checker.try_guard(&mut found, cpu, universe, own, random);
                    }
                }
            }
        }
        for (step, _, unit) in &mut found.units {
            if let Err(failure) = checker.lower_elsewhere(&self.others, &self.cpus, opcode, step, &unit.cases) {
                unit.outcome.fail(failure);
            }
        }
        found.units.into_iter().map(|(step, _, unit)| (step, unit)).collect()
    }
}

impl Checker<'_> {
    /// Checks each step of `legalize!` that changes an instruction, and each default that the target comes to.
    pub fn legalizer(&self) -> Report {
        let steps = Steps::new(self);
        let found: Vec<_> = steps.opcodes().par_iter().flat_map_iter(|&opcode| steps.units(self, opcode)).collect();
        let mut unused: Vec<(Decision, usize)> = Vec::new();
        for (cpu, &opcode) in steps.cpus.iter().flat_map(|cpu| steps.opcodes().iter().map(move |own| (cpu, own))) {
            for (at, own) in cpu.tables.steps(opcode).enumerate() {
                let is_known = |other: &Decision| is_same(other, &own);
                if matches!(own.action, Action::Custom(_))
                    && self.is_wanted(own.source)
                    && !found.iter().map(|unit| &unit.0).chain(unused.iter().map(|own| &own.0)).any(is_known)
                {
                    let line = cpu.tables.steps(opcode).take(at + 1).filter(|other| other.source == own.source);
                    unused.push((own, line.count()));
                }
            }
        }
        let unused = unused.into_iter().map(|(own, number)| {
            let failure = Some("it is not checked: no instance reaches this step".into());
            let part = format!("{}, which is step {number} of the line", own.action);
            Unit { outcome: Outcome { failure, ..Outcome::new(own.source, part) }, cases: Vec::new() }
        });
        let units = unused.collect::<Vec<_>>().into_iter().chain(found.into_iter().map(|unit| unit.1));
        self.judge("the legalizer", FOR_STEPS, units.collect())
    }

    /// Checks the `lower`, `widen` and `narrow` of every declaration on integers, whether or not the target uses them.
    pub fn declarations(&self) -> Report {
        let cpu = &Cpu { runs: false, ..self.cpus().swap_remove(0) };
        let universe = &Universe::awkward(self.target.vocabulary(), &cpu.tables);
        let search = |&opcode: &Opcode| {
            let declaration = opcode.declaration();
            let mut found = Found { opcode, units: Vec::new() };
            let widens = declaration.widen.is_some() || !declaration.extensions.is_empty();
            let actions = [
                (Action::Lower, declaration.lower.is_some(), 1..=200),
                (Action::Widen(0, &[Type::I16, Type::I32, Type::I64]), widens, 1..=15),
                (Action::Narrow(0, Type::I8), declaration.narrow.is_some(), 9..=32),
                (Action::Narrow(0, Type::I64), declaration.narrow.is_some(), 65..=200),
            ];
            for (action, _, bits) in actions.into_iter().filter(|row| row.1 && !opcode.is(Properties::WRITES)) {
                let is_integer = |ty: &Type| !ty.is_float() && !ty.is_vector();
                let pairs = universe
                    .pairs(opcode)
                    .iter()
                    .copied()
                    .filter(|pair| pair.iter().all(is_integer) && bits.contains(&pair[0].bits()));
                let decision = Decision::by_default(opcode, action);
                let pairs = pairs.collect::<Vec<_>>().repeat(2 * self.effort);
                self.try_steps(&mut found, cpu, universe, &pairs, &|_| Some(decision), &mut seeded(opcode.name()));
            }
            found.units.into_iter().map(|unit| unit.2)
        };
        self.judge("the declarations", FOR_STEPS, universe.opcodes.par_iter().flat_map_iter(search).collect())
    }

    /// Looks for instances of one `custom` step, whose guard may want a constant or a certain immediate.
    fn try_guard(&self, found: &mut Found, cpu: &Cpu, universe: &Universe, own: Decision, random: &mut Rng) {
        if !self.is_wanted(own.source) {
            return;
        }
        let mut pairs = universe.pairs(found.opcode).to_vec();
        let attempts = pairs.len() + GUARD_ATTEMPTS * self.effort;
        pairs.retain(|&pair| own.step.is_some_and(|step| step.accepts(pair)));
        random.shuffle(&mut pairs);
        let pairs: Vec<_> = pairs.into_iter().cycle().take(attempts).collect();
        let is_own = |instance: &Instance| {
            cpu.tables.decide(&instance.function, instance.root.1).filter(|step| is_same(step, &own))
        };
        self.try_steps(found, cpu, universe, &pairs, &is_own, random);
    }

    fn try_steps(
        &self,
        found: &mut Found,
        cpu: &Cpu,
        universe: &Universe,
        pairs: &[[Type; 2]],
        decide: &dyn Fn(&Instance) -> Option<Decision>,
        random: &mut Rng,
    ) {
        let opcode = found.opcode;
        let symbols = &self.symbols;
        let pattern = &Pattern::new(Shape::Instruction(opcode.name(), Vec::new()));
        for &types in pairs.iter().filter(|_| opcode != G_PHI) {
            let variety = if random.u8(..3) == 0 { Variety::Unknowns } else { Variety::Constants };
            let request = Request { universe, symbols, pattern, types: Some(types), variety, has_buffer: true };
            let Some(mut instance) = generate::instance(&request, random) else { continue };
            let Some(decision) = decide(&instance).filter(|own| computes(own.action) && self.is_wanted(own.source))
            else {
                continue;
            };
            let known = found.units.iter().position(|unit| is_same(&unit.0, &decision));
            let stratum = Stratum::of(&instance) as usize;
            if known.is_some_and(|at| !found.units[at].1[stratum].wants(&instance)) {
                continue;
            }
            instance.function.features = Some(cpu.features.as_str().into());
            let mut function = instance.function.clone();
            let (block, root) = instance.root;
            let applied = without_panic(|| cpu.tables.apply(&mut function, block, root, decision.action));
            let is_refused = |error: &Error| error.kind() == ErrorKind::Unsupported;
            if applied.as_ref().is_err_and(is_refused) {
                continue;
            }
            let is_compiled = cpu.runs && self.rewrite(&instance, cpu, Stage::Legalize).is_ok();
            let samples = self.samples(&instance, random);

            let at = known.unwrap_or_else(|| {
                let outcome = Outcome {
                    has_fired: true,
                    ..Outcome::new(decision.source, format!("{} {opcode}", decision.action))
                };
                let counts = Stratum::counts(decision.action).map(|count| count * self.effort);
                let quotas = counts.map(|count| Quota::with_kinds(count, count));
                found.units.push((decision, quotas, Unit { outcome, cases: Vec::new() }));
                found.units.len() - 1
            });
            let (_, quotas, unit) = &mut found.units[at];
            if samples.is_empty() && !instance.needs_program {
                continue;
            }
            quotas[stratum].note(&instance);
            match applied {
                Ok(()) => {
                    let runs_natively = is_compiled && !samples.is_empty();
                    unit.cases.push(Case {
                        instance,
                        rewritten: Ok(function),
                        samples,
                        runs_natively,
                        others: Vec::new(),
                    });
                }
                Err(error) => unit.outcome.fail(format!("{error}\nin this instance:{}", self.listing(&instance))),
            }
        }
    }
}

/// Whether the legalizer does not know `opcode`, and a later pass of the target may make it. That can be so for an opaque
/// one, and for the variables of a target that selects those.
pub fn is_late(opcode: Opcode, tables: &Tables) -> bool {
    let is_selected = || tables.select_rules().any(|(root, _)| matches!(root, Root::Opcode(own) if own == opcode));
    tables.steps(opcode).next().is_none()
        && (opcode.is(Properties::OPAQUE) || opcode.is(Properties::VARIABLE) && is_selected())
}
