//! Selector patterns, and their translation into a sequence of tests.
//!
//! Tests name their variables by position in the tree, so equal prefixes of two rules are equal tokens.

use crate::classes::Scope;
use crate::constant;
use crate::syntax::{self, hidden};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, Lit, Pat, Result, Token, token};

pub struct Pattern {
    name: Option<Ident>,
    shape: Shape,
    types: Vec<(Ident, TokenStream)>,
    /// `&(G_ICMP p a b)`: the instruction is done again here, whoever else uses it.
    shared: bool,
}

enum Shape {
    Any,
    /// A Rust pattern, for an immediate.
    Immediate(TokenStream),
    /// `(const PATTERN)`, or `(const name: i32)` for a constant that fits a Rust type. With `splat` in the place of
    /// `const`, the number is that of every lane.
    Constant(Box<Pat>, Option<Ident>, Extent),
    Instruction(Ident, Vec<Pattern>, Span),
    /// `[a b c]`, for repeated operands.
    List(Vec<Pattern>),
}

/// The bits of a constant that are its number.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    Lane,
}

syn::custom_keyword!(splat);

/// One level of the decision tree.
pub enum Test {
    Statement(TokenStream),
    /// The head of an `if`.
    Branch(TokenStream),
    /// The head of the loop over both operand orders. Rules never share it: that would reorder them.
    Commute(TokenStream),
}

fn sequence(input: ParseStream) -> Result<Vec<Pattern>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

impl Parse for Shape {
    fn parse(input: ParseStream) -> Result<Self> {
        let content;
        if input.parse::<Option<Token![_]>>()?.is_some() {
            Ok(Shape::Any)
        } else if input.peek(Lit) {
            Ok(Shape::Immediate(input.parse::<Lit>()?.into_token_stream()))
        } else if input.peek(Ident) {
            Ok(Shape::Immediate(input.call(syn::Path::parse_mod_style)?.into_token_stream()))
        } else if input.peek(token::Brace) {
            syn::braced!(content in input);
            Ok(Shape::Immediate(content.parse()?))
        } else if input.peek(token::Bracket) {
            syn::bracketed!(content in input);
            Ok(Shape::List(sequence(&content)?))
        } else {
            let span = syn::parenthesized!(content in input).span.join();
            let extent = if content.parse::<Option<Token![const]>>()?.is_some() {
                Extent::Whole
            } else if content.parse::<Option<splat>>()?.is_some() {
                Extent::Lane
            } else {
                return Ok(Shape::Instruction(content.parse()?, sequence(&content)?, span));
            };
            let pattern = Box::new(Pat::parse_multi(&content)?);
            let ty = content.parse::<Option<Token![:]>>()?.map(|_| content.parse()).transpose()?;
            Ok(Shape::Constant(pattern, ty, extent))
        }
    }
}

impl Parse for Pattern {
    fn parse(input: ParseStream) -> Result<Self> {
        let variable = input.cursor().ident().is_some_and(|(name, _)| name.to_string().starts_with(char::is_lowercase));
        let name = variable.then(|| input.parse()).transpose()?;
        let shaped = !variable || input.parse::<Option<Token![@]>>()?.is_some();
        let shared = shaped && input.parse::<Option<Token![&]>>()?.is_some();
        let shape = if shaped { input.parse()? } else { Shape::Any };
        let types = input.parse::<Option<Token![:]>>()?.map(|_| syntax::type_union(input)).transpose()?;
        Ok(Pattern { name, shape, types: types.unwrap_or_default(), shared })
    }
}

/// Collects the tests of one rule, and the bindings of the author's names, which follow all tests.
pub struct Matcher {
    pub tests: Vec<Test>,
    pub bindings: Vec<TokenStream>,
    /// The selector's method that looks through a value to its definition.
    fold: Ident,
    names: Vec<Ident>,
}

impl Matcher {
    pub fn new(shared: bool) -> Matcher {
        let fold = hidden(if shared { "fold_shared" } else { "fold" });
        Matcher { tests: Vec::new(), bindings: Vec::new(), fold, names: Vec::new() }
    }

