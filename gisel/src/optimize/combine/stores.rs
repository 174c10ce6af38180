//! Stores of constants to neighbouring fields, as one store. Memory is little-endian.

use crate::dsl::Properties;
use crate::generic::{G_PTR_ADD, G_STORE};
use crate::{Align, Block, Builder, Function, Inst, Type, Value};

/// How many instructions may lie between two stores that merge.
const WINDOW: usize = 16;

#[derive(Clone, Copy)]
struct Store {
    inst: Inst,
    base: Value,
    offset: i64,
    address: Value,
    align: Align,
    bytes: u32,
    /// Its bits, if it is a constant of at most four bytes.
    number: Option<i64>,
}

impl Store {
    fn of(function: &Function, inst: Inst) -> Option<Store> {
        if function.opcode(inst) != G_STORE || !function.flags(inst).is_empty() {
            return None;
        }
        let (value, address, align) = G_STORE::operands(function, inst, false);
        let ty = function.ty(value);
        let number = short_constant(function, value).map(|number| number & !(-1 << ty.bits()));
        let (mut base, mut offset) = (function.resolve(address), 0i64);
        for _ in 0..2 {
            let Some(sum) = function.definition(base).filter(|&own| function.opcode(own) == G_PTR_ADD) else { break };
            let (inner, step) = G_PTR_ADD::operands(function, sum, false);
            let Some(step) = function.small_constant(step).filter(|_| function.ty(step) == Type::I64) else { break };
            (base, offset) = (function.resolve(inner), offset.wrapping_add(step));
        }
        Some(Store { inst, base, offset, address, align, bytes: ty.bytes(), number })
    }

    /// How many bytes after this one `other` starts.
    fn distance_to(self, other: Store) -> u64 {
        other.offset.wrapping_sub(self.offset) as u64
    }

    fn is_apart_from(self, other: Store) -> bool {
        self.base == other.base
            && self.distance_to(other) >= self.bytes.into()
            && other.distance_to(self) >= other.bytes.into()
    }

    /// The constant of both, if `high` follows this one and the two fill an aligned unit. It has to fit an immediate.
    fn joined(self, high: Store) -> Option<i64> {
        let fits = self.distance_to(high) == self.bytes.into() && self.bytes == high.bytes;
        let both = self.number? | high.number? << (8 * self.bytes);
        (fits && self.align.bytes() > self.bytes && (self.bytes < 4 || i32::try_from(both).is_ok())).then_some(both)
    }
}

#[inline]
fn short_constant(function: &Function, value: Value) -> Option<i64> {
    function.small_constant(value).filter(|_| [Type::I8, Type::I16, Type::I32].contains(&function.ty(value)))
}

/// Merges a store before `inst` into it, and gives the store that stands for both.
#[inline]
pub(super) fn merge(function: &mut Function, block: Block, inst: Inst) -> Option<Inst> {
    if function.opcode(inst) != G_STORE {
        return None;
    }
    short_constant(function, G_STORE::operands(function, inst, false).0)?;
    merge_constant(function, block, inst)
}

fn merge_constant(function: &mut Function, block: Block, inst: Inst) -> Option<Inst> {
    let later = Store::of(function, inst)?;
    let touches_memory = |&own: &Inst| function.has_effects(own) || function.opcode(own).is(Properties::READS);
    let before = || std::iter::successors(function.previous(inst), |&own| function.previous(own)).take(WINDOW);
    let stores = || before().filter(touches_memory).map_while(|own| Store::of(function, own));
    let with_later =
        |own: Store| own.joined(later).map(|both| (own, both)).or_else(|| Some((later, later.joined(own)?)));
    let (earlier, (low, both)) =
        stores().take_while(|own| own.is_apart_from(later)).find_map(|own| Some((own, with_later(own)?)))?;
    if !stores().take_while(|own| own.inst != earlier.inst).all(|own| own.is_apart_from(earlier)) {
        return None;
    }
    let mut b = Builder::new(function);
    b.before(block, inst);
    let both = b.int(Type::int(16 * low.bytes), both);
    b.store(both, low.address, low.align);
    let merged = function.previous(inst);
    function.remove(block, earlier.inst);
    function.remove(block, inst);
    merged
}
