//! Values as the bytes that memory would hold, which is how a load of one type reads stores of others.

use gisel::*;

const WORDS: Type = Type::I32.vector(2);

/// The value of type `ty` that lies at `start`, if each of `pieces` lies at its offset and the other bytes are zero.
///
/// An f64 goes through two words, so no 64-bit integer appears that was not there.
pub fn assemble(b: &mut Builder, ty: Type, start: i64, pieces: &[(i64, Value)]) -> Value {
    let overlaps = |at: i64, piece: Type| at < start + i64::from(ty.bytes()) && start < at + i64::from(piece.bytes());
    let mut pending: Vec<(i64, Value)> =
        pieces.iter().copied().filter(|piece| overlaps(piece.0, b.ty(piece.1))).collect();
    match pending[..] {
        [(at, whole)] if at == start && b.ty(whole).is_pointer() && ty.is_pointer() && b.ty(whole) != ty => {
            return b.addrspace_cast(ty, whole);
        }
        [(at, whole)] if at == start && b.ty(whole).total_bits() == ty.total_bits() => return b.reinterpret(ty, whole),
        _ if ty.is_vector() && ty.bits().is_multiple_of(8) => {
            let lane = |at| assemble(b, ty.element(), start + i64::from(at * ty.bits() / 8), &pending);
            let lanes: Vec<Value> = (0..ty.lanes()).map(lane).collect();
            return b.build_vector(&lanes);
        }
        _ => {}
    }
    let (work, mut all) = (Type::int(ty.total_bits().max(32)), None);
    let mut scalars = Vec::new();
    while let Some((at, piece)) = pending.pop() {
        let own = b.ty(piece);
        if own.is_vector() && own.bits().is_multiple_of(8) {
            let lanes = (0..own.lanes()).map(|lane| (lane, at + i64::from(lane * own.bits() / 8)));
            pending.extend(
                lanes.filter(|lane| overlaps(lane.1, own.element())).map(|(lane, at)| (at, b.lane(piece, lane))),
            );
        } else if own == Type::F64 && (at, ty.total_bits()) != (start, 64) {
            pending.push((at, b.bitcast(WORDS, piece)));
        } else {
            scalars.push((at, piece));
        }
    }
    match scalars[..] {
        [(at, whole)] if at == start && b.ty(whole).total_bits() == ty.total_bits() => return b.reinterpret(ty, whole),
        _ if ty == Type::F64 => return emit!(b, bitcast(ty, self::assemble(WORDS, start, &scalars))),
        _ => {}
    }
    for (at, piece) in scalars {
        let bits = b.reinterpret(Type::int(b.ty(piece).total_bits()), piece);
        let placed = match 8 * (at - start) {
            0 => b.resize(work, bits, false),
            up @ 1.. => emit!(b, shl(resize(work, bits, false), up)),
            down => emit!(b, resize(work, lshr(bits, -down), false)),
        };
        all = Some(all.map_or(placed, |all| b.or(all, placed)));
    }
    let all = all.unwrap_or_else(|| b.int(work, 0));
    emit!(b, reinterpret(ty, resize(Type::int(ty.total_bits()), all, false)))
}

/// The scalars and vectors of `ty` that lie whole between `start` and `end`, in order. An array of no elements is endless.
pub(crate) fn leaves(ty: &DataType, start: u64, end: u64) -> Vec<(u64, Type)> {
    let (mut found, mut pending) = (Vec::new(), vec![(0u64, ty)]);
    while let Some((at, ty)) = pending.pop() {
        match &ty.shape {
            Shape::Value(leaf) => {
                found.extend((at >= start && at + u64::from(leaf.bytes()) <= end).then_some((at, *leaf)))
            }
            Shape::Array(element, count) if element.size > 0 => {
                let last = end.saturating_sub(at).div_ceil(element.size).min(if *count == 0 && at == 0 {
                    u64::MAX
                } else {
                    *count
                });
                pending.extend(
                    (start.saturating_sub(at) / element.size..last)
                        .map(|index| (at + index * element.size, &**element)),
                );
            }
            Shape::Array(..) => {}
            Shape::Struct(fields) => {
                let inside = |&(at, field): &(u64, &DataType)| {
                    field.size > 0 && at < end && at.saturating_add(field.size) > start
                };
                pending.extend(fields.iter().map(|field| (at.saturating_add(field.0), &field.1)).filter(inside));
            }
        }
    }
    found.sort_by_key(|leaf| leaf.0);
    found
}
