//! The sizes that entries give their variables and types.

use super::{DW_AT_byte_size, DW_AT_count, DW_AT_type, DW_TAG_array_type, DW_TAG_atomic_type, DW_TAG_const_type};
use super::{DW_TAG_formal_parameter, DW_TAG_typedef, DW_TAG_variable, DW_TAG_volatile_type, DwAt, DwTag};
use super::{EntryId, Info, Value};

/// How many entries a size may be away. The bound also ends a cycle.
const MAX_STEPS: usize = 16;

/// These are as large as their types.
const TRANSPARENT: [DwTag; 6] = [
    DW_TAG_variable,
    DW_TAG_formal_parameter,
    DW_TAG_typedef,
    DW_TAG_const_type,
    DW_TAG_volatile_type,
    DW_TAG_atomic_type,
];

impl Info {
    /// The bytes of the variable or the type `id`, if its entries state them.
    pub(crate) fn size_of(&self, mut id: EntryId) -> Option<u64> {
        let mut count: u64 = 1;
        for _ in 0..MAX_STEPS {
            let tag = self.entry(id)?.tag;
            if let Some(bytes) = self.number(id, DW_AT_byte_size) {
                return count.checked_mul(bytes);
            } else if tag == DW_TAG_array_type {
                let scale = |count: u64, &range| count.checked_mul(self.number(range, DW_AT_count)?);
                count = self.children(id).iter().try_fold(count, scale)?;
            } else if !TRANSPARENT.contains(&tag) {
                return None;
            }
            let Value::Entry(ty) = self.value(id, DW_AT_type)? else { return None };
            id = ty;
        }
        None
    }

    fn value(&self, id: EntryId, name: DwAt) -> Option<Value> {
        self.attributes(id).iter().find(|own| own.0 == name).map(|own| own.1)
    }

    fn number(&self, id: EntryId, name: DwAt) -> Option<u64> {
        if let Value::Unsigned(number) = self.value(id, name)? { Some(number) } else { None }
    }
}