    /// Matches the instruction being selected, whose opcode the dispatch table has established.
    pub fn root(&mut self, pattern: &Pattern) -> Result<Ident> {
        let Shape::Instruction(opcode, operands, span) = &pattern.shape else {
            let span = pattern.name.as_ref().map_or_else(Span::call_site, Ident::span);
            return Err(Error::new(span, "a rule starts with an instruction, as in `(G_ADD a b)`"));
        };
        let selector = hidden("selector");
        let inst = hidden("inst");
        let value = hidden("value");
        // Every rule of an opcode starts with this, so they share it. What none of them asks for is optimized away.
        let [all, probes, ty] = ["inst_operands", "probes", "ty"].map(hidden);
        let positions = 0..operands.len();
        self.tests.push(Test::Statement(quote! {
            let #all = #opcode::operands(#selector.function(), #inst, false);
            #[allow(unused_variables)]
            let (#probes, (#value, #ty)) = (
                (#(::gisel::dsl::Probe::of_operand(#selector.function(), #inst, #positions),)*),
                ::gisel::dsl::Probe::result(#selector.function(), #inst),
            );
        }));
        self.name_and_types(pattern, &value, quote!(#ty))?;
        self.operands(opcode, &inst, operands, *span, Some(&probes))?;
        Ok(opcode.clone())
    }

    /// Matches the value that a `fn` table is given.
    pub fn table(&mut self, pattern: &Pattern, at: &Ident) -> Result<()> {
        let (selector, probe) = (hidden("selector"), hidden("probe"));
        self.tests.push(Test::Statement(quote! {
            #[allow(unused_variables)]
            let #probe = ::gisel::dsl::Probe::of(#selector.function(), #at);
        }));
        self.value(pattern, at, Some(quote!(#probe)))
    }

    /// Matches the value `at`. With its `probe`, a test that fails reads nothing more.
    fn value(&mut self, pattern: &Pattern, at: &Ident, probe: Option<TokenStream>) -> Result<()> {
        let selector = hidden("selector");
        let fold = if pattern.shared { hidden("fold_shared") } else { self.fold.clone() };
        let inner = hidden(&format!("{at}_def"));
        self.name_and_types(pattern, at, probe.as_ref().map_or(quote!(#selector.ty(#at)), |probe| quote!(#probe.ty)))?;
        self.tests.extend(probe.and_then(|probe| match &pattern.shape {
            Shape::Constant(..) => Some(Test::Branch(quote!(if #probe.is_constant()))),
            Shape::Instruction(opcode, ..) => Some(Test::Branch(quote!(if #probe.opcode == Some(#opcode)))),
            _ => None,
        }));
        match &pattern.shape {
            Shape::Any => {}
            Shape::Immediate(wanted) => self.tests.push(Test::Branch(quote!(if matches!(#at, #wanted)))),
            Shape::Constant(wanted, ty, extent) => {
                let number = if *extent == Extent::Lane { quote!(splat_constant) } else { quote!(small_constant) };
                self.tests.push(Test::Branch(quote!(if let Some(#inner) = #selector.function().#number(#at))));
                self.tests.push(Test::Branch(match ty {
                    Some(ty) => quote!(if let Ok(#wanted) = #ty::try_from(#inner)),
                    None => quote!(if let #wanted = #inner),
                }));
            }
            Shape::Instruction(opcode, operands, span) => {
                self.tests.push(Test::Branch(quote!(if let Some(#inner) = #selector.#fold(#at, #opcode))));
                self.operands(opcode, &inner, operands, *span, None)?;
            }
            Shape::List(_) => {
                return Err(Error::new(at.span(), "a list only matches the repeated operands of an opcode"));
            }
        }
        Ok(())
    }

    /// Matches `at`, which is the repeated operands of `opcode`.
    fn list(&mut self, opcode: &Ident, pattern: &Pattern, items: &[Pattern], at: &Ident) -> Result<()> {
        let selector = hidden("selector");
        let names = children(at, items);
        self.name_and_types(pattern, at, quote!(#selector.ty(#at)))?;
        self.tests.push(Test::Branch(quote!(if let Some([#(#names),*]) = #opcode::listed(#selector.function(), #at))));
        items.iter().zip(&names).try_for_each(|(item, name)| self.value(item, name, None))
    }

    fn name_and_types(&mut self, Pattern { name, types, .. }: &Pattern, at: &Ident, ty: TokenStream) -> Result<()> {
        if !types.is_empty() {
            let types = types.iter().map(|ty| &ty.1);
            self.tests.push(Test::Branch(quote!(if #(#ty == const { #types })||*)));
        }
        if let Some(name) = name {
            if self.names.contains(name) {
                return Err(Error::new(name.span(), "this name is bound twice; use two names and `if a == b`"));
            }
            self.names.push(name.clone());
            self.bindings.push(quote!(let #name = #at;));
        }
        Ok(())
    }

    fn operands(
        &mut self,
        opcode: &Ident,
        inst: &Ident,
        operands: &[Pattern],
        span: Span,
        probes: Option<&Ident>,
    ) -> Result<()> {
        let selector = hidden("selector");
        let names = children(inst, operands);
        // Reading the operands comes before the loop over their orders, so that rules share it.
        let all = hidden(&format!("{inst}_operands"));
        let mut swap = quote!(false);
        if probes.is_none() {
            self.tests.push(Test::Statement(quote!(let #all = #opcode::operands(#selector.function(), #inst, false);)));
        }
        if operands.len() >= 2 && !operands[..2].iter().all(Pattern::matches_anything) {
            swap = hidden("swap").into_token_stream();
            let orders = quote!(const { if #opcode::COMMUTATIVE { &[false, true] as &[bool] } else { &[false] } });
            self.tests.push(Test::Commute(quote!(for &#swap in #orders)));
        }
        self.tests.push(Test::Statement(quote_spanned! {span=>
            #[allow(unused_variables)]
            let (#(#names,)*) = #opcode::ordered(#all, #swap);
        }));
        let probe = |at: usize| {
            let [own, other] = [at, at ^ usize::from(at < 2 && operands.len() >= 2)].map(syn::Index::from);
            probes.map(|all| quote!((if #swap { #all.#other } else { #all.#own })))
        };
        operands.iter().zip(&names).enumerate().try_for_each(|(at, (operand, name))| match &operand.shape {
            Shape::List(items) => self.list(opcode, operand, items, name),
            _ => self.value(operand, name, probe(at)),
        })
    }
}

fn children(parent: &Ident, items: &[Pattern]) -> Vec<Ident> {
    (0..items.len()).map(|at| hidden(&format!("{parent}_{at}"))).collect()
}

impl Pattern {
    /// The string that `gisel::inspect::Pattern` reads.
    pub fn record(&self) -> String {
        let all = |items: &[Pattern]| items.iter().map(|item| item.record() + " ").collect::<String>();
        let name = self.name.as_ref().map(|name| format!("${name} ")).unwrap_or_default();
        let types: Vec<String> = self.types.iter().map(|ty| ty.0.to_string()).collect();
        let types = if types.is_empty() { String::new() } else { format!(":{} ", types.join("|")) };
        let shape = match &self.shape {
            Shape::Any => "_".to_owned(),
            Shape::Immediate(tokens) => {
                let text = tokens.to_string().replace(char::is_whitespace, "");
                let names: Vec<&str> = text.split('|').filter_map(|path| path.rsplit(':').next()).collect();
                format!("={}", names.join("|"))
            }
            Shape::Constant(pattern, ty, extent) => {
                let ranges: Vec<String> =
                    constant::ranges(pattern, ty.as_ref()).map(|(low, high)| format!("{low}:{high}")).collect();
                let ty = ty.as_ref().map_or("i64".to_owned(), Ident::to_string);
                let variable = constant::variable(pattern).map(|name| format!("%{name}:{ty} ")).unwrap_or_default();
                let splat = if *extent == Extent::Lane { "~ " } else { "" };
                let inexact = if constant::is_literal(pattern) { "" } else { "? " };
                format!("{variable}{splat}{inexact}#{}", ranges.join("|"))
            }
            Shape::Instruction(opcode, operands, _) => format!("( {opcode} {})", all(operands)),
            Shape::List(items) => format!("[ {}]", all(items)),
        };
        format!("{name}{types}{shape}")
    }

    /// Has rustc compare each instruction of the pattern with its opcode's signature.
    pub fn assert_signatures(&self, assertions: &mut syntax::Assertions) {
        let (Shape::Instruction(_, items, _) | Shape::List(items)) = &self.shape else { return };
        if let Shape::Instruction(opcode, _, span) = &self.shape {
            let count = items.len();
            let nodes = || [self].into_iter().chain(items);
            assertions.require(*span, quote!(#opcode::SIGNATURE.takes(#count)), quote!(#opcode::MISCOUNT));
            if let Some((last, _)) = nodes().filter_map(|node| node.types.first()).next_back() {
                let sets = nodes().map(|node| node.types.iter().map(|ty| &ty.1)).map(|types| quote!(&[#(#types),*]));
                assertions.require(
                    last.span(),
                    quote!(#opcode::SIGNATURE.admits(&[#(#sets),*])),
                    quote!(#opcode::MISTYPE),
                );
            }
        }
        for item in items.iter() {
            item.assert_signatures(assertions);
        }
    }

    /// Gives the `Class` of the value that this matches, and adds that of each name in it to `scope`. `outer` is what
    /// the instruction around it says of that value.
    pub fn classes(&self, outer: Option<TokenStream>, scope: &mut Scope) -> Option<TokenStream> {
        let written = |node: &Pattern| {
            let types = node.types.iter().map(|ty| &ty.1);
            (!node.types.is_empty()).then(|| quote!(::gisel::dsl::Class::of(&[#(#types),*])))
        };
        let mut class = outer.or_else(|| written(self));
        if let Shape::Instruction(opcode, items, _) = &self.shape {
            let known = [class].into_iter().chain(items.iter().map(written));
            let known: Vec<_> = known.map(|own| own.unwrap_or_else(|| quote!(::gisel::dsl::Class::Any))).collect();
            let class_at = |at: usize| Some(quote!(#opcode::SIGNATURE.class_at(#at, &[#(#known),*])));
            for (at, item) in items.iter().enumerate() {
                item.classes(class_at(at + 1), scope);
            }
            class = class_at(0);
        } else if let Shape::List(items) = &self.shape {
            for item in items {
                item.classes(None, scope);
            }
            return None;
        }
        scope.extend(self.name.clone().zip(class.clone()));
        class
    }

    pub fn matches_anything(&self) -> bool {
        matches!(self.shape, Shape::Any) && self.types.is_empty()
    }

    /// A set with bit `n - 1` for each integer of `n` bits, up to 64, that this may match.
    pub fn integer_widths(&self) -> u64 {
        let bit =
            |name: &Ident| 1u64.checked_shl(name.to_string().strip_prefix('i')?.parse::<u32>().ok()?.checked_sub(1)?);
        let named = self.types.iter().filter_map(|(name, _)| bit(name)).fold(0, |set, bit| set | bit);
        if self.types.is_empty() { u64::MAX } else { named }
    }

    /// The patterns of the operands, if this is an instruction.
    pub fn operands(&self) -> &[Pattern] {
        if let Shape::Instruction(_, operands, _) = &self.shape { operands } else { &[] }
    }

    pub fn binds(&self, name: &Ident) -> bool {
        self.name.as_ref() == Some(name)
    }

    /// Whether this matches everything that `other` matches.
    pub fn covers(&self, other: &Pattern) -> bool {
        let has = |ty: &(Ident, TokenStream)| self.types.iter().any(|mine| mine.0 == ty.0);
        let types = self.types.is_empty() || !other.types.is_empty() && other.types.iter().all(has);
        let all = |a: &[Pattern], b: &[Pattern]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.covers(b));
        types
            && match (&self.shape, &other.shape) {
                (Shape::Any, _) => true,
                (Shape::Immediate(a), Shape::Immediate(b)) => a.to_string() == b.to_string(),
                (Shape::Constant(a, a_type, a_extent), Shape::Constant(b, b_type, b_extent))
                    if a_extent == b_extent =>
                {
                    let inside =
                        |(low, high)| constant::ranges(a, a_type.as_ref()).any(|own| own.0 <= low && high <= own.1);
                    let is_same = quote!(#a #a_type).to_string() == quote!(#b #b_type).to_string();
                    is_same || constant::is_literal(a) && constant::ranges(b, b_type.as_ref()).all(inside)
                }
                (Shape::Instruction(a, left, _), Shape::Instruction(b, right, _)) => {
                    a == b && all(left, right) && self.shared >= other.shared
                }
                (Shape::List(left), Shape::List(right)) => all(left, right),
                _ => false,
            }
    }
}
