//! DWARF's expressions for the steps of a binding or of an attribute.

use super::SlotAddress;
use super::holders::Holder;
use crate::debug::{Binding, Op};
use crate::native::DwarfRegister;
use crate::{Definition, Module, Register, Slot};
use gimli::constants::*;
use gimli::write::{Address, Expression};

/// All that the steps of an expression may refer to.
#[derive(Clone, Copy)]
pub(in crate::native) struct Places<'a> {
    pub module: &'a Module,
    pub(in crate::native) slots: &'a [SlotAddress],
    pub register_name: fn(Register) -> Option<DwarfRegister>,
}

impl<'a> Places<'a> {
    /// Those outside any function.
    pub fn of_module(module: &'a Module) -> Places<'a> {
        Places { module, slots: &[], register_name: |_| None }
    }

    fn push_slot(&self, into: &mut Expression, slot: Slot) -> Option<()> {
        let SlotAddress { base, offset, rounding } = *self.slots.get(slot.index())?;
        let offset = i64::from(offset) + rounding.map_or(0, |align| i64::from(align) - 1);
        match base {
            Some(register) => into.op_breg(register, offset),
            None => into.op_fbreg(offset),
        }
        if let Some(align) = rounding {
            into.op_consts(-i64::from(align));
            into.op(DW_OP_and);
        }
        Some(())
    }

    /// Appends the location of a piece whose `binding` has its watched values in `holders`.
    pub(super) fn locate(&self, into: &mut Expression, binding: &Binding, holders: &[Holder]) -> Option<()> {
        match (&binding.ops[..], holders, binding.is_address) {
            ([Op::Watched(_)], &[Holder::Register(number)], false) => {
                into.op_reg((self.register_name)(Register::new(number))?);
            }
            ([Op::Watched(_)], &[Holder::Slot(slot)], false) => self.push_slot(into, slot)?,
            (ops, _, is_address) => {
                push(into, ops, holders, self)?;
                if !is_address {
                    into.op(DW_OP_stack_value);
                }
            }
        }
        Some(())
    }
}

/// Ends a part of an object that has so many `bits`.
pub(super) fn end_piece(into: &mut Expression, bits: u64) {
    if bits.is_multiple_of(8) { into.op_piece(bits / 8) } else { into.op_bit_piece(bits, 0) }
}

/// Appends `ops`, whose watched values are in `holders`. It gives `None` if one names what is not there.
///
/// An address has the index of its symbol. One that is imported is left out, since the linker would have to find it.
pub(in crate::native) fn push(into: &mut Expression, ops: &[Op], holders: &[Holder], places: &Places) -> Option<()> {
    let mut holders = holders.iter();
    for &op in ops {
        match op {
            Op::Watched(_) => match *holders.next()? {
                Holder::Register(number) => into.op_breg((places.register_name)(Register::new(number))?, 0),
                Holder::Slot(slot) => {
                    places.push_slot(into, slot)?;
                    into.op_deref();
                }
            },
            Op::Slot(slot) => places.push_slot(into, slot)?,
            Op::Symbol(id) => {
                let symbol = (id.index() < places.module.symbols().len()).then(|| &places.module[id])?;
                if symbol.indirect || matches!(symbol.definition, Definition::Imported) {
                    return None;
                }
                into.op_addr(Address::Symbol { symbol: id.index(), addend: 0 });
                if symbol.thread_local {
                    into.op(DW_OP_form_tls_address);
                }
            }
            Op::Number(number) if (number as i64) < 0 => into.op_consts(number as i64),
            Op::Number(number) => into.op_constu(number),
            Op::Load(bytes) => into.op_deref_size(bytes),
            Op::Piece(bits) => end_piece(into, bits),
            Op::Plain(op) => into.op(op),
        }
    }
    Some(())
}
