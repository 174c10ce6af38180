//! Accesses to buffers, cut into what one operation of DXIL moves: up to four lanes inside one element, or one row.

use super::*;
use gisel::optimize::assemble;
use gisel_shader::Sum;

const WORD: i64 = 4;
const ROW: i64 = 16;

/// A place in a buffer.
struct Place {
    binding: Binding,
    handle: Value,
    element: Value,
    offset: Sum,
    align: Align,
    /// Whether an access from here may run into the next element, at a point that is not known.
    is_loose: bool,
}

/// Lanes that one operation moves, `start` bytes into an access.
struct Run {
    start: i64,
    lane: Type,
    count: u32,
    /// Whether DXIL has no access of this size, so that the lane is a part of a word.
    is_partial: bool,
}

impl Place {
    /// The place that the operands of `inst` name from `at` on, if it is in a resource.
    fn of(r: &Rewriter, b: &mut Builder, inst: Inst, at: usize, align: Align) -> Option<Place> {
        let &[variable, which, element, offset, ..] = &b.function().operands(inst)[at..] else { return None };
        Place::new(r, b, SymbolId::read(variable), [which, element, offset].map(Value::read), align)
    }

    fn new(
        r: &Rewriter,
        b: &mut Builder,
        variable: SymbolId,
        [which, element, offset]: [Value; 3],
        align: Align,
    ) -> Option<Place> {
        let (binding, handle) = r.handle(b, variable, Some(which))?;
        let function = b.function();
        // A pointer that was never tied to an element has a remainder as its offset.
        let is_remainder = |inst| [generic::G_AND, generic::G_UREM].contains(&function.opcode(inst));
        let is_loose = function.definition(offset).is_some_and(is_remainder);
        let offset = Sum::of(function, offset);
        // clang claims the alignment of the type, which a packed element may not have.
        let known = offset.alignment(function);
        let align =
            if offset.terms.is_empty() { known } else { align.max(known) }.at(binding.stride().unwrap_or(0).into());
        Some(Place { binding, handle, element, offset, align, is_loose })
    }

    /// DXIL's two coordinates for the offset `here`.
    fn coordinates(&self, b: &mut Builder, here: &Sum) -> (Value, Value) {
        match self.binding.stride().map(i64::from) {
            Some(stride) if self.is_loose || here.terms.is_empty() && here.constant >= stride => {
                (emit!(b, add(self.element, here.quotient(b, stride))), here.remainder(b, stride))
            }
            Some(_) => (self.element, here.value(b)),
            None if self.binding.texel.is_some() => (self.element, b.unused(Type::I32)),
            None => (here.value(b), b.unused(Type::I32)),
        }
    }

    fn runs(&self, features: Features, ty: Type, is_read: bool) -> Vec<Run> {
        let own = ty.element();
        let bytes = i64::from(ty.bytes());
        let is_raw = self.binding.is_raw();
        let has_64 = !is_raw || features.contains(SM6_3);
        let is_native = |lane: Type| match lane {
            Type::I16 | Type::F16 => features.contains(NATIVE16),
            Type::I64 => has_64 && features.contains(INT64),
            _ => lane == Type::I32 || lane == Type::F32 || lane == Type::F64 && has_64,
        };
        let mut runs = Vec::new();
        let mut start = 0;
        while start < bytes {
            let align = self.align.at(start as u64);
            let left = bytes - start;
            let fits = |&lane: &Type| {
                align >= Align::of(lane) && (left >= lane.bytes().into() || is_read && lane == Type::I32)
            };
            let own = Some(own).filter(|own| start % i64::from(own.bytes()) == 0 && self.align >= Align::of(*own));
            let whole = own.into_iter().chain([Type::I32, Type::I16]).filter(fits).find(|&lane| is_native(lane));
            let lane = whole.unwrap_or(if fits(&Type::I16) { Type::I16 } else { Type::I8 });
            let room = match self.binding.stride().map(i64::from) {
                _ if whole.is_none() || !is_raw || self.is_loose => 0,
                Some(stride) if self.offset.terms.is_empty() => {
                    stride - (self.offset.constant + start).rem_euclid(stride)
                }
                _ => left,
            };
            let count = (left.min(room) as u32 / lane.bytes()).clamp(1, 4);
            runs.push(Run { start, lane, count, is_partial: whole.is_none() });
            start += i64::from(count * lane.bytes());
        }
        runs
    }

