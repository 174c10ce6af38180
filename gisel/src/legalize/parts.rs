//! How a value whose type is in no bank is held: as a row of parts of one other type, chosen by the type alone.
//!
//! | Type | Parts |
//! |---|---|
//! | narrow integer | one of the next register integer, with unspecified upper bits |
//! | wide integer | words, lowest first, with unspecified upper bits in the last |
//! | float | one integer with the same bits |
//! | vector | register vectors of the same element, the last padded; if there are none, its lanes |
//!
//! A part may need parts of its own. Following them to register types gives the leaves.

use super::Legalizer;
use crate::dsl::Field;
use crate::generic::G_IMPLICIT_DEF;
use crate::lower::vector::constant_field;
use crate::{BigUint, Block, Error, Function, Result, Type, Value};

/// The number of parts in a run. Values that differ in one part share their other runs.
const RUN: u32 = 64;

#[derive(Default)]
pub(super) struct Parts {
    /// Where each value's runs start in `runs`.
    values: rustc_hash::FxHashMap<Value, u32>,
    /// Where each run starts in `pool`.
    runs: Vec<u32>,
    pool: Vec<Value>,
}

impl Parts {
    pub fn clear(&mut self) {
        self.values.clear();
        self.runs.clear();
        self.pool.clear();
    }

    /// The number of words in use.
    pub fn size(&self) -> usize {
        self.runs.len() + self.pool.len()
    }

    fn insert(&mut self, value: Value, parts: &[Value]) {
        self.values.insert(value, self.runs.len() as u32);
        let start = self.pool.len() as u32;
        self.runs.extend((start..start + parts.len() as u32).step_by(RUN as usize));
        self.pool.extend(parts);
    }

    fn get(&self, value: Value, index: u32) -> Option<Value> {
        let run = self.runs[(self.values.get(&value)? + index / RUN) as usize];
        Some(self.pool[(run + index % RUN) as usize])
    }

    /// Gives `value` the `count` parts of `other`, with `part` at `index`.
    fn insert_changed(&mut self, value: Value, other: Value, count: u32, index: u32, part: Value) {
        let old = self.values[&other] as usize;
        let new = self.runs.len();
        let changed = (index / RUN) as usize;
        self.values.insert(value, new as u32);
        self.runs.extend_from_within(old..old + count.div_ceil(RUN) as usize);
        let from = self.runs[old + changed] as usize;
        let to = self.pool.len();
        self.pool.extend_from_within(from..from + RUN.min(count - index / RUN * RUN) as usize);
        self.runs[new + changed] = to as u32;
        self.pool[to + (index % RUN) as usize] = part;
    }
}

/// The bits of part `index` of `value`, if that is a constant.
fn constant_part(function: &Function, value: Value, part: Type, index: u32) -> Option<BigUint> {
    let ty = function.ty(value);
    let start = index * part.total_bits();
    let width = part.total_bits();
    let mut bits = constant_field(function, value, start, width)?;
    // Padding lanes repeat the others, so that a splat stays one.
    for at in (ty.total_bits() - start..width).step_by(ty.total_bits() as usize).filter(|_| ty.is_vector()) {
        bits |= constant_field(function, value, 0, width)? << at;
    }
    Some(bits)
}

