//! Vectors, lane by lane.

use super::{packing, wide};
use crate::IntPredicate::{Eq, Ugt};
use crate::dsl::{Field, Rest};
use crate::generic::*;
use crate::interpret::{Datum, lanes};
use crate::ir::wrap;
use crate::{Align, BigUint, Builder, DataType, Error, Function, Opcode, Operand, Type, Value, emit};

impl Builder<'_> {
    /// Lane `index` of `vector`. If the vector was built from its lanes or is a constant, this adds no instruction.
    pub fn lane(&mut self, vector: Value, index: u32) -> Value {
        let function = self.function();
        let ty = self.ty(vector);
        match function.definition(vector).map(|inst| (function.opcode(inst), function.operands(inst))) {
            Some((opcode, lanes)) if opcode == G_BUILD_VECTOR && (index as usize) < lanes.len() => {
                Value::read(lanes[index as usize])
            }
            Some((opcode, _)) if opcode == G_IMPLICIT_DEF => self.undefined(ty.element()),
            _ if index >= ty.lanes() => self.undefined(ty.element()),
            _ if let Some(bits) = constant_field(function, vector, index * ty.bits(), ty.bits()) => {
                self.bits(ty.element(), &bits)
            }
            _ => emit!(self, extract_vector_elt(vector, int(Type::I32, index.into()))),
        }
    }

    /// The `ty` that has the lanes of `vector` from `start` on. If those are a part that it was joined from, this adds
    /// no instruction.
    pub fn subvector(&mut self, ty: Type, mut vector: Value, mut start: u32) -> Value {
        let function = self.function();
        while let Some(inst) = function.definition(vector).filter(|&inst| function.opcode(inst) == G_CONCAT_VECTORS)
            && let each = function.type_parameters(inst)[1].lanes()
            && start % each + ty.lanes() <= each
            && let Some(&part) = function.operands(inst).get((start / each) as usize)
        {
            (vector, start) = (function.resolve(Value::read(part)), start % each);
        }
        if self.ty(vector) == ty && start == 0 {
            return vector;
        }
        match constant_field(function, vector, start * ty.bits(), ty.total_bits()) {
            Some(bits) if start + ty.lanes() <= self.ty(vector).lanes() && !ty.is_pointer() => self.bits(ty, &bits),
            _ => self.extract_subvector(ty, vector, start),
        }
    }

    /// Every lane of `vector`. A scalar is its own lane.
    pub fn lanes(&mut self, vector: Value) -> Vec<Value> {
        let ty = self.ty(vector);
        if ty.is_vector() { (0..ty.lanes()).map(|index| self.lane(vector, index)).collect() } else { vec![vector] }
    }

    /// The value of type `ty` that has the scalar `x` in each lane.
    pub fn splat(&mut self, ty: Type, x: Value) -> Value {
        if ty.is_vector() { self.build_vector(&vec![x; ty.lanes() as usize]) } else { x }
    }
}

/// The `width` bits of `value` from `start` on, if it is a constant. Bits past its end are zeros.
pub(crate) fn constant_field(function: &Function, value: Value, start: u32, width: u32) -> Option<BigUint> {
    let inst = function.definition(value).filter(|&inst| [G_CONSTANT, G_FCONSTANT].contains(&function.opcode(inst)))?;
    let width = width.min(function.ty(value).total_bits().saturating_sub(start));
    Some(match function.operands(inst)[0] {
        Operand::Wide(index) => lanes::field(&function.wide[index as usize], start, width),
        small => wrap((i64::read(small) >> start.min(63)).into(), width),
    })
}

/// Whether `index` is `lane`, or `None` if its type cannot count that far.
fn is_lane(b: &mut Builder, index: Value, lane: u32) -> Option<Value> {
    (lane.checked_shr(b.ty(index).bits()).unwrap_or(0) == 0).then(|| b.icmp(Eq, index, lane))
}

