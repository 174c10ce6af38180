//! Nested expressions over a builder or a selector.
//!
//! An expression is Rust in which calls receive the context implicitly. Arguments are evaluated first, left to right,
//! so they may use the context too. Method calls and calls such as `Type::int(8)`, `u32::from(x)`
//! and `Some(x)` stay as they are.

use crate::syntax::hidden;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, Ident, Result, Token, UnOp};

/// What a call of a single name means. `module::name(x)` is always `module::name(context, x)`.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    /// `name(x)` is `context.name(x)`.
    Methods,
    /// `name(x)` is `name(context, x)`.
    Functions,
}

struct Threader<'a>(&'a Ident, Calls);

impl VisitMut for Threader<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Call(call) = expr else { return };
        let Expr::Path(callee) = &*call.func else { return };
        let Threader(context, calls) = *self;
        let path = &callee.path;
        let names: Vec<Ident> = (0..call.args.len()).map(|i| hidden(&format!("argument{i}"))).collect();
        let mut owners = path.segments.iter().rev().skip(1).map(|segment| segment.ident.to_string());
        let is_type = |name: String| name.starts_with(char::is_uppercase) || name.ends_with(char::is_numeric);
        let threaded = if path.is_ident("Some") || owners.any(is_type) {
            return;
        } else if path.segments.len() == 1 && calls == Calls::Methods {
            quote_spanned!(call.span()=> #context.#path(#(#names),*))
        } else {
            quote_spanned!(call.span()=> #path(#context, #(#names),*))
        };
        let arguments = call.args.iter();
        *expr = Expr::Verbatim(quote!((match (#(#arguments,)*) { (#(#names,)*) => #threaded })));
    }
}

pub fn thread(expr: &Expr, context: &Ident, calls: Calls) -> TokenStream {
    let mut expr = expr.clone();
    Threader(context, calls).visit_expr_mut(&mut expr);
    quote!({ #[allow(unused_parens, unused_braces, clippy::match_single_binding)] { #expr } })
}

/// A condition, in which a bare `UPPERCASE` name asks for a CPU feature. Also tells whether it asks nothing else.
pub fn guard(expr: &Expr, context: &Ident) -> (TokenStream, bool) {
    match expr {
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
            let (left, first) = guard(&binary.left, context);
            let (right, second) = guard(&binary.right, context);
            let op = binary.op;
            (quote!(#left #op #right), first && second)
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => {
            let (inner, features_only) = guard(&unary.expr, context);
            (quote!(!#inner), features_only)
        }
        Expr::Paren(paren) => {
            let (inner, features_only) = guard(&paren.expr, context);
            (quote!((#inner)), features_only)
        }
        Expr::Path(path) if !path.to_token_stream().to_string().contains(char::is_lowercase) => {
            (quote!(#context.has(#path.bits())), true)
        }
        _ => {
            let condition = thread(expr, context, Calls::Functions);
            (quote!(::core::convert::identity::<bool>(#condition)), false)
        }
    }
}

pub fn generate(input: ParseStream) -> Result<TokenStream> {
    let builder = input.call(<Ident as syn::ext::IdentExt>::parse_any)?;
    input.parse::<Token![,]>()?;
    let expr = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(thread(&expr, &builder, Calls::Methods))
}