    /// The start of the word that holds the byte at `here`, and how many bits into the word that byte is.
    fn word(&self, b: &mut Builder, here: &Sum) -> Result<(Sum, Value)> {
        if self.binding.stride().is_some_and(|stride| !stride.is_multiple_of(WORD as u32)) {
            return Err(Error::unsupported(
                "DXIL cannot reach single bytes of a buffer whose elements are not whole words",
            ));
        } else if here.step() % WORD == 0 {
            let inside = here.constant.rem_euclid(WORD);
            return Ok((here.plus(-inside), b.int(Type::I32, 8 * inside)));
        }
        let start = Sum { constant: 0, terms: vec![(here.quotient(b, WORD), WORD)] };
        Ok((start, emit!(b, shl(here.remainder(b, WORD), 3))))
    }

    /// The record of one load, and its lanes.
    fn load(&self, b: &mut Builder, here: &Sum, lane: Type, count: u32) -> Result<(Value, Vec<Value>)> {
        if self.binding.is_raw() {
            let (index, offset) = self.coordinates(b, here);
            let record = b.raw_load(self.handle, index, offset, (1 << count) - 1, scalar(lane)?);
            return Ok((record, fields(b, lane, record, count)));
        }
        let size = i64::from(lane.bytes());
        let row = here.quotient(b, ROW);
        let record = b.row_load(self.handle, row, scalar(lane)?);
        if here.step() % ROW == 0 {
            return Ok((record, vec![b.field(lane, record, (here.constant.rem_euclid(ROW) / size) as u8)]));
        }
        let lanes = fields(b, lane, record, (ROW / size) as u32);
        Ok((
            record,
            vec![emit!(b, extract_vector_elt(build_vector(&lanes), lshr(here.remainder(b, ROW), size.ilog2())))],
        ))
    }

    /// The `ty` that lies here, and the records of the loads that it takes.
    fn read(&self, b: &mut Builder, features: Features, ty: Type) -> Result<(Value, Vec<Value>)> {
        let mut records = Vec::new();
        let mut pieces = Vec::new();
        let mut add = |record, start: i64, lane: Type, lanes: Vec<Value>| {
            records.push(record);
            pieces.extend((start..).step_by(lane.bytes() as usize).zip(lanes));
        };
        if let Some(texel) = self.binding.texel {
            let record = b.typed_load(self.handle, self.element, scalar(texel.element())?);
            add(record, 0, texel.element(), fields(b, texel.element(), record, texel.lanes()));
        }
        for Run { start, lane, count, is_partial } in
            self.runs(features, ty, true).into_iter().filter(|_| self.binding.texel.is_none())
        {
            let here = self.offset.plus(start);
            if is_partial {
                let (word, shift) = self.word(b, &here)?;
                let (record, word) = self.load(b, &word, Type::I32, 1)?;
                add(record, start, lane, vec![emit!(b, trunc(lane, lshr(word[0], shift)))]);
            } else {
                let (record, lanes) = self.load(b, &here, lane, count)?;
                add(record, start, lane, lanes);
            }
        }
        Ok((assemble(b, ty, 0, &pieces), records))
    }
}

pub fn read(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable, which, element, offset, align) = G_READ::operands(b.function(), inst, false);
    let [ty, _] = b.function().type_parameters(inst);
    let Some(place) = Place::of(r, b, inst, 0, align) else {
        let is_widened = ty == Type::I16 && !r.features.contains(NATIVE16);
        return Ok(
            is_widened.then(|| vec![emit!(b, trunc(ty, read(Type::I32, variable, which, element, offset, align)))])
        );
    };
    Ok(Some(vec![place.read(b, r.features, ty)?.0]))
}

pub fn checked_read(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (length, element, offset) = G_CHECKED_READ::operands(b.function(), inst, false);
    let [ty, _] = b.function().type_parameters(inst);
    let buffer = b.function().definition(length).filter(|&inst| b.function().opcode(inst) == G_LENGTH);
    let place = buffer.and_then(|buffer| {
        let (variable, which) = G_LENGTH::operands(b.function(), buffer, false);
        Place::new(r, b, variable, [which, element, offset], Align::of(ty.element()))
    });
    let place = place.ok_or_else(|| Error::unsupported("a load with a status needs a buffer that no branch picks"))?;
    let (value, records) = place.read(b, r.features, ty)?;
    let truth = b.int(Type::I1, 1);
    Ok(Some(vec![value, records.into_iter().fold(truth, |all, record| emit!(b, and(is_mapped(record), all)))]))
}

