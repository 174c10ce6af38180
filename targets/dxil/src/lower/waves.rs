//! The scans and the clustered reductions that DXIL has no operation for.

use gisel::IntPredicate::{Eq, Ne, Ule, Ult};
use gisel::*;
use gisel_shader::opcodes::*;

pub fn fold(b: &mut Builder, inst: Inst, ty: Type, results: &mut Vec<Value>) {
    let (x, how, scan, cluster) = G_WAVE_FOLD::operands(b.function(), inst, false);
    if scan == Scan::Inclusive && how <= Fold::Product {
        let below = b.wave_fold(x, how, Scan::Exclusive, 0);
        return results.push(combine(b, how, below, x));
    }
    // Every active lane takes each round, so each can read any other.
    let own = b.lane_index();
    let count = b.lane_count();
    let active = emit!(b, wave_ballot(int(Type::I1, 1)));
    let start = [b.int(Type::I32, 0), identity(b, how, ty)];
    let last = b.repeat(&start, |b, state| {
        let (lane, so_far) = (state[0], state[1]);
        let word = emit!(b, extract_vector_elt(active, lshr(lane, 5)));
        let is_active = emit!(b, icmp(Ne, and(lshr(word, and(lane, 31)), 1), 0));
        let counts = match scan {
            Scan::Inclusive => b.icmp(Ule, lane, own),
            Scan::Exclusive => b.icmp(Ult, lane, own),
            _ => emit!(b, icmp(Eq, and(xor(lane, own), cluster.wrapping_neg()), 0)),
        };
        let other = b.wave_read(x, lane);
        let with_other = combine(b, how, so_far, other);
        let next = b.add(lane, 1);
        (b.icmp(Ult, next, count), vec![next, emit!(b, select(and(is_active, counts), with_other, so_far))])
    });
    results.push(last[1]);
}

fn combine(b: &mut Builder, how: Fold, x: Value, y: Value) -> Value {
    match (how, b.ty(x).is_float()) {
        (Fold::Sum, true) => b.fadd(x, y),
        (Fold::Sum, _) => b.add(x, y),
        (Fold::Product, true) => b.fmul(x, y),
        (Fold::Product, _) => b.mul(x, y),
        (Fold::Min, true) => b.fminnum(x, y),
        (Fold::Min, _) => b.smin(x, y),
        (Fold::Max, true) => b.fmaxnum(x, y),
        (Fold::Max, _) => b.smax(x, y),
        (Fold::Umin, _) => b.umin(x, y),
        (Fold::Umax, _) => b.umax(x, y),
        (Fold::And, _) => b.and(x, y),
        (Fold::Or, _) => b.or(x, y),
        _ => b.xor(x, y),
    }
}

fn identity(b: &mut Builder, how: Fold, ty: Type) -> Value {
    let greatest = i64::MAX >> (64 - ty.bits().min(64));
    match (how, ty.is_float()) {
        (Fold::Product, _) => 1.into_value(b, ty),
        (Fold::Min, true) => b.float(ty, f64::INFINITY),
        (Fold::Max, true) => b.float(ty, f64::NEG_INFINITY),
        (Fold::Min, _) => b.int(ty, greatest),
        (Fold::Max, _) => b.int(ty, !greatest),
        (Fold::Umin | Fold::And, _) => b.int(ty, -1),
        _ => b.int(ty, 0),
    }
}
