//! `legalize!`: for each opcode, an ordered list of steps. The first step that applies decides.

use crate::mutants::Mutants;
use crate::syntax::{self, Header, hidden};
use crate::{algebra, condition};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitInt, Path, Result, Token, token};

type Types = Vec<(Ident, TokenStream)>;

/// `_`, `i32 | i64`, or a pair of those in parentheses for an opcode's two type parameters.
fn filter(input: ParseStream, firsts: &mut Vec<Types>) -> Result<TokenStream> {
    let set = |input: ParseStream| {
        let any = input.parse::<Option<Token![_]>>()?.is_some();
        if any { Ok(Vec::new()) } else { syntax::type_union(input) }
    };
    let span = input.span();
    let sets =
        if input.peek(token::Paren) { syntax::parenthesized(input, set)? } else { vec![set(input)?, Vec::new()] };
    if sets.len() != 2 {
        return Err(Error::new(span, "a pair has two sides, one for each type parameter"));
    }
    firsts.push(sets[0].clone());
    let sets = sets.iter().map(|set| set.iter().map(|ty| &ty.1)).map(|types| quote!(&[#(#types),*]));
    Ok(quote!([#(#sets),*]))
}

/// Adds the sets that it names for the first type parameter to `firsts`.
fn step(input: ParseStream, firsts: &mut Vec<Types>) -> Result<TokenStream> {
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
                filters = syntax::parenthesized(input, |input| filter(input, firsts))?;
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
        filters.push(filter(input, firsts)?);
    }
    let mut guard = quote!(Always);
    let mut mutants = quote!(&[]);
    if input.parse::<Option<Token![if]>>()?.is_some() {
        let query = hidden("query");
        let written = input.parse()?;
        let (holds, features_only) = algebra::guard(&written, &query);
        let condition = condition::record(Some(&written));
        let kind = if features_only { quote!(Features) } else { quote!(Site) };
        // The tables remember what is legal, so a mutant of such a step would outlive its turn.
        let own = Mutants::new(Some(&written).filter(|_| word != "legal"), &quote!(#action #(#filters)* #written));
        let holds = own.around(holds, &query);
        guard = quote!(#kind(|#query| #holds, #condition));
        mutants = own.record();
    }
    Ok(quote!(::gisel::dsl::Step {
        action: ::gisel::dsl::Action::#action, filters: &[#(#filters),*], guard: ::gisel::dsl::Guard::#guard,
        mutants: #mutants,
    }))
}

pub fn generate(input: ParseStream) -> Result<TokenStream> {
    let start = input.cursor();
    let header: Header = input.parse()?;
    syntax::semicolon(start, input)?;
    let mut rules = Vec::new();
    let mut assertions = syntax::Assertions::default();
    while !input.is_empty() {
        let start = input.cursor();
        let opcodes = Punctuated::<Path, Token![|]>::parse_separated_nonempty(input)?;
        input.parse::<Token![=>]>()?;
        let mut firsts = Vec::new();
        let mut steps = vec![step(input, &mut firsts)?];
        while input.parse::<Option<Token![,]>>()?.is_some() {
            steps.push(step(input, &mut firsts)?);
        }
        for set in firsts.iter().filter(|set| !set.is_empty()) {
            let types = set.iter().map(|ty| &ty.1);
            let first = &opcodes[0];
            let all = opcodes.iter();
            let types = quote!(&[#(#types),*]);
            assertions.require(set[0].0.span(), quote!(#(#all::SIGNATURE.binds(#types))||*), quote!(#first::MISTYPE));
        }
        let opcodes = opcodes.iter();
        let source = syntax::source(start, input, syntax::Syntax::Rust);
        syntax::semicolon(start, input)?;
        rules.push(quote!(::gisel::LegalizeRule { opcodes: &[#(#opcodes),*], steps: &[#(#steps),*], source: #source }));
    }
    let table = header.table(quote!(::gisel::LegalizeRule), &rules);
    let assertions = assertions.items;
    Ok(quote!(#table #assertions))
}
