//! Where each variable is: the code in which a binding holds, cut down to where its values are held.

use super::expression::{Places, end_piece};
use super::holders::{Held, Holder};
use super::{Step, Whereabouts, extend, stretches};
use crate::debug::{Binding, Body, EntryId, Op, Piece, Span};
use gimli::write::Expression;
use smallvec::SmallVec;
use std::ops::Range;

/// Code in which a binding has its watched values in the same holders.
#[derive(Clone)]
struct Segment<'a> {
    bytes: Range<u32>,
    binding: &'a Binding,
    holders: SmallVec<[Holder; 2]>,
}

/// The entry, the scope and the whereabouts of each variable, in code of `size` bytes.
pub(super) fn describe(
    body: &Body,
    steps: &[Step],
    held: &Held,
    size: u32,
    places: Places,
) -> Vec<(EntryId, u32, Whereabouts)> {
    let mut variables: Vec<_> = body.variables.iter().map(|own| (own.entry, own.scope, Whereabouts::Nowhere)).collect();
    let mut segments = segments(body, steps, held, size);
    segments.sort_by_key(|segment| (segment.binding.variable, segment.bytes.start));
    for own in segments.chunk_by(|one, other| one.binding.variable == other.binding.variable) {
        if let Some(variable) = variables.get_mut(own[0].binding.variable as usize) {
            variable.2 = whereabouts(own, size, &places);
        }
    }
    if body.variables.iter().any(|variable| variable.point.is_some()) {
        let mut offsets: Vec<(u32, u32)> = steps.iter().filter_map(|own| Some((own.point?, own.bytes.start))).collect();
        offsets.sort_unstable();
        for (label, variable) in body.variables.iter().zip(&mut variables) {
            let first = label.point.and_then(|point| offsets.get(offsets.partition_point(|own| own.0 < point)));
            if let Some(&(_, offset)) = first {
                variable.2 = Whereabouts::Label(offset);
            }
        }
    }
    variables
}

fn segments<'a>(body: &'a Body, steps: &[Step], held: &Held, size: u32) -> Vec<Segment<'a>> {
    let is_held = |op: &Op| !matches!(*op, Op::Watched(own) if held.get(own as usize).is_none_or(Vec::is_empty));
    let can_hold =
        |span: &&Span| body.bindings.get(span.binding as usize).is_some_and(|own| own.ops.iter().all(is_held));
    let spans: Vec<Span> = body.spans.iter().filter(can_hold).cloned().collect();
    let mut segments = Vec::with_capacity(spans.len());
    let mut code = Vec::new();
    let mut wider = Vec::new();
    for (span, mut ranges) in spans.iter().zip(stretches::code_of(&spans, steps, size)) {
        ranges.sort_unstable_by_key(|range| range.start);
        code.clear();
        ranges.into_iter().for_each(|range| extend(&mut code, range));
        let binding = &body.bindings[span.binding as usize];
        let first = segments.len();
        segments.extend(code.iter().map(|bytes| Segment { bytes: bytes.clone(), binding, holders: SmallVec::new() }));
        for op in &binding.ops {
            if let Op::Watched(watched) = *op {
                wider.extend(segments.drain(first..));
                wider.drain(..).for_each(|segment| narrow(segment, &held[watched as usize], &mut segments));
            }
        }
    }
    segments
}

/// Adds the parts of `segment` in which one more value is `held`.
fn narrow<'a>(segment: Segment<'a>, held: &[(Range<u32>, Holder)], into: &mut Vec<Segment<'a>>) {
    let Range { start, end } = segment.bytes;
    let first = held.partition_point(|own| own.0.end <= start);
    for (range, holder) in held[first..].iter().take_while(|own| own.0.start < end) {
        let mut part = Segment { bytes: start.max(range.start)..end.min(range.end), ..segment.clone() };
        part.holders.push(*holder);
        into.push(part);
    }
}

/// Joins the `segments` of one variable, which are in the order of their starts.
fn whereabouts(mut segments: &[Segment], size: u32, places: &Places) -> Whereabouts {
    let mut ranges: Vec<(Range<u32>, Expression)> = Vec::new();
    let mut active: SmallVec<[&Segment; 4]> = SmallVec::new();
    let mut start = 0;
    while !(segments.is_empty() && active.is_empty()) {
        while let Some(next) = segments.first().filter(|next| next.bytes.start <= start) {
            active.insert(active.partition_point(|own| own.binding.piece < next.binding.piece), next);
            segments = &segments[1..];
        }
        let ends = active.iter().map(|own| own.bytes.end).chain(segments.first().map(|next| next.bytes.start));
        let end = ends.min().unwrap_or(size);
        match (compose(&active, places).filter(|_| start < end), ranges.last_mut()) {
            (Some(own), Some((last, earlier))) if last.end == start && *earlier == own => last.end = end,
            (Some(own), _) => ranges.push((start..end, own)),
            (None, _) => {}
        }
        active.retain(|own| own.bytes.end > end);
        start = end;
    }
    match &mut ranges[..] {
        [] => Whereabouts::Nowhere,
        [(bytes, only)] if *bytes == (0..size) => Whereabouts::Always(std::mem::take(only)),
        _ => Whereabouts::Ranges(ranges),
    }
}

/// The location of a variable whose pieces are `active`, in the order of their offsets.
fn compose(active: &[&Segment], places: &Places) -> Option<Expression> {
    let mut expression = Expression::new();
    let mut covered = 0;
    for Segment { binding, holders, .. } in active {
        let Some(gap) = u64::from(binding.piece.offset).checked_sub(covered) else { continue };
        if gap > 0 {
            end_piece(&mut expression, gap);
        }
        places.locate(&mut expression, binding, holders)?;
        if binding.piece != Piece::WHOLE {
            end_piece(&mut expression, binding.piece.size.into());
        }
        covered = binding.piece.end();
    }
    (!active.is_empty()).then_some(expression)
}
