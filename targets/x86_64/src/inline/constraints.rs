//! LLVM's operand constraints, and the references to operands in the text.

use super::refusal;
use super::syntax::{register_name, register_named};
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::Field;
use gisel::{External, Operand, Register, Result, Selector, Type, Value};

/// The general registers in the order in which operands take them, which spares those that the frame must save.
const GENERAL: [u8; 13] = [0, 1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// What an operand is in the text.
#[derive(Clone, Copy)]
enum Place {
    Register(Register, Type),
    Memory(Register),
    Immediate(i64),
    /// So many places below the top of the x87 stack.
    X87(usize),
}

/// The register that `code` alone allows.
fn named(code: &str) -> Option<Register> {
    let letter = ["a", "c", "d", "b", "", "", "S", "D"].iter().position(|&own| own == code && !code.is_empty());
    let braced = || register_named(code.strip_prefix('{')?.strip_suffix('}')?).map(|own| own.full_register());
    let number = |own: iced_x86::Register| {
        (own.is_gpr() || own.is_zmm() && own.number() < 16).then(|| own.number() + 16 * usize::from(own.is_zmm()))
    };
    let vector = matches!(code, "^Yz").then_some(16);
    letter
        .or(vector)
        .or_else(|| number(braced()?))
        .filter(|&number| number != 4)
        .map(|number| Register::new(number as u8))
}

fn x87_depth(code: &str) -> Option<usize> {
    ["{st}", "{st(1)}"].iter().position(|&own| own == code)
}

pub fn select(s: &mut Selector, text: External, constraints: External, intel: u8) {
    let [text, constraints] = [text, constraints].map(|own| s.function().external_name(own).to_owned());
    if let Err(error) = place(s, &text, &constraints, intel) {
        s.fail(error);
    }
}

fn place(s: &mut Selector, text: &str, constraints: &str, intel: u8) -> Result<()> {
    let values = |all: &[Operand]| all.iter().filter_map(|own| own.value()).collect::<Vec<Value>>().into_iter();
    let (mut outputs, mut inputs) = (values(s.function().results(s.inst())), values(s.function().operands(s.inst())));
    let code_of = |constraint| {
        str::trim_start_matches(constraint, ['=', '~', '&', '*', '%']).split('|').next().unwrap_or_default()
    };
    let constraints: Vec<&str> = constraints.split(',').filter(|own| !own.is_empty()).collect();
    let mut taken: Vec<Register> = constraints.iter().filter_map(|own| named(code_of(own))).collect();
    let mut fresh = |is_vector: bool| {
        let mut candidates: Vec<u8> = if is_vector { (16..32).collect() } else { [&GENERAL[..], &[3]].concat() };
        candidates.retain(|&number| !taken.contains(&Register::new(number)));
        let register =
            Register::new(*candidates.first().ok_or_else(|| refusal("needs more registers than there are"))?);
        taken.push(register);
        Ok(register)
    };
    let (mut places, mut results, mut operands, mut after) = (Vec::new(), Vec::new(), Vec::new(), String::new());
    let (mut pushed, mut popped) = ([None; 2], [None; 2]);
    for &constraint in constraints.iter().filter(|own| !own.starts_with('~')) {
        let unknown =
            || refusal(format_args!("has the constraint `{constraint}`, which is not supported for its operand"));
        let (code, is_indirect) = (code_of(constraint), constraint.contains('*'));
        let is_output = constraint.starts_with('=') && !is_indirect;
        let value = if is_output { outputs.next() } else { inputs.next() };
        let value = value.ok_or_else(|| refusal("has more constraints than operands"))?;
        let (ty, allows) =
            (s.ty(value), |letters: &str| !code.starts_with('{') && code.contains(|own| letters.contains(own)));
        let (condition, is_vector) =
            (code.strip_prefix("{@cc").map(|own| own.trim_end_matches('}')), ty.is_float() || ty.is_vector());
        let tied = code.parse().ok().and_then(|at: usize| places.get(at));
        if let Some(depth) = x87_depth(code).or(if let Some(&Place::X87(depth)) = tied { Some(depth) } else { None }) {
            let is_new = if is_output { &mut popped } else { &mut pushed }[depth].replace(value).is_none();
            (is_new && [Type::F32, Type::F64, Type::F80].contains(&ty)).then_some(()).ok_or_else(unknown)?;
            places.push(Place::X87(depth));
            continue;
        }
        let register =
            match (named(code), code.parse::<usize>().map(|tied| places.get(tied)), s.function().small_constant(value))
            {
                _ if is_indirect => allows("moVgX").then(|| fresh(false)).ok_or_else(unknown)??,
                (Some(register), ..) => register,
                (_, Ok(Some(&Place::Register(register, _))), _) => register,
                (.., Some(number))
                    if !is_vector && (allows("inIJKLMNO") || allows("gXeZ") && i32::try_from(number).is_ok()) =>
                {
                    places.push(Place::Immediate(number));
                    continue;
                }
                _ if condition.is_some() || allows(if is_vector { "xvX" } else { "rqQRlgXp" }) => fresh(is_vector)?,
                _ => return Err(unknown()),
            };
        if ty == Type::F80 || is_vector != (register.index() >= 16) {
            return Err(unknown());
        }
        if let Some(condition) = condition {
            after += &format!("\n.intel_syntax\nset{condition} {}", register_name(register, 1));
        }
        places.push(if is_indirect { Place::Memory(register) } else { Place::Register(register, ty) });
        if is_output { &mut results } else { &mut operands }.push(Operand::Fixed(value, register));
    }
    if outputs.len() + inputs.len() > 0 {
        return Err(refusal("has more operands than constraints"));
    }
    let register_of =
        |operand: &Operand| if let Operand::Fixed(_, register) = *operand { Some(register) } else { None };
    for list in [&results, &operands] {
        if (1..list.len()).any(|at| list[..at].iter().any(|own| register_of(own) == register_of(&list[at]))) {
            return Err(refusal("has two operands in one register"));
        }
    }
    for register in constraints.iter().filter_map(|own| named(own.strip_prefix('~')?)) {
        if !results.iter().any(|own| register_of(own) == Some(register)) {
            results
                .push(Operand::Fixed(s.register(if register.index() < 16 { &GPR_BANK } else { &XMM_BANK }), register));
        }
    }
    if [pushed, popped].iter().any(|own| matches!(own, [None, Some(_)])) {
        return Err(refusal("uses the second x87 register without the first"));
    }
    for value in pushed.into_iter().rev().flatten() {
        let value = match s.ty(value) {
            Type::F32 => Extend32To80(s, value),
            Type::F64 => Extend64To80(s, value),
            _ => value,
        };
        Push80(s, value);
    }
    let filled = s.function_mut().external(fill(text, &places, intel != 0)? + &after);
    s.push(
        InlineAssembly::OPCODE,
        &results,
        &[&[Operand::External(filled), u8::operand(intel)], &operands[..]].concat(),
    );
    for value in popped.into_iter().flatten() {
        if s.ty(value) == Type::F80 {
            s.push(Pop80::OPCODE, &[value.into()], &[]);
        } else {
            let (round, wide) =
                (if s.ty(value) == Type::F32 { Round80To32::OPCODE } else { Round80To64::OPCODE }, Pop80(s));
            s.push(round, &[value.into()], &[wide.into()]);
        }
    }
    // The text pops the inputs that it overwrites or clobbers, and leaves the others.
    let is_clobbered = |depth| constraints.iter().any(|own| own.strip_prefix('~').and_then(x87_depth) == Some(depth));
    (0..2)
        .filter(|&depth| pushed[depth].is_some() && popped[depth].is_none() && !is_clobbered(depth))
        .for_each(|_| _ = Pop80(s));
    Ok(())
}

/// `text` with its operands in place of `$0` and `${0:k}`, and one side of each `$(att$|intel$)`.
fn fill(text: &str, places: &[Place], intel: bool) -> Result<String> {
    let (mut filled, mut rest, mut side) = (String::new(), text, None);
    loop {
        let (plain, tail) = rest.split_once('$').unwrap_or((rest, ""));
        let digits = tail.find(|own: char| !own.is_ascii_digit()).unwrap_or(tail.len());
        let length = if tail.starts_with('{') { tail.find('}').map_or(tail.len(), |end| end + 1) } else { digits };
        let (reference, after) = tail.split_at(tail.ceil_char_boundary(length.max(1)));
        let is_wanted = side.is_none_or(|side| side == intel);
        let (number, modifier) =
            reference.trim_matches(['{', '}']).split_once(':').unwrap_or((reference.trim_matches(['{', '}']), ""));
        let operand = match (number, modifier) {
            ("(" | "|" | ")", _) => (side = (number != ")").then_some(number == "|"), Some(String::new())).1,
            ("$", _) | ("", "") => Some(number.to_owned()),
            // Labels are private to each statement already.
            ("", "uid") => Some("0".into()),
            ("", "private") => Some(".L".into()),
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
        (Place::Immediate(number), "c" | "P" | "a") => number.to_string(),
        (Place::Immediate(number), "n") => number.wrapping_neg().to_string(),
        (Place::Immediate(number), _) => format!("{}{number}", if intel { "" } else { "$" }),
        (Place::Memory(own), "H") => memory(own, 8),
        (Place::Memory(own), _) | (Place::Register(own, _), "a") => memory(own, 0),
        (Place::Register(own, ty), "" | "V") => register(own, ty.bytes()),
        (Place::Register(own, _), "h") => {
            register(own, 1).strip_suffix('l').filter(|_| own.index() < 4)?.to_owned() + "h"
        }
        (Place::Register(own, _), _) => {
            register(own, 1 << ["b", "w", "k", "q", "x", "t"].iter().position(|&known| known == modifier)?)
        }
    })
}
