//! Copies and fills of any size that call no routine. A long one is a loop, so the code stays short.

use super::access::pieces;
use crate::IntPredicate::{Eq, Ugt};
use crate::generic::G_MEMCPY_INLINE;
use crate::{Align, Attributes, Builder, Inst, Type, Value, emit};

/// The most values that an inline copy moves without a loop.
const UNROLLED_UNITS: u32 = 8;

/// `G_MEMCPY_INLINE` and `G_MEMSET_INLINE` for a target with unaligned 16-byte vectors.
pub fn in_vectors(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let (to, source, size) = G_MEMCPY_INLINE::operands(b.function(), inst, false);
    let has_vectors = !b.function().attributes.contains(Attributes::NOIMPLICITFLOAT);
    in_units(b, to, source, size, if has_vectors { Type::I64.vector(2) } else { Type::I64 });
}

/// Copies from the address `source`, or fills with the byte `source`, in a loop over `unit`: i64, or a vector of it.
#[doc(hidden)]
pub fn in_units(b: &mut Builder, to: Value, source: Value, size: Value, unit: Type) {
    let source = match b.function().count_constant(source).map(|byte| i64::from_le_bytes([byte as u8; 8])) {
        _ if b.ty(source).is_pointer() => Source::Address(source),
        Some(pattern) => Source::Pattern { word: b.int(Type::I64, pattern), unit: b.int(unit, pattern) },
        None => {
            let word = emit!(b, mul(zext(Type::I64, source), i64::from_le_bytes([1; 8])));
            Source::Pattern { word, unit: b.splat(unit, word) }
        }
    };
    let block = Transfer { to, source };
    let Some(size) = b.function().count_constant(size) else {
        let size = b.resize(Type::I64, size, false);
        let rest = b.and(size, unit.bytes() - 1);
        let whole = b.sub(size, rest);
        block.or_spare(b, whole, unit).repeat(b, whole, unit);
        return block.advanced(b, whole).or_spare(b, rest, Type::I8).repeat(b, rest, Type::I8);
    };
    let whole = size - size % unit.bytes();
    let looped = if whole / unit.bytes() > UNROLLED_UNITS { whole } else { 0 };
    if looped > 0 {
        let looped = b.int(Type::I64, looped.into());
        block.repeat(b, looped, unit);
    }
    let units = (looped..whole).step_by(unit.bytes() as usize);
    let rest = pieces(size - whole, 8).map(|(at, ty)| (whole + at, ty));
    for (at, ty) in units.map(|at| (at, unit)).chain(rest) {
        let at = b.int(Type::I64, at.into());
        block.advanced(b, at).once(b, ty);
    }
}

#[derive(Clone, Copy)]
enum Source {
    Address(Value),
    /// An i64 and a unit that have the same value in each byte.
    Pattern {
        word: Value,
        unit: Value,
    },
}

/// Where a copy or a fill stands.
#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    source: Source,
}

impl Transfer {
    fn map_addresses(self, b: &mut Builder, change: impl Fn(&mut Builder, Value) -> Value) -> Transfer {
        let source =
            if let Source::Address(from) = self.source { Source::Address(change(b, from)) } else { self.source };
        Transfer { to: change(b, self.to), source }
    }

    fn advanced(self, b: &mut Builder, bytes: Value) -> Transfer {
        self.map_addresses(b, |b, address| b.ptr_add(address, bytes))
    }

    /// A loop runs at least once, so one that has no bytes to move works on a spare slot.
    fn or_spare(self, b: &mut Builder, size: Value, unit: Type) -> Transfer {
        let is_empty = b.icmp(Eq, size, 0);
        let spare = b.stack_slot(unit);
        self.map_addresses(b, |b, address| b.select(is_empty, spare, address))
    }

    fn once(self, b: &mut Builder, ty: Type) {
        let value = match self.source {
            Source::Address(from) => b.load(ty, from, Align::ONE),
            Source::Pattern { unit, .. } if b.ty(unit) == ty => unit,
            Source::Pattern { word, .. } => b.resize(ty, word, false),
        };
        b.store(value, self.to, Align::ONE);
    }

    fn repeat(self, b: &mut Builder, size: Value, unit: Type) {
        let start = b.int(Type::I64, 0);
        b.repeat(&[start], |b, done| {
            self.advanced(b, done[0]).once(b, unit);
            let done = b.add(done[0], unit.bytes());
            (b.icmp(Ugt, size, done), vec![done])
        });
    }
}
