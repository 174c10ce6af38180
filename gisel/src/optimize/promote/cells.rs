//! How each object is cut into cells.
//!
//! Every access starts and ends at the edge of a cell. Bytes that only copies reach take their cells from the objects
//! that they are copied to or from, so that a field stays one value on its way through temporaries.

use super::accesses::{Place, Survey};
use crate::Type;
use crate::lists::refill;
use std::ops::Range;

/// An object stays in memory if more of its bytes than this are only ever copied.
const MAX_UNTYPED_BYTES: i64 = 96;
/// The same if one copy would be made of more cells than this.
const MAX_COPIED_CELLS: usize = 32;
const WORD: i64 = 8;

/// A part of an object that each access covers whole or not at all.
#[derive(Clone, Copy)]
pub struct Cell {
    pub object: u32,
    pub offset: i64,
    pub ty: Type,
}

/// The bytes of one access, in an object or in a family.
#[derive(Clone, Copy, PartialEq)]
struct Extent {
    owner: u32,
    start: i64,
    end: i64,
    ty: Option<Type>,
}

#[derive(Default)]
pub struct Cells {
    /// They are in the order of their objects and offsets. The index of each is that of its variable.
    pub all: Vec<Cell>,
    ranges: Vec<Range<usize>>,
    extents: Vec<Extent>,
    /// The latest extent of each object, which the next is nearly always equal to.
    latest: Vec<Option<Extent>>,
    /// A forest of the objects that copies connect. Each has the place of its start in another, or in itself.
    families: Vec<Place>,
    /// The loads and the stores of each family.
    shared: Vec<Extent>,
    edges: Vec<i64>,
}

impl Cells {
    /// Cuts the objects, and settles which are promoted. Tells whether any is.
    pub fn compute(&mut self, survey: &mut Survey, max_parts: usize) -> bool {
        self.list_extents(survey);
        self.share_extents(survey);
        self.all.clear();
        refill(&mut self.ranges, survey.objects.len(), 0..0);
        let extents = std::mem::take(&mut self.extents);
        let mut is_any = false;
        for own in extents.chunk_by(|one, other| one.owner == other.owner) {
            let (object, first) = (own[0].owner, self.all.len());
            let is_small = self.cut(own) <= MAX_UNTYPED_BYTES;
            self.ranges[object as usize] = first..self.all.len();
            let fits = |extent: &Extent| {
                let parts =
                    self.within(Place { object, offset: extent.start }, (extent.end - extent.start) as u32).len();
                parts <= if extent.ty.is_some() { max_parts } else { MAX_COPIED_CELLS }
            };
            if is_small && own.iter().all(fits) {
                is_any = true;
            } else {
                self.all.truncate(first);
                survey.objects[object as usize].is_promoted = false;
            }
        }
        self.extents = extents;
        is_any
    }

    /// The indices of the cells in `size` bytes from `place`.
    #[inline]
    pub fn within(&self, place: Place, size: u32) -> Range<usize> {
        let own = self.ranges[place.object as usize].clone();
        let first_from = |offset| own.start + self.all[own.clone()].partition_point(|cell| cell.offset < offset);
        first_from(place.offset)..first_from(place.offset + i64::from(size))
    }

    fn list_extents(&mut self, survey: &Survey) {
        self.extents.clear();
        refill(&mut self.latest, survey.objects.len(), None);
        for access in &survey.accesses {
            for place in [access.to, access.from].into_iter().filter_map(|own| survey.promoted(own)) {
                let end = place.offset + i64::from(access.size);
                let extent = Extent { owner: place.object, start: place.offset, end, ty: access.ty };
                if self.latest[place.object as usize].replace(extent) != Some(extent) {
                    self.extents.push(extent);
                }
            }
        }
        sort(&mut self.extents);
    }

    fn share_extents(&mut self, survey: &Survey) {
        self.families.clear();
        self.families.extend((0..survey.objects.len() as u32).map(|object| Place { object, offset: 0 }));
        self.shared.clear();
        let mut has_families = false;
        for (to, from) in
            survey.accesses.iter().filter_map(|own| survey.promoted(own.to).zip(survey.promoted(own.from)))
        {
            let [to, from] = [to, from].map(|own| self.in_family(own));
            if to.object != from.object {
                self.families[to.object as usize] = Place { offset: from.offset.wrapping_sub(to.offset), ..from };
                has_families = true;
            }
        }
        for at in (0..self.extents.len()).filter(|_| has_families) {
            let Extent { owner, start, end, ty } = self.extents[at];
            let Place { object, offset } = self.in_family(Place { object: owner, offset: start });
            let moved = Extent { owner: object, start: offset, end: offset.wrapping_add(end - start), ty };
            self.shared.extend(ty.map(|_| moved));
        }
        sort(&mut self.shared);
    }

