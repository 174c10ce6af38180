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
use crate::{Block, Error, Type, Value};

#[derive(Default)]
pub(super) struct Parts {
    ranges: rustc_hash::FxHashMap<Value, (u32, u32)>,
    pool: Vec<Value>,
}

impl Parts {
    pub fn clear(&mut self) {
        self.ranges.clear();
        self.pool.clear();
    }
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
            let Parts { ranges, pool } = &mut self.state.parts;
            ranges.insert(value, (pool.len() as u32, (pool.len() + parts.len()) as u32));
            pool.extend(parts);
        }
        true
    }

    /// Part `index` of `value`, whose definition has been legalized.
    pub(super) fn part(&mut self, value: Value, index: u32) -> Value {
        let (function, ty) = (self.b.function(), self.b.ty(value));
        let value = function.resolve(value);
        match (self.state.parts.ranges.get(&value), self.layout(ty)) {
            (Some(&(start, _)), _) => function.resolve(self.state.parts.pool[(start + index) as usize]),
            (_, Some((part, _))) if part == ty => value,
            (_, Some((part, _))) if let Some(bits) = function.constant_bits(value) => {
                // Padding lanes repeat the others, so that a splat stays one.
                let copies = if ty.is_vector() { ((index + 1) * part.lanes()).div_ceil(ty.lanes()) } else { 1 };
                let padded = (1..copies).fold(bits.clone(), |all, _| all << ty.total_bits() | &bits);
                self.b.bits(part, &(padded >> (index * part.total_bits())))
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
            _ => self.parts(value).into_iter().for_each(|part| self.leaves(part, leaves)),
        }
    }

    /// Makes `leaves` stand for `value`.
    pub(super) fn record_leaves(&mut self, value: Value, leaves: &[Value]) {
        match self.layout(self.b.ty(value)) {
            Some((part, count)) if !self.is_register(part) => {
                let parts: Vec<Value> = (0..count).map(|_| self.b.function.add_value(part)).collect();
                parts
                    .iter()
                    .zip(leaves.chunks(leaves.len() / parts.len()))
                    .for_each(|(&part, own)| self.record_leaves(part, own));
                self.record(value, &parts);
            }
            _ => drop(self.record(value, leaves)),
        }
    }

    /// Gives the phis their operands. Those along a back edge were not legalized yet when the phi was.
    pub(super) fn complete_phis(&mut self) {
        for (old, new) in std::mem::take(&mut self.state.phis) {
            let mut incoming = vec![Vec::new(); new.len()];
            for pair in self.b.function.operands(old).to_vec().chunks(2) {
                let mut leaves = Vec::new();
                self.leaves(Value::read(pair[0]), &mut leaves);
                incoming.iter_mut().zip(leaves).for_each(|(list, leaf)| list.push((leaf, Block::read(pair[1]))));
            }
            new.iter().zip(incoming).for_each(|(&phi, incoming)| self.b.set_incoming(phi, &incoming));
        }
    }
}
