//! The types, numbers and flags of an instance. A plan gives them in turn, and without one they are drawn at random.

use super::{Carriers, Generator, Variety, numbers};
use crate::instance::Precision;
use crate::samples;
use fastrand::Rng;
use gisel::dsl::{FieldKind, ImmediateKind, Properties};
use gisel::generic::*;
use gisel::inspect::{Pattern, Shape};
use gisel::*;
use std::ops::RangeInclusive;

/// An immediate with at most this many values gets them all.
const FEW: i64 = 1024;

/// The flags that change what `opcode` may give, on `types`.
fn meaningful_flags(opcode: Opcode, types: [Type; 2]) -> Flags {
    let takes_liberties = opcode.is(Properties::STRICT) || [G_FNEG, G_FABS, G_FCOPYSIGN, G_SELECT].contains(&opcode);
    let rows = [
        (opcode.is(Properties::WRAPS), Flags::NUW | Flags::NSW),
        (opcode.is(Properties::EXACT), Flags::EXACT),
        (opcode.is(Properties::STRICT), Flags::STRICT),
        (takes_liberties && types.iter().any(|ty| ty.is_float()), Flags::FAST),
    ];
    rows.into_iter().filter(|row| row.0).map(|row| row.1).collect()
}

fn is_class_mask(kind: &ImmediateKind) -> bool {
    matches!(*kind, ImmediateKind::Range(0, high) if high == FpClass::all().bits().into())
}

/// The number that `text` is in a pattern.
fn named(kind: &ImmediateKind, text: &str) -> Option<i64> {
    match kind {
        _ if let Ok(number) = text.parse() => Some(number),
        ImmediateKind::Names(names) => names.iter().position(|name| *name == text).map(|at| at as i64),
        _ => FpClass::from_name(text).filter(|_| is_class_mask(kind)).map(|mask| mask.bits().into()),
    }
}

/// The numbers that `pattern` lists, if `number` knows them all.
fn wanted(pattern: &Pattern, number: impl Fn(&str) -> Option<i64>) -> Option<Vec<i64>> {
    let Shape::Immediate(texts) = &pattern.shape else { return None };
    texts.iter().map(|text| number(text)).collect()
}

