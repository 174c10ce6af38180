//! Block copies and masked accesses, as plain loads and stores.

use crate::generic::{G_MEMCPY, G_MEMSET};
use crate::{Align, Attributes, Builder, Error, Flags, Inst, Type, Value, emit};

/// The most bytes that are copied or set without a call.
const INLINE_LIMIT: u32 = 64;
/// The bytes of the widest integer, and of the vector, that one access moves.
const WORD: u32 = 8;
const VECTOR: u32 = 16;

impl Builder<'_> {
    /// `address` moved by a constant number of bytes.
    #[inline]
    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 { address } else { emit!(self, ptr_add(address, int(self.ty(address).as_int(), bytes))) }
    }
}

/// Cuts `size` bytes into integers of at most `word` bytes, largest first, each with its offset.
pub(crate) fn pieces(size: u32, word: u32) -> impl Iterator<Item = (u32, Type)> {
    let piece = move |at: u32| (at < size).then(|| (at, Type::int(8 << (size - at).min(word).ilog2())));
    std::iter::successors(piece(0), move |&(at, ty)| piece(at + ty.bytes()))
}

fn inline_size(b: &Builder, size: Value) -> Option<u32> {
    b.function().count_constant(size).filter(|&size| size <= INLINE_LIMIT)
}

pub(crate) fn copy(b: &mut Builder, routine: &'static str, to: Value, from: Value, size: Value) {
    let Some(size) = inline_size(b, size) else {
        emit!(b, libcall(routine, &[to, from, resize(Type::I64, size, false)], &[]));
        return;
    };
    // Every load comes before the first store, so the ranges may overlap.
    let values: Vec<_> =
        pieces(size, WORD).map(|(at, ty)| (at, emit!(b, load(ty, offset(from, at.into()), Align::ONE)))).collect();
    for (at, value) in values {
        emit!(b, store(value, offset(to, at.into()), Align::ONE));
    }
}

pub(crate) fn fill(b: &mut Builder, to: Value, byte: Value, size: Value) {
    let (Some(size), Some(byte)) = (inline_size(b, size), b.function().count_constant(byte)) else {
        emit!(b, libcall("memset", &[to, zext(Type::I32, byte), resize(Type::I64, size, false)], &[]));
        return;
    };
    let pattern = i64::from_le_bytes([byte as u8; 8]);
    for (at, ty) in pieces(size, WORD) {
        emit!(b, store(int(ty, pattern), offset(to, at.into()), Align::ONE));
    }
}

/// `G_MEMCPY`, `G_MEMMOVE` and `G_MEMSET` for a target with unaligned 16-byte vectors. The last piece may overlap.
pub fn in_vectors(b: &mut Builder, inst: Inst, _: Type, results: &mut Vec<Value>) {
    let opcode = b.function().opcode(inst);
    let (to, source, size) = G_MEMCPY::operands(b.function(), inst, false);
    let byte = b.function().count_constant(source).filter(|_| opcode == G_MEMSET);
    let is_plain = !b.flags().contains(Flags::VOLATILE) && (opcode != G_MEMSET || byte.is_some());
    let Some(size) = b.function().count_constant(size).filter(|size| is_plain && (1..=2 * INLINE_LIMIT).contains(size))
    else {
        if let Some(lower) = opcode.declaration().lower {
            lower(b, inst, Type::TOKEN, results);
        }
        return;
    };
    let widest = if b.function().attributes.contains(Attributes::NOIMPLICITFLOAT) { WORD } else { VECTOR };
    let piece = |bytes: u32| if bytes >= VECTOR { Type::I8.vector(VECTOR) } else { Type::int(8 * bytes) };
    let step = 1 << size.min(widest).ilog2();
    let rest = size % step;
    let last = (rest > 0).then(|| (size - rest.next_power_of_two(), piece(rest.next_power_of_two())));
    let mut value = |(at, ty): (u32, Type)| match byte {
        Some(byte) => (at, b.int(ty, i64::from_le_bytes([byte as u8; 8]))),
        None => (at, emit!(b, load(ty, offset(source, at.into()), Align::ONE))),
    };
    let values: Vec<_> = (0..size / step).map(|at| (at * step, piece(step))).chain(last).map(&mut value).collect();
    for (at, value) in values {
        emit!(b, store(value, offset(to, at.into()), Align::ONE));
    }
}

/// The address of each lane of a `ty` at `address`.
pub(crate) fn consecutive(b: &mut Builder, ty: Type, address: Value) -> Vec<Value> {
    if !ty.bits().is_multiple_of(8) {
        b.fail(Error::unsupported(format!("the lanes of {ty} cannot be accessed one by one")));
    }
    (0..ty.lanes()).map(|lane| b.offset(address, (lane * ty.element().bytes()).into())).collect()
}

/// The same, where only the lanes of `mask` take up room.
pub(crate) fn packed(b: &mut Builder, ty: Type, address: Value, mask: Value) -> Vec<Value> {
    let mut addresses = consecutive(b, ty, address);
    for at in 1..addresses.len() {
        let step = emit!(b, mul(zext(Type::I64, lane(mask, at as u32 - 1)), ty.element().bytes()));
        addresses[at] = b.ptr_add(addresses[at - 1], step);
    }
    addresses
}

/// Points the lanes that are masked off at a spare slot, which needs no branches.
fn divert(b: &mut Builder, addresses: Vec<Value>, mask: Value, element: Type) -> Vec<Value> {
    let spare = b.stack_slot(element);
    (0..).zip(addresses).map(|(at, address)| emit!(b, select(lane(mask, at), address, spare))).collect()
}

pub(crate) fn gather(b: &mut Builder, addresses: Vec<Value>, mask: Value, otherwise: Value) -> Value {
    let element = b.ty(otherwise).element();
    let lanes: Vec<_> =
        divert(b, addresses, mask, element).into_iter().map(|at| b.load(element, at, Align::ONE)).collect();
    emit!(b, select(mask, build_vector(&lanes), otherwise))
}

pub(crate) fn scatter(b: &mut Builder, value: Value, addresses: Vec<Value>, mask: Value) {
    for (at, address) in (0..).zip(divert(b, addresses, mask, b.ty(value).element())) {
        emit!(b, store(lane(value, at), address, Align::ONE));
    }
}
