//! Whether a selector rule will take an instruction, asked while it is legalized.

use super::{Selector, State};
use crate::dsl::FieldKind;
use crate::{Builder, Function, Inst, Module, Operand, Tables, Type, Value};

/// Whether a rule matches a copy of `inst` of whose operands only the constants are known. One that does also matches
/// `inst`, unless its guard asks that something is unknown.
pub(crate) fn has_rule(tables: &Tables, source: &Function, inst: Inst) -> bool {
    let opcode = source.opcode(inst);
    let types =
        |list: &[Operand]| -> Vec<Type> { list.iter().filter_map(|own| Some(source.ty(own.value()?))).collect() };
    let mut function = Function::new(&types(source.operands(inst)), &[]);
    function.attributes = source.attributes;
    let mut parameters = function.parameters().collect::<Vec<Value>>().into_iter();
    let mut builder = Builder::new(&mut function);
    let mut operands = source.operands(inst).to_vec();
    for operand in &mut operands {
        operand.map_values(|value| {
            let unknown = parameters.next().unwrap_or(value);
            source.constant_bits(value).map_or(unknown, |bits| builder.bits(source.ty(value), &bits))
        });
    }
    builder.set_flags(source.flags(inst));
    builder.build_many(opcode, &types(source.results(inst)), &operands);
    let Some(root) = function.last(Function::ENTRY) else { return false };
    function.set_banks(|ty| tables.bank(ty));

    let (module, state) = (&Module::new(), &mut State::default());
    state.count_uses(&function);
    let builder = Builder::new(&mut function);
    let epochs = state.epochs[0];
    let mut selector =
        Selector { builder, module, tables, checks_banks: false, state, trace: None, root, epochs, depth: 0 };
    tables.row(opcode).into_iter().flat_map(|row| &row.select).any(|set| (set.run)(&mut selector, root).is_some())
}

/// Whether the operands of `inst` mean the same in a copy that stands alone, as blocks and symbols do not.
pub(crate) fn can_try(function: &Function, inst: Inst) -> bool {
    let fields = &function.opcode(inst).declaration().operands;
    fields
        .fixed
        .iter()
        .chain(fields.repeated)
        .all(|field| matches!(field.1, FieldKind::Value(_) | FieldKind::Immediate(_)))
}
