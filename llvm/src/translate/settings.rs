//! The module flags, and what follows from them for each symbol and each function.

use super::Translator;
use super::attributes::{Facts, FunctionAttributes};
use super::metadata::{Metadata, Node};
use crate::table::FLAGS;
use gisel::generic::G_DYN_STACKALLOC;
use gisel::native::Section;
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
    Interposition,
    CodeModel,
    LargeData,
    StackAlign,
    Guard,
    GuardRegister,
    GuardOffset,
    GuardSymbol,
    DebugVersion,
    DwarfVersion,
    Dwarf64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum CodeModel {
    #[default]
    Small,
    Kernel,
    Medium,
    Large,
}

/// The code models by LLVM's numbers. The first is `tiny`, whose programs are small too.
const CODE_MODELS: [CodeModel; 5] =
    [CodeModel::Small, CodeModel::Small, CodeModel::Kernel, CodeModel::Medium, CodeModel::Large];

#[derive(Default)]
pub(super) struct Settings {
    /// What every function has.
    attributes: Attributes,
    pub has_cs_prefix: bool,
    pub has_interposition: bool,
    code_model: CodeModel,
    large_data: u64,
    stack_align: Option<Align>,
    guard: StackGuard,
    /// The version of the metadata for debuggers, and the DWARF that it asks for.
    pub debug_version: i64,
    pub dwarf_version: i64,
    pub is_dwarf64: bool,
}

impl Settings {
    /// Gives `None` if the value is not supported.
    fn set(&mut self, flag: Flag, metadata: &dyn Metadata, value: Node, protections: &mut Protections) -> Option<()> {
        let number = || metadata.integer(value).ok();
        let text = || String::from_utf8(metadata.string(value).ok()?).ok();
        let name = || text().map(|name| Some(name.into_boxed_str()).filter(|name| !name.is_empty()));
        match flag {
            Flag::Protects(protection) => protections.set(protection, number()? != 0),
            Flag::CsPrefix => self.has_cs_prefix = number()? != 0,
            Flag::Interposition => self.has_interposition = number()? != 0,
            Flag::NoPlt if number()? == 0 => {}
            Flag::NoPlt => self.attributes |= Attributes::NOPLT,
            Flag::CodeModel => self.code_model = *CODE_MODELS.get(usize::try_from(number()?).ok()?)?,
            Flag::LargeData => self.large_data = number()? as u64,
            Flag::StackAlign if number()? == 0 => {}
            Flag::StackAlign => self.stack_align = Some(Align::new(number()? as u64)?),
            Flag::Guard => match &*text()? {
                "" | "tls" => self.guard.is_global = false,
                "global" => self.guard.is_global = true,
                _ => return None,
            },
            Flag::GuardRegister => self.guard.register = name()?,
            Flag::GuardOffset => self.guard.offset = Some(number()?.try_into().ok()?),
            Flag::GuardSymbol => self.guard.symbol = name()?,
            Flag::DebugVersion => self.debug_version = number()?,
            Flag::DwarfVersion => self.dwarf_version = number().filter(|&version| version <= 5)?,
            Flag::Dwarf64 => self.is_dwarf64 = number()? != 0,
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

impl Translator {
    /// Takes in `llvm.module.flags`. Symbols depend on the flags, so this comes before any is declared.
    pub fn apply_module_flags(&mut self, metadata: &dyn Metadata) -> Result<()> {
        for list in metadata.named_nodes()?.iter().filter(|node| node.name == b"llvm.module.flags") {
            for flag in metadata.operands(list.tuple)? {
                self.apply_module_flag(metadata, flag)?;
            }
        }
        let settings = &mut self.settings;
        match settings.code_model {
            CodeModel::Kernel if settings.guard.register.is_none() => settings.guard.register = Some("gs".into()),
            CodeModel::Large => settings.attributes |= Attributes::NOPLT,
            _ => {}
        }
        Ok(())
    }

    fn apply_module_flag(&mut self, metadata: &dyn Metadata, node: Node) -> Result<()> {
        let [_, key, value] = metadata.operands(node)?[..] else {
            return Err(metadata.expected(node, "a module flag"));
        };
        let name = metadata.string(key)?;
        let at = metadata.location(key);
        let is_off = metadata.integer(value).is_ok_and(|number| number == 0);
        match FLAGS.effect_if_known(&name, at) {
            Ok(Some(flag)) => {
                let outcome = self.settings.set(flag, metadata, value, &mut self.module.protections);
                outcome.ok_or_else(|| FLAGS.bad_value(&name, &metadata.shown(value), at))
            }
            Err(refusal) if !is_off => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Gives a function whose body is complete what its attributes and the module's flags ask for.
    pub(super) fn apply_settings(&self, function: &mut Function, own: &FunctionAttributes) {
        function.attributes |= own.attributes | self.settings.attributes;
        if !function.attributes.contains(Attributes::STACK_PROTECTOR) && needs_canary(function, own) {
            function.attributes |= Attributes::STACK_PROTECTOR | Attributes::PROTECTS_SLOTS;
        }
        let mut options = own.rare.as_ref().map(|rare| rare.options.clone()).unwrap_or_default();
        options.stack_align = options.stack_align.max(self.settings.stack_align);
        if function.attributes.contains(Attributes::STACK_PROTECTOR) {
            options.guard.clone_from(&self.settings.guard);
        }
        function.options = (options != Options::default()).then(|| Arc::new(options));
    }
}

/// Whether the frame holds what `ssp` or `sspstrong` protects.
fn needs_canary(function: &Function, own: &FunctionAttributes) -> bool {
    if !own.facts.intersects(Facts::PROTECTS_BUFFERS | Facts::PROTECTS_SLOTS) {
        return false;
    }
    let buffer_size = own.buffer_size.unwrap_or(BUFFER_SIZE).into();
    let is_buffer = |slot: &StackSlot| slot.ty.size >= buffer_size && !matches!(slot.ty.shape, Shape::Value(_));
    let mut insts = function.blocks().flat_map(|block| function.insts(block));
    function.slots().iter().any(|slot| own.facts.contains(Facts::PROTECTS_SLOTS) || is_buffer(slot))
        || insts.any(|inst| function.opcode(inst) == G_DYN_STACKALLOC)
}
