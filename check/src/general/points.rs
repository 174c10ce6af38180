//! Covers the constants of one plan with regions, each of which is proved or belongs to another rule.

use super::reading::{Guard, Made, Match};
use super::space::{Point, Space};
use super::text::Text;
use super::{Prover, Seen, Spot};
use crate::generate;
use crate::instance::Instance;
use crate::lift::Lifted;
use crate::patterns::{Rewritten, is_breakdown};
use crate::smt::{self, Found, Obligation, Proof, Symbols, Term};
use gisel::inspect::Cause;
use gisel::{ErrorKind, Flags, Function};
use std::hash::{Hash, Hasher};

/// How many points the solver may name: before the rule has fired, and in all.
const FIRST_POINTS: usize = 3;
const POINTS: usize = 70;
/// After this many timeouts, a rule's proofs are only short sweeps.
const TIMEOUTS: usize = 2;

/// The search through the points of one plan.
struct Cover {
    space: Space,
    guard: Guard,
    seen: Seen,
    /// Whether a proof is for one point only, since Rust that has no terms decides on the constants.
    is_pointwise: bool,
    /// The points at which the rule was tried, and whether it fired.
    tried: Vec<(Point, bool)>,
}

impl<'a> Prover<'a, '_> {
    /// It leaves the plan with the first constants on which the rule has fired.
    pub(super) fn all_points(&mut self, spot: &mut Spot<'a, '_>) -> Result<Seen, String> {
        spot.plan.numbers.clear();
        let Some(instance) = generate::general(&spot.request, &mut spot.plan) else { return Ok(Seen::default()) };
        let Some(bindings) = self.bind(&self.pattern, self.rule.0, &instance) else { return Ok(Seen::default()) };
        let mut space = Space::new(&instance, &bindings.constants);
        let candidates = space.candidates(&self.text.landmarks());
        let guard = self.matched(self.text, &bindings, &instance, &candidates[0]).guard(&mut space);
        space.keep(guard.holds);
        let allowed: Vec<Point> = candidates.into_iter().filter(|point| space.is_open(point)).collect();
        let seen = Seen { made: None, calls_rust: guard.calls_rust };
        let cover = &mut Cover { space, guard, seen, is_pointwise: false, tried: Vec::new() };
        for point in &allowed {
            self.settle(spot, cover, point)?;
        }
        if !cover.space.is_small() {
            self.other_points(spot, cover)?;
        }
        if cover.seen.made.is_some() && self.edged.insert(bindings.types) {
            self.note_edges(spot, &cover.space, &allowed);
        }
        let first = cover.tried.iter().find(|own| own.1).map(|own| &own.0).or(allowed.first());
        spot.plan.numbers = first.map(|point| cover.space.numbers(point)).unwrap_or_default();
        Ok(cover.seen)
    }

    /// The fingerprint of what the rule makes with the plan's constants.
    pub(super) fn glimpse(&self, spot: &mut Spot) -> Option<u64> {
        let instance = generate::general(&spot.request, &mut spot.plan)?;
        let rewritten =
            self.campaign.rewrite(&instance, spot.site).ok().filter(|own| self.has_fired(&instance, own))?;
        Some(fingerprint(&self.campaign.lift(&rewritten, &instance, spot.site, None).ok()?.function))
    }

    fn note_edges(&mut self, spot: &mut Spot<'a, '_>, space: &Space, allowed: &[Point]) {
        let mut ends: Vec<&Point> = allowed.iter().min().into_iter().chain(allowed.iter().max()).collect();
        ends.dedup();
        spot.plan.is_runnable = true;
        // A rule with no constants only needs an instance if the random ones have missed it.
        for point in ends.into_iter().filter(|_| space.has_choices() || !self.outcome.has_fired) {
            spot.plan.numbers = space.numbers(point);
            self.edges.extend(generate::general(&spot.request, &mut spot.plan).map(|instance| (instance, spot.site)));
        }
        spot.plan.is_runnable = false;
    }

    /// Asks the solver for points that are still open.
    fn other_points(&mut self, spot: &mut Spot, cover: &mut Cover) -> Result<(), String> {
        for count in 0.. {
            let has_fired = cover.seen.made.is_some();
            if !has_fired && count == FIRST_POINTS {
                break;
            }
            let space = &cover.space;
            match self
                .campaign
                .search
                .find(&space.terms, space.open, &space.types())
                .map_err(|error| error.to_string())?
            {
                Found::Never => break,
                Found::Model(model) if count < POINTS && !cover.is_pointwise => {
                    self.settle(spot, cover, &cover.space.point(&model))?;
                }
                _ => {
                    self.outcome.leave_open("its constants go through Rust that has no terms".into());
                    return self.bisect(spot, cover);
                }
            }
        }
        Ok(())
    }

    /// Tries the last number on which the rule fires, wherever it stops firing between two that were tried.
    fn bisect(&mut self, spot: &mut Spot, cover: &mut Cover) -> Result<(), String> {
        let mut tried = cover.tried.clone();
        tried.sort();
        for pair in tried.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
            let [mut inside, mut outside] =
                [usize::from(pair[1].1), usize::from(pair[0].1)].map(|at| pair[at].0.clone());
            loop {
                let middle: Point = inside.iter().zip(&outside).map(|(&a, &b)| a.midpoint(b)).collect();
                if middle == inside || middle == outside {
                    break;
                }
                spot.plan.numbers = cover.space.numbers(&middle);
                *(if self.glimpse(spot).is_some() { &mut inside } else { &mut outside }) = middle;
            }
            self.settle(spot, cover, &inside)?;
        }
        Ok(())
    }

    /// Closes `point`, and as much around it as its instance stands for.
    fn settle(&mut self, spot: &mut Spot, cover: &mut Cover, point: &[i64]) -> Result<(), String> {
        while cover.space.is_open(point) {
            let Some(suspect) = self.visit(spot, cover, point, !cover.is_pointwise)? else { continue };
            // The instance at the solver's own constants decides whether that is a counterexample.
            let open = cover.space.open;
            self.visit(spot, cover, &suspect, false)?;
            let is_taken = cover.tried.last().is_some_and(|last| !last.1) && cover.guard.pins.is_empty();
            cover.is_pointwise |= !is_taken || cover.space.open == open || cover.tried.len() > POINTS;
        }
        Ok(())
    }

    /// Runs the rule at `point`. It gives the point of a counterexample that a symbolic proof has found.
    fn visit(
        &mut self,
        spot: &mut Spot,
        cover: &mut Cover,
        point: &[i64],
        is_symbolic: bool,
    ) -> Result<Option<Point>, String> {
        let campaign = self.campaign;
        let space = &mut cover.space;
        let alone = space.region(&space.unknowns(), point);
        spot.plan.numbers = space.numbers(point);
        let Some(mut instance) = generate::general(&spot.request, &mut spot.plan) else {
            space.close(alone);
            return Ok(None);
        };
        instance.function.features = Some(spot.site.cpu.features.as_str().into());
        let describe = |problem: String| campaign.checker.describe(&instance, &[], &problem);
        let rewritten = match campaign.rewrite(&instance, spot.site) {
            Err(error) if is_breakdown(&error) => return Err(describe(error.to_string())),
            other => other.ok(),
        };
        let has_fired = rewritten.as_ref().is_some_and(|own| self.has_fired(&instance, own));
        cover.tried.push((point.to_vec(), has_fired));
        let bindings = self.bind(&self.pattern, self.rule.0, &instance);
        let (Some(rewritten), Some(bindings), true) = (&rewritten, bindings, has_fired) else {
            let region = rewritten.and_then(|own| self.elsewhere(cover, &instance, &own, spot, point));
            let region = cover.space.terms.or(region.unwrap_or(alone), alone);
            cover.space.close(region);
            return Ok(None);
        };
        let lifted = match campaign.lift(rewritten, &instance, spot.site, None) {
            Ok(lifted) => lifted,
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                self.outcome.leave_open(error.to_string());
                cover.seen.made = Some(0);
                space.open = space.terms.truth(false);
                return Ok(None);
            }
            Err(error) => return Err(describe(format!("what it makes is not valid: {error}"))),
        };
        cover.seen.made.get_or_insert_with(|| fingerprint(&lifted.function));

        let own = rewritten
            .firings
            .iter()
            .filter(|own| !matches!(own.cause, Cause::Table) && self.is_root(&instance, rewritten, own));
        let made = Made {
            function: &rewritten.function,
            insts: own.flat_map(|own| own.made()).collect(),
            stand_ins: &lifted.stand_ins,
        };
        let side = self.matched(self.text, &bindings, &instance, point).right_side(space, &made);
        cover.seen.calls_rust |= side.calls_rust;
        cover.is_pointwise |= side.calls_rust && !side.pins.is_empty();
        if let Some(name) = side.opaque {
            self.outcome.leave_open(format!("`{name}` may look beyond the pattern"));
        }
        let mut symbols = Symbols::default();
        let mut region = alone;
        if is_symbolic && !cover.is_pointwise && space.has_choices() {
            region = space.region(&[&side.pins[..], &[cover.guard.panics]].concat(), point);
        }
        if region != alone && self.has_others(space, region, alone)? {
            symbols = space.symbols(&instance);
            symbols.rewritten = if campaign.is_combiner() || spot.site.cpu.tables.keeps_types() {
                symbols.original.clone()
            } else {
                Default::default()
            };
            symbols.rewritten.extend(side.symbols);
            symbols.assumed = Some(space.terms.and(space.open, region));
        }
        match self.compare(space, &instance, &lifted, &symbols, spot)? {
            Proof::Fails(_, model) if symbols.assumed.is_some() => return Ok(Some(space.point(&model))),
            Proof::Fails(counterexample, _) => return Err(describe(format!("by the solver, {counterexample}"))),
            Proof::Holds => self.outcome.proved += 1,
            Proof::Impossible(reason) => self.outcome.leave_open(reason),
            Proof::TimedOut => {
                self.timeouts += 1;
                self.outcome.note_timeout(&instance);
            }
        }
        space.close(region);
        Ok(None)
    }

    /// Whether `region` may have an open point but `alone`. If not, a proof with numbers does, and is much quicker.
    fn has_others(&self, space: &mut Space, region: Term, alone: Term) -> Result<bool, String> {
        let is_other = space.terms.not(alone);
        let others = [region, is_other].into_iter().fold(space.open, |all, own| space.terms.and(all, own));
        let found = self.campaign.search.find(&space.terms, others, &space.types());
        Ok(!matches!(found.map_err(|error| error.to_string())?, Found::Never))
    }

    fn compare(
        &mut self,
        space: &mut Space,
        instance: &Instance,
        lifted: &Lifted,
        symbols: &Symbols,
        spot: &Spot,
    ) -> Result<Proof, String> {
        let flags = spot.plan.flags;
        let mut hasher = rustc_hash::FxHasher::default();
        (fingerprint(&instance.function), fingerprint(&lifted.function), flags & Flags::STRICT).hash(&mut hasher);
        let carried = |inst| instance.function.flags(inst) == flags;
        instance.marked().map(carried).for_each(|own| (own || flags.is_empty()).hash(&mut hasher));
        let known = self.proved.entry(hasher.finish()).or_default();
        if symbols.assumed.is_none() && known.iter().any(|&own| flags.contains(own)) {
            return Ok(Proof::Holds);
        }
        let obligation = Obligation {
            instance,
            rewritten: &lifted.function,
            symbols,
            has_rounding_modes: !spot.site.cpu.tables.keeps_types(),
            is_glance: self.timeouts >= TIMEOUTS,
        };
        let proof =
            smt::prove(self.campaign.search, &mut space.terms, &obligation).map_err(|error| error.to_string())?;
        known.extend((symbols.assumed.is_none() && matches!(proof, Proof::Holds)).then_some(flags));
        Ok(proof)
    }

    /// The points on which the rule stays away for the same reason as at `point`, if that reason is known.
    fn elsewhere(
        &mut self,
        cover: &mut Cover,
        instance: &Instance,
        rewritten: &Rewritten,
        spot: &Spot,
        point: &[i64],
    ) -> Option<Term> {
        let rules: Vec<_> = spot.site.rules.iter().filter(|own| own.0 == self.rule.0).map(|own| own.1).collect();
        let position = |source| rules.iter().position(|own| own.source == source);
        let firings = rewritten.firings.iter().filter(|own| self.is_root(instance, rewritten, own));
        let other = firings.filter_map(|own| position(*own.source)).next();
        // The combiner leaves alone what no rule takes.
        let other = other.or(self.campaign.is_combiner().then_some(usize::MAX))?;
        let space = &mut cover.space;
        let (guard, holds) = if other < position(self.rule.1.source)? {
            let text = Text::new(rules[other], None)?;
            let bindings = self.bind(&rules[other].pattern(), self.rule.0, instance)?;
            let guard = self.matched(&text, &bindings, instance, point).guard(space);
            let holds = guard.holds;
            (&{ guard }, holds)
        } else if rewritten.is_legalized || self.campaign.is_combiner() && !rewritten.firings.is_empty() {
            return None;
        } else {
            (&cover.guard, space.terms.truth(true))
        };
        if let Some(name) = &guard.opaque {
            self.outcome.leave_open(format!("`{name}` may look beyond the pattern"));
        }
        let region = space.region(&guard.pins, point);
        Some(space.terms.and(region, holds))
    }

    pub(super) fn has_fired(&self, instance: &Instance, rewritten: &Rewritten) -> bool {
        rewritten.firings.iter().any(|own| *own.source == self.rule.1.source && self.is_root(instance, rewritten, own))
    }

    /// A constant or an address is selected where it is used, as a copy of its instruction.
    fn is_root(&self, instance: &Instance, rewritten: &Rewritten, firing: &gisel::inspect::Firing) -> bool {
        let (root, function) = (instance.root.1, &rewritten.function);
        let opcode = instance.function.opcode(root);
        let is_copy = opcode.is(gisel::dsl::Properties::FLOATING)
            && function.opcode(firing.inst) == opcode
            && function.location(firing.inst) == crate::instance::marked();
        firing.inst == root || is_copy
    }

    fn matched<'m>(
        &self,
        text: &'m Text,
        bindings: &'m super::bindings::Bindings,
        instance: &'m Instance,
        point: &'m [i64],
    ) -> Match<'m>
    where
        'a: 'm,
    {
        Match { text, bindings, instance, tables: self.campaign.tables, is_combine: self.campaign.is_combiner(), point }
    }
}

/// Equal for functions that differ only in their flags.
fn fingerprint(function: &Function) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        (function.opcode(inst), function.type_parameters(inst), function.results(inst)).hash(&mut hasher);
        for operand in function.operands(inst) {
            match operand.value().and_then(|value| Some((value, function.floating(value)?))) {
                Some((value, floating)) => {
                    (function.ty(value), function.constant_bits(value), function.operands(floating)).hash(&mut hasher)
                }
                None => operand.hash(&mut hasher),
            }
        }
    }
    hasher.finish()
}
