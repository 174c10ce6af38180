//! Runs each machine instruction on the machine, and compares it with the interpreter's run of its `meaning`.
//!
//! Proofs of rules take the meanings on trust, and this is what ties them to the CPU. State, such as condition flags,
//! is reached through other rows: one that sets it goes before a row that reads it, and one that reads it goes after.

mod operands;
mod sequence;
mod variants;

use crate::instance::{Instance, Sample};
use crate::{Checker, Cpu, Outcome, Report, seeded};
use fastrand::Rng;
use gisel::dsl::{FieldKind, Properties};
use gisel::*;
use rayon::prelude::*;
use sequence::{Sequence, Step};
use variants::Variant;

/// The lists of operands that a row gets on each CPU for each unit of effort, and the fewest for one immediate.
const SAMPLES: usize = 64;
const FEWEST_SAMPLES: usize = 4;
/// The lists of immediates that a variant gets, and the lists of operands for each.
const VARIANT_STEPS: usize = 3;
const VARIANT_SAMPLES: usize = 8;

/// A sequence as a selected function, and what its meanings make of some operands.
struct Trial {
    instance: Instance,
    samples: Vec<Sample>,
    text: String,
}

/// A CPU that the runner has, and the rows that reach its state.
struct Bench<'a> {
    cpu: &'a Cpu,
    module: &'a Module,
    /// The rows that set the state, and do nothing else.
    setters: Vec<Opcode>,
    /// The simplest row that reads the state into a register, with each of its immediates.
    probes: Vec<Step>,
}

impl Checker<'_> {
    /// Runs each machine instruction that has a `meaning` on edge and random operands, and compares the two.
    ///
    /// A row runs with the first and the last list of features that allow it, since its encoding may depend on them.
    /// So does each variant that it declares. The report lists those that cannot run alone, such as branches.
    ///
    /// # Panics
    /// If the checker is not [native](Checker::native).
    pub fn meanings(&self) -> Report {
        assert!(self.native.is_some(), "only `Checker::native` can run instructions");
        let mut rows: Vec<Opcode> = self.target.vocabulary().opcodes().collect();
        rows.retain(|row| row.declaration().meaning.is_some());
        rows.sort_by_key(|row| row.name());
        let cpus = self.cpus();
        let benches: Vec<Bench> =
            cpus.iter().filter(|cpu| cpu.runs).map(|cpu| Bench::new(cpu, &self.symbols.module, &rows)).collect();
        rows.retain(|row| self.is_wanted(&row.declaration().source));
        let share = rows.len().div_ceil(rayon::current_num_threads()).max(1);
        let mut planned: Vec<_> = rows.par_iter().map(|&row| self.plan_trials(row, &benches)).collect();
        planned.par_chunks_mut(share).for_each(|planned| self.run_trials(planned));
        let outcomes = planned.into_iter().map(|own| own.0).collect();
        Report { title: format!("the meanings of {}", self.target.name()), outcomes }
    }

    fn plan_trials(&self, row: Opcode, benches: &[Bench]) -> (Outcome, Vec<Trial>) {
        let source = &row.declaration().source;
        let mut outcome = Outcome::new(source, String::new());
        let mut trials = Vec::new();
        let mut able = benches.iter().filter(|bench| can_run(bench.cpu, row));
        let chosen: Vec<&Bench> = [able.next(), able.next_back()].into_iter().flatten().collect();
        if !stands_alone(row) {
            outcome.excuse = Some("it is not run: it needs blocks, symbols, pointers or a caller".into());
            return (outcome, trials);
        }
        if chosen.is_empty() {
            let gap = "it is not run: no machine here has its features".into();
            match self.exceptions.iter().any(|text| source.text.contains(text)) {
                true => outcome.excuse = Some(gap),
                false => outcome.fail(gap),
            }
        }
        let random = &mut seeded(source.text);
        for bench in chosen {
            outcome.has_fired = true;
            match bench.trials(row, self.effort, random) {
                Ok(found) => trials.extend(found),
                Err(error) => outcome.fail(format!("it is not checked: {error}")),
            }
        }
        (outcome, trials)
    }

    fn run_trials(&self, planned: &mut [(Outcome, Vec<Trial>)]) {
        let Some((target, runner)) = &self.native else { return };
        let trials = planned.iter().flat_map(|own| &own.1);
        let cases: Vec<_> = trials.map(|trial| (&trial.instance, &trial.samples[..])).collect();
        let mut verdicts = match runner.run(*target, &self.symbols.module, &cases) {
            Ok(verdicts) => verdicts.into_iter(),
            Err(error) => return planned[0].0.fail(format!("this and other rows cannot be run: {error}")),
        };
        for (outcome, trials) in planned {
            for (trial, wrong) in trials.iter().zip(&mut verdicts) {
                outcome.compared += 1;
                if let Some(wrong) = wrong {
                    outcome.fail(format!("the machine differs from the meaning, {wrong}\nin {}", trial.text));
                }
            }
        }
    }
}

