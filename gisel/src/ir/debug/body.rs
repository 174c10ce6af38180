//! The debug information of one function.
//!
//! It is all beside the instructions, so no stage can act on it. The function as it was read is a sequence of *points*,
//! and each instruction finds its point by the [`Location`] that it inherits through every stage. A point has a position
//! in the source, and the [`Span`]s say what each variable is there.

use super::{EntryId, Op};
use crate::{Block, Builder, Error, Function, Inst, Location, Operand, Slot, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The entry of the file.
    pub file: Option<EntryId>,
    /// The line, from 1. It is 0 for code that belongs to no one line.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
    /// Its index in [`Body::scopes`].
    pub scope: u32,
}

impl Position {
    /// A position in the function's own scope.
    pub fn new(file: EntryId, line: u32, column: u32) -> Position {
        Position { file: Some(file), line, column, scope: 0 }
    }
}

/// The function itself, a lexical block, or a call that has been inlined.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// The subprogram or the block.
    pub entry: EntryId,
    /// Where it is entered, in a scope that comes before it. For a block, only that scope counts. For the function
    /// itself, it is the position of the prologue.
    pub start: Position,
    /// Whether it is an inlined call.
    pub is_call: bool,
}

/// A variable, a parameter or a label in one scope.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// Its entry.
    pub entry: EntryId,
    /// Its index in [`Body::scopes`].
    pub scope: u32,
    /// For a label, its point.
    pub point: Option<u32>,
}

/// A part of a variable, in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Piece {
    /// Where it starts.
    pub offset: u32,
    /// How long it is.
    pub size: u32,
}

impl Piece {
    /// The whole of any variable.
    pub const WHOLE: Piece = Piece { offset: 0, size: u32::MAX };

    /// Where it ends.
    pub fn end(self) -> u64 {
        u64::from(self.offset) + u64::from(self.size)
    }

    /// Whether the two have a bit in common.
    pub fn overlaps(self, other: Piece) -> bool {
        u64::from(self.offset) < other.end() && u64::from(other.offset) < self.end()
    }
}

/// How to find a piece of a variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// Its index in [`Body::variables`].
    pub variable: u32,
    /// The piece.
    pub piece: Piece,
    /// Whether the expression gives the address of the piece, and not its value.
    pub is_address: bool,
    /// The expression.
    pub ops: SmallVec<[Op; 1]>,
}

/// The points at which a binding holds.
#[derive(Clone, Debug)]
pub struct Span {
    /// Its index in [`Body::bindings`].
    pub binding: u32,
    /// The points, or [`Span::EVERYWHERE`].
    pub points: Range<u32>,
}

impl Span {
    /// Every instruction, even one that has no point.
    pub const EVERYWHERE: Range<u32> = 0..u32::MAX;
}

/// A value that some binding needs. Watching it neither keeps it alive nor counts as a use.
#[derive(Clone, Copy, Debug)]
pub struct Watched {
    /// The value, or the number that it has turned out to be. Allocation leaves no value here.
    pub operand: Option<Operand>,
    /// How many of its bytes are needed.
    pub bytes: u32,
}

/// An instruction whose result at a position is a watched value, after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Definition {
    pub inst: Inst,
    pub result: u32,
    pub watched: u32,
}

/// The register or the slot that has a watched phi at the start of its block, after allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub block: Block,
    pub place: Operand,
    pub watched: u32,
}

/// What ties a function to the entries of its module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Body {
    /// The compile unit that it belongs to.
    pub unit: EntryId,
    /// The scopes. The first is the function's own.
    pub scopes: Vec<Scope>,
    /// The position of each point.
    pub points: Vec<Option<Position>>,
    /// The point of the instructions from each location on, in the order of the locations.
    pub locations: Vec<(Location, Option<u32>)>,
    /// The variables and the labels. Parameters are in their order.
    pub variables: Vec<Variable>,
    /// The ways to find variables.
    pub bindings: Vec<Binding>,
    /// Where each of those holds.
    pub spans: Vec<Span>,
    /// The values that the bindings name.
    pub watched: Vec<Watched>,
    /// The optimizer numbers the locations anew, so that each inlined copy has its own. This has what each number stands
    /// for in the input.
    pub(crate) origins: Vec<Location>,
    /// The points of the bodies that have just been inlined, each after the point of its call.
    pub(crate) inlined: Vec<(u32, Range<u32>)>,
    /// These are in the order of the instructions' numbers.
    pub(crate) definitions: Vec<Definition>,
    pub(crate) arrivals: Vec<Arrival>,
    /// The slots from this one on are the allocator's, which nothing writes through a pointer.
    pub(crate) first_spill_slot: u32,
}

