//! The guard and the right side of a rule as syntax, and the Rust constants that they name.

use super::integers::Kind;
use gisel::SelectRule;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::any::Any;
use syn::{BinOp, Expr, LitInt};

pub struct Text {
    /// The conditions that its guard joins with `&&`.
    pub conditions: Vec<Expr>,
    pub result: Expr,
    /// The integer constants, by their paths.
    pub numbers: Vec<(&'static str, Kind, i128)>,
}

impl Text {
    /// A mutant has another `guard` than the one that is written.
    pub fn new(rule: &SelectRule, guard: Option<&str>) -> Option<Text> {
        let tokens: Vec<TokenTree> = rule.source.text.parse::<TokenStream>().ok()?.into_iter().collect();
        let is = |token: &TokenTree, text: &str| !matches!(token, TokenTree::Group(_)) && token.to_string() == text;
        let arrow = tokens.windows(2).position(|pair| is(&pair[0], "=") && is(&pair[1], ">"))?;
        let parse = |tokens: &[TokenTree]| syn::parse2::<Expr>(tokens.iter().cloned().collect()).ok();
        let mut text = Text { conditions: Vec::new(), result: parse(&tokens[arrow + 2..])?, numbers: Vec::new() };
        if let Some(guard) = guard {
            split(syn::parse_str(guard).ok()?, &mut text.conditions);
        } else if let Some(start) = tokens[..arrow].iter().position(|token| is(token, "if")) {
            split(parse(&tokens[start + 1..arrow])?, &mut text.conditions);
        }
        if let Some(each_constant) = rule.constants {
            each_constant(&mut |path, value| text.numbers.extend(integer(value).map(|(kind, own)| (path, kind, own))));
        }
        Some(text)
    }

    /// The numbers that it mentions, near which its guard may change its answer.
    pub fn landmarks(&self) -> Vec<i64> {
        let tokens = self.conditions.iter().flat_map(|condition| flatten(condition.to_token_stream()));
        let literals = tokens.filter_map(|token| syn::parse2::<LitInt>(token.into()).ok()?.base10_parse::<i128>().ok());
        literals.chain(self.numbers.iter().map(|own| own.2)).map(|number| number as i64).collect()
    }

    /// The pairs of variables that its guard wants to be equal.
    pub fn equalities(&self) -> Vec<[String; 2]> {
        self.conditions.iter().filter_map(equality).collect()
    }
}

/// The names in `a == b`.
pub fn equality(condition: &Expr) -> Option<[String; 2]> {
    let name =
        |expr: &Expr| if let Expr::Path(path) = expr { path.path.get_ident().map(ToString::to_string) } else { None };
    match condition {
        Expr::Binary(binary) if matches!(binary.op, BinOp::Eq(_)) => Some([name(&binary.left)?, name(&binary.right)?]),
        _ => None,
    }
}

fn split(guard: Expr, conditions: &mut Vec<Expr>) {
    match guard {
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => {
            split(*binary.left, conditions);
            split(*binary.right, conditions);
        }
        Expr::Paren(inner) => split(*inner.expr, conditions),
        other => conditions.push(other),
    }
}

fn integer(value: &dyn Any) -> Option<(Kind, i128)> {
    macro_rules! any_of {
        ($($ty:ty),*) => {
            None$(.or_else(|| Kind::named(stringify!($ty)).zip(value.downcast_ref::<$ty>().map(|&own| own as i128))))*
        };
    }
    any_of!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize)
}

pub fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let inner = |token| if let TokenTree::Group(group) = token { flatten(group.stream()) } else { vec![token] };
    tokens.into_iter().flat_map(inner).collect()
}
