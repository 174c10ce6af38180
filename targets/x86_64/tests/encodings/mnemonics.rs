//! A vector row is the instruction that it is named for. This is asked of the rows that not every machine can compare
//! with a meaning: those of AVX-512, and those that have none.

use crate::line::{Line, kinds};
use gisel::dsl::FieldKind;
use gisel_x86_64::machine::AVX512F;

/// The parts of names that say what a row is for, and what the mnemonic has in their place.
const PURPOSES: [(&str, &str); 31] = [
    ("Andnps512", "pandnd"),
    ("Andps512", "pandd"),
    ("Orps512", "pord"),
    ("Xorps512", "pxord"),
    ("ZeroUpper", "movups"),
    ("Zero512", "pxord"),
    ("CmpMask", "cmp"),
    ("FmaInto", "fmadd231"),
    ("FmsInto", "fmsub231"),
    ("FnmaInto", "fnmadd231"),
    ("FnmsInto", "fnmsub231"),
    ("Fmap", "fmadd213p"),
    ("Gather", "pgather"),
    ("FromHalves", "cvtph2ps"),
    ("ToHalves", "cvtps2ph"),
    ("JoinHalves", "inserti64x4"),
    ("UpperHalf", "extracti64x4"),
    ("Quarter", "extracti32x4"),
    ("Roundp", "rndscalep"),
    ("Mask16", "kmovw"),
    ("Mask32", "kmovd"),
    ("Mask64", "kmovq"),
    ("MovMask", "kmovw"),
    ("LoadMasked", "Keep"),
    ("StoreMasked", "Keep"),
    ("LoadMask", "kmovw"),
    ("StoreMask", "kmovw"),
    ("Keepb", "movdqu8"),
    ("Keepw", "movdqu16"),
    ("Keepd", "movdqu32"),
    ("Keepq", "movdqu64"),
];

#[test]
fn a_vector_row_is_named_for_its_instruction() {
    crate::check_rows(|target, row| {
        let has = |names: &[&str]| {
            kinds(row).any(|kind| matches!(kind, FieldKind::Register(own) if names.contains(&own.name())))
        };
        let is_vector = has(&["xmm", "ymm", "zmm", "mask"]) && !has(&["x87"]);
        let runs_anywhere = row.declaration().meaning.is_some() && AVX512F.bits() & !row.needs() != 0;
        let instructions = Line::new(target, row).decode()?;
        if !is_vector || runs_anywhere || instructions.is_empty() {
            return Ok(());
        }
        let name = match row.name() {
            "Fpclass32" => "fpclassss".into(),
            "Fpclass64" => "fpclasssd".into(),
            "Mov512" => "movaps".into(),
            "Load512" | "Store512" => "movups".into(),
            name => PURPOSES.iter().fold(name.to_string(), |name, (part, stem)| name.replace(part, stem)),
        };
        let name = name.to_lowercase();
        let mnemonics: Vec<String> =
            instructions.iter().map(|own| format!("{:?}", own.mnemonic()).to_lowercase()).collect();
        let is_named = |mnemonic: &String| name.contains(mnemonic.strip_prefix('v').unwrap_or(mnemonic));
        if mnemonics.iter().any(is_named) { Ok(()) } else { Err(format!("it is {mnemonics:?}")) }
    });
}