impl Body {
    /// The body of the function that `subprogram` describes, whose prologue is at `start`.
    pub fn new(unit: EntryId, subprogram: EntryId, start: Position) -> Body {
        let (points, locations, variables, bindings, spans, watched, definitions, arrivals) = Default::default();
        let scopes = vec![Scope { entry: subprogram, start, is_call: false }];
        Body {
            unit,
            scopes,
            points,
            locations,
            variables,
            bindings,
            spans,
            watched,
            origins: Vec::new(),
            inlined: Vec::new(),
            definitions,
            arrivals,
            first_spill_slot: u32::MAX,
        }
    }

    /// Adds a point for the instructions from `location` on, which is past those of the earlier points.
    #[inline]
    pub fn add_point(&mut self, location: Location, position: Option<Position>) {
        self.locations.push((location, Some(self.points.len() as u32)));
        self.points.push(position);
    }

    /// The point of the instructions at `location`. The search starts at `hint`, and leaves one for the next search.
    #[inline]
    pub(crate) fn point_at(&self, location: Location, hint: &mut usize) -> Option<u32> {
        let offset = location.offset()?;
        let has_started = |own: &(Location, _)| own.0.offset().is_some_and(|start| start <= offset);
        let is_right = |index: &usize| {
            self.locations.get(*index).is_some_and(has_started)
                && !self.locations.get(index + 1).is_some_and(has_started)
        };
        *hint =
            (*hint..*hint + 2).find(is_right).or_else(|| self.locations.partition_point(has_started).checked_sub(1))?;
        self.locations[*hint].1
    }

    /// Whether each scope is in an earlier one, and all else is in one of them.
    fn has_valid_scopes(&self) -> bool {
        let is_scope = |scope: u32| (scope as usize) < self.scopes.len();
        is_scope(0)
            && (0..).zip(&self.scopes).all(|(index, scope)| scope.start.scope < index.max(1))
            && self.points.iter().flatten().all(|position| is_scope(position.scope))
            && self.variables.iter().all(|variable| is_scope(variable.scope))
    }

    /// Fails unless it [has valid scopes](Body::has_valid_scopes).
    pub(crate) fn check_scopes(&self) -> crate::Result<()> {
        let error = || Error::invalid("the debug information names a scope that is not there");
        self.has_valid_scopes().then_some(()).ok_or_else(error)
    }

    /// Ends the bindings that name a slot which `is_stale`.
    pub(crate) fn forget_slots(&mut self, is_stale: impl Fn(Slot) -> bool) {
        let names_one =
            |binding: &Binding| binding.ops.iter().any(|op| matches!(*op, Op::Slot(slot) if is_stale(slot)));
        self.spans.retain(|span| !self.bindings.get(span.binding as usize).is_some_and(names_one));
    }

    /// The position of `point`, if it has one.
    #[inline]
    pub(crate) fn position(&self, point: Option<u32>) -> Option<Position> {
        *self.points.get(point? as usize)?
    }
}

impl Function {
    /// The place in the input that `location`, which one of its instructions has, stands for.
    pub fn origin(&self, location: Location) -> Location {
        let origin = || self.debug.as_ref()?.origins.get(location.offset()?).copied();
        origin().unwrap_or(location)
    }

    /// The number that a watched `value` has turned out to be, if any.
    pub(crate) fn watched_number(&self, value: Value) -> Option<i64> {
        self.small_constant(value).filter(|_| self.ty(value).total_bits() <= u64::BITS)
    }
}

/// Positions in the source.
impl Builder<'_> {
    /// Says that the function is the one that the entry `subprogram` describes, in the compile unit `unit`.
    pub fn describe(&mut self, unit: EntryId, subprogram: EntryId) {
        let start = Position { file: None, line: 0, column: 0, scope: 0 };
        self.function.debug = Some(Box::new(Body::new(unit, subprogram, start)));
    }

    /// Gives `position` to the instructions that follow, in a function that has been [described](Builder::describe).
    /// It takes the place of [`Builder::set_location`]: the offset in an error's location is then the number of the point.
    pub fn set_position(&mut self, position: Position) {
        let Some(body) = &mut self.function.debug else {
            self.fail(Error::invalid("a function must be described before it has positions"));
            return;
        };
        let last = body.locations.last().and_then(|own| own.0.offset());
        self.location = Location::at(last.map_or(0, |last| last + 1));
        body.add_point(self.location, Some(position));
    }
}
