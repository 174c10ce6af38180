//! Runs the Rust of a guard or of a right side on symbolic constants.
//!
//! Integer expressions become terms. Whatever else a constant flows into *pins* it: the outcome then only holds while
//! that term keeps its present value. Rust that is handed a value of the pattern may look at anything, and is *opaque*.

use super::bindings::{Bindings, Bound};
use super::integers::{Arithmetic, Computed, Integer, Kind};
use super::text::{Text, flatten};
use crate::smt::{Model, Term, Terms};
use gisel::{Function, Type, Value};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{BinOp, Expr, Lit, Pat, RangeLimits, Stmt, UnOp};

/// What is known of the result of an expression.
#[derive(Clone)]
pub enum Known {
    /// A number whose type its use decides.
    Literal(i128),
    Integer(Integer),
    Truth(Term),
    /// A `Constant`, and what its `small()` gives.
    Bits(Integer),
    Small(Integer),
    /// An `Address`, to whose offset this i32 has been added.
    Address(Term),
    Value(Value),
    Type(Type),
    /// Something that is the same for all constants, and whether a value of the pattern may be inside it.
    Fixed(bool),
}

impl Known {
    /// The part of it that may change with the constants.
    pub fn term(&self) -> Option<Term> {
        match *self {
            Known::Integer(own) | Known::Bits(own) | Known::Small(own) => Some(own.term),
            Known::Truth(term) | Known::Address(term) => Some(term),
            _ => None,
        }
    }
}

/// A call of a machine instruction, with its arguments.
pub struct Call {
    pub row: String,
    pub arguments: Vec<Known>,
}

/// What the rule's calls mean.
pub struct Scope<'a> {
    pub text: &'a Text,
    pub function: &'a Function,
    /// The names of the `fn` tables, whose rules have proofs of their own.
    pub tables: &'a [&'static str],
    /// Whether a call of a single name builds a generic instruction, as on the right side of a combine.
    pub builds: bool,
    /// The present numbers, which decide the branches.
    pub point: &'a Model,
}

pub struct Run<'a> {
    scope: &'a Scope<'a>,
    pub arithmetic: Arithmetic<'a>,
    variables: Vec<(String, Known)>,
    pub pins: Vec<Term>,
    pub calls: Vec<Call>,
    /// The machine instructions that it may call at places that it has not followed.
    pub unfollowed: Vec<String>,
    /// Whether it calls a Rust function with the selector, and the first that is opaque.
    pub calls_rust: bool,
    pub opaque: Option<String>,
}