pub fn write(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (value, variable, which, element, offset, align) = G_WRITE::operands(b.function(), inst, false);
    let Some(place) = Place::of(r, b, inst, 1, align) else {
        let is_widened = b.ty(value) == Type::I16 && !r.features.contains(NATIVE16);
        return Ok(is_widened.then(|| {
            emit!(b, write(anyext(Type::I32, value), variable, which, element, offset, align));
            Vec::new()
        }));
    };
    let piece = |b: &mut Builder, lane: Type, start: i64, at: u32| {
        assemble(b, lane, start + i64::from(at * lane.bytes()), &[(0, value)])
    };
    if let Some(texel) = place.binding.texel {
        let lanes: Vec<Value> = (0..texel.lanes()).map(|at| piece(b, texel.element(), 0, at)).collect();
        let [x, y, z, w] = std::array::from_fn(|at| lanes[at % lanes.len()]);
        b.typed_store(x, y, z, w, place.handle, element);
        return Ok(Some(Vec::new()));
    }
    for Run { start, lane, count, is_partial } in place.runs(r.features, b.ty(value), false) {
        let here = place.offset.plus(start);
        if is_partial {
            // Other invocations may write the rest of the word meanwhile.
            let (word, shift) = place.word(b, &here)?;
            let new = piece(b, lane, start, 0);
            let (index, offset) = place.coordinates(b, &word);
            let ones = b.int(Type::I32, (1 << lane.bits()) - 1);
            emit!(b, buffer_update(AtomicOp::And, place.handle, index, offset, not(shl(ones, shift))));
            emit!(b, buffer_update(AtomicOp::Or, place.handle, index, offset, shl(zext(Type::I32, new), shift)));
        } else {
            let [x, y, z, w] =
                [0, 1, 2, 3].map(|at| if at < count { piece(b, lane, start, at) } else { b.unused(lane) });
            let (index, offset) = place.coordinates(b, &here);
            b.raw_store(x, y, z, w, place.handle, index, offset, (1 << count) - 1);
        }
    }
    Ok(Some(Vec::new()))
}

/// The handle and the coordinates of the atomic access `inst`, if it is in a resource.
fn atomic(r: &Rewriter, b: &mut Builder, inst: Inst, at: usize) -> Result<Option<(Value, Value, Value)>> {
    let [ty, _] = b.function().type_parameters(inst);
    if ty != Type::I32 && !(ty == Type::I64 && r.features.contains(SM6_6)) {
        let error = Error::unsupported(format!("shader model 6.{} has no atomics on {ty}", r.features.model()));
        return Err(error.with_help("DXIL has them on i32, and from shader model 6.6 on i64"));
    }
    Ok(Place::of(r, b, inst, at, Align::of(ty)).map(|place| {
        let (index, offset) = place.coordinates(b, &place.offset);
        (place.handle, index, offset)
    }))
}

pub fn update(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (op, variable, which, element, offset, value, _) = G_UPDATE::operands(b.function(), inst, false);
    let (op, value) = if op == AtomicOp::Sub { (AtomicOp::Add, b.neg(value)) } else { (op, value) };
    Ok(Some(vec![match atomic(r, b, inst, 1)? {
        Some((handle, index, offset)) => b.buffer_update(op, handle, index, offset, value),
        None => b.update(op, variable, which, element, offset, value, Ordering::Relaxed),
    }]))
}

pub fn exchange(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable, which, element, offset, expected, new, _) = G_EXCHANGE::operands(b.function(), inst, false);
    Ok(Some(vec![match atomic(r, b, inst, 0)? {
        Some((handle, index, offset)) => b.buffer_exchange(handle, index, offset, expected, new),
        None => b.exchange(variable, which, element, offset, expected, new, Ordering::Relaxed),
    }]))
}

pub fn length(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable, which) = G_LENGTH::operands(b.function(), inst, false);
    let (_, handle) = r.handle(b, variable, Some(which)).ok_or_else(|| r.refuse(variable, "is no buffer"))?;
    Ok(Some(vec![emit!(b, field(Type::I32, dimensions(handle), 0))]))
}

pub fn count(r: &mut Rewriter, b: &mut Builder, inst: Inst) -> Replacement {
    let (variable, which, delta) = G_COUNT::operands(b.function(), inst, false);
    let found = r
        .handle(b, variable, Some(which))
        .filter(|own| own.0.resource.kind == ResourceKind::Structured && own.0.resource.writable);
    let (_, handle) =
        found.ok_or_else(|| r.refuse(variable, "has no counter, since it is not a writable structured buffer"))?;
    if *r.counters.entry(variable).or_insert(delta) != delta {
        return Err(
            r.refuse(variable, "has its counter both raised and lowered, and DXIL allows a shader only one of them")
        );
    }
    Ok(Some(vec![b.buffer_count(handle, delta)]))
}
