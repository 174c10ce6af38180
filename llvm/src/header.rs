//! The first line of a function's definition or declaration.

use crate::LlvmModule;
use crate::attributes::{self, Contents, Facts, FunctionAttributes};
use crate::entities::Entity;
use crate::globals::{Prefix, global_name};
use crate::types::Ty;
use gisel::text::Scanner;
use gisel::{Attributes, Definition, Passing, Result};
use std::borrow::Cow;

/// What calls and the body reader need from a function's first line.
pub struct Header {
    /// Where its result type stands, and where its body does.
    pub result: usize,
    pub body: std::ops::Range<usize>,
    pub returns: Passing,
    pub parameters: Vec<Passing>,
    pub attributes: FunctionAttributes,
    /// Where its personality routine stands.
    pub personality: Option<usize>,
    /// What a profile has found it to be, such as `hot`.
    pub section_prefix: Option<Box<[u8]>>,
}

/// A function up to the end of its parameters. This much of each can be read at once, on any thread.
pub struct Signature<'t> {
    has_body: bool,
    prefix: Prefix,
    is_kernel: bool,
    /// What its calling convention asks of it.
    convention: Attributes,
    returns: Passing,
    result: usize,
    name: Cow<'t, [u8]>,
    parameters: Vec<Passing>,
    after: Scanner<'t>,
}

impl<'t> LlvmModule<'t> {
    /// Takes a list of parameters, and tells whether it ends in `...`.
    pub(crate) fn parameters(
        &self,
        s: &mut Scanner<'t>,
        mut each: impl FnMut(Ty, Passing, Scanner<'t>) -> Result<()>,
    ) -> Result<bool> {
        let mut variadic = false;
        s.expect(b'(')?;
        s.list(b')', |s| {
            variadic = s.keyword("...");
            if !variadic {
                each(self.types.parse(s)?, self.passing(s)?, *s)?;
                if s.peek() == b'%' {
                    s.name(b'%')?;
                }
            }
            Ok(())
        })?;
        Ok(variadic)
    }

    pub(crate) fn signature(&self, mut after: Scanner<'t>) -> Result<Signature<'t>> {
        let s = &mut after;
        let has_body = s.word() == b"define";
        // What is attached to a declaration stands here, and asks for nothing unless it is refused.
        while s.peek() == b'!' {
            LlvmModule::attachment(s)?;
        }
        let (prefix, is_kernel) = (Prefix::read(s)?, s.peek_word() == b"spir_kernel");
        let (convention, returns, result) = (attributes::convention(s)?, self.passing(s)?, s.offset());
        self.types.parse(s)?;
        let (name, mut parameters) = (global_name(s)?, Vec::new());
        self.parameters(s, |_, passing, _| {
            parameters.push(passing);
            Ok(())
        })?;
        Ok(Signature { has_body, prefix, is_kernel, convention, returns, result, name, parameters, after })
    }

    /// Takes the rest of a function, and gives the place after it.
    pub(crate) fn function(&mut self, signature: Signature<'t>, entity: &Entity) -> Result<Scanner<'t>> {
        let Signature { has_body, prefix, is_kernel, convention, returns, result, name, parameters, mut after } =
            signature;
        let s = &mut after;
        // Intrinsics are known by name, and are no symbols.
        let id = (!name.starts_with(b"llvm.")).then(|| self.declare(&name, &prefix, entity)).transpose()?;
        if id.is_none() {
            self.declare_handle_type(&name, s.at(result))?;
        }
        let (mut attributes, mut personality, mut is_first) = (FunctionAttributes::default(), None, true);
        loop {
            let before = s.offset();
            self.symbol_attributes(s, &mut attributes, is_first)?;
            is_first &= s.offset() == before;
            if s.keyword("personality") {
                // The routine may be declared further down, so the body reader looks it up.
                personality = self.types.parse(s).map(|_| Some(s.offset()))?;
                if !s.keyword("null") {
                    global_name(s)?;
                }
            } else if s.offset() >= entity.end || !self.property(s, id, &mut None)? {
                break;
            }
        }
        attributes.attributes |= convention;
        if has_body && self.settings.has_cs_prefix {
            attributes.features("+indirect-branch-cs-prefix");
        }
        if s.offset() < entity.end && s.peek().is_ascii_lowercase() {
            return Err(s.error(format!("there is no attribute `{}`", s.peek_word().escape_ascii())));
        }
        let body = s.offset()..entity.end;
        if has_body {
            s.expect(b'{')?;
            *s = s.at(entity.end);
        }
        if let Some(id) = id {
            let symbol = &mut self.module[id];
            crate::shader::describe_entry_point(symbol, is_kernel, &std::mem::take(&mut attributes.kept))?;
            symbol.definition =
                if has_body && !prefix.available_externally { Definition::Deferred } else { Definition::Imported };
            symbol.nonlazybind = attributes.facts.contains(Facts::NONLAZYBIND);
            symbol.section = symbol.section.take().or_else(|| attributes.section_for(Contents::Code));
            self.settings.place(symbol, None);
            self.headers[id.index()] =
                Some(Header { result, body, returns, parameters, attributes, personality, section_prefix: None });
        }
        Ok(after)
    }
}
