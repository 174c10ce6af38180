//! `select!` and `combine!`: patterns become one decision tree for each opcode, and one for each `fn` table.

use crate::algebra::{self, Calls};
use crate::mutants::Mutants;
use crate::pattern::{Matcher, Pattern, Test};
use crate::syntax::{self, Header, hidden};
use crate::{condition, rows};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Expr, Ident, Result, Token, Visibility};

syn::custom_keyword!(shared);
syn::custom_keyword!(custom);

struct Rule {
    span: Span,
    pattern: Pattern,
    guard: Option<Expr>,
    /// Whether the right side is hand-written Rust: `custom(function)`.
    custom: bool,
    result: Expr,
    source: TokenStream,
}

impl Parse for Rule {
    fn parse(input: ParseStream) -> Result<Self> {
        let start = input.cursor();
        let pattern = input.parse()?;
        let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
        input.parse::<Token![=>]>()?;
        let custom = input.parse::<Option<custom>>()?.is_some();
        if let Some(last) = unterminated(input) {
            return Err(syntax::missing_semicolon(last));
        }
        let result = input.parse()?;
        let source = syntax::source(start, input, syntax::Syntax::Pattern);
        syntax::semicolon(start, input)?;
        Ok(Rule { span: start.span(), pattern, guard, custom, result, source })
    }
}

/// The last token of the right side that `input` stands at, if the next rule follows it with no `;`. Rust's grammar
/// would read that rule's pattern as the arguments of a call.
fn unterminated(input: ParseStream) -> Option<Span> {
    let ahead = input.fork();
    let mut tokens = Vec::new();
    while !ahead.peek(Token![=>]) {
        if ahead.peek(Token![;]) {
            return None;
        }
        tokens.push(ahead.parse::<TokenTree>().ok()?);
    }
    let left_side = |input: ParseStream| {
        input.parse::<Pattern>()?;
        input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()
    };
    let stream = |tokens: &[TokenTree]| tokens.iter().cloned().collect();
    let end = (1..tokens.len()).find(|&end| {
        syn::parse2::<Expr>(stream(&tokens[..end])).is_ok() && left_side.parse2(stream(&tokens[end..])).is_ok()
    })?;
    Some(tokens[end - 1].span())
}

/// A rule's tests, and the code that runs once they pass.
type Path = (Vec<Test>, TokenStream);

