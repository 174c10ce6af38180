//! The references to operands in the text of a statement.

use super::{Dialect, Placed, SECOND_SYNTAX, refusal};
use crate::Result;

/// `text` with its operands in place of `$0` and `${0:k}`, and one side of each `$(first$|second$)`.
pub fn fill<D: Dialect>(text: &str, operands: &[Placed<D::Special>], style: u8) -> Result<String> {
    let wants_second = style & SECOND_SYNTAX != 0;
    let (mut filled, mut rest) = (String::new(), text);
    // Inside a choice of syntaxes, whether this is its second side.
    let mut side: Option<bool> = None;
    loop {
        let (plain, tail) = rest.split_once('$').unwrap_or((rest, ""));
        let length = match tail.starts_with('{') {
            true => tail.find('}').map_or(tail.len(), |end| end + 1),
            false => tail.find(|own: char| !own.is_ascii_digit()).unwrap_or(tail.len()),
        };
        let (reference, after) = tail.split_at(tail.ceil_char_boundary(length.max(1)));
        let is_wanted = side.is_none_or(|is_second| is_second == wants_second);
        let inside = reference.trim_matches(['{', '}']);
        let (number, modifier) = inside.split_once(':').unwrap_or((inside, ""));
        let replacement = match (number, modifier) {
            ("(" | "|" | ")", _) => {
                side = (number != ")").then_some(number == "|");
                Some(String::new())
            }
            ("$", _) | ("", "") => Some(number.to_owned()),
            // Labels are private to each statement already.
            ("", "uid") => Some("0".into()),
            ("", "private") => Some(".L".into()),
            ("", "comment") => Some(D::COMMENT.into()),
            _ => number.parse().ok().and_then(|at: usize| D::show(operands.get(at)?.place, modifier, style)),
        };
        let replacement = replacement
            .ok_or_else(|| refusal(format_args!("refers to `${reference}`, which is no operand in that form")))?;
        if is_wanted {
            filled.extend([plain, &replacement]);
        }
        if after.is_empty() {
            return Ok(filled);
        }
        rest = after;
    }
}
