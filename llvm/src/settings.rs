//! The module flags, and what follows from them for each symbol and each function.

use crate::attributes::Facts;
use crate::table::FLAGS;
use crate::{LlvmModule, metadata};
use gisel::native::Section;
use gisel::text::Scanner;
use gisel::{
    Align, Attributes, Definition, Function, Options, Protections, Result, Shape, StackGuard, StackSlot, Symbol,
};
use std::sync::Arc;

/// The size of a buffer for `ssp`, unless the function gives one.
const BUFFER_SIZE: u32 = 8;

#[derive(Clone, Copy)]
pub enum Flag {
    Protects(Protections),
    CsPrefix,
    NoPlt,
    CodeModel,
    LargeData,
    StackAlign,
    Guard,
    GuardRegister,
    GuardOffset,
    GuardSymbol,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum CodeModel {
    #[default]
    Small,
    Kernel,
    Medium,
    Large,
}

#[derive(Default)]
pub struct Settings {
    /// What every function has.
    attributes: Attributes,
    pub has_cs_prefix: bool,
    code_model: CodeModel,
    large_data: u64,
    stack_align: Option<Align>,
    guard: StackGuard,
}

impl Settings {
    /// `None` if the value is not supported.
    fn set(&mut self, flag: Flag, value: Scanner, protections: &mut Protections) -> Option<()> {
        let number = || metadata::number(value).ok();
        let text = || String::from_utf8(metadata::string(value).ok()?).ok();
        let name = || text().map(|name| Some(name.into_boxed_str()).filter(|name| !name.is_empty()));
        match flag {
            Flag::Protects(protection) => protections.set(protection, number()? != 0),
            Flag::CsPrefix => self.has_cs_prefix = number()? != 0,
            Flag::NoPlt => self.attributes |= if number()? != 0 { Attributes::NOPLT } else { Attributes::empty() },
            Flag::CodeModel => {
                use CodeModel::*;
                // The first is `tiny`, whose programs are small too.
                self.code_model = *[Small, Small, Kernel, Medium, Large].get(usize::try_from(number()?).ok()?)?;
            }
            Flag::LargeData => self.large_data = number()? as u64,
            Flag::StackAlign if number()? == 0 => {}
            Flag::StackAlign => self.stack_align = Some(Align::new(number()? as u64)?),
            Flag::Guard => {
                self.guard.is_global = ["", "tls", "global"].contains(&&*text()?).then_some(text()? == "global")?
            }
            Flag::GuardRegister => self.guard.register = name()?,
            Flag::GuardOffset => self.guard.offset = Some(number()?.try_into().ok()?),
            Flag::GuardSymbol => self.guard.symbol = name()?,
        }
        Some(())
    }

    /// Says how far from the code `symbol` may lie. A variable has a `size`.
    pub fn place(&self, symbol: &mut Symbol, size: Option<u64>) {
        let is_imported = matches!(symbol.definition, Definition::Imported);
        // The linker defines these, anywhere.
        let is_boundary =
            || [&b"__start_"[..], b"__stop_", b"__ehdr_start"].iter().any(|own| symbol.name().starts_with(own));
        symbol.large = match (self.code_model, size, &symbol.section) {
            _ if symbol.thread_local => false,
            (CodeModel::Large, ..) => true,
            (_, Some(_), Some(section)) => Section::is_large(section),
            (CodeModel::Medium, Some(size), None) => {
                size == 0 || size > self.large_data || is_imported && is_boundary()
            }
            _ => false,
        };
        symbol.direct = self.code_model == CodeModel::Kernel && is_imported && symbol.is_bound();
    }
}

impl<'t> LlvmModule<'t> {
    pub(crate) fn read_flags(&mut self, list: Scanner<'t>) -> Result<()> {
        for node in self.operands(list)? {
            let [_, key, value] = self.operands(node)?[..] else { return Err(node.expected("a module flag")) };
            let name = metadata::string(key)?;
            let is_off = metadata::number(value).is_ok_and(|number| number == 0);
            match FLAGS.effect_if_known(&name, &key) {
                Ok(Some(flag)) => {
                    let shown = value.rest().split(|byte| b"}\r\n".contains(byte)).next().unwrap_or_default();
                    self.settings
                        .set(flag, value, &mut self.module.protections)
                        .ok_or_else(|| FLAGS.bad_value(&name, shown, &key))?
                }
                Err(refusal) if !is_off => return Err(refusal),
                _ => {}
            }
        }
        let settings = &mut self.settings;
        match settings.code_model {
            CodeModel::Kernel => _ = settings.guard.register.get_or_insert_with(|| "gs".into()),
            CodeModel::Large => settings.attributes |= Attributes::NOPLT,
            _ => {}
        }
        Ok(())
    }

    /// Gives a function whose body has been read what its attributes and the module's flags ask for.
    pub(crate) fn apply_settings(&self, function: &mut Function, own: &crate::attributes::FunctionAttributes) {
        let buffer_size = own.buffer_size.unwrap_or(BUFFER_SIZE).into();
        let is_buffer = |slot: &StackSlot| slot.ty.size >= buffer_size && !matches!(slot.ty.shape, Shape::Value(_));
        let is_protected = own.facts.intersects(Facts::PROTECTS_BUFFERS | Facts::PROTECTS_SLOTS) && {
            let mut insts = function.blocks().flat_map(|block| function.insts(block));
            function.slots().iter().any(|slot| own.facts.contains(Facts::PROTECTS_SLOTS) || is_buffer(slot))
                || insts.any(|inst| function.opcode(inst) == gisel::generic::G_DYN_STACKALLOC)
        };
        function.attributes |= own.attributes | self.settings.attributes;
        function.attributes |= if is_protected { Attributes::STACK_PROTECTOR } else { Attributes::empty() };

        let mut options = own.rare.as_ref().map(|rare| rare.options.clone()).unwrap_or_default();
        options.stack_align = options.stack_align.max(self.settings.stack_align);
        if function.attributes.contains(Attributes::STACK_PROTECTOR) {
            options.guard.clone_from(&self.settings.guard);
        }
        function.options = (options != Options::default()).then(|| Arc::new(options));
    }

    /// Marks the functions that no indirect call can reach, or that say so, as needing no landing mark.
    pub(crate) fn find_untracked_functions(&mut self) {
        let mut is_named = vec![false; self.headers.len()];
        for at in memchr::memchr_iter(b'@', self.text.text()) {
            let mut s = self.text.at(at);
            // A parenthesis follows in a definition and in a direct call alone.
            if let Ok(name) = crate::globals::global_name(&mut s)
                && s.peek() != b'('
                && let Some(named) = self.module.find(name).and_then(|id| is_named.get_mut(id.index()))
            {
                *named = true;
            }
        }
        for ((id, symbol), header) in self.module.symbols().zip(&mut self.headers) {
            let Some(own) = header.as_mut().map(|header| &mut header.attributes) else { continue };
            let is_untracked = own.facts.contains(Facts::UNTRACKED) || symbol.is_internal() && !is_named[id.index()];
            own.attributes.set(Attributes::UNTRACKED, is_untracked);
        }
    }
}
