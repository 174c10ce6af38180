//! `opcodes!`: one declaration gives the opcode's record, its typed operands and its builder method.

use crate::algebra::{self, Calls};
use crate::classes::Scope;
use crate::methods::Checks;
use crate::syntax::{self, Entry, Header, hidden};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Expr, Ident, LitStr, Result, Token, token};

const FLAGS: &[&str] = &[
    "lanewise",
    "commutative",
    "floating",
    "terminator",
    "reads",
    "writes",
    "strict",
    "opaque",
    "approximate",
    "wraps",
    "exact",
    "frame",
    "variable",
    "marker",
    "total",
    "spares_memory",
    "returns_twice",
    "query",
];
/// The keys whose expressions build instructions.
const EXPANSIONS: [&str; 5] = ["eval", "lower", "widen", "narrow", "libcall"];
const KEYS: &str = "llvm, llvm_names, spirv, spirv_names, libm, runtime, eval, primitive, execute, lower, widen, \
                    narrow, libcall, split, require, classes, known_bits, reduces, picks, builder";

/// The type of an operand or a result.
enum Kind {
    Parameter(usize),
    /// `Bool<T>` or `Element<T>`.
    Derived(Ident, usize),
    Literal(TokenStream),
    /// A Rust type that implements `Field`.
    Field(syn::Path),
}

impl Kind {
    fn parse(input: ParseStream, parameters: &[Parameter]) -> Result<Kind> {
        let find = |name: &Ident| parameters.iter().position(|parameter| parameter.name == *name);
        let path = input.call(syn::Path::parse_mod_style)?;
        let Some(name) = path.get_ident() else { return Ok(Kind::Field(path)) };
        if name == "Bool" || name == "Bits" || name == "Element" {
            let (_, inner, _): (Token![<], Ident, Token![>]) = (input.parse()?, input.parse()?, input.parse()?);
            let index = find(&inner).ok_or_else(|| Error::new(inner.span(), "expected a type parameter"))?;
            return Ok(Kind::Derived(name.clone(), index));
        }
        let value = find(name).map(Kind::Parameter).or_else(|| syntax::literal_type(name).map(Kind::Literal));
        Ok(value.unwrap_or(Kind::Field(path)))
    }

