//! `instructions!`: one row gives the allocator's view, the function that rules call, and the encoder.

use crate::syntax::{self, Entry, Header, hidden};
use crate::variants::{self, Variants};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Ident, Path, Result, Token};

const FLAGS: &[&str] = &[
    "terminator",
    "reads",
    "writes",
    "early",
    "variadic",
    "commutative",
    "call",
    "computed",
    "cold",
    "cheap",
    "relaxed",
    "traps",
    "faults",
    "frame",
];

/// `name: Class`, `name: Class @ REGISTER`, `name: Class | MemoryForm`, `name: Class | Address`, for a result `name:
/// Class = operand`, or for the last operand `name: ..Class`.
struct Field {
    name: Ident,
    repeats: bool,
    /// What repeats may be a group, as in `..(i32, Block)`.
    ty: syn::Type,
    fixed: Option<Path>,
    tied: Option<Ident>,
    folded: Option<Ident>,
}

impl Parse for Field {
    fn parse(input: ParseStream) -> Result<Self> {
        let (name, _): (Ident, Token![:]) = (input.parse()?, input.parse()?);
        let repeats = input.parse::<Option<Token![..]>>()?.is_some();
        let ty = input.parse()?;
        let fixed = input.parse::<Option<Token![@]>>()?.map(|_| input.parse()).transpose()?;
        let tied = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        let folded = input.parse::<Option<Token![|]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Field { name, repeats, ty, fixed, tied, folded })
    }
}

impl Field {
    /// Whether the row itself takes an address here.
    fn may_be_memory(&self) -> bool {
        self.folded.as_ref().is_some_and(|form| form == "Address")
    }

