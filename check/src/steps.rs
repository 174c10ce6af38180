//! Finds instances for the steps of the legalizer, and takes each step alone, so that a failure has one cause.

use crate::cpus::Cpus;
use crate::generate::{self, Request, Universe, Variety};
use crate::instance::Instance;
use crate::judge::{Case, FOR_PATTERNS, FOR_STEPS, Unit};
use crate::{Checker, Cpu, Outcome, Quota, Report, seeded};
use fastrand::Rng;
use gisel::dsl::{Action, Properties};
use gisel::generic::{G_IS_FPCLASS, G_PHI};
use gisel::inspect::{Decision, Pattern, Shape};
use gisel::*;
use rayon::prelude::*;

/// The further instances that a `custom` step gets for each unit of effort, so that its guard is met.
const GUARD_ATTEMPTS: usize = 400;

fn computes(action: Action) -> bool {
    !matches!(action, Action::Legal | Action::Pass(_) | Action::Unsupported)
}

pub fn is_same(a: &Decision, b: &Decision) -> bool {
    a.source == b.source
        && a.step.map(std::ptr::from_ref) == b.step.map(std::ptr::from_ref)
        && a.action.to_string() == b.action.to_string()
}

/// The units of one opcode.
struct Found {
    opcode: Opcode,
    units: Vec<(Decision, Quota, Unit)>,
}