pub fn extract(b: &mut Builder, vector: Value, index: Value) -> Value {
    let ty = b.ty(vector);
    match b.function().count_constant(index) {
        Some(known) if b.ty(index) != Type::I32 || known >= ty.lanes() => b.lane(vector, known),
        Some(_) => b.fail(Error::unsupported(format!("the target cannot read a lane of {ty}"))),
        None => {
            let lanes = b.lanes(vector);
            let pick = |found, (at, &lane)| is_lane(b, index, at).map_or(found, |here| b.select(here, lane, found));
            (1..).zip(&lanes[1..]).fold(lanes[0], pick)
        }
    }
}

pub fn insert(b: &mut Builder, vector: Value, new: Value, index: Value) -> Value {
    let known = b.function().count_constant(index);
    let mut lanes = b.lanes(vector);
    for (at, lane) in (0..).zip(&mut lanes) {
        if known == Some(at) {
            *lane = new;
        } else if let Some(here) = known.is_none().then(|| is_lane(b, index, at)).flatten() {
            *lane = b.select(here, new, *lane);
        }
    }
    b.build_vector(&lanes)
}

/// Lane `index` of `vectors` taken as one run, which is undefined past their end.
fn lane_of_many(b: &mut Builder, vectors: &[Value], index: u32) -> Value {
    let ty = b.ty(vectors[0]);
    match vectors.get((index / ty.lanes()) as usize) {
        Some(&vector) => b.lane(vector, index % ty.lanes()),
        None => b.undefined(ty.element()),
    }
}

pub fn shuffle(b: &mut Builder, first: Value, second: Value, mask: Rest) -> Value {
    let mask: Vec<u32> = mask.of(b.function()).iter().map(|&lane| u32::read(lane)).collect();
    let lanes: Vec<Value> = mask.into_iter().map(|index| lane_of_many(b, &[first, second], index)).collect();
    b.build_vector(&lanes)
}

pub fn reverse(b: &mut Builder, vector: Value) -> Value {
    let mask: Vec<i32> = (0..b.ty(vector).lanes() as i32).rev().collect();
    b.shuffle_vector(vector, vector, &mask)
}

pub fn steps(b: &mut Builder, ty: Type) -> Value {
    let lanes = Datum((0..ty.lanes()).map(|lane| Some(wrap(lane.into(), ty.bits()))).collect());
    b.bits(ty, &lanes.bits(ty).unwrap_or_default())
}

/// Each lane is written to the next place of a slot, which only moves on if the lane is wanted.
pub fn compress(b: &mut Builder, vector: Value, mask: Value, otherwise: Value) -> Value {
    let ty = b.ty(vector);
    let element = ty.element();
    if ty.lanes() <= COMPRESSED_IN_REGISTERS {
        return compress_by_insertion(b, vector, mask, otherwise);
    }
    let stride = element.bytes();
    let slot = b.stack_slot(DataType::array(Type::I8.into(), u64::from(stride * ty.lanes())));
    let mut count = b.int(Type::I64, 0);
    for at in 0..ty.lanes() {
        emit!(b, store(lane(vector, at), ptr_add(slot, mul(count, stride)), Align::ONE));
        count = emit!(b, add(count, zext(Type::I64, lane(mask, at))));
    }
    let chosen = |at: u32| {
        let packed = emit!(b, load(element, offset(slot, (at * stride).into()), Align::ONE));
        emit!(b, select(icmp(Ugt, count, at), packed, lane(otherwise, at)))
    };
    let lanes: Vec<Value> = (0..ty.lanes()).map(chosen).collect();
    b.build_vector(&lanes)
}

/// The most lanes for [`compress_by_insertion`], which needs no memory but takes a step for each pair of lanes.
const COMPRESSED_IN_REGISTERS: u32 = 8;