impl Legalizer<'_> {
    pub(super) fn is_register(&self, ty: Type) -> bool {
        self.tables.bank(ty).is_some()
    }

    /// The type and the number of the parts of `ty`. A register type is its own one part.
    pub(super) fn layout(&self, ty: Type) -> Option<(Type, u32)> {
        if self.is_register(ty) {
            return Some((ty, 1));
        }
        let (last, layout) = self.last_layout.get();
        if last == ty {
            return layout;
        }
        let layout = self.find_layout(ty);
        self.last_layout.set((ty, layout));
        layout
    }

    fn find_layout(&self, ty: Type) -> Option<(Type, u32)> {
        let similar = |own: &Type| match ty.is_vector() {
            true => own.is_vector() && own.element() == ty.element() && ty.lanes() > 1,
            false => !own.is_vector() && own.is_int() && ty.is_int(),
        };
        let distance = |own: &Type| (own.total_bits() < ty.total_bits(), own.total_bits().abs_diff(ty.total_bits()));
        match self.tables.register_types.iter().map(|row| row.0).filter(similar).min_by_key(distance) {
            Some(part) => Some((part, ty.total_bits().div_ceil(part.total_bits()))),
            None if ty.is_vector() => Some((ty.element(), ty.lanes())),
            None => self.tables.soft_formats.contains(&ty).then(|| (ty.as_int(), 1)),
        }
    }

    pub(super) fn record(&mut self, value: Value, parts: &[Value]) -> bool {
        if self.is_register(self.b.ty(value)) {
            self.b.function.replace(value, parts[0]);
        } else {
            self.state.parts.insert(value, parts);
        }
        true
    }

    /// Records that `value` is `other`, which is in no bank, with `part` in place of the one at `index`.
    pub(super) fn record_changed(&mut self, value: Value, other: Value, index: u32, part: Value) {
        let (other, count) = (self.b.function.resolve(other), self.layout(self.b.ty(other)).map_or(1, |own| own.1));
        if self.state.parts.get(other, 0).is_some() {
            return self.state.parts.insert_changed(value, other, count, index, part);
        }
        let mut parts = self.parts(other);
        parts[index as usize] = part;
        self.record(value, &parts);
    }

    /// Part `index` of `value`, whose definition has been legalized.
    pub(super) fn part(&mut self, value: Value, index: u32) -> Value {
        let function = self.b.function();
        let ty = self.b.ty(value);
        let value = function.resolve(value);
        match (self.state.parts.get(value, index), self.layout(ty)) {
            (Some(part), _) => function.resolve(part),
            (_, Some((part, _))) if part == ty => value,
            (_, Some((part, _))) if let Some(bits) = constant_part(function, value, part, index) => {
                self.b.bits(part, &bits)
            }
            (_, Some((part, _)))
                if function.definition(value).is_some_and(|inst| function.opcode(inst) == G_IMPLICIT_DEF) =>
            {
                self.b.undefined(part)
            }
            _ => self.b.fail(Error::unsupported(format!("{} has no registers for {ty}", self.tables.target))),
        }
    }

    pub(super) fn parts(&mut self, value: Value) -> Vec<Value> {
        let count = self.layout(self.b.ty(value)).map_or(1, |layout| layout.1);
        (0..count).map(|index| self.part(value, index)).collect()
    }

    /// The type and the number of the leaves of `ty`.
    pub(super) fn leaf_types(&self, ty: Type) -> Option<(Type, u32)> {
        let (part, count) = self.layout(ty)?;
        if part == ty { Some((ty, 1)) } else { self.leaf_types(part).map(|(leaf, each)| (leaf, each * count)) }
    }

    pub(super) fn leaves(&mut self, value: Value, leaves: &mut Vec<Value>) {
        match self.b.ty(value) {
            ty if self.is_register(ty) || !ty.is_valid() => leaves.push(self.b.function.resolve(value)),
            _ => {
                for part in self.parts(value) {
                    self.leaves(part, leaves);
                }
            }
        }
    }

    /// Makes `leaves` stand for `value`.
    pub(super) fn record_leaves(&mut self, value: Value, leaves: &[Value]) {
        match self.layout(self.b.ty(value)) {
            Some((part, count)) if !self.is_register(part) => {
                let parts: Vec<Value> = (0..count).map(|_| self.b.function.add_value(part)).collect();
                for (&part, own) in parts.iter().zip(leaves.chunks(leaves.len() / parts.len())) {
                    self.record_leaves(part, own);
                }
                self.record(value, &parts);
            }
            _ => {
                self.record(value, leaves);
            }
        }
    }

    /// Gives the phis their operands. Those along a back edge were not legalized yet when the phi was.
    pub(super) fn complete_phis(&mut self) -> Result<()> {
        let mut copies = 0;
        for (old, new) in std::mem::take(&mut self.state.phis) {
            // Each incoming leaf may become a copy.
            copies += new.len() * self.b.function.operands(old).len() / 2;
            let location = self.b.function.location(old);
            let mut incoming = vec![Vec::new(); new.len()];
            for pair in self.b.function.operands(old).to_vec().chunks(2) {
                self.check_size(copies, location)?;
                let mut leaves = Vec::new();
                self.leaves(Value::read(pair[0]), &mut leaves);
                for (list, leaf) in incoming.iter_mut().zip(leaves) {
                    list.push((leaf, Block::read(pair[1])));
                }
            }
            for (&phi, incoming) in new.iter().zip(incoming) {
                self.b.set_incoming(phi, &incoming);
            }
        }
        Ok(())
    }
}
