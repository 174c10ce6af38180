//! The packing of cbuffers, in rows of 16 bytes.
//!
//! A scalar or a vector is aligned as one lane, and moves to the next row if it would cross into it. A struct, an
//! element of an array and a column of a matrix each start a row, and what follows may share their last one.
//!
//! clang's type for a cbuffer has the members' types and padding, from which this works back to the source. It lacks
//! the shapes of matrices, and whether `packoffset` made a gap. A member whose place depends on either is in doubt.

use super::{Budget, Doubt, Field, Form, Layout, bounded, round_up};
use gisel::{DataType, Shape};
use std::rc::Rc;

const WORD: i64 = 4;
const ROW: i64 = 16;

pub struct Cbuffer {
    pub size: i64,
    /// Where each member starts, and its layout.
    pub members: Vec<(i64, Rc<Layout>)>,
}

/// What bears on clang's layout, beside the type.
#[derive(Clone, Copy)]
pub struct Source {
    /// Whether clang compiled for DXIL's triple.
    pub is_dxil: bool,
    /// Whether this is `$Globals`, whose members can only be placed at whole rows.
    pub is_globals: bool,
}

/// A member, and what clang has done with it.
struct Member {
    layout: Layout,
    starts_row: bool,
    /// Its offset and its size, as clang counts them.
    start: i64,
    size: i64,
    follows_gap: bool,
    /// Whether clang would have put it elsewhere, had it no `packoffset`.
    is_placed: bool,
}

impl Cbuffer {
    /// The layout of the cbuffer type `ty`, or what is wrong with it.
    pub fn of(ty: &DataType, source: Source) -> Result<Cbuffer, String> {
        let all = members(ty, source)?;
        let placed = all.iter().rposition(|member| member.is_placed).map_or(0, |last| last + 1);
        let mut cbuffer = Cbuffer { size: 0, members: Vec::new() };
        // The members with a `packoffset` come first. `ends` has the least and the greatest end of the members so far,
        // whichever of them have one, and `given_end` their end if all do.
        let mut ends = [0, 0];
        let mut given_end = Some(0);
        // Once clang has measured a member as too long, it may not reach the next `packoffset`, and leaves no trace of
        // it.
        let mut has_overrun = false;
        let mut is_open = false;
        for (index, member) in all.into_iter().enumerate() {
            has_overrun &= !member.follows_gap || placed == 0;
            let fits = |end: i64| end <= member.start && (!source.is_globals || member.start % ROW == 0);
            let may_be_placed = given_end.is_some_and(fits) && (placed > 0 || !has_overrun);
            let mut starts = ends.map(|end| start_after(end, &member.layout, member.starts_row));
            if index < placed && !has_overrun {
                starts = [member.start; 2];
                is_open = false;
            } else if may_be_placed {
                starts = [starts[0].min(member.start), starts[1].max(member.start)];
            } else if let Some(next_row) = given_end.map(|end| round_up(end, ROW)).filter(|&row| row <= member.start) {
                starts[1] = starts[1].max(next_row);
            }
            let Member { layout, .. } = member;
            ends = starts.map(|start| start + layout.size);
            given_end = (index < placed || may_be_placed).then_some(member.start + layout.size);
            has_overrun |= member.size > layout.size && !layout.is_open;
            let layout = match starts {
                _ if is_open => layout.doubted(Doubt::AfterMatrix),
                [least, most] if least != most => layout.doubted(Doubt::Packoffset(least, most)),
                _ => layout,
            };
            is_open |= layout.is_open;
            cbuffer.size = cbuffer.size.max(ends[0]);
            cbuffer.members.push((starts[0], Rc::new(layout)));
        }
        bounded(cbuffer.size as u64).map(|_| cbuffer)
    }
}

fn members(ty: &DataType, source: Source) -> Result<Vec<Member>, String> {
    let Shape::Struct(fields) = &ty.shape else { return Ok(Vec::new()) };
    let mut members = Vec::new();
    let mut budget = Budget::new();
    let mut end = 0;
    let mut gap = 0;
    for (_, field) in fields.iter() {
        if is_padding(field) {
            gap += bounded(field.size)?;
            continue;
        }
        let layout = part(field, source, &mut budget)?;
        let starts_row = starts_row(field);
        let size = if starts_row { bounded(field.size)? } else { layout.size };
        let align = i64::from(field.align.bytes());
        let natural = round_up(end, if starts_row || end % ROW + size > ROW { align.max(ROW) } else { align });
        let start = end + gap;
        members.push(Member { layout, starts_row, start, size, follows_gap: gap > 0, is_placed: start != natural });
        end = start + size;
        gap = 0;
    }
    Ok(members)
}

fn is_padding(ty: &DataType) -> bool {
    matches!(&ty.shape, Shape::Struct(fields) if fields.is_empty()) && ty.size > 0
}

fn starts_row(ty: &DataType) -> bool {
    !matches!(ty.shape, Shape::Value(_))
}

