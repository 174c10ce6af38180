//! `legalize!`: for each opcode, an ordered list of steps. The first step that applies decides.

use crate::algebra;
use crate::syntax::{self, Header, hidden};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitInt, Path, Result, Token, token};

/// `_`, `i32 | i64`, or a pair of those in parentheses for an opcode's two type parameters.
fn filter(input: ParseStream) -> Result<TokenStream> {
    let set = |input: ParseStream| {
        let any = input.parse::<Option<Token![_]>>()?.is_some();
        let types = if any { Vec::new() } else { syntax::type_union(input)? };
        Ok(quote!(&[#(#types),*]))
    };
    let span = input.span();
    let sets =
        if input.peek(token::Paren) { syntax::parenthesized(input, set)? } else { vec![set(input)?, quote!(&[])] };
    if sets.len() != 2 {
        return Err(Error::new(span, "a pair has two sides, one for each type parameter"));
    }
    Ok(quote!([#(#sets),*]))
}

fn step(input: ParseStream) -> Result<TokenStream> {
    let word: Ident = input.parse()?;
    let mut parameter = 0usize;
    if input.peek(token::Bracket) {
        let content;
        syn::bracketed!(content in input);
        let index: LitInt = content.parse()?;
        parameter = index.base10_parse()?;
        if parameter > 1 {
            return Err(Error::new(index.span(), "type parameters are numbered 0 and 1"));
        }
    }
    let arguments = |input: ParseStream| {
        let content;
        syn::parenthesized!(content in input);
        content.parse::<TokenStream>()
    };
    let mut filters = Vec::new();
    let action = match word.to_string().as_str() {
        name @ ("legal" | "lower" | "libcall" | "scalarize" | "fewer" | "more" | "unsupported") => {
            if input.peek(token::Paren) {
                filters = syntax::parenthesized(input, filter)?;
            }
            Ident::new(&(name[..1].to_uppercase() + &name[1..]), word.span()).into_token_stream()
        }
        "widen" => {
            let types = syntax::parenthesized(input, syntax::one_type)?;
            quote!(Widen(#parameter, &[#(#types),*]))
        }
        name @ ("narrow" | "bitcast" | "pass") => {
            let ty = syn::parse::Parser::parse2(syntax::one_type, arguments(input)?)?;
            match name {
                "narrow" => quote!(Narrow(#parameter, #ty)),
                "bitcast" => quote!(Bitcast(#ty)),
                _ => quote!(Pass(#ty)),
            }
        }
        "custom" => {
            let function: Path = syn::parse2(arguments(input)?)?;
            quote!(Custom(#function))
        }
        _ => {
            let known = "legal, widen, narrow, fewer, more, scalarize, bitcast, lower, libcall, pass, custom";
            return Err(Error::new(word.span(), format!("expected one of {known} or unsupported")));
        }
    };
    if input.parse::<Option<Token![for]>>()?.is_some() {
        filters.push(filter(input)?);
    }
    let mut guard = quote!(Always);
    if input.parse::<Option<Token![if]>>()?.is_some() {
        let query = hidden("query");
        let (condition, features_only) = algebra::guard(&input.parse()?, &query);
        guard = if features_only { quote!(Features(|#query| #condition)) } else { quote!(Site(|#query| #condition)) };
    }
    Ok(quote!(::gisel::dsl::Step {
        action: ::gisel::dsl::Action::#action, filters: &[#(#filters),*], guard: ::gisel::dsl::Guard::#guard
    }))
}

pub fn generate(input: ParseStream) -> Result<TokenStream> {
    let (header, _): (Header, Token![;]) = (input.parse()?, input.parse()?);
    let mut rules = Vec::new();
    while !input.is_empty() {
        let start = input.cursor();
        let opcodes = Punctuated::<Path, Token![|]>::parse_separated_nonempty(input)?.into_iter();
        input.parse::<Token![=>]>()?;
        let steps = Punctuated::<_, Token![,]>::parse_separated_nonempty_with(input, step)?.into_iter();
        let source = syntax::source(start, input);
        input.parse::<Token![;]>()?;
        rules.push(quote!(::gisel::LegalizeRule { opcodes: &[#(#opcodes),*], steps: &[#(#steps),*], source: #source }));
    }
    Ok(header.table(quote!(::gisel::LegalizeRule), &rules))
}