impl<'a> Bench<'a> {
    fn new(cpu: &'a Cpu, module: &'a Module, rows: &[Opcode]) -> Bench<'a> {
        let random = &mut Rng::with_seed(0);
        let mut setters = Vec::new();
        let mut readers = Vec::new();
        for &row in rows.iter().filter(|&&row| stands_alone(row) && can_run(cpu, row)) {
            // A row whose meaning cannot be built is reported in its own turn.
            let Ok(alone) = Sequence::new(cpu, &operands::steps(row, 1, random)[..1]) else { continue };
            let has_results = !row.declaration().results.fixed.is_empty();
            match (alone.lacks_state, alone.leaves_state) {
                (false, true) if !has_results && !row.is(Properties::WRITES) => setters.push(row),
                (true, false) if has_results => readers.push(row),
                _ => {}
            }
        }
        let probe = readers.into_iter().min_by_key(|row| row.declaration().operands.fixed.len());
        Bench { cpu, module, setters, probes: probe.map_or(Vec::new(), |row| operands::steps(row, 1, random)) }
    }

    /// There are none if any result is right.
    fn trials(&self, row: Opcode, effort: usize, random: &mut Rng) -> Result<Vec<Trial>> {
        let steps = operands::steps(row, effort, random);
        let count = effort * FEWEST_SAMPLES.max(SAMPLES / steps.len());
        let mut trials = Vec::new();
        for step in &steps {
            trials.extend(self.trial(step, count, random)?);
        }
        for variant in Variant::others(row, &self.cpu.tables) {
            let with_variant = steps.iter().map(|step| Step { variant, ..step.clone() });
            for step in with_variant.take(effort * VARIANT_STEPS) {
                trials.extend(self.trial(&step, effort * VARIANT_SAMPLES, random)?);
            }
        }
        if trials.is_empty() && !Sequence::new(self.cpu, &steps[..1])?.meaning.is_unspecified(self.module) {
            return Err(Error::unsupported("the interpreter runs its meaning on none of the operands"));
        }
        Ok(trials)
    }

    fn trial(&self, step: &Step, count: usize, random: &mut Rng) -> Result<Option<Trial>> {
        let alone = Sequence::new(self.cpu, std::slice::from_ref(step))?;
        let spares_state = step.opcode.is(Properties::CHEAP) && !self.setters.is_empty();
        let probes = if alone.leaves_state || spares_state { &self.probes[..] } else { &[] };
        if !alone.lacks_state && !spares_state {
            return self.sampled(&[std::slice::from_ref(step), probes].concat(), count, random);
        }
        // A setter may leave unspecified the very part of the state that the row reads.
        let mut setters = self.setters.clone();
        random.shuffle(&mut setters);
        for setter in setters {
            let setter = operands::steps(setter, 1, random).swap_remove(0);
            if let Some(trial) = self.sampled(&[&[setter, step.clone()], probes].concat(), count, random)? {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    fn sampled(&self, steps: &[Step], count: usize, random: &mut Rng) -> Result<Option<Trial>> {
        let sequence = Sequence::new(self.cpu, steps)?;
        let buffers = operands::buffers(&sequence.meaning, count, random);
        let samples = sequence.meaning.samples_on(self.module, buffers);
        if samples.is_empty() {
            return Ok(None);
        }
        let function = sequence.selected(self.module)?;
        let names: Vec<String> = steps.iter().map(Step::to_string).collect();
        let features = if self.cpu.features.is_empty() { "the default features" } else { &self.cpu.features };
        let text = format!("{}, with {features}", names.join("; "));
        Ok(Some(Trial { instance: Instance { function, ..sequence.meaning }, samples, text }))
    }
}

fn fields(row: Opcode) -> impl Iterator<Item = FieldKind> {
    let declaration = row.declaration();
    declaration.results.fixed.iter().chain(declaration.operands.fixed).map(|field| field.1)
}

/// Whether it can be put in the middle of a block, with nothing but registers, memory and immediates.
fn stands_alone(row: Opcode) -> bool {
    let is_plain = |kind| {
        matches!(
            kind,
            FieldKind::Register(_) | FieldKind::Fixed(Some(_)) | FieldKind::Address | FieldKind::Immediate(_)
        )
    };
    let has_address = fields(row).any(|kind| matches!(kind, FieldKind::Address));
    !row.is(Properties::TERMINATOR | Properties::CALL)
        && (has_address || !row.is(Properties::READS | Properties::WRITES))
        && (row.is(Properties::MASKED) || row.declaration().operands.repeated.is_empty())
        && fields(row).all(is_plain)
}

fn can_run(cpu: &Cpu, row: Opcode) -> bool {
    let needs = row.needs();
    let has_bank = |kind| !matches!(kind, FieldKind::Register(_)) || sequence::bank(cpu, kind).is_some();
    cpu.tables.features() & needs == needs && fields(row).all(has_bank)
}
