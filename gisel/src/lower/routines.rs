//! The names of the routines in the math library and in the compiler's runtime library.

use crate::{Opcode, Type};

/// The name of the math function `name` for `format`, on a target whose C has `long_double`.
pub fn libm_name(name: &str, format: Type, long_double: Option<Type>) -> Option<String> {
    let suffix = match format {
        Type::F32 => "f",
        Type::F64 => "",
        _ if long_double == Some(format) => "l",
        Type::F128 => "f128",
        _ => return None,
    };
    Some(format!("{name}{suffix}"))
}

/// GCC's name for the machine mode of `ty`.
pub fn mode(ty: Type) -> Option<&'static str> {
    let integers = [(Type::I32, "si"), (Type::I64, "di"), (Type::I128, "ti")];
    let floats = [(Type::F16, "hf"), (Type::F32, "sf"), (Type::F64, "df"), (Type::F80, "xf"), (Type::F128, "tf")];
    integers.iter().chain(&floats).find(|row| row.0 == ty).map(|row| row.1)
}

/// The routine that the declaration of `opcode` names for its type parameters `types`.
pub fn name(opcode: Opcode, types: [Type; 2], long_double: Option<Type>) -> Option<String> {
    let declaration = opcode.declaration();
    if let Some(name) = declaration.libm {
        return libm_name(name, types.into_iter().find(|ty| ty.is_float())?, long_double);
    }
    let fill =
        |name: String, (hole, ty)| if name.contains(hole) { Some(name.replace(hole, mode(ty)?)) } else { Some(name) };
    ["{0}", "{1}"].into_iter().zip(types).try_fold(declaration.runtime?.to_owned(), fill)
}

impl Opcode {
    /// Whether this opcode is exactly the math library's function `name` on operands and a result of type `ty`.
    pub fn is_libm_function(self, name: &[u8], ty: Type) -> bool {
        let declaration = self.declaration();
        let is_plain = declaration.libcall.is_none() && declaration.parameters.len() == 1;
        let Some(stem) = declaration.libm.filter(|stem| is_plain && name.starts_with(stem.as_bytes())) else {
            return false;
        };
        // A program that calls `tanl` on a wide format shows that this is its `long double`.
        let long_double = (ty.bits() > Type::F64.bits()).then_some(ty);
        [None, long_double].into_iter().filter_map(|own| libm_name(stem, ty, own)).any(|own| own.as_bytes() == name)
    }
}
