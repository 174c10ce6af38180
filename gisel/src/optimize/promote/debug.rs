//! The variables of the source that lived in promoted slots. Each store and each phi becomes an assignment to one.

use super::accesses::Survey;
use super::cells::{Cells, fills_its_bytes};
use crate::analysis::bindings::{Change, add_spans};
use crate::debug::{Binding, Body, Op, Piece, Span, Watched};
use crate::optimize::ssa::Construction;
use crate::{Block, Function};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// A piece of a variable that fills a slot of some size.
#[derive(Clone, Copy)]
struct Tenant {
    variable: u32,
    piece: Piece,
    size: u64,
}

pub struct Described {
    tenants: FxHashMap<u32, SmallVec<[Tenant; 1]>>,
    /// The first point of each block, in order.
    blocks: Vec<(Block, u32)>,
}

impl Described {
    /// Ends the bindings that name a promoted slot. It gives what [`Described::bind`] needs, if those can be replaced.
    pub fn take(function: &mut Function, survey: &Survey) -> Option<Described> {
        let Function { debug: Some(body), slots, .. } = function else { return None };
        let is_promoted = |slot: crate::Slot| survey.objects.get(slot.index()).is_some_and(|own| own.is_promoted);
        let mut tenants = FxHashMap::<u32, SmallVec<_>>::default();
        for span in body.spans.iter().filter(|span| span.points == Span::EVERYWHERE) {
            if let Some(&Binding { variable, piece, is_address: true, ref ops }) =
                body.bindings.get(span.binding as usize)
                && let [Op::Slot(slot)] = ops[..]
                && is_promoted(slot)
                && (variable as usize) < body.variables.len()
            {
                tenants.entry(slot.0).or_default().push(Tenant { variable, piece, size: slots[slot.index()].ty.size });
            }
        }
        body.forget_slots(is_promoted);
        let body = function.debug.as_ref().filter(|_| !tenants.is_empty())?;
        Some(Described { tenants, blocks: first_points(function, body)? })
    }

    pub fn bind(self, function: &mut Function, cells: &Cells, construction: &Construction) {
        let Some(mut body) = function.debug.take() else { return };
        let starts: FxHashMap<Block, u32> = self.blocks.iter().copied().collect();
        let mut watched = FxHashMap::default();
        let mut bindings = FxHashMap::default();
        let mut changes = Vec::new();
        let mut hint = 0;
        for (variable, value, block, set) in construction.assignments() {
            let cell = cells.all[variable as usize];
            let value = function.resolve(value);
            let after = set.and_then(|set| body.point_at(function.location(set), &mut hint));
            let Some(point) = after.map(|point| point + 1).or(starts.get(&block).copied()) else { continue };
            for tenant in self.tenants.get(&cell.object).into_iter().flatten() {
                let Some(piece) = tenant.piece_at(cell.offset, cell.ty.bytes()) else { continue };
                let is_known = fills_its_bytes(cell.ty) && !function.is_undefined(value);
                let binding = is_known.then(|| {
                    let number = *watched.entry(value).or_insert_with(|| {
                        body.watched.push(Watched { operand: Some(value.into()), bytes: cell.ty.bytes() });
                        body.watched.len() as u32 - 1
                    });
                    *bindings.entry((tenant.variable, piece, number)).or_insert_with(|| {
                        let ops = smallvec![Op::Watched(number)];
                        body.bindings.push(Binding { variable: tenant.variable, piece, is_address: false, ops });
                        body.bindings.len() as u32 - 1
                    })
                });
                changes.push(Change { variable: tenant.variable, piece, block, point, binding });
            }
        }
        changes.sort_by_key(|change| (starts[&change.block], change.point));
        add_spans(function, &mut body, &self.blocks, &mut changes);
        function.debug = Some(body);
    }
}

impl Tenant {
    /// The piece of the variable that lies in `bytes` from `offset` of its slot.
    fn piece_at(&self, offset: i64, bytes: u32) -> Option<Piece> {
        if (offset, u64::from(bytes)) == (0, self.size) {
            return Some(self.piece);
        }
        let start = u32::try_from(offset).ok()?.checked_mul(8)?.checked_add(self.piece.offset)?;
        let piece = Piece { offset: start, size: 8 * bytes };
        (offset as u64 + u64::from(bytes) <= self.size && piece.end() <= self.piece.end()).then_some(piece)
    }
}

/// The first point of each block, if each has points of its own and those are in the order of the layout.
fn first_points(function: &Function, body: &Body) -> Option<Vec<(Block, u32)>> {
    let mut blocks = vec![(Function::ENTRY, 0)];
    let (mut latest, mut hint) = (None, 0);
    for block in function.blocks() {
        for point in function.insts(block).filter_map(|inst| body.point_at(function.location(inst), &mut hint)) {
            let is_first = blocks.last().is_some_and(|last| last.0 != block);
            if Some(point) < latest || is_first && Some(point) == latest || point as usize >= body.points.len() {
                return None;
            }
            blocks.extend(is_first.then_some((block, point)));
            latest = Some(point);
        }
    }
    (blocks.len() == function.blocks().count()).then_some(blocks)
}
