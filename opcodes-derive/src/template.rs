//! Families of rows: `for (Op, op) in [(Add, add), (Sub, sub)] { Op~32(..) }`.
//!
//! This runs on tokens before any parsing, so it serves every macro. Substituted tokens keep their spans.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::{Error, Result};

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    paste(repeat(input)?)
}

fn repeat(input: TokenStream) -> Result<TokenStream> {
    use TokenTree::{Group as G, Ident as I};
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let mut output = TokenStream::new();
    let mut rest = &tokens[..];
    while let [first, tail @ ..] = rest {
        rest = tail;
        match (first, tail) {
            (I(keyword), [names, I(word), G(rows), G(body), tail @ ..])
                if keyword == "for" && word == "in" && rows.delimiter() == Delimiter::Bracket =>
            {
                let names = columns(names.clone().into());
                for row in split(rows.stream()) {
                    let values = if names.len() == 1 { vec![row.clone()] } else { columns(row.clone()) };
                    if values.len() != names.len() {
                        return Err(Error::new_spanned(row, format!("this row needs {} values", names.len())));
                    }
                    let bindings: Vec<_> = names.iter().map(ToString::to_string).zip(values).collect();
                    output.extend(repeat(substitute(body.stream(), &bindings))?);
                }
                rest = tail;
            }
            (G(group), _) => output.extend([regroup(group, repeat(group.stream())?)]),
            (token, _) => output.extend([token.clone()]),
        }
    }
    Ok(output)
}

fn columns(row: TokenStream) -> Vec<TokenStream> {
    match row.clone().into_iter().next() {
        Some(TokenTree::Group(group)) => split(group.stream()),
        _ => vec![row],
    }
}

fn split(list: TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<TokenTree> = list.into_iter().collect();
    let items = tokens.split(|token| is_punct(token, ','));
    items.filter(|item| !item.is_empty()).map(|item| item.iter().cloned().collect()).collect()
}

fn substitute(body: TokenStream, bindings: &[(String, TokenStream)]) -> TokenStream {
    let replace = |token: TokenTree| match &token {
        TokenTree::Group(group) => regroup(group, substitute(group.stream(), bindings)).into(),
        TokenTree::Ident(name) if let Some((_, value)) = bindings.iter().find(|(key, _)| name == key) => value.clone(),
        _ => TokenStream::from(token),
    };
    body.into_iter().map(replace).collect()
}

fn paste(input: TokenStream) -> Result<TokenStream> {
    let mut output = Vec::new();
    let mut tokens = input.into_iter();
    while let Some(token) = tokens.next() {
        let token = match &token {
            TokenTree::Group(group) => regroup(group, paste(group.stream())?),
            _ if is_punct(&token, '~') => {
                let (Some(TokenTree::Ident(left)), Some(right)) = (output.pop(), tokens.next()) else {
                    return Err(Error::new(token.span(), "`~` joins a name and what follows it, as in `Op~32`"));
                };
                let mut joined: Ident = syn::parse_str(&format!("{left}{right}"))
                    .map_err(|_| Error::new(right.span(), format!("`{left}{right}` is not a name")))?;
                joined.set_span(token.span());
                joined.into()
            }
            _ => token,
        };
        output.push(token);
    }
    Ok(output.into_iter().collect())
}

fn regroup(original: &Group, stream: TokenStream) -> TokenTree {
    let mut group = Group::new(original.delimiter(), stream);
    group.set_span(original.span());
    group.into()
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}