impl Rule {
    fn path(&self, matcher: Matcher, calls: Calls, conclusion: impl FnOnce(TokenStream) -> TokenStream) -> Path {
        let selector = hidden("selector");
        let bindings = matcher.bindings;
        let conclusion = conclusion(algebra::thread(&self.result, &selector, calls));
        let guard = self.guard.as_ref().map(|guard| algebra::guard(guard, &selector).0);
        let guard = guard.map(|holds| self.mutants().around(holds, &selector)).into_iter();
        (matcher.tests, quote!({ #(#bindings)* #(if #guard)* { #conclusion } }))
    }

    fn mutants(&self) -> Mutants {
        Mutants::new(self.guard.as_ref(), &self.source)
    }

    /// The calls of its guard and of its right side.
    fn callees(&self) -> impl Iterator<Item = syn::Path> {
        self.guard.iter().chain([&self.result]).flat_map(algebra::callees)
    }

    fn record(&self, calls: Calls) -> TokenStream {
        let Rule { source, custom, .. } = self;
        let pattern = self.pattern.record();
        let has_guard = self.guard.is_some();
        let widths = self.pattern.integer_widths();
        let is_total = !has_guard && self.pattern.operands().iter().all(Pattern::matches_anything);
        let origin = self.origin();
        let condition = condition::record(self.guard.as_ref());
        let rows =
            algebra::callees(&self.result).into_iter().filter(|own| calls == Calls::Rows && algebra::is_row(own));
        let functions = self.callees().filter(|callee| !algebra::is_row(callee));
        let functions = functions.filter_map(|callee| Some(callee.segments.last()?.ident.to_string()));
        let functions = functions.collect::<Vec<_>>().join(" ");
        let constants = self.constants();
        let mutants = self.mutants().record();
        quote!(::gisel::SelectRule {
            source: #source,
            custom: #custom,
            pattern: #pattern,
            has_guard: #has_guard,
            condition: #condition,
            rows: &[#(#rows::OPCODE),*],
            functions: #functions,
            constants: #constants,
            mutants: #mutants,
            result: ::gisel::dsl::RuleResult {
                widths: #widths,
                is_total: #is_total,
                origin: ::gisel::dsl::Origin::#origin,
            },
        })
    }

    /// A function that shows the checker the values of the Rust constants, if the rule has a number to combine them with.
    fn constants(&self) -> TokenStream {
        let paths: Vec<syn::Path> =
            self.guard.iter().chain([&self.result]).flat_map(crate::constant::named_in).collect();
        if paths.is_empty() || !self.pattern.record().contains('%') {
            return quote!(None);
        }
        let names = paths.iter().map(|path| quote!(#path).to_string().replace(' ', ""));
        let visit = hidden("visit");
        quote!(Some(|#visit| { #(#visit(#names, &#paths);)* }))
    }

    /// Where the result comes from, if the right side is one of the operands, or `Row(..)` or a field of that.
    fn origin(&self) -> TokenStream {
        let name = |expr: &Expr| if let Expr::Path(path) = expr { path.path.get_ident().cloned() } else { None };
        let whole = match &self.result {
            Expr::Field(field) => &*field.base,
            Expr::Block(block) if let Some(syn::Stmt::Expr(last, None)) = block.block.stmts.last() => last,
            other => other,
        };
        if let Expr::Call(call) = whole
            && let Some(row) = name(&call.func)
            && row.to_string().starts_with(char::is_uppercase)
            && row != "Some"
        {
            return quote!(Row(#row::ZERO_ABOVE));
        }
        let is_operand = |name: Ident| self.pattern.operands().iter().any(|operand| operand.binds(&name));
        if name(&self.result).is_some_and(is_operand) { quote!(Operand) } else { quote!(Unknown) }
    }
}

fn reject_shadowed(rules: &[Rule]) -> Result<()> {
    for (at, rule) in rules.iter().enumerate() {
        if let Some(earlier) = rules[..at].iter().find(|e| e.guard.is_none() && e.pattern.covers(&rule.pattern)) {
            let mut error = Error::new(rule.span, "this rule can never fire; move it above the rule that shadows it");
            error.combine(Error::new(earlier.span, "this earlier rule matches everything that it does"));
            return Err(error);
        }
    }
    Ok(())
}

/// Neighbouring rules share the tests that they start with.
fn tree(paths: &[Path], depth: usize) -> TokenStream {
    let key = |path: &Path| match path.0.get(depth) {
        Some(Test::Statement(tokens) | Test::Branch(tokens)) => Some(tokens.to_string()),
        Some(Test::Commute(_)) | None => None,
    };
    let branches = paths.chunk_by(|a, b| key(a).is_some() && key(a) == key(b)).map(|group| {
        let Some(test) = group[0].0.get(depth) else { return group[0].1.clone() };
        let inner = tree(group, depth + 1);
        match test {
            Test::Statement(statement) => quote!({ #statement #inner }),
            Test::Branch(head) | Test::Commute(head) => quote!(#head { #inner }),
        }
    });
    branches.collect()
}

fn lints() -> TokenStream {
    quote!(#[allow(irrefutable_let_patterns, unreachable_code, unused_parens, non_snake_case, clippy::all)])
}

/// `fn name -> Type { rules }`: a table over one value, which other rules call. It is row `number` of the
/// table `sets`.
fn value_table(input: ParseStream, sets: &Ident, number: usize) -> Result<(TokenStream, Ident, Vec<Rule>)> {
    let (attributes, visibility): (_, Visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
    let shared = input.parse::<Option<shared>>()?.is_some();
    let (_, name, _): (Token![fn], Ident, Token![->]) = (input.parse()?, input.parse()?, input.parse()?);
    let output: syn::Type = input.parse()?;
    let content;
    syn::braced!(content in input);
    let rules: Vec<Rule> =
        std::iter::from_fn(|| (!content.is_empty()).then(|| content.parse())).collect::<Result<_>>()?;
    reject_shadowed(&rules)?;
    if !rules.last().is_some_and(|last| last.guard.is_none() && last.pattern.matches_anything()) {
        return Err(Error::new(name.span(), "end this table with a rule for any value, as in `x => ...`"));
    }
    let [selector, value, result] = ["selector", "value", "result"].map(hidden);
    let mut paths = Vec::new();
    for (at, rule) in rules.iter().enumerate() {
        let mut matcher = Matcher::new(shared);
        matcher.table(&rule.pattern, &value)?;
        let conclusion = |body| {
            quote! {
                #selector.enter(&#sets, #number, #at);
                let #result = #body;
                #selector.leave();
                return #result;
            }
        };
        paths.push(rule.path(matcher, Calls::Rows, conclusion));
    }
    let tree = tree(&paths, 0);
    let lints = lints();
    let function = quote! {
        #(#attributes)* #lints
        #visibility fn #name(#selector: &mut ::gisel::Selector, #value: ::gisel::Value) -> #output { #tree }
    };
    Ok((function, name, rules))
}

pub fn select(input: ParseStream) -> Result<TokenStream> {
    generate(input, Calls::Rows, quote!(::gisel::Selector), quote!(::gisel::SelectRules))
}

/// The right side of a combine builds generic instructions, so its calls are the builder's methods.
pub fn combine(input: ParseStream) -> Result<TokenStream> {
    generate(input, Calls::Methods, quote!(::gisel::Combiner), quote!(::gisel::CombineRules))
}

fn generate(input: ParseStream, calls: Calls, context: TokenStream, row: TokenStream) -> Result<TokenStream> {
    let start = input.cursor();
    let header: Header = input.parse()?;
    syntax::semicolon(start, input)?;
    let mut rules = Vec::<Rule>::new();
    let mut functions = Vec::new();
    let mut tables = Vec::new();
    let mut assertions = syntax::Assertions::default();
    while !input.is_empty() {
        if input.peek(Token![#]) || input.peek(Token![pub]) || input.peek(Token![fn]) || input.peek(shared) {
            let (function, name, own) = value_table(input, &header.name, functions.len())?;
            let records = own.iter().map(|rule| rule.record(calls));
            for rule in own.iter() {
                rule.pattern.assert_signatures(&mut assertions);
                assertions.items.extend(rows::check(&rule.pattern, &rule.result, false));
            }
            functions.push(function);
            tables.push(quote!(#row {
                root: ::gisel::Root::Table(stringify!(#name)),
                rules: &[#(#records),*],
                run: |_, _| None,
            }));
        } else {
            rules.push(input.parse()?);
        }
    }
    reject_shadowed(&rules)?;

    let [selector, inst, result] = ["selector", "inst", "result"].map(hidden);
    let mut groups: Vec<(Ident, Vec<Path>, Vec<TokenStream>)> = Vec::new();
    for rule in &rules {
        let mut matcher = Matcher::new(false);
        let opcode = matcher.root(&rule.pattern)?;
        rule.pattern.assert_signatures(&mut assertions);
        assertions.items.extend((calls == Calls::Rows).then(|| rows::check(&rule.pattern, &rule.result, true)));
        let at = groups.iter().position(|group| group.0 == opcode).unwrap_or_else(|| {
            groups.push((opcode, Vec::new(), Vec::new()));
            groups.len() - 1
        });
        let (_, paths, records) = &mut groups[at];
        let index = records.len();
        records.push(rule.record(calls));
        paths.push(rule.path(
            matcher,
            calls,
            |body| quote!(let #result = #body; #selector.conclude(#result); return Some(#index);),
        ));
    }
    let rows = groups.iter().map(|(opcode, paths, records)| {
        let tree = tree(paths, 0);
        let lints = lints();
        quote!(#row {
            root: ::gisel::Root::Opcode(#opcode),
            rules: &[#(#records),*],
            run: { #lints fn run(#selector: &mut #context, #inst: ::gisel::Inst) -> Option<usize> { #tree None } run },
        })
    });
    tables.extend(rows);
    let table = header.table(row, &tables);
    let assertions = assertions.items;
    Ok(quote!(#assertions #table #(#functions)*))
}
