//! The numbers that the Rust pattern in `(const ...)` accepts, and the Rust constants that a rule names.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprCall, ExprPath, Ident, Lit, Pat, Path, RangeLimits, Stmt};

type Range = (i128, i128);
const ALL: Range = (i64::MIN as i128, i64::MAX as i128);

/// Whether [`ranges`] is exact for `pattern`. If it names a Rust constant, they are all numbers.
pub fn is_literal(pattern: &Pat) -> bool {
    exactly(pattern).is_some()
}

/// The first and last number of each range, for a constant that must also fit `ty`.
pub fn ranges(pattern: &Pat, ty: Option<&Ident>) -> impl Iterator<Item = Range> {
    let (least, most) = ty.and_then(|ty| bounds(&ty.to_string())).unwrap_or(ALL);
    let clamp = move |(low, high): Range| (low.max(least).max(ALL.0), high.min(most).min(ALL.1));
    exactly(pattern).unwrap_or(vec![ALL]).into_iter().map(clamp)
}

/// The name that `pattern` gives to the number.
pub fn variable(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        Pat::Ident(own) if own.ident.to_string().starts_with(char::is_lowercase) => Some(&own.ident),
        Pat::Paren(inner) => variable(&inner.pat),
        _ => None,
    }
}

/// The Rust constants that `expr` names, but for those that it may declare itself.
pub fn named_in(expr: &Expr) -> Vec<Path> {
    struct Finder(Vec<Path>);
    impl VisitMut for Finder {
        fn visit_block_mut(&mut self, block: &mut Block) {
            if !block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_))) {
                visit_mut::visit_block_mut(self, block);
            }
        }

        fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
            call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        }

        fn visit_expr_path_mut(&mut self, expr: &mut ExprPath) {
            let last = expr.path.segments.last().filter(|_| expr.qself.is_none());
            if last.is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase)) {
                self.0.push(expr.path.clone());
            }
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_expr_mut(&mut expr.clone());
    finder.0
}

fn bounds(ty: &str) -> Option<Range> {
    let bits = ty[1..].parse::<u32>().ok()?.min(64);
    Some(if ty.starts_with('u') { (0, (1 << bits) - 1) } else { (-1 << (bits - 1), (1 << (bits - 1)) - 1) })
}

fn exactly(pattern: &Pat) -> Option<Vec<Range>> {
    let number = |literal: &Lit| if let Lit::Int(number) = literal { number.base10_parse().ok() } else { None };
    let end = |end: &Option<Box<Expr>>, open| match end.as_deref() {
        Some(Expr::Lit(literal)) => number(&literal.lit),
        other => other.is_none().then_some(open),
    };
    Some(match pattern {
        Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) => exactly(inner)?,
        Pat::Ident(name) if name.ident.to_string().starts_with(char::is_lowercase) => vec![ALL],
        Pat::Wild(_) => vec![ALL],
        Pat::Paren(inner) => exactly(&inner.pat)?,
        Pat::Or(all) => all.cases.iter().map(exactly).collect::<Option<Vec<_>>>()?.concat(),
        Pat::Lit(literal) => vec![number(&literal.lit).map(|number| (number, number))?],
        Pat::Range(range) => {
            let excluded = range.end.is_some() && matches!(range.limits, RangeLimits::HalfOpen(_));
            vec![(end(&range.start, ALL.0)?, end(&range.end, ALL.1)? - i128::from(excluded))]
        }
        _ => return None,
    })
}
