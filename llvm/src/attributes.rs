//! Attributes of functions, calls and variables. The [table](crate::table) says what each one does.

use crate::table::{CONVENTIONS, KEYWORDS, STRINGS};
use crate::{LlvmModule, entities};
use bitflags::bitflags;
use gisel::text::Scanner;
use gisel::{Align, Attributes, Error, Options, Result, ZeroedRegisters};
use std::sync::Arc;

bitflags! {
    /// What the reader itself acts on.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Facts: u16 {
        const STRICT = 1;
        const RETURNS_TWICE = 1 << 1;
        /// It writes no memory, so not `errno` either.
        const PURE = 1 << 2;
        const NO_BUILTIN = 1 << 3;
        /// Its body does not want some or all library calls to be recognized.
        const NO_BUILTINS = 1 << 4;
        /// It makes no tail call that it need not.
        const KEEPS_FRAMES = 1 << 5;
        const PROTECTS_BUFFERS = 1 << 6;
        const PROTECTS_SLOTS = 1 << 7;
        const UNTRACKED = 1 << 8;
        const NONLAZYBIND = 1 << 9;
        const COLD = 1 << 10;
        const HOT = 1 << 11;
    }
}

/// What an attribute does. One whose value is `false` sets no flag.
#[derive(Clone, Copy)]
pub enum Effect {
    Fact(Facts),
    Sets(Attributes),
    /// It takes the value, and gives `None` if that is not supported.
    Value(fn(&mut FunctionAttributes, &str) -> Option<()>),
    /// This value asks for nothing, and no other is supported.
    Only(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    Entry,
    Exit,
}

/// What `#pragma clang section` names a section for.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Code,
    Zeros,
    Variables,
    Constants,
    Addresses,
}

/// The values that few functions have.
#[derive(Clone, Default)]
pub struct Rare {
    pub options: Options,
    /// The routines to call, each with whether it takes the function's address and its return address.
    pub hooks: Vec<(Hook, String, bool)>,
    pub trap_function: Option<String>,
    /// The message for a call of it, which is an error.
    pub forbidden: Option<String>,
    pub sections: Vec<(Contents, String)>,
}

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub facts: Facts,
    pub attributes: Attributes,
    pub buffer_size: Option<u32>,
    pub features: Option<Arc<str>>,
    pub rare: Option<Arc<Rare>>,
    /// What becomes attributes of the function's symbol.
    pub kept: Vec<(&'static str, String)>,
}

/// The effects that take a value.
impl FunctionAttributes {
    pub fn rare_mut(&mut self) -> &mut Rare {
        Arc::make_mut(self.rare.get_or_insert_default())
    }

    fn join_features(&mut self, join: impl FnOnce(&str) -> String) -> Option<()> {
        self.features = Some(join(self.features.as_deref().unwrap_or_default()).trim_matches(',').into());
        Some(())
    }

    pub fn features(&mut self, list: &str) -> Option<()> {
        self.join_features(|earlier| format!("{earlier},{list}"))
    }

    /// The features of a CPU come ahead of those that are listed.
    pub fn cpu(&mut self, name: &str) -> Option<()> {
        if name.is_empty() { Some(()) } else { self.join_features(|listed| format!("cpu={name},{listed}")) }
    }

    pub fn soft_float(&mut self, value: &str) -> Option<()> {
        if value == "true" { self.features("+soft-float") } else { Some(()) }
    }

    pub fn memory(&mut self, effects: &str) -> Option<()> {
        self.facts.set(Facts::PURE, !effects.contains("write"));
        Some(())
    }

    pub fn denormals(&mut self, modes: &str) -> Option<()> {
        self.attributes |= if modes.ends_with("ieee") { Attributes::empty() } else { Attributes::DAZ };
        Some(())
    }

    pub fn frame_pointer(&mut self, kind: &str) -> Option<()> {
        self.attributes.set(Attributes::FRAME_POINTER, kind != "none");
        Some(())
    }

    pub fn align_stack(&mut self, bytes: &str) -> Option<()> {
        let (align, usual) = (Align::new(bytes.parse().ok()?)?, Align::of(gisel::Type::I128));
        self.attributes |= Attributes::REALIGN;
        if align > usual {
            self.rare_mut().options.stack_align = Some(align);
        }
        Some(())
    }

    pub fn buffer_size(&mut self, bytes: &str) -> Option<()> {
        self.buffer_size = Some(bytes.parse().ok()?);
        Some(())
    }

    /// Rust's own routine does no more than the probes in line do.
    pub fn probe_stack(&mut self, routine: &str) -> Option<()> {
        self.attributes |= Attributes::PROBED;
        ["inline-asm", "__rust_probestack"].contains(&routine).then_some(())
    }

