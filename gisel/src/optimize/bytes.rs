//! Values as the bytes that memory would hold, which is how a load of one type reads stores of others.

use crate::{Builder, Type, Value, emit};

const WORDS: Type = Type::I32.vector(2);

/// The value of type `ty` that lies at `start`, if each of `pieces` lies at its offset and the other bytes are zero.
///
/// An f64 goes through two words, so that a target without 64-bit integers is not given any.
pub fn assemble(b: &mut Builder, ty: Type, start: i64, pieces: &[(i64, Value)]) -> Value {
    let overlaps = |at: i64, piece: Type| at < start + i64::from(ty.bytes()) && start < at + i64::from(piece.bytes());
    if let Some(&(_, whole)) = pieces.iter().find(|piece| piece.0 == start && b.ty(piece.1) == ty) {
        return whole;
    }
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
    let mut scalars = Vec::new();
    while let Some((at, piece)) = pending.pop() {
        let own = b.ty(piece);
        if own.is_vector() && own.bits().is_multiple_of(8) {
            for lane in 0..own.lanes() {
                let at = at + i64::from(lane * own.bits() / 8);
                if overlaps(at, own.element()) {
                    pending.push((at, b.lane(piece, lane)));
                }
            }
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
    let work = Type::int(ty.total_bits().max(32));
    let mut all = None;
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
