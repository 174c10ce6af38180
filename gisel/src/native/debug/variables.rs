//! Where each variable is: the code in which a binding holds, cut down to where its values are held.

use super::expression::{Encoded, Places};
use super::holders::{Held, Holder};
use super::{Step, Whereabouts, stretches};
use crate::debug::{Binding, Body, EntryId, Op, Piece, Span};
use gimli::DW_LLE_offset_pair;
use smallvec::SmallVec;
use std::ops::Range;

/// Code in which a binding has its watched values in the same holders.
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
    let binding = |span: &Span| &body.bindings[span.binding as usize];
    let is_held = |op: &Op| !matches!(*op, Op::Watched(own) if held.get(own as usize).is_none_or(Vec::is_empty));
    let can_hold =
        |span: &&Span| body.bindings.get(span.binding as usize).is_some_and(|own| own.ops.iter().all(is_held));
    let mut spans: Vec<Span> = body.spans.iter().filter(can_hold).cloned().collect();
    spans.sort_by_key(|span| binding(span).variable);
    let mut code = stretches::code_of(&spans, steps, size).into_iter();

    let mut list = List { version: places.module.debug.version, ..List::default() };
    let mut segments = Vec::new();
    for own in spans.chunk_by(|one, other| binding(one).variable == binding(other).variable) {
        segments.clear();
        for (span, mut ranges) in own.iter().zip(&mut code) {
            ranges.sort_unstable_by_key(|range| range.start);
            for run in ranges.chunk_by(|one, next| one.end == next.start) {
                narrow(run[0].start..run[run.len() - 1].end, binding(span), held, &mut segments);
            }
        }
        segments.sort_by_key(|segment| segment.bytes.start);
        if let Some(variable) = variables.get_mut(binding(&own[0]).variable as usize) {
            let has_pieces = own.iter().any(|span| binding(span).piece != Piece::WHOLE);
            let bytes = has_pieces.then(|| places.module.debug.size_of(variable.0)).flatten();
            let extent = bytes.map_or(0, |bytes| bytes.saturating_mul(8));
            variable.2 = whereabouts(&segments, extent, size, &places, &mut list);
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

/// Adds the parts of `bytes` in which all the values of `binding` are `held`.
fn narrow<'a>(bytes: Range<u32>, binding: &'a Binding, held: &Held, into: &mut Vec<Segment<'a>>) {
    let ranges_of = |op: &Op| if let Op::Watched(own) = *op { Some(&held[own as usize]) } else { None };
    let mut start = bytes.start;
    'parts: while start < bytes.end {
        let mut part = Segment { bytes: start..bytes.end, binding, holders: SmallVec::new() };
        for ranges in binding.ops.iter().filter_map(ranges_of) {
            let Some((range, holder)) = ranges.get(ranges.partition_point(|own| own.0.end <= part.bytes.start)) else {
                return;
            };
            part.bytes = part.bytes.start.max(range.start)..part.bytes.end.min(range.end);
            part.holders.push(*holder);
            if part.bytes.is_empty() {
                start = part.bytes.start;
                continue 'parts;
            }
        }
        start = part.bytes.end;
        into.push(part);
    }
}

/// The location list of one variable after another.
#[derive(Default)]
struct List {
    version: u16,
    entries: Encoded,
    /// The code and the expression of the last entry, which may still grow, and the expression that follows it.
    bytes: Range<u32>,
    last: Encoded,
    next: Encoded,
}

impl List {
    /// Says that the next expression holds in `bytes`.
    fn add(&mut self, bytes: Range<u32>) {
        if self.bytes.end == bytes.start && self.last == self.next {
            self.bytes.end = bytes.end;
            return;
        }
        self.end_entry();
        self.bytes = bytes;
        std::mem::swap(&mut self.last, &mut self.next);
    }

    fn end_entry(&mut self) {
        let Range { start, end } = std::mem::take(&mut self.bytes);
        let [start, end, length] = [start.into(), end.into(), self.last.bytes.len() as u64];
        if start == end {
            return;
        } else if self.version >= 5 {
            self.entries.bytes.push(DW_LLE_offset_pair.0);
            [start, end, length].into_iter().for_each(|number| self.entries.unsigned(number));
        } else {
            let Ok(length) = u16::try_from(length) else { return };
            self.entries.bytes.extend([start, end].into_iter().flat_map(u64::to_le_bytes).chain(length.to_le_bytes()));
        }
        self.entries.append(&self.last);
    }

    /// Ends the list, in code of `size` bytes.
    fn finish(&mut self, size: u32) -> Whereabouts {
        if self.bytes == (0..size) && size > 0 {
            self.bytes = 0..0;
            return Whereabouts::Always(self.last.clone());
        }
        self.end_entry();
        let entries = self.entries.clone();
        self.entries.clear();
        if entries.bytes.is_empty() { Whereabouts::Nowhere } else { Whereabouts::Listed(entries) }
    }
}

/// Joins the `segments` of one variable, which are in the order of their starts.
fn whereabouts(mut segments: &[Segment], extent: u64, size: u32, places: &Places, list: &mut List) -> Whereabouts {
    let mut active: SmallVec<[&Segment; 4]> = SmallVec::new();
    let mut start = 0;
    while !(segments.is_empty() && active.is_empty()) {
        while let Some(next) = segments.first().filter(|next| next.bytes.start <= start) {
            active.insert(active.partition_point(|own| own.binding.piece < next.binding.piece), next);
            segments = &segments[1..];
        }
        let ends = active.iter().map(|own| own.bytes.end).chain(segments.first().map(|next| next.bytes.start));
        let end = ends.min().unwrap_or(size);
        if start < end && compose(&active, extent, places, &mut list.next).is_some() {
            list.add(start..end);
        }
        active.retain(|own| own.bytes.end > end);
        start = end;
    }
    list.finish(size)
}

/// Makes `expression` the location of a variable whose pieces are `active`, in the order of their offsets.
///
/// The pieces are filled up to the bit `extent`, since gdb shows what lies beyond the last as a synthetic pointer.
fn compose(active: &[&Segment], extent: u64, places: &Places, expression: &mut Encoded) -> Option<()> {
    expression.clear();
    let mut covered = 0;
    for Segment { binding, holders, .. } in active {
        let Some(gap) = u64::from(binding.piece.offset).checked_sub(covered) else { continue };
        if gap > 0 {
            expression.end_piece(gap);
        }
        places.locate(expression, binding, holders)?;
        if binding.piece != Piece::WHOLE {
            expression.end_piece(binding.piece.size.into());
        }
        covered = binding.piece.end();
    }
    if covered < extent.min(Piece::WHOLE.end()) {
        expression.end_piece(extent - covered);
    }
    (!active.is_empty()).then_some(())
}
