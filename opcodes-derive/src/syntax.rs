//! Syntax that the macros share: the header, type names, attributes and source records.

pub use crate::spacing::Syntax;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::buffer::Cursor;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, Ident, Result, Token, Visibility, token};

/// `pub static NAME`, which names the table that a macro generates.
pub struct Header {
    attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
}

impl Parse for Header {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        input.parse::<Token![static]>().map_err(|e| Error::new(e.span(), "start with `pub static NAME`"))?;
        Ok(Header { attributes, visibility, name: input.parse()? })
    }
}

impl Header {
    pub fn table(&self, row: TokenStream, rows: &[TokenStream]) -> TokenStream {
        let Header { attributes, visibility, name } = self;
        quote!(#(#attributes)* #visibility static #name: &[#row] = &[#(#rows),*];)
    }
}

/// The `Type` that `i32`, `bf16`, `ptr` or `v4f32` stands for.
pub fn literal_type(name: &Ident) -> Option<TokenStream> {
    fn scalar(text: &str) -> Option<TokenStream> {
        if matches!(text, "f16" | "bf16" | "f32" | "f64" | "f80" | "f128" | "ptr" | "token") {
            let constant = Ident::new(&text.to_uppercase(), Span::call_site());
            return Some(quote!(::gisel::Type::#constant));
        }
        let bits: u32 = text.strip_prefix('i')?.parse().ok()?;
        Some(quote!(::gisel::Type::int(#bits)))
    }
    let text = name.to_string();
    let Some(vector) = text.strip_prefix('v') else { return scalar(&text) };
    let (lanes, element) = vector.split_at(vector.find(|c: char| !c.is_ascii_digit())?);
    let (lanes, element): (u32, _) = (lanes.parse().ok()?, scalar(element)?);
    Some(quote!(#element.vector(#lanes)))
}

pub fn one_type(input: ParseStream) -> Result<TokenStream> {
    let name: Ident = input.parse()?;
    literal_type(&name).ok_or_else(|| Error::new(name.span(), "expected a type such as `i32`, `f64`, `ptr` or `v4f32`"))
}

/// `i32 | i64`.
pub fn type_union(input: ParseStream) -> Result<Vec<(Ident, TokenStream)>> {
    let named = |input: ParseStream| Ok::<_, Error>((input.fork().parse()?, one_type(input)?));
    let mut types = vec![named(input)?];
    while input.parse::<Option<Token![|]>>()?.is_some() {
        types.push(named(input)?);
    }
    Ok(types)
}

/// Items separated by commas, up to the end of `input`.
pub fn list<T>(input: ParseStream, mut item: impl FnMut(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(item(input)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}

/// `(a, b, c)`.
pub fn parenthesized<T>(input: ParseStream, item: impl FnMut(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let content;
    syn::parenthesized!(content in input);
    list(&content, item)
}

/// One entry in the braces of a declaration.
pub enum Entry {
    Flag,
    Value(Box<Expr>),
    List(TokenStream),
}

/// `{ flag, key = value, key(tokens) }`, in which no key repeats.
pub fn entries(input: ParseStream) -> Result<Vec<(Ident, Entry)>> {
    let content;
    syn::braced!(content in input);
    let mut seen = Vec::new();
    list(&content, |input| {
        let key: Ident = input.parse()?;
        if seen.contains(&key) {
            return Err(Error::new(key.span(), format!("`{key}` is given twice")));
        }
        seen.push(key.clone());
        if input.parse::<Option<Token![=]>>()?.is_some() {
            Ok((key, Entry::Value(input.parse()?)))
        } else if input.peek(token::Paren) {
            let content;
            syn::parenthesized!(content in input);
            Ok((key, Entry::List(content.parse()?)))
        } else {
            Ok((key, Entry::Flag))
        }
    })
}

pub fn properties(flags: &[Ident]) -> TokenStream {
    let flags = flags.iter().map(|flag| Ident::new(&flag.to_string().to_uppercase(), flag.span()));
    quote!(::gisel::dsl::Properties::empty() #(.union(::gisel::dsl::Properties::#flags))*)
}

/// The text of a doc comment, on one line.
pub fn doc_text(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    });
    lines.collect::<Vec<_>>().join(" ")
}

/// The `Source` record of the tokens from `start` up to where `input` stands.
pub fn source(start: Cursor, input: ParseStream, syntax: Syntax) -> TokenStream {
    let span = start.span();
    let line = span.unwrap().line() as u32;
    let text = text(start, input, syntax);
    quote_spanned!(span=> ::gisel::Source { file: file!(), line: #line, text: #text })
}

/// The same tokens, on one line.
pub fn text(start: Cursor, input: ParseStream, syntax: Syntax) -> String {
    let mut cursor = start;
    let mut tokens = TokenStream::new();
    while cursor < input.cursor()
        && let Some((token, next)) = cursor.token_tree()
    {
        tokens.extend([token]);
        cursor = next;
    }
    crate::spacing::text(tokens, syntax)
}

/// The `;` that ends what began at `start`. If it is missing, the error is on the last token before its place.
pub fn semicolon(start: Cursor, input: ParseStream) -> Result<()> {
    if input.parse::<Option<Token![;]>>()?.is_some() {
        return Ok(());
    }
    let tokens = std::iter::successors(start.token_tree(), |(_, rest)| rest.token_tree());
    let last = tokens.take_while(|(_, rest)| *rest <= input.cursor()).last();
    Err(missing_semicolon(last.map_or(input.span(), |(token, _)| token.span())))
}

pub fn missing_semicolon(last: Span) -> Error {
    Error::new(last, "expected `;` after this")
}

/// Conditions on signatures that rustc evaluates, since a macro cannot see a declaration. Equal ones are made once.
#[derive(Default)]
pub struct Assertions {
    seen: std::collections::HashSet<String>,
    pub items: TokenStream,
}

impl Assertions {
    /// Fails the build at `span`, with the constant `message`, unless `condition` holds.
    pub fn require(&mut self, span: Span, condition: TokenStream, message: TokenStream) {
        if self.seen.insert(condition.to_string()) {
            self.items.extend(quote_spanned!(span=> const _: () = if !(#condition) { panic!("{}", #message) };));
        }
    }
}

/// A generated name, which cannot clash with the author's.
pub fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
