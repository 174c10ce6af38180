//! Attributes of functions, calls and variables. The [table](crate::table) says what each one does.

use super::Translator;
use super::shader::EntryAttributes;
use crate::table::{KEYWORDS, STRINGS};
use bitflags::bitflags;
use gisel::{Align, Attributes, Location, Options, Result, Traits, Type, ZeroedRegisters};
use std::sync::Arc;

bitflags! {
    /// What the translator itself acts on.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Facts: u32 {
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
        /// Its arguments and its intrinsics have no vector of more than 256 bits.
        const SHORT_VECTORS = 1 << 12;
        const PREFERS_SHORT_VECTORS = 1 << 13;
        const PREFERS_LONG_VECTORS = 1 << 14;
        /// It is tuned for another CPU than it is for.
        const RETUNED = 1 << 15;
        const OPTNONE = 1 << 16;
        /// It has a mark that only LLVM's optimizer gives.
        const OPTIMIZED = 1 << 17;
        const NO_DUPLICATE = 1 << 18;
    }
}

/// What a function may do to memory of any kind.
#[derive(Clone, Copy)]
pub struct MemoryAccess {
    pub writes: bool,
}

/// The value of an attribute.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    None,
    Number(u64),
    Memory(MemoryAccess),
    String(&'a str),
    /// One of a kind that no row takes, as an error shows it.
    Other(&'a [u8]),
}

impl Argument<'_> {
    fn shown(self) -> Vec<u8> {
        match self {
            Argument::None | Argument::Memory(_) => Vec::new(),
            Argument::Number(number) => number.to_string().into(),
            Argument::String(value) => value.into(),
            Argument::Other(shown) => shown.into(),
        }
    }
}

/// What an attribute does. One whose value is `false` sets no flag. A function gives `None` for a value that is not
/// supported.
#[derive(Clone, Copy)]
pub enum Effect {
    Fact(Facts),
    Sets(Attributes),
    Trait(Traits),
    String(fn(&mut FunctionAttributes, &str) -> Option<()>),
    Number(fn(&mut FunctionAttributes, u64) -> Option<()>),
    Memory(fn(&mut FunctionAttributes, MemoryAccess)),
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
pub enum SectionKind {
    Code,
    Zeros,
    Variables,
    Constants,
    Addresses,
}

/// A call that instruments a function.
#[derive(Clone)]
pub(super) struct HookCall {
    pub hook: Hook,
    pub routine: String,
    /// Whether it passes the function's address and its return address.
    pub takes_addresses: bool,
}

/// The values that few functions have.
#[derive(Clone, Default)]
pub(super) struct Rare {
    pub options: Options,
    pub hooks: Vec<HookCall>,
    pub trap_function: Option<String>,
    /// The message for a call of it, which is an error.
    pub forbidden: Option<String>,
    pub sections: Vec<(SectionKind, String)>,
    pub entry: EntryAttributes,
}

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub(super) facts: Facts,
    pub(super) attributes: Attributes,
    pub(super) traits: Traits,
    pub(super) buffer_size: Option<u32>,
    pub(super) features: Option<Arc<str>>,
    pub(super) rare: Option<Arc<Rare>>,
}

/// The effects that take a value.
impl FunctionAttributes {
    pub fn features(&mut self, list: &str) -> Option<()> {
        self.add_features(list);
        Some(())
    }

    /// The features of a CPU come ahead of those that are listed.
    pub fn cpu(&mut self, name: &str) -> Option<()> {
        if !name.is_empty() {
            self.join_features(|listed| format!("cpu={name},{listed}"));
        }
        Some(())
    }

    pub fn tuning(&mut self, name: &str) -> Option<()> {
        let cpu = self.features.as_deref().and_then(|list| list.split(',').next()?.strip_prefix("cpu="));
        self.facts.set(Facts::RETUNED, cpu != Some(name));
        Some(())
    }

    /// LLVM ignores a width that is no number, such as `none`.
    pub fn preferred_width(&mut self, bits: &str) -> Option<()> {
        match bits.parse::<u32>() {
            Ok(1..512) => self.facts |= Facts::PREFERS_SHORT_VECTORS,
            Ok(512..) => self.facts |= Facts::PREFERS_LONG_VECTORS,
            _ => {}
        }
        Some(())
    }

    pub fn needed_width(&mut self, bits: &str) -> Option<()> {
        self.facts.set(Facts::SHORT_VECTORS, bits.parse::<u32>().is_ok_and(|bits| bits <= 256));
        Some(())
    }

    /// Adds the features that say whether x86-64 may split the vectors of 512 bits.
    pub(super) fn add_widths(&mut self) {
        let is = |fact| self.facts.contains(fact);
        let may_split = is(Facts::SHORT_VECTORS) && !is(Facts::PREFERS_LONG_VECTORS);
        if may_split && is(Facts::PREFERS_SHORT_VECTORS) {
            self.add_features("+min-legal-256-bit,+prefer-256-bit");
        } else if may_split && !is(Facts::RETUNED) {
            self.add_features("+min-legal-256-bit");
        }
    }

    pub fn soft_float(&mut self, value: &str) -> Option<()> {
        if value == "true" {
            self.add_features("+soft-float");
        }
        Some(())
    }

    pub fn memory(&mut self, access: MemoryAccess) {
        self.facts.set(Facts::PURE, !access.writes);
    }