impl Checker<'_> {
    /// Checks each step of `legalize!` that changes an instruction, and each default that the target comes to.
    pub fn legalizer(&self) -> Report {
        let cpus = self.cpus();
        let universes: Vec<Universe> =
            cpus.iter().map(|cpu| Universe::awkward(self.target.vocabulary(), &cpu.tables)).collect();
        let others = Cpus::new(self.target, &cpus[0]);
        let search = |&opcode: &Opcode| {
            let mut found = Found { opcode, units: Vec::new() };
            let random = &mut seeded(opcode.name());
            for (cpu, universe) in cpus.iter().zip(&universes) {
                let decide = |instance: &Instance| cpu.tables.decide(&instance.function, instance.root.1);
                let mut pairs = universe.pairs(opcode).to_vec();
                random.shuffle(&mut pairs);
                self.try_steps(&mut found, cpu, universe, &pairs.repeat(2 * self.effort), &decide, random);
                // A guard may want a constant or a certain immediate.
                for own in cpu.tables.steps(opcode).filter(|own| matches!(own.action, Action::Custom(_))) {
                    let accepted =
                        pairs.iter().copied().filter(|&pair| own.step.is_some_and(|step| step.accepts(pair)));
                    let more: Vec<_> = accepted.cycle().take(pairs.len() + GUARD_ATTEMPTS * self.effort).collect();
                    self.try_steps(
                        &mut found,
                        cpu,
                        universe,
                        &more,
                        &|instance| decide(instance).filter(|step| is_same(step, &own)),
                        random,
                    );
                }
            }
            for (step, _, unit) in &mut found.units {
                if let Err(failure) = self.lower_elsewhere(&others, &cpus, opcode, step, &unit.cases) {
                    unit.outcome.fail(failure);
                }
            }
            found.units
        };
        let found: Vec<_> = universes[0].opcodes.par_iter().flat_map_iter(search).collect();
        let mut unused: Vec<Decision> = Vec::new();
        for own in cpus.iter().flat_map(|cpu| universes[0].opcodes.iter().flat_map(|&opcode| cpu.tables.steps(opcode)))
        {
            let is_known = |other: &Decision| is_same(other, &own);
            if matches!(own.action, Action::Custom(_))
                && self.is_wanted(own.source)
                && !found.iter().map(|unit| &unit.0).chain(&unused).any(is_known)
            {
                unused.push(own);
            }
        }
        let unused = unused.into_iter().map(|own| {
            let failure = Some("it is not checked: no instance reaches this step".into());
            Unit { outcome: Outcome { failure, ..Outcome::new(own.source, own.action.to_string()) }, cases: Vec::new() }
        });
        let units = unused.collect::<Vec<_>>().into_iter().chain(found.into_iter().map(|unit| unit.2));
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
            if known.is_some_and(|at| !found.units[at].1.wants(&instance)) {
                continue;
            }
            instance.function.features = Some(cpu.features.as_str().into());
            let mut function = instance.function.clone();
            let (block, root) = instance.root;
            let applied = cpu.tables.apply(&mut function, block, root, decision.action);
            let is_refused = |error: &Error| error.kind() == ErrorKind::Unsupported;
            if applied.as_ref().is_err_and(is_refused) {
                continue;
            }
            let is_compiled = cpu.runs
                && cpu.tables.advance(&symbols.module, &mut instance.function.clone(), Stage::Legalize).is_ok();
            let samples = self.samples(&instance, random);

            let at = known.unwrap_or_else(|| {
                let outcome = Outcome {
                    has_fired: true,
                    ..Outcome::new(decision.source, format!("{} {opcode}", decision.action))
                };
                let is_generic = matches!(decision.action, Action::Scalarize | Action::More | Action::Fewer);
                let quota = if matches!(decision.action, Action::Custom(_)) {
                    12
                } else if is_generic {
                    2
                } else {
                    6
                };
                found.units.push((
                    decision,
                    Quota::with_kinds(quota * self.effort, quota * self.effort),
                    Unit { outcome, cases: Vec::new() },
                ));
                found.units.len() - 1
            });
            let (_, quota, unit) = &mut found.units[at];
            if samples.is_empty() && !instance.needs_program {
                continue;
            }
            quota.note(&instance);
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

    /// Checks what the target does with `G_IS_FPCLASS`, for each of the 1024 masks in each format.
    pub fn class_tests(&self) -> Report {
        let cpus = self.cpus();
        let pattern = &Pattern::new(Shape::Any);
        let universe = &Universe::legal(self.target.vocabulary(), &cpus[0].tables);
        let request = Request {
            universe,
            symbols: &self.symbols,
            pattern,
            types: None,
            variety: Variety::Unknowns,
            has_buffer: true,
        };
        let units = |ty: Type| {
            let mut groups: Vec<(Decision, &Cpu, Attributes, Vec<FpClass>)> = Vec::new();
            for mask in (0..=FpClass::all().bits()).map(FpClass::from_bits_retain) {
                let Some(mut one) = generate::class_tests(&request, ty, &[mask]) else { continue };
                for (cpu, attributes) in
                    cpus.iter().flat_map(|cpu| [Attributes::empty(), Attributes::STRICTFP].map(|own| (cpu, own)))
                {
                    one.function.attributes = attributes;
                    let Some(decision) = cpu.tables.decide(&one.function, one.root.1) else { continue };
                    match groups.iter_mut().find(|group| is_same(&group.0, &decision)) {
                        Some(group) => group.3.extend((group.3.last() != Some(&mask)).then_some(mask)),
                        None => groups.push((decision, cpu, attributes, vec![mask])),
                    }
                }
            }
            let unit = |(decision, cpu, attributes, masks): (Decision, &Cpu, Attributes, Vec<FpClass>)| {
                let part = format!("{} {G_IS_FPCLASS} on {ty}, for {} masks", decision.action, masks.len());
                let cases = masks.chunks(32).filter_map(|masks| generate::class_tests(&request, ty, masks));
                let cases = cases.map(|instance| self.class_case(instance, cpu, attributes, decision.action)).collect();
                Unit { outcome: Outcome { has_fired: true, ..Outcome::new(decision.source, part) }, cases }
            };

            groups.retain(|group| self.is_wanted(group.0.source));
            groups.into_iter().map(unit).collect::<Vec<_>>()
        };
        self.judge("the class tests", FOR_PATTERNS, Type::FLOATS.into_par_iter().flat_map(units).collect())
    }

    fn class_case(&self, mut instance: Instance, cpu: &Cpu, attributes: Attributes, action: Action) -> Case {
        instance.function.attributes = attributes;
        instance.function.features = Some(cpu.features.as_str().into());
        let mut function = instance.function.clone();
        let rewritten = if computes(action) {
            instance
                .marked()
                .try_for_each(|inst| cpu.tables.apply(&mut function, instance.root.0, inst, action))
                .map(|()| function)
        } else {
            let selected =
                self.rewrite(&instance, cpu, Stage::Select).ok_or_else(|| Error::invalid("it is not selected"));
            selected.and_then(|(function, _)| self.lift(&function, &instance, cpu, None))
        };
        let samples = self.samples(&instance, &mut seeded(""));
        let rewritten = rewritten.map_err(|error| error.to_string());
        // A target may refuse a format altogether.
        let runs_natively = cpu.runs && self.rewrite(&instance, cpu, Stage::Legalize).is_some();
        Case { instance, rewritten, samples, runs_natively, others: Vec::new() }
    }
}
