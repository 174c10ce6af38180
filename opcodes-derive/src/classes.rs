//! Has rustc check that the expressions of a declaration give integers, floats and pointers to opcodes that take them.
//!
//! The class of an operand is in its declaration, and that of a call follows from the `Method` that the framework
//! records for each of its builder methods. Nothing is known of any other value, and it passes.

use crate::algebra;
use crate::syntax::hidden;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use std::collections::{BTreeSet, HashMap};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprCall, Ident, Local, Pat, PatIdent};

/// The constant `Class` of each name that has one.
pub type Scope = HashMap<Ident, TokenStream>;

/// The checks of one table.
#[derive(Default)]
pub struct Checks {
    scope: Scope,
    methods: BTreeSet<Ident>,
    items: Vec<TokenStream>,
}

impl Checks {
    /// Adds those of `expr`, which sees the names of `scope`.
    pub fn add(&mut self, expr: &Expr, scope: Scope) {
        self.scope = scope;
        self.class(&mut expr.clone());
    }

    pub fn finish(self) -> TokenStream {
        let Checks { methods, items, .. } = self;
        // An inherent constant comes before that of a trait, so these only stand in for methods that have no record.
        quote! {
            #[allow(dead_code, non_upper_case_globals)]
            const _: () = {
                trait Unrecorded {
                    #(const #methods: ::gisel::dsl::Method = ::gisel::dsl::Method::UNKNOWN;)*
                }
                impl Unrecorded for ::gisel::dsl::Methods {}
                #(#items)*
            };
        }
    }

    /// Checks `expr`, and gives its class.
    fn class(&mut self, expr: &mut Expr) -> Option<TokenStream> {
        match expr {
            Expr::Path(name) => self.scope.get(name.path.get_ident()?).cloned(),
            Expr::Paren(inner) => self.class(&mut inner.expr),
            Expr::Call(call) if let Some(method) = algebra::callee(call).and_then(|path| path.get_ident().cloned()) => {
                Some(self.call(method, call))
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                None
            }
        }
    }

    fn call(&mut self, name: Ident, call: &mut ExprCall) -> TokenStream {
        let method = quote!(::gisel::dsl::Methods::#name);
        let mut classes = Vec::new();
        for (at, argument) in call.args.iter_mut().enumerate() {
            let class = self.class(argument);
            self.items.extend(class.iter().map(|class| {
                quote_spanned! {argument.span()=>
                    const _: () = if let Some(message) = #method.objection(#at, #class) { panic!("{}", message) };
                }
            }));
            classes.push(class.unwrap_or_else(|| quote!(::gisel::dsl::Class::Any)));
        }
        let result = hidden(&format!("CLASS_{}", self.items.len()));
        self.items.push(quote!(const #result: ::gisel::dsl::Class = #method.result(&[#(#classes),*]);));
        self.methods.insert(name);
        quote!(#result)
    }
}

impl VisitMut for Checks {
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
