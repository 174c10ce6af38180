//! The references to operands in the text of a statement.

use super::{Anchor, Dialect, Memory, Place, Placed, SECOND_SYNTAX, refusal};
use crate::native::emit::Emitter;
use crate::{Module, Operand, Register, Result, Type};

/// What the assembler replaces with a number that no other statement has.
pub const UNIQUE_NUMBER: &str = "${:uid}";
/// How a reference to an address in the frame starts. Its number, the style and a modifier follow.
const IN_FRAME: &str = "${:frame ";

/// The label that a statement of `asm goto` has for its exit `number`, of which 0 is its end.
pub fn exit_label(number: usize) -> String {
    format!(".Lgoto{UNIQUE_NUMBER}.{number}")
}

/// The text of `place`. One in the frame stays a reference, for [`fill_frame`].
pub fn show<D: Dialect>(module: &Module, place: Place<D::Special>, modifier: &str, style: u8) -> Option<String> {
    match place {
        Place::Memory(Memory { anchor: Anchor::Frame(at), .. }) => Some(format!("{IN_FRAME}{at} {style} {modifier}}}")),
        _ => D::show(module, place, modifier, style),
    }
}

/// `text` with its operands in place of `$0` and `${0:k}`, and one side of each `$(first$|second$)`. So many
/// `labels` are numbered after the operands.
pub fn fill<D: Dialect>(
    module: &Module,
    text: &str,
    operands: &[Placed<D::Special>],
    labels: usize,
    style: u8,
) -> Result<String> {
    replace::<D>(text, style, "$", |at, modifier| match at.checked_sub(operands.len()) {
        Some(label) => (label < labels).then(|| exit_label(label + 1)),
        None => show::<D>(module, operands[at].place, modifier, style),
    })
}

/// The `text` of the statement that `e` is encoding, with the places of its operands in the frame.
pub fn fill_frame<D: Dialect>(e: &Emitter, text: &str) -> Result<String> {
    let address = |operand: &Operand| if let Operand::Address(address) = *operand { Some(address) } else { None };
    let addresses: Vec<_> = e.function.operands(e.inst()).iter().filter_map(address).collect();
    let resolve = |reference: &str| {
        let mut words = reference.splitn(3, ' ');
        let address = addresses.get(words.next()?.parse::<usize>().ok()?)?;
        let (base, offset) = e.locate(address.base())?;
        let memory = Memory { anchor: Anchor::Register(base), offset: offset.wrapping_add(address.offset), space: 0 };
        let style = words.next()?.parse().ok()?;
        D::show(e.module, Place::Memory(memory), words.next()?, style)
    };
    let mut parts = text.split(IN_FRAME);
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let shown = part.split_once('}').and_then(|(reference, rest)| Some(resolve(reference)? + rest));
        filled += &shown.ok_or_else(|| refusal("refers to an operand in memory in a form that it does not have"))?;
    }
    Ok(filled)
}

/// The same, but an operand for which `field` gives a number stays a reference to that number, for [`fill_open`]. A
/// reference that has no modifier gets the size of its operand for one.
pub fn leave_open<D: Dialect>(
    module: &Module,
    text: &str,
    operands: &[Placed<D::Special>],
    style: u8,
    field: impl Fn(usize) -> Option<usize>,
) -> Result<String> {
    replace::<D>(text, style, "$$", |at, modifier| {
        let place = operands.get(at)?.place;
        let shown = D::show(module, place, modifier, style)?;
        Some(match (place, field(at), modifier) {
            (Place::Register(_, ty), Some(field), "") => format!("${{{field}:{}}}", ty.bytes()),
            (_, Some(field), _) => format!("${{{field}:{modifier}}}"),
            _ => shown.replace('$', "$$"),
        })
    })
}

/// The text of an [open statement](Dialect::open_statement), whose result and three operands are in `registers`.
pub fn fill_open<D: Dialect>(module: &Module, text: &str, registers: [Register; 4], style: u8) -> Result<String> {
    replace::<D>(text, style, "$", |at, modifier| {
        let (bytes, modifier) = modifier.parse().map_or((1, modifier), |bytes: u8| (bytes.max(1), ""));
        D::show(module, Place::Register(*registers.get(at)?, Type::int(8 * u32::from(bytes))), modifier, style)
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
            // Front ends mark numbers with it in either syntax, and the second has no such mark.
            ("$", _) if wants_second => Some(String::new()),
            ("$", _) => Some(dollar.into()),
            ("", "") => Some(String::new()),
            ("", "uid") => Some(UNIQUE_NUMBER.into()),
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
