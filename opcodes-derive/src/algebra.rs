//! Nested expressions over a builder or a selector.
//!
//! An expression is Rust in which calls receive the context implicitly. Arguments are evaluated first, left to right,
//! so they may use the context too. Method calls and calls such as `Type::int(8)`, `u32::from(x)`
//! and `Some(x)` stay as they are.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, ExprCall, ExprPath, Ident, Path, Result, Token, UnOp};

/// What a call of a single name means. `module::name(x)` is always `module::name(context, x)`.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    /// `name(x)` is `context.name(x)`, and `Name(x)` is a constructor.
    Methods,
    /// `name(x)` is `name(context, x)`.
    Functions,
    /// The same, and `Name(x)` is a machine instruction.
    Rows,
}

/// The function that `call` passes the context to, if it does.
pub fn callee(call: &ExprCall) -> Option<&Path> {
    let Expr::Path(ExprPath { path, .. }) = &*call.func else { return None };
    let mut owners = path.segments.iter().rev().skip(1).map(|segment| segment.ident.to_string());
    let is_integer = |name: &str| name.ends_with(char::is_numeric) || name == "usize" || name == "isize";
    let is_type = |name: String| name.starts_with(char::is_uppercase) || is_integer(&name);
    (!path.is_ident("Some") && !owners.any(is_type)).then_some(path)
}

/// Whether the callee `path` is spelled as a machine instruction.
pub fn is_row(path: &Path) -> bool {
    path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase))
}

/// Whether `path`, in a guard, asks for a CPU feature.
pub fn is_feature(path: &ExprPath) -> bool {
    !path.to_token_stream().to_string().contains(char::is_lowercase)
}

/// The function of each call in `expr` that gets the context.
pub fn callees(expr: &Expr) -> Vec<Path> {
    struct Finder(Vec<Path>);
    impl VisitMut for Finder {
        fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
            visit_mut::visit_expr_call_mut(self, call);
            self.0.extend(callee(call).cloned());
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_expr_mut(&mut expr.clone());
    finder.0
}

struct Threader<'a>(&'a Ident, Calls);

impl VisitMut for Threader<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // An argument's name stands where the author wrote it, so that a wrong type is reported there.
        let name = |(at, argument): (usize, &Expr)| {
            Ident::new(&format!("argument{at}"), Span::mixed_site().located_at(argument.span()))
        };
        let names: Vec<Ident> =
            if let Expr::Call(call) = expr { call.args.iter().enumerate().map(name).collect() } else { Vec::new() };
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Call(call) = expr else { return };
        let Some(path) = callee(call) else { return };
        let Threader(context, calls) = *self;
        let threaded = if calls == Calls::Methods && path.segments.len() == 1 {
            if is_row(path) {
                return;
            }
            quote_spanned!(call.span()=> #context.#path(#(#names),*))
        } else if calls == Calls::Rows && is_row(path) {
            // In a tuple, the operands are counted without the context.
            quote_spanned!(call.span()=> #path::build(#context, (#(#names,)*)))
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
        Expr::Path(path) if is_feature(path) => (quote!(#context.has(#path.bits())), true),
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
