//! Has rustc compare the machine instructions on the right side of a rule with their rows: the number of operands, and
//! the bank of each register where the pattern or another row tells what kind of value is in it.

use crate::algebra;
use crate::classes::{self, Argument, Callees, Scope};
use crate::pattern::Pattern;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Path, Stmt};

/// The constant that checks the rule `pattern => result`. That of a `fn` table need not give a value of its pattern.
pub fn check(pattern: &Pattern, result: &Expr, replaces_pattern: bool) -> TokenStream {
    let mut scope = Scope::new();
    let wanted = pattern.classes(None, &mut scope);
    let mut checks = Checks(Vec::new());
    classes::follow(result, scope, &mut checks);
    let Checks(mut statements) = checks;
    if let (Some(row), Some(class)) = (last_row(result), wanted.filter(|_| replaces_pattern)) {
        statements.push(quote_spanned!(row.span()=> ::gisel::dsl::RowSignature::check_result(&#row::ROW, #class);));
    }
    if statements.is_empty() { quote!() } else { quote!(const _: () = { #(#statements)* };) }
}

/// The row whose result is the value of `expr`.
fn last_row(expr: &Expr) -> Option<&Path> {
    match expr {
        Expr::Call(call) => algebra::callee(call).filter(|callee| algebra::is_row(callee)),
        Expr::Block(body) if let Some(Stmt::Expr(last, None)) = body.block.stmts.last() => last_row(last),
        _ => None,
    }
}

struct Checks(Vec<TokenStream>);

impl Callees for Checks {
    fn call(&mut self, row: &Path, arguments: &[Argument]) -> Option<TokenStream> {
        if !algebra::is_row(row) {
            return None;
        }
        let count = arguments.len();
        self.0.push(quote_spanned!(row.span()=> ::gisel::dsl::RowSignature::check_count(&#row::ROW, #count);));
        for (at, Argument { span, class }) in arguments.iter().enumerate() {
            let check =
                |class| quote_spanned!(*span=> ::gisel::dsl::RowSignature::check_operand(&#row::ROW, #at, #class););
            self.0.extend(class.as_ref().map(check));
        }
        Some(quote!(#row::ROW.result))
    }
}
