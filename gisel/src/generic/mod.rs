//! The generic opcodes. Each is declared once, here, and `docs/opcodes.md` is generated from the declarations.

mod control;
mod conversion;
mod float;
mod integer;
mod math;
mod memory;
mod packed;
mod vector;

pub use control::*;
pub use conversion::*;
pub use float::*;
pub use integer::*;
pub use math::*;
pub use memory::*;
pub use packed::*;
pub use vector::*;

/// Every family of generic opcodes, with its name.
pub(crate) static FAMILIES: [(&str, &[crate::Opcode]); 8] = [
    ("Integers", INTEGER),
    ("Conversions", CONVERSION),
    ("Floats", FLOAT),
    ("Math", MATH),
    ("Vectors", VECTOR),
    ("Vector units", PACKED),
    ("Memory", MEMORY),
    ("Values and control", CONTROL),
];

/// Every generic opcode of the framework.
pub fn all() -> impl Iterator<Item = crate::Opcode> {
    FAMILIES.iter().flat_map(|family| family.1.iter().copied())
}

/// The reference page of the generic opcodes, in Markdown.
#[doc(hidden)]
pub fn reference() -> String {
    let mut page = "# Generic opcodes\n\nGenerated from the declarations in `gisel/src/generic/`. \
                    `UPDATE=1 cargo test --test docs` rewrites it.\n"
        .to_owned();
    for (family, opcodes) in FAMILIES {
        page += &format!(
            "\n## {family}\n\n| Opcode | Meaning | Properties | LLVM | SPIR-V | Libcall |\n|---|---|---|---|---|---|\n"
        );
        for declaration in opcodes.iter().map(|opcode| opcode.declaration()) {
            let code = |text: &str| format!("`{}`", text.replace('|', "\\|"));
            let properties: Vec<_> = declaration.properties.iter_names().map(|(name, _)| name.to_lowercase()).collect();
            let list = |names: &[&str]| names.iter().map(|name| code(name)).collect::<Vec<_>>().join(", ");
            let [llvm, spirv] = [declaration.llvm, declaration.spirv].map(list);
            let libcall = declaration.libm.or(declaration.runtime).map(code).unwrap_or_default();
            let signature = code(declaration.source.text);
            let doc = declaration.doc.replace('|', "\\|");
            page += &format!("| {signature} | {doc} | {} | {llvm} | {spirv} | {libcall} |\n", properties.join(", "));
        }
    }
    page
}