    pub fn denormals(&mut self, modes: &str) -> Option<()> {
        if !modes.ends_with("ieee") {
            self.attributes |= Attributes::DAZ;
        }
        Some(())
    }

    pub fn frame_pointer(&mut self, kind: &str) -> Option<()> {
        self.attributes.set(Attributes::FRAME_POINTER, kind != "none");
        Some(())
    }

    pub fn align_stack(&mut self, bytes: u64) -> Option<()> {
        let align = Align::new(bytes)?;
        let usual = Align::of(Type::I128);
        self.attributes |= Attributes::REALIGN;
        if align > usual {
            self.rare_mut().options.stack_align = Some(align);
        }
        Some(())
    }

    pub fn buffer_size(&mut self, bytes: u64) -> Option<()> {
        self.buffer_size = Some(bytes.try_into().ok()?);
        Some(())
    }

    /// Rust's own routine does no more than the probes in line do.
    pub fn probe_stack(&mut self, routine: &str) -> Option<()> {
        self.attributes |= Attributes::PROBED;
        ["inline-asm", "__rust_probestack"].contains(&routine).then_some(())
    }

    pub fn probe_size(&mut self, bytes: u64) -> Option<()> {
        self.rare_mut().options.probe_size = Some(bytes.try_into().ok()?);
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
        self.rare_mut().hooks.push(HookCall { hook, routine: routine.into(), takes_addresses });
        Some(())
    }

    pub fn entry_nops(&mut self, count: u64) -> Option<()> {
        self.rare_mut().options.entry_nops = count.try_into().ok()?;
        Some(())
    }

    pub fn prefix_nops(&mut self, count: u64) -> Option<()> {
        self.rare_mut().options.prefix_nops = count.try_into().ok()?;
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

    pub fn section(&mut self, kind: SectionKind, name: &str) -> Option<()> {
        self.rare_mut().sections.push((kind, name.into()));
        Some(())
    }
}

impl FunctionAttributes {
    pub(super) fn rare_mut(&mut self) -> &mut Rare {
        Arc::make_mut(self.rare.get_or_insert_default())
    }

    fn join_features(&mut self, join: impl FnOnce(&str) -> String) {
        self.features = Some(join(self.features.as_deref().unwrap_or_default()).trim_matches(',').into());
    }

    pub(super) fn add_features(&mut self, list: &str) {
        self.join_features(|earlier| format!("{earlier},{list}"));
    }

    /// The section that a pragma names for contents of `kind`.
    pub(super) fn section_for(&self, kind: SectionKind) -> Option<Box<[u8]>> {
        let (_, name) = self.rare.as_ref()?.sections.iter().rfind(|(own, name)| *own == kind && !name.is_empty())?;
        Some(name.as_bytes().into())
    }

    /// Adds what a call needs to know of `other`, which is its own group or its callee.
    #[inline]
    pub fn merge_into_call(&mut self, other: &FunctionAttributes) {
        self.facts |= other.facts;
        self.traits |= other.traits;
        if let Some(rare) = &other.rare {
            let own = self.rare_mut();
            own.trap_function = own.trap_function.take().or_else(|| rare.trap_function.clone());
            own.forbidden = own.forbidden.take().or_else(|| rare.forbidden.clone());
        }
    }

    /// Gives `None` if `effect` does not support `argument`.
    fn apply(&mut self, effect: Option<Effect>, argument: Argument) -> Option<()> {
        let Some(effect) = effect else { return Some(()) };
        match (effect, argument) {
            (Effect::Fact(_) | Effect::Sets(_), Argument::String("false")) => {}
            (Effect::Fact(fact), _) => self.facts |= fact,
            (Effect::Sets(attributes), _) => self.attributes |= attributes,
            (Effect::Trait(traits), _) => self.traits |= traits,
            (Effect::String(take), Argument::String(value)) => take(self, value)?,
            (Effect::Number(take), Argument::Number(number)) => take(self, number)?,
            (Effect::Number(take), Argument::String(digits)) => take(self, digits.parse().ok()?)?,
            (Effect::Memory(take), Argument::Memory(access)) => take(self, access),
            (Effect::Only(only), Argument::String(value)) if value == only => {}
            _ => return None,
        }
        Some(())
    }
}

impl Translator {
    /// Adds an attribute that LLVM itself defines, which is a keyword in text.
    pub fn add_keyword_attribute(
        &self,
        into: &mut FunctionAttributes,
        name: &[u8],
        argument: Argument,
        at: Location,
    ) -> Result<()> {
        into.apply(KEYWORDS.effect(name, at)?, argument).ok_or_else(|| KEYWORDS.bad_value(name, &argument.shown(), at))
    }

    /// Adds an attribute whose name and value are strings.
    pub fn add_string_attribute(
        &self,
        into: &mut FunctionAttributes,
        name: &[u8],
        value: &[u8],
        at: Location,
    ) -> Result<()> {
        // The other targets have no CPUs.
        if name == b"target-cpu" && !self.is_x86 {
            return Ok(());
        }
        let row = if name.starts_with(b"no-builtin-") { b"no-builtins" } else { name };
        let argument = Argument::String(&String::from_utf8_lossy(value));
        into.apply(STRINGS.effect_if_known(row, at)?, argument).ok_or_else(|| STRINGS.bad_value(name, value, at))
    }
}
