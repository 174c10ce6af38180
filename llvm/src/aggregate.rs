//! Arrays and structs as values. Each is the list of its leaves: the scalars and the vectors in it.
//!
//! `insertvalue` changes the list in place, and notes how to undo that. A chain of insertions therefore takes linear time,
//! and using an older value again costs as much as was inserted since.

use crate::body::{Body, Local};
use crate::types::{self, Ty};
use gisel::text::Scanner;
use gisel::{DataType, Error, Result, Shape, Type, Value};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// How many leaves a function may handle beyond one for each byte of its text, counted at each use.
const SPARE_LEAVES: usize = 1 << 20;

/// The offset and the type of each leaf of a type.
type Leaves = Rc<[(u64, Type)]>;

struct Version {
    /// Where its list is in the pool, which it shares with the versions that it was made from or into.
    list: Range<usize>,
    /// Unless the list is its own now: the version that it is next to, and where and to what the list must change from that.
    undo: Option<(u32, usize, Range<usize>)>,
    /// A type that it is known to have.
    checked: Option<Leaves>,
}

#[derive(Default)]
pub struct Aggregates<'t> {
    versions: Vec<Version>,
    pool: Vec<Value>,
    /// By the text of the type.
    types: FxHashMap<&'t [u8], Leaves>,
    handled: Cell<usize>,
    allowed: usize,
}

impl Aggregates<'_> {
    /// Forgets all values, for a function whose text has `size` bytes.
    pub fn start(&mut self, size: usize) {
        self.versions.clear();
        self.pool.clear();
        if !self.types.is_empty() {
            self.types = FxHashMap::default();
        }
        self.handled.set(0);
        self.allowed = SPARE_LEAVES + size;
    }

    pub fn add(&mut self, values: &[Value]) -> Local {
        let list = self.pool.len()..self.pool.len() + values.len();
        self.pool.extend(values);
        self.versions.push(Version { list, undo: None, checked: None });
        Local::Aggregate(self.versions.len() as u32 - 1)
    }

    pub fn values(&mut self, version: u32) -> &[Value] {
        let mut path = vec![];
        let mut newer = version;
        while let Some((next, at, saved)) = self.versions[newer as usize].undo.take() {
            path.push((newer, next, at, saved));
            newer = next;
        }
        // Each step back leaves the note for the same step forward.
        while let Some((older, next, at, saved)) = path.pop() {
            saved.clone().zip(at..).for_each(|(from, to)| self.pool.swap(from, to));
            self.handled.set(self.handled.get() + saved.len() + 1);
            self.versions[next as usize].undo = Some((older, at, saved));
        }
        &self.pool[self.versions[version as usize].list.clone()]
    }

    fn insert(&mut self, version: u32, position: usize, values: &[Value]) -> Local {
        self.values(version);
        let (new, old) = (self.versions.len() as u32, &mut self.versions[version as usize]);
        let (at, saved) = (old.list.start + position, self.pool.len()..self.pool.len() + values.len());
        self.pool.extend_from_within(at..at + values.len());
        self.pool[at..at + values.len()].copy_from_slice(values);
        old.undo = Some((new, at, saved));
        let next = Version { list: old.list.clone(), undo: None, checked: old.checked.clone() };
        self.versions.push(next);
        Local::Aggregate(new)
    }

    fn handle(&self, leaves: usize, at: &Scanner) -> Result<()> {
        self.handled.set(self.handled.get() + leaves);
        if self.handled.get() <= self.allowed {
            return Ok(());
        }
        let message = format!("this function handles more than {SPARE_LEAVES} members of aggregate values");
        Err(Error::unsupported(message).at(at.location()).with_help("copy large aggregates with `llvm.memcpy`"))
    }
}

