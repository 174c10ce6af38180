//! The checks of the tables as a whole: legalization ends, and the selector takes whatever it leaves.

use crate::generate::{self, Request, Universe, Variety};
use crate::{Checker, Cpu, Outcome, Report, features, seeded};
use gisel::dsl::{Action, FieldKind, Properties};
use gisel::inspect::{self, Pattern, Shape};
use gisel::*;
use rayon::prelude::*;

/// The instances of an opcode on types that may be legal. Legality may depend on an immediate, so that takes more.
const ATTEMPTS: usize = 4;
const ATTEMPTS_WITH_IMMEDIATES: usize = 48;
/// An opaque opcode shares about this many among its types.
const ATTEMPTS_OF_INTRINSIC: usize = 256;

impl Checker<'_> {
    /// Checks every opcode at every register type and at awkward ones: its legalization ends, in legal instructions
    /// or in a refusal, and a selector rule takes each of those instructions.
    pub fn tables(&self) -> Report {
        let cpus = self.cpus();
        let universes: Vec<Universe> =
            cpus.iter().map(|cpu| Universe::awkward(self.target.vocabulary(), &cpu.tables)).collect();
        let check = |&opcode: &Opcode| {
            let mut outcome = Outcome::new(&opcode.declaration().source, String::new());
            let all = cpus
                .iter()
                .zip(&universes)
                .try_for_each(|(cpu, universe)| self.opcode(opcode, cpu, universe, &mut outcome));
            outcome.failure = all.err();
            if opcode == generic::G_FREEZE && !outcome.has_fired {
                outcome.fail(
                    "the operands of every instance are frozen, so nothing can be checked until this is legal".into(),
                );
            }
            outcome
        };
        let mut outcomes: Vec<Outcome> = universes[0]
            .opcodes
            .par_iter()
            .filter(|opcode| self.is_wanted(&opcode.declaration().source) && !self.removed.contains(opcode))
            .map(check)
            .collect();
        outcomes.retain(|outcome| outcome.has_fired || outcome.failure.is_some());
        Report { title: format!("the opcodes that {} takes", self.target.name()), outcomes }
    }

    fn opcode(
        &self,
        opcode: Opcode,
        cpu: &Cpu,
        universe: &Universe,
        outcome: &mut Outcome,
    ) -> std::result::Result<(), String> {
        let pattern = &Pattern::new(Shape::Instruction(opcode.name(), Vec::new()));
        let random = &mut seeded(opcode.name());
        let has_immediates =
            opcode.declaration().operands.fixed.iter().any(|field| matches!(field.1, FieldKind::Immediate(_)));
        let (symbols, tables) = (&self.symbols, &cpu.tables);
        for &types in universe.pairs(opcode) {
            let is_legal = |own: inspect::Decision| {
                matches!(own.action, Action::Legal) && own.step.is_some_and(|step| step.accepts(types))
            };
            let may_be_legal =
                tables.steps(opcode).any(is_legal) && (types[0] == Type::TOKEN || tables.bank(types[0]).is_some());
            let attempts = match (may_be_legal, has_immediates) {
                (false, _) => 1,
                (true, false) => ATTEMPTS,
                (true, true) if opcode.is(Properties::OPAQUE) => {
                    (ATTEMPTS_OF_INTRINSIC / universe.pairs(opcode).len()).clamp(ATTEMPTS, ATTEMPTS_WITH_IMMEDIATES)
                }
                (true, true) => ATTEMPTS_WITH_IMMEDIATES,
            };
            for attempt in 0..attempts * self.effort {
                let variety = if attempt % 2 == 0 { Variety::Unknowns } else { Variety::Constants };
                let request = Request { universe, symbols, pattern, types: Some(types), variety, has_buffer: false };
                let Some(instance) = generate::instance(&request, random) else { continue };
                let describe = |error: Error| {
                    let help = error.help().map(|help| format!("\n{help}")).unwrap_or_default();
                    format!(
                        "{}{help}\nin this instance, with the features `{}`:{}",
                        error.message(),
                        cpu.features,
                        self.listing(&instance)
                    )
                };
                let mut function = instance.function.clone();
                match tables.advance(&symbols.module, &mut function, Stage::Legalize) {
                    Err(error) if error.kind() == ErrorKind::Unsupported => continue,
                    other => other.map_err(describe)?,
                };
                verify_function(&symbols.module, &function).map_err(describe)?;
                inspect::keep_all(&mut function);
                // Hand-written selection may refuse an instance for reasons of its own, such as a missing resource.
                match tables.advance(&symbols.module, &mut function, Stage::Select) {
                    // The legalizer has no say in addresses, so a target refuses a kind of them by having no rule.
                    Err(_)
                        if opcode.is(Properties::FLOATING)
                            && !tables.select_rules().any(|rule| rule.0 == Root::Opcode(opcode)) => {}
                    Err(error) if error.message().starts_with("no rule") || features::is_misfit(&error) => {
                        return Err(describe(error));
                    }
                    _ => outcome.has_fired = true,
                }
            }
        }
        Ok(())
    }
}
