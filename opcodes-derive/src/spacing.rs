//! The text of a rule for its record. Templates move tokens about, so the spaces are put back by their kinds.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `G_ADD<T: Int>(a: T)`, in which `<` and `>` are brackets.
    Signature,
    /// `(G_ADD a (const -1))`, up to the guard or the arrow.
    Pattern,
    Rust,
}

pub fn text(tokens: TokenStream, mut syntax: Syntax) -> String {
    let mut out = String::new();
    let mut tokens = tokens.into_iter();
    // Whether the last token ends an operand, and whether the next one follows it with no space.
    let (mut after_operand, mut is_glued) = (false, true);
    while let Some(token) = tokens.next() {
        let mut word = match &token {
            TokenTree::Group(group) => {
                let inner = text(group.stream(), syntax);
                match group.delimiter() {
                    Delimiter::Parenthesis => format!("({})", inner.trim_end_matches(',')),
                    Delimiter::Bracket => format!("[{inner}]"),
                    Delimiter::Brace if syntax == Syntax::Pattern => format!("{{{inner}}}"),
                    Delimiter::Brace => format!("{{ {inner} }}"),
                    Delimiter::None => inner,
                }
            }
            other => other.to_string(),
        };
        let mut last = token.clone();
        while matches!(&last, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint)
            && let Some(next) = tokens.clone().next().filter(|next| OPERATORS.contains(&&*format!("{word}{next}")))
        {
            word += &next.to_string();
            last = tokens.next().unwrap_or(next);
        }
        if syntax == Syntax::Pattern && (word == "if" || word == "=>") {
            syntax = Syntax::Rust;
        }
        let is_punct = matches!(token, TokenTree::Punct(_));
        let is_call = after_operand && syntax != Syntax::Pattern && word.starts_with(['(', '[']);
        let is_bracket = syntax == Syntax::Signature && (word == "<" || word == ">");
        let is_macro = word == "!" && after_operand && syntax == Syntax::Rust;
        let is_tight = is_macro || ["::", "."].contains(&&*word) || word.starts_with("..") && after_operand;
        if !(is_glued || is_call || is_bracket || is_tight || [",", ";", ":", "?"].contains(&&*word)) {
            out.push(' ');
        }
        let is_prefix =
            ["-", "!", "&", "*", "..", "#"].contains(&&*word) && (!after_operand || syntax == Syntax::Pattern);
        is_glued = is_tight || is_prefix || is_bracket && word == "<";
        after_operand = if is_punct { is_bracket || word == "?" } else { !KEYWORDS.contains(&&*word) };
        out += &word;
    }
    out
}

const OPERATORS: [&str; 14] = ["::", "->", "=>", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "..", "..=", "|="];
const KEYWORDS: [&str; 7] = ["if", "else", "for", "in", "let", "match", "as"];
