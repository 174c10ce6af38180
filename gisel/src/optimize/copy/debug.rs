//! The debug information of a copy. It has only the points that still have code, and the scopes and the variables of
//! those, so that it stays as small as the code however deep calls are inlined.

use crate::debug::{Binding, Body, Op, Position, Scope, Span, Variable, Watched};
use crate::{Function, Inst, Location, Operand, Slot, Value};
use std::ops::Range;

/// Which locations the copied instructions get.
#[derive(Clone, Copy, Default)]
enum Numbering {
    /// Those that they have in the input.
    #[default]
    Input,
    /// That of the call, since they have no positions of their own.
    Call(Location),
    /// New ones, from `first` on. For an inlined body there is the point and the position of its call.
    Fresh { first: usize, call: Option<(u32, Position)> },
}

#[derive(Default)]
pub struct Locations {
    numbering: Numbering,
    /// The offsets of the source's locations, in order.
    offsets: Vec<usize>,
}

impl Locations {
    pub fn start(&mut self, source: &Function, into: &Function, call: Option<Location>) {
        self.numbering = match (call, &into.debug) {
            (None, _) if source.debug.is_some() => Numbering::Fresh { first: 0, call: None },
            (Some(location), Some(body)) => {
                let point =
                    body.point_at(location, &mut 0).filter(|_| source.debug.is_some() && !body.origins.is_empty());
                let fresh = |call| Numbering::Fresh { first: body.origins.len(), call: Some(call) };
                point.zip(body.position(point)).map_or(Numbering::Call(location), fresh)
            }
            _ => Numbering::Input,
        };
        if let Numbering::Fresh { .. } = self.numbering {
            // An inlined body has no entry.
            let insts = source.blocks().flat_map(|block| source.insts(block)).skip(call.is_some().into());
            self.offsets.clear();
            self.offsets.extend(insts.filter_map(|inst| source.location(inst).offset()));
            self.offsets.sort_unstable();
            self.offsets.dedup();
        }
    }

    #[inline]
    pub fn of(&self, source: &Function, inst: Inst) -> Location {
        let own = source.location(inst);
        match self.numbering {
            Numbering::Input => source.origin(own),
            Numbering::Call(location) => location,
            Numbering::Fresh { first, .. } => {
                let rank = own.offset().and_then(|offset| self.offsets.binary_search(&offset).ok());
                rank.map_or(Location::UNKNOWN, |rank| Location::at(first + rank))
            }
        }
    }

    /// Adds to `into` what the debug information of `source` says, given the copies of its `values` and `slots`.
    pub fn finish(&self, source: &Function, into: &mut Function, values: &[Option<Value>], slots: &[Option<Slot>]) {
        let (Numbering::Fresh { call, .. }, Some(old)) = (self.numbering, source.debug.as_deref()) else { return };
        let root = old.scopes[0];
        let new = into.debug.get_or_insert_with(|| Box::new(Body::new(old.unit, root.entry, root.start)));
        let mut hint = 0;
        let point_at = |&offset: &usize| {
            old.point_at(Location::at(offset), &mut hint).filter(|&own| (own as usize) < old.points.len())
        };
        let used: Vec<Option<u32>> = self.offsets.iter().map(point_at).collect();
        let mut transfer = Transfer { old, new, scopes: Vec::new(), points: Vec::new() };
        transfer.scopes(&used, call.map(|call| call.1));
        let points = transfer.points(&used);
        for (&offset, point) in self.offsets.iter().zip(used) {
            let location = Location::at(transfer.new.origins.len());
            transfer.new.origins.push(source.origin(Location::at(offset)));
            transfer.new.locations.push((location, point.map(|own| transfer.points[own as usize].start)));
        }
        transfer.new.inlined.extend(call.map(|call| (call.0, points.clone())));
        let watched = |own: &Watched| match own.operand {
            Some(Operand::Value(value)) if let Some(number) = source.watched_number(value) => {
                Some(Operand::Immediate(number))
            }
            Some(Operand::Value(value)) => {
                values.get(source.resolve(value).index()).copied().flatten().map(Operand::Value)
            }
            other => other,
        };
        transfer.variables(if call.is_some() { points } else { Span::EVERYWHERE }, watched, slots);
    }
}

struct Transfer<'a> {
    old: &'a Body,
    new: &'a mut Body,
    /// The new number of each scope that is kept.
    scopes: Vec<Option<u32>>,
    /// The new points that each old one stands for: itself if it is kept, and those of the calls that are inlined at it.
    points: Vec<Range<u32>>,
}

