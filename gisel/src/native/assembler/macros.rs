//! Macros, repetitions and included files. Each becomes a text that is read ahead of the rest.

use super::cursor::is_in_name;
use super::source::{Source, quoted_length};
use super::{Assembler, Cursor};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How deep expansions may nest.
const MAX_DEPTH: usize = 256;
/// The most text that the expansions of one module may make.
const MAX_TEXT: usize = 16 << 20;
/// What an expansion counts as beyond its text, so that empty ones end too.
const OVERHEAD: usize = 8;
const MAX_PARAMETERS: usize = 256;
/// The characters that join the words around them into one argument.
const OPERATORS: &str = "+-*/&|^<>=!~";

#[derive(Default)]
struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    /// Whether it takes all the arguments that are left.
    is_variadic: bool,
}

struct Macro {
    parameters: Vec<Parameter>,
    body: String,
    uses: std::cell::Cell<usize>,
}

#[derive(Default)]
pub struct Macros {
    /// They are known by their names in lower case.
    defined: FxHashMap<String, Rc<Macro>>,
    /// How many have been expanded, which is what `\@` stands for.
    uses: usize,
    /// How much text all expansions have made.
    text: usize,
    /// Whether `.altmacro` is in force.
    is_alternate: bool,
}

fn too_much_text() -> Error {
    Error::unsupported(format!("macros and repetitions make more than the limit of {} MiB", MAX_TEXT >> 20))
}

/// The length of the argument that `text` starts with. A comma ends it, and so does a space between two operands.
fn argument_length(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(c) = text[at..].chars().next() {
        let mut length = c.len_utf8();
        match c {
            '"' | '\'' => length = quoted_length(&text[at..]),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => break,
            ' ' | '\t' if depth == 0 => {
                let (is_operator, after) = (|c| OPERATORS.contains(c), text[at..].trim_ascii_start());
                if !text[..at].ends_with(is_operator) && !after.starts_with(is_operator) {
                    break;
                }
                length = text.len() - at - after.len();
            }
            _ => {}
        }
        at += length;
    }
    at
}

impl Macros {
    /// Appends `body` to `text`, with the value of each parameter for its name. `\+` stands for `round`.
    fn substitute(&mut self, text: &mut String, mut body: &str, values: &[(&str, &str)], round: usize) -> Result<()> {
        let value = |name: &str| values.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
        let split_name = |text: &'_ str| text.find(|c| !is_in_name(c)).unwrap_or(text.len());
        self.text += body.len() + OVERHEAD;
        while let Some(first) = body.chars().next().filter(|_| self.text <= MAX_TEXT) {
            let is_escaped = first == '\\';
            let after = &body[usize::from(is_escaped)..];
            let (name, rest) = after.split_at(split_name(after));
            let number;
            let (replacement, rest) = match after.as_bytes() {
                _ if let Some(value) = value(name).filter(|_| is_escaped || self.is_alternate) => {
                    self.text += value.len();
                    (value, rest.strip_prefix('&').filter(|_| self.is_alternate).unwrap_or(rest))
                }
                [b'(', b')', ..] if is_escaped => ("", &after[2..]),
                [sign @ (b'@' | b'+'), ..] if is_escaped => {
                    number = if *sign == b'@' { self.uses } else { round }.to_string();
                    (&*number, &after[1..])
                }
                _ => body.split_at((body.len() - rest.len()).max(first.len_utf8())),
            };
            text.push_str(replacement);
            body = rest;
        }
        if self.text > MAX_TEXT { Err(too_much_text()) } else { Ok(()) }
    }
}