fn compress_by_insertion(b: &mut Builder, vector: Value, mask: Value, otherwise: Value) -> Value {
    let mut lanes = b.lanes(otherwise);
    let mut count = b.int(Type::I32, 0);
    for at in 0..b.ty(vector).lanes() {
        let (new, is_taken) = emit!(b, (lane(vector, at), lane(mask, at)));
        for (place, old) in (0..=at).zip(&mut lanes) {
            *old = emit!(b, select(and(is_taken, icmp(Eq, count, place)), new, *old));
        }
        count = emit!(b, add(count, zext(Type::I32, is_taken)));
    }
    b.build_vector(&lanes)
}

pub fn expand(b: &mut Builder, vector: Value, mask: Value, otherwise: Value) -> Value {
    let (ty, mut count) = (b.ty(vector), b.int(Type::I32, 0));
    let lane = |at: u32| {
        let (is_wanted, next) = emit!(b, (lane(mask, at), extract_vector_elt(vector, count)));
        count = emit!(b, add(count, zext(Type::I32, is_wanted)));
        emit!(b, select(is_wanted, next, lane(otherwise, at)))
    };
    let lanes: Vec<Value> = (0..ty.lanes()).map(lane).collect();
    b.build_vector(&lanes)
}

pub fn gather_lanes(b: &mut Builder, ty: Type, vectors: &[Value], start: u32) -> Value {
    let lanes: Vec<Value> = (start..start + ty.lanes()).map(|index| lane_of_many(b, vectors, index)).collect();
    b.build_vector(&lanes)
}

pub fn build_by_halves(b: &mut Builder, ty: Type, lanes: Vec<Value>) -> Value {
    if lanes.len() < 4 || !lanes.len().is_multiple_of(2) {
        return b.fail(Error::unsupported(format!("the target cannot build a {ty}")));
    }
    let build = |half: &[Value]| match half.iter().all(|&lane| b.function().is_undefined(lane)) {
        true => b.undefined(ty.element().vector(ty.lanes() / 2)),
        false => b.build_vector(half),
    };
    let halves: Vec<Value> = lanes.chunks(lanes.len() / 2).map(build).collect();
    b.build_from(G_CONCAT_VECTORS, ty, &halves)
}

pub fn reduce(b: &mut Builder, step: Opcode, start: Option<Value>, vector: Value) -> Value {
    let values: Vec<Value> = start.into_iter().chain(b.lanes(vector)).collect();
    values[1..].iter().fold(values[0], |all, &lane| b.build_from(step, b.ty(all), &[all, lane]))
}

/// The bits of `x` as `to`, cut into the largest pieces that divide the lanes of both.
pub fn regroup(b: &mut Builder, to: Type, x: Value) -> Value {
    let mut width = to.bits();
    let mut other = b.ty(x).bits();
    while other != 0 {
        (width, other) = (other, width % other);
    }
    if width < to.bits().min(b.ty(x).bits()) && to.total_bits() > 128 {
        return regroup_through_words(b, to, x);
    }
    let mut pieces = Vec::new();
    for lane in b.lanes(x) {
        let lane = b.to_bits(lane);
        pieces.extend(if b.ty(lane).bits() == width { vec![lane] } else { wide::words(b, Type::int(width), lane) });
    }
    let join = |pieces: &[Value]| {
        let lane = if let [whole] = pieces { *whole } else { wide::join(b, pieces) };
        b.reinterpret(to.element(), lane)
    };
    let lanes: Vec<Value> = pieces.chunks((to.bits() / width) as usize).map(join).collect();
    if to.is_vector() { b.build_vector(&lanes) } else { lanes[0] }
}

/// The same for two long vectors whose lanes do not nest, where those pieces could be single bits.
fn regroup_through_words(b: &mut Builder, to: Type, x: Value) -> Value {
    let lanes: Vec<Value> = b.lanes(x).into_iter().map(|lane| b.to_bits(lane)).collect();
    let words = packing::pack(b, &lanes, Type::I64);
    let lanes = packing::unpack(b, &words, to.element().as_int(), to.lanes());
    let lanes: Vec<Value> = lanes.into_iter().map(|lane| b.reinterpret(to.element(), lane)).collect();
    b.build_vector(&lanes)
}