/// Where `layout` starts if what comes before it ends at `end`.
fn start_after(end: i64, layout: &Layout, starts_row: bool) -> i64 {
    let aligned = round_up(end, layout.align);
    match layout.size {
        0 => end,
        size if starts_row || aligned % ROW + size > ROW => round_up(end, ROW),
        _ => aligned,
    }
}

/// The element, the count and clang's stride, if `ty` is an array or a matrix. An array whose elements need padding is
/// a struct of the padded ones and the last.
fn elements(ty: &DataType) -> Option<(&DataType, u64, u64)> {
    match &ty.shape {
        Shape::Array(element, count) => Some((element, *count, element.size)),
        Shape::Struct(fields)
            if let [(_, DataType { shape: Shape::Array(padded, count), .. }), (_, last)] = &fields[..]
                && let Shape::Struct(inner) = &padded.shape
                && matches!(&inner[..], [(_, first), (_, padding)] if first.size == last.size && is_padding(padding)) =>
        {
            Some((last, count.saturating_add(1), padded.size))
        }
        _ => None,
    }
}

fn part(ty: &DataType, source: Source, budget: &mut Budget) -> Result<Layout, String> {
    budget.spend()?;
    bounded(ty.size)?;
    let layout = match (&ty.shape, elements(ty)) {
        (&Shape::Value(value), _) => Layout::value(value),
        // An array of scalars would have padding.
        (Shape::Array(element, count @ 2..), _)
            if let Shape::Value(lane) = element.shape
                && !lane.is_vector() =>
        {
            matrix(lane, *count)
        }
        (_, Some((element, count, from_stride))) => {
            let inner = part(element, source, budget)?;
            let stride = round_up(inner.size, ROW);
            Layout::array(inner, bounded(count)?, bounded(from_stride)?, stride)
        }
        (Shape::Struct(fields), _) => structure(fields, source, budget)?,
        (Shape::Array(..), None) => unreachable!("each array has elements"),
    };
    bounded(layout.size as u64)?;
    let is_array = matches!(&layout.form, Form::Array(array) if array.count > 1);
    Ok(if is_array && layout.is_open { layout.doubted(Doubt::AfterMatrix) } else { layout })
}

/// A matrix of `count` scalars of `size` bytes. Only 9 and 16 are the product of just one pair of sides.
fn matrix(lane: gisel::Type, count: u64) -> Layout {
    let size = lane.bytes().into();
    let run = |count| Layout {
        value: (count <= 4).then(|| lane.vector(count as u32)),
        ..Layout::array(Layout::scalar(size), count, size, size)
    };
    let side = match count {
        9 => 3,
        16 => 4,
        _ => return Layout { is_open: true, ..run(count as i64).doubted(Doubt::Shape(count)) },
    };
    let stride = round_up(side * size, ROW);
    let mut layout = Layout::array(run(side), side, side * size, stride);
    // DXC measures the last column in whole words, even if its scalars have 16 bits.
    layout.size = (side - 1) * stride + side * size.max(WORD);
    if let Form::Array(columns) = &mut layout.form {
        columns.is_flat = true;
    }
    layout
}

/// clang 22 reaches a field by its number in the struct's ordinary type, although it has put padding among the fields
/// of this one (LLVM issue 179716). For DXIL, the ordinary type may have padding too, after each vector of three.
fn structure(parts: &[(u64, DataType)], source: Source, budget: &mut Budget) -> Result<Layout, String> {
    let mut fields = Vec::new();
    let mut strays = Vec::new();
    let mut end = 0;
    let mut gaps = 0;
    let mut is_open = false;
    for (number, (from, ty)) in parts.iter().filter(|part| !is_padding(&part.1)).enumerate() {
        let layout = part(ty, source, budget)?;
        let to = start_after(end, &layout, starts_row(ty));
        end = to + layout.size;
        let layout = Rc::new(if is_open { layout.doubted(Doubt::AfterMatrix) } else { layout });
        is_open |= layout.is_open;
        for (stray, _) in parts.iter().skip(number).take(1 + gaps).filter(|reached| reached.0 != *from) {
            budget.spend()?;
            strays.push(Field { from: bounded(*stray)?, to, layout: layout.clone() });
        }
        gaps += usize::from(source.is_dxil && ends_in_three_lanes(ty));
        fields.push(Field { from: bounded(*from)?, to, layout });
    }
    let is_misnumbered = !strays.is_empty();
    fields.append(&mut strays);
    Ok(match Layout::structure(fields, end) {
        Layout { form: Form::Struct(fields), span, size, align, unit, is_open, .. } if is_misnumbered => Layout {
            form: Form::Misnumbered(fields),
            span,
            size,
            align,
            unit,
            is_open,
            stays: false,
            is_dense: false,
            value: None,
        },
        layout => layout,
    })
}

fn ends_in_three_lanes(ty: &DataType) -> bool {
    match elements(ty) {
        Some((element, ..)) => ends_in_three_lanes(element),
        None => matches!(ty.shape, Shape::Value(value) if value.lanes() == 3),
    }
}
