//! An access at clang's offset, as pieces at HLSL's offsets.
//!
//! Where each variable part of the offset is the index of one array, the pieces follow from the type. Otherwise the
//! shader works them out when it runs, one scalar at a time.

use super::{Array, Doubt, Field, Form, Layout};
use crate::Sum;
use gisel::IntPredicate::Ult;
use gisel::optimize::assemble;
use gisel::{Builder, Type, Value, emit};

/// Bytes of an access that stay together. Padding is in no piece.
pub struct Piece {
    /// Where they start in the access.
    pub start: i64,
    pub bytes: i64,
    pub to: Sum,
    /// Whether they are no padding, if only the running shader can tell.
    is_data: Option<Value>,
}

enum Obstacle {
    /// A term of the offset is no index that stays inside one array.
    Roams,
    Doubt(Doubt),
}

/// An access, as a part of the type sees it.
#[derive(Clone)]
struct Access {
    /// Where it starts in that part, which may be before it.
    at: i64,
    bytes: i64,
    /// The terms that the arrays around that part have not taken.
    terms: Vec<(Value, i64)>,
    /// Where HLSL has that part.
    to: Sum,
}

impl Access {
    fn inside(&self, from: i64, to: i64) -> Access {
        Access { at: self.at - from, to: self.to.plus(to), ..self.clone() }
    }

    /// What an access to padding comes to.
    fn misses(&self) -> Result<(), Obstacle> {
        if self.terms.is_empty() { Ok(()) } else { Err(Obstacle::Roams) }
    }
}

impl Piece {
    /// All of an access that no layout moves.
    pub fn whole(bytes: i64, to: Sum) -> Piece {
        Piece { start: 0, bytes, to, is_data: None }
    }

    /// The scalars and vectors that it takes to move this part of a `ty`, each with its offset in the piece.
    fn types(&self, ty: Type) -> Vec<(i64, Type)> {
        let lane = ty.element();
        let size = i64::from(ty.element().bytes());
        if self.bytes == i64::from(ty.bytes()) {
            vec![(0, ty)]
        } else if lane.bits().is_multiple_of(8) && self.start % size == 0 && self.bytes % size == 0 {
            vec![(0, if self.bytes == size { lane } else { lane.vector((self.bytes / size) as u32) })]
        } else {
            let step = 1 << (self.bytes | 4).trailing_zeros();
            (0..self.bytes).step_by(step).map(|at| (at, Type::int(8 * step as u32))).collect()
        }
    }
}

/// The `ty` that `pieces` hold, each part of which `load` reads.
pub fn read(b: &mut Builder, ty: Type, pieces: &[Piece], load: impl Fn(&mut Builder, Type, &Sum) -> Value) -> Value {
    let mut values = Vec::new();
    for piece in pieces {
        for (at, part) in piece.types(ty) {
            values.push((piece.start + at, load(b, part, &piece.to.plus(at))));
        }
    }
    assemble(b, ty, 0, &values)
}

/// Writes `value` to `pieces`, each part of it by `store`. This may split the block.
pub fn write(b: &mut Builder, value: Value, pieces: &[Piece], store: impl Fn(&mut Builder, Value, &Sum)) {
    for piece in pieces {
        let tail = piece.is_data.map(|is_data| {
            let tail = b.split();
            let body = b.new_block();
            b.brcond(is_data, body, tail);
            b.switch_to(body);
            tail
        });
        for (at, part) in piece.types(b.ty(value)) {
            let bits = assemble(b, part, piece.start + at, &[(0, value)]);
            store(b, bits, &piece.to.plus(at));
        }
        if let Some(tail) = tail {
            b.br(tail);
            match b.function().first(tail) {
                Some(first) => b.before(tail, first),
                None => b.switch_to(tail),
            }
        }
    }
}

impl Layout {
    /// The pieces of the `bytes` bytes at `offset`. With `roams`, the terms of `offset` need not be indices.
    pub fn pieces(&self, b: &mut Builder, offset: &Sum, bytes: i64, roams: bool) -> Result<Vec<Piece>, Doubt> {
        let mut pieces = Vec::new();
        let access = Access { at: offset.constant, bytes, terms: offset.terms.clone(), to: Sum::default() };
        let found =
            if roams && !offset.terms.is_empty() { Err(Obstacle::Roams) } else { self.walk(access, &mut pieces) };
        match found {
            Ok(()) => Ok(pieces),
            Err(Obstacle::Doubt(doubt)) => Err(doubt),
            Err(Obstacle::Roams) => {
                let step = self.unit.min(1 << bytes.trailing_zeros());
                let piece = |start| {
                    let from = offset.plus(start).value(b);
                    let (to, is_data) = self.translate(b, from)?;
                    let steps = emit!(b, select(is_data, lshr(to, step.ilog2()), 0));
                    let to = Sum { constant: 0, terms: vec![(steps, step)] };
                    Ok(Piece { start, bytes: step, to, is_data: Some(is_data) })
                };
                (0..bytes).step_by(step as usize).map(piece).collect()
            }
        }
    }

