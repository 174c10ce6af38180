//! The check of `G_IS_FPCLASS`, whose masks are few enough to prove them all.

use crate::generate::{self, Request, Universe, Variety};
use crate::instance::Instance;
use crate::judge::{Case, FOR_PATTERNS, Unit};
use crate::steps::{computes, is_same};
use crate::{Checker, Cpu, Outcome, Report, seeded};
use gisel::dsl::Action;
use gisel::generic::G_IS_FPCLASS;
use gisel::inspect::{Decision, Pattern, Shape};
use gisel::*;
use rayon::prelude::*;

impl Checker<'_> {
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
                Unit {
                    outcome: Outcome { has_fired: true, is_general: true, ..Outcome::new(decision.source, part) },
                    cases,
                }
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
            let selected = self.rewrite(&instance, cpu, Stage::Select);
            selected.and_then(|own| self.lift(&own.function, &instance, cpu, None)).map(|own| own.function)
        };
        let samples = self.samples(&instance, &mut seeded(""));
        let rewritten = rewritten.map_err(|error| error.to_string());
        // A target may refuse a format altogether.
        let runs_natively = cpu.runs && self.rewrite(&instance, cpu, Stage::Legalize).is_ok();
        Case { instance, rewritten, samples, runs_natively, others: Vec::new() }
    }
}