    fn operand(&self) -> TokenStream {
        let Field { name, ty, .. } = self;
        match &self.fixed {
            Some(register) => quote!(::gisel::Operand::Fixed(#name, #register)),
            None => quote!(<#ty as ::gisel::dsl::Field>::operand(#name)),
        }
    }
}

/// `further` are the fields that may follow the declared ones, if none of those repeats.
fn record(fields: &[Field], further: Option<TokenStream>) -> TokenStream {
    let kind = |Field { name, ty, fixed, .. }: &Field| match fixed {
        Some(register) => quote!((stringify!(#name), ::gisel::dsl::FieldKind::Fixed(Some(#register)))),
        None => quote!((stringify!(#name), <#ty as ::gisel::dsl::Field>::KIND)),
    };
    let fixed = fields.iter().filter(|field| !field.repeats).map(kind);
    let group = |field: &Field| match (&field.name, &field.ty) {
        (name, syn::Type::Tuple(group)) => {
            let members = group.elems.iter();
            quote!(#((stringify!(#name), <#members as ::gisel::dsl::Field>::KIND)),*)
        }
        _ => kind(field),
    };
    let repeated = fields.iter().find(|field| field.repeats).map(group).or(further);
    quote!(::gisel::dsl::Fields { fixed: &[#(#fixed),*], repeated: &[#repeated] })
}

fn reads(fields: &[Field], list: &Ident) -> TokenStream {
    let reads = fields.iter().enumerate().map(|(at, field @ Field { name, repeats, ty, .. })| {
        let value = match repeats {
            true if let syn::Type::Tuple(group) = ty => {
                let count = group.elems.len();
                let members = group.elems.iter();
                let places = 0..group.elems.len();
                let read = quote!(|group| (#(<#members as ::gisel::dsl::Field>::read(group[#places]),)*));
                quote!(#list[#at..].chunks_exact(#count).map(#read))
            }
            true => quote!(#list[#at..].iter().map(|&operand| <#ty as ::gisel::dsl::Field>::read(operand))),
            false if field.may_be_memory() => quote!(::gisel::dsl::RegisterOrMemory::<#ty>::read(#list[#at])),
            false => quote!(<#ty as ::gisel::dsl::Field>::read(#list[#at])),
        };
        quote!(#[allow(unused_variables)] let #name = #value;)
    });
    quote!(#(#reads)*)
}

/// In a meaning, each operand is what a rule passes for it.
fn meaning(operands: &[Field], expr: &syn::Expr) -> TokenStream {
    let [machine, list, results] = ["machine", "operands", "results"].map(hidden);
    let reads = operands.iter().enumerate().map(|(at, Field { name, repeats, ty, .. })| match repeats {
        true => quote!(#[allow(unused_variables)] let #name = &#list[#at..];),
        false => quote! {
            #[allow(unused_variables)]
            let #name = <<#ty as ::gisel::dsl::Field>::Given as ::gisel::dsl::Field>::read(#list[#at]);
        },
    });
    let mut expr = expr.clone();
    for (at, field) in operands.iter().enumerate() {
        crate::immediates::mark_stand_ins(&mut expr, &field.name, at);
    }
    let body = crate::algebra::thread(&expr, &machine, crate::algebra::Calls::Methods);
    quote!(meaning: Some(|#machine, #list, #results| { #(#reads)* ::gisel::dsl::Results::append_to(#body, #results) }),)
}

/// The bits of `FEATURE`, or of `FEATURE && FEATURE`.
pub fn feature_bits(features: &syn::Expr) -> TokenStream {
    match features {
        syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::And(_), right, .. }) => {
            let (left, right) = (feature_bits(left), feature_bits(right));
            quote!(#left | #right)
        }
        _ => quote!((#features).bits()),
    }
}

/// What the checks of a rule know of the row that is declared as `text`.
fn row_signature(operands: &[Field], results: &[Field], text: &str) -> TokenStream {
    let holds = |field: Option<&Field>| match field {
        Some(Field { repeats: false, ty, .. }) => quote!(<#ty as ::gisel::dsl::Field>::HOLDS),
        _ => quote!(::gisel::dsl::Class::Any),
    };
    let classes = operands.iter().map(Some).map(holds);
    let result = holds(results.first());
    let plural = if operands.len() == 1 { "" } else { "s" };
    let miscount = format!("this instruction takes {} operand{plural}: it is declared as `{text}`", operands.len());
    let wrong_operand = format!("this operand is in the wrong bank: the instruction is declared as `{text}`");
    let wrong_result =
        format!("this instruction's result is in the wrong bank for the pattern: it is declared as `{text}`");
    quote!(::gisel::dsl::RowSignature {
        operands: &[#(#classes),*], result: #result,
        miscount: #miscount, wrong_operand: #wrong_operand, wrong_result: #wrong_result,
    })
}

/// Parses one row, and returns its items and its entry in the table.
fn row(input: ParseStream, header: &Header, assembler: &Ident) -> Result<(TokenStream, TokenStream)> {
    let attributes = input.call(Attribute::parse_outer)?;
    let start = input.cursor();
    let name: Ident = input.parse()?;
    let operands = syntax::parenthesized(input, Field::parse)?;
    let arrow = input.parse::<Option<Token![->]>>()?;
    let results = arrow.map(|_| syntax::parenthesized(input, Field::parse)).transpose()?.unwrap_or_default();
    let source = syntax::source(start, input, syntax::Syntax::Signature);
    let text = syntax::text(start, input, syntax::Syntax::Signature);
    let signature = format!("\n`{text}`");
    let row_signature = row_signature(&operands, &results, &text);

    let [encoder, builder, defs, uses] = ["encoder", "builder", "defs", "uses"].map(hidden);
    let mut flags = vec![hidden("machine")];
    let mut extra = Vec::new();
    let mut encode = None;
    let mut needs = quote!(None);
    let mut reserve = quote!();
    let mut zero_above = quote!(None);
    let mut variants = Variants::default();
    for (key, entry) in syntax::entries(input)? {
        match entry {
            Entry::Flag if FLAGS.iter().any(|flag| key == flag) => flags.push(key),
            Entry::Value(ref value)
                if FLAGS.iter().any(|flag| key == flag)
                    && let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Bool(holds), .. }) = &**value =>
            {
                flags.extend(holds.value.then_some(key))
            }
            Entry::Value(value) if variants::KEYS.iter().any(|own| key == own) => variants.add(key, &value)?,
            Entry::Value(registers) if key == "reserves" => {
                reserve = quote!(#builder.function_mut().frame.reserve(#registers);)
            }
            Entry::Value(registers) if key == "clobbers" => extra.push(quote!(clobbers: #registers,)),
            Entry::Value(clobber) if key == "partly_clobbers" => extra.push(quote!(partial_clobber: #clobber,)),
            Entry::Value(bit) if key == "zero_above" => zero_above = quote!(Some(#bit)),
            Entry::Value(features) if key == "needs" => {
                let bits = feature_bits(&features);
                needs = quote!(Some(|| #bits));
            }
            Entry::Value(expr) if key == "meaning" => extra.push(meaning(&operands, &expr)),
            Entry::List(text) if key == "encode" => {
                let words = text.to_string();
                extra.push(quote!(encoding: #words,));
                encode = Some(quote!(#assembler!(#encoder; #text)))
            }
            Entry::Value(call) if key == "encode" => {
                encode = Some(crate::algebra::thread(&call, &encoder, crate::algebra::Calls::Functions))
            }
            _ => {
                let message = format!(
                    "expected a flag ({}), `clobbers = ...`, `partly_clobbers = ...`, `reserves = ...`, \
                     `needs = ...`, `zero_above = ...`, a variant ({}), `meaning = ...` or `encode`",
                    FLAGS.join(", "),
                    variants::KEYS.join(", "),
                );
                return Err(Error::new(key.span(), message));
            }
        }
    }
    let encode = encode.ok_or_else(|| Error::new(name.span(), "give this instruction an `encode(...)`"))?;
    for (index, field) in results.iter().chain(&operands).enumerate() {
        if field.repeats && (index < results.len() || index + 1 < results.len() + operands.len()) {
            return Err(Error::new(field.name.span(), "only the last operand can repeat"));
        }
        let Some(tied) = &field.tied else { continue };
        match operands.iter().position(|operand| operand.name == *tied) {
            Some(at) if index == 0 && !results.is_empty() => extra.push(quote!(tied: Some(#at),)),
            _ => return Err(Error::new(tied.span(), "only the first result can be tied, and to an operand")),
        }
    }

    for (at, field) in operands.iter().enumerate() {
        match &field.folded {
            Some(_) if field.may_be_memory() => variants.set_memory_operand(at, &field.ty),
            Some(form) => extra.push(quote!(folded: Some((#at, #form::OPCODE)),)),
            None => {}
        }
    }
    let variadic = flags.iter().any(|flag| flag == "variadic");
    let registers = variadic.then(|| quote!(("register", ::gisel::dsl::FieldKind::Fixed(None))));
    let mask_fields = variants.mask_fields(results.first().map(|first| &first.ty))?;
    flags.extend(operands.iter().any(Field::may_be_memory).then(|| hidden("folds")));
    flags.extend(mask_fields.is_some().then(|| hidden("masked")));
    extra.extend(variants.record());
    let result_record = record(&results, registers.clone());
    let operand_record = record(&operands, mask_fields.or(registers));
    let properties = syntax::properties(&flags);
    let doc = syntax::doc_text(&attributes);
    let visibility = &header.visibility;
    let given = |Field { repeats, ty, .. }: &Field| match repeats {
        true => quote!(::gisel::dsl::Rest),
        false => quote!(<#ty as ::gisel::dsl::Field>::Given),
    };
    let (inputs, given): (Vec<_>, Vec<_>) = operands.iter().map(|field| (&field.name, given(field))).unzip();
    let classes = results.iter().chain(&operands).flat_map(|field| match &field.ty {
        syn::Type::Tuple(group) => group.elems.iter().collect(),
        ty => vec![ty],
    });
    let (names, types): (Vec<_>, Vec<_>) = results.iter().map(|result| (&result.name, &result.ty)).unzip();
    let outputs = vec![quote!(::gisel::Value); results.len()];
    let result_list = results.iter().map(Field::operand);
    let fixed = operands.iter().filter(|field| !field.repeats).map(Field::operand);
    let operand_list = match operands.last() {
        Some(Field { name, repeats: true, .. }) => quote!([&[#(#fixed),*], #name.of(#builder.function())].concat()),
        _ => quote!([#(#fixed),*]),
    };
    let items = quote! {
        #(#attributes)*
        #[doc = #signature]
        #[allow(non_snake_case, unused_parens, dead_code, clippy::unused_unit, clippy::double_parens)]
        #visibility fn #name(#builder: &mut ::gisel::Builder, #(#inputs: #given),*) -> (#(#outputs),*) {
            #(let #names = #builder.register(<#types as ::gisel::dsl::RegisterClass>::BANK);)*
            #reserve
            #builder.push(#name::OPCODE, &[#(#result_list),*], &#operand_list);
            (#(#names),*)
        }
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #name {}
        #[allow(missing_docs, dead_code, unused_parens, clippy::unused_unit, clippy::double_parens)]
        impl #name {
            pub const ROW: ::gisel::dsl::RowSignature = #row_signature;
            #[inline(always)]
            pub fn build(#builder: &mut ::gisel::Builder, (#(#inputs,)*): (#(#given,)*)) -> (#(#outputs),*) {
                #name(#builder, #(#inputs),*)
            }
            pub const ZERO_ABOVE: Option<u32> = #zero_above;
            pub const OPCODE: ::gisel::Opcode = {
                static RECORD: ::gisel::dsl::Record = ::gisel::dsl::Record::new(&::gisel::dsl::Declaration {
                    name: stringify!(#name), doc: #doc, source: #source, properties: #properties,
                    operands: #operand_record, results: #result_record, zero_above: #name::ZERO_ABOVE, #(#extra)*
                    needs: #needs, class_needs: 0 #(| <#classes as ::gisel::dsl::Field>::NEEDS)*,
                    ..::gisel::dsl::Declaration::EMPTY
                });
                RECORD.opcode()
            };
        }
    };
    let (result_reads, operand_reads) = (reads(&results, &defs), reads(&operands, &uses));
    let entry = quote!((#name::OPCODE, |#encoder, #defs, #uses| { #result_reads #operand_reads #encode; }));
    Ok((items, entry))
}

pub fn generate(input: ParseStream) -> Result<TokenStream> {
    let start = input.cursor();
    let header: Header = input.parse()?;
    let (_, row_type, _): (Token![:], syn::Type, Token![=>]) = (input.parse()?, input.parse()?, input.parse()?);
    let (assembler, _): (Ident, Token![!]) = (input.parse()?, input.parse()?);
    syntax::semicolon(start, input)?;
    let mut items = Vec::new();
    let mut rows = Vec::new();
    while !input.is_empty() {
        let (item, entry) = row(input, &header, &assembler)?;
        items.push(item);
        rows.push(entry);
    }
    let table = header.table(quote!(#row_type), &rows);
    Ok(quote!(#table #(#items)*))
}
