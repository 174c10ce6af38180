//! Calls of the math library, the compiler's runtime library and vector libraries.

use super::{Legalizer, Query};
use crate::lower::routines;
use crate::{Inst, Value};

impl Legalizer<'_> {
    pub(super) fn libcall(&mut self, inst: Inst) -> bool {
        let function = &*self.b.function;
        let (opcode, types) = (function.opcode(inst), function.type_parameters(inst));
        let name = match Query::new(self.tables, function, inst).vector_function() {
            Some((ty, name)) if ty == types[0] => Some(name.to_owned()),
            Some((ty, _)) => return self.in_chunks(inst, ty.lanes()),
            None if opcode.declaration().libcall.is_some() => {
                return self.expand(inst, opcode.declaration().libcall, types[0]);
            }
            None => routines::name(opcode, types, self.tables.long_double),
        };
        let Some(name) = name else { return false };
        let arguments: Vec<Value> = function.operands(inst).iter().filter_map(|operand| operand.value()).collect();
        let returns = self.result_types(inst);
        let results = self.b.libcall(name, &arguments, &returns);
        self.conclude(inst, &results)
    }
}
