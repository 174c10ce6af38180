//! The check of the splitting of values that are in no bank.
//!
//! Parts only exist while the legalizer runs, so an instance goes through the whole stage. That also splits the loads
//! and stores of its operands.

use crate::generate::{self, Request, Universe, Variety};
use crate::instance::Instance;
use crate::judge::{Case, FOR_STEPS, Unit};
use crate::{Checker, Cpu, Outcome, Quota, Report};
use gisel::generic::G_PHI;
use gisel::inspect::{Cause, Pattern, Shape};
use gisel::*;
use rayon::prelude::*;

/// The instances that an opcode gets on each CPU, for each unit of effort.
const INSTANCES: usize = 40;

impl Checker<'_> {
    /// Checks each opcode that declares a `split`, on the types that the target holds in parts.
    pub fn splitting(&self) -> Report {
        let universe = |cpu: Cpu| (Universe::awkward(self.target.vocabulary(), &cpu.tables), cpu);
        let sites: Vec<(Universe, Cpu)> = self.cpus().into_iter().map(universe).collect();
        let is_wanted =
            |opcode: &&Opcode| opcode.declaration().split.is_some() && self.is_wanted(&opcode.declaration().source);
        let unit = |&opcode: &Opcode| {
            let outcome = Outcome::new(&opcode.declaration().source, format!("split {opcode}"));
            let mut unit = Unit { outcome, cases: Vec::new() };
            for (universe, cpu) in &sites {
                self.try_splits(&mut unit, opcode, universe, cpu);
            }
            unit
        };
        self.judge("the splitting", FOR_STEPS, sites[0].0.opcodes.par_iter().filter(is_wanted).map(unit).collect())
    }

    fn try_splits(&self, unit: &mut Unit, opcode: Opcode, universe: &Universe, cpu: &Cpu) {
        let random = &mut self.random(&format!("{opcode} {}", cpu.features));
        let pattern = &Pattern::new(Shape::Instruction(opcode.name(), Vec::new()));
        let mut quota = Quota::with_kinds(INSTANCES * self.effort, INSTANCES * self.effort);
        let mut pairs = universe.pairs(opcode).to_vec();
        random.shuffle(&mut pairs);
        let varieties = [Variety::Unknowns, Variety::Constants, Variety::Constants];
        for (variety, &types) in varieties.into_iter().flat_map(|own| pairs.iter().map(move |types| (own, types))) {
            let symbols = &self.symbols;
            let request = &Request { universe, symbols, pattern, types: Some(types), variety, has_buffer: true };
            let instance = match opcode == G_PHI {
                true => generate::phi(request, types[0], random),
                false => generate::instance(request, random),
            };
            let Some(mut instance) = instance.filter(|own| quota.wants(own)) else { continue };
            instance.function.features = Some(cpu.features.as_str().into());
            match self.split(&instance, cpu) {
                Ok(Some(function)) => {
                    quota.note(&instance);
                    unit.outcome.has_fired = true;
                    let samples = self.samples(&instance, random);
                    let runs_natively = cpu.runs && !samples.is_empty();
                    let others = Vec::new();
                    unit.cases.push(Case { instance, rewritten: Ok(function), samples, runs_natively, others });
                }
                Err(error) if error.kind() != ErrorKind::Unsupported => {
                    unit.outcome.fail(self.describe(&instance, &[], &error.to_string()));
                }
                _ => {}
            }
        }
    }

    /// The legal form of `instance`, if its root was split.
    fn split(&self, instance: &Instance, cpu: &Cpu) -> Result<Option<Function>> {
        let legal = self.rewrite(instance, cpu, Stage::Legalize)?;
        let is_split = legal.firings.iter().any(|own| own.inst == instance.root.1 && matches!(own.cause, Cause::Split));
        Ok(is_split.then_some(legal.function))
    }
}
