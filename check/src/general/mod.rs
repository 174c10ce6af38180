//! Proves a rule of the selector or of the combiner for every type, immediate, flag and constant that it takes.
//!
//! Types, immediates and flags are few, so each combination is a plan of its own. The constants of a plan are unknowns:
//! the real rule runs on one point, and its Rust, read as terms, says for which other points that run stands.

mod bindings;
mod integers;
mod points;
mod reading;
mod rust;
mod space;
mod text;

use crate::Outcome;
use crate::contexts::ARGUMENT;
use crate::generate::{self, Carriers, Plan, Request, Variety};
use crate::instance::Instance;
use crate::judge::Unit;
use crate::patterns::{Campaign, Site};
use crate::reach::Rule;
use bindings::{Bindings, Subject};
use gisel::inspect::{Pattern, Shape};
use gisel::{Flags, Root, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use text::Text;

/// A rule with more combinations of types and immediates than this is sampled.
const COMBINATIONS: usize = 8192;
/// How many of its combinations such a rule gets on each CPU, for each unit of effort.
const DRAWS: usize = 12;
/// A rule of a `fn` table is proved inside callers with this many different opcodes, for each unit of effort.
const CALLERS: usize = 4;

/// The types and the immediates of a rule's own pattern.
type Kind = (Vec<Type>, Vec<i64>);

struct Prover<'a, 'r> {
    campaign: &'a Campaign<'a>,
    rule: Rule,
    pattern: Pattern,
    text: &'r Text,
    outcome: &'r mut Outcome,
    /// For each kind, the opcodes of the instances in which it has fired.
    kinds: FxHashMap<Kind, Vec<&'static str>>,
    /// The fingerprints of instances and of their rewritten forms, with the flags under which they are proved.
    proved: FxHashMap<u64, Vec<Flags>>,
    timeouts: usize,
    /// Instances with the least and the greatest constants, which are to be run.
    edges: Vec<(Instance, &'a Site)>,
    edged: FxHashSet<Vec<Type>>,
}

/// One plan of one whole pattern, on one CPU.
struct Spot<'a, 'p> {
    request: Request<'p>,
    site: &'a Site,
    plan: Plan,
}

/// What became of a plan.
#[derive(Clone, Copy, Default, PartialEq)]
struct Seen {
    /// The fingerprint of the first thing that the rule made.
    made: Option<u64>,
    calls_rust: bool,
}

impl<'a> Campaign<'a> {
    /// Records the proof or the counterexample in `unit`. It gives instances on the edges of the rule's constants.
    pub(crate) fn prove(&'a self, rule: Rule, contexts: &[Pattern], unit: &mut Unit) -> Vec<(Instance, &'a Site)> {
        let Some(text) = Text::new(rule.1, self.checker.mutated_guard(rule.1)) else {
            unit.outcome.leave_open("its Rust cannot be read".into());
            return Vec::new();
        };
        let (kinds, proved, edges, edged) = Default::default();
        let outcome = &mut unit.outcome;
        let mut prover = Prover {
            campaign: self,
            rule,
            pattern: rule.1.pattern(),
            text: &text,
            outcome,
            kinds,
            proved,
            timeouts: 0,
            edges,
            edged,
        };
        if let Err(failure) = contexts.iter().try_for_each(|context| prover.context(context)) {
            prover.outcome.fail(failure);
        }
        // A guard that is handed nothing may still look at the instruction, and so may the legalizer.
        if unit.cases.iter().any(|case| prover.has_missed(&case.instance)) || prover.kinds.is_empty() {
            prover.outcome.leave_open("it only fires on some operands".into());
        }
        prover.outcome.is_general = prover.outcome.gap.is_none();
        prover.edges
    }
}

impl<'a> Prover<'a, '_> {
    fn context(&mut self, context: &Pattern) -> Result<(), String> {
        let Shape::Instruction(opcode, _) = context.shape else { return Ok(()) };
        let campaign = self.campaign;
        for site in campaign.sites {
            if !site.rules.iter().any(|own| own.1.source == self.rule.1.source) {
                continue;
            }
            let symbols = &campaign.checker.symbols;
            let request = Request {
                universe: &site.universe,
                symbols,
                pattern: context,
                types: None,
                variety: Variety::Unknowns,
                has_buffer: true,
            };
            let spot = &mut Spot { request, site, plan: Plan::new(self.text.equalities()) };
            while self.plan(spot, opcode)? && spot.plan.advance() {}
        }
        Ok(())
    }

    /// Proves the present combination of choices, and tells whether the others are worth a try.
    fn plan(&mut self, spot: &mut Spot<'a, '_>, opcode: &'static str) -> Result<bool, String> {
        spot.plan.numbers.clear();
        spot.plan.flags = Flags::empty();
        let is_table = matches!(self.rule.0, Root::Table(_));
        let Some(instance) = generate::general(&spot.request, &mut spot.plan) else {
            return Ok(!is_table || spot.plan.combinations() <= COMBINATIONS);
        };
        let gap = match spot.plan.sampled {
            Some(what) => Some(format!("{what} is drawn at random")),
            None if instance.needs_program => Some("it has no meaning".into()),
            None if spot.plan.combinations() <= COMBINATIONS => None,
            None if is_table => return Ok(false),
            None => {
                self.outcome.leave_open("it has too many types and immediates".into());
                let checker = self.campaign.checker;
                spot.plan.draw(DRAWS * checker.effort, checker.random(&spot.site.cpu.features));
                None
            }
        };
        if let Some(gap) = gap {
            // A table has other callers.
            if !is_table || self.kinds.is_empty() && spot.plan.sampled.is_some() {
                self.outcome.leave_open(gap);
            }
            return Ok(false);
        }
        let Some(bindings) = self.bind(&self.pattern, self.rule.0, &instance) else { return Ok(true) };
        let kind = bindings.clone().kind();
        let callers = self.kinds.get(&kind).map_or(&[][..], Vec::as_slice);
        if is_table && (callers.contains(&opcode) || callers.len() >= CALLERS * self.campaign.checker.effort) {
            return Ok(true);
        }
        if self.all_flags(spot)? {
            self.kinds.entry(kind).or_default().push(opcode);
        }
        Ok(true)
    }

    /// Flags only make a rule's task easier, but for `strict`. More of them are tried if its Rust might ask for them.
    fn all_flags(&mut self, spot: &mut Spot<'a, '_>) -> Result<bool, String> {
        let possible = spot.plan.possible;
        let liberties = possible - Flags::STRICT;
        let plain = self.with_flags(spot, Flags::empty(), Carriers::All)?;
        let mut has_fired = plain.made.is_some();
        if possible.contains(Flags::STRICT) {
            has_fired |= self.with_flags(spot, Flags::STRICT, Carriers::All)?.made.is_some();
        }
        if liberties.is_empty() || !plain.calls_rust && plain.made.is_some() {
            return Ok(has_fired);
        }
        spot.plan.flags = liberties;
        if self.glimpse(spot) == plain.made {
            return Ok(has_fired);
        }
        let is_nested = matches!(&spot.request.pattern.shape, Shape::Instruction(_, operands) if operands.iter().any(|own| matches!(own.shape, Shape::Instruction(..))));
        let carriers: &[Carriers] =
            if is_nested { &[Carriers::Root, Carriers::Others, Carriers::All] } else { &[Carriers::All] };
        let subsets = (1..=liberties.bits()).map(Flags::from_bits_retain).filter(|&own| liberties.contains(own));
        for (&carriers, flags) in carriers.iter().flat_map(|own| subsets.clone().map(move |flags| (own, flags))) {
            has_fired |= self.with_flags(spot, flags, carriers)?.made.is_some();
        }
        Ok(has_fired)
    }

    fn with_flags(&mut self, spot: &mut Spot<'a, '_>, flags: Flags, carriers: Carriers) -> Result<Seen, String> {
        spot.plan.flags = flags;
        spot.plan.carriers = carriers;
        self.all_points(spot)
    }

    /// Whether the rule takes the root of a sampled instance, and no general one of that kind.
    fn has_missed(&self, instance: &Instance) -> bool {
        let kind = self.bind(&self.pattern, self.rule.0, instance).map(Bindings::kind);
        let mut sites = self.campaign.sites.iter();
        let site = sites.find(|site| instance.function.features.as_deref() == Some(&*site.cpu.features));
        let takes_root = |site| self.campaign.rewrite(instance, site).is_ok_and(|own| self.has_fired(instance, &own));
        kind.is_some_and(|kind| !self.kinds.contains_key(&kind)) && site.is_none_or(takes_root)
    }

    /// The variables of `pattern`, which belongs to a rule for `root`.
    fn bind(&self, pattern: &Pattern, root: Root, instance: &Instance) -> Option<Bindings> {
        let subject = match root {
            Root::Opcode(_) => Subject::Instruction(instance.root.1),
            Root::Table(_) => Subject::Value(instance.variables.iter().find(|own| own.0 == ARGUMENT)?.1.value()?),
        };
        Bindings::new(pattern, &instance.function, subject)
    }
}