    /// `place` as the root of its family has it. The search halves the path.
    fn in_family(&mut self, mut place: Place) -> Place {
        while self.families[place.object as usize].object != place.object {
            let parent = self.families[place.object as usize];
            let above = self.families[parent.object as usize];
            let start = Place { offset: above.offset.wrapping_add(parent.offset), ..above };
            self.families[place.object as usize] = start;
            place = Place { offset: start.offset.wrapping_add(place.offset), ..start };
        }
        place
    }

    /// Adds the cells of the object that has the extents `own`, and gives the number of bytes that have no type.
    fn cut(&mut self, mut own: &[Extent]) -> i64 {
        let object = own[0].owner;
        if let &[Extent { start, ty: Some(ty), .. }] = own {
            self.all.push(Cell { object, offset: start, ty });
            return 0;
        }
        let mut edges = std::mem::take(&mut self.edges);
        edges.clear();
        edges.extend(own.iter().flat_map(|extent| [extent.start, extent.end]));
        edges.sort_unstable();
        edges.dedup();
        // Of the extents that have started, those that reach furthest: a load or a store, and a copy.
        let mut typed: Option<Extent> = None;
        let mut copied_end = i64::MIN;
        let mut untyped = 0;
        for (&start, &end) in edges.iter().zip(&edges[1..]) {
            let (starting, later) = own.split_at(own.partition_point(|extent| extent.start == start));
            own = later;
            let is_shared = starting.len() != 1 || copied_end > start || typed.is_some_and(|other| other.end > start);
            for &extent in starting {
                match extent.ty {
                    Some(_) if typed.is_none_or(|other| other.end < extent.end) => typed = Some(extent),
                    Some(_) => {}
                    None => copied_end = copied_end.max(extent.end),
                }
            }
            let exact = starting.iter().filter(|extent| extent.end == end).find_map(|extent| extent.ty);
            if let Some(ty) = exact.filter(|&ty| !is_shared || fills_its_bytes(ty)) {
                self.all.push(Cell { object, offset: start, ty });
            } else if let Some(outer) = typed.filter(|outer| outer.end > start) {
                self.cut_part(outer, start..end);
            } else if copied_end > start {
                untyped += self.cut_copied(object, start..end);
            }
        }
        self.edges = edges;
        untyped
    }

    /// Adds the cells for `bytes` of the load or the store `outer`. Each lane of a vector starts one.
    fn cut_part(&mut self, outer: Extent, bytes: Range<i64>) {
        let lane = outer.ty.map(Type::element).filter(|&lane| fills_its_bytes(lane));
        let mut offset = bytes.start;
        while offset < bytes.end {
            let step = lane.map(|lane| i64::from(lane.bytes()));
            let end = step.map_or(bytes.end, |step| bytes.end.min(offset + step - (offset - outer.start) % step));
            let ty = lane.filter(|_| step == Some(end - offset)).unwrap_or(Type::int(8 * (end - offset) as u32));
            self.all.push(Cell { object: outer.owner, offset, ty });
            offset = end;
        }
    }

    /// Adds the cells for `bytes` of `object`, which only copies reach. Gives how many of those get no type.
    fn cut_copied(&mut self, object: u32, bytes: Range<i64>) -> i64 {
        let mut untyped = 0;
        let mut offset = bytes.start;
        while offset < bytes.end {
            let place = self.in_family(Place { object, offset });
            let first = self.shared.partition_point(|own| (own.owner, own.start) < (place.object, place.offset));
            let next = self.shared.get(first).filter(|own| own.owner == place.object);
            let room = bytes.end - offset;
            let distance = next.map_or(room, |own| own.start.wrapping_sub(place.offset));
            let fits = |&ty: &Type| distance == 0 && i64::from(ty.bytes()) <= room && fills_its_bytes(ty);
            let ty = next.and_then(|own| own.ty).filter(fits).unwrap_or_else(|| {
                let longest = if distance > 0 { room.min(distance) } else { room };
                let size = 1 << longest.ilog2().min((offset | WORD).trailing_zeros());
                untyped += i64::from(size);
                Type::int(8 * size)
            });
            self.all.push(Cell { object, offset, ty });
            offset += i64::from(ty.bytes());
        }
        untyped
    }
}

/// Of the extents with one start, the longest comes first.
fn sort(extents: &mut Vec<Extent>) {
    extents.sort_unstable_by_key(|own| (own.owner, own.start, std::cmp::Reverse(own.end), own.ty.map(Type::raw)));
    extents.dedup();
}

/// Whether a value of `ty` holds every bit of the bytes that it is loaded from.
pub fn fills_its_bytes(ty: Type) -> bool {
    ty.bits().is_multiple_of(8)
}
