//! The section of location lists, whose entries each function has encoded for itself.

use super::{ADDRESS_SIZE, Writer};
use crate::native::debug::Encoded;
use gimli::constants::*;
use gimli::write::{self, Address, AttributeValue, Expression, RelocationTarget, Writer as _};
use gimli::{DebugMacroOffset, Encoding, SectionId};

/// gimli can only refer to a list that it has encoded. It writes any offset for macros, of which there are none.
pub const STAND_IN: SectionId = SectionId::DebugMacro;

pub struct Lists {
    encoding: Encoding,
    out: Writer,
}

impl Lists {
    pub fn new(encoding: Encoding) -> Lists {
        Lists { encoding, out: Writer::default() }
    }

    /// Adds the list that has `entries`, whose offsets are from `start`, and gives a reference to it.
    pub fn add(&mut self, start: Address, entries: &Encoded) -> write::Result<AttributeValue> {
        let is_tagged = self.encoding.version >= 5;
        if is_tagged && self.out.len() == 0 {
            self.out.write_initial_length(self.encoding.format)?;
            self.out.write_u16(self.encoding.version)?;
            // There are no segments, and no table of offsets.
            self.out.write(&[ADDRESS_SIZE, 0, 0, 0, 0, 0])?;
        }
        let offset = self.out.len();
        self.out.write(if is_tagged { &[DW_LLE_base_address.0] } else { &[u8::MAX; 8] })?;
        self.out.write_address(start, ADDRESS_SIZE)?;
        let first = self.out.len();
        self.out.holes.extend(entries.addresses.iter().map(|&(offset, id)| write::Relocation {
            offset: first + offset,
            size: ADDRESS_SIZE,
            target: RelocationTarget::Symbol(id.index()),
            addend: 0,
            eh_pe: None,
        }));
        self.out.write(&entries.bytes)?;
        self.out.write(if is_tagged { &[DW_LLE_end_of_list.0] } else { &[0; 16] })?;
        Ok(AttributeValue::DebugMacroRef(DebugMacroOffset(offset)))
    }

    /// The section that the lists belong in, and its contents.
    pub fn finish(mut self) -> write::Result<(SectionId, Writer)> {
        let Encoding { format, version, .. } = self.encoding;
        if version < 5 {
            return Ok((SectionId::DebugLoc, self.out));
        }
        let header = usize::from(format.initial_length_size());
        if let Some(length) = self.out.len().checked_sub(header) {
            self.out.write_udata_at(header - usize::from(format.word_size()), length as u64, format.word_size())?;
        }
        Ok((SectionId::DebugLocLists, self.out))
    }
}

/// `encoded` in gimli's form, which can take an address only between single bytes.
pub fn expression(encoded: Encoded) -> Expression {
    if encoded.addresses.is_empty() {
        return Expression::raw(encoded.bytes);
    }
    let mut expression = Expression::new();
    let mut start = 0;
    for (offset, id) in encoded.addresses {
        encoded.bytes[start..offset - 1].iter().for_each(|&byte| expression.op(DwOp(byte)));
        expression.op_addr(Address::Symbol { symbol: id.index(), addend: 0 });
        start = offset + usize::from(ADDRESS_SIZE);
    }
    encoded.bytes[start..].iter().for_each(|&byte| expression.op(DwOp(byte)));
    expression
}
