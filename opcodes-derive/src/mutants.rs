//! With the feature `mutants`, each guard is compiled beside slightly wrong forms of it, which the checker can turn on.

use crate::algebra;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, Ident, Lit, LitInt, parse_quote};

/// The mutants of one guard, each with a number that no other rule's has.
pub struct Mutants(Vec<(u64, Expr)>);

impl Mutants {
    /// `rule` tells this guard from the same one in other rules.
    pub fn new(guard: Option<&Expr>, rule: &dyn ToTokens) -> Mutants {
        let Some(guard) = guard.filter(|_| cfg!(feature = "mutants")) else { return Mutants(Vec::new()) };
        let rule = rule.to_token_stream().to_string();
        let number = |at: usize| BuildHasherDefault::<DefaultHasher>::default().hash_one((&rule, at));
        let all = weakened(guard).into_iter().chain(shifted(guard));
        Mutants(all.enumerate().map(|(at, mutant)| (number(at), mutant)).collect())
    }

    /// The test `holds`, or in its place that of the mutant which is turned on.
    pub fn around(&self, holds: TokenStream, context: &Ident) -> TokenStream {
        if self.0.is_empty() {
            return holds;
        }
        let numbers = self.0.iter().map(|own| own.0);
        let tests = self.0.iter().map(|own| algebra::guard(&own.1, context).0);
        quote!((match ::gisel::dsl::GuardMutant::current() {
            #(#[allow(overflowing_literals, unused_comparisons)] Some(#numbers) => #tests,)*
            _ => #holds,
        }))
    }

    pub fn record(&self) -> TokenStream {
        let numbers = self.0.iter().map(|own| own.0);
        let texts = self.0.iter().map(|own| own.1.to_token_stream().to_string());
        quote!(&[#(::gisel::dsl::GuardMutant { number: #numbers, guard: #texts }),*])
    }
}

/// `guard` without each of the conditions that it joins with `&&`.
fn weakened(guard: &Expr) -> Vec<Expr> {
    let all = conditions(guard);
    let without = |dropped: usize| {
        let kept = all.iter().enumerate().filter(|own| own.0 != dropped).map(|own| own.1);
        if all.len() == 1 { parse_quote!(true) } else { parse_quote!(#(#kept)&&*) }
    };
    (0..all.len()).map(without).collect()
}

fn conditions(guard: &Expr) -> Vec<&Expr> {
    match guard {
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => {
            [conditions(&binary.left), conditions(&binary.right)].concat()
        }
        _ => vec![guard],
    }
}

/// `guard` with each of its numbers moved by one.
fn shifted(guard: &Expr) -> Vec<Expr> {
    let mut all = Vec::new();
    for (position, step) in (0..).flat_map(|position| [(position, 1), (position, -1)]) {
        let mut shift = Shift { position, step, seen: 0 };
        let mut mutant = guard.clone();
        shift.visit_expr_mut(&mut mutant);
        if shift.seen <= position {
            break;
        }
        if mutant.to_token_stream().to_string() != guard.to_token_stream().to_string() {
            all.push(mutant);
        }
    }
    all
}

/// Adds `step` to the number at `position`, unless that makes it negative, which its type may not allow.
struct Shift {
    position: usize,
    step: i128,
    seen: usize,
}

impl VisitMut for Shift {
    fn visit_lit_mut(&mut self, literal: &mut Lit) {
        let Lit::Int(number) = literal else { return visit_mut::visit_lit_mut(self, literal) };
        let moved = number.base10_parse::<u128>().ok().and_then(|own| own.checked_add_signed(self.step));
        if let Some(moved) = moved.filter(|_| self.seen == self.position) {
            *number = LitInt::new(&format!("{moved}{}", number.suffix()), number.span());
        }
        self.seen += 1;
    }
}
