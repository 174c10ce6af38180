//! What a rule's Rust says at one point: where its guard holds, and how its immediates follow from its constants.

use super::bindings::Bindings;
use super::rust::{Call, Known, Run, Scope};
use super::space::Space;
use super::text::{Text, equality};
use crate::instance::Instance;
use crate::lift::StandIn;
use crate::smt::{Model, Symbol, Term};
use gisel::dsl::{FieldKind, ImmediateKind};
use gisel::{Function, Inst, Operand, Value};
use rustc_hash::FxHashMap;

/// A rule whose pattern matches an instance.
pub struct Match<'a> {
    pub text: &'a Text,
    pub bindings: &'a Bindings,
    pub instance: &'a Instance,
    pub tables: &'a [&'static str],
    pub is_combine: bool,
    pub point: &'a [i64],
}

pub struct Guard {
    /// Where the pattern's ranges and the conditions that have terms all hold, or where one of those panics.
    pub holds: Term,
    pub panics: Term,
    /// The rest of it is the same wherever these are.
    pub pins: Vec<Term>,
    pub calls_rust: bool,
    /// A part that may look at the instructions around the pattern.
    pub opaque: Option<String>,
}

pub struct RightSide {
    /// It makes the same instructions wherever these are the same.
    pub pins: Vec<Term>,
    /// The terms of the immediates and offsets that change with the constants.
    pub symbols: FxHashMap<Value, Symbol>,
    pub calls_rust: bool,
    pub opaque: Option<String>,
}

/// The machine instructions that the rule, or the rule that calls its table, has made.
pub struct Made<'a> {
    pub function: &'a Function,
    pub insts: Vec<Inst>,
    pub stand_ins: &'a [StandIn],
}

impl Match<'_> {
    fn run<R>(&self, space: &mut Space, work: impl FnOnce(&mut Run) -> R) -> R {
        let point = &space.model(self.point);
        let numbers: Vec<Option<Term>> =
            self.bindings.constants.iter().map(|site| space.seen(self.instance, site)).collect();
        let function = &self.instance.function;
        let scope = Scope { text: self.text, function, tables: self.tables, builds: self.is_combine, point };
        work(&mut Run::new(&mut space.terms, &scope, self.bindings, &numbers))
    }

    pub fn guard(&self, space: &mut Space) -> Guard {
        let [holds, panics] = [true, false].map(|own| space.terms.truth(own));
        let mut guard = Guard { holds, panics, pins: Vec::new(), calls_rust: false, opaque: None };
        for site in &self.bindings.constants {
            match space.seen(self.instance, site) {
                Some(number) => {
                    let is_inside = space.is_inside(number, &site.ranges);
                    guard.holds = space.terms.and(guard.holds, is_inside);
                    guard.pins.extend((!site.is_exact).then_some(number));
                }
                None => guard.pins.extend(space.unknowns()),
            }
        }
        for condition in &self.text.conditions {
            self.run(space, |run| {
                let is_operand = |name: &String| matches!(run.variable(name), Some(Known::Value(_)));
                if equality(condition).is_some_and(|names| names.iter().all(is_operand)) {
                    return;
                }
                let known = run.expression(condition);
                let terms = &mut *run.arithmetic.terms;
                let panics = run.arithmetic.panics.iter().fold(terms.truth(false), |any, &own| terms.or(any, own));
                let panics = terms.and(guard.holds, panics);
                guard.panics = terms.or(guard.panics, panics);
                match known {
                    Known::Truth(holds) if run.pins.is_empty() => guard.holds = terms.and(guard.holds, holds),
                    _ => _ = run.pin(&known),
                }
                guard.pins.append(&mut run.pins);
                guard.calls_rust |= run.calls_rust;
                guard.opaque = guard.opaque.take().or(run.opaque.take());
            });
        }
        guard.holds = space.terms.or(guard.holds, guard.panics);
        guard.pins.retain(|&pin| space.terms.value(pin).is_none());
        guard
    }

    pub fn right_side(&self, space: &mut Space, made: &Made) -> RightSide {
        let (mut side, result, calls, unfollowed) = self.run(space, |run| {
            let result = run.expression(&self.text.result);
            let pins = [&run.pins[..], &run.arithmetic.panics].concat();
            let side = RightSide {
                pins,
                symbols: FxHashMap::default(),
                calls_rust: run.calls_rust,
                opaque: run.opaque.take(),
            };
            (side, result, std::mem::take(&mut run.calls), std::mem::take(&mut run.unfollowed))
        });
        let model = &space.model(self.point);
        for (at, call) in calls.iter().enumerate() {
            let is_alike = |other: &&Call| other.row == call.row;
            let insts: Vec<Inst> =
                made.insts.iter().copied().filter(|&inst| made.function.opcode(inst).name() == call.row).collect();
            let is_certain = insts.len() == calls.iter().filter(is_alike).count() && !unfollowed.contains(&call.row);
            let inst = insts.get(calls[..at].iter().filter(is_alike).count()).filter(|_| is_certain);
            for (position, argument) in call.arguments.iter().enumerate() {
                side.link(space, argument, made, inst.map(|&inst| (inst, position)), model);
            }
        }
        // The address that a table gives is the one that its caller has used.
        let is_address = |own: &&StandIn| {
            made.insts.contains(&own.inst)
                && matches!(made.function.operands(own.inst)[own.position], Operand::Address(_))
        };
        let places: Vec<_> = made.stand_ins.iter().filter(is_address).map(|own| (own.inst, own.position)).collect();
        side.link(space, &result, made, places.first().copied().filter(|_| places.len() == 1), model);
        side.pins.retain(|&pin| space.terms.value(pin).is_none());
        side
    }
}

impl RightSide {
    /// Lets `argument` stand for the operand at `place`, or else pins it.
    fn link(&mut self, space: &mut Space, argument: &Known, made: &Made, place: Option<(Inst, usize)>, model: &Model) {
        let stand_in = made.stand_ins.iter().find(|own| Some((own.inst, own.position)) == place);
        let Some((term, stand_in)) = space.immediate(argument).zip(stand_in) else {
            return self.pins.extend(argument.term());
        };
        let now = space.number(term, model);
        let field = made.function.opcode(stand_in.inst).declaration().operands.get(stand_in.position).map(|own| own.1);
        let (number, range) = match (made.function.operands(stand_in.inst)[stand_in.position], field) {
            (Operand::Immediate(actual), Some(FieldKind::Immediate(&ImmediateKind::Range(low, high))))
                if actual == now =>
            {
                (term, low..=high)
            }
            (Operand::Address(address), _) if matches!(argument, Known::Address(_)) => {
                let rest = i64::from(address.offset) - now;
                (space.terms.offset(term, rest as u64), i32::MIN.into()..=i32::MAX.into())
            }
            _ => return self.pins.extend(argument.term()),
        };
        self.pins.push(space.is_inside(number, &[range]));
        self.symbols.insert(stand_in.value, Symbol { number, is_splat: false });
    }
}