impl<'t> Body<'_, 't> {
    /// The offset and the type of each leaf of `ty`, which stands `at` a place.
    pub fn leaves(&self, ty: &DataType, at: &Scanner) -> Result<Vec<(u64, Type)>> {
        let leaves = types::leaves(ty, at)?;
        self.scratch.aggregates.handle(leaves.len(), at).map(|()| leaves)
    }

    /// The types of the values that stand for one of type `ty`.
    pub fn leaf_types(&self, ty: &Ty) -> Result<Vec<Type>> {
        match (ty, ty.aggregate()) {
            (Ty::Value(ty), _) => Ok(vec![*ty]),
            (_, Some(aggregate)) => Ok(self.leaves(aggregate, &self.s)?.into_iter().map(|leaf| leaf.1).collect()),
            _ => Ok(Vec::new()),
        }
    }

    /// The local of type `ty` that consists of `values`.
    pub fn group(&mut self, ty: &Ty, values: &[Value]) -> Local {
        match (ty, values) {
            (Ty::Value(_), &[value]) => Local::Value(value),
            (Ty::Void, _) => Local::Nothing,
            _ => self.scratch.aggregates.add(values),
        }
    }

    pub fn values(&mut self, local: Local) -> Vec<Value> {
        match local {
            Local::Value(value) => vec![value],
            Local::Aggregate(version) => self.scratch.aggregates.values(version).to_vec(),
            Local::Nothing | Local::Block(_) => Vec::new(),
        }
    }

    /// Takes a value of `ty`, whose `leaves` are known, with no work for each leaf if it has been taken as such before.
    fn version(&mut self, ty: &DataType, leaves: &Leaves) -> Result<u32> {
        let start = self.s;
        let named = if start.peek() == b'%' { self.defined()? } else { Local::Nothing };
        let is_checked = |own: &Version| own.checked.as_ref().is_some_and(|known| Rc::ptr_eq(known, leaves));
        if let Local::Aggregate(version) = named
            && is_checked(&self.scratch.aggregates.versions[version as usize])
        {
            return Ok(version);
        }
        self.s = start;
        let values = self.aggregate(ty)?;
        let local = if matches!(named, Local::Aggregate(_)) { named } else { self.scratch.aggregates.add(&values) };
        let Local::Aggregate(version) = local else { return Err(start.expected("an array or a struct")) };
        self.scratch.aggregates.versions[version as usize].checked = Some(leaves.clone());
        Ok(version)
    }

    /// `extractvalue` and `insertvalue`, which only regroup values.
    pub fn member(&mut self, inserts: bool) -> Result<Local> {
        let (start, ty) = (self.s, self.ty()?);
        let mut current = ty.aggregate().ok_or_else(|| start.expected("an array or a struct"))?;
        let spelling = &start.text()[start.offset()..self.s.offset()];
        let leaves = match self.scratch.aggregates.types.get(spelling) {
            Some(known) => known.clone(),
            None => self.leaves(current, &start)?.into(),
        };
        self.scratch.aggregates.types.insert(spelling, leaves.clone());
        let version = self.version(current, &leaves)?;
        let mut new = None;
        if inserts {
            self.s.expect(b',')?;
            let ty = self.ty()?;
            new = Some(self.operand(&ty)?);
        }
        let mut offset = 0;
        while self.more() {
            let (at, index) = (self.s, self.s.number()?);
            let (inner, member) =
                types::member(current, index).ok_or_else(|| at.error("this index names no member"))?;
            offset += inner;
            current = member;
        }
        let [first, end] = [offset, offset + current.size].map(|bound| leaves.partition_point(|leaf| leaf.0 < bound));
        self.scratch.aggregates.handle(end - first, &start)?;
        let Some(new) = new.map(|new| self.values(new)) else {
            let values = self.scratch.aggregates.values(version)[first..end].to_vec();
            let ty = if let Shape::Value(ty) = current.shape { Ty::Value(ty) } else { Ty::Named(current) };
            return Ok(self.group(&ty, &values));
        };
        if !new.iter().map(|&value| self.b.ty(value)).eq(leaves[first..end].iter().map(|leaf| leaf.1)) {
            return Err(start.error("the new member has another type than the old one"));
        }
        Ok(self.scratch.aggregates.insert(version, first, &new))
    }
}
