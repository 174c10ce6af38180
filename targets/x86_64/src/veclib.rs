//! Libraries of vector math functions.

use crate::features::*;
use gisel::{Opcode, Tables, Type};

/// A library whose functions compute the math opcodes on whole vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VectorLibrary {
    /// glibc's, from version 2.35 on. Link with `-lm`.
    Libmvec,
}

/// A family of routines: its library, the features that it needs, its vector type, and the pattern of its names, in
/// which `{name}` is the C function's and `{v}` has a `v` for each operand.
type Family = (VectorLibrary, Features, Type, &'static str);

const FAMILIES: [Family; 8] = [
    (VectorLibrary::Libmvec, Features::empty(), Type::F32.vector(4), "_ZGVbN4{v}_{name}f"),
    (VectorLibrary::Libmvec, Features::empty(), Type::F64.vector(2), "_ZGVbN2{v}_{name}"),
    (VectorLibrary::Libmvec, YMM.union(AVX2), Type::F32.vector(8), "_ZGVdN8{v}_{name}f"),
    (VectorLibrary::Libmvec, YMM.union(AVX2), Type::F64.vector(4), "_ZGVdN4{v}_{name}"),
    (VectorLibrary::Libmvec, YMM, Type::F32.vector(8), "_ZGVcN8{v}_{name}f"),
    (VectorLibrary::Libmvec, YMM, Type::F64.vector(4), "_ZGVcN4{v}_{name}"),
    (VectorLibrary::Libmvec, ZMM, Type::F32.vector(16), "_ZGVeN16{v}_{name}f"),
    (VectorLibrary::Libmvec, ZMM, Type::F64.vector(8), "_ZGVeN8{v}_{name}"),
];

impl VectorLibrary {
    /// The C functions that it has.
    fn functions(self) -> &'static str {
        match self {
            VectorLibrary::Libmvec => {
                "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 hypot log log10 \
                 log1p log2 pow sin sinh tan tanh"
            }
        }
    }

    pub(crate) fn add_to(self, mut tables: Tables, features: Features, opcodes: &[Opcode]) -> Tables {
        let usable =
            |family: &&Family| family.0 == self && features.contains(family.1) && !features.contains(SOFT_FLOAT);
        for name in self.functions().split(' ') {
            for &opcode in opcodes.iter().filter(|opcode| opcode.is_libm_function(name.as_bytes(), Type::F64)) {
                for &(_, _, ty, pattern) in FAMILIES.iter().filter(usable) {
                    let routine = pattern.replace("{v}", &"v".repeat(opcode.operand_count())).replace("{name}", name);
                    tables = tables.with_vector_function(opcode, ty, routine);
                }
            }
        }
        tables
    }
}
