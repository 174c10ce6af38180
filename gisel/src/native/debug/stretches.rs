//! Finds the code that the points of each span have become.
//!
//! The layout keeps most instructions in the order of their points. A *stretch* is a run of steps that does, so the
//! steps of a span within it are found by two searches.

use super::Step;
use crate::debug::Span;
use smallvec::SmallVec;
use std::ops::Range;

/// A stretch ends where this many points are left out, or it would meet many spans that have nothing in it.
const MAX_GAP: u32 = 32;
/// How many pairs of a span and a stretch any function may have, and how many more for each step.
const BASE_PAIRS: usize = 1_000_000;
const PAIRS_PER_STEP: usize = 100;

type Code = SmallVec<[Range<u32>; 2]>;

/// The ranges of the code for each of `spans`, in no order. The code has `size` bytes.
pub(super) fn code_of(spans: &[Span], steps: &[Step], size: u32) -> Vec<Code> {
    let whole = |span: &Span| Code::from_iter((span.points == Span::EVERYWHERE).then_some(0..size));
    let mut code: Vec<Code> = spans.iter().map(whole).collect();
    let mut waiting: Vec<usize> = (0..spans.len()).filter(|&index| spans[index].points != Span::EVERYWHERE).collect();
    if waiting.is_empty() {
        return code;
    }
    waiting.sort_unstable_by_key(|&index| std::cmp::Reverse(spans[index].points.start));

    let located = |step: &Step| Some((step.point?, step.bytes.clone())).filter(|own| !own.1.is_empty());
    let located: Vec<(u32, Range<u32>)> = steps.iter().filter_map(located).collect();
    let continues = |one: &(u32, Range<u32>), next: &(u32, Range<u32>)| {
        one.1.end == next.1.start && next.0.wrapping_sub(one.0) <= MAX_GAP
    };
    let mut stretches: Vec<&[(u32, Range<u32>)]> = located.chunk_by(continues).collect();
    stretches.sort_by_key(|stretch| stretch[0].0);

    let mut budget = BASE_PAIRS + PAIRS_PER_STEP * steps.len();
    let mut active: Vec<usize> = Vec::new();
    for stretch in stretches {
        let (first, last) = (stretch[0].0, stretch[stretch.len() - 1].0);
        while let Some(index) = waiting.pop_if(|index| spans[*index].points.start <= last) {
            active.push(index);
        }
        active.retain(|&index| spans[index].points.end > first);
        let Some(left) = budget.checked_sub(active.len()) else { break };
        budget = left;
        for &index in &active {
            let Range { start, end } = spans[index].points;
            let from = if start <= first { 0 } else { stretch.partition_point(|own| own.0 < start) };
            let to = if end > last { stretch.len() } else { stretch.partition_point(|own| own.0 < end) };
            if from < to {
                code[index].push(stretch[from].1.start..stretch[to - 1].1.end);
            }
        }
    }
    code
}