    fn walk(&self, access: Access, pieces: &mut Vec<Piece>) -> Result<(), Obstacle> {
        let low = access.at.max(0);
        let high = (access.at + access.bytes).min(self.span);
        if low >= high {
            return access.misses();
        }
        match &self.form {
            Form::Scalar => {
                access.misses()?;
                let start = low - access.at;
                let to = access.to.plus(low);
                let continues = |last: &&mut Piece| {
                    let follows = last.start + last.bytes == start && last.to.constant + last.bytes == to.constant;
                    follows && last.to.terms == to.terms
                };
                match pieces.last_mut().filter(continues) {
                    Some(last) => last.bytes += high - low,
                    None => pieces.push(Piece { start, bytes: high - low, to, is_data: None }),
                }
                Ok(())
            }
            Form::Array(array) => {
                let access = self.take_indices(array, access)?;
                let mut indices = low / array.from_stride..=(high - 1) / array.from_stride;
                indices.try_for_each(|at| {
                    array.element.walk(access.inside(at * array.from_stride, at * array.stride), pieces)
                })
            }
            Form::Struct(fields) => {
                let first = fields.partition_point(|field| field.end() <= low);
                let met = &fields[first..first + fields[first..].partition_point(|field| field.from < high)];
                match met {
                    [only] if !has_rival(fields, only, &access) => {}
                    _ => access.misses()?,
                }
                met.iter().try_for_each(|field| field.layout.walk(access.inside(field.from, field.to), pieces))
            }
            Form::Misnumbered(fields) => {
                pieces.extend(only_reading(fields, &access).map_err(Obstacle::Doubt)?);
                Ok(())
            }
            Form::Unknown(doubt) => Err(Obstacle::Doubt(*doubt)),
        }
    }

    /// Moves the terms that count the elements of `array`, which is this layout's, to HLSL's stride.
    fn take_indices(&self, array: &Array, mut access: Access) -> Result<Access, Obstacle> {
        let inside = 0..self.span;
        for (index, stride) in access.terms.extract_if(.., |term| term.1 % array.from_stride == 0) {
            // The optimizer also picks between two fields by a term, which is 0 or 1.
            if !inside.contains(&access.at) || !inside.contains(&(access.at + stride)) {
                return Err(Obstacle::Roams);
            }
            access.to.add_term(index, stride / array.from_stride * array.stride);
        }
        if array.is_flat {
            access.misses()?;
        }
        Ok(access)
    }

    /// Whether a term of `stride` could count the elements of an array in this layout.
    fn is_indexed_by(&self, stride: i64) -> bool {
        match &self.form {
            _ if stride.abs() >= self.span => false,
            Form::Scalar => false,
            Form::Array(array) => stride % array.from_stride == 0 || array.element.is_indexed_by(stride),
            Form::Struct(fields) | Form::Misnumbered(fields) => {
                fields.iter().any(|field| field.layout.is_indexed_by(stride))
            }
            Form::Unknown(_) => true,
        }
    }

    /// Computes HLSL's offset for clang's offset `from`, and whether that is inside a scalar.
    fn translate(&self, b: &mut Builder, from: Value) -> Result<(Value, Value), Doubt> {
        match &self.form {
            Form::Misnumbered(_) => Err(Doubt::Misnumbered),
            Form::Unknown(doubt) => Err(*doubt),
            Form::Array(array) if !self.is_dense && self.span > 0 => {
                let whole = Sum { constant: 0, terms: vec![(from, 1)] };
                let index = whole.quotient(b, array.from_stride);
                let rest = whole.remainder(b, array.from_stride);
                let (inner, is_data) = array.element.translate(b, rest)?;
                Ok(emit!(b, (add(mul(index, array.stride), inner), and(is_data, icmp(Ult, index, array.count)))))
            }
            Form::Struct(fields) if !self.is_dense => {
                let mut to = b.int(Type::I32, 0);
                let mut is_data = b.int(Type::I1, 0);
                for field in fields {
                    let rest = b.sub(from, field.from);
                    let (inner, is_here) = field.layout.translate(b, rest)?;
                    to = emit!(b, select(is_here, add(inner, field.to), to));
                    is_data = b.or(is_here, is_data);
                }
                Ok((to, is_data))
            }
            _ => Ok((from, b.icmp(Ult, from, self.span))),
        }
    }
}

/// Whether a term of `access` could be an index into another of `fields` than `field`. The optimizer moves what is
/// subtracted from an index into the constant part of the offset, which then points at another field.
fn has_rival(fields: &[Field], field: &Field, access: &Access) -> bool {
    let mut others = fields.iter().filter(|other| other.to != field.to);
    !access.terms.is_empty() && others.any(|other| access.terms.iter().any(|term| other.layout.is_indexed_by(term.1)))
}

/// The pieces of `access`, if just one of the overlapping `fields` holds all of it.
fn only_reading(fields: &[Field], access: &Access) -> Result<Vec<Piece>, Doubt> {
    let mut found = None;
    for field in fields.iter().filter(|field| field.from <= access.at && access.at + access.bytes <= field.end()) {
        let mut pieces = Vec::new();
        match field.layout.walk(access.inside(field.from, field.to), &mut pieces) {
            Err(Obstacle::Doubt(doubt)) => return Err(doubt),
            Err(Obstacle::Roams) if access.terms.iter().all(|term| !field.layout.is_indexed_by(term.1)) => {}
            Ok(()) if pieces.iter().map(|piece| piece.bytes).sum::<i64>() < access.bytes => {}
            Ok(()) if found.is_none() && !has_rival(fields, field, access) => found = Some(pieces),
            _ => return Err(Doubt::Misnumbered),
        }
    }
    found.ok_or(Doubt::Misnumbered)
}