impl Transfer<'_> {
    /// Keeps the scopes that the `used` points are in. The outermost becomes a call at `call`, if there is one.
    fn scopes(&mut self, used: &[Option<u32>], call: Option<Position>) {
        let Transfer { old, new, .. } = self;
        let mut is_kept = vec![false; old.scopes.len()];
        for position in used.iter().filter_map(|&point| old.position(point)) {
            is_kept[position.scope as usize] = true;
        }
        for (index, scope) in old.scopes.iter().enumerate().rev() {
            is_kept[scope.start.scope as usize] |= is_kept[index];
        }
        for (index, &scope) in old.scopes.iter().enumerate() {
            let copy = match (index, call) {
                (0, None) => {
                    self.scopes.push(Some(0));
                    continue;
                }
                (0, Some(start)) => Some(Scope { start, is_call: true, ..scope }),
                _ => moved(&self.scopes, scope.start).map(|start| Scope { start, ..scope }),
            };
            let copy = copy.filter(|_| is_kept[index]);
            self.scopes.push(copy.map(|_| new.scopes.len() as u32));
            new.scopes.extend(copy);
        }
    }

    /// Keeps the `used` points, and gives the range of their copies. An inlined body goes right behind its call, so that
    /// what holds at the call holds in the body too.
    fn points(&mut self, used: &[Option<u32>]) -> Range<u32> {
        let Transfer { old, new, scopes, points } = self;
        let mut is_used = vec![false; old.points.len()];
        used.iter().flatten().for_each(|&point| is_used[point as usize] = true);
        let mut inlined = old.inlined.clone();
        inlined.sort_by_key(|own| own.0);
        let own_points = old.inlined.first().map_or(old.points.len() as u32, |first| first.1.start);
        let first = new.points.len() as u32;
        *points = vec![first..first; old.points.len()];
        let mut keep = |point: u32| {
            let start = new.points.len() as u32;
            new.points
                .extend(is_used[point as usize].then(|| old.points[point as usize].and_then(|own| moved(scopes, own))));
            start..new.points.len() as u32
        };
        let mut inlined = inlined.into_iter().peekable();
        for point in 0..own_points {
            points[point as usize] = keep(point);
            while let Some((_, body)) = inlined.next_if(|own| own.0 == point) {
                for inner in body {
                    points[inner as usize] = keep(inner);
                    points[point as usize].end = points[inner as usize].end;
                }
            }
        }
        first..new.points.len() as u32
    }

    /// Keeps the variables of the scopes that are kept, and the bindings that still hold somewhere.
    fn variables(
        &mut self,
        everywhere: Range<u32>,
        watched: impl Fn(&Watched) -> Option<Operand>,
        slots: &[Option<Slot>],
    ) {
        let Transfer { old, new, scopes, points } = self;
        let add_variable = |own: &Variable| {
            let point = own.point.and_then(|point| Some(points.get(point as usize)?.start));
            new.variables.push(Variable { scope: scopes[own.scope as usize]?, point, ..*own });
            Some(new.variables.len() as u32 - 1)
        };
        let variables: Vec<Option<u32>> = old.variables.iter().map(add_variable).collect();
        let mut numbers = vec![None; old.watched.len()];
        let mut copy_op = |op: &Op, all: &mut Vec<Watched>| match *op {
            Op::Slot(slot) => slots.get(slot.index())?.map(Op::Slot),
            Op::Watched(number) => {
                let own = old.watched.get(number as usize)?;
                let operand = Some(watched(own)?);
                Some(Op::Watched(*numbers[number as usize].get_or_insert_with(|| {
                    all.push(Watched { operand, ..*own });
                    all.len() as u32 - 1
                })))
            }
            other => Some(other),
        };
        let mut bindings = vec![None; old.bindings.len()];
        for span in &old.spans {
            let covered = points
                .get(span.points.start as usize..(span.points.end as usize).min(points.len()))
                .unwrap_or_default();
            let range = match covered.first().zip(covered.last()) {
                _ if span.points == Span::EVERYWHERE => everywhere.clone(),
                Some((first, last)) => first.start..last.end,
                None => continue,
            };
            let Some(own) = old.bindings.get(span.binding as usize).filter(|_| !range.is_empty()) else { continue };
            let copy = *bindings[span.binding as usize].get_or_insert_with(|| {
                let variable = (*variables.get(own.variable as usize)?)?;
                let ops = own.ops.iter().map(|op| copy_op(op, &mut new.watched)).collect::<Option<_>>()?;
                new.bindings.push(Binding { variable, ops, ..*own });
                Some(new.bindings.len() as u32 - 1)
            });
            new.spans.extend(copy.map(|binding| Span { binding, points: range }));
        }
    }
}

/// `position` in the copy of its scope.
fn moved(scopes: &[Option<u32>], position: Position) -> Option<Position> {
    Some(Position { scope: (*scopes.get(position.scope as usize)?)?, ..position })
}