    fn record(&self) -> TokenStream {
        let ty = match self {
            Kind::Field(path) => return quote!(<#path as ::gisel::dsl::Field>::KIND),
            Kind::Parameter(index) => quote!(Parameter(#index)),
            Kind::Derived(how, index) => quote!(#how(#index)),
            Kind::Literal(ty) => quote!(Literal(#ty)),
        };
        quote!(::gisel::dsl::FieldKind::Value(::gisel::dsl::TypeRule::#ty))
    }

    /// The `Class` of a value's lanes.
    fn class(&self, parameters: &[Parameter]) -> Option<TokenStream> {
        match self {
            Kind::Derived(how, _) if how != "Element" => Some(quote!(::gisel::dsl::Class::Int)),
            Kind::Parameter(index) | Kind::Derived(_, index) => Some(parameters[*index].class.clone()),
            Kind::Literal(ty) => Some(quote!(::gisel::dsl::Class::of(&[#ty]))),
            Kind::Field(_) => None,
        }
    }

    fn rust_type(&self) -> TokenStream {
        if let Kind::Field(path) = self { quote!(#path) } else { quote!(::gisel::Value) }
    }

    /// The type, inside a builder method.
    fn evaluate(&self, parameters: &[Parameter]) -> TokenStream {
        match self {
            Kind::Parameter(index) => parameters[*index].name.to_token_stream(),
            Kind::Derived(how, index) => {
                let name = &parameters[*index].name;
                match how.to_string().as_str() {
                    "Bool" => quote!(#name.with_element(::gisel::Type::I1)),
                    "Bits" => quote!(#name.lane_flags()),
                    _ => quote!(#name.element()),
                }
            }
            Kind::Literal(ty) => ty.clone(),
            Kind::Field(path) => quote!(compile_error!(concat!(stringify!(#path), " is not a value type"))),
        }
    }
}

struct Parameter {
    name: Ident,
    class: TokenStream,
    text: String,
}

impl Parse for Parameter {
    fn parse(input: ParseStream) -> Result<Self> {
        let (name, _, first): (Ident, Token![:], Ident) = (input.parse()?, input.parse()?, input.parse()?);
        let (mut class, mut text) = (quote!(::gisel::dsl::Class::#first), first.to_string());
        while input.peek(Token![|]) || input.peek(Token![+]) {
            let (op, next): (proc_macro2::Punct, Ident) = (input.parse()?, input.parse()?);
            let method = if op.as_char() == '|' { quote!(union) } else { quote!(intersection) };
            class = quote!(#class.#method(::gisel::dsl::Class::#next));
            text = format!("{text} {op} {next}");
        }
        Ok(Parameter { name, class, text })
    }
}

/// Operands or results: some fixed ones, then a group that repeats.
#[derive(Default)]
struct Fields {
    fixed: Vec<(Ident, Kind)>,
    repeated: Option<(Ident, Vec<Kind>)>,
}

impl Fields {
    fn parse_one(&mut self, name: Ident, input: ParseStream, parameters: &[Parameter]) -> Result<()> {
        let kind = |input: ParseStream| Kind::parse(input, parameters);
        if self.repeated.is_some() {
            return Err(input.error("nothing can follow a repeated field"));
        } else if input.parse::<Option<Token![..]>>()?.is_none() {
            self.fixed.push((name, kind(input)?));
        } else if input.peek(token::Paren) {
            self.repeated = Some((name, syntax::parenthesized(input, kind)?));
        } else {
            self.repeated = Some((name, vec![kind(input)?]));
        }
        Ok(())
    }

    fn names(&self) -> Vec<&Ident> {
        self.fixed.iter().map(|field| &field.0).chain(self.repeated.iter().map(|group| &group.0)).collect()
    }

    fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.fixed.iter().map(|field| &field.1).chain(self.repeated.iter().flat_map(|group| &group.1))
    }

    fn carrier(&self, parameter: usize) -> Option<usize> {
        self.kinds().position(|kind| matches!(kind, Kind::Parameter(index) if *index == parameter))
    }

    fn record(&self) -> TokenStream {
        let fixed = self.fixed.iter().map(|(name, kind)| (name.to_string(), kind.record()));
        let group = self.repeated.iter().flat_map(|(name, kinds)| kinds.iter().map(|k| (name.to_string(), k.record())));
        let [fixed, group] = [fixed.collect::<Vec<_>>(), group.collect()]
            .map(|fields| fields.into_iter().map(|(name, kind)| quote!((#name, #kind))));
        quote!(::gisel::dsl::Fields { fixed: &[#(#fixed),*], repeated: &[#(#group),*] })
    }
}

struct Opcode {
    attributes: Vec<Attribute>,
    name: Ident,
    parameters: Vec<Parameter>,
    operands: Fields,
    results: Fields,
    signature: TokenStream,
    text: String,
    entries: Vec<(Ident, Entry)>,
}

impl Parse for Opcode {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let start = input.cursor();
        let name: Ident = input.parse()?;
        let mut parameters: Vec<Parameter> = Vec::new();
        if input.parse::<Option<Token![<]>>()?.is_some() {
            while input.parse::<Option<Token![>]>>()?.is_none() {
                parameters.push(input.parse()?);
                input.parse::<Option<Token![,]>>()?;
            }
        }
        if let Some(third) = parameters.get(2) {
            return Err(Error::new(third.name.span(), "an opcode has at most two type parameters"));
        }
        let (mut operands, mut results) = (Fields::default(), Fields::default());
        syntax::parenthesized(input, |input| {
            let (name, _): (Ident, Token![:]) = (input.parse()?, input.parse()?);
            operands.parse_one(name, input, &parameters)
        })?;
        if input.parse::<Option<Token![->]>>()?.is_some() {
            let mut result = |input: ParseStream| results.parse_one(hidden("result"), input, &parameters);
            if input.peek(token::Paren) { syntax::parenthesized(input, result).map(drop)? } else { result(input)? }
        }
        let signature = syntax::source(start, input, syntax::Syntax::Signature);
        let text = syntax::text(start, input, syntax::Syntax::Signature);
        Ok(Opcode {
            attributes,
            name,
            parameters,
            operands,
            results,
            signature,
            text,
            entries: syntax::entries(input)?,
        })
    }
}

impl Opcode {
    fn value_of(&self, wanted: &str) -> Option<&Expr> {
        self.entries.iter().find_map(|(key, entry)| match entry {
            Entry::Value(value) if key == wanted => Some(&**value),
            _ => None,
        })
    }

    /// Statements that bind the operands and the type parameters of `inst` under their declared names.
    fn bindings(&self, function: &TokenStream) -> TokenStream {
        let name = &self.name;
        let inst = hidden("inst");
        let operands = self.operands.names();
        let types = self.parameters.iter().map(|parameter| &parameter.name);
        quote! {
            #[allow(unused_variables)]
            let (#(#operands,)*) = #name::operands(#function, #inst, false);
            #[allow(unused_variables, non_snake_case)]
            let [#(#types,)* ..] = #function.type_parameters(#inst);
        }
    }

    fn expansion(&self, expr: &Expr) -> TokenStream {
        let builder = hidden("builder");
        let inst = hidden("inst");
        let to = hidden("to");
        let results = hidden("results");
        let bindings = self.bindings(&quote!(#builder.function()));
        let body = algebra::thread(expr, &builder, Calls::Methods);
        let [wanted, flags] = ["W", "FLAGS"].map(|name| Ident::new(name, self.name.span()));
        quote!(Some(|#builder, #inst, #to, #results| {
            #bindings
            #[allow(unused_variables, non_snake_case)]
            let (#wanted, #flags) = (#to, #builder.function().flags(#inst));
            ::gisel::dsl::Results::append_to(#body, #results)
        }))
    }

    fn entry(&self, key: &Ident, entry: &Entry) -> Result<TokenStream> {
        let (function, inst) = (hidden("function"), hidden("inst"));
        Ok(match (key.to_string().as_str(), entry) {
            (
                "libm" | "runtime" | "primitive" | "execute" | "split" | "classes" | "reduces" | "picks",
                Entry::Value(value),
            ) => {
                quote!(#key: Some(#value),)
            }
            (word, Entry::Value(value)) if EXPANSIONS.contains(&word) => {
                let expansion = self.expansion(value);
                quote!(#key: #expansion,)
            }
            ("known_bits", Entry::Value(value)) => {
                if self.results.fixed.len() != 1 || self.results.repeated.is_some() {
                    return Err(Error::new(key.span(), "only an opcode with one result can have `known_bits`"));
                }
                let walk = hidden("walk");
                let bindings = self.bindings(&quote!(#walk.function()));
                let body = algebra::thread(value, &walk, Calls::Methods);
                quote!(known_bits: Some(|#walk, #inst| { #bindings #body }),)
            }
            ("llvm" | "spirv", Entry::Value(name)) => quote!(#key: &[#name],),
            ("llvm_names", Entry::Value(names)) => quote!(llvm: #names,),
            ("spirv_names", Entry::Value(names)) => quote!(spirv: #names,),
            ("llvm", Entry::List(names)) => quote!(llvm: &[#names],),
            ("spirv", Entry::List(names)) => quote!(spirv: &[#names],),
            ("builder", Entry::Value(_)) => quote!(),
            ("widen", Entry::List(tokens)) => {
                let kinds = (|input: ParseStream| syntax::list(input, Ident::parse)).parse2(tokens.clone())?;
                if kinds.len() != self.operands.fixed.len() {
                    return Err(Error::new(
                        key.span(),
                        "name one extension for each operand: Any, Zero, Sign or Float",
                    ));
                }
                quote!(extensions: &[#(::gisel::dsl::Extension::#kinds),*],)
            }
            ("require", Entry::List(tokens)) => {
                let parse = |input: ParseStream| Ok((input.parse()?, input.parse()?, input.parse()?, input.parse()?));
                let (condition, _, message, _): (Expr, Token![,], LitStr, Option<Token![,]>) =
                    parse.parse2(tokens.clone())?;
                let bindings = self.bindings(&quote!(#function));
                let count = Ident::new("RESULTS", key.span());
                quote!(require: Some((|#function, #inst| {
                    #bindings
                    #[allow(unused_variables, non_snake_case)]
                    let #count = #function.results(#inst).len() as u32;
                    #condition
                }, #message)),)
            }
            _ => {
                let flags = FLAGS.join(", ");
                return Err(Error::new(key.span(), format!("expected a flag ({flags}) or `key = value` ({KEYS})")));
            }
        })
    }

    fn items(&self) -> Result<TokenStream> {
        let Opcode { attributes, name, signature, .. } = self;
        let mut flags = Vec::new();
        let mut entries = Vec::new();
        for (key, entry) in &self.entries {
            match entry {
                Entry::Flag if FLAGS.iter().any(|flag| key == flag) => flags.push(key.clone()),
                _ => entries.push(self.entry(key, entry)?),
            }
        }
        let has = |wanted: &str| flags.iter().any(|flag| flag == wanted);
        if !has("opaque") && ["eval", "primitive", "execute"].iter().all(|key| self.value_of(key).is_none()) {
            return Err(Error::new(name.span(), "give this opcode a meaning: `eval = ...` or `primitive = ...`"));
        }
        let mut parameters = Vec::new();
        for (index, Parameter { name, class, text }) in self.parameters.iter().enumerate() {
            let carrier = match (self.results.carrier(index), self.operands.carrier(index)) {
                (Some(at), _) => quote!(Result(#at)),
                (_, Some(at)) => quote!(Operand(#at)),
                _ => return Err(Error::new(name.span(), "no operand or result has this type")),
            };
            parameters.push(quote!(::gisel::dsl::TypeParameter {
                class: #class, bound: #text, carrier: ::gisel::dsl::Carrier::#carrier
            }));
        }
        let text = name.to_string();
        let doc = syntax::doc_text(attributes);
        let properties = syntax::properties(&flags);
        let operands = self.operands.record();
        let results = self.results.record();
        let commutative = has("commutative");
        let fixed = self.operands.fixed.len();
        let classes = self.parameters.iter().map(|parameter| &parameter.class);
        let declared = format!("it is declared as `{}`", self.text);
        let [miscount, mistype] =
            ["this pattern has the wrong number of operands", "this opcode never has these types"]
                .map(|problem| format!("{problem}: {declared}"));
        let mut types: Vec<_> = self.operands.fixed.iter().map(|(_, kind)| kind.rust_type()).collect();
        let mut reads: Vec<_> = (0..fixed).map(|at| quote!(::gisel::dsl::Field::read(operands[#at]))).collect();
        let exchange = commutative.then(|| {
            quote!(if swap {
                ::core::mem::swap(&mut operands.0, &mut operands.1)
            })
        });
        let item = match &self.operands.repeated {
            Some((_, kinds))
                if let [only @ Kind::Field(path)] = &kinds[..]
                    && !path.is_ident("Argument") =>
            {
                only.rust_type()
            }
            _ => quote!(::gisel::Value),
        };
        if self.operands.repeated.is_some() {
            types.push(quote!(::gisel::dsl::Rest));
            reads.push(quote!(::gisel::dsl::Rest::new(function, inst, #fixed)));
        }
        Ok(quote! {
            #(#attributes)*
            pub const #name: ::gisel::Opcode = {
                static RECORD: ::gisel::dsl::Record = ::gisel::dsl::Record::new(&::gisel::dsl::Declaration {
                    name: #text, doc: #doc, source: #signature, properties: #properties,
                    parameters: &[#(#parameters),*], operands: #operands, results: #results,
                    #(#entries)*
                    ..::gisel::dsl::Declaration::EMPTY
                });
                RECORD.opcode()
            };
            #[doc(hidden)]
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            pub enum #name {}
            #[allow(missing_docs, unused, clippy::unused_unit)]
            impl #name {
                pub const COMMUTATIVE: bool = #commutative;
                pub const SIGNATURE: ::gisel::dsl::Signature =
                    ::gisel::dsl::Signature { classes: &[#(#classes),*], results: #results, operands: #operands };
                pub const MISCOUNT: &str = #miscount;
                pub const MISTYPE: &str = #mistype;
                #[inline]
                pub fn operands(function: &::gisel::Function, inst: ::gisel::Inst, swap: bool) -> (#(#types,)*) {
                    let operands = function.operands(inst);
                    Self::ordered((#(#reads,)*), swap)
                }
                #[inline]
                pub fn listed<const N: usize>(function: &::gisel::Function, rest: ::gisel::dsl::Rest) -> Option<[#item; N]> {
                    rest.fields(function)
                }
                #[inline(always)]
                pub fn ordered(mut operands: (#(#types,)*), swap: bool) -> (#(#types,)*) {
                    #exchange
                    operands
                }
            }
        })
    }

    /// The name of the builder method. An opcode with repeated fields has a hand-written one.
    fn method_name(&self) -> Option<Ident> {
        let method = self.value_of("builder").map_or_else(
            || self.name.to_string().trim_start_matches("G_").to_lowercase(),
            |given| given.to_token_stream().to_string(),
        );
        let is_generated = method != "none" && self.operands.repeated.is_none() && self.results.repeated.is_none();
        is_generated.then(|| Ident::new(&method, self.name.span()))
    }

    /// Describes its builder method to `checks`, and adds its expressions to them.
    fn add_to(&self, checks: &mut Checks) {
        if let Some(method) = self.method_name() {
            let name = &self.name;
            let types = (0..self.parameters.len()).filter(|&index| self.operands.carrier(index).is_none()).count();
            let mistype = format!("`{method}` does not take this type: it builds `{}`", self.text);
            let record = quote!(::gisel::dsl::Method { signature: #name::SIGNATURE, types: #types, mistype: #mistype });
            checks.declare(method, record);
        }
        let class = |(name, kind): &(Ident, Kind)| Some((name.clone(), kind.class(&self.parameters)?));
        let scope: Scope = self.operands.fixed.iter().filter_map(class).collect();
        for expr in EXPANSIONS.iter().filter_map(|key| self.value_of(key)) {
            checks.add(expr, scope.clone());
        }
    }

    fn method(&self, visibility: &TokenStream) -> Option<TokenStream> {
        let Opcode { attributes, name, parameters, .. } = self;
        let method = self.method_name()?;
        let builder = hidden("builder");
        let mut inputs = Vec::new();
        let mut types = Vec::new();
        let mut operands = Vec::new();
        let carriers: Vec<_> = (0..parameters.len()).map(|index| self.operands.carrier(index)).collect();
        for (Parameter { name, .. }, carrier) in parameters.iter().zip(&carriers) {
            match carrier.map(|at| &self.operands.fixed[at].0) {
                Some(operand) => types.push(quote!(let #name = #builder.ty(#operand);)),
                None => inputs.push(quote!(#name: ::gisel::Type)),
            }
        }
        for (at, (operand, kind)) in self.operands.fixed.iter().enumerate() {
            if matches!(kind, Kind::Field(_)) || carriers.contains(&Some(at)) {
                let ty = kind.rust_type();
                inputs.push(quote!(#operand: #ty));
                operands.push(quote!(<#ty as ::gisel::dsl::Field>::operand(#operand)));
            } else {
                let ty = kind.evaluate(parameters);
                inputs.push(quote!(#operand: impl ::gisel::Input));
                operands.push(quote!(::gisel::Operand::Value(::gisel::Input::into_value(#operand, #builder, #ty))));
            }
        }
        let results: Vec<_> = self.results.kinds().map(|kind| kind.evaluate(parameters)).collect();
        let names: Vec<_> = (0..results.len()).map(|at| hidden(&format!("result{at}"))).collect();
        let outputs = results.iter().map(|_| quote!(::gisel::Value));
        let list = hidden("operands");
        Some(quote_spanned! {name.span()=>
            #(#attributes)*
            #[allow(non_snake_case, unused_variables, unused_parens, clippy::unused_unit, clippy::double_parens)]
            #visibility fn #method(&mut self, #(#inputs),*) -> (#(#outputs),*) {
                let #builder: &mut ::gisel::Builder = ::core::convert::AsMut::as_mut(self);
                #(#types)*
                let #list = [#(#operands),*];
                let [#(#names),*] = #builder.build(#name, [#(#results),*], &#list);
                (#(#names),*)
            }
        })
    }
}

pub fn generate(input: ParseStream) -> Result<TokenStream> {
    let start = input.cursor();
    let header: Header = input.parse()?;
    input.parse::<Token![:]>()?;
    let inherent = input.parse::<Option<Token![impl]>>()?.is_some();
    if !inherent {
        input.parse::<Token![trait]>().map_err(|e| Error::new(e.span(), "name the builder methods: `trait MyOps`"))?;
    }
    let owner: Ident = input.parse()?;
    syntax::semicolon(start, input)?;
    let mut checks = Checks::default();
    let mut items = Vec::new();
    let mut methods = Vec::new();
    let mut names = Vec::new();
    while !input.is_empty() {
        let opcode: Opcode = input.parse()?;
        items.push(opcode.items()?);
        methods.extend(opcode.method(&if inherent { quote!(pub) } else { quote!() }));
        opcode.add_to(&mut checks);
        names.push(opcode.name.to_token_stream());
    }
    let table = header.table(quote!(::gisel::Opcode), &names);
    let visibility = &header.visibility;
    let methods = if inherent {
        let published = checks.publish();
        quote!(impl #owner<'_> { #(#methods)* } #published)
    } else {
        quote! {
            /// Builder methods for the opcodes declared beside this trait.
            #visibility trait #owner<'f>: AsMut<::gisel::Builder<'f>> { #(#methods)* }
            impl<'f> #owner<'f> for ::gisel::Builder<'f> {}
        }
    };
    let checks = checks.finish();
    Ok(quote!(#table #(#items)* #methods #checks))
}
