//! The keys of a row that describe its other encodings.

use crate::instructions::feature_bits;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, Ident, Result, Type};

pub const KEYS: &[&str] = &["extended", "masked", "broadcast", "memory_bits", "selects", "loads", "splats"];

#[derive(Default)]
pub struct Variants {
    fields: Vec<TokenStream>,
    /// The register class of the masks.
    mask: Option<Expr>,
    memory_bits: Option<TokenStream>,
}

impl Variants {
    pub fn add(&mut self, key: Ident, value: &Expr) -> Result<()> {
        match (key.to_string().as_str(), value) {
            ("extended", _) => {
                let bits = feature_bits(value);
                self.fields.push(quote!(extended: #bits));
            }
            ("masked", Expr::Tuple(pair)) if pair.elems.len() == 2 => {
                let lane = &pair.elems[1];
                self.mask = Some(pair.elems[0].clone());
                self.fields.push(quote!(masked: #lane));
            }
            ("masked", Expr::Path(word)) if word.path.is_ident("none") => {}
            ("masked", _) => {
                return Err(Error::new_spanned(
                    value,
                    "expected the class of the masks and a lane's bits: `(Mask, 32)`",
                ));
            }
            ("memory_bits", _) => self.memory_bits = Some(quote!(#value)),
            _ => self.fields.push(quote!(#key: #value)),
        }
        Ok(())
    }

    /// Says that the operand `at`, of the register class `class`, may be an address.
    pub fn set_memory_operand(&mut self, at: usize, class: &Type) {
        let whole = quote!(<#class as ::gisel::dsl::RegisterClass>::BANK.widest().total_bits() as u16);
        let bits = self.memory_bits.take().unwrap_or(whole);
        self.fields.push(quote!(memory: Some((#at as u8, #bits))));
    }

    /// The further operands of a masked row, whose result is of the class `result`.
    pub fn mask_fields(&self, result: Option<&Type>) -> Result<Option<TokenStream>> {
        let Some(mask) = &self.mask else { return Ok(None) };
        let result = result.ok_or_else(|| Error::new_spanned(mask, "only a row that has a result can be `masked`"))?;
        Ok(Some(quote! {
            ("mask", <#mask as ::gisel::dsl::Field>::KIND), ("old", <#result as ::gisel::dsl::Field>::KIND)
        }))
    }

    /// The field of the declaration.
    pub fn record(&self) -> Option<TokenStream> {
        let fields = &self.fields;
        let record = quote!(variants: ::gisel::dsl::Variants { #(#fields,)* ..::gisel::dsl::Variants::NONE },);
        (!fields.is_empty()).then_some(record)
    }
}
