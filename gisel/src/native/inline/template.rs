//! The references to operands in the text of a statement.

use super::{Dialect, Place, Placed, SECOND_SYNTAX, refusal};
use crate::{Register, Result, Type};

/// `text` with its operands in place of `$0` and `${0:k}`, and one side of each `$(first$|second$)`.
pub fn fill<D: Dialect>(text: &str, operands: &[Placed<D::Special>], style: u8) -> Result<String> {
    replace::<D>(text, style, "$", |at, modifier| D::show(operands.get(at)?.place, modifier, style))
}

/// The same, but an operand for which `field` gives a number stays a reference to that number, for [`fill_open`]. A
/// reference that has no modifier gets the size of its operand for one.
pub fn leave_open<D: Dialect>(
    text: &str,
    operands: &[Placed<D::Special>],
    style: u8,
    field: impl Fn(usize) -> Option<usize>,
) -> Result<String> {
    replace::<D>(text, style, "$$", |at, modifier| {
        let place = operands.get(at)?.place;
        let shown = D::show(place, modifier, style)?;
        Some(match (place, field(at), modifier) {
            (Place::Register(_, ty), Some(field), "") => format!("${{{field}:{}}}", ty.bytes()),
            (_, Some(field), _) => format!("${{{field}:{modifier}}}"),
            _ => shown.replace('$', "$$"),
        })
    })
}

/// The text of an [open statement](Dialect::open_statement), whose result and three operands are in `registers`.
pub fn fill_open<D: Dialect>(text: &str, registers: [Register; 4], style: u8) -> Result<String> {
    replace::<D>(text, style, "$", |at, modifier| {
        let (bytes, modifier) = modifier.parse().map_or((1, modifier), |bytes: u8| (bytes.max(1), ""));
        D::show(Place::Register(*registers.get(at)?, Type::int(8 * u32::from(bytes))), modifier, style)
    })
}

/// `text` with what `show` gives for each operand and modifier, and with `dollar` for each `$$`.
fn replace<D: Dialect>(
    text: &str,
    style: u8,
    dollar: &str,
    show: impl Fn(usize, &str) -> Option<String>,
) -> Result<String> {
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
            ("$", _) => Some(dollar.into()),
            ("", "") => Some(String::new()),
            // Labels are private to each statement already.
            ("", "uid") => Some("0".into()),
            ("", "private") => Some(".L".into()),
            ("", "comment") => Some(D::COMMENT.into()),
            _ => number.parse().ok().and_then(|at| show(at, modifier)),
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
