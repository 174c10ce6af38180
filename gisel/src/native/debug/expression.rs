//! DWARF's expressions for the steps of a binding or of an attribute.
//!
//! Optimized code has several for each instruction, so they go straight to bytes. gimli's form takes fifty times the room.

use super::SlotAddress;
use super::holders::Holder;
use crate::debug::{Binding, Op};
use crate::native::DwarfRegister;
use crate::{Definition, Module, Register, Slot, SymbolId};
use gimli::constants::*;
use gimli::leb128::write::Leb128;

/// How many registers, or numbers, have an operation of their own.
const SHORT_FORMS: u8 = 32;

/// The bytes of an expression or of a list of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::native) struct Encoded {
    pub bytes: Vec<u8>,
    /// Where the address of a symbol belongs, which follows a `DW_OP_addr`.
    pub addresses: Vec<(usize, SymbolId)>,
}

impl Encoded {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.addresses.clear();
    }

    pub fn append(&mut self, other: &Encoded) {
        self.addresses.extend(other.addresses.iter().map(|&(offset, id)| (self.bytes.len() + offset, id)));
        self.bytes.extend(&other.bytes);
    }

    #[inline]
    pub fn unsigned(&mut self, number: u64) {
        match u8::try_from(number) {
            Ok(byte @ ..0x80) => self.bytes.push(byte),
            _ => self.bytes.extend(Leb128::unsigned(number).bytes()),
        }
    }

    fn signed(&mut self, number: i64) {
        self.bytes.extend(Leb128::signed(number).bytes());
    }

    fn op(&mut self, op: DwOp) {
        self.bytes.push(op.0);
    }

    /// An operation that is `first` for the number 0, or else `general` with the number as its operand.
    fn numbered(&mut self, first: DwOp, general: DwOp, number: u64) {
        if number < SHORT_FORMS.into() {
            self.bytes.push(first.0 + number as u8);
        } else {
            self.op(general);
            self.unsigned(number);
        }
    }

    fn register_plus(&mut self, register: DwarfRegister, offset: i64) {
        self.numbered(DW_OP_breg0, DW_OP_bregx, register.0.into());
        self.signed(offset);
    }

    fn number(&mut self, number: i64) {
        if number < 0 {
            self.op(DW_OP_consts);
            self.signed(number);
        } else {
            self.numbered(DW_OP_lit0, DW_OP_constu, number as u64);
        }
    }

    /// Ends a part of an object that has so many `bits`.
    pub fn end_piece(&mut self, bits: u64) {
        if bits.is_multiple_of(8) {
            self.op(DW_OP_piece);
            self.unsigned(bits / 8);
        } else {
            self.op(DW_OP_bit_piece);
            self.unsigned(bits);
            self.unsigned(0);
        }
    }
}

/// All that the steps of an expression may refer to.
#[derive(Clone, Copy)]
pub(in crate::native) struct Places<'a> {
    pub module: &'a Module,
    pub(in crate::native) slots: &'a [SlotAddress],
    pub register_name: fn(Register) -> Option<DwarfRegister>,
    /// Whether the target can give the offset of a thread-local variable.
    pub has_thread_offsets: bool,
}

impl<'a> Places<'a> {
    /// Those outside any function.
    pub fn of_module(module: &'a Module, has_thread_offsets: bool) -> Places<'a> {
        Places { module, slots: &[], register_name: |_| None, has_thread_offsets }
    }

    fn push_slot(&self, into: &mut Encoded, slot: Slot) -> Option<()> {
        let SlotAddress { base, offset, rounding } = *self.slots.get(slot.index())?;
        let offset = i64::from(offset) + rounding.map_or(0, |align| i64::from(align) - 1);
        if let Some(register) = base {
            into.register_plus(register, offset);
        } else {
            into.op(DW_OP_fbreg);
            into.signed(offset);
        }
        if let Some(align) = rounding {
            into.number(-i64::from(align));
            into.op(DW_OP_and);
        }
        Some(())
    }

    /// One that is imported is left out, since the linker would have to find it.
    fn push_symbol(&self, into: &mut Encoded, id: SymbolId) -> Option<()> {
        let symbol = (id.index() < self.module.symbols().len()).then(|| &self.module[id])?;
        let is_imported = matches!(symbol.definition, Definition::Imported);
        if symbol.indirect || is_imported || symbol.thread_local && !self.has_thread_offsets {
            return None;
        }
        into.op(DW_OP_addr);
        into.addresses.push((into.bytes.len(), id));
        into.bytes.extend(0u64.to_le_bytes());
        if symbol.thread_local {
            into.op(DW_OP_form_tls_address);
        }
        Some(())
    }

    /// Appends the location of a piece whose `binding` has its watched values in `holders`.
    pub(super) fn locate(&self, into: &mut Encoded, binding: &Binding, holders: &[Holder]) -> Option<()> {
        match (&binding.ops[..], holders, binding.is_address) {
            ([Op::Watched(_)], &[Holder::Register(number)], false) => {
                into.numbered(DW_OP_reg0, DW_OP_regx, (self.register_name)(Register::new(number))?.0.into());
            }
            ([Op::Watched(_)], &[Holder::Slot(slot)], false) => self.push_slot(into, slot)?,
            (ops, _, is_address) => {
                self.push(into, ops, holders)?;
                if !is_address {
                    into.op(DW_OP_stack_value);
                }
            }
        }
        Some(())
    }

    /// Appends `ops`, whose watched values are in `holders`. It gives `None` if one names what is not there.
    pub fn push(&self, into: &mut Encoded, ops: &[Op], holders: &[Holder]) -> Option<()> {
        let mut holders = holders.iter();
        for &op in ops {
            match op {
                Op::Watched(_) => match *holders.next()? {
                    Holder::Register(number) => into.register_plus((self.register_name)(Register::new(number))?, 0),
                    Holder::Slot(slot) => {
                        self.push_slot(into, slot)?;
                        into.op(DW_OP_deref);
                    }
                },
                Op::Slot(slot) => self.push_slot(into, slot)?,
                Op::Symbol(id) => self.push_symbol(into, id)?,
                Op::Number(number) => into.number(number as i64),
                Op::Load(bytes) => into.bytes.extend([DW_OP_deref_size.0, bytes]),
                Op::Piece(bits) => into.end_piece(bits),
                Op::Plain(op) => into.op(op),
            }
        }
        Some(())
    }
}
