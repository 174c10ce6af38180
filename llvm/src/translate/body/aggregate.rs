//! Arrays and structs as values. Each is the list of its leaves: the scalars and the vectors in it.
//!
//! `insertvalue` changes the list in place, and notes how to undo that. A chain of insertions therefore takes linear
//! time, and using an older value again costs as much as was inserted since.

use super::{Body, Local};
use crate::translate::types::{self, Leaf, Ty};
use gisel::{DataType, Error, Location, Result, Type, Value};
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// How many leaves a function may handle beyond one for each byte of its input, counted at each use.
const SPARE_LEAVES: usize = 1 << 20;

/// The leaves of a type. A parser that keeps them with its type saves the work for each leaf in a chain of insertions.
#[derive(Clone)]
pub struct Leaves(Rc<[Leaf]>);

#[derive(Clone, Copy)]
pub struct VersionId(u32);

/// How to get a version back from a neighbouring one: swap the range `saved` of the pool with the one that starts `at`.
struct Undo {
    neighbour: VersionId,
    at: usize,
    saved: Range<usize>,
}

/// One aggregate value.
struct Version {
    /// Where its list is in the pool, which it shares with the versions that it was made from or into.
    list: Range<usize>,
    /// It has none while the list is its own.
    undo: Option<Undo>,
    /// A type that it is known to have.
    checked: Option<Leaves>,
}

#[derive(Default)]
pub(super) struct Aggregates {
    versions: Vec<Version>,
    pool: Vec<Value>,
    handled: Cell<usize>,
    allowed: usize,
}

impl Aggregates {
    /// Forgets all values, for a function that takes `size` bytes in the input.
    pub fn start(&mut self, size: usize) {
        self.versions.clear();
        self.pool.clear();
        self.handled.set(0);
        self.allowed = SPARE_LEAVES + size;
    }

    fn version(&mut self, id: VersionId) -> &mut Version {
        &mut self.versions[id.0 as usize]
    }

    fn push(&mut self, list: Range<usize>, checked: Option<Leaves>) -> VersionId {
        self.versions.push(Version { list, undo: None, checked });
        VersionId(self.versions.len() as u32 - 1)
    }

    fn add(&mut self, values: &[Value]) -> VersionId {
        let start = self.pool.len();
        self.pool.extend(values);
        self.push(start..self.pool.len(), None)
    }

    /// Makes the list that `id` shares its own again.
    fn restore(&mut self, id: VersionId) -> Range<usize> {
        let mut path = Vec::new();
        let mut version = id;
        while let Some(undo) = self.version(version).undo.take() {
            let neighbour = undo.neighbour;
            path.push((version, undo));
            version = neighbour;
        }
        // Each step back leaves the note for the same step forward.
        while let Some((version, Undo { neighbour, at, saved })) = path.pop() {
            for (from, to) in saved.clone().zip(at..) {
                self.pool.swap(from, to);
            }
            self.handled.set(self.handled.get() + saved.len() + 1);
            self.version(neighbour).undo = Some(Undo { neighbour: version, at, saved });
        }
        self.version(id).list.clone()
    }

    fn values(&mut self, id: VersionId) -> &[Value] {
        let list = self.restore(id);
        &self.pool[list]
    }

    fn insert(&mut self, old: VersionId, position: usize, values: &[Value]) -> VersionId {
        let list = self.restore(old);
        let at = list.start + position;
        let saved = self.pool.len()..self.pool.len() + values.len();
        self.pool.extend_from_within(at..at + values.len());
        self.pool[at..at + values.len()].copy_from_slice(values);
        let checked = self.version(old).checked.clone();
        let new = self.push(list, checked);
        self.version(old).undo = Some(Undo { neighbour: new, at, saved });
        new
    }

    /// Counts `leaves` against the function's allowance.
    fn count(&self, leaves: usize, at: Location) -> Result<()> {
        self.handled.set(self.handled.get() + leaves);
        if self.handled.get() <= self.allowed {
            return Ok(());
        }
        let message = format!("this function handles more than {SPARE_LEAVES} members of aggregate values");
        Err(Error::unsupported(message).at(at).with_help("copy large aggregates with `llvm.memcpy`"))
    }
}

/// The member that `extractvalue` or `insertvalue` names, which takes its indices one at a time.
pub struct Member<'a> {
    aggregate: VersionId,
    leaves: Leaves,
    /// The type and the offset that the indices so far have reached.
    ty: &'a DataType,
    offset: u64,
    at: Location,
}