    pub fn probe_size(&mut self, bytes: &str) -> Option<()> {
        self.rare_mut().options.probe_size = Some(bytes.parse().ok()?);
        Some(())
    }

    pub fn zeroed(&mut self, choice: &str) -> Option<()> {
        let mut zeroed = ZeroedRegisters::GENERAL | ZeroedRegisters::FLOAT;
        for word in choice.split('-') {
            match word {
                "skip" => return Some(()),
                "all" => {}
                "used" => zeroed |= ZeroedRegisters::USED,
                "gpr" => zeroed -= ZeroedRegisters::FLOAT,
                "arg" => zeroed |= ZeroedRegisters::ARGUMENTS,
                _ => return None,
            }
        }
        self.rare_mut().options.zeroed = zeroed;
        Some(())
    }

    pub fn hook(&mut self, hook: Hook, routine: &str) -> Option<()> {
        let routine = routine.trim_start_matches('\x01');
        let takes_addresses = match routine {
            "mcount" | ".mcount" | "_mcount" | "__mcount" | "__cyg_profile_func_enter_bare" => false,
            "__cyg_profile_func_enter" | "__cyg_profile_func_exit" => true,
            _ => return None,
        };
        self.rare_mut().hooks.push((hook, routine.into(), takes_addresses));
        Some(())
    }

    pub fn entry_nops(&mut self, count: &str) -> Option<()> {
        self.rare_mut().options.entry_nops = count.parse().ok()?;
        Some(())
    }

    pub fn prefix_nops(&mut self, count: &str) -> Option<()> {
        self.rare_mut().options.prefix_nops = count.parse().ok()?;
        Some(())
    }

    pub fn patch_section(&mut self, name: &str) -> Option<()> {
        self.rare_mut().options.patch_section = Some(name.as_bytes().into()).filter(|_| !name.is_empty());
        Some(())
    }

    pub fn hotpatch(&mut self, style: &str) -> Option<()> {
        self.attributes |= Attributes::HOTPATCH;
        (style == "prologue-short-redirect").then_some(())
    }

    pub fn trap_function(&mut self, name: &str) -> Option<()> {
        self.rare_mut().trap_function = Some(name.into()).filter(|_| !name.is_empty());
        Some(())
    }

    pub fn forbid_calls(&mut self, message: &str) -> Option<()> {
        self.rare_mut().forbidden = Some(message.into());
        Some(())
    }

    pub fn section(&mut self, contents: Contents, name: &str) -> Option<()> {
        self.rare_mut().sections.push((contents, name.into()));
        Some(())
    }
}

impl FunctionAttributes {
    /// The section that a pragma names for `contents`.
    pub fn section_for(&self, contents: Contents) -> Option<Box<[u8]>> {
        let named = self.rare.as_ref()?.sections.iter().rfind(|own| own.0 == contents && !own.1.is_empty());
        named.map(|own| own.1.as_bytes().into())
    }

    /// Adds what a call needs to know of `other`, which is its own group or its callee.
    #[inline]
    pub fn merge_into_call(&mut self, other: &FunctionAttributes) {
        self.facts |= other.facts;
        if let Some(rare) = &other.rare {
            let own = self.rare_mut();
            own.trap_function = own.trap_function.take().or_else(|| rare.trap_function.clone());
            own.forbidden = own.forbidden.take().or_else(|| rare.forbidden.clone());
        }
    }

    /// Takes one attribute. A CPU is only kept `for_x86`, since the other targets have none.
    pub fn read(&mut self, s: &mut Scanner, for_x86: bool) -> Result<()> {
        let start = *s;
        let (part, name, value, effect) = if s.peek() == b'"' {
            let name = s.string()?;
            let value = s.eat(b'=').then(|| s.string()).transpose()?.unwrap_or_default();
            self.kept.extend(crate::shader::symbol_attribute(&name, &value));
            let row = if name.starts_with(b"no-builtin-") { b"no-builtins" } else { &*name };
            let effect = STRINGS.effect_if_known(row, &start)?.filter(|_| for_x86 || row != b"target-cpu");
            (&STRINGS, name, value, effect)
        } else {
            let name = Some(s.word()).filter(|word| !word.is_empty()).ok_or_else(|| start.expected("an attribute"))?;
            let (has_value, from) = (s.eat(b'=') || s.peek() == b'(', s.offset());
            if has_value {
                entities::skip(s)?;
            }
            (&KEYWORDS, name.into(), keyword_value(&s.text()[from..s.offset()]).into(), KEYWORDS.effect(name, &start)?)
        };
        let is_on = *value != *b"false";
        let is_supported = match effect {
            Some(Effect::Fact(fact)) if is_on => {
                self.facts.insert(fact);
                Some(())
            }
            Some(Effect::Sets(attributes)) if is_on => {
                self.attributes.insert(attributes);
                Some(())
            }
            Some(Effect::Value(take)) => take(self, &String::from_utf8_lossy(&value)),
            Some(Effect::Only(only)) => (*value == *only.as_bytes()).then_some(()),
            _ => Some(()),
        };
        is_supported.ok_or_else(|| part.bad_value(&name, &value, &start))
    }
}

