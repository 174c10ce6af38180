//! Calls of the math library, the compiler's runtime library and vector libraries.

use super::{Legalizer, Query};
use crate::{Inst, Opcode, Type, Value};

/// The name of the math function `name` for a format.
pub fn libm_name(name: &str, format: Type) -> Option<String> {
    let suffixes = [(Type::F32, "f"), (Type::F64, ""), (Type::F80, "l"), (Type::F128, "f128")];
    suffixes.iter().find(|row| row.0 == format).map(|row| format!("{name}{}", row.1))
}

/// GCC's name for the machine mode of `ty`.
pub fn mode(ty: Type) -> Option<&'static str> {
    let integers = [(Type::I32, "si"), (Type::I64, "di"), (Type::I128, "ti")];
    let floats = [(Type::F16, "hf"), (Type::F32, "sf"), (Type::F64, "df"), (Type::F80, "xf"), (Type::F128, "tf")];
    integers.iter().chain(&floats).find(|row| row.0 == ty).map(|row| row.1)
}

pub(super) fn name(opcode: Opcode, types: [Type; 2]) -> Option<String> {
    let declaration = opcode.declaration();
    if let Some(name) = declaration.libm {
        return libm_name(name, types.into_iter().find(|ty| ty.is_float())?);
    }
    let fill =
        |name: String, (hole, ty)| if name.contains(hole) { Some(name.replace(hole, mode(ty)?)) } else { Some(name) };
    ["{0}", "{1}"].into_iter().zip(types).try_fold(declaration.runtime?.to_owned(), fill)
}

impl Opcode {
    /// Whether this opcode is exactly the math library's function `name` on operands and a result of type `ty`.
    pub fn is_libm_function(self, name: &[u8], ty: Type) -> bool {
        let declaration = self.declaration();
        let plain = declaration.libcall.is_none() && declaration.parameters.len() == 1;
        let stem = declaration.libm.filter(|stem| plain && name.starts_with(stem.as_bytes()));
        stem.and_then(|stem| libm_name(stem, ty)).is_some_and(|own| own.as_bytes() == name)
    }
}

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
            None => name(opcode, types),
        };
        let Some(name) = name else { return false };
        let arguments: Vec<Value> = function.operands(inst).iter().filter_map(|operand| operand.value()).collect();
        let returns = self.result_types(inst);
        let results = self.b.libcall(name, &arguments, &returns);
        self.conclude(inst, &results)
    }
}
