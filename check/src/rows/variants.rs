//! The other encodings that a row declares, and what they mean in terms of the row's own meaning.

use crate::lift::whole_register;
use gisel::dsl::{FieldKind, Machine, Properties};
use gisel::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Plain,
    /// An address stands for a register.
    Memory,
    /// It has one lane, which stands for all.
    Broadcast,
    /// The lanes of the result that a mask lacks are zero.
    Zeroing,
    /// They are those of a further operand.
    Merging,
}

impl Variant {
    /// Those that `row` has with `tables`, apart from the plain one.
    pub fn others(row: Opcode, tables: &Tables) -> impl Iterator<Item = Variant> {
        let declared = row.declaration().variants;
        let has_memory = declared.memory.is_some() && (tables.has_variants() || !row.is(Properties::RELAXED));
        let is_extended = tables.has_variants() && row.is_extended(tables.features());
        let is_masked = is_extended && row.is(Properties::MASKED);
        let rows = [
            (Variant::Memory, has_memory),
            (Variant::Broadcast, is_extended && declared.broadcast > 0),
            (Variant::Zeroing, is_masked),
            (Variant::Merging, is_masked && !gives_mask(row)),
        ];
        rows.into_iter().filter(|row| row.1).map(|row| row.0)
    }

    pub fn description(self) -> &'static str {
        match self {
            Variant::Plain => "",
            Variant::Memory => " on memory",
            Variant::Broadcast => " on a broadcast",
            Variant::Zeroing => " under a mask",
            Variant::Merging => " under a mask, with the old lanes",
        }
    }

    /// How many of the row's further operands it has.
    pub fn further_operands(self) -> usize {
        match self {
            Variant::Zeroing => 1,
            Variant::Merging => 2,
            _ => 0,
        }
    }

    /// The bits that it reads in place of the operand `at` of `row`, if that is an address.
    pub fn bits_read(self, row: Opcode, at: usize) -> Option<u32> {
        let declared = row.declaration().variants;
        let (_, bits) = declared.memory.filter(|own| usize::from(own.0) == at)?;
        match self {
            Variant::Memory => Some(bits.into()),
            Variant::Broadcast => Some(declared.broadcast.into()),
            _ => None,
        }
    }

    /// The register that `bits` at `pointer` stand for.
    pub fn read(self, m: &mut Machine, whole: Type, bits: u32, pointer: Value) -> Value {
        let loaded = m.load(Type::int(bits), pointer, Align::ONE);
        let lanes = match self {
            Variant::Broadcast => m.splat(Type::int(bits).vector(whole.total_bits() / bits), loaded),
            _ => loaded,
        };
        whole_register(m, whole, lanes)
    }
}

fn gives_mask(row: Opcode) -> bool {
    let declaration = row.declaration();
    match (declaration.results.fixed, declaration.operands.repeated) {
        ([(_, FieldKind::Register(result))], [(_, FieldKind::Register(mask)), ..]) => std::ptr::eq(*result, *mask),
        _ => false,
    }
}

/// What `row` gives where its meaning gives `result`, with the `further` operands of a masked variant.
pub fn governed(m: &mut Machine, row: Opcode, result: Value, further: &[Operand]) -> Value {
    let Some(mask) = further.first().and_then(|own| own.value()) else { return result };
    let (ty, bits) = (m.ty(result), u32::from(row.declaration().variants.masked));
    let lanes = Type::int(bits).vector(ty.total_bits() / bits);
    let old = match further.get(1).and_then(|own| own.value()) {
        Some(old) => m.low(lanes, old),
        None => m.int(lanes, 0),
    };
    emit!(m, reinterpret(ty, select(low(lanes.with_element(Type::I1), mask), reinterpret(lanes, result), old)))
}