impl Generator<'_> {
    /// Notes that a general instance has `what` at random.
    pub(super) fn sample(&mut self, what: &'static str) {
        if let Some(plan) = &mut self.plan {
            plan.sampled = Some(what);
        }
    }

    /// Any constant.
    pub(super) fn constant(&mut self, ty: Type) -> Option<Value> {
        let is_splat = self.random.u8(..4) > 0;
        let lane = |random: &mut Rng| match ty.is_float() {
            true if self.instance.precision == Precision::Roughly => Some(samples::moderate(ty, random)),
            true => {
                let edges = samples::edges(ty.element(), random);
                let among = if random.bool() { 10 } else { edges.len() };
                random.choice(&edges[..among]).cloned()
            }
            false => numbers::constant(&[i64::MIN..=i64::MAX], ty.bits(), random)
                .map(|n| (n as u64 & u64::MAX >> (64 - ty.bits().min(64))).into()),
        };
        let first = lane(self.random)?;
        let mut lanes = (1..ty.lanes()).map(|_| if is_splat { Some(first.clone()) } else { lane(self.random) });
        let bits = lanes.try_fold(first.clone(), |all, own| Some(all << ty.bits() | own?))?;
        self.instance.numbers.push(first.iter_u64_digits().next().unwrap_or(0) as i64);
        Some(self.b.bits(ty, &bits))
    }

    /// A constant whose whole bits, or whose every lane, is a number in one of `ranges`.
    pub(super) fn number(&mut self, ty: Type, ranges: &[RangeInclusive<i64>], is_splat: bool) -> Option<Value> {
        let bits = if is_splat { ty.bits() } else { ty.total_bits() };
        let position = self.instance.constants.len();
        let is_small = self.memory.is_tame && ranges.iter().any(|own| own.contains(&0) && own.contains(&8));
        let number = match &self.plan {
            Some(plan) if let Some(own) = plan.numbers.iter().find(|own| own.0 == position) => own.1,
            Some(_) => numbers::fitting(ranges, bits)
                .map(|own| 0.clamp(*own.start(), *own.end()))
                .min_by_key(|own| own.unsigned_abs())?,
            None if is_small => numbers::constant(&[0..=8], bits, self.random)?,
            None => numbers::constant(ranges, bits, self.random)?,
        };
        let whole = if is_splat { ty.as_int() } else { Type::int(bits) };
        let integer = self.b.int(whole, number);
        let bits = self.b.function().constant_bits(integer)?;
        self.instance.numbers.push(number);
        Some(*self.instance.constants.push_mut(self.b.bits(ty, &bits)))
    }

    pub(super) fn choose_types(&mut self, opcode: Opcode, operands: &[Pattern], results: &[Type]) -> Option<[Type; 2]> {
        let declaration = opcode.declaration();
        let fits = |field: Option<&(&str, FieldKind)>, set: &[Type], pair: [Type; 2]| match field {
            Some((_, FieldKind::Value(rule))) if !set.is_empty() => set.contains(&rule.apply(pair)),
            _ => true,
        };
        let is_possible = |&&pair: &&[Type; 2]| {
            fits(declaration.results.get(0), results, pair)
                && operands.iter().enumerate().all(|(at, own)| fits(declaration.operands.get(at), &own.types, pair))
        };
        let all: Vec<[Type; 2]> = self.request.universe.pairs(opcode).iter().filter(is_possible).copied().collect();
        if let Some(plan) = &mut self.plan {
            return plan.choose(&all);
        }
        let preference = self.random.u8(..6);
        let is_preferred = |pair: &[Type; 2]| match preference {
            0 | 1 => !pair[0].is_vector() && !pair[1].is_vector(),
            2 | 3 => self.leaves.iter().any(|&leaf| pair.contains(&self.b.ty(leaf))),
            4 => pair[0] == pair[1],
            _ => true,
        };
        let preferred: Vec<[Type; 2]> = all.iter().copied().filter(is_preferred).collect();
        self.random.choice(if preferred.is_empty() { all } else { preferred })
    }

    /// One lane of a mask over two vectors of `lanes`. It is `drawn`, unless the pattern or a plan decides.
    pub(super) fn mask_lane(&mut self, pattern: &Pattern, lanes: u32, drawn: i64, is_counted: bool) -> Option<i64> {
        let all = match wanted(pattern, |text| text.parse().ok()) {
            Some(wanted) => wanted,
            None if is_counted && self.plan.is_some() => (-1..2 * i64::from(lanes)).collect(),
            None => {
                self.sample("its mask");
                return Some(*self.instance.numbers.push_mut(drawn));
            }
        };
        self.one_of(all)
    }

    /// `lanes` are those of the instruction's longest vector.
    pub(super) fn immediate(&mut self, name: &str, kind: &ImmediateKind, pattern: &Pattern, lanes: u32) -> Option<i64> {
        let all: Vec<i64> = match *kind {
            _ if let Some(wanted) = wanted(pattern, |text| named(kind, text)) => wanted,
            ImmediateKind::Names(names) => (0..names.len() as i64).collect(),
            ImmediateKind::OneOf(numbers) => numbers.to_vec(),
            ImmediateKind::Range(low, high) => match self.plan {
                Some(_) if high.saturating_sub(low) < FEW => (low..=high).collect(),
                Some(_) if name == "start" && lanes > 1 => (0..lanes.into()).collect(),
                _ => vec![self.random_immediate(kind, low..=high, lanes)?],
            },
            // An alignment of one promises nothing.
            _ => vec![1],
        };
        self.one_of(all)
    }

    fn one_of(&mut self, all: Vec<i64>) -> Option<i64> {
        let number = match &mut self.plan {
            Some(plan) => plan.choose(&all)?,
            None => self.random.choice(all)?,
        };
        Some(*self.instance.numbers.push_mut(number))
    }

    fn random_immediate(&mut self, kind: &ImmediateKind, range: RangeInclusive<i64>, lanes: u32) -> Option<i64> {
        self.sample("an immediate");
        // Class masks that have names are unions of these.
        if is_class_mask(kind) && self.random.bool() {
            let families = [FpClass::NAN, FpClass::INFINITY, FpClass::NORMAL, FpClass::SUBNORMAL, FpClass::ZERO];
            let mask: FpClass = families.into_iter().filter(|_| self.random.u8(..3) == 0).collect();
            return Some([mask, !mask][self.random.usize(..2)].bits().into());
        }
        if *range.end() < FEW && self.random.bool() {
            return Some(self.random.i64(range));
        }
        Some(self.random.choice([0, 1, 2, 8, i64::from(lanes / 2)])?.clamp(*range.start(), *range.end()))
    }

    pub(super) fn flags(&mut self, opcode: Opcode, types: [Type; 2], is_root: bool, variety: Variety) -> Flags {
        let meaningful = meaningful_flags(opcode, types);
        if let Some(plan) = &mut self.plan {
            plan.possible |= meaningful;
            let is_carrier = plan.carriers == Carriers::All || is_root == (plan.carriers == Carriers::Root);
            return if is_carrier { plan.flags & meaningful } else { Flags::empty() };
        }
        if !is_root || variety == Variety::Unknowns || meaningful.is_empty() || self.random.u8(..3) > 0 {
            return Flags::empty();
        }
        let exact = Flags::FAST - Flags::AFN - Flags::REASSOC;
        let several = [Flags::FAST, exact, Flags::NNAN | Flags::NSZ, Flags::STRICT, Flags::STRICT, Flags::STRICT];
        let choices: Vec<Flags> = meaningful.iter().chain(several).filter(|&own| meaningful.contains(own)).collect();
        let flags = self.random.choice(choices).unwrap_or_default();
        self.instance.numbers.push(flags.bits().into());
        flags
    }
}