impl<'a> Run<'a> {
    /// `numbers` has the i64 of each constant of `bindings`.
    pub fn new(terms: &'a mut Terms, scope: &'a Scope<'a>, bindings: &Bindings, numbers: &[Option<Term>]) -> Run<'a> {
        let mut arithmetic = Arithmetic { terms, panics: Vec::new() };
        let sites = || {
            bindings.constants.iter().zip(numbers.iter().map(|own| own.map(|term| Integer { term, kind: Kind::I64 })))
        };
        let mut variables = Vec::new();
        for &(name, bound) in &bindings.names {
            let known = match bound {
                Bound::Value(value) => Known::Value(value),
                Bound::Bits(value) if let Some((_, Some(whole))) = sites().find(|own| own.0.value == value) => {
                    Known::Bits(whole)
                }
                _ => Known::Fixed(matches!(bound, Bound::Values)),
            };
            variables.push((name.to_owned(), known));
        }
        for (site, whole) in sites() {
            let Some((name, ty)) = site.variable else { continue };
            let known = whole.map(|whole| arithmetic.cast(whole, Kind::named(ty).unwrap_or(Kind::I64)));
            variables.push((name.to_owned(), known.map_or(Known::Fixed(false), Known::Integer)));
        }
        let (pins, calls, unfollowed) = Default::default();
        Run { scope, arithmetic, variables, pins, calls, unfollowed, calls_rust: false, opaque: None }
    }

    pub fn variable(&self, name: &str) -> Option<&Known> {
        self.variables.iter().rev().find(|own| own.0 == name).map(|own| &own.1)
    }

    /// Pins `known`, and tells whether it may hold a value of the pattern.
    pub fn pin(&mut self, known: &Known) -> bool {
        self.pins.extend(known.term());
        matches!(known, Known::Value(_) | Known::Address(_) | Known::Fixed(true))
    }

    /// The result of a function that sees nothing but `arguments`.
    fn pure(&mut self, arguments: &[Known]) -> Known {
        Known::Fixed(arguments.iter().fold(false, |any, own| self.pin(own) | any))
    }

    /// A function that gets the selector may read the instruction's constants by itself.
    fn rust_call(&mut self, name: String, has_value: bool) {
        self.calls_rust = true;
        self.opaque = self.opaque.take().or(has_value.then_some(name));
        let variables: Vec<Known> = self.variables.iter().map(|own| own.1.clone()).collect();
        self.pure(&variables);
    }

    fn integer(&mut self, known: &Known, kind: Kind) -> Option<Integer> {
        match *known {
            Known::Literal(number) => Some(self.arithmetic.number(kind, number)),
            Known::Integer(own) => Some(own),
            _ => None,
        }
    }

    pub fn expression(&mut self, expr: &Expr) -> Known {
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, mutability: None, .. }) => self.expression(expr),
            Expr::Lit(syn::ExprLit { lit: Lit::Int(literal), .. }) if let Ok(number) = literal.base10_parse() => {
                let typed = Kind::named(literal.suffix()).map(|kind| self.arithmetic.number(kind, number));
                typed.map_or(Known::Literal(number), Known::Integer)
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(literal), .. }) => {
                Known::Truth(self.arithmetic.terms.truth(literal.value))
            }
            Expr::Path(path) => self.path(&path.to_token_stream().to_string().replace(' ', "")),
            Expr::Cast(cast) => {
                let known = self.expression(&cast.expr);
                self.convert(known, Kind::named(&cast.ty.to_token_stream().to_string()))
            }
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Call(call) if let Expr::Path(callee) = &*call.func => {
                let arguments: Vec<Known> = call.args.iter().map(|own| self.expression(own)).collect();
                self.call(&callee.path, arguments)
            }
            Expr::MethodCall(call) => self.method(call),
            Expr::Tuple(tuple) => self.compound(&tuple.elems),
            Expr::Field(field) => self.compound([&*field.base]),
            Expr::Struct(own) => self.compound(own.fields.iter().map(|field| &field.expr).chain(own.rest.as_deref())),
            Expr::Block(block) if block.label.is_none() => self.block(&block.block),
            Expr::If(choice) if !matches!(*choice.cond, Expr::Let(_)) => self.choice(choice),
            other => self.skim(other.to_token_stream()),
        }
    }

    fn compound<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>) -> Known {
        let parts: Vec<Known> = parts.into_iter().map(|part| self.expression(part)).collect();
        self.pure(&parts)
    }

    fn path(&mut self, path: &str) -> Known {
        match self.scope.text.numbers.iter().find(|own| own.0 == path) {
            Some(&(_, kind, number)) => Known::Integer(self.arithmetic.number(kind, number)),
            None => self.variable(path).cloned().unwrap_or(Known::Fixed(false)),
        }
    }

    fn convert(&mut self, known: Known, kind: Option<Kind>) -> Known {
        let source = match known {
            Known::Truth(term) => Some(Integer { term, kind: Kind { bits: 1, is_signed: false } }),
            _ => kind.and_then(|kind| self.integer(&known, kind)),
        };
        match source.zip(kind) {
            Some((source, kind)) => Known::Integer(self.arithmetic.cast(source, kind)),
            None => self.pure(&[known]),
        }
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Known {
        match (unary.op, self.expression(&unary.expr)) {
            (UnOp::Neg(_), Known::Literal(number)) => Known::Literal(-number),
            (UnOp::Not(_), Known::Literal(number)) => Known::Literal(!number),
            (UnOp::Neg(_), Known::Integer(x)) => Known::Integer(self.arithmetic.negate(x)),
            (UnOp::Not(_), Known::Integer(x)) => {
                Known::Integer(Integer { term: self.arithmetic.terms.not(x.term), ..x })
            }
            (UnOp::Not(_), Known::Truth(x)) => Known::Truth(self.arithmetic.terms.not(x)),
            (_, other) => self.pure(&[other]),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Known {
        let sides = [self.expression(&binary.left), self.expression(&binary.right)];
        let computed = match (&sides, binary.op) {
            (&[Known::Literal(x), Known::Literal(y)], operator) if let Some(number) = fold(operator, x, y) => {
                return Known::Literal(number);
            }
            (&[Known::Truth(x), Known::Truth(y)], BinOp::And(_)) => {
                Some(Computed::Truth(self.arithmetic.terms.and(x, y)))
            }
            (&[Known::Truth(x), Known::Truth(y)], BinOp::Or(_)) => {
                Some(Computed::Truth(self.arithmetic.terms.or(x, y)))
            }
            // The count of a shift says nothing of the type of what is shifted.
            ([Known::Literal(_), _], BinOp::Shl(_) | BinOp::Shr(_)) => None,
            ([Known::Integer(typed), _] | [_, Known::Integer(typed)], operator) => {
                let [x, y] = sides.each_ref().map(|side| self.integer(side, typed.kind));
                x.zip(y).and_then(|(x, y)| self.arithmetic.binary(&operator, x, y))
            }
            _ => None,
        };
        let known = self.or_pure(computed, &sides);
        // Which operands are one value differs from instance to instance.
        if matches!(known, Known::Fixed(true)) {
            self.opaque.get_or_insert_with(|| binary.to_token_stream().to_string());
        }
        known
    }

    fn or_pure(&mut self, computed: Option<Computed>, arguments: &[Known]) -> Known {
        match computed {
            Some(Computed::Integer(own)) => Known::Integer(own),
            Some(Computed::Truth(own)) => Known::Truth(own),
            None => self.pure(arguments),
        }
    }

    fn call(&mut self, callee: &syn::Path, arguments: Vec<Known>) -> Known {
        let names: Vec<String> = callee.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let Some((name, owners)) = names.split_last() else { return Known::Fixed(false) };
        let is_type = |owner: &String| {
            owner.starts_with(char::is_uppercase) || owner.ends_with(char::is_numeric) || Kind::named(owner).is_some()
        };
        match (&**name, &arguments[..]) {
            ("from", [only])
                if let [owner] = owners
                    && let Some(kind) = Kind::named(owner) =>
            {
                self.convert(only.clone(), Some(kind))
            }
            _ if name == "Some" || owners.iter().any(is_type) => self.pure(&arguments),
            ("ty", &[Known::Value(value)]) => Known::Type(self.scope.function.ty(value)),
            ("has_flags", [Known::Value(_), Known::Fixed(false)]) => Known::Fixed(false),
            _ if self.scope.builds && owners.is_empty() => {
                self.pure(&arguments);
                Known::Fixed(false)
            }
            _ if name.starts_with(char::is_uppercase) => {
                self.calls.push(Call { row: name.clone(), arguments });
                Known::Fixed(false)
            }
            _ if self.scope.tables.contains(&&**name) => self.pure(&arguments),
            _ => {
                let has_value = matches!(self.pure(&arguments), Known::Fixed(true));
                self.rust_call(name.clone(), has_value || name == "custom");
                Known::Fixed(has_value)
            }
        }
    }

    fn method(&mut self, call: &syn::ExprMethodCall) -> Known {
        let name = call.method.to_string();
        if let Expr::Paren(inner) = &*call.receiver
            && let Expr::Range(range) = &*inner.expr
            && let ("contains", Some(argument)) = (&*name, call.args.first())
        {
            return self.contains(range, argument);
        }
        let all: Vec<Known> = [&*call.receiver].into_iter().chain(&call.args).map(|own| self.expression(own)).collect();
        let computed = match (&*name, &all[..]) {
            ("into", [Known::Integer(own)]) | ("unwrap" | "unwrap_or", [Known::Small(own), ..]) => {
                Some(Computed::Integer(*own))
            }
            ("small", [Known::Bits(own)]) => return Known::Small(*own),
            ("lanes" | "bits" | "total_bits", [Known::Type(ty)]) => {
                let number = match &*name {
                    "lanes" => ty.lanes(),
                    "bits" => ty.bits(),
                    _ => ty.total_bits(),
                };
                Some(Computed::Integer(self.arithmetic.number(Kind::U32, number.into())))
            }
            ("plus", [Known::Fixed(_), Known::Integer(offset)]) => {
                return Known::Address(self.arithmetic.cast(*offset, Kind::I32).term);
            }
            ("plus", [Known::Address(sum), Known::Integer(offset)]) => {
                let offset = self.arithmetic.cast(*offset, Kind::I32).term;
                return Known::Address(self.arithmetic.terms.apply("bvadd", *sum, offset));
            }
            (_, [Known::Integer(x), rest @ ..]) => {
                let arguments: Option<Vec<Integer>> = rest.iter().map(|own| self.integer(own, x.kind)).collect();
                arguments.and_then(|arguments| self.arithmetic.method(&name, *x, &arguments))
            }
            _ => None,
        };
        self.or_pure(computed, &all)
    }

    fn contains(&mut self, range: &syn::ExprRange, argument: &Expr) -> Known {
        let [start, end] = [&range.start, &range.end].map(|own| own.as_ref().map(|own| self.expression(own)));
        let argument = self.expression(argument);
        let mut test = || {
            let Known::Integer(x) = argument else { return None };
            let mut holds = self.arithmetic.terms.truth(true);
            for (bound, is_start) in [(&start, true), (&end, false)] {
                let Some(bound) = bound else { continue };
                let bound = self.integer(bound, x.kind).filter(|bound| bound.kind == x.kind)?;
                let is_inside = match range.limits {
                    _ if is_start => self.arithmetic.at_most(bound, x),
                    RangeLimits::Closed(_) => self.arithmetic.at_most(x, bound),
                    RangeLimits::HalfOpen(_) => self.arithmetic.less(x, bound),
                };
                holds = self.arithmetic.terms.and(holds, is_inside);
            }
            Some(Computed::Truth(holds))
        };
        let computed = test();
        self.or_pure(computed, &[start, end, Some(argument)].into_iter().flatten().collect::<Vec<_>>())
    }

    fn block(&mut self, block: &syn::Block) -> Known {
        let outer = self.variables.len();
        let mut last = Known::Fixed(false);
        for statement in &block.stmts {
            last = match statement {
                Stmt::Expr(expr, _) => self.expression(expr),
                Stmt::Local(syn::Local { pat, init: Some(init), .. }) if init.diverge.is_none() => {
                    let known = self.expression(&init.expr);
                    self.bind(pat, known);
                    Known::Fixed(false)
                }
                other => {
                    let known = self.skim(other.to_token_stream());
                    self.shadow(other.to_token_stream(), &known);
                    known
                }
            };
        }
        self.variables.truncate(outer);
        last
    }

    fn bind(&mut self, pattern: &Pat, known: Known) {
        match pattern {
            Pat::Ident(own) if own.mutability.is_none() => self.variables.push((own.ident.to_string(), known)),
            Pat::Type(typed) => {
                let known = self.convert(known, Kind::named(&typed.ty.to_token_stream().to_string()));
                self.bind(&typed.pat, known);
            }
            other => {
                let known = self.pure(&[known]);
                self.shadow(other.to_token_stream(), &known);
            }
        }
    }

    /// Binds every name in `tokens` to `known`.
    fn shadow(&mut self, tokens: TokenStream, known: &Known) {
        let names = flatten(tokens).into_iter().filter(|token| matches!(token, TokenTree::Ident(_)));
        self.variables.extend(names.map(|name| (name.to_string(), known.clone())));
    }

    fn choice(&mut self, choice: &syn::ExprIf) -> Known {
        let condition = self.expression(&choice.cond);
        self.pin(&condition);
        let otherwise = choice.else_branch.as_ref().map(|own| &*own.1);
        if let Known::Truth(term) = condition {
            return match self.arithmetic.terms.holds(term, self.scope.point) {
                true => self.block(&choice.then_branch),
                false => otherwise.map_or(Known::Fixed(false), |own| self.expression(own)),
            };
        }
        let first = self.calls.len();
        let sides = [self.block(&choice.then_branch), self.compound(otherwise)];
        for call in self.calls.split_off(first) {
            self.pure(&call.arguments);
            self.unfollowed.push(call.row);
        }
        self.pure(&sides)
    }

    /// Rust that it does not follow. Every variable in it is pinned.
    fn skim(&mut self, tokens: TokenStream) -> Known {
        let text = tokens.to_string();
        let words: Vec<String> = flatten(tokens).iter().map(ToString::to_string).collect();
        let variables: Vec<Known> = words.iter().filter_map(|word| self.variable(word).cloned()).collect();
        let known = self.pure(&variables);
        if text.contains('(') || matches!(known, Known::Fixed(true)) {
            self.rust_call(text, matches!(known, Known::Fixed(true)));
        }
        self.unfollowed.extend(words);
        known
    }
}

fn fold(operator: BinOp, x: i128, y: i128) -> Option<i128> {
    match operator {
        BinOp::Add(_) => x.checked_add(y),
        BinOp::Sub(_) => x.checked_sub(y),
        BinOp::Mul(_) => x.checked_mul(y),
        BinOp::Div(_) => x.checked_div(y),
        BinOp::Shl(_) => x.checked_shl(y.try_into().ok()?),
        _ => None,
    }
}
