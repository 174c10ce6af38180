//! Finds the immediates that a `meaning` takes as values alone, for which the checker may put in any number.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprCall, Ident, parse_quote};

/// Turns each `immediate(name)` into `stand_in(at, name)`, unless `name` occurs anywhere else in `meaning`.
pub fn mark_stand_ins(meaning: &mut Expr, name: &Ident, at: usize) {
    let mut marked = meaning.clone();
    let mut marker = Marker { name, at, calls: 0 };
    marker.visit_expr_mut(&mut marked);
    if marker.calls > 0 && marker.calls == occurrences(meaning.to_token_stream(), name) {
        *meaning = marked;
    }
}

struct Marker<'a> {
    name: &'a Ident,
    at: usize,
    calls: usize,
}

impl VisitMut for Marker<'_> {
    fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
        visit_mut::visit_expr_call_mut(self, call);
        let is_operand =
            call.args.len() == 1 && matches!(&call.args[0], Expr::Path(own) if own.path.is_ident(self.name));
        let Expr::Path(callee) = &mut *call.func else { return };
        if is_operand && callee.path.is_ident("immediate") {
            let at = self.at;
            callee.path.segments[0].ident = Ident::new("stand_in", callee.path.segments[0].ident.span());
            call.args.insert(0, parse_quote!(#at));
            self.calls += 1;
        }
    }
}

/// Counting tokens also finds a use in a macro's arguments, and a binding that hides the operand.
fn occurrences(tokens: TokenStream, name: &Ident) -> usize {
    let count = |token| match token {
        TokenTree::Ident(ident) => usize::from(ident == *name),
        TokenTree::Group(group) => occurrences(group.stream(), name),
        _ => 0,
    };
    tokens.into_iter().map(count).sum()
}
