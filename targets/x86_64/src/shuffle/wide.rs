//! Shuffles of YMM registers. Few instructions move bytes between the halves, and without AVX2 only those for floats are
//! there.

use super::{Form, Plan, order};
use crate::features::AVX2;
use gisel::lower::simd;
use gisel::{Builder, Function, Inst, Query, Type, Value};

type Mask = super::Mask<32>;
type Half = super::Mask<16>;

/// The half, 0 or 1, that a byte of either operand or of the result lies in.
fn half_of(byte: u8) -> u8 {
    byte / 16 % 2
}

impl Mask {
    /// The form, its immediate, and whether the operands change places.
    fn form(self, has_avx2: bool) -> Option<(Form, u8, bool)> {
        use Form::*;
        let serves_floats =
            |form| matches!(form, Copy | Doublewords | Low(4 | 8) | High(4 | 8) | Pairs | Blend(4) | Halves);
        self.any_form().filter(|own| has_avx2 || serves_floats(own.0))
    }

    fn any_form(self) -> Option<(Form, u8, bool)> {
        let is_unary = !self.reads(1);
        let is_short =
            |form: Form| form != Form::Blend(1) && !(is_unary && matches!(form, Form::Even(_) | Form::Odd(_)));
        let simple = |mask: Half| mask.form(if is_unary { 16 } else { 32 }).filter(|own| is_short(own.0));
        let keeps_places = |side: u8| self.stays() && self.side(side).all(|at, byte| at == byte);
        let (form, immediate) = match self.repeated() {
            _ if let Some(choices) = self.blend().filter(|_| !is_unary) => (Form::Blend(4), choices),
            Some(mask) if let Some(found) = simple(mask) => found,
            Some(mask) if let Some((form, n)) = simple(mask.swapped()).filter(|_| !is_unary) => {
                return Some((form, n, true));
            }
            _ if let Some(halves) = self.lanes(16) => {
                (Form::Halves, halves[0].unwrap_or(0) | halves[1].unwrap_or(0) << 4)
            }
            _ if self == self.in_place() => (Form::Blend(1), 0),
            // A shuffle of the other operand and a blend are shorter than a merge.
            _ if self.is_binary() && self.lanes(4).is_some() && [0, 1].into_iter().any(keeps_places) => return None,
            _ if self.stays() => (if is_unary { Form::Bytes } else { Form::Merge }, 0),
            _ if !is_unary => return None,
            _ if let Some(lanes) = self.lanes(8) => (Form::Across(8), order(&lanes)),
            _ => (self.lanes(4).map(|_| Form::Across(4))?, 0),
        };
        Some((form, immediate, false))
    }

    /// Two for each instruction of its form, and one for each constant.
    fn cost(self, has_avx2: bool) -> Option<u32> {
        Some(match (if self.is_binary() { self } else { self.on_one() }).form(has_avx2)?.0 {
            Form::Copy => 0,
            Form::Bytes | Form::Across(4) => 3,
            Form::Odd(_) => 6,
            Form::Even(_) | Form::Blend(1) => 7,
            Form::Merge => 8,
            _ => 2,
        })
    }
}

pub fn plan(function: &Function, inst: Inst, has_avx2: bool) -> Option<Plan<32>> {
    let with = |mask: Mask, a, b| {
        let (form, immediate, is_swapped) = mask.form(has_avx2)?;
        let (mask, first, second) = if is_swapped { (mask.swapped(), b, a) } else { (mask, a, b) };
        Some(Plan { form, first, second, immediate, mask })
    };
    let clearing = Mask::with_zeros(function, inst).and_then(|(mask, x, zero)| {
        let is_simple = |plan: &Plan<32>| ![Form::Blend(1), Form::Merge].contains(&plan.form);
        let simple = mask.refillings().find_map(|own| with(own, x, zero).filter(is_simple));
        simple.or((has_avx2 && mask.stays()).then_some(Plan {
            form: Form::Bytes,
            first: x,
            second: zero,
            immediate: 0,
            mask,
        }))
    });
    clearing.or_else(|| Mask::of(function, inst).and_then(|(mask, a, b)| with(mask, a, b)))
}

pub fn is_native(query: &Query) -> bool {
    plan(query.function(), query.inst(), query.has(AVX2.bits())).is_some()
}

/// Two shuffles of the operands, and one of their results.
#[derive(Clone, Copy)]
struct Recipe {
    inner: [Mask; 2],
    outer: Mask,
}

impl Recipe {
    fn cost(&self, has_avx2: bool) -> Option<u32> {
        let second = if self.outer.reads(1) { self.inner[1].cost(has_avx2)? } else { 0 };
        Some(self.inner[0].cost(has_avx2)? + second + self.outer.cost(has_avx2)?)
    }
}

