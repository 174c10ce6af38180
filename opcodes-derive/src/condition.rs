//! What a guard says about the CPU alone, for the checker.

use crate::algebra;
use crate::syntax::hidden;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{BinOp, Expr, UnOp};

/// The `Condition` of a rule or a step that has `guard`.
pub fn record(guard: Option<&Expr>) -> TokenStream {
    let has = hidden("has");
    match guard.map(truth) {
        None => quote!(::gisel::dsl::Condition::ALWAYS),
        Some(None) => quote!(::gisel::dsl::Condition::UNKNOWN),
        Some(Some(truth)) => quote!(::gisel::dsl::Condition(|#has| #truth)),
    }
}

/// The `Truth` of `guard`, if it names a feature.
fn truth(guard: &Expr) -> Option<TokenStream> {
    let has = hidden("has");
    match guard {
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
            let sides = [truth(&binary.left), truth(&binary.right)];
            if sides.iter().all(Option::is_none) {
                return None;
            }
            let [left, right] = sides.map(|side| side.unwrap_or_else(|| quote!(::gisel::dsl::Truth::Maybe)));
            Some(if matches!(binary.op, BinOp::And(_)) { quote!(#left.min(#right)) } else { quote!(#left.max(#right)) })
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => {
            truth(&unary.expr).map(|inner| quote!(#inner.inverse()))
        }
        Expr::Paren(paren) => truth(&paren.expr),
        Expr::Path(path) if algebra::is_feature(path) => Some(quote!(::gisel::dsl::Truth::of(#has(#path.bits())))),
        _ => None,
    }
}
