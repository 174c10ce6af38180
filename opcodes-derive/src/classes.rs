//! Follows the `Class` of each value through an expression, so that rustc can check the calls in it.
//!
//! A class is a constant expression, since a macro cannot see a declaration. It comes from an operand or from a call,
//! and passes through `let`. Nothing is known of any other value, and it passes every check.

use crate::algebra;
use proc_macro2::{Span, TokenStream};
use std::collections::HashMap;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Local, Pat, PatIdent, Path};

/// The class of each name that has one.
pub type Scope = HashMap<Ident, TokenStream>;

/// An argument of a call.
pub struct Argument {
    pub span: Span,
    pub class: Option<TokenStream>,
}

/// What checks the calls of one kind of expression.
pub trait Callees {
    /// Checks a call that gets the context, and gives the class of its result.
    fn call(&mut self, callee: &Path, arguments: &[Argument]) -> Option<TokenStream>;
}

/// Passes each call in `expr`, which sees the names of `scope`, to `callees`.
pub fn follow(expr: &Expr, scope: Scope, callees: &mut dyn Callees) {
    Walk { scope, callees }.class(&mut expr.clone());
}

struct Walk<'a> {
    scope: Scope,
    callees: &'a mut dyn Callees,
}

impl Walk<'_> {
    fn class(&mut self, expr: &mut Expr) -> Option<TokenStream> {
        match expr {
            Expr::Path(name) => self.scope.get(name.path.get_ident()?).cloned(),
            Expr::Paren(inner) => self.class(&mut inner.expr),
            Expr::Call(call) if let Some(callee) = algebra::callee(call).cloned() => {
                let argument = |expr: &mut Expr| Argument { span: expr.span(), class: self.class(expr) };
                let arguments: Vec<Argument> = call.args.iter_mut().map(argument).collect();
                self.callees.call(&callee, &arguments)
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                None
            }
        }
    }
}

impl VisitMut for Walk<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.class(expr);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.scope.clone();
        visit_mut::visit_block_mut(self, block);
        self.scope = outer;
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let class = local.init.as_mut().and_then(|init| self.class(&mut init.expr));
        self.visit_pat_mut(&mut local.pat);
        if let (Pat::Ident(PatIdent { ident, mutability: None, .. }), Some(class)) = (&local.pat, class) {
            self.scope.insert(ident.clone(), class);
        }
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        visit_mut::visit_pat_ident_mut(self, binding);
        self.scope.remove(&binding.ident);
    }
}
