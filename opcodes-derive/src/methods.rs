//! Has rustc check that the expressions of a declaration give integers, floats and pointers to opcodes that take them.
//!
//! It knows the builder methods of the framework, and those of the table that the declaration is in.

use crate::classes::{self, Argument, Callees, Scope};
use crate::syntax::hidden;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use std::collections::{BTreeMap, BTreeSet};
use syn::{Expr, Ident, Path};

/// The checks of one table.
#[derive(Default)]
pub struct Checks {
    /// The `Method` of each builder method that the table declares.
    declared: BTreeMap<Ident, TokenStream>,
    called: BTreeSet<Ident>,
    /// A constant for each expression.
    constants: Vec<TokenStream>,
    statements: Vec<TokenStream>,
}

impl Checks {
    pub fn declare(&mut self, method: Ident, record: TokenStream) {
        self.declared.insert(method, record);
    }

    /// Adds those of `expr`, which sees the names of `scope`.
    pub fn add(&mut self, expr: &Expr, scope: Scope) {
        classes::follow(expr, scope, self);
        let statements = std::mem::take(&mut self.statements);
        self.constants.extend((!statements.is_empty()).then(|| quote!(const _: () = { #(#statements)* };)));
    }

    /// Makes the table's methods known to every other table. Only the framework can.
    pub fn publish(&self) -> TokenStream {
        let (names, records) = (self.declared.keys(), self.declared.values());
        quote! {
            #[allow(missing_docs, non_upper_case_globals)]
            impl ::gisel::dsl::Methods { #(pub const #names: ::gisel::dsl::Method = #records;)* }
        }
    }

    pub fn finish(self) -> TokenStream {
        let Checks { declared, called, constants, .. } = self;
        let unknown = quote!(::gisel::dsl::Method::UNKNOWN);
        let records = called.iter().map(|name| declared.get(name).unwrap_or(&unknown));
        // An inherent constant comes before that of a trait, so these only serve for what is not published.
        quote! {
            #[allow(dead_code, non_upper_case_globals, unused_variables)]
            const _: () = {
                trait Unpublished { #(const #called: ::gisel::dsl::Method = #records;)* }
                impl Unpublished for ::gisel::dsl::Methods {}
                #(#constants)*
            };
        }
    }
}

impl Callees for Checks {
    fn call(&mut self, callee: &Path, arguments: &[Argument]) -> Option<TokenStream> {
        let name = callee.get_ident()?;
        let method = quote!(::gisel::dsl::Methods::#name);
        for (at, Argument { span, class }) in arguments.iter().enumerate() {
            let check = |class| quote_spanned!(*span=> ::gisel::dsl::Method::check(&#method, #at, #class););
            self.statements.extend(class.as_ref().map(check));
        }
        let any = quote!(::gisel::dsl::Class::Any);
        let classes = arguments.iter().map(|argument| argument.class.as_ref().unwrap_or(&any));
        let result = hidden(&format!("class{}", self.statements.len()));
        self.statements.push(quote!(let #result = #method.result(&[#(#classes),*]);));
        self.called.insert(name.clone());
        Some(quote!(#result))
    }
}