impl Assembler<'_> {
    /// Carries out the directive `name`, if it is one that makes or drops text.
    pub(super) fn macro_directive(&mut self, name: &str, s: &mut Cursor) -> Result<bool> {
        match name {
            ".macro" => self.define_macro(s)?,
            ".purgem" => {
                let purged = self.macros.defined.remove(&s.word().to_ascii_lowercase());
                purged.ok_or_else(|| Error::invalid("there is no such macro"))?;
            }
            ".exitm" => {
                let depth = self.sources.iter().rposition(|source| source.is_macro);
                let depth = depth.ok_or_else(|| Error::invalid("no macro is being expanded"))?;
                self.conditions.truncate(self.sources[depth].conditions);
                self.sources.truncate(depth);
            }
            ".end" => self.sources.clear(),
            ".altmacro" | ".noaltmacro" => self.macros.is_alternate = name == ".altmacro",
            ".rept" | ".rep" => {
                let count = usize::try_from(self.number(s)?).map_err(|_| Error::invalid("the count is negative"))?;
                self.repeat(count, |_| None)?;
            }
            ".irp" | ".irpc" => self.repeat_for_each(name == ".irpc", s)?,
            ".include" => {
                let text = super::data::read_file(&s.string()?, 0, None, MAX_TEXT as u64)?;
                self.macros.text += text.len() + OVERHEAD;
                self.expand(&String::from_utf8_lossy(&text), false)?;
            }
            ".endm" | ".endmacro" | ".endr" => return Err(Error::invalid("nothing is open that it could end")),
            ".error" | ".err" | ".abort" => return Err(Error::invalid("the assembly stops here by itself")),
            // A library has nowhere to show these.
            ".warning" | ".print" => _ = s.take_rest(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn expand(&mut self, text: &str, is_macro: bool) -> Result<()> {
        if self.sources.len() > MAX_DEPTH {
            return Err(Error::unsupported(format!("macros nest more than {MAX_DEPTH} deep")));
        } else if self.macros.text > MAX_TEXT {
            return Err(too_much_text());
        }
        let mut source = Source::new(text, self.set.comment, self.conditions.len());
        source.is_macro = is_macro;
        self.sources.push(source);
        Ok(())
    }

    /// Takes the statements up to the one of `ends` that matches the current statement, which is one of `starts`.
    fn body(&mut self, starts: &[&str], ends: &[&str]) -> Result<String> {
        let (mut body, mut depth) = (String::new(), 1);
        while let Some(line) = self.sources.last_mut().and_then(Source::next_line) {
            let mut s = Cursor::new(&line);
            while s.label().is_some() {}
            let (labels, word) = (line.trim_ascii_end().len() - s.rest().len(), s.word());
            let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
            depth += i32::from(is_among(starts)) - i32::from(is_among(ends));
            body.extend([if depth == 0 { &line[..labels] } else { line.trim_ascii() }, "\n"]);
            if depth == 0 {
                return Ok(body);
            }
        }
        Err(Error::invalid(format!("it has no `{}`", ends[0])))
    }

    /// Expands the statements up to `.endr` so many times. Each round may have a parameter and its value.
    fn repeat<'v>(&mut self, count: usize, value: impl Fn(usize) -> Option<(&'v str, &'v str)>) -> Result<()> {
        let (body, mut text) = (self.body(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"])?, String::new());
        if count.saturating_mul(body.len() + OVERHEAD) > MAX_TEXT {
            return Err(too_much_text());
        }
        for round in 0..count {
            match value(round) {
                // `\()` may still be meant for a macro or a repetition inside.
                None if !body.contains("\\+") => {
                    self.macros.text += body.len() + OVERHEAD;
                    text += &body;
                }
                value => self.macros.substitute(&mut text, &body, value.as_slice(), round)?,
            }
        }
        self.expand(&text, false)
    }

    fn repeat_for_each(&mut self, is_by_character: bool, s: &mut Cursor) -> Result<()> {
        let (name, mut values) = (s.word(), Vec::new());
        s.eat(",");
        while !s.is_empty() {
            values.push(self.argument(s)?);
            s.eat(",");
        }
        if is_by_character {
            values = values.concat().chars().map(String::from).collect();
        }
        self.repeat(values.len().max(1), |round| Some((name, values.get(round).map_or("", String::as_str))))
    }

    fn define_macro(&mut self, s: &mut Cursor) -> Result<()> {
        let name = String::from_utf8_lossy(&s.name()?).to_ascii_lowercase();
        let mut parameters = Vec::new();
        s.eat(",");
        while !s.is_empty() {
            let mut parameter = Parameter { name: String::from_utf8_lossy(&s.name()?).into(), ..Parameter::default() };
            if s.eat(":") {
                parameter.is_required = s.keyword("req");
                parameter.is_variadic = s.keyword("vararg");
            }
            if s.eat("=") {
                parameter.default = self.argument(s)?;
            }
            parameters.push(parameter);
            s.eat(",");
        }
        if parameters.len() > MAX_PARAMETERS {
            return Err(Error::unsupported(format!("a macro has at most {MAX_PARAMETERS} parameters")));
        }
        let body = self.body(&[".macro"], &[".endm", ".endmacro"])?;
        match self.macros.defined.insert(name, Rc::new(Macro { parameters, body, uses: 0.into() })) {
            Some(_) => Err(Error::invalid("this macro is defined twice")),
            None => Ok(()),
        }
    }

    /// Takes one argument. Quotes around all of it are dropped.
    fn argument(&mut self, s: &mut Cursor) -> Result<String> {
        if self.macros.is_alternate {
            let mut after = *s;
            // A register starts with the same sign.
            if after.eat("%")
                && let Ok(number) = self.number(&mut after)
            {
                *s = after;
                return Ok(number.to_string());
            } else if s.eat("<") {
                let inside = s.take_while(|c| c != '>');
                return s.expect(">").map(|()| inside.into());
            }
        }
        let (argument, rest) = s.rest().split_at(argument_length(s.rest()));
        *s = Cursor::new(rest);
        let is_string = argument.starts_with('"') && quoted_length(argument) == argument.len();
        let inside = argument.get(1..).and_then(|text| text.strip_suffix('"')).filter(|_| is_string);
        Ok(inside.unwrap_or(argument).trim_ascii_end().into())
    }

    /// Expands the macro `word`, if there is one.
    pub(super) fn invoke(&mut self, word: &str, s: Cursor) -> Option<Result<()>> {
        if self.macros.defined.is_empty() {
            return None;
        }
        let invoked = self.macros.defined.get(&word.to_ascii_lowercase())?.clone();
        Some(self.arguments(&invoked.parameters, s).and_then(|arguments| {
            let names = invoked.parameters.iter().map(|parameter| &*parameter.name);
            let values: Vec<_> = names.zip(arguments.iter().map(String::as_str)).collect();
            let (mut text, round) = (String::new(), invoked.uses.replace(invoked.uses.get() + 1));
            self.macros.substitute(&mut text, &invoked.body, &values, round)?;
            self.macros.uses += 1;
            self.expand(&text, true)
        }))
    }

    /// Takes the value of each of `parameters`.
    fn arguments(&mut self, parameters: &[Parameter], mut s: Cursor) -> Result<Vec<String>> {
        let (mut values, mut next) = (vec![String::new(); parameters.len()], 0);
        while !s.is_empty() {
            let mut after = s;
            let name = after.word();
            if after.eat("=")
                && !after.eat("=")
                && let Some(named) = parameters.iter().position(|parameter| parameter.name == name)
            {
                (s, next) = (after, named);
            }
            let parameter = parameters.get(next).ok_or_else(|| Error::invalid("the macro has fewer parameters"))?;
            values[next] = if parameter.is_variadic { s.take_rest().into() } else { self.argument(&mut s)? };
            next += 1;
            s.eat(",");
        }
        for (value, parameter) in values.iter_mut().zip(parameters).filter(|(value, _)| value.is_empty()) {
            if parameter.is_required {
                return Err(Error::invalid(format!("the macro needs a value for `{}`", parameter.name)));
            }
            value.clone_from(&parameter.default);
        }
        Ok(values)
    }
}