impl Member<'_> {
    pub fn index(&mut self, index: u64, at: Location) -> Result<()> {
        let no_member = || Error::invalid("this index names no member").at(at);
        let (offset, ty) = types::member(self.ty, index).ok_or_else(no_member)?;
        self.offset = self.offset.saturating_add(offset);
        self.ty = ty;
        Ok(())
    }

    /// The positions of its leaves among those of the aggregate.
    fn positions(&self) -> Range<usize> {
        let position = |offset: u64| self.leaves.0.partition_point(|leaf| leaf.offset < offset);
        position(self.offset)..position(self.offset.saturating_add(self.ty.size))
    }
}

impl Body<'_> {
    /// The leaves of `ty`, which stands `at` a place.
    pub(super) fn leaves(&self, ty: &DataType, at: Location) -> Result<Vec<Leaf>> {
        let leaves = types::leaves(ty, at)?;
        self.scratch.aggregates.count(leaves.len(), at)?;
        Ok(leaves)
    }

    pub fn shared_leaves(&self, ty: &DataType, at: Location) -> Result<Leaves> {
        Ok(Leaves(self.leaves(ty, at)?.into()))
    }

    /// The types of the leaves of `ty`, which stands `at` a place.
    pub fn aggregate_types(&self, ty: &DataType, at: Location) -> Result<Vec<Type>> {
        Ok(self.leaves(ty, at)?.into_iter().map(|leaf| leaf.ty).collect())
    }

    /// The types of the values that stand for one of type `ty`.
    pub(super) fn leaf_types(&self, ty: &Ty) -> Result<Vec<Type>> {
        match (ty, ty.aggregate()) {
            (Ty::Value(ty), _) => Ok(vec![*ty]),
            (_, Some(aggregate)) => self.aggregate_types(aggregate, self.at),
            _ => Ok(Vec::new()),
        }
    }

    /// The array or the struct whose leaves are `values`.
    pub fn aggregate(&mut self, values: &[Value]) -> Local {
        Local::Aggregate(self.scratch.aggregates.add(values))
    }

    /// The local of type `ty` that consists of `values`.
    pub(super) fn group(&mut self, ty: &Ty, values: &[Value]) -> Local {
        match (ty, values) {
            (Ty::Value(_), &[value]) => Local::Value(value),
            (Ty::Void, _) => Local::Nothing,
            _ => self.aggregate(values),
        }
    }

    pub(super) fn values(&mut self, local: Local) -> Vec<Value> {
        match local {
            Local::Value(value) => vec![value],
            Local::Aggregate(version) => self.scratch.aggregates.values(version).to_vec(),
            Local::Nothing | Local::Block(_) => Vec::new(),
        }
    }

    /// The leaves of `local`, which is used `at` a place as an aggregate whose leaves have `types`.
    pub fn aggregate_values(&mut self, local: Local, types: &[Type], at: Location) -> Result<Vec<Value>> {
        let values = self.values(local);
        if matches!(local, Local::Aggregate(_)) && self.have_types(&values, types.iter().copied()) {
            Ok(values)
        } else {
            Err(another_type(at))
        }
    }

    /// Starts to name a member of `aggregate`, which stands at `value_at`. Its type `ty` has `leaves` and stands at
    /// `type_at`. An aggregate that has been used with the same [`Leaves`] before costs nothing for each leaf.
    pub fn member<'a>(
        &mut self,
        ty: &'a DataType,
        leaves: Leaves,
        type_at: Location,
        aggregate: Local,
        value_at: Location,
    ) -> Result<Member<'a>> {
        let Local::Aggregate(version) = aggregate else { return Err(another_type(value_at)) };
        let checked = &self.scratch.aggregates.version(version).checked;
        if !checked.as_ref().is_some_and(|known| Rc::ptr_eq(&known.0, &leaves.0)) {
            let types = self.aggregate_types(ty, value_at)?;
            self.aggregate_values(aggregate, &types, value_at)?;
            self.scratch.aggregates.version(version).checked = Some(leaves.clone());
        }
        Ok(Member { aggregate: version, leaves, ty, offset: 0, at: type_at })
    }

    pub fn extract_value(&mut self, member: &Member) -> Result<Local> {
        let positions = member.positions();
        self.scratch.aggregates.count(positions.len(), member.at)?;
        let values = self.scratch.aggregates.values(member.aggregate)[positions].to_vec();
        Ok(self.group(&Ty::of(member.ty), &values))
    }

    pub fn insert_value(&mut self, member: &Member, new: Local) -> Result<Local> {
        let positions = member.positions();
        self.scratch.aggregates.count(positions.len(), member.at)?;
        let values = self.values(new);
        if !self.have_types(&values, member.leaves.0[positions.clone()].iter().map(|leaf| leaf.ty)) {
            return Err(Error::invalid("the new member has another type than the old one").at(member.at));
        }
        Ok(Local::Aggregate(self.scratch.aggregates.insert(member.aggregate, positions.start, &values)))
    }
}

fn another_type(at: Location) -> Error {
    Error::invalid("this value has another type").at(at)
}
