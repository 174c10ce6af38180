//! Cuts a text into tokens. A `#` starts a comment.

use crate::syntax::Place;

/// A word, a number or a sign. The last token of a text is empty.
#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub text: &'t str,
    pub place: Place,
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length of the token that `text` starts with.
fn length(text: &str) -> Option<usize> {
    let first = text.chars().next().filter(|&first| first != '#')?;
    Some(match first {
        _ if is_in_word(first) => text.find(|own| !is_in_word(own)).unwrap_or(text.len()),
        '=' | '!' | '<' | '>' if text[1..].starts_with('=') => 2,
        _ => first.len_utf8(),
    })
}

/// The tokens of `text`, whose first line has the number `first_line`.
pub fn tokens(text: &str, first_line: u32) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut place = Place { line: first_line, column: 1 };
    for (line, mut rest) in (first_line..).zip(text.trim_start_matches('\u{feff}').lines()) {
        place = Place { line, column: 1 };
        while let Some(length) = length(rest) {
            let (text, after) = rest.split_at(length);
            if !text.trim().is_empty() {
                tokens.push(Token { text, place });
            }
            place.column += text.chars().count() as u32;
            rest = after;
        }
    }
    tokens.push(Token { text: "", place });
    tokens
}