/// Each lane of `size` bytes is put together in the half that has its bytes, and then moves to its place.
fn sorted_first(mask: Mask, size: u8) -> Option<Recipe> {
    let mut inner = Mask::from_fn(|_| None);
    let mut outer = inner;
    let mut filled = [0; 2];
    for (lane, bytes) in mask.0.chunks(size.into()).enumerate() {
        let Some(half) = bytes.iter().flatten().next().map(|&byte| half_of(byte)) else { continue };
        let used = &mut filled[usize::from(half)];
        if *used == 16 || bytes.iter().flatten().any(|&byte| half_of(byte) != half) {
            return None;
        }
        for (at, &byte) in (0..).zip(bytes) {
            let place = 16 * half + *used + at;
            inner.0[usize::from(place)] = byte;
            outer.0[lane * usize::from(size) + usize::from(at)] = Some(place);
        }
        *used += size;
    }
    Some(Recipe { inner: [inner; 2], outer })
}

/// The lanes of `size` bytes that each half reads move into that half of up to `count` registers.
fn gathered_first(mask: Mask, size: u8, count: u8) -> Option<Recipe> {
    let mut inner = [Mask::from_fn(|_| None); 2];
    let mut outer = mask;
    for (half, bytes) in (0..).zip(outer.0.chunks_mut(16)) {
        let mut lanes: Vec<u8> = bytes.iter().flatten().map(|byte| byte / size).collect();
        lanes.sort_unstable();
        lanes.dedup();
        if lanes.len() > usize::from(count * 16 / size) {
            return None;
        }
        let start = |lane: u8| lanes.partition_point(|&own| own < lane) as u8 * size;
        for (lane, at) in lanes.iter().flat_map(|&lane| (0..size).map(move |at| (lane, at))) {
            inner[usize::from(start(lane) / 16)].0[usize::from(16 * half + start(lane) % 16 + at)] =
                Some(lane * size + at);
        }
        for byte in bytes.iter_mut().flatten() {
            let start = start(*byte / size);
            *byte = start / 16 * 32 + 16 * half + start % 16 + *byte % size;
        }
    }
    Some(Recipe { inner, outer })
}

/// Each half of the result reads the same half of both operands, so a shuffle that is done in both halves has it.
/// The other half of that often serves the next shuffle.
fn halves_last(mask: Mask) -> Option<Recipe> {
    let source = |half: u8| mask.0[usize::from(16 * half)..][..16].iter().flatten().next().map(|&byte| half_of(byte));
    let in_both = |half: u8| {
        let own = mask.part(half);
        Mask::from_fn(|at| own.0[usize::from(at % 16)].map(|byte| byte / 16 * 32 + at / 16 * 16 + byte % 16))
    };
    let outer = Mask::from_fn(|at| Some(at / 16 * 32 + source(at / 16)? * 16 + at % 16));
    mask.all(|at, byte| source(at / 16) == Some(half_of(byte))).then(|| Recipe { inner: [0, 1].map(in_both), outer })
}

/// A shuffle of each operand alone, and a blend.
fn by_sides(mask: Mask) -> Recipe {
    Recipe { inner: [mask.side(0), mask.side(1).swapped()], outer: mask.in_place() }
}

/// A shuffle of one operand takes each byte from that or from a copy whose halves have changed places.
fn with_other_half(mask: Mask) -> Recipe {
    let outer = mask.map(|at, byte| Some(if half_of(at) == half_of(byte) { byte } else { 32 + (byte ^ 16) }));
    Recipe { inner: [Mask::from_fn(Some), Mask::from_fn(|at| Some(at ^ 16))], outer }
}

/// Whether [`compose`] serves the shuffle. Both operands and the result have to be YMM registers.
pub fn is_composite(query: &Query) -> bool {
    Mask::of(query.function(), query.inst()).is_some_and(|own| query.has(AVX2.bits()) || own.0.lanes(4).is_some())
}

/// The cheapest recipe whose shuffles are native. If there is none, each operand gets a recipe of its own later.
pub fn compose<const HAS_AVX2: bool>(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let function = b.function();
    let Some((mask, x, y)) = Mask::with_zeros(function, inst).or_else(|| Mask::of(function, inst)) else { return };
    let general = if mask.is_binary() { by_sides(mask) } else { with_other_half(mask) };
    let special = [
        halves_last(mask),
        sorted_first(mask, 8),
        sorted_first(mask, 4),
        gathered_first(mask, 16, 2),
        gathered_first(mask, 8, 1),
        gathered_first(mask, 4, 1),
    ];
    let priced = special.into_iter().flatten().chain([general]).filter_map(|own| Some((own.cost(HAS_AVX2)?, own)));
    let Recipe { inner, outer } = priced.min_by_key(|own| own.0).map_or(general, |own| own.1);

    let [x, y] = [x, y].map(|own| {
        let bytes = b.reinterpret(Type::I8.vector(32), own);
        simd::reuse(b, bytes)
    });
    let mut shuffle = |mask: Mask| {
        let shuffled = mask.apply(b, x, y);
        simd::reuse(b, shuffled)
    };
    let first = shuffle(inner[0]);
    let second = if outer.reads(1) { shuffle(inner[1]) } else { first };
    let result = outer.apply(b, first, second);
    results.push(b.reinterpret(ty, result));
}
