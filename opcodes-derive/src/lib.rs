//! The DSL of gisel. Use it through the `gisel` crate, which re-exports these macros; `docs/dsl.md` is the reference.
//!
//! A proc macro cannot see another invocation, so each declaration also generates typed items (`G_ADD::operands`,
//! a builder method, an instruction's function). Rules expand to uses of those items under the author's own spans,
//! and rustc checks one macro against another.

mod algebra;
mod classes;
mod condition;
mod constant;
mod immediates;
mod instructions;
mod legalize;
mod methods;
mod mutants;
mod opcodes;
mod pattern;
mod rows;
mod select;
mod spacing;
mod syntax;
mod template;
mod variants;

use proc_macro::TokenStream;
use syn::parse::{ParseStream, Parser};

fn expand(input: TokenStream, generate: fn(ParseStream) -> syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    template::expand(input.into())
        .and_then(|tokens| generate.parse2(tokens))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Declares generic opcodes, each with its signature, its meaning and its default legalization.
#[proc_macro]
pub fn opcodes(input: TokenStream) -> TokenStream {
    expand(input, opcodes::generate)
}

/// Declares machine instructions, each with its operands, its constraints and its encoding.
#[proc_macro]
pub fn instructions(input: TokenStream) -> TokenStream {
    expand(input, instructions::generate)
}

/// Declares which types a target supports for each opcode, and how the others reach them.
#[proc_macro]
pub fn legalize(input: TokenStream) -> TokenStream {
    expand(input, legalize::generate)
}

/// Declares the patterns that turn generic instructions into machine instructions.
#[proc_macro]
pub fn select(input: TokenStream) -> TokenStream {
    expand(input, select::select)
}

/// Declares rewrites of generic instructions, with the patterns of `select!`.
#[proc_macro]
pub fn combine(input: TokenStream) -> TokenStream {
    expand(input, select::combine)
}

/// Builds a nested expression: `emit!(b, add(mul(x, y), 1))` calls `b.mul`, then `b.add`.
#[proc_macro]
pub fn emit(input: TokenStream) -> TokenStream {
    expand(input, algebra::generate)
}
