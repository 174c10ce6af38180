//! The first line of a function's definition or declaration.

use crate::LlvmModule;
use crate::attributes::{self, FunctionAttributes};
use crate::entities::{self, Entity};
use crate::globals::{Prefix, global_name, property, unsupported};
use crate::types::Ty;
use gisel::text::Scanner;
use gisel::{Definition, Passing, Result};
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
}

/// A function up to the end of its parameters. This much of each can be read at once, on any thread.
pub struct Signature<'t> {
    has_body: bool,
    prefix: Prefix,
    convention: &'t [u8],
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
        while s.peek() == b'!' {
            entities::skip_attachment(s)?;
        }
        let (prefix, convention) = (Prefix::read(s)?, s.peek_word());
        let ((), returns, result) = (attributes::convention(s)?, self.passing(s)?, s.offset());
        self.types.parse(s)?;
        let (name, mut parameters) = (global_name(s)?, Vec::new());
        self.parameters(s, |_, passing, _| {
            parameters.push(passing);
            Ok(())
        })?;
        Ok(Signature { has_body, prefix, convention, returns, result, name, parameters, after })
    }

    /// Takes the rest of a function, and gives the place after it.
    pub(crate) fn function(&mut self, signature: Signature<'t>, entity: &Entity) -> Result<Scanner<'t>> {
        let Signature { has_body, prefix, convention, returns, result, name, parameters, mut after } = signature;
        let s = &mut after;
        // Intrinsics are known by name, and are no symbols.
        let id = (!name.starts_with(b"llvm.")).then(|| self.declare(&name, &prefix, entity)).transpose()?;
        if id.is_none() {
            self.declare_handle_type(&name, s.at(result))?;
        }
        let (mut attributes, mut personality) = (FunctionAttributes::default(), None);
        attributes.preserves_most = convention == b"preserve_mostcc";
        attributes.kept.extend((convention == b"spir_kernel").then(|| ("stage", "kernel".into())));
        loop {
            self.function_attributes(s, &mut attributes, false)?;
            if s.keyword("personality") {
                // The routine may be declared further down, so the body reader looks it up.
                personality = self.types.parse(s).map(|_| Some(s.offset()))?;
                if !s.keyword("null") {
                    global_name(s)?;
                }
            } else if matches!(s.peek_word(), b"gc" | b"prefix" | b"prologue") || attributes.naked {
                return unsupported("naked functions, garbage collectors, prefix data and prologue data are", *s);
            } else if !(id.map_or(Ok(false), |id| property(s, &mut self.module[id]))?
                || s.keyword("unnamed_addr")
                || s.keyword("local_unnamed_addr"))
            {
                break;
            }
        }
        let body = s.offset()..entity.end;
        if has_body {
            s.expect(b'{')?;
            *s = s.at(entity.end);
        }
        if let Some(id) = id {
            attributes.kept.drain(..).for_each(|(key, value)| self.module[id].set_attribute(key, value));
            self.headers[id.index()] = Some(Header { result, body, returns, parameters, attributes, personality });
            self.module[id].definition =
                if has_body && !prefix.borrowed { Definition::Deferred } else { Definition::Imported };
        }
        Ok(after)
    }
}