/// What stands in the parentheses that `text` starts with, or else its first word.
fn keyword_value(text: &[u8]) -> &[u8] {
    match text.strip_prefix(b"(") {
        Some(inside) => inside.split(|&byte| byte == b')').next().unwrap_or_default().trim_ascii(),
        None => &text[..text.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()],
    }
}

/// A numbered group of attributes.
pub struct Group {
    /// Where its first attribute stands.
    pub start: usize,
    pub attributes: FunctionAttributes,
}

#[inline(always)]
pub fn alignment(s: &mut Scanner) -> Result<Align> {
    let start = *s;
    s.small_number().and_then(Align::new).ok_or_else(|| start.expected("a power of two up to 2^29"))
}

/// Takes a calling convention, if one is next, and gives what it asks of the callee. To a caller all are the C one.
#[inline]
pub fn convention(s: &mut Scanner) -> Result<Attributes> {
    if [b"void ", b"ptr @", b"i32 @", b"i64 @"].iter().any(|ty| s.rest().starts_with(*ty)) {
        return Ok(Attributes::empty());
    }
    let (start, word) = (*s, s.peek_word());
    if !(word.ends_with(b"cc") || word.starts_with(b"cc") || word.starts_with(b"spir_")) {
        return Ok(Attributes::empty());
    }
    let Some(row) = CONVENTIONS.row(s.word()) else {
        let message = format!("the calling convention `{}` is not supported", word.escape_ascii());
        return Err(Error::unsupported(message).at(start.location()));
    };
    CONVENTIONS.effect_of(row, word, &start).map(Option::unwrap_or_default)
}

impl LlvmModule<'_> {
    /// Takes attributes up to the brace that ends their group.
    pub(crate) fn read_group(&self, s: &mut Scanner, into: &mut FunctionAttributes) -> Result<()> {
        while !s.eat(b'}') {
            into.read(s, self.is_x86)?;
        }
        Ok(())
    }

    /// Takes the attributes of a function or a variable.
    pub(crate) fn symbol_attributes(
        &self,
        s: &mut Scanner,
        into: &mut FunctionAttributes,
        mut is_first: bool,
    ) -> Result<()> {
        let start = s.offset();
        self.attributes(s, into, |into, group, at| {
            if std::mem::take(&mut is_first) && at == start {
                into.clone_from(&group.attributes);
                return Ok(());
            }
            self.read_group(&mut self.text.at(group.start), into)
        })
    }

    /// Takes the attributes of a call.
    #[inline]
    pub(crate) fn call_attributes(&self, s: &mut Scanner, into: &mut FunctionAttributes) -> Result<()> {
        self.attributes(s, into, |into, group, _| {
            into.merge_into_call(&group.attributes);
            Ok(())
        })
    }

    #[inline(always)]
    fn attributes(
        &self,
        s: &mut Scanner,
        into: &mut FunctionAttributes,
        mut add: impl FnMut(&mut FunctionAttributes, &Group, usize) -> Result<()>,
    ) -> Result<()> {
        loop {
            let (start, mut after) = (*s, *s);
            match s.peek() {
                b'#' if s.rest().get(1).is_some_and(u8::is_ascii_digit) => {
                    s.advance(1);
                    let group = self.groups.get(&s.number()?);
                    add(
                        into,
                        group.ok_or_else(|| start.error("this attribute group is not defined"))?,
                        start.offset(),
                    )?;
                }
                b'"' if after.string().is_ok() && after.peek() != b':' => into.read(s, self.is_x86)?,
                // Stores, branches and calls are most of what follows a call. A block may have the name of an attribute.
                b'a'..=b'z' if !matches!(s.peek_word(), b"store" | b"br" | b"call" | b"tail" | b"ret") => {
                    if KEYWORDS.row(after.word()).is_none() || after.peek() == b':' {
                        return Ok(());
                    }
                    into.read(s, self.is_x86)?;
                }
                _ => return Ok(()),
            }
        }
    }
}
