//! The references to operands in the text of a statement.

use super::constraints::STACK_POINTER;
use super::refusal;
use super::syntax::register_name;
use gisel::{Register, Result, Type};

/// Where an operand is.
#[derive(Clone, Copy)]
pub enum Place {
    Register(Register, Type),
    StackPointer(Type),
    /// In memory, whose address is in the register.
    Memory(Register),
    /// A pointer in the register, which is shown as the memory that it points to.
    Pointee(Register),
    Immediate(i64),
    /// So many places below the top of the x87 stack.
    X87(usize),
}

/// `text` with its operands in place of `$0` and `${0:k}`, and one side of each `$(att$|intel$)`.
pub fn fill(text: &str, places: &[Place], intel: bool) -> Result<String> {
    let (mut filled, mut rest, mut side) = (String::new(), text, None);
    loop {
        let (plain, tail) = rest.split_once('$').unwrap_or((rest, ""));
        let length = match tail.starts_with('{') {
            true => tail.find('}').map_or(tail.len(), |end| end + 1),
            false => tail.find(|own: char| !own.is_ascii_digit()).unwrap_or(tail.len()),
        };
        let (reference, after) = tail.split_at(tail.ceil_char_boundary(length.max(1)));
        let is_wanted = side.is_none_or(|side| side == intel);
        let inside = reference.trim_matches(['{', '}']);
        let (number, modifier) = inside.split_once(':').unwrap_or((inside, ""));
        let operand = match (number, modifier) {
            ("(" | "|" | ")", _) => {
                side = (number != ")").then_some(number == "|");
                Some(String::new())
            }
            ("$", _) | ("", "") => Some(number.to_owned()),
            // Labels are private to each statement already.
            ("", "uid") => Some("0".into()),
            ("", "private") => Some(".L".into()),
            ("", "comment") => Some("#".into()),
            _ => number.parse().ok().and_then(|at: usize| show(*places.get(at)?, modifier, intel)),
        };
        let operand = operand
            .ok_or_else(|| refusal(format_args!("refers to `${reference}`, which is no operand in that form")))?;
        filled.extend([plain, &operand].into_iter().filter(|_| is_wanted));
        if after.is_empty() {
            return Ok(filled);
        }
        rest = after;
    }
}

fn show(place: Place, modifier: &str, intel: bool) -> Option<String> {
    let register =
        |own, bytes| format!("{}{}", if intel || modifier == "V" { "" } else { "%" }, register_name(own, bytes));
    let memory = |own, offset| {
        if intel { format!("[{} + {offset}]", register(own, 8)) } else { format!("{offset}({})", register(own, 8)) }
    };
    Some(match (place, modifier) {
        (Place::X87(_), _) => return None,
        (Place::StackPointer(ty), _) => return show(Place::Register(STACK_POINTER, ty), modifier, intel),
        (Place::Immediate(number), "c" | "P" | "a") => number.to_string(),
        (Place::Immediate(number), "n") => number.wrapping_neg().to_string(),
        (Place::Immediate(number), _) => format!("{}{number}", if intel { "" } else { "$" }),
        (Place::Memory(own), "H") => memory(own, 8),
        (Place::Memory(own) | Place::Pointee(own), _) | (Place::Register(own, _), "a") => memory(own, 0),
        (Place::Register(own, ty), "") => register(own, ty.bytes()),
        (Place::Register(own, _), "V" | "A") => register(own, 8),
        (Place::Register(own, _), "h") => {
            register(own, 1).strip_suffix('l').filter(|_| own.index() < 4)?.to_owned() + "h"
        }
        (Place::Register(own, _), _) => {
            register(own, 1 << ["b", "w", "k", "q", "x", "t"].iter().position(|&known| known == modifier)?)
        }
    })
}
