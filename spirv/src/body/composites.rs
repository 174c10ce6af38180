//! Building composites and taking them apart. Only the lanes of a vector take instructions.

use super::{Body, Leaves};
use crate::types::{Kind, Ty};
use crate::words::Instruction;
use gisel::{BigUint, Error, Result, Type, Value, emit};
use rspirv::spirv::Op;
use std::ops::Range;

/// The leaves that `indices` lead to in a `ty`, and the lane if the last of them picks one.
fn locate(mut ty: &Ty, indices: &[u32]) -> Result<(Range<usize>, Option<u32>)> {
    let mut first = 0;
    let mut lane = None;
    for &index in indices {
        let missing = || Error::invalid(format!("the type %{} has no part {index}", ty.id));
        ty = match &ty.kind {
            Kind::Struct(fields) => {
                let field = fields.get(index as usize).ok_or_else(missing)?;
                first += field.first_leaf;
                &field.ty
            }
            kind => {
                let (element, _) = ty.sequence().ok().filter(|own| index < own.1).ok_or_else(missing)?;
                if matches!(kind, Kind::Vector { .. }) {
                    lane = Some(index)
                } else {
                    first += index * element.leaves
                }
                element
            }
        };
    }
    Ok((first as usize..(first + ty.leaves) as usize, lane))
}

impl Body<'_, '_, '_, '_> {
    pub(super) fn composite(&mut self, own: &Instruction) -> Result<bool> {
        let leaves: Leaves = match own.op {
            Op::CompositeConstruct | Op::CompositeConstructReplicateEXT => self.construct(own)?,
            Op::CompositeExtract => {
                let whole = self.local(own.word(0)?)?;
                match locate(&whole.ty, own.rest(1))? {
                    (range, Some(lane)) => [self.b.lane(whole.leaves[range.start], lane)][..].into(),
                    (range, None) => whole.leaves[range].into(),
                }
            }
            Op::CompositeInsert => {
                let [part, whole] = own.words()?;
                let (range, lane) = locate(&self.local(whole)?.ty, own.rest(2))?;
                let mut leaves = self.leaves(whole)?;
                let part = match lane {
                    Some(lane) => {
                        let part = self.value(part)?;
                        let b = &mut self.b;
                        [emit!(b, insert_vector_elt(leaves[range.start], part, int(Type::I32, lane.into())))][..].into()
                    }
                    None => self.leaves(part)?,
                };
                leaves.drain(range.clone());
                leaves.insert_many(range.start, part);
                leaves
            }
            Op::VectorShuffle => [self.shuffle(own)?][..].into(),
            Op::CopyObject | Op::ExpectKHR => {
                let local = self.local(own.word(0)?)?;
                self.r.locals.insert(own.id, local);
                return Ok(true);
            }
            Op::CopyLogical => self.leaves(own.word(0)?)?,
            Op::Select => {
                let [condition, yes, no] = own.words()?;
                let (condition, yes, no) = (self.value(condition)?, self.leaves(yes)?, self.leaves(no)?);
                let b = &mut self.b;
                let pick = |(yes, no): (Value, Value)| {
                    let wanted = b.ty(yes).with_element(Type::I1);
                    let condition = if b.ty(condition).is_vector() { condition } else { b.splat(wanted, condition) };
                    b.select(condition, yes, no)
                };
                yes.into_iter().zip(no).map(pick).collect()
            }
            _ => return Ok(false),
        };
        self.define(own, leaves)
    }

    fn construct(&mut self, own: &Instruction) -> Result<Leaves> {
        let ty = self.r.ty(own.ty)?;
        let rounds = match &ty.kind {
            _ if own.op == Op::CompositeConstruct => 1,
            Kind::Struct(fields) => fields.len() as u32,
            _ => ty.sequence()?.1,
        };
        self.r.spend(rounds.saturating_mul(own.operands.len().max(1) as u32))?;
        let mut leaves = Leaves::new();
        for &part in (0..rounds).flat_map(|_| own.operands) {
            leaves.extend(self.leaves(part)?);
        }
        if !matches!(ty.kind, Kind::Vector { .. }) {
            return Ok(leaves);
        }
        let lanes: Vec<Value> = leaves.into_iter().flat_map(|leaf| self.b.lanes(leaf)).collect();
        Ok([self.vector(&lanes)][..].into())
    }

    /// The vector of `lanes`, which is a constant if they all are. One lane is a scalar.
    pub(super) fn vector(&mut self, lanes: &[Value]) -> Value {
        let function = self.b.function();
        let known: Option<Vec<BigUint>> = lanes.iter().map(|&lane| function.constant_bits(lane)).collect();
        match (lanes, known) {
            (&[only], _) => only,
            (&[first, ..], Some(known))
                if lanes.len() <= 4 && lanes.iter().all(|&lane| function.ty(lane) == function.ty(first)) =>
            {
                let lane = function.ty(first);
                let bits = known.into_iter().rfold(BigUint::default(), |all, bits| all << lane.bits() | bits);
                self.b.bits(lane.vector(lanes.len() as u32), &bits)
            }
            _ => self.b.build_vector(lanes),
        }
    }

    fn shuffle(&mut self, own: &Instruction) -> Result<Value> {
        const UNDEFINED: u32 = u32::MAX;
        let [first, second] = self.values(own)?;
        let [ty, other] = [first, second].map(|own| self.b.ty(own));
        let mask = own.rest(2);
        let is_lane = |&lane: &u32| lane == UNDEFINED || lane < ty.lanes() + other.lanes();
        if !ty.is_vector() || !other.is_vector() || !(2..=4).contains(&mask.len()) || !mask.iter().all(is_lane) {
            return Err(Error::invalid("a shuffle picks two to four lanes of two vectors"));
        } else if ty == other {
            return Ok(self.b.shuffle_vector(first, second, &mask.iter().map(|&lane| lane as i32).collect::<Vec<_>>()));
        }
        let pick = |&lane: &u32| match lane.checked_sub(ty.lanes()) {
            Some(lane) => self.b.lane(second, lane),
            None => self.b.lane(first, lane),
        };
        let lanes: Vec<Value> = mask.iter().map(pick).collect();
        Ok(self.vector(&lanes))
    }
}
